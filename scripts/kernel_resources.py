"""Compiles the kernels for every GPU of a release, and prints their registers on sm_75 and sm_90.
Fails on spills and local arrays there. Usage: kernel_resources.py BUILD_FOLDER
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SHOWN = (75, 90)
ENTRY = re.compile(
    r"entry function '(\w+)' for 'sm_(\d+)'.*?(\d+) bytes stack frame, "
    r"(\d+) bytes spill stores, (\d+) bytes spill loads.*?Used (\d+) registers",
    re.DOTALL,
)


def resources(entry: dict[str, str]) -> dict[tuple[str, int], tuple[int, int]]:
    """The registers and bytes of local memory of each kernel and architecture."""
    words = shlex.split(entry["command"])
    flags = words[: words.index("-x")]
    command = [*flags, "-Xptxas=-v", "-fatbin", entry["file"], "-o", os.devnull]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(result.stdout + result.stderr)
    return {
        (readable(name), int(architecture)): (int(registers), sum(map(int, local)))
        for name, architecture, *local, registers in ENTRY.findall(result.stderr)
    }


def readable(name: str) -> str:
    full = subprocess.run(["c++filt", name], capture_output=True, text=True, check=True).stdout
    return re.sub(r"\w+::|\(anonymous namespace\)::|^void ", "", full).rsplit("(", 1)[0]


def main() -> int:
    entries = [
        entry
        for entry in json.loads((Path(sys.argv[1]) / "compile_commands.json").read_text())
        if re.search("__global__|<thrust/", Path(entry["file"]).read_text())
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        found = {key: used for file in pool.map(resources, entries) for key, used in file.items()}
    print("| kernel | registers, sm_75 | sm_90 | local bytes |\n|---|---|---|---|")
    local_bytes = []
    for name in sorted({name for name, _ in found if re.match(r"\w+_kernel", name)}):
        older, newer = (found[name, architecture] for architecture in SHOWN)
        local_bytes.append(older[1] + newer[1])
        print(f"| {name} | {older[0]} | {newer[0]} | {local_bytes[-1]} |")
    return 0 if local_bytes and not any(local_bytes) else 1


if __name__ == "__main__":
    sys.exit(main())
