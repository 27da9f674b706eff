import json

import h5py
import numpy as np
import pytest
from harness import (
    DATA,
    ROOT,
    adjusted_rand_index,
    case_file,
    chasm,
    load_nifti,
    needs_data,
    read,
    run_image,
)
from PIL import Image

pytestmark = needs_data

CT512 = DATA / "benchmark/ct512.nii.gz"
STS_019 = (DATA / "sarcoma/STS_019/CT_image.nii.gz", DATA / "sarcoma/STS_019/CT_mask.nii.gz")
LIKE_PYRADIOMICS = {
    "masked": True,
    "levels": {"mode": "bin_width", "width": 12, "origin": "region"},
}
EXPECTED = {
    "ct512_window9": ((CT512, None), {}),
    "ct512_window31_distance2_asymmetric_zero": (
        (CT512, None),
        {"window": 31, "distance": 2, "symmetric": False, "padding": "zero"},
    ),
    "pyradiomics_STS_019_2d_window5": (STS_019, {**LIKE_PYRADIOMICS, "window": 5}),
    "pyradiomics_STS_019_3d_window3": (STS_019, {**LIKE_PYRADIOMICS, "window": 3, "dimensions": 3}),
    "pyradiomics_STS_019_3d_window7": (STS_019, {**LIKE_PYRADIOMICS, "window": 7, "dimensions": 3}),
}


def tolerance(name, table):
    if name == "information_correlation_2":
        return 1e-3
    scale = 0
    if name == "cluster_shade":
        scale = table["cluster_tendency"] ** 1.5
    elif name == "autocorrelation":
        scale = table["joint_variance"]
    elif name in ("sum_average", "joint_average") or "entropy" in name or "correlation" in name:
        scale = 1
    return 1e-5 * (np.abs(table[name]) + scale)


@pytest.mark.parametrize("feature_set", ["chasm", "ibsi"])
@pytest.mark.parametrize("source", EXPECTED)
def test_features_match_outside_values(source, feature_set, tmp_path):
    (image, mask), haralick = EXPECTED[source]
    settings = {"haralick": {**haralick, "features": feature_set}}
    run_image(image, tmp_path, "--until", "features", mask=mask, settings=settings)
    table = np.genfromtxt(DATA / f"expected/{source}.csv", delimiter=",", names=True)
    with h5py.File(case_file(tmp_path, "features.h5")) as file:
        nx, ny, _ = file["grid"].attrs["size"]
        wanted = (table["x"] + nx * (table["y"] + ny * table["z"])).astype(int)
        rows = np.searchsorted(file["voxel_index"], wanted)
        assert np.array_equal(file["voxel_index"][()][rows], wanted)
        found = dict(zip(file["feature_names"].asstr(), file["features"][()][rows].T, strict=True))
    shared = set(found) & set(table.dtype.names)
    assert len(shared) >= (23 if feature_set == "ibsi" else 14)
    for name in shared:
        assert np.all(np.abs(found[name] - table[name]) <= tolerance(name, table)), name


@pytest.mark.parametrize("design", ["cohort", "per_case"])
def test_all_six_sarcomas_run(design, tmp_path):
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"cases": str(DATA / "sarcoma/ct.csv"), "output": "out"}))
    settings = {"recipe": "classic", "study.design": design, "clustering.habitats": 3}
    chasm("run", config, settings=settings)
    folders = sorted((tmp_path / "out/cases").iterdir())
    assert len(folders) == 6
    for folder in folders:
        labels = load_nifti(folder / "habitats.nii.gz")
        assert np.array_equal(
            labels > 0, load_nifti(DATA / "sarcoma" / folder.name / "CT_mask.nii.gz") > 0
        )
        if design == "per_case":
            sizes = np.bincount(labels.ravel())[1:].tolist()
            assert len(sizes) == 3
            assert sizes == sorted(sizes, reverse=True)


def test_the_pyradiomics_example_gives_its_values(tmp_path):
    case = {"id": "a", "image": str(STS_019[0]), "mask": str(STS_019[1])}
    chasm(
        "run",
        ROOT / "configs/pyradiomics.json",
        "--output",
        tmp_path,
        "--until",
        "features",
        settings={"cases": [case]},
    )
    table = np.genfromtxt(
        DATA / "expected/pyradiomics_STS_019_3d_window3.csv", delimiter=",", names=True
    )
    contrast = read(case_file(tmp_path, "features.h5"), "features")[:, 4]
    assert np.isclose(table["contrast"][:, None], contrast, rtol=1e-5).any(axis=1).all()


@pytest.mark.parametrize("window", [9, 31])
def test_photographs_are_told_apart_better_than_by_chance(window, tmp_path):
    photographs = [
        np.array(Image.open(DATA / f"textures/{name}.png")) for name in ("brick", "grass", "gravel")
    ]
    Image.fromarray(np.hstack(photographs)).save(tmp_path / "mosaic.png")
    truth = np.hstack([np.full(photo.shape, number) for number, photo in enumerate(photographs)])
    run_image(
        tmp_path / "mosaic.png",
        tmp_path / "out",
        settings={"clustering.habitats": 3, "haralick.window": window},
    )
    index = adjusted_rand_index(
        truth.ravel(), load_nifti(case_file(tmp_path / "out", "habitats.nii.gz")).ravel()
    )
    print(f"\nmosaic, window {window}: adjusted Rand index {index:.3f}")
    assert index > 0.1
