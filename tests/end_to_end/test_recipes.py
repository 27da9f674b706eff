"""Recipes, and the keys that `coherent` is made of."""

import json

import numpy as np
import pytest
from harness import (
    ROOT,
    SMALL_MAP,
    adjusted_rand_index,
    case_file,
    chasm,
    checksums,
    load_nifti,
    read,
    read_table,
    record_of,
    run_image,
    save_nifti,
    textured,
    write_study,
)
from scipy import ndimage

SHAPE = (6, 60, 60)
TRUTH = 1 + np.indices(SHAPE)[2] // 20


def lesion(seed):
    """Three bands: plain, darker and rougher."""
    noise = np.random.default_rng(seed).normal(size=SHAPE)
    return np.round(np.choose(TRUTH - 1, [10 * noise, 10 * noise - 20, 22 * noise])).astype(
        np.int16
    )


def study_of(folder, images, **config):
    """`images` has each case's image, or its channels by name."""
    cases = []
    for name, own in images.items():
        if isinstance(own, dict):
            cases.append(
                {
                    "id": name,
                    "images": {
                        channel: str(save_nifti(folder / f"{name}_{channel}.nii", values))
                        for channel, values in own.items()
                    },
                }
            )
        else:
            cases.append({"id": name, "image": str(save_nifti(folder / f"{name}.nii", own))})
    (folder / "config.json").write_text(json.dumps({"cases": cases, "output": "results", **config}))
    return folder / "config.json"


def labels_in(results, case):
    return load_nifti(results / f"cases/{case}/habitats.nii.gz")


@pytest.mark.parametrize("recipe", ["classic", "coherent", "paper"])
def test_a_recipe_is_only_the_keys_that_init_shows(recipe, tmp_path):
    config = study_of(tmp_path, {"a": textured(0), "b": textured(1)})
    chasm("run", config, "--recipe", recipe, "--output", tmp_path / "named")
    keys = json.loads(chasm("init", "--recipe", recipe).stdout)
    assert keys.pop("recipe") == recipe
    config.write_text(json.dumps({**keys, **json.loads(config.read_text())}))
    chasm("run", config)
    assert checksums(tmp_path / "results") == checksums(tmp_path / "named")


def test_the_paper_recipe_is_its_config(tmp_path):
    save_nifti(tmp_path / "a.nii", textured())
    (tmp_path / "cohort.csv").write_text("id,image\na,a.nii\n")
    (tmp_path / "paper.json").write_text((ROOT / "configs/paper.json").read_text())
    chasm("run", tmp_path / "paper.json")
    run_image(tmp_path / "a.nii", tmp_path / "named", "--recipe", "paper")
    assert checksums(tmp_path / "results") == checksums(tmp_path / "named")


@pytest.mark.parametrize(
    "changes",
    [
        {"features": ["intensity"]},
        {"features": ["contrast"]},
        {"study.design": "per_case"},
        {"clustering.refine": False},
        {"scaling.method": "zscore", "scaling.per_case": True},
        {"scaling.method": "none"},
        {"scaling.smooth_mm": 1.5},
        {"haralick.dimensions": 3, "haralick.window": 3},
    ],
    ids=str,
)
def test_keys_override_a_recipe(changes, tmp_path):
    config = study_of(tmp_path, {"a": textured(0), "b": textured(1)}, recipe="coherent")
    chasm("run", config, settings={**SMALL_MAP, **changes})
    resolved = record_of(tmp_path / "results")["config"]
    for key, value in changes.items():
        *section, name = key.split(".")
        assert (resolved[section[0]] if section else resolved)[name] == value
    if "study.design" not in changes:
        chasm(
            "apply",
            tmp_path / "results/model.h5",
            config,
            "--output",
            tmp_path / "applied",
            settings=changes,
        )
        assert np.array_equal(
            labels_in(tmp_path / "applied", "b"), labels_in(tmp_path / "results", "b")
        )


