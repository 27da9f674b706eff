"""Tumor habitats from voxel-wise texture maps.

An image or mask is a NumPy array in z, y, x order, a SimpleITK or nibabel image, or a path. Keyword
arguments that a signature does not show are config keys, as in ``haralick={"window": 5}``.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from chasm._native import version as __version__  # noqa: F401
    from chasm.associations import Associations
    from chasm.comparison import Comparison, compare
    from chasm.errors import ChasmWarning, Error, UsageError
    from chasm.features import Maps, feature_maps, filter, pyradiomics_features, region_features
    from chasm.geometry import Geometry
    from chasm.habitats import Habitats, describe
    from chasm.result import Result
    from chasm.som import SOM
    from chasm.stability import Stability
    from chasm.study import Study, open, run

__all__ = [
    "SOM",
    "Associations",
    "ChasmWarning",
    "Comparison",
    "Error",
    "Geometry",
    "Habitats",
    "Maps",
    "Result",
    "Stability",
    "Study",
    "UsageError",
    "compare",
    "describe",
    "feature_maps",
    "filter",
    "open",
    "pyradiomics_features",
    "region_features",
    "run",
]


def __getattr__(name: str) -> object:
    # On first use, so that the chasm command does not wait for pandas and scikit-learn.
    if name == "__version__":
        return import_module("chasm._native").version
    if name not in __all__:
        raise AttributeError(f"module 'chasm' has no attribute {name!r}")
    homes = "errors geometry features result habitats som stability study comparison associations"
    modules = (import_module(f"chasm.{home}") for home in homes.split())
    globals()[name] = next(vars(module)[name] for module in modules if name in vars(module))
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
