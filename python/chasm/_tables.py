"""The library's rows as DataFrames."""

from typing import Any

import numpy as np
import pandas as pd

from chasm._cases import Cases

Fields = dict[str, Any]


def frame_of(rows: list[Fields], legend: Fields, part: str) -> pd.DataFrame:
    """habitats.csv for the part "whole", and lesions.csv for "lesions"."""
    keys, values = [], []
    for case in rows:
        carried = zip(legend["carried_as"], case["carried"], strict=True)
        texts = {name: cell or None for name, cell in carried}
        for number, cells in enumerate([case[part]] if part == "whole" else case[part], 1):
            keys.append(
                {"id": case["id"], **({} if part == "whole" else {"lesion": number}), **texts}
            )
            values.append({name: np.nan if value in (None, "") else value for name, value in cells})
    start = pd.DataFrame(keys)
    for name in legend["carried_as"]:
        start[name] = numbers_if_plain(start[name])
    return pd.concat([start, pd.DataFrame(values)], axis=1)


def numbers_if_plain(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """A code such as 0012, or one of more digits than a float has, stays text."""
    if cells.dropna().astype(str).str.fullmatch(r"[-+]?0\d.*|\+\d+|-?\d{16,}").any():
        return cells
    try:
        return pd.to_numeric(cells)
    except ValueError:
        return cells


def table_of(rows: list[Fields], legend: Fields, cases: Cases) -> pd.DataFrame:
    """In the order of the cases, which scikit-learn expects, and with a DataFrame's own cells."""
    table = frame_of(sorted(rows, key=lambda case: case["position"]), legend, "whole")
    table["id"] = [cases.repeated.get(own, own) for own in table["id"]]
    if cases.frame is not None:
        table.index = cases.frame.index
        columns = {str(name).strip(): cells for name, cells in cases.frame.items()}
        for name, shown in [
            ("id", "id"),
            *zip(legend["carried"], legend["carried_as"], strict=True),
        ]:
            if name in columns:
                table[shown] = columns[name].array
    return table


def training_rows(table: pd.DataFrame, config: Fields) -> pd.DataFrame:
    split = str((config.get("study") or {}).get("split") or "").lower()
    for name in table.columns:
        if split and str(name).lower() == split:
            return table[~table[name].astype(str).str.strip().str.lower().str.startswith("test")]
    return table


def profile_of(table: pd.DataFrame, legend: Fields) -> pd.DataFrame:
    rows = []
    for habitat, name in enumerate(legend["names"], 1):
        voxels = table[f"h{habitat}_voxels"]
        row = {
            "name": name or f"habitat {habitat}",
            "cases": int((voxels > 0).sum()),
            "share": table[f"h{habitat}_share"].mean(),
        }
        for channel, unit in zip(legend["channels"], legend["units"], strict=True):
            start = f"{channel}_" if channel else ""
            for figure in ("median", "p10", "p90", "mean", "sd"):
                row[start + figure] = table[f"h{habitat}_{start}{figure}"].dropna().median()
            row[start + "unit"] = unit
        rows.append(row)
    return pd.DataFrame(rows, index=pd.RangeIndex(1, len(rows) + 1, name="habitat"))
