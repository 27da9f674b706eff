"""`chasm apply`: a stored model on other cases."""

import shutil

import numpy as np
import pytest
from harness import chasm, checksums, results, save_nifti, textured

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
    assert "warning" not in result.stderr
    assert (tmp_path / "new/report.html").exists()


def test_apply_warns_about_unlike_cases_and_refuses_other_settings(config, tmp_path):
    chasm("run", config)

    def apply(voxels, spacing, **options):
        image = save_nifti(tmp_path / "new.nii", voxels, np.diag([spacing, spacing, 3, 1]))
        return chasm(
            "apply",
            results(config) / "model.h5",
            "--image",
            image,
            "--output",
            tmp_path / "new",
            **options,
        ).stderr

    assert "warning" not in apply(textured(7), 1)
    assert "fits the map much worse" in apply(textured(7) * 20 + 500, 1)
    assert "spacing of 2 x 2 x 3 mm" in apply(textured(7), 2)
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
