"""Runs the tests of a study, and writes their files."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from chasm._native import core
from chasm._outcomes import verdict
from chasm._outcomes.cohort import (
    Outcome,
    as_words,
    chosen_columns,
    column_in,
    first_visits,
    outcome_of,
)
from chasm._outcomes.figure import draw, figure_files
from chasm._outcomes.sites import outcome_against_site, site_table
from chasm._outcomes.table import COLUMNS, association_table, best_row
from chasm.associations import Associations
from chasm.errors import Error, UsageError

if TYPE_CHECKING:
    from chasm.study import Study


def sets_of(outcome: Outcome, study: "Study") -> dict[str, Outcome]:
    ids = outcome.happened.index
    is_test = np.array([study._rows[case]["is_test"] for case in ids], bool)
    has_split = any(row["is_test"] for row in study._rows.values())
    # The results of apply may have test cases alone, and then nothing is left to confirm.
    has_split = has_split and not all(row["is_test"] for row in study._rows.values())
    sets = {"train": ids[~is_test], "test": ids[is_test]} if has_split else {"all": ids}
    training = outcome.of(next(iter(sets.values())))
    if not training.can_be_tested():
        raise Error(
            f"{training.happened.sum()} of {len(training.happened)} {'training ' * has_split}"
            f'patients have "{outcome.name}" = {outcome.event}; a test needs at least two with '
            "it and two others, and for survival times that differ"
        )
    return {name: outcome.of(own) for name, own in sets.items()}


def csv_of(table: pd.DataFrame) -> bytes:
    # A spreadsheet would run such a name as a formula.
    names = table["column"].astype(str).str.replace(r"^(?=[-=+@])", "'", regex=True)
    return table.assign(column=names).to_csv(index=False, lineterminator="\n").encode()


def relate_to_outcome(
    columns: pd.DataFrame, baselines: list[str], sets: dict[str, Outcome]
) -> Associations:
    with warnings.catch_warnings():
        # About draws without a pair to compare, and about baselines that part the groups wholly.
        warnings.simplefilter("ignore")
        found = Associations(association_table(columns, baselines, sets))
    unknown = len(columns) - sum(len(own.happened) for own in sets.values())
    found.verdict = verdict.about_patients(sets, unknown) + verdict.about_outcome(
        found, baselines, next(iter(sets.values()))
    )
    best = best_row(found, baselines)
    found.figure = None if best is None else draw(found, columns, baselines, sets, best)
    return found


def write_files(found: Associations, folder: Path) -> None:
    """An outcome replaces all files of an earlier call. A site alone leaves the outcome's."""
    files = {"sites.csv": None if found.sites is None else csv_of(found.sites)}
    if not found.empty:
        files |= {
            "associations.csv": csv_of(found),
            "associations.txt": "\n".join([*found.verdict, ""]).encode(),
            "associations.png": None,
            "associations.pdf": None,
        }
    files |= {} if found.figure is None else figure_files(found.figure)
    folder.mkdir(parents=True, exist_ok=True)
    core.write_results(folder, files)


def associate(
    study: "Study",
    outcome: str | None,
    time: str | None,
    positive: object,
    site: str | None,
    patterns: Sequence[str] | None,
    folder: Path,
) -> Associations:
    if outcome is None and (site is None or time is not None or positive is not None):
        raise UsageError(
            "name the outcome's column with --outcome. For survival, that says who had the event "
            "(1 for all, if nobody is censored), and --time when"
        )
    table = first_visits(study)
    baselines = study._baselines.loc[table.index]
    chosen = chosen_columns(table, patterns, study).drop(columns=baselines.columns, errors="ignore")
    sites = None if site is None else as_words(column_in(table, site, study))
    if sites is not None and not 1 < sites.nunique() < len(sites):
        raise UsageError(
            f'"{site}" has {sites.nunique()} values in {len(sites)} patients; name a column that '
            "puts them into groups, such as the hospital or the scanner"
        )
    if outcome is None:
        found, training = Associations(columns=COLUMNS), None
        found.verdict, found.figure = [], None
    else:
        times = None if time is None else column_in(table, time, study)
        sets = sets_of(outcome_of(column_in(table, outcome, study), times, positive), study)
        training = next(iter(sets.values()))
        found = relate_to_outcome(chosen.join(baselines), list(baselines.columns), sets)
    found.sites = None
    if sites is not None:
        computed = table[study._legend["whole"]].drop(columns=chosen.columns, errors="ignore")
        tested = [*chosen.columns, *computed.filter(regex=r"^h\d+_share$").columns]
        found.sites = site_table(pd.concat([chosen, baselines, computed], axis=1), sites, tested)
        p = np.nan if training is None else outcome_against_site(training, sites)
        found.verdict += verdict.about_sites(found.sites, str(site), tested, p)
    if len(table) < len(study.table):
        found.verdict.insert(0, "Each patient counts once, with the first visit.")
    write_files(found, folder)
    return found
