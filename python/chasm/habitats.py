"""Finds habitats in a cohort, and describes them."""

import io
import os
import tempfile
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
from chasm._tables import profile_of, table_of, training_rows
from chasm.errors import UsageError
from chasm.features import Label
from chasm.result import Result


class ModelFile:
    """A model.h5 in memory, which pickles as its bytes."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "model.h5")).write_bytes(content)
            self.model = core.read_model(path)
        self.facts = self.model.facts()

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return ModelFile, (self.content,)

    @cached_property
    def counts(self) -> pd.DataFrame:
        # pandas' own parser of numbers may miss the last bit.
        cells = pd.read_csv(io.StringIO(self.model.counts()), dtype=object)
        return cells.astype(float).astype({"habitats": int})


class Habitats(Estimator):
    """Habitats that are shared by a cohort, as ``chasm run`` finds them.

    Parameters
    ----------
    n_habitats : int or "auto", optional
        By default the recipe's: three for "coherent".
    recipe : str
        Starting values for the config keys.
    random_state : int or numpy.random.RandomState, optional
        The key ``seed``, which is 0 by default. A RandomState gives a new one to each `fit`.
    progress : bool, optional
        By default, long work shows a bar in a terminal or a notebook.
    **settings
        Config keys, such as ``som={"epochs": 50}`` or ``threads=4``.

    Attributes
    ----------
    n_habitats_ : int
    features_ : list of str
        The feature maps that it was trained on.
    table_ : DataFrame
        The rows of ``habitats.csv`` for the cases of `fit`, test cases too.
    registration_ : dict
        Each training case's `Result.registration`.
    warnings_ : list of str
        Those of `fit`. These three are about patients, so a pickle and a ``model.h5`` lack them.
    """

    def __init__(
        self,
        n_habitats: int | str | None = None,
        recipe: str = "coherent",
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
        self, cases: CaseList, y: object = None, *, spacing: Sequence[float] | None = None
    ) -> "Habitats":
        """Train on a cohort.

        Parameters
        ----------
        cases : list of dicts, DataFrame, or a cohort table's path
            Each has an "id", an "image" or a dict of "images", and perhaps a "mask", a "label" and
            a "spacing". A table's channels are columns such as "image_ct".
        y
            Ignored.
        spacing : (z, y, x), optional
            The voxel size in mm of arrays whose case gives none.
        """
        with (
            tempfile.TemporaryDirectory() as folder,
            Call(Cases(cases, spacing), self.progress, measures=True) as call,
        ):
            config = self._config()
            if isinstance(self.random_state, np.random.RandomState):
                config["seed"] = int(self.random_state.randint(2**31 - 1))
            legend = core.fit(call.text(config), Path(folder, "model.h5"), call)
            self._adopt(Path(folder, "model.h5"))
            self.table_ = table_of(call.rows, legend, call.cases)
            self.registration_ = {row["id"]: row["registration"] for row in call.rows}
            self.warnings_ = list(call.warnings)
            self._profile: pd.DataFrame | None = profile_of(
                training_rows(self.table_, config), legend
            )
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
        return Result(*self._label(cases, whole=True))

    def transform(self, cases: CaseList, *, spacing: Sequence[float] | None = None) -> pd.DataFrame:
        """Label cases, and return the computed columns of ``habitats.csv``.

        The rows are in the order given, with the ids as their index. No column of the cases comes
        along, so a later step of a pipeline cannot see the outcome. After
        ``set_output(transform="pandas")``, a DataFrame's own index is kept instead.
        """
        call, legend = self._label(Cases(cases, spacing), whole=False)
        return self._computed(table_of(call.rows, legend, call.cases), cases)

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
        self._require_fit()
        if cases is not None:
            call, legend = self._label(Cases(cases, spacing), whole=False)
            return profile_of(table_of(call.rows, legend, call.cases), legend)
        if self._profile is None:
            raise UsageError(
                "a model.h5 holds no case's profile; call profile(cases), or take the model of "
                "chasm.open(results)"
            )
        return self._profile.copy()

    @property
    def counts_(self) -> pd.DataFrame:
        """The evidence for each number of habitats: the rows of ``habitat_counts.csv``."""
        self._require_fit()
        return self._file.counts.copy()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the program's own ``model.h5``, for `load` and ``chasm apply``."""
        self._require_fit()
        core.write_file(Path(path).expanduser(), self._file.content)

    @classmethod
    def load(cls, path: str | os.PathLike[str], **settings: Any) -> "Habitats":
        """Read a ``model.h5``. Its settings become the parameters.

        `settings` are keys that no model fixes, such as ``threads`` or ``clustering.names``.
        """
        path = Path(path).expanduser()
        core.check_model(path)
        loaded = cls(progress=settings.pop("progress", None))
        loaded._adopt(path)
        loaded._profile = None
        with Call(Cases(), False) as call:
            stored = loaded._file.model.settings(call.text(nested(settings)), path)
        for key in ("recipe", "output", "cases", "stability", "channel_order"):
            stored.pop(key, None)
        channels = stored.pop("channels", None) or {}
        changes = {name: differences(stored, keys) for name, keys in core.recipes().items()}
        loaded.recipe = min(changes, key=lambda name: len(json_of(changes[name])))
        own = {name: differences(keys, stored) for name, keys in channels.items()}
        loaded._settings = changes[loaded.recipe] | differences({"channels": own}, {"channels": {}})
        return loaded

    def __getstate__(self) -> dict[str, Any]:
        of_patients = ("table_", "registration_", "warnings_")
        return {name: value for name, value in vars(self).items() if name not in of_patients}

    def _config(self) -> Settings:
        is_drawn = isinstance(self.random_state, np.random.RandomState)
        return nested(
            {"recipe": self.recipe, **self._settings},
            n_habitats=("clustering.habitats", self.n_habitats),
            random_state=("seed", None if is_drawn else self.random_state),
        )

    def _computed(self, table: pd.DataFrame, cases: CaseList) -> pd.DataFrame:
        """What a classifier may see: no id, and nothing that came with the cases."""
        keeps_index = isinstance(cases, pd.DataFrame) and self._joins_by_index()
        return (table if keeps_index else table.set_index("id"))[self._columns()]

    def _columns(self) -> list[str]:
        self._require_fit()
        with Call(Cases(), False) as call:
            return self._file.model.columns(call.text(self._config()))

    def _adopt(self, path: Path) -> None:
        self._file = ModelFile(path.read_bytes())
        self.n_habitats_: int = self._file.facts["habitats"]
        self.features_: list[str] = self._file.facts["features"]

    def _label(self, cases: Cases, whole: bool) -> tuple[Call, dict[str, Any]]:
        self._require_fit()
        flat = self._file.facts["spacings"]
        spacings = [flat[start : start + 3][::-1] for start in range(0, len(flat), 3)]
        with Call(cases, self.progress, measures=True, trained_spacings=spacings) as call:
            return call, self._file.model.label(call.text(self._config()), whole, call)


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
    return table_of(call.rows, legend, cases)
