"""Checks that a case's images belong together, above all for x, y, z in place of z, y, x."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from chasm._images import Held
from chasm.errors import UsageError
from chasm.geometry import Geometry

MASKS = ("the mask", "the labels", "the reference mask")
ORDER = "arrays and spacing= are in z, y, x order, while SimpleITK and nibabel list x, y, z"


@dataclass
class Placed:
    name: str
    geometry: Geometry
    located: bool
    held: Held | None
    """None for a file."""


def same(one: Sequence[float], other: Sequence[float]) -> bool:
    return bool(np.allclose(one, other, rtol=1e-3, atol=0))


def text_of(spacing: Sequence[float]) -> str:
    return "(" + ", ".join(f"{step:.4g}" for step in spacing) + ")"


def checked_spacing(spacing: Any, grid: Geometry) -> tuple[float, ...]:
    try:
        steps = np.array(spacing, dtype=np.float64)
    except (TypeError, ValueError):
        steps = np.empty(0)
    if steps.shape == (2,) and grid.shape[0] == 1:
        steps = np.array([grid.spacing[0], *steps])
    if steps.shape != (3,) or not np.all((steps >= 1e-6) & (steps <= 1e6)):
        raise UsageError(f"spacing is {spacing!r}; it must be a voxel's z, y and x size in mm")
    return tuple(steps.tolist())


def other_shape(image: Placed, first: Placed) -> UsageError:
    own, wanted = image.geometry.shape, first.geometry.shape
    turned = sorted(own) == sorted(wanted)
    return UsageError(
        f"{image.name} has the shape {own}, but {first.name} has {wanted}; "
        + (f"{ORDER}, so transpose it" if turned else "give both on one grid, or with geometry")
    )


def check_region(region: Placed, first: Placed) -> None:
    """A mask with geometry may lie on another grid, but not on a garbled copy of the image's."""
    own, wanted = region.geometry, first.geometry
    if own.spacing == (1, 1, 1) and own.origin == (0, 0, 0):
        # What an image has that was made of an array and given no geometry.
        if own.shape != wanted.shape and wanted.spacing != own.spacing:
            raise other_shape(region, first)
        if own.shape == wanted.shape[::-1] != wanted.shape:
            raise other_shape(region, first)
    if own.shape == wanted.shape and not same(own.spacing, wanted.spacing):
        raise UsageError(
            f"{region.name} has the shape of {first.name}, but the spacing "
            f"{text_of(own.spacing)} and not {text_of(wanted.spacing)}; copy the image's geometry "
            "to it, or give it as an array"
        )


def looks_reversed(grid: Geometry) -> bool:
    """Whether the slices are square and few along one end, but thick along the other."""
    return any(
        shape[0] < shape[1] == shape[2]
        and same(steps[:1], steps[1:2])
        and steps[2] > 1.5 * steps[1]
        for shape, steps in [(grid.shape, grid.spacing), (grid.shape[::-1], grid.spacing[::-1])]
    )


def check_against_training(spacing: Sequence[float], trained: list[list[float]]) -> None:
    def distance(steps: Sequence[float]) -> float:
        return float(np.abs(np.log(np.divide(trained, steps))).max(axis=1).min())

    if trained and distance(spacing[::-1]) < np.log(1.25) and distance(spacing) > np.log(2):
        raise UsageError(
            f"spacing is {text_of(spacing)}, but the model was trained at about its reverse; "
            f"{ORDER}. If it is right, give an image with geometry"
        )


def shared_geometry(
    images: list[Placed], spacing: Any, doubt: Callable[[str], None]
) -> Geometry | None:
    """Return the grid of the images that have none, or None to leave them to the library."""
    first = images[0]
    bare = [image for image in images if not image.located]
    located = [image for image in images if image.located]
    for image in located:
        if image.held and first.located and image.name in MASKS:
            check_region(image, first)
    if spacing is None and not any(image.held for image in bare):
        return None
    shape = (bare or images)[0].geometry.shape
    guide = first if first.located else next(iter(located), first)
    for image in bare:
        if image.geometry.shape != guide.geometry.shape:
            raise other_shape(*((guide, image) if image is first else (image, guide)))
    if bare and guide.held and guide.held.lists_x_first and shape == shape[::-1]:
        doubt(
            f"{bare[0].name} is an array beside an image in x, y, z, and its shape fits either "
            f"way; {ORDER}, so check that it is transposed, or give it as such an image too"
        )
    if spacing is None:
        return guide.geometry if located else None
    steps = checked_spacing(spacing, guide.geometry)
    if not located:
        grid = replace(guide.geometry, spacing=steps)
        if looks_reversed(grid):
            doubt(
                f"spacing {text_of(steps)} looks reversed for the shape {shape}; {ORDER}, so "
                "transpose the arrays or reverse the spacing"
            )
        return grid
    if not same(steps, guide.geometry.spacing):
        raise UsageError(
            f"spacing is {text_of(steps)}, but {guide.name} has {text_of(guide.geometry.spacing)}; "
            f"leave it out, or correct it: {ORDER}"
        )
    return guide.geometry
