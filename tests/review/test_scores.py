import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import load_diabetes, load_wine
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBRegressor

import rulecraft as rc
from tests.random_models import random_model
from tests.review.naive import TEXTBOOK, credit, credit_tree, labelled_rows


@pytest.mark.filterwarnings("ignore:The y_prob values")
@pytest.mark.parametrize("seed", range(45))
def test_scores_match_scikit_learn(seed):
    model = random_model(seed, awkward=False)
    data = labelled_rows(model, 200, seed)
    weights = np.random.default_rng(seed).random(200) if seed % 2 else None
    scores, truth = rc.evaluate(model, data, weights=weights), data["target"]
    answers = rc.predict(model, data)
    if model.classes:
        odds, labels = rc.predict_proba(model, data), list(model.classes)
        expected = {
            "accuracy": (metrics.accuracy_score, answers),
            "log_loss": (metrics.log_loss, odds),
            "brier": (metrics.brier_score_loss, odds),
            **({"auc": (metrics.roc_auc_score, odds[:, 1])} if len(labels) == 2 else {}),
        }
        matrix = metrics.confusion_matrix(truth, answers, labels=labels).tolist()
        assert [list(row[1:-2]) for row in scores.confusion.rows] == matrix
        assert scores.confusion["recall"] == pytest.approx(
            metrics.recall_score(truth, answers, average=None).tolist()
        )
    else:
        expected = {
            "rmse": (metrics.root_mean_squared_error, answers),
            "mae": (metrics.mean_absolute_error, answers),
            "r2": (metrics.r2_score, answers),
        }
    for name, (measure, given) in expected.items():
        assert getattr(scores, name) == pytest.approx(measure(truth, given, sample_weight=weights))


def test_an_unknown_label_counts_as_wrong():
    tree = rc.fit({"x": [1, 2], "y": ["a", "b"]}, "y", **TEXTBOOK)
    with pytest.warns(rc.RulecraftWarning, match="never answers 'c'"):
        scores = rc.evaluate(tree, {"x": [1, 2], "y": ["a", "c"]})
    assert (scores.accuracy, scores.brier, scores.auc) == (0.5, 0.5, None)
    assert scores.confusion.rows[-1] == ("c", 0, 1, 0, None)


def test_mean_cost():
    tree = rc.fit({"x": [1, 2], "y": ["a", "b"]}, "y", costs={"b": 5}, **TEXTBOOK)
    assert rc.evaluate(tree, {"x": [1, 1, 2, 2]}, list("abab")).cost == (5 + 1) / 4


def test_a_constant_target_has_no_r2():
    data = {"x": list(range(7)), "y": [0.1] * 7}
    scores = rc.evaluate(rc.fit(data, "y", **TEXTBOOK), data)
    assert (scores.rmse, scores.r2) == (0, None)


@pytest.mark.parametrize("criterion", ["entropy", "gini", None])
def test_importances_match_scikit_learn(criterion):
    if criterion:
        fitted = DecisionTreeClassifier(criterion=criterion, random_state=0)
    else:
        fitted = DecisionTreeRegressor(max_depth=4, random_state=0)
    fitted.fit(*(load_wine if criterion else load_diabetes)(return_X_y=True))
    ranked = rc.importances(rc.from_model(fitted), criterion=criterion or "entropy")
    assert ranked["importance"] == sorted(ranked["importance"], reverse=True)
    for row in ranked:
        assert row["importance"] == pytest.approx(
            fitted.feature_importances_[int(row["column"][1:])]
        )


def test_shuffling_measures_the_rise_in_error():
    tree, data = credit_tree(), credit()
    ranked = {row["column"]: row["shuffled"] for row in rc.importances(tree, data, seed=3)}
    order = np.random.default_rng(3).permutation(4454)
    mixed = data | {"Income": [data["Income"][i] for i in order]}
    rise = rc.evaluate(tree, mixed).brier - rc.evaluate(tree, data).brier
    assert (ranked["Income"], ranked["Age"]) == (pytest.approx(rise), 0)


def test_a_model_without_counts_is_ranked_by_shuffling():
    rows = np.random.default_rng(0).random((200, 3))
    model = rc.from_model(XGBRegressor(n_estimators=5).fit(rows, rows[:, 2]))
    assert set(rc.importances(model)["importance"]) == {None}
    assert rc.importances(model, rows, rows[:, 2])["column"][0] == "x2"


def test_a_root_alone_has_no_important_column():
    tree = rc.fit({"x": [1, 2], "y": ["a", "a"]}, "y", **TEXTBOOK)
    assert rc.importances(tree).rows == (("x", 0, 0),)
