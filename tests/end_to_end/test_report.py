"""Drives the report in headless Chromium."""

import json
import shutil
import time
from xml.etree import ElementTree

import nibabel
import numpy as np
import pytest
from golden import write_config, write_inputs
from harness import chasm, load_nifti, run_image, save_nifti, textured, write_study
from PIL import Image
from planted import LEVELS, patches, scanned, write_cohort

pytestmark = pytest.mark.skipif(
    not shutil.which("chromedriver"), reason="the report's test needs Chromium and its driver"
)

DOWN, RIGHT, ENTER = "\ue015", "\ue014", "\ue007"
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


def settle(browser):
    deadline = time.monotonic() + 60
    while browser.execute_script("return document.body.ariaBusy") != "false":
        assert time.monotonic() < deadline, browser.get_log("browser")
        time.sleep(0.02)


def open_report(browser, folder):
    browser.get((folder / "results/report.html").as_uri())
    settle(browser)


def press(browser, selector, *keys):
    for key in keys:
        browser.find_element("css selector", selector).send_keys(key)
        settle(browser)


def picture(browser):
    return browser.execute_script("return view.panels.at(-1).canvas.toDataURL()")


def checks_of(browser):
    rows = browser.find_elements("css selector", "#verdict tr")[1:]
    return dict([cell.text for cell in row.find_elements("tag name", "td")[:2]] for row in rows)


def text_of(browser, selector):
    return browser.find_element("css selector", selector).text


@pytest.mark.parametrize(
    "settings",
    [
        {"som.lattice": "hexagonal", "clustering.habitats": "auto"},
        {"study.design": "per_case", "som": {"rows": 41, "columns": 41}},
    ],
)
def test_the_controls_work_by_keyboard_and_markup_stays_text(settings, browser, tmp_path):
    config = write_study(tmp_path)
    cases = json.loads(config.read_text())["cases"]
    cases[0]["id"] = MARKUP
    chasm("stability", config, "--repeats", 1, settings={"cases": cases, **settings})
    open_report(browser, tmp_path)
    assert text_of(browser, "#case option") == MARKUP
    assert browser.find_elements("css selector", "img") == []
    pictures = [picture(browser)]
    for control, key in {
        "#opacity": RIGHT,
        "#slice-0": RIGHT,
        "#slice-1": RIGHT,
        "#slice-2": RIGHT,
        "#panels input": "1",
        "#overlay": DOWN,
        "#crosshair": " ",
        "#layer": DOWN,
        "#case": DOWN,
    }.items():
        press(browser, control, key)
        pictures.append(picture(browser))
    assert len(set(pictures)) == len(pictures)
    assert "16 Haralick features" in text_of(browser, "#methods-text")
    assert "after adding noise of deviation 2" in text_of(browser, "#methods-text")
    assert checks_of(browser)["Stability"] != "Not measured"
    press(browser, "#map summary", ENTER)
    browser.implicitly_wait(10)
    browser.find_element("css selector", "#map figure")
    browser.implicitly_wait(0)
    if "som.lattice" in settings:
        assert (
            len(
                browser.find_element("css selector", "#map polygon").get_attribute("points").split()
            )
            == 12
        )
        assert "Separation" in text_of(browser, "#counts")
    assert_quiet_and_offline(browser)


def test_the_methods_name_each_channels_features(browser, tmp_path):
    write_inputs(tmp_path)
    settings = {
        "features": ["pair", "contrast", "chi_square"],
        "channels": {"pet": {"features": "intensity"}},
    }
    chasm("run", write_config(tmp_path, "ct pet", settings))
    open_report(browser, tmp_path)
    methods = text_of(browser, "#methods-text")
    assert "pairs, the local chi-square distance and the feature contrast" in methods
    assert "For pet, each voxel was described by the intensity." in methods
    assert methods.count("For ct, each voxel") == 1
    written = (tmp_path / "results/methods.txt").read_text()
    assert written.replace("\n\n", "\n").startswith(methods)
    assert_quiet_and_offline(browser)


def test_the_methods_state_the_filters_and_bins(browser, tmp_path):
    write_inputs(tmp_path)
    edges = {"filter": {"type": "log", "sigma_mm": 2, "of": "ct"}}
    filters = ["wavelet", {"type": "laws", "kernels": "L5E5", "bin_width": 3}]
    settings = {"recipe": "adaptive", "filters": filters, "descriptors": "ngtdm"}
    chasm("run", write_config(tmp_path, "ct pet", {**settings, "channels": {"edges": edges}}))
    open_report(browser, tmp_path)
    methods = text_of(browser, "#methods-text")
    for words in (
        "a fixed bin width of 10 HU",
        "a fixed bin width of 0.25 SUV",
        "coif1 wavelet (level 1; all bands; 3D; mirror padding; 32 bins",
        "Laws' kernels L5E5 (2D; mirror padding; bin width 3",
        "For edges, values were computed from ct, after its preprocessing, with a Laplacian",
    ):
        assert methods.count(words) == 1, words
    assert "convolutional filters" in text_of(browser, "#references")
    assert_quiet_and_offline(browser)


