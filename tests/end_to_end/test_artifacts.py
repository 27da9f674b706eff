import hashlib
import json
import re
import shutil

import h5py
import nibabel
import numpy as np
import pytest
from harness import (
    ROOT,
    SMALL_MAP,
    adjusted_rand_index,
    case_file,
    chasm,
    checksums,
    features_of,
    load_nifti,
    read,
    run_image,
    save_nifti,
    textured,
    write_study,
)
from scipy.cluster import hierarchy


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    config = write_study(tmp_path_factory.mktemp("study"))
    chasm("run", config)
    return config


def rerun(study, output, *arguments, **options):
    return chasm("run", study, "--output", output, *arguments, **options)


def test_files_are_identical_on_any_threads_and_simd_target(study, tmp_path):
    targets = re.search(r"available: (.*)\)", chasm("doctor").stdout)[1].split(", ")
    for target in targets:
        for threads in (1, 2):
            output = tmp_path / f"{target}{threads}"
            result = rerun(
                study,
                output,
                settings={"threads": threads, "backend": "cpu"},
                env={"CHASM_SIMD": target},
            )
            assert f"{target}, {threads} thread" in result.stderr
            for path in [*checksums(study.parent / "results"), "cases/a/habitats.nii.gz"]:
                assert (output / path).read_bytes() == (
                    study.parent / "results" / path
                ).read_bytes()


def test_each_stage_starts_from_the_last_ones_artifact(study, tmp_path):
    keep = {"haralick.keep_directions": True}
    stages = {
        "features": "directions",
        "average": "features",
        "som": "som",
        "cluster": "model",
        "label": "habitats",
    }
    for done, stage in enumerate(stages, 1):
        rerun(study, tmp_path, "--only", stage, settings=keep)
        assert {path.stem for path in tmp_path.rglob("*.h5")} == set(list(stages.values())[:done])
    assert checksums(study.parent / "results").items() < checksums(tmp_path).items()

    directions = read(tmp_path / "cases/a/directions.h5", "features")
    assert np.allclose(
        directions.mean(0), read(tmp_path / "cases/a/features.h5", "features"), rtol=1e-4, atol=0.1
    )
    assert read(tmp_path / "cases/a/directions.h5", "steps").tolist() == [
        [1, 0, 0],
        [1, -1, 0],
        [0, -1, 0],
        [-1, -1, 0],
    ]


def test_stale_damaged_or_newer_artifacts_are_refused(study, tmp_path):
    assert (
        "run the features stage first" in rerun(study, tmp_path, "--only", "som", status=1).stderr
    )
    shutil.copytree(study.parent / "results", tmp_path, dirs_exist_ok=True)
    assert (
        'another "haralick.window"'
        in rerun(study, tmp_path, "--only", "som", settings={"haralick.window": 5}, status=1).stderr
    )
    one_case = {"cases": [{"id": "a", "image": "a.nii.gz", "mask": "a_mask.nii.gz"}]}
    assert (
        "other cases"
        in rerun(study, tmp_path, "--only", "label", settings=one_case, status=1).stderr
    )
    with h5py.File(tmp_path / "som.h5", "r+") as file:
        file["weights"][0, 0, 0] += 1
    assert "som.h5 is damaged" in rerun(study, tmp_path, "--only", "cluster", status=1).stderr
    with h5py.File(tmp_path / "model.h5", "r+") as file:
        file.attrs["chasm_format"] = 3
    assert "model.h5 has format 3" in rerun(study, tmp_path, "--only", "label", status=1).stderr


def test_the_fingerprint_follows_settings_content_and_reference(study, tmp_path):
    original = checksums(study.parent / "results")

    def changed(settings):
        rerun(study, tmp_path, "--force", settings=settings)
        return {
            path.split("/")[-1][:-3]
            for path, sums in checksums(tmp_path).items()
            if sums[1] != original[path][1]
        }

    assert changed({"clustering.habitats": 2}) == {"model", "habitats"}
    assert changed({"som.epochs": 2}) == {"som", "model", "habitats"}
    swapped = [
        {"id": "a", "image": "b.nii.gz", "mask": "a_mask.nii.gz"},
        json.loads(study.read_text())["cases"][1],
    ]
    assert changed({"cases": swapped}) == {"features", "som", "model", "habitats"}
    assert changed({"backend": "reference"}) == {"features", "som", "model", "habitats"}
    labels = [
        read(folder / "cases/a/habitats.h5", "labels").ravel()
        for folder in (tmp_path, study.parent / "results")
    ]
    assert adjusted_rand_index(*labels) > 0.98


