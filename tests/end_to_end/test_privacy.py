"""Marked text is planted wherever it can enter, and sought in all that gets shared."""

import base64
import gzip
import json
import re
import socket

import numpy as np
import pytest
from dicom_files import box, edit, save_rtstruct, save_seg, save_series, save_slice
from harness import chasm, read_table, run_image, save_nifti, textured, write_study
from scipy import ndimage

# Too long to turn up in base64 by chance.
MARK = "ZQXJKVWYQ"
IMAGE = textured(0, (4, 30, 36))
TABLES = {"habitats.csv", "lesions.csv", "carried.csv"}


def unpacked(path):
    content = path.read_bytes()
    if content.startswith(b"\x1f\x8b"):
        return gzip.decompress(content)
    blocks = re.findall(rb"H4sI[A-Za-z0-9+/]+=*", content) if path.suffix == ".html" else []
    return content + b"".join(gzip.decompress(base64.b64decode(block)) for block in blocks)


def files_with(text, output):
    return {
        path.name
        for path in output.rglob("*")
        if path.is_file() and text.lower().encode() in unpacked(path).lower()
    }


def page_data(output):
    text = (output / "report.html").read_text()
    return json.JSONDecoder().raw_decode(text[text.index('{"labels_digest"') :])[0]


def marked_series(folder, **attributes):
    save_series(folder, IMAGE, **attributes)

    def mark(dataset):
        dataset.PatientName = dataset.PatientID = dataset.SeriesDescription = MARK

    for path in folder.rglob("IM*"):
        edit(path, mark)
        path.rename(path.with_name(MARK + path.name))
    return folder


def marked_cases(folder):
    """Each is an image and a mask, and most fail or warn in a way that quotes their files."""
    sound = marked_series(folder / f"{MARK} Jane")
    contours = [box(3.5, 3, 30.5, 51, 3 * z) for z in range(4)]
    names = [(1, f'{MARK} "GTV"', contours), (2, f"Dr {MARK}", contours[:1])]
    structures = save_rtstruct(folder / f"RS.{MARK}.dcm", names)
    segments = save_seg(folder / f"{MARK}.seg", {MARK: IMAGE > 0, MARK + "2": IMAGE < 0})
    edit(structures, lambda dataset: setattr(dataset, "PatientID", MARK))
    mask = save_nifti(
        folder / f"{MARK}.nii", np.ones(IMAGE.shape, np.uint8), np.diag([-1.0, -2, 3, 1])
    )
    two = marked_series(folder / f"two{MARK}")
    save_slice(two / f"{MARK}.dcm", IMAGE[0], (0, 0, 0), SeriesInstanceUID="1.2.77.19570312")
    stump = marked_series(folder / f"stump{MARK}")
    (stump / f"{MARK}.blank").write_bytes(bytes(200))
    gap = marked_series(folder / f"gap{MARK}")
    next(gap.glob("part1/*IM7")).unlink()
    units = marked_series(folder / "units", Modality="PT", Units=MARK)
    header = "NRRD0004\ntype: short\ndimension: 2\nsizes: 2 2\nencoding: ascii\n"
    (folder / "unit.nrrd").write_text(
        header + f'spacings: 1 1\nunits: "{MARK}" "{MARK}"\n\n1 2 3 4'
    )
    (folder / "broken.nrrd").write_text(header + f"{MARK}: {MARK}\n\n1 2 3 4")
    return [
        (sound, structures, 1),
        (stump, mask, ""),
        (sound, structures, ""),
        (sound, structures, MARK + "?"),
        (sound, segments, ""),
        *((image, mask, "") for image in (two, gap, units, folder / f"no {MARK}.nii")),
        *((folder / name, mask, "") for name in ("unit.nrrd", "broken.nrrd")),
    ]


@pytest.mark.parametrize("threads", [1, 2])
def test_no_marked_text_leaves_but_in_the_tables(threads, tmp_path):
    folder = tmp_path / f"{MARK} home"
    rows = [
        f"c{number:02},{image.name},{mask.name},{label},{MARK} {number % 2}\n"
        for number, (image, mask, label) in enumerate(marked_cases(folder))
    ]
    (folder / "cohort.csv").write_text("id,image,mask,label,name\n" + "".join(rows))
    keys = {"study": {"skip_failed": True}, "stability": {"repeats": 1}, "threads": threads}
    write_study(folder, cases="cohort.csv", **keys)
    for command in ("run", "run", "stability"):
        printed = chasm(command, "config.json", cwd=folder, status=1).stderr
        assert f'"Dr {MARK}"' in printed
        assert "19570312" in printed
        assert files_with(MARK, folder / "results") == TABLES
    chasm("report", folder / "results")
    assert files_with(MARK, folder / "results") == TABLES
    assert files_with("19570312", folder / "results") == set()
    assert f'"{socket.gethostname()}"' not in (folder / "results/run.json").read_text()
    assert [row["name"] for row in read_table(folder / "results/habitats.csv")] == [
        f"{MARK} 0",
        f"{MARK} 1",
    ]
    errors = {case["id"]: case["error"] for case in page_data(folder / "results")["failed"]}
    assert len(errors) == 9
    assert errors["c02"].startswith('mask: it has the labels 1 "...", 2 "..."; choose')


