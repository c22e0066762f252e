"""A model as flat arrays: the form that the routing kernel reads."""

import weakref
from collections.abc import Sequence

import numpy as np
from attrs import frozen

from rulecraft.data.table import Array
from rulecraft.model.forest import Model, trees_of
from rulecraft.model.nodes import Leaf, Split, walk
from rulecraft.model.questions import Flag, Groups, IsMissing, Threshold
from rulecraft.model.schema import Column, Label, position

# A row goes to `child`, or to `child + 1` if its value is above `threshold`, or to `missing`.
# Category codes in `codes[first:last]` go to the matching `targets` instead. A leaf is a negative
# `child`: the complement of its position among the leaves.
NODE = np.dtype(
    [
        ("threshold", np.float64),
        ("column", np.uint32),
        ("child", np.int32),
        ("missing", np.int32),
        ("first", np.uint32),
        ("last", np.uint32),
    ],
    align=True,
)


@frozen(eq=False)
class FlatModel:
    """The nodes of all trees, and for each leaf of each tree in turn, what it answers."""

    nodes: Array
    roots: Array
    codes: Array
    targets: Array
    values: Array  # [value's component, leaf]
    rule_ids: Array
    predictions: Array  # of single trees only


_cache: dict[int, FlatModel] = {}


def flat(model: Model) -> FlatModel:
    """The flat form, kept for as long as the model lives. Hashing a model would cost as much."""
    if (known := _cache.get(id(model))) is None:
        known = _cache[id(model)] = _flatten(model)
        weakref.finalize(model, _cache.pop, id(model), None)
    return known


def label_array(labels: Sequence[Label]) -> Array:
    """Labels in an array that keeps their type; text as objects, which numpy does not trim."""
    exact = (
        not labels
        or isinstance(labels[0], float)
        or all(isinstance(label, int) and abs(label) < 2**63 for label in labels)
    )
    return np.array(labels, dtype=None if exact else object)


def _flatten(model: Model) -> FlatModel:
    trees = trees_of(model)
    slots = {column.name: (i, column) for i, column in enumerate(model.tested_columns)}
    records: list[tuple[float, int, int, int, int, int]] = [(0.0, 0, 0, 0, 0, 0)] * len(trees)
    lookups: list[tuple[int, int]] = []
    leaves: list[Leaf] = []
    for root, tree in enumerate(trees):
        places = [root]
        for node in walk(tree.root):
            place = places.pop()
            if isinstance(node, Leaf):
                records[place] = (np.inf, 0, ~len(leaves), place, 0, 0)
                leaves.append(node)
                continue
            child, count = len(records), len(node.children)
            records += [records[0]] * count
            places += range(child + count - 1, child - 1, -1)
            records[place] = _record(node, *slots[node.question.column], child, lookups)
    pairs = np.array(lookups, dtype=np.int32).reshape(-1, 2)
    single = trees[0] if trees[0] is model else None
    return FlatModel(
        nodes=np.array(records, dtype=NODE),
        roots=np.arange(len(trees), dtype=np.int32),
        codes=pairs[:, 0].astype(np.float64),
        targets=pairs[:, 1].copy(),
        values=np.array([leaf.value for leaf in leaves], dtype=np.float64).T.copy(),
        rule_ids=np.concatenate([np.array(tree.rule_ids, dtype=np.int64) for tree in trees]),
        predictions=label_array([single.prediction(leaf) for leaf in leaves] if single else []),
    )


def _record(
    split: Split, slot: int, column: Column, child: int, lookups: list[tuple[int, int]]
) -> tuple[float, int, int, int, int, int]:
    match split.question:
        case Threshold(_, at_most, missing):
            return position(at_most), slot, child, child + missing, 0, 0
        case Flag(_, missing):
            return 0.5, slot, child, child + missing, 0, 0
        case IsMissing():
            return np.inf, slot, child, child + 1, 0, 0
        case Groups(_, groups, missing, unseen):
            first = len(lookups)
            lookups += sorted(
                (column.codes[category], child + branch)
                for branch, group in enumerate(groups)
                if branch != unseen
                for category in group
            )
            return np.inf, slot, child + unseen, child + missing, first, len(lookups)