def test_coherent_finds_tissue_whatever_the_scanner_adds(tmp_path):
    images = {"a": lesion(0), "b": lesion(1) + 500, "c": 2 * lesion(2) // 3}
    chasm("run", study_of(tmp_path, images, recipe="coherent"))
    labels = np.stack([labels_in(tmp_path / "results", case) for case in images])
    assert adjusted_rand_index(labels.ravel(), np.tile(TRUTH.ravel(), 3)) > 0.75
    assert record_of(tmp_path / "results")["warnings"] == []


def test_fractional_channels_need_no_bins(tmp_path):
    pet = (5 + lesion(1) / 17).astype(np.float32)
    chasm("run", study_of(tmp_path, {"a": {"pet": pet, "mr": pet * 1e4}}, recipe="coherent"))
    assert adjusted_rand_index(labels_in(tmp_path / "results", "a").ravel(), TRUTH.ravel()) > 0.75


def test_bone_in_one_case_claims_no_habitat(tmp_path):
    images = {name: lesion(seed) for seed, name in enumerate("abcde")}
    images["a"][:, :12, :30] = 1200
    images["b"][:, :12, :30] = -900
    chasm("run", study_of(tmp_path, images, recipe="coherent"))
    assert adjusted_rand_index(labels_in(tmp_path / "results", "e").ravel(), TRUTH.ravel()) > 0.7


def test_coherence_is_the_correlation_six_voxels_apart(tmp_path):
    run_image(save_nifti(tmp_path / "a.nii", lesion(0)), tmp_path / "out", "--recipe", "coherent")
    maps = read(case_file(tmp_path / "out", "features.h5"), "features").reshape(*SHAPE, 4)
    low, median, high = np.percentile(maps, [25, 50, 75], axis=(0, 1, 2))
    x = np.arcsinh((maps - median) / (2 * (high - low)))
    a = np.concatenate([x[:, 6:].reshape(-1, 4), x[:, :, 6:].reshape(-1, 4)])
    b = np.concatenate([x[:, :-6].reshape(-1, 4), x[:, :, :-6].reshape(-1, 4)])
    a, b = np.array([a, b]) - (a + b).mean(0) / 2
    expected = (a * b).mean(0) / ((a * a + b * b) / 2).mean(0)
    assert read(tmp_path / "out/model.h5", "scaling/coherence") == pytest.approx(expected, abs=1e-4)
    assert record_of(tmp_path / "out")["trust"]["coherence"] == pytest.approx(
        expected.max(), abs=0.02
    )


@pytest.mark.parametrize("recipe", ["classic", "coherent"])
def test_noise_and_a_uniform_tumor_in_fat_have_no_structure(recipe, tmp_path):
    grainy = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 30, SHAPE), (0, 0.7, 0.7))
    mask = np.hypot(*(np.indices(SHAPE)[1:] - 29.5)) < 27
    images = {
        "noise": grainy.astype(np.int16),
        "uniform": (grainy - 140 * ~mask).astype(np.int16),
        "tissue": lesion(0),
    }
    config = json.loads(study_of(tmp_path, images, recipe=recipe).read_text())
    config["cases"] = [
        {**case, "mask": str(save_nifti(tmp_path / "mask.nii", mask.astype(np.uint8)))}
        for case in config["cases"]
    ]
    (tmp_path / "config.json").write_text(json.dumps(config))
    chasm("run", tmp_path / "config.json", settings=SMALL_MAP)
    for name, case in record_of(tmp_path / "results")["cases"].items():
        assert (
            ("no spatial structure" in str(case["warnings"]))
            == (case["coherence"] < 0.1)
            == (name != "tissue")
        )


def test_a_small_core_is_structure_and_a_tiny_region_tells_nothing(tmp_path):
    z, y, x = np.indices((9, 30, 30))
    radius = np.sqrt((3 * (z - 4)) ** 2 + (y - 15) ** 2 + (x - 15) ** 2)
    noise = np.random.default_rng(0).normal(0, 3, radius.shape)
    image = save_nifti(tmp_path / "a.nii", (noise - 50 * (radius < 5)).astype(np.int16))
    for reach, warnings in ((10, 0), (4, 1)):
        mask = save_nifti(tmp_path / "m.nii", (radius < reach).astype(np.uint8))
        said = run_image(image, tmp_path / "out", "--recipe", "coherent", mask=mask).stderr
        assert (said.count("no spatial structure"), said.count("too small to tell")) == (
            0,
            warnings,
        )


def test_features_that_follow_the_outline_are_refused(tmp_path):
    config = study_of(tmp_path, {"a": textured()}, recipe="coherent", features="chasm")
    assert "follows the region's outline" in chasm("run", config, status=2).stderr
    (tmp_path / "table.csv").write_text("1,2\n3,4\n5,7\n")
    refused = chasm(
        "som",
        tmp_path / "table.csv",
        "--output",
        tmp_path / "map",
        settings={"scaling.method": "coherence"},
        status=2,
    )
    assert "needs images" in refused.stderr


def test_centring_and_weights_act_on_their_own_channel(tmp_path):
    images = {
        name: {"ct": textured(seed) + 300 * seed, "pet": textured(seed + 2) + 50 * seed}
        for seed, name in enumerate("ab")
    }
    channels = {"ct": {"scaling": {"center_cases": True}, "weight": 3}}
    config = study_of(
        tmp_path, images, features=["intensity"], scaling={"method": "zscore"}, channels=channels
    )
    chasm("run", config, settings=SMALL_MAP)
    ct = np.concatenate([own["ct"].ravel() - np.median(own["ct"]) for own in images.values()])
    pet = np.concatenate([own["pet"].ravel() for own in images.values()])
    samples = np.stack([3 * (ct - ct.mean()) / ct.std(), (pet - pet.mean()) / pet.std()], 1)
    weights = read(tmp_path / "results/model.h5", "weights").reshape(-1, 2)
    found = np.concatenate(
        [read(tmp_path / f"results/cases/{case}/habitats.h5", "bmu") for case in "ab"]
    )
    assert np.array_equal(found, ((samples[:, None] - weights) ** 2).sum(2).argmin(1))


