"""Small inputs that the tests share."""

import subprocess
import sys
import textwrap

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from harness import textured

SPACING = (3.0, 1.0, 0.75)
SMALL = {"som": {"rows": 4, "columns": 5, "epochs": 6}}


def case(seed=0):
    image = textured(seed, (4, 30, 36))
    mask = np.zeros(image.shape, np.uint8)
    mask[1:, 2 + seed : 28, 3:34] = 1
    return {"id": f"p{seed}", "image": image, "mask": mask, "spacing": SPACING}


def cohort():
    return [case(seed) for seed in (2, 0, 1)]


def itk(values, spacing=SPACING, origin=(5.0, -7.0, 11.0)):
    image = sitk.GetImageFromArray(values)
    image.SetSpacing(spacing[::-1])
    image.SetOrigin(origin)
    return image


def exact_table(path):
    """pandas' parser may miss a number's last bit, and Python's does not."""
    guess, text = pd.read_csv(path), pd.read_csv(path, dtype=object)
    return guess.assign(**{name: text[name].astype(float) for name in guess.select_dtypes(float)})


def computed(table):
    """What transform() gives of a table without further columns."""
    return table.set_index("id").drop(columns=["verdict", "accepted"], errors="ignore")


posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such thing")


def script(code):
    return [sys.executable, "-c", textwrap.dedent(code)]


def output_of(code, **options):
    done = subprocess.run(script(code), capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr
