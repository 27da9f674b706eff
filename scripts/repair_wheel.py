"""Makes a wheel self-contained. Usage: repair_wheel.py RAW_WHEEL FOLDER [CONDA_PREFIX NOTICES]

auditwheel copies in the libraries that it needs, but for a few that it expects of every system.
conda-forge's ITK needs newer ones than a system with an old glibc has. So with a conda environment,
those are first made private, under names that neither auditwheel nor another module knows. NOTICES
is an environment of the packages that conda-forge's ITK has its own copies of, for their licences.
"""

import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from elftools.elf.elffile import ELFFile

# Names keep their length, so that no offset in a file changes.
EXPECTED_LIBRARIES = re.compile(rb"(?<=\0)lib(?=(stdc\+\+|gcc_s|z|expat)\.so)")
THEIR_VERSIONS = re.compile(rb"(?<=\0)(GLIBCXX|CXXABI|GCC|ZLIB)_[A-Z0-9._]+(?=\0)")
GNU_UNIQUE, WEAK = 10, 2
# These leave no library of their own in the wheel.
COMPILED_IN_CONDA = {"cli11", "cuda-cudart-static", "eigen", "fast_float", "nlohmann_json"}
COMPILED_IN_DEBIAN = {"libcli11-dev", "libeigen3-dev", "libfast-float-dev", "nlohmann-json3-dev"}


def output_of(*command: str | Path, **environment: str) -> str:
    return subprocess.check_output(command, text=True, env={**os.environ, **environment})


def libraries_of(binaries: list[Path]) -> set[Path]:
    return {Path(path) for path in re.findall(r"=> (/.+) \(", output_of("ldd", *binaries))}


def private_name(name: str) -> str:
    return EXPECTED_LIBRARIES.sub(b"own", b"\0" + name.encode())[1:].decode()


def make_private(binary: Path) -> None:
    content = bytearray(binary.read_bytes())
    with binary.open("rb") as stream:
        elf = ELFFile(stream)
        names, symbols = (elf.get_section_by_name(name).header for name in (".dynstr", ".dynsym"))
    part = slice(names.sh_offset, names.sh_offset + names.sh_size)
    content[part] = THEIR_VERSIONS.sub(
        lambda found: found[0].lower(), EXPECTED_LIBRARIES.sub(b"own", content[part])
    )
    # The loader would merge unique symbols with those of the system's libstdc++.
    for info in range(symbols.sh_offset + 4, symbols.sh_offset + symbols.sh_size, 24):
        if content[info] >> 4 == GNU_UNIQUE:
            content[info] = WEAK << 4 | content[info] & 15
    binary.write_bytes(content)
    output_of("patchelf", "--remove-rpath", binary)


def conda_licences(libraries: set[Path], prefix: Path, notices: Path) -> dict[Path, Path]:
    """Each licence file, by its place among the wheel's."""
    wanted = {str(library.resolve().relative_to(prefix)) for library in libraries}
    texts: dict[Path, Path] = {}
    for record in [*prefix.glob("conda-meta/*.json"), *notices.glob("conda-meta/*.json")]:
        package = json.loads(record.read_text())
        is_compiled_in = package["name"] in COMPILED_IN_CONDA or record.is_relative_to(notices)
        if wanted.isdisjoint(package["files"]) and not is_compiled_in:
            continue
        # GCC's libraries install theirs, and have none beside the package.
        installed = [
            prefix / name for name in package["files"] if name.startswith("share/licenses")
        ]
        beside = Path(package["extracted_package_dir"], "info/licenses")
        texts |= {Path(package["name"], text.name): text for text in installed}
        texts |= {package["name"] / text.relative_to(beside): text for text in beside.rglob("*")}
    return texts


def debian_licences(libraries: set[Path]) -> dict[Path, Path]:
    owners = output_of("dpkg", "-S", *(f"*/{library.resolve().name}" for library in libraries))
    names = {line.split(":")[0] for line in owners.splitlines()} | COMPILED_IN_DEBIAN
    texts = {Path(name, "copyright"): Path("/usr/share/doc", name, "copyright") for name in names}
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    for text in [toolkit / "EULA.txt", *Path("/usr/share/doc").glob("cuda-cudart-dev*/copyright")]:
        texts[Path("cuda-cudart", text.name)] = text
    return texts


def nanobind_licences() -> dict[Path, Path]:
    files = importlib.metadata.files("nanobind") or []
    return {
        Path("nanobind", *file.parts[-2:]): Path(file.locate())
        for file in files
        if file.name == "LICENSE"
    }


def repair(raw: Path, folder: Path, conda: list[Path], scratch: Path) -> None:
    prefix = conda[0] if conda else None
    output_of("wheel", "unpack", raw, "--dest", scratch)
    (tree,) = scratch.iterdir()
    binaries = [tree / "chasm/bin/chasm", *tree.glob("chasm/_core*.so")]
    libraries = libraries_of(binaries)
    if prefix:
        libraries = {library for library in libraries if library.resolve().is_relative_to(prefix)}
        copies = [shutil.copy(path, scratch / private_name(path.name)) for path in libraries]
        for binary in [*binaries, *copies]:
            make_private(Path(binary))
    (metadata,) = tree.glob("*.dist-info")
    licences = conda_licences(libraries, *conda) if conda else debian_licences(libraries)
    for place, text in (licences | nanobind_licences()).items():
        if text.is_file():
            target = metadata / "licenses/bundled" / place
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(text, target)
    output_of("wheel", "pack", tree, "--dest-dir", scratch)
    (packed,) = scratch.glob("*.whl")
    output_of("auditwheel", "repair", packed, "--wheel-dir", folder, LD_LIBRARY_PATH=str(scratch))


def main() -> int:
    raw, folder, *conda = (Path(argument).resolve() for argument in sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        repair(raw, folder, conda, Path(scratch))
    return 0


if __name__ == "__main__":
    sys.exit(main())