def test_an_id_from_a_files_name_stays_out_of_the_report_and_the_model(tmp_path):
    image = marked_series(tmp_path / MARK)
    (image / "blank").write_bytes(bytes(200))
    mask = save_nifti(
        tmp_path / "mask.nii", (IMAGE > -9).astype(np.uint8), np.diag([-1.0, -2, 3, 1])
    )
    options = ["--image", image, "--mask", mask, "--output", tmp_path / "out"]
    chasm(
        "stability",
        *options,
        settings={"stability.repeats": 1, "recipe": "classic", "som.epochs": 3},
    )
    assert not files_with(MARK, tmp_path / "out") & {"report.html", "model.h5", "som.h5"}
    assert page_data(tmp_path / "out")["warnings"][0].startswith("case 1: image: ")


def test_the_report_groups_only_by_the_columns_asked_for(tmp_path):
    config = write_study(tmp_path, cases="cohort.csv")
    rows = "".join(f"{id_},{id_}.nii.gz,{MARK},=arm {id_}\n" for id_ in "ab")
    (tmp_path / "cohort.csv").write_text("id,image,name,Arm\n" + rows)
    chasm("run", config, settings={"report.groups": ["arm"]})
    for _ in range(2):
        assert page_data(tmp_path / "results")["groups"] == {"Arm": ["=arm a", "=arm b"]}
        chasm("report", tmp_path / "results")
    assert "Arm" in chasm("run", config, settings={"report.groups": ["arms"]}, status=2).stderr


def pictured(output):
    """Where the first case's picture has a value, and its first voxel."""
    pictures = page_data(output)["cases"][0].get("pictures")
    if pictures is None:
        return None
    (piece,) = pictures["pieces"]
    packed = gzip.decompress(base64.b64decode(piece["images"][0]["packed"]))
    low, high = np.frombuffer(packed, np.uint8).astype(int).reshape(2, -1)
    folded = low + 256 * high
    steps = np.cumsum(np.where(folded & 1, ~(folded >> 1), folded >> 1)) % 65536
    shown = np.zeros((12, 60, 60), bool)
    place = [
        slice(start, start + size)
        for start, size in zip(pictures["start"], piece["size"], strict=False)
    ]
    shown[tuple(place[::-1])] = steps.reshape(piece["size"][::-1]) > 0
    return shown


@pytest.mark.parametrize("resample_mm", [None, [1.5, 1.5, 1.5]])
def test_pictures_end_5_mm_from_the_region(resample_mm, tmp_path):
    image = save_nifti(tmp_path / "image.nii", textured(0, (12, 60, 60)))
    z, y, x = np.ogrid[:12, :60, :60]
    ball = 9 * (z - 6) ** 2 + (y - 30) ** 2 + (x - 30) ** 2 < 80
    mask = save_nifti(tmp_path / "mask.nii", ball.astype(np.uint8))
    settings = {"som.epochs": 3, "preprocess.resample_mm": resample_mm}
    run_image(image, tmp_path / "out", mask=mask, settings=settings)
    near = ndimage.distance_transform_edt(~ball, (3, 1, 1)) <= 5
    assert (pictured(tmp_path / "out") == near).all()


@pytest.mark.parametrize("flag", [None, "BurnedInAnnotation", "RecognizableVisualFeatures"])
def test_a_scan_that_may_identify_is_pictured_only_when_asked(flag, tmp_path):
    image = save_series(tmp_path / "series", IMAGE, **({flag: "YES"} if flag else {}))
    mask = save_nifti(
        tmp_path / "mask.nii", (IMAGE > -9).astype(np.uint8), np.diag([-1.0, -2, 3, 1])
    )
    options = {"mask": mask if flag else None}
    run_image(image, tmp_path / "out", settings={"som.epochs": 3}, **options)
    for _ in range(2):
        assert pictured(tmp_path / "out") is None
        chasm("report", tmp_path / "out")
    run_image(
        image, tmp_path / "out", settings={"som.epochs": 3, "report.pictures": "wide"}, **options
    )
    assert pictured(tmp_path / "out").sum() == IMAGE.size


def test_paths_that_are_typed_stay_out_too(tmp_path):
    image = save_nifti(tmp_path / f"{MARK}/scan.nii", IMAGE)
    mask = save_nifti(tmp_path / f"{MARK}.nii", (IMAGE < 99).astype(np.uint8))
    run_image(image, tmp_path / "out", "--id", "x", "--recipe", "coherent", mask=mask)
    assert files_with(MARK, tmp_path / "out") == set()
