"""Images of other libraries keep their geometry, and users' text stays as it is."""

import os
import subprocess
import sys
import time
import types
from pathlib import Path

import chasm
import numpy as np
import openpyxl
import pandas as pd
import pytest
from harness import save_nifti, write_study
from samples import SMALL, case, script

NAMES = ["shape_voxel_volume", "contrast"]
AFFINE = np.array([[0, -1.5, 0, 4], [-1, 0, 0, 9], [0, 0, 4, -2], [0, 0, 0, 1]])


class Tensor:
    """What chasm uses of PyTorch's, which is too large to install for a test."""

    def __init__(self, values):
        self.values, self.ndim = values, values.ndim

    def detach(self):
        return self

    def cpu(self):
        return self.values

    def __len__(self):
        return len(self.values)


class MetaTensor(Tensor):
    affine, pending_operations = AFFINE, ()
    meta = types.MappingProxyType({"space": "RAS"})


class TorchioImage(dict):
    affine = AFFINE

    def __init__(self, values):
        self.data = Tensor(values[None])


@pytest.fixture
def files(tmp_path):
    return [save_nifti(tmp_path / f"{key}.nii", case()[key], AFFINE) for key in ("image", "mask")]


def require_the_results_of(files, objects):
    expected = chasm.region_features(*files, features=NAMES)
    pd.testing.assert_series_equal(chasm.region_features(*objects, features=NAMES), expected)
    model = chasm.Habitats(**SMALL).fit(
        pd.DataFrame([dict(zip(("image", "mask"), objects, strict=False))])
    )
    assert model.predict(*objects).geometry == model.predict(*files).geometry
    assert (model.predict(objects[0], files[1]).labels == model.predict(*files).labels).all()


@pytest.mark.parametrize("wrap", [MetaTensor, lambda xyz: MetaTensor(xyz[None]), TorchioImage])
def test_stand_ins_for_tensors_keep_their_geometry(wrap, files, monkeypatch):
    monkeypatch.setitem(sys.modules, "monai.data", types.SimpleNamespace(MetaTensor=MetaTensor))
    monkeypatch.setitem(sys.modules, "torchio", types.SimpleNamespace(Image=TorchioImage))
    require_the_results_of(files, [wrap(case()[key].T) for key in ("image", "mask")])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("library", "load"),
    [
        ("monai.transforms", lambda module, path: module.LoadImage()(path)),
        (
            "monai.transforms",
            lambda module, path: module.LoadImage(ensure_channel_first=True)(path),
        ),
        ("torchio", lambda module, path: module.ScalarImage(path)),
        ("itk", lambda module, path: module.imread(str(path))),
    ],
)
def test_images_of_libraries_keep_their_geometry(library, load, files):
    module = pytest.importorskip(library)
    require_the_results_of(files, [load(module, path) for path in files])


def test_arrays_without_a_spacing_have_no_volume():
    image, mask = case()["image"], case()["mask"]
    with pytest.warns(chasm.ChasmWarning, match="without a spacing"):
        assert np.isnan(chasm.region_features(image, mask, features=NAMES)["shape_voxel_volume"])
    assert chasm.describe(mask, image)["volume_mm3"].isna().all()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it must be")
def test_a_name_need_not_be_utf8(files, tmp_path):
    expected = chasm.region_features(*files)
    name = files[0].rename(tmp_path / os.fsdecode(b"caf\xe9\x85.nii"))
    pd.testing.assert_series_equal(chasm.region_features(name, files[1]), expected)


def test_a_workbook_is_read_and_its_codes_stay_text(tmp_path):
    config = write_study(tmp_path, cases="cohort.xlsx")
    book = openpyxl.Workbook()
    for row in [["image", "code", "age"], ["b.nii.gz", "0012", 61], ["a.nii.gz", "13", 70]]:
        book.active.append(row)
    book.save(tmp_path / "cohort.xlsx")
    study = chasm.run(config)
    for table in (study.table[::-1], chasm.Habitats(**SMALL).fit(tmp_path / "cohort.xlsx").table_):
        assert table[["id", "code", "age"]].to_numpy().tolist() == [
            ["b", "0012", 61],
            ["a", "13", 70],
        ]


@pytest.mark.skipif(sys.platform != "linux", reason="it finds the program in /proc")
def test_the_program_ends_with_python(tmp_path):
    config = write_study(tmp_path, som={"epochs": 1000000})
    python = subprocess.Popen(script(f"import chasm; chasm.run({str(config)!r})"))
    while not (tmp_path / "results/cases/b/features.h5").exists():
        assert python.poll() is None
        time.sleep(0.05)
    (child,) = Path(f"/proc/{python.pid}/task/{python.pid}/children").read_text().split()
    python.kill()
    python.wait()
    deadline = time.monotonic() + 60
    while '"interrupted"' not in (tmp_path / "results/run.json").read_text():
        if time.monotonic() > deadline:
            os.kill(int(child), 9)
            pytest.fail("the program has outlived Python")
        time.sleep(0.05)


def test_paths_may_have_spaces_and_any_script(tmp_path):
    folder = tmp_path / "Müller 患者 𠮷"
    study = chasm.run(write_study(folder, ids=["Иванов", "b"]))
    study.model.save(folder / "модель.h5")
    model = chasm.Habitats.load(folder / "модель.h5")
    result = model.predict(folder / "Иванов.nii.gz", folder / "Иванов_mask.nii.gz")
    assert np.array_equal(result.labels, study.labels("Иванов"))
    assert sorted(path.name for path in (study.folder / "cases").iterdir()) == ["b", "Иванов"]
