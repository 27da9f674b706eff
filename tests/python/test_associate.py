import subprocess
import sys

import chasm
import numpy as np
import pandas as pd
import pytest
from chasm._outcomes.cohort import Outcome
from chasm._outcomes.measures import adjusted, p_value
from harness import chasm as program
from harness import load_nifti, save_nifti, write_study
from lifelines import CoxPHFitter
from lifelines.utils import concordance_index
from scipy import stats
from sklearn.metrics import roc_auc_score

PATIENTS = 40
SHARES = ["h1_share", "h2_share", "h3_share"]


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """The cold part's share drives both outcomes. Site B has more of the hot part."""
    folder, random, rows = tmp_path_factory.mktemp("cohort"), np.random.default_rng(0), []
    for number in range(PATIENTS):
        cold, hot = random.integers(1, 13), random.integers(1, 6) + 6 * (number % 2)
        columns = np.r_[[1] * cold, [5] * (28 - cold - hot), [9] * hot]
        pet = columns + random.uniform(-1, 1, (2, 8 + number % 5, 28))
        lifetime, follow_up = random.exponential(90 * np.exp(-cold / 3)), random.uniform(9, 80)
        rows.append(
            {
                "id": f"{number:03}",
                "image_pet": save_nifti(folder / f"{number}.nii", pet.astype(np.float32)),
                "relapse": "Yes" if cold + random.normal(0, 2) > 6.5 else "no",
                "months": min(lifetime, follow_up),
                "died": int(lifetime < follow_up),
                "site": "AB"[number % 2],
                "set": "train" if number < 26 else "test",
            }
        )
    pd.DataFrame(rows).to_csv(folder / "cohort.csv", index=False)
    return folder


def run(cohort, name, **settings):
    cuts = {"method": "thresholds", "cuts": {"pet": [3, 7]}}
    return chasm.run(cohort / "cohort.csv", output=cohort / name, clustering=cuts, **settings)


@pytest.fixture
def study(cohort):
    return run(cohort, "all")


def test_auc_p_and_baselines_are_those_of_other_libraries_on_the_images(study, cohort):
    found = study.associate("relapse").set_index("column")
    assert list(found.index) == [*SHARES, "volume", "pet_mean", "pet_max"]
    images = [load_nifti(cohort / f"{number}.nii") for number in range(PATIENTS)]
    relapse = (study.table["relapse"] == "Yes").to_numpy()
    by_hand = {
        "h1_share": [(own < 3).mean() for own in images],
        "volume": [own.size for own in images],
        "pet_mean": [own.mean(dtype=float) for own in images],
        "pet_max": [own.max() for own in images],
    }
    for name, values in by_hand.items():
        auc, row = roc_auc_score(relapse, values), found.loc[name]
        assert row["value"] == pytest.approx(max(auc, 1 - auc))
        assert row["direction"] == ("higher" if auc >= 0.5 else "lower")
        groups = np.compress(relapse, values), np.compress(~relapse, values)
        assert row["p"] == pytest.approx(stats.mannwhitneyu(*groups).pvalue)
        assert row["low"] < row["value"] < row["high"]
    assert found["p_adjusted"].min() == pytest.approx(6 * found["p"].min())
    assert np.allclose(found["gain"], found["value"] - found["value"][3:].max())
    written = pd.read_csv(study.folder / "associations.csv", index_col="column")
    assert np.allclose(written["value"], found["value"])
    assert (study.folder / "associations.pdf").read_bytes().startswith(b"%PDF")


def test_survival_agrees_with_lifelines(study):
    found = study.associate("died", time="months", columns="h1_share").iloc[0]
    table = study.table.assign(rank=study.table["h1_share"].rank())
    c_index = concordance_index(table["months"], -table["h1_share"], table["died"])
    assert (found["metric"], found["value"]) == ("c_index", pytest.approx(c_index))
    cox = CoxPHFitter().fit(table[["rank", "months", "died"]], "months", "died")
    assert np.log(found["p"]) == pytest.approx(np.log(cox.summary["p"].iloc[0]), rel=0.2)


