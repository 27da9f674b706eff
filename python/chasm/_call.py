"""One call of the library, which asks this for images and tells it of progress and results."""

import inspect
import os
import re
import warnings
from collections.abc import Iterable
from types import TracebackType
from typing import Any

from numpy.typing import NDArray

from chasm._cases import Cases
from chasm._images import Held, hold
from chasm._matching import Placed, check_against_training, shared_geometry
from chasm._progress import Progress
from chasm._settings import Settings, json_of
from chasm.errors import ChasmWarning, Error, UsageError
from chasm.geometry import Geometry, Kind

STEPS = {"som": "training", "cluster": "clustering", "label": "labels"}


def issue_warnings(texts: Iterable[str]) -> None:
    """They point at the user's line."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_code.co_filename.startswith(os.path.dirname(__file__) + os.sep):
        level, frame = level + 1, frame.f_back
    for text in texts:
        warnings.warn(text, ChasmWarning, stacklevel=level)


class Call:
    def __init__(
        self,
        cases: Cases,
        progress: bool | None,
        *,
        measures: bool = False,
        trained_spacings: list[list[float]] | None = None,
    ) -> None:
        """With `measures`, some results are in mm."""
        self.cases = cases
        self.warnings: dict[str, None] = {}
        self.rows: list[dict[str, Any]] = []
        self.images: dict[str, Any] = {}
        # Of the first image, which results resemble.
        self.kind: Kind = "SimpleITK"
        self.flat = False
        self._measures = measures
        self._trained_spacings = trained_spacings or []
        self._progress = Progress(progress)
        self._case = self._prefix = self._title = ""
        self._index, self._count = 0, 1
        self._served: list[Held | None] = []

    def text(self, settings: Settings) -> str:
        for key in {"cases", "output"} & settings.keys():
            raise UsageError(f'"{key}" has no effect here; remove it, or use chasm.run')
        return json_of({**settings, "cases": self.cases.value})

    def __enter__(self) -> "Call":
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._progress.close()
        if isinstance(error, Error):
            message = re.sub(r"(?m)^--set: ", "", str(error))
            if self.cases.frame is not None:
                message = re.sub(r"(?m)^line (\d+)", lambda at: f"row {int(at[1]) - 2}", message)
            error.args = (self._prefix + message,)
            # A warning may name the cause, but must not replace the error.
            error.args = ("\n".join([*error.args, *(f"warning: {own}" for own in self.warnings)]),)
        elif error is None:
            issue_warnings(self.warnings)

    def enter(self, step: str, case: str, index: int, count: int) -> None:
        self._case, self._index, self._count = case, index, count
        self._prefix = f"case {case}: " if case and (count > 1 or case != "case") else ""
        self._title = STEPS.get(step, step) + (f" {case} ({index + 1}/{count})" * (count > 1))
        self._served = []
        self.advance(0)

    def advance(self, share: float) -> None:
        self._progress.show(self._title, (self._index + share) / self._count)

    def warn(self, text: str) -> None:
        self.warnings[self._prefix + text] = None

    def image(self, path: str) -> tuple[NDArray[Any], list[list[float]] | None] | None:
        images = self.cases.images
        held = hold(images[path], self.cases.roles[path]) if path in images else None
        self._served.append(held)
        return None if held is None else (held.values, held.frame)

    def arrange(
        self, facts: list[tuple[str, Geometry, bool]], resamples: bool, doubts: list[str]
    ) -> Geometry | None:
        if len(facts) != len(self._served):
            # A file could not be read, which is the error to tell.
            return None
        images = [Placed(*own, held) for own, held in zip(facts, self._served, strict=True)]
        if first := images[0].held:
            self.kind, self.flat = first.kind or self.kind, first.flat
        shared = shared_geometry(images, self.cases.spacing_of(self._case), doubts.append)
        if first and not any(image.located for image in images):
            remedy = "give spacing=(z, y, x) in mm, or an image with geometry"
            if shared and not resamples:
                check_against_training(shared.spacing, self._trained_spacings)
            elif resamples and not shared:
                raise UsageError(f"an array has no spacing to resample from; {remedy}")
            elif not shared and (self._measures or not first.flat):
                text = "arrays without a spacing count as cubes, and sizes in mm are left empty"
                self.warnings[f"{text}; {remedy}"] = None
        return shared

    def take(self, rows: dict[str, Any], images: dict[str, Any]) -> None:
        self.rows.append(rows)
        self.images = images
