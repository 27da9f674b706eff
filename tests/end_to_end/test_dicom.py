import json
import shutil

import numpy as np
import pytest
from dicom_files import PRIVATE, box, save, save_rtstruct, save_seg, save_series, save_slice
from harness import SMALL_MAP, chasm, record_of, refusal, run_image, textured, voxels_of
from pydicom.uid import DeflatedExplicitVRLittleEndian, ImplicitVRLittleEndian

VOXELS = textured(shape=(5, 11, 13))


@pytest.fixture
def series(tmp_path):
    return save_series(tmp_path / "ct", VOXELS)


@pytest.mark.parametrize(
    "attributes",
    [
        {},
        {"syntax": ImplicitVRLittleEndian},
        {"syntax": DeflatedExplicitVRLittleEndian},
        {"PhotometricInterpretation": "MONOCHROME1"},
    ],
)
def test_slices_are_ordered_by_position_among_stray_files(attributes, tmp_path):
    folder = save_series(tmp_path / "ct", VOXELS, **attributes)
    (folder / "notes.txt").write_text("hello")
    save(folder / "DICOMDIR", "1.3.10")
    save_rtstruct(folder / "RS", [(1, "tumor", [])])
    found = voxels_of(folder, tmp_path / "out")
    assert np.array_equal(found.values, VOXELS)
    assert found.grid["spacing"].tolist() == [1, 2, 3]
    assert "warning" not in found.messages


def test_an_oblique_series_keeps_its_geometry(tmp_path):
    axes = np.array([[0.6, 0.8, 0], [0, 0, -1], [-0.8, 0.6, 0]])
    for z, plane in enumerate(VOXELS):
        save_slice(
            tmp_path / f"mr/{9 - z}",
            plane,
            5 + 4 * z * axes[2],
            ImageOrientationPatient=axes[:2].ravel().tolist(),
        )
    found = voxels_of(tmp_path / "mr", tmp_path / "out")
    assert np.array_equal(found.values, VOXELS)
    assert np.allclose(found.grid["direction"].reshape(3, 3), axes.T)
    assert np.allclose([*found.grid["spacing"], *found.grid["origin"]], [1, 2, 4, 5, 5, 5])


def test_pet_slopes_apply_to_each_slice_and_becquerels_get_a_warning(tmp_path):
    for z, plane in enumerate(VOXELS):
        save_slice(
            tmp_path / f"pet/{z}",
            plane,
            (0, 0, z),
            RescaleSlope=0.125 + z,
            RescaleIntercept=-1,
            Units="BQML",
        )
    found = voxels_of(tmp_path / "pet", tmp_path / "out", settings={"preprocess.suv": False})
    assert np.array_equal(found.values, VOXELS * (0.125 + np.arange(5))[:, None, None] - 1)
    assert found.messages.count("not body-weight SUV") == 1


def test_several_series_are_listed_and_one_is_chosen(series, tmp_path):
    save_series(series / "other", VOXELS + 1, SeriesInstanceUID="1.2.4")
    assert (
        '"1.2.3" ("CT", 5 files such as "part0/IM0"), '
        '"1.2.4" ("CT", 5 files such as "other/part0/IM0"); '
        'choose one with "series"' in refusal(series, tmp_path / "out")
    )
    assert np.array_equal(
        voxels_of(series, tmp_path / "out", "--series", "1.2.4").values, VOXELS + 1
    )


def test_several_images_at_each_position_ask_for_a_volume(tmp_path):
    save_series(tmp_path / "dwi/a", VOXELS + 1, InstanceNumber=2)
    save_series(tmp_path / "dwi/b", VOXELS, InstanceNumber=1)
    assert '2 volumes; choose one with "volume"' in refusal(tmp_path / "dwi", tmp_path / "out")
    assert np.array_equal(
        voxels_of(tmp_path / "dwi", tmp_path / "out", "--volume", 1).values, VOXELS + 1
    )


@pytest.mark.parametrize(
    ("positions", "message"),
    [
        (
            [(0, 0, z) for z in (0, 3, 9, 12)],
            'between "1" at 3 mm and "2" at 9 mm is 6 mm where others are 3',
        ),
        ([(0, 0, z) for z in (0, 3, 6, 7.5)], 'between "2" at 6 mm and "3" at 7.5 mm is 1.5 mm'),
        (
            [(0, z / 3, z) for z in (0, 3, 6, 9)],
            '"1" at 3 mm is shifted sideways against "0" at 0 mm, as by a gantry tilt',
        ),
    ],
)
def test_an_irregular_stack_names_its_slices(positions, message, tmp_path):
    for z, position in enumerate(positions):
        save_slice(tmp_path / f"ct/{z}", VOXELS[z], position)
    assert message in refusal(tmp_path / "ct", tmp_path / "out")


