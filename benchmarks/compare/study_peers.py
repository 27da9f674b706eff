"""The peers of whole runs. They are checked against the table of chasm's last run."""

import csv
import shutil
import sys
from pathlib import Path

import numpy as np
import SimpleITK
from environments import SCAN, WORK
from feature_peers import NAMES, read
from jobs import cohort
from measure import Result, timed
from runs import execute


def same_voxels(seconds: list[float], counts: list[int], note: str) -> Result:
    rows = csv.DictReader((WORK / "out/habitats.csv").read_text().splitlines())
    agrees = counts == [int(row["voxels"]) for row in rows]
    return Result(
        seconds, agrees, f"{note}{sum(counts):,} voxels {'in both' if agrees else 'DIFFER'}"
    )


def habit(data: Path, kind: str, _cases: int) -> Result:
    output = WORK / "habit-output"
    names = list(NAMES)[:16] if kind == "study" else []

    def cpu_seconds() -> float:
        shutil.rmtree(output, ignore_errors=True)
        script = Path(__file__).with_name("habit_study.py")
        # More threads would only add to its CPU seconds.
        threads = {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"}
        return execute(
            sys.executable, script, data / "sarcoma/ct.csv", output, *names, **threads
        ).cpu

    cpu_seconds()  # Fills numba's cache.
    seconds = [cpu_seconds() for _ in range(3)]
    counts = [int(np.count_nonzero(read(path))) for path in sorted(output.glob("*_habitats.nrrd"))]
    note = "the same 16 maps in bins of 25 HU, k-means; " if names else "two-step, no texture; "
    return same_voxels(seconds, counts, note)


def simpleitk(_data: Path, _kind: str, _slices: int) -> Result:
    paths = [str(SCAN / name) for name in ("image.nii.gz", "one.nii.gz")]
    seconds, (_, mask) = timed(lambda: [SimpleITK.ReadImage(path) for path in paths])
    count = int(np.count_nonzero(SimpleITK.GetArrayViewFromImage(mask)))
    return same_voxels(seconds, [count], "only reads both files; ")


def simpleitk_cohort(data: Path, _kind: str, _cases: int) -> Result:
    table = cohort(data)
    paths = [
        str(table.parent / row[column])
        for row in csv.DictReader(table.read_text().splitlines())
        for column in ("image_ct", "image_pet", "mask")
    ]
    seconds, _ = timed(lambda: [SimpleITK.ReadImage(path) for path in paths])
    return Result(seconds, True, f"only reads the {len(paths)} files")
