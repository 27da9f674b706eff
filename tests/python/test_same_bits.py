"""Python against the program, on every pinned study."""

import json
import pickle
import shutil
import sys

import chasm
import golden
import h5py
import harness
import nibabel
import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from dicom_files import save_rtstruct, save_series
from harness import DATA, ROOT, load_nifti, needs_data, read, record_of, textured
from pandas.testing import assert_frame_equal
from samples import SMALL, SPACING, case, cohort, computed, exact_table, itk

GENERATED = [name for name, study in golden.STUDIES.items() if study]
ONE_MODEL = [name for name in GENERATED if name not in ("a_model_for_each_case", "directions")]


def causes(warnings):
    """Without the names of files, which images in memory lack."""
    return sorted(text.split(": ")[-1] for text in warnings)


def read_with(reader, entry, folder):
    def images(value):
        if isinstance(value, dict):
            return {name: images(path) for name, path in value.items()}
        return reader(folder / value)

    return {key: value if key == "id" else images(value) for key, value in entry.items()}


@pytest.mark.parametrize("name", GENERATED)
def test_the_wheels_program_gives_the_pinned_bits(name, tmp_path):
    if name == "reference" and sys.platform != "linux":
        pytest.skip("that back end takes the C library's logarithms, and promises no bits")
    assert golden.run_study(name, tmp_path) == json.loads(golden.GOLDEN.read_text())[name]


@pytest.mark.parametrize("name", ONE_MODEL)
def test_a_model_and_its_results_are_the_programs(name, tmp_path):
    golden.write_inputs(tmp_path)
    path = golden.write_config(tmp_path, *golden.STUDIES[name])
    harness.chasm("run", path)
    output, config = tmp_path / "results", {"recipe": "classic", **json.loads(path.read_text())}
    del config["output"]
    cases = [read_with(nibabel.load, entry, tmp_path) for entry in config.pop("cases")]

    model = chasm.Habitats(**config).fit(cases)
    model.save(tmp_path / "saved.h5")
    with h5py.File(tmp_path / "saved.h5") as saved, h5py.File(output / "model.h5") as stored:
        # Only a file's name tells that an unnamed channel is CT.
        notes = [json.loads(own.attrs["notes"]) for own in (saved, stored)]
        for own in notes:
            del own["training"]["channels"], own["keys"]["modality"]
        assert notes[0] == notes[1]
        assert all(saved.attrs[key] == stored.attrs[key] for key in ("checksum", "fingerprint"))
    table = exact_table(output / "habitats.csv")
    assert_frame_equal(model.table_, table, check_exact=True)
    if name == "defaults":
        counts = exact_table(output / "habitat_counts.csv")
        assert_frame_equal(model.counts_, counts, check_exact=True)
    assert causes(model.warnings_) == causes(record_of(output)["warnings"])

    loaded = chasm.Habitats.load(output / "model.h5", backend=config.get("backend", "auto"))
    assert_frame_equal(loaded.transform(cases), computed(table), check_exact=True)
    again = chasm.Habitats(**{**loaded.get_params(), "modality": "auto"}).fit(cases)
    assert pickle.dumps(again._file) == pickle.dumps(model._file)

    study, result = chasm.open(output), loaded.predict(cases[1])
    harness.chasm("export", output / "cases/b/habitats.h5", "--output", tmp_path)
    assert np.array_equal(result.labels, load_nifti(tmp_path / "habitats.nii.gz"))
    assert np.array_equal(result.labels, study.labels("b"))
    assert np.array_equal(result.confidence, study.result("b").confidence)
    assert_frame_equal(study.table, table, check_exact=True)
    assert_frame_equal(study.lesions, exact_table(output / "lesions.csv"), check_exact=True)
    profiles = (own.profile().select_dtypes("number") for own in (study.model, model))
    assert_frame_equal(*profiles, check_exact=True)

    keys = ("recipe", "backend", "features", "haralick", "preprocess", "extra_features")
    if "channels" not in config:
        maps = chasm.feature_maps(cases[1], **{key: config[key] for key in keys if key in config})
        assert maps.values.tobytes() == read(output / "cases/b/features.h5", "features").tobytes()
        for feature in maps:
            assert np.array_equal(maps[feature], study.maps("b")[feature], equal_nan=True)


