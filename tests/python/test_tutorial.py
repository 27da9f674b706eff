"""The manual's studies run as written, and print what it shows."""

import json
import os
import re
import subprocess
import sys

import pandas as pd
import pytest
from harness import DATA, ROOT, needs_data
from samples import output_of

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the commands are a POSIX shell's")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """With the wheel's command on the path, also where the package is only built."""
    command = tmp_path / "bin/chasm"
    command.parent.mkdir()
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m chasm "$@"\n')
    command.chmod(0o755)
    monkeypatch.setenv("PATH", f"{command.parent}:{os.environ['PATH']}")
    return tmp_path


def follow(page, folder, more_code=()):
    script = "".join(blocks(page, "sh"))
    shell = subprocess.run(["bash", "-euc", script], cwd=folder, capture_output=True, text=True)
    assert shell.returncode == 0, shell.stderr
    quiet = "import warnings; warnings.filterwarnings('ignore')"
    code = "\n".join([quiet, *blocks(page, "python"), *more_code])
    printed = (shell.stdout + shell.stderr + output_of(code, cwd=folder)).splitlines()
    shown = "".join(blocks(page, "text")).splitlines()
    assert [line for line in shown if line not in printed] == [], "\n".join(printed)


def test_the_tutorial(folder):
    follow("tutorial.md", folder, blocks("settings.md", "python"))
    table = pd.read_csv(folder / "results/habitats.csv")
    assert list(table.select_dtypes(exclude="number")) == ["id", "scanner", "set", "verdict"]
    # The phantom's necrosis drives its outcome, and its scanners differ in noise.
    found = pd.read_csv(folder / "results/associations.csv").query("set == 'train'")
    assert list(found["direction"][:2]) == ["higher", "lower"]
    assert found["value"][0] > 0.8
    assert table["h1_share"].corr(table["true_necrotic_share"]) > 0.95
    spread = "print(harmonized.groupby(table['scanner'])['h2_ct_sd'].mean().std())"
    left = output_of("\n".join([*blocks("outcomes.md", "python"), spread]), cwd=folder)
    assert float(left) < table.groupby("scanner")["h2_ct_sd"].mean().std() / 5


def link_data(folder):
    (folder / "sarcoma").mkdir()
    for patient in [*DATA.glob("sarcoma/STS*"), *DATA.glob("cohort/STS*")]:
        (folder / "sarcoma" / patient.name).symlink_to(patient.resolve())
    for name in ("brats", "glioma", "breast"):
        (folder / name).symlink_to(DATA.resolve() / name)
    outcomes = pd.read_csv(DATA / "cohort/ct.csv")[["id", "lung_metastasis"]]
    outcomes.to_csv(folder / "outcomes.csv", index=False)


@needs_data
@pytest.mark.parametrize("name", ["example-ct-pet", "example-mr", "example-dce"])
def test_a_worked_example(name, folder):
    link_data(folder)
    follow(f"{name}.md", folder)
    assert (folder / f"{name}.png").stat().st_size > 20_000


@needs_data
def test_the_notebook(folder):
    from jupyter_client.manager import run_kernel

    link_data(folder)
    cells = json.loads((ROOT / "examples/sarcomas.ipynb").read_text())["cells"]
    outputs = []
    env = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    with run_kernel(cwd=folder, env=env) as kernel:
        for cell in cells:
            if cell["cell_type"] == "code":
                reply = kernel.execute_interactive(
                    "".join(cell["source"]), output_hook=outputs.append
                )
                assert reply["content"]["status"] == "ok", reply["content"]
    assert sum("image/png" in own["content"].get("data", {}) for own in outputs) == 2
    assert "is volume, with an AUC of 0.89" in "".join(
        own["content"].get("text", "") for own in outputs
    )
