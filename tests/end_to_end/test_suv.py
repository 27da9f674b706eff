import json
import math
import tarfile

import numpy as np
import pydicom
import pytest
from dicom_files import item, save_slice
from harness import (
    DATA,
    ROOT,
    case_file,
    chasm,
    needs_data,
    printed_rows,
    read,
    read_table,
    record_of,
    refusal,
    save_nifti,
    textured,
    voxels_of,
)
from pydicom.uid import ImplicitVRLittleEndian

SUV = {"preprocess.suv": True}
STORED = np.abs(textured()) + 100
HALF_LIFE = 6586.2
TRACER = {
    "RadiopharmaceuticalStartTime": "091733",
    "RadionuclideTotalDose": 283.17e6,
    "RadionuclideHalfLife": HALF_LIFE,
}
HEADER = {
    "Modality": "PT",
    "Units": "BQML",
    "DecayCorrection": "START",
    "PatientWeight": 83.719,
    "PatientSize": 1.8,
    "PatientSex": "F",
    "SeriesDate": "19870605",
    "SeriesTime": "101733",
    "AcquisitionDate": "19870605",
    "AcquisitionTime": "101733",
}


def factor_after(seconds, kg=83.719, dose=283.17e6, half_life=HALF_LIFE):
    return 1000 * kg / (dose * 2 ** (-seconds / half_life))


def save_pet(folder, private=None, **changes):
    """None leaves an attribute out, and a tuple has a value for each slice."""
    for z, plane in enumerate(STORED):
        given = {key: own[z] if isinstance(own, tuple) else own for key, own in changes.items()}
        present = {
            key: own for key, own in {**TRACER, **HEADER, **given}.items() if own is not None
        }
        tracer = {key: present.pop(key) for key in list(present) if key.startswith("Radio")}
        sequence = {"RadiopharmaceuticalInformationSequence": [item(**tracer)]}
        path = save_slice(
            folder / f"{z}.dcm",
            plane,
            (0, 0, 3 * z),
            syntax=ImplicitVRLittleEndian,
            **present,
            **sequence,
        )
        if private:
            dataset, (group, creator, *element) = pydicom.dcmread(path), private
            dataset.private_block(group, "OTHER", create=True)
            dataset.private_block(group, creator, create=True).add_new(*element)
            dataset.save_as(path)
    return folder


def mean_time(duration):
    rate = math.log(2) / HALF_LIFE
    return -math.log((1 - math.exp(-rate * duration)) / (rate * duration)) / rate


BEDS = {"AcquisitionTime": ("101733", "102233", "102733"), "ActualFrameDuration": 300000}
REPROCESSED = {**BEDS, "SeriesTime": "140000"}
BMI = 83.719 / 1.8**2


@pytest.mark.parametrize(
    ("changes", "factor"),
    [
        ({}, factor_after(3600)),
        (BEDS, factor_after(3600)),
        ({"DecayCorrection": "ADMIN", "RadiopharmaceuticalStartTime": None}, factor_after(0)),
        (
            {**BEDS, "DecayCorrection": "NONE"},
            [factor_after(3600 + start + mean_time(300)) for start in (0, 300, 600)],
        ),
        (
            {
                **REPROCESSED,
                "FrameReferenceTime": tuple(
                    round(1000 * (start + mean_time(300))) for start in (0, 300, 600)
                ),
            },
            factor_after(3600),
        ),
        (
            {
                **REPROCESSED,
                "Manufacturer": "GE MEDICAL SYSTEMS",
                "FrameReferenceTime": (0, 300000, 600000),
            },
            factor_after(3600),
        ),
        (
            {**REPROCESSED, "private": (0x71, "SIEMENS MED PT", 0x22, "DT", "19870605101233.5")},
            factor_after(3300.5),
        ),
        (
            {**REPROCESSED, "private": (0x09, "GEMS_PETD_01", 0x0D, "DT", "19870605101233")},
            factor_after(3300),
        ),
        (
            {"Units": "CNTS", "private": (0x7053, "Philips PET Private Group", 0x09, "DS", "2.5")},
            2.5 * factor_after(3600),
        ),
        (
            {
                "RadiopharmaceuticalStartDateTime": "19870605081733+0100",
                "TimezoneOffsetFromUTC": "+0200",
            },
            factor_after(3600),
        ),
        (
            {"RadiopharmaceuticalStartDateTime": "19870601091733", "RadionuclideHalfLife": 282276},
            factor_after(4 * 86400 + 3600, half_life=282276),
        ),
        (
            {"RadiopharmaceuticalStartTime": "101803", "SeriesType": ["DYNAMIC", "IMAGE"]},
            factor_after(-30),
        ),
        (
            {
                "Units": None,
                "DecayCorrection": None,
                "RescaleType": "BQML",
                "DecayCorrected": "YES",
                "DecayCorrectionDateTime": "19870605094733",
                "RadionuclideTotalDose": 25,
            },
            factor_after(1800, dose=25e6),
        ),
        ({"Units": "GML", "PatientWeight": None}, 1),
        ({"Units": "GML", "SUVType": "LBMJANMA"}, (8780 + 244 * BMI) / 9270),
        ({"Units": "GML", "SUVType": "LBM", "PatientSex": "M"}, 1 / (1.1 - 120 * BMI / 1e4)),
        ({"Units": "CM2ML"}, 83.719 / (10 * 0.007184 * 83.719**0.425 * 180**0.725)),
    ],
)
def test_each_convention_gives_the_formulas_value(changes, factor, tmp_path):
    found = voxels_of(save_pet(tmp_path / "pet", **changes), tmp_path / "out", settings=SUV)
    np.testing.assert_allclose(found.values, STORED * np.reshape(factor, (-1, 1, 1)), rtol=1e-6)
    assert "warning" not in found.messages


