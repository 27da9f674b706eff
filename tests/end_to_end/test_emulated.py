"""The whole program, with its kernels in the CUDA emulator, against the CPU."""

import json

import pytest
from golden import GOLDEN, run_study
from harness import DATA, chasm, checksums, needs_data, run_image, write_study

EMULATED = {"program": "chasm-emulated"}


@needs_data
def test_a_real_ct_gets_the_cpus_checksums(tmp_path):
    image, mask = (DATA / f"sarcoma/STS_019/CT_{part}.nii.gz" for part in ("image", "mask"))
    run_image(image, tmp_path / "cpu", mask=mask, settings={"backend": "cpu"})
    run_image(image, tmp_path / "cuda", mask=mask, settings={"backend": "cuda"}, **EMULATED)
    assert checksums(tmp_path / "cuda") == checksums(tmp_path / "cpu")


@pytest.mark.parametrize(
    "name", ["pair", "all_features", "coherent", "adaptive", "families", "two_step", "mixture"]
)
def test_studies_get_their_pinned_checksums(name, tmp_path):
    found = run_study(name, tmp_path, settings={"backend": "cuda"}, **EMULATED)
    assert found == json.loads(GOLDEN.read_text())[name]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {
            "haralick": {
                "window": [3, 13],
                "directions": [45],
                "keep_directions": True,
                "masked": True,
            },
            "som": {"mode": "online", "epochs": 1, "max_samples": None},
            "memory_mb": 1,
        },
    ],
)
def test_a_card_gets_the_cpus_checksums(settings, tmp_path):
    config = write_study(tmp_path)
    chasm("run", config, "--output", tmp_path / "cpu", settings={**settings, "backend": "cpu"})
    chasm("run", config, settings={**settings, "backend": "cuda"}, **EMULATED)
    assert json.loads((tmp_path / "results/run.json").read_text())["backend"] == "cuda"
    assert checksums(tmp_path / "results") == checksums(tmp_path / "cpu")


@pytest.mark.parametrize("design", ["cohort", "per_case"])
def test_overlapping_cases_give_the_cpus_results_and_warnings(design, tmp_path):
    config = write_study(
        tmp_path,
        ids="abcde",
        study={"skip_failed": True} if design == "cohort" else {"design": design},
        haralick={"window": 3, "levels": {"mode": "bin_width", "width": 200}},
        accept="few_gray_levels",
    )
    next(tmp_path.glob("c*.nii*")).write_bytes(b"no image")
    records = {}
    for backend in ("cpu", "cuda"):
        output = tmp_path / backend
        chasm(
            "run", config, "--output", output, settings={"backend": backend}, status=1, **EMULATED
        )
        records[backend] = json.loads((output / "run.json").read_text())
    assert checksums(tmp_path / "cuda") == checksums(tmp_path / "cpu")
    assert len(records["cpu"]["warnings"]) >= 4
    assert records["cuda"]["warnings"] == records["cpu"]["warnings"]


def test_twin_cases_keep_their_own_perturbed_features(tmp_path):
    twins = [{"id": name, "image": "a.nii.gz", "mask": "a_mask.nii.gz"} for name in "ab"]
    config = write_study(tmp_path, cases=twins, haralick={"window": 3})
    tables = {}
    for backend in ("cpu", "cuda"):
        settings = {"backend": backend, "output": str(tmp_path / backend)}
        chasm("stability", config, "--repeats", 1, "--noise", 20, settings=settings, **EMULATED)
        folder = tmp_path / backend / "stability"
        tables[backend] = {path.name: path.read_text() for path in folder.glob("*.csv")}
    assert tables["cpu"]
    assert tables["cuda"] == tables["cpu"]


def test_auto_takes_a_sound_card_for_long_training_and_gets_the_cpus_checksums(tmp_path):
    config = write_study(tmp_path, threads=1, som={"rows": 40, "columns": 40, "epochs": 220})
    chasm("run", config, "--output", tmp_path / "cpu", settings={"backend": "cpu"})
    assert "back end: cuda on GPU 0" in chasm("run", config, **EMULATED).stderr
    assert json.loads((tmp_path / "results/run.json").read_text())["backend"] == "cuda"
    assert checksums(tmp_path / "results") == checksums(tmp_path / "cpu")


def test_auto_does_not_open_a_card_for_a_small_study(tmp_path):
    said = chasm("run", write_study(tmp_path), **EMULATED).stderr
    assert "until there is work enough for GPU 0 (CUDA emulator)" in said
    assert json.loads((tmp_path / "results/run.json").read_text())["backend"] == "cpu"


def test_auto_leaves_a_card_that_fails_its_check(tmp_path):
    config, faulty = (
        write_study(tmp_path),
        {"env": {"CHASM_EMULATOR_WRONG_RESULTS": "1"}, **EMULATED},
    )
    long = {"threads": 1, "som": {"rows": 40, "columns": 40, "epochs": 2000}}
    said = chasm("run", config, settings=long, **faulty).stderr
    assert "no GPU 0, because its self-check failed" in said
    assert "self-check" in json.loads((tmp_path / "results/run.json").read_text())["why_no_gpu"]
    assert (
        "self-check failed"
        in chasm("run", config, settings={"backend": "cuda"}, status=1, **faulty).stderr
    )
    assert "FAILED" in chasm("doctor", status=1, **faulty).stdout


def test_doctor_lists_and_checks_the_card():
    assert "GPU 0 (CUDA emulator, sm_75, 4096 MB): ok" in chasm("doctor", **EMULATED).stdout


@pytest.mark.parametrize("design", ["cohort", "per_case"])
def test_cases_are_spread_over_several_cards(design, tmp_path):
    config = write_study(
        tmp_path,
        ids="abc",
        study={"design": design},
        haralick={"window": 3},
        extra_features=["local_difference", "chi_square"],
    )
    chasm("run", config, "--output", tmp_path / "cpu", settings={"backend": "cpu"})
    messages = chasm(
        "run", config, settings={"device": [1, 0], "backend": "cuda"}, **EMULATED
    ).stderr
    assert "back end: cuda on GPU 1, 0 (" in messages
    assert all(messages.count(f"features {case}: 18 features") == 1 for case in "abc")
    assert checksums(tmp_path / "results") == checksums(tmp_path / "cpu")


def test_the_gpu_check_passes_a_sound_card_and_fails_a_faulty_one():
    table = chasm("--tiny", program="chasm-gpu-check-emulated").stdout
    assert table.count("| same |") == 5 + (13 + 9) + 5 * 5 + (2 + 4) + 3 * 6 + 4
    assert (
        "FAILED"
        in chasm(
            "--short",
            program="chasm-gpu-check-emulated",
            env={"CHASM_EMULATOR_WRONG_RESULTS": "1"},
            status=1,
        ).stdout
    )
