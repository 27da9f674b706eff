"""The `features` key, and the features that only it offers."""

import json

import h5py
import numpy as np
import pytest
from golden import write_config, write_inputs
from harness import (
    chasm,
    checksums,
    features_of,
    load_nifti,
    read,
    read_table,
    run_image,
    save_nifti,
    textured,
)


def test_it_gives_the_bits_of_the_keys_that_it_replaces(tmp_path):
    image = save_nifti(tmp_path / "a.nii", textured())
    before = {"haralick.features": "ibsi", "extra_features": ["chi_square", "intensity"]}
    assert np.array_equal(
        features_of(
            image, tmp_path / "new", settings={"features": ["ibsi", "chi_square", "intensity"]}
        ),
        features_of(image, tmp_path / "old", settings=before),
    )


@pytest.mark.parametrize("haralick", [{"window": 5}, {"window": 13, "keep_directions": True}])
def test_pair_features_are_functions_of_other_maps(haralick, tmp_path):
    names = ["joint_average", "dissimilarity", "sum_variance", "contrast", "cluster_shade", "pair"]
    image = save_nifti(tmp_path / "a.nii", textured())
    maps = features_of(image, tmp_path / "out", settings={"features": names, "haralick": haralick})
    mean, dissimilarity, variance, contrast, shade, *pair = maps.astype(float).T
    expected = [
        mean,
        np.log(dissimilarity + 0.5),
        np.log((variance + 0.5) / (contrast + 0.5)) / 2,
        np.arcsinh(shade / (variance + 0.5) ** 1.5),
    ]
    np.testing.assert_allclose(pair, expected, rtol=1e-6, atol=1e-7)


def test_pair_features_of_a_fractional_image_need_no_bins_and_keep_its_unit(tmp_path):
    whole = textured().astype(np.float32)
    whole = np.round(whole * 1500 / np.ptp(whole))
    counts, fractions = (
        features_of(
            save_nifti(tmp_path / f"{unit}.nii", whole / unit),
            tmp_path / str(unit),
            settings={"features": "pair"},
        )
        for unit in (1, 256)
    )
    np.testing.assert_allclose(
        fractions, counts / [256, 1, 1, 1] - [0, np.log(256), 0, 0], rtol=1e-6, atol=1e-6
    )


def test_intensity_alone_is_a_channel_without_texture_or_bins(tmp_path):
    write_inputs(tmp_path)
    config = write_config(tmp_path, "pet", {"features": ["intensity"]})
    chasm("check", config)
    chasm("run", config)
    with h5py.File(tmp_path / "results/cases/a/features.h5") as file:
        pet = load_nifti(tmp_path / "a_pet.nii.gz").ravel()
        assert np.array_equal(file["features"][:, 0], pet[file["voxel_index"][()]])
    assert not any("glcm" in name for name in read_table(tmp_path / "results/habitats.csv")[0])


def test_each_channel_has_its_own_through_run_apply_and_stability(tmp_path):
    write_inputs(tmp_path)
    settings = {
        "features": ["intensity"],
        "haralick": {"window": 5, "keep_directions": True},
        "channels": {"ct": {"features": None, "haralick": {"features": ["contrast"]}}},
    }
    config, results = write_config(tmp_path, "pet ct", settings), tmp_path / "results"
    chasm("stability", config, "--repeats", 1)
    assert list(read(results / "model.h5", "feature_names")) == [b"pet__intensity", b"ct__contrast"]
    row = read_table(results / "habitats.csv")[0]
    assert float(row["h1_glcm_ct__contrast"]) > 0
    assert "glcm_pet__contrast" not in row

    bare = tmp_path / "bare.json"
    bare.write_text(json.dumps({"cases": json.loads(config.read_text())["cases"], "output": "new"}))
    chasm("apply", results / "model.h5", bare)
    assert checksums(tmp_path / "new").items() <= checksums(results).items()
    for wish in ({"features": "pair"}, {"channels.ct.features": "pair"}):
        assert (
            "contradicts the model"
            in chasm("apply", results / "model.h5", bare, settings=wish, status=2).stderr
        )


def test_a_model_from_before_the_key_refuses_it_and_a_change_of_it_is_redone(tmp_path):
    write_inputs(tmp_path)
    config, pair = write_config(tmp_path, "ct", {}), {"features": "pair"}
    chasm("run", config)
    refused = chasm(
        "apply",
        tmp_path / "results/model.h5",
        config,
        "--output",
        tmp_path / "new",
        settings=pair,
        status=2,
    )
    assert "contradicts the model" in refused.stderr
    assert (
        'features a: running again, because "features" changed'
        in chasm("run", config, settings=pair).stderr
    )


def test_rounded_levels_give_no_region_features(tmp_path):
    write_inputs(tmp_path)
    config = write_config(tmp_path, "ct pet", {"features": "pair"})
    # Under its own name, it is known to be SUV.
    config.write_text(config.read_text().replace('"pet":', '"map":'))
    chasm("run", config)
    row = read_table(tmp_path / "results/habitats.csv")[0]
    assert (row["glcm_ct__contrast"] != "", row["glcm_map__contrast"]) == (True, "")


def test_a_bright_neighbor_that_costs_the_region_its_levels_is_a_doubt(tmp_path):
    values, region = textured().astype(np.float32) / 64, np.ones((3, 30, 36), np.uint8)
    values[1, 5, 5], region[1, 5, 5] = 1e6, 0
    image, mask = save_nifti(tmp_path / "a.nii", values), save_nifti(tmp_path / "m.nii", region)
    for masked in (False, True):
        settings = {"features": "pair", "haralick.masked": masked, "accept": "few_gray_levels"}
        result = run_image(
            image, tmp_path / "out", "--until", "features", mask=mask, settings=settings
        )
        assert ("it keeps only 1 gray levels" in result.stderr) != masked


def test_stability_shifts_along_the_axes_of_the_channel_with_texture(tmp_path):
    layers = np.broadcast_to(textured()[0, 0, :, None, None], (36, 8, 8))
    save_nifti(tmp_path / "a.nii", layers.copy(), np.diag([-1.0, -1, 1, 1]))
    config = {
        "cases": [{"id": "a", "images": {"plain": "a.nii", "ct": "a.nii"}}],
        "output": "out",
        "haralick": {"dimensions": 3, "window": 3},
        "channels": {"plain": {"features": "intensity"}},
        "som": {"rows": 3, "columns": 3, "epochs": 5},
    }
    (tmp_path / "a.json").write_text(json.dumps(config))
    chasm("stability", tmp_path / "a.json", "--noise", 0, "--shift", 1, "--repeats", 2)
    # Within a slice nothing varies, so only a shift along z can change a label.
    assert (
        json.loads((tmp_path / "out/stability/summary.json").read_text())["adjusted_rand_index"]
        < 0.99
    )
