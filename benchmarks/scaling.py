"""Measures whole runs: their overhead, and how time and memory grow. Usage: DATA [PART...]"""

import contextlib
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

sys.path.append(str(Path(__file__).resolve().parent / "compare"))
sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/end_to_end"))
from dicom_files import save_slice
from environments import ROOT, SCAN
from runs import execute, fresh_study, stage_seconds
from scan import make_scan, rolled_slices

WORK = ROOT / "build-scaling"
ROUNDS = 3


def read(path: str) -> str:
    """Empty if the process has just ended."""
    with contextlib.suppress(OSError), open(path) as file:
        return file.read()
    return ""


def process_tree(pid: str) -> dict[str, list[str]]:
    """Each process's threads."""
    try:
        tree = {pid: os.listdir(f"/proc/{pid}/task")}
    except OSError:
        return {}
    for thread in tree[pid]:
        for child in read(f"/proc/{pid}/task/{thread}/children").split():
            tree |= process_tree(child)
    return tree


def watch(command: list[str]) -> Iterator[dict[str, list[str]]]:
    """Yields the command's processes until it ends, with pauses that keep to a tenth of a core."""
    if not os.path.exists("/proc/thread-self/children"):
        sys.exit("this kernel does not list a process's children in /proc")
    with (
        (WORK / "log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as process,
    ):
        while process.poll() is None:
            start = time.thread_time()
            yield process_tree(str(process.pid))
            time.sleep(max(0.002, 9 * (time.thread_time() - start)))
    if process.returncode:
        sys.exit((WORK / "log").read_text())


def megabytes(field: str, text: str) -> list[float]:
    return [int(size) / 1024 for size in re.findall(rf"^{field}:\s*(\d+)", text, re.MULTILINE)]


def run(cases: object, until: str = "report", **config: object) -> dict[str, Any]:
    """The wall time, the peak of all processes' summed memory, and the record's seconds."""
    command = fresh_study(WORK, cases, until, **config)
    pss = rss = 0.0
    start = time.perf_counter()
    for tree in watch(command):
        # A set, because a spawned child shows its parent's memory until it calls exec.
        maps = "".join({read(f"/proc/{pid}/smaps_rollup") for pid in tree})
        # One process's own peak cannot fall between samples.
        peaks = megabytes("VmHWM", "".join(read(f"/proc/{pid}/status") for pid in tree))
        pss = max(pss, sum(megabytes("Pss", maps)))
        rss = max([rss, sum(megabytes("Rss", maps)), *peaks])
    wall = time.perf_counter() - start
    # Rss counts a shared page in each process, and Pss once.
    return {"wall": wall, "peak": f"{pss:.0f} MB (Rss {rss:.0f})", **stage_seconds(WORK)}


def wall_seconds(cases: object) -> float:
    """Without watching, which takes time from short runs."""
    return execute(*fresh_study(WORK, cases)).wall


def save(name: str, voxels: Any) -> str:
    nibabel.save(nibabel.Nifti1Image(voxels.astype(np.int16), np.eye(4)), WORK / name)
    return name


def overhead(data: Path) -> None:
    outside, packing, reports = [], [], []
    for _ in range(5):
        wall = wall_seconds([{"id": "a", "image": data / "benchmark/ct512.nii.gz"}])
        found = stage_seconds(WORK)
        outside.append(wall - found["features"]["compute"] - found["som"]["compute"])
        reports.append(found["report"]["compute"] / found["som"]["compute"])
        start = time.perf_counter()
        subprocess.run(
            ["gzip", "-1", "-c", str(WORK / "out/cases/a/features.h5")],
            stdout=subprocess.DEVNULL,
            check=True,
        )
        packing.append(time.perf_counter() - start)
    print(
        f"ct512: {statistics.median(outside):.2f} s outside feature and SOM compute; "
        f"gzip -1 takes {statistics.median(packing):.2f} s; "
        f"the report takes {statistics.median(reports):.0%} of the SOM's time"
    )


def volumes(data: Path) -> None:
    plane: Any = nibabel.load(data / "benchmark/ct512.nii.gz")
    for slices in (30, 300):
        nibabel.save(
            nibabel.Nifti1Image(rolled_slices(data, slices), plane.affine), WORK / "volume.nii"
        )
        found = run([{"id": "a", "image": "volume.nii"}], memory_mb=2000)
        print(
            f"{slices} slices: features {found['features']['compute']:.1f} s, "
            f"whole run {found['wall']:.0f} s, peak {found['peak']}",
            flush=True,
        )


def families(data: Path) -> None:
    """92 maps of a whole CT, which far exceed the budget, and of a slice at few and many levels."""
    cases = [{"id": "a", "image": data / "sarcoma/STS_002/CT_image.nii.gz"}]
    cubes = {"window": 3, "dimensions": 3, "levels": {"mode": "bin_count", "count": 64}}
    found = run(cases, features="pyradiomics", haralick=cubes, memory_mb=200, som={"epochs": 10})
    size = (WORK / "out/cases/a/features.h5").stat().st_size / 1e6
    print(f"{size:.0f} MB of maps in 200 MB: {found['wall']:.0f} s, peak {found['peak']}")
    noise = np.random.default_rng(0).integers(-32768, 32768, (512, 512, 1))
    cases = [{"id": "a", "image": WORK / save("noise.nii", noise)}]
    for count in (16, 65536):
        squares = {"window": 5, "levels": {"mode": "bin_count", "count": count}}
        found = run(cases, "features", features="pyradiomics", haralick=squares)
        print(f"{count} levels: {found['features']['compute']:.2f} s, peak {found['peak']}")


def scan(data: Path) -> None:
    make_scan(data)
    nifti = SCAN / "image.nii.gz"
    image: Any = nibabel.load(nifti)
    spacing = [round(float(step), 6) for step in image.header.get_zooms()[1::-1]]
    for z, plane in enumerate(np.asarray(image.dataobj).T):
        position = (image.affine @ [0, 0, z, 1])[:3] * [-1, -1, 1]
        save_slice(WORK / f"dicom/{z}.dcm", plane, position, PixelSpacing=spacing)
    for title, source, mask in (
        ("one lesion, NIfTI", nifti, "one"),
        ("one lesion, DICOM", WORK / "dicom", "one"),
        ("two lesions side by side", nifti, "near"),
        ("two lesions in opposite corners", nifti, "far"),
    ):
        cases = [{"id": "a", "image": source, "mask": SCAN / f"{mask}.nii.gz"}]
        peak = run(cases)["peak"]
        wall = statistics.median(wall_seconds(cases) for _ in range(ROUNDS))
        size = (WORK / "out/cases/a/features.h5").stat().st_size / 1e6
        print(f"{title}: {wall:.2f} s, peak {peak}, features.h5 {size:.2f} MB", flush=True)


def serial_seconds(command: list[str]) -> float:
    """The time in which fewer than two threads can run or wait for the disk."""
    serial, last = 0.0, time.perf_counter()
    for tree in watch(command):
        stats = [read(f"/proc/{pid}/task/{thread}/stat") for pid in tree for thread in tree[pid]]
        busy = sum(stat.rpartition(") ")[2].startswith(("R", "D")) for stat in stats)
        now = time.perf_counter()
        serial += (now - last) * (busy < 2)
        last = now
    return serial


def speed_up(cases: object, **config: Any) -> None:
    def on_cores(count: int) -> list[str]:
        cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:count]))
        return ["taskset", "-c", cores, *fresh_study(WORK, cases, threads=count, **config)]

    rounds = [[execute(*on_cores(count)).wall for count in (1, 2)] for _ in range(ROUNDS)]
    one, two = np.median(rounds, axis=0)
    ratios = sorted(slow / fast for slow, fast in rounds)
    ratio = statistics.median(ratios)
    print(
        f"on one core {one:.1f} s and on two {two:.1f} s: {ratio:.2f} times as fast "
        f"({ratios[0]:.2f} to {ratios[-1]:.2f}); serial share {2 / ratio - 1:.1%} by Karp-Flatt, "
        f"and {serial_seconds(on_cores(2)) / one:.1%} by the threads' states",
        flush=True,
    )


