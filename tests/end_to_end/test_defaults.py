"""With no options: the recipe, the grid, the modality, and cases that do not go with the others."""

import json

import numpy as np
import pytest
from harness import (
    adjusted_rand_index,
    chasm,
    checksums,
    load_nifti,
    read,
    read_table,
    record_of,
    run_image,
    save_nifti,
    textured,
)
from planted import LEVELS, SHAPE, patches, scanned, write_cohort
from scipy import ndimage

TRUTH = patches([0.4, 0.3, 0.3], 0)
SCAN = scanned(LEVELS[TRUTH], 0)


def labels_in(output, case=0):
    return load_nifti(output / f"cases/{case}/habitats.nii.gz")


def study_of(folder, images, name="scan", spacings=None, **config):
    """The files' names say nothing of their modality, unless `name` does."""
    cases = []
    for number, image in enumerate(images):
        affine = np.diag([*(spacings[number] if spacings else (1, 1, 3)), 1])
        file = save_nifti(folder / f"{number}_{name}.nii", image, affine)
        cases.append({"id": str(number), "image": str(file)})
    (folder / "config.json").write_text(json.dumps({"cases": cases, "output": "results", **config}))
    return folder / "config.json"


def tissues(count):
    return [scanned(LEVELS[patches([0.4, 0.3, 0.3], seed)], seed) for seed in range(count)]


@pytest.mark.parametrize(
    ("keys", "recipe", "is_told"),
    [
        ({}, "adaptive", False),
        ({"som.epochs": 4, "clustering.names": ["a", "b"]}, "adaptive", False),
        ({"features": "contrast"}, "plain", False),
        ({"haralick.window": 5}, "plain", True),
        ({"scaling.smooth_mm": 2}, "plain", True),
        ({"recipe": "classic"}, "classic", False),
    ],
)
def test_the_recipe_of_a_config_that_names_none(keys, recipe, is_told, tmp_path):
    said = chasm("run", study_of(tmp_path, [SCAN]), "--until", "features", settings=keys).stderr
    assert record_of(tmp_path / "results")["config"]["recipe"] == recipe
    assert ("try --recipe adaptive" in said) == is_told


def test_a_study_from_before_this_default_keeps_classic_until_another_is_named(tmp_path):
    config = study_of(tmp_path, [SCAN], som={"epochs": 2})
    chasm("run", config, "--recipe", "classic")
    record = record_of(tmp_path / "results")
    del record["chasm_format"]
    (tmp_path / "results/run.json").write_text(json.dumps(record))
    for arguments, recipe in (
        ((), "classic"),
        ((), "classic"),
        (("--recipe", "adaptive"), "adaptive"),
    ):
        chasm("run", config, *arguments)
        assert record_of(tmp_path / "results")["config"]["recipe"] == recipe


@pytest.mark.parametrize("recipe", ["adaptive", "coherent"])
def test_cases_of_other_pixels_get_the_median_grid_in_training_test_and_apply(recipe, tmp_path):
    images = [
        np.kron(own, np.ones((1, n, n), np.int16))
        for own, n in zip(tissues(4), (1, 2, 1, 3), strict=True)
    ]
    spacings = [(1.2, 1.2, 3), (0.6, 0.6, 3), (1.2, 1.2, 2), (0.4, 0.4, 3)]
    config = study_of(tmp_path, images, spacings=spacings, recipe=recipe, study={"split": "set"})
    keys = json.loads(config.read_text())
    for case, part in zip(keys["cases"], ["train"] * 3 + ["test"], strict=True):
        case["set"] = part
    config.write_text(json.dumps(keys))
    chasm("run", config)
    found = [case["spacing"] for case in record_of(tmp_path / "results")["cases"].values()]
    np.testing.assert_allclose(found, [(1.2, 1.2, own[2]) for own in spacings], rtol=1e-6)

    model = tmp_path / "results/model.h5"
    chasm(
        "apply", model, "--image", tmp_path / "3_scan.nii", "--id", 3, "--output", tmp_path / "new"
    )
    assert np.array_equal(labels_in(tmp_path / "new", 3), labels_in(tmp_path / "results", 3))

    chasm("run", config, "--output", tmp_path / "own", settings={"preprocess.resample_mm": None})
    found = [case["spacing"] for case in record_of(tmp_path / "own")["cases"].values()]
    np.testing.assert_allclose(found, spacings, rtol=1e-6)


def test_jobs_and_stages_find_the_grid_of_the_whole_study(tmp_path):
    config = study_of(tmp_path, tissues(3), spacings=[(0.7, 0.7, 3), (1, 1, 3), (1.3, 1.3, 3)])
    chasm("run", config, "--output", tmp_path / "whole")
    for case in range(3):
        chasm("run", config, "--case", case, "--only", "features")
    for file in tmp_path.glob("*.nii"):
        file.write_bytes(b"")
    for stage in ("som", "cluster", "label"):
        chasm("run", config, "--only", stage, "--force")
    assert checksums(tmp_path / "results") == checksums(tmp_path / "whole")


