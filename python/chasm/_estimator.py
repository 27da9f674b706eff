"""scikit-learn's protocol for estimators whose parameters are config keys."""

import inspect
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar

from chasm._settings import Settings, assign
from chasm.errors import UsageError

if TYPE_CHECKING or not find_spec("sklearn"):

    class Base:
        def _joins_by_index(self) -> bool:
            return False

    class NotFittedError(UsageError, AttributeError): ...

else:
    from sklearn import get_config
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.exceptions import NotFittedError

    class Base(TransformerMixin, BaseEstimator):
        def _joins_by_index(self) -> bool:
            """Under set_output, scikit-learn joins the tables of several steps by their index."""
            own = getattr(self, "_sklearn_output_config", {})
            return own.get("transform", get_config()["transform_output"]) == "pandas"


Own = TypeVar("Own", bound="Estimator")


class Estimator(Base):
    _settings: Settings

    @classmethod
    def _defaults(cls) -> Settings:
        parameters = inspect.signature(cls).parameters.values()
        return {own.name: own.default for own in parameters if own.kind != own.VAR_KEYWORD}

    def get_params(self, deep: bool = True) -> Settings:
        """Return the arguments and config keys that make an equal estimator."""
        return {name: getattr(self, name) for name in self._defaults()} | self._settings

    def set_params(self: Own, **parameters: Any) -> Own:
        """Set arguments or config keys. ``som__epochs=50`` sets one key of a section."""
        self._settings = dict(self._settings)
        for name, value in parameters.items():
            if name in self._defaults():
                setattr(self, name, value)
            elif name in self._settings:
                self._settings[name] = value
            else:
                assign(self._settings, name, value)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return any(name.endswith("_") for name in vars(self))

    def _require_fit(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit first")

    def __repr__(self) -> str:
        defaults = {name: repr(value) for name, value in self._defaults().items()}
        given = {name: repr(value) for name, value in self.get_params().items()}
        changed = [f"{name}={text}" for name, text in given.items() if defaults.get(name) != text]
        return f"{type(self).__name__}({', '.join(changed)})"
