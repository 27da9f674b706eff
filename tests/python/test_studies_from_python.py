import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import chasm
import pandas as pd
import pytest
from harness import ROOT, save_nifti, write_study
from pandas.testing import assert_frame_equal
from samples import case, output_of


def test_a_dicts_paths_start_from_the_working_folder(tmp_path, monkeypatch):
    path = write_study(tmp_path / "data")
    first = chasm.run(path, output=tmp_path / "odd; open name")
    monkeypatch.chdir(tmp_path / "data")
    second = chasm.run(json.loads(path.read_text()))
    assert (first.folder.name, second.folder) == ("odd; open name", tmp_path / "data/results")
    assert_frame_equal(first.table, second.table)
    assert repr(second).startswith("<Study of 2 cases, 3 habitats")
    assert second.report.exists()
    assert chasm.run(path, clustering__habitats=2).model.n_habitats_ == 2
    with pytest.raises(KeyError, match="no case 'c'"):
        second.labels("c")


def test_the_programs_problems_become_exceptions_and_warnings(tmp_path):
    path = write_study(tmp_path)
    with pytest.raises(chasm.UsageError, match=r"^unknown key \"sum\""):
        chasm.run({**json.loads(path.read_text()), "sum": 1})
    with pytest.raises(chasm.UsageError, match="are files"):
        chasm.run({"cases": [case()], "output": tmp_path})
    (tmp_path / "b.nii.gz").write_text("cut")
    with pytest.raises(chasm.Error, match=r"b\.nii\.gz"):
        chasm.run(path)
    with pytest.raises(chasm.Error):
        chasm.open(tmp_path / "results")
    with pytest.warns(chasm.ChasmWarning, match=r"b\.nii\.gz"):
        assert chasm.run(path, study={"skip_failed": True}).ids == ["a"]
    with pytest.raises(chasm.Error, match="nowhere"):
        chasm.open(tmp_path / "nowhere")


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manuals_examples_run(page, tmp_path):
    names = [f"p0{number}" for number in range(1, 7)]
    for seed, name in enumerate(names):
        subject = case(seed)
        save_nifti(tmp_path / name / "ct.nii.gz", subject["image"])
        save_nifti(tmp_path / name / "pet.nii.gz", abs(subject["image"]) / 10)
        save_nifti(tmp_path / name / "mask.nii.gz", subject["mask"])
    rows = [
        {
            "id": name,
            "image": f"{name}/ct.nii.gz",
            "mask": f"{name}/mask.nii.gz",
        }
        for name in names
    ]
    pd.DataFrame(rows).assign(relapse=[0, 1] * 3).to_csv(tmp_path / "cohort.csv", index=False)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    output_of("\n".join(examples), cwd=tmp_path)
    assert (tmp_path / "p04.png").stat().st_size > 5000


@pytest.mark.skipif("CHASM_WHEEL" not in os.environ, reason="./run test-wheel names the wheel")
def test_the_wheel_is_whole_and_needs_only_glibc():
    wheel = Path(os.environ["CHASM_WHEEL"])
    assert wheel.stat().st_size < 100e6
    assert "manylinux" in wheel.name
    assert ("abi3" in wheel.name) == (sys.version_info >= (3, 12))
    with zipfile.ZipFile(wheel) as content:
        assert {"chasm/py.typed", "chasm/_core.pyi"} <= set(content.namelist())
        compiled_in = ("gdcm", "openjp", "charls", "nanobind", "cli11", "nlohmann", "eigen")
        for package in ("hdf5", "isa-?l", *compiled_in):
            assert any(re.search(f"licenses/bundled/.*{package}", n) for n in content.namelist())
    package = Path(chasm.__file__).parent
    assert not package.is_relative_to(ROOT)
    needed = subprocess.check_output(
        ["ldd", package / "bin/chasm", *package.glob("*.so")], text=True
    )
    outside = set(re.findall(r"=> (?!\S*chasm_habitats\.libs)\S*/lib([\w+]+)\.so", needed))
    assert outside <= {
        "c",
        "m",
        "dl",
        "rt",
        "pthread",
        "resolv",
        "util",
        "stdc++",
        "gcc_s",
        "z",
        "expat",
    }
    assert "not found" not in needed
    command = Path(sys.executable).with_name("chasm")
    assert chasm.__version__ in subprocess.check_output([command, "--version"], text=True)
