"""Checks that each folder includes only what docs/developers/architecture.md allows it."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Libraries that the compute folders must know nothing of.
OUTER_LIBRARIES = re.compile(r"#include <(nlohmann|hdf5|itk|gdcm|CLI|iostream)")
OF_ONE_SYSTEM = re.compile(
    r'"/proc/|<(sys/|linux/|(unistd|fcntl|sched|pthread|malloc|spawn|poll|iconv|windows)\.h)'
)
OUTER_FOLDERS = {"io", "pipeline", "python"}
OPENS_CARDS = {"verify/checked_card.hpp", "habitat/cards.hpp", "python/binding/call.cpp"}


def main() -> int:
    page = (ROOT / "docs/developers/architecture.md").read_text()
    rows = re.findall(r"^\| `(\w+)/` \|.*\| ([^|]*)\|$", page, re.MULTILINE)
    problems = [] if rows else ["docs/developers/architecture.md has no table of folders"]
    for folder, arrows in rows:
        allowed = {folder, *re.findall(r"`(\w+)`", arrows)}
        for path in (ROOT / folder).rglob("*.[ch][pu]*"):
            text, name = path.read_text(), path.relative_to(ROOT)
            used = set(re.findall(r'#include "(\w+)/', text))
            problems += [f"{name} includes from {other}/" for other in used - allowed]
            if (
                re.search(r'#include "gpu/(?!rows\.hpp)', text)
                and path.parent.name != "cuda"
                and folder not in ("gpu", "pipeline")
                and str(name) not in OPENS_CARDS
            ):
                problems.append(f"{name} uses more of gpu/ than its tables outside a cuda/ folder")
            if re.search(r'#include ".*\.cuh"', text) and path.parent.name not in ("cuda", "gpu"):
                problems.append(f"{name} includes CUDA code outside a cuda/ folder")
            if folder != "system" and OF_ONE_SYSTEM.search(text):
                problems.append(f"{name} uses the operating system, which only system/ may")
            if folder not in OUTER_FOLDERS and OUTER_LIBRARIES.search(text):
                problems.append(f"{name} includes a library for files or the terminal")
    print("\n".join(problems or [f"the arrows of {len(rows)} folders hold"]))
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