def test_labels_follow_from_the_stored_model(study):
    results = study.parent / "results"
    features = {
        case: read(results / f"cases/{case}/features.h5", "features").astype(float) for case in "ab"
    }
    pooled = np.vstack(list(features.values()))
    low, median, high = np.percentile(pooled, [25, 50, 75], axis=0)
    squashed = np.arcsinh((pooled - median) / (high - low))
    scaled = (squashed - squashed.mean(0)) / squashed.std(0)
    with h5py.File(results / "model.h5") as model:
        assert model["scaling"].attrs["method"] == "robust"
        for name, values in {
            "center": median,
            "spread": high - low,
            "mean": squashed.mean(0),
            "sd": squashed.std(0),
        }.items():
            assert np.allclose(model["scaling"][name], values, rtol=1e-6, atol=1e-7)
        distances = np.linalg.norm(scaled[:, None] - model["weights"][()].reshape(30, 16), axis=2)
        units = np.concatenate(
            [read(results / f"cases/{case}/habitats.h5", "bmu") for case in "ab"]
        )
        assert np.array_equal(units, distances.argmin(1))
        assert np.array_equal(model["hits"][()].ravel(), np.bincount(units, minlength=30))
        assert model["quantization_error"].shape == (8,)
        assert np.isclose(model["quantization_error"][-1], distances.min(1).mean())
        first, second = (np.array(np.divmod(distances.argsort(1)[:, rank], 6)) for rank in (0, 1))
        assert np.isclose(model["topographic_error"][0], (np.abs(first - second).max(0) > 1).mean())
        with h5py.File(results / "cases/a/habitats.h5") as habitats:
            expected = np.zeros(3 * 30 * 36, np.uint8)
            expected[habitats["voxel_index"]] = model["unit_habitat"][()].ravel()[habitats["bmu"]]
            assert np.array_equal(habitats["labels"], expected.reshape(3, 30, 36))
            assert np.array_equal(
                load_nifti(results / "cases/a/habitats.nii.gz"), habitats["labels"]
            )


@pytest.mark.parametrize("habitats", [2, 3, 7])
def test_plain_ward_equals_scipys(habitats, study, tmp_path):
    plain = {"habitats": habitats, "weights": "none", "refine": False}
    rerun(
        study,
        tmp_path,
        settings={"clustering": plain, "som": {"rows": 20, "columns": 20, "epochs": 20}},
    )
    tree = hierarchy.ward(read(tmp_path / "model.h5", "weights").reshape(400, 16).astype(float))
    assert np.allclose(read(tmp_path / "model.h5", "linkage"), tree, rtol=1e-9)
    found = read(tmp_path / "model.h5", "unit_habitat").ravel()
    assert adjusted_rand_index(found, hierarchy.fcluster(tree, habitats, "maxclust")) == 1


