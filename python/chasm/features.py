"""Image filters, and texture features at every voxel or for a whole region."""

from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chasm._call import Call
from chasm._cases import Cases
from chasm._images import Image
from chasm._native import core
from chasm._settings import json_of, nested
from chasm.geometry import Geometry, Kind

Label = float | str | Sequence[float | str] | None


class Maps:
    """Feature maps. ``maps["contrast"]`` is one of them on the image's grid, with NaN outside.

    Attributes
    ----------
    names : list of str
    values : ndarray of float32, [voxels, features]
        A row for each voxel of the region, in raster order, as in ``features.h5``. After
        resampling, these are the working grid's voxels.
    geometry : Geometry
        The image's.
    warnings : list of str
    """

    def __init__(self, fields: dict[str, Any], call: Call) -> None:
        self.names: list[str] = fields["names"]
        self.values: NDArray[np.float32] = fields["values"].reshape(-1, len(self.names))
        self.geometry: Geometry = fields["geometry"]
        self.warnings = list(call.warnings)
        self._voxels = fields["voxels"]
        self._rows = slice(None) if fields["rows"] is None else fields["rows"]
        self._kind, self._flat = call.kind, call.flat

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        if name not in self.names:
            raise KeyError(f"there is no map {name!r}; there are {', '.join(self.names)}")
        volume = np.full(self.geometry.shape[self._flat :], np.nan, np.float32)
        volume.reshape(-1)[self._voxels] = self.values[self._rows, self.names.index(name)]
        return volume

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def image(self, name: str, kind: Kind | None = None) -> Any:
        """Return a map with its geometry: for nibabel if the input was, and else for SimpleITK."""
        return self.geometry.image(self[name], kind or self._kind)

    def __repr__(self) -> str:
        names = ", ".join(self.names[:4]) + ", ..." * (len(self.names) > 4)
        return (
            f"<Maps of {len(self.names)} features ({names}) at {len(self.values):,} voxels "
            f"of a {self.geometry.shape[self._flat :]} image>"
        )


def feature_maps(
    image: Image,
    mask: Image = None,
    *,
    spacing: Sequence[float] | None = None,
    label: Label = None,
    series: str | None = None,
    volume: int | None = None,
    progress: bool | None = None,
    **settings: Any,
) -> Maps:
    """Compute features in a window around every voxel of a region.

    Parameters
    ----------
    image : array, SimpleITK or nibabel image, path, or a dict of them by channel
        An array is in z, y, x order, or y, x.
    mask : array, SimpleITK or nibabel image, or path, optional
        Without it, the whole image is the region.
    spacing : (z, y, x), optional
        An array's voxel size in mm.
    label : number, name, or a list of them, optional
        The mask's label, segment or structure.
    series, volume : optional
        Choose from a DICOM folder with several series, and from a 4D file.
    progress : bool, optional
        By default, long work shows a bar in a terminal or a notebook.
    **settings
        Config keys, such as ``features=["contrast"]`` or ``haralick={"window": 5}``.
    """
    cases = Cases.single(image, mask, spacing=spacing, label=label, series=series, volume=volume)
    with Call(cases, progress) as call:
        return Maps(core.feature_maps(call.text(nested(settings)), call), call)


def region_features(
    image: Image,
    mask: Image = None,
    *,
    aggregation: str = "auto",
    spacing: Sequence[float] | None = None,
    label: Label = None,
    series: str | None = None,
    volume: int | None = None,
    progress: bool | None = None,
    **settings: Any,
) -> "pd.Series[float]":
    """Compute one value of each feature for a whole region, as ``chasm radiomics`` does.

    Without ``features=``, these are the 25 co-occurrence features; ``"all"`` gives every family.
    ``filters=["wavelet"]`` adds those of filtered images.

    Parameters
    ----------
    aggregation : str
        One of IBSI's, such as "2d_averaged". "auto" is "2.5d_merged", or "3d_merged" with
        ``haralick={"dimensions": 3}``. Families without directions take only its slices.

    The others are those of `feature_maps`.

    Returns
    -------
    pandas.Series
        By feature, and named after the aggregation.
    """
    cases = Cases.single(image, mask, spacing=spacing, label=label, series=series, volume=volume)
    with Call(cases, progress, measures=True) as call:
        name, names, values = core.region_features(call.text(nested(settings)), aggregation, call)
    return pd.Series(values, index=names, name=name, dtype=float)


def pyradiomics_features(
    image: Image,
    mask: Image,
    parameters: str | PathLike[str] | Mapping[str, Any] | None = None,
    *,
    spacing: Sequence[float] | None = None,
    label: Label = None,
    series: str | None = None,
    volume: int | None = None,
    progress: bool | None = None,
    **settings: Any,
) -> "pd.Series[float]":
    """Compute what PyRadiomics does for a region, under its names.

    Parameters
    ----------
    parameters : path or dict, optional
        A PyRadiomics parameter file, or its content. Without it, that program's defaults.

    The others are those of `feature_maps`.
    """
    if isinstance(parameters, str | PathLike):
        file, content = Path(parameters), ""
    else:
        file, content = Path(), json_of(parameters or {})
    cases = Cases.single(image, mask, spacing=spacing, label=label, series=series, volume=volume)
    with Call(cases, progress, measures=True) as call:
        values = core.pyradiomics_features(call.text(nested(settings)), file, content, call)
    return pd.Series(dict(values), dtype=float)


def filter(
    image: Image,
    type: str,
    *,
    spacing: Sequence[float] | None = None,
    series: str | None = None,
    volume: int | None = None,
    **parameters: Any,
) -> NDArray[np.float64]:
    """Filter a whole image, as in ``chasm.filter(image, "log", sigma_mm=2)``.

    Parameters
    ----------
    type : str
        "mean", "log", "laws", "gabor", "wavelet" or "simoncelli", as IBSI 2 defines them, or
        "gradient", "square", "squareroot", "logarithm" or "exponential".
    **parameters
        The filter's, such as ``dimensions=2``, and ``backend``, ``threads`` or ``memory_mb``.

    The others are those of `feature_maps`.

    Returns
    -------
    ndarray
        On the image's grid, in z, y, x order.
    """
    machine = {"accept", "backend", "device", "memory_mb", "threads"} & parameters.keys()
    settings = {key: parameters.pop(key) for key in machine}
    cases = Cases.single(image, None, spacing=spacing, series=series, volume=volume)
    with Call(cases, False) as call:
        values = core.filter(call.text(settings), json_of({**parameters, "type": type}), call)
    return values[0] if call.flat else values
