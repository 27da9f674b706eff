"""Smoothing features, and scaling each case's on its own."""

import shutil

import numpy as np
from harness import chasm, checksums, read, results, save_nifti, textured, write_study


def test_smoothing_and_own_scaling_give_the_same_bits_in_little_memory(tmp_path):
    config = write_study(tmp_path, scaling={"per_case": True, "smooth_mm": 2})
    for seed, name in enumerate("ab"):
        save_nifti(tmp_path / f"{name}.nii.gz", textured(seed, (12, 30, 36)))
        save_nifti(
            tmp_path / f"{name}_mask.nii.gz", (textured(seed, (12, 30, 36)) < 20).astype(np.uint8)
        )
    chasm("run", config)
    assert (
        "streamed"
        in chasm("run", config, "--output", tmp_path / "small", settings={"memory_mb": 1}).stderr
    )
    assert checksums(tmp_path / "small") == checksums(results(config))


def test_own_scaling_removes_a_cases_gain(tmp_path):
    config = write_study(
        tmp_path, scaling={"per_case": True}, haralick={"features": ["contrast", "joint_entropy"]}
    )
    save_nifti(tmp_path / "b.nii.gz", 4 * textured(0))
    shutil.copy(tmp_path / "a_mask.nii.gz", tmp_path / "b_mask.nii.gz")
    chasm("run", config)
    assert np.array_equal(
        *(read(results(config) / f"cases/{case}/habitats.h5", "labels") for case in "ab")
    )
