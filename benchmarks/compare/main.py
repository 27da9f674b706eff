"""Times chasm beside its peers, on the same data and cores. Usage: main.py DATA [JOB PATTERN]"""

import json
import os
import re
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from environments import ROOT, WORK, provide
from jobs import JOBS, Job, Peer


def run(*command: object, threads: int | None = None) -> str:
    # Overrides for old OpenBLAS builds would slow the peers' NumPy.
    env = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
    if threads:
        env["OMP_NUM_THREADS"] = str(threads)
    return subprocess.run(
        [str(part) for part in command], env=env, check=True, text=True, capture_output=True
    ).stdout


def time_chasm(data: Path, benchmark: str, threads: int | None = None) -> list[float]:
    lesion = data / "sarcoma/STS_002"
    report = run(
        ROOT / "build/chasm-bench",
        data / "benchmark/ct512.nii.gz",
        lesion / "CT_image.nii.gz",
        lesion / "CT_mask.nii.gz",
        f"--benchmark_filter=^{benchmark}/",
        f"--benchmark_repetitions={1 if 'som' in benchmark else 3}",
        "--benchmark_min_time=0.3",
        "--benchmark_format=json",
        threads=threads,
    )
    return [
        row["real_time"] / 1000
        for row in json.loads(report)["benchmarks"]
        if row["run_type"] == "iteration"
    ]


def time_peer(data: Path, job: Job, peer: Peer) -> dict[str, Any]:
    python = provide(peer.name)
    output = run(
        python, "-B", Path(__file__).with_name("worker.py"), data, peer.name, job.benchmark
    )
    result: dict[str, Any] = json.loads(output.splitlines()[-1])
    return result


def print_row(job: str, ours: float, other: str, theirs: float, floor: str, note: str) -> None:
    print(
        f"| {job} | {ours:.4g} | {other} | {theirs:.4g} "
        f"| {theirs / ours:,.{2 if theirs < 10 * ours else 0}f} | {floor} | {note} |",
        flush=True,
    )


def compare(data: Path, job: Job) -> bool:
    """Returns whether all results agreed. Speeds drift, so chasm runs on both sides of a peer."""
    agreed = True
    before = time_chasm(data, job.benchmark)
    for peer in job.peers:
        try:
            result = time_peer(data, job, peer)
        except subprocess.CalledProcessError as error:
            cause = (error.stderr or "").strip().splitlines()[-1:]
            print(f"| {job.title} | | {peer.name} | | | | could not be installed or run: {cause} |")
            continue
        after = time_chasm(data, job.benchmark)
        theirs = statistics.median(result["seconds"])
        print_row(
            job.title,
            statistics.median(before + after),
            peer.name,
            theirs,
            f"{peer.floor:,}",
            result["note"],
        )
        agreed &= result["agrees"]
        before = after
    return agreed


def compare_with_itself(data: Path, title: str, benchmark: str, other: str | None) -> None:
    """Against another benchmark, or else against one thread."""
    ours: list[float] = []
    theirs: list[float] = []
    # A shared machine's drift hides a ratio of 1.8 from one of 2 in fewer rounds.
    for _ in range(3 if other else 21):
        ours += time_chasm(data, benchmark, threads=2)
        theirs += time_chasm(data, other or benchmark, threads=2 if other else 1)
    name, floor = ("chasm on noise", "at most 3") if other else ("chasm on one thread", "1.8")
    print_row(title, statistics.median(ours), name, statistics.median(theirs), floor, "")


def main() -> int:
    data = Path(sys.argv[1]).resolve()
    pattern = sys.argv[2] if len(sys.argv) > 2 else ""
    if not (data / "benchmark/ct512.nii.gz").exists():
        sys.exit(f"{data} lacks the public test data; set CHASM_DATA (see CONTRIBUTING.md)")
    WORK.mkdir(exist_ok=True)
    print(
        "| job | chasm, s | peer | peer, s | ratio | floor | note |\n|---|---|---|---|---|---|---|"
    )
    jobs = [job for job in JOBS if re.search(pattern, job.benchmark)]
    agreed = [compare(data, job) for job in jobs]
    for job in jobs:
        if job.benchmark.startswith("features/"):
            compare_with_itself(
                data, job.title, job.benchmark, job.benchmark.replace("/", "_of_noise/")
            )
        if job.benchmark in ("features/window:5", "features/window:31", "som_100_epochs/side:20"):
            compare_with_itself(data, job.title, job.benchmark, None)
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