@pytest.mark.parametrize(
    ("sizes", "each"), [((40, 60), 1600), ((5, 40, 60), 1000), ((5, 6, 60), 36)]
)
def test_balanced_cases_give_equally_many_voxels(sizes, each, tmp_path):
    images = {f"p{size}": np.full((1, size, size), size, np.int16) for size in sizes}
    config = study_of(tmp_path, images, features=["intensity"], study={"balance": "cases"})
    chasm("run", config, settings={**SMALL_MAP, "clustering.habitats": 2})
    hits = read(tmp_path / "results/model.h5", "hits")
    assert hits[hits > 0].tolist() == [each] * len(sizes)


def test_centroid_labels_and_their_confidence(tmp_path):
    image, mask = textured(), np.zeros((3, 30, 36), np.uint8)
    mask[:, 4:, 3:] = 1
    settings = {
        **SMALL_MAP,
        "features": ["intensity"],
        "scaling.method": "none",
        "clustering.assign": "centroid",
    }
    paths = save_nifti(tmp_path / "a.nii", image), tmp_path / "out"
    run_image(*paths, mask=save_nifti(tmp_path / "m.nii", mask), settings=settings)
    distances = abs(image[..., None] - read(tmp_path / "out/model.h5", "centroids")[:, 0])
    assert np.array_equal(labels_in(tmp_path / "out", "a"), mask * (1 + distances.argmin(-1)))
    nearest = np.sort(distances)
    path = tmp_path / "out/cases/a/confidence.nii.gz"
    assert load_nifti(path) == pytest.approx(
        mask * (1 - nearest[..., 0] / nearest[..., 1]), abs=1e-6
    )
    chasm("export", path.with_name("habitats.h5"), "--output", tmp_path / "export")
    assert np.array_equal(load_nifti(tmp_path / "export/confidence.nii.gz"), load_nifti(path))
    run_image(*paths, mask=tmp_path / "m.nii", settings={**settings, "clustering.min_component": 5})
    moved = labels_in(tmp_path / "out", "a") != mask * (1 + distances.argmin(-1))
    assert moved.any()
    assert not load_nifti(path)[moved].any()
    run_image(*paths, mask=tmp_path / "m.nii", settings=settings)
    path.unlink()
    run_image(*paths, mask=tmp_path / "m.nii", settings=settings)
    assert path.exists()
    run_image(*paths, mask=tmp_path / "m.nii", settings={**settings, "clustering.assign": "unit"})
    assert not path.exists()


def test_threads_and_a_small_budget_change_no_bit(tmp_path):
    config = study_of(
        tmp_path, {"a": lesion(0), "b": lesion(1)}, recipe="coherent", som={"epochs": 3}
    )
    chasm("run", config, settings={"threads": 3})
    small = chasm(
        "run", config, "--output", tmp_path / "small", settings={"threads": 1, "memory_mb": 1}
    )
    assert "streamed" in small.stderr
    assert checksums(tmp_path / "small") == checksums(tmp_path / "results")


def test_names_are_shown_and_retrain_nothing(tmp_path):
    config = write_study(tmp_path)
    chasm("run", config)
    names = ["cold", "=warm", "<b>avid"]
    named = chasm("run", config, settings={"clustering.names": names})
    assert "running again" not in named.stderr
    assert "habitat 1 (cold)" in named.stdout
    meanings = {
        row["column"]: row["meaning"] for row in read_table(tmp_path / "results/columns.csv")
    }
    assert "habitat 3 (<b>avid)" in meanings["h3_share"]
    chasm(
        "export",
        tmp_path / "results/cases/a/habitats.h5",
        "--format",
        "nrrd",
        "--output",
        tmp_path / "slicer",
    )
    assert b"(cold)" in (tmp_path / "slicer/habitats.seg.nrrd").read_bytes()
    assert (
        "has 2 names"
        in chasm("run", config, settings={"clustering.names": names[:2]}, status=2).stderr
    )


def test_the_cohort_phantom(tmp_path):
    chasm("phantom", tmp_path, "--cases", 8)
    chasm("run", tmp_path / "config.json", "--recipe", "coherent")
    cases = record_of(tmp_path / "results")["cases"]
    rows = read_table(tmp_path / "results/habitats.csv")
    indices, noise = [], {}
    for row in rows:
        truth = load_nifti(tmp_path / row["id"] / "truth.nii.gz")
        assert len(np.unique(truth)) - 1 == int(row["true_habitats"])
        assert (truth == 3).sum() / (truth > 0).sum() == pytest.approx(
            float(row["true_necrotic_share"]), abs=1e-3
        )
        assert ("no spatial structure" in str(cases[row["id"]]["warnings"])) == (truth.max() == 1)
        noise[row["scanner"]] = load_nifti(tmp_path / row["id"] / "ct.nii.gz")[truth == 1].std()
        if truth.max() > 1:
            indices.append(
                adjusted_rand_index(
                    truth[truth > 0], labels_in(tmp_path / "results", row["id"])[truth > 0]
                )
            )
    assert noise["B"] > 1.4 * noise["C"] > 1.9 * noise["A"]
    assert np.mean(indices) > 0.6
    assert f"{np.mean(indices):.3f}" in chasm("phantom", tmp_path, "--score").stdout
