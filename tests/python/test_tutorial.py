import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
from harness import ROOT
from samples import output_of


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_tutorial_runs_and_prints_what_it_shows(tmp_path):
    shell = subprocess.run(
        ["bash", "-euc", "".join(blocks("tutorial.md", "sh"))],
        cwd=tmp_path,
        env={**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert shell.returncode == 0, shell.stderr
    code = "\n".join(blocks("tutorial.md", "python") + blocks("settings.md", "python"))
    printed = (shell.stdout + shell.stderr + output_of(code, cwd=tmp_path)).splitlines()
    shown = "".join(blocks("tutorial.md", "text")).splitlines()
    assert [line for line in shown if line not in printed] == []
    table = pd.read_csv(tmp_path / "results/habitats.csv")
    assert list(table.select_dtypes(exclude="number")) == ["id", "scanner", "set", "verdict"]
