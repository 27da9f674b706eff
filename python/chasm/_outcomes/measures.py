"""How well one column orders the patients, by the tests of SciPy, statsmodels and lifelines."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from lifelines.utils import concordance_index
from numpy.typing import NDArray
from scipy import stats
from statsmodels.api import GLM, PHReg, families
from statsmodels.stats.multitest import multipletests

from chasm._outcomes.cohort import Outcome

Numbers = NDArray[Any]
RESAMPLES = 1000


@dataclass
class Estimate:
    value: float
    resampled: Numbers
    """The same patients give the same draws, so two estimates can be subtracted."""

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.resampled - other.resampled)

    def interval(self) -> list[float]:
        return list(np.nanpercentile(self.resampled, [2.5, 97.5]))


def auc(with_event: Numbers, without: Numbers, axis: int = -1) -> Any:
    pairs = with_event.shape[axis] * without.shape[axis]
    return stats.mannwhitneyu(with_event, without, axis=axis, method="asymptotic")[0] / pairs


def c_index(risk: Numbers, time: Numbers, happened: Numbers) -> float:
    try:
        return float(concordance_index(time, -risk, happened))
    except ZeroDivisionError:
        return np.nan


def samples_of(risk: "pd.Series[float]", outcome: Outcome) -> tuple[Numbers, ...]:
    values, happened = risk.to_numpy(), outcome.happened.to_numpy()
    if outcome.time is None:
        return values[happened], values[~happened]
    return values, outcome.time.to_numpy(), happened


def concordance(risk: "pd.Series[float]", outcome: Outcome) -> float:
    """The AUC or Harrell's C, if higher values go with the event."""
    samples = samples_of(risk, outcome)
    return float(auc(samples[0], samples[1]) if outcome.time is None else c_index(*samples))


def estimate(risk: "pd.Series[float]", outcome: Outcome) -> Estimate:
    is_binary = outcome.time is None
    draws = stats.bootstrap(
        samples_of(risk, outcome),
        auc if is_binary else c_index,
        n_resamples=RESAMPLES,
        vectorized=is_binary,
        paired=not is_binary,
        method="percentile",
        rng=0,
    )
    return Estimate(concordance(risk, outcome), draws.bootstrap_distribution)


def p_value(
    risk: "pd.Series[float]", outcome: Outcome, beside: "pd.Series[float] | None" = None
) -> float:
    """Mann-Whitney's test, or a score test on the ranks in a logistic or a Cox model.

    A score test fits only `beside`, so it also holds where `risk` parts the groups wholly.
    """
    ranks = stats.zscore(stats.rankdata([risk] if beside is None else [beside, risk], axis=1), 1).T
    if not np.isfinite(ranks).all() or np.linalg.matrix_rank(ranks) < ranks.shape[1]:
        return 1
    if outcome.time is None and beside is None:
        return float(stats.mannwhitneyu(*samples_of(risk, outcome)).pvalue)
    happened = outcome.happened.to_numpy(float)
    try:
        if outcome.time is None:
            known = np.column_stack([np.ones(len(ranks)), ranks[:, 0]])
            fitted = GLM(happened, known, families.Binomial()).fit()
            return float(np.ravel(fitted.score_test(ranks[:, 1:])[1])[0])
        time = outcome.time.to_numpy()
        slopes = [] if beside is None else PHReg(time, ranks[:, :1], happened).fit().params
        model, without = PHReg(time, ranks, happened), np.array([*slopes, 0.0])
        score = model.score(without)
        return float(stats.chi2.sf(score @ np.linalg.solve(-model.hessian(without), score), 1))
    except (np.linalg.LinAlgError, ValueError):
        return np.nan


def adjusted(p_values: "pd.Series[float]") -> "pd.Series[float]":
    """By Holm's method, which holds however the columns depend on each other."""
    known = p_values.dropna()
    values = multipletests(known, method="holm")[1] if len(known) else []
    return pd.Series(values, known.index, float).reindex(p_values.index)
