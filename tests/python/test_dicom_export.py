import json
import shutil
import socket
import subprocess
import sys
import time
import urllib.request

import chasm
import highdicom
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from chasm._dicom.contours import outlines_of
from dicom_files import at_slice, item, save_frames, save_slice
from harness import DATA, needs_data, textured
from harness import chasm as program
from matplotlib.path import Path as Polygon
from scipy.spatial.transform import Rotation

NAMES = ["nécrose", "坏死\\x", "n" * 70]
STUDY = {"StudyInstanceUID": "1.2.4", "FrameOfReferenceUID": "1.2.5"}
SETTINGS = {"clustering": {"method": "thresholds", "cuts": {"ct": [-3.5, 4.5]}, "names": NAMES}}
TURNS = {"axial": [0, 0, 0], "oblique": [20, -35, 50], "feet first": [0, 180, 0]}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:(pydicom|highdicom)")


def save_ct(folder, turn=(0, 0, 0), seed=0, **attributes):
    """Cuts of it are confetti, with holes, islands in those, and slices that lack a habitat."""
    voxels = textured(seed, (7, 21, 27))
    voxels[[2, 4]] = np.abs(voxels[[2, 4]])
    axes = Rotation.from_euler("xyz", turn, degrees=True).as_matrix().T
    for z, plane in enumerate(voxels):
        file = save_slice(
            folder / f"IM{3 * z % 7}",
            plane,
            3 * z * axes[2] + [-20, 31, 7.5],
            ImageOrientationPatient=np.round(axes[:2].ravel(), 7).tolist(),
            **{**STUDY, **attributes},
        )
        header = pydicom.dcmread(file)
        header.SpecificCharacterSet, header.PatientName = "ISO_IR 100", "Müller^Jörg"
        header.save_as(file)
    return folder


def study_of(folder, output):
    return chasm.run(
        {"cases": [{"id": "p", "images": {"ct": folder}}], "output": output}, **SETTINGS
    )


def slices_in(folder):
    return {own.SOPInstanceUID: own for own in map(pydicom.dcmread, folder.iterdir())}


def command(*words, status=0):
    done = subprocess.run(
        [sys.executable, "-m", "chasm", *map(str, words)], capture_output=True, encoding="utf-8"
    )
    assert done.returncode == status, done.stderr
    return done


def labels_of_rtstruct(path, slices):
    """By matplotlib's test of points, and as a reader that joins all contours."""
    planes = {uid: np.zeros((own.Rows, own.Columns), np.uint8) for uid, own in slices.items()}
    for roi in pydicom.dcmread(path).ROIContourSequence:
        for contour in roi.get("ContourSequence", []):
            own = slices[contour.ContourImageSequence[0].ReferencedSOPInstanceUID]
            points = np.reshape(contour.ContourData, (-1, 3)) - np.array(own.ImagePositionPatient)
            across, down = np.reshape(own.ImageOrientationPatient, (2, 3))
            assert np.abs(points @ np.cross(across, down)).max() < 1e-3
            polygon = np.stack([points @ down, points @ across], 1) / own.PixelSpacing
            centers = np.indices((own.Rows, own.Columns)).reshape(2, -1).T
            inside = Polygon(polygon).contains_points(centers).reshape(own.Rows, -1)
            planes[own.SOPInstanceUID][inside] = roi.ReferencedROINumber
    return planes


def assert_valid(path):
    if shutil.which("dciodvfy"):
        checked = subprocess.run(["dciodvfy", path], capture_output=True, errors="replace")
        assert "Error" not in checked.stderr, checked.stderr