def cohorts(data: Path) -> None:
    folders = sorted((data / "sarcoma").glob("STS_*"))
    for count in (20, 200):
        cases = [
            {
                "id": f"p{n:03}",
                "image": f"{folders[n % 6]}/CT_image.nii.gz",
                "mask": f"{folders[n % 6]}/CT_mask.nii.gz",
            }
            for n in range(count)
        ]
        before_report = run(cases, until="label", som={"max_samples": 100000})["peak"]
        found = run(cases, som={"max_samples": 100000})
        size = (WORK / "out/report.html").stat().st_size / 1e6
        print(
            f"{count} cases: {found['wall']:.1f} s, peak {before_report} before the report "
            f"and {found['peak']} with it, report {size:.0f} MB",
            flush=True,
        )
    speed_up(cases, som={"max_samples": 100000})


def growth(_data: Path) -> None:
    random = np.random.default_rng(1)
    (WORK / "small").mkdir(exist_ok=True)
    rows = [
        f"p{n:05},{save(f'small/{n}.nii', random.normal(0, [3, 10, 30], (24, 20, 3)))}\n"
        for n in range(10000)
    ]
    for count in (100, 1000, 10000):
        (WORK / "small.csv").write_text("id,image\n" + "".join(rows[:count]))
        found = run("small.csv", som={"max_samples": 100000})
        size = (WORK / "out/report.html").stat().st_size / 1e6
        print(
            f"{count} small cases: {found['wall']:.1f} s, {1000 * found['wall'] / count:.1f} ms "
            f"each, peak {found['peak']}, report {size:.0f} MB",
            flush=True,
        )


