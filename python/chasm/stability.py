"""What repeats of a study show."""

from typing import Any

import pandas as pd

from chasm._tables import read_csv


class Stability(dict[str, Any]):
    """The content of ``stability/summary.json``, with the tables that go with it.

    Attributes
    ----------
    verdict : list of str
        What the figures allow, in plain sentences.
    cases, features, columns : DataFrame
        ``stability/cases.csv``, ``stability/features.csv`` and ``columns.csv``.
    """

    def __init__(self, found: dict[str, Any]) -> None:
        super().__init__(found["summary"])
        self.verdict: list[str] = self["verdict"]
        self.cases: pd.DataFrame = read_csv(found["cases"], "id")
        self.features: pd.DataFrame = read_csv(found["features"], "feature")
        self.columns: pd.DataFrame = read_csv(found["columns"], "column")

    def __repr__(self) -> str:
        return "\n".join(self.verdict)
