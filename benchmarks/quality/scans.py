"""Real scans, their perturbed twins, and images whose habitats are known."""

import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import nibabel
import numpy as np
from PIL import Image
from scipy import ndimage

Array: TypeAlias = np.ndarray[Any, Any]
ROOT = Path(__file__).resolve().parents[2]
CHASM = ROOT / "build/chasm"
WORK = ROOT / "build-quality"


@dataclass
class Scan:
    """Arrays and spacing are in z, y, x order."""

    channels: list[Array]
    mask: Array
    spacing: Array
    truth: Array | None = None
    modality: str = "other"


def chasm(*arguments: object) -> None:
    subprocess.run([CHASM, *map(str, arguments)], check=True, capture_output=True)


def load(path: Path) -> Array:
    image: Any = nibabel.load(path)
    values: Array = np.asanyarray(image.dataobj)
    return values.T


def read_scan(images: list[Path], labels: Path) -> Scan:
    """Cut to the region and 12 voxels around it."""
    first: Any = nibabel.load(labels)
    truth = load(labels).astype(np.uint8)
    box = tuple(
        slice(max(places.min() - margin, 0), places.max() + 1 + margin)
        for places, margin in zip(np.nonzero(truth), (2, 12, 12), strict=True)
    )
    channels = [load(path)[box].astype(float) for path in images]
    return Scan(channels, truth[box] > 0, np.array(first.header.get_zooms()[::-1]), truth[box])


def patient_folders(data: Path, tuning: bool) -> list[Path]:
    """Every second of the sarcomas, by their numbers, served to tune the recipe."""
    folders = [*data.glob("sarcoma/STS_*"), *data.glob("cohort/STS_*")]
    return sorted(folders, key=lambda folder: folder.name)[0 if tuning else 1 :: 2]


def patients(data: Path, tuning: bool) -> list[Scan]:
    return [
        replace(read_scan([folder / "CT_image.nii.gz"], folder / "CT_mask.nii.gz"), modality="ct")
        for folder in patient_folders(data, tuning)
    ]


def gliomas(data: Path) -> list[Scan]:
    return [
        read_scan([folder / "t1c.nii.gz", folder / "flair.nii.gz"], folder / "labels.nii.gz")
        for folder in sorted(data.glob("glioma/TCGA*"))
    ]


def rescans(data: Path) -> list[Scan]:
    """One prostate in the same T2 sequence, twice. They are whole, so that MR can be normalized."""
    first: Any = nibabel.load(data / "prostate/t2_first.nii.gz")
    spacing = np.array(first.header.get_zooms()[::-1])
    gland = load(data / "prostate/gland.nii.gz") > 0
    return [
        Scan([load(data / f"prostate/t2_{name}.nii.gz")], gland, spacing, modality="mr")
        for name in ("first", "second")
    ]


def whole_gliomas(data: Path) -> list[Scan]:
    """In four sequences, each as hundredths of its z-score in the brain."""
    found = []
    for labels in sorted(data.glob("brats/*/labels.nii.gz")):
        files = [labels.with_name(f"{name}.nii.gz") for name in ("t1c", "flair", "t1", "t2")]
        scan = read_scan(files, labels)
        for values, brain in zip(scan.channels, map(load, files), strict=True):
            values[:] = np.round(100 * (values - brain[brain > 0].mean()) / brain[brain > 0].std())
        found.append(scan)
    return found


def with_image(scan: Scan, values: Array) -> Scan:
    return replace(scan, channels=[np.round(values)])


def noisier(scan: Scan, random: np.random.Generator) -> Scan:
    return with_image(scan, scan.channels[0] + random.normal(0, 2, scan.mask.shape))


def shifted(scan: Scan) -> Scan:
    return with_image(scan, ndimage.shift(scan.channels[0], (0, 0.5, 0.5), mode="nearest"))


def half(scan: Scan, parity: int) -> Scan:
    slices = slice(parity, len(scan.mask) // 2 * 2, 2)
    spacing = scan.spacing * [2, 1, 1]
    return Scan([scan.channels[0][slices]], scan.mask[slices], spacing, None, scan.modality)


def grainy_noise(shape: tuple[int, ...], random: np.random.Generator) -> Array:
    noise: Array = ndimage.gaussian_filter(random.normal(size=shape), (0, 0.7, 0.7))
    scaled: Array = 10 * noise / noise.std()
    return scaled


def pure_noise(scan: Scan, random: np.random.Generator) -> Scan:
    return with_image(scan, 40 + grainy_noise(scan.mask.shape, random))


def foci(scan: Scan, random: np.random.Generator) -> Scan:
    """The outline in fat, with blobs about 10 mm wide: a fifth darker, and a fifth noisier."""
    truth = np.ones(scan.mask.shape, np.uint8)
    for label, share in ((2, 0.2), (3, 0.25)):
        blobs = ndimage.gaussian_filter(random.normal(size=truth.shape), 4 / scan.spacing)
        free = truth == 1
        truth[free & (blobs > np.quantile(blobs[free & scan.mask], 1 - share))] = label
    noise = grainy_noise(truth.shape, random) * np.where(truth == 3, 1.8, 1)
    image = np.where(scan.mask, 40 - 20 * (truth == 2), -100) + noise
    return replace(with_image(scan, image), truth=truth)


def mosaic(data: Path, seed: int, count: int = 3) -> Scan:
    """Photographs at half size with equal means, in sectors."""
    random = np.random.default_rng(seed)
    y, x = np.indices((224, 224)) - 111.5
    truth = 1 + ((np.arctan2(y, x) / (2 * np.pi) + random.random()) % 1 * count).astype(np.uint8)
    image = np.zeros(truth.shape)
    for label, name in enumerate(random.permutation(["brick", "grass", "gravel"])[:count], 1):
        whole = np.asarray(Image.open(data / f"textures/{name}.png").convert("L"), float)
        top, left = random.integers(32, size=2)
        part = whole.reshape(256, 2, 256, 2).mean((1, 3))[top : top + 224, left : left + 224]
        image[truth == label] = part[truth == label] - part[truth == label].mean()
    return Scan([np.round(128 + image)[None]], truth[None] > 0, np.ones(3), truth[None])


def phantom(seed: int, count: int = 3) -> Scan:
    chasm("phantom", WORK / "phantom", "--seed", seed, "--textures", count)
    return read_scan([WORK / "phantom/image.nii.gz"], WORK / "phantom/truth.nii.gz")
