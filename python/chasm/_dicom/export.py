"""Writes the files of one result, or of a whole study."""

import io
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from chasm._call import issue_warnings
from chasm._dicom import rtstruct, seg
from chasm._dicom.overlay import Overlay
from chasm._dicom.source import Source, place_labels, read_header, series_in
from chasm._native import core
from chasm.errors import Error, UsageError

if TYPE_CHECKING:
    from chasm.result import Result
    from chasm.study import Study

WRITERS = {"seg": seg.dataset_of, "rtstruct": rtstruct.dataset_of}


def overlay_of(result: "Result", series: dict[str, list[Any]]) -> Overlay:
    """On the series that it was read from; if it was not, on the one that has its grid."""
    digest = result._legend["cases"][0]["series"]
    if not series or (digest and digest not in series):
        raise Error("the source does not hold the DICOM series of this case; name its folder")
    names = [name or f"habitat {number}" for number, name in enumerate(result._legend["names"], 1)]
    colors = [tuple(bytes.fromhex(core.label_color(own + 1)[1:])) for own in range(len(names))]
    labels = result.labels.reshape(result.geometry.shape)
    labels = np.where(labels <= len(names), labels, np.uint8(0))
    fitting, errors = [], []
    for files in [series[digest]] if digest else series.values():
        try:
            fitting.append(Overlay(*place_labels(files, labels, result.geometry), names, colors))
        except Error as error:
            errors.append(error)
    if len(fitting) > 1:
        raise Error(f"{len(fitting)} series of the source have this grid; name the folder of one")
    if not fitting:
        raise errors[0]
    for name in ("StudyInstanceUID", "FrameOfReferenceUID", "SOPInstanceUID"):
        if not all(own.header.get(name) for own in fitting[0].slices):
            raise Error(f"the series has no {name} to refer to; export it again with its UIDs")
    return fitting[0]


def write(overlay: Overlay, kind: str, path: Path) -> Path:
    content = io.BytesIO()
    try:
        with warnings.catch_warnings():
            # About the spelling of the source's values, which are taken over as they are.
            warnings.simplefilter("ignore", UserWarning)
            WRITERS[kind](overlay).save_as(content, enforce_file_format=True)
    except (AttributeError, ValueError) as error:
        raise Error(f"the series cannot be referred to ({error}); export it again") from error
    core.write_file(path, content.getvalue())
    return path


def export_result(result: "Result", kind: str, path: Path, source: Source) -> Path:
    return write(overlay_of(result, series_in(source)), kind, path)


def series_of(
    study: "Study", case: str, given: dict[str, list[Any]] | None
) -> dict[str, list[Any]]:
    if given is not None:
        return given
    if place := core.source_of(study.folder / "cases" / case):
        return series_in(place)
    raise Error("its DICOM series is not where it was; name a folder that holds it with --source")


def export_study(
    study: "Study", kind: str, folder: Path, source: Source | None, force: bool
) -> list[Path]:
    if kind not in WRITERS:
        raise UsageError(f'the format is {kind!r}; it must be "seg" or "rtstruct"')
    cases = [case for case in study.ids if study._rows[case]["series"]]
    if not cases:
        raise UsageError(
            "no case of this study is known to be read from DICOM; run it on the DICOM folders, "
            "or again if an earlier release made it. In Python, study.result(id).to_seg(path, "
            "source) also takes images that were converted"
        )
    given = None if source is None else series_in(source)
    paths = {case: folder / case / f"habitats.{kind}.dcm" for case in cases}
    # Nothing is written unless all can be.
    due, problems = {}, []
    for case, path in paths.items():
        try:
            series = series_of(study, case, given)
            uid = overlay_of(study.result(case), series).uid(kind)
            if force or not path.exists():
                due[case] = series
            elif (read_header(path) or {}).get("SOPInstanceUID") != uid:
                raise Error(f"{path} has other content; move it away, or give --force")
        except Error as error:
            problems.append(f"case {case}: {error}")
    if problems:
        raise Error("\n".join(problems))
    for case, series in due.items():
        write(overlay_of(study.result(case), series), kind, paths[case])
    skipped = [case for case in study.ids if case not in paths]
    issue_warnings(f"case {case}: it was not read from DICOM, and gets no file" for case in skipped)
    return list(paths.values())
