"""A user's impurity function, under the same search as the built-in ones."""

import os
import signal

import duckdb
import numpy as np
import pytest

import rulecraft as rc
from rulecraft.model.nodes import walk
from tests.learn.split.test_finder import random_problem
from tests.tables import BALLOONS, CREDIT, TEXTBOOK


def entropy(weights):
    shares = weights[weights > 0] / weights.sum()
    return -(shares * np.log2(shares)).sum()


def gini(weights):
    return 1 - ((weights / weights.sum()) ** 2).sum()


def questions(tree):
    return [node.question for node in walk(tree.root) if isinstance(node, rc.Split)]


@pytest.mark.parametrize("function", [entropy, gini])
@pytest.mark.parametrize(
    "options",
    [
        {"max_depth": 4, **TEXTBOOK},
        {"max_leaves": 9, "multiway": True, "weights": "Age", **TEXTBOOK},
        {"max_depth": 3, "monotone": {"Income": 1}, "min_samples_leaf": 200, **TEXTBOOK},
    ],
)
def test_a_known_impurity_gives_the_known_tree(function, options):
    own = rc.fit(CREDIT, "Status", criterion=function, **options)
    assert own == rc.fit(CREDIT, "Status", criterion=function.__name__, **options)


@pytest.mark.parametrize("seed", range(40))
def test_on_awkward_tables_its_root_gains_as_much(seed):
    columns, y, weights, *_ = random_problem(seed)
    labels, options = [round(each) for each in y], {"weights": weights, "multiway": False}
    gains = (rc.gain_table(columns, labels, criterion=c, **options) for c in (gini, "gini"))
    own, known = ({each.column: each.gain for each in table} for table in gains)
    assert own == pytest.approx(known, abs=1e-9)


def test_no_cut_is_skipped_for_a_function_that_is_not_concave():
    def wavy(weights):
        return abs(np.sin(37 * weights[0] / weights.sum()))

    y = np.random.default_rng(0).integers(2, size=2_000)
    costs = [
        sum(len(side) * wavy(np.bincount(side, minlength=2)) for side in np.split(y, [cut]))
        for cut in range(1, len(y))
    ]
    tree = rc.fit({"x": range(len(y))}, y, criterion=wavy, max_depth=1, **TEXTBOOK)
    assert tree.root.children[0].stats.rows == 1 + np.argmin(costs)


def test_it_serves_every_learner():
    plain = [rc.fit(BALLOONS, "inflated", criterion=c, search="greedy") for c in (gini, "gini")]
    assert questions(plain[0]) == questions(plain[1]) != []
    assert rc.bag(BALLOONS, "inflated", 5, criterion=gini) == rc.bag(
        BALLOONS, "inflated", 5, criterion="gini"
    )
    tree = rc.id3(BALLOONS, "inflated")
    assert rc.prune(tree, max_leaves=4, criterion=entropy) == rc.prune(tree, max_leaves=4)
    with duckdb.connect() as connection:
        connection.read_csv(str(BALLOONS)).create("t")
        there = rc.id3(rc.database_table(connection, "t"), "inflated", criterion=entropy)
    assert questions(there) == questions(tree)


def failing(after, fault):
    calls = iter(range(10**9))
    return lambda weights: gini(weights) if next(calls) < after else fault()


@pytest.mark.parametrize("after", [0, 50])
@pytest.mark.parametrize("result", [np.nan, -1.0, None, np.ones(2)])
def test_a_bad_result_is_refused_with_its_input(after, result):
    with pytest.raises(rc.RulecraftError, match=r"(?s)criterion gave .* class weights \[\d"):
        rc.fit(CREDIT, "Status", criterion=failing(after, lambda: result), **TEXTBOOK)


def test_its_errors_and_ctrl_c_get_through():
    with pytest.raises(ZeroDivisionError):
        rc.fit(CREDIT, "Status", criterion=failing(50, lambda: 1 / 0), **TEXTBOOK)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    press = failing(50, lambda: os.kill(os.getpid(), signal.SIGINT) or 0.0)
    try:
        with pytest.raises(KeyboardInterrupt):
            rc.fit(CREDIT, "Status", criterion=press, **TEXTBOOK)
    finally:
        signal.signal(signal.SIGINT, usual)


def test_it_is_for_classes():
    with pytest.raises(rc.RulecraftError, match="function as criterion is for classes"):
        rc.fit(CREDIT, "Amount", criterion=gini, task="regression")
