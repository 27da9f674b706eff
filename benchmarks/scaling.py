"""Measures whole runs: their overhead, and how time and memory grow. Usage: DATA [PART...]"""

import json
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "build-scaling"
RUN = [str(ROOT / "build/chasm"), "run", "config.json"]


def write_config(cases: object, **config: object) -> None:
    shutil.rmtree(WORK / "out", ignore_errors=True)
    (WORK / "config.json").write_text(
        json.dumps({"cases": cases, "output": "out", "clustering": {"habitats": 3}, **config})
    )


def run(cases: object, until: str = "report", **config: object) -> dict[str, Any]:
    """The wall time, the peak memory of the largest process, and the record's seconds."""
    write_config(cases, **config)
    start = time.perf_counter()
    subprocess.run(
        ["/usr/bin/time", "-f", "%M", "-o", "peak", *RUN, "--until", until],
        cwd=WORK,
        check=True,
        capture_output=True,
    )
    wall = time.perf_counter() - start
    seconds = json.loads((WORK / "out/run.json").read_text())["seconds"]
    return {"wall": wall, "peak": int((WORK / "peak").read_text()) // 1024, **seconds}


def save(name: str, voxels: Any) -> str:
    nibabel.save(nibabel.Nifti1Image(voxels.astype(np.int16), np.eye(4)), WORK / name)
    return name


def overhead(data: Path) -> None:
    outside, packing, reports = [], [], []
    for _ in range(5):
        found = run([{"id": "a", "image": str(data / "benchmark/ct512.nii.gz")}])
        outside.append(found["wall"] - found["features"]["compute"] - found["som"]["compute"])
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
        voxels = np.stack(
            [np.roll(np.squeeze(plane.dataobj), z, 0) for z in range(slices)], axis=-1
        )
        nibabel.save(nibabel.Nifti1Image(voxels, plane.affine), WORK / "volume.nii")
        found = run([{"id": "a", "image": "volume.nii"}], memory_mb=2000)
        print(
            f"{slices} slices: features {found['features']['compute']:.1f} s, "
            f"whole run {found['wall']:.0f} s, peak {found['peak']} MB",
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
            f"{count} cases: {found['wall']:.1f} s, peak {before_report} MB before the report "
            f"and {found['peak']} MB with it, report {size:.0f} MB",
            flush=True,
        )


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
            f"each, peak {found['peak']} MB, report {size:.0f} MB",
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
            f"{work}: {found[0]['wall']:.1f} s and {found[0]['peak']} MB with a budget of 4000; "
            f"{found[1]['wall']:.1f} s and {found[1]['peak']} MB with 200",
            flush=True,
        )


def signals(_data: Path) -> None:
    delays = []
    for cases, config in heavy_studies().values():
        for moment in np.linspace(0.05, 0.95, 7) * run(cases, **config)["wall"]:
            write_config(cases, **config)
            with subprocess.Popen(RUN, cwd=WORK, stderr=subprocess.DEVNULL) as process:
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
    parts = {part.__name__: part for part in (overhead, volumes, cohorts, growth, budgets, signals)}
    WORK.mkdir(exist_ok=True)
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]).resolve())
