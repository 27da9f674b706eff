"""Region features of every family: chasm radiomics, and the key "descriptors"."""

import json

import numpy as np
import pytest
from harness import (
    DATA,
    SMALL_MAP,
    case_file,
    chasm,
    load_nifti,
    needs_data,
    printed_rows,
    read_table,
    results,
    run_image,
    save_nifti,
    textured,
    write_study,
)
from scipy import ndimage, spatial

BINS = {"haralick.levels": {"mode": "bin_width", "width": 25, "origin": -500}}
# IBSI's families that chasm lacks, and what it has of morphology.
LACKING = ("dzm_", "ivh_", "loc_", "morph_")
SHAPE = ["volume", "vol_approx", "area_mesh", "av", "sphericity", "diam"] + [
    f"pca_{name}" for name in ("maj_axis", "min_axis", "least_axis", "elongation", "flatness")
]


def ibsi_settings(row):
    if row["discretisation"] == "none":
        return {}
    size = int(row["discretisation_value"])
    low = float(row["reseg_min_hu"] or "nan")
    return {
        "haralick.levels": {"mode": "bin_width", "width": size, "origin": low}
        if row["discretisation"] == "fixed_bin_size"
        else {"mode": "bin_count", "count": size},
        "preprocess": {
            "resample_mm": {"": None, "2x2": [2, 2, None], "2x2x2": [2, 2, 2]}[row["resample_mm"]],
            "interpolation": "bspline" if "spline" in row["image_interpolation"] else "linear",
            "range": [low, float(row["reseg_max_hu"])] if row["reseg_max_hu"] else None,
            "outlier_sigma": float(row["outlier_sigma"]) if row["outlier_sigma"] else None,
        },
    }


def radiomics(image, mask, *arguments, **settings):
    rows = printed_rows("radiomics", image, "--mask", mask, *arguments, settings=settings)
    return {row["feature"]: float(row["value"] or "nan") for row in rows}


@needs_data
def test_ibsis_values_match():
    by_name, by_tag = {}, {}
    for row in read_table(DATA / "ibsi/configurations.csv"):
        dataset = row["dataset"]
        folder = DATA / "ibsi" / (dataset if dataset == "digital_phantom" else "ct_phantom")
        image, mask = folder / "image.nii.gz", folder / "mask.nii.gz"
        for found in printed_rows("radiomics", image, "--mask", mask, settings=ibsi_settings(row)):
            value = float(found["value"])
            by_name[dataset, found["aggregation"], found["feature"]] = value
            by_tag[dataset, found["tag"]] = value
    pairs = [
        (by_name[row["dataset"], row["aggregation"], row["feature"]], row)
        for row in read_table(DATA / "ibsi/reference.csv")
    ] + [
        (by_tag[row["dataset"], row["tag"]], row)
        for row in read_table(DATA / "ibsi/reference_other_families.csv")
        if not row["tag"].startswith(LACKING) or row["tag"].removeprefix("morph_") in SHAPE
    ]
    wrong = []
    for value, row in pairs:
        # These have three significant figures, and nothing but that for a tolerance.
        rounded = float(row["tolerance"]) == 0 and (
            row["dataset"] == "digital_phantom" or row.get("tag") == "ih_qcod"
        )
        found = float(f"{value:.3g}") if rounded else value
        if not abs(found - float(row["value"])) <= float(row["tolerance"]):
            wrong.append((value, row))
    assert not wrong, "\n".join(map(str, wrong))
    assert len(pairs) == 500 + 1012


def test_each_row_comes_once_under_its_familys_aggregation(tmp_path):
    image = save_nifti(tmp_path / "a.nii", textured())
    features = {"features": ["contrast", "glszm_zone_entropy", "histogram_mode", "shape_flatness"]}

    def rows(*arguments):
        found = printed_rows("radiomics", image, *arguments, settings={**BINS, **features})
        return [(row["aggregation"], row["tag"]) for row in found]

    assert len(rows()) == len(set(rows())) == 6 + 3 + 2
    assert rows("--aggregation", "2.5d") == [("2.5d", "szm_zs_entr_2_5D")]
    assert rows("--aggregation", "3d_averaged") == [
        ("3d_averaged", "cm_contrast_3D_avg"),
        ("3d", "szm_zs_entr_3D"),
        ("none", "ih_mode"),
        ("none", "morph_pca_flatness"),
    ]


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"haralick.plane": "yz", "haralick.offsets": [1, 2]},
        {"haralick.directions": [[2, 0, 0], [-1, 1, 0], [0, -3, 1]], "haralick.dimensions": 3},
    ],
)
def test_the_reference_back_end_agrees(keys, tmp_path):
    # Runs and zones of all sizes, in a mask with holes.
    values = textured(shape=(4, 9, 60)) // 12
    image = save_nifti(tmp_path / "a.nii", values)
    kept = np.random.default_rng(1).random(values.shape) < [[[1]], [[0.7]], [[0.02]], [[0.9]]]
    mask = save_nifti(tmp_path / "m.nii", kept.astype(np.uint8))
    ours, exact = (
        printed_rows("radiomics", image, "--mask", mask, settings={**keys, "backend": backend})
        for backend in ("cpu", "reference")
    )
    assert len(ours) > 170
    for row, other in zip(ours, exact, strict=True):
        expected = pytest.approx(float(other["value"] or "nan"), rel=1e-9, abs=1e-7, nan_ok=True)
        assert float(row["value"] or "nan") == expected, row


