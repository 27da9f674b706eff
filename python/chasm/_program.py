"""The program that the wheel carries. All that differs between systems is here."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NoReturn

NAME = "chasm.exe" if sys.platform == "win32" else "chasm"
PROGRAM = os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin", NAME)


def become_program(arguments: list[str]) -> NoReturn:
    if sys.platform == "win32":
        # There is no exec. The console sends Ctrl-C to the program too.
        signal.signal(signal.SIGINT, lambda *_: None)
        os.environ.setdefault("CHASM_CALLER", str(os.getpid()))
        sys.exit(subprocess.call([PROGRAM, *arguments]))
    # Python ignores it, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(PROGRAM, [PROGRAM, *arguments])


def start_program(arguments: list[str], results: IO[bytes]) -> "subprocess.Popen[str]":
    """Apart from the terminal, so that it gets a Ctrl-C once, from `interrupt`."""
    return subprocess.Popen(
        [PROGRAM, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=results,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        env={"CHASM_PYTHON": sys.executable, **os.environ, "CHASM_CALLER": str(os.getpid())},
    )


def interrupt(program: "subprocess.Popen[str]") -> None:
    # Windows cannot signal a process without a console. Its files are written atomically.
    program.send_signal(signal.SIGTERM if sys.platform == "win32" else signal.SIGINT)


@contextmanager
def keeping_cores() -> Iterator[None]:
    """Debian's muparser loads OpenMP, which under OMP_PROC_BIND ties this thread to one core."""
    if sys.platform != "linux":
        yield
        return
    cores = os.sched_getaffinity(0)
    yield
    if os.sched_getaffinity(0) != cores:
        os.sched_setaffinity(0, cores)
