"""Run with PyRadiomics 3.0.1 installed, it records some of its features under each setting."""

import json
from pathlib import Path

import numpy as np
from pyradiomics_values import SPACING

RECORD = Path(__file__).with_suffix(".json")
FEATURES = {
    "shape": ["MeshVolume", "SurfaceArea", "MajorAxisLength", "Compactness1", "VoxelVolume"],
    "firstorder": ["Kurtosis", "StandardDeviation", "Energy"],
    "glcm": ["MCC", "Autocorrelation", "Homogeneity1"],
    "ngtdm": ["Busyness"],
}
POINTWISE = {name: {} for name in ("Square", "SquareRoot", "Logarithm", "Exponential", "Gradient")}
SOME = {"Original": {}, "LoG": {"sigma": [2.5]}, "Logarithm": {"binCount": 9}}
RESAMPLED = {"resampledPixelSpacing": [1.27, 0.9, 1.7], "padDistance": 1}
# The image's type, whether the mask has one slice, the settings, and the images.
CASES = {
    "images": ("int16", False, {}, {"LoG": {"sigma": [1, 2.0]}, "Wavelet": {}, **POINTWISE}),
    "levels": ("float32", False, {"force2D": True}, {"Wavelet": {"wavelet": "db3", "level": 2}}),
    "integers": ("int16", False, RESAMPLED, SOME),
    "floats": ("float32", False, RESAMPLED, SOME),
    "slice": ("int16", True, {**RESAMPLED, "force2D": True}, SOME),
    "unsigned": ("uint8", False, RESAMPLED, {"Original": {}}),
    "far face": ("int16", False, {"resampledPixelSpacing": [1.5, 0.9, 5]}, SOME),
    "picture": ("uint8", True, {"resampledPixelSpacing": [1.27, 0.9]}, {**SOME, "Wavelet": {}}),
    "picture forced": ("uint8", True, {"force2D": True}, SOME),
    "no interpolator": ("int16", False, {**RESAMPLED, "interpolator": None}, {"Original": {}}),
    "cropped": ("int16", False, {"preCrop": True, "padDistance": 0}, SOME),
    "normalized": (
        "int16",
        False,
        {"normalize": True, "normalizeScale": 100, "removeOutliers": 1.5, **RESAMPLED},
        SOME,
    ),
    "relative": ("int16", False, {"resegmentRange": [0.3], "resegmentMode": "relative"}, SOME),
    "sigma": (
        "int16",
        False,
        {"resegmentRange": [-0.5, 1], "resegmentMode": "sigma", "resegmentShape": True},
        {"Original": {}},
    ),
}


def image_and_mask(case):
    """The mask is ragged, and touches the image's edge."""
    kind, is_flat, *_ = CASES[case]
    z, y, x = np.indices((9, 14, 17))
    random = np.random.RandomState(1)
    values = random.randint(-60, 61, x.shape) * (1 + x // 6) + 16 * z - 15
    region = (x - 4) ** 2 + (y - 6) ** 2 + 2 * (z - 4) ** 2 + 30 * random.rand(*x.shape) < 40
    region &= (z == 4) | (not is_flat)
    if case == "far face":
        region = region[:, :, ::-1]
    part = 4 if case.startswith("picture") else slice(None)
    return values[part].astype(kind), region[part].astype(np.uint8)


def parameters(case):
    _, is_flat, setting, images = CASES[case]
    return {
        "setting": {"additionalInfo": False, "voxelArrayShift": 50, "binWidth": 11, **setting},
        "imageType": images,
        "featureClass": {**FEATURES, "shape2D": None} if is_flat else FEATURES,
    }


def their_values(case):
    import SimpleITK
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    image, mask = map(SimpleITK.GetImageFromArray, image_and_mask(case))
    for part in (image, mask):
        part.SetSpacing(SPACING[: part.GetDimension()])
    found = RadiomicsFeatureExtractor(parameters(case)).execute(image, mask)
    return {name: float(f"{float(value):.7g}") for name, value in found.items()}


if __name__ == "__main__":
    RECORD.write_text(json.dumps({case: their_values(case) for case in CASES}, indent=0) + "\n")
