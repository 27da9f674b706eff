"""Python runs the program's study: the same rules, threads, stability and report, on arrays."""

import json
import pickle

import chasm
import numpy as np
import planted
import pytest
import SimpleITK as sitk
from harness import chasm as program
from pandas.testing import assert_frame_equal
from samples import SMALL, case, cohort, itk


def test_any_number_of_threads_gives_the_same_table():
    cases = [case(seed) for seed in range(9)]
    one, many = (chasm.Habitats(threads=n, **SMALL).fit(cases) for n in (1, 4))
    assert_frame_equal(one.table_, many.table_, check_exact=True)
    assert one.warnings_ == many.warnings_


def test_a_scan_in_both_sets_is_refused_with_both_names():
    cases = [own | {"set": "train"} for own in cohort()]
    cases.append(case(1) | {"id": "twin", "mask": case(5)["mask"], "set": "test"})
    with pytest.raises(chasm.Error, match=r'case twin: .* training case "p1"'):
        chasm.Habitats(study={"split": "set"}, **SMALL).fit(cases)


def test_a_saved_model_keeps_its_columns_names_and_profile(tmp_path):
    keys = {"rings_mm": [2], "descriptors": ["statistics"], "clustering": {"names": list("xyz")}}
    model = chasm.Habitats(**keys, **SMALL).fit(cohort())
    model.save(tmp_path / "saved.h5")
    loaded = chasm.Habitats.load(tmp_path / "saved.h5")
    assert_frame_equal(loaded.transform([case(4)]), model.transform([case(4)]), check_exact=True)
    assert_frame_equal(loaded.profile(), model.profile())
    assert list(loaded.profile()["name"]) == list("xyz")


def test_stability_and_the_report_on_arrays_are_the_programs(tmp_path):
    keys = {"recipe": "coherent", "stability": {"repeats": 2}, **SMALL}
    files = []
    for own in cohort():
        paths = {role: str(tmp_path / f"{own['id']}_{role}.nrrd") for role in ("image", "mask")}
        for role, path in paths.items():
            sitk.WriteImage(itk(own[role], origin=(0, 0, 0)), path)
        files.append({"id": own["id"], **paths})
    (tmp_path / "c.json").write_text(json.dumps({"cases": files, "output": "out", **keys}))
    program("stability", tmp_path / "c.json")
    expected = json.loads((tmp_path / "out/stability/summary.json").read_text())

    model = chasm.Habitats(**keys).fit(cohort())
    found = model.stability()
    assert found["adjusted_rand_index"] == expected["adjusted_rand_index"]
    assert found.verdict == expected["verdict"]
    assert sorted(found.cases.index) == ["p0", "p1", "p2"]
    page = model.report(tmp_path / "report.html").read_text()
    assert all(f'"id":"p{seed}"' in page for seed in range(3))
    assert str(found["adjusted_rand_index"])[:6] in page


def test_an_unpickled_model_has_no_cases_and_reports_on_others(tmp_path):
    model = pickle.loads(pickle.dumps(chasm.Habitats(**SMALL).fit(cohort())))
    with pytest.raises(chasm.UsageError, match="has no cases"):
        model.report(tmp_path / "report.html")
    page = model.report(tmp_path / "report.html", [case(7)]).read_text()
    assert '"id":"p7"' in page
    assert '"id":"p0"' not in page
    assert np.isfinite(model.stability([case(7)])["adjusted_rand_index"])


def test_the_report_shows_the_tables_test_case_and_todays_model_and_cases(tmp_path):
    cases = [own | {"set": "train"} for own in cohort()]
    cases.append(case(5) | {"set": "test", "spacing": (3, 0.5, 0.5)})
    model = chasm.Habitats(study={"split": "set"}, stability={"repeats": 1}, **SMALL).fit(cases)
    page = model.report(tmp_path / "report.html").read_text()
    assert f'"voxels":{model.table_["voxels"].iloc[-1]},' in page

    others = [case(7)]
    model.stability(others)
    assert '"stability":null' not in model.report(tmp_path / "report.html", others).read_text()
    assert (
        '"stability":null' in model.fit(cases).report(tmp_path / "report.html", others).read_text()
    )

    cases.append(case(8) | {"set": "test"})
    assert '"id":"p8"' in model.report(tmp_path / "report.html", cases).read_text()


def test_the_adaptive_recipe_gives_its_verdict_and_travels(tmp_path):
    truth = planted.patches([0.5, 0.5], 0)
    image = planted.scanned(planted.LEVELS[truth], 0)
    model = chasm.Habitats(recipe="adaptive").fit([{"id": "a", "image": image}], spacing=(3, 1, 1))
    assert (model.verdict_, model.n_habitats_) == ("distinct", 2)
    assert model.counts_["eigenvalue"][0] > 0.2
    labels = model.predict(image, spacing=(3, 1, 1)).labels
    assert (labels == truth).mean() > 0.95
    model.save(tmp_path / "model.h5")
    loaded = chasm.Habitats.load(tmp_path / "model.h5")
    assert loaded.verdict_ == "distinct"
    assert (loaded.predict(image, spacing=(3, 1, 1)).labels == labels).all()
