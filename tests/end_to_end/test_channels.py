"""Derived channels, normalizing by other tissue, and channels without a config."""

import json

import numpy as np
import pytest
from harness import (
    case_file,
    chasm,
    checksums,
    load_nifti,
    read,
    read_table,
    record_of,
    save_nifti,
    textured,
    write_study,
)

SHAPE = (4, 30, 36)
PRE, EARLY = (np.random.default_rng(seed).integers(0, 400, SHAPE, np.int16) for seed in (0, 1))
REGION = np.zeros(SHAPE, np.uint8)
REGION[1:, 8:22, 10:28] = 1
MUSCLE = np.zeros(SHAPE, np.uint8)
MUSCLE[:, 2:6, 4:30] = 2


def arguments_for(folder, mask=REGION + MUSCLE, **images):
    files = {
        name: save_nifti(folder / f"{name}.nii", own)
        for name, own in (images or {"pre": PRE, "Early": EARLY}).items()
    }
    named = [part for name, file in files.items() for part in ("--image", f"{name}={file}")]
    masking = ["--mask", save_nifti(folder / "mask.nii", mask), "--label", 1]
    return [*named, *masking, "--id", "a", "--output", folder / "out"]


def columns_of(folder, settings, *arguments, **images):
    """Each channel's values in the region, and the messages."""
    settings = {"features": ["intensity"], **settings}
    result = chasm(
        "run",
        *arguments_for(folder, **images),
        *arguments,
        "--until",
        "features",
        settings=settings,
    )
    path = case_file(folder / "out", "features.h5")
    names = [name.decode().removesuffix("__intensity") for name in read(path, "feature_names")]
    return dict(zip(names, read(path, "features").T, strict=True)), result.stderr


def random_formula(random, depth):
    if depth == 0:
        return random.choice(["pre", "early", "pre", "0.1", "3.0", "2.5e2"])
    form = random.choice(
        [
            "{} + {}",
            "{} - {}",
            "{} * {}",
            "{} / {}",
            "({} - {})",
            "(-{})",
            "abs({})",
            "min({}, {})",
            "max({}, {})",
        ]
    )
    return form.format(random_formula(random, depth - 1), random_formula(random, depth - 1))


def test_arithmetic_has_numpys_bits(tmp_path):
    random = np.random.default_rng(0)
    formulas = {f"f{at}": f"pre + {random_formula(random, 3)}" for at in range(40)}
    sources = {"pre": PRE + 0.25, "early": EARLY + 0.375}
    names = {name: own[REGION > 0] for name, own in sources.items()}
    with np.errstate(all="ignore"):
        expected = {
            name: eval(own, {**names, "min": np.minimum, "max": np.maximum})
            for name, own in formulas.items()
        }
    expected = {name: own for name, own in expected.items() if np.isfinite(own).all()}
    assert len(expected) > 30
    channels = {name: {"formula": formulas[name]} for name in expected}
    found, _ = columns_of(tmp_path, {"channels": channels}, **sources)
    for name, own in expected.items():
        assert np.array_equal(found[name], np.float32(own)), formulas[name]


def test_derived_channels_build_on_each_other_and_drop_undefined_voxels(tmp_path):
    channels = {
        "pre": {"features": [], "preprocess": {"normalize": "zscore"}},
        "ADC": {"formula": "LOG(ratio) \u00f7 800 \u00d7 \u22121"},
        "ratio": {"formula": "early / pre"},
        "back": {"formula": "exp(-800 * adc) * pre"},
    }
    found, messages = columns_of(tmp_path, {"channels": channels})
    assert list(found) == ["Early", "ratio", "ADC", "back"]
    pre, early = PRE[REGION > 0], EARLY[REGION > 0]
    defined = (pre > 0) & (early > 0)
    assert f"ratio: its formula is undefined at {np.sum(pre == 0)} voxels" in messages
    assert f"ADC: its formula is undefined at {np.sum((pre > 0) & (early == 0))} voxels" in messages
    np.testing.assert_allclose(found["ADC"], np.log(pre[defined] / early[defined]) / 800, rtol=1e-6)
    np.testing.assert_allclose(found["back"], early[defined], rtol=1e-6)


