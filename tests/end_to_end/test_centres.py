"""k-means, mixtures, supervoxels and their recipes, against scikit-learn and SciPy."""

import h5py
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
    results,
    run_image,
    save_nifti,
    write_study,
)
from scipy import ndimage
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

METHODS = ["kmeans", "gmm"]
RECIPES = ["intensity_entropy", "two_step", "voxel_radiomics"]


def clouds(seed, rows, count=4, features=5, apart=2.5):
    random = np.random.default_rng(seed)
    owner = random.choice(count, rows, p=random.dirichlet([9] * count))
    shapes = np.eye(features) + random.normal(0, 0.3, (count, features, features))
    noise = np.einsum("nij,nj->ni", shapes[owner], random.normal(size=(rows, features)))
    return (random.normal(0, apart, (count, features))[owner] + noise).astype(np.float32)


def even_clouds(seed):
    """Four, all equally far apart."""
    return np.random.default_rng(seed).normal(np.tile(15 * np.eye(4), (500, 1))).astype(np.float32)


def cluster(rows, folder, method, count, program="chasm", **settings):
    folder.mkdir(exist_ok=True)
    with h5py.File(folder / "table.h5", "w") as file:
        file["features"] = rows
    settings |= {"scaling.method": "none", "clustering": {"method": method, "habitats": count}}
    chasm("som", folder / "table.h5", "--output", folder, settings=settings, program=program)
    return np.array([int(row["cluster"]) for row in read_table(folder / "rows.csv")])


def stored_mixture(model):
    parts = (read(model, f"mixture/{name}") for name in ("shares", "means", "covariances"))
    mixture = GaussianMixture()
    mixture.weights_, mixture.means_, mixture.covariances_ = parts
    mixture.n_components = len(mixture.weights_)
    mixture.precisions_cholesky_ = np.linalg.cholesky(np.linalg.inv(mixture.covariances_))
    return mixture


def study_with(folder, method, ids="ab", **config):
    clustering = {"method": method, "habitats": 3, **config.pop("clustering", {})}
    features = ["intensity", "dissimilarity"]
    return write_study(folder, ids, som={}, clustering=clustering, features=features, **config)


@pytest.mark.parametrize(("seed", "count"), [(0, 900), (1, 9000), (2, 70000)])
def test_k_means_is_as_tight_as_scikit_learns(seed, count, tmp_path):
    rows = clouds(seed, count)
    labels = cluster(rows, tmp_path, "kmeans", 4)
    theirs = KMeans(4, n_init=10, tol=0, random_state=0).fit(rows.astype(float))
    centres = read(tmp_path / "model.h5", "weights").reshape(4, -1).astype(float)
    assert ((rows - centres[labels - 1]) ** 2).sum() <= theirs.inertia_ * (1 + 1e-5)
    assert adjusted_rand_index(labels, theirs.labels_) > 0.99


@pytest.mark.parametrize(("seed", "count"), [(0, 900), (1, 9000), (2, 70000)])
def test_a_mixture_is_as_likely_as_scikit_learns(seed, count, tmp_path):
    rows = clouds(seed, count).astype(float)
    labels = cluster(rows.astype(np.float32), tmp_path, "gmm", 4)
    ours = stored_mixture(tmp_path / "model.h5")
    theirs = GaussianMixture(4, n_init=2, random_state=0).fit(rows)
    assert ours.score(rows) >= theirs.score(rows) - 1e-4
    assert (labels == ours.predict(rows) + 1).all()


@pytest.mark.parametrize("method", METHODS)
def test_auto_finds_the_number_of_distinct_clouds(method, tmp_path):
    rows = even_clouds(3)
    assert cluster(rows, tmp_path, method, "auto").max() == 4


