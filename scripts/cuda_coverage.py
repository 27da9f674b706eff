"""Prints the share of each CUDA file's lines that ran, and fails under 95%. Usage: BUILD_FOLDER"""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Any other file without counted lines was not compiled, and fails.
DECLARATIONS_ALONE = {ROOT / "windowing/cuda/chunks.cuh"}


def main() -> int:
    # A line counts as reached if any instance of its template, in any file, ran it.
    reached: dict[Path, dict[int, bool]] = defaultdict(lambda: defaultdict(bool))
    for counts in Path(sys.argv[1]).rglob("*.gcda"):
        report = subprocess.run(
            ["gcov", "--json-format", "--stdout", str(counts)], capture_output=True, check=True
        ).stdout
        for file in json.loads(report)["files"]:
            for line in file["lines"]:
                reached[Path(file["file"])][line["line_number"]] |= line["count"] > 0
    passed = True
    for path in sorted([*ROOT.glob("gpu/*.cu*"), *ROOT.glob("*/cuda/*.cu*")]):
        lines = reached[path]
        if not lines and path in DECLARATIONS_ALONE:
            continue
        share = sum(lines.values()) / max(len(lines), 1)
        missed = [number for number, ran in sorted(lines.items()) if not ran]
        print(f"{share:7.1%} of {len(lines):3} lines  {path.relative_to(ROOT)}  {missed or ''}")
        passed &= share >= 0.95
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
