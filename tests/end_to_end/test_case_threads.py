"""Several cases at once give what one at a time gives, also where some fail."""

import os
import signal
import subprocess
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


def start_until_first_case(config, **variables):
    """With hundreds of cases still to come."""
    process = subprocess.Popen(
        [BUILD / "chasm", "run", config, "--set", "threads=3"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        env={**os.environ, **variables},
    )
    assert any("c0" in line and "features" in line for line in process.stderr)
    return process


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


def test_a_case_past_its_share_of_the_memory_is_still_done(tmp_path):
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
    assert record_of(results(config))["cases"]["large"]["status"] == "done"
    assert outcome(results(config)) == alone(config, settings=settings)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_study_that_is_ended_among_its_cases_resumes(ending, tmp_path):
    config = cohort(tmp_path, 200)
    process = start_until_first_case(config)
    process.send_signal(ending)
    # The pipe closes with the last process that has it.
    process.communicate(timeout=60)
    assert not (results(config) / "model.h5").exists()
    chasm("run", config)
    assert outcome(results(config)) == alone(config)


def test_a_caller_that_dies_leaves_the_study_marked_as_interrupted(tmp_path):
    """Its pipe closes, and the kernel sends a signal for each of its threads."""
    config = cohort(tmp_path, 200)
    process = start_until_first_case(config, CHASM_CALLER=str(os.getpid()))
    process.stderr.close()
    while process.poll() is None:
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 130
    assert record_of(results(config))["status"] == "interrupted"


def test_no_process_but_the_readers_is_started(tmp_path):
    process = start_until_first_case(cohort(tmp_path, 200))
    process.send_signal(signal.SIGSTOP)
    try:
        tasks = list(Path(f"/proc/{process.pid}/task").iterdir())
        own = Path(f"/proc/{process.pid}/cmdline").read_text()
        children = [child for task in tasks for child in (task / "children").read_text().split()]
        assert len(tasks) > 3
        assert children
        assert own not in [Path(f"/proc/{child}/cmdline").read_text() for child in children]
    finally:
        process.kill()
        process.communicate()


def test_they_tidy_up_when_the_whole_job_is_ended(tmp_path):
    config = cohort(tmp_path, 200)
    process = start_until_first_case(config)
    os.killpg(process.pid, signal.SIGTERM)
    process.communicate(timeout=60)
    assert process.returncode == 130
    assert not list(results(config).rglob(".chasm-partial*"))


@pytest.mark.parametrize(
    ("variables", "megabytes"),
    [
        ({"SLURM_MEM_PER_NODE": "600"}, 300),
        ({"SLURM_MEM_PER_CPU": "200", "SLURM_CPUS_ON_NODE": "4"}, 400),
    ],
)
def test_the_default_budget_is_half_of_what_slurm_grants(variables, megabytes, config):
    chasm("run", config, env=variables)
    assert record_of(results(config))["memory_mb"] == megabytes


def test_openmps_variable_gives_no_more_threads_than_cores(config):
    chasm("run", config, env={"OMP_NUM_THREADS": "4096"})
    assert record_of(results(config))["threads"] <= len(os.sched_getaffinity(0))