@pytest.mark.parametrize("resample_mm", [None, [1.3, 0.8, 2], [0.4, 0.4, None]])
def test_a_map_on_the_images_grid_is_the_exported_one(resample_mm, tmp_path):
    subject = case()
    for key in ("image", "mask"):
        sitk.WriteImage(itk(subject[key]), tmp_path / f"{key}.nrrd")
    keys = {"features": ["contrast", "joint_entropy"], "preprocess": {"resample_mm": resample_mm}}
    image, mask = tmp_path / "image.nrrd", tmp_path / "mask.nrrd"
    harness.features_of(image, tmp_path / "out", mask, keys)
    artifact = tmp_path / "out/cases/image/features.h5"
    harness.chasm("export", artifact, "--format", "nrrd", "--output", tmp_path)
    ours = chasm.feature_maps(image, mask, **keys).image("joint_entropy")
    theirs = sitk.ReadImage(tmp_path / "joint_entropy.nrrd")
    assert (ours.GetOrigin(), ours.GetSpacing()) == (theirs.GetOrigin(), theirs.GetSpacing())
    assert np.array_equal(*map(sitk.GetArrayFromImage, (ours, theirs)), equal_nan=True)


def test_arrays_give_the_model_of_their_files_and_the_program_applies_it(tmp_path):
    files = []
    for subject in cohort():
        files.append({"id": subject["id"]})
        for key in ("image", "mask"):
            files[-1][key] = tmp_path / f"{subject['id']}_{key}.nrrd"
            sitk.WriteImage(itk(subject[key]), files[-1][key])
    study = chasm.run({"cases": files, "output": tmp_path / "out", **SMALL})
    model = chasm.Habitats(**SMALL).fit(cohort())
    assert_frame_equal(model.table_.sort_values("id", ignore_index=True), study.table)
    model.save(tmp_path / "model.h5")
    first = files[0]
    places = ["--image", first["image"], "--mask", first["mask"], "--output", tmp_path / "new"]
    harness.chasm("apply", tmp_path / "model.h5", *places)
    labels = model.predict(cohort()[0]).labels
    assert np.array_equal(chasm.open(tmp_path / "new").labels("p2_image"), labels)
    assert np.array_equal(study.labels("p2"), labels)


def test_dicom_goes_through_the_programs_reader(tmp_path):
    save_series(tmp_path / "ct", textured(0, (5, 30, 36)))
    outline = [[(2, 4, z), (33, 4, z), (33, 50, z), (2, 50, z)] for z in (3, 6)]
    save_rtstruct(tmp_path / "rt.dcm", [(1, "body", outline[:1]), (2, "GTV", outline)])
    image, mask = tmp_path / "ct", tmp_path / "rt.dcm"
    harness.run_image(image, tmp_path / "out", "--label", "GTV", "--until", "average", mask=mask)
    stored = read(tmp_path / "out/cases/ct/features.h5", "features")
    assert chasm.feature_maps(image, mask, label="GTV").values.tobytes() == stored.tobytes()


@pytest.mark.parametrize("aggregation", ["2d_averaged", "2.5d_merged", "3d_merged"])
@pytest.mark.parametrize("command", ["glcm", "radiomics"])
def test_region_features_are_the_programs(command, aggregation, tmp_path):
    subject, keys = case(), {"haralick": {"levels": {"mode": "bin_count", "count": 9}}}
    if command == "radiomics":
        keys["features"] = ["pyradiomics", "shape"]
    for key in ("image", "mask"):
        sitk.WriteImage(itk(subject[key]), tmp_path / f"{key}.nrrd")
    printed = harness.chasm(
        command, "image.nrrd", "--mask", "mask.nrrd", "--aggregation", aggregation,
        settings=keys, cwd=tmp_path,
    )  # fmt: skip
    ours = chasm.region_features(subject, aggregation=aggregation, **keys)
    rows = [line.split(",") for line in printed.stdout.splitlines()[1:]]
    assert ours.to_dict() == {row[1]: float(row[2]) for row in rows}


