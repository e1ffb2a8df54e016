import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from rankkern import OptionError
from rankkern.kernels.registry import OPTIONS
from rankkern.sklearn import RankingKernel
from tests import oracle
from tests.learn.planted import camps, places, spell, uniform


@pytest.mark.filterwarnings("ignore:.*of zero length")  # the checks hold rows of equal scores
@parametrize_with_checks([RankingKernel("kendall", layout="scores")])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_every_form_of_input_gives_the_same_values():
    orders, data = uniform(0, 12, n=4)
    texts, ranks = spell(orders), places(orders) + 1
    expected = oracle.gram(texts, 4, "adjacent", "cosine", beta=0.7)
    forms = [
        (None, data),
        (None, texts),
        (None, pd.DataFrame({"ranking": texts})),
        ("order", orders),
        ("order", pd.DataFrame([text.split(" > ") for text in texts])),
        ("ranks", ranks),
        ("scores", pd.DataFrame(-ranks, columns=list("abcd"))),
    ]
    for layout, rows in forms:
        kernel = RankingKernel(beta=0.7, layout=layout)
        np.testing.assert_allclose(kernel.fit_transform(rows[:8]), expected[:8, :8], atol=1e-12)
        np.testing.assert_allclose(kernel.transform(rows[8:]), expected[8:, :8], atol=1e-12)


@pytest.mark.parametrize("as_text", [False, True])
def test_a_grid_search_over_a_pipeline_clones_and_pickles(as_text):
    data, labels = camps(1, 45)
    rows = data.to_text() if as_text else data
    pipeline = make_pipeline(RankingKernel(scale="relative"), SVC(kernel="precomputed"))
    grid = {"rankingkernel__beta": [1000, 1]}  # the first has forgotten everything
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(rows, labels)
    assert search.best_params_ == {"rankingkernel__beta": 1}
    restored = pickle.loads(pickle.dumps(search.best_estimator_))
    assert restored.score(rows, labels) > 0.95
    assert clone(restored)[0].beta == 1


def test_each_kernel_option_is_a_parameter_and_nothing_else_is():
    assert set(OPTIONS) < set(RankingKernel().get_params())
    with pytest.raises(TypeError, match="no parameter 'sigma'"):
        RankingKernel(sigma=1)
    with pytest.raises(OptionError, match="does not take --beta"):
        RankingKernel("kendall", beta=1).fit(["a > b"])
    with pytest.raises(OptionError, match="needs layout="):
        RankingKernel().fit([[2, 3, 1]])


def test_a_frame_of_orders_must_keep_its_columns():
    frame = pd.DataFrame([list("abc"), list("bac")], columns=["first", "second", "third"])
    fitted = RankingKernel("kendall", layout="order").fit(frame)
    assert fitted.transform(frame)[0, 0] == 1
    with pytest.raises(ValueError, match="feature names"):
        fitted.transform(frame[frame.columns[::-1]])
