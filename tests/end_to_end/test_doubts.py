"""Right, or refused: each doubt fails its case by name, and goes on once it is accepted."""

import json
import re

import nibabel
import numpy as np
import pytest
from dicom_files import box, edit, item, save_rtstruct, save_series, save_slice
from harness import (
    ROOT,
    chasm,
    printed_rows,
    read_table,
    save_nifti,
    set_flags,
    textured,
    write_study,
)
from PIL import Image
from test_suv import save_pet

SHAPE = (8, 30, 36)
IMAGE = textured(0, SHAPE) + 500
PLAIN = {"features": ["intensity"], "clustering": {"method": "kmeans", "habitats": 1}}


def region():
    mask = np.zeros(SHAPE, np.uint8)
    mask[1:7, 5:25, 6:26] = 1
    return mask


def placed(x=0.0, y=0.0, z=0.0):
    affine = np.diag([-1.0, -1, 3, 1])
    affine[:3, 3] = x, y, z
    return affine


def nifti_case(folder, image=IMAGE, name="scan", **fields):
    save_nifti(folder / f"{name}.nii.gz", image)
    save_nifti(folder / "mask.nii.gz", region())
    return {"image": f"{name}.nii.gz", "mask": "mask.nii.gz", **fields}


def two_channels(folder, second, affine=None):
    case = nifti_case(folder)
    save_nifti(folder / "second.nii.gz", second, affine)
    return {"images": {"a": case["image"], "b": "second.nii.gz"}, "mask": case["mask"]}


def contoured(folder, slices=(1, 2, 3, 4, 5, 6), **attributes):
    save_series(folder / "series", IMAGE, FrameOfReferenceUID="1.2.9")
    contours = [box(5.5, 9, 25.5, 49, 3 * z) for z in slices]
    save_rtstruct(folder / "rs.dcm", [(1, "GTV", contours)], **attributes)
    return {"image": "series", "mask": "rs.dcm"}


def no_mask(folder):
    other = {"id": "other", **nifti_case(folder)}
    return {"image": other["image"]}, {"cases": [other]}


def other_modality(folder):
    for name, modality in (("ct1", "CT"), ("ct2", "CT"), ("mr", "MR")):
        save_series(folder / name, IMAGE, Modality=modality)
    return {"image": "mr"}, {"cases": [{"id": name, "image": name} for name in ("ct1", "ct2")]}


def other_patient(folder):
    case = contoured(folder)
    edit(folder / "rs.dcm", lambda dataset: setattr(dataset, "PatientID", "ANOTHER"))
    return case, {}


def other_frame(folder):
    return contoured(folder, FrameOfReferenceUID="1.2.8"), {}


def paired_by_index(folder):
    case = nifti_case(folder)
    nibabel.save(nibabel.Nifti1Image(region().T, None), folder / case["mask"])
    return case, {}


def save_two_forms(path, qform, sform):
    image = nibabel.Nifti1Image(IMAGE.T, None)
    image.set_qform(qform, 1)
    image.set_sform(sform, 2)
    nibabel.save(image, path)


def nifti_forms(folder):
    case = nifti_case(folder)
    save_two_forms(folder / case["image"], placed(0.5), placed(-1.5))
    return case, {}


def no_spacing(folder):
    Image.fromarray(IMAGE[0].astype(np.uint16)).save(folder / "scan.png")
    return {"image": "scan.png"}, {"scaling": {"smooth_mm": 2}}


def skipped_slices(folder):
    return contoured(folder, (0, 1, 2, 5, 6, 7)), {}


def region_outside(folder):
    case = nifti_case(folder)
    save_nifti(folder / case["mask"], region(), placed(-15))
    return case, {}


def channel_incomplete(folder):
    return two_channels(folder, IMAGE[:4]), {}


def missing_values(folder):
    return nifti_case(folder, np.where(np.arange(36) < 11, np.nan, IMAGE)), {}


