"""What the figures allow, in plain sentences."""

import textwrap
from collections.abc import Collection
from typing import Any

import pandas as pd

from chasm._outcomes.cohort import Outcome
from chasm._outcomes.table import best_row

LEVEL = 0.05


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def figure_text(row: "pd.Series[Any]") -> str:
    metric = "an AUC" if row["metric"] == "auc" else "a C-index"
    if row["low"] == row["high"]:
        # Every draw of these patients then gives the same.
        return f"{metric} of {row['value']:.2f} (its interval cannot be estimated)"
    return f"{metric} of {row['value']:.2f} (95% interval {row['low']:.2f} to {row['high']:.2f})"


def about_patients(sets: dict[str, Outcome], unknown: int) -> list[str]:
    sentences = []
    for name, own in sets.items():
        patients = {"all": "", "train": "training ", "test": "test "}[name] + "patients"
        sentences.append(
            f"Of {len(own.happened)} {patients}, {own.happened.sum()} have "
            f"{own.name} = {own.event}."
        )
    if unknown:
        sentences.append(f"{unknown} more have no known outcome, and are left out.")
    own = next(iter(sets.values()))
    others = (~own.happened).sum() if own.time is None else len(own.happened)
    if min(own.happened.sum(), others) < 10:
        sentences.append("With under 10 in a group, all figures are rough, the intervals too.")
    return sentences


def about_training(
    best: "pd.Series[Any]", baseline: "pd.Series[Any]", tests: int, event: str
) -> list[str]:
    name, rival = best["column"], baseline["column"]
    sentences = [
        f"The strongest column is {name}, with {figure_text(best)}; {best['direction']} values go "
        f"with {event}. After Holm's correction for {tests} tests, {p_text(best['p_adjusted'])}.",
        f"The strongest baseline, which needs no habitats, is {rival}, with {figure_text(baseline)}"
        f" and {p_text(baseline['p_adjusted'])}. {name} differs from it by {best['gain']:+.2f} "
        f"({best['gain_low']:+.2f} to {best['gain_high']:+.2f}).",
    ]
    if best["p_adjusted"] >= LEVEL:
        conclusion = (
            "Apart from the baselines, no column goes with the outcome more than chance explains. "
            "That is no proof that none does: the interval shows what remains possible."
        )
    elif best["p_added_adjusted"] < LEVEL:
        conclusion = (
            f"{name} goes with the outcome, and tells more about it than {rival} alone "
            f"({p_text(best['p_added_adjusted'])} in a model with both)."
        )
    else:
        conclusion = (
            f"{name} goes with the outcome, but these patients do not show that it adds anything "
            f"to {rival}."
        )
    return [*sentences, conclusion]


def about_test(row: "pd.Series[Any]", baseline: "pd.Series[Any]") -> str:
    if pd.isna(row["value"]):
        return "The test patients are too few in a group to check that."
    holds = row["value"] > 0.5 and row["p"] < LEVEL
    return (
        f"In the test patients, who chose nothing, {row['column']} has {figure_text(row)} and "
        f"{p_text(row['p'])}, beside {baseline['value']:.2f} for {baseline['column']}. So they "
        f"{'confirm' if holds else 'do not confirm'} a link with the outcome. Report this figure."
    )


def about_outcome(table: pd.DataFrame, baselines: list[str], outcome: Outcome) -> list[str]:
    best = best_row(table, baselines)
    if best is None:
        return ["Only the baselines could be tested: no other column varies in enough patients."]
    rows = table.set_index(["set", "column"], drop=False)
    first, name, rival = best["set"], best["column"], best["baseline"]

    def row(part: str, column: str) -> "pd.Series[Any]":
        return rows.loc[[(part, column)]].iloc[0]

    sentences = about_training(
        best,
        row(first, rival),
        table["p"][table["set"] == first].count(),
        f"{outcome.name} = {outcome.event}",
    )
    found = table["column"][(table["set"] == first) & (table["p_adjusted"] < LEVEL)]
    if others := [own for own in found if own not in (name, *baselines)]:
        sentences.append(
            f"These go with the outcome too: {textwrap.shorten(', '.join(others), 200)}. "
            "Shares sum to 1, so several columns may be one finding."
        )
    if first == "train":
        return [*sentences, about_test(row("test", name), row("test", rival))]
    return [
        *sentences,
        "The strongest of several was chosen in these same patients, so its figure is too hopeful. "
        "Only other patients can confirm it; study.split keeps some apart.",
    ]


def about_sites(table: pd.DataFrame, site: str, tested: Collection[str], p: float) -> list[str]:
    differing = table["column"][table["p_adjusted"] < LEVEL]
    named = [name for name in differing if name in tested]
    others = (~table["column"].isin(tested)).sum()
    sentences = [
        f"These differ between the values of {site}: {', '.join(named)}. The cause may be the "
        "scanners, or other patients."
        if named
        else f"No tested column is shown to differ between the values of {site}, which does not "
        "prove the sites alike.",
        f"Of {others} further columns, {len(differing) - len(named)} differ; sites.csv has each.",
    ]
    if p < LEVEL:
        sentences.append(
            f"The outcome itself differs between them ({p_text(p)}), so a column that tells the "
            "site can seem to predict it. Test within each site, or in a model with the site."
        )
    return sentences
