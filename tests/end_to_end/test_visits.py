import json

import numpy as np
import pytest
from harness import chasm, example_config, read_table, results, save_nifti

SHAPE = (4, 40, 40)


def visit_row(folder, patient, visit, bright_columns, rows=40, **cells):
    name = f"{patient}_{len(list(folder.glob('*_ct.nii')))}"
    noise = np.random.default_rng(list(name.encode())).normal(0, 3, SHAPE)
    image = 20 + 60 * (np.arange(40) < bright_columns) + noise
    mask = np.zeros(SHAPE, np.uint8)
    mask[:, :rows] = 1
    return {
        "id": name,
        "patient": patient,
        "visit": visit,
        "image": save_nifti(folder / f"{name}_ct.nii", image.astype(np.int16)).name,
        "mask": save_nifti(folder / f"{name}_mask.nii", mask).name,
        **cells,
    }


def changes_of(folder, rows):
    config = example_config("visits.json", folder, rows)
    chasm("run", config)
    return read_table(results(config) / "changes.csv")


def test_changes_are_from_each_patients_first_visit(tmp_path):
    rows = [
        visit_row(tmp_path, "007", "week 10", 10, rows=20),
        visit_row(tmp_path, "b", "baseline", 20),
        visit_row(tmp_path, "007", "baseline", 30),
        visit_row(tmp_path, "007", "week 2", 20),
        visit_row(tmp_path, "only", "baseline", 20),
        visit_row(tmp_path, "b", "week 2", 24),
    ]
    changes = changes_of(tmp_path, rows)
    assert [(row["patient"], row["visit"], row["first_visit"]) for row in changes] == [
        ("007", "week 2", "baseline"),
        ("007", "week 10", "baseline"),
        ("b", "week 2", "baseline"),
    ]
    bright = [float(row["h2_share_change"]) for row in changes]
    assert bright == pytest.approx([-0.25, -0.5, 0.1], abs=0.02)
    assert [float(row["volume_mm3_change"]) for row in changes] == [0, -3 * 4 * 20 * 40, 0]


@pytest.mark.parametrize(
    "visits", [("1", "2"), ("9", "10"), ("pre", "post"), ("2024-12-30", "2025-01-02"), ("T0", "T1")]
)
def test_visits_are_in_the_order_of_time_whatever_that_of_the_rows(tmp_path, visits):
    rows = [visit_row(tmp_path, "a", visits[1], 10), visit_row(tmp_path, "a", visits[0], 30)]
    (change,) = changes_of(tmp_path, rows)
    assert (change["first_visit"], change["visit"]) == visits


@pytest.mark.parametrize(
    ("visits", "sets", "words"),
    [
        (("1", "2"), ("train", "test"), "same patient"),
        (("1", "1"), ("train", "train"), "one patient and one"),
        (("03/04/2025", "04/03/2025"), ("train", "train"), "day and month"),
        (("1", ""), ("train", "train"), "empty"),
    ],
)
def test_visits_that_would_mislead_are_refused(tmp_path, visits, sets, words):
    rows = [visit_row(tmp_path, "a", v, 20, set=s) for v, s in zip(visits, sets, strict=True)]
    config = example_config("visits.json", tmp_path, rows)
    assert words in chasm("run", config, settings={"study.split": "set"}, status=2).stderr
    assert not results(config).exists()


def test_one_patients_visits_are_not_drawn_apart(tmp_path):
    rows = [visit_row(tmp_path, "a", visit, 10 * visit) for visit in (1, 2, 3)]
    config = example_config("visits.json", tmp_path, rows)
    for settings, is_drawn in (({}, False), ({"study.patient": None, "study.visit": None}, True)):
        chasm("stability", config, "--repeats", 1, settings=settings)
        summary = json.loads((results(config) / "stability/summary.json").read_text())
        assert ("cases" in summary["perturbations"]) == is_drawn