def test_a_derived_channel_equals_its_file_after_resampling_and_between_lesions(tmp_path):
    one, other = (textured(seed, (3, 200, 200)) for seed in (0, 1))
    mask = np.zeros(one.shape, np.uint8)
    mask[:, 5:15, 5:15] = mask[:, 180:190, 185:195] = 1
    settings = {
        "features": ["contrast", "intensity"],
        "preprocess": {"resample_mm": [0.5, 0.5, None], "interpolation": "nearest"},
        "channels.derived.formula": "a - 2 * b",
    }
    found, _ = columns_of(tmp_path, settings, mask=mask, a=one, b=other, file=one - 2 * other)
    assert np.array_equal(found["derived"], found["file"])
    assert np.array_equal(found["derived__contrast"], found["file__contrast"])


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("pre +", "character 6: it ends"),
        ("(pre \u00f7 2) ^ 3", "character 11: that sign"),
        ("pre = 3", "character 5: that sign"),
        ("pre > 3 ? 1 : 0", "character 5: that sign"),
        ("(0,5 * pre)", "character 3: a comma"),
        ("log(pre, 2)", "character 8: a comma"),
        ("2 * (pre + (1)", "character 5: that bracket is not closed"),
        ("pre)", "character 4: that bracket was not opened"),
        (
            "pre / erly",
            'character 7: "erly" is no channel, number or function; did you mean "early"',
        ),
        ("sin(pre)", 'character 1: "sin" is no'),
        ("pre * _pi", 'character 7: "_pi" is no'),
        ("pre early", 'character 5: "early" cannot'),
        ("pre * max()", "character 11: a function needs"),
        ("pre" + " + 1" * 300, "character 1001"),
        ("1 + 2", "has no channel"),
        ("x + pre", "circle"),
        (3, "must be a text"),
    ],
)
def test_a_formulas_mistake_is_placed(formula, words, tmp_path):
    result = chasm(
        "check", *arguments_for(tmp_path), settings={"channels.x.formula": formula}, status=2
    )
    assert words in result.stderr


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"formula": "pre"}, "belongs to one channel"),
        ({"channels.pre.formula": "early"}, "and also images"),
        ({"channels": {"a/b": {"formula": "pre"}}}, "cannot name a channel"),
        ({"channels.x": {"formula": "pre", "preprocess": {"suv": True}}}, "on a derived channel"),
        ({"preprocess.normalize_over": "image"}, "has no effect without"),
        ({"channels.pre.preprocess.normalize_over": "image"}, "has no effect without"),
        ({"preprocess.clip_percentiles": [99, 1]}, "two rising numbers"),
    ],
)
def test_idle_and_misplaced_keys_are_refused(settings, words, tmp_path):
    assert words in chasm("check", *arguments_for(tmp_path), settings=settings, status=2).stderr


def foreground_of(values):
    low, high = np.percentile(values, [2, 98])
    return values > low + (high - low) / 10


BASELINES = {
    "region": REGION > 0,
    "image": PRE >= 0,
    "foreground": foreground_of(PRE),
    "reference": MUSCLE > 0,
}


@pytest.mark.parametrize("over", BASELINES)
@pytest.mark.parametrize("normalize", ["none", "zscore", "mean"])
def test_normalizing_matches_numpy(normalize, over, tmp_path):
    preprocess = {"normalize": normalize, "normalize_over": over, "clip_percentiles": [3, 90.5]}
    settings = {"preprocess": preprocess, "channels.x.formula": "pre * 2 + early / 3"}
    found, _ = columns_of(tmp_path, settings, "--field", "reference_label=2")
    for name, values in {"pre": PRE, "x": PRE * 2 + EARLY / 3}.items():
        limits = np.percentile(values[BASELINES[over]], [3, 90.5])
        whole = (name, normalize) == ("pre", "none")
        clipped = np.clip(values, *(np.floor(limits + 0.5) if whole else limits))
        mean, deviation = clipped[BASELINES[over]].mean(), clipped[BASELINES[over]].std()
        expected = {"none": clipped, "zscore": (clipped - mean) / deviation, "mean": clipped / mean}
        np.testing.assert_allclose(
            found[name], expected[normalize][REGION > 0], atol=1e-6, rtol=1e-6
        )


def test_slices_far_from_the_region_count(tmp_path):
    image = (
        np.random.default_rng(0).integers(0, 99, (60, 64, 64), np.int16)
        + np.arange(60, dtype=np.int16)[:, None, None]
    )
    mask = np.zeros(image.shape, np.uint8)
    mask[1:3, 20:30, 20:30] = 1
    settings = {"preprocess": {"normalize": "mean", "normalize_over": "image"}}
    found, _ = columns_of(tmp_path, settings, mask=mask, t1=image)
    np.testing.assert_allclose(found["t1"], image[mask > 0] / image.mean(), rtol=1e-6)


def test_a_reference_mask_is_a_column_on_any_grid_and_part_of_the_cache(tmp_path):
    coarse = np.diag([-2.0, -2, 3, 1])
    coarse[:2, 3] = -0.5
    save_nifti(tmp_path / "t1.nii", PRE)
    save_nifti(tmp_path / "t2.nii", EARLY[:, ::2, ::2], coarse)
    save_nifti(tmp_path / "mask.nii", REGION)
    config = write_study(
        tmp_path,
        cases="cohort.csv",
        features=["intensity"],
        descriptors=["firstorder_mean"],
        preprocess={"normalize": "mean", "normalize_over": "reference", "interpolation": "nearest"},
    )
    (tmp_path / "cohort.csv").write_text(
        "id,image_t1,image_t2,mask,reference_mask\na,t1.nii,t2.nii,mask.nii,\n"
    )
    assert 'it has no "reference_mask"' in chasm("run", config, status=1).stderr
    (tmp_path / "cohort.csv").write_text(
        "id,image_t1,image_t2,mask,reference_mask\na,t1.nii,t2.nii,mask.nii,muscle.nii\n"
    )
    for muscle in (MUSCLE, np.roll(MUSCLE, 22, 1)):
        save_nifti(tmp_path / "muscle.nii", muscle)
        chasm("run", config)
        (row,) = read_table(tmp_path / "results/habitats.csv")
        for name, values, step in (("t1", PRE, 1), ("t2", EARLY, 2)):
            own, region, reference = (part[:, ::step, ::step] for part in (values, REGION, muscle))
            assert float(row[f"{name}__firstorder_mean"]) == pytest.approx(
                own[region > 0].mean() / own[reference > 0].mean()
            )
    units = {row["column"]: row["unit"] for row in read_table(tmp_path / "results/columns.csv")}
    assert units["h1_t1_mean"] == units["t2__firstorder_mean"] == "ratio"
    chasm("stability", config, settings={"stability.repeats": 1})
    assert read_table(tmp_path / "results/stability/cases.csv")[0]["split_ari"]


