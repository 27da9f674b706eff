"""RTSTRUCT and SEG as other tools write them."""

import numpy as np
import pytest
from dicom_files import (
    at_slice,
    box,
    edit,
    item,
    pixel_module,
    save,
    save_frames,
    save_rtstruct,
    save_seg,
    save_series,
    save_slice,
)
from harness import accepting, chasm, refusal, textured, voxels_of

VOXELS = textured(shape=(18, 11, 13))


@pytest.fixture
def series(tmp_path):
    for z, plane in enumerate(VOXELS):
        save_slice(tmp_path / f"ct/{z}", plane, (0, 0, 3 * z), FrameOfReferenceUID="1.2.9")
    return tmp_path / "ct"


def region_of(series, mask, *arguments):
    found = voxels_of(series, series.parent / "out", *arguments, mask=mask)
    region = np.zeros(VOXELS.shape, bool)
    region.flat[found.region] = True
    return region, found.messages


def block(slices):
    """What rectangle() holds."""
    expected = np.zeros(VOXELS.shape, bool)
    expected[slices, 1:8, 1:9] = True
    return expected


def rectangle(z):
    return box(0.5, 1, 8.5, 15, 3 * z)


@pytest.mark.parametrize(
    ("drawn", "filled", "warning"),
    [
        ([2, 5, 8], range(1, 10), "one in 3"),
        ([2, 4, 6], range(2, 8), "one in 2"),
        ([3, 9, 15], range(1, 18), "one in 6"),
        ([2, 5], [2, 5], "skipped_slices"),
        ([2, 3, 5, 6], [2, 3, 5, 6], "skipped_slices"),
        ([2, 3, 9, 10], [2, 3, 9, 10], None),
    ],
)
def test_contours_on_some_slices(drawn, filled, warning, series, tmp_path):
    region, messages = region_of(
        series,
        save_rtstruct(tmp_path / "rs", [(1, "a", [rectangle(z) for z in drawn])]),
        *accepting("skipped_slices"),
    )
    assert np.array_equal(region, block(list(filled)))
    assert warning in messages if warning else "warning" not in messages


def test_contours_through_centres_keep_those_voxels(series, tmp_path):
    diamond = [(4, 2, 6), (7, 8, 6), (4, 14, 6), (1, 8, 6)]
    contours = [box(1.004, 2, 8, 13.996, 3), box(3, 6, 6, 12, 3), diamond, [(11, 2, 6)]]
    region, messages = region_of(series, save_rtstruct(tmp_path / "rs", [(1, "a", contours)]))
    expected = block([1])
    expected[1, 4:6, 4:6] = False
    y, x = np.indices(VOXELS.shape[1:])
    expected[2] = abs(x - 4) + abs(y - 4) <= 3
    expected[2, 1, 11] = True
    assert np.array_equal(region, expected)
    assert "warning" not in messages
    half = save_rtstruct(tmp_path / "rs", [(1, "a", [box(1, 1, 8, 15, 3)])])
    assert np.array_equal(region_of(series, half)[0], block([1]))


def test_a_contour_that_is_stored_twice_counts_once(series, tmp_path):
    again = np.add([*rectangle(1)[::-1], np.mean(rectangle(1)[::3], axis=0)], [0.004, -0.004, 0])
    mask = save_rtstruct(tmp_path / "rs", [(1, "a", [rectangle(1), rectangle(2), again])])
    assert np.array_equal(region_of(series, mask)[0], block([1, 2]))


def test_one_lesion_that_skips_slices_is_a_doubt(series, tmp_path):
    dense = [
        [(0.5, 0.5, z), (1.5, 0.5, z), (1.5, 1.5, z), (0.5, 1.5, z)]
        for z in np.array([rectangle(z)[0][2] for z in range(4)])
    ]
    mask = save_rtstruct(tmp_path / "rs", [(1, "a", [*dense, rectangle(1), rectangle(3)])])
    assert "skipped_slices" in region_of(series, mask, *accepting("skipped_slices"))[1]


def test_a_number_that_is_another_structures_name_is_refused(series, tmp_path):
    mask = save_rtstruct(tmp_path / "rs", [(2, "GTV", [rectangle(1)]), (5, "2", [rectangle(2)])])
    assert 'the name of another (2 "GTV", 5 "2")' in refusal(
        series, tmp_path / "out", "--label", 2, mask=mask
    )
    for label, z in (("GTV", 1), (5, 2), ('"2"', 2)):
        assert np.array_equal(region_of(series, mask, "--label", label)[0], block([z]))


