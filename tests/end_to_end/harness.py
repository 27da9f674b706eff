"""Runs the built program as a user does, and reads its files with stock libraries."""

import csv
import io
import json
import os
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import h5py
import nibabel
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CHASM_BUILD", ROOT / "build"))
DATA = Path(os.environ.get("CHASM_DATA", ROOT.parent / "shared" / "data"))

needs_data = pytest.mark.skipif(
    not DATA.is_dir(), reason=f"no public test data in {DATA}; set CHASM_DATA"
)

SMALL_MAP = {"som.rows": 5, "som.columns": 6, "som.epochs": 8, "clustering.habitats": 3}


def set_flags(settings):
    return [
        part for key, value in settings.items() for part in ("--set", f"{key}={json.dumps(value)}")
    ]


def chasm(*arguments, settings=None, status=0, program="chasm", env=None, **options):
    if program != "chasm" and BUILD.name == "build-quick":
        pytest.skip("./run quick builds no emulator")
    result = subprocess.run(
        [BUILD / program, *map(str, arguments), *set_flags(settings or {})],
        capture_output=True,
        text=True,
        env={**os.environ, **(env or {})},
        check=False,
        **options,
    )
    assert result.returncode == status, result.stderr
    return result


def run_image(image, output, *arguments, mask=None, recipe="classic", **options):
    """With `recipe=None` it takes the program's default."""
    masking = ["--mask", mask] if mask else []
    if recipe and "--recipe" not in arguments and "recipe" not in (options.get("settings") or {}):
        arguments = (*arguments, "--recipe", recipe)
    return chasm("run", "--image", image, *masking, "--output", output, *arguments, **options)


def case_file(output, name):
    (path,) = output.glob(f"cases/*/{name}")
    return path


def read(path, dataset):
    with h5py.File(path) as file:
        return file[dataset][()]


def features_of(image, output, mask=None, settings=None):
    run_image(image, output, "--until", "average", mask=mask, settings=settings)
    return read(case_file(output, "features.h5"), "features")


def accepting(*doubts):
    return set_flags({"accept": doubts})


def voxels_of(image, output, *arguments, mask=None, settings=None):
    """The preprocessed image in the picture's box, the region's indices, grid and messages."""
    haralick = {"window": 3, "features": ["contrast"], "levels": {"mode": "bin_count", "count": 8}}
    result = run_image(
        image,
        output,
        "--until",
        "features",
        "--force",
        *arguments,
        mask=mask,
        settings={"haralick": haralick, **(settings or {})},
    )
    (id_,) = json.loads((output / "run.json").read_text())["cases"]
    with h5py.File(output / "cases" / id_ / "features.h5") as file:
        return SimpleNamespace(
            values=file["image"][0],
            region=file["voxel_index"][()],
            grid=dict(file["grid"].attrs),
            messages=result.stderr,
        )


def refusal(image, output, *arguments, **options):
    arguments = ("--until", "features", "--force", *arguments)
    return run_image(image, output, *arguments, status=1, **options).stderr


def read_table(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def printed_rows(*arguments, **options):
    return list(csv.DictReader(io.StringIO(chasm(*arguments, **options).stdout)))


def maps_of(output):
    """The only case's maps on the working grid, with NaN outside."""
    with h5py.File(case_file(output, "features.h5")) as file:
        size, voxels = file["grid"].attrs["size"], file["voxel_index"][()]
        maps = np.full((size.prod(), file["features"].shape[1]), np.nan, np.float32)
        maps[voxels] = file["features"]
        return dict(
            zip(file["feature_names"].asstr(), maps.T.reshape(-1, *size[::-1]), strict=True)
        )


def record_of(output):
    return json.loads((output / "run.json").read_text())


def checksums(output):
    found = {}
    for path in sorted(output.rglob("*.h5")):
        with h5py.File(path) as file:
            found[path.relative_to(output).as_posix()] = (
                file.attrs["checksum"],
                file.attrs["fingerprint"],
            )
    assert found
    return found


def save_nifti(path, zyx, affine=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    affine = np.diag([-1.0, -1, 3, 1]) if affine is None else affine
    image = nibabel.Nifti1Image(zyx.T, affine, dtype=zyx.dtype)
    image.set_qform(affine, code=1)
    nibabel.save(image, path)
    return path


def load_nifti(path):
    return np.asanyarray(nibabel.load(path).dataobj).T


def textured(seed=0, shape=(3, 30, 36)):
    """Noise that grows stronger from left to right, in three steps."""
    strength = np.repeat([2, 10, 50], -(-shape[2] // 3))[: shape[2]]
    return np.round(np.random.default_rng(seed).normal(size=shape) * strength).astype(np.int16)


def write_study(folder, ids=("a", "b"), **config):
    """A small cohort with masks, and its config."""
    cases = []
    for seed, name in enumerate(ids):
        image = textured(seed)
        mask = np.zeros(image.shape, np.uint8)
        mask[:, 2 + 5 * seed : 28, 3:34] = 1
        save_nifti(folder / f"{name}.nii.gz", image)
        save_nifti(folder / f"{name}_mask.nii.gz", mask)
        cases.append({"id": name, "image": f"{name}.nii.gz", "mask": f"{name}_mask.nii.gz"})
    small_map = {"rows": 5, "columns": 6, "epochs": 8}
    defaults = {"recipe": "classic", "som": small_map, "clustering": {"habitats": 3}}
    path = folder / "config.json"
    path.write_text(json.dumps({"cases": cases, "output": "results", **defaults, **config}))
    return path


def results(config):
    return config.parent / "results"


def adjusted_rand_index(a, b):
    table = np.zeros((a.max() + 1, b.max() + 1))
    np.add.at(table, (a, b), 1)
    both, rows, columns = ((n * (n - 1) / 2).sum() for n in (table, table.sum(1), table.sum(0)))
    chance = rows * columns / (a.size * (a.size - 1) / 2)
    return (both - chance) / ((rows + columns) / 2 - chance)


def write_table(path, rows):
    with open(path, "w", newline="") as file:
        table = csv.DictWriter(file, list(rows[0]))
        table.writeheader()
        table.writerows(rows)
    return path


def example_config(name, folder, rows):
    """One of configs/, beside its cohort table."""
    write_table(folder / "cohort.csv", rows)
    return Path(shutil.copy(ROOT / "configs" / name, folder))


def habitats_of(output, name):
    return load_nifti(output / "cases" / name / "habitats.nii.gz")
