"""Of a large scan, only what lies near the lesions is kept and worked on."""

import os

import h5py
import numpy as np
import pytest
from harness import case_file, features_of, load_nifti, read, read_table, run_image, save_nifti

SHAPE = (40, 300, 320)
# In corners, on faces and inside, some sharing slices or rows.
LESIONS = [
    np.s_[:3, :9, :11],
    np.s_[1:5, 140:150, 310:],
    np.s_[18:22, 4:14, 150:158],
    np.s_[19:21, 8:20, 260:270],
    np.s_[37:, 290:, 311:],
]
SMALL_MAP = {"som": {"rows": 4, "columns": 4, "epochs": 4}, "clustering.habitats": 3}


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scan")
    values = np.random.default_rng(0).integers(-40, 40, SHAPE, np.int16)
    values[:, :, ::7] *= 3
    save_nifti(folder / "a.nii", values)
    return folder / "a.nii"


def mask_of(path, lesions):
    region = np.zeros(SHAPE, np.uint8)
    for lesion in lesions:
        region[lesion] = 1
    return save_nifti(path, region), region > 0


@pytest.mark.parametrize(
    "settings",
    [
        {"haralick": {"window": 7}, "extra_features": ["chi_square", "local_difference"]},
        {"haralick": {"window": 5, "dimensions": 3, "padding": "none"}},
        {"haralick": {"window": 9, "plane": "yz", "padding": "zero"}},
        {"haralick": {"window": 3, "dimensions": 3, "masked": True}},
    ],
)
def test_distant_lesions_have_the_features_that_each_has_alone(settings, scan, tmp_path):
    mask, region = mask_of(tmp_path / "all.nii.gz", LESIONS)
    together = features_of(scan, tmp_path / "all", mask, settings)
    for number, lesion in enumerate(LESIONS):
        mask, own = mask_of(tmp_path / "one.nii.gz", [lesion])
        alone = features_of(scan, tmp_path / str(number), mask, settings)
        assert np.array_equal(together[own[region]], alone)


def test_their_file_holds_them_and_not_the_box_around_them(scan, tmp_path):
    mask, region = mask_of(tmp_path / "mask.nii.gz", LESIONS)
    run_image(scan, tmp_path / "out", "--recipe", "coherent", mask=mask, settings=SMALL_MAP)
    features = case_file(tmp_path / "out", "features.h5")
    assert os.path.getsize(features) < region.size * 4 / 10
    assert np.array_equal(read(features, "voxel_index"), np.flatnonzero(region))
    assert np.array_equal(read(features, "image")[0][region], load_nifti(scan)[region])
    assert np.array_equal(load_nifti(case_file(tmp_path / "out", "habitats.nii.gz")) > 0, region)
    assert len({row["lesion"] for row in read_table(tmp_path / "out/lesions.csv")}) == len(LESIONS)


@pytest.mark.parametrize(
    "settings",
    [
        {"haralick": {"window": 7, "dimensions": 3}},
        {"haralick": {"window": 21, "plane": "xz"}},
        {"haralick": {"window": 5, "dimensions": 3, "levels": {"mode": "linear", "count": 32}}},
        {
            "preprocess": {"resample_mm": [1, 1, 7], "interpolation": "bspline"},
            "haralick": {"window": 5, "dimensions": 3, "levels": {"mode": "bin_width", "width": 3}},
        },
        {"preprocess": {"resample_mm": [2.5, 2.5, None], "interpolation": "bspline"}},
        {"haralick": {"window": 31}, "extra_features": ["local_difference"], "rings_mm": [25]},
    ],
)
def test_voxels_that_are_dropped_were_not_needed(settings, scan, tmp_path):
    """A mask on another grid tells nothing of where the region lies, so all are kept."""
    mask, region = mask_of(tmp_path / "mask.nii.gz", LESIONS[2:3])
    shorter = save_nifti(tmp_path / "shorter.nii.gz", region[:-1].astype(np.uint8))
    assert np.array_equal(
        features_of(scan, tmp_path / "a", mask, settings),
        features_of(scan, tmp_path / "b", shorter, settings),
    )
    with (
        h5py.File(case_file(tmp_path / "a", "features.h5")) as few,
        h5py.File(case_file(tmp_path / "b", "features.h5")) as kept,
    ):
        assert np.array_equal(few["image"], kept["image"])
