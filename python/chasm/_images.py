"""Images in memory, as the library takes them."""

import os
import sys
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from chasm.errors import UsageError
from chasm.geometry import LPS_TO_RAS, Kind

# A path, an array, or an image of SimpleITK or nibabel, whose types would need them installed.
Image: TypeAlias = Any

MILLIMETERS = {"meter": 1e3, "micron": 1e-3}


@dataclass
class Held:
    values: NDArray[Any]
    """In z, y, x. They may be a view of the image, which the case keeps alive."""
    frame: list[list[float]] | None
    """The steps along x, y and z, and the origin, in LPS. None for a bare array."""
    kind: Kind | None
    flat: bool


def is_path(image: Image) -> bool:
    return isinstance(image, str | bytes | os.PathLike)


def kind_of(image: Image) -> Kind | None:
    # Whoever has such an image has imported its library.
    if (itk := sys.modules.get("SimpleITK")) and isinstance(image, itk.Image):
        return "SimpleITK"
    if (nib := sys.modules.get("nibabel")) and isinstance(image, nib.spatialimages.SpatialImage):
        return "nibabel"
    return None


def is_in_memory(value: object) -> bool:
    return kind_of(value) is not None or getattr(value, "ndim", 0) > 1


def hold(image: Image, role: str) -> Held:
    kind, frame = kind_of(image), None
    if kind == "SimpleITK":
        if image.GetNumberOfComponentsPerPixel() > 1:
            raise UsageError(f"{role} has several values in a voxel; give each as a channel")
        axes = image.GetDimension()
        steps = np.reshape(image.GetDirection(), (axes, axes)) * image.GetSpacing()
        frame = np.eye(3, 4)
        frame[:axes, : min(axes, 3)] = steps[:3, :3]
        frame[:axes, 3] = image.GetOrigin()[:3]
        image = sys.modules["SimpleITK"].GetArrayViewFromImage(image)
    elif kind == "nibabel":
        if image.affine is not None:
            unit = getattr(image.header, "get_xyzt_units", lambda: ["mm"])()[0]
            frame = (image.affine * LPS_TO_RAS)[:3] * MILLIMETERS.get(unit, 1)
        image = np.asanyarray(image.dataobj).T
    values = numbers_of(image, role)
    flat = values.ndim == 2
    if values.ndim < 2 or values.size == 0 or values.size != np.prod(values.shape[-3:]):
        raise UsageError(
            f"{role} has the shape {values.shape}; it must be y, x or z, y, x. "
            "Choose one volume, or give a dict of channels"
        )
    values = values[None] if flat else values.reshape(values.shape[-3:])
    # A digest tells -0 from 0, which the readers of files give.
    return Held(values, None if frame is None else (frame.T + 0.0).tolist(), kind, flat)


def numbers_of(image: Image, role: str) -> NDArray[Any]:
    """Copies only what the library cannot read where it lies."""
    if isinstance(image, np.ma.MaskedArray) and np.any(image.mask):
        raise UsageError(f"{role} is a masked array; fill it, and give the region as the mask")
    try:
        values = np.asarray(image)
        values = np.array(values.tolist()) if values.dtype.kind == "O" else values
    except ValueError as error:
        raise UsageError(f"{role} is no array of numbers: {error}") from None
    if values.dtype.kind not in "buif":
        raise UsageError(
            f"{role} is {type(image).__name__} of {values.dtype}; give an array of real numbers, "
            "a SimpleITK or nibabel image, or a path"
        )
    if values.dtype.kind == "b":
        return values.view(np.uint8)
    size = values.itemsize if values.dtype.kind != "f" else min(max(values.itemsize, 4), 8)
    return np.require(values, f"={values.dtype.kind}{size}", "A")
