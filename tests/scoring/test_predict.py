import gc
import math
import re
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime

import numpy as np
import pytest
from attrs import evolve

import rulecraft as rc
from rulecraft.model import storage
from rulecraft.model.combination import Sum
from rulecraft.model.paths import descend
from rulecraft.model.questions import Flag, Groups, Threshold
from rulecraft.model.schema import Column, Schema
from rulecraft.model.stats import no_rows
from rulecraft.scoring import flat
from rulecraft.scoring import predict as scoring
from tests.random_models import (
    plain_records,
    random_forest,
    random_model,
    random_rows,
    random_tree,
    records,
)


def naive_rule_id(tree, row):
    reached = descend(tree.root, row)[1]
    return next(i for i, leaf in zip(tree.rule_ids, tree.leaves, strict=True) if leaf is reached)


def naive_values(forest, row):
    leaves = np.array([descend(tree.root, row)[1].value for tree in forest.trees])
    if forest.boosting is None:
        return leaves.mean(axis=0)
    base = forest.boosting.base
    sums = np.array([start + leaves[k :: len(base)].sum() for k, start in enumerate(base)])
    if forest.boosting.link == "identity":
        return sums
    odds = np.exp([0, *sums] if forest.boosting.link == "logistic" else sums)
    return odds if forest.boosting.link == "exp" else odds / odds.sum()


def constant(value, schema):
    return rc.Tree(rc.Leaf(no_rows(len(schema.classes)), value), schema)


def stump(question, column):
    leaves = rc.Leaf(no_rows(0), (0.0,)), rc.Leaf(no_rows(0), (1.0,))
    return rc.Tree(rc.Split(question, leaves, no_rows(0), (0.0,)), Schema((column,)))


@pytest.mark.parametrize("seed", range(80))
def test_a_tree_answers_as_a_walk_down_it_does(seed):
    tree = random_tree(seed)
    data = random_rows(tree, 150, seed)
    rows = plain_records(data)
    leaves = [descend(tree.root, row)[1] for row in rows]
    assert rc.rule_id(tree, data).tolist() == [naive_rule_id(tree, row) for row in rows]
    assert repr(rc.predict(tree, data).tolist()) == repr([tree.prediction(x) for x in leaves])
    if tree.classes:
        assert rc.predict_proba(tree, data).tolist() == [list(leaf.value) for leaf in leaves]


@pytest.mark.parametrize("seed", range(42))
def test_a_forest_answers_as_walks_down_its_trees_do(seed):
    forest = random_forest(seed)
    data = random_rows(forest, 60, seed)
    rows = plain_records(data)
    ids = [[naive_rule_id(tree, row) for tree in forest.trees] for row in rows]
    values = np.array([naive_values(forest, row) for row in rows])
    assert rc.rule_id(forest, data).tolist() == ids
    if not forest.classes:
        assert rc.predict(forest, data) == pytest.approx(values[:, 0], rel=1e-12)
        return
    assert rc.predict_proba(forest, data) == pytest.approx(values, rel=1e-12)
    losses = values @ np.array(forest.schema.costs or 1 - np.eye(len(forest.classes)))
    chosen = [forest.classes.index(label) for label in rc.predict(forest, data)]
    assert losses[np.arange(len(rows)), chosen] == pytest.approx(losses.min(axis=1), abs=1e-12)


def test_a_forest_takes_the_mean_and_not_a_vote():
    schema = Schema((), "y", ("a", "b"))
    trees = tuple(constant((p, 1 - p), schema) for p in (0.55, 0.55, 0.05))
    assert rc.predict(rc.Forest(trees, schema), [{}]).tolist() == ["b"]


def test_a_tie_goes_to_the_first_class():
    schema = Schema((), "y", ("a", "b"))
    even = constant((0.5, 0.5), schema)
    boosted = rc.Forest((constant((0.5,), Schema((), "y")),), schema, Sum("logistic", (-0.5,)))
    for model in (even, rc.Forest((even, even), schema), boosted):
        assert rc.predict(model, [{}]).tolist() == ["a"]


@pytest.mark.parametrize("link", ["logistic", "softmax"])
def test_huge_scores_do_not_overflow(link):
    boosting = Sum(link, (0.0,) if link == "logistic" else (-1e9, 0.0))
    forest = rc.Forest((constant((1e6,), Schema(())),), Schema((), None, (0, 1)), boosting)
    assert rc.predict_proba(forest, [{}])[0] == pytest.approx([0, 1])


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("threads", [1, 3])
def test_chunks_and_threads_change_nothing(seed, threads, monkeypatch):
    model = random_model(seed)
    data = random_rows(model, 1_000, seed)
    functions = [rc.predict, rc.rule_id, *([rc.predict_proba] if model.classes else [])]
    whole = [function(model, data) for function in functions]
    monkeypatch.setattr(scoring, "_CHUNK_ROWS", 131)
    for function, expected in zip(functions, whole, strict=True):
        np.testing.assert_array_equal(function(model, data, threads=threads), expected, strict=True)


def test_callers_may_share_a_model_between_threads():
    forest = random_forest(2)
    data = random_rows(forest, 500, 0)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: rc.predict(forest, data).tolist(), range(8)))
    assert results == [rc.predict(random_forest(2), data).tolist()] * 8


