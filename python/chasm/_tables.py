"""The library's rows as DataFrames."""

import io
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
        for number, cells in enumerate(case[part], 1):
            keys.append(
                {"id": case["id"], **({} if part == "whole" else {"lesion": number}), **texts}
            )
            values.append([np.nan if value is None else value for value in cells])
    parts = [pd.DataFrame(keys), pd.DataFrame(values, columns=legend[part])]
    for name in legend["carried_as"]:
        parts[0][name] = numbers_if_plain(parts[0][name])
    if part == "whole":
        if any(case["verdict"] for case in rows):
            parts.append(pd.DataFrame({"verdict": [case["verdict"] for case in rows]}))
        parts.append(pd.DataFrame({"accepted": [case["accepted"] or np.nan for case in rows]}))
    return pd.concat(parts, axis=1)


def numbers_if_plain(cells: "pd.Series[Any]") -> "pd.Series[Any]":
    """A code such as 0012, or one of more digits than a float has, stays text."""
    if cells.dropna().astype(str).str.fullmatch(r"[-+]?0\d.*|\+\d+|-?\d{16,}").any():
        return cells
    try:
        return pd.to_numeric(cells)
    except ValueError:
        return cells


def table_of(legend: Fields, cases: Cases) -> pd.DataFrame:
    """In the order of the cases, which scikit-learn expects, and with a DataFrame's own cells."""
    table = frame_of(sorted(legend["cases"], key=lambda case: case["position"]), legend, "whole")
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


def profile_of(legend: Fields) -> pd.DataFrame:
    rows: list[Fields] = []
    for name, own in zip(legend["names"], legend["profile"], strict=True):
        row = {
            "name": name or f"habitat {len(rows) + 1}",
            "cases": own["cases"],
            "share": own["share"],
        }
        for channel, unit, values in zip(
            legend["channels"], legend["units"], own["values"], strict=True
        ):
            start = f"{channel}_" if channel else ""
            for figure in ("median", "p10", "p90", "mean", "sd"):
                row[start + figure] = np.nan if values[figure] is None else values[figure]
            row[start + "unit"] = unit
        rows.append(row)
    return pd.DataFrame(rows, index=pd.RangeIndex(1, len(rows) + 1, name="habitat"))


def optional_table(text: str) -> pd.DataFrame | None:
    return read_csv(text) if text else None


def read_csv(text: str, index: str | None = None) -> pd.DataFrame:
    cells = pd.read_csv(io.StringIO(text), dtype=object)
    table = pd.read_csv(io.StringIO(text), dtype={"id": str, "first_id": str, "patient": str})
    # pandas' parser may miss a number's last bit, and Python's does not.
    for name in table.select_dtypes(float):
        table[name] = cells[name].astype(float)
    return table if index is None else table.set_index(index)
