"""Attributes that change what DICOM's values and positions mean are applied, or named."""

import numpy as np
import pytest
from dicom_files import (
    AXIAL,
    at_slice,
    edit,
    item,
    pixel_module,
    save,
    save_frames,
    save_series,
    save_slice,
)
from harness import accepting, refusal, save_nifti, textured, voxels_of
from pydicom.encaps import encapsulate
from pydicom.uid import DeflatedExplicitVRLittleEndian, ImplicitVRLittleEndian, RLELossless

VOXELS = textured(shape=(5, 11, 13))
ENHANCED_MR = "5.1.4.1.1.4.1"


def mapping(slope, intercept=0.0, first=-999, last=999):
    own = item(RealWorldValueSlope=slope, RealWorldValueIntercept=intercept)
    own.add_new("RealWorldValueFirstValueMapped", "SS", first)
    own.add_new("RealWorldValueLastValueMapped", "SS", last)
    return own


def mapped(*mappings):
    return {"RealWorldValueMappingSequence": list(mappings)}


@pytest.mark.parametrize(
    ("attributes", "expected", "warning"),
    [
        (mapped(mapping(0.5, 3)), VOXELS * 0.5 + 3, None),
        (mapped(mapping(0.5, first=0)), np.where(VOXELS < 0, np.nan, VOXELS * 0.5), "are NaN"),
        ({**mapped(mapping(2)), "RescaleSlope": 2}, VOXELS * 2, None),
        ({**mapped(mapping(3)), "RescaleSlope": 2}, VOXELS * 3, None),
        (mapped(mapping(2), mapping(3)), VOXELS, "Real World Value Mapping"),
        (mapped(item(RealWorldValueLUTData=[1.0, 2.0])), VOXELS, "Real World Value Mapping"),
        ({"RescaleSlope": 0, "RescaleIntercept": 7}, VOXELS + 7, "RescaleSlope"),
        ({"Modality": "PT", "Units": "CNTS"}, VOXELS, "not body-weight SUV"),
        ({"Modality": "PT"}, VOXELS, "not body-weight SUV"),
        ({"Modality": "PT", "Units": "GML", "SUVType": "LBM"}, VOXELS, "not body-weight SUV"),
        (
            {"Modality": "PT", "Units": "GML", "syntax": DeflatedExplicitVRLittleEndian},
            VOXELS,
            None,
        ),
    ],
)
def test_values(attributes, expected, warning, tmp_path):
    settings = {"accept": ["value_mapping", "zero_slope"], "preprocess.suv": False}
    found = voxels_of(
        save_series(tmp_path / "in", VOXELS, **attributes), tmp_path / "out", settings=settings
    )
    assert np.array_equal(found.values, expected, equal_nan=True)
    assert found.messages.count(warning or "warning") == bool(warning)


def add_private(group, maker, element, kind, value):
    return lambda dataset: dataset.private_block(group, maker, create=True).add_new(
        element, kind, value
    )


def test_philips_scale_is_known_by_its_creator(tmp_path):
    path = save_slice(tmp_path / "in", VOXELS[0], (0, 0, 0))
    edit(path, add_private(0x2005, "Someone else", 0x0E, "FL", 0.25))
    assert np.array_equal(voxels_of(path, tmp_path / "out").values, VOXELS[:1])
    edit(path, add_private(0x2005, "Philips MR Imaging DD 001", 0x0E, "FL", 0.25))
    assert np.array_equal(voxels_of(path, tmp_path / "out").values, 4 * VOXELS[:1])


def test_padding_is_no_tissue(tmp_path):
    plane = VOXELS[0].copy()
    plane[:2] = -2000
    path = save_slice(tmp_path / "in", plane, (0, 0, 0), RescaleIntercept=-1024)
    edit(path, lambda dataset: dataset.add_new("PixelPaddingValue", "SS", -2000))
    found = voxels_of(path, tmp_path / "out")
    assert np.array_equal(
        found.values[0], np.where(plane == -2000, np.nan, plane - 1024), equal_nan=True
    )
    mask = save_nifti(
        tmp_path / "mask.nii", (plane[None] > -2000).astype(np.uint8), np.diag([-1, -2, 1, 1])
    )
    assert "warning" not in voxels_of(path, tmp_path / "out", mask=mask).messages


