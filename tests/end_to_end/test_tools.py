"""chasm glcm, defects and similarity."""

import numpy as np
import pytest
from harness import (
    chasm,
    features_of,
    load_nifti,
    printed_rows,
    read_table,
    save_nifti,
    textured,
)
from PIL import Image
from scipy import ndimage


def test_each_label_gets_its_features_and_matrix(tmp_path):
    image = save_nifti(tmp_path / "a.nii", np.array([[[1, 3, 7, 7, 8]]], np.int16))
    mask = save_nifti(tmp_path / "m.nii", np.array([[[4, 4, 5, 5, 5]]], np.uint8))
    rows = printed_rows(
        "glcm",
        image,
        "--mask",
        mask,
        "--each-label",
        "--aggregation",
        "3d_merged",
        "--matrix",
        tmp_path / "m.csv",
        settings={"haralick.features": ["contrast"]},
    )
    assert [list(row.values()) for row in rows] == [
        ["4", "3d_merged", "contrast", "4"],
        ["5", "3d_merged", "contrast", "0.5"],
    ]
    assert (tmp_path / "m.csv").read_text().split() == [
        "label,i,j,count",
        "4,1,3,1",
        "4,3,1,1",
        "5,7,7,2",
        "5,7,8,1",
        "5,8,7,1",
    ]
    assert len(printed_rows("glcm", image)) == 150
    assert "no effect" in chasm("glcm", image, settings={"haralick.window": 5}, status=2).stderr


def tile(seed, dots=()):
    """A bright tile on a dark belt."""
    pixels = np.full((120, 400), 30.0)
    pixels[10:110, 60:340] = 200
    for x, y in dots:
        pixels[y : y + 2, x : x + 3] = 140
    return Image.fromarray(
        np.round(pixels + np.random.default_rng(seed).normal(size=pixels.shape) * 2).astype(
            np.uint8
        )
    )


DOTS = [(110, 20), (200, 50), (290, 100)]


@pytest.mark.parametrize("method", ["integral", "running", "direct"])
def test_planted_dots_are_found_and_edges_are_not(method, tmp_path):
    tile(0, DOTS).save(tmp_path / "a.png")
    rows = printed_rows(
        "defects", tmp_path / "a.png", "--output", tmp_path / "mask.png", "--method", method
    )
    assert [(float(row["x"]), float(row["y"]), row["pixels"], row["width"]) for row in rows] == [
        (x + 1, y + 0.5, "6", "3") for x, y in DOTS
    ]
    assert np.count_nonzero(Image.open(tmp_path / "mask.png")) == 18


def test_thresholds_come_from_clean_tiles_and_a_bad_file_stops_no_other(tmp_path):
    for seed, (name, dots) in enumerate({"clean": [], "a": DOTS, "b": []}.items()):
        tile(seed, dots).save(tmp_path / f"{name}.png")
    images = [tmp_path / name for name in ("a.png", "absent.png", "b.png")]
    result = chasm(
        "defects",
        *images,
        "--clean",
        tmp_path / "clean.png",
        "--output",
        tmp_path / "out",
        status=1,
    )
    assert "--threshold" in result.stderr
    assert [(row["image"], row["left"]) for row in read_table(tmp_path / "out/defects.csv")] == [
        (str(images[0]), str(x)) for x, _ in DOTS
    ]
    assert not np.any(Image.open(tmp_path / "out/b_defects.png"))


def chi_square_planes(voxels):
    padded = np.pad(voxels.astype(float), ((0, 0), (1, 1), (1, 1)), constant_values=np.nan)
    neighbors = np.array(
        [padded[:, y : y + 30, x : x + 36] for y in range(3) for x in range(3) if (x, y) != (1, 1)]
    )
    return np.where(
        voxels == 0, 0 * neighbors, (voxels - neighbors) ** 2 / np.maximum(voxels + neighbors, 1)
    )


def test_similarity_agrees_with_numpy_and_refuses_negative_values(tmp_path):
    image = save_nifti(tmp_path / "a.nii", textured())
    assert (
        "--shift" in chasm("similarity", image, "--output", tmp_path / "s.nii.gz", status=1).stderr
    )
    for shift in ([], [-textured().min()]):
        chasm("similarity", image, "--output", tmp_path / "s.nii.gz", "--planes", "--shift", *shift)
        planes = chi_square_planes(textured() - textured().min())
        assert np.allclose(load_nifti(tmp_path / "s.nii.gz"), np.nanmin(planes, 0))
        assert np.array_equal(load_nifti(tmp_path / "s_neighbor.nii.gz"), np.nanargmin(planes, 0))
        assert np.allclose(load_nifti(tmp_path / "s_plane5.nii.gz"), planes[5], equal_nan=True)


@pytest.mark.parametrize("keep_directions", [False, True])
def test_both_filters_are_extra_features(keep_directions, tmp_path):
    voxels = textured()
    settings = {
        "haralick": {"features": ["contrast"], "keep_directions": keep_directions},
        "extra_features": ["local_difference", "chi_square"],
    }
    found = features_of(save_nifti(tmp_path / "a.nii", voxels), tmp_path, settings=settings)
    sides = ndimage.correlate1d(
        np.pad(voxels.astype(float), ((0, 0), (0, 0), (37, 37)), "symmetric"),
        [1] * 32 + [0] * 11 + [1] * 32,
    )[..., 37:-37]
    assert np.allclose(found[:, 1], (sides / 64 - voxels).ravel())
    assert np.allclose(found[:, 2], np.nanmin(chi_square_planes(voxels - voxels.min()), 0).ravel())


def test_no_tool_writes_over_its_input_or_its_own_result(tmp_path):
    clean, image = tmp_path / "clean.png", tmp_path / "a_plane3.tif"
    for path in (clean, image):
        tile(0).save(path)
    before = clean.read_bytes(), image.read_bytes()
    chasm("defects", image, "--clean", clean, "--output", clean, status=1)
    chasm("similarity", image, "--planes", "--output", tmp_path / "a.tif", status=2)
    chasm(
        "similarity",
        image,
        "--neighbor",
        tmp_path / "b.tif",
        "--output",
        tmp_path / "b.tif",
        status=2,
    )
    assert (clean.read_bytes(), image.read_bytes()) == before


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_no_window_limits_a_regions_distance(backend, tmp_path):
    voxels = textured(shape=(1, 4, 130))
    haralick = {"distance": 100, "directions": [0], "features": ["contrast"]}
    (row,) = printed_rows(
        "glcm",
        save_nifti(tmp_path / "a.nii", voxels),
        "--aggregation",
        "2.5d_merged",
        settings={"haralick": haralick, "backend": backend},
    )
    assert float(row["value"]) == pytest.approx(
        np.mean((voxels[..., 100:] - voxels[..., :30] * 1.0) ** 2)
    )
