"""Plants motions and bias fields in public MR, and measures what chasm leaves of them.

Usage: corrections.py DATA_FOLDER
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import h5py
import nibabel
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial.transform import Rotation

Array = NDArray[Any]
PROGRAM = Path(os.environ.get("CHASM_BUILD", Path(__file__).parents[1] / "build")) / "chasm"
SEQUENCES = ("t1", "t1c", "t2", "flair")
RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])


def load(path: Path) -> tuple[Array, Array]:
    image: Any = nibabel.load(path)
    return np.asarray(image.dataobj), image.affine


def save(path: Path, values: Array, affine: Array) -> Path:
    nibabel.save(nibabel.Nifti1Image(values, affine), path)
    return path


def lesion_points(mask: Path) -> Array:
    """Homogeneous RAS points, as columns."""
    values, affine = load(mask)
    voxels = np.argwhere(values)
    points: Array = affine @ np.c_[voxels, np.ones(len(voxels))].T
    return points


def motion_about(mask: Path, shift_mm: Array, degrees: Array, stretch: Array) -> Array:
    centre = lesion_points(mask).mean(axis=1)[:3]
    motion = np.eye(4)
    motion[:3, :3] = Rotation.from_rotvec(np.radians(degrees)).as_matrix() * (1 + stretch)
    motion[:3, 3] = centre + shift_mm - motion[:3, :3] @ centre
    return motion


def moved(image: Path, motion: Array, path: Path, resampled: bool) -> Path:
    """Resampled, it keeps its grid and loses what leaves that. Else only its header changes."""
    values, affine = load(image)
    if not resampled:
        return save(path, values, motion @ affine)
    back = np.linalg.inv(motion @ affine) @ affine
    return save(path, ndimage.affine_transform(values.astype(np.float32), back, order=1), affine)


def run_case(folder: Path, images: dict[str, Path], mask: Path, **keys: Any) -> Path:
    config = {
        "cases": [
            {
                "id": "a",
                "images": {name: str(own) for name, own in images.items()},
                "mask": str(mask),
            }
        ],
        "output": "results",
        "label": "all",
        "features": ["intensity"],
        **keys,
    }
    (folder / "config.json").write_text(json.dumps(config))
    command = [PROGRAM, "run", folder / "config.json", "--until", "features", "--force"]
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return folder / "results/cases/a"


def registered(
    folder: Path, fixed: Path, moving: Path, mask: Path, kind: str, **keys: Any
) -> Array:
    """The motion that chasm finds, in RAS."""
    case = run_case(
        folder, {"fixed": fixed, "moving": moving}, mask, preprocess={"register": kind}, **keys
    )
    found = json.loads((case / "status.json").read_text())["registration"]["moving"]
    motion = np.eye(4)
    motion[:3] = np.c_[np.reshape(found["matrix"], (3, 3)), found["offset"]]
    result: Array = RAS_TO_LPS @ motion @ RAS_TO_LPS
    return result


def error_mm(found: Array, true: Array, mask: Path) -> float:
    """The mean over the lesion."""
    return float(np.linalg.norm((found - true) @ lesion_points(mask), axis=0).mean())


def log_field(shape: tuple[int, ...], seed: int) -> Array:
    """A quadratic with a deviation of 0.15."""
    axes = np.meshgrid(*(np.linspace(-1, 1, length) for length in shape), indexing="ij")
    terms = [*axes, *(a * b / 2 for a, b in itertools.combinations_with_replacement(axes, 2))]
    field = np.tensordot(np.random.default_rng(seed).normal(size=len(terms)), terms, 1)
    scaled: Array = 0.15 * (field - field.mean()) / field.std()
    return scaled


def without_bias(folder: Path, image: Path, mask: Path) -> Array:
    """The corrected image, with NaN far from the region."""
    preprocess = {"bias_correction": True, "round": False}
    whole = np.full(load(image)[0].shape, np.nan)
    with h5py.File(
        run_case(folder, {"mr": image}, mask, preprocess=preprocess) / "features.h5"
    ) as file:
        part, start = file["image"][0].T, file["image"].attrs["start"]
    whole[tuple(map(slice, start, start + part.shape))] = part
    return whole


def measure_registration(data: Path, folder: Path) -> None:
    print(
        "| planted | register | trials | mean error, mm | worst | from the unmoved result | worst |"
    )
    random = np.random.default_rng(1)
    errors: dict[tuple[str, str], list[tuple[float, float]]] = {}
    for patient, pair in itertools.product(
        sorted((data / "glioma").iterdir()), itertools.combinations(SEQUENCES, 2)
    ):
        mask = patient / "labels.nii.gz"
        fixed, moving = (patient / f"{name}.nii.gz" for name in random.permutation(pair))
        for kind in ("rigid", "affine"):
            unmoved = registered(folder, fixed, moving, mask, kind)
            errors.setdefault(("nothing", kind), []).append((error_mm(unmoved, np.eye(4), mask), 0))
            for resampled in (False, True, True) if kind == "rigid" else (True,):
                shift, turn = (10 * way / np.linalg.norm(way) for way in random.normal(size=(2, 3)))
                stretch = random.uniform(-0.05, 0.05, 3) * (kind == "affine")
                true = motion_about(mask, shift, turn, stretch)
                image = moved(moving, true, folder / "moved.nii", resampled)
                found = registered(folder, fixed, image, mask, kind)
                errors.setdefault(("resampled" if resampled else "in the header", kind), []).append(
                    (error_mm(found, true, mask), error_mm(found, true @ unmoved, mask))
                )
    for (planted, kind), rows in errors.items():
        figures = np.c_[np.mean(rows, axis=0), np.max(rows, axis=0)].ravel()
        print("", planted, kind, len(rows), *(f"{own:.2f}" for own in figures), "", sep=" | ")


def thickened(image: Path, path: Path, slices: int = 5) -> Path:
    values, affine = load(image)
    kept = values[..., : values.shape[2] // slices * slices]
    step = np.diag([1.0, 1, slices, 1])
    step[2, 3] = (slices - 1) / 2
    return save(path, kept.reshape(*kept.shape[:2], -1, slices).mean(axis=3), affine @ step)


def measure_coarse(data: Path, folder: Path) -> None:
    """Rigid motions in the header, of channels with much larger voxels than the first."""
    print("| channel | trials | mean error, mm | worst | from the unmoved result | worst |")
    random = np.random.default_rng(2)
    gliomas = [
        (own / "t1c.nii.gz", own / f"{name}.nii.gz", own / "labels.nii.gz")
        for own in [*sorted((data / "glioma").iterdir()), *sorted(data.glob("brats/*/"))[:3]]
        for name in ("t2", "flair")
    ]
    sarcomas = [
        (own / "CT_image.nii.gz", own / "PET_image.nii.gz", own / "CT_mask.nii.gz")
        for own in sorted((data / "sarcoma").glob("STS_*"))
    ]
    keys = {"accept": ["registration_failed", "channel_incomplete"]}
    for name, cases in {"MR in slices of 5 mm": gliomas, "PET": sarcomas}.items():
        rows = []
        for fixed, image, mask in cases:
            moving = image if name == "PET" else thickened(image, folder / "thick.nii")
            unmoved = registered(folder, fixed, moving, mask, "rigid", **keys)
            for _ in range(2):
                shift, turn = (8 * way / np.linalg.norm(way) for way in random.normal(size=(2, 3)))
                true = motion_about(mask, shift, turn, np.zeros(3))
                planted = moved(moving, true, folder / "moved.nii", False)
                found = registered(folder, fixed, planted, mask, "rigid", **keys)
                rows.append((error_mm(found, true, mask), error_mm(found, true @ unmoved, mask)))
        figures = np.c_[np.mean(rows, axis=0), np.max(rows, axis=0)].ravel()
        print("", name, len(rows), *(f"{own:.2f}" for own in figures), "", sep=" | ")


def measure_bias(data: Path, folder: Path) -> None:
    print("| image | planted | left of it | found without planting | lesion's change |")
    pairs = [
        (patient / f"{name}.nii.gz", patient / "labels.nii.gz")
        for patient in sorted((data / "glioma").iterdir())
        for name in SEQUENCES
    ] + [
        (patient / "MR_T1_image.nii.gz", patient / "MR_T1_mask.nii.gz")
        for patient in sorted((data / "sarcoma").glob("STS_*"))
    ]
    for seed, (image, mask) in enumerate(pairs):
        values, affine = load(image)
        field = log_field(values.shape, seed)
        planted = save(folder / "planted.nii", values * np.exp(field), affine)
        clean, corrected = (without_bias(folder, own, mask) for own in (image, planted))
        tissue = (values > np.percentile(values, 98) / 10) & np.isfinite(clean)
        lesion = load(mask)[0][tissue] > 0
        found = np.log(clean[tissue] / values[tissue])
        figures = (
            field[tissue].std(),
            np.log(corrected[tissue] / clean[tissue]).std(),
            found.std(),
            found[lesion].mean() - found[~lesion].mean(),
        )
        name = f"{image.parent.name} {image.name.split('.')[0]}"
        print("", name, *(f"{own:.1%}" for own in figures), "", sep=" | ")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for measure in (measure_registration, measure_coarse, measure_bias):
            measure(Path(sys.argv[1]).resolve(), Path(scratch))
