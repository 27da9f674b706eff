"""Runs real studies on each back end, and checks that a card changes no result.

Usage: PROGRAM DATA [THREADS...]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import h5py

BACKENDS = ("cpu", "cuda", "auto")
ROUNDS = 3


class Run(NamedTuple):
    seconds: float
    record: dict[str, Any]
    results: dict[str, object]


def studies(data: Path) -> dict[str, dict[str, Any]]:
    cts, with_pet = data / "cohort/ct.csv", data / "cohort/ct_pet.csv"
    cubes = {
        "window": 7,
        "dimensions": 3,
        "masked": True,
        "levels": {"mode": "bin_width", "width": 12},
    }
    return {
        "22 CTs, `classic`": {"cases": cts},
        "22 CT and PET cases, `coherent`": {"cases": with_pet, "recipe": "coherent"},
        "22 CT and PET cases, `adaptive`": {"cases": with_pet, "recipe": "adaptive"},
        "22 CTs, `voxel_radiomics`": {"cases": cts, "recipe": "voxel_radiomics"},
        "22 CTs, 92 maps, 3D window 7": {
            "cases": cts,
            "features": "pyradiomics",
            "haralick": cubes,
        },
        "22 CTs, a map of 66 x 66": {"cases": cts, "som": {"rows": 66, "columns": 66}},
        "ct512 alone, `classic`": {
            "cases": [{"id": "ct512", "image": data / "benchmark/ct512.nii.gz"}]
        },
    }


def results_in(folder: Path) -> dict[str, object]:
    found: dict[str, object] = {"table": (folder / "habitats.csv").read_bytes()}
    for path in folder.rglob("*.h5"):
        with h5py.File(path) as file:
            found[str(path.relative_to(folder))] = file.attrs["checksum"]
    return found


def run(program: str, config: dict[str, Any]) -> Run:
    with tempfile.TemporaryDirectory() as name:
        path, output = Path(name) / "config.json", Path(name) / "out"
        path.write_text(json.dumps({"output": output, **config}, default=str))
        start = time.perf_counter()
        ended = subprocess.run([program, "run", path], capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - start
        if ended.returncode:
            sys.exit(ended.stderr)
        return Run(seconds, json.loads((output / "run.json").read_text()), results_in(output))


def main(program: str, data: str, *threads: str) -> int:
    print("| study | threads | `cpu`, s | `cuda`, s | `auto`, s | `auto` used | bits |")
    print("|---|---|---|---|---|---|---|")
    differing = 0
    for name, study in studies(Path(data).resolve()).items():
        for count in [int(count) for count in threads] or [len(os.sched_getaffinity(0))]:
            config = {"threads": count, "clustering": {"habitats": 3}, **study}
            rounds = [
                [run(program, {**config, "backend": backend}) for backend in BACKENDS]
                for _ in range(ROUNDS)
            ]
            same = all(one.results == rounds[0][0].results for runs in rounds for one in runs)
            differing += not same
            medians = [
                statistics.median(one.seconds for one in own) for own in zip(*rounds, strict=True)
            ]
            used = " or ".join(sorted({runs[-1].record["backend"] for runs in rounds}))
            cells = [name, count, *(f"{median:.2f}" for median in medians), used]
            print(
                "|", *(f"{cell} |" for cell in cells), "same |" if same else "DIFFER |", flush=True
            )
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
