"""The compiled module, ready for use."""

import os
import sys

from chasm._program import PROGRAM

# Debian's muparser loads OpenMP, which under OMP_PROC_BIND ties this thread to one core.
cores = os.sched_getaffinity(0)
from chasm import _core as core  # noqa: E402

if os.sched_getaffinity(0) != cores:
    os.sched_setaffinity(0, cores)

__all__ = ["core", "version"]

core.settle_in(PROGRAM, sys.executable or "python3")
version = core.version