def unlabelled_voxels(folder):
    save_nifti(folder / "labels.nii.gz", (region() * (np.arange(36) // 12)).astype(np.uint8))
    return nifti_case(folder, habitats="labels.nii.gz"), {"clustering": {}}


def color(folder):
    Image.fromarray(IMAGE[:3].transpose(1, 2, 0).astype(np.uint8)).save(folder / "scan.png")
    return {"image": "scan.png"}, {}


def zero_slope(folder):
    return {"image": save_series(folder / "series", IMAGE, RescaleSlope=0).name}, {}


def value_mapping(folder):
    both = [item(RealWorldValueSlope=slope, RealWorldValueIntercept=0.0) for slope in (2.0, 3.0)]
    save_series(folder / "series", IMAGE, RealWorldValueMappingSequence=both)
    return {"image": "series"}, {}


def mixed_image_types(folder):
    for number, (time, kind) in enumerate([(1, "M"), (1, "P"), (2, "M"), (2, "P")]):
        save_slice(
            folder / "series" / f"{number}.dcm",
            IMAGE[number],
            (0, 0, 0),
            ImageType=["ORIGINAL", "PRIMARY", kind],
            TemporalPositionIdentifier=time,
            InstanceNumber=number,
        )
    return {"image": "series", "volume": 1}, {}


def not_suv(folder):
    return nifti_case(folder, IMAGE * 20, "pet"), {}


def suv_dose(folder):
    return {"image": save_pet(folder / "pet", RadionuclideTotalDose=7653).name}, {}


def suv_timing(folder):
    return {"image": save_pet(folder / "pet", RadiopharmaceuticalStartTime="101730").name}, {}


def suv_half_life(folder):
    gallium = [item(CodeValue="?", CodeMeaning="^68^Gallium")]
    return {"image": save_pet(folder / "pet", RadionuclideCodeSequence=gallium).name}, {}


def bias_correction_not_mr(folder):
    return nifti_case(folder, name="ct"), {"preprocess": {"bias_correction": True}}


def registration_failed(folder):
    case = two_channels(folder, np.full(SHAPE, 7, np.int16))
    return case, {"channels": {"b": {"features": [], "preprocess": {"register": "rigid"}}}}


def extreme_values(folder):
    divisor = IMAGE.astype(np.float32)
    divisor[3, 10, 10] = 1e-4
    ratio = {"formula": "a / b", "preprocess": {"normalize": "zscore"}}
    return two_channels(folder, divisor), {"channels": {"ratio": ratio}}


def few_gray_levels(folder):
    return nifti_case(folder, IMAGE / 100), {"descriptors": ["glrlm"], "descriptor_bin_width": 25}


def case_in_training(folder):
    case = nifti_case(folder)
    save_nifti(folder / "another.nii.gz", region()[:, ::-1])
    trained = {"id": "other", **case, "mask": "another.nii.gz", "set": "train"}
    return {**case, "set": "test"}, {"cases": [trained], "study": {"split": "set"}}


BUILDERS = {
    build.__name__: build
    for build in (
        *(no_mask, other_patient, other_frame, paired_by_index, nifti_forms, no_spacing),
        *(skipped_slices, region_outside, channel_incomplete, missing_values, unlabelled_voxels),
        *(color, zero_slope, value_mapping, mixed_image_types, not_suv, suv_dose, suv_timing),
        *(suv_half_life, bias_correction_not_mr, registration_failed, extreme_values),
        *(few_gray_levels, other_modality),
    )
} | {"test_case_in_training": case_in_training}


def write_config(folder, case, keys):
    cases = [{"id": "p", **case}, *keys.get("cases", [])]
    path = folder / "study.json"
    path.write_text(json.dumps({**PLAIN, "output": "out", **keys, "cases": cases}))
    return path


def row_of(folder):
    return next(row for row in read_table(folder / "out/habitats.csv") if row["id"] == "p")


def test_every_doubt_of_the_manual_has_an_input_here():
    listed = re.findall(r"(?m)^\| `(\w+)` \|", (ROOT / "docs/doubts.md").read_text())
    # Only arrays have an order to doubt; see tests/python. Odd cases are in test_defaults.py.
    assert set(listed) == {*BUILDERS, "axis_order", "odd_spacing", "odd_values"}


@pytest.mark.parametrize("name", BUILDERS)
def test_a_doubt_fails_its_case_until_it_is_accepted(name, tmp_path):
    case, keys = BUILDERS[name](tmp_path)
    command = "describe" if "habitats" in case else "run"
    config = write_config(tmp_path, case, keys)
    asked = f'add "{name}" to "accept"'
    if command == "run":
        assert asked in chasm("check", config, status=1).stdout
    assert asked in chasm(command, config, status=1).stderr
    table = tmp_path / "out/habitats.csv"
    assert not table.exists() or "p" not in [row["id"] for row in read_table(table)]
    # For the study, from stored results, and for the case alone.
    for own, settings in [({}, {"accept": [name]})] * 2 + [({"accept": name}, {})]:
        write_config(tmp_path, case | own, keys)
        assert f"(accepted: {name})" in chasm(command, config, settings=settings).stderr
        assert row_of(tmp_path)["accepted"] == name
    chasm("report", tmp_path / "out")
    assert row_of(tmp_path)["accepted"] == name
    write_config(tmp_path, case, keys)
    assert asked in chasm(command, config, status=1).stderr


def test_a_table_accepts_a_doubt_for_one_case(tmp_path):
    config = write_study(tmp_path, ids="abc", cases="cohort.csv")
    rows = "a,a.nii.gz,a_mask.nii.gz,\nb,b.nii.gz,,color; no_mask\nc,c.nii.gz,NA,\n"
    (tmp_path / "cohort.csv").write_text("id,image,mask,accept\n" + rows)
    chasm("run", config, settings={"study.skip_failed": True}, status=1)
    table = read_table(tmp_path / "results/habitats.csv")
    assert {row["id"]: row["accepted"] for row in table} == {"a": "", "b": "no_mask"}
    assert "no_mask" in chasm("run", config, settings={"accept": ["nomask"]}, status=2).stderr


@pytest.mark.parametrize(
    ("build", "lost"), [(region_outside, 0.25), (channel_incomplete, 0.5), (missing_values, 0.25)]
)
def test_the_table_has_the_share_that_was_lost(build, lost, tmp_path):
    chasm("run", write_config(tmp_path, *build(tmp_path)), settings={"accept": build.__name__})
    assert float(row_of(tmp_path)["region_lost_share"]) == pytest.approx(lost)


def test_a_sliver_is_only_a_warning(tmp_path):
    image = IMAGE.astype(np.float32)
    image[1, 5, 6:18] = np.nan
    assert (
        "12 voxels" in chasm("run", write_config(tmp_path, nifti_case(tmp_path, image), {})).stderr
    )
    assert float(row_of(tmp_path)["region_lost_share"]) == pytest.approx(12 / 2400)
    assert row_of(tmp_path)["accepted"] == ""


@pytest.mark.parametrize("right", ["qform", "sform"])
@pytest.mark.parametrize("shift", [2, 1.5])
def test_of_two_forms_the_one_that_matches_the_mask_is_taken(right, shift, tmp_path):
    case = nifti_case(tmp_path)
    forms = {"qform": placed(shift), "sform": placed(shift), right: placed()}
    save_two_forms(tmp_path / case["image"], **forms)
    chasm("run", write_config(tmp_path, case, {}))
    assert float(row_of(tmp_path)["h1_mean"]) == pytest.approx(IMAGE[region() > 0].mean())


def test_an_outside_of_minus_one_makes_zero_a_habitat(tmp_path):
    labels = np.where(region(), np.arange(36) // 12, -1).astype(np.int16)
    save_nifti(tmp_path / "labels.nii.gz", labels)
    case = nifti_case(tmp_path, habitats="labels.nii.gz")
    for own in (case, case | {"mask": None}):
        chasm("describe", write_config(tmp_path, own, {"clustering": {}}), "--force")
        shares = [float(row_of(tmp_path)[f"h{habitat}_share"]) for habitat in (1, 2, 3)]
        assert shares == pytest.approx([0.3, 0.6, 0.1])


def test_a_picture_has_no_sizes_in_mm(tmp_path):
    case, _ = no_spacing(tmp_path)
    chasm("run", write_config(tmp_path, case, {"descriptors": ["shape"]}))
    row = row_of(tmp_path)
    sizes = ("volume_mm3", "h1_volume_mm3", "h1_depth_mm", "shape_voxel_volume")
    assert [row[name] for name in sizes] == [""] * 4
    assert row["voxels"] == "1080"
    assert float(row["shape_elongation"]) == pytest.approx(30 / 36, abs=1e-3)
    flags = set_flags({"features": ["shape_voxel_volume"]})
    assert printed_rows("radiomics", tmp_path / "scan.png", *flags)[0]["value"] == ""


@pytest.mark.parametrize("names", [["BODY"], ["External_1"], ["Liver", "GTV"]])
def test_an_only_outline_is_not_taken_for_the_lesion(names, tmp_path):
    case = contoured(tmp_path)
    outline = [box(0.5, 1, 30.5, 55, 3 * z) for z in range(8)]
    structures = [(n, name, outline if n == 1 else []) for n, name in enumerate(names, 1)]
    save_rtstruct(tmp_path / "rs.dcm", structures)
    config = write_config(tmp_path, case, {})
    assert '"label"' in chasm("run", config, status=1).stderr
    chasm("run", config, settings={"label": names[0]})


@pytest.mark.parametrize(
    ("name", "is_pet"),
    [("CHUM-001__PT", True), ("fdg", True), ("psma_1", True), ("pt01", False), ("fdg_ct", False)],
)
def test_activity_is_known_by_the_usual_names_of_pet(name, is_pet, tmp_path):
    config = write_config(tmp_path, nifti_case(tmp_path, name=name), {})
    assert ("not_suv" in chasm("run", config, status=int(is_pet)).stderr) == is_pet


def test_activity_that_a_header_calls_suv_is_doubted(tmp_path):
    save_pet(tmp_path / "pet", Units="GML", RescaleSlope=100)
    assert "not_suv" in chasm("run", write_config(tmp_path, {"image": "pet"}, {}), status=1).stderr


def test_masks_under_another_name_are_not_carried(tmp_path):
    contoured(tmp_path)
    (tmp_path / "rs.dcm").rename(tmp_path / "RS1")
    (tmp_path / "cohort.csv").write_text("id,image,rtstruct\na,series,RS1\n")
    config = write_study(tmp_path, cases="cohort.csv")
    assert 'there is no "mask"' in chasm("run", config, status=2).stderr


@pytest.mark.parametrize("tool", ["similarity", "defects"])
def test_the_small_tools_refuse_doubtful_values(tool, tmp_path):
    series = save_series(tmp_path / "series", IMAGE, RescaleSlope=0)
    assert "RescaleSlope" in chasm(tool, series, "--output", tmp_path / "a.nii", status=1).stderr
    assert not (tmp_path / "a.nii").exists()
