"""Makes a full-size scan with small lesions, once. Usage: scan.py DATA"""

import sys
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from environments import SCAN

MARGIN = 8


def rolled_slices(data: Path, count: int) -> Any:
    image: Any = nibabel.load(data / "benchmark/ct512.nii.gz")
    plane = np.squeeze(image.dataobj).astype(np.int16)
    return np.stack([np.roll(plane, z, 0) for z in range(count)], axis=-1)


def make_scan(data: Path) -> None:
    """Pastes STS_002's lesion into 512 x 512 x 300 voxels. Each mask has one or two copies."""
    if SCAN.exists():
        return
    ct: Any = nibabel.load(data / "sarcoma/STS_002/CT_image.nii.gz")
    outline: Any = nibabel.load(data / "sarcoma/STS_002/CT_mask.nii.gz")
    region = outline.get_fdata() > 0
    box = tuple(slice(at.min() - MARGIN, at.max() + 1 + MARGIN) for at in np.nonzero(region))
    size = region[box].shape
    voxels = rolled_slices(data, 300)
    corners: dict[str, list[Any]] = {
        "one": [(200, 200, 140)],
        "near": [(200, 200, 140), (200 + size[0], 200, 140)],
        "far": [(0, 0, 0), np.subtract(voxels.shape, size)],
    }
    partial = SCAN.with_suffix(".partial")
    partial.mkdir(parents=True, exist_ok=True)
    for name, starts in corners.items():
        mask = np.zeros(voxels.shape, np.uint8)
        for start in starts:
            place = tuple(map(slice, start, np.add(start, size)))
            voxels[place], mask[place] = ct.get_fdata()[box], region[box]
        nibabel.save(nibabel.Nifti1Image(mask, ct.affine), partial / f"{name}.nii.gz")
    nibabel.save(nibabel.Nifti1Image(voxels, ct.affine), partial / "image.nii.gz")
    partial.rename(SCAN)


def make_padded(data: Path) -> None:
    """STS_002's crop as it is, and in the middle of 512 x 512 x 120 voxels."""
    if (SCAN / "whole_mask.nii.gz").exists():
        return
    for part, whole in (
        ("image", rolled_slices(data, 120)),
        ("mask", np.zeros((512, 512, 120), np.uint8)),
    ):
        crop: Any = nibabel.load(data / f"sarcoma/STS_002/CT_{part}.nii.gz")
        values = crop.get_fdata().astype(whole.dtype)
        start = np.subtract(whole.shape, values.shape) // 2
        whole[tuple(map(slice, start, start + values.shape))] = values
        for size, own in (("cropped", values), ("whole", whole)):
            nibabel.save(nibabel.Nifti1Image(own, crop.affine), SCAN / f"{size}_{part}.nii.gz")


if __name__ == "__main__":
    make_scan(Path(sys.argv[1]))
    make_padded(Path(sys.argv[1]))
