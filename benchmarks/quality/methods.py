"""Ways to find three habitats: chasm's recipes, and published baselines in scikit-learn."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import nibabel
import numpy as np
from scans import WORK, Array, Scan, chasm, load
from scipy import ndimage
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


class Method(Protocol):
    def each(self, scans: list[Scan]) -> list[Array]:
        """Label images, with a model for each scan."""

    def cohort(self, training: list[Scan], scans: list[Scan]) -> list[Array]:
        """Label images, with one model of the training scans."""


def agreement(these: list[Array], those: list[Array]) -> float:
    """The mean adjusted Rand index, over the voxels that both label."""
    pairs = zip(these, those, strict=True)
    return float(
        np.mean([adjusted_rand_score(a[(a > 0) & (b > 0)], b[(a > 0) & (b > 0)]) for a, b in pairs])
    )


def write_study(name: str, scans: list[Scan], settings: dict[str, Any]) -> Path:
    folder = WORK / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    cases = []
    for number, scan in enumerate(scans):
        files = [f"{number}_{part}.nii" for part in range(len(scan.channels) + 1)]
        for file, values in zip(files, [scan.mask, *scan.channels], strict=True):
            affine = np.diag([*scan.spacing[::-1], 1])
            nibabel.save(nibabel.Nifti1Image(values.T.astype(np.int16), affine), folder / file)
        images = {f"c{part}": file for part, file in enumerate(files[1:])}
        cases.append({"id": str(number), "mask": files[0], "images": images})
    config = {**settings, "modality": scans[0].modality, "cases": cases, "output": "out"}
    (folder / "config.json").write_text(json.dumps(config))
    return folder / "config.json"


@dataclass
class Chasm:
    settings: dict[str, Any]

    def labels(
        self, command: list[object], scans: list[Scan], settings: dict[str, Any]
    ) -> list[Array]:
        config = write_study("study", scans, {**settings, "region_features": "none"})
        chasm(*command, config, "--until", "label")
        return [load(WORK / f"study/out/cases/{n}/habitats.nii.gz") for n in range(len(scans))]

    def each(self, scans: list[Scan]) -> list[Array]:
        return self.labels(["run"], scans, {**self.settings, "study": {"design": "per_case"}})

    def cohort(self, training: list[Scan], scans: list[Scan]) -> list[Array]:
        config = write_study("training", training, {**self.settings, "study": {"design": "cohort"}})
        chasm("run", config, "--until", "cluster")
        return self.labels(["apply", WORK / "training/out/model.h5"], scans, {})


def flagged_share() -> float:
    """Of the last chasm study's cases, those with the warning that they have no structure."""
    cases = json.loads((WORK / "study/out/run.json").read_text())["cases"].values()
    return float(np.mean(["no spatial structure" in str(case["warnings"]) for case in cases]))


def intensity(scan: Scan) -> Array:
    return np.stack([values[scan.mask] for values in scan.channels], 1)


def blurred(scan: Scan) -> Array:
    def blur(values: Array) -> Any:
        return ndimage.gaussian_filter(values * scan.mask, 4 / scan.spacing, mode="constant")[
            scan.mask
        ]

    return np.stack([blur(values) / blur(np.ones(values.shape)) for values in scan.channels], 1)


def intensity_and_entropy(scan: Scan) -> Array:
    """The entropy of 5 x 5 windows, in 32 bins over the region's 1st to 99th percentile."""
    columns = [intensity(scan)]
    for values in scan.channels:
        low, high = np.percentile(values[scan.mask], [1, 99])
        bins = np.digitize(values, np.linspace(low, high, 31))
        shares = np.stack(
            [ndimage.uniform_filter(1.0 * (bins == own), (1, 5, 5))[scan.mask] for own in range(32)]
        )
        columns.append(-(shares * np.log2(np.maximum(shares, 1e-9))).sum(0)[:, None])
    return np.hstack(columns)


def supervoxel_means(scan: Scan) -> Array:
    """Of 50 clusters in features and place, which is SLIC without its bounded search."""
    features = intensity_and_entropy(scan)
    places = np.argwhere(scan.mask) * scan.spacing
    points = np.hstack([StandardScaler().fit_transform(features), 3 * places / places.std(0).max()])
    owners = (
        KMeans(50, n_init=1, max_iter=20, random_state=0)
        .fit(points[:: 1 + len(points) // 20000])
        .predict(points)
    )
    sizes = np.bincount(owners)[owners]
    return np.stack([np.bincount(owners, column)[owners] / sizes for column in features.T], 1)


@dataclass
class Baseline:
    features: Callable[[Scan], Array]
    mixture: bool = False

    def each(self, scans: list[Scan]) -> list[Array]:
        return [self.cohort([scan], [scan])[0] for scan in scans]

    def cohort(self, training: list[Scan], scans: list[Scan]) -> list[Array]:
        distinct = {id(scan): scan for scan in [*training, *scans]}
        rows = {key: self.features(scan) for key, scan in distinct.items()}
        samples = np.vstack([rows[id(scan)] for scan in training])
        kind = GaussianMixture if self.mixture else KMeans
        model = make_pipeline(StandardScaler(), kind(3, n_init=3, random_state=0))
        model.fit(np.random.default_rng(0).permutation(samples)[:30000])
        images = [np.zeros(scan.mask.shape, np.uint8) for scan in scans]
        for image, scan in zip(images, scans, strict=True):
            image[scan.mask] = 1 + model.predict(rows[id(scan)])
        return images


METHODS: dict[str, Method] = {
    "adaptive": Chasm({"recipe": "adaptive", "clustering": {"habitats": 3}}),
    "coherent": Chasm({"recipe": "coherent"}),
    "classic": Chasm({"recipe": "classic", "clustering": {"habitats": 3}}),
    **{
        name: Chasm({"recipe": name})
        for name in ("intensity_entropy", "two_step", "voxel_radiomics")
    },
    "k-means on intensity and entropy": Baseline(intensity_and_entropy),
    "supervoxels, then k-means": Baseline(supervoxel_means),
    "mixture on intensity": Baseline(intensity, mixture=True),
    "k-means on intensity blurred by 4 mm": Baseline(blurred),
}
