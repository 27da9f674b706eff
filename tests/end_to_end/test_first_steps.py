"""From a folder to a table, from the table to a report, and the wrong first guesses."""

import csv
import io
import json
import shlex
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from dicom_files import box, edit, item, save_rtstruct, save_seg, save_series
from harness import DATA, chasm, checksums, needs_data, read_table, save_nifti, textured

MASK = np.zeros((3, 30, 36), np.uint8)
MASK[:, 3:27, 3:33] = 1


def save(folder, *names):
    for seed, name in enumerate(names):
        is_mask = name.endswith("*")
        save_nifti(folder / f"{name.rstrip('*')}.nii.gz", MASK if is_mask else textured(seed))
    return folder


def listed(folder, *options):
    """The rows with paths from the folder and without endings, and the messages."""
    done = chasm("init", "--cases", folder, *options)
    text = done.stdout.replace(f"{folder}/", "").replace(".nii.gz", "")
    return [" ".join(row) for row in csv.reader(io.StringIO(text))], done.stderr


@pytest.mark.parametrize(
    ("image", "pet", "mask"),
    [
        ("{}/ct", "{}/pet", "{}/mask"),
        ("{0}/{0}_CT", "{0}/{0}_PT", "{0}/{0}_seg"),
        ("{}/CT/image", "{}/PET/image", "{}/CT/GTV-1"),
        ("{}_ct", "{}_pet", "{}_mask"),
        ("imagesTr/{}__CT", "imagesTr/{}__PT", "labelsTr/{}"),
        ("{0}/anat/{0}_ct", "{0}/anat/{0}_pet", "derivatives/{0}/anat/{0}_mask"),
        ("{}_ct", "{}_pet", "{}_mask_reader1"),
        ("{}/lung_cancer_ct", "{}/tumor_pet", "{}/ct_1"),
        ("images/{}__CT", "images/{}__PT", "labels/{}"),
        ("site A/{}/CT_image", "site A/{}/PET_image", "site A/{}/liver"),
    ],
)
def test_layouts_give_one_table(image, pet, mask, tmp_path):
    for name in ("p01", "p02"):
        save(tmp_path, image.format(name), pet.format(name), mask.format(name) + "*")
    (tmp_path / "._p01_ct.nii.gz").write_text("a Mac's leftovers")
    rows, messages = listed(tmp_path)
    assert rows == [
        "id image_ct image_pet mask",
        *(
            " ".join([name, *(own.format(name) for own in (image, pet, mask))])
            for name in ("p01", "p02")
        ),
    ]
    assert "left out" not in messages


def test_two_commands_lead_to_a_report_without_a_name(tmp_path):
    for name in ("Doe, Jane 1961", "Müller_7"):
        save(tmp_path / "in", f"{name}/{name} CT", f"{name}/tumor*")
    (tmp_path / "cohort.csv").write_text(chasm("init", "--cases", "in", cwd=tmp_path).stdout)
    chasm("run", "cohort.csv", "--output", "in/results", cwd=tmp_path)
    results = tmp_path / "in/results"
    assert [row["id"] for row in read_table(results / "habitats.csv")] == ["case001", "case002"]
    assert (results / "report.html").exists()
    assert not [path for path in results.rglob("*.*") if b"Jane" in path.read_bytes()]
    # Results among the patients are no patient.
    again = chasm("init", "--cases", tmp_path / "in")
    assert (again.stdout, "left out" in again.stderr) == (
        (tmp_path / "cohort.csv").read_text(),
        False,
    )


