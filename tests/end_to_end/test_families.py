"""Maps of first-order, run, zone, dependence and gray-tone features."""

import numpy as np
import pytest
from harness import (
    DATA,
    SMALL_MAP,
    adjusted_rand_index,
    case_file,
    checksums,
    load_nifti,
    maps_of,
    needs_data,
    read_table,
    refusal,
    run_image,
    save_nifti,
    textured,
)

BINS = {"haralick.levels": {"mode": "bin_width", "width": 12, "origin": "region"}}


def maps(image, output, mask=None, **settings):
    run_image(image, output, "--until", "average", mask=mask, settings=settings)
    return maps_of(output)


@needs_data
@pytest.mark.parametrize(
    "source", ["2d_window5", "3d_window3", "3d_window3_edge_cases", "3d_window5"]
)
def test_maps_match_pyradiomics(source, tmp_path):
    image, mask = (DATA / f"sarcoma/STS_019/CT_{part}.nii.gz" for part in ("image", "mask"))
    window = {"dimensions": int(source[0]), "window": int(source[9]), "masked": True}
    found = maps(image, tmp_path, mask, features=["pyradiomics"], haralick=window, **BINS)
    assert len(found) == 92
    found = {name.replace("_", ""): values for name, values in found.items()}
    for row in read_table(DATA / f"expected/pyradiomics_families_STS_019_{source}.csv"):
        voxel = tuple(int(row.pop(axis)) for axis in "zyx")
        assert len(row) == 69
        for name, text in row.items():
            exact = float(text)
            if name == "firstorder_Kurtosis" and float(row["firstorder_Variance"]) > 0:
                exact -= 3
            value = found[name.replace("_", "").lower()][voxel]
            assert abs(value - exact) <= 1e-5 * (abs(exact) + 1e-3), (name, voxel)


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_a_window_by_hand(backend, tmp_path):
    image = save_nifti(tmp_path / "a.nii", np.array([[[1, 1, 2], [3, 1, 2], [3, 3, 1]]], np.int16))
    window = {"window": 3, "directions": [0]}
    found = maps(image, tmp_path / "out", features="pyradiomics", haralick=window, backend=backend)
    # Runs are 11, 2, 3, 1, 2, 33, 1. Zones are 1111, 22, 333. The 1s depend on 3, 3, 4 and 2.
    differences = [2 / 3 + 4 / 5 + 1 + 1, 2 / 3 + 2 / 5, 6 / 5 + 2 / 3 + 1]
    for name, value in {
        "firstorder_median": 2,
        "firstorder_90_percentile": 3,
        "firstorder_total_energy": 39 * 3,
        "firstorder_uniformity": 29 / 81,
        "glrlm_run_percentage": 7 / 9,
        "glrlm_long_run_high_gray_level_emphasis": (4 + 4 + 9 + 1 + 4 + 36 + 1) / 7,
        "glszm_large_area_emphasis": 29 / 3,
        "glszm_zone_entropy": np.log2(3),
        "gldm_large_dependence_emphasis": (9 + 9 + 16 + 4 + 2 * 4 + 3 * 9) / 9,
        "ngtdm_coarseness": 9 / np.dot([4, 2, 3], differences),
    }.items():
        assert found[name][0, 1, 1] == pytest.approx(value), name


def test_first_order_values_need_no_bins(tmp_path):
    values = textured() / 7
    image = save_nifti(tmp_path / "pet.nii", values)
    found = maps(image, tmp_path / "out", features=["firstorder_median"], haralick={"window": 3})
    assert found["firstorder_median"][1, 5, 30] == np.float32(np.median(values[1, 4:7, 29:32]))


