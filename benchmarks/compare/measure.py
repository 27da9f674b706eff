"""What the peers' runners share."""

import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import h5py
from environments import ROOT, WORK
from runs import execute, fresh_study

CORES = len(os.sched_getaffinity(0))
OUTPUT = WORK / "output"


class Result(NamedTuple):
    seconds: list[float]
    agrees: bool
    note: str


def timed(work: Callable[[], Any], scale: float = 1) -> tuple[list[float], Any]:
    """CPU seconds of up to five runs, or six seconds. `scale` extrapolates from a part of a job."""
    seconds: list[float] = []
    while len(seconds) < 5 and sum(seconds) < 6:
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return [part * scale for part in seconds], result


def chasm(*arguments: object, **settings: object) -> str:
    flags = [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]
    return execute(ROOT / "build/chasm", *arguments, *flags).output


def chasm_features(
    image: Path, mask: Path | None, sets: list[str] | None = None, /, **haralick: object
) -> tuple[Any, dict[str, Any]]:
    """The voxels' indices, and each feature's values."""
    cases = [{"id": "case", "image": image, "mask": mask}]
    execute(*fresh_study(WORK, cases, "features", haralick=haralick, features=sets))
    with h5py.File(WORK / "out/cases/case/features.h5") as file:
        columns = zip(file["feature_names"].asstr(), file["features"][()].T, strict=True)
        return file["voxel_index"][()], dict(columns)
