import gzip
import os
import zlib

import nibabel
import numpy as np
import pytest
from harness import (
    accepting,
    case_file,
    features_of,
    read,
    refusal,
    run_image,
    save_nifti,
    textured,
    voxels_of,
)
from PIL import Image

VOXELS = textured() + 300


def write_nrrd(path):
    header = (
        "NRRD0004\ntype: short\ndimension: 3\nsizes: 36 30 3\nspacings: 1 1 3\n"
        "endian: big\nencoding: gzip\n\n"
    )
    path.write_bytes(header.encode() + gzip.compress(VOXELS.astype(">i2").tobytes()))


def write_meta(path, compressed=False):
    data = VOXELS.astype("<f4").tobytes()
    data = zlib.compress(data) if compressed else data
    header = f"ObjectType = Image\nNDims = 3\nBinaryData = True\nCompressedData = {compressed}\n"
    header += f"CompressedDataSize = {len(data)}\n" if compressed else ""
    header += "DimSize = 36 30 3\nElementType = MET_FLOAT\nElementDataFile = LOCAL\n"
    path.write_bytes(header.encode() + data)


def write_tiff(path):
    first, *rest = (Image.fromarray(plane.astype(np.uint16)) for plane in VOXELS)
    first.save(path, save_all=True, append_images=rest)


def write_scaled_big_endian(path):
    header = nibabel.Nifti1Header(endianness=">")
    header.set_data_shape(VOXELS.T.shape)
    header.set_data_dtype(np.int32)
    header.set_slope_inter(0.5, -10)
    header["vox_offset"] = 352
    path.write_bytes(header.binaryblock + bytes(4) + (2 * (VOXELS + 10)).astype(">i4").tobytes())


def write_scaled_analyze(path):
    image = nibabel.Spm2AnalyzeImage((2 * VOXELS).T, np.diag([1, 1, 3, 1]))
    image.header.set_slope_inter(0.5, 0)
    nibabel.save(image, path)


