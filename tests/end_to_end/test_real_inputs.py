"""Files from other software."""

import json
import zlib

import nibabel
import numpy as np
import pydicom
import pytest
from harness import (
    DATA,
    chasm,
    features_of,
    load_nifti,
    needs_data,
    read,
    read_table,
    refusal,
    voxels_of,
)
from pydicom.pixel_data_handlers.util import apply_modality_lut

pytestmark = needs_data

REFUSED = {
    "volumes/nibabel/example4d.nii.gz": "2 volumes (0: 0 s, 1: 2000 s); choose one",
    "volumes/nibabel/example_nifti2.nii.gz": "2 volumes (0: 0 s, 1: 2000 s); choose one",
    "volumes/nibabel/functional.nii": '19: 38 s); choose one with "volume"',
    "volumes/slicerio/SegmentationOverlapping.seg.nrrd": "2 volumes",
    "volumes/pynrrd/BallBinary30x30x30_bz2.nrrd": (
        "bzip2 NRRD, which ITK cannot read; convert it with"
    ),
    "dicom/seg/liver.dcm": "is a mask",
    "dicom/seg/partial_overlaps.dcm": "is a mask",
    "dicom/seg/23x38x3/seg/label.seg": "is a mask",
    **{f"dicom/STS_002/{part}/mask/RS.dcm": "is a mask" for part in ("CT", "MR_T1", "PET")},
}
# GDCM decodes these; pydicom gives their twins' values.
COMPRESSED = {"ct_jpeg": "ct_explicit.dcm", "MR_small_j": "MR_small.dcm"}


def all_files():
    files = [
        path
        for folder in ("volumes", "dicom")
        for path in sorted((DATA / folder).rglob("*"))
        if path.is_file()
    ]
    notices = ("LICENSE", "COPYING", "NOTICE")
    # Raw files are read through their headers, and the patient's slices as series below.
    return [
        str(path.relative_to(DATA))
        for path in files
        if path.stem not in notices
        and path.suffix != ".raw"
        and not path.match("STS_002/*/image/*")
    ]


def expected_values(path):
    if ".nii" in path.name:
        return nibabel.load(path).get_fdata().T
    if path.suffix in (".nrrd", ".nhdr", ".mha", ".mhd"):
        return raster_values(path)
    dataset = pydicom.dcmread(
        next(
            (
                path.with_name(twin)
                for start, twin in COMPRESSED.items()
                if path.name.startswith(start)
            ),
            path,
        )
    )
    # Older pydicom leaves the sign of 12-bit values unextended.
    unused = dataset.BitsAllocated - dataset.get("BitsStored", dataset.BitsAllocated)
    stored = dataset.pixel_array << unused >> unused if unused else dataset.pixel_array
    values = apply_modality_lut(stored, dataset)
    if "PixelPaddingValue" in dataset:
        values = np.where(stored == dataset.PixelPaddingValue, np.nan, values)
    values = values.reshape(-1, dataset.Rows, dataset.Columns)
    if "PerFrameFunctionalGroupsSequence" not in dataset or len(values) == 1:
        return values
    shared = dataset.SharedFunctionalGroupsSequence[0]
    normal = np.cross(
        *np.reshape(shared.PlaneOrientationSequence[0].ImageOrientationPatient, (2, 3))
    )
    heights = [
        normal @ frame.PlanePositionSequence[0].ImagePositionPatient
        for frame in dataset.PerFrameFunctionalGroupsSequence
    ]
    return values[np.argsort(heights)] + shared.PixelValueTransformationSequence[0].RescaleIntercept