@pytest.mark.parametrize("turn", TURNS)
def test_both_read_back_to_the_same_voxels_here_and_elsewhere(turn, tmp_path):
    series = save_ct(tmp_path / "ct", TURNS[turn], PatientSex="U", PatientBirthDate="00000000")
    study, slices = study_of(series, tmp_path / "results"), slices_in(series)
    (seg,), (rtstruct,) = study.export("seg"), study.export("rtstruct")
    assert seg == tmp_path / "results/dicom_export/p/habitats.seg.dcm"
    expected = {uid: np.digitize(own.pixel_array, [-3.5, 4.5]) + 1 for uid, own in slices.items()}
    read = highdicom.seg.segread(seg)
    planes = read.get_pixels_by_source_instance(list(slices), combine_segments=True)
    assert np.array_equal(planes, list(expected.values()))
    assert np.array_equal(list(labels_of_rtstruct(rtstruct, slices).values()), planes)
    written = ["nécrose", "坏死/x", "n" * 64]
    assert [own.SegmentLabel for own in read.SegmentSequence] == written
    structures = pydicom.dcmread(rtstruct)
    assert [own.ROIName for own in structures.StructureSetROISequence] == written
    for own, other in zip(read.SegmentSequence, structures.ROIContourSequence, strict=True):
        shown = highdicom.color.CIELabColor.from_dicom_value(own.RecommendedDisplayCIELabValue)
        assert np.allclose(shown.to_rgb(clip=True), other.ROIDisplayColor, atol=2)
    for path in (seg, rtstruct):
        header = pydicom.dcmread(path)
        assert (header.PatientName, header.StudyInstanceUID) == ("Müller^Jörg", "1.2.4")
        assert_valid(path)
        for habitat in (1, 2, 3):
            maps = chasm.feature_maps(series, path, label=habitat, features=["intensity"])
            assert np.array_equal(np.isfinite(maps["intensity"]), study.labels("p") == habitat)


def test_outlines_hold_exactly_the_voxels_of_random_masks():
    random = np.random.default_rng(0)
    centers = np.indices((12, 13)).reshape(2, -1).T
    for density in np.linspace(0.2, 1, 200):
        mask = random.random((12, 13)) < density
        times = sum(Polygon(own).contains_points(centers) for own in outlines_of(mask))
        assert np.array_equal(times.reshape(mask.shape), mask)


def test_a_converted_image_finds_its_series_and_a_resampled_one_does_not(tmp_path):
    series = save_ct(tmp_path / "ct", TURNS["oblique"])
    study = study_of(series, tmp_path / "results")
    reader = sitk.ImageSeriesReader()
    image = sitk.ReadImage(reader.GetGDCMSeriesFileNames(str(series)))
    turned = sitk.PermuteAxes(sitk.Flip(image, [True, False, True]), [1, 0, 2])
    paths = [
        result.to_seg(tmp_path / f"{number}.dcm", series)
        for number, result in enumerate([study.result("p"), study.model.predict({"ct": turned})])
    ]
    assert np.array_equal(*(pydicom.dcmread(path).pixel_array for path in paths))
    image.SetOrigin(np.add(image.GetOrigin(), 0.5))
    with pytest.raises(chasm.Error, match="does not have the voxels"):
        study.model.predict({"ct": image}).to_rtstruct(tmp_path / "no.dcm", series)
    other = save_ct(tmp_path / "other", TURNS["oblique"], SeriesInstanceUID="1.2.9")
    with pytest.raises(chasm.Error, match="does not hold the DICOM series"):
        study.model.predict({"ct": series}).to_seg(tmp_path / "no.dcm", other)
    assert not (tmp_path / "no.dcm").exists()


def test_an_enhanced_file_whose_frames_are_out_of_order(tmp_path):
    order = [2, 0, 3, 1]
    voxels = textured(0, (4, 21, 27))
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
        PixelMeasuresSequence=[item(PixelSpacing=[2, 1], SliceThickness=3)],
    )
    file = save_frames(
        tmp_path / "ct.dcm",
        "5.1.4.1.1.2.1",
        voxels[order],
        [at_slice(z) for z in order],
        Modality="CT",
        SharedFunctionalGroupsSequence=[shared],
        **STUDY,
    )
    study = study_of(file, tmp_path / "results")
    for kind in ("seg", "rtstruct"):
        (path,) = study.export(kind)
        assert_valid(path)
        maps = chasm.feature_maps(file, path, label=3, features=["intensity"])
        assert np.array_equal(np.isfinite(maps["intensity"]), voxels > 4)


