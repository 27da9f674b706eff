"""CT scans of planted tissues."""

import json

import numpy as np
from harness import save_nifti
from scipy import ndimage

SHAPE = (8, 72, 72)
LEVELS = np.array([0, 15, 40, 65])


def patches(shares, seed):
    """Tissues from 1, in about those shares."""
    random = np.random.default_rng(seed)
    truth = np.ones(SHAPE, int)
    for tissue, share in enumerate(shares[1:], 2):
        heights = ndimage.gaussian_filter(random.normal(size=SHAPE), (2, 7, 7))
        free = np.flatnonzero(truth == 1)
        truth.flat[free[np.argsort(heights.flat[free])[: round(share * truth.size)]]] = tissue
    return truth


def scanned(tissue, seed, noise=10):
    return np.round(tissue + np.random.default_rng(seed).normal(0, noise, SHAPE)).astype(np.int16)


def write_cohort(folder, images, masks=None, **config):
    cases = []
    for number, image in enumerate(images):
        mask = np.ones(image.shape, np.uint8) if masks is None else masks[number].astype(np.uint8)
        save_nifti(folder / f"{number}_ct.nii", image)
        save_nifti(folder / f"{number}_mask.nii", mask)
        cases.append({"id": str(number), "image": f"{number}_ct.nii", "mask": f"{number}_mask.nii"})
    path = folder / "config.json"
    path.write_text(
        json.dumps({"recipe": "adaptive", "cases": cases, "output": "results", **config})
    )
    return path
