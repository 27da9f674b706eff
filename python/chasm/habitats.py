"""Finds habitats in a cohort, and describes them."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from chasm._call import Call
from chasm._cases import CaseList, Cases
from chasm._estimator import Estimator
from chasm._images import Image
from chasm._native import core
from chasm._settings import Settings, differences, json_of, nested
from chasm._tables import optional_table, profile_of, read_csv, table_of
from chasm.errors import UsageError
from chasm.features import Label
from chasm.result import Result
from chasm.stability import Stability


class ModelFile:
    """A model.h5 in memory, which pickles as its bytes."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.model = core.read_model(content)
        self.facts = self.model.facts()

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return ModelFile, (self.content,)

    @cached_property
    def counts(self) -> pd.DataFrame:
        with Call(Cases(), False) as call:
            return read_csv(self.model.counts(call))


class Habitats(Estimator):
    """Habitats that are shared by a cohort, as ``chasm run`` finds them.

    Parameters
    ----------
    n_habitats : int or "auto", optional
        By default the recipe's: "adaptive" counts them, and most others take three.
    recipe : str, optional
        Starting values for the config keys. By default "adaptive"; but "plain" with ``features``
        or ``haralick``, "thresholds" with that method, and "coherent" with another method or
        scaling.
    random_state : int or numpy.random.RandomState, optional
        The key ``seed``, which is 0 by default. A RandomState gives a new one to each `fit`.
    progress : bool, optional
        By default, long work shows a bar in a terminal or a notebook.
    **settings
        Config keys, such as ``som={"epochs": 50}`` or ``threads=4``.

    Attributes
    ----------
    n_habitats_ : int
    verdict_ : "one", "distinct", "continuum", "unknown", or None
        What the recipe "adaptive" finds in the images: one tissue, distinct ones or a continuum.
    features_ : list of str
        The feature maps that it was trained on.
    table_ : DataFrame
        The rows of ``habitats.csv`` for the cases of `fit`, test cases too.
    changes_, curves_ : DataFrame or None
        ``changes.csv`` with ``study.visit``, and ``curves.csv`` with a kinetic map.
    registration_ : dict
        Each training case's `Result.registration`.
    warnings_ : list of str
        Those of `fit`. These five are about patients, so a pickle and a ``model.h5`` lack them.
    """

    def __init__(
        self,
        n_habitats: int | str | None = None,
        recipe: str | None = None,
        *,
        random_state: int | np.random.RandomState | None = None,
        progress: bool | None = None,
        **settings: Any,
    ) -> None:
        self.n_habitats = n_habitats
        self.recipe = recipe
        self.random_state = random_state
        self.progress = progress
        self._settings = settings

    def fit(
        self, cases: CaseList | Image, y: object = None, *, spacing: Sequence[float] | None = None
    ) -> "Habitats":
        """Train on a cohort, or as ``fit(image, mask)`` on one case.

        Parameters
        ----------
        cases : list of dicts, DataFrame, or a cohort table's path
            Each has an "id", an "image" or a dict of "images", and perhaps a "mask", a "label" and
            a "spacing". A table's channels are columns such as "image_ct".
        y
            The mask of one image. Beside a cohort it is ignored.
        spacing : (z, y, x), optional
            The voxel size in mm of arrays whose case gives none.
        """
        with Call(Cases.to_train(cases, y, spacing), self.progress, measures=True) as call:
            config = self._config()
            if isinstance(self.random_state, np.random.RandomState):
                config["seed"] = int(self.random_state.randint(2**31 - 1))
            content, legend, methods = core.fit(call.text(config), call)
            self._adopt(content)
            self._methods = methods
            self.table_ = table_of(legend, call.cases)
            self.changes_ = optional_table(legend["changes"])
            self.curves_ = optional_table(legend["curves"])
            self.registration_ = {row["id"]: row["registration"] for row in legend["cases"]}
            self.warnings_ = list(call.warnings)
            self._cases = call.cases
        return self

    def predict(
        self,
        image: Image,
        mask: Image = None,
        *,
        spacing: Sequence[float] | None = None,
        label: Label = None,
        **keys: Any,
    ) -> Result:
        """Label one case, as ``chasm apply`` does.

        Parameters
        ----------
        image : array, SimpleITK or nibabel image, path, or a dict of them by channel
            Or a whole case, as `fit` takes it.
        mask, spacing, label
            As for `chasm.feature_maps`.
        **keys
            A case's other keys, such as ``id``, ``series`` and ``volume``.
        """
        cases = Cases.single(image, mask, spacing=spacing, label=label, **keys)
        with self._call(cases) as call:
            return Result(call, *self._file.model.predict(call.text(self._config()), call))

    def transform(self, cases: CaseList, *, spacing: Sequence[float] | None = None) -> pd.DataFrame:
        """Label cases, and return the computed columns of ``habitats.csv``.

        The rows are in the order given, with the ids as their index. No column of the cases comes
        along, so a later step of a pipeline cannot see the outcome. After
        ``set_output(transform="pandas")``, a DataFrame's own index is kept instead.
        """
        given = Cases(cases, spacing)
        return self._computed(table_of(self._label(given), given), cases)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Return the names of `transform`'s columns."""
        return np.array(self._columns(), dtype=object)

    def fit_transform(
        self, cases: CaseList, y: object = None, *, spacing: Sequence[float] | None = None
    ) -> pd.DataFrame:
        """`fit`, then `transform`, with each case's features computed once."""
        return self._computed(self.fit(cases, spacing=spacing).table_, cases)

    def profile(
        self, cases: CaseList | None = None, *, spacing: Sequence[float] | None = None
    ) -> pd.DataFrame:
        """Return a row for each habitat, with each channel's values in its own unit.

        Each value is the median over the cases that have the habitat, and "share" is the mean over
        all. The cases are those of the training, unless others are given.
        """
        if cases is not None:
            return profile_of(self._label(Cases(cases, spacing)))
        legend = self._legend()
        if legend["profile"]:
            return profile_of(legend)
        if self._profile is None:
            raise UsageError(
                "this model.h5 holds no profile; call profile(cases), or take the model of "
                "chasm.open(results)"
            )
        return self._profile.copy()

    def stability(
        self, cases: CaseList | None = None, *, spacing: Sequence[float] | None = None
    ) -> Stability:
        """Repeat the study on perturbed images, as ``chasm stability`` does.

        With the cases of `fit`, which are the default, each repeat trains anew. With others, this
        model labels them. The keys under ``stability`` choose the repeats.
        """
        own = self._given(cases, spacing)
        with self._call(own) as call:
            text = call.text(self._config())
            fields = self._file.model.stability(text, self._is_own(own), call)
        found = Stability(fields)
        self._stability = (own, found)
        if self._is_own(own):
            self._methods = fields["methods"]
        return found

    def report(
        self,
        path: str | os.PathLike[str],
        cases: CaseList | None = None,
        *,
        spacing: Sequence[float] | None = None,
    ) -> Path:
        """Write ``report.html`` for the cases of `fit` or for others, and return its path.

        It shows the last `stability`, if that was of the same cases.
        """
        own, path = self._given(cases, spacing), Path(path).expanduser()
        measured, summary = getattr(self, "_stability", (None, None))
        stability = json_of(dict(summary or {}) if measured is own else None)
        with self._call(own) as call:
            text = call.text(self._config())
            self._file.model.report(text, self._is_own(own), path, stability, call)
        return path

    @property
    def methods_(self) -> str:
        """A methods section for a paper, with its references; after `stability`, with that too."""
        with self._call(Cases()) as call:
            own: str = getattr(self, "_methods", "")
            return own or self._file.model.methods(call.text(self._config()))

    @property
    def counts_(self) -> pd.DataFrame:
        """The evidence for each number of habitats: the rows of ``habitat_counts.csv``."""
        self._require_fit()
        return self._file.counts.copy()

    @property
    def cuts_(self) -> dict[str, list[float]]:
        """With the method "thresholds": where each channel is cut, in its unit."""
        self._require_fit()
        pairs = zip(self._legend()["channels"], self._file.model.cuts(), strict=True)
        return {name or "image": cuts for name, cuts in pairs if cuts}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the program's own ``model.h5``, for `load` and ``chasm apply``."""
        self._require_fit()
        with Call(Cases(), False) as call:
            content = self._file.model.content(call.text(self._config()))
        core.write_file(Path(path).expanduser(), content)

    @classmethod
    def load(cls, path: str | os.PathLike[str], **settings: Any) -> "Habitats":
        """Read a ``model.h5``. Its settings become the parameters.

        `settings` are keys that no model fixes, such as ``threads`` or ``clustering.names``.
        """
        loaded = cls(progress=settings.pop("progress", None))
        loaded._adopt(core.open_model(Path(path).expanduser()))
        with Call(Cases(), False) as call:
            stored = loaded._file.model.settings(call.text(nested(settings)))
        recipe = loaded.recipe = stored["recipe"]
        for key in ("recipe", "output", "cases", "channel_order"):
            stored.pop(key, None)
        channels = stored.pop("channels", None) or {}
        changes = differences(stored, core.recipes()[recipe])
        own = {name: differences(keys, stored) for name, keys in channels.items()}
        loaded._settings = changes | differences({"channels": own}, {"channels": {}})
        return loaded

    def __getstate__(self) -> dict[str, Any]:
        tables = ("table_", "changes_", "curves_")
        of_patients = (*tables, "registration_", "warnings_", "_cases", "_stability")
        return {name: value for name, value in vars(self).items() if name not in of_patients}

    def _config(self) -> Settings:
        is_drawn = isinstance(self.random_state, np.random.RandomState)
        return nested(
            self._settings,
            recipe=("recipe", self.recipe),
            n_habitats=("clustering.habitats", self.n_habitats),
            random_state=("seed", None if is_drawn else self.random_state),
        )

    def _computed(self, table: pd.DataFrame, cases: CaseList) -> pd.DataFrame:
        """What a classifier may see: no id, and nothing that came with the cases."""
        keeps_index = isinstance(cases, pd.DataFrame) and self._joins_by_index()
        return (table if keeps_index else table.set_index("id"))[self._columns()]

    def _legend(self) -> dict[str, Any]:
        with self._call(Cases()) as call:
            return self._file.model.legend(call.text(self._config()))

    def _columns(self) -> list[str]:
        return list(self._legend()["whole"])

    def _adopt(self, content: bytes) -> None:
        self._file = ModelFile(content)
        vars(self).pop("_stability", None)
        self._methods = ""
        # Only for a model.h5 that has none.
        self._profile: pd.DataFrame | None = None
        self.n_habitats_: int = self._file.facts["habitats"]
        self.verdict_: str | None = self._file.facts["verdict"]
        self.features_: list[str] = self._file.facts["features"]

    def _given(self, cases: CaseList | None, spacing: Sequence[float] | None) -> Cases:
        self._require_fit()
        own: Cases | None = getattr(self, "_cases", None)
        if cases is None:
            if own is None:
                raise UsageError("a model that was loaded or unpickled has no cases; give them")
            return own
        given = Cases(cases, spacing)
        known = (own, getattr(self, "_stability", [None])[0])
        return next((other for other in known if other and other.is_same(given)), given)

    def _is_own(self, cases: Cases) -> bool:
        return cases is getattr(self, "_cases", None)

    def _call(self, cases: Cases) -> Call:
        self._require_fit()
        flat = self._file.facts["spacings"]
        spacings = [flat[start : start + 3][::-1] for start in range(0, len(flat), 3)]
        return Call(cases, self.progress, measures=True, trained_spacings=spacings)

    def _label(self, cases: Cases) -> dict[str, Any]:
        with self._call(cases) as call:
            return self._file.model.label(call.text(self._config()), call)


def describe(
    labels: Image,
    image: Image,
    mask: Image = None,
    *,
    n_habitats: int | None = None,
    recipe: str = "coherent",
    spacing: Sequence[float] | None = None,
    label: Label = None,
    progress: bool | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Return the row of ``habitats.csv`` for habitats from any tool.

    Parameters
    ----------
    labels : array, SimpleITK or nibabel image, or path
        Habitats from 1, and 0 outside.
    mask : optional
        Without it, the labelled voxels are the region.
    n_habitats : int, optional
        Gives all cases the same columns. By default, the highest label.
    recipe : str
        With `settings`, it sets the preprocessing and the gray levels of region features.

    The others are those of `chasm.feature_maps`.
    """
    cases = Cases.single(image, mask, spacing=spacing, label=label)
    config = nested({"recipe": recipe, **settings}, n_habitats=("clustering.habitats", n_habitats))
    with Call(cases, progress, measures=True) as call:
        legend = core.describe(call.text(config), cases.path_of(labels, "the labels") or "", call)
    return table_of(legend, cases)
