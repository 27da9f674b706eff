import json

import numpy as np
import pytest
from harness import (
    DATA,
    ROOT,
    chasm,
    load_nifti,
    needs_data,
    read,
    read_table,
    record_of,
    save_nifti,
    textured,
    write_study,
)


def warnings_of(config, settings=None):
    chasm("run", config, settings=settings)
    return " ".join(record_of(config.parent / "results")["warnings"])


def noise(seed, deviation, shape=(3, 30, 36)):
    return np.round(np.random.default_rng(seed).normal(size=shape) * deviation).astype(np.int16)


def test_a_sound_study_gets_no_warning(tmp_path):
    assert warnings_of(write_study(tmp_path, ids="abc", haralick={"window": 5})) == ""


def test_a_habitat_that_takes_nearly_everything(tmp_path):
    config = write_study(tmp_path, ids="a", scaling={"method": "none"}, haralick={"window": 3})
    voxels = textured()
    voxels[1, 9, 9] = 3000
    save_nifti(tmp_path / "a.nii.gz", voxels)
    assert "one habitat takes nearly everything" in warnings_of(config)


def test_habitats_that_tell_cases_apart_and_the_remedy(tmp_path):
    config = write_study(tmp_path, ids="abc")
    for seed, name in enumerate("abc"):
        save_nifti(tmp_path / f"{name}.nii.gz", noise(seed, 3 * 4**seed))
    assert "mostly tell cases apart" in warnings_of(config)
    assert "tell cases apart" not in warnings_of(config, {"scaling.per_case": True})


def test_a_habitat_that_is_the_rim(tmp_path):
    config = write_study(tmp_path, ids="a", haralick={"window": 5}, clustering={"habitats": 2})
    save_nifti(
        tmp_path / "a.nii.gz",
        noise(0, 5) + 300 * load_nifti(tmp_path / "a_mask.nii.gz").astype(np.int16),
    )
    assert "habitat 2 is mostly the mask's rim" in warnings_of(config)


def test_an_automatic_count_of_one_texture(tmp_path):
    config = write_study(tmp_path, ids="a", clustering={}, som={"epochs": 20})
    save_nifti(tmp_path / "a.nii.gz", noise(0, 9, (8, 90, 90)))
    save_nifti(tmp_path / "a_mask.nii.gz", np.ones((8, 90, 90), np.uint8))
    assert "no number of habitats gives distinct clusters" in warnings_of(config)


@pytest.mark.parametrize("textures", [2, 3, 4, 5])
def test_the_automatic_count_is_the_phantoms(textures, tmp_path):
    chasm("phantom", tmp_path, "--textures", textures, "--seed", 4000 + textures)
    assert warnings_of(tmp_path / "config.json", {"clustering.habitats": "auto"}) == ""
    assert read(tmp_path / "results/model.h5", "unit_habitat").max() == textures


def stability(config, *arguments, output, settings=None):
    chasm("stability", config, "--output", output, *arguments, settings=settings)
    return json.loads((output / "stability/summary.json").read_text())


def test_stability_is_perfect_without_change_and_falls_with_noise(tmp_path):
    config, output = write_study(tmp_path, ids="abc"), tmp_path / "out"
    # Noise this slight is rounded away.
    none = stability(
        config,
        "--noise",
        0.01,
        "--shift",
        0,
        "--repeats",
        1,
        output=output,
        settings={"stability.resample_cases": False, "stability.contour_mm": 0},
    )
    assert (none["adjusted_rand_index"], none["dice"]) == (1, [1, 1, 1])
    assert {row["icc"] for row in read_table(output / "stability/features.csv")} == {"1"}
    region = load_nifti(tmp_path / "b_mask.nii.gz") > 0
    assert np.array_equal(
        load_nifti(output / "stability/cases/b/agreement.nii.gz"),
        np.where(region, 1, np.nan),
        equal_nan=True,
    )

    loud = stability(config, "--noise", 300, "--repeats", 2, output=output)
    indices = {
        kind: result["adjusted_rand_index"] for kind, result in loud["perturbations"].items()
    }
    assert indices["noise"] < 0.1 < 0.5 < min(indices["shift"], indices["cases"]) < 1
    assert all(
        float(row["icc_noise"]) < 0.2 for row in read_table(output / "stability/features.csv")
    )
    assert 0.5 < load_nifti(output / "stability/cases/b/agreement.nii.gz")[region].mean() < 0.9
    assert stability(config, "--noise", 300, "--repeats", 2, output=tmp_path / "again") == loud
    assert not list(output.glob(".*"))


@needs_data
def test_the_first_releases_stable_config_holds_on_sarcomas(tmp_path):
    found = stability(
        ROOT / "tests/releases/1/stable.json",
        "--shift",
        0,
        "--repeats",
        2,
        output=tmp_path,
        settings={"cases": str(DATA / "sarcoma/ct.csv"), "stability.contour_mm": 0},
    )
    assert found["adjusted_rand_index"] >= 0.85
    assert found["largest_share"] <= 0.65


def test_the_first_releases_stable_config_keeps_the_phantoms_habitats(tmp_path):
    chasm("phantom", tmp_path, "--seed", 77)
    case = {
        "id": "phantom",
        "image": str(tmp_path / "image.nii.gz"),
        "mask": str(tmp_path / "mask.nii.gz"),
    }
    chasm(
        "run",
        ROOT / "tests/releases/1/stable.json",
        "--output",
        tmp_path / "results",
        settings={"cases": [case]},
    )
    assert float(chasm("phantom", tmp_path, "--score").stdout.splitlines()[0].split()[-1]) >= 0.8