def test_no_name_becomes_a_channel_and_no_patient_gets_anothers_file(tmp_path):
    for name in ("Doe_Jane", "Roe_Ann"):
        save(tmp_path / "own" / name, f"{name}_ct_soft", f"{name}_ct_sharp", "mask*")
    assert listed(tmp_path / "own")[0][0] == "id image_ct_sharp image_ct_soft mask"
    save(tmp_path / "flat", "Doe_ct", "Roe_ct", "Doe_mask*")
    assert listed(tmp_path / "flat")[0] == ["id image_ct mask", "case001 Doe_ct Doe_mask"]
    save(tmp_path / "crossed", "p1_ct", "p2_mask*")
    assert "holds no case" in chasm("init", "--cases", tmp_path / "crossed", status=1).stderr
    save(tmp_path / "pt", "pt_01", "pt_01_mask*", "pt_02", "pt_02_mask*")
    assert listed(tmp_path / "pt")[0][0] == "id image mask"


def test_only_a_whole_lesion_is_preferred_and_the_others_are_named(tmp_path):
    save(tmp_path, "p1/ct", "p1/gtv*", "p1/liver*", "p1/brainmask*")
    save(tmp_path, "p2/ct", "p2/gtvn*", "p2/primary*", "p3/ct", "p3/seg*", "p3/tumor_core*")
    rows, messages = listed(tmp_path)
    assert rows[1:] == ["case001 p1/ct p1/gtv"]
    assert "p1/liver.nii.gz: another mask" in messages
    assert "p1/brainmask.nii.gz: it outlines the brain" in messages
    assert messages.count("could each be its mask") == 2


def test_the_decathlon_has_all_channels_in_one_file(tmp_path):
    (tmp_path / "dataset.json").write_text(json.dumps({"modality": {"0": "T2", "1": "ADC"}}))
    save_nifti(tmp_path / "imagesTr/a.nii.gz", np.stack([textured(0), textured(1)]))
    save(tmp_path, "labelsTr/a*")
    assert listed(tmp_path)[0] == [
        "id image_t2 volume_t2 image_adc volume_adc mask",
        "case001 imagesTr/a 0 imagesTr/a 1 labelsTr/a",
    ]


@pytest.mark.parametrize("layout", ["p1/{}", "{}/p1"])
def test_visits_follow_the_treatment(layout, tmp_path):
    visits = ["baseline", "day 9", "week2", "month_3", "post-op", "follow-up"]
    for visit in visits:
        save(tmp_path / layout.format(visit), "ct", "mask*")
    rows = csv.DictReader(io.StringIO(chasm("init", "--cases", tmp_path).stdout))
    assert [Path(row["mask"]).parent for row in rows] == [
        tmp_path / layout.format(own) for own in visits
    ]


def test_what_cannot_be_paired_is_named_and_options_settle_it(tmp_path):
    for name in ("p1", "p2", "p3"):
        save(tmp_path / name, "t2", "adc", "mask_anna*")
    save(tmp_path, "p3/mask_ben*", "p4/t2", "p4/adc", "p5/t2", "p5/mask_anna*", "p6/mask_anna*")
    (tmp_path / "p1/t1.nii.gz").write_text("broken")
    rows, messages = listed(tmp_path)
    assert [row[:2] for row in rows] == ["id", "p1", "p2"]
    for reason in (
        "p1/t1.nii.gz: ",
        "p3/mask_anna.nii.gz and p3/mask_ben.nii.gz could each be its mask",
        "p4: no mask goes with it",
        "p5: it has no adc, only t2",
        "p6/mask_anna.nii.gz: it is a mask, and no image",
    ):
        assert reason in messages
    rows, _ = listed(tmp_path, "--mask", "anna", "--channels", "T2")
    assert rows[3:] == ["p3 p3/t2 p3/mask_anna", "p5 p5/t2 p5/mask_anna"]


