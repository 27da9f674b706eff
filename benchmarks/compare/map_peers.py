"""The peers that cluster, on z-scored features of CT."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from environments import WORK
from jobs import two_million_voxels
from measure import OUTPUT, Result, chasm, chasm_features, timed
from scipy.spatial import cKDTree

EPOCHS = 100


def z_scored_features(images: list[Path]) -> Any:
    maps = (chasm_features(image, None, window=5)[1] for image in images)
    rows = np.vstack([np.column_stack(list(own.values())) for own in maps]).astype(float)
    return ((rows - rows.mean(0)) / rows.std(0)).astype(np.float32)


def samples(data: Path) -> Any:
    return z_scored_features([data / "benchmark/ct512.nii.gz"])


def chasm_model(rows: Any, dataset: str, **settings: object) -> Any:
    with h5py.File(WORK / "table.h5", "w") as file:
        file["features"] = rows
    chasm(
        "som",
        WORK / "table.h5",
        "--output",
        OUTPUT / "table",
        scaling={"method": "none"},
        **settings,
    )
    with h5py.File(OUTPUT / "table/model.h5") as file:
        return file[dataset][()]


def compare_map(data: Path, side: int, train: Callable[[Any, int], Any]) -> Result:
    """A peer's epochs cost the same, so two are timed. Quality needs all, so it takes a sample."""
    rows = samples(data)
    train(rows[:5000], 2)
    seconds, _ = timed(lambda: train(rows, 2), EPOCHS / 2)
    subset = np.ascontiguousarray(
        rows[np.random.default_rng(0).permutation(len(rows))[: len(rows) // 16]]
    )
    maps = (
        chasm_model(subset, "weights", som={"rows": side, "columns": side}),
        train(subset, EPOCHS),
    )
    ours, theirs = (
        cKDTree(np.reshape(weights, (side * side, -1))).query(rows)[0].mean() for weights in maps
    )
    return Result(
        seconds, True, f"timed on 2 epochs; quantization error {ours:.3f} against {theirs:.3f}"
    )


def xpysom(data: Path, _kind: str, side: int) -> Result:
    from xpysom import XPySom

    def train(rows: Any, epochs: int) -> Any:
        som = XPySom(side, side, rows.shape[1], xp=np, n_parallel=2**20 // side**2, random_seed=0)
        som.train(rows, epochs)
        return som.get_weights()

    return compare_map(data, side, train)


def fastersom(data: Path, _kind: str, side: int) -> Result:
    from fastersom import SOM

    def train(rows: Any, epochs: int) -> Any:
        som = SOM(
            n_rows=side, n_cols=side, n_epochs=epochs, random_state=0, batch_size=2**20 // side**2
        )
        return som.fit(rows).weights_

    # Fitting ends with one more search, for the labels.
    result = compare_map(data, side, train)
    return result._replace(seconds=[seconds * 2 / 3 for seconds in result.seconds])


def somoclu(data: Path, _kind: str, side: int) -> Result:
    from somoclu import Somoclu

    def train(rows: Any, epochs: int) -> Any:
        som = Somoclu(side, side, initialization="random")
        som.train(rows, epochs=epochs)
        return som.codebook

    # Training ends with one more search, for the labels.
    result = compare_map(data, side, train)
    return result._replace(seconds=[seconds * 2 / 3 for seconds in result.seconds])


def fastcluster(data: Path, _kind: str, points: int) -> Result:
    from fastcluster import linkage_vector

    rows = samples(data)
    spread = rows[np.arange(points) * len(rows) // points].astype(float)
    seconds, _ = timed(lambda: linkage_vector(spread, "ward"))
    settings: dict[str, Any] = {
        "som": {"rows": 50, "columns": 50, "epochs": 5},
        "clustering": {"weights": "none"},
    }
    ours = chasm_model(rows, "linkage", **settings)
    theirs = linkage_vector(
        chasm_model(rows, "weights", **settings).reshape(2500, -1).astype(float), "ward"
    )
    agrees = bool(np.allclose(ours[:, 2], theirs[:, 2]))
    return Result(seconds, agrees, f"heights on a 50 x 50 map {'agree' if agrees else 'DIFFER'}")


def scikit_learn(data: Path, method: str, count: int) -> Result:
    """k-means gets ten starts, as in chasm, and the mixture its default of one."""
    from scipy.special import logsumexp
    from scipy.stats import multivariate_normal
    from sklearn.cluster import KMeans
    from sklearn.mixture import GaussianMixture

    rows = z_scored_features(two_million_voxels(data))

    def ours(dataset: str) -> Any:
        return chasm_model(rows, dataset, **settings)

    settings: dict[str, Any] = {
        "clustering": {"method": method, "habitats": count},
        "som": {"max_samples": None},
    }
    if method == "gmm":
        # Its covariances are not positive definite in single precision.
        exact = rows.astype(float)
        seconds, model = timed(lambda: GaussianMixture(count, random_state=0).fit(exact))
        parts = zip(
            *(ours(f"mixture/{own}") for own in ("shares", "means", "covariances")), strict=True
        )
        densities = [
            np.log(share) + multivariate_normal.logpdf(exact, mean, spread, allow_singular=True)
            for share, mean, spread in parts
        ]
        own, theirs = logsumexp(densities, 0).mean(), model.score(exact)
        return Result(
            seconds, bool(own >= theirs), f"log-likelihood {own:.4f} against {theirs:.4f}"
        )
    one, first = timed(lambda: KMeans(count, random_state=0).fit(rows))
    seconds, best = timed(lambda: KMeans(count, n_init=10, random_state=0).fit(rows))
    own, theirs, of_one = (
        np.mean(cKDTree(np.reshape(centres, (count, -1))).query(rows)[0] ** 2)
        for centres in (ours("weights"), best.cluster_centers_, first.cluster_centers_)
    )
    note = f"mean square {own:.5f} against {theirs:.5f}"
    note += f"; one start: {np.median(one):.2f} s, {of_one:.5f}"
    return Result(seconds, bool(own <= theirs * (1 + 1e-4)), note)
