"""Tests of the package, built or installed. The program that they compare it with is its own."""

import os
import sys
from pathlib import Path

import chasm

os.environ["CHASM_BUILD"] = str(Path(chasm.__file__).parent / "bin")
os.environ["MPLBACKEND"] = "agg"
sys.path.append(str(Path(__file__).parents[1] / "end_to_end"))


def pytest_configure(config):
    config.addinivalue_line("filterwarnings", "error")
    config.addinivalue_line("filterwarnings", "ignore::chasm.ChasmWarning")
    config.addinivalue_line(
        "filterwarnings",
        "ignore:.*(Swig|swig|use of fork|Dataset.is_|write_like):DeprecationWarning",
    )
