import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import rulecraft as rc
from rulecraft.learn.prune.methods import _upper_limit
from rulecraft.model.nodes import Leaf, collapse, walk, with_children
from tests.checking import rebuilt
from tests.tables import CREDIT, TEXTBOOK


def problem(seed, n=300):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 4)).astype(np.float32)
    return x, x[:, 0] + (x[:, 1] > 0) + rng.normal(size=n)


def subtrees(node):
    yield collapse(node)
    if not isinstance(node, Leaf):
        left, right = (list(subtrees(child)) for child in node.children)
        yield from (with_children(node, (a, b)) for a in left for b in right)


def test_the_path_is_scikit_learns():
    x, y = problem(0)
    path = rc.pruning_path(rc.fit(x, y, max_leaves=40, **TEXTBOOK))
    theirs = DecisionTreeRegressor(max_leaf_nodes=40).cost_complexity_pruning_path(x, y)
    assert [step.alpha for step in path] == pytest.approx(theirs.ccp_alphas)
    assert [step.impurity for step in path] == pytest.approx(theirs.impurities)
    assert [step.tree.n_leaves for step in path] == [step.n_leaves for step in path]


def test_pruning_shares_what_it_keeps_and_keeps_its_ids():
    x, y = problem(1)
    tree = rc.fit(x, y, max_leaves=30, **TEXTBOOK)
    smaller = rebuilt(rc.prune(tree, max_leaves=20))
    before = {id(leaf): rule for leaf, rule in zip(tree.leaves, tree.rule_ids, strict=True)}
    kept = [
        (before.get(id(leaf)), rule)
        for leaf, rule in zip(smaller.leaves, smaller.rule_ids, strict=True)
    ]
    assert smaller.n_leaves <= 20
    assert all(rule == old if old else rule > 30 for old, rule in kept)
    assert {bool(old) for old, _ in kept} == {True, False}
    assert rc.prune(tree, alpha=0).root is tree.root


@pytest.mark.parametrize("seed", range(6))
def test_reduced_error_finds_the_best_subtree(seed):
    (x, y), (new_x, new_y) = problem(seed, 60), problem(seed + 100, 60)
    if seed % 2:
        y, new_y = y > 0.5, new_y > 0.5
    tree = rc.fit(x, y, max_leaves=9, **TEXTBOOK)

    def error(each):
        return ((rc.predict(each, new_x).astype(float) - new_y) ** 2).sum(), each.n_leaves

    best = min(error(rc.Tree(root, tree.schema)) for root in subtrees(tree.root))
    assert error(rc.prune(tree, data=new_x, target=new_y)) == pytest.approx(best)


def test_pessimistic_limits_are_those_of_the_c45_book():
    limits = _upper_limit(np.array([0, 0, 0, 1 / 16]), np.array([6, 9, 1, 16.0]), 0.25)
    assert limits == pytest.approx([0.206, 0.143, 0.750, 0.157], abs=0.003)


def test_pessimistic_pruning_drops_a_split_for_one_odd_row():
    tree = rc.id3({"c": ["n"] * 6 + ["y"] * 9 + ["u"]}, ["a"] * 15 + ["b"])
    assert (tree.n_leaves, rc.prune(tree).n_leaves) == (3, 1)


def test_a_plain_fit_is_small_and_beats_the_full_tree_on_new_rows():
    credit = pd.read_csv(CREDIT)
    training, new = credit[:3000], credit[3000:]
    plain, full = rc.fit(training, "Status"), rc.fit(training, "Status", **TEXTBOOK)
    assert 3 < plain.n_leaves < 25
    assert rc.evaluate(plain, new).brier < 0.75 * rc.evaluate(full, new).brier
    assert list(plain.rule_ids) == list(range(1, plain.n_leaves + 1))


@pytest.mark.parametrize("seed", range(5))
def test_noise_gives_no_rules_even_with_many_categories(seed):
    rng = np.random.default_rng(seed)
    table = {"x": rng.normal(size=2000), "c": [f"k{i}" for i in rng.integers(200, size=2000)]}
    assert rc.fit(table, rng.integers(2, size=2000)).n_leaves == 1


def test_many_categories_do_not_crowd_out_a_weak_signal():
    rng = np.random.default_rng(0)
    table = {"c": [f"k{i}" for i in rng.integers(500, size=3000)], "x": rng.normal(size=3000)}
    y = (table["x"] > 0) * 0.6 + rng.normal(size=3000)
    assert rc.fit(table, y, **TEXTBOOK).root.question.column == "c"
    assert [column.name for column in rc.fit(table, y).tested_columns] == ["x"]


@pytest.mark.parametrize("n", [1, 2, 3, 5, 6, 12])
def test_tiny_tables_and_rare_classes(n):
    y = [*("a" if i < n // 2 else "b" for i in range(n - 1)), "rare"]
    tree = rebuilt(rc.fit({"x": range(n)}, y))
    assert tree.root.stats.rows == n
    assert rc.predict_proba(tree, {"x": range(n)}).sum(axis=1) == pytest.approx(1)


def test_shrinkage_moves_values_toward_the_parent_and_leaves_counts_alone():
    x, y = problem(2)
    plain, shrunk = (rc.fit(x, y, max_leaves=4, shrinkage=s, **TEXTBOOK) for s in (0, 3))
    assert [node.stats for node in walk(shrunk.root)] == [node.stats for node in walk(plain.root)]
    for child in shrunk.root.children:
        low, high = sorted([shrunk.root.value[0], child.stats.mean])
        assert low < child.value[0] < high


def test_the_size_curve_peaks_at_the_true_size():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 3))
    y = 2.0 * (x[:, 0] > 0) + (x[:, 1] > 0) + rng.normal(size=1000) / 2
    curve = rc.size_curve(x, y, sizes=[1, 2, 4, 64], shrinkage=0)
    assert curve["leaves"] == [1, 2, 4, 64]
    assert curve["skill"][:3] == pytest.approx([0, 1 / 1.5, 1.25 / 1.5], abs=0.03)
    assert curve["rmse"][3] > curve["rmse"][2] == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 1, "confidence": 0.1}, "confidence does not apply"),
        ({"alpha": 1, "max_leaves": 2}, "one of alpha and max_leaves"),
        ({"alpha": -1}, "alpha"),
        ({"method": "reduced_error"}, "held-out"),
        ({}, "for classes"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(rc.RulecraftError, match=message):
        rc.prune(rc.fit(*problem(0)), **options)
