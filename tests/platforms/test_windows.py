"""The wheel's chasm.exe under wine, beside this system's program."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import DATA, ROOT, chasm, checksums, habitats_of, needs_data, read_table

EXE = ROOT / "build-windows/python/Lib/site-packages/chasm/bin/chasm.exe"


def on_windows(*arguments):
    done = subprocess.run(["wine", EXE, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def drive(tmp_path):
    """A folder, and its name on a drive of its own."""
    name = "Müller 患者 𠮷 (1)"
    (tmp_path / name).mkdir()
    letter = Path(os.environ["WINEPREFIX"], "dosdevices/p:")
    letter.unlink(missing_ok=True)
    letter.symlink_to(tmp_path)
    yield tmp_path / name, f"P:\\{name}\\"
    letter.unlink()


@needs_data
def test_a_dicom_study_has_linuxs_checksums_and_its_model_moves_both_ways(drive):
    folder, there = drive
    for series in ("CT", "PET"):
        shutil.copytree(DATA / "dicom/STS_002" / series, folder / "Иванов" / series)
    (folder / "windows.csv").write_text(on_windows("init", "--cases", there + "Иванов"))
    (folder / "linux.csv").write_text(chasm("init", "--cases", folder / "Иванов").stdout)
    assert read_table(folder / "windows.csv")[0]["image_pet"] == there + "Иванов\\PET\\image"
    on_windows("run", there + "windows.csv", "--output", there + "windows")
    chasm("run", folder / "linux.csv", "--output", folder / "linux")
    assert checksums(folder / "windows") == checksums(folder / "linux")
    for name in ("habitats.csv", "lesions.csv", "acquisitions.csv", "methods.txt"):
        assert (folder / "windows" / name).read_bytes() == (folder / "linux" / name).read_bytes()
    assert (folder / "windows/report.html").stat().st_size > 100_000
    on_windows("apply", there + "linux\\model.h5", there + "windows.csv", "--output", there + "a")
    chasm("apply", folder / "windows/model.h5", folder / "linux.csv", "--output", folder / "b")
    for applied in "ab":
        expected = habitats_of(folder / "linux", "case001")
        assert np.array_equal(habitats_of(folder / applied, "case001"), expected)


@pytest.mark.parametrize("recipe", ["adaptive", "coherent", "classic"])
def test_a_phantom_and_its_stability_have_linuxs_results(recipe, drive):
    folder, there = drive
    on_windows("phantom", there + "phantom")
    options = ("--set", f"recipe={recipe}", "--repeats", "1", "--output")
    case = ("--image", "{}phantom/image.nii.gz")
    on_windows("stability", *(word.format(there) for word in case), *options, there + "windows")
    chasm("stability", *(word.format(f"{folder}/") for word in case), *options, folder / "linux")
    assert checksums(folder / "windows") == checksums(folder / "linux")
    cases = "stability/cases.csv"
    assert (folder / "windows" / cases).read_bytes() == (folder / "linux" / cases).read_bytes()