def test_a_window_in_mm_follows_each_images_spacing(tmp_path):
    keys = {"features": ["contrast", "glrlm_run_entropy"], "haralick.distance": [1, 2], **BINS}
    for spacing, side in [(1, 5), (0.5, 11), (4, 3)]:
        image = save_nifti(tmp_path / "a.nii", textured(), np.diag([spacing, spacing, 5.0, 1]))
        in_mm = maps(image, tmp_path / "mm", **keys, **{"haralick.window_mm": 5.5})
        in_voxels = maps(image, tmp_path / "voxels", **keys, **{"haralick.window": side})
        # Runs have no distance.
        names = ["contrast__w5.5mm_d1", "glrlm_run_entropy__w5.5mm_d1", "contrast__w5.5mm_d2"]
        assert list(in_mm) == names
        assert np.array_equal(list(in_mm.values()), list(in_voxels.values()))
    too_wide = refusal(image, tmp_path / "wide", settings={"haralick.window_mm": 500})
    assert "window_mm 500 spans 125 voxels" in too_wide


def test_kept_directions_and_a_small_budget_change_no_bit(tmp_path):
    image = save_nifti(tmp_path / "a.nii", textured())
    keys = {"features": "pyradiomics", "haralick.window": 3, **BINS}
    plain = maps(image, tmp_path / "plain", **keys)
    for name, more in {
        "apart": {"haralick.keep_directions": True},
        "small": {"memory_mb": 1},
    }.items():
        found = maps(image, tmp_path / name, **keys, **more)
        assert np.array_equal(list(found.values()), list(plain.values()))
    assert checksums(tmp_path / "small") == checksums(tmp_path / "plain")


@pytest.mark.parametrize(
    ("feature", "levels", "warnings"),
    [
        ("glszm_zone_entropy", {}, ["nearly all runs have length 1"]),
        ("ngtdm_busyness", {}, ["assume levels from 1"]),
        ("ngtdm_contrast", {}, []),
        ("glrlm", {"haralick.levels": {"mode": "bin_count", "count": 8}}, []),
    ],
)
def test_levels_that_mean_little_are_named(feature, levels, warnings, tmp_path):
    image = save_nifti(tmp_path / "a.nii", textured())
    settings = {"features": [feature], **levels}
    said = run_image(image, tmp_path / "out", "--until", "features", settings=settings).stderr
    assert said.count("warning") == len(warnings)
    assert all(text in said for text in warnings)


@pytest.mark.parametrize("method", ["robust", "zscore", "minmax", "none"])
def test_a_flat_spot_does_not_take_over_the_clustering(method, tmp_path):
    left = np.indices((4, 48, 64))[2] < 32
    values = np.round(np.random.default_rng(0).normal(size=left.shape) * np.where(left, 0.5, 4))
    values[1, 10:16, 10:16] = 0
    image = save_nifti(tmp_path / "a.nii", (values + 50).astype(np.int16))
    keys = {"features": ["ngtdm_coarseness"], "haralick.window": 5, "scaling.method": method}
    run_image(image, tmp_path / "out", settings={**SMALL_MAP, **keys, "clustering.habitats": 2})
    assert maps_of(tmp_path / "out")["ngtdm_coarseness"].max() == 1e6
    labels = load_nifti(case_file(tmp_path / "out", "habitats.nii.gz"))
    assert adjusted_rand_index(labels.ravel(), left.ravel().astype(int)) > 0.1
    assert np.bincount(labels.ravel())[1:].min() > labels.size / 10


@pytest.mark.parametrize(
    ("idle", "keys"),
    [
        ("haralick.distance", {"features": ["gldm"], "haralick.distance": 2}),
        ("haralick.aggregation", {"features": ["glszm"], "haralick.aggregation": "merged"}),
        ("haralick.directions", {"haralick.offsets": [1], "haralick.directions": [0]}),
        ("haralick.window", {"haralick.window": 5, "haralick.window_mm": 5}),
        ("descriptor_bin_width", {"descriptors": ["shape"], "descriptor_bin_width": 5}),
        ("preprocess.align", {"preprocess.align": "corner", "preprocess.resample_mm": None}),
    ],
)
def test_a_key_that_no_chosen_family_takes_is_refused(idle, keys, tmp_path):
    image = save_nifti(tmp_path / "a.nii", textured())
    result = run_image(image, tmp_path / "out", settings=keys, status=2)
    assert f'"{idle}" has no effect' in result.stderr
