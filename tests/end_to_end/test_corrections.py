"""Registration and bias correction, on planted motions and fields."""

import json
import sys

import numpy as np
import pytest
from harness import (
    DATA,
    ROOT,
    adjusted_rand_index,
    chasm,
    checksums,
    load_nifti,
    needs_data,
    read,
    read_table,
    record_of,
)
from scipy import ndimage

sys.path.append(str(ROOT / "benchmarks"))
from corrections import (
    RAS_TO_LPS,
    error_mm,
    load,
    log_field,
    motion_about,
    moved,
    registered,
    run_case,
    save,
    without_bias,
)

OBLIQUE = np.array([[0, -1.6, 1.2, 40], [2, 0, 0, -70], [0, 1.2, 1.6, 15], [0, 0, 0, 1]])
NONE = np.zeros(3)


def tissue(shape, seed=0):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2)
    return smooth / smooth.std()


def write_pair(folder, shape=(30, 32, 28), affine=OBLIQUE):
    """Two contrasts of one tissue, and a mask."""
    values = tissue(shape)
    mask = np.zeros(shape, np.uint8)
    mask[10:20, 10:22, shape[2] // 3 : shape[2] - shape[2] // 3] = 1
    return [
        save(folder / f"{name}.nii", own, affine)
        for name, own in {"a": values, "b": np.exp(-values / 2), "mask": mask}.items()
    ]


@pytest.mark.parametrize("kind", ["rigid", "affine"])
def test_a_motion_is_found_and_undone(kind, tmp_path):
    first, second, mask = write_pair(tmp_path)
    stretch = np.array([0.05, -0.04, 0.03]) * (kind == "affine")
    true = motion_about(mask, np.array([4, -5, 3]), np.array([5, 4, -6]), stretch)
    image = moved(second, true, tmp_path / "moved.nii", resampled=kind == "affine")
    assert error_mm(registered(tmp_path, first, image, mask, kind), true, mask) < 0.2
    case = tmp_path / "results/cases/a"
    a, b = read(case / "features.h5", "features").T
    assert np.corrcoef(np.exp(-a / 2), b)[0, 1] > 0.995
    record = record_of(tmp_path / "results")
    figures = record["cases"]["a"]["registration"]["moving"]
    assert figures["shift_mm"] == pytest.approx(50**0.5, abs=0.2)
    assert figures["turn_degrees"] == pytest.approx(77**0.5, abs=0.5)
    assert figures["stretch"] == pytest.approx(stretch.max(), abs=0.01)
    assert record["warnings"] == []
    numbers = (case / "transform_moving.tfm").read_text().splitlines()[3].split()[1:]
    in_lps = RAS_TO_LPS @ true @ RAS_TO_LPS
    assert np.float64(numbers[:9]) == pytest.approx(in_lps[:3, :3].ravel(), abs=0.01)
    assert np.float64(numbers[9:]).tolist() == figures["offset"]


@pytest.mark.parametrize("slices", [1, 3])
def test_few_slices_are_registered(slices, tmp_path):
    first, second, mask = write_pair(tmp_path, (48, 48, slices), np.diag([1.0, 1, 4, 1]))
    true = motion_about(mask, np.array([2, -3, 0]), np.array([0, 0, 5]), NONE)
    image = moved(second, true, tmp_path / "moved.nii", resampled=False)
    assert error_mm(registered(tmp_path, first, image, mask, "rigid"), true, mask) < 0.5


def test_an_image_that_matches_already_stays_and_gets_no_warning(tmp_path):
    first, _, mask = write_pair(tmp_path)
    assert error_mm(registered(tmp_path, first, first, mask, "rigid"), np.eye(4), mask) < 0.02
    assert record_of(tmp_path / "results")["warnings"] == []


def test_scans_that_do_not_meet_start_from_their_centres(tmp_path):
    first, second, mask = write_pair(tmp_path)
    true = motion_about(mask, np.array([300, 0, -400]), np.array([0, 5, 0]), NONE)
    image = moved(second, true, tmp_path / "moved.nii", resampled=False)
    assert error_mm(registered(tmp_path, first, image, mask, "rigid"), true, mask) < 0.2
    (warning,) = record_of(tmp_path / "results")["warnings"]
    assert "its registration shifts it by 500" in warning


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (np.random.default_rng(0).normal(size=(30, 32, 28)), "next to nothing in common"),
        (np.ones((30, 32, 28)), "is constant"),
    ],
)
def test_an_unrelated_image_is_a_doubt(values, words, tmp_path):
    first, _, mask = write_pair(tmp_path)
    registered(
        tmp_path,
        first,
        save(tmp_path / "other.nii", values, OBLIQUE),
        mask,
        "rigid",
        accept="registration_failed",
    )
    assert words in record_of(tmp_path / "results")["warnings"][0]


