"""Run with PyRadiomics 3.0.1 installed, it records its features of a volume for some parameters."""

import csv
import json
from pathlib import Path

import numpy as np

TABLE = Path(__file__).with_suffix(".csv")
SPACING = (0.75, 1.0, 2.5)
PARAMETERS = {
    "defaults": {},
    "flat": {
        "setting": {"force2D": True, "force2Ddimension": 1, "binCount": 7, "voxelArrayShift": 90},
        "voxelSetting": {"kernelRadius": 2},
    },
    "distances": {
        "setting": {"distances": [1, 2], "binWidth": 15, "resegmentRange": [-55, 70]},
        "voxelSetting": {"kernelRadius": 2},
    },
    "merged": {"setting": {"weightingNorm": "no_weighting", "symmetricalGLCM": False}},
    "normalized": {"setting": {"normalize": True, "binWidth": 0.4}},
    "resampled": {"setting": {"resampledPixelSpacing": [1.27, 0.9, 1.7], "binWidth": 20}},
}
CLASSES = ["shape", "firstorder", "glcm", "gldm", "glrlm", "glszm", "ngtdm"]
# x, y, z on the working grid: amid the region, and on its rim.
VOXELS = [(6, 6, 5), (3, 4, 4)]


def volume_and_region():
    z, y, x = np.indices((10, 14, 16))
    values = np.random.RandomState(0).randint(-20, 21, x.shape) * (1 + x // 6) + 6 * z - 15
    region = (x - 7) ** 2 + (y - 6) ** 2 + 2 * (z - 4.5) ** 2 + x * z / 9 < 31
    return values.astype(np.int16), region.astype(np.uint8)


def columns():
    import SimpleITK
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    image, mask = map(SimpleITK.GetImageFromArray, volume_and_region())
    for part in (image, mask):
        part.SetSpacing(SPACING)
    for case, parameters in PARAMETERS.items():
        own = json.loads(json.dumps({"setting": {}, **parameters}))
        own["setting"]["additionalInfo"] = False
        own["featureClass"] = dict.fromkeys(CLASSES)
        extractor = RadiomicsFeatureExtractor(own)
        yield f"{case} region", extractor.execute(image, mask)
        maps = extractor.execute(image, mask, voxelBased=True)
        steps = np.array(own["setting"].get("resampledPixelSpacing", SPACING))
        for number, voxel in enumerate(VOXELS):
            point = (np.array(voxel) + 0.5) * steps - np.array(SPACING) / 2
            yield (
                f"{case} {number}",
                {name: own[own.TransformPhysicalPointToIndex(point)] for name, own in maps.items()},
            )


if __name__ == "__main__":
    found = dict(columns())
    with TABLE.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["feature", *found])
        for name in found["defaults region"]:
            cells = (f"{float(own[name]):.7g}" if name in own else "" for own in found.values())
            writer.writerow([name.removeprefix("original_"), *cells])
