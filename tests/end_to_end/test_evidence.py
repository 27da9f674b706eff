"""What a reviewer is shown: each habitat's values, the guides to columns and counts, stability."""

import json

import numpy as np
import pytest
from harness import SMALL_MAP, chasm, read, read_table, record_of, save_nifti, textured, write_study
from scipy import ndimage
from sklearn import metrics
from test_recipes import SHAPE, labels_in, lesion, study_of


def summary_in(folder):
    return json.loads((folder / "results/stability/summary.json").read_text())


def test_each_channels_values_in_its_own_unit(tmp_path):
    channels = {
        "ct": lesion(0),
        "pet": (5 + lesion(1) / 17).astype(np.float32),
        "adc": lesion(2) + 900,
    }
    own = {"adc": {"unit": "um2/s", "preprocess": {"normalize": "zscore"}}}
    chasm(
        "run",
        study_of(tmp_path, {"a": channels}, recipe="coherent", channels=own),
        settings=SMALL_MAP,
    )
    (row,) = read_table(tmp_path / "results/habitats.csv")
    guide = {line["column"]: line for line in read_table(tmp_path / "results/columns.csv")}
    assert set(guide) == {*row, *read_table(tmp_path / "results/lesions.csv")[0]}
    assert all(line["meaning"] and not line["icc"] for line in guide.values())
    labels = labels_in(tmp_path / "results", "a")
    for (name, image), unit in zip(channels.items(), ("HU", "SUV", "um2/s"), strict=True):
        for habitat in (1, 2, 3):
            values = image[labels == habitat].astype(float)
            columns = [
                f"h{habitat}_{name}_{part}" for part in ("mean", "sd", "median", "p10", "p90")
            ]
            expected = [values.mean(), values.std(), *np.percentile(values, [50, 10, 90])]
            assert [float(row[column]) for column in columns] == pytest.approx(expected)
            assert {guide[column]["unit"] for column in columns} == {unit}


def test_a_users_own_columns_file_stays(tmp_path):
    config = write_study(tmp_path)
    chasm("run", config)
    (tmp_path / "results/columns.csv").write_text("mine")
    assert "chasm did not write it" in chasm("run", config).stderr
    assert (tmp_path / "results/columns.csv").read_text() == "mine"


def test_the_count_indices_are_scikit_learns(tmp_path):
    config = write_study(tmp_path)
    chasm("run", config, settings={"clustering.habitats": "auto"})
    rows = read_table(tmp_path / "results/habitat_counts.csv")
    assert [int(row["habitats"]) for row in rows] == list(range(2, 11))
    curve = read(tmp_path / "results/model.h5", "habitat_count_curve")
    assert [float(row["separation"]) for row in rows[: len(curve)]] == pytest.approx(curve[:, 1])
    for count in (2, 5):
        chasm("run", config, settings={"clustering.habitats": count})
        weights, hits, habitats = (
            read(tmp_path / "results/model.h5", name)
            for name in ("weights", "hits", "unit_habitat")
        )
        points = np.repeat(weights.reshape(hits.size, -1).astype(float), hits.ravel(), 0)
        for name in ("silhouette", "calinski_harabasz", "davies_bouldin"):
            expected = getattr(metrics, f"{name}_score")(points, np.repeat(habitats, hits.ravel()))
            assert float(rows[count - 2][name]) == pytest.approx(expected, rel=1e-5)
    assert not (tmp_path / "results/habitat_counts.csv").exists()


def test_auto_warns_under_coherent(tmp_path):
    chasm(
        "run",
        study_of(tmp_path, {"a": lesion(0)}, recipe="coherent"),
        settings={**SMALL_MAP, "clustering.habitats": "auto"},
    )
    assert "often misses the true number" in str(record_of(tmp_path / "results")["warnings"])


@pytest.mark.parametrize("design", ["cohort", "per_case"])
def test_the_split_test_equals_runs_on_the_two_halves(design, tmp_path):
    images = {"a": lesion(0), "b": lesion(1)}
    settings = {**SMALL_MAP, "study.design": design}
    printed = chasm(
        "stability",
        study_of(tmp_path, images, recipe="coherent"),
        "--repeats",
        1,
        settings=settings,
    ).stdout
    for half in (0, 1):
        folder = tmp_path / str(half)
        config = study_of(folder, images, recipe="coherent")
        for name, image in images.items():
            save_nifti(folder / f"{name}.nii", image[half::2], np.diag([-1, -1, 6, 1]))
        chasm("run", config, settings=settings)
    rows = read_table(tmp_path / "results/stability/cases.csv")
    for row in rows:
        expected = metrics.adjusted_rand_score(
            *(labels_in(tmp_path / f"{half}/results", row["id"]).ravel() for half in (0, 1))
        )
        assert float(row["split_ari"]) == pytest.approx(expected, abs=1e-5)
        assert float(row["split_ari_matched_noise"]) < 0.15
    assert summary_in(tmp_path)["split"]["median_adjusted_rand_index"] == pytest.approx(
        np.median([float(row["split_ari"]) for row in rows]), abs=1e-5
    )
    assert "are in the tissue" in printed
    counts = read_table(tmp_path / "results/habitat_counts.csv")
    assert float(counts[1]["split_ari"]) > float(counts[-1]["split_ari"]) + 0.2


