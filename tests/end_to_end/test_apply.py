"""`chasm apply`: a stored model on other cases."""

import json
import re
import shutil

import h5py
import numpy as np
import pytest
from dicom_files import save_series
from harness import (
    case_file,
    chasm,
    checksums,
    load_nifti,
    read_table,
    record_of,
    results,
    save_nifti,
    textured,
)
from PIL import Image

RICH = {
    "preprocess.resample_mm": [1.2, 1.2, None],
    "haralick.levels": {"mode": "bin_count", "count": 16},
    "scaling.smooth_mm": 2,
    "clustering.min_component": 5,
    "extra_features": ["chi_square"],
}


@pytest.mark.parametrize("settings", [{}, RICH, {"scaling.per_case": True}])
def test_apply_gives_a_training_case_its_labels_from_the_model_alone(settings, config, tmp_path):
    chasm("run", config, settings=settings)
    expected = checksums(results(config))
    model = (results(config) / "model.h5").rename(tmp_path / "model.h5")
    shutil.rmtree(results(config))
    result = chasm(
        "apply",
        model,
        "--image",
        tmp_path / "b.nii.gz",
        "--mask",
        tmp_path / "b_mask.nii.gz",
        "--output",
        tmp_path / "new",
    )
    assert checksums(tmp_path / "new") == {
        name: expected[name] for name in ("model.h5", "cases/b/features.h5", "cases/b/habitats.h5")
    }
    assert all("too small" in line for line in result.stderr.splitlines() if "warning" in line)
    assert (tmp_path / "new/report.html").exists()


def test_apply_warns_about_unlike_cases_and_refuses_other_settings(config, tmp_path):
    chasm("run", config)

    def apply(voxels, spacing, **options):
        affine = np.diag([spacing, spacing, 3, 1])
        image = save_nifti(tmp_path / "new.nii", voxels, affine)
        mask = save_nifti(tmp_path / "mask.nii", load_nifti(tmp_path / "a_mask.nii.gz"), affine)
        return chasm(
            "apply",
            results(config) / "model.h5",
            "--image",
            image,
            "--mask",
            mask,
            "--output",
            tmp_path / "new",
            **options,
        ).stderr

    assert "warning" not in apply(textured(7), 1)
    assert "fits the map much worse" in apply(textured(7) * 20 + 500, 1)
    assert "2 x 2 x 3 mm" in apply(textured(7), 2)
    assert '"haralick.window" is 5, which contradicts the model' in apply(
        textured(7), 1, settings={"haralick.window": 5}, status=2
    )
    assert (
        "holds a trained study"
        in chasm("apply", results(config) / "model.h5", config, status=2).stderr
    )


@pytest.mark.parametrize("settings", [{"som.rows": 20}, {"clustering": {"habitats": "auto"}}])
def test_apply_refuses_a_default_that_contradicts_the_model(settings, config, tmp_path):
    chasm("run", config)
    arguments = ("--image", tmp_path / "a.nii.gz", "--output", tmp_path / "new")
    assert (
        "contradicts the model"
        in chasm(
            "apply", results(config) / "model.h5", *arguments, settings=settings, status=2
        ).stderr
    )


def applied(config, *arguments, **options):
    """With the study's model, copied to a place of its own."""
    model = shutil.copy(results(config) / "model.h5", config.parent)
    output = config.parent / "new"
    return chasm("apply", model, *arguments, "--output", output, **options).stderr, output


def case_arguments(folder, name):
    return "--image", folder / f"{name}.nii.gz", "--mask", folder / f"{name}_mask.nii.gz"


def test_a_model_alone_gives_the_studys_columns_and_names(config, tmp_path):
    names = ["calm", "middling", "rough"]
    settings = {"rings_mm": [2], "descriptors": ["statistics"], "clustering.names": names}
    chasm("run", config, settings=settings)
    _, output = applied(config, *case_arguments(tmp_path, "a"))
    assert read_table(output / "habitats.csv")[0] == read_table(results(config) / "habitats.csv")[0]
    assert "middling" in (output / "report.html").read_text()
    with h5py.File(tmp_path / "model.h5") as file:
        notes = json.loads(file.attrs["notes"])
    rows = read_table(results(config) / "habitats.csv")
    assert [own["share"] for own in notes["profile"]] == pytest.approx(
        [np.mean([float(row[f"h{n}_share"]) for row in rows]) for n in (1, 2, 3)]
    )


