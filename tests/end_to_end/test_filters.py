"""Filtered channels and `filters` in a study. SciPy gives the expected values."""

import json

import numpy as np
import pytest
from harness import (
    SMALL_MAP,
    case_file,
    chasm,
    checksums,
    features_of,
    load_nifti,
    printed_rows,
    read_table,
    run_image,
    save_nifti,
    textured,
)
from scipy import ndimage

SHAPE = (14, 40, 44)
MODES = {"mirror": "reflect", "zero": "constant", "nearest": "nearest", "periodic": "wrap"}
LOG = {"type": "log", "sigma_mm": 1.5}
HAAR = {"type": "wavelet", "family": "haar", "band": "HLL"}


@pytest.fixture
def case(tmp_path):
    """An image, and a mask on its edge."""
    image, mask = textured(0, SHAPE).astype(float), np.zeros(SHAPE, np.uint8)
    mask[4:9, :14, 15:30] = 1
    save_nifti(tmp_path / "image.nii", image)
    save_nifti(tmp_path / "mask.nii", mask)
    return image, mask > 0


def response(folder, wanted, image="image.nii", mask="mask.nii", **settings):
    own = {"channels.a.features": [], "channels.b": {"filter": wanted, "features": "intensity"}}
    output = folder / f"out{len(list(folder.iterdir()))}"
    return features_of(f"a={folder / image}", output, folder / mask, own | settings)[:, 0]


def row_of(folder, output="out", **settings):
    settings = {"features": "intensity", **SMALL_MAP, **settings}
    run_image(
        f"ct={folder}/image.nii", folder / output, mask=folder / "mask.nii", settings=settings
    )
    (row,) = read_table(folder / output / "habitats.csv")
    return row


@pytest.mark.parametrize("padding", MODES)
def test_the_regions_box_gives_what_the_whole_image_does(padding, case, tmp_path):
    image, mask = case
    # It reaches past the 15 mm that are kept for pictures.
    found = response(tmp_path, {"type": "mean", "size": 35, "dimensions": 2, "padding": padding})
    expected = ndimage.uniform_filter(image, (1, 35, 35), mode=MODES[padding])
    assert found == pytest.approx(expected[mask], rel=1e-6)


def test_the_order_of_a_files_voxels_changes_nothing(case, tmp_path):
    # Its x and y are swapped, and the new x runs backwards.
    affine = np.array([[0, -1, 0, 0], [1, 0, 0, 1 - SHAPE[1]], [0, 0, 3, 0], [0, 0, 0, 1]])
    for name, values in zip(("image", "mask"), case, strict=True):
        save_nifti(
            tmp_path / f"turned_{name}.nii", values.transpose(0, 2, 1)[..., ::-1] * 1.0, affine
        )
    for wanted in (HAAR, {"type": "laws", "kernels": "E5L5W5"}, {"type": "simoncelli"}):
        turned = response(tmp_path, wanted, "turned_image.nii", "turned_mask.nii")
        assert np.array_equal(np.sort(turned), np.sort(response(tmp_path, wanted)))


def test_a_flat_image_has_no_laplacian_across_thick_slices(case, tmp_path):
    thick = np.diag([1, 1, 5, 1])
    save_nifti(tmp_path / "image.nii", np.full(SHAPE, 1000.0), thick)
    save_nifti(tmp_path / "mask.nii", case[1] * 1.0, thick)
    assert np.abs(response(tmp_path, LOG)).max() < 1e-9


def test_gaps_beside_the_region_do_not_spread(case, tmp_path):
    save_nifti(tmp_path / "image.nii", np.where(case[1], 7.0, np.nan))
    found = response(tmp_path, {"type": "mean", "size": 5})
    assert found == pytest.approx(np.full(case[1].sum(), 7))


