import numpy as np
import pandas as pd
import pytest

import rulecraft as rc
from tests.checking import rebuilt
from tests.tables import CREDIT, TEXTBOOK


@pytest.fixture(scope="module")
def credit():
    table = pd.read_csv(CREDIT).sample(frac=1, random_state=0)
    return table[:2500], table[2500:]


def test_a_forest_beats_one_full_tree_and_its_out_of_bag_score_is_honest(credit):
    training, new = credit
    forest = rebuilt(rc.bag(training, "Status", n_trees=40))
    accuracy = rc.evaluate(forest, new).accuracy
    assert accuracy > rc.evaluate(rc.fit(training, "Status", **TEXTBOOK), new).accuracy + 0.04
    assert forest.oob_score == pytest.approx(accuracy, abs=0.03)
    weights = [tree.root.stats.weight for tree in forest.trees]
    assert weights == pytest.approx([len(training)] * 40, rel=0.01)


def test_out_of_bag_r2(credit):
    training, new = credit
    forest = rc.bag(training, "Amount", n_trees=30, max_depth=8)
    assert forest.oob_score == pytest.approx(rc.evaluate(forest, new).r2, abs=0.06)
    assert rc.predict(forest, new) == pytest.approx(
        np.mean([rc.predict(t, new) for t in forest.trees], axis=0)
    )


def test_the_seed_decides_and_threads_do_not(credit):
    def forest(**options):
        return rc.bag(credit[0], "Status", n_trees=5, max_depth=4, **options)

    assert forest(threads=1) == forest(threads=3) != forest(seed=1)


def test_max_features_limits_what_a_split_sees():
    x = np.random.default_rng(0).normal(size=(200, 6))

    def roots(count):
        forest = rc.bag(x, x[:, 0] > 0, n_trees=40, max_features=count, max_depth=1)
        return {tree.root.question.column for tree in forest.trees}

    assert (roots("all"), len(roots(1))) == ({"x0"}, 6)


def test_a_node_that_draws_only_constant_columns_still_splits():
    x = np.column_stack([np.zeros((50, 9)), np.arange(50)])
    forest = rc.bag(x, np.arange(50) > 24, n_trees=10, max_features=1)
    assert [tree.n_leaves for tree in forest.trees] == [2] * 10


@pytest.mark.parametrize(
    "options",
    [
        {"n_trees": 0},
        {"max_features": 99},
        {"max_features": "half"},
        {"max_features": 1.5},
        {"prune": "cv"},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(rc.RulecraftError, match=next(iter(options))):
        rc.bag({"x": [1, 2]}, ["a", "b"], **options)
