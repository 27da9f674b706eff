"""Studies in an output folder: run by the program, and read here."""

import builtins
import json
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chasm._call import Call, issue_warnings
from chasm._cases import Cases
from chasm._extras import needing
from chasm._native import core
from chasm._program import interrupt, start_program
from chasm._progress import Progress
from chasm._settings import json_of, nested
from chasm._tables import frame_of, optional_table, profile_of
from chasm.associations import Associations
from chasm.errors import Error, UsageError
from chasm.features import Maps
from chasm.habitats import Habitats
from chasm.result import Result

if TYPE_CHECKING:
    from chasm._dicom.source import Source


class Study:
    """A finished output folder.

    Attributes
    ----------
    folder, report : Path
    ids : list of str
        The cases that have habitats.
    table, lesions : DataFrame
        ``habitats.csv`` and ``lesions.csv``.
    changes, curves, acquisitions : DataFrame or None
        ``changes.csv``, ``curves.csv`` and ``acquisitions.csv``, if it has them.
    methods : str
        The text of ``methods.txt``.
    config : dict
        Every key's value.
    warnings : list of str
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self.report = self.folder / "report.html"
        self._legend = core.read_study(self.folder)
        self._rows = {case["id"]: case for case in self._legend["cases"]}
        self.ids = list(self._rows)
        self.table: pd.DataFrame = frame_of(self._legend["cases"], self._legend, "whole")
        self.lesions: pd.DataFrame = frame_of(self._legend["cases"], self._legend, "lesions")
        self.changes = optional_table(self._legend["changes"])
        self.curves = optional_table(self._legend["curves"])
        self.acquisitions = optional_table(self._legend["acquisitions"])
        self.methods: str = self._legend["methods"]
        record = json.loads((self.folder / "run.json").read_bytes())
        self.config: dict[str, Any] = record["config"]
        self._described = "described" in record
        self.warnings: list[str] = record["warnings"]

    def result(self, case: str) -> Result:
        """Return a case's labels with their confidence, geometry and figure."""
        call = self._call_for(case)
        legend = {**self._legend, "cases": [self._rows[case]]}
        return Result(call, legend, core.read_images(self.folder / "cases" / case))

    def labels(self, case: str) -> NDArray[np.uint8]:
        """Return a case's habitats on its image's grid, in z, y, x."""
        return self.result(case).labels

    def maps(self, case: str) -> Maps:
        """Return a case's feature maps."""
        call = self._call_for(case)
        return Maps(core.read_maps(self.folder / "cases" / case), call)

    def associate(
        self,
        outcome: str | None = None,
        *,
        time: str | None = None,
        positive: object = None,
        site: str | None = None,
        columns: str | Sequence[str] | None = None,
        output: str | os.PathLike[str] | None = None,
    ) -> Associations:
        """Test whether the habitats go with an outcome, as ``chasm associate`` does.

        Parameters
        ----------
        outcome : str
            A column of `table` with two values. You may have added it there yourself.
        time : str, optional
            Makes it survival: the column with the time to the event, or to the last follow-up.
        positive : optional
            The outcome's value that is the event, unless that is 1, yes, true or dead.
        site : str, optional
            Also tests every column against this one. It needs no outcome.
        columns : names, or patterns such as "h1_*", optional
            By default the habitats' shares.
        output : path, optional
            The folder for its files. By default the study's.
        """
        with needing("stats"):
            from chasm._outcomes.associate import associate

        patterns = [columns] if isinstance(columns, str) else columns
        patterns = None if patterns is None else list(patterns)
        folder = Path(output or self.folder).expanduser()
        return associate(self, outcome, time, positive, site, patterns, folder)

    def export(
        self,
        format: Literal["seg", "rtstruct"],
        output: str | os.PathLike[str] | None = None,
        *,
        source: "Source | None" = None,
        force: bool = False,
    ) -> list[Path]:
        """Write each case's habitats as DICOM, which **names the patient**, and return the paths.

        Parameters
        ----------
        output : path, optional
            By default ``dicom_export`` in the study's folder.
        source : path, optional
            A folder that holds the cases' series, if they have moved.
        force : bool
            Replaces files that have other habitats.
        """
        with needing("dicom"):
            from chasm._dicom.export import export_study

        folder = Path(output or self.folder / "dicom_export").expanduser()
        return export_study(self, format, folder, source, force)

    @cached_property
    def _baselines(self) -> pd.DataFrame:
        from chasm._outcomes.cohort import baselines_of

        return baselines_of(self)

    @cached_property
    def model(self) -> Habitats:
        """The cohort's model."""
        if self._described:
            raise UsageError("these labels were made elsewhere, so there is no model")
        if self.config.get("study", {}).get("design") == "per_case":
            raise UsageError(
                f"each case has its own model; use Habitats.load on {self.folder}/cases/ID/model.h5"
            )
        model = Habitats.load(self.folder / "model.h5")
        if self._legend["profile"]:
            model._profile = profile_of(self._legend)
        return model

    def _call_for(self, case: str) -> Call:
        if case not in self._rows:
            raise KeyError(f"the study has no case {case!r}; its first are {self.ids[:5]}")
        call, prefix = Call(Cases(), False), f"case {case}: "
        for text in self.warnings:
            if text.startswith(prefix):
                call.warn(text.removeprefix(prefix))
        return call

    def __repr__(self) -> str:
        counts = {"case": self.ids, "habitat": self._legend["names"], "warning": self.warnings}
        parts = [f"{len(own)} {word}{'s' * (len(own) != 1)}" for word, own in counts.items()]
        return f"<Study of {', '.join(parts)} in {self.folder}>"


