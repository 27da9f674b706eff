"""Whether the columns, or the outcome, differ between sites or scanners."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from lifelines.statistics import multivariate_logrank_test
from scipy import stats

from chasm._outcomes.cohort import Outcome
from chasm._outcomes.measures import adjusted


def site_table(
    columns: pd.DataFrame, sites: "pd.Series[str]", tested: Collection[str]
) -> pd.DataFrame:
    """sites.csv. The `tested` columns are corrected apart, so that hundreds do not hide them."""
    rows = []
    for name, cells in columns.loc[sites.index].items():
        values = cells.dropna()
        groups = [own for _, own in values.groupby(sites)]
        if len(groups) > 1 and len(values) > len(groups) and values.nunique() > 1:
            statistic, p = stats.kruskal(*groups)
            rows.append([name, len(values), len(groups), statistic / (len(values) - 1), p])
    table = pd.DataFrame(rows, columns=["column", "cases", "sites", "epsilon_squared", "p"])
    is_tested = table["column"].isin(tested)
    parts = [table[is_tested], table[~is_tested]]
    return pd.concat(
        [part.assign(p_adjusted=adjusted(part["p"])) for part in parts if len(part)]
        or [table.assign(p_adjusted=np.nan)],
        ignore_index=True,
    )


def outcome_against_site(outcome: Outcome, sites: "pd.Series[str]") -> float:
    """The p of a chi-square or a log-rank test."""
    own = outcome.of(outcome.happened.index.intersection(sites.index))
    sites = sites[own.happened.index]
    if sites.nunique() < 2 or not own.can_be_tested():
        return np.nan
    if own.time is None:
        return float(stats.chi2_contingency(pd.crosstab(sites, own.happened)).pvalue)
    return float(multivariate_logrank_test(own.time, sites, own.happened).p_value)
