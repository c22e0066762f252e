"""The compiled search against the naive one, at every node of whole trees."""

import random

import numpy as np
import pytest

import rulecraft as rc
from rulecraft.model.questions import Groups
from tests.checking import rebuilt
from tests.learn.split.naive import best_split, cost, nodes_with_rows
from tests.tables import TEXTBOOK


def random_column(rng, n):
    draw = rng.choice(
        [
            lambda: rng.gauss(0, 1),
            lambda: round(rng.gauss(0, 1), 1),
            lambda: float(rng.randrange(3)),
            lambda: rng.choice([1e9 + rng.random() / 1e3, 0.0, -0.0, -np.inf, np.inf]),
            lambda: rng.random() < 0.3,
            lambda: rng.choice("abcde"),
        ]
    )
    gaps = rng.choice([0, 0, 0.1, 0.6])
    return [None if rng.random() < gaps else draw() for _ in range(n)]


def random_problem(seed):
    rng = random.Random(seed)
    n = rng.choice([2, 5, 20, 60, 95])
    columns = {f"c{j}": random_column(rng, n) for j in range(rng.randint(1, 4))}
    criterion = rng.choice(["entropy", "gini", "error", "variance"])
    signal = [hash(str(value)[:3].encode()[-1]) % 3 for value in columns["c0"]]
    if criterion == "variance":
        y = [each + rng.choice([0, rng.gauss(0, 1)]) for each in signal]
    else:
        classes = rng.choice([2, 2, 3, 5])
        y = [(each if rng.random() < 0.6 else rng.randrange(9)) % classes for each in signal]
    weight = rng.choice(
        [lambda: 1, lambda: 1, lambda: rng.randint(1, 4), lambda: rng.random() + 0.01]
    )
    multiway = rng.random() < 0.3
    least = 0 if multiway else rng.choice([0, 0, 3])
    return columns, y, [weight() for _ in range(n)], criterion, multiway, least


@pytest.mark.parametrize("seed", range(250))
def test_every_split_is_the_best_there_is(seed):
    columns, y, weights, criterion, multiway, least = random_problem(seed)
    options = {"criterion": criterion, "multiway": multiway, "min_samples_leaf": least}
    tree = rebuilt(
        rc.fit(columns, y, weights=None if set(weights) == {1} else weights, **options, **TEXTBOOK)
    )
    for node, indices, branches in nodes_with_rows(tree.root, columns, range(len(y))):
        rows = [(y[i], weights[i]) for i in indices]
        assert node.stats.rows == len(rows)
        assert node.stats.weight == pytest.approx(sum(weight for _, weight in rows))
        inside = {name: [values[i] for i in indices] for name, values in columns.items()}
        best = best_split(inside, rows, criterion, multiway, least)
        if branches is None:
            assert best is None or len({label for label, _ in rows}) == 1
            continue
        groups = [
            [r for r, b in zip(rows, branches, strict=True) if b == each] for each in set(branches)
        ]
        assert sum(cost(group, criterion) for group in groups) == pytest.approx(best[0], abs=1e-8)
        assert node.question.column == best[1]
        if not isinstance(node.question, Groups) and not isinstance(
            next(filter(None, inside[best[1]]), 0), str
        ):
            assert branches == best[2]


def cut_costs(x, y, criterion):
    """The cost after each sorted row, by cumulative sums; infinite between equal values."""
    order = np.argsort(x)
    sizes = np.arange(1, len(x))

    def costs(labels):
        if criterion == "variance":
            return (labels**2).cumsum()[:-1] - labels.cumsum()[:-1] ** 2 / sizes
        shares = np.eye(labels.max() + 1)[labels].cumsum(axis=0)[:-1] / sizes[:, None]
        if criterion == "gini":
            return sizes * (1 - (shares**2).sum(axis=1))
        return -sizes * (shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=1)

    total = costs(y[order]) + costs(y[order][::-1])[::-1]
    return np.where(np.diff(x[order]) > 0, total, np.inf)


@pytest.mark.parametrize(
    ("criterion", "classes"), [("entropy", 2), ("gini", 2), ("entropy", 7), ("variance", 0)]
)
@pytest.mark.parametrize("strength", [0, 0.05, 2])
def test_skipping_blocks_misses_no_cut_in_a_large_node(criterion, classes, strength):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30_000, 40))
    x[:, ::3] = x[:, ::3].round(2)
    y = strength * (np.sin(3 * x[:, 36]) + x[:, 2]) + rng.normal(size=len(x))
    y = np.digitize(y, np.quantile(y, np.arange(1, classes) / classes)) if classes else y
    tree = rc.fit(x, y, criterion=criterion, max_depth=1, threads=2, **TEXTBOOK)
    costs = np.array([cut_costs(column, y, criterion) for column in x.T])
    column, place = np.unravel_index(costs.argmin(), costs.shape)
    assert (tree.root.question.column, tree.root.children[0].stats.rows) == (
        f"x{column}",
        place + 1,
    )


def test_many_categories_are_grouped_exactly_for_two_classes():
    rng = np.random.default_rng(1)
    codes = rng.integers(12, size=400)
    y = (rng.random(400) < rng.random(12)[codes]).tolist()
    columns = {"c": [f"k{code}" for code in codes]}
    root = rc.fit(columns, y, max_depth=1, **TEXTBOOK).root
    found = sum(
        cost(list(zip((0, 1), child.stats.raw, strict=True)), "entropy") for child in root.children
    )
    assert found == pytest.approx(best_split(columns, [(label, 1) for label in y], "entropy")[0])


def test_many_categories_are_grouped_well_for_many_classes():
    codes = np.arange(3_000) % 300
    y = np.array(["a", "b", "c", "d"])[codes % 4]
    tree = rc.fit({"c": [f"k{code}" for code in codes]}, y, **TEXTBOOK)
    assert (tree.n_leaves, tree.depth) == (4, 2)


@pytest.mark.parametrize("weights", [None, "whole", "fractions"])
@pytest.mark.parametrize("classes", [2, 3, 40])
def test_sweeping_finds_the_splits_that_bounding_does(classes, weights):
    """A user's impurity is never swept or bounded, so it tries every cut in the plainest way."""
    rng = np.random.default_rng(classes)
    x = np.column_stack([rng.normal(size=300), rng.integers(9, size=300), rng.normal(size=300)])
    y = (np.digitize(x[:, 0], np.linspace(-2, 2, classes)) + rng.integers(2, size=300)) % classes
    x[rng.random(300) < 0.2, 2] = np.nan
    sizes = weights and rng.integers(1, 4, size=300) / (1 if weights == "whole" else 3)
    options = {"weights": sizes, "max_depth": 3, "task": "classification", **TEXTBOOK}

    def entropy(counts):
        shares = counts[counts > 0] / counts.sum()
        return -(shares * np.log2(shares)).sum()

    assert rc.fit(x, y, **options).root == rc.fit(x, y, criterion=entropy, **options).root
