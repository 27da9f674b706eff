"""`chasm stability` on awkward folders and images. test_evidence.py has its measures."""

import json

import numpy as np
import pytest
from harness import (
    chasm,
    read_table,
    results,
    save_nifti,
    textured,
    write_study,
)


@pytest.mark.parametrize("name", ["features.csv", "summary.json"])
def test_stability_leaves_other_peoples_files(name, config):
    path = results(config) / "stability" / name
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    assert "did not write it" in chasm("stability", config, status=1).stderr
    assert path.read_text() == "mine"


def test_stability_takes_an_image_of_the_full_range(config, tmp_path):
    voxels = np.random.default_rng(0).choice(np.array([0, 9, 65535], np.uint16), (1, 30, 36))
    chasm(
        "stability",
        config,
        "--repeats",
        1,
        settings={"cases": [{"id": "a", "image": str(save_nifti(tmp_path / "wide.nii", voxels))}]},
    )
    assert (results(config) / "stability/features.csv").exists()


def test_noise_that_drowns_a_channel_is_named(config, tmp_path):
    save_nifti(tmp_path / "pet.nii", textured() / 20)
    cases = [{"id": "a", "images": {"ct": "a.nii.gz", "pet": "pet.nii"}}]
    config.write_text(
        json.dumps(
            {
                **json.loads(config.read_text()),
                "cases": cases,
                "channels": {"pet": {"features": ["intensity"]}},
            }
        )
    )
    messages = chasm("stability", config, "--repeats", 1, "--shift", 0).stderr
    assert messages.count("is much for") == messages.count("2 is much for the channel pet") == 1


def test_other_contours_upset_the_volumes_of_small_lesions(tmp_path):
    ids = "abcdef"
    config = write_study(tmp_path, ids=ids, stability={"repeats": 3, "split": False})
    for number, name in enumerate(ids):
        mask = np.zeros((3, 30, 36), np.uint8)
        mask[:, 8:20, 10 : 22 + number] = 1
        save_nifti(tmp_path / f"{name}_mask.nii.gz", mask)
    chasm("stability", config)
    volume = {row["column"]: row for row in read_table(results(config) / "columns.csv")}[
        "volume_mm3"
    ]
    assert float(volume["icc_noise"]) == 1
    assert float(volume["icc"]) == float(volume["icc_contour"]) < 0.5
    chasm("stability", config, "--contour-mm", 0)
    assert not any(row.get("icc_contour") for row in read_table(results(config) / "columns.csv"))
