import math
from datetime import date, datetime

import pytest
from attrs import evolve

import rulecraft as rc
from rulecraft.model.conditions import holds
from rulecraft.model.nodes import walk
from rulecraft.model.paths import descend, paths, regions
from rulecraft.model.questions import Groups, Threshold
from rulecraft.model.schema import Column, Schema
from rulecraft.model.stats import no_rows
from rulecraft.proof.witnesses import reachable_rules, witnesses
from tests.random_models import random_model, random_tree


def leaf(value):
    return rc.Leaf(no_rows(0), (float(value),))


def split(question, *children):
    return rc.Split(question, children, no_rows(0), (0.0,))


def rows_of(model):
    names = [column.name for column in model.tested_columns]
    return [
        {name: value if value == value else None for name, value in zip(names, row, strict=True)}
        for row in witnesses(model)
    ]


def values_for(question, column):
    tree = rc.Tree(split(question, leaf(0), leaf(1)), Schema((column,)))
    return {value for (value,) in witnesses(tree)}


@pytest.mark.parametrize("seed", range(90))
def test_every_reachable_leaf_is_reached(seed):
    model = random_model(seed)
    rows, count = rows_of(model), 0
    for tree in model.trees:
        reached = {id(descend(tree.root, row)[1]) for row in rows}
        assert reached == {id(rule.leaf) for rule in paths(tree) if rule.conditions is not None}
        count += len(reached)
    assert reachable_rules(model) == count


@pytest.mark.parametrize("seed", range(30))
def test_each_split_meets_its_threshold_and_a_missing_value_if_it_can(seed):
    tree = random_tree(seed)
    met = {
        (id(node), row[node.question.column])
        for row in rows_of(tree)
        for node, _ in descend(tree.root, row)[0]
    }
    for node, region in regions(tree.root):
        if isinstance(node, rc.Split) and region is not None:
            known = region.get(node.question.column)
            for value in (None, getattr(node.question, "at_most", None)):
                assert ((id(node), value) in met) == (known is None or holds(known, value))


def test_edges_of_a_number():
    found = values_for(Threshold("x", 0.3, 0), Column("x", "number"))
    edges = {0.29999999999999993, 0.3, 0.30000000000000004}
    assert found == {*edges, -math.inf, math.inf, None, math.nan}


@pytest.mark.parametrize(
    ("kind", "bound", "neighbours"),
    [
        ("date", date(2024, 3, 1), [date(2024, 2, 29), date(2024, 3, 2)]),
        ("date", date.max, [date(9999, 12, 30)]),
        ("timestamp", datetime.min, [datetime(1, 1, 1, 0, 0, 0, 1)]),
    ],
)
def test_edges_in_time(kind, bound, neighbours):
    assert values_for(Threshold("x", bound, 0), Column("x", kind)) == {bound, None, *neighbours}


def test_edges_of_categories():
    column = Column("x", "category", ("Café", "elsewhere", "tea", "unseen 1"))
    found = values_for(Groups("x", (("Café",), ("tea",)), 0, 1), column)
    look_alikes = {"café", "CAFÉ", "Cafe", "Café ", "Cafe\u0301"}
    assert found >= {"Café", "tea", "elsewhere", "unseen 2", "", None, *look_alikes}


def test_an_edge_is_tried_where_it_changes_the_answer():
    """The two sides of x = 5 differ only in a narrow band of y."""
    band = split(Threshold("y", 2.0, 0), leaf(0), split(Threshold("y", 3.0, 0), leaf(1), leaf(0)))
    schema = Schema((Column("x", "number"), Column("y", "number")))
    tree = rc.Tree(split(Threshold("x", 5.0, 0), leaf(0), band), schema)
    rows = rows_of(tree)
    for wrong in (Threshold("x", math.nextafter(5, 0), 0), Threshold("x", 5.0, 1)):
        mutant = evolve(tree, root=evolve(tree.root, question=wrong))
        assert rc.predict(mutant, rows).tolist() != rc.predict(tree, rows).tolist()


@pytest.mark.parametrize("shape", [{"n_leaves": 1_000}, {"n_leaves": 201, "lopsided": True}])
def test_the_number_of_rows_is_linear_in_the_model(shape):
    tree = random_tree(0, kinds=("number",), **{"lopsided": False} | shape)
    rows = list(witnesses(tree))
    assert len(set(rows)) == len(rows) <= 4 * len(list(walk(tree.root)))


def test_a_split_of_many_categories():
    names = tuple(f"town {i:04}" for i in range(5_000))
    question = Groups("x", (names[::2], names[1::2]), 0, 0)
    found = values_for(question, Column("x", "category", names))
    assert found >= set(names)
    assert len(found) < 5_100
