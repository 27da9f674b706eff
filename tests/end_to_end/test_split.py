"""Training and test cases in one table."""

import json

import numpy as np
import pytest
from harness import (
    chasm,
    checksums,
    load_nifti,
    read_table,
    record_of,
    results,
    save_nifti,
    textured,
    write_study,
)

PARTS = {"a": "train", "b": "test", "c": "Train", "d": " TEST"}


def write_cohort(folder, parts=PARTS, **config):
    path = write_study(folder, ids="abcd", **{"som": {}, **config})
    rows = [f"{name},{name}.nii.gz,{name}_mask.nii.gz,{part}" for name, part in parts.items()]
    (folder / "cohort.csv").write_text("\n".join(["id,image,mask,set", *rows]))
    study = {**config.get("study", {}), "split": "set"}
    path.write_text(
        json.dumps({**json.loads(path.read_text()), "cases": "cohort.csv", "study": study})
    )
    return path


def trained(output):
    return {
        name: own
        for name, own in checksums(output).items()
        if name[:8] not in ("cases/b/", "cases/d/")
    }


@pytest.mark.parametrize(
    "settings",
    [
        {"som": {"rows": 4, "columns": 4, "max_samples": 900}},
        {"recipe": "coherent", "som": {"rows": 4, "columns": 4}},
        {"recipe": "two_step"},
        {"recipe": "intensity_entropy", "clustering": {"method": "gmm", "habitats": "auto"}},
    ],
)
def test_nothing_of_a_test_case_reaches_the_model(settings, tmp_path):
    settings = {"clustering": {"habitats": "auto"}, **settings}
    config = write_cohort(tmp_path, **settings)
    chasm("run", config)
    first = trained(results(config))
    assert {"model.h5", "som.h5", "cases/a/habitats.h5"} <= set(first)

    other = textured(9, (5, 40, 40)) * 3 + 200
    save_nifti(tmp_path / "b.nii.gz", other, np.diag([2.0, 2, 2, 1]))
    save_nifti(tmp_path / "b_mask.nii.gz", np.ones(other.shape, np.uint8), np.diag([2.0, 2, 2, 1]))
    chasm("run", config, "--output", tmp_path / "changed")
    assert trained(tmp_path / "changed") == first

    write_cohort(tmp_path, {"a": "train", "c": "train"}, **settings)
    chasm("run", config, "--output", tmp_path / "alone", settings={"study.split": None})
    assert trained(tmp_path / "alone") == first
    counts = (
        (own / "habitat_counts.csv").read_text() for own in (results(config), tmp_path / "alone")
    )
    assert len(set(counts)) == 1
    assert record_of(results(config))["trust"] == record_of(tmp_path / "alone")["trust"]


def test_test_cases_are_flagged_and_labelled_as_by_apply(tmp_path):
    config = write_cohort(tmp_path, recipe="intensity_entropy")
    output = results(config)
    assert "b (test)" in chasm("run", config).stdout
    cases = record_of(output)["cases"]
    assert [name for name in cases if cases[name].get("split") == "test"] == ["b", "d"]
    assert [row["set"].lower() for row in read_table(output / "habitats.csv")] == [
        "train",
        "test",
    ] * 2
    chasm("inspect", output)
    image, mask = tmp_path / "b.nii.gz", tmp_path / "b_mask.nii.gz"
    chasm(
        "apply", output / "model.h5", "--image", image, "--mask", mask, "--output", tmp_path / "new"
    )
    np.testing.assert_array_equal(
        *(load_nifti(own / "cases/b/habitats.nii.gz") for own in (output, tmp_path / "new"))
    )


def test_the_evidence_for_choosing_settings_ignores_test_cases(tmp_path):
    config = write_cohort(tmp_path, recipe="intensity_entropy")
    found = []
    for name in ("first", "second"):
        chasm("stability", config, "--repeats", 2, "--output", tmp_path / name)
        found.append(
            [(tmp_path / name / own).read_text() for own in ("habitat_counts.csv", "columns.csv")]
        )
        save_nifti(tmp_path / "b.nii.gz", textured(9)[..., ::-1] * 2)
    assert found[0] == found[1]


def test_a_broken_test_case_costs_no_model(tmp_path):
    config = write_cohort(tmp_path, recipe="intensity_entropy")
    (tmp_path / "b.nii.gz").write_bytes(b"no image")
    chasm("run", config, status=1)
    assert (results(config) / "cases/d/habitats.nii.gz").exists()


def test_a_training_image_among_the_tests_fails(tmp_path):
    config = write_cohort(tmp_path, recipe="intensity_entropy")
    for name in ("", "_mask"):
        (tmp_path / f"b{name}.nii.gz").write_bytes((tmp_path / f"a{name}.nii.gz").read_bytes())
    assert "tests nothing" in chasm("run", config, status=1).stderr


@pytest.mark.parametrize(
    ("parts", "settings", "words"),
    [
        ({"a": "train", "b": "validation"}, {}, 'case b: its "set" is "validation"'),
        ({"a": "train", "b": ""}, {}, '"train" or "test"'),
        ({"a": "test"}, {}, "nothing to train on"),
        (PARTS, {"study.split": "sett"}, '"set"'),
        (PARTS, {"study.design": "per_case"}, "study.split"),
    ],
)
def test_an_unclear_split_is_refused(parts, settings, words, tmp_path):
    assert words in chasm("run", write_cohort(tmp_path, parts), settings=settings, status=2).stderr