def heavy_studies() -> dict[str, tuple[list[dict[str, str]], dict[str, Any]]]:
    """For each kind of work that needs much memory, a study that has a lot of it."""
    random = np.random.default_rng(1)
    noise = [{"id": "a", "image": save("noise.nii", random.normal(0, 4000, (256, 256, 40)))}]
    dots = np.zeros((640, 640, 1))
    dots[::2, ::2] = 1
    plane = save("plane.nii", random.normal(0, 30, dots.shape))
    lesions = [{"id": "a", "image": plane, "mask": save("dots.nii", dots)}]
    plain = {"region_features": "none", "som": {"epochs": 5}}
    return {
        "features and samples": (noise, plain),
        "smoothing": (noise, {**plain, "scaling": {"smooth_mm": 2}}),
        "region matrices": (noise, {"som": {"epochs": 5}}),
        "102,400 lesions": (lesions, plain),
    }


def budgets(_data: Path) -> None:
    for work, (cases, config) in heavy_studies().items():
        found = [run(cases, memory_mb=budget, **config) for budget in (4000, 200)]
        print(
            f"{work}: {found[0]['wall']:.1f} s and {found[0]['peak']} with a budget of 4000; "
            f"{found[1]['wall']:.1f} s and {found[1]['peak']} with 200",
            flush=True,
        )


def signals(_data: Path) -> None:
    delays = []
    for cases, config in heavy_studies().values():
        for moment in np.linspace(0.05, 0.95, 7) * run(cases, **config)["wall"]:
            command = fresh_study(WORK, cases, **config)
            with subprocess.Popen(
                command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as process:
                time.sleep(moment)
                start = time.perf_counter()
                process.terminate()
                if process.wait() == 130:
                    delays.append(time.perf_counter() - start)
    print(
        f"{len(delays)} signals: the run ends after {statistics.median(delays):.2f} s, "
        f"and at most {max(delays):.2f} s"
    )


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (overhead, volumes, families, scan, cohorts, growth, budgets, signals)
    }
    WORK.mkdir(exist_ok=True)
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]).resolve())
