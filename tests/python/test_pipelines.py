"""Habitats as a step of scikit-learn, and what it keeps of the patients."""

import pickle

import chasm
import numpy as np
import pandas as pd
import pytest
from samples import SMALL, case, cohort
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier


def test_noise_scores_as_chance():
    random = np.random.default_rng(0)
    outcome = np.arange(120) % 2
    images = [random.normal(40, 9, (2, 12, 12)).round() for _ in outcome]
    # The id gives the outcome away too.
    cases = pd.DataFrame({"id": 1000 * outcome + np.arange(120), "image": images})
    cases = cases.assign(outcome=outcome, spacing=[(3, 1, 1)] * 120)
    steps = make_pipeline(
        chasm.Habitats(**SMALL, threads=1),
        SimpleImputer(keep_empty_features=True),
        DecisionTreeClassifier(random_state=0),
    )
    # Its standard error is under 0.05.
    assert 0.35 < cross_val_score(steps, cases, outcome, cv=3, scoring="roc_auc").mean() < 0.65


@pytest.mark.parametrize(
    "keys",
    [{}, {"rings_mm": [2], "descriptors": ["shape", "glrlm"]}, {"region_features": "none"}],
)
def test_the_output_is_the_computed_columns(keys, tmp_path):
    cases = pd.DataFrame(cohort(), index=[7, 5, 6]).assign(outcome=[1, 0, 1])
    model = chasm.Habitats(**SMALL, **keys)
    table = model.fit_transform(cases)
    pd.testing.assert_frame_equal(table, model.transform(cases))
    assert list(table.index) == ["p2", "p0", "p1"]
    assert list(model.table_) == ["id", "outcome", *table, "verdict", "accepted"]
    model.save(tmp_path / "model.h5")
    loaded = chasm.Habitats.load(tmp_path / "model.h5", **keys)
    assert list(loaded.get_feature_names_out()) == list(table)


def test_a_bootstrap_may_repeat_cases():
    cases = pd.DataFrame(cohort())
    for drawn in (cases.iloc[[2, 0, 2, 2]], cases.iloc[[2, 0, 2, 2]].to_dict("records")):
        table = chasm.Habitats(**SMALL).fit_transform(drawn)
        assert list(table.index) == ["p1", "p2", "p1", "p1"]
        assert table["voxels"].tolist() == [cases["mask"][row].sum() for row in (2, 0, 2, 2)]
    with pytest.raises(chasm.UsageError, match="repeats"):
        chasm.Habitats(**SMALL).fit([case(0), case(1) | {"id": "p0"}])


def test_a_random_state_gives_the_seed():
    def model_from(state):
        som = {**SMALL["som"], "init": "random"}
        return chasm.Habitats(random_state=state, som=som).fit(cohort())._file.content

    assert model_from(np.random.RandomState(1)) == model_from(np.random.RandomState(1))
    assert model_from(np.random.RandomState(1)) != model_from(np.random.RandomState(2))


def test_a_pickle_holds_nothing_of_a_patient():
    cases = pd.DataFrame(cohort()).assign(id=["ZQXJ1", "ZQXJ2", "ZQXJ3"], name="ZQXJ")
    model = chasm.Habitats(**SMALL).fit(cases)
    assert b"ZQXJ" not in pickle.dumps(model)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(model)).profile(), model.profile())


def test_a_test_case_may_not_be_a_training_case():
    double = case(0) | {"id": "q", "mask": case(1)["mask"], "set": "test"}
    cases = [own | {"set": "train"} for own in cohort()] + [double]
    model = chasm.Habitats(**SMALL, study={"split": "set"})
    with pytest.raises(chasm.Error, match=r'case q: .* training case "p0"'):
        model.fit(cases)
    table = model.set_params(accept="test_case_in_training").fit(cases).table_
    assert table["accepted"].fillna("").tolist() == ["", "", "", "test_case_in_training"]


def test_a_mask_under_another_name_is_refused():
    with pytest.raises(chasm.UsageError, match='"seg" names an image'):
        chasm.Habitats().fit(pd.DataFrame(cohort()).rename(columns={"mask": "seg"}))


def test_habitats_and_clinical_columns_join_row_by_row():
    cases = pd.DataFrame(cohort(), index=[7, 5, 6]).assign(age=[61, 70, 48])
    both = make_column_transformer(
        (chasm.Habitats(**SMALL), list(cases.drop(columns="age"))), ("passthrough", ["age"])
    )
    table = both.set_output(transform="pandas").fit_transform(cases)
    assert table["passthrough__age"].to_dict() == {7: 61, 5: 70, 6: 48}
    alone = chasm.Habitats(**SMALL).fit_transform(cases)
    assert list(table["habitats__h1_share"]) == list(alone["h1_share"])
