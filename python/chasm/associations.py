"""What `Study.associate` finds."""

from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Associations(pd.DataFrame):
    """The rows of ``associations.csv``, as a DataFrame.

    Attributes
    ----------
    verdict : list of str
        What the figures allow, in plain sentences.
    sites : DataFrame or None
        ``sites.csv``.
    figure : matplotlib.figure.Figure or None
    """

    _metadata = ["verdict", "sites", "figure"]  # noqa: RUF012
    verdict: list[str]
    sites: pd.DataFrame | None
    figure: "Figure | None"
