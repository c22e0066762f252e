"""Counts and rates, beside scikit-learn's Poisson trees."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_poisson_deviance
from sklearn.tree import DecisionTreeRegressor

import rulecraft as rc
from tests.checking import rebuilt
from tests.tables import TEXTBOOK

RATE = {"criterion": "poisson", "weights": "years"}
COLUMNS = ["age", "power", "noise"]


def policies(n_rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.integers(40, size=(n_rows, 3)) / 4, columns=COLUMNS)
    truth = 0.1 * np.where(table["age"] < 2, 4, 1) * np.where(table["power"] > 6, 2.5, 1)
    years = random.uniform(0.1, 3, n_rows)
    return table.assign(years=years, rate=random.poisson(truth * years) / years), truth


@pytest.mark.parametrize("seed", range(3))
def test_the_textbook_tree_is_scikit_learns(held, seed):
    table, _ = policies(2_000, seed)
    tree = rebuilt(rc.fit(held(table), "rate", max_depth=4, **RATE, **TEXTBOOK))
    theirs = DecisionTreeRegressor(criterion="poisson", max_depth=4)
    theirs.fit(table[COLUMNS], table["rate"], table["years"])
    assert rc.predict(tree, table) == pytest.approx(theirs.predict(table[COLUMNS]))


def test_the_pruning_path_is_scikit_learns():
    table, _ = policies(2_000, 0)
    path = rc.pruning_path(rc.fit(table, "rate", max_depth=3, **RATE, **TEXTBOOK))
    theirs = DecisionTreeRegressor(criterion="poisson", max_depth=3)
    alphas = theirs.cost_complexity_pruning_path(table[COLUMNS], table["rate"], table["years"])
    # scikit-learn's impurity is half the deviance.
    assert [step.alpha for step in path] == pytest.approx(2 * alphas.ccp_alphas)


def test_a_default_tree_finds_the_true_rates(held):
    (table, _), (new, truth) = policies(12_000, 1), policies(2_000, 2)
    tree = rc.fit(held(table), "rate", **RATE)
    assert tree.n_leaves <= 5
    assert rc.predict(tree, new) == pytest.approx(truth, rel=0.2)
    expected = mean_poisson_deviance(new["rate"], rc.predict(tree, new), sample_weight=new["years"])
    assert rc.evaluate(tree, new).deviance == pytest.approx(expected)


def test_groups_of_categories_are_exact_and_no_rate_is_zero():
    table = {"kind": list("aabbccdd"), "claims": [0, 0, 1, 0, 5, 7, 6, 9]}
    tree = rc.fit(table, "claims", criterion="poisson", **TEXTBOOK)
    assert tree.root.question.groups == (("a", "b"), ("c", "d"))
    assert [leaf.value for leaf in tree.leaves] == [(0.25,), (6.0,), (7.5,)]


def test_negative_counts_are_refused(held):
    with pytest.raises(rc.RulecraftError, match="'y' holds -1"):
        rc.fit(held({"x": [1, 2, 3], "y": [2, -1, 0]}), "y", criterion="poisson")