def test_the_methods_name_each_step_before_the_features(browser, tmp_path):
    write_inputs(tmp_path)
    first = nibabel.load(tmp_path / "a_ct.nii.gz")
    save_nifti(tmp_path / "a_ct.nii.gz", first.get_fdata().T + 2000, first.affine)
    steps = {"normalize": "zscore", "normalize_over": "foreground", "clip_percentiles": [1, 99]}
    channels = {
        "ct": {"preprocess": {"bias_correction": True, **steps}},
        "pet": {"preprocess": {"suv": True, "register": "rigid"}},
        "sum": {"formula": "ct + pet"},
    }
    accepted = ["bias_correction_not_mr", "registration_failed"]
    settings = {"features": "intensity", "channels": channels, "accept": accepted}
    chasm("run", write_config(tmp_path, "ct pet", settings, ids="a"))
    open_report(browser, tmp_path)
    methods = text_of(browser, "#methods-text")
    for words in (
        "For ct, the bias field was removed with N4",
        "For ct, intensities were clipped to the percentiles 1 and 99 of the image's foreground",
        "deviation of the image's foreground",
        "For pet, values were body-weight standardized uptake",
        "For pet, the image was registered onto ct with a rigid transform",
        "For sum, values were computed at each voxel as ct + pet,",
    ):
        assert words in methods
    assert "N4ITK" in text_of(browser, "#references")
    assert "Registration moved pet by" in text_of(browser, "#case-note")
    assert_quiet_and_offline(browser)


def test_figures_are_saved(browser, tmp_path):
    chasm("run", write_study(tmp_path))
    browser.execute_cdp_cmd(
        "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)}
    )
    open_report(browser, tmp_path)
    for part in ("#shares", "#panels"):
        for button in browser.find_elements("css selector", f"{part} button"):
            button.send_keys(ENTER)
    deadline = time.monotonic() + 60
    while len(list(tmp_path.glob("*.[ps][nv]g"))) < 4 and time.monotonic() < deadline:
        time.sleep(0.1)
    for name, width in (("Share_in_each_case", 740), ("a_image", 480)):
        with Image.open(tmp_path / f"{name}.png") as saved:
            assert saved.width == pytest.approx(width * 300 / 96, abs=1)
            assert saved.info["dpi"] == pytest.approx((300, 300), abs=0.01)
            saved.verify()
        assert ElementTree.parse(tmp_path / f"{name}.svg").getroot().get("width") == str(width)
    assert_quiet_and_offline(browser)


@pytest.mark.parametrize(
    ("shape", "resample_mm"),
    [
        ((5, 30, 36), None),
        ((1, 30, 36), None),
        ((5, 30, 36), [2.3, 2.3, 4]),
        ((5, 30, 36), [0.7, 0.7, 1]),
        ((40, 470, 480), None),
    ],
)
def test_the_readout_under_the_pointer_is_the_images_own_value(
    shape, resample_mm, browser, tmp_path
):
    """The last is too large to be shown whole."""
    image = np.random.default_rng(0).integers(-30000, 30000, shape, np.int16)
    mask = np.zeros(shape, np.uint8)
    mask[:, 5:25, 4:20] = mask[:, -6:-2, -9:-1] = 1
    affine = np.diag([1.0, -1, 3, 1])
    settings = {"features": "intensity", "clustering": {"method": "kmeans", "habitats": 3}}
    settings["preprocess.resample_mm"] = resample_mm
    files = [
        save_nifti(tmp_path / f"{name}.nii", own, affine)
        for name, own in (("a", image), ("m", mask))
    ]
    run_image(files[0], tmp_path / "results", mask=files[1], settings=settings)
    labels = load_nifti(tmp_path / "results/cases/a/habitats.nii.gz")
    open_report(browser, tmp_path)
    assert ("some of the slices" in text_of(browser, "#case-note")) == (shape[0] == 40)
    readouts = browser.execute_script("""
        const [{ canvas, frames }] = view.panels, box = canvas.getBoundingClientRect();
        return frames.flatMap(({ plane, place: [left, top, across, down] }) =>
          [0.25, 0.5].map((share) => {
            const [x, y] = plane.pixel(view.cursor).map((at) => Math.floor(2 * share * at) + 0.5);
            const [clientX, clientY] = [box.left + left + x * across, box.top + top + y * down];
            canvas.onpointermove({ clientX, clientY });
            return byId("readout").textContent;
          }));""")
    assert len(readouts) == (6 if shape[0] > 1 else 2)
    voxels = []
    for readout in readouts:
        name, value, place = readout.split(" · ")
        voxels.append(tuple(int(part) for part in place.removeprefix("voxel ").split(", "))[::-1])
        assert name == (
            f"Habitat {labels[voxels[-1]]}" if mask[voxels[-1]] else "Outside the region"
        )
        assert value.endswith(
            ("\N{EN DASH}", f" {image[voxels[-1]]:,}".replace("-", "\N{MINUS SIGN}"))
        )
        assert "\N{EN DASH}" not in value or not mask[voxels[-1]]
    # This image's x runs to the patient's right, which is the picture's left.
    assert voxels[0][2] > voxels[1][2]
    assert_quiet_and_offline(browser)


