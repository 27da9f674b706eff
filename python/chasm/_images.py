"""Images in memory, as the library takes them."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from chasm.errors import UsageError
from chasm.geometry import LPS_TO_RAS, Kind

# A path, an array, or an image of SimpleITK, nibabel, itk, MONAI or TorchIO, whose types would need
# them installed.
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
    lists_x_first: bool
    volumes: Sequence[NDArray[Any]] = ()
    """Of a series, whose first is `values`."""


def is_path(image: Image) -> bool:
    return isinstance(image, str | bytes | os.PathLike)


def kind_of(image: Image) -> Kind | None:
    # Whoever has such an image has imported its library.
    if (itk := sys.modules.get("SimpleITK")) and isinstance(image, itk.Image):
        return "SimpleITK"
    if (nib := sys.modules.get("nibabel")) and isinstance(image, nib.spatialimages.SpatialImage):
        return "nibabel"
    return None


def library_of(image: Image) -> str | None:
    """Of an image whose class has a geometry."""
    for library, module, name in [
        ("monai", "monai.data", "MetaTensor"),
        ("torchio", "torchio", "Image"),
    ]:
        if isinstance(image, getattr(sys.modules.get(module), name, ())):
            return library
    # Asking itk for its class would load all of it.
    return "itk" if type(image).__name__.startswith("itkImage") else kind_of(image)


def is_in_memory(value: object) -> bool:
    return library_of(value) is not None or getattr(value, "ndim", 0) > 1


def is_channels(value: object) -> bool:
    """A TorchIO image is a dict too."""
    return isinstance(value, Mapping) and library_of(value) is None


def itk_frame(direction: Any, spacing: Any, origin: Any) -> NDArray[Any]:
    axes = len(spacing)
    frame = np.eye(3, 4)
    frame[:axes, : min(axes, 3)] = (np.reshape(direction, (axes, axes)) * spacing)[:3, :3]
    frame[:axes, 3] = origin[:3]
    return frame


def from_tensor(
    tensor: Any, affine: Any, space: str, role: str, is_series: bool
) -> tuple[Any, NDArray[Any]]:
    """MONAI and TorchIO list x, y, z, perhaps after the channel."""
    values = np.asarray(tensor.detach().cpu())
    matrix = np.asarray(affine, dtype=np.float64)
    if matrix.shape == (3, 3):
        matrix = np.insert(np.insert(matrix, 2, 0, axis=0), 2, [0, 0, 1, 0], axis=1)
    if is_series and values.ndim == 4:
        # As nibabel has it, with the time last.
        values = np.moveaxis(values, 0, -1)
    elif matrix.shape != (4, 4) or (values.ndim > 3 and np.prod(values.shape[:-3]) > 1):
        raise UsageError(
            f"{role} has the shape {values.shape}; give one image of one channel, and several "
            "channels as a dict"
        )
    else:
        values = values.reshape(values.shape[-3:])
    return values.T, (matrix if space == "LPS" else matrix * LPS_TO_RAS)[:3]


def hold(image: Image, role: str, is_series: bool = False) -> Held:
    kind, library, frame = kind_of(image), library_of(image), None
    is_vector = library in ("SimpleITK", "itk") and image.GetNumberOfComponentsPerPixel() > 1
    if is_vector and not is_series:
        raise UsageError(f"{role} has several values in a voxel; give each as a channel")
    if kind == "SimpleITK":
        frame = itk_frame(image.GetDirection(), image.GetSpacing(), image.GetOrigin())
        image = sys.modules["SimpleITK"].GetArrayViewFromImage(image)
    elif library == "itk":
        itk = sys.modules["itk"]
        direction = itk.array_from_matrix(image.GetDirection())
        # Its first voxel need not have the index 0.
        origin = image.TransformIndexToPhysicalPoint(image.GetBufferedRegion().GetIndex())
        frame = itk_frame(direction, tuple(image.GetSpacing()), tuple(origin))
        image = itk.array_view_from_image(image)
    elif library == "torchio":
        image, frame = from_tensor(image.data, image.affine, "RAS", role, is_series)
    elif library == "monai":
        if image.pending_operations:
            raise UsageError(f"{role} has lazy transforms pending; apply them first")
        space = image.meta.get("space", "RAS")
        # A picture's channel comes before its two axes.
        is_picture = (
            image.ndim == 3 and len(image) == 1 and len(image.meta.get("spatial_shape", "xyz")) == 2
        )
        tensor = image[0] if is_picture else image
        space = getattr(space, "value", space)
        image, frame = from_tensor(tensor, image.affine, space, role, is_series)
    elif kind == "nibabel":
        if image.affine is not None:
            unit = getattr(image.header, "get_xyzt_units", lambda: ["mm"])()[0]
            frame = (image.affine * LPS_TO_RAS)[:3] * MILLIMETERS.get(unit, 1)
        image = np.asanyarray(image.dataobj).T
    values = numbers_of(image, role)
    volumes = []
    if is_series:
        if values.ndim != 4 or values.size == 0:
            raise UsageError(f"{role} has the shape {values.shape}; a series must be t, z, y, x")
        volumes = list(np.moveaxis(values, -1, 0) if is_vector else values)
        values = volumes[0]
    flat = values.ndim == 2
    if values.ndim < 2 or values.size == 0 or values.size != np.prod(values.shape[-3:]):
        raise UsageError(
            f"{role} has the shape {values.shape}; it must be y, x or z, y, x. "
            'Choose one volume, give a dict of channels, or give a channel a "kinetic" map of it'
        )
    values = values[None] if flat else values.reshape(values.shape[-3:])
    # A digest tells -0 from 0, which the readers of files give.
    steps = None if frame is None else (frame.T + 0.0).tolist()
    return Held(values, steps, kind, flat, library in ("nibabel", "monai", "torchio"), volumes)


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
            "an image of SimpleITK, nibabel, itk, MONAI or TorchIO, or a path"
        )
    if values.dtype.kind == "b":
        return values.view(np.uint8)
    size = values.itemsize if values.dtype.kind != "f" else min(max(values.itemsize, 4), 8)
    return np.require(values, f"={values.dtype.kind}{size}", "A")
