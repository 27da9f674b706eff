import json

import nibabel
import numpy as np
import pytest
from harness import (
    SMALL_MAP,
    chasm,
    load_nifti,
    read,
    read_table,
    run_image,
    save_nifti,
    textured,
    voxels_of,
    write_study,
)
from PIL import Image

AFFINE = np.array([[0.48, -0.64, 0, 11], [0.64, 0.48, 0, -7], [0, 0, -3, 5], [0, 0, 0, 1]])
MASK = np.zeros((3, 30, 36), np.uint8)
MASK[1:, 4:25, 3:33] = 1


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    run_image(
        save_nifti(folder / "a.nii", textured(), AFFINE),
        folder,
        mask=save_nifti(folder / "m.nii", MASK, AFFINE),
        settings={**SMALL_MAP, "haralick.keep_directions": True},
    )
    return folder


def export(study, kind, output, *arguments):
    return chasm(
        "export", study / f"cases/a/{kind}.h5", "--output", output, *arguments
    ).stdout.split()


def test_maps_read_back_with_the_inputs_geometry(study, tmp_path):
    assert len(export(study, "features", tmp_path, "--features", "contrast,sum_entropy")) == 2
    assert len(export(study, "directions", tmp_path, "--features", "contrast")) == 4
    export(study, "habitats", tmp_path)
    for name, values, outside in (
        ("contrast", read(study / "cases/a/features.h5", "features")[:, 4], np.nan),
        ("bmu", read(study / "cases/a/habitats.h5", "bmu"), -1),
    ):
        expected = np.full(MASK.shape, outside, values.dtype)
        expected[MASK > 0] = values
        assert np.array_equal(load_nifti(tmp_path / f"{name}.nii.gz"), expected, equal_nan=True)
        assert np.allclose(nibabel.load(tmp_path / f"{name}.nii.gz").affine, AFFINE, atol=1e-5)
    assert (
        'did you mean "contrast"'
        in chasm(
            "export",
            study / "cases/a/features.h5",
            "--output",
            tmp_path,
            "--features",
            "contrst",
            status=2,
        ).stderr
    )


def test_a_slicer_segmentation_has_names_colors_and_the_geometry(study, tmp_path):
    export(study, "habitats", tmp_path, "--format", "nrrd")
    assert (
        b"Segment0_Color:=0.000000 0.447059 0.698039"
        in (tmp_path / "habitats.seg.nrrd").read_bytes()
    )
    found = voxels_of(
        study / "a.nii",
        tmp_path / "out",
        "--label",
        "habitat 2",
        mask=tmp_path / "habitats.seg.nrrd",
    )
    assert np.array_equal(
        found.region, np.flatnonzero(load_nifti(study / "cases/a/habitats.nii.gz") == 2)
    )
    assert "warning" not in found.messages


def test_pictures_use_the_reports_palette(study, tmp_path):
    assert len(export(study, "habitats", tmp_path, "--format", "png")) == 4
    first = load_nifti(study / "cases/a/habitats.nii.gz")[1] == 1
    assert np.array_equal(
        (np.array(Image.open(tmp_path / "habitats_z0001.png")) == (0, 0x72, 0xB2)).all(-1), first
    )
    assert '"palette":[null,"#0072b2"' in (study / "report.html").read_text()
    export(study, "features", tmp_path, "--format", "png", "--features", "contrast")
    assert np.array_equal(np.array(Image.open(tmp_path / "contrast_z0002.png")) > 0, MASK[2] > 0)


def test_tables_have_a_row_for_each_voxel_or_unit(study, tmp_path):
    export(study, "features", tmp_path, "--format", "csv")
    export(study, "habitats", tmp_path, "--format", "csv")
    rows = read_table(tmp_path / "features.csv")
    assert np.array_equal(
        np.float32([row["contrast"] for row in rows]),
        read(study / "cases/a/features.h5", "features")[:, 4],
    )
    assert np.allclose(
        [float(rows[0][axis]) for axis in ("x_mm", "y_mm", "z_mm")],
        (AFFINE @ (3, 4, 1, 1))[:3] * (-1, -1, 1),
    )
    assert [int(row["habitat"]) for row in read_table(tmp_path / "voxels.csv")] == load_nifti(
        study / "cases/a/habitats.nii.gz"
    )[MASK > 0].tolist()
    chasm("export", study / "model.h5", "--output", tmp_path)
    assert sum(int(row["hits"]) for row in read_table(tmp_path / "units.csv")) == MASK.sum()


def test_inspect_gives_statistics_and_sizes(study):
    found = {
        facts["kind"]: facts
        for facts in json.loads(chasm("inspect", study, "--json").stdout)["artifacts"]
    }
    contrast = read(study / "cases/a/features.h5", "features")[:, 4].astype(float)
    assert found["features"]["features"][4] == pytest.approx(
        {
            "name": "contrast",
            "min": contrast.min(),
            "max": contrast.max(),
            "mean": contrast.mean(),
            "sd": contrast.std(),
            "missing": 0,
        }
    )
    assert (
        found["habitats"]["habitat_voxels"]
        == found["model"]["habitat_voxels"]
        == np.bincount(load_nifti(study / "cases/a/habitats.nii.gz").ravel())[1:].tolist()
    )
    assert found["som"]["shapes"]["/weights"] == [5, 6, 16]
    assert (
        "36 x 30 x 3 voxels of 0.8 x 0.8 x 3 mm"
        in chasm("inspect", study / "cases/a/features.h5").stdout
    )
    assert "a.nii" in chasm("inspect", study / "a.nii", status=1).stderr


def test_the_report_is_written_again_from_the_artifacts(study):
    page = (study / "report.html").read_bytes()
    (study / "report.html").unlink()
    chasm("report", study)
    assert (study / "report.html").read_bytes() == page


@pytest.mark.parametrize("kind", ["nifti", "png", "csv"])
def test_a_study_gives_each_cases_files(kind, tmp_path):
    chasm("run", write_study(tmp_path))
    options = ["--format", kind, "--features", "contrast"]
    written = chasm("export", tmp_path / "results", "--output", tmp_path / "all", *options).stdout
    assert len(set(written.split())) == len(written.split())
    export(tmp_path / "results", "features", tmp_path / "a", *options)
    export(tmp_path / "results", "habitats", tmp_path / "a", *options[:2])
    whole, alone = (
        {path.name: path.read_bytes() for path in own.iterdir()}
        for own in (tmp_path / "all/a", tmp_path / "a")
    )
    assert whole == alone
    assert {path.name for path in (tmp_path / "all/b").iterdir()} == set(alone)