@pytest.mark.parametrize("keep_directions", [False, True])
def test_after_resampling_pictures_have_the_exports_voxels(keep_directions, browser, tmp_path):
    write_inputs(tmp_path)
    settings = {
        "features": ["contrast"],
        "haralick": {"keep_directions": keep_directions},
        "preprocess": {"resample_mm": [1.7, 1.7, 2]},
        "channels": {"pet": {"features": []}, "twice": {"formula": "2 * ct"}},
        "report": {"pictures": "wide"},
    }
    chasm("run", write_config(tmp_path, "ct pet", settings, ids="a"))
    case = tmp_path / "results/cases/a"
    chasm("export", case / "features.h5", "--format", "nifti", "--output", tmp_path / "maps")
    open_report(browser, tmp_path)
    shown = browser.execute_async_script("""
        const { start, size, pieces: [piece], maps } = view.volume;
        const map = maps.findIndex(({ name }) => name === "ct__contrast");
        view.volume.mapLayer(map).then((layer) => arguments[0]({
          start, size, window: layer.window,
          parts: [piece.labels, piece.images[0], piece.images[2], layer.valuesIn(piece)]
            .map((values) => Array.from(values, (value) => value || 0)),
        }));""")
    start, size = shown["start"][::-1], shown["size"][::-1]
    box = tuple(slice(at, at + n) for at, n in zip(start, size, strict=True))
    labels, ct, twice, contrast = (np.reshape(own, size) for own in shown["parts"])
    np.testing.assert_array_equal(labels, load_nifti(case / "habitats.nii.gz")[box])
    np.testing.assert_array_equal(ct, load_nifti(tmp_path / "a_ct.nii.gz")[box])
    np.testing.assert_array_equal(twice, 2 * ct)
    exported = load_nifti(tmp_path / "maps/ct__contrast.nii.gz")[box][labels > 0]
    low, high = shown["window"]
    np.testing.assert_allclose(
        contrast[labels > 0], exported.clip(low, high), atol=(high - low) / 254
    )
    assert "resampled image" not in text_of(browser, "#case-note")
    assert_quiet_and_offline(browser)


@pytest.mark.parametrize(("slices", "planes"), [(1, 1), (4, 3)])
def test_a_lone_case_shows_each_habitat_in_all_its_planes(slices, planes, browser, tmp_path):
    save_nifti(tmp_path / "a.nii.gz", textured(shape=(slices, 30, 36)))
    run_image(tmp_path / "a.nii.gz", tmp_path / "results", settings={"report.pictures": "wide"})
    open_report(browser, tmp_path)
    sizes = [own.size for own in browser.find_elements("css selector", "#habitat-cards canvas")]
    assert {round(size["width"] / size["height"]) for size in sizes} == {planes}
    assert_quiet_and_offline(browser)