def test_a_result_worse_than_none_is_not_used(tmp_path):
    """The fine grain matches as it lies, while the coarse levels see only a shifted pattern."""
    shape, affine = (56, 56, 56), np.eye(4)
    grain = np.random.default_rng(0).normal(size=shape)
    grain -= ndimage.uniform_filter(grain, 3)
    pattern = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=shape), 5, mode="wrap")
    pattern *= 0.3 / pattern.std()
    first, second = (
        save(tmp_path / f"{shift}.nii", grain + np.roll(pattern, shift, 0), affine)
        for shift in (0, 6)
    )
    mask = save(tmp_path / "mask.nii", np.pad(np.ones((8, 8, 8), np.uint8), 24), affine)
    assert np.array_equal(
        registered(tmp_path, first, second, mask, "rigid", accept="registration_failed"), np.eye(4)
    )
    assert "worse than none" in record_of(tmp_path / "results")["warnings"][0]


def write_biased(folder, shape=(40, 40, 24)):
    """Two tissues and a bright lesion, in air, under a planted field."""
    x, y, z = np.indices(shape) - (np.array(shape)[:, None, None, None] - 1) / 2
    body, lesion = x**2 + y**2 < 19**2, (x - 4) ** 2 + y**2 + z**2 < 7**2
    clean = np.where(lesion, 1300, np.where(tissue(shape) > 0, 1000, 600)) * body
    noise = np.random.default_rng(0).normal(0, 10, shape)
    biased = np.round(clean * np.exp(log_field(shape, 3)) + noise).astype(np.int16)
    affine = np.diag([3.0, 3, 4, 1])
    return (
        clean,
        save(folder / "mr.nii", biased, affine),
        save(folder / "mask.nii", np.uint8(lesion), affine),
    )


@pytest.mark.parametrize("slices", [24, 1])
def test_a_planted_field_goes_and_the_lesions_contrast_stays(slices, tmp_path):
    clean, image, mask = write_biased(tmp_path, (40, 40, slices))
    corrected = without_bias(tmp_path, image, mask)
    seen = (clean > 0) & np.isfinite(corrected)
    before, after = (np.log(own[seen] / clean[seen]) for own in (load(image)[0], corrected))
    assert after.std() < before.std() / 3
    lesion = clean[seen] == 1300
    assert after[lesion].mean() == pytest.approx(after[~lesion].mean(), abs=0.03)


def test_whole_values_stay_whole_for_full_levels(tmp_path):
    _, image, mask = write_biased(tmp_path, (40, 40, 2))
    keys = {"features": ["contrast"], "preprocess": {"bias_correction": True}}
    keys["accept"] = "bias_correction_not_mr"
    values = read(run_case(tmp_path, {"ct": image}, mask, **keys) / "features.h5", "image")
    assert np.array_equal(values, np.round(values))
    assert "bias correction is for MR" in record_of(tmp_path / "results")["warnings"][0]


def test_fits_are_the_same_at_any_thread_count_cached_and_applied(tmp_path):
    _, image, mask = write_biased(tmp_path, (40, 40, 6))
    true = motion_about(mask, np.array([4, -3, 0]), NONE, NONE)
    images = {"t1": "mr.nii", "t2": moved(image, true, tmp_path / "t2.nii", False).name}
    cases = [{"id": name, "images": images, "mask": "mask.nii"} for name in "ab"]
    steps = {"bias_correction": True, "register": "rigid"}
    config = tmp_path / "config.json"
    config.write_text(
        json.dumps({"cases": cases, "output": "results", "recipe": "coherent", "preprocess": steps})
    )
    output = tmp_path / "results"

    def fits(*arguments, command="run", **settings):
        return chasm(command, config, *arguments, settings=settings).stderr.count("fitting ")

    assert fits("--dry-run") == 0
    assert fits(threads=1) == 2
    first = checksums(output)
    assert fits("--force", threads=4) == 2
    assert checksums(output) == first
    (output / "cases/a/transform_t2.tfm").unlink()
    assert fits(**{"haralick.window": 3}) == fits() == 0
    assert checksums(output) == first
    assert (output / "cases/a/transform_t2.tfm").exists()
    chasm("stability", config, settings={"stability": {"repeats": 1, "noise": 0.01, "shift": 0}})
    assert float(read_table(output / "stability/cases.csv")[0]["noise_ari"]) > 0.95

    named = [
        part for name, file in images.items() for part in ("--image", f"{name}={tmp_path / file}")
    ]
    chasm(
        "apply",
        output / "model.h5",
        *named,
        "--mask",
        mask,
        "--id",
        "a",
        "--output",
        tmp_path / "new",
    )
    assert checksums(tmp_path / "new")["cases/a/habitats.h5"] == first["cases/a/habitats.h5"]

    assert fits(**{"preprocess.register": "none"}) == 2
    assert list(output.rglob("*.tfm")) == []


