import subprocess

import pytest
from harness import BUILD, ROOT, chasm, checksums, load_nifti, write_study
from slurm import two_nodes, wait_for

# On node2 it starts the work, and then holds the job open until the node is stopped.
HOLDS = f"""#!/bin/sh
[ "$(hostname)" = node2 ] || exec '{BUILD}/chasm' "$@"
'{BUILD}/chasm' "$@" &
touch "$0.busy"
sleep 600
"""


@pytest.mark.parametrize("fails", [False, True], ids=["both nodes", "one node fails"])
def test_a_cohort_and_its_stability_have_a_plain_runs_results(fails, tmp_path):
    config = write_study(tmp_path, ids="abc", stability={"repeats": 2})
    program = tmp_path / "holds" if fails else BUILD / "chasm"
    (tmp_path / "holds").write_text(HOLDS)
    (tmp_path / "holds").chmod(0o755)
    with two_nodes(tmp_path / "slurm") as cluster:
        command = cluster.on(
            "head",
            ROOT / "build-slurm/bin/snakemake",
            *("-s", ROOT / "workflow/Snakefile", "--profile", ROOT / "workflow/profiles/slurm"),
            *("--slurm-status-command", "squeue", "--slurm-no-account"),
            *("--slurm-init-seconds-before-status-checks", 3, "--seconds-between-status-checks", 1),
            *("--config", f"study={config}", f"chasm={program}", f"stability={int(not fails)}"),
        )
        workflow = subprocess.Popen(command, cwd=tmp_path)
        if fails:
            wait_for((tmp_path / "holds.busy").exists)
            cluster.stop("node2")
        assert workflow.wait(900) == 0
        jobs = cluster.jobs()
    assert ("node1", "COMPLETED") in jobs
    assert ("node2", "NODE_FAIL" if fails else "COMPLETED") in jobs
    results, plain = tmp_path / "results", tmp_path / "plain"
    chasm("run" if fails else "stability", config, "--output", plain)
    assert checksums(results) == checksums(plain)
    assert (results / "habitats.csv").read_bytes() == (plain / "habitats.csv").read_bytes()
    if not fails:
        summary, agreement = "stability/summary.json", "stability/cases/a/agreement.nii.gz"
        assert (results / summary).read_bytes() == (plain / summary).read_bytes()
        assert load_nifti(results / agreement).tobytes() == load_nifti(plain / agreement).tobytes()
