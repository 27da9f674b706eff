"""A rerun does only what has changed, and a config that names no recipe starts from `plain`."""

import json

import pytest
from harness import chasm, read, read_table, record_of, results, write_study


def test_an_unchanged_study_writes_no_result(config):
    chasm("run", config)
    files = [path for path in results(config).rglob("*") if path.suffix in (".h5", ".csv", ".html")]
    times = [path.stat().st_mtime_ns for path in files]
    assert "report: up to date" in chasm("run", config, settings={"threads": 1}).stderr
    assert [path.stat().st_mtime_ns for path in files] == times


@pytest.mark.parametrize("name", ["report.html", "habitats.csv", "lesions.csv", "columns.csv"])
def test_a_missing_result_is_written_again(name, config):
    chasm("run", config)
    path = results(config) / name
    text = path.read_bytes()
    path.unlink()
    chasm("run", config)
    assert path.read_bytes() == text


def test_a_carried_cell_or_a_name_reaches_the_results(tmp_path):
    config = write_study(tmp_path)
    for site, names in (("north", None), ("south", None), ("south", ["rim", "core"])):
        study = json.loads(config.read_text())
        rows = "".join(f"{own},{own}.nii.gz,{own}_mask.nii.gz,{site}\n" for own in "ab")
        config.with_name("cohort.csv").write_text("id,image,mask,site\n" + rows)
        study["cases"] = "cohort.csv"
        study["clustering"] = {"habitats": 2, "names": names}
        config.write_text(json.dumps(study))
        assert "report: up to date" not in chasm("run", config).stderr
        assert read_table(results(config) / "habitats.csv")[0]["site"] == site
    assert '"core"' in (results(config) / "report.html").read_text()


@pytest.mark.parametrize(
    ("keys", "sampling", "restarts"),
    [
        ({"recipe": "adaptive"}, "growing", 0),
        ({"haralick": {"window": 3}}, "growing", 50),
        ({"haralick": {"window": 3}, "som": {"mode": "online", "epochs": 1}}, "all", 50),
        ({"recipe": "classic"}, "all", 0),
        ({"recipe": "coherent"}, "all", 50),
    ],
)
def test_released_recipes_keep_their_epochs_and_starts(keys, sampling, restarts, tmp_path):
    config = write_study(tmp_path)
    study = json.loads(config.read_text())
    config.write_text(json.dumps({"cases": study["cases"], "output": study["output"], **keys}))
    chasm("run", config, "--until", "som")
    resolved = record_of(results(config))["config"]
    assert (resolved["som"]["sampling"], resolved["clustering"]["restarts"]) == (sampling, restarts)
    assert read(results(config) / "som.h5", "hits").sum() > 0


@pytest.mark.parametrize("keys", [{"som.mode": "online"}, {"clustering.method": "kmeans"}])
def test_sampling_is_refused_where_it_does_nothing(keys, config):
    settings = {"recipe": "classic", "som.sampling": "growing", **keys}
    assert (
        '"som.sampling" has no effect' in chasm("run", config, settings=settings, status=2).stderr
    )