@pytest.mark.parametrize("method", METHODS)
def test_threads_streaming_and_back_ends_change_no_bit(method, tmp_path):
    rows = clouds(4, 70000)
    ways = [
        {"threads": 1},
        {"threads": 5, "memory_mb": 2},
        {"backend": "cuda", "program": "chasm-emulated"},
    ]
    sums = set()
    for number, way in enumerate(ways):
        labels = cluster(rows, tmp_path / str(number), method, 3, **way)
        with h5py.File(tmp_path / f"{number}/model.h5") as file:
            sums.add(file.attrs["checksum"])
    assert len(sums) == 1
    assert (
        labels == cluster(rows, tmp_path / "plain", method, 3, backend="reference")
    ).mean() > 0.999


@pytest.mark.parametrize("method", METHODS)
def test_a_constant_and_a_repeated_feature_do_no_harm(method, tmp_path):
    rows = even_clouds(5)
    plain = cluster(rows, tmp_path / "a", method, 4)
    padded = np.column_stack([rows, rows[:, 0], np.full(len(rows), 7, np.float32)])
    assert adjusted_rand_index(plain, cluster(padded, tmp_path / "b", method, 4)) == 1


def test_a_mixtures_confidence_is_its_posterior(tmp_path):
    output = results(study_with(tmp_path, "gmm", scaling={"method": "none"}))
    chasm("run", tmp_path / "config.json")
    rows, voxels = (read(output / "cases/a/features.h5", n) for n in ("features", "voxel_index"))
    expected = stored_mixture(output / "model.h5").predict_proba(rows.astype(float)).max(1)
    found = load_nifti(output / "cases/a/confidence.nii.gz").ravel()[voxels]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_counts_evidence_is_scikit_learns(tmp_path):
    output = results(study_with(tmp_path, "gmm", "a", clustering={"habitats": "auto"}))
    chasm("run", tmp_path / "config.json")
    table = read_table(output / "habitat_counts.csv")
    assert [int(row["habitats"]) for row in table] == list(range(2, 11))
    best = min(table, key=lambda row: float(row["bic"]))
    survey = read(output / "model.h5", "survey").astype(float)
    assert len(survey) < 4096, "so that the model is that of the survey"
    mixture = stored_mixture(output / "model.h5")
    assert mixture.n_components == int(best["habitats"])
    assert float(best["bic"]) == pytest.approx(mixture.bic(survey), rel=1e-3)
    # Counts are compared before their last rounds.
    silhouette = metrics.silhouette_score(survey, mixture.predict(survey))
    assert float(best["silhouette"]) == pytest.approx(silhouette, abs=0.02)


@pytest.mark.parametrize("supervoxels", [None, {"count": 30}])
@pytest.mark.parametrize("method", ["som_ward", *METHODS])
def test_every_command_takes_every_method(method, supervoxels, tmp_path):
    config = study_with(tmp_path, method, supervoxels=supervoxels)
    output = results(config)
    chasm("run", config)
    chasm("inspect", output)
    assert (output / "cases/a/confidence.nii.gz").exists() == (method != "som_ward")
    before = checksums(output)
    image, mask = tmp_path / "b.nii.gz", tmp_path / "b_mask.nii.gz"
    chasm(
        "apply", output / "model.h5", "--image", image, "--mask", mask, "--output", tmp_path / "new"
    )
    labels = (load_nifti(own / "cases/b/habitats.nii.gz") for own in (output, tmp_path / "new"))
    np.testing.assert_array_equal(*labels)
    chasm("stability", config, "--repeats", 2, "--noise", 1)
    table = read_table(output / "habitat_counts.csv")
    assert len(table) == 9
    assert bool(table[0]["bic"]) == (method == "gmm")
    assert table[1]["split_ari"]
    assert checksums(output).items() >= before.items()


def test_another_count_trains_k_means_again(tmp_path):
    config = study_with(tmp_path, "kmeans")
    chasm("run", config)
    chasm("run", config, settings={"clustering.habitats": 4})
    chasm("run", config, "--output", tmp_path / "fresh", settings={"clustering.habitats": 4})
    assert checksums(results(config)) == checksums(tmp_path / "fresh")


def test_keys_of_the_map_are_refused_without_one(tmp_path):
    message = chasm(
        "run", study_with(tmp_path, "kmeans"), settings={"som.rows": 3}, status=2
    ).stderr
    assert "som.rows" in message
    assert "som_ward" in message


