"""Whether habitats are tissues: their shares, their number, and what a change does to them."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
import scans
from methods import Chasm, Method, agreement
from scans import WORK, Array, Scan, chasm
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

# The noise's deviation and grain, and the error of calibration, in HU.
SCANNERS = [(8, 0.7, 0), (24, 0.3, -3), (14, 0.5, 3), (18, 0.9, 0)]


def planted(scan: Scan, shares: Array, width_mm: float, random: np.random.Generator) -> Array:
    """Tissues from 1 in those shares of the region, as patches of about that width."""
    truth = np.ones(scan.mask.shape, np.uint8)
    for tissue in range(1, len(shares)):
        free = (truth == 1) & scan.mask
        patches = ndimage.gaussian_filter(random.normal(size=truth.shape), width_mm / scan.spacing)
        part = min(shares[tissue] * scan.mask.sum() / max(free.sum(), 1), 1)
        if free.any() and part > 0:
            truth[free & (patches >= np.quantile(patches[free], 1 - part))] = tissue + 1
    return truth


def real_foci(method: Method, real: list[Scan], random: np.random.Generator) -> float:
    truths = [(planted(scan, np.array([0.8, 0.2]), 4, random) == 2) for scan in real]
    pairs = list(zip(real, truths, strict=True))
    found = method.each(
        [scans.with_image(scan, scan.channels[0] - 20 * own) for scan, own in pairs]
    )
    dice = [
        max(2 * (own & (labels == n)).sum() / (own.sum() + (labels == n).sum()) for n in (1, 2, 3))
        for labels, own in zip(found, truths, strict=True)
    ]
    return float(np.mean(dice))


def share_error(method: Method, real: list[Scan], random: np.random.Generator) -> float:
    cohort = []
    for number, scan in enumerate(real):
        shares = np.eye(3)[number] if number < 3 else random.dirichlet(np.ones(3))
        truth = planted(scan, shares, 6, random)
        strength, grain, offset = SCANNERS[number % len(SCANNERS)]
        noise = ndimage.gaussian_filter(random.normal(size=truth.shape), (0, grain, grain))
        image = np.where(scan.mask, 20.0 * truth, -100) + offset + strength * noise / noise.std()
        cohort.append(replace(scans.with_image(scan, image), truth=truth))
    overlaps = np.zeros((len(cohort), 3, 3))
    for own, scan, labels in zip(overlaps, cohort, method.cohort(cohort, cohort), strict=True):
        known = (labels > 0) & (labels <= 3)
        np.add.at(own, (np.asarray(scan.truth)[known] - 1, labels[known] - 1), 1 / known.sum())
    _, habitats = linear_sum_assignment(-overlaps.sum(0))
    return float(abs(overlaps.sum(2) - overlaps.sum(1)[:, habitats]).mean())


def right_counts(method: Chasm, real: list[Scan], random: np.random.Generator) -> float:
    right = []
    counting = Chasm({**method.settings, "clustering": {"habitats": "auto"}})
    for count in range(1, 5):
        images = []
        for scan in real:
            truth = planted(scan, np.full(count, 1 / count), 6, random)
            noise = scans.grainy_noise(truth.shape, random) * np.where(truth == 4, 2, 1)
            tissue = np.where(scan.mask, np.array([0, 40, 15, 65, 40])[truth], -100)
            images.append(scans.with_image(scan, tissue + noise))
        right += [labels[labels < 254].max() == count for labels in counting.each(images)]
    return float(np.mean(right))


def avid_left(method: Chasm, data: Path, tuning: bool) -> float:
    folder = WORK / "avid"
    folder.mkdir(exist_ok=True)
    for name, factor in (("before", 1), ("after", 0.3)):
        cases = []
        for patient in scans.patient_folders(data, tuning):
            pet: Any = nibabel.load(patient / "PET_image.nii.gz")
            file = folder / f"{patient.name}_{name}_pet.nii"
            nibabel.save(nibabel.Nifti1Image(factor * pet.get_fdata(dtype="f4"), pet.affine), file)
            images = {"ct": patient / "CT_image.nii.gz", "pet": file}
            cases.append({"id": patient.name, "images": images, "mask": patient / "CT_mask.nii.gz"})
        keys = {**method.settings, "region_features": "none"} if name == "before" else {}
        config = folder / f"{name}.json"
        config.write_text(json.dumps({**keys, "cases": cases, "output": name}, default=str))
        command: list[object] = (
            ["run"] if name == "before" else ["apply", folder / "before/model.h5"]
        )
        chasm(*command, config, "--force")
    before, after = (
        np.genfromtxt(folder / name / "habitats.csv", delimiter=",", names=True)
        for name in ("before", "after")
    )
    avid = max((1, 2, 3), key=lambda number: np.nanmedian(before[f"h{number}_pet_mean"]))
    return float(after[f"h{avid}_share"].mean() / before[f"h{avid}_share"].mean())


def finer(scan: Scan) -> Scan:
    """With pixels two thirds as wide."""
    zoom = {"zoom": (1, 1.5, 1.5), "grid_mode": True, "mode": "nearest"}
    mask = ndimage.zoom(scan.mask, order=0, **zoom)
    spacing = scan.spacing * np.divide(scan.mask.shape, mask.shape)
    values = np.round(ndimage.zoom(scan.channels[0], **zoom))
    return Scan([values], mask, spacing, None, scan.modality)


def spacing(method: Method, real: list[Scan]) -> float:
    mixed = [finer(scan) if number % 2 else scan for number, scan in enumerate(real)]
    again = [
        ndimage.zoom(
            labels,
            np.divide(scan.mask.shape, labels.shape),
            order=0,
            grid_mode=True,
            mode="nearest",
        )
        for labels, scan in zip(method.cohort(mixed, mixed), real, strict=True)
    ]
    return agreement(method.cohort(real, real), again)


def gliomas(method: Method, data: Path) -> float:
    """`adaptive` takes the scans as they come, and the others need them normalized."""
    if isinstance(method, Chasm) and method.settings["recipe"] == "adaptive":
        config = WORK / "gliomas.json"
        keys = {"cases": data / "brats/cohort.csv", "label": "all", "output": "gliomas"}
        config.write_text(json.dumps({**method.settings, **keys}, default=str))
        chasm("run", config, "--force", "--until", "label")
        found = sorted(WORK.glob("gliomas/cases/*/habitats.nii.gz"))
        truths = [data / "brats" / path.parent.name / "labels.nii.gz" for path in found]
        return agreement([*map(scans.load, found)], [scans.load(own).astype(int) for own in truths])
    known = scans.whole_gliomas(data)
    return agreement(method.cohort(known, known), [np.asarray(scan.truth) for scan in known])


def measure(method: Method, data: Path, tuning: bool) -> dict[str, float]:
    """NaN where a measure takes what only chasm's recipes have."""
    random = np.random.default_rng(102 if tuning else 302)
    real = scans.patients(data, tuning)
    return {
        "real foci": real_foci(method, real, random),
        "share error": share_error(method, real, random),
        "count": right_counts(method, real, random) if isinstance(method, Chasm) else np.nan,
        "avid left": avid_left(method, data, tuning) if isinstance(method, Chasm) else np.nan,
        "spacing": spacing(method, real),
        "gliomas": gliomas(method, data),
    }
