"""What a run redoes after changes, damage, failures and stops, and beside other runs."""

import json
import random
import shutil
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest
from harness import (
    BUILD,
    chasm,
    checksums,
    record_of,
    results,
    save_nifti,
    textured,
)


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
SUMMARIES = {"columns.csv", "habitats.csv", "lesions.csv", "methods.txt", "report.html"}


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
    save_nifti(
        config.parent / "a_mask.nii.gz",
        (textured() > 0).astype(np.uint8),
        np.diag([-1.0, -1, 2.9, 1]),
    )
    for _ in range(2):
        chasm("run", config)
        assert (
            sum(
                "mask: it is on another grid" in text
                for text in record_of(results(config))["warnings"]
            )
            == 1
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
        "cases/c/habitats.kept-1.nii.gz",
    } | of_cases("b", "habitats.h5", "habitats.nii.gz")
    assert checksums(results(config)) == sound


def test_a_newer_format_is_refused_and_left_alone(config):
    chasm("run", config)
    with h5py.File(results(config) / "som.h5", "r+") as file:
        file.attrs["chasm_format"] = 3
    files, messages = remade(config, "--force", status=1)
    assert "som.h5 has format 3" in messages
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
    seconds, expected = time.monotonic() - began, checksums(config.parent / "plain")
    moments, stopped = random.Random(how), 0
    while stopped < 8:
        shutil.rmtree(results(config), ignore_errors=True)
        job = start(config)
        time.sleep(moments.uniform(0, seconds))
        job.send_signal(how)
        assert job.wait() in (0, 130, -how)
        if job.returncode == 0:
            seconds *= 0.8
            continue
        stopped += 1
        for path in results(config).rglob("[!.]*.*"):
            assert (
                json.loads(path.read_text())
                if path.suffix == ".json"
                else path.suffix == ".html"
                # It gets its profile after the labels.
                or (path.name == "model.h5" and chasm("inspect", path).stdout)
                or path.read_bytes()
                == (config.parent / "plain" / path.relative_to(results(config))).read_bytes()
            )
        chasm("run", config)
        assert checksums(results(config)) == expected
        assert not list(results(config).rglob(".*"))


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
