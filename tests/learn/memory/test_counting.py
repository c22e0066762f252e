"""Counting rows by value against sorting them: the same tree, node for node."""

import numpy as np
import pytest

import rulecraft as rc
from rulecraft.learn.memory import counted_levels
from rulecraft.learn.memory.counted_levels import CountedLevel
from tests.checking import rebuilt
from tests.tables import TEXTBOOK

N_ROWS = 12_000


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    choices = {
        "hour": np.arange(24),
        "odd": np.array([-np.inf, -2.0, -0.0, 0.0, 1.5, np.inf, np.nan]),
        "flag": np.array([False, True]),
        "day": np.arange("2024-01-01", "2024-01-20", dtype="datetime64[D]"),
        "shop": np.array([*"abcdefghijklm", None], dtype=object),
        "size": np.array(["s", "m", "l"], dtype=object),
        "same": np.array([7.0]),
    }
    picks = {name: rng.integers(len(values), size=N_ROWS) for name, values in choices.items()}
    score = sum(rng.normal(size=24)[each] for each in picks.values()) + rng.normal(size=N_ROWS)
    features = {name: values[picks[name]] for name, values in choices.items()}
    targets = {"two": score > 0.5, "three": np.digitize(score, [-1, 1]).astype(str)}
    targets |= {"amount": 1e9 + score, "count": rng.poisson(np.exp(score / 3)) * 1.0}
    return features, targets | {"weights": rng.choice([0.1, 1.0, 2.5], N_ROWS)}


CASES = {
    "two classes": ("two", {"max_depth": 6}),
    "deep enough to be sorted after all": ("two", {}),
    "three classes": ("three", {"max_depth": 5, "criterion": "gini"}),
    "weights": ("three", {"max_depth": 5, "weights": True}),
    "numbers": ("amount", {"max_depth": 6}),
    "weighted numbers": ("amount", {"max_leaves": 40, "weights": True, "min_samples_leaf": 30}),
    "rates": ("count", {"criterion": "poisson", "max_depth": 5, "weights": True}),
    "multiway": ("amount", {"multiway": True, "max_depth": 3}),
    "monotone": ("two", {"monotone": {"hour": 1, "day": -1}, "max_depth": 5}),
    "cross-validated": ("two", {"prune": "cv", "max_leaves": 12}),
}


@pytest.mark.filterwarnings("ignore::rulecraft.RulecraftWarning")
@pytest.mark.parametrize("case", CASES)
def test_the_tree_is_the_one_that_sorting_gives(table, case, monkeypatch):
    (features, targets), (target, options) = table, CASES[case]
    options = TEXTBOOK | options | {"weights": targets["weights"] if "weights" in options else None}
    divided, divide = [], CountedLevel.divide
    monkeypatch.setattr(CountedLevel, "divide", lambda *a: divided.append(1) or divide(*a))
    monkeypatch.setattr("rulecraft.learn.split.chunks._LEAST_SHARED_CELLS", 100)
    counted = rebuilt(rc.fit(features, targets[target], threads=3, **options))
    assert len(divided) >= 3
    divided.clear()
    monkeypatch.setattr(counted_levels, "_LEAST_ROWS", N_ROWS + 1)
    assert counted == rc.fit(features, targets[target], **options)
    assert not divided
