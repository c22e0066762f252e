from functools import cache

import numpy as np
import pytest

import rulecraft as rc
from rulecraft.learn.loss import LOSSES
from tests.checking import rebuilt
from tests.learn.split.test_finder import random_problem
from tests.tables import TEXTBOOK


def xor(seed, binary):
    rng = np.random.default_rng(seed)
    x = rng.integers(2, size=(1000, 22)) - 0.5 if binary else rng.uniform(-1, 1, (1000, 22))
    return x, (x[:, 7] > 0) ^ (x[:, 15] > 0)


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("seed", [0, 2])
@pytest.mark.parametrize(
    "options",
    [
        {"search": "lookahead", "max_depth": 2, "prune": None},
        {"max_depth": 2},
        {"max_leaves": 4},
        {},
    ],
)
def test_xor_is_found_among_twenty_noise_columns(seed, binary, options):
    x, y = xor(seed, binary)
    assert (rc.predict(rc.fit(x, y, max_depth=2, **TEXTBOOK), x) == y).mean() < 0.7
    tree = rc.fit(x, y, **options)
    assert {column.name for column in tree.tested_columns} == {"x7", "x15"}
    assert tree.n_leaves <= 6
    assert (rc.predict(tree, x) == y).mean() > 0.99


@pytest.mark.parametrize("seed", range(150))
def test_lookahead_is_never_worse_than_greedy(seed):
    columns, y, weights, criterion, multiway, least = random_problem(seed)
    cap = [
        {"max_leaves": 3},
        {"max_leaves": 7},
        {"max_depth": 3},
        {"max_depth": 3, "max_leaves": 6},
    ][seed % 4]
    options = {
        "weights": weights,
        "criterion": criterion,
        "multiway": multiway,
        "min_samples_leaf": least,
    }
    greedy, ahead = (
        rebuilt(rc.fit(columns, y, search=s, prune=None, **options, **cap))
        for s in ("greedy", "lookahead")
    )
    costs = [
        sum(LOSSES[criterion].cost(leaf.stats) for leaf in tree.leaves) for tree in (ahead, greedy)
    ]
    assert costs[0] <= costs[1] + 1e-7
    assert ahead.n_leaves <= cap.get("max_leaves", np.inf)
    assert ahead.depth <= cap.get("max_depth", np.inf)
    assert ahead.n_leaves == 1 or min(leaf.stats.weight for leaf in ahead.leaves) >= least - 1e-9


@pytest.mark.parametrize("seed", range(4))
def test_lookahead_reaches_the_fewest_errors_on_a_small_table(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(4, size=(80, 3))
    y = (x[:, 0] * x[:, 1] + x[:, 2] + rng.integers(2, size=80)) % 3 > 0

    @cache
    def fewest(rows, depth):
        inside = np.array(rows, dtype=int)
        cuts = [x[inside, j] <= t for j in range(3) for t in range(3)] if depth else []
        split = (
            fewest(tuple(inside[c]), depth - 1) + fewest(tuple(inside[~c]), depth - 1) for c in cuts
        )
        return min([y[inside].sum(), (~y[inside]).sum(), *split])

    tree = rc.fit(x, y, criterion="error", search="lookahead", max_depth=3, prune=None)
    assert (rc.predict(tree, x) != y).sum() == fewest(tuple(range(80)), 3)


def test_lookahead_repeats_whatever_the_thread_count():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20_000, 12))
    y = x[:, 0] * x[:, 1] + x[:, 2] + rng.normal(size=len(x))
    one, many = (
        rc.fit(x, y, search="lookahead", max_leaves=6, prune=None, threads=n) for n in (1, 4)
    )
    assert one == many != rc.fit(x, y, max_leaves=6, **TEXTBOOK)