@pytest.mark.parametrize(
    ("across", "reading"), [(0, "little better than noise"), (2.5, "share too much of their noise")]
)
def test_noise_does_not_pass_the_split_test(across, reading, tmp_path):
    noise = ndimage.gaussian_filter(
        np.random.default_rng(0).normal(0, 90, (12, *SHAPE[1:])), (across, 0.7, 0.7)
    )
    config = study_of(tmp_path, {"a": noise.astype(np.int16)}, recipe="coherent")
    assert reading in chasm("stability", config, "--repeats", 1, settings=SMALL_MAP).stdout


def test_one_slice_cannot_be_split(tmp_path):
    config = study_of(tmp_path, {"a": lesion(0)[:1]}, recipe="coherent")
    assert (
        "split: not measured"
        in chasm("stability", config, "--repeats", 1, settings=SMALL_MAP).stdout
    )
    assert (
        "split"
        not in chasm(
            "stability", config, "--repeats", 1, settings={**SMALL_MAP, "stability.split": False}
        ).stderr
    )


def test_noise_goes_by_channel(tmp_path):
    noise = np.random.default_rng(0).normal(size=(2, 4, 50, 50)).astype(np.float32)
    config = study_of(
        tmp_path,
        {"a": {"ct": 20 * noise[0], "pet": noise[1] / 2}},
        features=["intensity"],
        stability={"split": False, "shift": 0, "repeats": 1},
    )
    # Noise of deviation d on values of deviation s leaves an ICC of 1 - d²/(2s² + d²).
    for wanted, shares in (({"PET": 0.25, "ct": 0}, [0, 0.5]), ("auto", [0.1, 0.1])):
        chasm("stability", config, settings={**SMALL_MAP, "stability.noise": wanted})
        losses = [
            1 - float(row["icc"]) for row in read_table(tmp_path / "results/stability/features.csv")
        ]
        assert losses == pytest.approx([share**2 / (2 + share**2) for share in shares], rel=0.12)
    assert (
        "under their names"
        in chasm("stability", config, settings={"stability.noise": {"ct": 1}}, status=2).stderr
    )


def test_each_columns_icc_is_of_matched_habitats(tmp_path):
    """Two habitats of one size swap their numbers under noise, and keep their voxels."""
    bright = np.indices((2, 20, 20))[2] >= 10
    images = {
        f"p{n}": (1000 * bright + 3 * n + textured(n, bright.shape) / 50).astype(np.float32)
        for n in range(8)
    }
    config = study_of(tmp_path, images, features=["intensity"], study={"design": "per_case"})
    chasm(
        "stability",
        config,
        "--noise",
        5,
        "--shift",
        0,
        "--repeats",
        2,
        settings={**SMALL_MAP, "som.init": "samples", "clustering.habitats": 2},
    )
    guide = {row["column"]: row for row in read_table(tmp_path / "results/columns.csv")}
    assert float(guide["h1_mean"]["icc"]) > 0.99
    assert float(guide["h1_sd"]["icc"]) < 0
    assert (guide["h1_mean"]["icc_noise"], guide["h1_mean"]["icc_shift"]) == (
        guide["h1_mean"]["icc"],
        "",
    )
    assert guide["h1_share"]["icc"] == ""


def test_apply_keeps_names_and_units(tmp_path):
    config = study_of(tmp_path, {"a": {"pet": lesion(0)}}, recipe="coherent")
    captions = {"clustering.names": ["x", "y", "z"], "channels.pet.unit": "g/ml"}
    chasm("run", config, settings={**SMALL_MAP, **captions})
    chasm("apply", tmp_path / "results/model.h5", config, "--output", tmp_path / "test")
    assert read_table(tmp_path / "test/columns.csv") == read_table(tmp_path / "results/columns.csv")


def test_a_draw_that_cannot_be_fitted_is_replaced(tmp_path):
    config = study_of(tmp_path, {"a": textured(), "b": 0 * textured()}, features=["intensity"])
    settings = {**SMALL_MAP, "stability": {"noise": 0, "shift": 0, "repeats": 12, "split": False}}
    assert "is replaced" in chasm("stability", config, settings=settings).stderr
    assert len(summary_in(tmp_path)["perturbations"]["cases"]["repeats"]) == 12
