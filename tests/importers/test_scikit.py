import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import ensemble, tree
from sklearn.linear_model import LinearRegression

import rulecraft as rc
from rulecraft.model.nodes import walk
from rulecraft.model.questions import IsMissing
from rulecraft.model.stats import Counts, no_rows
from tests.importers.comparison import assert_same_answers, assert_same_leaves, credit, hard_rows

TASKS = ["binary", "multiclass", "regression"]
AVERAGED = {
    "DecisionTree": (tree, {}),
    "ExtraTree": (tree, {"max_depth": 9}),
    "RandomForest": (ensemble, {"n_estimators": 8, "max_depth": 6}),
    "ExtraTrees": (ensemble, {"n_estimators": 8, "max_depth": 6}),
}


def make(module, family, task, **options):
    role = "Regressor" if task == "regression" else "Classifier"
    return getattr(module, family + role)(random_state=0, **options)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("family", AVERAGED)
def test_trees_and_forests_match(family, task):
    table, target = credit(task)
    module, options = AVERAGED[family]
    estimator = make(module, family, task, **options).fit(table, target)
    model = rc.from_model(estimator)
    rows = hard_rows(model, table)
    assert isinstance(model, rc.Tree if module is tree else rc.Forest)
    assert_same_leaves(model, rows, estimator.apply(rows))
    assert_same_answers(model, estimator, rows, tolerance=0)


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_bagged_trees_match(task):
    table, target = credit(task)
    member = make(tree, "DecisionTree", task, max_depth=5)
    estimator = make(ensemble, "Bagging", task, estimator=member, max_features=0.6)
    model = rc.from_model(estimator.set_params(bootstrap_features=True).fit(table, target))
    assert_same_answers(model, estimator, hard_rows(model, table))