def test_values_and_shape_need_no_levels(tmp_path):
    values = np.array([[[0.5, 1.5, 4.0, 9.0]]], np.float32)
    image = save_nifti(tmp_path / "a.nii", values)
    mask = save_nifti(tmp_path / "m.nii", (values < 5).astype(np.uint8))
    found = radiomics(image, mask, features=["statistics", "shape"])
    assert found["firstorder_mean"] == 2
    assert found["firstorder_median_absolute_deviation"] == pytest.approx(3.5 / 3)
    assert found["shape_voxel_volume"] == 9
    assert "need whole numbers" in chasm("radiomics", image, status=1).stderr
    refusal = chasm(
        "radiomics", image, settings={"features": ["glrlm_run_entrpy"]}, status=2
    ).stderr
    assert 'did you mean "glrlm_run_entropy"' in refusal


def test_one_voxel_is_an_octahedron(tmp_path):
    image = save_nifti(tmp_path / "a.nii", np.full((1, 1, 1), 5, np.int16), np.diag([2.0, 2, 2, 1]))
    rows = printed_rows("radiomics", image, "--aggregation", "3d_merged")
    found = {row["feature"]: float(row["value"] or "nan") for row in rows}
    assert found["shape_mesh_volume"] == pytest.approx(4 / 3)
    assert found["shape_surface_area"] == pytest.approx(4 * np.sqrt(3))
    assert found["shape_maximum_3d_diameter"] == 2
    assert found["glrlm_gray_level_non_uniformity"] == found["glrlm_run_percentage"] == 1
    assert found["glszm_high_gray_level_zone_emphasis"] == 25
    assert np.isnan([found["contrast"], found["ngtdm_coarseness"], found["shape_flatness"]]).all()


@pytest.mark.parametrize("seed", range(4))
def test_diameters_are_those_between_all_vertices(seed, tmp_path):
    region = np.random.default_rng(seed).random((5, 7, 9)) < 0.1 + 0.2 * seed
    mask = save_nifti(tmp_path / "m.nii", region.astype(np.uint8))
    padded = np.pad(region, 1)
    vertices = np.vstack(
        [np.argwhere(np.diff(padded, axis=axis)) + np.eye(3)[axis] / 2 for axis in range(3)]
    )
    distances = spatial.distance_matrix(*[vertices * [3, 1, 1]] * 2)
    found = radiomics(mask, mask, features=["shape"])
    assert found["shape_maximum_3d_diameter"] == pytest.approx(distances.max())
    for axis, name in enumerate(["slice", "column", "row"]):
        in_plane = vertices[:, axis, None] == vertices[:, axis]
        assert found[f"shape_maximum_2d_diameter_{name}"] == pytest.approx(
            distances[in_plane].max()
        )


@pytest.mark.parametrize(
    ("distant", "thick", "sets"),
    [(False, 3, ["all"]), (True, 1, ["all"]), (True, 3, ["shape", "statistics", "glszm", "ngldm"])],
)
def test_descriptors_are_the_features_of_each_habitat_and_lesion(distant, thick, sets, tmp_path):
    values = np.tile(textured(shape=(4, 30, 36)), (10, 8, 7) if distant else 1)
    region = np.zeros(values.shape, np.uint8)
    region[:thick, 2:9, 1:30] = region[-thick:, -18:-2, -33:-2] = region[0, 1:14, 33] = 1
    image, mask = save_nifti(tmp_path / "a.nii", values), save_nifti(tmp_path / "m.nii", region)
    keys = {**BINS, "descriptors": sets, "region_features": "3d_averaged", "haralick.window": 3}
    run_image(image, tmp_path / "out", mask=mask, settings={**SMALL_MAP, **keys})
    labels = load_nifti(case_file(tmp_path / "out", "habitats.nii.gz"))
    pieces, count = ndimage.label(region, np.ones((3, 3, 3)))
    lesions = sorted((pieces == piece + 1 for piece in range(count)), key=np.sum, reverse=True)
    rows = read_table(tmp_path / "out/habitats.csv") + read_table(tmp_path / "out/lesions.csv")
    compared = 0
    for row, part in zip(rows, [region > 0, *lesions], strict=True):
        for start, own in [("", part), ("h2_", part & (labels == 2))]:
            if not own.any():
                assert row[start + "shape_voxel_volume"] == row[start + "firstorder_mean"] == ""
                continue
            save_nifti(mask, own.astype(np.uint8))
            for name, value in radiomics(
                image, mask, "--aggregation", "3d_averaged", features=sets, **BINS
            ).items():
                # These two are normalized by the whole region's levels.
                if not name.startswith("inverse_difference") or "normalized" not in name:
                    assert float(row[start + name] or "nan") == pytest.approx(value, nan_ok=True)
                    compared += 1
    assert compared > 6 * 60
    explained = {row["column"]: row["unit"] for row in read_table(tmp_path / "out/columns.csv")}
    assert set(rows[0]) | set(rows[1]) == set(explained)
    assert explained["h1_shape_surface_area"] == "mm2"


