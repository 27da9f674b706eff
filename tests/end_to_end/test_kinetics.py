import json

import nibabel
import numpy as np
import pytest
from dicom_files import save_slice
from harness import (
    DATA,
    chasm,
    example_config,
    habitats_of,
    load_nifti,
    maps_of,
    needs_data,
    read_table,
    refusal,
    results,
    save_nifti,
)
from sklearn.metrics import adjusted_rand_score

# Two volumes before the contrast, and then E = 0.5, 1, 0.8 and 0.4 at 10, 30, 60 and 90 s.
SIGNAL = [98, 102, 150, 200, 180, 140]
TIMES = [0, 20, 30, 50, 80, 110]
BY_HAND = {
    "peak_enhancement": 1,
    "time_to_peak": 30,
    "wash_in": 1 / 30,
    "wash_out": 0.6 / 60,
    "area": 0.26 * 10 + 0.75 * 20 + 0.9 * 30 + 0.6 * 30,
    "early_enhancement": 0.5,
    "signal_enhancement_ratio": 0.5 / 0.4,
}


def series_of(signal, shape=(2, 8, 9)):
    """Each voxel has a gain of its own, which enhancement does not see."""
    gains = np.random.default_rng(0).integers(1, 9, shape)
    return (np.reshape(signal, (-1, 1, 1, 1)) * gains).astype(np.int16)


def kinetic_maps(folder, case, names=tuple(BY_HAND), status=0, **kinetic):
    channels = {
        name: {"kinetic": {"of": "dce", "map": name, **kinetic}, "features": ["intensity"]}
        for name in names
    }
    case = {"id": "a", "images": {"dce": str(case.pop("image"))}, **case}
    config = folder / "config.json"
    config.write_text(json.dumps({"cases": [case], "output": "results", "channels": channels}))
    result = chasm("run", config, "--until", "features", "--force", status=status)
    if status:
        return result.stderr
    return {name.split("__")[0]: own for name, own in maps_of(results(config)).items()}


def assert_by_hand(maps):
    for name, value in BY_HAND.items():
        assert maps[name] == pytest.approx(value, rel=1e-5), name


@pytest.mark.parametrize(
    "times",
    [TIMES, "0 20 30 50 80 110", "0,20,30,50,80,110", "0,0; 20,0; 30; 50; 80; 110", "t.txt"],
)
def test_the_maps_are_those_of_a_curve_by_hand(tmp_path, times):
    (tmp_path / "t.txt").write_text("\r\n".join(map(str, TIMES)))
    image = save_nifti(tmp_path / "dce.nii.gz", series_of(SIGNAL))
    assert_by_hand(kinetic_maps(tmp_path, {"image": image, "times_s": times}))


def save_dicom(folder, series, tags_of):
    for volume, slices in enumerate(series):
        for z, plane in enumerate(slices):
            path = folder / f"{(7 * volume) % 10}_{z}"
            save_slice(path, plane, (0, 0, 3 * z), Modality="MR", **tags_of(volume))
    return folder


def clock(volume):
    """Across midnight."""
    minutes, seconds = divmod((86400 - 45 + TIMES[volume]) % 86400, 60)
    return {"AcquisitionTime": f"{minutes // 60:02}{minutes % 60:02}{seconds:02}"}


def trigger(volume):
    return {"AcquisitionTime": "101010", "TriggerTime": 1000 * TIMES[volume]}


@pytest.mark.parametrize("tags_of", [clock, trigger])
def test_dicom_gives_its_own_times(tmp_path, tags_of):
    image = save_dicom(tmp_path / "dce", series_of(SIGNAL), tags_of)
    assert_by_hand(kinetic_maps(tmp_path, {"image": image}))


def test_the_question_for_a_volume_lists_them(tmp_path):
    timed = save_dicom(tmp_path / "dce", series_of(SIGNAL), clock)
    assert "110 s" in refusal(timed, tmp_path / "out")
    weighted = save_dicom(
        tmp_path / "dwi", series_of([9, 5]), lambda volume: {"DiffusionBValue": 800.0 * volume}
    )
    assert "b = 800" in refusal(weighted, tmp_path / "out")


def test_a_given_baseline_overrides_the_found_one(tmp_path):
    image = save_nifti(tmp_path / "dce.nii", series_of(SIGNAL))
    case = {"image": image, "times_s": TIMES}
    for maps in (
        kinetic_maps(tmp_path, dict(case), baseline=1),
        kinetic_maps(tmp_path, {**case, "baseline_volumes": 1}),
    ):
        assert maps["early_enhancement"] == pytest.approx(102 / 98 - 1, rel=1e-5)
        assert maps["time_to_peak"] == pytest.approx(50)


