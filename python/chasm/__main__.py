"""The chasm command: becomes the program that the wheel carries."""

import os
import signal
import sys

from chasm._program import PROGRAM


def main() -> None:
    # Python ignores it, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.environ.setdefault("CHASM_PYTHON", sys.executable)
    os.execv(PROGRAM, [PROGRAM, *sys.argv[1:]])


if __name__ == "__main__":
    main()
