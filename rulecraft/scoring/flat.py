"""A model as arrays: its nodes in the form that the routing kernel reads, and its arithmetic."""

import operator
import weakref
from collections.abc import Sequence
from functools import cached_property, reduce
from itertools import compress, pairwise
from typing import Any

import numpy as np
from attrs import frozen
from toolz import concat

from rulecraft.model.arithmetic import EXP_LIMIT, Arithmetic
from rulecraft.model.combination import MEAN, label_of
from rulecraft.model.forest import Model
from rulecraft.model.nodes import Leaf, Split, levels
from rulecraft.model.questions import Flag, Groups, IsMissing, Question, Threshold
from rulecraft.model.schema import Column, Label, Schema, position
from rulecraft.support.arrays import Array

# A row goes to `child`, or to `child + 1` if its value is above `threshold`, or to `missing`.
# Category codes in `codes[first:last]` go to the matching `targets` instead. A leaf leads to
# itself, and `leaf` is its position among the leaves; for a split it is -1.
_PLACES = ("column", "child", "missing", "first", "last")
NODE = np.dtype(
    [("threshold", float), *((name, np.uint32) for name in _PLACES), ("leaf", np.int32)]
)

_FEW_CATEGORIES = 128


def label_array(labels: Sequence[Label]) -> Array:
    """The labels with their own type; text as objects, which numpy does not trim."""
    fits = all(isinstance(x, float) or (isinstance(x, int) and abs(x) < 2**63) for x in labels)
    return np.array(labels, dtype=None if fits else object)


def _vote(labels: Sequence[Label], merits: Sequence[Array]) -> Array:
    """A merit may be one number for all rows."""
    stacked = np.empty((len(next(each for each in merits if each.ndim)), len(merits)))
    for k, merit in enumerate(merits):
        stacked[:, k] = merit
    return np.asarray(label_array(labels).take(stacked.argmax(axis=1)))


# The model's arithmetic, on arrays with an item for each row.
ARRAYS: Arithmetic[Array] = Arithmetic(
    number=np.asarray,
    add=lambda terms: reduce(operator.add, terms),
    subtract=operator.sub,
    multiply=operator.mul,
    divide=operator.truediv,
    exp=lambda power: np.exp(np.clip(power, -EXP_LIMIT, EXP_LIMIT)),
    maximum=lambda terms: reduce(np.maximum, terms),
    vote=_vote,
)


@frozen(eq=False)
class FlatModel:
    """The nodes of all trees, the roots first, and the leaves of each tree in turn."""

    schema: Schema
    columns: tuple[Column, ...]  # those that are tested
    nodes: Array
    codes: Array
    targets: Array
    leaves: Sequence[Leaf]
    ids_by_tree: Sequence[Sequence[int]]

    @cached_property
    def values(self) -> Array:
        """[component, leaf]"""
        cells = np.fromiter(concat(map(operator.attrgetter("value"), self.leaves)), np.float64)
        return cells.reshape(len(self.leaves), -1).T.copy()

    @cached_property
    def rule_ids(self) -> Array:
        return np.concatenate([np.array(ids, dtype=np.int64) for ids in self.ids_by_tree])

    @cached_property
    def predictions(self) -> Array:
        """What each leaf of a single tree answers."""
        if not self.schema.classes:
            return np.asarray(self.values[0])
        labels = label_of(MEAN, self.schema, list(self.values), ARRAYS)
        for i in [i for i, leaf in enumerate(self.leaves) if leaf.label is not None]:
            labels[i] = self.leaves[i].label
        return labels


_cache: dict[int, FlatModel] = {}


def flat(model: Model) -> FlatModel:
    """The flat form, kept for as long as the model lives. Hashing a model would cost as much."""
    if (known := _cache.get(id(model))) is None:
        known = _cache[id(model)] = _flatten(model)
        weakref.finalize(model, _cache.pop, id(model), None)
    return known


