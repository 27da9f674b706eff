"""One case's habitats."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chasm._call import Call
from chasm._extras import needing
from chasm._tables import frame_of, optional_table
from chasm.errors import UsageError
from chasm.geometry import Geometry, Kind

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from chasm._dicom.source import Source


class Result:
    """One case's habitats, on its first image's grid.

    Attributes
    ----------
    labels : ndarray of uint8, z, y, x
        0 outside the region, and habitats from 1. 254 has no features, and 255 is a small piece.
    confidence : ndarray of float32, or None
        From 0 between two habitats to 1 at a centroid, and 0 outside. It needs k-means, or
        ``clustering.assign`` "centroid" as in the recipe "coherent". A mixture's is the posterior.
    supervoxels : ndarray of int32, or None
        From 1, and 0 outside.
    table, lesions : DataFrame
        The case's rows of ``habitats.csv`` and ``lesions.csv``.
    curves : DataFrame or None
        With a kinetic map, the case's rows of ``curves.csv``.
    registration : dict
        For each registered channel, its transform and figures, as in ``run.json``.
    geometry : Geometry
    warnings : list of str
    """

    def __init__(self, call: Call, legend: dict[str, Any], images: dict[str, Any]) -> None:
        self.geometry: Geometry = images["geometry"]
        shape = self.geometry.shape[call.flat :]
        self.labels: NDArray[np.uint8] = images["labels"].reshape(shape)
        confidence, supervoxels = (
            None if images[name] is None else images[name].reshape(shape)
            for name in ("confidence", "supervoxels")
        )
        self.confidence: NDArray[np.float32] | None = confidence
        self.supervoxels: NDArray[np.int32] | None = supervoxels
        self.table: pd.DataFrame = frame_of(legend["cases"], legend, "whole")
        self.lesions: pd.DataFrame = frame_of(legend["cases"], legend, "lesions")
        curves = optional_table(legend["curves"])
        self.curves = None if curves is None else curves[curves["id"] == self.table["id"][0]]
        self.registration: dict[str, dict[str, Any]] = legend["cases"][0]["registration"]
        self.warnings = list(call.warnings)
        self._picture, self._legend, self._kind = images["picture"], legend, call.kind

    def image(
        self,
        name: Literal["labels", "confidence", "supervoxels"] = "labels",
        kind: Kind | None = None,
    ) -> Any:
        """Return it with its geometry: for nibabel if the input was, and else for SimpleITK."""
        known = [
            own for own in ("labels", "confidence", "supervoxels") if vars(self)[own] is not None
        ]
        if name not in known:
            raise UsageError(
                f"this result has no {name!r}, only {' and '.join(known)}; confidence needs "
                'clustering={"assign": "centroid"}, and supervoxels their key'
            )
        values = vars(self)[name]
        return self.geometry.image(values, kind or self._kind)

    def plot(
        self,
        index: int | None = None,
        *,
        axis: Literal["z", "y", "x"] | None = None,
        window: tuple[float, float] | Mapping[str, tuple[float, float]] | None = None,
        opacity: float = 0.55,
    ) -> "Figure":
        """Draw a slice of each channel, and the habitats over the first.

        Parameters
        ----------
        index : int, optional
            The slice of `labels`. By default, that with most of the region.
        axis : "z", "y" or "x", optional
            The axis across the slice. By default the thickest, or z.
        window : (low, high), or a dict of them by channel, optional
            The values that are black and white. One pair is the first channel's.
        opacity : float
            Of the habitats' colors.
        """
        with needing("plot"):
            from chasm._plot import Picture, draw

        picture = Picture(*self._picture).cut(self.geometry, axis, index)
        return draw(picture, self._legend, self._captions(), window, opacity)

    def to_seg(self, path: str | os.PathLike[str], source: "Source") -> Path:
        """Write the habitats as a DICOM SEG, which **names the patient** as the series does.

        Parameters
        ----------
        source : folder, file, or a list of files or pydicom datasets
            Holds the series of the first image. That may have been converted, as to NIfTI, but
            not resampled.
        """
        return self._export("seg", path, source)

    def to_rtstruct(self, path: str | os.PathLike[str], source: "Source") -> Path:
        """Write the habitats as a DICOM RTSTRUCT, as `to_seg` does."""
        return self._export("rtstruct", path, source)

    def _export(self, kind: str, path: str | os.PathLike[str], source: "Source") -> Path:
        with needing("dicom"):
            from chasm._dicom.export import export_result

        return export_result(self, kind, Path(path).expanduser(), source)

    def _captions(self) -> list[str]:
        shares = self.table.iloc[0].filter(regex=r"^h\d+_share$").dropna()
        return [
            f"{number}{' ' + name if name else ''}: {share:.0%}"
            for number, (name, share) in enumerate(
                zip(self._legend["names"], shares, strict=False), 1
            )
        ]

    def __repr__(self) -> str:
        row, count = self.table.iloc[0], len(self.warnings)
        return (
            f"<Result of {row['voxels']:,} voxels in a {self.labels.shape} image; habitat "
            + ", ".join(self._captions())
            + (f"; {count} warning{'s' * (count > 1)}>" if count else ">")
        )
