import json
import shutil

import nibabel
import numpy as np
import pytest
from dicom_files import box, save_rtstruct, save_seg, save_series
from harness import (
    DATA,
    chasm,
    habitats_of,
    load_nifti,
    needs_data,
    read_table,
    results,
    save_nifti,
    textured,
)
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix


def compare(*arguments):
    return json.loads(chasm("compare", *arguments).stdout)


def save_pair(folder, a, b):
    return [
        save_nifti(folder / name, np.array(labels, np.uint8, ndmin=3))
        for name, labels in (("a.nii", a), ("b.nii", b))
    ]


def test_a_small_pair_by_hand(tmp_path):
    pair = save_pair(tmp_path, [[1, 1, 1, 2], [2, 2, 2, 0]], [[7, 7, 3, 3], [3, 3, 0, 3]])
    found = compare(*pair, "--output", tmp_path / "out")
    assert found["matching"] == {"3": 2, "7": 1}
    assert found["transitions"] == [[2, 1], [0, 3]]
    assert found["dice"] == pytest.approx([2 * 2 / (3 + 2), 2 * 3 / (4 + 5)])
    # Of 15 pairs of voxels, 4 are together in both, 6 in the first and 7 in the second.
    assert found["ari"] == pytest.approx((4 - 6 * 7 / 15) / (6.5 - 6 * 7 / 15))
    assert load_nifti(tmp_path / "out/change.nii.gz").tolist() == [[[1, 1, 2, 1], [1, 1, 3, 4]]]
    assert load_nifti(tmp_path / "out/matched.nii.gz").tolist() == [[[1, 1, 2, 2], [2, 2, 0, 2]]]
    assert compare(*pair, "--same-model")["dice"] == [0, 0, 0, 0]


@pytest.mark.parametrize("seed", range(6))
def test_figures_are_scikit_learns_and_the_matching_is_the_best(tmp_path, seed):
    random = np.random.default_rng(seed)
    a = random.integers(0, 3 + seed, (3, 12, 14))
    b = np.where(
        random.random(a.shape) < 0.5, random.permutation(9)[a], random.integers(6, size=a.shape)
    )
    found = compare(*save_pair(tmp_path, a, b))
    both = (a > 0) & (b > 0)
    table = contingency_matrix(a[both], b[both])
    assert found["ari"] == pytest.approx(adjusted_rand_score(a[both], b[both]))
    assert np.trace(found["transitions"]) == table[linear_sum_assignment(-table)].sum()


def test_labels_are_paired_by_their_place_in_the_patient(tmp_path):
    labels = np.random.default_rng(0).integers(0, 4, (3, 12, 14)).astype(np.uint8)
    flipped = np.array([[1.0, 0, 0, -13], [0, -1, 0, 0], [0, 0, 3, 0], [0, 0, 0, 1]])
    other = save_nifti(tmp_path / "b.nii", labels[..., ::-1], flipped)
    assert compare(save_nifti(tmp_path / "a.nii", labels), other)["dice"] == [1, 1, 1]


@pytest.mark.parametrize("kind", ["seg", "rtstruct"])
def test_dicom_masks_are_compared_and_described(tmp_path, kind):
    labels = np.zeros((3, 30, 36), np.uint8)
    labels[:, 4:20, 3:10], labels[:, 4:20, 10:30] = 1, 2
    if kind == "seg":
        mask = save_seg(tmp_path / "mask.dcm", {"core": labels == 1, "rim": labels == 2})
    else:
        outlines = [
            [box(left, 7, right, 39, 3 * z) for z in range(3)]
            for left, right in ((2.5, 9.5), (9.5, 29.5))
        ]
        mask = save_rtstruct(
            tmp_path / "mask.dcm", list(zip((1, 2), ("core", "rim"), outlines, strict=True))
        )
    plain = save_nifti(tmp_path / "labels.nii", labels, np.diag([-1.0, -2, 3, 1]))
    assert compare(plain, mask, "--same-model")["dice"] == [1, 1]
    assert compare(mask, plain, "--same-model")["dice"] == [1, 1]
    series = save_series(tmp_path / "ct", textured())
    chasm("describe", "--image", series, "--habitats", mask, "--output", tmp_path / "out")
    (row,) = read_table(tmp_path / "out/habitats.csv")
    assert (row["h1_voxels"], row["h2_voxels"]) == (str(3 * 16 * 7), str(3 * 16 * 20))


def test_what_cannot_be_compared_is_refused(tmp_path):
    pair = save_pair(tmp_path, [[1, 2, 0, 0]], [[0, 0, 1, 2]])
    assert "--images" in chasm("compare", *pair, status=1).stderr
    scan = save_nifti(tmp_path / "ct.nii", textured())
    assert "looks like a scan" in chasm("compare", pair[0], scan, status=1).stderr


def test_two_studies_get_each_cases_figures_and_each_columns_icc(config, tmp_path):
    chasm("run", config)
    other = tmp_path / "other"
    chasm("run", config, "--output", other, settings={"haralick.window": 5})
    found = compare(results(config), other)
    for name in "abc":
        a, b = (habitats_of(folder, name) for folder in (results(config), other))
        assert found["cases"][name]["ari"] == pytest.approx(adjusted_rand_score(a[a > 0], b[a > 0]))
    match = next(own for own, label in found["matching"].items() if label == 1)
    shares = np.array(
        [
            [float(row[column]) for row in read_table(folder / "habitats.csv")]
            for folder, column in ((results(config), "h1_share"), (other, f"h{match}_share"))
        ]
    )
    between, within = 2 * shares.mean(0).var(ddof=1), shares.var(0, ddof=1).mean()
    assert found["icc"]["h1_share"] == pytest.approx((between - within) / (between + within), 1e-4)
    assert not found["same_model"]
    same = compare(results(config), shutil.copytree(results(config), tmp_path / "copy"))
    assert same["same_model"]
    assert same["ari"] == same["icc"]["h1_share"] == 1


@needs_data
def test_a_patient_who_moved_is_registered_first(tmp_path):
    folder = DATA / "prostate"
    second, gland = (nibabel.load(folder / f"{name}.nii.gz") for name in ("t2_second", "gland"))
    for name, image, order in (("moved", second, 3), ("moved_gland", gland, 0)):
        turned = ndimage.rotate(image.get_fdata(), 5, reshape=False, order=order, mode="nearest")
        moved = ndimage.shift(turned, (7.3, -5.6, 0), order=order, mode="nearest")
        save_nifti(tmp_path / f"{name}.nii", moved.T.round().astype(np.int16), image.affine)
    scans = folder / "t2_first.nii.gz", tmp_path / "moved.nii"
    for scan, mask, name in zip(
        scans, (folder / "gland.nii.gz", tmp_path / "moved_gland.nii"), "ab", strict=True
    ):
        chasm("run", "--image", f"t2={scan}", "--mask", mask, "--output", tmp_path / name)
    labels = [next(tmp_path.glob(f"{name}/cases/*/habitats.nii.gz")) for name in "ab"]
    found = compare(*labels, "--images", *scans)
    assert compare(*labels)["ari"] < 0.3
    assert found["ari"] > 0.5
    assert found["registration"]["turn_degrees"] == pytest.approx(5, abs=1.5)