def test_the_test_cases_choose_nothing(cohort):
    study = run(cohort, "split", study={"split": "set"})
    first = study.associate("relapse")
    assert "they confirm" in first.verdict[-1]
    is_test = study.table["set"] == "test"
    study.table.loc[is_test, "relapse"] = study.table["relapse"].map({"Yes": "no", "no": "Yes"})
    second = study.associate("relapse")
    trains = first["set"] == "train"
    pd.testing.assert_frame_equal(first[trains], second[trains])
    assert np.allclose(second["value"][~trains], 1 - first["value"][~trains])
    assert "they do not confirm" in second.verdict[-1]


def test_a_copy_of_a_baseline_adds_nothing_and_a_second_cause_does(study):
    random, table = np.random.default_rng(1), study.table
    table["size"] = table["volume_mm3"] + random.normal(0, 60, PATIENTS)
    table["large"] = table["volume_mm3"] + random.normal(0, 120, PATIENTS) > 1680
    assert "do not show that it adds" in " ".join(study.associate("large", columns="size").verdict)
    table["other"] = random.normal(0, 240, PATIENTS)
    table["both"] = table["volume_mm3"] + 1.5 * table["other"] > 1680
    assert "tells more about it" in " ".join(study.associate("both", columns="other").verdict)


@pytest.mark.parametrize("is_survival", [False, True])
def test_shuffled_outcomes_give_a_finding_in_about_one_try_of_twenty(study, is_survival):
    columns = study.table.set_index("id")[SHARES].join(study._baselines)
    random, findings = np.random.default_rng(0), 0
    for _ in range(300):
        shuffled = study.table.iloc[random.permutation(PATIENTS)].set_index(columns.index)
        outcome = Outcome(
            "", "", "", shuffled["died"] == 1, shuffled["months"] if is_survival else None
        )
        findings += adjusted(columns.apply(p_value, args=(outcome,))).min() < 0.05
    # Of 300 tries at 5%, 99% have 6 to 25.
    assert 6 <= findings <= 25


def test_the_site_shows_in_the_habitat_that_it_changes(study):
    found = study.associate(site="site")
    sites = found.sites.set_index("column")
    groups = [own for _, own in study.table.groupby("site")["h3_share"]]
    assert sites["p"]["h3_share"] == pytest.approx(stats.kruskal(*groups).pvalue)
    assert sites["p_adjusted"]["h3_share"] < 0.001 < 0.05 < sites["p_adjusted"]["h1_share"]
    assert {"h1_pet_mean", "pet_max", "share_entropy"} <= set(sites.index)
    assert "h3_share" in found.verdict[0]
    study.table["by_site"] = study.table["site"] == "B"
    assert "outcome itself differs" in study.associate("by_site", site="site").verdict[-1]