def test_a_finer_case_is_resampled_to_the_models_grid(config, tmp_path):
    chasm("run", config, settings={"features": ["intensity"]})
    # Each voxel becomes four around its centre, so resampling gives the first image back.
    affine = np.diag([-0.5, -0.5, 3, 1])
    affine[:2, 3] = 0.25
    for part in ("", "_mask"):
        voxels = load_nifti(tmp_path / f"a{part}.nii.gz").repeat(2, 1).repeat(2, 2)
        save_nifti(tmp_path / f"fine{part}.nii.gz", voxels, affine)
    _, output = applied(config, *case_arguments(tmp_path, "fine"))
    assert np.array_equal(
        load_nifti(output / "cases/fine/habitats.nii.gz"),
        load_nifti(results(config) / "cases/a/habitats.nii.gz").repeat(2, 1).repeat(2, 2),
    )


def test_another_modality_is_refused_by_a_model_and_in_a_cohort(tmp_path):
    cases = []
    for seed, modality in enumerate(["CT", "CT", "MR"]):
        save_series(tmp_path / f"s{seed}", textured(seed), Modality=modality)
        cases.append({"id": f"s{seed}", "image": f"s{seed}"})
    config = tmp_path / "config.json"
    keys = {"recipe": "intensity_entropy", "output": "results", "study": {"skip_failed": True}}
    config.write_text(json.dumps({"cases": cases, **keys}))
    refusal = "case s2: its image has the modality MR, and that of the .* has CT"
    assert re.search(refusal, chasm("run", config, status=1).stderr)
    assert re.search(refusal, applied(config, "--image", tmp_path / "s2", status=1)[0])
    accepted = {"accept": "other_modality"}
    _, output = applied(config, "--image", tmp_path / "s2", settings=accepted)
    assert read_table(output / "habitats.csv")[0]["accepted"] == "other_modality"


@pytest.mark.parametrize(
    "arguments", [("--recipe", "two_step"), ("--set", "study.design=per_case")]
)
def test_a_key_that_apply_cannot_honour_is_refused(arguments, config, tmp_path):
    chasm("run", config)
    errors, output = applied(config, *case_arguments(tmp_path, "a"), *arguments, status=2)
    assert "; remove the " in errors
    assert not output.exists()


def test_cases_that_the_model_was_trained_on_are_marked(config):
    cases = json.loads(config.read_text())["cases"]
    chasm("run", config, settings={"cases": cases[:2]})
    _, output = applied(config, config)
    marks = {name: own.get("trained_on", False) for name, own in record_of(output)["cases"].items()}
    assert marks == {"a": True, "b": True, "c": False}
    assert (output / "report.html").read_text().count('"trained_on":true') == 2


def test_a_model_of_masked_lesions_refuses_a_whole_image(config, tmp_path):
    chasm("run", config)
    assert "no_mask" in applied(config, "--image", tmp_path / "a.nii.gz", status=1)[0]


def grid_of(output):
    with h5py.File(case_file(output, "features.h5")) as file:
        return list(file["grid"].attrs["spacing"])


def applied_at(spacing, trained_on, folder):
    settings = {"recipe": "intensity_entropy"}
    chasm("run", "--image", trained_on, "--output", folder / "results", settings=settings)
    image = save_nifti(folder / "new.nii", textured(1), np.diag([*spacing, 1]))
    return grid_of(applied(folder / "config.json", "--image", image)[1])


def test_each_axis_of_a_slice_gets_its_own_trained_spacing(tmp_path):
    image = save_nifti(tmp_path / "a.nii", textured(), np.diag([0.5, 1, 3, 1]))
    assert applied_at([0.25, 0.5, 3], image, tmp_path) == [0.5, 1, 3]


def test_a_model_of_pictures_has_no_grid_to_resample_to(tmp_path):
    Image.fromarray((textured()[0] + 128).clip(0, 255).astype(np.uint8)).save(tmp_path / "a.png")
    assert applied_at([0.25, 0.25, 3], tmp_path / "a.png", tmp_path) == [0.25, 0.25, 3]


def test_a_files_name_tells_mr_from_ct(tmp_path):
    ct, mr = (save_nifti(tmp_path / f"{name}_image.nii", textured()) for name in ("CT", "MR_T1"))
    chasm("run", "--image", ct, "--output", tmp_path / "results", "--recipe", "intensity_entropy")
    assert "other_modality" in applied(tmp_path / "config.json", "--image", mr, status=1)[0]
