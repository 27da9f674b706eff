"""Turns Python's cases into a config's. An image in memory gets a made-up path."""

import datetime
import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from chasm._images import Image, is_in_memory, is_path, kind_of
from chasm.errors import UsageError

CaseList: TypeAlias = Iterable[Mapping[str, Any]] | pd.DataFrame | str | os.PathLike[str]

EXAMPLE = 'as in [{"id": "p01", "image": image, "mask": mask}], a DataFrame, or a table\'s path'


class Cases:
    def __init__(self, cases: CaseList | None = None, spacing: Any = None) -> None:
        self.images: dict[str, Image] = {}
        self.roles: dict[str, str] = {}
        self.spacing = spacing
        self.own_spacings: dict[str, Any] = {}
        self.order: list[str] | None = None
        self.frame: pd.DataFrame | None = None
        self.value: Any = None
        if is_path(cases):
            self.value = os.fsdecode(cases)  # type: ignore[arg-type]
        elif isinstance(cases, pd.DataFrame):
            self.value = {"table": self._table(cases)}
        elif isinstance(cases, Iterable) and not kind_of(cases):
            listed = [cases] if isinstance(cases, Mapping) else cases
            self.value = [self._entry(case) for case in listed]
            self.order = [case.get("id") for case in self.value]
        elif cases is not None:
            raise UsageError(f"cases must be a list of dicts, {EXAMPLE}")

    @classmethod
    def single(cls, image: Image, mask: Image, **keys: Any) -> "Cases":
        given = {key: value for key, value in keys.items() if value is not None}
        if isinstance(image, Mapping) and mask is None and {"image", "images"} & image.keys():
            return cls([{"id": "case", **image, **given}])
        return cls([{"id": "case", "image": image, "mask": mask, **given}])

    def path_of(self, image: Image, role: str) -> str | None:
        if image is None or is_path(image):
            return image if image is None else os.fsdecode(image)
        path = f"in-memory:{len(self.images)}.nii"
        self.images[path], self.roles[path] = image, role
        return path

    def _entry(self, case: object) -> dict[str, Any]:
        if not isinstance(case, Mapping):
            raise UsageError(f"a case is {type(case).__name__}; give a list of dicts, {EXAMPLE}")
        entry = dict(case)
        if isinstance(entry.get("id"), int | np.integer):
            entry["id"] = str(entry["id"])
        if (spacing := entry.pop("spacing", None)) is not None:
            self.own_spacings[str(entry.get("id"))] = spacing
        if isinstance(entry.get("image"), Mapping) and "images" not in entry:
            entry["images"] = entry.pop("image")
        if isinstance(channels := entry.get("images"), Mapping):
            entry["images"] = {name: self.path_of(own, name) for name, own in channels.items()}
        for key, value in entry.items():
            if key in ("image", "mask") or is_in_memory(value):
                entry[key] = self.path_of(value, f"the {key}")
            elif isinstance(value, datetime.time | datetime.date):
                entry[key] = value.isoformat()
        return entry

    def _table(self, frame: pd.DataFrame) -> str:
        """The program's parser reads it, so that a column means what it does in a cohort table."""
        self.frame = frame.reset_index() if frame.index.name == "id" not in frame else frame
        columns: dict[str, list[Any]] = {}
        for name, cells in self.frame.items():
            if str(name) in columns:
                raise UsageError(f'the column "{name}" appears twice; remove one')
            columns[str(name)] = list(cells.astype(object).where(cells.notna(), None))
        for name in {"image", "images"} & columns.keys():
            if any(isinstance(cell, Mapping) for cell in columns[name]):
                channels = [cell if isinstance(cell, Mapping) else {} for cell in columns.pop(name)]
                for channel in dict.fromkeys(key for own in channels for key in own):
                    columns[f"image_{channel}"] = [own.get(channel) for own in channels]
        ids = next((own for name, own in columns.items() if name.strip().lower() == "id"), [])
        self.order = [str(own).strip() for own in ids]
        self.own_spacings = dict(zip(self.order, columns.pop("spacing", []), strict=False))
        texts = {name: [self._cell(cell, name) for cell in own] for name, own in columns.items()}
        return str(pd.DataFrame(texts, dtype=object).to_csv(index=False))

    def _cell(self, cell: Any, column: str) -> Any:
        name = column.strip().lower()
        if name in ("label", "reference_label") and np.ndim(cell) == 1:
            return "|".join(map(str, cell))
        if is_in_memory(cell) and (name.startswith("image") or "mask" in name):
            return self.path_of(cell, name[6:] if name.startswith("image_") else f"the {name}")
        return os.fsdecode(cell) if is_path(cell) else cell

    def spacing_of(self, case: str) -> Any:
        own = self.own_spacings.get(case)
        return self.spacing if own is None else own
