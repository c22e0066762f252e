"""A tree learned in a database against the one learned from the same rows in memory."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pytest
from attrs import astuple, evolve

import rulecraft as rc
from rulecraft.database.learn import levels, relations
from rulecraft.learn.settings import Settings
from rulecraft.learn.training import open_source
from rulecraft.model.nodes import walk
from rulecraft.model.schema import Column
from tests.checking import rebuilt

GREEDY = {"search": "greedy", "prune": None}
TEXTS = ["a", "A", "á", "a ", "", "it's", "back\\slash", "50%", "${x}", "😀", "two\nlines", "NULL"]
NOON = datetime(1969, 12, 31, 12)
# Some columns are named as the queries' own are.
VALUES = {
    "slot": ("double", [-np.inf, -1.5, -0.0, 0.0, 0.1, 2.0, 1e300, np.inf, np.nan, None]),
    "x": ("integer", [-3, 0, 1, 7, 2**40]),
    "v0": ("float", [float(np.float32(each)) for each in (0.1, 0.2, 0.3, 1e-7)]),
    'odd "`name`".1': ("text", [*TEXTS, None]),
    "label": ("text", ["p", "q", "r"]),
    "select": ("boolean", [False, True, None]),
    "day": ("date", [date(1900, 3, 1), date(2020, 2, 28), date(2020, 2, 29), None]),
    "at": ("timestamp", [NOON + timedelta(microseconds=step) for step in (0, 1, 10**11)]),
    "zoned": ("zoned", [NOON.replace(tzinfo=UTC) + timedelta(hours=h) for h in (0, 1, 30)]),
    "void": ("double", [None]),
    "blank": ("text", [None]),
}
TYPES = {name: kind for name, (kind, _) in VALUES.items()}


@pytest.fixture
def engine(engine):
    if engine.dialect not in ("duckdb", "postgres", "spark"):
        pytest.skip("trees are not learned in this engine")
    return engine


def awkward_rows(n_rows, seed):
    """Every column bears on a score, from which come the targets `two`, `four` and `y`."""
    random = np.random.default_rng(seed)
    columns, score = {}, random.normal(size=n_rows)
    for name, (_, values) in VALUES.items():
        picks = random.integers(len(values), size=n_rows)
        columns[name] = [values[pick] for pick in picks]
        score += random.normal(size=len(values))[picks]
    ranks = score.argsort().argsort() / n_rows
    columns["two"] = (ranks > 0.6).tolist()
    columns["four"] = [TEXTS[int(rank * 4)] for rank in ranks]
    columns["y"] = (1e9 + np.round(score) / 8).tolist()
    columns["units"] = random.choice([0.0, 0.1, 1.0, 2.5], n_rows).tolist()
    return columns


def load(engine, columns, **types):
    types = TYPES | {"two": "boolean", "four": "text"} | types
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    own = {name: kind for name, kind in types.items() if name in columns}
    return engine.load([Column(n, "number") for n in columns], rows, case_blind=True, types=own)


def assert_same(found, expected):
    rebuilt(found)
    assert found.schema == expected.schema
    for ours, theirs in zip(walk(found.root), walk(expected.root), strict=True):
        assert getattr(ours, "question", None) == getattr(theirs, "question", None)
        if found.classes or theirs.stats.variance == 0:
            assert ours.stats == theirs.stats
        else:
            assert astuple(ours.stats) == pytest.approx(astuple(theirs.stats), rel=1e-5)
        assert ours.value == pytest.approx(theirs.value, rel=1e-14, abs=1e-9)


CASES = {
    "full depth": ("two", {}),
    "many classes": ("four", {"max_depth": 5, "criterion": "gini"}),
    "weights": ("four", {"weights": "units", "max_depth": 4}),
    "regression": ("y", {}),
    "weighted regression": ("y", {"weights": "units", "max_depth": 4}),
    "multiway": ("two", {"multiway": True, "max_depth": 3}),
    "multiway regression": ("y", {"multiway": True, "max_leaves": 20}),
    "c4.5": (
        "four",
        {
            "criterion": "gain_ratio",
            "multiway": True,
            "prune": "pessimistic",
            "min_samples_leaf": 2,
        },
    ),
    "max_leaves": ("two", {"max_leaves": 9, "criterion": "error"}),
    "min_samples": ("y", {"min_samples_leaf": 15, "min_samples_split": 60}),
    "min_gain": ("two", {"min_gain": 0.06, "costs": {True: 3}}),
    "monotone": ("y", {"monotone": {"x": 1, "day": -1}, "max_depth": 4, "shrinkage": 1.0}),
    "categorical": ("two", {"categorical": ["x", "v0", "select"], "max_depth": 4}),
    "one leaf": ("two", {"max_depth": 0}),
}


@pytest.mark.parametrize("case", CASES)
def test_with_few_values_the_tree_is_the_one_learned_in_memory(engine, case):
    target, options = CASES[case]
    options = GREEDY | {"features": list(VALUES)} | options
    if engine.dialect == "spark":  # every query costs it a compilation
        options["max_depth"] = min(options.get("max_depth", 3), 3)
    columns = awkward_rows(400, seed=len(case))
    table = rc.database_table(engine.native, load(engine, columns))
    found, expected = rc.fit(table, target, **options), rc.fit(columns, target, **options)
    # In memory a column of nothing but None has no type.
    assert found.schema.column("blank") == Column("blank", "category", has_missing=True)
    assert_same(without_blank(found), without_blank(expected))
    assert found.n_leaves > 2 or case == "one leaf"


@pytest.mark.filterwarnings("ignore::rulecraft.RulecraftWarning")
@pytest.mark.parametrize(
    "options", [{}, {"groups": "shop"}, {"time": "day"}, {"weights": "units", "exclude": "code"}]
)
def test_each_way_to_hold_rows_out_runs_in_every_engine(engine, options):
    random = np.random.default_rng(0)
    x = random.integers(2, size=120)
    columns = {"x": x.tolist(), "id": list(range(120)), "two": (x > 0).tolist()}
    columns["shop"] = random.integers(9, size=120).tolist()
    columns["day"] = [date(2020, 1, 1 + i % 2) for i in range(120)]
    columns["code"] = [f"c{min(i // 2, 30)}" for i in range(120)]
    columns["units"] = random.integers(1, 4, size=120).tolist()
    types = {"id": "integer", "shop": "integer", "code": "text", "units": "integer"}
    if engine.dialect == "spark" and "time" not in options:
        pytest.skip("Spark takes a minute to cross-validate a small table")
    table = rc.database_table(engine.native, load(engine, columns, **types))
    tree = rc.fit(table, "two", max_depth=1, **options)
    assert tree.root.question.column == "x"
    assert "id" not in tree.schema.by_name


def without_blank(tree):
    columns = tuple(each for each in tree.schema.columns if each.name != "blank")
    return rc.Tree(tree.root, evolve(tree.schema, columns=columns))


@pytest.mark.parametrize("target", ["four", "y"])
def test_batches_of_nodes_give_the_same_tree(engine, monkeypatch, target):
    table = rc.database_table(engine.native, load(engine, awkward_rows(300, 0)))
    options = GREEDY | {"features": ["slot", "x", "label"], "max_depth": 3}
    whole = rc.fit(table, target, **options)
    monkeypatch.setattr(levels, "CELLS_PER_ANSWER", 30)
    assert rc.fit(table, target, **options) == whole


@pytest.mark.parametrize(("size", "weight"), [(1e90, 1e-30), (1.5, 1e-250), (1e-90, 1e90)])
def test_targets_and_weights_of_any_magnitude(engine, size, weight):
    steps = np.arange(4.0)
    columns = {"a": steps, "y": steps**2 * size, "w": (steps + 1) * weight}
    table = rc.database_table(engine.native, load(engine, columns))
    options = GREEDY | {"features": "a", "weights": "w"}
    assert_same(rc.fit(table, "y", **options), rc.fit(columns, "y", **options))


def test_decimals_and_numbers_as_classes(engine):
    cents = [5, 10, 10, 20, 30, 30, 1999, 2000]
    classes = [3, 1, 1, 3, 2, 2, 1, 3]
    name = load(engine, {"cents": cents, "k": classes}, cents="integer", k="integer")
    engine.execute(
        f"CREATE OR REPLACE TEMPORARY VIEW priced AS "
        f"SELECT CAST(cents * 0.01 AS DECIMAL(9, 2)) AS price, k FROM {name}"
    )
    try:
        found = rc.fit(rc.database_table(engine.native, "priced"), "k", **GREEDY)
    finally:
        engine.execute("DROP VIEW priced")
    prices = [Decimal(each) / 100 for each in cents]
    assert_same(found, rc.fit({"price": prices, "k": classes}, "k", **GREEDY))
    assert [type(label) for label in found.classes] == [int] * 3


def smooth_rows(n_rows):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, n_rows))
    spike = np.where(random.random(n_rows) < 0.8, 0.0, random.lognormal(size=n_rows))
    at = [NOON + timedelta(seconds=each) for each in (b * 1e7).tolist()]
    rare = np.where(np.arange(n_rows) == 7, 5.0, np.arange(n_rows) % 2)
    two = ((a > 0.3) ^ (b > -0.5) | (spike > 0)) ^ (random.random(n_rows) < 0.05)
    columns = {"a": a, "spike": spike, "rare": rare, "two": two}
    return {name: each.tolist() for name, each in columns.items()} | {"at": at}


def test_quantiles_come_close_and_count_the_rows_that_the_rules_take(engine, monkeypatch):
    monkeypatch.setattr(relations, "SAMPLE_ROWS", 500)
    columns = smooth_rows(3000)
    table = rc.database_table(engine.native, load(engine, columns), bins=32)
    options = GREEDY | {"max_depth": 4, "exclude": "row_no"}
    found = rebuilt(rc.fit(table, "two", **options))
    assert found == rc.fit(table, "two", **options)
    reached = np.asarray(rc.rule_id(found, columns)) - 1
    assert np.bincount(reached).tolist() == [leaf.stats.rows for leaf in found.leaves]
    assert np.mean(np.asarray(rc.predict(found, columns)) == columns["two"]) > 0.92

    a, spike, rare, _ = open_source(table, "two", Settings(exclude="row_no")).scanner.features
    assert rare.highest.tolist() == [0, 1, 5]
    assert len(a.highest) == 32
    assert all(len(repr(edge)) <= 6 for edge in a.highest[:-1].tolist())
    assert 16 < len(spike.highest) <= 32
    assert np.mean(np.array(columns["spike"]) <= spike.highest[0]) < 0.82


def test_cross_validation_keeps_the_signal_and_drops_the_noise(engine):
    if engine.dialect == "spark":
        pytest.skip("five folds take Spark too long; the next test has one")
    table = rc.database_table(engine.native, load(engine, smooth_rows(1500)))
    found = rebuilt(rc.fit(table, "two", exclude="row_no"))
    assert 4 <= found.n_leaves <= 12
    assert {column.name for column in found.tested_columns} == {"a", "spike", "at"}


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_copies_of_a_row_are_dealt_to_different_folds(engine, monkeypatch, task):
    monkeypatch.setattr("rulecraft.learn.prune.validation._MANY_ROWS", 300)
    x = np.arange(600) % 4
    name = load(engine, {"x": x.tolist(), "k": (x % 2).tolist()}, k="integer")
    found = rc.fit(rc.database_table(engine.native, name), "k", features="x", task=task)
    assert list(rc.predict(found, {"x": [0, 1, 2, 3]})) == [0, 1, 0, 1]


def test_folds_of_many_columns_are_planned_quickly(engine, monkeypatch):
    monkeypatch.setattr("rulecraft.learn.prune.validation._MANY_ROWS", 300)
    digits = np.random.default_rng(0).integers(10, size=(30, 400)).astype(float)
    columns = {f"c{j}": each.tolist() for j, each in enumerate(digits)}
    name = load(engine, columns | {"two": (digits[7] > 4).tolist()})
    found = rc.fit(rc.database_table(engine.native, name), "two")
    assert (found.n_leaves, found.root.question.column) == (2, "c7")


@pytest.mark.parametrize("target", ["two", "y"])
def test_folds_share_out_every_row_once(engine, target):
    table = rc.database_table(engine.native, load(engine, awkward_rows(500, 1)))
    source = open_source(table, target, Settings(features=list(VALUES)))
    sizes = [(training.n_rows, held.n_rows) for training, held in source.folds(3, seed=0)]
    assert [sum(pair) for pair in sizes] == [500] * 3
    assert sum(held for _, held in sizes) == 500
    assert all(120 < held < 215 for _, held in sizes)
    assert [held.n_rows for _, held in source.folds(3, seed=1)] != [held for _, held in sizes]
