"""The recipe `adaptive`, on tissues that are planted."""

import json
import sys

import nibabel
import numpy as np
import pytest
from harness import (
    DATA,
    adjusted_rand_index,
    chasm,
    checksums,
    load_nifti,
    needs_data,
    read,
    read_table,
    record_of,
    run_image,
    save_nifti,
)
from planted import LEVELS, SHAPE, patches, scanned, write_cohort
from scipy import ndimage


def labels_in(output, case=0):
    return load_nifti(output / f"cases/{case}/habitats.nii.gz")


SHARES = [(0.6, 0.3, 0.1), (0, 1, 0), (0.2, 0.2, 0.6), (0.5, 0, 0.5)]


@pytest.fixture
def cohort(tmp_path):
    scanners = [(0, 8), (3, 20), (-3, 14), (0, 11)]
    images = [
        scanned(LEVELS[patches(shares, seed)] + offset, seed, noise)
        for seed, (shares, (offset, noise)) in enumerate(zip(SHARES, scanners, strict=True))
    ]
    return write_cohort(tmp_path, images)


@pytest.mark.parametrize(
    ("count", "verdict", "words"),
    [(1, "one", "one tissue"), (2, "distinct", "2 distinct"), (3, "distinct", "3 distinct")],
)
def test_it_counts_the_tissues_and_numbers_them_by_their_values(count, verdict, words, tmp_path):
    truth = patches([1 / count] * count, count)
    result = chasm("run", write_cohort(tmp_path, [scanned(LEVELS[truth], 0)]))
    assert record_of(tmp_path / "results")["trust"]["verdict"] == verdict
    assert words in result.stdout
    assert "warning" not in result.stderr
    assert (labels_in(tmp_path / "results") == truth).mean() > 0.97


def test_a_smooth_field_is_a_continuum(tmp_path):
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=SHAPE), (2, 7, 7))
    chasm("run", write_cohort(tmp_path, [scanned(40 + 20 * field / field.std(), 0)]))
    assert record_of(tmp_path / "results")["trust"]["verdict"] == "continuum"
    assert np.corrcoef(labels_in(tmp_path / "results").ravel(), field.ravel())[0, 1] > 0.8


def test_a_number_that_contradicts_the_count_is_kept_with_a_warning(tmp_path):
    config = write_cohort(tmp_path, [scanned(40, 0)], clustering={"habitats": 3})
    assert "the 3 habitats only divide noise" in chasm("run", config).stderr
    assert labels_in(tmp_path / "results").max() == 3


def test_a_small_region_gets_no_verdict(tmp_path):
    mask = np.zeros(SHAPE)
    mask[3:5, 10:22, 10:22] = 1
    assert (
        "too small to count"
        in chasm("run", write_cohort(tmp_path, [scanned(40, 0)], [mask])).stderr
    )
    assert record_of(tmp_path / "results")["trust"]["verdict"] == "unknown"


def test_a_constant_region_is_one_habitat_and_cannot_be_three(tmp_path):
    config = write_cohort(tmp_path, [np.full(SHAPE, 40, np.int16)])
    chasm("run", config)
    assert set(labels_in(tmp_path / "results").flat) == {1}
    assert (
        "too few distinct values"
        in chasm("run", config, settings={"clustering.habitats": 3}, status=1).stderr
    )


def test_shares_come_back_from_several_scanners(cohort):
    chasm("run", cohort)
    rows = read_table(cohort.parent / "results/habitats.csv")
    found = [[float(row[f"h{number}_share"]) for number in (1, 2, 3)] for row in rows]
    np.testing.assert_allclose(found, SHARES, atol=0.03)


@pytest.mark.parametrize("offset", [10, 25])
def test_an_offset_between_two_scanners_is_no_third_tissue(offset, tmp_path):
    truths = [patches([0.4, 0.6], seed) for seed in range(2)]
    images = [scanned(50 * truth - 20 + n * offset, n) for n, truth in enumerate(truths)]
    assert "2 distinct tissues, which are" in chasm("run", write_cohort(tmp_path, images)).stdout
    assert all((labels_in(tmp_path / "results", n) == truths[n]).mean() > 0.97 for n in range(2))


def test_a_channel_without_weight_changes_nothing(tmp_path):
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=SHAPE), (2, 5, 5))
    clean = save_nifti(tmp_path / "clean.nii", scanned(100 * field / field.std(), 0))
    coarse = save_nifti(
        tmp_path / "coarse.nii", scanned(0, 1)[:, :10, :10], np.diag([-8, -8, 3, 1])
    )
    noisy = save_nifti(tmp_path / "noisy.nii", scanned(0, 2))
    run_image(clean, tmp_path / "alone", "--recipe", "adaptive", "--id", 0)
    others = ("--image", f"b={coarse}", "--image", f"c={noisy}", "--recipe", "adaptive", "--id", 0)
    idle = {"channels.b.weight": 0, "channels.c.weight": 0}
    run_image(f"a={clean}", tmp_path / "with", *others, settings=idle)
    assert np.array_equal(labels_in(tmp_path / "with"), labels_in(tmp_path / "alone"))


