import copy
import pickle

import chasm
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from pandas.testing import assert_frame_equal
from samples import SMALL, case, cohort, computed, itk
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_html_repr
from sklearn.utils.estimator_checks import check_estimator


@pytest.fixture(scope="module")
def model():
    return chasm.Habitats(clustering={"names": ["calm", "$5 to $6", "rough"]}, **SMALL).fit(
        cohort()
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("som", [chasm.SOM(), chasm.SOM(3, 4, epochs=5, lattice="hexagonal")])
def test_the_som_passes_scikit_learns_checks(som):
    assert len(check_estimator(som)) > 40


def test_a_soms_distances_are_numpys():
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(200, 3)), columns=list("abc"))
    som = chasm.SOM(3, 4, epochs=5, scaling={"method": "none"}).fit(table)
    expected = np.linalg.norm(table.to_numpy()[:, None] - som.weights_.reshape(12, 3), axis=2)
    assert som.transform(table) == pytest.approx(expected, abs=1e-6)
    assert np.array_equal(som.predict(table), expected.argmin(axis=1))
    with pytest.raises(chasm.UsageError, match="trained on"):
        som.predict(table[list("cba")])
    assert som.set_output(transform="pandas").transform(table).columns[-1] == "unit11"


def test_a_model_pickles_and_clones(model):
    for twin in (
        pickle.loads(pickle.dumps(model)),
        copy.deepcopy(model),
        clone(model).fit(cohort()),
    ):
        assert_frame_equal(twin.transform(cohort()), computed(model.table_), check_exact=True)
        assert_frame_equal(twin.profile(), model.profile())
    with pytest.raises(NotFittedError):
        clone(model).predict(case())
    result = model.predict(case())
    assert np.array_equal(pickle.loads(pickle.dumps(result)).labels, result.labels)
    assert "Habitats" in estimator_html_repr(model)


def test_parameters_reach_into_sections_and_leave_the_callers_dict():
    model = chasm.Habitats(4, **SMALL).set_params(som__epochs=2, seed=1)
    assert (
        repr(model) == "Habitats(n_habitats=4, som={'rows': 4, 'columns': 5, 'epochs': 2}, seed=1)"
    )
    assert SMALL["som"]["epochs"] == 6
    assert model.fit(cohort()).n_habitats_ == 4
    with pytest.raises(chasm.UsageError, match="give one of them"):
        model.set_params(clustering__habitats=3).fit(cohort())


def test_a_grid_search_over_habitats():
    cases = pd.DataFrame([case(seed) for seed in range(8)])
    shares = ColumnTransformer([("shares", "passthrough", ["h1_share", "h2_share"])])
    pipeline = make_pipeline(chasm.Habitats(**SMALL), shares, LogisticRegression())
    search = GridSearchCV(pipeline, {"habitats__n_habitats": [2, 3]}, cv=2, error_score="raise")
    assert search.fit(cases, [0, 1] * 4).predict(cases).shape == (8,)


def test_the_profile_is_numpys(model, tmp_path):
    medians = [
        [np.median(own["image"][model.predict(own).labels == habitat]) for habitat in (1, 2, 3)]
        for own in cohort()
    ]
    assert model.profile()["median"].tolist() == np.median(medians, axis=0).tolist()
    assert model.profile().loc[1, "name"] == "calm"
    model.save(tmp_path / "model.h5")
    loaded = chasm.Habitats.load(tmp_path / "model.h5", clustering=model.get_params()["clustering"])
    assert_frame_equal(loaded.profile(cohort()), model.profile())
    assert_frame_equal(loaded.profile(), model.profile())
    with pytest.raises(chasm.UsageError, match="contradicts the model"):
        chasm.Habitats.load(tmp_path / "model.h5", haralick={"window": 11})


def test_a_damaged_or_misplaced_model_is_an_error(model, tmp_path):
    model.save(tmp_path / "model.h5")
    content = (tmp_path / "model.h5").read_bytes()
    for damaged in (b"", content[: len(content) // 2], content[:-2] + b"??"):
        (tmp_path / "bad.h5").write_bytes(damaged)
        with pytest.raises(chasm.Error, match=r"bad\.h5"):
            chasm.Habitats.load(tmp_path / "bad.h5")
    with pytest.raises(chasm.Error, match=r"model\.h5"):
        model.save(tmp_path / "model.h5/inside.h5")


def test_describe_by_hand():
    labels = np.array([[[1, 1, 2, 0], [1, 0, 2, 1]]])
    row = chasm.describe(labels, labels * 10, spacing=(2, 1, 0.5), n_habitats=3).iloc[0]
    assert row[["h1_voxels", "h1_pieces", "h2_volume_mm3", "h2_mean"]].tolist() == [4, 2, 2, 20]
    assert row[["faces_1_2", "h3_share"]].tolist() == [2, 0]


def test_the_figure_shows_channels_habitats_scale_and_legend(model):
    subject = case()
    result = model.predict(itk(subject["image"]), subject["mask"])
    assert "2 $5 to $6" in repr(result)
    figure = result.plot(2, window=(-9, 9))
    figure.canvas.draw()
    image, overlay = figure.axes
    assert overlay.get_title() == "habitats, z = 2"
    assert image.images[0].get_clim() == (-9, 9)
    assert np.array_equal(image.images[0].get_array(), subject["image"][2])
    assert image.images[0].get_extent() == [0, 27, 30, 0]
    assert image.artists[0].txt_label.get_text() == "5 mm"
    painted = overlay.images[1].get_array()
    for label, patch in enumerate(overlay.get_legend().get_patches(), 1):
        colors = {to_hex(color) for color in painted[result.labels[2] == label]}
        assert colors == {to_hex(patch.get_facecolor())}

    flipped = model.predict(itk(subject["image"])[::-1, ::-1, :], subject["mask"][:, ::-1, ::-1])
    assert np.array_equal(flipped.plot(2).axes[0].images[0].get_array(), subject["image"][2])
    coronal = result.plot(9, axis="y").axes[0].images[0].get_array()
    assert np.array_equal(coronal[0], subject["image"][3, 9])
    with pytest.raises(chasm.UsageError, match="choose one from"):
        result.plot(40)
    pyplot.close("all")
