"""A self-organizing map of any table."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from chasm._call import Call
from chasm._cases import Cases
from chasm._estimator import Estimator
from chasm._native import core
from chasm._settings import json_of, nested
from chasm.errors import UsageError


def numbers_in(table: ArrayLike) -> NDArray[np.float32]:
    # scikit-learn's checks look for some of these words.
    if hasattr(table, "toarray"):
        raise TypeError("the table is sparse; give a dense one, with toarray()")
    if np.iscomplexobj(values := np.asarray(table)):
        raise UsageError("Complex data not supported; give real numbers")
    if values.ndim != 2:
        raise UsageError(f"the shape is {values.shape}. Reshape your data to rows and columns")
    if values.size == 0:
        lacking = "feature" if len(values) else "sample"
        raise UsageError(
            f"the table has 0 {lacking}(s) (shape={values.shape}) while a minimum of 1 is required."
        )
    with np.errstate(over="ignore"):
        numbers = np.require(values, np.float32, ["C", "A"])
    if not (finite := np.isfinite(numbers)).all():
        row, column = np.argwhere(~finite)[0]
        raise UsageError(
            f"row {row}, column {column} is NaN, inf or too large for float32; fill or drop it"
        )
    return numbers


def columns_of(table: object) -> list[str] | None:
    names = list(getattr(table, "columns", [None]))
    return names if all(isinstance(name, str) for name in names) else None


class SOM(Estimator):
    """A self-organizing map of a table's rows, as ``chasm som`` trains it.

    Parameters
    ----------
    rows, columns : int, optional
        Of units; 20 by default.
    random_state : int, optional
        The key ``seed``, which is 0 by default.
    progress : bool, optional
        By default, long work shows a bar in a terminal or a notebook.
    **settings
        Config keys, such as ``scaling={"method": "none"}``. Those of the section ``som`` may stand
        alone, as in ``epochs=50`` or ``lattice="hexagonal"``.

    Attributes
    ----------
    weights_ : ndarray of float32, [rows, columns, features]
        Scaled, as in ``som.h5``.
    hits_, u_matrix_ : ndarray, [rows, columns]
        The training rows that each unit wins, and its mean distance from its neighbors.
    quantization_error_ : ndarray
        Of each epoch.
    topographic_error_ : float
    labels_ : ndarray of int32
        Each training row's unit.
    n_features_in_, feature_names_in_
    """

    def __init__(
        self,
        rows: int | None = None,
        columns: int | None = None,
        *,
        random_state: int | None = None,
        progress: bool | None = None,
        **settings: Any,
    ) -> None:
        self.rows = rows
        self.columns = columns
        self.random_state = random_state
        self.progress = progress
        self._settings = settings

    def fit(self, X: ArrayLike, y: object = None) -> "SOM":
        """Train on a table with a row for each sample. `y` is ignored."""
        table, defaults = numbers_in(X), core.recipes()["plain"]["som"]
        keys = nested(self._settings)
        config = nested(
            {key: value for key, value in keys.items() if key not in defaults},
            **{key: (f"som.{key}", value) for key, value in keys.items() if key in defaults},
            rows=("som.rows", self.rows),
            columns=("som.columns", self.columns),
            random_state=("seed", self.random_state),
        )
        with Call(Cases(), self.progress) as call:
            self._map = core.train_som(table, json_of(config), call)
        self._config = config
        shape = [(defaults | config.get("som", {}))[key] for key in ("rows", "columns")]
        self.weights_: NDArray[np.float32] = self._map["weights"].reshape(*map(int, shape), -1)
        self.hits_: NDArray[np.int64] = self._map["hits"].reshape(self.weights_.shape[:2])
        self.u_matrix_: NDArray[np.float32] = self._map["u_matrix"].reshape(self.hits_.shape)
        self.quantization_error_: NDArray[np.float64] = self._map["quantization_error"]
        self.topographic_error_: float = self._map["topographic_error"]
        self.n_features_in_: int = table.shape[1]
        vars(self).pop("feature_names_in_", None)
        if names := columns_of(X):
            self.feature_names_in_ = np.array(names, dtype=object)
        self.labels_ = self.predict(table)
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.int32]:
        """Return each row's best matching unit, numbered ``row * columns + column``."""
        with Call(Cases(), self.progress) as call:
            return core.som_winners(self._checked(X), self._map, json_of(self._config), call)

    def transform(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return each scaled row's distance from each unit: [samples, units]."""
        with Call(Cases(), self.progress) as call:
            distances = core.som_distances(self._checked(X), self._map, json_of(self._config), call)
        return distances.reshape(-1, self.hits_.size)

    def fit_predict(self, X: ArrayLike, y: object = None) -> NDArray[np.int32]:
        """`fit`, then `predict`."""
        return self.fit(X).labels_

    def fit_transform(self, X: ArrayLike, y: object = None) -> NDArray[np.float64]:
        """`fit`, then `transform`."""
        return self.fit(X).transform(X)

    def cluster(self, n_clusters: int | str | None = None) -> NDArray[np.uint8]:
        """Return each unit's Ward cluster, from 1. A row's is ``cluster(3)[predict(X)]``."""
        self._require_fit()
        config = nested(self._config, n_clusters=("clustering.habitats", n_clusters))
        with Call(Cases(), self.progress) as call:
            return core.som_clusters(self._map, json_of(config), call)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Return the names of `transform`'s columns."""
        self._require_fit()
        return np.array([f"unit{unit}" for unit in range(self.hits_.size)], dtype=object)

    def _checked(self, X: ArrayLike) -> NDArray[np.float32]:
        self._require_fit()
        names, trained = columns_of(X), list(getattr(self, "feature_names_in_", []))
        if names and trained and names != trained:
            raise UsageError(f"the columns are {names}, but the map was trained on {trained}")
        if (table := numbers_in(X)).shape[1] != self.n_features_in_:
            raise UsageError(
                f"X has {table.shape[1]} features, but SOM is expecting {self.n_features_in_} "
                "features as input"
            )
        return table