def supervoxels_of(image, mask, folder, wanted, spacing=(1, 1, 3)):
    affine = np.diag([*spacing, 1.0])
    settings = {
        "features": ["intensity"],
        "supervoxels": wanted,
        "scaling.method": "none",
        "clustering": {"method": "kmeans", "habitats": 2},
    }
    image, mask = (
        save_nifti(folder / f"{n}.nii", v, affine) for n, v in (("i", image), ("m", mask))
    )
    run_image(image, folder / "out", mask=mask, settings=settings)
    case = folder / "out/cases/i"
    chasm("export", case / "habitats.h5", "--output", folder / "maps")
    return load_nifti(folder / "maps/supervoxels.nii.gz"), load_nifti(case / "habitats.nii.gz")


@pytest.mark.parametrize("seed", range(4))
def test_supervoxels_are_connected_and_each_is_one_sample(seed, tmp_path):
    random = np.random.default_rng(seed)
    image = random.integers(0, 99, (6, 30, 34), np.int16)
    mask = ndimage.gaussian_filter(random.normal(size=image.shape), 2) > -0.02 * seed
    cells, labels = supervoxels_of(image, mask.astype(np.uint8), tmp_path, {"count": 40})
    assert ((cells > 0) == mask).all()
    numbers = range(1, cells.max() + 1)
    assert 36 <= len(numbers) <= 40 + ndimage.label(mask)[1]
    assert all(ndimage.label(cells == number)[1] == 1 for number in numbers)
    habitat = np.array([np.unique(labels[cells == number]).item() for number in numbers])
    means = ndimage.mean(image, cells, numbers)
    centres = read(tmp_path / "out/model.h5", "weights").ravel()
    np.testing.assert_allclose(centres, ndimage.mean(means, habitat, [1, 2]), rtol=1e-5)


def test_supervoxels_are_round_in_mm_and_follow_an_edge(tmp_path):
    _, y, x = np.indices((12, 48, 48))
    side = x + 0.4 * y > 29
    image = (100 * side + np.random.default_rng(0).integers(0, 9, x.shape)).astype(np.int16)
    cells, labels = supervoxels_of(
        image, np.ones(x.shape, np.uint8), tmp_path, {"size_mm": 12}, (1, 1, 4)
    )
    assert cells.max() == 4**3
    assert adjusted_rand_index(labels.ravel(), 1 * side.ravel()) > 0.98
    extents = [[own.stop - own.start for own in box] for box in ndimage.find_objects(cells)]
    np.testing.assert_allclose(np.median(extents, 0) * [4, 1, 1], 12, rtol=0.35)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_few_voxels_of_bone_leave_the_habitats_alone(recipe, tmp_path):
    config = write_study(tmp_path, ids="abc", recipe=recipe, som={})
    chasm("run", config, "--output", tmp_path / "clean")
    image = load_nifti(tmp_path / "a.nii.gz")
    image[1, 10:12, 8:11] = 3000
    save_nifti(tmp_path / "a.nii.gz", image)
    chasm("run", config)
    for name in "abc":
        clean, bony = (
            load_nifti(own / f"cases/{name}/habitats.nii.gz")
            for own in (tmp_path / "clean", results(config))
        )
        assert np.bincount(bony[bony > 0]).max() < 0.7 * (bony > 0).sum()
        assert adjusted_rand_index(clean[clean > 0], bony[clean > 0]) > 0.7
    chasm("run", config, settings={"scaling.fence": None, "haralick.levels.fence": None})
    assert checksums(results(config)) != checksums(tmp_path / "clean")


def test_voxel_radiomics_has_the_nineteen_maps(tmp_path):
    config = write_study(tmp_path, ids="a", recipe="voxel_radiomics", som={})
    chasm("run", config, "--until", "average")
    assert len(set(read(results(config) / "cases/a/features.h5", "feature_names"))) == 19
    haralick = record_of(results(config))["config"]["haralick"]
    assert (haralick["window"], haralick["dimensions"], haralick["masked"]) == (3, 3, True)
