"""The outlines of a slice's voxels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage.measure import find_contours

Point = tuple[float, float]


def signed_area(points: NDArray[Any]) -> float:
    rows, columns = points.T
    return float(rows @ np.roll(columns, -1) - columns @ np.roll(rows, -1)) / 2


def outlines_of(mask: NDArray[np.bool_]) -> list[NDArray[np.float64]]:
    """Polygons of rows and columns, which hold the centers of exactly these voxels.

    Readers differ on whether a contour inside another is a hole. So each hole is joined to the
    outline above it by a slit of no width, which DICOM calls the keyhole technique.
    """
    padded = np.pad(mask, 1)
    rings = [ring[:-1] for ring in find_contours(padded, 0.5, positive_orientation="high")]
    outer: list[list[Point]] = []
    # By the point at which its slit begins.
    holes: dict[Point, list[Point]] = {}
    for ring in rings:
        if signed_area(ring) > 0:
            outer.append([(row, column) for row, column in ring])
            continue
        ring = np.roll(ring, -ring[:, 0].argmin(), axis=0)
        row, column = int(ring[0, 0]), int(ring[0, 1])
        top = np.flatnonzero(~padded[: row + 1, column])[-1] + 0.5
        holes[top, column] = [(row, column) for row, column in [*ring, ring[0]]]
    outlines = []
    for points in outer:
        path, ahead = [], points[::-1]
        while ahead:
            path.append(point := ahead.pop())
            if point in holes:
                ahead += [point, *holes.pop(point)[::-1]]
        corners = np.array(path) - 1
        before, after = corners - np.roll(corners, 1, 0), np.roll(corners, -1, 0) - corners
        outlines.append(corners[(before != after).any(axis=1)])
    return outlines