def test_a_truncated_slice_is_named(series, tmp_path):
    path = series / "part1/IM7"
    path.write_bytes(path.read_bytes()[:-20])
    assert '"part1/IM7": it is too short for its pixels' in refusal(series, tmp_path / "out")


def test_files_that_break_gdcm_cost_only_their_own_cases(series, tmp_path):
    whole = (series / "part0/IM0").read_bytes()
    cases = [{"id": "sound", "image": "ct"}]
    for length in range(140, len(whole) - 300, 9):
        (tmp_path / f"{length}.dcm").write_bytes(whole[:length])
        cases.append({"id": str(length), "image": f"{length}.dcm"})
    (tmp_path / "config.json").write_text(json.dumps({"cases": cases, "output": "out"}))
    messages = chasm("run", tmp_path / "config.json", "--until", "features", status=1).stderr
    assert [
        case
        for case, status in record_of(tmp_path / "out")["cases"].items()
        if status["status"] == "done"
    ] == ["sound"]
    assert all(
        line.startswith(("error: ", "back end", "features")) for line in messages.splitlines()
    )


def test_structures_keep_their_holes_and_are_chosen_by_name_or_number(series, tmp_path):
    ring = [box(0.5, 1, 8.5, 15, 3), box(2.5, 5, 4.5, 9, 3), box(1.5, 1, 3.5, 3, 6)]
    mask = save_rtstruct(
        tmp_path / "rs.dcm",
        [(7, "empty", []), (3, "Ring", ring), (4, "dot", [box(3.5, 5, 5.5, 7, 3)])],
    )
    expected = np.zeros(VOXELS.shape, bool)
    expected[1, 1:8, 1:9] = expected[2, 1, 2:4] = True
    expected[1, 3:5, 3:5] = False
    for label in ("ring", 3):
        assert np.array_equal(
            voxels_of(series, tmp_path / "out", "--label", label, mask=mask).region,
            np.flatnonzero(expected),
        )
    expected[1, 3, 4] = True
    assert np.array_equal(
        voxels_of(series, tmp_path / "out", "--label", "all", mask=mask).region,
        np.flatnonzero(expected),
    )
    assert '"empty" has no closed contours' in refusal(
        series, tmp_path / "out", "--label", 7, mask=mask
    )
    assert '(it has 7 "empty", 3 "Ring", 4 "dot")' in refusal(
        series, tmp_path / "out", "--label", "GTV", mask=mask
    )


@pytest.mark.parametrize("fractional", [False, True])
def test_segments_overlap_skip_frames_and_ignore_byte_boundaries(fractional, series, tmp_path):
    first, second = np.random.default_rng(0).integers(0, 201, (2, *VOXELS.shape))
    first[[1, 2, 4]] = 0
    segments = {"first": first, "second": second}
    mask = save_seg(
        tmp_path / "seg.dcm",
        segments if fractional else {name: values >= 100 for name, values in segments.items()},
        fractional,
    )
    for labels, expected in (
        (["--label", "first"], first),
        (["--label", 2], second),
        (["--label", "all"], np.maximum(first, second)),
    ):
        assert np.array_equal(
            voxels_of(series, tmp_path / "out", *labels, mask=mask).region,
            np.flatnonzero(expected >= 100),
        )


def test_nothing_about_the_patient_reaches_an_output(series, tmp_path):
    mask = save_seg(tmp_path / "seg.dcm", {"tumor": np.ones(VOXELS.shape)})
    result = run_image(series, tmp_path / "out", mask=mask, settings=SMALL_MAP)
    shutil.copytree(
        save_series(tmp_path / "other", VOXELS, SeriesInstanceUID="1.2.4"), series / "other"
    )
    outputs = [(result.stdout + result.stderr + refusal(series, tmp_path / "out/refused")).encode()]
    outputs += [path.read_bytes() for path in (tmp_path / "out").rglob("*.*")]
    assert len(outputs) > 10
    assert not [
        value for value in PRIVATE.values() for output in outputs if value.encode() in output
    ]


@pytest.mark.parametrize("tag", ["TemporalPositionIdentifier", "AcquisitionNumber", "EchoNumbers"])
def test_volumes_whose_instance_numbers_repeat_are_not_mixed(tag, tmp_path):
    save_series(tmp_path / "in/a", VOXELS + 1, InstanceNumber=1, **{tag: 2})
    save_series(tmp_path / "in/b", VOXELS, InstanceNumber=1, **{tag: 1})
    assert np.array_equal(
        voxels_of(tmp_path / "in", tmp_path / "out", "--volume", 0).values, VOXELS
    )
    save_series(tmp_path / "in/b", VOXELS, InstanceNumber=1, **{tag: 2})
    assert "cannot be told apart" in refusal(tmp_path / "in", tmp_path / "out", "--volume", 0)
