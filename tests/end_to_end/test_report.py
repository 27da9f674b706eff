"""Drives the report in headless Chromium."""

import json
import shutil
import time
from xml.etree import ElementTree

import pytest
from golden import write_config, write_inputs
from harness import chasm, write_study
from PIL import Image

pytestmark = pytest.mark.skipif(
    not shutil.which("chromedriver"), reason="the report's test needs Chromium and its driver"
)

MARKUP = '<img src=x onerror=alert(1)><!--<script>"&amp;'


@pytest.fixture(scope="module")
def browser():
    # Skipping at import would leave pytest no test, which it counts as a failure.
    webdriver = pytest.importorskip("selenium.webdriver", reason="the report's test needs Selenium")
    options = webdriver.ChromeOptions()
    for argument in (
        "--headless=new",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--window-size=1240,1000",
    ):
        options.add_argument(argument)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    driver = webdriver.Chrome(
        service=webdriver.chrome.service.Service(shutil.which("chromedriver")), options=options
    )
    driver.get("about:blank")
    driver.get_log("performance")
    yield driver
    driver.quit()


def assert_quiet_and_offline(browser):
    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    addresses = [
        event["params"]["request"]["url"]
        for event in events
        if event["method"] == "Network.requestWillBeSent"
    ]
    assert [
        address.rsplit("/")[-1]
        for address in addresses
        if not address.startswith(("data:", "blob:"))
    ] == ["report.html"]


def picture_after(browser, control, change):
    script = (
        f"const control = byId('{control}'); {change}; "
        f"control.dispatchEvent(new Event('input')); control.dispatchEvent(new Event('change'));"
    )
    return browser.execute_script(script + "return byId('view').toDataURL()")


def text_of(browser, selector):
    return browser.find_element("css selector", selector).text


@pytest.mark.parametrize(
    "settings",
    [
        {"som.lattice": "hexagonal", "clustering.habitats": "auto"},
        {"study.design": "per_case", "som": {"rows": 41, "columns": 41}},
    ],
)
def test_the_controls_work_and_markup_stays_text(settings, browser, tmp_path):
    config = write_study(tmp_path)
    cases = json.loads(config.read_text())["cases"]
    cases[0]["id"] = MARKUP
    chasm("stability", config, "--repeats", 1, settings={"cases": cases, **settings})
    browser.get((tmp_path / "results/report.html").as_uri())
    assert text_of(browser, "#case option") == MARKUP
    assert browser.find_elements("css selector", "img") == []
    changes = {
        "opacity": "control.value = 90",
        "slice": "control.value = 2",
        "layer": "control.selectedIndex = 3",
        "case": "control.selectedIndex = 1",
    }
    pictures = [picture_after(browser, "slice", "control.value = 0")] + [
        picture_after(browser, *change) for change in changes.items()
    ]
    assert len(set(pictures)) == 5
    assert "16 Haralick features" in text_of(browser, "#methods-text")
    assert "Noise of deviation 2" in text_of(browser, "#stability")
    if "som.lattice" in settings:
        assert (
            len(
                browser.find_element("css selector", "#map polygon").get_attribute("points").split()
            )
            == 12
        )
        assert "Number of habitats" in text_of(browser, "#map")
    assert_quiet_and_offline(browser)


def test_the_methods_name_each_channels_features(browser, tmp_path):
    write_inputs(tmp_path)
    settings = {
        "features": ["pair", "contrast", "chi_square"],
        "channels": {"pet": {"features": "intensity"}},
    }
    chasm("run", write_config(tmp_path, "ct pet", settings))
    browser.get((tmp_path / "results/report.html").as_uri())
    ct, pet = browser.execute_script("return methodsText()").split("Channel pet:")
    assert "grain and skew of voxel pairs and the co-occurrence features contrast were" in ct
    assert "chi square joined these features" in ct
    assert pet.startswith(" Each voxel's intensity was its feature. Features were")
    assert_quiet_and_offline(browser)


def test_the_methods_name_each_step_before_the_features(browser, tmp_path):
    write_inputs(tmp_path)
    steps = {"normalize": "zscore", "normalize_over": "foreground", "clip_percentiles": [1, 99]}
    channels = {
        "ct": {"preprocess": {"bias_correction": True, **steps}},
        "pet": {"preprocess": {"suv": True, "register": "rigid"}},
        "sum": {"formula": "ct + pet"},
    }
    settings = {"features": "intensity", "channels": channels}
    chasm("run", write_config(tmp_path, "ct pet", settings, ids="a"))
    browser.get((tmp_path / "results/report.html").as_uri())
    _, ct, pet, derived = browser.execute_script("return methodsText()").split("Channel ")
    assert "with N4" in ct
    assert "percentiles 1 and 99 of the image's foreground" in ct
    assert "deviation of the image's foreground" in ct
    assert "body-weight standardized uptake" in pet
    assert "onto ct with a rigid transform" in pet
    assert "at each voxel as ct + pet," in derived
    assert "Registration moved pet by" in text_of(browser, "#case-note")
    assert_quiet_and_offline(browser)


def test_figures_are_saved(browser, tmp_path):
    chasm("run", write_study(tmp_path))
    browser.execute_cdp_cmd(
        "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)}
    )
    browser.get((tmp_path / "results/report.html").as_uri())
    for button in browser.find_elements("css selector", "#map-figures figure:first-child button"):
        browser.execute_script("arguments[0].click()", button)
    deadline = time.monotonic() + 60
    while len(list(tmp_path.glob("Hit_counts.???"))) < 2 and time.monotonic() < deadline:
        time.sleep(0.1)
    assert Image.open(tmp_path / "Hit_counts.png").width == 3 * 346
    assert len(ElementTree.parse(tmp_path / "Hit_counts.svg").findall("{*}polygon")) == 30
    assert_quiet_and_offline(browser)
