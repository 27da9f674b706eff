"""The sarcoma's region features with three LoG and eight wavelet images, by the peers."""

import csv
import itertools
import json
import logging
from pathlib import Path
from typing import Any

import SimpleITK
from environments import SCAN, WORK
from feature_peers import verdict
from jobs import BINS, REGION_SETS, sarcoma
from measure import Result, chasm, timed

SIGMAS = [1, 3, 5]


def pyradiomics(data: Path, _kind: str, slices: int) -> Result:
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    logging.getLogger("radiomics").setLevel(logging.ERROR)
    in_scan = [SCAN / f"whole_{part}.nii.gz" for part in ("image", "mask")]
    image, mask = in_scan if slices == 120 else sarcoma(data)
    types = {"Original": {}, "LoG": {"sigma": SIGMAS}, "Wavelet": {}}
    file = WORK / "params.yaml"
    file.write_text(json.dumps({"imageType": types, "setting": {"additionalInfo": False}}))
    extractor = RadiomicsFeatureExtractor(str(file))
    images = [SimpleITK.ReadImage(str(path)) for path in (image, mask)]
    seconds, found = timed(lambda: extractor.execute(*images))
    printed = chasm("radiomics", image, f"--mask={mask}", f"--pyradiomics={file}")
    ours = {row["feature"]: float(row["value"]) for row in csv.DictReader(printed.splitlines())}
    close = int(sum(abs(ours[name] - own) <= 1e-3 * abs(own) for name, own in found.items()))
    return Result(seconds, close >= 0.99 * len(found), f"{close} of {len(found)} values agree")


def pictologics(data: Path, _kind: str, _images: int) -> Result:
    import pictologics

    image, mask = (pictologics.load_image(str(path)) for path in sarcoma(data))
    lowest = float(BINS["width"] * (image.array[mask.array > 0].min() // BINS["width"]))
    families = ["intensity", "histogram", "glcm", "glrlm", "glszm", "ngldm", "ngtdm"]
    extract = {"step": "extract_features", "params": {"families": families}}
    filters: dict[str, Any] = {f"log{mm}": {"type": "log", "sigma_mm": mm} for mm in SIGMAS}
    for band in map("".join, itertools.product("LH", repeat=3)):
        filters[band] = {"type": "wavelet", "wavelet": "coif1", "level": 1, "decomposition": band}
    pipeline = pictologics.RadiomicsPipeline()
    widths = {"method": "FBS", "bin_width": BINS["width"], "min_val": lowest}
    pipeline.add_config("original", [{"step": "discretise", "params": widths}, extract])
    for name, own in filters.items():
        bins = {"step": "discretise", "params": {"method": "FBN", "n_bins": 32}}
        pipeline.add_config(name, [{"step": "filter", "params": own}, bins, extract])
    seconds: list[float] = []
    for _ in range(5):
        seconds, found = timed(
            lambda: pipeline.run(image, mask, config_names=["original", *filters])
        )
    printed = chasm(
        "radiomics",
        sarcoma(data)[0],
        f"--mask={sarcoma(data)[1]}",
        "--aggregation=3d_merged",
        features=REGION_SETS,
        filters="wavelet",
    )
    ours = {row["feature"]: float(row["value"]) for row in csv.DictReader(printed.splitlines())}
    pairs = [
        (ours[f"wavelet_{band.lower()}__{name}"], value)
        for band in ("LLH", "HLL")
        for name, code in (("firstorder_variance", "ECT3"), ("glcm_contrast", "ACUI"))
        for theirs, value in found[band].items()
        if theirs.endswith(code)
    ]
    return verdict(seconds, pairs, "IBSI's filters; ")
