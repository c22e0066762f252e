"""Splitting one rule on a column that the user chose."""

from collections.abc import Hashable, Sequence
from typing import Any

from attrs import evolve

from rulecraft.data.conform import conform
from rulecraft.data.table import Series, Table
from rulecraft.data.targets import Target
from rulecraft.errors import RulecraftError, unknown
from rulecraft.learn.loss import Loss, default_loss
from rulecraft.learn.search.greedy import greedy_tree
from rulecraft.learn.settings import Settings
from rulecraft.learn.summaries import group_stats
from rulecraft.learn.training import prepared
from rulecraft.model.nodes import Leaf, Split
from rulecraft.model.paths import leaves_before
from rulecraft.model.questions import Flag, Groups, IsMissing, Question, Threshold
from rulecraft.model.schema import CATEGORY_KINDS, Column
from rulecraft.model.spellings import with_null_as_loaded
from rulecraft.model.stats import Stats
from rulecraft.model.tree import Tree
from rulecraft.review.edit.changes import ForceSplit, graft, node_at, read_threshold, way_to
from rulecraft.scoring.predict import leaf_index
from rulecraft.support.arrays import Array


def force_split(
    tree: Tree, change: ForceSplit, table: Table, truth: Target, weights: Array | None
) -> Tree:
    """The tree with the rule split in two. Both halves answer as it did, until they are counted."""
    column, way = tree.schema.column(change.column), way_to(tree, change.rule)
    inside = leaf_index(tree, table) == leaves_before(way)
    (series,) = conform(table, [column])
    part = series.take(inside)
    rows = Table.of([part], len(part.values))
    truth = evolve(truth, values=truth.values[inside])
    weights = None if weights is None else weights[inside]
    leaf = node_at(tree, way)

    def split_by(question: Question) -> Split:
        return Split(question, (Leaf(leaf.stats, leaf.value),) * 2, leaf.stats, leaf.value)

    def count(question: Question) -> list[Stats]:
        branches = leaf_index(Tree(split_by(question), tree.schema), rows)
        return group_stats(branches, 2, truth, weights)

    if change.at is None and column.kind != "boolean":
        question = _best_question(change, column, part, truth, weights)
    else:
        question = _question(column, change.at)
        if not isinstance(question, IsMissing):
            counts = [count(evolve(question, missing=branch)) for branch in (0, 1)]
            question = _with_defaults(question, counts, default_loss(tree.schema))
    if isinstance(question, Groups):
        question = with_null_as_loaded(question, column)
    return graft(tree, way, split_by(question), same_rules=False)


def _question(column: Column, at: Any) -> Question:
    """The question as the user put it, with missing and unseen values on the first branch."""
    name, listed = column.name, isinstance(at, list | tuple | set | frozenset)
    values = list(at) if listed else [at]
    if listed and values == [None]:
        return IsMissing(name)
    if column.kind == "boolean":
        return Flag(name, 0)
    if column.kind not in CATEGORY_KINDS:
        if len(values) != 1:
            raise RulecraftError(f"Column {name!r} is split at one threshold, not at {at!r:.80}.")
        return Threshold(name, read_threshold(values[0], column), 0)
    for value in values:
        if not isinstance(value, Hashable) or value not in column.codes:
            raise unknown(f"category of {name!r}", value, column.categories)
    codes = {column.codes[value] for value in values}
    if column.kind == "ordered" and not listed:
        codes = set(range(max(codes) + 1))
    if column.monotone and codes != set(range(len(codes))):
        raise RulecraftError(
            f"The tree is monotone in {name!r}, so a split must keep its order. "
            "Give the last level of the first branch."
        )
    first, second = (
        tuple(each for code, each in enumerate(column.categories) if (code in codes) == wanted)
        for wanted in (True, False)
    )
    if not first or not second:
        raise RulecraftError(f"A split on {name!r} needs some of its categories on each side.")
    return Groups(name, (first, second), 0, 0)


def _with_defaults(
    question: Threshold | Groups | Flag, counts: Sequence[Sequence[Stats]], loss: Loss
) -> Question:
    """Missing values go where they fit best, and otherwise, like unseen ones, where most rows go.

    `counts[b]` holds both branches' statistics when missing values take branch b.
    """

    def cost(branch: int) -> tuple[float, float]:
        sides = counts[branch]
        return sum(map(loss.cost, sides)), -sides[branch].weight

    missing = min((0, 1), key=cost)
    if not isinstance(question, Groups):
        return evolve(question, missing=missing)
    heavier = int(counts[missing][1].weight > counts[missing][0].weight)
    return evolve(question, missing=missing, unseen=heavier)


def _best_question(
    change: ForceSplit, column: Column, part: Series, truth: Target, weights: Array | None
) -> Question:
    # Categories that the model does not know cannot be named in a split.
    unseen = (part.values >= len(column.categories)) & bool(column.categories)
    usable = ~unseen if weights is None else ~unseen & (weights > 0)
    known = Series(column, part.values[usable])
    root = None
    if usable.any():
        settings = Settings(
            task="classification" if truth.classes else "regression",
            weights=None if weights is None else weights[usable],
            features=[column.name],
            max_depth=1,
            prune=None,
        )
        rows = Table.of([known], len(known.values))
        with prepared(rows, truth.values[usable], settings) as training:
            root = greedy_tree(training).root
    if not isinstance(root, Split):
        raise RulecraftError(
            f"No cut of {column.name!r} tells the rows of rule {change.rule} apart. "
            "Say where to split, or choose another column."
        )
    return root.question