def read_only(matrix):
    matrix.flags.writeable = False
    return matrix


LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "strided": lambda matrix: np.repeat(np.repeat(matrix, 2, axis=0), 2, axis=1)[::2, ::2],
    "reversed": lambda matrix: matrix[::-1],
    "float32": lambda matrix: matrix.astype(np.float32),
    "big-endian": lambda matrix: matrix.astype(">f8"),
    "integers": lambda matrix: np.nan_to_num(matrix).astype(np.int16),
    "read-only": read_only,
    "objects": lambda matrix: matrix.astype(object),
    "masked": lambda matrix: np.ma.masked_greater(matrix, 5),
    "one row": lambda matrix: matrix[3:4],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("chunk", [70, 1_000])
def test_arrays_of_any_layout(layout, chunk, monkeypatch):
    monkeypatch.setattr(scoring, "_CHUNK_ROWS", chunk)
    plain = random_tree(1, n_leaves=30, kinds=("number",), awkward=False)
    tree = storage.from_json(re.sub(r'"c(\d)"', r'"x\1"', storage.to_json(plain)))
    columns = random_rows(tree, 300, 0, finite=True)
    array = LAYOUTS[layout](np.array(list(columns.values()), dtype=float).T)
    writeable = array.flags.writeable
    rows = plain_records(dict(zip(columns, array.T.tolist(), strict=True)))
    assert rc.rule_id(tree, array).tolist() == [naive_rule_id(tree, row) for row in rows]
    assert array.flags.writeable == writeable


@pytest.mark.parametrize("seed", range(6))
def test_columns_are_bound_by_name(seed):
    model = random_model(seed, n_leaves=3)
    data = random_rows(model, 50, seed)
    needed = {column.name: data[column.name] for column in reversed(model.tested_columns)}
    shuffled = {"unreadable": [b"bytes"] * 50} | needed
    for form in (shuffled, records(shuffled)):
        assert rc.predict(model, form).tolist() == rc.predict(model, data).tolist()


@pytest.mark.parametrize("seed", range(6))
def test_no_rows_give_no_answers(seed):
    model = random_model(seed)
    for data in ([], random_rows(model, 0, seed)):
        assert rc.predict(model, data).shape == (0,)


def test_every_category_of_a_large_split_is_found():
    codes = tuple(range(5_000))
    tree = stump(Groups("x", (codes[::2], codes[1::2]), 0, 0), Column("x", "category", codes))
    assert rc.predict(tree, {"x": np.arange(5_002)}).tolist() == [0, 1] * 2_500 + [0, 0]


NUMBER = stump(Threshold("age", 2.5, 0), Column("age", "number"))
TEXT = stump(Groups("age", (("1",), ("2",)), 0, 0), Column("age", "category", ("1", "2")))
FLAG = stump(Flag("age", 0), Column("age", "boolean"))
DATE = stump(Threshold("age", date(2024, 1, 1), 0), Column("age", "date"))


@pytest.mark.parametrize(
    ("model", "values", "expected"),
    [
        (NUMBER, [True, None], [0, 0]),
        (FLAG, [0, 1, math.nan], [0, 1, 0]),
        (DATE, [datetime(2024, 1, 1), datetime(2024, 1, 1, 0, 0, 0, 1)], [0, 1]),
        *((model, [None, math.nan], [0, 0]) for model in (NUMBER, TEXT, FLAG, DATE)),
    ],
)
def test_kindred_types_are_accepted(model, values, expected):
    assert rc.predict(model, {"age": values}).tolist() == expected


@pytest.mark.parametrize(
    ("model", "data", "words"),
    [
        (NUMBER, {"Age": [1]}, "tests column 'age', which the data lacks. Did you mean 'Age'"),
        (NUMBER, {"age": ["1", "n/a"]}, "'age' held numbers .* row 2 has the text 'n/a'"),
        (NUMBER, np.zeros((1, 1)), "tests column 'age'"),
        (TEXT, {"age": [1, 2]}, "categories such as '1' .* row 1 has 1"),
        (FLAG, {"age": [1, 0, 2]}, "held booleans .* row 3 has 2"),
        (DATE, {"age": ["01/02/2024"]}, "held dates"),
        (DATE, {"age": [datetime(2024, 1, 1, tzinfo=UTC)]}, "held dates"),
        ({"age": [1]}, NUMBER, "Expected a model as the first argument, not dict"),
    ],
)
def test_errors_name_the_cause(model, data, words):
    with pytest.raises(rc.RulecraftError, match=words):
        rc.predict(model, data)


def test_a_regression_model_has_no_probabilities():
    with pytest.raises(rc.RulecraftError, match="Use predict"):
        rc.predict_proba(NUMBER, {"age": [1]})


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2"])
def test_a_bad_thread_count_is_refused(threads):
    with pytest.raises(rc.RulecraftError, match="threads must be"):
        rc.predict(NUMBER, {"age": np.zeros(100_000)}, threads=threads)


def test_the_flat_form_dies_with_its_model():
    model = evolve(NUMBER)
    rc.predict(model, {"age": [1]})
    nodes = weakref.ref(flat.flat(model).nodes)
    assert flat.flat(model).nodes is nodes()
    del model
    gc.collect()
    assert nodes() is None
