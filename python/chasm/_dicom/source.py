"""Finds a result's DICOM series, and puts the labels on its slices."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray

from chasm.errors import Error
from chasm.geometry import LPS_TO_RAS, Geometry

Dataset = Any
Source = str | os.PathLike[str] | Iterable[Any]


@dataclass
class Slice:
    header: Dataset
    frame: int | None
    """From 0, in a file of several."""
    place: NDArray[np.float64]
    """From a row, a column and 1 to LPS."""


def digest_of(header: Dataset) -> str:
    """As a study remembers a series, since the UID itself identifies a patient."""
    return hashlib.sha256(str(header.SeriesInstanceUID).encode() + b"\0").hexdigest()


def read_header(file: Any) -> Dataset | None:
    if isinstance(file, pydicom.Dataset):
        return file
    try:
        # Some scanners write no preamble.
        with pydicom.config.disable_value_validation():
            return pydicom.dcmread(file, stop_before_pixels=True, force=True, defer_size=1 << 16)
    except (ValueError, EOFError, NotImplementedError, pydicom.errors.BytesLengthException):
        return None


def files_in(source: Source) -> list[Any]:
    if isinstance(source, pydicom.Dataset):
        return [source]
    if not isinstance(source, str | os.PathLike):
        return list(source)
    path = Path(os.fspath(source)).expanduser()
    if not path.exists():
        raise Error(f"{path} does not exist; name the folder of the DICOM series")
    inside = os.walk(path, followlinks=True)
    return sorted(Path(folder, name) for folder, _, names in inside for name in names) or [path]


def series_in(source: Source) -> dict[str, list[Any]]:
    """The files of each series of images, by its digest."""
    series: dict[str, list[Any]] = {}
    for file in files_in(source):
        header = None if isinstance(file, Path) and not file.is_file() else read_header(file)
        is_image = header and "Rows" in header and "SeriesInstanceUID" in header
        if header and is_image and header.get("Modality") != "SEG":
            series.setdefault(digest_of(header), []).append(file)
    return series


def slices_of(header: Dataset) -> list[Slice]:
    def value(frame: int | None, group: str, name: str) -> NDArray[np.float64]:
        holders = [header]
        if frame is not None:
            shared = header.get("SharedFunctionalGroupsSequence", [])
            groups = [header.PerFrameFunctionalGroupsSequence[frame], *shared]
            holders = [own[group][0] for own in groups if group in own] + holders
        for holder in holders:
            if holder.get(name):
                return np.array(holder.get(name), float)
        raise Error(f"its images have no {name}, so nothing can be placed on them; use NIfTI")

    slices = []
    for frame in range(len(header.get("PerFrameFunctionalGroupsSequence", []))) or [None]:
        across, down = value(frame, "PlaneOrientationSequence", "ImageOrientationPatient").reshape(
            2, 3
        )
        between_rows, between_columns = value(frame, "PixelMeasuresSequence", "PixelSpacing")
        origin = value(frame, "PlanePositionSequence", "ImagePositionPatient")
        place = np.stack([down * between_rows, across * between_columns, origin], axis=1)
        slices.append(Slice(header, frame, place))
    return slices


def labels_on(
    own: Slice, labels: NDArray[np.uint8], geometry: Geometry
) -> NDArray[np.uint8] | None:
    """None unless its pixels are voxels of that grid, which may be flipped, turned or cropped."""
    to_index = np.linalg.inv(geometry.affine * LPS_TO_RAS) @ np.vstack([own.place, [0, 0, 1]])
    exact, whole = to_index[2::-1], np.round(to_index[2::-1]).astype(int)
    shape = (own.header.Rows, own.header.Columns)
    if (np.abs(exact - whole) @ [*shape, 1]).max() > 0.15 or np.abs(whole[:, :2]).sum() != 2:
        return None
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    indices = [down * rows + across * columns + start for down, across, start in whole]
    inside = np.ones(shape, bool)
    for index, size in zip(indices, labels.shape, strict=True):
        inside &= (index >= 0) & (index < size)
    plane = np.zeros(shape, np.uint8)
    plane[inside] = labels[tuple(index[inside] for index in indices)]
    return plane


def place_labels(
    files: Sequence[Any], labels: NDArray[np.uint8], geometry: Geometry
) -> tuple[list[Slice], NDArray[np.uint8]]:
    """A slice for each position, in their order, and the labels of each.

    Of several volumes, as in DCE, the first stands for all.
    """
    headers = [header for file in files if (header := read_header(file))]
    headers.sort(key=lambda header: int(header.get("InstanceNumber") or 0))
    by_height: dict[int, Slice] = {}
    slices = [own for header in headers for own in slices_of(header)]
    normal = np.cross(slices[0].place[:, 1], slices[0].place[:, 0])
    for own in slices:
        height = (own.place[:, 2] - slices[0].place[:, 2]) @ normal / np.linalg.norm(normal)
        by_height.setdefault(round(4 * height / min(geometry.spacing)), own)
    slices = [by_height[height] for height in sorted(by_height)]
    planes = [labels_on(own, labels, geometry) for own in slices]
    placed = [plane for plane in planes if plane is not None]
    if len(placed) < len(planes) or sum(map(np.count_nonzero, placed)) != np.count_nonzero(labels):
        raise Error(
            "the series does not have the voxels that the habitats lie on; give all slices of the "
            "case's first image"
        )
    return slices, np.stack(placed)