@pytest.mark.parametrize("spelling", [(1.0, 0.0), (" TRUE", "false"), ("+", "-"), ("lung", "none")])
def test_outcomes_as_people_write_them(study, spelling):
    study.table.loc[3, "died"] = np.nan
    study.table["typed"] = study.table["died"].map({1: spelling[0], 0: spelling[1]}).astype(object)
    study.table.loc[3, "typed"] = "NA"
    clean, typed = (study.associate(name, columns="h1_share") for name in ("died", "Typed"))
    pd.testing.assert_frame_equal(clean, typed)
    assert (typed["cases"][0], typed.verdict[1][:14]) == (PATIENTS - 1, "1 more have no")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"outcome": "relaps"}, 'did you mean "relapse"'),
        ({"outcome": "months"}, "an outcome has two"),
        ({"time": "months"}, "name the outcome's column"),
        ({"outcome": "site", "time": "months"}, "name the event with --positive"),
        ({"outcome": "died", "time": "site"}, 'case 000: "site" is "A"; write a number'),
        ({"outcome": "died", "positive": 2}, 'has no value "2"'),
        ({"outcome": "died", "site": "months"}, "puts them into groups"),
        ({"outcome": "died", "columns": "h9_*"}, 'no column "h9_'),
    ],
)
def test_a_mistake_gets_its_remedy_and_writes_nothing(study, arguments, message, tmp_path):
    with pytest.raises(chasm.Error, match=message):
        study.associate(**arguments, output=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_patient_counts_once_and_changes_can_be_tested(cohort):
    table = pd.read_csv(cohort / "cohort.csv", dtype={"id": str})
    table = table.assign(patient=table.index // 2, visit=table.index % 2)
    table.to_csv(cohort / "visits.csv", index=False)
    study = chasm.run(
        cohort / "visits.csv",
        output=cohort / "visits",
        study={"patient": "patient", "visit": "visit"},
        clustering={"method": "thresholds", "cuts": {"pet": [3, 7]}},
    )
    # The outcome stands in the second visit's row alone.
    study.table["died"] = np.where(table["visit"] == 1, table["died"].shift(), np.nan)
    row = study.associate("died", columns="h1_share_change").iloc[0]
    auc = roc_auc_score(table["died"][::2], np.diff(study.table["h1_share"])[::2])
    assert (row["cases"], row["value"]) == (PATIENTS // 2, pytest.approx(max(auc, 1 - auc)))


def test_rows_of_one_patient_and_constant_columns_give_no_finding(study):
    study.table["same"] = 1
    assert "no other column varies" in study.associate("died", columns="same").verdict[-1]
    with pytest.raises(chasm.Error, match="times that differ"):
        study.associate("died", time="same")
    study.table["patient"] = np.arange(PATIENTS) // 2
    study._legend["carried_as"].append("patient")
    with pytest.raises(chasm.UsageError, match="would count as several patients"):
        study.associate("died")


def test_shares_of_separate_models_are_refused(tmp_path):
    study = chasm.run(write_study(tmp_path, study={"design": "per_case"}))
    with pytest.raises(chasm.UsageError, match="not the same thing in two patients"):
        study.associate("outcome")


def test_the_command_keeps_an_edited_file_and_new_outcomes_remove_its_own(cohort):
    study = run(cohort, "command")
    (study.folder / "associations.txt").write_text("my notes")
    words = ["associate", str(study.folder), "--outcome", "relapse", "--columns", "h?_share,died"]
    printed = subprocess.check_output([sys.executable, "-m", "chasm", *words], text=True)
    assert "The strongest column is h1_share" in printed
    assert (study.folder / "associations.kept-1.txt").read_text() == "my notes"
    assert "needs the chasm of the Python wheel" in program(*words, status=2).stderr
    study.associate(site="site")
    run(cohort, "command", report={"groups": ["site"]})
    assert (study.folder / "associations.csv").exists()
    table = pd.read_csv(cohort / "cohort.csv", dtype={"id": str})
    table.assign(relapse=table["relapse"][::-1].to_numpy()).to_csv(
        cohort / "corrected.csv", index=False
    )
    run(cohort, "command", cases=str(cohort / "corrected.csv"))
    assert [path.name for path in study.folder.glob("assoc*")] == ["associations.kept-1.txt"]


def test_python_and_the_program_give_the_same_methods(study, cohort, tmp_path):
    cuts = {"method": "thresholds", "cuts": {"pet": [3, 7]}}
    model = chasm.Habitats(clustering=cuts, stability={"repeats": 1}).fit(cohort / "cohort.csv")
    assert model.methods_ == study.methods == (study.folder / "methods.txt").read_text("utf-8")
    model.save(tmp_path / "model.h5")
    assert "3 and 7" in chasm.Habitats.load(tmp_path / "model.h5").methods_
    model.stability()
    assert len(model.methods_) > len(study.methods)
