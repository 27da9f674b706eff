import json
import shutil
import subprocess

import pytest
from dicom_files import save_series
from harness import BUILD, ROOT, chasm, checksums, textured, write_study

pytestmark = pytest.mark.skipif(
    not shutil.which("snakemake"), reason="the workflow's test needs Snakemake"
)

# Notes each call, and fails the first for case b.
FLAKY = f"""#!/bin/sh
echo "$*" >> calls
case "$*" in *--case=b*) mkdir failed 2>/dev/null && exit 1 ;; esac
exec '{BUILD}/chasm' "$@"
"""


@pytest.mark.parametrize("design", ["cohort", "per_case"])
def test_jobs_give_a_plain_runs_checksums_and_a_failed_one_is_retried_alone(design, tmp_path):
    config = write_study(tmp_path, ids=["a $(x) 'y'", "b"], study={"design": design})
    (tmp_path / "flaky").write_text(FLAKY)
    (tmp_path / "flaky").chmod(0o755)
    command = [
        "snakemake",
        "-s",
        ROOT / "workflow/Snakefile",
        "--cores",
        "2",
        "--retries",
        "1",
        "--config",
        f"study={config}",
        "chasm=./flaky",
    ]
    subprocess.run(command, cwd=tmp_path, check=True)
    chasm("run", config, "--output", tmp_path / "plain")
    assert checksums(tmp_path / "results") == checksums(tmp_path / "plain")
    assert (tmp_path / "results/habitats.csv").read_text() == (
        tmp_path / "plain/habitats.csv"
    ).read_text()
    calls = (tmp_path / "calls").read_text()
    assert (
        calls.count("'y' --until"),
        calls.count("--case=b --until"),
        calls.count("--only label"),
    ) == (1, 2, 2)


def test_changed_slices_and_deleted_cases_are_noticed(tmp_path):
    config = write_study(tmp_path)
    config.write_text(
        json.dumps({**json.loads(config.read_text()), "cases": [{"id": "a", "image": "ct"}]})
    )
    command = [
        "snakemake",
        "-s",
        ROOT / "workflow/Snakefile",
        "--cores",
        "2",
        "--config",
        f"study={config}",
        f"chasm={BUILD}/chasm",
    ]
    for change in (
        lambda: save_series(tmp_path / "ct", textured(0)),
        lambda: save_series(tmp_path / "ct", textured(1)),
        lambda: shutil.rmtree(tmp_path / "results/cases"),
    ):
        change()
        jobs = subprocess.run(
            command, cwd=tmp_path, check=True, capture_output=True, text=True
        ).stderr
        assert "rule features:" in jobs
        chasm("run", config, "--output", tmp_path / "plain")
        assert checksums(tmp_path / "results") == checksums(tmp_path / "plain")


def test_repeats_as_jobs_give_a_plain_stability_and_stale_ones_are_not_taken(tmp_path):
    config = write_study(tmp_path, stability={"repeats": 2})
    chasm("stability", config, "--only", 2, "--shift", 0.25)
    workflow = ["snakemake", "-s", ROOT / "workflow/Snakefile", "--cores", "2", "--config"]
    options = [f"study={config}", f"chasm={BUILD}/chasm", "stability=1"]
    log = subprocess.run(
        workflow + options, cwd=tmp_path, check=True, capture_output=True, text=True
    ).stderr
    # Four kinds twice, and the split.
    assert log.count("taken from its job") == 9
    chasm("stability", config, "--only", 1, "--shift", 0.25, "--output", tmp_path / "plain")
    assert "its job" not in chasm("stability", config, "--output", tmp_path / "plain").stderr
    for name in ("stability/summary.json", "stability/cases/b/agreement.nii.gz", "columns.csv"):
        assert (tmp_path / "results" / name).read_bytes() == (
            tmp_path / "plain" / name
        ).read_bytes()