def test_the_automatic_count_stores_its_curve(study, tmp_path):
    rerun(study, tmp_path, settings={"clustering.habitats": "auto"})
    counts, scores = read(tmp_path / "model.h5", "habitat_count_curve").T
    # Three units a habitat at least, and ten habitats at most.
    most = min(len(read(tmp_path / "model.h5", "linkage_units")) // 3, 10)
    assert counts.tolist() == list(range(2, most + 1))
    assert read(tmp_path / "model.h5", "unit_habitat").max() == counts[scores.argmax()]
    assert hierarchy.is_valid_linkage(read(tmp_path / "model.h5", "linkage"))


@pytest.mark.parametrize("som", [{}, {"mode": "online", "init": "samples"}, {"max_samples": 20000}])
def test_streaming_gives_the_same_bits(som, tmp_path):
    image = save_nifti(tmp_path / "a.nii", textured(shape=(3, 100, 100)))
    settings = {**SMALL_MAP, "som": {"epochs": 3, "max_samples": None, **som}}
    assert "streamed" not in run_image(image, tmp_path / "whole", settings=settings).stderr
    assert (
        "streamed"
        in run_image(image, tmp_path / "parts", settings={**settings, "memory_mb": 2}).stderr
    )
    assert checksums(tmp_path / "parts") == checksums(tmp_path / "whole")
    assert read(tmp_path / "parts/som.h5", "hits").sum() == som.get("max_samples", 30000)


def test_scales_lie_side_by_side(study, tmp_path):
    image, mask = study.parent / "a.nii.gz", study.parent / "a_mask.nii.gz"
    singles = [
        features_of(image, tmp_path, mask, {"haralick": {"window": window, "distance": distance}})
        for window in (3, 13)
        for distance in (1, 2)
    ]
    together = features_of(
        image, tmp_path, mask, {"haralick": {"window": [3, 13], "distance": [1, 2]}}
    )
    assert np.array_equal(together, np.hstack(singles))


def test_a_voxel_without_a_pair_gets_label_254(tmp_path):
    mask = np.zeros((3, 30, 36), np.uint8)
    mask[1, 10:12] = mask[1, 0, 0] = 1
    result = run_image(
        save_nifti(tmp_path / "a.nii", textured()),
        tmp_path,
        mask=save_nifti(tmp_path / "m.nii", mask),
        settings={**SMALL_MAP, "haralick.masked": True},
    )
    assert "1 voxels have no pair" in result.stderr
    assert np.argwhere(read(case_file(tmp_path, "habitats.h5"), "labels") == 254).tolist() == [
        [1, 0, 0]
    ]
    assert (read(case_file(tmp_path, "habitats.h5"), "bmu") == -1).sum() == 1
    assert read(tmp_path / "som.h5", "hits").sum() == mask.sum() - 1


def test_geometry_is_kept(tmp_path):
    affine = np.array([[0.48, -0.64, 0, 11], [0.64, 0.48, 0, -7], [0, 0, -30, 5], [0, 0, 0, 1]])
    image, mask = textured(shape=(7, 70, 60)), np.zeros((7, 70, 60), np.uint8)
    mask[3, 30:40, 25:36] = 1
    run_image(
        save_nifti(tmp_path / "a.nii", image, affine),
        tmp_path,
        mask=save_nifti(tmp_path / "m.nii", mask, affine),
        settings=SMALL_MAP,
    )
    assert np.allclose(
        nibabel.load(case_file(tmp_path, "habitats.nii.gz")).affine, affine, atol=1e-4
    )
    with h5py.File(case_file(tmp_path, "features.h5")) as file:
        grid = file["input_grid"].attrs
        assert np.allclose(grid["origin"], [-11, 7, 5])
        assert np.allclose(
            grid["direction"].reshape(3, 3) * grid["spacing"],
            np.diag([-1, -1, 1]) @ affine[:3, :3],
            atol=1e-5,
        )
        assert file["image"].attrs["start"].tolist() == [6, 11, 2]
        assert np.array_equal(file["image"][0], image[2:5, 11:59, 6:55])


def test_the_run_is_recorded(study):
    record = json.loads((study.parent / "results/run.json").read_text())
    assert record["status"] == record["cases"]["b"]["status"] == "done"
    assert record["config"]["haralick"]["window"] == 9
    assert (
        record["cases"]["a"]["inputs"]["image"]["sha256"]
        == hashlib.sha256((study.parent / "a.nii.gz").read_bytes()).hexdigest()
    )
    assert set(record["seconds"]) == {"features", "som", "cluster", "label", "report"}
    assert all(
        stage["compute"] > 0 and (stage["io"] > 0 or name == "report")
        for name, stage in record["seconds"].items()
    )
    assert (
        json.loads((study.parent / "results/cases/a/status.json").read_text())
        == record["cases"]["a"]
    )


@pytest.mark.parametrize(
    "example",
    [
        path
        for path in sorted(ROOT.glob("configs/*.json"))
        if "image_" not in path.read_text() and path.stem != "visits"
    ],
    ids=lambda path: path.stem,
)
def test_each_example_config_for_one_image_runs(example, study, tmp_path):
    case = {
        "id": "a",
        "image": str(study.parent / "a.nii.gz"),
        "mask": str(study.parent / "a_mask.nii.gz"),
    }
    chasm("run", example, "--output", tmp_path, settings={"cases": [case]})
    assert load_nifti(tmp_path / "cases/a/habitats.nii.gz").max() >= 2