@pytest.mark.parametrize(
    "dataset",
    [
        {"channel_names": {"0": "ADC", "1": "T2"}, "labels": {"gland": 1, "lesion": 2}},
        {"modality": {"0": "ADC", "1": "T2"}, "labels": {"1": "gland", "2": "lesion"}},
    ],
)
def test_nnunet_gives_channels_the_lesion_and_the_test_set(dataset, tmp_path):
    (tmp_path / "dataset.json").write_text(json.dumps(dataset))
    labels = MASK.copy()
    labels[:, 9:20, 9:20] = 2
    for name, part in (("ct_001", "Tr"), ("ct_002", "Ts")):
        save(tmp_path, f"images{part}/{name}_0000", f"images{part}/{name}_0001")
        save_nifti(tmp_path / f"labels{part}/{name}.nii.gz", labels)
    rows, messages = listed(tmp_path)
    assert rows == [
        "id image_t2 image_adc mask label split",
        "ct_001 imagesTr/ct_001_0001 imagesTr/ct_001_0000 labelsTr/ct_001 2 train",
        "ct_002 imagesTs/ct_002_0001 imagesTs/ct_002_0000 labelsTs/ct_002 2 test",
    ]
    assert "study.split=split" in messages
    (tmp_path / "dataset.json").unlink()
    assert 'masks have the labels "1", "2"' in listed(tmp_path)[1]
    assert listed(tmp_path, "--label", "all")[0][1].endswith(" all train")


def test_visits_are_ordered_and_share_their_patient(tmp_path):
    for visit in ("p1/post", "p1/pre", "p2/visit10", "p2/visit9"):
        save(tmp_path / visit, "ct", "mask*")
    assert [row.split()[:2] + row.split()[3:] for row in listed(tmp_path)[0][1:]] == [
        ["p1_v1", "p1/pre/ct", "p1", "1"],
        ["p1_v2", "p1/post/ct", "p1", "2"],
        ["p2_v1", "p2/visit9/ct", "p2", "1"],
        ["p2_v2", "p2/visit10/ct", "p2", "2"],
    ]


def test_a_dicom_export_is_paired_by_its_uids_and_not_by_its_folders(tmp_path):
    folder = tmp_path / "export"
    for number in (1, 2):
        frame = {"FrameOfReferenceUID": f"1.9.{number}"}
        own = tmp_path / str(number)
        for series, kind in enumerate(["AXIAL", "AXIAL", "LOCALIZER"]):
            uid, types = f"1.{number}.{series}", ["ORIGINAL", "PRIMARY", kind]
            save_series(
                own / uid, textured(number), SeriesInstanceUID=uid, ImageType=types, **frame
            )
        drawn_on = [item(SeriesInstanceUID=f"1.{number}.1")]
        if number == 1:
            contours = [box(2.5, 5, 32.5, 53, z) for z in (0, 3, 6)]
            study = item(RTReferencedSeriesSequence=drawn_on)
            save_rtstruct(
                own / "rs",
                [(1, "BODY", contours), (2, "GTV, primary", contours)],
                ReferencedFrameOfReferenceSequence=[
                    item(RTReferencedStudySequence=[study], **frame)
                ],
            )
        else:
            seg = save_seg(own / "seg", {"anything": MASK})
            edit(
                seg,
                lambda file, more={**frame, "ReferencedSeriesSequence": drawn_on}: file.update(
                    more
                ),
            )
        for place, file in enumerate(sorted(path for path in own.rglob("*") if path.is_file())):
            edit(file, lambda header, name=f"DOE{number}": setattr(header, "PatientID", name))
            folder.mkdir(exist_ok=True)
            file.rename(folder / f"{place}{number}")
    save_rtstruct(folder / "stray", [(1, "GTV", [])], FrameOfReferenceUID="1.9.3")
    done = chasm("init", "--cases", folder)
    (tmp_path / "cohort.csv").write_text(done.stdout)
    rows = read_table(tmp_path / "cohort.csv")
    assert [(row["id"], row["series_ct"], row["label"]) for row in rows] == [
        ("case001", "1.1.1", "GTV, primary"),
        ("case002", "1.2.1", ""),
    ]
    assert "stray: the images that it was drawn on are not here" in done.stderr
    assert done.stderr.count("localizer") == 2
    assert "DOE" not in done.stdout + done.stderr
    printed = chasm("run", tmp_path / "cohort.csv", "--output", tmp_path / "results").stdout
    assert printed.count("2160 voxels") == 2


