"""The rows of associations.csv."""

from typing import Any

import numpy as np
import pandas as pd

from chasm._outcomes.cohort import Outcome
from chasm._outcomes.measures import Estimate, adjusted, concordance, estimate, p_value

COLUMNS = [
    "column",
    "set",
    "metric",
    "value",
    "low",
    "high",
    "p",
    "p_adjusted",
    "gain",
    "gain_low",
    "gain_high",
    "p_added",
    "p_added_adjusted",
    "baseline",
    "direction",
    "cases",
    "events",
]


def strengths(columns: pd.DataFrame, outcome: Outcome) -> "pd.Series[float]":
    """Each column's AUC or C, less 0.5."""
    found = {}
    for name, values in columns.loc[outcome.happened.index].items():
        own = outcome.of(values.dropna().index)
        found[name] = concordance(values.dropna(), own) - 0.5 if own.can_be_tested() else np.nan
    return pd.Series(found, dtype=float)


def rows_of(risks: pd.DataFrame, outcome: Outcome, baselines: list[str], best: str) -> pd.DataFrame:
    """For one set of patients. Each column is compared on those who have a value of it."""
    of_baseline: dict[tuple[Any, ...], Estimate] = {}
    rows = []
    for name in risks:
        ids = risks.loc[outcome.happened.index, [name, best]].dropna().index
        own, risk, baseline = outcome.of(ids), risks[name][ids], risks[best][ids]
        row: dict[str, Any] = {"column": name, "cases": len(ids), "events": own.happened.sum()}
        rows.append(row)
        if not own.can_be_tested() or (risk.nunique() < 2 and name not in baselines):
            continue
        if tuple(ids) not in of_baseline:
            of_baseline[tuple(ids)] = estimate(baseline, own)
        found = of_baseline[tuple(ids)] if name == best else estimate(risk, own)
        gain = found - of_baseline[tuple(ids)]
        row |= {"value": found.value, "p": p_value(risk, own), "gain": gain.value}
        row["low"], row["high"] = found.interval()
        row["gain_low"], row["gain_high"] = gain.interval()
        if name not in baselines:
            row["p_added"] = p_value(risk, own, baseline)
    table = pd.DataFrame(rows).reindex(columns=COLUMNS)
    return table.assign(
        p_adjusted=adjusted(table["p"]), p_added_adjusted=adjusted(table["p_added"])
    )


def association_table(
    columns: pd.DataFrame, baselines: list[str], sets: dict[str, Outcome]
) -> pd.DataFrame:
    """The first set chooses each column's direction, and the baseline to beat."""
    training = next(iter(sets.values()))
    strength = strengths(columns, training)
    falls = strength < 0
    risks = columns * np.where(falls, -1, 1)
    best = str(strength[baselines].abs().fillna(-1).idxmax())
    tables = [
        rows_of(risks, outcome, baselines, best).assign(
            set=name,
            metric="auc" if training.time is None else "c_index",
            baseline=best,
            direction=np.where(falls, "lower", "higher"),
        )
        for name, outcome in sets.items()
    ]
    return pd.concat(tables, ignore_index=True)


def best_row(table: pd.DataFrame, baselines: list[str]) -> "pd.Series[Any] | None":
    """Among the first set's columns that are no baseline, that with the strongest evidence."""
    rows = table[(table["set"] == table["set"][0]) & ~table["column"].isin(baselines)]
    rows = rows.dropna(subset=["p", "value"]).sort_values(["p", "value"], ascending=[True, False])
    return None if rows.empty else rows.iloc[0]