def open(folder: str | os.PathLike[str]) -> Study:
    """Read the output folder of ``chasm run``, ``apply`` or ``describe``, of any release so far."""
    return Study(folder)


def run(
    config: str | os.PathLike[str] | Mapping[str, Any],
    *,
    force: bool = False,
    progress: bool | None = None,
    **settings: Any,
) -> Study:
    """Run a study as ``chasm run`` does, with its stored stages, tables and report.

    Parameters
    ----------
    config : path or dict
        The path of a config, or of a cohort table. A dict's paths start from the working folder.
        Images must be files.
    force : bool
        Runs stages whose results are current too, and replaces another study's or
        command's.
    progress : bool, optional
        By default, long work shows its steps in a terminal or a notebook.
    **settings
        Config keys that override the config's, such as ``output="results"``.
    """
    options = ["--force"] * force
    for key, value in nested(settings).items():
        options += ["--set", f"{key}={json_of(value)}"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "config")
        if isinstance(config, Mapping):
            path.write_text(json_of(with_files(config)), encoding="utf-8")
            options += ["--relative-to", os.getcwd()]
        with builtins.open(Path(folder, "summary"), "w+b") as summary:
            file = path if isinstance(config, Mapping) else Path(config).expanduser().absolute()
            status, messages = run_program(["run", str(file), *options], summary, progress)
            summary.seek(0)
            place = re.search(rb"(?ms)^Results are in (.*); open \1.report", summary.read())
    errors = "\n".join(messages["error"]).replace(f"{path}: ", "")
    if status == 130:
        raise KeyboardInterrupt
    # With study.skip_failed there are results in spite of errors.
    study = Study(os.fsdecode(place[1])) if place else None
    if not study or (status != 0 and not study.config["study"].get("skip_failed")):
        raise (UsageError if status == 2 else Error)(errors or f"chasm ended with status {status}")
    issue_warnings(messages["warning"] + messages["error"])
    return study


def with_files(config: Mapping[str, Any]) -> dict[str, Any]:
    cases = Cases(config.get("cases"))
    for given in cases.repeated.values():
        raise UsageError(f'the id "{given}" is repeated; give each case of a study its own')
    if cases.images or cases.frame is not None:
        raise UsageError(
            "a study's cases are files, and a table of them is one too; save them, or use "
            "chasm.Habitats"
        )
    return nested({**config, "cases": cases.value})


def run_program(
    arguments: list[str], results: IO[bytes], progress: bool | None
) -> tuple[int, dict[str, list[str]]]:
    messages: dict[str, list[str]] = {"warning": [], "error": []}
    bar = Progress(progress)
    with start_program(arguments, results) as program:
        try:
            for line in program.stderr or []:
                kind, _, text = line.rstrip("\n").partition(": ")
                if kind in messages:
                    messages[kind].append(text)
                else:
                    bar.show(line.rstrip("\n"), None)
        except BaseException:
            interrupt(program)
            program.communicate()
            raise
        finally:
            bar.close()
    return program.returncode, messages
