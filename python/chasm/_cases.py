"""Turns Python's cases into a config's. An image in memory gets a made-up path."""

import datetime
import os
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from chasm._images import Image, is_channels, is_in_memory, is_path, library_of
from chasm.errors import UsageError

CaseList: TypeAlias = Iterable[Mapping[str, Any]] | pd.DataFrame | str | os.PathLike[str]

EXAMPLE = 'as in [{"id": "p01", "image": image, "mask": mask}], a DataFrame, or a table\'s path'
TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".tab", ".xlsx", ".xls")


class Cases:
    def __init__(self, cases: CaseList | None = None, spacing: Any = None) -> None:
        self.images: dict[str, Image] = {}
        self.roles: dict[str, str] = {}
        self.spacing = spacing
        self.own_spacings: dict[str, Any] = {}
        # The ids that were given, by the distinct ones that stand for them.
        self.repeated: dict[str, str] = {}
        self._first_images: dict[str, Any] = {}
        self.frame: pd.DataFrame | None = None

        self.value: Any = None
        if is_path(cases):
            self.value = os.fsdecode(cases)  # type: ignore[arg-type]
        elif isinstance(cases, pd.DataFrame):
            self.value = {"table": self._table(cases)}
        elif isinstance(cases, Iterable) and not library_of(cases):
            listed = [cases] if isinstance(cases, Mapping) else cases
            self.value = [self._entry(case, number) for number, case in enumerate(listed, 1)]
        elif cases is not None:
            raise UsageError(f"cases must be a list of dicts, {EXAMPLE}")

    @classmethod
    def single(cls, image: Image, mask: Image, **keys: Any) -> "Cases":
        given = {key: value for key, value in keys.items() if value is not None}
        if is_channels(image) and mask is None and {"image", "images"} & image.keys():
            return cls([{"id": "case", **image, **given}])
        return cls([{"id": "case", "image": image, "mask": mask, **given}])

    @classmethod
    def to_train(cls, cases: Image, mask: Image, spacing: Any) -> "Cases":
        """A cohort, or one image with its mask, where scikit-learn would pass the outcomes."""
        is_mask = is_path(mask) or (is_in_memory(mask) and np.ndim(mask) != 1)
        if isinstance(cases, Mapping):
            is_one = not {"image", "images"} & cases.keys()
        elif is_path(cases):
            is_one = is_mask or not os.fsdecode(cases).lower().endswith(TABLE_ENDINGS)
        else:
            is_one = is_in_memory(cases) and not isinstance(cases, pd.DataFrame)
        return cls.single(cases, mask, spacing=spacing) if is_one else cls(cases, spacing)

    def is_same(self, other: "Cases") -> bool:
        """Whether it has the same fields, and the very same images."""

        def content(own: Cases) -> str:
            return repr((own.value, own.spacing, own.own_spacings, [*map(id, own.images.values())]))

        return content(self) == content(other)

    def path_of(self, image: Image, role: str) -> str | None:
        if image is None or is_path(image):
            return image if image is None else os.fsdecode(image)
        path = f"in-memory:{len(self.images)}.nii"
        self.images[path], self.roles[path] = image, role
        return path

    def _entry(self, case: object, number: int) -> dict[str, Any]:
        if not isinstance(case, Mapping):
            raise UsageError(f"a case is {type(case).__name__}; give a list of dicts, {EXAMPLE}")
        entry = {"id": number, **case}
        if isinstance(entry.get("id"), int | np.integer | str):
            entry["id"] = self._distinct(str(entry["id"]), entry.get("image", entry.get("images")))
        if (spacing := entry.pop("spacing", None)) is not None:
            self.own_spacings[str(entry.get("id"))] = spacing
        if is_channels(entry.get("image")) and "images" not in entry:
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
            if any(is_channels(cell) for cell in columns[name]):
                channels = [cell if is_channels(cell) else {} for cell in columns.pop(name)]
                for channel in dict.fromkeys(key for own in channels for key in own):
                    columns[f"image_{channel}"] = [own.get(channel) for own in channels]
        images = [own for name, own in columns.items() if name.strip().lower().startswith("image")]
        spacings = columns.pop("spacing", [])
        id_column = next((name for name in columns if name.strip().lower() == "id"), None)
        if id_column is None and any(map(is_in_memory, chain(*images))):
            id_column, columns["id"] = "id", [str(own) for own in self.frame.index]
        if id_column is not None:
            ids = columns[id_column] = [
                own if own is None else self._distinct(str(own).strip(), images and images[0][row])
                for row, own in enumerate(columns[id_column])
            ]
            self.own_spacings = dict(zip(ids, spacings, strict=False))
        texts = {name: [self._cell(cell, name) for cell in own] for name, own in columns.items()}
        return str(pd.DataFrame(texts, dtype=object).to_csv(index=False))

    def _cell(self, cell: Any, column: str) -> Any:
        name = column.strip().lower()
        if name in ("label", "reference_label") and np.ndim(cell) == 1:
            return "|".join(map(str, cell))
        if name.startswith("times_s") and np.ndim(cell) == 1:
            return " ".join(repr(float(time)) for time in cell)
        # In any column, so that a mask under another name is refused as its path would be.
        if is_in_memory(cell):
            return self.path_of(cell, name[6:] if name.startswith("image_") else f"the {name}")
        return os.fsdecode(cell) if is_path(cell) else cell

    def _distinct(self, given: str, image: Any) -> str:
        """A bootstrap draws one case several times. Two cases with one id stay an error."""
        if given not in self._first_images:
            self._first_images[given] = image
            return given
        first = self._first_images[given]
        if first is not image and not (is_path(first) and is_path(image) and first == image):
            return given
        own = f"{given} (draw {len(self.repeated) + 2})"
        self.repeated[own] = given
        return own

    def spacing_of(self, case: str) -> Any:
        own = self.own_spacings.get(case)
        return self.spacing if own is None else own
