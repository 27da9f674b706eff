"""Runs clang-tidy on every source file. Usage: tidy.py BUILD_FOLDER [PATTERN]

PATTERN chooses the units that have a source whose path it matches.
CUDA files are read as the emulator compiles them.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# No configured target has these.
OTHERS = [
    "tests/fuzz/main.cpp",
    "examples/library/main.cpp",
    "tests/end_to_end/module/labels.cpp",
    "gpu/absent.cpp",
    *(f"{folder}/cuda/absent.cpp" for folder in ("filters", "haralick", "som")),
]


def host_flags(build: Path) -> dict[str, list[str]]:
    flags = {str(ROOT / file): ["-std=c++20", f"-I{ROOT}"] for file in OTHERS}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        if "nvcc" not in words[0] and "/nanobind/src/" not in entry["file"]:
            # One SIMD target shows all of the code.
            wanted = [
                word
                for word in words[1 : words.index("-o")]
                if not word.startswith(("-W", "--coverage", "-fsanitize"))
            ]
            flags[entry["file"]] = ["-xc++", "-DHWY_COMPILE_ONLY_STATIC", *wanted]
    return flags


def windows_flags() -> dict[str, list[str]]:
    """Empty without MinGW, as in a conda environment."""
    headers = sorted(Path("/usr/lib/gcc/x86_64-w64-mingw32").glob("*-posix/include/c++"))[-1:]
    flags = ["--target=x86_64-w64-mingw32", "-std=c++20", f"-I{ROOT}"]
    return {
        str(file): [*flags, f"-isystem{folder}", f"-isystem{folder}/x86_64-w64-mingw32"]
        for folder in headers
        for file in ROOT.glob("system/windows/*.cpp")
    }


def sources_of(unit: str) -> list[str]:
    return re.findall(r'#include "(/.*)"', Path(unit).read_text()) or [unit]


def tidy(file: str, flags: list[str]) -> bool:
    command = ["clang-tidy-19", "--quiet", f"--config-file={ROOT}/.clang-tidy", file, "--", *flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    pattern = sys.argv[2] if len(sys.argv) > 2 else ""
    flags = {
        unit: own
        for unit, own in (host_flags(Path(sys.argv[1])) | windows_flags()).items()
        if any(re.search(pattern, source) for source in sources_of(unit))
    }
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(tidy, flags, flags.values()))
    print(f"clang-tidy passed {sum(passed)} of {len(passed)} translation units")
    return 0 if all(passed) and (passed or pattern == "^$") else 1


if __name__ == "__main__":
    sys.exit(main())