def _flatten(model: Model) -> FlatModel:
    trees = model.trees
    by_level = list(levels([tree.root for tree in trees]))
    every: list[Any] = [node for level in by_level for node in level]
    is_split = [type(node) is Split for node in every]
    splits, inner = list(compress(every, is_split)), np.flatnonzero(is_split)
    branches = np.zeros(len(every), dtype=np.int64)
    branches[inner] = [len(split.children) for split in splits]
    firsts = len(trees) + branches.cumsum() - branches

    nodes = np.zeros(len(every), dtype=NODE)
    nodes["child"] = nodes["missing"] = np.arange(len(every))
    nodes["threshold"] = np.inf
    before = _leaves_before(branches, firsts, list(map(len, by_level)))
    nodes["leaf"] = np.where(branches, -1, before)
    columns, lookups = _ask(nodes, inner, [s.question for s in splits], firsts[inner], model.schema)
    in_order = np.argsort(nodes["leaf"], kind="stable")[len(splits) :]
    codes, targets = np.array(lookups, dtype=np.uint32).reshape(-1, 2).T
    leaves = list(map(every.__getitem__, in_order.tolist()))
    sizes = np.diff(before[: len(trees)], append=len(leaves)).tolist()
    ids = [tree.kept_ids or range(1, size + 1) for tree, size in zip(trees, sizes, strict=True)]
    return FlatModel(
        model.schema, columns, nodes, codes.astype(np.float64), targets.copy(), leaves, ids
    )


def _leaves_before(branches: Array, firsts: Array, level_sizes: list[int]) -> Array:
    """For each node, the leaves of earlier trees and of earlier branches."""
    spans = [slice(*ends) for ends in pairwise(np.append(0, np.cumsum(level_sizes)).tolist())]
    counts, before = (branches == 0).astype(np.int64), np.zeros_like(branches)
    for level, below in reversed(list(pairwise(spans))):
        running, starts = np.append(0, counts[below].cumsum()), firsts[level] - below.start
        counts[level] += running[starts + branches[level]] - running[starts]
        before[below] = running[:-1] - running[starts].repeat(branches[level])
    before[spans[0]] = counts[spans[0]].cumsum() - counts[spans[0]]
    for level, below in pairwise(spans):
        before[below] += before[level].repeat(branches[level])
    return before


def _ask(
    nodes: Array, places: Array, questions: list[Any], firsts: Array, schema: Schema
) -> tuple[tuple[Column, ...], list[tuple[int, int]]]:
    """Put the questions in their nodes. Gives the columns tested, and the category codes."""
    names = [question.column for question in questions]
    tested = set(names)
    columns = tuple(column for column in schema.columns if column.name in tested)
    slots = {column.name: slot for slot, column in enumerate(columns)}
    nodes["column"][places] = list(map(slots.__getitem__, names))
    nodes["child"][places] = firsts
    missing = [1 if type(question) is IsMissing else question.missing for question in questions]
    nodes["missing"][places] = firsts + missing
    nodes["threshold"][places] = list(map(_threshold, questions))
    lookups: list[tuple[int, int]] = []
    for i in [i for i, question in enumerate(questions) if type(question) is Groups]:
        node, question, first = nodes[places[i]], questions[i], int(firsts[i])
        node["first"] = len(lookups)
        lookups += _lookups(question, schema.column(question.column), first)
        node["child"], node["last"] = first + question.unseen, len(lookups)
    return columns, lookups


def _lookups(question: Groups, column: Column, first: int) -> list[tuple[int, int]]:
    """Codes in order, with their nodes. Among few, all are listed, and need no search."""
    few = range(len(column.categories) if len(column.categories) <= _FEW_CATEGORIES else 0)
    found = dict.fromkeys(few, first + question.unseen)
    for branch, group in enumerate(question.groups):
        found.update((column.codes[category], first + branch) for category in group)
    return sorted(found.items())


def _threshold(question: Question) -> float:
    if isinstance(question, Threshold):
        return at if type(at := question.at_most) is float else position(at)
    return 0.5 if isinstance(question, Flag) else np.inf
