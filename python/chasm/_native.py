"""The compiled module, ready for use."""

from chasm import _core as core
from chasm._program import PROGRAM

__all__ = ["core", "version"]

core.settle_in(PROGRAM)
version = core.version