def test_the_gravest_warning_comes_first_and_cases_stay_apart(browser, tmp_path):
    ids = [
        f"a-long-name-of-the-study-and-its-site-{number}-with-a-long-end-as-well"
        for number in range(6)
    ]
    rows = ["id,image,mask,set,arm,surname"]
    for number, name in enumerate(ids):
        save_nifti(tmp_path / f"{number}.nii", textured(number) // 20 + 100 * (number % 3))
        part = "test" if number > 4 else "train"
        rows.append(f"{name},{number}.nii,m.nii,{part},{'AB'[number % 2]},private-{number}")
    save_nifti(tmp_path / "m.nii", np.where(textured() > 0, 1, 0.75))
    (tmp_path / "cohort.csv").write_text("\n".join(rows))
    settings = {
        "cases": str(tmp_path / "cohort.csv"),
        "features": "intensity",
        "study.split": "set",
        "report.groups": ["arm"],
    }
    chasm("run", write_study(tmp_path), settings=settings)
    open_report(browser, tmp_path)
    assert text_of(browser, ".verdict").startswith("Not as they are.")
    checks = checks_of(browser)
    assert (checks["Independence of the patient"], checks["Stability"]) == ("Poor", "Not measured")
    boxes = browser.find_elements("css selector", "#warnings .warning")
    assert "tell cases apart" in boxes[0].text
    (minor,) = (box for box in boxes if "it is cut at" in box.get_attribute("textContent"))
    assert not minor.is_displayed()
    press(browser, "#warnings > details > summary", ENTER)
    links = minor.find_elements("tag name", "a")
    assert len({link.text for link in links}) == 6
    links[4].send_keys(ENTER)
    settle(browser)
    assert ids[4] in text_of(browser, "#case-note")
    press(browser, "#group", DOWN)
    titles = [line for line in text_of(browser, "#shares").splitlines() if "arm" in line]
    assert titles == [
        "Training, arm: A (3 cases)",
        "Training, arm: B (2 cases)",
        "Test, arm: B (1 case)",
    ]
    assert "private-" not in (tmp_path / "results/report.html").read_text()
    assert browser.print_page().startswith("JVBERi")
    assert_quiet_and_offline(browser)


@pytest.mark.parametrize("method", ["kmeans", "gmm", "described"])
def test_each_design_has_its_words(method, browser, tmp_path):
    config = write_study(tmp_path, recipe="two_step", som={}, rings_mm=[3])
    if method == "described":
        image, labels = tmp_path / "a.nii.gz", tmp_path / "a_mask.nii.gz"
        chasm("describe", "--image", image, "--habitats", labels, "--output", tmp_path / "results")
    else:
        chasm("run", config, settings={"clustering": {"method": method, "habitats": "auto"}})
    open_report(browser, tmp_path)
    words = {"kmeans": "k-means", "gmm": "Gaussian mixture", "described": "another tool"}
    methods = text_of(browser, "#methods")
    assert words[method] in methods
    assert "self-organizing" not in methods
    assert ("Bayesian" in text_of(browser, "#counts")) == (method == "gmm")
    assert "mm below the surface" in text_of(browser, ".card")
    assert not {"undefined", "NaN", "null"} & set(text_of(browser, "main").split())
    assert_quiet_and_offline(browser)


@pytest.mark.parametrize("design", ["cohort", "per_case"])
def test_the_adaptive_recipe_has_its_verdict_and_its_words(design, browser, tmp_path):
    truth = patches([0.5, 0.5], 0)
    images = [scanned(LEVELS[truth], seed) for seed in range(2)]
    chasm("run", write_cohort(tmp_path, images, study={"design": design}))
    open_report(browser, tmp_path)
    assert checks_of(browser)["Distinct tissues"] == "Good"
    assert "2 distinct tissues" in text_of(browser, "#verdict")
    assert checks_of(browser)["Independence of noise"] == "Good"
    assert "Potts" in text_of(browser, "#methods")
    assert not {"undefined", "NaN", "null"} & set(text_of(browser, "main").split())
    assert_quiet_and_offline(browser)


def test_the_report_of_one_tissue_opens(browser, tmp_path):
    chasm("run", write_cohort(tmp_path, [scanned(40, 0)]))
    open_report(browser, tmp_path)
    assert "shows one tissue" in text_of(browser, "#verdict")
    assert not {"undefined", "NaN", "null"} & set(text_of(browser, "main").split())
    assert_quiet_and_offline(browser)


@pytest.mark.parametrize("recipe", ["coherent", "adaptive"])
def test_habitats_that_are_relative_to_their_lesion_are_called_so(recipe, browser, tmp_path):
    images = [scanned(LEVELS[patches([0.5, 0.5], seed)], seed) for seed in range(2)]
    chasm("run", write_cohort(tmp_path, images, recipe=recipe))
    open_report(browser, tmp_path)
    is_relative = recipe == "coherent"
    assert ("relative to its own lesion" in text_of(browser, "#lead")) == is_relative
    assert ("lesion's own median" in text_of(browser, ".card")) == is_relative
    assert ("absolute level" in text_of(browser, "#methods")) != is_relative
