"""Fresh processes, and their times. Needs only the standard library."""

import json
import os
import resource
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any, NamedTuple

from environments import ROOT

ALL_CORES = sorted(os.sched_getaffinity(0))


def use_one_core() -> None:
    """For this process and all that it starts. Time on the clock is then CPU time."""
    os.sched_setaffinity(0, ALL_CORES[:1])


class Finished(NamedTuple):
    output: str
    wall: float
    cpu: float


def execute(*command: object, **variables: str) -> Finished:
    """CPU seconds are user and system time, with that of all children that were waited for."""
    # Overrides for old OpenBLAS builds would slow the peers' NumPy.
    env = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    start = time.perf_counter()
    output = subprocess.check_output(
        [str(part) for part in command], env=env | variables, text=True, stderr=subprocess.PIPE
    )
    wall = time.perf_counter() - start
    return Finished(output, wall, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used)


def fresh_study(folder: Path, cases: object, until: str = "report", **config: object) -> list[str]:
    """The command for a study, by default `classic`. Removes `folder`/out, which it writes."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    path = folder / "config.json"
    usual = {"recipe": "classic", "output": "out", "clustering": {"habitats": 3}}
    path.write_text(json.dumps({"cases": cases, **usual, **config}, default=str))
    return [str(ROOT / "build/chasm"), "run", str(path), "--until", until]


def stage_seconds(folder: Path) -> Any:
    return json.loads((folder / "out/run.json").read_text())["seconds"]