@pytest.mark.parametrize(
    ("declared", "stored", "name"),
    [
        ("ISO_IR 100", b"L\xe4sion", "Läsion"),
        ("ISO_IR 192", "Läsion".encode(), "Läsion"),
        ("ISO_IR 144", "Опухоль".encode("iso8859_5"), "Опухоль"),
        ("GB18030", "肿瘤".encode("gb18030"), "肿瘤"),
        (["", "ISO 2022 IR 87"], "腫瘍".encode("iso2022_jp"), "腫瘍"),
        (["", "ISO 2022 IR 149"], b"\x1b$)C" + "종양".encode("euc_kr"), "종양"),
    ],
)
def test_names_follow_the_declared_character_set(declared, stored, name, series, tmp_path):
    structures = [(1, stored, [rectangle(1)]), (2, "other", [rectangle(2)])]
    mask = save_rtstruct(tmp_path / "rs", structures, SpecificCharacterSet=declared)
    assert stored in mask.read_bytes()
    assert np.array_equal(region_of(series, mask, "--label", name)[0], block([1]))


@pytest.mark.parametrize(("uid", "count"), [("1.2.9", 0), ("1.2.8", 1)])
def test_another_frame_of_reference_is_named(uid, count, series, tmp_path):
    contours = save_rtstruct(tmp_path / "rs", [(1, "a", [rectangle(1)])])
    edit(
        contours,
        lambda own: own.StructureSetROISequence[0].update({"ReferencedFrameOfReferenceUID": uid}),
    )
    seg = edit(
        save_seg(tmp_path / "seg", {"a": block([1])}),
        lambda own: own.update({"FrameOfReferenceUID": uid}),
    )
    for mask in (contours, seg):
        assert (
            region_of(series, mask, *accepting("other_frame"))[1].count("frame of reference")
            == count
        )
    other = save_series(tmp_path / "mr", VOXELS[:5], FrameOfReferenceUID=uid)
    (tmp_path / "config.json").write_text('{"accept": ["other_frame", "channel_incomplete"]}')
    cases = [{"id": "a", "images": {"ct": str(series), "mr": str(other)}}]
    printed = chasm(
        "check", tmp_path / "config.json", settings={"cases": cases, "output": "o"}
    ).stdout
    assert printed.count("frame of reference") == count
    assert uid not in printed


@pytest.mark.parametrize(("bits", "number"), [(8, 7), (16, 300)])
def test_a_label_map(bits, number, series, tmp_path):
    labels = (block([1, 2]) + number * block([4]))[1:5].astype(f"<u{bits // 8}")
    mask = save_frames(
        tmp_path / "seg",
        "5.1.4.1.1.66.7",
        labels,
        [at_slice(z) for z in range(1, 5)],
        **{**pixel_module(labels, bits), "PixelRepresentation": 0},
        Modality="SEG",
        SegmentationType="LABELMAP",
        PixelData=labels.tobytes(),
        SegmentSequence=[
            item(SegmentNumber=own, SegmentLabel=name)
            for own, name in ((0, "Background"), (1, "a"), (number, "b"))
        ],
    )
    assert np.array_equal(region_of(series, mask, "--label", "b")[0], block([4]))
    assert np.array_equal(region_of(series, mask, "--label", "all")[0], block([1, 2, 4]))


def test_the_segmentation_of_a_projection_goes_by_its_pixels(tmp_path):
    plane = VOXELS[0]
    image = save(
        tmp_path / "mg",
        "5.1.4.1.1.1.2",
        **pixel_module(plane, 16),
        ImagerPixelSpacing=[0.1, 0.1],
        PixelData=plane.tobytes(),
    )
    edit(image, lambda own: own.update({"SOPInstanceUID": "1.2.7"}))

    def drawn_on(*uids):
        def refer(seg):
            del seg.SharedFunctionalGroupsSequence
            for frame, uid in zip(seg.PerFrameFunctionalGroupsSequence, uids, strict=True):
                del frame.PlanePositionSequence
                frame.DerivationImageSequence = [
                    item(SourceImageSequence=[item(ReferencedSOPInstanceUID=uid)])
                ]

        return edit(save_seg(tmp_path / "seg", {"a": block(range(len(uids)))}), refer)

    found = voxels_of(image, tmp_path / "out", mask=drawn_on("1.2.7"))
    assert np.array_equal(found.region, np.flatnonzero(block([0])))
    assert "warning" not in found.messages
    assert "another DICOM image" in refusal(image, tmp_path / "out", mask=drawn_on("1.2.6"))
    assert "one image's own pixels" in refusal(
        image, tmp_path / "out", mask=drawn_on("1.2.7", "1.2.6")
    )