@pytest.mark.parametrize(
    ("changes", "warning"),
    [
        ({"RadiopharmaceuticalStartDateTime": "19870606091733"}, "dates differ"),
        ({"RadiopharmaceuticalStartTime": "101733"}, "is the scan's own time"),
        ({**BEDS, "SeriesTime": "100000", "FrameReferenceTime": 150000}, "three starts"),
    ],
)
def test_doubtful_times_are_named(changes, warning, tmp_path):
    found = voxels_of(
        save_pet(tmp_path / "pet", **changes), tmp_path / "out", settings={"accept": "suv_timing"}
    )
    assert found.messages.count(warning) == 1


@pytest.mark.parametrize(
    ("keyword", "value", "field"),
    [
        *(("PatientWeight", own, "suv_weight_kg=83.719") for own in (None, 0, 0.08, 837.19, 83719)),
        *(
            ("RadionuclideTotalDose", own, "suv_dose_mbq=283.17")
            for own in (None, 0, 7.6, 283170, 3e11)
        ),
        *(("RadionuclideHalfLife", own, "suv_half_life_s=6586.2") for own in (None, 109.77)),
        *(
            ("RadiopharmaceuticalStartTime", own, "suv_injection_time=9:17:33 AM")
            for own in (None, "000000", "110000")
        ),
        *(("SeriesTime", own, "suv_scan_time=1987-06-05 10:17:33") for own in (None, "120000")),
        ("DecayCorrection", None, "suv_scan_time=101733"),
    ],
)
def test_a_bad_fact_is_refused_by_name_and_can_be_supplied(keyword, value, field, tmp_path):
    pet = save_pet(tmp_path / "pet", **{keyword: value})
    message = refusal(pet, tmp_path / "out", settings=SUV)
    assert keyword in message
    assert field.split("=")[0] in message
    found = voxels_of(pet, tmp_path / "out", "--field", field, settings=SUV)
    np.testing.assert_allclose(found.values, STORED * factor_after(3600), rtol=1e-6)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"Units": "PROPCNTS"}, 'Units (0054,1001) are "PROPCNTS"'),
        ({"Units": None}, "Units (0054,1001) are missing"),
        ({"Units": "CNTS"}, "(7053,1000)"),
        ({"CorrectedImage": ["DECY", "NORM"]}, "lacks ATTN"),
        ({"Units": "GML", "SUVType": "IBW", "PatientSize": None}, "PatientSize"),
        ({"Units": "GML", "SUVType": "IBW", "PatientSex": None}, "PatientSex"),
        ({"DecayCorrection": "NONE"}, "ActualFrameDuration"),
        ({"RadionuclideHalfLife": 282276}, "without a date"),
        ({"Modality": "CT", "Units": None}, 'Modality (0008,0060) is "CT"'),
    ],
)
def test_what_cannot_become_suv_is_refused(changes, words, tmp_path):
    assert words in refusal(save_pet(tmp_path / "pet", **changes), tmp_path / "out", settings=SUV)


def test_other_formats_pass_only_if_they_can_be_suv(tmp_path):
    found = voxels_of(save_nifti(tmp_path / "a.nii", STORED / 32), tmp_path / "out", settings=SUV)
    assert np.array_equal(found.values, STORED / 32)
    assert "takes its values as SUV already" in found.messages
    activity = save_nifti(tmp_path / "b.nii", STORED * 32.0)
    assert "too large to be SUV" in refusal(activity, tmp_path / "out", settings=SUV)


def write_table(folder, weight):
    (folder / "cohort.csv").write_text(
        "id;image_ct;image_pet;SUV_weight_kg;suv_dose_mbq_pet;site\n"
        f"a;ct.nii;a;{weight};NA;x\nb;ct.nii;b;;191,37;y\n"
    )


