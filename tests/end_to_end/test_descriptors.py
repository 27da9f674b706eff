import itertools
import json

import numpy as np
import pytest
from harness import chasm, load_nifti, read_table, save_nifti, textured, write_study
from scipy import ndimage

VOXELS = textured()
MASK = np.zeros(VOXELS.shape, np.uint8)
MASK[:, :12, 2:] = MASK[1:, 16:28, 5:30] = 1


def run_study(folder, **config):
    path = write_study(folder, ids="a", **config)
    save_nifti(folder / "a_mask.nii.gz", MASK)
    chasm("run", path)
    return load_nifti(folder / "results/cases/a/habitats.nii.gz")


def descriptors(labels):
    total = np.isin(labels, (1, 2, 3)).sum()
    expected, shares, connected = {"voxels": total, "volume_mm3": 3 * total}, [], 0
    for habitat in (1, 2, 3):
        inside = labels == habitat
        pieces, count = ndimage.label(inside)
        own = {
            "voxels": inside.sum(),
            "volume_mm3": 3 * inside.sum(),
            "share": inside.sum() / total,
            "pieces": count,
            "mean": VOXELS[inside].mean(),
            "sd": VOXELS[inside].std(),
        }
        expected |= {f"h{habitat}_{name}": value for name, value in own.items()}
        shares.append(own["share"])
        connected += np.bincount(pieces[inside]).max() / count
    padded = np.pad(labels, 1)
    for a, b in itertools.combinations(range(4), 2):
        expected[f"faces_{a}_{b}"] = sum(
            ((padded == a) & (np.roll(padded, step, axis) == b)).sum()
            for axis in range(3)
            for step in (-1, 1)
        )
    return expected | {
        "share_entropy": -np.dot(shares, np.log2(shares)),
        "ith_score": 1 - connected / total,
    }


@pytest.mark.parametrize("clustering", [{}, {"min_component": 30, "small_components": "mark"}])
def test_tables_agree_with_scipy(clustering, tmp_path):
    labels = run_study(tmp_path, clustering={"habitats": 3, **clustering})
    rows = read_table(tmp_path / "results/habitats.csv") + read_table(
        tmp_path / "results/lesions.csv"
    )
    assert list(rows[1])[:8] == [
        "id",
        "lesion",
        "habitats",
        "voxels",
        "volume_mm3",
        "share_entropy",
        "ith_score",
        "h1_voxels",
    ]
    upper = np.arange(30)[:, None] < 14
    for row, part in zip(rows, (labels, labels * upper, labels * ~upper), strict=True):
        assert {name: float(row[name]) for name in descriptors(part)} == pytest.approx(
            descriptors(part)
        )
        assert int(row["voxels_in_small_pieces"]) == (part == 255).sum()


def test_small_pieces_are_marked_or_merged(tmp_path):
    plain, marked, merged = (
        run_study(tmp_path, haralick={"window": 3}, clustering={"habitats": 3, **more})
        for more in ({}, {"min_component": 9, "small_components": "mark"}, {"min_component": 9})
    )

    def small(labels):
        pieces = [ndimage.label(labels == habitat)[0] for habitat in (1, 2, 3)]
        return sum((piece > 0) & (np.bincount(piece.ravel())[piece] < 9) for piece in pieces) > 0

    assert small(plain).any()
    assert np.array_equal(marked, np.where(small(plain), 255, plain))
    assert not small(merged).any()
    assert np.array_equal(merged[~small(plain)], plain[~small(plain)])


def test_each_habitat_has_its_region_features(tmp_path):
    labels = run_study(tmp_path)
    (row,) = read_table(tmp_path / "results/habitats.csv")
    for prefix, inside in {"": labels > 0, "h2_": labels == 2}.items():
        values = np.pad(np.where(inside, VOXELS, np.nan), 1, constant_values=np.nan)
        differences = [
            values - np.roll(values, step, (1, 2)) for step in ((0, 1), (1, 1), (1, 0), (1, -1))
        ]
        assert float(row[f"{prefix}glcm_contrast"]) == pytest.approx(
            np.nanmean(np.square(differences))
        )


def test_smoothing_is_a_gaussian_inside_the_region(tmp_path):
    run_study(
        tmp_path,
        haralick={"features": ["contrast"]},
        scaling={"method": "none", "smooth_mm": 2},
        som={"rows": 1, "columns": 1},
        clustering={"habitats": 1},
    )
    chasm("export", tmp_path / "results/cases/a/features.h5", "--output", tmp_path)
    contrast = np.nan_to_num(load_nifti(tmp_path / "contrast.nii.gz").astype(float))
    sums, weights = (
        ndimage.gaussian_filter(part, (2 / 3, 2, 2), mode="constant")[MASK > 0]
        for part in (contrast, MASK.astype(float))
    )
    found = json.loads(chasm("inspect", tmp_path / "results/som.h5", "--json").stdout)[
        "quantization_error"
    ]
    assert found == pytest.approx(np.abs(sums / weights - np.mean(sums / weights)).mean(), rel=1e-5)


def test_a_spreadsheets_columns_are_carried_as_text(tmp_path):
    config = write_study(tmp_path)
    table = (
        "Cohort;;;;\r\n\r\nID;Image;MASK;Âge;voxels;Note\r\n"
        '007;.\\a.nii.gz;a_mask.nii.gz;61,5;x;"=1+1"\r\n'
        '1E5;b.nii.gz;b_mask.nii.gz;;y;"<b>""ok"", so"\r\n'
    )
    (tmp_path / "cohort.csv").write_bytes(table.encode("cp1252"))
    config.write_bytes(config.read_text().encode("utf-16"))
    chasm("run", config, settings={"cases": str(tmp_path / "cohort.csv"), "encoding": "cp1252"})
    rows = read_table(tmp_path / "results/habitats.csv")
    assert list(rows[0])[:5] == ["id", "Âge", "input_voxels", "Note", "habitats"]
    assert [list(row.values())[:4] for row in rows] == [
        ["007", "61.5", "x", "'=1+1"],
        ["1E5", "", "y", '<b>"ok", so'],
    ]
