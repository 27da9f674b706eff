"""Times chasm beside its peers, on the same data and on one core. Usage: main.py DATA [PATTERN]

PATTERN is a regular expression, searched in each row's "BENCHMARK PEER", such as
"features/window:5 ITK". "chasm on" gives the rows in which it stands beside itself.
"""

import json
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from environments import ROOT, WORK, provide
from jobs import NOISE, Job, Peer, all_jobs, glioma
from runs import execute, fresh_study, stage_seconds, use_one_core
from whole_runs import all_ratios

HERE = Path(__file__).parent
CLOCKS = {
    "features": "compute",
    "som": "compute",
    "wall": "whole process",
    "cpu": "whole process, CPU",
    "warm": "warm loop",
}


def time_warm(data: Path, benchmark: str) -> list[float]:
    """Empty where chasm-bench has no such benchmark."""
    lesion = data / "sarcoma/STS_002"
    report = execute(
        ROOT / "build/chasm-bench",
        data / "benchmark/ct512.nii.gz",
        lesion / "CT_image.nii.gz",
        lesion / "CT_mask.nii.gz",
        glioma(data),
        f"--benchmark_filter=^{benchmark}/",
        f"--benchmark_repetitions={1 if 'som' in benchmark else 3}",
        "--benchmark_min_time=0.3",
        "--benchmark_format=json",
    ).output
    rows = json.loads(report)["benchmarks"] if report else []
    if any(row.get("error_occurred") for row in rows):
        sys.exit(f"chasm-bench failed at {benchmark}")
    return [row["real_time"] / 1000 for row in rows if row["run_type"] == "iteration"]


def time_chasm(data: Path, job: Job) -> list[float]:
    """Up to seven fresh processes, in about five seconds."""
    if not job.study:
        return time_warm(data, job.benchmark)
    whole = job.clock in ("wall", "cpu")
    seconds: list[float] = []
    end = time.perf_counter() + 5
    while len(seconds) < 7 and time.perf_counter() < end:
        until = "report" if whole else job.clock
        run = execute(*fresh_study(WORK, until=until, backend="cpu", **job.study))
        seconds.append(getattr(run, job.clock) if whole else stage_seconds(WORK)[until]["compute"])
    return seconds


def print_cells(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_row(job: Job, ours: float, warm: str, peer: Peer, theirs: float, note: str) -> None:
    ratio = f"{theirs / ours:.3g}" if theirs < 100 * ours else f"{theirs / ours:,.0f}"
    times = f"{ours:.4g}", warm, peer.name, f"{theirs:.4g}"
    print_cells(job.title, CLOCKS[job.clock], *times, ratio, peer.floor, peer.aim, note)


def print_failure(job: Job, name: str, error: subprocess.CalledProcessError) -> None:
    cause = (error.stderr or "").strip().splitlines()[-1:]
    print_cells(job.title, *[""] * 8, f"{name} could not be installed or run: {cause}")


def provide_scans(data: Path) -> None:
    execute(provide("SimpleITK"), "-B", HERE / "scan.py", data)


def compare(data: Path, job: Job, peers: list[Peer]) -> bool:
    """Returns whether all results agreed. Speeds drift, so chasm runs on both sides of a peer."""
    agreed = True
    if job.benchmark.startswith(("scan/", "extractor/")):
        provide_scans(data)
    before = time_chasm(data, job)
    loop = time_warm(data, job.benchmark) if CLOCKS[job.clock] == "compute" else []
    warm = f"{median(loop):.4g}" if loop else ""
    for peer in peers:
        try:
            python = provide(peer.name)
            run = execute(python, "-B", HERE / "worker.py", data, peer.name, job.benchmark)
        except subprocess.CalledProcessError as error:
            print_failure(job, peer.name, error)
            continue
        result = json.loads(run.output.splitlines()[-1])
        after = time_chasm(data, job)
        print_row(
            job, median(before + after), warm, peer, median(result["seconds"]), result["note"]
        )
        agreed &= result["agrees"]
        before = after
    return agreed


def compare_with_noise(data: Path, job: Job) -> None:
    ours = time_warm(data, job.benchmark)
    theirs = time_warm(data, job.benchmark.replace("/", "_of_noise/"))
    print_row(job._replace(clock="warm"), median(ours), "", NOISE, median(theirs), "")


def compare_whole_runs(data: Path, pattern: str) -> None:
    if chosen := [own for own in all_ratios(data) if re.search(pattern, f"chasm on {own.title}")]:
        provide_scans(data)
        print("\n| work | CPU, s | beside | CPU, s | times as long | at most | aim |")
        print("|---" * 7 + "|")
    for own in chosen:
        ours, beside = own.medians()
        figures = (f"{figure:.3g}" for figure in (beside, ours / beside))
        print_cells(own.title, f"{ours:.3g}", own.beside, *figures, own.floor, own.aim)


def main() -> int:
    data = Path(sys.argv[1]).resolve()
    pattern = sys.argv[2] if len(sys.argv) > 2 else ""
    if not (data / "benchmark/ct512.nii.gz").exists():
        sys.exit(f"{data} lacks the public test data; set CHASM_DATA (see CONTRIBUTING.md)")
    WORK.mkdir(exist_ok=True)
    use_one_core()
    print("| job | timed | chasm, s | warm loop, s | peer | peer, s | ratio | floor | aim | note |")
    print("|---" * 10 + "|")
    agreed = True
    for job in all_jobs(data):
        chosen = [peer for peer in job.peers if re.search(pattern, f"{job.benchmark} {peer.name}")]
        try:
            if others := [peer for peer in chosen if peer != NOISE]:
                agreed &= compare(data, job, others)
            if NOISE in chosen:
                compare_with_noise(data, job)
        except subprocess.CalledProcessError as error:
            print_failure(job, "chasm", error)
            agreed = False
    compare_whole_runs(data, pattern)
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
