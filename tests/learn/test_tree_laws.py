"""What holds for the textbook tree of any table."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulecraft as rc
from rulecraft.model.conditions import holds
from rulecraft.model.nodes import Split, walk
from rulecraft.model.paths import paths
from rulecraft.model.stats import merged
from rulecraft.strategies import rows_for, tables

pytestmark = [
    pytest.mark.filterwarnings("ignore::rulecraft.RulecraftWarning"),
    pytest.mark.parametrize(
        "options",
        [
            {"task": "classification"},
            {"task": "classification", "criterion": "gini"},
            {"task": "classification", "criterion": "gain_ratio", "multiway": True},
            {"task": "regression"},
        ],
        ids=["entropy", "gini", "multiway", "regression"],
    ),
]
law = settings(max_examples=40, derandomize=True, database=None, deadline=None)


def draw_table(data, options, **more):
    return data.draw(tables(task=options["task"], min_rows=2, **more), label="table")


def fit(table, options, **more):
    return rc.fit(table, "y", search="greedy", prune=None, **options, **more)


def pick(table, rows):
    return {name: [values[row] for row in rows] for name, values in table.items()}


def questions(tree):
    return [node.question if isinstance(node, Split) else None for node in walk(tree.root)]


@law
@given(data=st.data())
def test_childrens_counts_sum_to_the_parents(options, data):
    table = draw_table(data, options)
    tree = fit(table, options)
    reached = Counter(rc.rule_id(tree, table).tolist())
    assert [leaf.stats.rows for leaf in tree.leaves] == [reached[i] for i in tree.rule_ids]
    for split in (node for node in walk(tree.root) if isinstance(node, Split)):
        pooled = merged([child.stats for child in split.children])
        assert (split.stats.rows, split.stats.weight) == (pooled.rows, pooled.weight)
        assert split.stats.estimate == pytest.approx(pooled.estimate)


@law
@given(data=st.data())
def test_rules_partition_the_rows(options, data):
    tree = fit(draw_table(data, options), options)
    for row in data.draw(st.lists(rows_for(tree), min_size=1, max_size=5)):
        met = [r.id for r in paths(tree) if all(holds(c, row[c.column]) for c in r.conditions)]
        assert met == rc.rule_id(tree, [row]).tolist()


@law
@given(data=st.data(), scale=st.sampled_from([1, 1e-9, 1e200]), power=st.integers(1, 3))
def test_a_monotone_transform_keeps_the_partition(options, data, scale, power):
    table = draw_table(data, options, kinds=["number"])
    ranks = sorted(set(table["x0"]) - {None})
    bent = table | {
        "x0": [x if x is None else ranks.index(x) ** power * scale for x in table["x0"]]
    }
    before, after = (rc.rule_id(fit(each, options), each).tolist() for each in (table, bent))
    assert before == after


@law
@given(data=st.data())
def test_weights_equal_repetition(options, data):
    table = draw_table(data, options)
    times = [data.draw(st.integers(1, 4)) for _ in table["y"]]
    weighted = fit(table, options, weights=times)
    repeated = fit(pick(table, np.repeat(range(len(times)), times)), options)
    assert questions(weighted) == questions(repeated)
    for ours, theirs in zip(weighted.leaves, repeated.leaves, strict=True):
        assert ours.stats.weight == theirs.stats.rows
        assert ours.value == pytest.approx(theirs.value)


@law
@given(data=st.data())
def test_row_order_does_not_matter(options, data):
    table = draw_table(data, options)
    order = data.draw(st.permutations(range(len(table["y"]))))
    assert fit(pick(table, order), options) == fit(table, options)
