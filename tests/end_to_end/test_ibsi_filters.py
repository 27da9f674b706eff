"""IBSI 2's reference maps and values, through filtered channels and `filters`."""

import re

import numpy as np
import pytest
from harness import DATA, features_of, load_nifti, needs_data, printed_rows, read_table

pytestmark = needs_data

IBSI = DATA / "ibsi2"
CONFIGURATIONS = read_table(IBSI / "configurations.csv") if IBSI.exists() else []
WORDS = {
    r"size (\d+)": "size",
    r"sigma ([\d.]+) mm": "sigma_mm",
    r"cut at (\d+) sigma": "truncate",
    r"((?:[LESWR][35])+)": "kernels",
    r"invariant by (max|mean)": "invariance",
    r"energy over (\d+)": "energy",
    r"wavelength (\d+) mm": "wavelength_mm",
    r"gamma ([\d.]+)": "gamma",
    r"angle (\d+)": "angle",
    r"steps of ([\d.]+) degrees": "angle_step",
    r"(db\d|coif\d|haar)": "family",
    r" ([LH]+);": "band",
    r"level (\d)": "level",
}


def filter_of(row):
    own = {"type": row["filter"], "dimensions": int(row["dimensions"]), "padding": row["padding"]}
    for pattern, key in WORDS.items():
        if found := re.search(pattern, row["parameters"]):
            own[key] = float(found[1]) if found[1][0].isdigit() else found[1]
    return own


def those(with_maps):
    rows = [row for row in CONFIGURATIONS if (row["image"] != "ct_phantom") == with_maps]
    return pytest.mark.parametrize("row", rows, ids=[row["id"] for row in rows])


@those(with_maps=True)
def test_a_filtered_channel_gives_the_reference_map(row, tmp_path):
    settings = {
        "channels.phantom.features": [],
        "channels.response": {"filter": filter_of(row), "features": ["intensity"]},
    }
    image = f"phantom={IBSI / 'phantoms' / row['image']}.nii.gz"
    expected = load_nifti(IBSI / f"maps/{row['id']}.nii.gz")
    found = features_of(image, tmp_path / "out", settings=settings).reshape(expected.shape)
    assert np.abs(found - expected).max() <= 0.01 * np.ptp(expected)


@those(with_maps=False)
def test_filters_give_the_reference_values(row):
    settings = {"features": "statistics", "preprocess.range": [-1000, 400]}
    if row["filter"] != "none":
        settings["filters"] = filter_of(row)
    if row["id"].endswith("B"):
        settings |= {"preprocess.resample_mm": [1, 1, 1], "preprocess.interpolation": "bspline"}
    phantom = DATA / "ibsi/ct_phantom"
    rows = printed_rows(
        "radiomics", phantom / "image.nii.gz", "--mask", phantom / "mask.nii.gz", settings=settings
    )
    found = {
        own["tag"]: float(own["value"])
        for own in rows
        if ("__" in own["feature"]) == (row["filter"] != "none")
    }
    expected = [
        own
        for own in read_table(IBSI / "reference.csv")
        if own["filter_id"] == row["id"] and own["consensus_value"]
    ]
    assert len(expected) >= 17
    assert [
        (own["feature_tag"], found[own["feature_tag"]], own["consensus_value"], own["tolerance"])
        for own in expected
        if not abs(found[own["feature_tag"]] - float(own["consensus_value"]))
        <= float(own["tolerance"])
    ] == []