def test_descriptors_of_a_channel_without_levels_take_bins_of_their_own(tmp_path):
    image = save_nifti(tmp_path / "map.nii", textured(3) / 10)
    config = write_study(
        tmp_path,
        cases=[
            {"id": "a", "images": {"ct": "a.nii.gz", "map": "map.nii"}, "mask": "a_mask.nii.gz"}
        ],
        channels={"map": {"features": ["intensity"]}},
        descriptors=["firstorder_mean", "gldm_dependence_entropy", "shape_sphericity"],
    )
    assert "set channels.map.descriptor_bin_width" in chasm("run", config).stderr
    (row,) = read_table(results(config) / "habitats.csv")
    assert row["h1_map__gldm_dependence_entropy"] == ""
    assert float(row["h1_map__firstorder_mean"]) == pytest.approx(float(row["h1_map_mean"]))
    assert float(row["h1_ct__gldm_dependence_entropy"]) > 0 < float(row["h1_shape_sphericity"])

    width = {"channels.map.descriptor_bin_width": 0.75}
    assert "cluster: up to date" in chasm("run", config, settings=width).stderr
    (row,) = read_table(results(config) / "habitats.csv")
    levels = {"haralick.levels": {"mode": "bin_width", "width": 0.75}}
    direct = radiomics(image, tmp_path / "a_mask.nii.gz", "--aggregation", "2.5d", **levels)
    assert float(row["map__gldm_dependence_entropy"]) == direct["gldm_dependence_entropy"]

    applied = tmp_path / "applied"
    chasm("apply", results(config) / "model.h5", config, "--output", applied, settings=width)
    assert read_table(applied / "habitats.csv") == [row]
    bare = tmp_path / "bare.json"
    bare.write_text(json.dumps({"cases": json.loads(config.read_text())["cases"], "output": "b"}))
    chasm("apply", results(config) / "model.h5", bare)
    assert read_table(tmp_path / "b/habitats.csv") == [row]
    chasm("apply", results(config) / "model.h5", bare, settings={"descriptors": []})
    assert "shape_sphericity" not in read_table(tmp_path / "b/habitats.csv")[0]


@pytest.mark.parametrize(("normalize", "unit"), [("none", "HU"), ("zscore", "")])
def test_descriptors_take_the_preprocessed_values(normalize, unit, tmp_path):
    keys = {"features": ["intensity"], "descriptors": ["statistics"], "unit": "HU"}
    config = write_study(tmp_path, ["a"], **keys, haralick={"energy_shift": 9})
    chasm("run", config, settings={"preprocess.normalize": normalize})
    values = textured()[load_nifti(tmp_path / "a_mask.nii.gz") > 0].astype(float)
    values = values if unit else (values - values.mean()) / values.std()
    (row,) = read_table(results(config) / "habitats.csv")
    assert float(row["firstorder_energy"]) == pytest.approx(((values + 9) ** 2).sum())
    units = {row["column"]: row["unit"] for row in read_table(results(config) / "columns.csv")}
    assert units["h1_firstorder_mean"] == unit


def test_descriptors_that_exceed_the_memory_are_refused(tmp_path):
    image = save_nifti(tmp_path / "a.nii", textured(shape=(30, 256, 256)))
    keys = {
        "features": ["intensity"],
        "descriptors": ["glszm"],
        "memory_mb": 30,
        "som.max_samples": 999,
    }
    result = run_image(image, tmp_path / "out", settings={**SMALL_MAP, **keys}, status=1)
    assert "measuring the descriptors needs 36 MB" in result.stderr
