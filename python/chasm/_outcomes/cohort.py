"""What is tested: each patient's columns, baselines and outcome."""

import difflib
import fnmatch
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from chasm._native import core
from chasm.errors import Error, UsageError

if TYPE_CHECKING:
    from chasm.study import Study

# Each event, with the values that stand for its absence.
EVENTS = {
    "1": {"0"},
    "yes": {"no"},
    "y": {"n"},
    "+": {"-"},
    "true": {"false"},
    "dead": {"alive"},
    "deceased": {"alive", "living"},
    "event": {"censored"},
    "positive": {"negative"},
}
NO_VALUE = {"", "na", "n/a", "nan", "#n/a", "<na>", "null", "?", "unknown"}


@dataclass
class Outcome:
    name: str
    event: str
    other: str
    """How the table writes its two values."""
    happened: "pd.Series[bool]"
    """By id, for the patients in whom it is known."""
    time: "pd.Series[float] | None"

    def of(self, ids: "pd.Index[Any]") -> "Outcome":
        time = None if self.time is None else self.time[ids]
        return Outcome(self.name, self.event, self.other, self.happened[ids], time)

    def can_be_tested(self) -> bool:
        events = self.happened.sum()
        others = len(self.happened) - (events if self.time is None else 1)
        return bool(min(events, others) >= 2 and (self.time is None or self.time.nunique() > 1))


def first_visits(study: "Study") -> pd.DataFrame:
    """The table with a row for each patient, and their changes up to the last visit."""
    table = study.table.set_index("id")
    rows = pd.DataFrame([study._rows[case] for case in table.index], table.index)
    carried = study._legend["carried_as"]
    if rows["patient"].all():
        # An outcome may stand in any of a patient's rows.
        rows = rows.sort_values("visit", kind="stable")
        table[carried] = table.loc[rows.index, carried].groupby(rows["patient"]).bfill()
        table = table.loc[rows[rows["visit"] <= 1].drop_duplicates("patient").index]
    else:
        for name in carried:
            if (
                re.fullmatch(r"patient[ _]?(id)?", name.lower())
                and as_words(table[name]).duplicated().any()
            ):
                raise UsageError(
                    f'some rows have the same "{name}", and would count as several patients; run '
                    f"the study again with --set study.patient={name}, and any study.visit"
                )
    if study.changes is None:
        return table
    changes = study.changes.drop_duplicates("first_id", keep="last").set_index("first_id")
    return table.join(changes.filter(regex="_change$"), lsuffix="_of_input")


def baselines_of(study: "Study") -> pd.DataFrame:
    """What needs no habitats: the region's size, and each channel's mean and maximum in it."""
    rows = {}
    for case in study.ids:
        channels, labels, _ = core.read_images(study.folder / "cases" / case)["picture"]
        row = {}
        for name, image in zip(study._legend["channels"], channels, strict=True):
            values = image[(labels > 0) & np.isfinite(image)].astype(float)
            for figure, summary in (("mean", np.mean), ("max", np.max)):
                row[f"{name or 'image'}_{figure}"] = summary(values) if values.size else np.nan
        rows[case] = row
    table = study.table.set_index("id")
    volume = table["volume_mm3" if table["volume_mm3"].notna().any() else "voxels"]
    return pd.concat([volume.rename("volume"), pd.DataFrame(rows).T], axis=1).astype(float)


def column_in(table: pd.DataFrame, name: str, study: "Study") -> "pd.Series[Any]":
    carried = dict(zip(study._legend["carried"], study._legend["carried_as"], strict=True))
    by_spelling = {str(own).lower(): own for own in table} | {
        own.lower(): shown for own, shown in carried.items()
    }
    found = carried.get(name, name if name in table else by_spelling.get(name.strip().lower()))
    if found is None:
        near = difflib.get_close_matches(name, [str(own) for own in table], 1)
        raise UsageError(
            f'the study has no column "{name}"'
            + (f'; did you mean "{near[0]}"?' if near else ".")
            + f" Those of its cohort table are: {', '.join(carried) or 'none'}. Add it there and "
            "run the study again, which computes nothing anew"
        )
    return table[found]


