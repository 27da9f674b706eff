import json

import numpy as np
import pytest
from harness import (
    chasm,
    example_config,
    habitats_of,
    read,
    read_table,
    results,
    save_nifti,
)

SHAPE = (4, 20, 24)


@pytest.fixture
def study(tmp_path):
    """The config, and each case's PET, ADC and mask."""
    random = np.random.default_rng(5)
    cases, rows = {}, []
    for name, hot in (("a", 6), ("b", 15)):
        pet = random.normal(2, 0.4, SHAPE).astype(np.float32)
        pet[..., :hot] += 6
        adc = random.integers(980, 1020, SHAPE).astype(np.int16)
        mask = np.zeros(SHAPE, np.uint8)
        mask[:, 2:18, 1:22] = 1
        cases[name] = pet, adc, mask > 0
        files = {"image_pet": pet, "image_adc": adc, "mask": mask}
        rows.append({"id": name})
        for column, values in files.items():
            rows[-1][column] = save_nifti(tmp_path / f"{name}_{column}.nii", values).name
    return example_config("thresholds.json", tmp_path, rows), cases


def cuts_of(config):
    return read(results(config) / "model.h5", "cuts")[:, 1].tolist()


def test_every_combination_of_levels_is_a_named_habitat(study):
    config, cases = study
    printed = chasm("run", config).stdout
    cut, fixed = cuts_of(config)
    assert 3.5 < cut < 6.5
    assert fixed == 1000
    for name, (pet, adc, mask) in cases.items():
        # A value at the cut is high.
        wanted = mask * (1 + 2 * (pet >= cut) + (adc >= 1000))
        assert np.array_equal(habitats_of(results(config), name), wanted)
    for name in ("low pet, low adc", "low pet, high adc", "high pet, low adc"):
        assert name in printed
        assert name in (results(config) / "report.html").read_text()


def test_the_median_is_that_of_all_training_voxels(study):
    config, cases = study
    chasm("run", config, "--set", "clustering.cuts.pet=median")
    pooled = np.concatenate([pet[mask] for pet, _, mask in cases.values()])
    assert cuts_of(config)[0] == pytest.approx(np.median(pooled), abs=0.01)


def test_several_cuts_give_several_levels(study):
    config, cases = study
    printed = chasm("run", config, settings={"clustering.cuts": {"adc": [990, 1010]}}).stdout
    _, adc, mask = cases["a"]
    assert np.array_equal(
        habitats_of(results(config), "a"), mask * (1 + np.digitize(adc, [990, 1010]))
    )
    assert "middle adc" in printed


def test_a_new_case_is_cut_at_the_models_values(study, tmp_path):
    config, cases = study
    chasm("run", config)
    pet, adc, mask = cases["a"]
    hotter = save_nifti(tmp_path / "hotter_pet.nii", pet + np.float32(2.5))
    chasm(
        *("apply", results(config) / "model.h5", "--output", tmp_path / "new"),
        *("--image", f"pet={hotter}", "--image", f"adc={tmp_path / 'a_image_adc.nii'}"),
        *("--mask", tmp_path / "a_mask.nii"),
    )
    (row,) = read_table(tmp_path / "new/habitats.csv")
    wanted = mask * (1 + 2 * (pet + np.float32(2.5) >= cuts_of(config)[0]) + (adc >= 1000))
    assert np.array_equal(habitats_of(tmp_path / "new", row["id"]), wanted)


def test_stability_finds_that_a_cut_through_noise_is_unstable(study):
    config, _ = study
    found = {}
    for channel, cut in (("pet", "otsu"), ("adc", 1000)):
        settings = {"clustering.cuts": {channel: cut}, "stability.noise": {"pet": 0.1, "adc": 10}}
        chasm("stability", config, "--repeats", 1, settings=settings)
        summary = json.loads((results(config) / "stability/summary.json").read_text())
        found[channel] = summary["perturbations"]["noise"]["adjusted_rand_index"]
    assert found["pet"] == 1
    assert found["adc"] < 0.5


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"clustering.cuts": {"adc": [0.001]}}, "unit"),
        ({"clustering.cuts": {"adc": [1010, 990]}}, "rising"),
        ({"clustering.cuts": {"suv": "otsu"}}, "suv"),
        ({"clustering.habitats": 3}, "clustering.habitats"),
        ({"scaling.smooth_mm": 2}, "scaling.smooth_mm"),
    ],
)
def test_cuts_that_cannot_work_are_refused(study, settings, words):
    status = 1 if words == "unit" else 2
    assert words in chasm("run", study[0], settings=settings, status=status).stderr
