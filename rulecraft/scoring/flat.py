"""A model as arrays: its nodes in the form that the routing kernel reads, and its arithmetic."""

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from itertools import compress, pairwise, repeat
from typing import Any

import numpy as np
from attrs import frozen
from toolz import concat

from rulecraft.model.arithmetic import EXP_LIMIT, Arithmetic
from rulecraft.model.combination import MEAN, label_of
from rulecraft.model.forest import Model
from rulecraft.model.nodes import Leaf, Split, levels
from rulecraft.model.questions import Flag, Groups, Threshold
from rulecraft.model.schema import Column, Label, Schema, position
from rulecraft.model.spellings import missing_numbers
from rulecraft.support.arrays import NO_FLOATS, Array, record
from rulecraft.support.caching import while_it_lives

# A row goes to `first`, or to `first + 1` if its value is above `threshold`, or to `missing`.
# A leaf leads to itself, and `leaf` is its position among the leaves; for a split it is -1.
# Where a model groups categories, `first` is a place in `targets`, which list those two nodes, or
# one for each code up to `last_code`, or one for the unseen and one for each of `listed` codes.
NODE = record(
    threshold=float,
    **dict.fromkeys(("column", "first", "missing"), np.uint32),
    leaf=np.int32,
    last_code=np.float32,
    listed=np.uint32,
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
    def tests_plain_numbers(self) -> bool:
        """Whether the cells of an array of floats can be tested just as they are."""
        return all(each.kind == "number" and not missing_numbers(each) for each in self.columns)

    @cached_property
    def values(self) -> Array:
        """[component, leaf]"""
        cells = np.fromiter(concat(_each("value", self.leaves)), np.float64)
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


@while_it_lives
def flat(model: Model) -> FlatModel:
    """A forest has millions of nodes, so each pass over them is one that Python makes in C."""
    trees = model.trees
    by_level = list(levels([tree.root for tree in trees]))
    every: list[Any] = list(concat(by_level))
    is_split = list(map(operator.is_, map(type, every), repeat(Split)))
    splits, inner = list(compress(every, is_split)), np.flatnonzero(is_split)
    branches = np.zeros(len(every), dtype=np.int64)
    branches[inner] = np.fromiter(map(len, _each("children", splits)), np.int64, len(splits))
    firsts = len(trees) + branches.cumsum() - branches

    nodes = np.zeros(len(every), dtype=NODE)
    nodes["first"] = nodes["missing"] = np.where(branches, firsts, np.arange(len(every)))
    nodes["threshold"] = np.inf
    before = _leaves_before(branches, firsts, list(map(len, by_level)))
    nodes["leaf"] = np.where(branches, -1, before)
    questions = list(_each("question", splits))
    columns, grouped = _ask(nodes, inner, questions, model.schema)
    codes, targets = _look_up(nodes, {inner[i]: questions[i] for i in grouped}, model.schema)
    in_order = np.empty(len(every) - len(splits), dtype=np.int64)
    in_order[before[branches == 0]] = np.flatnonzero(branches == 0)
    leaves = list(map(every.__getitem__, in_order.tolist()))
    sizes = np.diff(before[: len(trees)], append=len(leaves)).tolist()
    ids = [tree.kept_ids or range(1, size + 1) for tree, size in zip(trees, sizes, strict=True)]
    return FlatModel(model.schema, columns, nodes, codes, targets, leaves, ids)


def _each(name: str, items: Iterable[object]) -> Iterator[Any]:
    return map(operator.attrgetter(name), items)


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
    nodes: Array, places: Array, questions: list[Any], schema: Schema
) -> tuple[tuple[Column, ...], list[int]]:
    """Put the questions in their nodes. Gives the columns tested, and which questions group."""
    names = list(_each("column", questions))
    tested = set(names)
    columns = tuple(column for column in schema.columns if column.name in tested)
    slots = {column.name: slot for slot, column in enumerate(columns)}
    own = np.fromiter(map(slots.__getitem__, names), np.uint32, len(names))
    missing = map(getattr, questions, repeat("missing"), repeat(1))
    nodes["column"][places] = own
    nodes["missing"][places] += np.fromiter(missing, np.uint32, len(names))
    thresholds = list(map(getattr, questions, repeat("at_most"), repeat(np.inf)))
    grouped = []
    for i in np.flatnonzero(np.array([c.kind != "number" for c in columns], bool)[own]).tolist():
        match questions[i]:
            case Threshold(at_most=at_most):
                thresholds[i] = position(at_most)
            case Flag():
                thresholds[i] = 0.5
            case Groups():
                grouped.append(i)
    nodes["threshold"][places] = thresholds
    return columns, grouped


def _look_up(nodes: Array, questions: Mapping[int, Groups], schema: Schema) -> tuple[Array, Array]:
    """Give the nodes their `targets`, if any groups categories. Gives the `codes` beside them."""
    if not questions:
        return NO_FLOATS, np.empty(0, np.uint32)
    pairs = np.column_stack([nodes["first"], nodes["first"] + 1]).ravel()
    nodes["first"] = 2 * np.arange(len(nodes))
    lookups: list[tuple[int, int]] = []
    for place, question in questions.items():
        node, column = nodes[place], schema.column(question.column)
        node["first"], first = len(pairs) + len(lookups), int(pairs[2 * place])
        groups, unseen = enumerate(question.groups, first), first + question.unseen
        found = {column.codes[each]: target for target, group in groups for each in group}
        if len(column.categories) > _FEW_CATEGORIES:
            node["listed"] = len(found)
            lookups += [(0, unseen), *sorted(found.items())]
        else:
            node["last_code"] = last = len(column.categories)
            lookups += [(code, found.get(code, unseen)) for code in range(last + 1)]
    codes, targets = np.array(lookups, dtype=np.uint32).T
    return np.append(np.zeros(len(pairs)), codes), np.append(pairs, targets)
