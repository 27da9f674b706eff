"""What earlier releases computed and stored. tests/releases/N was written by format N's release."""

import json
import re
import shutil
import subprocess

import h5py
import numpy as np
import pytest
from golden import GOLDEN, STUDIES, run_study, unannounced_changes
from harness import (
    ROOT,
    chasm,
    load_nifti,
    needs_data,
    read,
    read_table,
    record_of,
    save_nifti,
    textured,
)

PINNED = json.loads(GOLDEN.read_text())


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if STUDIES[name] else needs_data) for name in STUDIES]
)
def test_bits_change_only_with_a_revision(name, tmp_path):
    found = run_study(name, tmp_path)
    assert unannounced_changes(found, PINNED[name]) == [], "raise the revision of what makes them"
    assert found == PINNED[name], "record the new revision with ./run golden"


def test_other_bits_under_an_old_fingerprint_are_noticed():
    pinned = {"a.h5": "bits print", "b.h5": "more other"}
    assert unannounced_changes({"a.h5": "new print", "b.h5": "new revised"}, pinned) == ["a.h5"]


@pytest.fixture
def study(tmp_path):
    return shutil.copytree(ROOT / "tests/releases/1/study", tmp_path / "study")


def test_a_stored_study_opens(study):
    inspection = json.loads(chasm("inspect", study / "results", "--json").stdout)
    assert [facts["intact"] for facts in inspection["artifacts"]] == [True] * 8
    tables = [(study / f"results/{name}.csv") for name in ("habitats", "lesions")]
    stored = [read_table(path) for path in tables]
    for path in tables:
        path.unlink()
    chasm("report", study / "results")
    for path, rows in zip(tables, stored, strict=True):
        assert all(
            old.items() <= new.items() for old, new in zip(rows, read_table(path), strict=True)
        )


def require_stored_results(stored, output):
    """Fingerprints change with revisions. What a user sees does not."""
    for name in ("a/features.h5", "a/habitats.h5", "b/features.h5", "b/habitats.h5"):
        dataset = "features" if "features" in name else "labels"
        old, new = (read(folder / "cases" / name, dataset) for folder in (stored, output))
        assert np.array_equal(old, new, equal_nan=True)
    for old, new in zip(
        *(read_table(own / "habitats.csv") for own in (stored, output)), strict=True
    ):
        assert {name: new[name] for name in old if old[name]} == {
            name: cell for name, cell in old.items() if cell
        }


def test_a_stored_study_runs_again_in_its_folder(study):
    stored = shutil.copytree(study / "results", study / "stored")
    chasm("run", "config.json", cwd=study)
    # It draws its samples anew, so only the features are the same.
    features = [
        read(own / "cases/a/features.h5", "features") for own in (stored, study / "results")
    ]
    assert np.array_equal(*features, equal_nan=True)
    assert chasm("run", study / "config.json").stderr.count("up to date") == 9
    assert (study / "results/model.kept-1.h5").read_bytes() == (stored / "model.h5").read_bytes()
    chasm("inspect", study / "results")
    assert (stored / "habitats.csv").read_bytes() in [
        path.read_bytes() for path in (study / "results").glob("habitats*.csv")
    ]


def test_the_report_of_a_stored_study_names_no_file(study):
    assert any(".nii.gz" in text for text in record_of(study / "results")["warnings"])
    chasm("report", study / "results")
    assert not re.search(r"[ab]_(ct|pet|mask)\.nii", (study / "results/report.html").read_text())


def test_a_stored_model_applies(study):
    chasm("apply", study / "results/model.h5", study / "config.json", "--output", study / "new")
    require_stored_results(study / "results", study / "new")


RECIPES = [
    "classic",
    "coherent",
    "paper",
    "intensity_entropy",
    "two_step",
    "voxel_radiomics",
    "mixture",
]


@pytest.fixture
def recipes(tmp_path):
    """For each name in RECIPES, a config and the folder that format 1's release made of it."""
    subprocess.run(
        ["tar", "xf", ROOT / "tests/releases/1/recipes.tar.xz"], cwd=tmp_path, check=True
    )
    return tmp_path


@pytest.mark.parametrize("name", RECIPES)
def test_a_stored_study_of_each_recipe_opens_whole(name, recipes):
    inspection = json.loads(chasm("inspect", recipes / name, "--json").stdout)
    assert {facts["intact"] for facts in inspection["artifacts"]} == {True}
    stored = read_table(recipes / name / "habitats.csv")
    (recipes / name / "habitats.csv").unlink()
    chasm("report", recipes / name)
    for old, new in zip(stored, read_table(recipes / name / "habitats.csv"), strict=True):
        assert old.items() <= new.items()
    chasm("export", recipes / name, "--output", recipes / "exported")
    assert list((recipes / "exported").rglob("*.nii.gz"))


@pytest.mark.parametrize("name", RECIPES)
def test_a_stored_model_of_each_recipe_gives_its_labels_alone(name, recipes):
    stored = recipes / name / "cases/b"
    model = shutil.copy(
        stored / "model.h5" if name == "paper" else recipes / name / "model.h5", recipes
    )
    cases = json.loads((recipes / f"{name}.json").read_text())["cases"]
    (recipes / "new.json").write_text(json.dumps({"cases": cases, "output": "new"}))
    chasm("apply", model, recipes / "new.json")
    assert np.array_equal(
        *(load_nifti(own / "habitats.nii.gz") for own in (stored, recipes / "new/cases/b"))
    )


@pytest.mark.parametrize("name", RECIPES)
def test_a_stored_config_of_each_recipe_runs_again_in_its_folder(name, recipes):
    features = recipes / name / "cases/a/features.h5"
    stored = read(features, "features")
    labels = read(features.with_name("habitats.h5"), "labels")
    chasm("run", recipes / f"{name}.json")
    assert np.array_equal(read(features, "features"), stored, equal_nan=True)
    # A mixture now takes more rounds.
    assert name == "mixture" or np.array_equal(
        read(features.with_name("habitats.h5"), "labels"), labels
    )
    with h5py.File(features) as file:
        assert file.attrs["chasm_format"] == 2


def test_a_stored_model_keeps_its_windows_in_the_files_plane(recipes):
    for name, affine in (("a", np.eye(4)), ("b", np.eye(4)[[2, 0, 1, 3]])):
        image = save_nifti(recipes / f"{name}.nii", textured(), affine)
        chasm("apply", recipes / "classic/model.h5", "--image", image, "--output", recipes / name)
    assert np.array_equal(*(read(recipes / n / f"cases/{n}/habitats.h5", "labels") for n in "ab"))
