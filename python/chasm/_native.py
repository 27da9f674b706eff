"""The compiled module, ready for use."""

import sys

from chasm._program import PROGRAM, keeping_cores

with keeping_cores():
    from chasm import _core as core

__all__ = ["core", "version"]

core.settle_in(PROGRAM, sys.executable or "python3")
version = core.version