@pytest.mark.skipif(
    "categorical_features" not in tree.DecisionTreeClassifier().get_params(),
    reason=f"the trees of scikit-learn {sklearn.__version__} have no categories",
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("task", ["binary", "regression"])
@pytest.mark.parametrize("family", AVERAGED)
def test_native_categories_match(family, task):
    table, target = credit(task, text="category")
    module, options = AVERAGED[family]
    estimator = make(module, family, task, categorical_features="from_dtype", **options)
    model = rc.from_model(estimator.fit(table, target))
    rows = hard_rows(model, table, unseen=True)
    assert "category" in {column.kind for column in model.tested_columns}
    assert_same_leaves(model, rows, estimator.apply(rows))
    assert_same_answers(model, estimator, rows, tolerance=0)


@pytest.mark.parametrize(
    ("task", "options"),
    [
        *((task, {}) for task in TASKS),
        ("binary", {"loss": "exponential"}),
        ("binary", {"init": "zero", "n_estimators": 70, "max_depth": 1}),
        ("binary", {"n_iter_no_change": 1, "learning_rate": 1, "n_estimators": 50}),
        ("regression", {"loss": "huber"}),
        ("regression", {"loss": "quantile"}),
    ],
)
def test_gradient_boosting_matches(task, options):
    table, target = credit(task)
    table = table.fillna(0)
    estimator = make(ensemble, "GradientBoosting", task, **{"n_estimators": 8} | options)
    model = rc.from_model(estimator.fit(table, target))
    rows = hard_rows(model, table, gaps=False)
    assert_same_leaves(model, rows, estimator.apply(rows.to_numpy()))
    assert_same_answers(model, estimator, rows)


@pytest.mark.parametrize("text", [None, "category"])
@pytest.mark.parametrize(
    ("task", "options"), [*((task, {}) for task in TASKS), ("regression", {"loss": "poisson"})]
)
def test_histogram_boosting_matches(task, options, text):
    table, target = credit(task, text)
    estimator = make(ensemble, "HistGradientBoosting", task, max_iter=8, **options)
    model = rc.from_model(estimator.fit(table, target))
    assert_same_answers(model, estimator, hard_rows(model, table, unseen=True))


def test_the_threshold_is_the_float64_edge_of_float32_rounding():
    estimator = tree.DecisionTreeClassifier().fit([[1.3], [1.5]], ["a", "b"])
    model = rc.from_model(estimator)
    edge = model.root.question.at_most
    rows = np.array([[edge], [np.nextafter(edge, 2)], [1.4]])
    assert estimator.predict(rows[:2]).tolist() == ["a", "b"]
    assert rc.predict(model, rows).tolist() == estimator.predict(rows).tolist()


def test_people_read_short_thresholds_and_exports_keep_the_exact_ones():
    model = rc.from_model(tree.DecisionTreeClassifier().fit(pd.DataFrame({"kids": [0, 1]}), [0, 1]))
    assert rc.rules(model)["conditions"][0] == "kids <= 0.5"
    assert "kids <= 0.5 " in str(model)
    assert "0.5000000298023224" in rc.to_sql(model, "duckdb")


@pytest.mark.parametrize("family", ["GradientBoosting", "HistGradientBoosting"])
def test_a_score_of_exactly_zero_gets_the_sources_label(family):
    rows, labels = np.repeat([[0.0], [1.0], [2.0]], 40, axis=0), [0] * 40 + [0, 1] * 20 + [1] * 40
    estimator = make(ensemble, family, "binary").fit(rows, labels)
    assert estimator.decision_function([[1.0]]) == 0
    assert_same_answers(rc.from_model(estimator), estimator, rows)


def test_missing_as_the_signal_is_a_question_of_its_own():
    rows = np.array([[1], [2], [np.nan], [np.nan]])
    model = rc.from_model(tree.DecisionTreeClassifier().fit(rows, list("aabb")))
    assert model.root.question == IsMissing("x0")


@pytest.mark.parametrize("labels", [[10, 30], [False, True], [1.0, 2.0], ["a", "b"]])
def test_labels_keep_their_type(labels):
    model = rc.from_model(tree.DecisionTreeClassifier().fit([[0], [1]], labels))
    assert [(label, type(label)) for label in model.classes] == [(x, type(x)) for x in labels]


def test_statistics_are_the_sources_own_or_none():
    rows, labels = [[0], [1], [2], [3]], [0, 0, 0, 1]

    def root(estimator, **options):
        return rc.from_model(estimator.fit(rows, labels, **options)).root.stats

    assert root(tree.DecisionTreeClassifier()) == Counts((3, 1), (3.0, 1.0))
    weighted = root(tree.DecisionTreeClassifier(), sample_weight=[1, 1, 1, 5])
    assert weighted == Counts((0, 0), (3.0, 5.0))
    plain = root(tree.DecisionTreeRegressor())
    assert (plain.rows, plain.mean, plain.variance) == (4, 0.25, 0.1875)
    assert root(tree.DecisionTreeRegressor(criterion="absolute_error")) == no_rows(0)
    assert root(tree.DecisionTreeClassifier(monotonic_cst=[1])) == no_rows(2)


def test_a_boosted_split_answers_the_mean_of_its_leaves():
    estimator = ensemble.GradientBoostingRegressor(n_estimators=1, init="zero", learning_rate=1)
    (only,) = rc.from_model(estimator.fit([[0], [0], [0], [1]], [2, 2, 2, 6])).trees
    assert only.root.value == (3.0,)
    assert [node.stats.rows for node in walk(only.root)] == [4, 3, 1]


def test_columns_and_target_can_be_named(tmp_path):
    estimator = tree.DecisionTreeClassifier().fit([[0, 0], [0, 1]], ["a", "b"])
    model = rc.from_model(estimator, features=["u", "v"], target="kind")
    assert rc.predict(model, pd.DataFrame({"v": [1, 0]})).tolist() == ["b", "a"]
    rc.save(model, tmp_path / "m.json")
    assert rc.load(tmp_path / "m.json") == model
    assert model.schema.target == "kind"
    for names, fault in [(["u"], "each of its 2"), ("uv", "each of its 2"), (["u", "u"], "Two")]:
        with pytest.raises(rc.RulecraftError, match=fault):
            rc.from_model(estimator, features=names)


def test_depth_200_is_the_limit():
    def chain(depth):
        rows = np.arange(depth + 1.0).reshape(-1, 1)
        return tree.DecisionTreeClassifier().fit(rows, np.arange(depth + 1) % 2)

    assert rc.from_model(chain(200)).depth == 200
    with pytest.raises(rc.RulecraftError, match="more than 200 deep"):
        rc.from_model(chain(201))


class Overriding(tree.DecisionTreeRegressor):
    pass


@pytest.mark.parametrize(
    ("estimator", "target", "fault"),
    [
        (LinearRegression(), [0, 1], "LinearRegression is not one of"),
        (Overriding(), [0, 1], "Overriding is not one of"),
        (tree.DecisionTreeRegressor(), [[0, 1], [1, 0]], "several outputs"),
        (ensemble.GradientBoostingRegressor(init=LinearRegression()), [0, 1], "init=Linear"),
        (ensemble.BaggingRegressor(LinearRegression()), [0, 1], "not over a LinearRegression"),
        (ensemble.VotingRegressor([("a", LinearRegression())]), [0, 1], "each of its estimators_"),
        (ensemble.RandomForestClassifier(), None, "not fitted"),
    ],
)
def test_what_cannot_be_matched_is_refused_by_name(estimator, target, fault):
    with pytest.raises(rc.RulecraftError, match=fault):
        rc.from_model(estimator if target is None else estimator.fit([[0], [1]], target))


def test_the_source_libraries_are_not_imported():
    code = "import sys, rulecraft; rulecraft.from_model; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"sklearn", "lightgbm", "xgboost", "pandas", "numba"}.isdisjoint(loaded)
