import json
import os
import re
import subprocess
import sys

import jsonschema
import numpy as np
import pytest
from harness import BUILD, ROOT, chasm, save_nifti, textured, write_study


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def run_shell(script, folder):
    subprocess.run(
        ["bash", "-euc", script],
        cwd=folder,
        check=True,
        env={**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"},
    )


def test_generated_files_are_current(tmp_path):
    chasm("reference", tmp_path)
    files = [path.relative_to(tmp_path) for path in tmp_path.rglob("*.*")]
    assert len(files) == 6
    assert [
        path for path in files if (ROOT / path).read_text() != (tmp_path / path).read_text()
    ] == [], "write them again with ./run docs"


def test_the_examples_of_file_formats_run(tmp_path):
    chasm("run", write_study(tmp_path, ids=["p01"]))
    examples = blocks("file-formats.md", "python")
    assert len(examples) == 2
    for example in examples:
        subprocess.run([sys.executable, "-c", example], cwd=tmp_path, check=True)
    (shell,) = blocks("file-formats.md", "sh")
    run_shell(shell, tmp_path)


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page, target)
            assert not anchor or re.search(
                rf"^#+ {anchor.replace('-', '.+')}.?$",
                path.read_text(),
                re.IGNORECASE | re.MULTILINE,
            ), (page, anchor)


def test_init_prints_a_config_that_runs(tmp_path):
    (tmp_path / "config.json").write_text(chasm("init").stdout)
    save_nifti(tmp_path / "p01/ct.nii.gz", textured())
    save_nifti(tmp_path / "p01/mask.nii.gz", np.ones((3, 30, 36), np.uint8))
    assert "3 distinct tissues" in chasm("run", tmp_path / "config.json").stdout


def test_the_schema_takes_the_examples_and_finds_mistakes():
    schema, default = json.loads(chasm("init", "--schema").stdout), json.loads(chasm("init").stdout)
    jsonschema.validate(
        {**default, "$schema": "a.json", "channels": {"pet": {"haralick": {"window": 5}}}}, schema
    )
    for example in (ROOT / "configs").glob("*.json"):
        jsonschema.validate(json.loads(re.sub("//.*", "", example.read_text())), schema)
    for mistake in (
        {"som": {"rowz": 3}},
        {"som": {"rows": 513}},
        {"channels": {"pet": {"haralick": {"window": "x"}}}},
    ):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({**default, **mistake}, schema)


def test_bash_completes_commands_options_and_choices():
    def complete(*words):
        script = (
            f"source share/chasm.bash; COMP_WORDS=(chasm {' '.join(words)}); "
            f"COMP_CWORD={len(words)}; "
            f'_chasm chasm {words[-1]} "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[*]}}"'
        )
        return subprocess.run(
            ["bash", "-c", script], cwd=ROOT, capture_output=True, text=True, check=True
        ).stdout.split()

    assert (complete("st"), complete("run", "--d"), complete("export", "--format", "n")) == (
        ["stability"],
        ["--dry-run"],
        ["nifti", "nrrd"],
    )
