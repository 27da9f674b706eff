import json
import random
import shutil
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
from harness import BUILD, chasm, checksums, read, record_of, save_nifti, textured, write_study


@pytest.fixture
def config(tmp_path):
    return write_study(tmp_path, ids="abc")


def results(config):
    return config.parent / "results"


def remade(config, *arguments, **options):
    """The files that a run replaces, and its messages."""

    def identities():
        return {
            str(path.relative_to(results(config))): (path.stat().st_ino, path.stat().st_mtime_ns)
            for path in results(config).rglob("*.*")
            if path.suffix != ".json"
        }

    before = identities()
    result = chasm("run", config, *arguments, **options)
    return {
        name for name, identity in identities().items() if before.get(name) != identity
    }, result.stderr + result.stdout


def of_cases(ids, *names):
    return {f"cases/{case}/{name}" for case in ids for name in names}


LABELS = of_cases("abc", "habitats.h5", "habitats.nii.gz")
SUMMARIES = {"columns.csv", "habitats.csv", "lesions.csv", "report.html"}


def test_only_what_changed_is_redone_and_the_run_says_why(config):
    chasm("run", config)
    (config.parent / "a.nii.gz").touch()
    assert remade(config, settings={"threads": 1, "memory_mb": 999})[0] <= {"report.html"}
    files, messages = remade(config, settings={"clustering.habitats": 2})
    assert files == {"model.h5"} | LABELS | SUMMARIES
    assert 'cluster: running again, because "clustering.habitats" changed' in messages
    assert "cut from the earlier tree" in messages
    chasm("run", config, "--output", config.parent / "fresh", settings={"clustering.habitats": 2})
    assert checksums(config.parent / "fresh") == checksums(results(config))
    save_nifti(config.parent / "b.nii.gz", textured(9))
    files, messages = remade(config)
    assert files == {"cases/b/features.h5", "som.h5", "model.h5"} | LABELS | SUMMARIES
    assert "features b: running again, because its image or mask changed" in messages
    assert remade(config, "--force", "--only", "som")[0] == {"som.h5"}


def test_a_dry_run_tells_and_writes_nothing(config):
    assert (
        "features a: would run, because features.h5 does not exist yet"
        in chasm("run", config, "--dry-run").stdout
    )
    assert not results(config).exists()
    chasm("run", config)
    record = record_of(results(config))
    files, messages = remade(config, "--dry-run", settings={"som.epochs": 3})
    assert (files, record) == (set(), record_of(results(config)))
    assert 'features c: up to date\nsom: would run, because "som.epochs" changed' in messages


def test_warnings_are_repeated_when_nothing_is_redone(config):
    save_nifti(config.parent / "a_mask.nii.gz", (1 + (textured() > 0)).astype(np.uint8))
    for _ in range(2):
        chasm("run", config)
        assert (
            sum("the labels 1, 2" in text for text in record_of(results(config))["warnings"]) == 1
        )


def test_damage_is_found_and_repaired(config):
    chasm("run", config)
    sound = checksums(results(config))
    with h5py.File(results(config) / "cases/a/features.h5", "r+") as file:
        file["features"][5, 5] += 1
    with h5py.File(results(config) / "cases/b/habitats.h5", "r+") as file:
        file["grid"].attrs["spacing"] = [9.0, 9, 9]
    (results(config) / "som.h5").write_bytes((results(config) / "som.h5").read_bytes()[:3000])
    (results(config) / "cases/c/habitats.nii.gz").write_text("oops")
    (results(config) / "cases/a/status.json").write_text("{")
    assert "NOT INTACT" in chasm("inspect", results(config), status=1).stdout
    assert remade(config)[0] == {
        "cases/a/features.h5",
        "som.h5",
        "cases/c/habitats.nii.gz",
        "cases/a/habitats.nii.gz",
    } | of_cases("b", "habitats.h5", "habitats.nii.gz")
    assert checksums(results(config)) == sound


def test_a_newer_format_is_refused_and_left_alone(config):
    chasm("run", config)
    with h5py.File(results(config) / "som.h5", "r+") as file:
        file.attrs["chasm_format"] = 2
    files, messages = remade(config, "--force", status=1)
    assert "som.h5 has format 2" in messages
    assert "som.h5" not in files


def test_other_peoples_files_are_never_touched(config):
    results(config).mkdir()
    (results(config) / "habitats.csv").write_text("mine")
    assert "chasm did not write it" in chasm("run", config, status=1).stderr
    (results(config) / "habitats.csv").rename(results(config) / ".partial-notes.csv")
    chasm("run", config, "--force")
    assert (results(config) / ".partial-notes.csv").read_text() == "mine"


