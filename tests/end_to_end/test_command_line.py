import json
import os
import pty
import re
import resource
import signal
import subprocess

import pytest
from harness import BUILD, chasm, checksums, set_flags, write_study


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Subcommands"),
        (["run"], "name a config"),
        (["run", "absent.json"], "cannot read absent.json"),
        (["run", "--image", "a.nii"], "--output"),
        (["run", "config.json", "--until", "paint"], "paint"),
        (["run", "config.json", "--only", "average"], "keep_directions"),
        (["run", "config.json", "--set", "som.rowz=3"], 'did you mean "som.rows"'),
        (["run", "--image", "a.nii", "--output", "results", "--relative-to", "."], "no effect"),
        (["paint"], "see chasm --help"),
    ],
)
def test_a_bad_request_exits_with_2_and_writes_nothing(arguments, message, tmp_path):
    write_study(tmp_path)
    result = chasm(*arguments, status=2, cwd=tmp_path)
    assert message.lower() in result.stderr.lower()
    assert result.stdout == ""
    assert not (tmp_path / "results").exists()


def test_a_log_gets_plain_lines_and_results_go_to_stdout(tmp_path):
    result = chasm(
        "run", "--set", "haralick.window=[3,5]", "--set", "seed=1", write_study(tmp_path)
    )
    assert re.search(r"^features a: 32 features at \d+ voxels", result.stderr, re.MULTILINE)
    assert "\x1b" not in result.stderr
    assert re.match(r"a: \d+ voxels, habitat 1 [\d.]+%", result.stdout)
    assert str(tmp_path / "results") in result.stdout


def test_a_terminal_shows_the_time_left_and_ctrl_c_exits_with_130(tmp_path):
    ours, theirs = pty.openpty()
    command = [BUILD / "chasm", "run", write_study(tmp_path), *set_flags({"som.epochs": 1000000})]
    with subprocess.Popen(command, stderr=theirs, env={**os.environ, "TERM": "xterm"}) as process:
        os.close(theirs)
        shown = b""
        while not re.search(rb"\r\x1b\[Ksom \[[# ]+\] \d+%, [\d.]+ \w+ left", shown):
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    os.close(ours)
    assert json.loads((tmp_path / "results/run.json").read_text())["status"] == "interrupted"
    assert set(checksums(tmp_path / "results")) == {"cases/a/features.h5", "cases/b/features.h5"}


@pytest.mark.parametrize("design", ["cohort", "per_case"])
def test_a_bad_case_does_not_stop_the_others(design, tmp_path):
    config = write_study(tmp_path, study={"design": design})
    (tmp_path / "a.nii.gz").unlink()
    assert re.search(r"case a: cannot read .*a.nii.gz", chasm("run", config, status=1).stderr)
    assert (
        json.loads((tmp_path / "results/run.json").read_text())["cases"]["a"]["status"] == "failed"
    )
    made = ["features"] if design == "cohort" else ["features", "som", "model", "habitats"]
    assert set(checksums(tmp_path / "results")) == {f"cases/b/{kind}.h5" for kind in made}


def test_a_failed_write_keeps_the_earlier_files_whole(tmp_path):
    config = write_study(tmp_path)
    chasm("run", config)
    before = checksums(tmp_path / "results")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50000, 50000))

    result = chasm(
        "run", config, settings={"haralick.window": 3}, status=1, preexec_fn=limit_file_size
    )
    assert re.search(r"cannot write .*features.h5: File too large", result.stderr)
    assert checksums(tmp_path / "results") == before


def test_the_order_of_cases_does_not_matter(tmp_path):
    config = write_study(tmp_path, ids="abc")
    (tmp_path / "cohort.csv").write_text(
        "id,image,mask\n" + "".join(f"{c},{c}.nii.gz,{c}_mask.nii.gz\n" for c in "cab")
    )
    chasm("run", config, settings={"som.max_samples": 1000})
    chasm(
        "run",
        config,
        "--output",
        "other",
        settings={"som.max_samples": 1000, "cases": "cohort.csv"},
        cwd=tmp_path,
    )
    assert checksums(tmp_path / "other") == checksums(tmp_path / "results")


def test_a_config_kept_elsewhere_can_be_relative_to_the_data(tmp_path):
    config = write_study(tmp_path / "data")
    chasm("run", config, "--output", tmp_path / "beside")
    config.rename(tmp_path / "config.json")
    chasm("run", "config.json", "--relative-to", "data", cwd=tmp_path)
    assert checksums(tmp_path / "data/results") == checksums(tmp_path / "beside")


def test_without_a_card_cuda_is_an_error_and_auto_says_why(tmp_path):
    config, hidden = write_study(tmp_path), {"CUDA_VISIBLE_DEVICES": "-1"}
    cause = "no NVIDIA driver|driver supports CUDA|finds no card|built without CUDA"
    assert re.search(
        cause, chasm("run", config, settings={"backend": "cuda"}, env=hidden, status=1).stderr
    )
    assert re.search(
        f"back end: cpu.*no GPU, because .*({cause})", chasm("run", config, env=hidden).stderr
    )
    assert re.search(
        f"cpu, .*: ok.*\ncuda: not available: .*({cause})", chasm("doctor", env=hidden).stdout
    )


def test_openmps_settings_take_no_core_away():
    assert chasm("doctor", env={"OMP_PROC_BIND": "true"}).stdout == chasm("doctor").stdout