def test_columns_are_used_cached_applied_and_never_written(tmp_path):
    save_nifti(tmp_path / "ct.nii", textured(1), np.diag([-1.0, -2, 3, 1]))
    save_pet(tmp_path / "a", PatientWeight=None)
    save_pet(tmp_path / "b")
    write_table(tmp_path, "61,437")
    config = tmp_path / "config.json"
    config.write_text((ROOT / "configs/ct-pet.json").read_text())
    assert "suv_weight_kg is no number" in chasm("run", config, status=1).stderr
    write_table(tmp_path, "61,4375")
    said = chasm("run", config).stderr
    assert "features a: up to date" in chasm("run", config).stderr
    output = tmp_path / "results"
    for name, facts in {"a": {"kg": 61.4375}, "b": {"dose": 191.37e6}}.items():
        pet = read(output / "cases" / name / "features.h5", "image")[1]
        np.testing.assert_allclose(pet, STORED * factor_after(3600, **facts), rtol=1e-6)
    assert list(read_table(output / "habitats.csv")[0])[:3] == ["id", "site", "habitats"]

    case = {"id": "a", "images": {"ct": "ct.nii", "pet": "a"}, "suv_weight_kg": 61.4375}
    (tmp_path / "new.json").write_text(json.dumps({"cases": [case], "output": "results/new"}))
    said += chasm("apply", output / "model.h5", tmp_path / "new.json").stderr
    assert (
        read_table(output / "new/habitats.csv")[0]["h1_pet_mean"]
        == read_table(output / "habitats.csv")[0]["h1_pet_mean"]
    )
    written = said.encode() + b"".join(path.read_bytes() for path in output.rglob("*.*"))
    for secret in (
        "61.4375",
        "61,4375",
        "83.719",
        "191.37",
        "283.17",
        "091733",
        "19870605",
        "Secret",
    ):
        assert secret.encode() not in written

    write_table(tmp_path, "70")
    said = chasm("run", config).stderr
    assert ("features a: up to date" in said, "features b: up to date" in said) == (False, True)


def test_set_for_all_channels_it_converts_the_pet(tmp_path):
    ct = save_nifti(tmp_path / "ct.nii", 20 * STORED, np.diag([-1.0, -2, 3, 1]))
    pet = save_pet(tmp_path / "pet")
    settings = {**SUV, "features": ["intensity"]}
    chasm(
        "run",
        "--image",
        f"ct={ct}",
        "--image",
        f"pet={pet}",
        "--output",
        tmp_path / "out",
        settings=settings,
    )
    found = read(case_file(tmp_path / "out", "features.h5"), "image")
    np.testing.assert_allclose(found, [20 * STORED, STORED * factor_after(3600)], rtol=1e-6)
    channels = record_of(tmp_path / "out")["cases"]["ct"]["remembered"]["channels"]
    assert [own["unit"] for own in channels] == ["HU", "SUV"]


@needs_data
def test_the_reference_objects(tmp_path):
    with tarfile.open(DATA / "suv/reference_objects.tar.xz") as archive:
        archive.extractall(tmp_path)
    objects = sorted(tmp_path.glob("DRO_?_?"))
    assert len(objects) == 17
    features = ["firstorder_minimum", "firstorder_median", "firstorder_maximum"]
    for folder in objects:
        rows = printed_rows(
            "radiomics",
            folder / "PT",
            "--mask",
            folder / "RS",
            settings={**SUV, "features": features},
        )
        # DRO_2_3 stores its values in steps of 0.038 SUV.
        step = 0.038 if folder.name == "DRO_2_3" else 0.002
        assert [float(row["value"]) for row in rows] == pytest.approx([0.2, 1, 4], abs=step), (
            folder.name
        )


@needs_data
def test_the_example_on_a_patient_gives_its_nifti_twins_habitats(tmp_path):
    dicom, nifti = DATA / "dicom/STS_002", DATA / "sarcoma/STS_002"
    for name, (ct, pet, mask) in {
        "dicom": (dicom / "CT/image", dicom / "PET/image", dicom / "CT/mask"),
        "nifti": (nifti / "CT_image.nii.gz", nifti / "PET_image.nii.gz", nifti / "CT_mask.nii.gz"),
    }.items():
        (tmp_path / "cohort.csv").write_text(f"id,image_ct,image_pet,mask\na,{ct},{pet},{mask}\n")
        chasm(
            "run",
            ROOT / "configs/ct-pet.json",
            "--relative-to",
            tmp_path,
            "--output",
            tmp_path / name,
        )
    one, other = (
        read(tmp_path / name / "cases/a/features.h5", "image")[1] for name in ("dicom", "nifti")
    )
    np.testing.assert_allclose(one, other, atol=1e-3)
    one, other = (
        read(tmp_path / name / "cases/a/habitats.h5", "labels") for name in ("dicom", "nifti")
    )
    assert np.mean(one[one > 0] == other[one > 0]) > 0.98


def test_two_injection_times_that_disagree_are_refused(tmp_path):
    save_pet(tmp_path / "pet", RadiopharmaceuticalStartDateTime="19870605094733")
    assert "suv_injection_time" in refusal(tmp_path / "pet", tmp_path / "out", settings=SUV)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"RadionuclideTotalDose": 7.6e6}, "very low for its weight"),
        ({"RadiopharmaceuticalStartTime": "031733"}, "three half-lives"),
    ],
)
def test_rare_facts_are_refused(changes, words, tmp_path):
    save_pet(tmp_path / "pet", **changes)
    assert words in refusal(tmp_path / "pet", tmp_path / "out")