def test_mr_is_filtered_after_it_is_normalized(case, tmp_path):
    save_nifti(tmp_path / "brighter.nii", 8 * case[0])
    settings = {"recipe": "adaptive", "channels.a.modality": "mr"}
    found = response(tmp_path, LOG, "brighter.nii", **settings)
    assert np.abs(found).max() > 0
    assert found == pytest.approx(response(tmp_path, LOG, **settings), rel=1e-5)


def test_a_filtered_channel_has_bins_and_travels_in_its_model(case, tmp_path):
    settings = {"channels.edges": {"filter": {**LOG, "of": "CT"}, "features": ["contrast"]}}
    row = row_of(tmp_path, **settings)
    assert float(row["glcm_edges__contrast"]) > 0
    assert "bin_count" in (tmp_path / "out/run.json").read_text()
    files = "--image", f"ct={tmp_path}/image.nii", "--mask", tmp_path / "mask.nii"
    chasm("apply", tmp_path / "out/model.h5", *files, "--output", tmp_path / "new")
    labels = [load_nifti(case_file(tmp_path / own, "habitats.nii.gz")) for own in ("out", "new")]
    assert np.array_equal(*labels)


def test_habitats_lesions_and_rings_get_descriptors_of_each_filter(case, tmp_path):
    image, mask = case
    mask[10:13, 30:36, 2:9] = True
    save_nifti(tmp_path / "mask.nii", mask * 1.0)
    filters = ["wavelet", {"type": "mean", "size": [3, 5]}]
    settings = {"filters": filters, "descriptors": ["firstorder_mean", "contrast"], "rings_mm": 3}
    row = row_of(tmp_path, **settings)
    smooth = ndimage.uniform_filter(image, 5, mode="reflect")
    labels = load_nifti(case_file(tmp_path / "out", "habitats.nii.gz"))
    ring = (ndimage.distance_transform_edt(~mask, (3, 1, 1)) <= 3) & ~mask
    for start, part in {"": mask, "h2_": labels == 2, "ring3_": ring}.items():
        assert float(row[f"{start}ct_mean5__firstorder_mean"]) == pytest.approx(smooth[part].mean())
    assert float(row["h1_ct_wavelet_llh__glcm_contrast"]) > 0
    small = read_table(tmp_path / "out/lesions.csv")[1]["ct_mean5__firstorder_mean"]
    assert float(small) == pytest.approx(smooth[10:13, 30:36, 2:9].mean())

    files = "--image", f"ct={tmp_path}/image.nii", "--mask", tmp_path / "mask.nii"
    chasm("apply", tmp_path / "out/model.h5", *files, "--output", tmp_path / "new")
    (applied,) = read_table(tmp_path / "new/habitats.csv")
    assert all(applied[name] == row[name] for name in row if "__" in name)


def test_distant_lesions_get_what_each_would_alone(tmp_path):
    image = np.random.default_rng(0).integers(0, 99, (40, 200, 200)).astype(np.int16)
    mask = np.zeros(image.shape, np.uint8)
    mask[1:5, 1:12, 1:12] = mask[33:37, 180:190, 185:195] = 1
    save_nifti(tmp_path / "image.nii", image)
    save_nifti(tmp_path / "mask.nii", mask)
    wanted = {"type": "mean", "size": 7}
    expected = ndimage.uniform_filter(image * 1.0, 7, mode="reflect")[mask > 0]
    assert response(tmp_path, wanted) == pytest.approx(expected, rel=1e-6)
    row = row_of(tmp_path, filters=wanted, descriptors="firstorder_variance")
    assert float(row["ct_mean7__firstorder_variance"]) == pytest.approx(expected.var(), rel=1e-5)
    files = tmp_path / "image.nii", "--mask", tmp_path / "mask.nii"
    rows = printed_rows(
        "radiomics", *files, settings={"filters": wanted, "features": "firstorder_mean"}
    )
    assert float(rows[-1]["value"]) == pytest.approx(expected.mean())


