"""The process that reads files. Cases whose data is a named pipe hold it still."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import BUILD, record_of, save_nifti, textured, write_study


@pytest.fixture
def threads():
    """With more, each case thread reads through a reader of its own."""
    return 1


@pytest.fixture
def study(threads, tmp_path):
    """Runs the cases a to e, of which b and d wait for their pipes."""
    config = write_study(tmp_path, ids="abcde", study={"design": "per_case"}, threads=threads)
    given = json.loads(config.read_text())
    for case in given["cases"][1::2]:
        os.mkfifo(tmp_path / f"{case['id']}.raw")
        (tmp_path / f"{case['id']}.nhdr").write_text(
            "NRRD0004\ntype: short\ndimension: 2\nsizes: 36 30\nendian: little\nencoding: raw\n"
            f"data file: {case['id']}.raw\n"
        )
        case.update(image=f"{case['id']}.nhdr", mask=None)
    config.write_text(json.dumps(given))
    with subprocess.Popen(
        [BUILD / "chasm", "run", config], stderr=subprocess.PIPE, start_new_session=True
    ) as process:
        yield process
        process.kill()


def readers_of(process):
    return children_of(process.pid)


def children_of(pid):
    children = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            children += (task / "children").read_text().split()
    return children


def reader_waiting_for(header, process):
    """The reader keeps the header open while it waits for the pipe."""
    for _ in range(3000):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for reader in readers_of(process):
                files = [file.readlink() for file in Path(f"/proc/{reader}/fd").iterdir()]
                if header in files and ") S " in Path(f"/proc/{process.pid}/stat").read_text():
                    return int(reader)
        time.sleep(0.01)
    raise TimeoutError(header)


def states(folder):
    return "".join(case["status"][0] for case in record_of(folder / "results")["cases"].values())


def test_one_reader_serves_many_cases(tmp_path):
    config = write_study(tmp_path, ids="abcde", threads=1)
    seen = set()
    with subprocess.Popen([BUILD / "chasm", "run", config], stderr=subprocess.PIPE) as process:
        for _ in process.stderr:
            seen.update(readers_of(process))
    assert (process.returncode, len(seen)) == (0, 1)


def test_a_crash_costs_one_case_and_another_reader_takes_over(study, tmp_path):
    readers = []
    for name in "bd":
        readers.append(reader_waiting_for(tmp_path / f"{name}.nhdr", study))
        assert Path(f"/proc/{readers[-1]}/comm").read_text() == "chasm-reader\n"
        os.kill(readers[-1], signal.SIGSEGV)
    assert study.communicate()[1].count(b"its reader crashed") == 2
    assert (study.returncode, states(tmp_path), len(set(readers))) == (1, "dfdfd", 2)


@pytest.mark.parametrize("threads", [2])
def test_a_crash_under_one_thread_leaves_the_others_alone(study, tmp_path):
    for name in "bd":
        os.kill(reader_waiting_for(tmp_path / f"{name}.nhdr", study), signal.SIGSEGV)
    assert study.communicate()[1].count(b"its reader crashed") == 2
    assert (study.returncode, states(tmp_path)) == (1, "dfdfd")


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_during_a_read_is_no_crash_and_leaves_no_reader(study, threads, tmp_path):
    reader = reader_waiting_for(tmp_path / "b.nhdr", study)
    os.killpg(study.pid, signal.SIGINT)
    assert study.wait() == 130
    assert re.fullmatch("duuuu" if threads == 1 else "[du]u[du]uu", states(tmp_path))
    assert not Path(f"/proc/{reader}").exists()


@pytest.mark.parametrize(
    "command",
    [
        "$0 glcm a.nii <&- 2>&-",
        "$0 glcm /dev/stdin <a.nii",
        "$0 glcm /dev/fd/5 5<a.nii",
        "$1 $0 glcm a.nii",
        "! $0 glcm a.nii >&- && $0 glcm a.nii",
    ],
)
def test_it_reads_however_the_program_was_started(command, tmp_path):
    def output_of(script):
        return subprocess.check_output(
            ["bash", "-c", script, BUILD / "chasm", loader], cwd=tmp_path
        )

    loader = re.search(rb"\S*/ld-linux\S*", subprocess.check_output(["ldd", BUILD / "chasm"]))[0]
    save_nifti(tmp_path / "a.nii", textured())
    assert output_of(command) == output_of("$0 glcm a.nii")