def raster_values(path):
    """The last bytes of the file, or of its data file, as the header's type."""
    content = path.read_bytes()
    end = (
        content.index(b"\n", content.index(b"ElementDataFile"))
        if path.suffix.startswith(".mh")
        else (content + b"\n\n").index(b"\n\n") + 1
    )
    header, data = content[:end].decode(), content[end + 1 :]
    if path.suffix in (".nhdr", ".mhd"):
        # One of these has a few bytes to spare after its 256 x 256.
        data = path.with_suffix(".raw").read_bytes()[
            : 256**2 if "mask_fixed" in path.name else None
        ]
    if "ASCII" in header:
        return np.array(data.split(), float)
    if "gzip" in header or "CompressedData = True" in header:
        data = zlib.decompress(data[data.index(b"\x1f\x8b") :] if "gzip" in header else data, 47)
    types = {
        "unsigned char": "u1",
        "MET_UCHAR": "u1",
        "MET_CHAR": "i1",
        "type: short": "<i2",
        "MET_SHORT": "<i2",
        "MET_USHORT": "<u2",
        "type: int": "<i4",
        "MET_FLOAT": "<f4",
        "double": "<f8",
    }
    dtype = np.dtype(next(code for name, code in types.items() if name in header))
    return np.frombuffer(data[: len(data) // dtype.itemsize * dtype.itemsize], dtype)


@pytest.mark.parametrize("name", all_files() if DATA.is_dir() else [])
def test_each_file_is_read_right_or_refused_with_its_cause(name, tmp_path):
    if name in REFUSED:
        assert REFUSED[name] in refusal(DATA / name, tmp_path)
    else:
        found = voxels_of(DATA / name, tmp_path)
        assert np.allclose(
            found.values.ravel(), expected_values(DATA / name).ravel(), equal_nan=True
        )
        assert "reader said" not in found.messages


def test_nifti_2_and_4d_volumes_are_read(tmp_path):
    for name in ("example_nifti2.nii.gz", "functional.nii"):
        path = DATA / "volumes/nibabel" / name
        assert np.allclose(
            voxels_of(path, tmp_path, "--volume", 1).values, nibabel.load(path).get_fdata().T[1]
        )


@pytest.mark.parametrize("part", ["CT", "MR_T1", "PET"])
def test_a_series_with_its_rtstruct_equals_its_nifti_twin(part, tmp_path):
    folder, twin = DATA / "dicom/STS_002" / part, DATA / "sarcoma/STS_002"
    found = voxels_of(folder / "image", tmp_path, mask=folder / "mask")
    expected = voxels_of(twin / f"{part}_image.nii.gz", tmp_path, mask=twin / f"{part}_mask.nii.gz")
    assert np.array_equal(found.region, expected.region)
    assert np.allclose(found.values, expected.values, rtol=1e-5, atol=0)
    assert all(np.allclose(found.grid[key], expected.grid[key], atol=1e-4) for key in expected.grid)
    if part == "CT":
        assert np.array_equal(
            features_of(folder / "image", tmp_path / "a", folder / "mask/RS.dcm"),
            features_of(twin / "CT_image.nii.gz", tmp_path / "b", twin / "CT_mask.nii.gz"),
        )


@pytest.mark.parametrize(
    ("image", "seg", "labels", "twins"),
    [
        ("ct-3slice", "liver.dcm", [], ["liver_seg.nrrd"]),
        ("23x38x3/image", "23x38x3/seg/label.seg", [], ["23x38x3/nrrd/label.nrrd"]),
        ("23x38x3/multiframe", "23x38x3/seg/label.seg", [], ["23x38x3/nrrd/label.nrrd"]),
        ("ct-3slice", "partial_overlaps.dcm", ["--label", "ORANGE"], ["partial_overlaps-2.nrrd"]),
        (
            "ct-3slice",
            "partial_overlaps.dcm",
            ["--label", "all"],
            [f"partial_overlaps-{number}.nrrd" for number in (1, 2, 3)],
        ),
    ],
)
def test_each_seg_equals_its_nrrd_twin(image, seg, labels, twins, tmp_path):
    folder = DATA / "dicom/seg"
    expected = np.unique(
        np.concatenate(
            [
                voxels_of(folder / image, tmp_path, "--label", "all", mask=folder / twin).region
                for twin in twins
            ]
        )
    )
    assert np.array_equal(
        voxels_of(folder / image, tmp_path, *labels, mask=folder / seg).region, expected
    )


def test_slicer_layers_are_told_apart(tmp_path):
    folder = DATA / "volumes/slicerio"
    plain, layered = (
        voxels_of(folder / "CTChest4.nrrd", tmp_path, "--label", "ribs", mask=folder / name).region
        for name in ("Segmentation.seg.nrrd", "SegmentationOverlapping.seg.nrrd")
    )
    assert np.array_equal(plain, layered)
    sphere = voxels_of(
        folder / "CTChest4.nrrd",
        tmp_path,
        "--label",
        "overlapping sphere",
        mask=folder / "SegmentationOverlapping.seg.nrrd",
    ).region
    assert np.array_equal(
        sphere, np.flatnonzero(raster_values(folder / "SegmentationOverlapping.seg.nrrd")[1::2])
    )


def test_three_channels_run_as_one_study(tmp_path):
    channels = {"pet": {"haralick": {"levels": {"mode": "bin_width", "width": 0.25}}}}
    (tmp_path / "config.json").write_text(
        json.dumps(
            {
                "cases": str(DATA / "sarcoma/ct_t1_pet.csv"),
                "output": "out",
                "channels": channels,
                "som": {"epochs": 10},
            }
        )
    )
    chasm("run", tmp_path / "config.json")
    assert read(tmp_path / "out/som.h5", "weights").shape == (20, 20, 48)
    assert all(
        float(row["glcm_pet__contrast"]) > 0 for row in read_table(tmp_path / "out/habitats.csv")
    )
    assert load_nifti(tmp_path / "out/cases/STS_002/habitats.nii.gz").shape == (48, 143, 161)