def test_a_case_without_its_mask_has_no_say_in_the_grid(tmp_path):
    config = write_cohort(tmp_path, tissues(2), study={"skip_failed": True})
    save_nifti(tmp_path / "1_ct.nii", SCAN, np.diag([2, 2, 3, 1]))
    (tmp_path / "1_mask.nii").unlink()
    chasm("run", config, status=1)
    assert record_of(tmp_path / "results")["cases"]["0"]["spacing"] == [1, 1, 3]


def test_windows_stay_in_thick_slices_that_are_resampled(tmp_path):
    coronal = np.array([[1, 0, 0, 0], [0, 0, 3, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
    for name, affine in (("a", np.diag([1, 1, 3, 1])), ("b", coronal)):
        file, keys = (
            save_nifti(tmp_path / f"{name}.nii", textured(), affine),
            {"preprocess.resample_mm": [1] * 3},
        )
        run_image(file, tmp_path / name, "--id", 0, recipe=None, settings=keys)
    one, other = (read(tmp_path / own / "cases/0/features.h5", "features") for own in "ab")
    assert np.array_equal(one, other)
    assert read(tmp_path / "b/model.h5", "scaling/divisor")[1] > 0


def test_spacings_that_hardly_differ_are_kept(tmp_path):
    chasm("run", study_of(tmp_path, tissues(2), spacings=[(0.98, 0.98, 3), (1, 1, 3)]))
    assert record_of(tmp_path / "results")["cases"]["0"]["spacing"][0] == pytest.approx(0.98)


def mr(seed, gain):
    """A head in air."""
    inside = np.hypot(*(np.indices(SHAPE)[1:] - 35.5)) < 33
    return (gain * inside * scanned(200 + 3 * LEVELS[patches([0.4, 0.3, 0.3], seed)], seed)).astype(
        "f4"
    )


@pytest.mark.parametrize(("name", "keys"), [("t2w", {}), ("scan", {"modality": "mr"})])
def test_the_gain_of_mr_changes_no_habitat(name, keys, tmp_path):
    mask = save_nifti(tmp_path / "mask.nii", (mr(0, 1) > 0).astype(np.uint8), np.diag([1, 1, 3, 1]))
    found = []
    for gains in ((1, 1, 1), (0.01, 1, 170)):
        config = study_of(tmp_path, [mr(*own) for own in enumerate(gains)], name, **keys)
        cases = [{**case, "mask": str(mask)} for case in json.loads(config.read_text())["cases"]]
        chasm("run", config, "--force", settings={"cases": cases})
        found.append(np.array([labels_in(tmp_path / "results", n) for n in range(3)]))
    assert found[0].max() == 3
    assert (found[0] == found[1]).mean() > 0.999
    # The foreground has the mean 1.
    values = read(tmp_path / "results/cases/2/features.h5", "features")[:, 0]
    assert values.mean() == pytest.approx(1, abs=1e-4)

    new = save_nifti(tmp_path / "new.nii", mr(1, 9) + 40, np.diag([1, 1, 3, 1]))
    case = ("--image", new, "--mask", mask, "--id", 0, "--output", tmp_path / "new")
    chasm("apply", tmp_path / "results/model.h5", *case)
    assert (labels_in(tmp_path / "new") == found[0][1]).mean() > 0.999


@pytest.mark.parametrize(
    ("name", "modality"),
    [
        ("CT", "ct"),
        ("ct_t1", "ct"),
        ("pet_t2", "pet"),
        ("T1ce", "mr"),
        ("flair", "mr"),
        ("dwi_ADC", "adc"),
        ("t1_map", "auto"),
        ("dce_ktrans", "auto"),
        ("patient1", "auto"),
    ],
)
def test_a_name_tells_the_modality(name, modality, tmp_path):
    chasm("run", study_of(tmp_path, [SCAN + 50], name), "--until", "features")
    assert record_of(tmp_path / "results")["config"]["modality"] == modality


def test_one_name_does_not_decide_for_a_cohort(tmp_path):
    config = study_of(tmp_path, tissues(3))
    config.write_text(config.read_text().replace("0_scan", "0_t1"))
    (tmp_path / "0_scan.nii").rename(tmp_path / "0_t1.nii")
    assert "nothing tells what the image is" in chasm("run", config, "--until", "features").stderr


def test_clipped_mr_keeps_its_contrast_to_the_foreground(tmp_path):
    keys = {"preprocess.clip_percentiles": [1, 99]}
    chasm("run", study_of(tmp_path, [mr(0, 1)], "t2"), "--until", "features", settings=keys)
    steps = record_of(tmp_path / "results")["config"]["preprocess"]
    assert (steps["normalize"], steps["normalize_over"]) == ("relative", "foreground")


def test_unknown_values_of_no_common_scale_are_refused(tmp_path):
    config = study_of(tmp_path, [(own + 100) * 2**n for n, own in enumerate(tissues(4))])
    for command in ("check", "run"):
        assert "say what it is with modality" in chasm(command, config, status=1).stderr
    assert not (tmp_path / "results/model.h5").exists()
    chasm("run", config, settings={"modality": "other"})


@pytest.mark.parametrize("recipe", ["adaptive", "intensity_entropy"])
@pytest.mark.parametrize(
    ("change", "step", "words"),
    [
        (lambda scan: scan + 1024, 1, "lacks its intercept"),
        (lambda scan: scan / 4, 1, "times the scale"),
        (lambda scan: scan, 0.001, "in metres"),
    ],
)
def test_an_odd_case_is_named_and_not_trained_on(change, step, words, recipe, tmp_path):
    images = tissues(5)
    keys = {"recipe": recipe, "study": {"skip_failed": True}}
    chasm("run", study_of(tmp_path, images[:4], **keys), "--output", tmp_path / "without")
    spacings = [(1, 1, 3)] * 4 + [(step, step, 3 * step)]
    config = study_of(tmp_path, [*images[:4], change(images[4])], spacings=spacings, **keys)
    assert words in chasm("check", config, status=1).stdout
    said = chasm("run", config, status=1).stderr
    assert words in next(line for line in said.splitlines() if line.startswith("error: case 4"))
    assert (
        checksums(tmp_path / "results")["model.h5"] == checksums(tmp_path / "without")["model.h5"]
    )
    new = ("--image", tmp_path / "4_scan.nii", "--output", tmp_path / "new")
    assert words in chasm("apply", tmp_path / "without/model.h5", *new, status=1).stderr
    accepted = chasm("run", config, settings={"accept": ["odd_values", "odd_spacing"]})
    assert "(accepted: odd_" in accepted.stderr


@pytest.mark.parametrize("hu", [-100, -1000, 700])
def test_fat_air_and_bone_take_no_habitat(hu, tmp_path):
    foreign = np.zeros(SHAPE, bool)
    foreign[:, 20:44, 10:40] = True
    said = chasm("run", write_cohort(tmp_path, [scanned(np.where(foreign, hu, LEVELS[TRUTH]), 0)]))
    labels = labels_in(tmp_path / "results")
    assert not labels[foreign].any()
    far = ~ndimage.binary_dilation(foreign, np.ones((1, 3, 3)))
    assert (labels == TRUTH)[far].mean() > 0.97
    assert "fat, air or bone" in said.stderr
    (row,) = read_table(tmp_path / "results/habitats.csv")
    assert float(row["region_lost_share"]) == pytest.approx((labels == 0).mean())


def test_fat_is_told_of_in_an_unknown_image_and_stays_in_another_tools_habitats(tmp_path):
    scan = scanned(np.where(np.indices(SHAPE)[2] < 8, -100, LEVELS[TRUTH]), 0)
    assert 'set modality to "ct"' in chasm("run", study_of(tmp_path, [scan])).stderr
    case = ("--image", save_nifti(tmp_path / "ct.nii", scan), "--output", tmp_path / "told")
    labels = save_nifti(tmp_path / "labels.nii", TRUTH.astype(np.uint8))
    assert (
        f"{scan.size} voxels"
        in chasm("describe", *case, "--habitats", labels, "--recipe", "adaptive").stdout
    )


def test_a_lesion_that_is_largely_fat_keeps_it(tmp_path):
    config = write_cohort(tmp_path, [scanned(np.where(TRUTH == 1, -90, 40), 0)])
    assert "counts as the lesion" in chasm("run", config).stderr
    assert (labels_in(tmp_path / "results")[TRUTH == 1] == 1).mean() > 0.8
    assert labels_in(tmp_path / "results").all()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("recipe", "thickness"), [("adaptive", 1), ("adaptive", 3), ("two_step", 1)]
)
def test_the_order_of_voxels_changes_no_label(recipe, thickness, seed, tmp_path):
    random = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(random.normal(size=SHAPE), (2, 6, 6))
    scan = scanned(40 + 12 * field / field.std(), seed).T
    order, flips = random.permutation(3), random.choice([-1, 1], 3)
    stored = scan[:: flips[0], :: flips[1], :: flips[2]].transpose(order)
    affine = np.diag([*(flips * [1, 1, thickness]), 1])[:, [*order, 3]]
    for name, voxels, own in (("a", scan, np.diag([1, 1, thickness, 1])), ("b", stored, affine)):
        file = save_nifti(tmp_path / f"{name}.nii", voxels.T.copy(), own)
        run_image(file, tmp_path / name, "--id", 0, recipe=recipe)
    back = labels_in(tmp_path / "b").T.transpose(np.argsort(order))
    assert np.array_equal(back[:: flips[0], :: flips[1], :: flips[2]].T, labels_in(tmp_path / "a"))


def test_the_order_of_channels_changes_no_bit_of_the_labels(tmp_path):
    scans = {name: scanned(LEVELS[patches([0.5, 0.5], n)], n) for n, name in enumerate("abc")}
    files = {
        name: f"{name}={save_nifti(tmp_path / f'{name}.nii', own)}" for name, own in scans.items()
    }
    for order in ("abc", "cab"):
        images = [part for name in order for part in ("--image", files[name])]
        chasm("run", *images, "--id", 0, "--output", tmp_path / order)
    for dataset in ("labels", "confidence"):
        one, other = (
            read(tmp_path / own / "cases/0/habitats.h5", dataset) for own in ("abc", "cab")
        )
        assert np.array_equal(one, other)


def test_names_do_not_move_to_other_habitats_on_retraining(tmp_path):
    def scans(*shares):
        return [scanned(LEVELS[patches(own, seed)], seed, 4) for seed, own in enumerate(shares)]

    first, more = (0.3, 0.55, 0.15), (0.1, 0.55, 0.35)
    keys = {"recipe": "intensity_entropy", "features": "intensity"}
    names = {"clustering.names": ["solid", "necrotic", "enhancing"]}
    chasm("run", study_of(tmp_path, scans(first), **keys), settings=names)
    config = study_of(tmp_path, scans(first, more, more), **keys)
    said = chasm("run", config, settings=names, status=1).stderr
    assert '["solid","enhancing","necrotic"]' in said
    chasm("run", config, settings={"clustering.names": ["solid", "enhancing", "necrotic"]})
    row = read_table(tmp_path / "results/habitats.csv")[0]
    assert float(row["h3_mean"]) == pytest.approx(LEVELS[1], abs=1)


def test_the_row_of_noise_says_that_it_is_noise(tmp_path):
    config = study_of(tmp_path, [scanned(40, 0)])
    chasm("run", config)
    (row,) = read_table(tmp_path / "results/habitats.csv")
    assert (row["verdict"], row["habitats"], row["h1_share"]) == ("one", "1", "1.0")
    for keys in ({"recipe": "coherent"}, {"clustering.habitats": 3}):
        chasm("run", config, settings=keys)
        (row,) = read_table(tmp_path / "results/habitats.csv")
        assert float(row["coherence"]) < 0.1
        assert {row[name] for name in ("h1_share", "h2_mean", "ith_score", "msi_1_2")} == {""}
        assert row["voxels"] == str(SCAN.size)


def test_every_run_compares_odd_and_even_slices(tmp_path):
    unrelated = np.array([patches([0.4, 0.3, 0.3], seed)[4] for seed in range(SHAPE[0])])
    for truth, is_tissue in ((TRUTH[[4] * SHAPE[0]], True), (unrelated, False)):
        said = chasm("run", study_of(tmp_path, [scanned(LEVELS[truth], 0)])).stderr
        (row,) = read_table(tmp_path / "results/habitats.csv")
        expected = adjusted_rand_index(truth[::2].ravel(), truth[1::2].ravel())
        assert float(row["split_ari"]) == pytest.approx(expected, abs=0.15)
        assert ("do not read them as tissue" in said) != is_tissue


@pytest.mark.parametrize("flip", [1, -1])
def test_a_case_that_exceeds_the_memory_is_streamed_with_the_same_bits(flip, tmp_path):
    scan = np.concatenate([scanned(LEVELS[patches([0.4, 0.3, 0.3], n)], n) for n in range(12)])
    config = study_of(tmp_path, [scan, SCAN], spacings=[(1, -1, 5 * flip)] * 2)
    chasm("run", config)
    # The first case alone takes 70 MB.
    chasm("run", config, "--output", tmp_path / "small", settings={"memory_mb": 1})
    assert checksums(tmp_path / "small") == checksums(tmp_path / "results")


def test_one_wild_voxel_of_a_ratio_changes_no_habitat(tmp_path):
    scan = scanned(LEVELS[TRUTH], 0) / np.float32(30)
    wild = scan.copy()
    wild[4, 30, 30] = 5000
    for name, own in (("a", scan), ("b", wild)):
        run_image(
            save_nifti(tmp_path / f"{name}.nii", own), tmp_path / name, "--id", 0, recipe="coherent"
        )
    assert adjusted_rand_index(*(labels_in(tmp_path / own).ravel() for own in "ab")) > 0.98