def test_a_mask_file_goes_with_the_dicom_in_its_folder(tmp_path):
    for number in (1, 2):
        series = tmp_path / f"p{number}/DICOM"
        save_series(series, textured(), SeriesInstanceUID=f"1.{number}")
        for file in series.glob("*/*"):
            edit(file, lambda header: delattr(header, "PatientID"))
        save(series.parent, "mask*")
    assert listed(tmp_path)[0][1:] == ["case001 p1/DICOM p1/mask", "case002 p2/DICOM p2/mask"]


@needs_data
def test_real_folders():
    rows, _ = listed(DATA.resolve() / "sarcoma")
    files = ("CT_image", "MR_T1_image", "PET_image", "CT_mask")
    assert rows[1] == " ".join(["STS_002", *(f"STS_002/{name}" for name in files)])
    rows, _ = listed(DATA.resolve() / "dicom/STS_002")
    assert rows[1:] == ["case001 CT/image MR_T1/image PET/image CT/mask/RS.dcm"]


def test_a_table_of_any_kind_runs_as_its_config_does(tmp_path):
    save(tmp_path / "in", "ct", "mask*")
    book = openpyxl.Workbook()
    for row in (["id", "image", "mask"], ["a", "ct.nii.gz", "mask.nii.gz"]):
        book.active.append(row)
    book.save(tmp_path / "in/cohort.XLSX")
    (tmp_path / "in/cohort.csv").write_text("id;image;mask\r\na;ct.nii.gz;mask.nii.gz", "utf-16")
    (tmp_path / "in/config.txt").write_text('{"cases": "cohort.csv"}')
    for name in ("config.txt", "cohort.csv", "cohort.XLSX"):
        chasm("run", f"in/{name}", "--output", name, cwd=tmp_path)
        assert checksums(tmp_path / name) == checksums(tmp_path / "config.txt")
    assert "case a: ok" in chasm("check", tmp_path / "in/cohort.csv", "--label", 1).stdout


@pytest.mark.parametrize(
    "guess",
    [
        "run 'my $cases/p1/ct.nii.gz' --mask 'my $cases/p1/mask.nii.gz'",
        "run 'my $cases/p1/ct.nii.gz' 'my $cases/p1/mask.nii.gz'",
        "'my $cases/p1/ct.nii.gz' 'my $cases/p1/mask.nii.gz'",
        "run 'my $cases'",
        "'my $cases'",
        "init 'my $cases'",
        "run table.csv",
        "run table.csv results",
        "run 'my $cases/p1/mask.nii.gz' 'my $cases/p1/ct.nii.gz'",
        "table.csv",
        "init --cases table.csv",
    ],
)
def test_a_wrong_first_guess_gets_a_command_that_works(guess, tmp_path):
    save(tmp_path / "my $cases", "p1/ct", "p1/mask*")
    (tmp_path / "table.csv").write_text("image\nmy $cases/p1/ct.nii.gz")
    message = chasm(*shlex.split(guess), cwd=tmp_path, status=2).stderr
    advised = [line.split(" chasm ")[1] for line in message.splitlines() if " chasm " in line]
    assert advised
    for line in advised:
        words, _, file = line.partition(" > ")
        Path(tmp_path, file or "printed").write_text(
            chasm(*shlex.split(words), cwd=tmp_path).stdout
        )
    assert (tmp_path / ("cohort.csv" if guess.startswith("init 'my") else "results")).exists()


def test_an_empty_folder_and_a_misspelt_command(tmp_path):
    assert "holds no case" in chasm("init", "--cases", tmp_path, status=1).stderr
    assert "stability" in chasm("stabilty", status=2).stderr
    assert "without --cases" in chasm("init", "--label", "all", status=2).stderr
