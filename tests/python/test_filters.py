"""Filters and PyRadiomics' values on arrays."""

import json

import chasm
import numpy as np
import pyradiomics_settings as recorded
import pytest
from pyradiomics_values import SPACING
from samples import SMALL
from scipy import ndimage

IMAGE = np.random.default_rng(0).normal(size=(20, 30, 32))
MASK = np.pad(np.ones((8, 18, 20), bool), 6)


def test_a_filter_gives_scipys_values():
    assert chasm.filter(IMAGE, "mean", size=5) == pytest.approx(ndimage.uniform_filter(IMAGE, 5))
    for image in (IMAGE, IMAGE[0]):
        found = chasm.filter(image, "log", sigma_mm=3, truncate=8, spacing=(2,) * image.ndim)
        assert found == pytest.approx(ndimage.gaussian_laplace(image, 1.5, truncate=8), abs=1e-9)


def test_a_filter_in_mm_needs_a_spacing():
    with pytest.raises(chasm.Error, match="spacing="):
        chasm.filter(IMAGE, "log", sigma_mm=2)
    with pytest.raises(chasm.UsageError, match="sigma_mm"):
        chasm.filter(IMAGE, "log", sigma=2)


def test_regions_and_habitats_take_filters():
    expected = ndimage.uniform_filter(IMAGE, 3)[MASK].mean()
    keys = {"filters": ["mean"], "spacing": (1, 1, 1)}
    found = chasm.region_features(IMAGE, MASK, features="firstorder_mean", **keys)
    assert found["mean3__firstorder_mean"] == pytest.approx(expected)
    model = chasm.Habitats(
        filters=["mean"],
        descriptors=["firstorder_mean"],
        channels={"edges": {"filter": {"type": "log", "sigma_mm": 1}}},
        **SMALL,
    )
    model.fit([{"id": "a", "images": {"t": IMAGE}, "mask": MASK, "spacing": (1, 1, 1)}])
    assert model.table_["t_mean3__firstorder_mean"].item() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("case", ["images", "unsigned", "floats", "picture"])
def test_arrays_give_pyradiomics_values(case, tmp_path):
    arrays, parameters = recorded.image_and_mask(case), recorded.parameters(case)
    spacing = SPACING[: arrays[0].ndim][::-1]
    found = chasm.pyradiomics_features(*arrays, parameters, spacing=spacing)
    assert found.to_dict() == pytest.approx(json.loads(recorded.RECORD.read_text())[case], rel=1e-4)
    (tmp_path / "p.yaml").write_text(json.dumps(parameters))
    from_file = chasm.pyradiomics_features(*arrays, tmp_path / "p.yaml", spacing=spacing)
    assert from_file.equals(found)