def test_a_som_is_that_of_chasm_som(tmp_path):
    table = np.random.default_rng(0).normal(size=(300, 4)).astype(np.float32) * [1, 2, 4, 8]
    pd.DataFrame(table, columns=list("abcd")).to_csv(tmp_path / "t.csv", index=False)
    keys = {"som.rows": 3, "som.columns": 5, "som.epochs": 7, "clustering.habitats": 4}
    harness.chasm("som", tmp_path / "t.csv", "--output", tmp_path / "out", settings=keys)
    som, rows = chasm.SOM(3, 5, epochs=7).fit(table), pd.read_csv(tmp_path / "out/rows.csv")
    for name in ("weights", "hits", "u_matrix"):
        assert np.array_equal(getattr(som, name + "_"), read(tmp_path / "out/som.h5", name))
    assert np.array_equal(som.predict(table), rows["unit"])
    assert np.array_equal(som.cluster(4)[som.labels_], rows["cluster"])


@pytest.mark.parametrize(
    "keys",
    [
        {"haralick": {"windw": 5}},
        {"haralick": {"window": 4}},
        {"som": {"rows": "many"}},
        {"features": ["contrst"]},
        {"recipe": "coherant"},
        {"haralick": {"masked": True, "padding": "zero"}},
    ],
)
def test_a_bad_setting_gets_the_programs_message(keys, tmp_path):
    path = harness.write_study(tmp_path, **keys)
    with pytest.raises(chasm.UsageError) as refusal:
        chasm.Habitats(**{"recipe": "classic", **keys}).fit(cohort())
    assert harness.chasm("run", path, status=2).stderr == f"error: {path}: {refusal.value}\n"


def test_the_first_releases_studies_open(tmp_path):
    records = list((ROOT / "tests/releases/1").rglob("run.json"))
    assert records
    for number, record in enumerate(records):
        study = chasm.open(shutil.copytree(record.parent, tmp_path / str(number)))
        stored = exact_table(record.parent / "habitats.csv")
        assert_frame_equal(study.table[stored.columns], stored, check_exact=True)
        assert np.isin(study.labels(study.ids[0]), [1]).any()
        assert len(study.maps(study.ids[0]).values) == stored["voxels"][0]


def test_describing_our_own_labels_gives_their_row():
    subject = case()
    model = chasm.Habitats(recipe="coherent", **SMALL).fit([subject])
    result = model.predict({**subject, "id": "case"})
    for mask in (subject["mask"], None):
        table = chasm.describe(result.labels, subject["image"], mask, spacing=SPACING)
        assert_frame_equal(table, result.table, check_exact=True)


@needs_data
def test_real_ct_and_pet_from_a_table(tmp_path):
    table = DATA / "sarcoma/ct_t1_pet.csv"
    study = chasm.run({"cases": table, "output": tmp_path, **SMALL})
    model = chasm.Habitats(**SMALL).fit(table)
    assert_frame_equal(model.table_, study.table, check_exact=True)
    assert model.profile()[["ct_unit", "pet_unit"]].loc[1].tolist() == ["HU", "SUV"]


def test_test_cases_have_no_say_in_the_cohorts_warnings():
    training = [{**case(seed), "set": "train"} for seed in range(3)]
    far = [{**case(seed), "id": f"far{seed}", "set": "test"} for seed in range(3, 20)]
    for own in far:
        own["image"] = own["image"] + 5000
    settings = {"features": "intensity", "study": {"split": "set"}, "accept": "odd_values"}
    alone, both = (chasm.Habitats(**settings).fit(own) for own in (training, training + far))
    assert [text for text in both.warnings_ if not text.startswith("case far")] == alone.warnings_


def test_supervoxels_a_split_and_rings_from_arrays():
    cases = [{**case(seed), "set": part} for seed, part in enumerate(["train", "test", "train"])]
    settings = {"recipe": "two_step", "rings_mm": [2]}
    model = chasm.Habitats(study={"split": "set"}, **settings).fit(cases)
    alone = chasm.Habitats(**settings).fit([case(0), case(2)])
    assert list(model.table_["set"]) == ["train", "test", "train"]
    assert_frame_equal(model.profile(), alone.profile())
    subject = case(1)
    arguments = (subject["image"], subject["mask"])
    ours, theirs = (own.predict(*arguments, spacing=SPACING) for own in (model, alone))
    np.testing.assert_array_equal(ours.labels, theirs.labels)
    assert ((ours.supervoxels > 0) == subject["mask"]).all()
    assert ours.image("supervoxels").GetSpacing() == SPACING[::-1]
    row = chasm.describe(ours.labels, *arguments, spacing=SPACING, rings_mm=[2])
    names = ["ring2_mean", "h1_depth_mm", "msi_contrast"]
    assert np.ravel(row[names]).tolist() == model.table_[names].iloc[1].tolist()
