"""What a command may replace in an output folder, and what counts as stale there."""

import fcntl
import json
import random
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from harness import (
    BUILD,
    chasm,
    checksums,
    read_table,
    record_of,
    save_nifti,
    set_flags,
    textured,
    write_study,
)

LENIENT = {"label": "all", "accept": ["region_outside"]}


@pytest.fixture
def config(tmp_path):
    return write_study(tmp_path, ids="abc", haralick={"window": 3}, **LENIENT)


@pytest.fixture
def results(config):
    return config.parent / "results"


@pytest.fixture
def commands(config, tmp_path):
    """One for each kind of work, all into the study's output."""
    chasm(
        "run", config, "--output", tmp_path / "trained", settings={"seed": 3, "som.init": "random"}
    )
    (tmp_path / "test.json").write_text(
        json.dumps(
            {"cases": json.loads(config.read_text())["cases"], "output": "results", **LENIENT}
        )
    )
    np.savetxt(tmp_path / "table.csv", textured()[0, :, :3], "%d", ",")
    return {
        "cohort": ["run", config],
        "per_case": ["run", config, "--set", "study.design=per_case"],
        "apply": ["apply", tmp_path / "trained/model.h5", tmp_path / "test.json"],
        "som": ["som", tmp_path / "table.csv", "--set", "som.epochs=2"],
    }


def contents(folder):
    """Without the lock and the temporary files of a killed process."""
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and "/.chasm" not in str(path)
    }


def stale_in(results):
    inspection = subprocess.run(
        [BUILD / "chasm", "inspect", results, "--json"], capture_output=True, check=False
    )
    found = json.loads(inspection.stdout)
    assert inspection.returncode == (bool(found["stale"]) or not found["intact"])
    return {file["path"].removeprefix(f"{results}/") for file in found["stale"]}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("apply", "cohort"),
        ("apply", "per_case"),
        ("cohort", "apply"),
        ("per_case", "apply"),
        ("som", "cohort"),
        ("som", "apply"),
        ("per_case", "som"),
        ("apply", "som"),
    ],
)
def test_another_kind_of_work_needs_force(first, second, commands, results, tmp_path):
    chasm(*commands[first], "--output", results)
    before = contents(results)
    for more in (
        [[]]
        if second == "som"
        else [[], ["--dry-run"], ["--until", "features"], ["--case", "a", "--force"]]
    ):
        assert "--force" in chasm(*commands[second], "--output", results, *more, status=2).stderr
    assert contents(results) == before
    chasm(*commands[second], "--output", results, "--force")
    chasm(*commands[second], "--output", results)
    chasm(*commands[second], "--output", tmp_path / "fresh")
    fresh = checksums(tmp_path / "fresh")
    assert {
        name: sums
        for name, sums in checksums(results).items()
        if name in fresh or "features" not in name
    } == fresh
    assert stale_in(results) == set()


def test_labels_of_case_jobs_are_protected_too(commands, config):
    chasm("run", config, "--until", "features")
    chasm(*commands["apply"], "--case", "a")
    assert "chasm apply" in chasm("run", config, status=2).stderr


def test_stability_of_applied_results_applies(commands, results, tmp_path):
    chasm(*commands["apply"])
    before = checksums(results)
    printed = chasm("stability", tmp_path / "test.json", "--repeats", 1, "--noise", 1e-3).stdout
    assert checksums(results) == before
    summary = json.loads((results / "stability/summary.json").read_text())
    assert set(summary["perturbations"]) == {"noise", "shift", "contour"}
    # Rounding takes such noise away, and the same model gives the same labels.
    assert (
        "noise: adjusted Rand index 1.000 with all cases' voxels pooled (the median case has 1.000)"
        in printed
    )
    shift = summary["perturbations"]["shift"]
    assert shift["median_adjusted_rand_index"] == np.median(
        [own["adjusted_rand_index"] for own in shift["cases"].values()]
    )


def test_a_tables_model_does_not_apply(commands, results, tmp_path):
    chasm(*commands["som"], "--output", tmp_path / "map")
    assert (
        "trained on a table"
        in chasm("apply", tmp_path / "map/model.h5", tmp_path / "test.json", status=1).stderr
    )
    assert not results.exists()


LABELS = {f"cases/{case}/habitats.{kind}" for case in "abc" for kind in ("h5", "nii.gz")}
SUMMARIES = {"columns.csv", "habitats.csv", "lesions.csv", "methods.txt", "report.html"}


def test_stale_files_are_named(config, results, tmp_path):
    chasm("stability", config, "--repeats", 1)
    assert stale_in(results) == set()
    (results / "habitat_counts.csv").unlink()
    chasm("run", config, "--until", "cluster", settings={"clustering.habitats": 2})
    assert stale_in(results) == LABELS | SUMMARIES | {"stability"}
    assert "is stale" in chasm("report", results, status=1).stderr
    chasm("run", config, "--until", "label", settings={"clustering.habitats": 2})
    assert stale_in(results) == SUMMARIES | {"stability"}
    chasm("report", results)
    assert stale_in(results) == {"stability"}
    shutil.rmtree(results / "stability")
    chasm("run", config)
    save_nifti(tmp_path / "b.nii.gz", textured(9))
    chasm("run", config, "--case", "b", "--until", "features")
    assert stale_in(results) == LABELS | SUMMARIES | {"som.h5", "model.h5"}
    (tmp_path / "b.nii.gz").unlink()
    chasm("run", config, settings={"study.skip_failed": True}, status=1)
    assert stale_in(results) == {
        f"cases/b/{name}" for name in ("features.h5", "habitats.h5", "habitats.nii.gz")
    }
    assert "b/habitats.h5: STALE" in chasm("inspect", results, status=1).stdout


