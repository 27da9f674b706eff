"""Several cases at once give what one at a time gives, also where workers fail."""

import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from harness import BUILD, chasm, checksums, record_of, results, save_nifti, textured, write_study


def cohort(folder, count):
    """Copies of two cases, since a study's masks shrink from case to case."""
    config = write_study(folder)
    rows = (f"c{n},{'ab'[n % 2]}.nii.gz,{'ab'[n % 2]}_mask.nii.gz\n" for n in range(count))
    (folder / "cohort.csv").write_text("id,image,mask\n" + "".join(rows))
    config.write_text(
        '{"cases": "cohort.csv", "output": "results", "backend": "cpu",'
        ' "som": {"rows": 5, "columns": 6, "epochs": 8}, "clustering": {"habitats": 3}}'
    )
    return config


def outcome(output):
    record = record_of(output)
    paths = [*output.glob("*.csv"), *output.glob("cases/*/*.nii.gz")]
    files = {path.relative_to(output): path.read_bytes() for path in paths}
    return checksums(output), files, record["warnings"], record["cases"].keys()


def alone(config, **options):
    output = config.parent / "alone"
    settings = {**options.pop("settings", {}), "threads": 1}
    chasm("run", config, "--output", output, settings=settings, **options)
    return outcome(output)


def workers_of(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    found = []
    for child in children:
        try:
            if Path(f"/proc/{child}/comm").read_text() == "chasm-worker\n":
                found.append(int(child))
        except OSError:
            continue
    return found


def start_until_workers(config):
    process = subprocess.Popen(
        [BUILD / "chasm", "run", config, "--set", "threads=3"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    while len(workers := workers_of(process)) < 3:
        assert process.poll() is None, "the study ended without three workers"
        time.sleep(0.001)
    return process, workers


@pytest.mark.parametrize(
    "settings",
    [{}, {"recipe": "coherent"}, {"study.design": "per_case"}, {"som.max_samples": 3000}],
)
def test_any_number_of_them_gives_the_same_results(settings, tmp_path):
    config = cohort(tmp_path, 40)
    chasm("run", config, settings={**settings, "threads": 5})
    assert outcome(results(config)) == alone(config, settings=settings)


def test_a_bad_case_among_them_fails_alone_and_once(tmp_path):
    config = cohort(tmp_path, 9)
    (tmp_path / "cut.nii.gz").write_bytes((tmp_path / "a.nii.gz").read_bytes()[:900])
    with (tmp_path / "cohort.csv").open("a") as table:
        table.write("cut,cut.nii.gz,a_mask.nii.gz\nlast,a.nii.gz,a_mask.nii.gz\n")
    settings = {"study.skip_failed": True}
    errors = chasm("run", config, settings={**settings, "threads": 3}, status=1).stderr
    assert errors.count("error: case cut: ") == 1
    assert outcome(results(config)) == alone(config, settings=settings, status=1)


def test_a_case_past_a_workers_share_of_the_memory_is_still_done(tmp_path):
    config = cohort(tmp_path, 4)
    # As doubles, it alone is larger than a share.
    large = np.zeros((20, 1000, 1000), np.float64)
    large[:3, :30, :36], large[-1, -1, -1] = textured(), 0.1
    region = np.zeros(large.shape, np.uint8)
    region[:3, :28, :34] = region[-1, 0, 0] = 1
    large[:, :, 500:990] = 1
    save_nifti(tmp_path / "large.nii", large)
    save_nifti(tmp_path / "large_mask.nii.gz", region)
    with (tmp_path / "cohort.csv").open("a") as table:
        table.write("large,large.nii,large_mask.nii.gz\n")
    settings = {"memory_mb": 260, "haralick.levels": {"mode": "bin_width", "width": 2}}
    chasm("run", config, settings={**settings, "threads": 2})
    assert outcome(results(config)) == alone(config, settings=settings)


def test_a_killed_one_loses_nothing(tmp_path):
    config = cohort(tmp_path, 60)
    process, workers = start_until_workers(config)
    os.kill(workers[0], signal.SIGKILL)
    process.communicate()
    assert process.returncode == 0
    assert outcome(results(config)) == alone(config)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_they_end_with_the_study_which_then_resumes(ending, tmp_path):
    config = cohort(tmp_path, 60)
    process, _ = start_until_workers(config)
    process.send_signal(ending)
    # The pipe closes with the last process that has it.
    process.communicate(timeout=20)
    assert not (results(config) / "model.h5").exists()
    chasm("run", config)
    assert outcome(results(config)) == alone(config)


def test_they_tidy_up_when_the_whole_job_is_ended(tmp_path):
    config = cohort(tmp_path, 60)
    process, _ = start_until_workers(config)
    assert any("features" in line for line in process.stderr)
    os.killpg(process.pid, signal.SIGTERM)
    process.communicate(timeout=20)
    assert process.returncode == 130
    assert not list(results(config).rglob(".chasm-partial*"))
