"""How well two labellings agree."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chasm._call import Call
from chasm._cases import Cases
from chasm._images import Held, Image, hold, is_path, itk_frame
from chasm._matching import checked_spacing
from chasm._native import core
from chasm.errors import UsageError
from chasm.geometry import Geometry
from chasm.result import Result
from chasm.study import Study


class Comparison(dict[str, Any]):
    """What ``chasm compare`` prints, such as "ari", "dice" and "transitions".

    Attributes
    ----------
    transitions : DataFrame
        The voxels of each of the first's labels, by the label that the second gives them.
    change, matched : ndarray, or None for studies
        On the first's grid. `change` is 1 where the labels agree, 2 where they differ, 3 in the
        first's region alone and 4 in the second's. `matched` is the second, renumbered.
    geometry : Geometry, or None for studies
    """

    def __init__(
        self,
        figures: dict[str, Any],
        geometry: Geometry | None = None,
        change: NDArray[np.uint8] | None = None,
        matched: NDArray[np.int32] | None = None,
    ) -> None:
        super().__init__(figures)
        labels = pd.Index(self["labels"])
        self.transitions = pd.DataFrame(self["transitions"], labels.rename("a"), labels.rename("b"))
        self.geometry, self.change, self.matched = geometry, change, matched


def folder_of(given: object) -> Path | None:
    if isinstance(given, Study):
        return given.folder
    folder = path_of(given) if is_path(given) else None
    return folder if folder and (folder / "run.json").is_file() else None


def path_of(given: Any) -> Path:
    return Path(os.fsdecode(given)).expanduser()


def placed(held: Held, geometry: Geometry) -> Held:
    frame = itk_frame(geometry.direction, geometry.spacing[::-1], geometry.origin)
    return replace(held, frame=(frame.T + 0.0).tolist())


def source_of(given: Image, role: str, spacing: Sequence[float] | None) -> Held | Path:
    if isinstance(given, Result):
        return placed(hold(given.labels, role), given.geometry)
    if is_path(given):
        return path_of(given)
    held = hold(given, role)
    if held.frame is not None or spacing is None:
        return held
    shape = held.values.shape
    return placed(held, Geometry(shape, checked_spacing(spacing, Geometry(shape))))


def compare(
    a: Image | Result | Study,
    b: Image | Result | Study,
    *,
    same_model: bool = False,
    images: Sequence[Image] | None = None,
    spacing: Sequence[float] | None = None,
) -> Comparison:
    """Compare two label images or two studies, as ``chasm compare`` does.

    Parameters
    ----------
    a, b : arrays, images, paths or `Result` objects; or two studies, or their folders
    same_model : bool
        Takes the labels as they are. Otherwise they are matched by their overlap.
    images : (image, image), optional
        The scans that the labels were made on. The second is first registered rigidly.
    spacing : (z, y, x), optional
        The voxel size in mm of arrays, which registration needs.
    """
    first, second = folder_of(a), folder_of(b)
    if (first or second) and not (first and second and images is None):
        raise UsageError(
            "give two studies without images, or two label images; study.result(id) is one case"
        )
    if images is not None and (is_path(images) or len(images) != 2):
        raise UsageError("images must be the two scans, as in images=(first, second)")
    with Call(Cases(), None) as call:
        if first and second:
            return Comparison(core.compare_folders(first, second, same_model, call))
        roles = ("the first labels", "the second labels", "the first scan", "the second scan")
        given = zip(roles, (a, b, *(() if images is None else images)), strict=False)
        sources = [(role, source_of(own, role, spacing)) for role, own in given]
        figures, grid, change, matched = core.compare_images(sources, same_model, call)
    shape = grid.shape[isinstance(sources[0][1], Held) and sources[0][1].flat :]
    return Comparison(figures, grid, change.reshape(shape), matched.reshape(shape))
