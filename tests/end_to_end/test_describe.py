"""Labels made elsewhere, and rings, depth and spatial interaction against SciPy and by hand."""

import json

import numpy as np
import pytest
from harness import chasm, load_nifti, read_table, results, save_nifti, write_study
from scipy import ndimage

SPACING = (0.75, 1.25, 4.0)


def describe(folder, image, labels, settings=None, mask=None, **options):
    arguments = []
    volumes = {"image": image, "habitats": labels, "mask": (labels > 0) if mask is None else mask}
    for name, values in volumes.items():
        values = values.astype(np.uint8) if name == "mask" else values
        arguments += [
            f"--{name}",
            save_nifti(folder / f"{name}.nii", values, np.diag([*SPACING, 1])),
        ]
    result = chasm("describe", *arguments, "--output", folder / "out", settings=settings, **options)
    if options:
        return result.stderr
    (row,) = read_table(folder / "out/habitats.csv")
    return {name: float(cell or "nan") for name, cell in row.items() if name != "id"}


def lesion(seed, shape=(9, 36, 44)):
    random = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(random.normal(size=shape), (1, 3, 4))
    labels = (field > np.quantile(field, 0.85)) * random.integers(1, 4, shape)
    # The habitats differ in their extent.
    labels[..., 30:] = 3 * (labels[..., 30:] > 0)
    return random.integers(-200, 200, shape, np.int16), labels.astype(np.uint8)