def test_skip_failed_trains_without_a_bad_case_but_still_fails(config):
    (config.parent / "b.nii.gz").write_text("not an image")
    assert "no cohort model was trained" in chasm("run", config, status=1).stderr
    assert not (results(config) / "som.h5").exists()
    chasm("run", config, settings={"study.skip_failed": True}, status=1)
    assert {
        case: status["status"] for case, status in record_of(results(config))["cases"].items()
    } == {"a": "done", "b": "failed", "c": "done"}
    others = [case for case in json.loads(config.read_text())["cases"] if case["id"] != "b"]
    chasm("run", config, "--output", config.parent / "without", settings={"cases": others})
    assert checksums(config.parent / "without") == checksums(results(config))


def start(config, *arguments):
    return subprocess.Popen(
        [BUILD / "chasm", "run", config, *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def test_case_jobs_run_side_by_side_and_write_only_their_own_folders(config):
    chasm("run", config, "--output", config.parent / "plain")
    assert [job.wait() for job in [start(config, "--case", case) for case in "abc"]] == [0, 0, 0]
    assert [path.name for path in results(config).iterdir()] == ["cases"]
    assert remade(config, "--until", "cluster")[0] == {"som.h5", "model.h5"}
    assert remade(config, "--case", "b")[0] == of_cases("b", "habitats.h5", "habitats.nii.gz")
    chasm("run", config)
    assert checksums(results(config)) == checksums(config.parent / "plain")
    assert "has no case" in chasm("run", config, "--case", "d", status=2).stderr


def test_two_runs_on_one_output_leave_one_whole_study(config):
    assert [
        job.wait()
        for job in [start(config, "--set", f"haralick.window={window}") for window in (3, 5, 7)]
    ] == [0, 0, 0]
    window = record_of(results(config))["config"]["haralick"]["window"]
    assert remade(config, settings={"haralick.window": window})[0] == set()


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_run_stopped_at_any_moment_is_finished_by_the_next(how, config):
    began = time.monotonic()
    chasm("run", config, "--output", config.parent / "plain")
    seconds, expected, moments = (
        time.monotonic() - began,
        checksums(config.parent / "plain"),
        random.Random(how),
    )
    for _ in range(8):
        shutil.rmtree(results(config), ignore_errors=True)
        job = start(config)
        time.sleep(moments.uniform(0, seconds))
        job.send_signal(how)
        assert job.wait() in (0, 130, -how)
        for path in results(config).rglob("[!.]*.*"):
            assert (
                json.loads(path.read_text())
                if path.suffix == ".json"
                else path.suffix == ".html"
                or path.read_bytes()
                == (config.parent / "plain" / path.relative_to(results(config))).read_bytes()
            )
        chasm("run", config)
        assert checksums(results(config)) == expected
        assert not list(results(config).rglob(".*"))


RICH = {
    "preprocess.resample_mm": [1.2, 1.2, None],
    "haralick.levels": {"mode": "bin_count", "count": 16},
    "scaling.smooth_mm": 2,
    "clustering.min_component": 5,
    "extra_features": ["chi_square"],
}


@pytest.mark.parametrize("settings", [{}, RICH, {"scaling.per_case": True}])
def test_apply_gives_a_training_case_its_labels_from_the_model_alone(settings, config, tmp_path):
    chasm("run", config, settings=settings)
    expected = checksums(results(config))
    model = (results(config) / "model.h5").rename(tmp_path / "model.h5")
    shutil.rmtree(results(config))
    result = chasm(
        "apply",
        model,
        "--image",
        tmp_path / "b.nii.gz",
        "--mask",
        tmp_path / "b_mask.nii.gz",
        "--output",
        tmp_path / "new",
    )
    assert checksums(tmp_path / "new") == {
        name: expected[name] for name in ("model.h5", "cases/b/features.h5", "cases/b/habitats.h5")
    }
    assert "warning" not in result.stderr
    assert (tmp_path / "new/report.html").exists()


def test_apply_warns_about_unlike_cases_and_refuses_other_settings(config, tmp_path):
    chasm("run", config)

    def apply(voxels, spacing, **options):
        image = save_nifti(tmp_path / "new.nii", voxels, np.diag([spacing, spacing, 3, 1]))
        return chasm(
            "apply",
            results(config) / "model.h5",
            "--image",
            image,
            "--output",
            tmp_path / "new",
            **options,
        ).stderr

    assert "warning" not in apply(textured(7), 1)
    assert "fits the map much worse" in apply(textured(7) * 20 + 500, 1)
    assert "spacing of 2 x 2 x 3 mm" in apply(textured(7), 2)
    assert '"haralick.window" is 5, which contradicts the model' in apply(
        textured(7), 1, settings={"haralick.window": 5}, status=2
    )
    assert (
        "holds a trained study"
        in chasm("apply", results(config) / "model.h5", config, status=2).stderr
    )


def test_smoothing_and_own_scaling_give_the_same_bits_in_little_memory(tmp_path):
    config = write_study(tmp_path, scaling={"per_case": True, "smooth_mm": 2})
    for seed, name in enumerate("ab"):
        save_nifti(tmp_path / f"{name}.nii.gz", textured(seed, (12, 30, 36)))
        save_nifti(
            tmp_path / f"{name}_mask.nii.gz", (textured(seed, (12, 30, 36)) < 20).astype(np.uint8)
        )
    chasm("run", config)
    assert (
        "streamed"
        in chasm("run", config, "--output", tmp_path / "small", settings={"memory_mb": 1}).stderr
    )
    assert checksums(tmp_path / "small") == checksums(results(config))


def test_own_scaling_removes_a_cases_gain(tmp_path):
    config = write_study(
        tmp_path, scaling={"per_case": True}, haralick={"features": ["contrast", "joint_entropy"]}
    )
    save_nifti(tmp_path / "b.nii.gz", 4 * textured(0))
    shutil.copy(tmp_path / "a_mask.nii.gz", tmp_path / "b_mask.nii.gz")
    chasm("run", config)
    assert np.array_equal(
        *(read(results(config) / f"cases/{case}/habitats.h5", "labels") for case in "ab")
    )


def test_check_lists_every_problem_and_writes_nothing(config, tmp_path):
    assert "case c: ok, 1488 voxels" in chasm("check", config).stdout
    (tmp_path / "a.nii.gz").write_text("not an image")
    (tmp_path / "a_mask.nii.gz").unlink()
    save_nifti(tmp_path / "c.nii.gz", textured() + 0.5)
    lines = chasm("check", config, status=1).stdout.splitlines()
    assert [line.split(": ")[:2] for line in lines[:4]] == [
        ["case a", "error"],
        ["case a", "error"],
        ["case b", "ok, 1953 voxels"],
        ["case c", "error"],
    ]
    assert lines[-2].startswith("estimated memory")
    assert not results(config).exists()


@pytest.mark.parametrize(
    ("design", "verdict", "status"), [("cohort", "warning", 0), ("per_case", "error", 1)]
)
def test_check_finds_a_region_without_pairs_as_a_run_does(
    config, tmp_path, design, verdict, status
):
    mask = np.zeros(textured().shape, np.uint8)
    mask[::2, ::2, ::2] = 1
    save_nifti(tmp_path / "a_mask.nii.gz", mask)
    # Its one pair comes last, so the search must go through the whole region.
    mask[-1, -1, -2:] = 1
    save_nifti(tmp_path / "b_mask.nii.gz", mask)
    settings = {"haralick.masked": True, "study.design": design}
    lines = chasm("check", config, settings=settings, status=status).stdout.splitlines()
    assert [line.split(": ")[:2] for line in lines if "has a pair" in line] == [["case a", verdict]]
    chasm("run", config, settings=settings, status=status)


def test_later_stages_do_not_take_a_failed_cases_older_features(config):
    chasm("run", config)
    (config.parent / "c_mask.nii.gz").unlink()
    chasm("run", config, settings={"study.skip_failed": True}, status=1)
    for stage in ("som", "report"):
        files, messages = remade(
            config, "--only", stage, settings={"study.skip_failed": True}, status=1
        )
        assert not [name for name in files if name.endswith(".h5")]
        assert "case c: its features stage failed" in messages


@pytest.mark.parametrize("settings", [{"som.rows": 20}, {"clustering": {"habitats": "auto"}}])
def test_apply_refuses_a_default_that_contradicts_the_model(settings, config, tmp_path):
    chasm("run", config)
    arguments = ("--image", tmp_path / "a.nii.gz", "--output", tmp_path / "new")
    assert (
        "contradicts the model"
        in chasm(
            "apply", results(config) / "model.h5", *arguments, settings=settings, status=2
        ).stderr
    )


def test_inspect_tells_what_is_left_over_and_what_is_missing(config):
    chasm("run", config)
    chasm(
        "run",
        config,
        settings={"study.design": "per_case", "cases": json.loads(config.read_text())["cases"][:2]},
    )
    artifacts = json.loads(chasm("inspect", results(config), "--json").stdout)["artifacts"]
    left = [
        facts["path"].removeprefix(f"{results(config)}/")
        for facts in artifacts
        if facts["left_over"]
    ]
    assert left == ["som.h5", "model.h5", "cases/c/features.h5", "cases/c/habitats.h5"]
    (results(config) / "cases/a/model.h5").unlink()
    assert "a/model.h5: NOT INTACT" in chasm("inspect", results(config), status=1).stdout


@pytest.mark.parametrize("name", ["features.csv", "summary.json"])
def test_stability_leaves_other_peoples_files(name, config):
    path = results(config) / "stability" / name
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    assert "did not write it" in chasm("stability", config, status=1).stderr
    assert path.read_text() == "mine"


def test_stability_takes_an_image_of_the_full_range(config, tmp_path):
    voxels = np.random.default_rng(0).choice(np.array([0, 9, 65535], np.uint16), (1, 30, 36))
    chasm(
        "stability",
        config,
        "--repeats",
        1,
        settings={"cases": [{"id": "a", "image": str(save_nifti(tmp_path / "wide.nii", voxels))}]},
    )
    assert (results(config) / "stability/features.csv").exists()


def test_masks_under_another_heading_are_not_passed_over(config, tmp_path):
    (tmp_path / "cohort.csv").write_text("id,image,roi\na,a.nii.gz,a_mask.nii.gz\n")
    assert (
        '"roi" names an image file'
        in chasm("run", config, settings={"cases": str(tmp_path / "cohort.csv")}, status=2).stderr
    )


def test_check_fails_like_a_run_when_no_case_has_a_pair(config, tmp_path):
    mask = np.zeros(textured().shape, np.uint8)
    mask[::2, ::2, ::2] = 1
    for case in "abc":
        save_nifti(tmp_path / f"{case}_mask.nii.gz", mask)
    for command in ("check", "run"):
        assert (
            "nothing to train on"
            in chasm(command, config, settings={"haralick.masked": True}, status=1).stderr
        )


def test_a_setting_that_fails_every_case_is_named_once_with_its_channel(config, tmp_path):
    save_nifti(tmp_path / "pet.nii", textured() / 7)
    cases = [{"id": case, "images": {"ct": f"{case}.nii.gz", "pet": "pet.nii"}} for case in "abc"]
    config.write_text(json.dumps({"cases": cases, "output": "results"}))
    for command in ("check", "run"):
        result = chasm(command, config, status=1)
        messages = result.stdout + result.stderr
        assert (
            messages.count("haralick.levels")
            == messages.count("set channels.pet.haralick.levels")
            == 1
        )
        assert "case a also holds for 2 more: b, c" in messages


def test_noise_that_drowns_a_channel_is_named(config, tmp_path):
    save_nifti(tmp_path / "pet.nii", textured() / 20)
    cases = [{"id": "a", "images": {"ct": "a.nii.gz", "pet": "pet.nii"}}]
    config.write_text(
        json.dumps(
            {
                **json.loads(config.read_text()),
                "cases": cases,
                "channels": {"pet": {"features": ["intensity"]}},
            }
        )
    )
    messages = chasm("stability", config, "--repeats", 1, "--shift", 0).stderr
    assert messages.count("is much for") == messages.count("2 is much for the channel pet") == 1


def test_paths_may_start_at_home(config, tmp_path):
    (tmp_path / "cohort.csv").write_text("id,image,mask\na,~/a.nii.gz,~/a_mask.nii.gz\n")
    (tmp_path / "sub").mkdir()
    moved = config.rename(tmp_path / "sub/config.json")
    moved.write_text(json.dumps({"cases": "~/cohort.csv", "output": "~/one"}))
    for more in ([], ["--set", "output=~/two"]):
        chasm("run", moved, "--until", "features", *more, env={"HOME": str(tmp_path)}, cwd=tmp_path)
    assert {path.parent.name for path in tmp_path.rglob("run.json")} == {"one", "two"}
    assert not list(tmp_path.rglob("~"))


def test_carried_columns_keep_their_text_and_get_names_of_their_own(config, tmp_path):
    (tmp_path / "cohort.tsv").write_text(
        "id\timage\tvoxels\tinput_voxels\timage_date\na\ta.nii.gz\t250,000\tx\t01/02/2020\n"
    )
    chasm("run", config, settings={"cases": str(tmp_path / "cohort.tsv")})
    lines = (results(config) / "habitats.csv").read_text().splitlines()
    assert lines[0].startswith("id,input_input_voxels,input_voxels,image_date,habitats,voxels,")
    assert lines[1].startswith('a,"250,000",x,01/02/2020,')
