"""Small generated studies whose artifacts are pinned. Run it to record new revisions' checksums."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import DATA, ROOT, chasm, checksums, save_nifti

GOLDEN = ROOT / "tests/releases/golden.json"
BINS = {"mode": "bin_width", "width": 8}
PET_BINS = {"haralick": {"window": 3, "levels": {"mode": "bin_count", "count": 16}}}

# name: (the cases' channels, settings), or None for public CTs with the default settings
STUDIES = {
    "defaults": ("ct", {"clustering": {}}),
    "reference": ("ct", {"backend": "reference", "haralick": {"window": 3}}),
    "all_features": ("ct", {"haralick": {"window": [5, 13], "features": "ibsi"}}),
    "asymmetric": (
        "ct",
        {"haralick": {"symmetric": False, "padding": "zero", "distance": 2, "features": "ibsi"}},
    ),
    "masked_cubes": (
        "ct",
        {"haralick": {"dimensions": 3, "window": [3, 7], "masked": True, "levels": BINS}},
    ),
    "merged": ("ct", {"haralick": {"window": [3, 9], "aggregation": "merged", "features": "ibsi"}}),
    "no_pairs": (
        "ct",
        {"haralick": {"window": 9, "distance": 8, "directions": [45], "masked": True}},
    ),
    "directions": (
        "ct",
        {
            "haralick": {"window": 5, "plane": "xz", "keep_directions": True, "features": "ibsi"},
            "extra_features": ["chi_square", "intensity", "local_difference"],
        },
    ),
    "resampled": (
        "ct",
        {
            "preprocess": {
                "resample_mm": [1.3, 0.8, 2],
                "interpolation": "bspline",
                "range": [-60, None],
                "outlier_sigma": 3,
            },
            "haralick": {"window": 5, "levels": {"mode": "linear", "count": 64}},
            "region_features": "3d_averaged",
        },
    ),
    "normalized": (
        "pet",
        {
            "preprocess": {"normalize": "zscore"},
            "haralick": {"levels": {"mode": "bin_width", "width": 0.25, "origin": "region"}},
            "extra_features": ["intensity", "local_difference"],
            "scaling": {"method": "minmax"},
        },
    ),
    "two_channels": (
        "ct pet",
        {"haralick": {"window": 5}, "channels": {"pet": PET_BINS}, "extra_features": ["intensity"]},
    ),
    "derived": (
        "ct pet",
        {
            "features": ["intensity"],
            "preprocess": {"normalize": "zscore", "normalize_over": "foreground"},
            "channels": {
                "pet": {"preprocess": {"normalize": "mean", "clip_percentiles": [5, 95]}},
                "Mixed": {
                    "formula": "log(pet) * exp(ct / 90) - max(ct, 3) / 7",
                    "features": "pair",
                },
            },
        },
    ),
    "drawn_and_smoothed": (
        "ct",
        {
            "seed": 7,
            "scaling": {"smooth_mm": 2},
            "som": {"max_samples": 900, "init": "samples"},
            "clustering": {"habitats": 3, "restarts": 5, "min_component": 12},
        },
    ),
    "scaled_by_case": (
        "ct",
        {
            "scaling": {"method": "zscore", "per_case": True},
            "som": {"mode": "online", "epochs": 2, "distance": "manhattan", "init": "random"},
            "clustering": {"habitats": 4, "min_component": 9, "small_components": "mark"},
        },
    ),
    "a_model_for_each_case": (
        "ct",
        {
            "study": {"design": "per_case"},
            "som": {
                "lattice": "hexagonal",
                "toroidal": True,
                "neighborhood": "mexican_hat",
                "radius": {"start": 1.5},
                "distance": "tanimoto",
            },
            "clustering": {"habitats": 2, "weights": "none", "refine": False},
            "region_features": "none",
        },
    ),
    "pair": ("ct pet", {"features": ["pair"], "haralick": {"window": 5, "masked": True}}),
    "no_texture": ("ct pet", {"channels": {"pet": {"features": ["intensity"]}}}),
    "coherent": ("ct pet", {"recipe": "coherent", "channels": {"pet": {"weight": 0.5}}}),
    "adaptive": ("ct pet", {"recipe": "adaptive", "clustering": {"habitats": 3}}),
    "families": (
        "ct",
        {
            "features": ["pyradiomics"],
            "haralick": {"window": 3, "dimensions": 3, "masked": True, "levels": BINS},
            "descriptors": ["all"],
        },
    ),
    "intensity_entropy": ("ct pet", {"recipe": "intensity_entropy", "rings_mm": [2.5]}),
    "two_step": ("ct", {"recipe": "two_step"}),
    "voxel_radiomics": ("ct", {"recipe": "voxel_radiomics"}),
    "mixture": ("ct pet", {"recipe": "intensity_entropy", "clustering": {"method": "gmm"}}),
    "sarcoma": None,
}


def write_inputs(folder, ids=("a", "b")):
    """A CT, a PET on a coarser grid and a mask for each case. RandomState's stream is frozen."""
    for seed, name in enumerate(ids):
        random = np.random.RandomState(seed)
        z, y, x = np.indices((4, 24, 28))
        ct = random.randint(-9, 10, x.shape) * (1 + x // 10) ** 2 + 25 * (y > 14)
        mask = (x - 15) ** 2 + (y - 11 - seed) ** 2 + 9 * z**2 < 150
        pet = random.randint(0, 300, (4, 13, 15)) / 128 + np.arange(15) / 4
        pet[0, 5, 7 + seed] = np.nan
        save_nifti(folder / f"{name}_ct.nii.gz", ct.astype(np.int16))
        save_nifti(folder / f"{name}_mask.nii.gz", mask.astype(np.uint8))
        save_nifti(folder / f"{name}_pet.nii.gz", pet.astype(np.float32), np.diag([-2, -2, 3, 1]))


def write_config(folder, channels, settings, ids=("a", "b")):
    def images(name):
        files = {channel: f"{name}_{channel}.nii.gz" for channel in channels.split()}
        return {"images": files} if len(files) > 1 else {"image": files[channels]}

    config = {
        "cases": [{"id": name, **images(name), "mask": f"{name}_mask.nii.gz"} for name in ids],
        "output": "results",
        "recipe": "classic",
        "clustering": {"habitats": 3},
        **settings,
    }
    if settings.get("recipe", "coherent") == "coherent":
        config["som"] = {"rows": 4, "columns": 5, "epochs": 6, **settings.get("som", {})}
    (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")
    return folder / "config.json"


def run_study(name, folder, **options):
    """Each artifact's checksum and fingerprint."""
    if STUDIES[name]:
        write_inputs(folder)
        config = write_config(folder, *STUDIES[name])
    else:
        config = folder / "config.json"
        config.write_text(json.dumps({"cases": str(DATA / name / "ct.csv"), "output": "results"}))
    chasm("run", config, **options)
    return {path: " ".join(pair) for path, pair in checksums(folder / "results").items()}


def unannounced_changes(found, pinned):
    """Other bits under an old fingerprint, which caches would take for current."""
    known = dict(entry.split()[::-1] for entry in pinned.values())
    return [
        path
        for path, (checksum, fingerprint) in ((path, found[path].split()) for path in found)
        if known.get(fingerprint, checksum) != checksum
    ]


def record(names):
    golden = json.loads(GOLDEN.read_text())
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            found = run_study(name, Path(folder))
        if changed := unannounced_changes(found, golden.get(name, {})):
            sys.exit(f"{name}: {', '.join(changed)} changed; raise the revision of what makes it")
        golden[name] = found
    GOLDEN.write_text(json.dumps(golden, indent=1) + "\n")


if __name__ == "__main__":
    record(sys.argv[1:] or STUDIES)