def as_words(cells: "pd.Series[Any]") -> "pd.Series[str]":
    """Without the cells that have no value. 1 and 1.0 are one word, and so are Yes and yes."""
    words = cells.dropna().astype(str).str.strip().str.replace(r"^(\d+)\.0+$", r"\1", regex=True)
    words = words[~words.str.lower().isin(NO_VALUE)]
    return words.groupby(words.str.lower()).transform("first")


def as_numbers(cells: "pd.Series[Any]") -> "pd.Series[float]":
    if pd.api.types.is_numeric_dtype(cells):
        return cells.astype(float).replace([np.inf, -np.inf], np.nan)
    words = as_words(cells)
    numbers = pd.to_numeric(words, errors="coerce")
    for case, word in words[~np.isfinite(numbers)].items():
        raise Error(f'case {case}: "{cells.name}" is "{word}"; write a number, or leave it empty')
    return numbers.reindex(cells.index).astype(float)


def event_among(values: list[str], name: str, positive: object, is_survival: bool) -> str:
    by_spelling = {value.lower(): value for value in values}
    listed = ", ".join(f'"{value}"' for value in values[:8]) or "none"
    if not 1 <= len(values) <= 2:
        raise UsageError(
            f'"{name}" has {len(values)} values ({listed}), and an outcome has two, such as 0 and '
            "1; for survival, name the column of events as the outcome, and the times with --time"
        )
    if positive is not None:
        wanted = "".join(as_words(pd.Series([positive]))).lower()
        if wanted not in by_spelling:
            raise UsageError(f'"{name}" has no value "{positive}", only {listed}; choose one')
        return by_spelling[wanted]
    for event, others in EVENTS.items():
        if event in by_spelling and by_spelling.keys() <= {event, *others}:
            return by_spelling[event]
    if is_survival:
        raise UsageError(f'"{name}" has the values {listed}; name the event with --positive')
    # An AUC is the same for either, and the sentences name it.
    return max(values, key=lambda value: (value.lower() not in ("none", "no"), value))


def outcome_of(
    cells: "pd.Series[Any]", times: "pd.Series[Any] | None", positive: object
) -> Outcome:
    words, name = as_words(cells), str(cells.name)
    values = sorted(set(words))
    event = event_among(values, name, positive, times is not None)
    time = None
    if times is not None:
        time = as_numbers(times).reindex(words.index).dropna()
        for case in time.index[time < 0]:
            raise Error(f'case {case}: "{times.name}" is negative; correct it')
        words = words[time.index]
    other = next((value for value in values if value != event), "")
    return Outcome(name, event, other, words == event, time)


def chosen_columns(
    table: pd.DataFrame, patterns: Sequence[str] | None, study: "Study"
) -> pd.DataFrame:
    """By default the shares. A pattern takes only what chasm has computed, so never the outcome."""
    changes = [] if study.changes is None else list(study.changes.filter(regex="_change$"))
    computed = [*study._legend["whole"], *changes]
    columns: dict[Any, pd.Series[float]] = {}
    for pattern in patterns or table.filter(regex=r"^h\d+_share$").columns:
        # Those are always tested.
        if pattern in study._baselines:
            continue
        for name in fnmatch.filter(computed, pattern.strip()) or [pattern]:
            cells = column_in(table, name, study)
            columns[cells.name] = as_numbers(cells)
    numbered = pd.Index(list(columns), dtype=str).str.match(r"h\d+_|(faces|msi)_\d")
    if study.config.get("study", {}).get("design") == "per_case" and numbered.any():
        raise UsageError(
            "each case has its own model, so habitat 1 is not the same thing in two patients; "
            "name columns such as ith_score and share_entropy, or train one model for the cohort"
        )
    return pd.DataFrame(columns, index=table.index)