def test_named_images_equal_a_config_and_a_model_repeats_its_formula(tmp_path):
    arguments = arguments_for(tmp_path)
    keys = {"recipe": "coherent", "channels": {"Gain": {"formula": "early - pre"}}}
    chasm("run", *arguments, settings=keys)
    case = {
        "id": "a",
        "images": {"pre": "pre.nii", "Early": "Early.nii"},
        "mask": "mask.nii",
        "label": 1,
    }
    config = tmp_path / "config.json"
    config.write_text(json.dumps({"cases": [case], "output": "results", **keys}))
    chasm("run", config)
    assert checksums(tmp_path / "results") == checksums(tmp_path / "out")
    model = tmp_path / "results/model.h5"
    chasm("apply", model, *arguments, "--force")
    chasm("apply", model, config, "--output", tmp_path / "again")
    for output in ("out", "again"):
        assert np.array_equal(
            *(load_nifti(tmp_path / own / "cases/a/habitats.nii.gz") for own in (output, "results"))
        )
    for name, words in (("gain", "contradicts the model"), ("loss", 'has no channel "loss"')):
        assert (
            words
            in chasm(
                "apply", model, *arguments, settings={f"channels.{name}.formula": "pre"}, status=2
            ).stderr
        )
    chasm(
        "stability", config, settings={"stability": {"repeats": 1, "noise": {"pre": 1, "early": 2}}}
    )


def test_a_file_with_an_equals_sign_is_still_one_image(tmp_path):
    save_nifti(tmp_path / "b=800.nii", PRE)
    chasm("run", "--image", "b=800.nii", "--output", "out", "--until", "features", cwd=tmp_path)
    assert list(record_of(tmp_path / "out")["cases"]) == ["b=800"]
    result = chasm("check", "--image", "a=a.nii", "--image", "c.nii", "--output", "out", status=2)
    assert "each of several needs a name" in result.stderr


def test_check_tries_new_cases_on_a_model(tmp_path):
    chasm(
        "run",
        *arguments_for(tmp_path),
        settings={"features": ["intensity"], "scaling.method": "zscore"},
    )
    model = ("--model", tmp_path / "out/model.h5")
    assert "was trained on it" in chasm("check", *model, *arguments_for(tmp_path)).stdout
    new = tmp_path / "new"
    for pre, fits in ((PRE + 1, True), (9 * PRE, False)):
        printed = chasm("check", *model, *arguments_for(new, pre=pre, early=EARLY)).stdout
        assert ("fits the map much worse" in printed) != fits
        assert "was trained on it" not in printed
    arguments = arguments_for(new)
    for name, values in {"pre": PRE + 1, "Early": EARLY, "mask": REGION}.items():
        save_nifti(new / f"{name}.nii", values, np.eye(4))
    assert "not that of any training case" in chasm("check", *model, *arguments).stdout
    assert (
        "trained on the channels pre, Early"
        in chasm("check", *model, *arguments_for(new, pre=PRE), status=2).stderr
    )
    assert not (new / "out").exists()


def test_a_space_may_follow_a_function(tmp_path):
    found, _ = columns_of(tmp_path, {"channels.most.formula": "max (pre, Early)"})
    np.testing.assert_array_equal(found["most"], np.maximum(PRE, EARLY)[REGION > 0])


def test_wild_ratios_are_a_doubt(tmp_path):
    ratio = {
        "formula": f"1 / (pre + 0.001 - {PRE[1, 9, 11]})",
        "preprocess": {"normalize": "zscore", "normalize_over": "image"},
    }
    _, messages = columns_of(tmp_path, {"channels.ratio": ratio, "accept": "extreme_values"})
    assert "clip_percentiles" in messages


def test_a_reference_column_that_nothing_uses_is_carried(tmp_path):
    config = write_study(tmp_path)
    (tmp_path / "cohort.csv").write_text("id,image,reference_label\na,a.nii.gz,benign\n")
    chasm("run", config, settings={"cases": str(tmp_path / "cohort.csv")})
    assert read_table(tmp_path / "results/habitats.csv")[0]["reference_label"] == "benign"
