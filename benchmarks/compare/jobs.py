"""What is compared, with the least ratio that chasm must reach and the one that it aims for."""

from pathlib import Path
from typing import Any, NamedTuple

from environments import SCAN


class Peer(NamedTuple):
    name: str
    floor: float | str = 3
    aim: float | str = ""


class Job(NamedTuple):
    title: str
    benchmark: str
    peers: list[Peer]
    # The compute seconds of a stage ("features", "som"), a whole process's "wall" or "cpu"
    # seconds, or chasm-bench's "warm" loop, which needs no study.
    clock: str = "warm"
    study: dict[str, Any] | None = None


NOISE = Peer("chasm on noise", "at most 3")
FLASH = Peer("flash-radiomics")
OTHER_MAPS = [Peer("fastersom"), Peer("Somoclu")]
# The nearest to ITK's eight, in its order.
ITK_FEATURES = [
    "angular_second_moment",
    "joint_entropy",
    "correlation",
    "inverse_difference_moment",
    "contrast",
    "cluster_shade",
    "cluster_prominence",
    "autocorrelation",
]
MERGED: dict[str, Any] = {"aggregation": "merged", "features": ITK_FEATURES}
BINS: dict[str, Any] = {"mode": "bin_width", "width": 12, "origin": "region"}
FAMILIES = ("firstorder", "glrlm", "glszm", "gldm", "ngtdm")
REGION_SETS = ["statistics", "histogram", "glcm", "glrlm", "glszm", "ngldm", "ngtdm"]


def sarcoma(data: Path) -> tuple[Path, Path]:
    return data / "sarcoma/STS_002/CT_image.nii.gz", data / "sarcoma/STS_002/CT_mask.nii.gz"


def glioma(data: Path) -> Path:
    return data / "brats/2013_11"


def cohort(data: Path) -> Path:
    return data / "cohort/ct_pet.csv"


def two_million_voxels(data: Path) -> list[Path]:
    return [data / f"sarcoma/{name}/CT_image.nii.gz" for name in ("STS_002", "STS_008")]


def all_jobs(data: Path) -> list[Job]:
    def one_case(image: Path, mask: Path | None = None, **config: object) -> dict[str, Any]:
        return {"cases": [{"id": "case", "image": image, "mask": mask}], **config}

    def plane(window: int, *peers: Peer) -> Job:
        study = one_case(data / "benchmark/ct512.nii.gz", haralick={"window": window})
        title = f"ct512, window {window}"
        return Job(title, f"features/window:{window}", [*peers, FLASH, NOISE], "features", study)

    def cube(kind: str, window: int, *peers: Peer) -> Job:
        haralick = {"window": window, "dimensions": 3, "masked": True, "levels": BINS}
        if kind in ("lesion", "merged"):
            haralick |= MERGED if kind == "merged" else {"features": "ibsi"}
        features = None if "features" in haralick else [kind]
        study = one_case(*sarcoma(data), haralick=haralick, features=features)
        title = f"sarcoma, 3D, window {window}" + ("" if kind == "lesion" else f", {kind}")
        return Job(title, f"{kind}/window:{window}", list(peers), "features", study)

    def family(name: str, window: int) -> Job:
        peers = ["flash-radiomics"] + ["ITK"] * (name == "glrlm")
        return cube(name, window, *(Peer(peer, 4, 20) for peer in peers))

    def som(side: int, *peers: Peer) -> Job:
        study = one_case(
            data / "benchmark/ct512.nii.gz",
            haralick={"window": 5},
            scaling={"method": "zscore"},
            som={"rows": side, "columns": side, "sampling": "growing"},
        )
        return Job(
            f"SOM, {side} x {side}", f"som_100_epochs/side:{side}", list(peers), "som", study
        )

    def centres(method: str, count: int) -> Job:
        study = {
            "cases": [{"id": path.parent.name, "image": path} for path in two_million_voxels(data)],
            "haralick": {"window": 5},
            "scaling": {"method": "zscore"},
            "som": {"max_samples": None},
            "clustering": {"method": method, "habitats": count},
        }
        peer = Peer("scikit-learn", 20, 50) if method == "gmm" else Peer("scikit-learn")
        name = f"{method}/clusters:{count}"
        return Job(f"{method}, {count} clusters", name, [peer], "som", study)

    six = {"cases": data / "sarcoma/ct.csv"}
    coherent = {**six, "recipe": "coherent"}
    scan = one_case(SCAN / "image.nii.gz", SCAN / "one.nii.gz")
    return [
        plane(5, Peer("ITK", 50, 70), Peer("PyRadiomics", 5000)),
        plane(9, Peer("ITK", 35, 50), Peer("PyRadiomics")),
        plane(31, Peer("ITK", 70, 100), Peer("PyRadiomics")),
        cube("lesion", 3, Peer("ITK"), Peer("PyRadiomics", 1000), FLASH),
        cube("lesion", 7, Peer("ITK", 18, 30), Peer("PyRadiomics", 200), FLASH),
        cube("merged", 7, Peer("ITK", 35, 100), Peer("PyRadiomics")),
        cube("pyradiomics", 3, Peer("flash-radiomics", 20, 50)),
        cube("pyradiomics", 7, Peer("flash-radiomics", 12, 50)),
        *(family(name, window) for window in (3, 7) for name in FAMILIES),
        Job("sarcoma, region features", "radiomics/features:120", [Peer("pictologics", 2, 5)]),
        Job("sarcoma, 12 images", "filtered/images:12", [Peer("pictologics", 1.3, 3)]),
        Job("the same as PyRadiomics", "extractor/slices:48", [Peer("PyRadiomics", 20, 50)]),
        Job("in 512 x 512 x 120", "extractor/slices:120", [Peer("PyRadiomics", 500, 1000)]),
        som(20, Peer("XPySom", 150, 400), *OTHER_MAPS),
        som(66, Peer("XPySom", 240, 500), *OTHER_MAPS),
        centres("kmeans", 3),
        centres("kmeans", 8),
        centres("gmm", 3),
        Job("six CTs", "study/cases:6", [Peer("HABIT", 15, 30)], "cpu", six),
        Job("six CTs, coherent", "coherent/cases:6", [Peer("HABIT", 10, 20)], "cpu", coherent),
        *(
            Job(
                f"22 CT and PET cases, {recipe}",
                f"cohort/{recipe}:22",
                [Peer("SimpleITK", 0.1, 0.25)],
                "cpu",
                {"cases": cohort(data), "recipe": recipe, "clustering": {}},
            )
            for recipe in ("coherent", "adaptive")
        ),
        Job("N4 of a glioma", "n4/levels:3", [Peer("SimpleITK", 50, 200)]),
        Job("its rigid registration", "rigid/shift:8", [Peer("SimpleITK", 20, 50)]),
        Job("512 x 512 x 300 scan", "scan/slices:300", [Peer("SimpleITK", 0.7, 1.5)], "wall", scan),
        Job("Ward, 22,500 x 16", "ward/points:22500", [Peer("fastcluster")]),
        Job("region matrix, 1024 x 1024", "region/levels:128", [Peer("scikit-image", 5)]),
    ]
