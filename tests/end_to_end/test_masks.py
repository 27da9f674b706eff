import json
import re

import h5py
import nibabel
import numpy as np
import pytest
from harness import (
    SMALL_MAP,
    accepting,
    case_file,
    chasm,
    load_nifti,
    read,
    refusal,
    run_image,
    save_nifti,
    textured,
    voxels_of,
)
from PIL import Image
from scipy import ndimage

VOXELS = textured(shape=(5, 30, 36))
REGION = np.zeros(VOXELS.shape, np.uint8)
REGION[1:4, 5:20, 8:30] = REGION[2, 3, 9] = 1
AFFINE = np.diag([-1.0, -1, 3, 1])


@pytest.fixture
def image(tmp_path):
    return save_nifti(tmp_path / "a.nii", VOXELS)


def moved(x=0, y=0, z=0):
    affine = AFFINE.copy()
    affine[:3, 3] = x, y, z
    return affine


@pytest.mark.parametrize("value", [np.uint8(2), np.uint8(255), np.float32(0.00392)])
def test_any_one_value_is_the_region(value, image, tmp_path):
    found = voxels_of(image, tmp_path / "out", mask=save_nifti(tmp_path / "m.nii", REGION * value))
    assert np.array_equal(found.region, np.flatnonzero(REGION))
    assert "warning" not in found.messages