def test_a_moved_series_or_another_file_gets_a_remedy_and_nothing_is_written(tmp_path):
    cases = [
        {"id": name, "images": {"ct": save_ct(tmp_path / "Doe" / name, SeriesInstanceUID=uid)}}
        for name, uid in (("a", "1.2.31"), ("b", "1.2.32"))
    ]
    study = chasm.run({"cases": cases, "output": tmp_path / "results"}, **SETTINGS)
    assert not [path for path in study.folder.rglob("*.*") if b"Doe" in path.read_bytes()]
    (tmp_path / "Doe/b").rename(tmp_path / "Doe/moved")
    export = ("export", study.folder, "--format", "seg", "--output", tmp_path / "out")
    assert "case b: its DICOM series is not where it was" in command(*export, status=1).stderr
    assert not (tmp_path / "out").exists()
    assert "name the patient" in command(*export, "--source", tmp_path / "Doe").stderr
    first, second = (tmp_path / "out" / name / "habitats.seg.dcm" for name in "ab")
    before = first.read_bytes()
    second.write_text("mine")
    with pytest.raises(chasm.Error, match="other content"):
        study.export("seg", tmp_path / "out", source=tmp_path / "Doe")
    assert (first.read_bytes(), second.read_text()) == (before, "mine")
    study.export("seg", tmp_path / "out", source=tmp_path / "Doe", force=True)
    assert pydicom.dcmread(second).ReferencedSeriesSequence[0].SeriesInstanceUID == "1.2.32"
    assert "needs the chasm of the Python wheel" in program(*export, status=2).stderr


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    study = study_of(save_ct(tmp_path / "ct"), tmp_path / "results")
    for name in [name for name in sys.modules if name.startswith(("chasm._dicom", "chasm._outc"))]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "highdicom", None)
    monkeypatch.setitem(sys.modules, "lifelines", None)
    with pytest.raises(chasm.UsageError, match=r'pip install "chasm-habitats\[dicom\]"'):
        study.export("seg")
    with pytest.raises(chasm.UsageError, match=r'pip install "chasm-habitats\[stats\]"'):
        study.associate("outcome")


def test_the_table_of_acquisitions_names_the_scanner_and_nobody(tmp_path):
    scanner = {"Manufacturer": "=Acme", "ConvolutionKernel": "B30f", "KVP": 120}
    place = {"InstitutionName": "Secret", "StationName": "Secret", "DeviceSerialNumber": "Secret"}
    study = study_of(save_ct(tmp_path / "ct", **scanner, **place), tmp_path / "results")
    row = study.acquisitions.iloc[0]
    found = row[["manufacturer", "kernel", "kvp", "spacing_x_mm", "spacing_y_mm", "spacing_z_mm"]]
    assert list(found) == ["'=Acme", "B30f", 120, 1, 2, 3]
    assert "secret" not in (study.folder / "acquisitions.csv").read_text().lower()


@needs_data
@pytest.mark.skipif(
    not shutil.which("Orthanc") or sys.platform != "linux", reason="it needs Orthanc on Linux"
)
def test_orthanc_files_a_real_patients_habitats_with_their_ct(tmp_path):
    ct = DATA / "dicom/STS_002/CT"
    case = {"id": "p", "image": ct / "image", "mask": ct / "mask"}
    study = chasm.run({"cases": [case], "output": tmp_path / "results"})
    files = study.export("seg") + study.export("rtstruct")
    for path in files:
        assert_valid(path)
        maps = chasm.feature_maps(ct / "image", path, label=2, features=["intensity"])
        assert np.array_equal(np.isfinite(maps["intensity"]), study.labels("p") == 2)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {"HttpPort": port, "DicomServerEnabled": False, "RemoteAccessAllowed": False}
    (tmp_path / "orthanc.json").write_text(json.dumps(settings))
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(path, data=None):
        headers = {"Content-Type": "application/dicom"}
        with direct.open(
            urllib.request.Request(f"http://127.0.0.1:{port}{path}", data, headers)
        ) as answer:
            return json.load(answer)

    log = tmp_path / "orthanc.log"
    log.touch()
    with subprocess.Popen(["Orthanc", f"--logfile={log}", "orthanc.json"], cwd=tmp_path) as server:
        try:
            while "Orthanc has started" not in log.read_text():
                assert server.poll() is None, log.read_text()
                time.sleep(0.1)
            stored = [
                ask("/instances", path.read_bytes()) for path in [*(ct / "image").iterdir(), *files]
            ]
            (only,) = ask("/studies")
            kinds = {own["MainDicomTags"]["Modality"] for own in ask(f"/studies/{only}/series")}
            assert kinds == {"CT", "SEG", "RTSTRUCT"}
            seg = ask(f"/instances/{stored[-2]['ID']}/simplified-tags")
            source = ask(f"/series/{stored[0]['ParentSeries']}")["MainDicomTags"]
            assert (
                seg["ReferencedSeriesSequence"][0]["SeriesInstanceUID"]
                == source["SeriesInstanceUID"]
            )
        finally:
            server.kill()
