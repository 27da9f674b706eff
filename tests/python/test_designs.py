"""Thresholds, kinetics, visits and comparisons, on arrays."""

import chasm
import nibabel
import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from skimage.filters import threshold_otsu
from sklearn.metrics import adjusted_rand_score

MASK = np.ones((4, 30, 32), bool)
SPACING = (3, 1, 1)


@pytest.mark.parametrize("seed", range(5))
def test_otsus_cut_divides_the_voxels_as_scikit_images(seed):
    random = np.random.default_rng(seed)
    images = [
        random.gamma(2 + seed, 10 + 3 * number, MASK.shape).astype(np.int16) for number in range(3)
    ]
    cases = [{"images": {"adc": image}, "mask": MASK, "spacing": SPACING} for image in images]
    model = chasm.Habitats(clustering={"method": "thresholds"}).fit(cases)
    theirs = threshold_otsu(np.stack(images))
    assert theirs < model.cuts_["adc"][0] <= theirs + 1
    labels = model.predict({"adc": images[0]}, MASK, spacing=SPACING).labels
    assert np.array_equal(labels, 1 + (images[0] > theirs))


def test_a_stored_model_keeps_its_cuts_and_names(tmp_path):
    image = np.random.default_rng(0).normal(1000, 100, MASK.shape)
    model = chasm.Habitats(clustering={"method": "thresholds", "cuts": {"adc": [900, 1100]}})
    model.fit({"adc": image}, MASK, spacing=SPACING).save(tmp_path / "model.h5")
    loaded = chasm.Habitats.load(tmp_path / "model.h5")
    assert loaded.cuts_ == {"adc": [900, 1100]}
    assert loaded.profile()["name"].tolist() == ["low adc", "middle adc", "high adc"]


def two_curves():
    """In t, z, y, x order. The right half peaks at 2, and the left one rises to 0.6."""
    curves = np.array([[1, 1.2, 1.4, 1.6], [1, 3, 2.5, 2]]).T
    series = 500 * curves[:, np.broadcast_to(np.arange(32) // 16, MASK.shape)]
    return (series + np.random.default_rng(0).normal(0, 5, series.shape)).astype(np.float32)


def in_simpleitk(series):
    image = sitk.GetImageFromArray(series, isVector=False)
    image.SetSpacing((1, 1, 3, 1))
    return image


@pytest.mark.parametrize(
    "held",
    [
        np.asarray,
        in_simpleitk,
        lambda series: nibabel.Nifti1Image(series.T, np.diag([-1, -1, 3, 1])),
    ],
)
def test_a_series_in_memory_becomes_kinetic_maps(held):
    case = {"images": {"dce": held(two_curves())}, "mask": MASK, "spacing": SPACING}
    model = chasm.Habitats(channels={"peak": {"kinetic": {"of": "dce", "map": "peak_enhancement"}}})
    with pytest.raises(chasm.Error, match="times_s"):
        model.fit([case])
    model.fit([{**case, "times_s": np.array([0, 60, 120, 180])}])
    peaks = model.table_[["h1_peak_mean", "h2_peak_mean"]].iloc[0].tolist()
    assert peaks == pytest.approx([0.6, 2], abs=0.05)
    quick = model.curves_.query("habitat == 2")
    assert quick["enhancement"].tolist() == pytest.approx([0, 2, 1.5, 1], abs=0.05)


def test_visits_in_a_data_frame_give_changes():
    noise = np.random.default_rng(0).normal(0, 15, (2, 4, 60, 96))
    images = [
        20 + 60 * (np.arange(96) < wide) + own for wide, own in zip((24, 72), noise, strict=True)
    ]
    cases = pd.DataFrame(
        {
            "id": ["late", "early"],
            "who": "007",
            "when": [2, 1],
            "image_ct": images,
            "mask": [np.ones(noise[0].shape, bool)] * 2,
            "spacing": [SPACING] * 2,
        }
    )
    model = chasm.Habitats(study={"patient": "who", "visit": "when"}).fit(cases)
    (change,) = model.changes_.to_dict("records")
    assert (change["patient"], change["id"], change["first_id"]) == ("007", "late", "early")
    assert change["h2_share_change"] == pytest.approx(-0.5, abs=0.02)


def test_arrays_are_compared():
    a = np.random.default_rng(0).integers(1, 4, MASK.shape)
    b = np.array([0, 2, 3, 1])[a]
    b[0] = 1
    found = chasm.compare(a, b)
    assert found["ari"] == pytest.approx(adjusted_rand_score(a.ravel(), b.ravel()))
    assert np.array_equal(found.matched[1:], a[1:])
    assert np.array_equal(found.change, 1 + (found.matched != a))
    assert found.transitions.loc[1, 3] == (a[0] == 1).sum()
    assert chasm.compare(a[0], a[0], same_model=True).change.shape == a[0].shape
    with pytest.raises(chasm.Error, match=r"size|shape"):
        chasm.compare(a, b[:, 1:])


@pytest.mark.parametrize("noise", [8, 3, 1])
@pytest.mark.parametrize("count", [2, 3])
def test_a_sharp_border_is_no_habitat(noise, count):
    truth = np.broadcast_to(np.arange(60) * count // 60, (6, 60, 60))
    image = {"adc": 20 + 40 * truth + np.random.default_rng(0).normal(0, noise, truth.shape)}
    model = chasm.Habitats().fit(image, truth >= 0, spacing=SPACING)
    assert (model.verdict_, model.n_habitats_) == ("distinct", count)
    assert (model.predict(image, truth >= 0, spacing=SPACING).labels == truth + 1).mean() > 0.99
