import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import rulecraft as rc
from rulecraft.sklearn import (
    ForestClassifier,
    ForestRegressor,
    ScorecardClassifier,
    ScorecardRegressor,
    TreeClassifier,
    TreeRegressor,
)
from tests.tables import CREDIT


@parametrize_with_checks(
    [
        TreeClassifier(),
        TreeRegressor(),
        ForestClassifier(n_trees=8),
        ForestRegressor(n_trees=8),
        ScorecardClassifier(max_rules=8, prune=None),
        ScorecardRegressor(max_rules=8, prune=None),
    ]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def credit():
    frame = pd.read_csv(CREDIT)
    return frame.drop(columns="Status"), frame["Status"]


def test_a_frame_with_text_gives_the_model_that_fit_gives(credit):
    estimator = TreeClassifier(max_leaves=6).fit(*credit)
    assert estimator.model_ == rc.fit(*credit, max_leaves=6)
    assert (estimator.predict(credit[0]) == rc.predict(estimator.model_, credit[0])).all()
    assert estimator.feature_importances_.sum() == pytest.approx(1)


def test_grid_search_over_a_pipeline(credit):
    pipeline = make_pipeline(FunctionTransformer(), TreeClassifier(search="greedy", prune=None))
    search = GridSearchCV(pipeline, {"treeclassifier__max_leaves": [1, 16, 900]}, cv=3).fit(*credit)
    assert search.best_estimator_[-1].model_.n_leaves == 16


def test_an_array_is_matched_by_position_after_fitting_on_a_frame():
    frame = pd.DataFrame({"noise": np.zeros(40), "signal": np.arange(40.0)})
    estimator = TreeRegressor().fit(frame, np.repeat([0.5, 7.5], 20))
    with pytest.warns(UserWarning, match="feature names"):
        assert estimator.predict([[50, 0], [0, 50]]).tolist() == [0.5, 7.5]