def test_deep_colors_in_rle_equal_their_plain_twin(tmp_path):
    colors = np.random.default_rng(0).integers(0, 65536, (6, 8, 3)).astype("<u2")
    # One literal run for each plane of bytes, the high ones first.
    planes = [
        bytes([47]) + colors[..., color].astype(">u2").tobytes()[byte::2] + b"\x80"
        for color in range(3)
        for byte in range(2)
    ]
    offsets = np.zeros(16, "<u4")
    offsets[:7] = [6, *range(64, 64 + 6 * 50, 50)]
    module = {
        **pixel_module(colors[..., 0], 16),
        "SamplesPerPixel": 3,
        "PhotometricInterpretation": "RGB",
        "PixelRepresentation": 0,
        "PlanarConfiguration": 0,
    }
    path = save(
        tmp_path / "in",
        "5.1.4.1.1.7",
        RLELossless,
        **module,
        PixelData=encapsulate([offsets.tobytes() + b"".join(planes)]),
    )
    assert np.array_equal(
        voxels_of(path, tmp_path / "out", *accepting("color")).values[0],
        np.floor(colors @ [0.2125, 0.7154, 0.0721] + 0.5),
    )


@pytest.mark.parametrize(
    ("syntax", "name"),
    [(b"4.201", "HTJ2K"), (b"4.110", "JPEG XL"), (b"9.999", "1.2.840.10008.1.2.9.999")],
)
def test_an_encoding_that_cannot_be_read_is_named(syntax, name, tmp_path):
    path = save_slice(
        tmp_path / "in",
        VOXELS[0],
        (0, 0, 0),
        syntax=RLELossless,
        PixelData=encapsulate([bytes(90)]),
    )
    stored = path.read_bytes().replace(
        b"UI\x14\x001.2.840.10008.1.2.5\x00", b"UI\x18\x001.2.840.10008.1.2." + syntax + b"\0"
    )
    path.write_bytes(stored[:140] + bytes([stored[140] + 4]) + stored[141:])
    message = refusal(path, tmp_path / "out")
    assert name in message
    assert "damaged" not in message


def test_a_mosaic_is_refused_by_name(tmp_path):
    path = save_slice(tmp_path / "in", VOXELS[0], (0, 0, 0), ImageType=["ORIGINAL", "MOSAIC"])
    assert "mosaic" in refusal(path, tmp_path / "out")


def spect(spacing, z, kind="RECON TOMO"):
    detector = item(ImagePositionPatient=[0, 0, z], ImageOrientationPatient=AXIAL)
    return {
        "Modality": "NM",
        "ImageType": ["ORIGINAL", "PRIMARY", kind],
        "SpacingBetweenSlices": spacing,
        "DetectorInformationSequence": [detector],
    }


def dose(z, offsets):
    return {
        "ImagePositionPatient": [0, 0, z],
        "GridFrameOffsetVector": offsets,
        "DoseGridScaling": 0.25,
    }


@pytest.mark.parametrize(
    ("sop_class", "stored", "attributes"),
    [
        ("20", VOXELS, spect(3, 0)),
        ("20", VOXELS[::-1], spect(-3, 12)),
        ("20", VOXELS[[1, 0, 2, 4, 3]], {**spect(3, 0), "SliceVector": [2, 1, 3, 5, 4]}),
        ("481.2", 4 * VOXELS, dose(0, [0, 3, 6, 9, 12])),
        ("481.2", 4 * VOXELS[::-1], dose(12, [0, -3, -6, -9, -12])),
        ("481.2", 4 * VOXELS[::-1], dose(12, [12, 9, 6, 3, 0])),
        ("30", 2 * VOXELS, {"groups": [{**at_slice(z), **mapped(mapping(0.5))} for z in range(5)]}),
    ],
)
def test_spect_dose_and_parametric_maps_place_every_frame(sop_class, stored, attributes, tmp_path):
    found = voxels_of(
        save_frames(tmp_path / "in", f"5.1.4.1.1.{sop_class}", stored, **attributes),
        tmp_path / "out",
    )
    assert np.array_equal(found.values, VOXELS)
    assert [*found.grid["spacing"], *found.grid["origin"]] == [1, 2, 3, 0, 0, 0]
    assert ("RT Dose" in found.messages) == ("DoseGridScaling" in attributes)


