"""Tests of the package, built or installed. The program that they compare it with is its own."""

import os
import shutil
import sys
from pathlib import Path

import chasm

os.environ["CHASM_BUILD"] = str(Path(chasm.__file__).parent / "bin")
os.environ["MPLBACKEND"] = "agg"
sys.path.append(str(Path(__file__).parents[1] / "end_to_end"))
if sys.platform == "win32":
    # wine lacks it, and shutil does without.
    vars(shutil._winapi).pop("CopyFile2", None)


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "error")
    config.addinivalue_line("filterwarnings", "ignore::chasm.ChasmWarning")
    config.addinivalue_line(
        "filterwarnings",
        "ignore:.*(Swig|swig|use of fork|Dataset.is_|write_like):DeprecationWarning",
    )