WRITERS = {
    "spm.img": write_scaled_analyze,
    "a.nrrd": write_nrrd,
    "a.mha": write_meta,
    "packed.mha": lambda path: write_meta(path, compressed=True),
    "a.tif": write_tiff,
    "scaled.nii": write_scaled_big_endian,
    "dépôt 影像.nii.gz": lambda path: save_nifti(path, VOXELS.astype(np.float64)),
    "UPPER.NRRD": write_nrrd,
    "UPPER.MHA": write_meta,
    "UPPER.NII.GZ": lambda path: save_nifti(path.with_name("a.nii.gz"), VOXELS).rename(path),
    "second.nii": lambda path: nibabel.save(
        nibabel.Nifti2Image(VOXELS.T, np.diag([1, 1, 3, 1])), path
    ),
    "pair.img": lambda path: nibabel.save(
        nibabel.Nifti1Pair(VOXELS.T, np.diag([1, 1, 3, 1])), path
    ),
    "analyze.img": lambda path: nibabel.save(
        nibabel.AnalyzeImage(VOXELS.T, np.diag([1, 1, 3, 1])), path
    ),
    "four_axes.nii": lambda path: save_nifti(path, VOXELS[None]),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_same_features(name, tmp_path):
    WRITERS[name](tmp_path / name)
    expected = features_of(save_nifti(tmp_path / "twin.nii", VOXELS), tmp_path / "twin")
    assert np.array_equal(features_of(tmp_path / name, tmp_path / "out"), expected)


@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_file_is_refused(name, tmp_path):
    path = tmp_path / name
    WRITERS[name](path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    message = run_image(path, tmp_path / "out", "--until", "features", status=1).stderr.splitlines()
    assert len(message) == 2
    assert name in message[1]


@pytest.mark.parametrize("mode", ["L", "RGB", "P", "I;16"])
def test_a_gray_png_with_a_png_mask(mode, tmp_path):
    gray = (VOXELS[0] % 256).astype(np.uint8)
    mask = np.where(np.arange(36) > 9, 255, 0).astype(np.uint8) * np.ones((30, 1), np.uint8)
    picture = (
        Image.fromarray(gray.astype(np.uint16))
        if mode == "I;16"
        else Image.fromarray(gray).convert(mode)
    )
    picture.save(tmp_path / "a.png")
    Image.fromarray(mask).save(tmp_path / "mask.png")
    expected = features_of(
        save_nifti(tmp_path / "twin.nii", gray[None]), tmp_path / "twin", tmp_path / "mask.png"
    )
    assert len(expected) == 26 * 30
    assert np.array_equal(
        features_of(tmp_path / "a.png", tmp_path / "out", tmp_path / "mask.png"), expected
    )


def test_non_finite_voxels_are_left_out_and_counted(tmp_path):
    image = VOXELS.astype(np.float32)
    image[0, 0, :2] = np.nan, np.inf
    result = run_image(save_nifti(tmp_path / "a.nii", image), tmp_path, "--until", "features")
    assert f"2 voxels of the region ({200 / VOXELS.size:.3g}%) are NaN" in result.stderr
    assert read(case_file(tmp_path, "features.h5"), "voxel_index")[0] == 2


def test_the_plane_follows_the_thick_axis(tmp_path):
    expected = features_of(save_nifti(tmp_path / "axial.nii", VOXELS), tmp_path / "a").reshape(
        3, 30, 36, 16
    )
    coronal = save_nifti(
        tmp_path / "coronal.nii", VOXELS.transpose(1, 0, 2), np.diag([1.0, 3, 1, 1])
    )
    assert np.array_equal(
        features_of(coronal, tmp_path / "b").reshape(30, 3, 36, 16).transpose(1, 0, 2, 3), expected
    )


ONES = np.ones(VOXELS.shape, np.uint8)


@pytest.mark.parametrize(
    ("image", "mask", "affine", "message"),
    [
        (np.stack([VOXELS, VOXELS]), ONES, None, '2 volumes; choose one with "volume"'),
        (VOXELS + 0.5, ONES, None, '"bin_width"'),
        (VOXELS, 0 * ONES, None, "is empty"),
        (ONES, VOXELS, None, "looks like an image"),
        (ONES, ONES, None, "no habitats to find"),
    ],
)
def test_unusable_input_gets_its_cause(image, mask, affine, message, tmp_path):
    mask_path = save_nifti(tmp_path / "mask.nii", mask, affine)
    assert (
        message
        in run_image(
            save_nifti(tmp_path / "a.nii", image), tmp_path, mask=mask_path, status=1
        ).stderr
    )


def test_a_header_that_claims_a_huge_size_is_refused(tmp_path):
    header = nibabel.Nifti1Header()
    for shape, message in (((30000,) * 3, "limit of 2^32"), ((1500,) * 3, "too short")):
        header.set_data_shape(shape)
        (tmp_path / "a.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(400)))
        assert message in run_image(tmp_path / "a.nii.gz", tmp_path, status=1).stderr


@pytest.mark.parametrize("name", ["a.pgm", "a.bmp", "a.jpg", "a.ppm", "A.PNG"])
def test_pictures_give_their_gray_values(name, tmp_path):
    picture = Image.fromarray((VOXELS[0] % 256).astype(np.uint8))
    (picture.convert("RGB") if name == "a.ppm" else picture).save(tmp_path / name)
    found = voxels_of(tmp_path / name, tmp_path / "out")
    assert np.abs(found.values[0] - np.array(Image.open(tmp_path / name).convert("L"))).max() <= (
        name == "a.jpg"
    )
    assert "warning" not in found.messages


def test_true_color_becomes_luminance_once_accepted(tmp_path):
    colors = np.random.default_rng(0).integers(0, 256, (9, 9, 3), np.uint8)
    Image.fromarray(colors).save(tmp_path / "a.png")
    found = voxels_of(tmp_path / "a.png", tmp_path / "out", *accepting("color"))
    assert np.abs(found.values[0] - colors @ [0.2125, 0.7154, 0.0721]).max() <= 0.5
    assert "luminance" in found.messages


def test_a_volume_is_chosen_from_a_4d_image(tmp_path):
    both = np.stack([VOXELS, VOXELS + 7])
    header = (
        "NRRD0004\ntype: short\ndimension: 4\nspace: LPS\nsizes: 36 30 3 2\n"
        "space directions: (1,0,0) (0,1,0) (0,0,3) none\nendian: little\nencoding: raw\n\n"
    )
    (tmp_path / "b.nrrd").write_bytes(header.encode() + both.astype("<i2").tobytes())
    for path in (save_nifti(tmp_path / "a.nii.gz", both), tmp_path / "b.nrrd"):
        assert np.array_equal(voxels_of(path, tmp_path / "out", "--volume", 1).values, both[1])
        assert "from 0 to 1" in refusal(path, tmp_path / "out", "--volume", 2)


def test_qform_and_sform(tmp_path):
    turned = np.array([[0.48, -0.64, 0, 11], [0.64, 0.48, 0, -7], [0, 0, 3, 5], [0, 0, 0, 1]])

    def saved(qform, sform):
        image = nibabel.Nifti1Image(VOXELS.T, None)
        image.set_qform(qform, code=int(qform is not None))
        image.set_sform(sform, code=int(sform is not None))
        nibabel.save(image, tmp_path / "a.nii")
        return tmp_path / "a.nii"

    rounded, sheared, moved = turned.copy(), turned.copy(), turned.copy()
    rounded[0, 1] += 1e-4
    sheared[0, 2] += 0.5
    moved[0, 3] += 9
    for qform, sform in ((turned, None), (None, turned), (turned, rounded), (moved, turned)):
        found = voxels_of(saved(qform, sform), tmp_path / "out")
        assert np.allclose(
            found.grid["direction"].reshape(3, 3) * found.grid["spacing"],
            np.diag([-1, -1, 1]) @ turned[:3, :3],
            atol=1e-3,
        )
        assert np.allclose(found.grid["origin"], [-11, 7, 5])
        # Without another file, it does not matter where an image lies.
        assert "warning" not in found.messages
    assert "sheared" in refusal(saved(None, sheared), tmp_path / "out")


def test_too_wide_bins_and_thick_slices_get_a_warning(tmp_path):
    image = save_nifti(tmp_path / "a.nii", VOXELS)
    wide = {"haralick.levels": {"mode": "bin_width", "width": 500}, "accept": "few_gray_levels"}
    assert (
        "set haralick.levels.width to about 6"
        in run_image(image, tmp_path, "--until", "features", settings=wide).stderr
    )
    assert (
        "window 3 spans 3 x 3 x 9 mm, or 3 x 3 x 3 original voxels"
        in voxels_of(image, tmp_path, settings={"haralick.dimensions": 3}).messages
    )


def test_an_image_smaller_than_the_window_runs(tmp_path):
    assert (
        "6 voxels, habitat 1"
        in run_image(save_nifti(tmp_path / "a.nii", VOXELS[:1, :2, -3:]), tmp_path).stdout
    )


def test_a_reader_that_hangs_is_stopped(tmp_path):
    os.mkfifo(tmp_path / "a.raw")
    (tmp_path / "a.nhdr").write_text(
        "NRRD0004\ntype: uchar\ndimension: 2\nsizes: 4 4\nencoding: raw\ndata file: a.raw\n"
    )
    assert "did not end within 0.5 s" in refusal(
        tmp_path / "a.nhdr", tmp_path / "out", env={"CHASM_READ_SECONDS": "0.5"}
    )


@pytest.mark.parametrize("files", ["s/z%d.raw 0 2 1", "LIST\ns/z0.raw\ns/z1.raw\ns/z2.raw"])
def test_a_change_among_a_headers_slice_files_is_seen(files, tmp_path):
    header = "NRRD0004\ntype: short\ndimension: 3\nsizes: 36 30 3\nendian: little\nencoding: raw\n"
    (tmp_path / "a.nhdr").write_text(f"{header}data file: {files}\n")
    (tmp_path / "s").mkdir()
    for voxels in (VOXELS, VOXELS[::-1]):
        for z, plane in enumerate(voxels):
            plane.tofile(tmp_path / f"s/z{z}.raw")
        run_image(tmp_path / "a.nhdr", tmp_path / "out", "--until", "features")
        assert np.array_equal(read(case_file(tmp_path / "out", "features.h5"), "image")[0], voxels)


def test_nrrd_lengths_become_millimetres(tmp_path):
    header = "NRRD0004\ntype: short\ndimension: 3\nspace: LPS\nsizes: 36 30 3\nendian: little\n"
    header += 'space directions: (500,0,0) (0,500,0) (0,0,3000)\nspace units: "um" "um" "um"\n'
    (tmp_path / "a.nrrd").write_bytes(f"{header}encoding: raw\n\n".encode() + VOXELS.tobytes())
    assert np.allclose(voxels_of(tmp_path / "a.nrrd", tmp_path).grid["spacing"], [0.5, 0.5, 3])


def test_a_single_slice_keeps_its_thickness_when_resampled(tmp_path):
    found = voxels_of(
        save_nifti(tmp_path / "a.nii", VOXELS[:1]),
        tmp_path,
        settings={"preprocess.resample_mm": [2, 2, 2]},
    )
    assert found.grid["spacing"].tolist() == [2, 2, 3]


def test_a_file_name_that_is_not_utf_8_gives_an_id_that_is(tmp_path):
    image = save_nifti(tmp_path / os.fsdecode(b"caf\xe9.nii"), VOXELS)
    run_image(image, tmp_path / "out", "--until", "features", errors="replace")
    assert os.listdir(os.fsencode(tmp_path / "out/cases")) == [b"caf_"]