def test_other_filters_give_the_results_of_a_fresh_folder(case, tmp_path):
    before = row_of(tmp_path, filters={**HAAR, "name": "own"})
    after = row_of(tmp_path, filters={**HAAR, "name": "own", "invariance": "max"})
    name = "ct_own_haar_hll__firstorder_mean"
    assert before[name] != after[name]
    row_of(tmp_path, "fresh", filters={**HAAR, "name": "own", "invariance": "max"})
    assert checksums(tmp_path / "out") == checksums(tmp_path / "fresh")


@pytest.mark.parametrize(("modality", "width"), [("ct", 10), ("adc", None)])
def test_the_default_bins_follow_the_modality(modality, width, case, tmp_path):
    image, mask = case
    image = image // 8
    save_nifti(tmp_path / "image.nii", image)
    own = {"modality": modality, "descriptors": "histogram_range", "preprocess.range": None}
    run_image(
        tmp_path / "image.nii",
        tmp_path / "out",
        mask=tmp_path / "mask.nii",
        recipe=None,
        settings=own,
    )
    (row,) = read_table(tmp_path / "out/habitats.csv")
    assert float(row["histogram_range"]) == (np.ptp(image[mask] // width) if width else 31)


def test_one_slice_has_no_bands_across_it(tmp_path):
    image = save_nifti(tmp_path / "image.nii", textured()[0])
    assert '"dimensions": 2' in chasm("radiomics", image, "--set=filters=wavelet", status=1).stderr
    rows = printed_rows(
        "radiomics", image, settings={"filters": {"type": "wavelet", "dimensions": 2}}
    )
    assert "wavelet_lh__glcm_contrast" in [row["feature"] for row in rows]


def test_a_filter_that_cannot_fit_the_memory_is_refused(tmp_path):
    mask = np.zeros((60, 200, 200), np.uint8)
    mask[5:9, 5:15, 5:15] = 1
    save_nifti(tmp_path / "image.nii", np.resize(textured(), mask.shape))
    save_nifti(tmp_path / "mask.nii", mask)
    assert row_of(tmp_path, filters="wavelet", memory_mb=40)
    with pytest.raises(AssertionError, match="filtering the image needs"):
        row_of(tmp_path, filters="simoncelli", memory_mb=40)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"filters": ["log"]}, 'needs "sigma_mm"'),
        ({"filters": ["wavelets"]}, 'did you mean "wavelet"'),
        ({"filters": {"type": "log", "sigma": 2}}, 'did you mean "sigma_mm"'),
        ({"filters": {"type": "mean", "size": 4}}, "must be odd"),
        ({"filters": {"type": "wavelet", "band": "LXH"}}, "an L or H"),
        ({"filters": {"type": "laws", "kernels": "L5E4E5"}}, "no kernel E4"),
        ({"filters": [LOG, {**LOG, "padding": "zero"}]}, 'give one a "name"'),
        ({"filters": "mean", "descriptors": "shape"}, "has no effect"),
        ({"filters": "mean", "channels": {"ct_mean3": {"filter": LOG}}}, "columns of one name"),
        ({"filter": LOG}, "belongs to one channel"),
        ({"channels": {"b": {"filter": {**LOG, "of": "pet"}}}}, "one of the channels"),
        ({"channels": {"b": {"filter": {**LOG, "of": "b"}}}}, "in a circle"),
        ({"channels": {"b": {"filter": "log"}}}, "an object such as"),
        ({"channels": {"b": {"filter": {"type": "log", "sigma_mm": [1, 2]}}}}, "must be a number"),
    ],
)
def test_a_wrong_filter_is_refused_with_its_cause(keys, cause, tmp_path):
    cases = [{"id": "a", "images": {"ct": "ct.nii"}}]
    (tmp_path / "config.json").write_text(json.dumps({"cases": cases, "output": "out", **keys}))
    assert cause in chasm("run", tmp_path / "config.json", status=2).stderr
