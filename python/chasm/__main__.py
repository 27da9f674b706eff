"""The chasm command: becomes the program that the wheel carries."""

import os
import sys

from chasm._program import become_program


def main() -> None:
    os.environ.setdefault("CHASM_PYTHON", sys.executable)
    # By this it finds the commands that are written in Python.
    os.environ["CHASM_LAUNCHER"] = sys.executable
    become_program(sys.argv[1:])


if __name__ == "__main__":
    main()
