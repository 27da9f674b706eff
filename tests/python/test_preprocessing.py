"""The steps before the features, from Python."""

import datetime

import chasm
import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from harness import record_of
from scipy import ndimage
from test_suv import STORED, factor_after, save_pet

TISSUE = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(12, 36, 36)), 2)
T1 = np.float32(500 + 100 * TISSUE / TISSUE.std())
T2 = np.roll(1000 - T1, 2, axis=2)
MASK = np.pad(np.ones((4, 12, 12), np.uint8), [(4, 4), (12, 12), (12, 12)])
MUSCLE = np.roll(MASK, 11, axis=1)
KEYS = {
    "features": ["intensity"],
    "preprocess": {"register": "rigid", "normalize": "mean", "normalize_over": "reference"},
    "channels": {"t1": {"preprocess": {"bias_correction": True}}, "Sum": {"formula": "t1 + t2"}},
}


def test_arrays_give_the_programs_model_and_transform(tmp_path):
    files = {"t1": T1, "t2": T2, "mask": MASK, "muscle": MUSCLE}
    for name, values in files.items():
        sitk.WriteImage(sitk.GetImageFromArray(values), tmp_path / f"{name}.mha")

    def case(own):
        images = {"t1": own["t1"], "t2": own["t2"]}
        return {"id": "a", "images": images, "mask": own["mask"], "reference_mask": own["muscle"]}

    cases = [case({name: tmp_path / f"{name}.mha" for name in files})]
    study = chasm.run({"cases": cases, "output": tmp_path / "out", "recipe": "coherent", **KEYS})
    model = chasm.Habitats(recipe="coherent", **KEYS).fit([case(files)], spacing=(1, 1, 1))
    model.save(tmp_path / "saved.h5")
    assert (tmp_path / "saved.h5").read_bytes() == (study.folder / "model.h5").read_bytes()

    result = study.model.predict(case(files), spacing=(1, 1, 1))
    assert np.array_equal(result.labels, study.labels("a"))
    stored = record_of(study.folder)["cases"]["a"]["registration"]
    assert result.registration == model.registration_["a"] == stored
    assert study.result("a").registration == stored
    transform = sitk.ReadTransform(study.folder / "cases/a/transform_t2.tfm")
    assert transform.TransformPoint((18, 18, 6)) == pytest.approx((20, 18, 6), abs=0.25)
    assert model.profile()["Sum_unit"].tolist() == ["ratio"] * 3


def test_suv_takes_facts_from_a_case_or_a_frame(tmp_path):
    pet = save_pet(tmp_path, PatientWeight=None, RadiopharmaceuticalStartTime=None)
    facts = {"suv_weight_kg": 70, "suv_injection_time": datetime.time(9, 47, 33)}
    keys = {"features": ["intensity"], "preprocess": {"suv": True}}
    expected = STORED * factor_after(1800, kg=70)
    with pytest.raises(chasm.Error, match="PatientWeight"):
        chasm.feature_maps(pet, **keys)
    maps = chasm.feature_maps({"image": pet, **facts}, **keys)
    np.testing.assert_allclose(maps["intensity"], expected, rtol=1e-6)
    frame = pd.DataFrame([{"id": "a", "image": pet, **facts}])
    table = chasm.Habitats(1, **keys).fit_transform(frame)
    assert table["h1_mean"].iloc[0] == pytest.approx(expected.mean())
    assert "suv_weight_kg" not in table