def test_two_voxels_by_hand(tmp_path):
    labels = np.zeros((3, 8, 8), np.uint8)
    labels[1, 3, 3:5] = 1, 2
    row = describe(
        tmp_path,
        np.arange(192, dtype=np.int16).reshape(labels.shape),
        labels,
        {"rings_mm": [1, 1.25]},
    )
    # Faces across x, y and z have 5, 3 and 0.9375 mm2.
    outside, between = 5 + 2 * 3 + 2 * 0.9375, 5
    outside, between = (area / (2 * outside + between) for area in (outside, between))
    mean = (outside * 3 + between * 3) / 2
    variance = (outside * 5 + between * 5) / 2 - mean**2
    expected = {
        "msi_0_1": outside,
        "msi_0_2": outside,
        "msi_1_2": between,
        "msi_1_1": 0,
        "msi_contrast": outside + 4 * outside + between,
        "msi_homogeneity": outside / 2 + outside / 3 + between / 2,
        "msi_energy": 4 * (outside / 2) ** 2 + 2 * (between / 2) ** 2,
        "msi_correlation": (2 * between - mean**2) / variance,
        "h1_depth_mm": 0.75,
        "ring1_voxels": 2,
        "ring1_mean": (90 + 93) / 2,
        "ring1.25_voxels": 6,
        "ring1.25_volume_mm3": 6 * 3.75,
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_rings_and_depth_are_scipys(seed, tmp_path):
    image, labels = lesion(seed)
    widths = [2, 4, 17][: 2 + seed % 2]
    settings = {
        "rings_mm": widths,
        "descriptors": ["firstorder_mean"],
        "preprocess.range": [-150, None],
    }
    image[labels > 0] = abs(image[labels > 0])
    row = describe(tmp_path, image, labels, settings)
    away = ndimage.distance_transform_edt(labels == 0, SPACING[::-1])
    for mm in widths:
        ring = image[(away > 0) & (away <= mm) & (image >= -150)]
        found = [
            row[f"ring{mm}_{own}"] for own in ("voxels", "mean", "firstorder_mean", "sd", "p90")
        ]
        assert found == pytest.approx(
            [ring.size, ring.mean(), ring.mean(), ring.std(), np.quantile(ring, 0.9)], 1e-5
        )
    padded = np.pad(labels, 1)
    depth = ndimage.distance_transform_edt(padded, SPACING[::-1])
    found = [row[f"h{habitat}_depth_mm"] for habitat in (1, 2, 3)]
    assert found == pytest.approx(ndimage.mean(depth, padded, [1, 2, 3]), 1e-5)
    areas = np.zeros((4, 4))
    for axis, step in enumerate(SPACING[::-1]):
        pair = np.sort([padded, np.roll(padded, 1, axis)], 0)
        np.add.at(areas, tuple(pair), np.prod(SPACING) / step)
    areas[0, 0] = 0
    for a, b in zip(*np.nonzero(areas), strict=True):
        assert row[f"msi_{a}_{b}"] == pytest.approx(areas[a, b] / areas.sum(), 1e-5)


def test_a_rings_texture_is_that_of_a_region_in_its_place(tmp_path):
    image, labels = lesion(0)
    names = ["glrlm_run_entropy", "glszm_zone_entropy", "shape_sphericity"]
    settings = {"rings_mm": 5, "descriptors": names, "descriptor_bin_width": 25}
    row = describe(tmp_path, image, labels, settings)
    away = ndimage.distance_transform_edt(labels == 0, SPACING[::-1])
    ring = ((away > 0) & (away <= 5)).astype(np.uint8)
    (tmp_path / "ring").mkdir()
    twin = describe(tmp_path / "ring", image, ring, {**settings, "rings_mm": []})
    assert [row[f"ring5_{name}"] for name in names] == pytest.approx([twin[name] for name in names])


def test_a_studys_own_labels_give_its_tables(tmp_path):
    settings = {"recipe": "coherent", "rings_mm": [3], "descriptors": ["firstorder", "glszm"]}
    config = write_study(tmp_path, **settings)
    chasm("run", config)
    rows = [f"{n},{n}.nii.gz,{n}_mask.nii.gz,results/cases/{n}/habitats.nii.gz" for n in "ab"]
    (tmp_path / "cohort.csv").write_text("\n".join(["id,image,mask,habitats", *rows]))
    other = tmp_path / "describe.json"
    other.write_text(json.dumps({**settings, "cases": "cohort.csv", "output": "told"}))
    chasm("describe", other)
    for name in ("habitats.csv", "lesions.csv", "columns.csv"):
        assert (tmp_path / "told" / name).read_text() == (results(config) / name).read_text()
    columns = {row["column"]: row["meaning"] for row in read_table(tmp_path / "told/columns.csv")}
    names = read_table(tmp_path / "told/habitats.csv")[0]
    assert all(columns[name] for name in names)
    chasm("inspect", tmp_path / "told")
    page = (tmp_path / "told/report.html").read_text()
    chasm("report", tmp_path / "told")
    assert (tmp_path / "told/report.html").read_text() == page

    labels = load_nifti(results(config) / "cases/a/habitats.nii.gz")
    save_nifti(results(config) / "cases/a/habitats.nii.gz", np.minimum(labels, 1))
    chasm("describe", other)
    assert read_table(tmp_path / "told/habitats.csv")[0]["h1_share"] == "1.0"
    assert "chasm describe" in chasm("run", config, "--output", tmp_path / "told", status=2).stderr


@pytest.mark.parametrize(
    ("change", "settings", "status", "words"),
    [
        (lambda labels: labels / np.float32(2), {}, 1, "habitats.nii"),
        (lambda labels: labels, {"clustering.habitats": 2}, 1, "habitats.nii"),
        (lambda labels: labels * 85, {}, 1, "values 85, 170"),
        (lambda labels: labels, {"som.rows": 4}, 2, "no effect"),
    ],
)
def test_what_is_no_label_is_refused(change, settings, status, words, tmp_path):
    image, labels = lesion(0)
    assert words in describe(tmp_path, image, change(labels), settings, status=status)


@pytest.mark.parametrize("steps", [{"outlier_sigma": 3}, {"range": [None, 500]}])
def test_dropped_voxels_are_neither_surface_nor_ring(steps, tmp_path):
    image, _ = lesion(0)
    labels = np.zeros(image.shape, np.uint8)
    labels[2:7, 5:30, 6:38] = 1
    clean = describe(tmp_path, image, labels, {"rings_mm": 3})
    image[4, 10:25:4, 12:30:5] = 3000
    row = describe(tmp_path, image, labels, {"rings_mm": 3, "preprocess": steps})
    assert row["voxels"] == clean["voxels"] - 16
    assert (row["ring3_voxels"], row["ring3_mean"]) == (clean["ring3_voxels"], clean["ring3_mean"])
    assert row["h1_depth_mm"] == pytest.approx(clean["h1_depth_mm"], rel=0.01)


def test_resampling_leaves_no_voxel_without_a_label(tmp_path):
    row = describe(tmp_path, *lesion(1), {"preprocess.resample_mm": [1.5, 2.5, 2]})
    assert row["voxels_without_features"] == 0


def test_labels_that_are_left_out_get_a_warning(tmp_path):
    image, labels = lesion(0)
    assert "outside the region" in describe(tmp_path, image, labels, mask=labels == 3, status=0)
    labels[labels == 3] = 255
    assert "254 or 255" in describe(tmp_path, image, labels, status=0)