def test_labels_are_listed_or_chosen(image, tmp_path):
    labels = (REGION * (1 + np.arange(36) // 10)).astype(np.uint8)
    mask = save_nifti(tmp_path / "m.nii", labels)
    assert "the labels 1, 2, 3; choose" in refusal(image, tmp_path / "out", mask=mask)
    assert np.array_equal(
        voxels_of(image, tmp_path / "out", "--label", 1, "--label", 3, mask=mask).region,
        np.flatnonzero(labels % 2),
    )
    assert 'no label "4" (it has 1, 2, 3)' in refusal(
        image, tmp_path / "out", "--label", 4, mask=mask
    )
    labels[0, 0, 0] = 9
    assert "is one voxel" in refusal(
        image, tmp_path / "out", "--label", 9, mask=save_nifti(mask, labels)
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda mask: nibabel.Nifti1Image(
            mask.dataobj, mask.affine * [1.00001, 1, 1, 1] + moved(0.002) - AFFINE
        ),
        lambda mask: mask.as_reoriented([[0, -1], [1, 1], [2, -1]]),
        lambda mask: mask.as_reoriented([[2, 1], [0, -1], [1, 1]]),
        lambda mask: mask.slicer[8:31, 2:, 1:4],
    ],
    ids=["rounded", "flipped", "swapped", "cropped"],
)
def test_a_mask_is_matched_in_physical_space_without_loss(change, image, tmp_path):
    nibabel.save(change(nibabel.Nifti1Image(REGION.T, AFFINE)), tmp_path / "m.nii")
    found = voxels_of(image, tmp_path / "out", mask=tmp_path / "m.nii")
    assert np.array_equal(found.region, np.flatnonzero(REGION))
    assert "warning" not in found.messages


def test_a_mask_on_another_grid_is_resampled_with_a_warning(image, tmp_path):
    fine = save_nifti(tmp_path / "m.nii", REGION.repeat(2, axis=2), moved(0.25) * [0.5, 1, 1, 1])
    found = voxels_of(image, tmp_path / "out", mask=fine)
    assert np.array_equal(found.region, np.flatnonzero(REGION))
    assert "is resampled" in found.messages


def test_a_mask_outside_the_image_is_measured_or_refused(image, tmp_path):
    ones = np.ones(VOXELS.shape, np.uint8)
    assert (
        "40% of its region lies outside"
        in voxels_of(
            image,
            tmp_path / "out",
            *accepting("region_outside"),
            mask=save_nifti(tmp_path / "m.nii", ones, moved(z=6)),
        ).messages
    )
    message = refusal(
        image, tmp_path / "out", mask=save_nifti(tmp_path / "m.nii", ones, moved(z=600))
    )
    assert all(part in message for part in ("wholly outside", "from (0, 0, 600)", "from (0, 0, 0)"))


def test_overlapping_slicer_segments_are_chosen_by_name(image, tmp_path):
    layers = np.stack([3 * REGION, np.roll(REGION, 4, axis=1)], axis=-1)
    header = (
        "NRRD0004\ntype: uchar\ndimension: 4\nspace: LPS\nsizes: 2 36 30 5\n"
        "space directions: none (1,0,0) (0,1,0) (0,0,3)\n"
        "kinds: list domain domain domain\nencoding: raw\n"
    )
    for index, (name, value) in enumerate({"core": 3, "edema": 1}.items()):
        header += (
            f"Segment{index}_Name:={name}\n"
            f"Segment{index}_Layer:={index}\nSegment{index}_LabelValue:={value}\n"
        )
    mask = tmp_path / "m.seg.nrrd"
    mask.write_bytes(header.encode() + b"\n" + layers.tobytes())
    for labels, expected in (
        (["--label", "edema"], layers[..., 1]),
        (["--label", 3], REGION),
        (["--label", "all"], layers.sum(-1)),
    ):
        assert np.array_equal(
            voxels_of(image, tmp_path / "out", *labels, mask=mask).region, np.flatnonzero(expected)
        )


@pytest.mark.parametrize(
    ("interpolation", "order"), [("nearest", 0), ("linear", 1), ("bspline", 3)]
)
def test_resampling_agrees_with_scipy(interpolation, order, tmp_path):
    settings = {
        "preprocess": {
            "resample_mm": [1.3, 1.3, None],
            "interpolation": interpolation,
            "round": False,
        }
    }
    found = voxels_of(save_nifti(tmp_path / "a.nii", VOXELS), tmp_path / "out", settings=settings)
    axes = [
        np.arange(5),
        *(
            np.clip((np.arange(m) - (m - 1) / 2) * 1.3 + (n - 1) / 2, 0, n - 1)
            for n, m in ((30, 24), (36, 28))
        ),
    ]
    expected = ndimage.map_coordinates(
        VOXELS.astype(float), np.meshgrid(*axes, indexing="ij"), order=order, mode="mirror"
    )
    assert np.allclose(found.values, expected, atol=1e-4)


def test_range_comes_before_outliers_and_normalizing_last(image, tmp_path):
    preprocess = {"range": [-40, None], "outlier_sigma": 2, "normalize": "zscore"}
    found = voxels_of(
        image, tmp_path, settings={"preprocess": preprocess, "extra_features": ["intensity"]}
    )
    kept = VOXELS >= -40
    kept &= np.abs(VOXELS - VOXELS[kept].mean()) <= 2 * VOXELS[kept].std()
    assert np.array_equal(found.region, np.flatnonzero(kept))
    assert np.allclose(
        read(case_file(tmp_path, "features.h5"), "features")[:, 1],
        (VOXELS[kept] - VOXELS[kept].mean()) / VOXELS[kept].std(),
        atol=1e-6,
    )


def test_resampled_labels_land_on_the_input_grid(image, tmp_path):
    run_image(
        image,
        tmp_path,
        mask=save_nifti(tmp_path / "m.nii", REGION),
        settings={**SMALL_MAP, "preprocess.resample_mm": [0.5, 0.5, 1]},
    )
    labels = case_file(tmp_path, "habitats.nii.gz")
    assert np.allclose(nibabel.load(labels).affine, AFFINE)
    assert np.array_equal(load_nifti(labels)[:, 4:] > 0, REGION[:, 4:] > 0)
    assert read(case_file(tmp_path, "habitats.h5"), "labels").shape == (15, 60, 72)


@pytest.mark.usefixtures("image")
def test_a_further_channel_is_brought_onto_the_first(tmp_path):
    ramp = np.broadcast_to(np.arange(6) * 0.5, (5, 8, 6)).astype(np.float32)
    save_nifti(tmp_path / "pet.nii", ramp, np.diag([-4.0, -4, 3, 1]))
    save_nifti(tmp_path / "m.nii", REGION)
    config = {
        "cases": [{"id": "a", "images": {"t1": "a.nii", "pet": "pet.nii"}, "mask": "m.nii"}],
        "output": "out",
        "extra_features": ["intensity"],
        "haralick": {"features": ["contrast"]},
        "accept": "channel_incomplete",
        "channels": {"pet": {"haralick": {"levels": {"mode": "bin_width", "width": 0.1}}}},
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    messages = chasm("run", tmp_path / "config.json", "--until", "features").stderr
    assert "in channel pet, window 9 spans 9 x 9 mm, or 2.2 x 2.2 original voxels" in messages
    assert f"does not cover {3 * 15 * 7} voxels" in messages
    with h5py.File(tmp_path / "out/cases/a/features.h5") as file:
        assert list(file["feature_names"].asstr()) == [
            "t1__contrast",
            "t1__intensity",
            "pet__contrast",
            "pet__intensity",
        ]
        assert np.array_equal(file["features"][:, 1], VOXELS.ravel()[file["voxel_index"]])
        assert np.allclose(
            file["features"][:, 3], np.minimum(file["voxel_index"][()] % 36 / 8, 2.5)
        )


def soft_masks():
    y, x = np.indices((60, 70))
    depth = 20 - np.hypot(x - 33, y - 29)
    return {
        "probabilities": (1 / (1 + np.exp(-depth))).astype(np.float32),
        "broad_probabilities": (0.9 / (1 + np.exp(-depth / 2))).astype(np.float32),
        "votes": (np.clip(np.round(depth + 2), 0, 5) / 5).astype(np.float32),
        "bytes": np.round(255 / (1 + np.exp(-depth))).astype(np.uint8),
        "percent": np.round(100 / (1 + np.exp(-depth / 3))).astype(np.uint8),
        "soft_edge": np.round(255 * np.clip(depth + 0.5, 0, 1)).astype(np.uint8),
    }


@pytest.mark.parametrize("name", soft_masks())
def test_a_soft_mask_is_cut_at_half_its_scale(name, tmp_path):
    soft = soft_masks()[name][None]
    half = (1 if soft.max() <= 1 else soft.max()) / 2
    image = save_nifti(tmp_path / "a.nii", textured(shape=soft.shape))
    found = voxels_of(image, tmp_path / "out", mask=save_nifti(tmp_path / "m.nii", soft))
    assert np.array_equal(found.region, np.flatnonzero(soft >= half))
    assert float(re.search("cut at ([0-9.]+)", found.messages)[1]) == pytest.approx(half, 0.01)


def test_label_1_of_a_probability_map_is_all_of_its_region(tmp_path):
    soft = soft_masks()["probabilities"][None]
    image = save_nifti(tmp_path / "a.nii", textured(shape=soft.shape))
    found = voxels_of(
        image, tmp_path / "out", "--label", 1, mask=save_nifti(tmp_path / "m.nii", soft)
    )
    assert np.array_equal(found.region, np.flatnonzero(soft >= 0.5))


@pytest.mark.parametrize("name", ["m.jpg", "m.png"])
@pytest.mark.parametrize("top", [76, 128, 255])
def test_jpeg_noise_is_no_label(top, name, tmp_path):
    disc = soft_masks()["probabilities"] > 0.5
    Image.fromarray(disc.astype(np.uint8) * top).save(tmp_path / "lossy.jpg", quality=85)
    Image.open(tmp_path / "lossy.jpg").save(tmp_path / name, quality=100)
    image = save_nifti(tmp_path / "a.nii", textured(shape=(1, *disc.shape)))
    assert np.array_equal(
        voxels_of(image, tmp_path / "out", mask=tmp_path / name).region, np.flatnonzero(disc)
    )


def test_many_labels_are_told_from_an_image_by_how_they_lie(tmp_path):
    labels = (np.arange(3 * 30 * 36) // 12 % 200).reshape(3, 30, 36).astype(np.uint8)
    image = save_nifti(tmp_path / "a.nii", textured())
    mask = save_nifti(tmp_path / "m.nii", labels)
    assert np.array_equal(
        voxels_of(image, tmp_path / "out", "--label", "all", mask=mask).region,
        np.flatnonzero(labels),
    )
    for values in (
        np.random.default_rng(0).permuted(labels),
        np.random.default_rng(0).random(labels.shape),
    ):
        assert "looks like an image" in refusal(
            image, tmp_path / "out", mask=save_nifti(mask, values)
        )


def test_a_4d_mask_takes_the_images_volume(tmp_path):
    image = save_nifti(tmp_path / "a.nii", np.array([textured(0), textured(1)]))
    masks = np.array([textured(2) > 0, textured(3) > 0], np.uint8)
    mask = save_nifti(tmp_path / "m.nii", masks)
    assert np.array_equal(
        voxels_of(image, tmp_path / "out", "--volume", 1, mask=mask).region,
        np.flatnonzero(masks[1]),
    )
    assert "a mask of its own" in refusal(
        save_nifti(image, textured()), tmp_path / "out", mask=mask
    )
