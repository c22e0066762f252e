"""The stages of a fit are pure, and its options are declared once."""

import inspect
import tracemalloc

import duckdb
import numpy as np
import pandas as pd
import pytest
from attrs import fields_dict
from toolz import pipe

import rulecraft as rc
from rulecraft import curried
from rulecraft.cli import learning
from rulecraft.learn.fit import choose_size, grow_tree, prune_tree, shrink_tree
from rulecraft.learn.grow import AsNodes, grow
from rulecraft.learn.search.greedy import Greedy
from rulecraft.learn.settings import Settings
from rulecraft.learn.training import prepared
from rulecraft.sklearn import TreeClassifier
from tests.tables import CREDIT


@pytest.fixture(params=["memory", "database"])
def credit(request):
    with duckdb.connect() as connection:
        connection.read_csv(str(CREDIT)).create("t")
        yield CREDIT if request.param == "memory" else rc.database_table(connection, "t")


def test_a_level_that_was_grown_is_refused_and_a_new_root_is_not(credit):
    with prepared(credit, "Status", Settings(max_depth=3)) as training:

        def grown(level):
            return grow(level, Greedy(training.constraints), training.constraints, AsNodes())

        first = grown(root := training.root())
        with pytest.raises(RuntimeError, match="grown already"):
            grown(root)
        assert grown(training.root()) == first


def test_each_stage_can_run_twice_on_one_input(credit):
    def twice(stage):
        return lambda given: [stage(given), stage(given)][-1]

    with prepared(credit, "Status", Settings(max_leaves=6)) as training:
        tree = pipe(training, *map(twice, [choose_size, grow_tree, prune_tree, shrink_tree]))
    assert tree == rc.fit(credit, "Status", max_leaves=6)


def test_every_way_in_has_every_option():
    declared = set(fields_dict(Settings))
    assert set(inspect.signature(rc.fit).parameters) == {"data", "target", *declared}
    assert all(f"- {name}: " in rc.fit.__doc__ for name in declared)
    assert declared - set(inspect.signature(learning.fit).parameters) == {"progress"}
    own_names = {"task", "weights", "seed", "threads", "progress"}
    assert declared - set(TreeClassifier().get_params()) == own_names


def test_a_column_named_source_is_only_a_column():
    frame = pd.DataFrame({"source": ["web", "shop"] * 5, "y": [0, 1] * 5})
    assert rc.fit(data=frame, target="y").root.question.column == "source"


def test_a_pipe_can_carry_the_data_or_the_model():
    frame = pd.read_csv(CREDIT)
    tree = pipe(frame, curried.fit("Status", max_leaves=4))
    wanted = rc.predict(tree, frame).tolist()
    assert pipe(frame, curried.predict(tree), list) == wanted
    assert pipe(tree, curried.predict(frame), list) == wanted
    assert pipe(tree, curried.diff(rc.prune(tree, max_leaves=1))).rules["change"][-1] == "added"


def test_a_deeper_tree_holds_no_more_copies_of_a_category_column():
    rows = np.arange(50_000)
    # Each class is rarer than the one before, so each level parts one from the rest.
    y = np.log2(rows + 1).astype(int)
    table = {"x": rows / 7} | {f"c{j}": np.where(rows % (j + 2), "a", "b") for j in range(6)}

    def peak(depth):
        tracemalloc.start()
        try:
            tree = rc.fit(table, y.astype(str), search="greedy", prune=None, max_depth=depth)
            assert tree.depth == depth
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(2)  # compiling would add to the first peak
    assert peak(12) < 1.2 * peak(2)
