"""chasm replaces only what it wrote, for the same study."""

import json
import shutil

import numpy as np
import pytest
from harness import chasm, load_nifti, read_table, run_image, save_nifti, textured, write_study


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def change_cases(config, change):
    keys = json.loads(config.read_text())
    keys["cases"] = change(keys["cases"])
    config.write_text(json.dumps(keys))


def with_first(**fields):
    return lambda cases: [cases[0] | fields, *cases[1:]]


@pytest.fixture
def results(config):
    folder = config.parent
    mask = load_nifti(folder / "a_mask.nii.gz")
    save_nifti(folder / "a_mask.nii.gz", (mask * (1 + (np.arange(36) > 18))).astype(np.uint8))
    save_nifti(folder / "a.nii.gz", np.stack([textured(0), textured(5)]))
    change_cases(config, with_first(label=1, volume=0))
    chasm("run", config)
    return folder / "results"


@pytest.mark.parametrize(
    "change",
    [
        with_first(label=2),
        with_first(volume=1),
        with_first(image="b.nii.gz"),
        with_first(mask="b_mask.nii.gz"),
        with_first(id="new"),
        lambda cases: cases[:1],
    ],
)
def test_another_study_is_refused_unless_forced(change, config, results):
    before = snapshot(results)
    change_cases(config, change)
    for part in ([], ["--until", "features"]):
        assert "--force" in chasm("run", config, *part, status=2).stderr
    assert snapshot(results) == before
    chasm("run", config, "--force")
    chasm("run", config)


def test_a_study_may_grow_shrink_move_and_be_corrected(config, results):
    folder = config.parent
    change_cases(config, lambda cases: [*cases, cases[1] | {"id": "d"}])
    chasm("run", config)
    change_cases(config, lambda cases: cases[1:])
    chasm("run", config)
    (folder / "b.nii.gz").rename(folder / "moved.nii.gz")
    config.write_text(config.read_text().replace("b.nii.gz", "moved.nii.gz"))
    save_nifti(folder / "c.nii.gz", textured(9))
    chasm("run", config)
    assert [row["id"] for row in read_table(results / "habitats.csv")] == list("bcd")


def test_a_run_that_labels_no_case_leaves_the_record(config, results):
    before = (results / "run.json").read_bytes()
    run_image(config.parent / "typo.nii", results, "--force", status=1)
    assert (results / "run.json").read_bytes() == before
    chasm("report", results)


@pytest.mark.parametrize("command", ["run", "report", "stability", "som"])
def test_edited_results_are_kept(command, config, results):
    chasm("stability", config, settings={"stability.repeats": 1})
    names = ["habitats.csv", "lesions.csv", "columns.csv", "report.html", "cases/b/habitats.nii.gz"]
    names += ["stability/cases.csv", "stability/cases/b/agreement.nii.gz"]
    for name in names:
        with (results / name).open("ab") as file:
            file.write(b"mine " + name.encode())
    edited = [(results / name).read_bytes() for name in names]
    np.savetxt(config.parent / "table.csv", textured()[0, :, :3], "%d", ",")
    arguments = {
        "report": [results],
        "som": [config.parent / "table.csv", "--output", results, "--force"],
    }.get(command, [config, "--set", "stability.repeats=1"])
    assert "kept as habitats.kept-1.csv" in chasm(command, *arguments).stderr
    assert all(content in snapshot(results).values() for content in edited)
    assert "kept as" not in chasm(command, *arguments).stderr


def test_nothing_is_removed_before_the_inputs_are_read(config, results, tmp_path):
    before = snapshot(results)
    options = ["--image", tmp_path / "b.nii.gz", "--id", "b", "--output", results, "--force"]
    own = results / "cases/b/habitats.nii.gz"
    assert "is read by" in chasm("describe", *options, "--habitats", own, status=2).stderr
    chasm("describe", *options, "--habitats", tmp_path / "typo.nii.gz", status=1)
    assert snapshot(results) == before
    chasm("describe", *options, "--habitats", shutil.copy(own, tmp_path))


def test_a_cohort_table_is_no_result(tmp_path):
    config = write_study(tmp_path, cases="carried.csv", output=".")
    (tmp_path / "carried.csv").write_text("id,image,age\na,a.nii.gz,3\n")
    assert "cohort table" in chasm("run", config, status=2).stderr


def test_an_export_replaces_no_other_content(results, tmp_path):
    mine = tmp_path / "mine"
    mine.mkdir()
    (mine / "bmu.nii.gz").write_text("mine")
    export = ["export", results / "cases/b/habitats.h5", "--output", mine]
    assert "bmu.nii.gz" in chasm(*export, status=2).stderr
    assert [(path.name, path.read_text()) for path in mine.iterdir()] == [("bmu.nii.gz", "mine")]
    chasm(*export, "--force")
    chasm(*export)
    chasm("export", results / "cases/c/habitats.h5", "--output", mine, status=2)


def test_the_results_of_another_model_are_refused(config, results, tmp_path):
    chasm("run", config, "--output", tmp_path / "other", settings={"seed": 5})
    target = [config, "--output", tmp_path / "applied"]
    chasm("apply", results / "model.h5", *target)
    before = snapshot(tmp_path / "applied")
    assert "another model" in chasm("apply", tmp_path / "other/model.h5", *target, status=2).stderr
    assert snapshot(tmp_path / "applied") == before
    chasm("apply", shutil.copy(results / "model.h5", tmp_path / "moved.h5"), *target)
    chasm("apply", tmp_path / "other/model.h5", *target, "--force")


def test_the_clusters_of_another_table_are_refused(tmp_path):
    def cluster(name, seed, *flags, status=0):
        rows = np.random.default_rng(seed).normal(size=(40, 2))
        np.savetxt(tmp_path / name, rows, delimiter=",", header="x,y", comments="")
        return chasm("som", tmp_path / name, "--output", tmp_path / "out", *flags, status=status)

    cluster("a.csv", 0)
    cluster("a.csv", 1)
    before = snapshot(tmp_path / "out")
    assert "another table" in cluster("b.csv", 2, status=2).stderr
    assert snapshot(tmp_path / "out") == before
    cluster("b.csv", 2, "--force")


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("own.csv", ["glcm", "a.nii", "--matrix", "own.csv"]),
        ("own.nii", ["similarity", "a.nii", "--output", "own.nii"]),
        ("defects.csv", ["defects", "a.nii", "--output", "."]),
        ("cohort.csv", ["phantom", ".", "--cases", 1]),
    ],
)
def test_the_small_tools_keep_a_file_in_their_way(name, command, tmp_path):
    save_nifti(tmp_path / "a.nii", textured(shape=(1, 90, 90)) + 500)
    chasm(*command, cwd=tmp_path)
    written = (tmp_path / name).read_bytes()
    (tmp_path / name).write_text("mine")
    for _ in range(2):
        chasm(*command, cwd=tmp_path)
    assert [path.read_text() for path in tmp_path.glob("*.kept-*")] == ["mine"]
    assert (tmp_path / name).read_bytes() == written