@pytest.mark.parametrize(
    "settings",
    [{"preprocess.register": "rigid"}, {"channels.a.preprocess.register": "rigid"}],
)
def test_the_first_channel_cannot_be_registered(settings, tmp_path):
    message = chasm(
        "check", "--image", "a=a.nii", "--output", tmp_path, settings=settings, status=2
    )
    assert "has no effect on the first channel" in message.stderr


@needs_data
@pytest.mark.parametrize("patient", ["TCGA-DU-7294", "TCGA-FG-6692"])
@pytest.mark.parametrize("sequence", ["t1", "t2", "flair"])
def test_gliomas_are_registered_within_half_a_voxel(patient, sequence, tmp_path):
    folder = DATA / "glioma" / patient
    mask = folder / "labels.nii.gz"
    ways = np.random.default_rng(list((patient + sequence).encode())).normal(size=(2, 3))
    true = motion_about(mask, *(10 * way / np.linalg.norm(way) for way in ways), NONE)
    image = moved(folder / f"{sequence}.nii.gz", true, tmp_path / "moved.nii", resampled=True)
    found = registered(tmp_path, folder / "t1c.nii.gz", image, mask, "rigid")
    assert error_mm(found, true, mask) < 0.5


@needs_data
def test_pet_does_not_slide_along_a_limb(tmp_path):
    ct, pet, mask = (
        DATA / f"sarcoma/STS_035/{name}.nii.gz" for name in ("CT_image", "PET_image", "CT_mask")
    )
    assert error_mm(registered(tmp_path, ct, pet, mask, "rigid"), np.eye(4), mask) < 10


@needs_data
def test_the_mr_example_finds_the_enhancing_part_in_spite_of_motion(tmp_path):
    folder = DATA / "glioma/TCGA-FG-6692"
    mask = folder / "labels.nii.gz"
    true = motion_about(mask, np.array([4, 3, -3]), np.array([0, 4, 3]), NONE)
    others = [
        str(moved(folder / f"{name}.nii.gz", true, tmp_path / f"{name}.nii", resampled=False))
        for name in ("t1", "t2", "flair")
    ]
    (tmp_path / "cohort.csv").write_text(
        f"id,image_t1c,image_t1,image_t2,image_flair,mask,label\na,{folder}/t1c.nii.gz,{','.join(others)},{mask},all\n"
    )
    chasm("run", ROOT / "configs/multi-sequence-mr.json", "--relative-to", tmp_path)
    labels, habitats = load_nifti(mask), load_nifti(tmp_path / "results/cases/a/habitats.nii.gz")
    (row,) = read_table(tmp_path / "results/habitats.csv")
    enhancing = max((1, 2, 3), key=lambda habitat: float(row[f"h{habitat}_t1c_mean"]))
    assert np.mean(habitats[labels == 4] == enhancing) > 0.5
    assert np.mean(habitats[labels == 2] == enhancing) < 0.2
    still = [str(folder / f"{name}.nii.gz") for name in ("t1", "t2", "flair")]
    table = (tmp_path / "cohort.csv").read_text()
    (tmp_path / "cohort.csv").write_text(table.replace(",".join(others), ",".join(still)))
    chasm("run", ROOT / "configs/multi-sequence-mr.json", "--relative-to", tmp_path, "--force")
    unmoved = load_nifti(tmp_path / "results/cases/a/habitats.nii.gz")
    # Without registration it is 0.14.
    assert adjusted_rand_index(habitats[labels > 0], unmoved[labels > 0]) > 0.6


def test_a_failed_run_loses_no_transform(tmp_path):
    first, second, mask = write_pair(tmp_path)
    registered(tmp_path, first, second, mask, "rigid")
    transform = tmp_path / "results/cases/a/transform_moving.tfm"
    text = transform.read_text()
    (config,) = tmp_path.glob("*.json")
    failing = {"preprocess.range": [1e6, None], "preprocess.bias_correction": True}
    chasm("run", config, "--until", "features", settings=failing, status=1)
    registered(tmp_path, first, second, mask, "rigid")
    assert transform.read_text() == text
