"""ROC, box and Kaplan-Meier plots, beside the intervals of all columns."""

import io
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from lifelines import KaplanMeierFitter
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from chasm._outcomes.cohort import Outcome

# Okabe and Ito's, which color-blind readers can tell apart.
BLUE, ORANGE, GRAY = "#0072b2", "#d55e00", "#666666"
STYLE: Any = {
    "font.size": 7.5,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "text.parse_math": False,
}
# 180 mm, a journal's two columns.
WIDTH_INCHES = 7.1
MOST_ROWS = 14


def draw_roc(panel: Axes, columns: pd.DataFrame, rows: pd.DataFrame, outcome: Outcome) -> None:
    for (name, row), color in zip(rows.iterrows(), (BLUE, GRAY), strict=True):
        values = columns[name].dropna() * (-1 if row["direction"] == "lower" else 1)
        false, true, _ = roc_curve(outcome.happened[values.index], values)
        panel.plot(false, true, color=color, label=f"{name}: {row['value']:.2f}", clip_on=False)
    panel.plot([0, 1], [0, 1], ":", color="black", linewidth=0.6)
    panel.set(xlabel="1 \N{MINUS SIGN} specificity", ylabel="sensitivity", xlim=(0, 1), ylim=(0, 1))
    panel.legend(title="AUC", loc="lower right", handlelength=1)


def draw_boxes(panel: Axes, values: "pd.Series[float]", outcome: Outcome) -> None:
    groups = [values[outcome.happened == own].dropna() for own in (False, True)]
    panel.boxplot(groups, widths=0.55, showfliers=False, medianprops={"color": "black"})
    for place, (group, color) in enumerate(zip(groups, (BLUE, ORANGE), strict=True), 1):
        jitter = np.random.default_rng(0).uniform(-0.16, 0.16, len(group))
        panel.scatter(place + jitter, group, 9, color, alpha=0.75, linewidths=0)
    names = zip((outcome.other, outcome.event), groups, strict=True)
    panel.set_xticks([1, 2], [f"{name}\nn = {len(group)}" for name, group in names])
    panel.set(xlabel=outcome.name, ylabel=str(values.name))


def draw_survival(
    panel: Axes, values: "pd.Series[float]", cut: float, time: "pd.Series[float]", outcome: Outcome
) -> None:
    panel.set(xlim=(0, time.max() * 1.03 or 1), ylim=(0, 1.03), ylabel="share without the event")
    ticks = [tick for tick in panel.get_xticks() if tick <= time.max()]
    groups = {"≤": values <= cut, ">": values > cut}
    for line, ((sign, members), color) in enumerate(
        zip(groups.items(), (BLUE, ORANGE), strict=True)
    ):
        times, happened = time[members], outcome.happened[members]
        if times.empty:
            continue
        curve = KaplanMeierFitter().fit(times, happened)
        steps, band = curve.timeline, curve.confidence_interval_.to_numpy().T
        panel.step(
            steps, curve.survival_function_, color=color, where="post", label=f"{sign} {cut:.3g}"
        )
        panel.fill_between(steps, band[0], band[1], step="post", color=color, alpha=0.15, lw=0)
        censored = times[~happened]
        panel.plot(censored, curve.survival_function_at_times(censored), "|", color=color, ms=4)
        for tick in ticks:
            panel.annotate(
                str((times >= tick).sum()),
                (tick, 0),
                (0, -38 - 9 * line),
                textcoords="offset points",
                ha="center",
                color=color,
            )
    panel.set_xticks(ticks)
    panel.set_xlabel(f"{time.name}; below, patients at risk")
    panel.legend(title=str(values.name), handlelength=1)


def draw_intervals(panel: Axes, rows: pd.DataFrame, baselines: list[str]) -> None:
    for place, (name, row) in enumerate(rows.iterrows()):
        color = GRAY if name in baselines else BLUE
        panel.plot([row["low"], row["high"]], [place, place], color=color, linewidth=1)
        panel.plot(row["value"], place, "o", color=color, markersize=3.5, clip_on=False)
    panel.axvline(0.5, linestyle=":", color="black", linewidth=0.6)
    panel.set_yticks(range(len(rows)), [str(name) for name in rows.index])
    panel.set(ylim=(len(rows) - 0.5, -0.5), xlim=(min(0.2, rows["low"].min()), 1))
    panel.set_xlabel(("AUC" if rows["metric"].iloc[0] == "auc" else "C-index") + ", 95% interval")


def draw(
    table: pd.DataFrame,
    columns: pd.DataFrame,
    baselines: list[str],
    sets: dict[str, Outcome],
    best: "pd.Series[Any]",
) -> Figure:
    """A row of panels for each set. The training patients choose the columns and the cuts."""
    pair = [best["column"], best["baseline"]]
    by_set = {name: table[table["set"] == name].set_index("column") for name in sets}
    drawn = [name for name in sets if by_set[name]["value"][pair].notna().all()]
    ranked = by_set[best["set"]].dropna(subset="p").sort_values("p", kind="stable").index
    listed = [name for name in ranked if name not in baselines][: MOST_ROWS - 5]
    listed += [name for name in ranked if name in baselines][: MOST_ROWS - len(listed)]
    medians = columns.loc[sets[best["set"]].happened.index, pair].median()
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(WIDTH_INCHES, 2.5 * len(drawn)), layout="constrained")
        grid = figure.subplots(len(drawn), 3, squeeze=False)
        for panels, name in zip(grid, drawn, strict=True):
            outcome, rows = sets[name], by_set[name]
            own = columns.loc[outcome.happened.index]
            if outcome.time is None:
                draw_roc(panels[0], own, rows.loc[pair], outcome)
                draw_boxes(panels[1], own[pair[0]], outcome)
            else:
                for panel, column in zip(panels, pair, strict=False):
                    draw_survival(panel, own[column], medians[column], outcome.time, outcome)
            draw_intervals(panels[2], rows.loc[listed], baselines)
        for place, panel in enumerate(grid.flat):
            patients = {"all": "", "train": "training", "test": "test"}[drawn[place // 3]]
            panel.set_title(f"{'abcdef'[place]}  {patients}", loc="left", fontweight="bold")
    return figure


def figure_files(figure: Figure) -> dict[str, bytes]:
    files = {}
    for ending, metadata in (("png", None), ("pdf", {"CreationDate": None})):
        with matplotlib.rc_context(STYLE), io.BytesIO() as content:
            figure.savefig(content, format=ending, dpi=300, metadata=metadata)
            files[f"associations.{ending}"] = content.getvalue()
    return files
