"""`chasm check` finds what a run would, before it starts."""

import json

import numpy as np
import pytest
from harness import (
    chasm,
    results,
    save_nifti,
    textured,
)


def test_check_lists_every_problem_and_writes_nothing(config, tmp_path):
    assert "case c: ok, 1488 voxels" in chasm("check", config).stdout
    (tmp_path / "a.nii.gz").write_text("not an image")
    (tmp_path / "a_mask.nii.gz").unlink()
    save_nifti(tmp_path / "c.nii.gz", textured() + 0.5)
    lines = chasm("check", config, status=1).stdout.splitlines()
    assert [line.split(": ")[:2] for line in lines[:4]] == [
        ["case a", "error"],
        ["case a", "error"],
        ["case b", "ok, 1953 voxels"],
        ["case c", "error"],
    ]
    assert lines[-2].startswith("estimated memory")
    assert not results(config).exists()


@pytest.mark.parametrize(
    ("design", "verdict", "status"), [("cohort", "warning", 0), ("per_case", "error", 1)]
)
def test_check_finds_a_region_without_pairs_as_a_run_does(
    config, tmp_path, design, verdict, status
):
    mask = np.zeros(textured().shape, np.uint8)
    mask[::2, ::2, ::2] = 1
    save_nifti(tmp_path / "a_mask.nii.gz", mask)
    # Its one pair comes last, so the search must go through the whole region.
    mask[-1, -1, -2:] = 1
    save_nifti(tmp_path / "b_mask.nii.gz", mask)
    settings = {"haralick.masked": True, "study.design": design}
    lines = chasm("check", config, settings=settings, status=status).stdout.splitlines()
    assert [line.split(": ")[:2] for line in lines if "has a pair" in line] == [["case a", verdict]]
    chasm("run", config, settings=settings, status=status)


def test_check_fails_like_a_run_when_no_case_has_a_pair(config, tmp_path):
    mask = np.zeros(textured().shape, np.uint8)
    mask[::2, ::2, ::2] = 1
    for case in "abc":
        save_nifti(tmp_path / f"{case}_mask.nii.gz", mask)
    for command in ("check", "run"):
        assert (
            "nothing to train on"
            in chasm(command, config, settings={"haralick.masked": True}, status=1).stderr
        )


def test_a_setting_that_fails_every_case_is_named_once_with_its_channel(config, tmp_path):
    save_nifti(tmp_path / "pet.nii", textured() / 7)
    cases = [{"id": case, "images": {"ct": f"{case}.nii.gz", "pet": "pet.nii"}} for case in "abc"]
    config.write_text(json.dumps({"recipe": "classic", "cases": cases, "output": "results"}))
    for command in ("check", "run"):
        result = chasm(command, config, status=1)
        messages = result.stdout + result.stderr
        assert (
            messages.count("haralick.levels")
            == messages.count("set channels.pet.haralick.levels")
            == 1
        )
        assert "case a also holds for 2 more: b, c" in messages