def test_projections_are_no_volume(tmp_path):
    path = save_frames(tmp_path / "in", "5.1.4.1.1.20", VOXELS, **spect(3, 0, "TOMO"))
    assert "projections" in refusal(path, tmp_path / "out")


def setting(keyword):
    return lambda value: lambda dataset: setattr(dataset, keyword, value)


@pytest.mark.parametrize(
    ("mark", "values"),
    [
        (setting("DiffusionBValue"), (0, 800)),
        (setting("SequenceName"), ("*ep_b400t", "*ep_b1000t")),
        (setting("AcquisitionTime"), ("235930", "000010")),
        (setting("ContentTime"), ("101010", "101020")),
        (setting("FlipAngle"), (5, 15)),
        (lambda b: add_private(0x19, "SIEMENS MR HEADER", 0x0C, "IS", b), (50, 800)),
        (lambda b: add_private(0x43, "GEMS_PARM_01", 0x39, "IS", [b, 8]), (1000000050, 800)),
        (lambda b: add_private(0x2001, "Philips Imaging DD 001", 0x03, "FL", b), (0, 800)),
        (setting("AcquisitionTime"), ("095959.5", "100001")),
        (setting("TriggerTime"), (90, 100)),
        (setting("FrameReferenceTime"), (90, 100)),
        (setting("EchoTime"), (9, 10)),
        (setting("DiffusionGradientOrientation"), ([0, 1, 0], [1, 0, 0])),
        (setting("ImageType"), (["ORIGINAL", "M"], ["ORIGINAL", "P"])),
    ],
)
def test_volumes_are_not_mixed_by_their_instance_numbers(mark, values, tmp_path):
    for z, volume in np.ndindex(5, 2):
        path = tmp_path / f"in/{z}_{volume}"
        save_slice(
            path,
            VOXELS[z] + volume,
            (0, 0, 3 * z),
            InstanceNumber=2 * z + (z + volume) % 2,
            syntax=ImplicitVRLittleEndian,
        )
        edit(path, mark(values[volume]))
    assert np.array_equal(
        voxels_of(tmp_path / "in", tmp_path / "out", "--volume", 1).values, VOXELS + 1
    )


@pytest.mark.parametrize(
    "group",
    [
        lambda z, volume: {"MRDiffusionSequence": [item(DiffusionBValue=800 * volume)]},
        lambda z, volume: {
            "FrameContentSequence": [item(DimensionIndexValues=[z + 1, volume + 1])]
        },
        lambda z, volume: {"FrameContentSequence": [item(TemporalPositionIndex=volume + 1)]},
    ],
)
def test_frames_are_not_mixed_by_their_order(group, tmp_path):
    frames = np.random.default_rng(0).permutation(list(np.ndindex(5, 2))).tolist()
    path = save_frames(
        tmp_path / "in",
        ENHANCED_MR,
        np.array([VOXELS[z] + volume for z, volume in frames]),
        [{**at_slice(z), **group(z, volume)} for z, volume in frames],
    )
    assert np.array_equal(voxels_of(path, tmp_path / "out", "--volume", 1).values, VOXELS + 1)


def test_an_object_with_rows_and_no_pixels_is_a_stray_file(tmp_path):
    folder = save_series(tmp_path / "in", VOXELS)
    save(
        folder / "XX_0001", "5.1.4.1.1.66", SeriesInstanceUID="1.2.3", **pixel_module(VOXELS[0], 16)
    )
    found = voxels_of(folder, tmp_path / "out")
    assert np.array_equal(found.values, VOXELS)
    assert "warning" not in found.messages


@pytest.mark.parametrize(("name", "status"), [("part1/IM7", 1), ("part0/IM8", 0)])
def test_a_slice_is_named_wherever_its_header_is_cut(name, status, tmp_path):
    folder = save_series(tmp_path / "in", VOXELS)
    whole = (folder / name).read_bytes()
    (folder / name).write_bytes(whole[: whole.index(b"\x28\x00\x10\x00US")])
    outcome = (
        refusal(folder, tmp_path / "out")
        if status
        else voxels_of(folder, tmp_path / "out").messages
    )
    assert f'"{name}" has no pixels' in outcome
    (folder / name).write_bytes(whole)
    for length in (0, 200, whole.index(b"Secret^") + 3):
        (folder / "part1/IM7").write_bytes(whole[:length])
        assert "part1/IM7" in refusal(folder, tmp_path / "out")
