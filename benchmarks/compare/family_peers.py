"""The other families of the sarcoma, in masked 3D windows and bins of 12 HU, by the peers."""

import csv
import logging
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK
from environments import WORK
from feature_peers import NAMES, Scene, verdict
from jobs import BINS, FAMILIES, REGION_SETS, sarcoma
from measure import CORES, Result, chasm, chasm_features, timed

# By default, flash-radiomics computes three more features of each of these two families.
FIRST_ORDER = [
    "10Percentile",
    "90Percentile",
    "Energy",
    "Entropy",
    "InterquartileRange",
    "Kurtosis",
]
FIRST_ORDER += [
    "Maximum",
    "MeanAbsoluteDeviation",
    "Mean",
    "Median",
    "Minimum",
    "Range",
    "Skewness",
]
FIRST_ORDER += ["RobustMeanAbsoluteDeviation", "RootMeanSquared", "TotalEnergy", "Uniformity"]
FIRST_ORDER += ["Variance"]
GLDM = ["DependenceEntropy", "DependenceVariance", "GrayLevelVariance", "GrayLevelNonUniformity"]
GLDM += ["DependenceNonUniformity", "DependenceNonUniformityNormalized"]
GLDM += ["LowGrayLevelEmphasis", "HighGrayLevelEmphasis"]
GLDM += [
    f"{size}Dependence{level}Emphasis"
    for size in ("Small", "Large")
    for level in ("", "LowGrayLevel", "HighGrayLevel")
]


def chasm_maps(data: Path, family: str, window: int) -> dict[str, Any]:
    settings = {"window": window, "dimensions": 3, "masked": True, "levels": BINS}
    _, maps = chasm_features(*sarcoma(data), [family], **settings)
    return maps


def flash_radiomics(data: Path, family: str, window: int) -> Result:
    from flash_radiomics import RadiomicsFeatureExtractor

    logging.disable()
    image, mask = (SimpleITK.ReadImage(str(path)) for path in sarcoma(data))
    classes = {
        **dict.fromkeys(FAMILIES),
        "firstorder": FIRST_ORDER,
        "gldm": GLDM,
        "glcm": list(NAMES),
    }
    parameters = {
        "setting": {"binWidth": BINS["width"], "additionalInfo": False},
        "voxelSetting": {"kernelRadius": window // 2, "maskedKernel": True},
        "imageType": {"Original": {}},
        "featureClass": {family: classes[family]} if family in classes else classes,
    }
    extractor = RadiomicsFeatureExtractor(
        parameters, backend="cpu", num_threads=CORES, voxelBatch=-1, hdf5Compression=None
    )
    seconds, maps = timed(
        lambda: extractor.execute(
            image, mask, spatialMode=True, output_hdf5_path=str(WORK / "flash.h5")
        )
    )
    theirs = {name.replace("_", "").lower(): values for name, values in maps.items()}
    region = SimpleITK.GetArrayFromImage(mask) > 0
    pairs = []
    for name, ours in chasm_maps(data, family, window).items():
        if name.startswith(FAMILIES) and name != "firstorder_kurtosis":
            own = theirs["original" + name.replace("_", "")]
            whole = SimpleITK.Resample(own, image, interpolator=SimpleITK.sitkNearestNeighbor)
            pairs.append((ours, SimpleITK.GetArrayFromImage(whole)[region]))
    return verdict(seconds, pairs, f"{sum(name.startswith('original') for name in maps)} maps; ")


def itk_runs(data: Path, family: str, window: int) -> Result:
    import itk

    scene = Scene(data, family)
    box = tuple(slice(axis.min(), axis.max() + 1) for axis in np.nonzero(scene.region))
    levels, region = scene.levels[box].copy(), scene.region[box]

    def runs() -> Any:
        texture = itk.RunLengthTextureFeaturesImageFilter.New(itk.image_from_array(levels))
        texture.SetMaskImage(itk.image_from_array(region.astype(np.uint8)))
        texture.SetNumberOfBinsPerAxis(int(levels.max()))
        texture.SetHistogramValueMinimum(1)
        texture.SetHistogramValueMaximum(int(levels.max()) + 1)
        texture.SetHistogramDistanceMinimum(0)
        texture.SetHistogramDistanceMaximum(2 * window)
        texture.SetNeighborhoodRadius([window // 2] * 3)
        texture.Update()
        return itk.array_from_image(texture.GetOutput())

    runs()
    return Result(timed(runs)[0], True, "10 features of one matrix of lengths in mm; not compared")


def pictologics(data: Path, _kind: str, count: int) -> Result:
    import pictologics

    image, mask = (pictologics.load_image(str(path)) for path in sarcoma(data))
    lowest = BINS["width"] * (image.array[mask.array > 0].min() // BINS["width"])
    pipeline = pictologics.RadiomicsPipeline()
    bins = {"method": "FBS", "bin_width": BINS["width"], "min_val": float(lowest)}
    families = {"families": ["intensity", "histogram", "glcm", "glrlm", "glszm", "ngldm", "ngtdm"]}
    pipeline.add_config(
        "own",
        [{"step": "discretise", "params": bins}, {"step": "extract_features", "params": families}],
    )
    seconds: list[float] = []
    for _ in range(20):
        seconds, found = timed(lambda: pipeline.run(image, mask, config_names=["own"])["own"])
    printed = chasm(
        "radiomics",
        sarcoma(data)[0],
        f"--mask={sarcoma(data)[1]}",
        "--aggregation=3d_merged",
        features=REGION_SETS,
        **{"haralick.levels": BINS},
    )
    ours = {row["tag"]: float(row["value"]) for row in csv.DictReader(printed.splitlines())}
    assert len(ours) == count
    # Its names end with IBSI's codes.
    codes = {
        "stat_var": "ECT3",
        "ih_entropy": "TLU2",
        "cm_contrast_3D_comb": "ACUI",
        "rlm_rl_entr_3D_comb": "HJ9O",
        "szm_zs_entr_3D": "GU8N",
        "ngt_busyness_3D": "NQ30",
        "ngl_dc_entr_3D": "FCBV",
    }
    theirs = {name[-4:]: value for name, value in found.items()}
    pairs = [(ours[tag], theirs[code]) for tag, code in codes.items()]
    return verdict(seconds, pairs, f"{len(found)} features against {count}; ")