def test_a_long_curve_is_smoothed_so_that_noise_does_not_raise_its_peak(tmp_path):
    times = 3.0 * np.arange(60)
    curve = 1000 * (1 + np.clip((times - 27) / 30, 0, 1))
    noisy = curve.reshape(-1, 1, 1, 1) + np.random.default_rng(1).normal(0, 60, (60, 2, 20, 20))
    image = save_nifti(tmp_path / "dce.nii", noisy.astype(np.float32))
    peak = kinetic_maps(tmp_path, {"image": image, "times_s": list(times)})["peak_enhancement"]
    assert (noisy.max(0) / 1000 - 1).mean() > 1.12
    assert 1 < peak.mean() < 1.06


@pytest.mark.parametrize(
    ("signal", "times", "words"),
    [
        (SIGNAL, None, "times_s"),
        (SIGNAL, TIMES[1:], "6 volumes, but 5 times"),
        (SIGNAL, TIMES[::-1], "do not rise"),
        ([100] * 6, TIMES, "baseline"),
    ],
)
def test_a_series_without_meaning_is_refused(tmp_path, signal, times, words):
    case = {"image": save_nifti(tmp_path / "dce.nii", series_of(signal))}
    assert words in kinetic_maps(tmp_path, {**case, "times_s": times} if times else case, status=1)


def test_cases_with_other_volumes_and_times_share_their_habitats(tmp_path):
    random = np.random.default_rng(2)
    truth = np.broadcast_to(np.arange(48) // 24, (4, 40, 48))
    mask = save_nifti(tmp_path / "mask.nii", np.ones(truth.shape, np.uint8))
    rows = []
    for name, times in (("a", [0, 60, 120, 180, 300]), ("b", [0, 30, 90, 120, 150, 240, 330])):
        after = np.array(times) - (30 if name == "b" else 0)
        slow, quick = (
            np.interp(after, [0, 300], [0, 0.6]),
            np.interp(after, [0, 60, 300], [0, 2, 1]),
        )
        series = 500 * (1 + np.stack([slow, quick], 1)[:, truth])
        series += random.normal(0, 10, series.shape)
        image = save_nifti(tmp_path / f"{name}.nii", series.astype(np.int16))
        rows.append(
            {"id": name, "image_dce": image, "mask": mask, "times_s": " ".join(map(str, times))}
        )
    config = example_config("dce.json", tmp_path, rows)
    chasm("stability", config, "--repeats", 1)
    labels = np.stack([habitats_of(results(config), name) for name in "ab"])
    assert adjusted_rand_score(np.stack([truth] * 2).ravel(), labels.ravel()) > 0.98
    curves = {
        (row["id"], int(row["habitat"]), float(row["time_s"])): float(row["enhancement"])
        for row in read_table(results(config) / "curves.csv")
    }
    for name in "ab":
        assert curves[name, labels[0, 0, 0, -1], 60] == pytest.approx(2, abs=0.05)
        assert curves[name, labels[0, 0, 0, 0], 300] == pytest.approx(0.6, abs=0.05)


@needs_data
def test_early_enhancement_is_the_breast_collections_own(tmp_path):
    folder = DATA / "breast"
    series = np.stack([load_nifti(folder / f"{name}.nii.gz") for name in ("pre", "early", "late")])
    image = save_nifti(tmp_path / "dce.nii", series, nibabel.load(folder / "pre.nii.gz").affine)
    case = {"image": image, "mask": str(folder / "tumor.nii.gz"), "times_s": [0, 150, 450]}
    found = kinetic_maps(tmp_path, case, ["early_enhancement"])["early_enhancement"]
    theirs = load_nifti(folder / "scanner_enhancement.nii.gz")
    # Theirs is 0 where the first volume is dark.
    errors = (100 * found[: len(theirs)] - theirs)[~np.isnan(found[: len(theirs)]) & (theirs != 0)]
    assert errors.size > 1000
    assert abs(errors).max() <= 1.001


@needs_data
def test_the_prostates_lesion_enhances_sooner_than_its_gland(tmp_path):
    folder = DATA / "prostate"
    case = {"image": folder / "dce.nii.gz", "mask": str(folder / "gland.nii.gz")}
    assert "times_s" in kinetic_maps(tmp_path, dict(case), status=1)
    case["times_s"] = str(folder / "dce_times_s.txt")
    gland = kinetic_maps(tmp_path, dict(case))
    lesion = kinetic_maps(tmp_path, {**case, "mask": str(folder / "lesion.nii.gz")})
    assert np.nanmedian(lesion["wash_in"]) > np.nanmedian(gland["wash_in"])
