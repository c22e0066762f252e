import math
import pickle
from random import Random

import hypothesis
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import rulecraft as rc
from rulecraft.data.inputs import as_table
from rulecraft.model.nodes import Leaf, Split, walk
from rulecraft.model.paths import descend, paths
from rulecraft.model.questions import Flag, Groups, IsMissing, Threshold
from rulecraft.model.schema import Column, Schema
from rulecraft.model.stats import merged, no_rows
from rulecraft.strategies import label_vectors, partitions, rows_for, scorecards, tables, trees
from tests.checking import rebuilt
from tests.random_models import random_forest

quick = settings(max_examples=60, derandomize=True, database=None, deadline=None)
any_trees = trees() | trees(task="regression")


def smallest(strategy, condition=lambda _: True):
    """The better of two searches: the shrinker gives up early about one time in ten."""
    phases = [Phase.generate, Phase.shrink]
    search = settings(max_examples=1000, database=None, derandomize=False, phases=phases)
    found = [
        hypothesis.find(strategy, condition, settings=search, random=Random(n)) for n in (0, 1)
    ]
    return min(found, key=lambda value: len(pickle.dumps(value)))


@quick
@given(label_vectors(max_classes=2, min_size=3, max_size=7), partitions(max_groups=2, max_size=5))
def test_labels_keep_to_their_limits(labels, partition):
    assert 3 <= len(labels) <= 7
    assert {*labels, *partition[0]} <= {0, 1}
    assert 1 <= len(partition[0]) == len(partition[1]) <= 5


def test_labels_shrink():
    assert smallest(label_vectors()) == [0]
    assert smallest(label_vectors(), lambda labels: len(set(labels)) > 2) == [0, 1, 2]
    assert smallest(partitions(), lambda pair: rc.information_gain(*pair) > 0) == ([0, 1], [0, 1])
    assert len(smallest(label_vectors(), lambda labels: 0 < rc.gini(labels) < 0.05)) == 39


@quick
@given(tables(kinds=["date", "zoned"], missing=False, max_columns=2, min_rows=2, max_rows=5))
def test_tables_keep_to_their_limits(columns):
    table = as_table(columns)
    assert 2 <= len(table) <= 5
    assert table.names in (("x0", "y"), ("x0", "x1", "y"))
    assert {table.series(name).column.kind for name in table.names[:-1]} <= {"date", "zoned"}
    assert table.to_dict() == columns
    assert all(None not in values for values in columns.values())


def test_tables_shrink():
    assert smallest(tables()) == {"x0": [0.0], "y": ["a"]}
    assert smallest(
        tables(task="regression", max_columns=2, max_rows=8), lambda t: None in t["x0"]
    ) == {"x0": [None], "y": [0]}
    mixed = smallest(tables(max_columns=2, max_rows=8), lambda table: len(set(table["y"])) > 1)
    assert (len(mixed), len(set(mixed["x0"])), mixed["y"]) == (2, 1, ["a", "b"])


@quick
@given(any_trees)
def test_trees_are_valid_and_consistent(tree):
    assert rebuilt(tree).depth <= 4
    assert all(rule.conditions is not None and rule.leaf.stats.rows for rule in paths(tree))
    for node in walk(tree.root):
        assert node.value == node.stats.estimate
        if isinstance(node, Split):
            assert node.stats == merged([child.stats for child in node.children])


@quick
@given(scorecards() | scorecards(task="regression"), st.data())
def test_scorecards_score_their_rows_as_their_rules_say(card, data):
    row = data.draw(rows_for(card))
    met = (r.id for r in card.rules if all(rc.holds(c, row[c.column]) for c in r.conditions))
    assert rc.explain(card, [row]).rules == tuple(met)


def test_scorecards_shrink():
    assert smallest(scorecards()).n_rules == 0
    assert len(smallest(scorecards(), lambda card: card.n_rules).rules[0].conditions) == 1


def test_trees_shrink():
    assert smallest(trees()).n_leaves == 1
    deep = smallest(trees(), lambda tree: tree.depth > 1)
    assert (deep.n_leaves, deep.root.stats.rows) == (3, 3)


@pytest.mark.parametrize("kind", [Threshold, Groups, Flag, IsMissing])
def test_trees_ask_every_kind_of_question(kind):
    def asks(tree):
        return isinstance(tree.root, Split) and isinstance(tree.root.question, kind)

    assert smallest(trees(), asks).n_leaves == 2


@quick
@given(any_trees | st.integers(0, 9).map(random_forest), st.data())
def test_rows_can_be_scored(model, data):
    row = data.draw(rows_for(model))
    assert set(row) == {column.name for column in model.tested_columns}
    tree = model.trees[0] if isinstance(model, rc.Forest) else model
    assert rc.predict(tree, [row])[0] == tree.prediction(descend(tree.root, row)[1])


def chain_of(questions, columns):
    """A tree whose first rule needs branch 0 of every question."""
    root = leaf = Leaf(no_rows(0), (0.0,))
    for question in questions:
        root = Split(question, (root, leaf), leaf.stats, leaf.value)
    return rc.Tree(root, Schema(tuple(columns)))


def test_rows_reach_a_rule_that_chance_would_not():
    names = [f"c{i}" for i in range(20)]
    tree = chain_of([Threshold(n, -1e300, 1) for n in names], [Column(n, "number") for n in names])
    search = settings(database=None, derandomize=True, phases=[Phase.generate])
    row = hypothesis.find(rows_for(tree), lambda row: all(row.values()), settings=search)
    assert rc.rule_id(tree, [row]).tolist() == [1]


def test_rows_shrink_and_find_edges_gaps_and_unseen_categories():
    questions = [Threshold("age", 2.7, 0), Groups("way", (("bus",), ("tram",)), 0, 0)]
    columns = [Column("age", "number"), Column("way", "category", ("bus", "tram"))]
    rows, above = rows_for(chain_of(questions, columns)), math.nextafter(2.7, 3)
    assert smallest(rows) == {"age": 0, "way": "bus"}
    assert smallest(rows, lambda row: row["age"] == above) == {"age": above, "way": "bus"}
    assert smallest(rows, lambda row: row["age"] is None) == {"age": None, "way": "bus"}
    assert smallest(rows, lambda row: row["way"] not in ("bus", "tram", None))["age"] == 0


@pytest.mark.parametrize(
    ("call", "fault"),
    [
        (lambda: label_vectors(max_classes=0), "max_classes"),
        (lambda: partitions(min_size=5, max_size=2), "max_size"),
        (lambda: tables(kinds=["numbers"]), "Did you mean 'number'"),
        (lambda: tables(task="ranking"), "Unknown task"),
        (lambda: trees(max_depth=-1), "max_depth"),
        (lambda: rows_for({}), "Expected a model"),
    ],
)
def test_bad_options_are_named(call, fault):
    with pytest.raises(rc.RulecraftError, match=fault):
        call()