def test_the_model_alone_labels_a_case_as_the_study_did(cohort, tmp_path):
    chasm("run", cohort)
    case = ("--image", tmp_path / "2_ct.nii", "--mask", tmp_path / "2_mask.nii", "--id", 2)
    chasm("apply", tmp_path / "results/model.h5", *case, "--output", tmp_path / "new")
    name = "cases/2/habitats.h5"
    assert checksums(tmp_path / "new")[name] == checksums(tmp_path / "results")[name]


def test_threads_and_memory_change_no_bit(cohort, tmp_path):
    chasm("run", cohort, settings={"threads": 3})
    chasm("run", cohort, "--output", tmp_path / "small", settings={"threads": 1, "memory_mb": 1})
    assert checksums(tmp_path / "small") == checksums(tmp_path / "results")


@pytest.mark.parametrize("design", ["cohort", "per_case"])
def test_stability_and_the_evidence_for_the_count(design, cohort, tmp_path):
    chasm("stability", cohort, "--repeats", 1, settings={"study.design": design})
    summary = json.loads((tmp_path / "results/stability/summary.json").read_text())
    assert summary["perturbations"]["noise"]["median_adjusted_rand_index"] > 0.95
    assert summary["split"]["median_adjusted_rand_index"] > 0.4
    if design == "cohort":
        rows = read_table(tmp_path / "results/habitat_counts.csv")
        assert [float(row["eigenvalue"]) > 0.1 for row in rows[:4]] == [True, True, False, False]
    else:
        cases = record_of(tmp_path / "results")["cases"].values()
        assert [own["trust"]["counted"] for own in cases] == [3, 1, 3, 2]


def test_a_voxel_without_a_pair_gets_no_habitat(tmp_path):
    mask = np.ones(SHAPE)
    mask[:, :, 60:] = 0
    mask[2, 30, 68] = 1
    truth = patches([0.5, 0.5], 0)
    chasm("run", write_cohort(tmp_path, [scanned(LEVELS[truth], 0)], [mask]))
    labels = labels_in(tmp_path / "results")
    assert labels[2, 30, 68] == 254
    assert (labels == truth)[:, :, :60].mean() > 0.95


def test_upright_slices_give_the_same_habitats(tmp_path):
    image = scanned(LEVELS[patches([0.4, 0.3, 0.3], 0)], 0)
    for name, voxels, spacing in (("a", image, [1, 1, 3]), ("b", image.T.copy(), [3, 1, 1])):
        file = save_nifti(tmp_path / f"{name}.nii", voxels, np.diag([*spacing, 1]))
        run_image(file, tmp_path / name, "--recipe", "adaptive", "--id", 0)
    assert (labels_in(tmp_path / "a") == labels_in(tmp_path / "b").T).mean() > 0.99


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("scaling.method", "zscore"),
        ("scaling.per_case", True),
        ("scaling.smooth_mm", 2),
        ("supervoxels.count", 5),
        ("som.max_samples", 1000),
        ("clustering.refine", False),
        ("study.balance", "cases"),
        ("clustering.assign", "centroid"),
        ("clustering.restarts", 5),
    ],
)
def test_keys_that_it_has_no_use_for_are_refused(key, value, cohort):
    said = chasm("run", cohort, settings={key: value}, status=2).stderr
    assert key.removesuffix(".count") + '" has no effect' in said


def test_a_table_is_refused(tmp_path):
    (tmp_path / "table.csv").write_text("a,b\n1,2\n3,5\n2,9\n")
    arguments = ("som", tmp_path / "table.csv", "--output", tmp_path / "out")
    assert (
        "needs images"
        in chasm(*arguments, settings={"clustering.method": "adaptive"}, status=2).stderr
    )


@needs_data
def test_it_agrees_with_a_model_in_numpy(tmp_path):
    if not (DATA.parent / "tools/adaptive.py").exists():
        pytest.skip("the model in NumPy does not lie beside the test data")
    sys.path.append(str(DATA.parent / "tools"))
    import adaptive

    files = [
        [DATA / f"sarcoma/STS_0{number}/CT_{part}.nii.gz" for part in ("image", "mask")]
        for number in ("02", "19", "42")
    ]
    cases = [{"id": str(n), "image": image, "mask": mask} for n, (image, mask) in enumerate(files)]
    config = {"preprocess": {"range": None}, "cases": cases, "output": "results"}
    (tmp_path / "config.json").write_text(json.dumps(config, default=str))
    chasm("run", tmp_path / "config.json")
    described = [
        adaptive.describe(
            [load_nifti(image)], load_nifti(mask) > 0, nibabel.load(image).header.get_zooms()[::-1]
        )
        for image, mask in files
    ]
    model = adaptive.fit(described, adaptive.Settings(fine=0, least_voxels=400, chance_coherence=0))
    assert record_of(tmp_path / "results")["trust"]["verdict"] == model.kind
    spectrum = read(tmp_path / "results/model.h5", "adaptive/spectrum")
    np.testing.assert_allclose(spectrum[:3], model.spectrum[:3], atol=0.03)
    expected = np.concatenate([adaptive.label(model, case)[0].ravel() for case in described])
    found = np.concatenate([labels_in(tmp_path / "results", n).ravel() for n in range(3)])
    assert adjusted_rand_index(found[found > 0], expected[found > 0]) > 0.9