@pytest.mark.parametrize("design", ["cohort", "per_case"])
def test_a_later_run_of_the_features_leaves_the_report_possible(design, config, results):
    settings = {"study.design": design, "clustering.habitats": "auto"}
    chasm("run", config, settings=settings)
    before = {name: (results / name).read_bytes() for name in SUMMARIES}
    chasm("run", config, "--until", "features", settings=settings)
    for name in SUMMARIES:
        (results / name).unlink()
    chasm("report", results)
    assert {name: (results / name).read_bytes() for name in SUMMARIES} == before


def test_the_lock_is_on_a_regular_file(config, results):
    results.mkdir()
    with open(results / ".chasm-lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        process = subprocess.Popen(
            [BUILD / "chasm", "run", config], stderr=subprocess.PIPE, text=True
        )
        assert any("waiting for another chasm" in line for line in process.stderr)
        assert not (results / "run.json").exists()
    process.communicate()
    assert process.returncode == 0
    assert not list(results.rglob(".*"))


def edit_a_case(folder, draw):
    """Another image, or a mask with other labels, or with more of it outside the image."""
    case = draw.choice("abc")
    if draw.random() < 0.3:
        save_nifti(folder / f"{case}.nii.gz", textured(draw.randrange(3)))
        return
    mask = np.ones((3, 30, 36 + draw.choice([0, 4, 9])), np.uint8)
    mask[:, : draw.choice([2, 2, 5])] = 0
    mask[0, -1] = draw.choice([1, 2])
    save_nifti(folder / f"{case}_mask.nii.gz", mask)


def edit_a_result(results, draw):
    """Returns the new content, if there was a file to edit."""
    names = ["habitats.csv", "lesions.csv", "report.html", "rows.csv", "cases/b/habitats.nii.gz"]
    present = [results / name for name in names if (results / name).exists()]
    if not present:
        return None
    path = draw.choice(present)
    path.write_bytes(path.read_bytes() + f"\nmine {draw.random()}".encode())
    return path.read_bytes()


def outcome_of(folder):
    found = contents(folder)
    del found["run.json"]
    return {
        name: data for name, data in found.items() if not name.endswith("status.json")
    }, record_of(folder)["warnings"]


@pytest.mark.parametrize("seed", range(8))
def test_any_sequence_ends_as_a_fresh_run_does_or_changes_nothing(
    seed, commands, results, tmp_path
):
    draw = random.Random(seed)
    kind = draw.choice(["cohort", "per_case", "apply"])
    edits = set()
    for _ in range(14):
        if draw.random() < 0.5:
            edit_a_case(tmp_path, draw)
        if draw.random() < 0.4:
            edits |= {edit_a_result(results, draw)} - {None}
        name = kind if draw.random() < 0.7 else draw.choice(list(commands))
        changes = draw.choice(
            [
                {},
                {},
                {"clustering.habitats": 2},
                {"haralick.window": 5},
                {"preprocess.resample_mm": [3, 3, 3]},
            ]
        )
        whole = [*commands[name], *set_flags(changes if name in ("cohort", "per_case") else {})]
        part = draw.choice(
            [[]] * 3
            + [
                ["--force"],
                ["--until", "features"],
                ["--until", "label"],
                ["--case", "b"],
                ["--only", "label"],
            ]
        )
        part = [] if name == "som" and len(part) == 2 else part
        before = contents(results)
        process = subprocess.Popen(
            [BUILD / "chasm", *whole, "--output", results, *part],
            stderr=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            text=True,
        )
        if killed := draw.random() < 0.35:
            for _ in range(draw.randint(1, 9)):
                process.stderr.readline()
            time.sleep(draw.uniform(0, 0.005))
            process.send_signal(draw.choice([signal.SIGKILL, signal.SIGTERM]))
        messages = process.communicate()[1]
        assert all(
            any(own.startswith(edit) for own in contents(results).values()) for edit in edits
        )
        if process.returncode == 2:
            assert contents(results) == before
            continue
        assert process.returncode == 0 or killed or part == ["--only", "label"], messages
        if name == "som":
            continue
        kind = name
        if process.returncode == 0 and len(part) < 2:
            shutil.rmtree(tmp_path / "fresh", ignore_errors=True)
            chasm(*whole, "--output", tmp_path / "fresh")
            (files, warnings), (fresh_files, fresh_warnings) = map(
                outcome_of, (results, tmp_path / "fresh")
            )
            assert warnings == fresh_warnings
            assert [own for own in fresh_files if files.get(own) != fresh_files[own]] == []
            assert stale_in(results) == set()
        elif (
            (results / "run.json").exists()
            and (results / "habitats.csv").exists()
            and not stale_in(results)
        ):
            # What passes for current must be what the labels give.
            rows = read_table(results / "habitats.csv")
            subprocess.run([BUILD / "chasm", "report", results], capture_output=True, check=False)
            assert read_table(results / "habitats.csv") == rows
