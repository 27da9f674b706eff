"""One call of the library, which asks this for images and tells it of progress and warnings."""

import inspect
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import TracebackType

from chasm._cases import Cases
from chasm._images import Held, hold
from chasm._matching import Placed, check_against_training, shared_geometry
from chasm._progress import Progress
from chasm._settings import Settings, json_of
from chasm.errors import ChasmWarning, Error, UsageError
from chasm.geometry import Geometry, Kind

STEPS = {"som": "training", "cluster": "clustering", "label": "labels"}
# How the library names an only case that has no id.
UNNAMED = "case case: "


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
        # Of the first image, which results resemble.
        self.kind: Kind = "SimpleITK"
        self.flat = False
        self.measures = measures
        self.trained_spacings = trained_spacings or []
        self._progress = Progress(progress)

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
            message = re.sub(r"(?m)^--set: ", "", str(error)).removeprefix(UNNAMED)
            if self.cases.frame is not None:
                message = re.sub(r"(?m)^line (\d+)", lambda at: f"row {int(at[1]) - 2}", message)
            # A warning may name the cause, but must not replace the error.
            error.args = ("\n".join([message, *(f"warning: {own}" for own in self.warnings)]),)
        elif error is None:
            issue_warnings(self.warnings)

    def advance(self, step: str, share: float) -> None:
        self._progress.show(STEPS.get(step, step), share)

    def warn(self, text: str) -> None:
        self.warnings[text.removeprefix(UNNAMED)] = None

    def holds(self, case: str) -> bool:
        return bool(self.cases.images) or self.cases.spacing_of(case) is not None

    def arrays_of(self, case: str) -> "CaseArrays":
        return CaseArrays(self, case)


@dataclass
class CaseArrays:
    """Serves one case's images in memory, on whichever thread works on it."""

    call: Call
    case: str
    served: list[Held | None] = field(default_factory=list)

    @contextmanager
    def named(self) -> Iterator[None]:
        try:
            yield
        except Error as error:
            error.args = (f"case {self.case}: {error}",)
            raise

    def image(self, path: str, is_series: bool) -> Held | None:
        cases, held = self.call.cases, None
        if path in cases.images:
            with self.named():
                held = hold(cases.images[path], cases.roles[path], is_series)
        self.served.append(held)
        return held

    def arrange(
        self, facts: list[tuple[str, Geometry, bool]], resamples: bool, doubts: list[str]
    ) -> Geometry | None:
        if len(facts) != len(self.served):
            # A file could not be read, which is the error to tell.
            return None
        call = self.call
        images = [Placed(*own, held) for own, held in zip(facts, self.served, strict=True)]
        if first := images[0].held:
            call.kind, call.flat = first.kind or call.kind, first.flat
        with self.named():
            shared = shared_geometry(images, call.cases.spacing_of(self.case), doubts.append)
            if first and not any(image.located for image in images):
                remedy = "give spacing=(z, y, x) in mm, or an image with geometry"
                if shared and not resamples:
                    check_against_training(shared.spacing, call.trained_spacings)
                elif resamples and not shared:
                    raise UsageError(f"an array has no spacing to resample from; {remedy}")
                elif not shared and (call.measures or not first.flat):
                    text = "arrays without a spacing count as cubes, and sizes in mm are left empty"
                    call.warn(f"{text}; {remedy}")
        return shared
