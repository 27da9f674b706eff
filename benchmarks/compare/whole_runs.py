"""chasm's longer commands, beside its own plain runs."""

import os
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from environments import SCAN, WORK
from jobs import cohort, glioma
from runs import ALL_CORES, execute, fresh_study, use_one_core


class Ratio(NamedTuple):
    """It may take `floor` times as long as what it stands beside."""

    title: str
    seconds: Callable[[], float]
    beside: str
    seconds_beside: Callable[[], float]
    floor: float | str
    aim: float | str

    def medians(self) -> tuple[float, float]:
        rounds: list[tuple[float, float]] = []
        while len(rounds) < 5 and sum(map(sum, rounds)) < 15:
            rounds.append((self.seconds(), self.seconds_beside()))
        return median(own for own, _ in rounds), median(other for _, other in rounds)


def study(**config: Any) -> list[str]:
    return fresh_study(WORK, **{"recipe": "adaptive", "clustering": {}, "backend": "cpu", **config})


def run(**config: Any) -> Callable[[], float]:
    return lambda: execute(*study(**config)).cpu


def after_a_run(command: str, **config: Any) -> Callable[[], float]:
    def seconds() -> float:
        program, _, path, *_ = first = study(**config)
        execute(*first)
        return execute(program, command, path).cpu

    return seconds


def wall_on(cores: int, **config: Any) -> Callable[[], float]:
    def seconds() -> float:
        os.sched_setaffinity(0, ALL_CORES[:cores])
        try:
            return execute(*study(**config)).wall
        finally:
            use_one_core()

    return seconds


def all_ratios(data: Path) -> list[Ratio]:
    def lesion(size: str) -> dict[str, Any]:
        image, mask = (SCAN / f"{size}_{part}.nii.gz" for part in ("image", "mask"))
        return {"cases": [{"id": "case", "image": image, "mask": mask}]}

    images = {name: glioma(data) / f"{name}.nii.gz" for name in ("t1c", "t1", "t2", "flair")}
    case = {"id": "case", "images": images, "mask": glioma(data) / "labels.nii.gz", "label": "all"}
    steps = {"bias_correction": True, "register": "rigid"}
    cases = cohort(data)
    return [
        *(
            Ratio(
                f"stability of 22 cases, {recipe}",
                after_a_run("stability", cases=cases, recipe=recipe),
                "one run",
                run(cases=cases, recipe=recipe),
                10,
                5,
            )
            for recipe in ("adaptive", "coherent")
        ),
        Ratio(
            "stability in a 512 x 512 x 120 scan",
            after_a_run("stability", **lesion("whole")),
            "cropped",
            after_a_run("stability", **lesion("cropped")),
            2,
            1.3,
        ),
        Ratio(
            "a glioma with N4 and registration",
            run(cases=[case], preprocess=steps),
            "without",
            run(cases=[case]),
            1.6,
            1.2,
        ),
        Ratio(
            "22 cases again", after_a_run("run", cases=cases), "one run", run(cases=cases), "", ""
        ),
        Ratio(
            "22 cases on two cores, wall",
            wall_on(2, cases=cases),
            "on one",
            wall_on(1, cases=cases),
            "1 / 1.8",
            "",
        ),
    ]
