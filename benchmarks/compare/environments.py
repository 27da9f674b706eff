"""Throwaway environments for the peers, under build-compare/."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WORK = ROOT / "build-compare"
SCAN = WORK / "scan"

COMMON = ["h5py", "scipy", "SimpleITK", "setuptools", "wheel"]
# PyRadiomics and Somoclu compile against the NumPy that is installed, and need its first version.
NUMPY_1 = ["numpy<2", "matplotlib", "versioneer"]
PYRADIOMICS = ["--no-build-isolation", "pyradiomics==3.0.1", *NUMPY_1]
PACKAGES = {
    "ITK": ("current", ["itk-texturefeatures"]),
    "PyRadiomics": ("numpy1", PYRADIOMICS),
    "flash-radiomics": (
        "current",
        ["flash-radiomics", "pykwalify", "PyWavelets", "scikit-image", "scikit-learn", "trimesh"],
    ),
    "XPySom": ("current", ["xpysom"]),
    "fastersom": ("current", ["fastersom"]),
    "Somoclu": ("numpy1", ["--no-build-isolation", "--no-cache-dir", "somoclu", *NUMPY_1]),
    "fastcluster": ("current", ["fastcluster"]),
    "scikit-image": ("current", ["scikit-image"]),
    "scikit-learn": ("current", ["scikit-learn"]),
    "HABIT": ("habit", [*PYRADIOMICS, "habitat-analysis==3.0.0", "torch"]),
    "pictologics": ("newer", ["pictologics"]),
    "SimpleITK": ("current", ["nibabel"]),
}


def newer_python() -> str:
    """pictologics needs Python 3.12, which comes from conda-forge where this one is older."""
    if sys.version_info >= (3, 12):
        return sys.executable
    prefix = WORK / "python312"
    if not prefix.exists():
        tool = next(filter(shutil.which, ["micromamba", "mamba", "conda"]), "micromamba")
        create = [
            "create",
            "-q",
            "-y",
            "-p",
            str(prefix),
            "--override-channels",
            "-c",
            "conda-forge",
        ]
        subprocess.run(
            ["env", tool, *create, "python=3.12"], check=True, text=True, capture_output=True
        )
    return str(prefix / "bin/python")


def provide(peer: str) -> Path:
    """Installs the peer from PyPI if need be, and returns its Python."""
    name, packages = PACKAGES[peer]
    folder = WORK / name
    python = folder / "bin/python"

    # Somoclu loses its compiled core where it finds nvcc but cannot build for CUDA.
    env = {**os.environ, "PATH": os.defpath}
    env.pop("CUDAHOME", None)

    def install(arguments: list[str]) -> None:
        subprocess.run(
            [str(python), "-m", "pip", "install", *arguments],
            check=True,
            text=True,
            capture_output=True,
            env=env,
        )

    if not (folder / peer).exists():
        print(f"installing {peer} into {folder}", file=sys.stderr)
        base = newer_python() if name == "newer" else sys.executable
        subprocess.run([base, "-m", "venv", str(folder)], check=True)
        install(COMMON + (NUMPY_1 if name in ("numpy1", "habit") else []))
        install(packages)
        (folder / peer).touch()
    return python
