"""A tree changed by hand, or counted again on new rows."""

from collections.abc import Collection, Sequence

import numpy as np
from attrs import evolve, frozen

from rulecraft.data.table import Table
from rulecraft.data.targets import Target, known_target, read_weights
from rulecraft.errors import RulecraftError, warn
from rulecraft.learn.prune.shrinkage import keep_monotone
from rulecraft.learn.summaries import group_stats
from rulecraft.learn.tree_arrays import TreeArrays
from rulecraft.model.conditions import Missing
from rulecraft.model.forest import require_tree
from rulecraft.model.nodes import Leaf, Node, Split, with_children
from rulecraft.model.paths import Rule, paths
from rulecraft.model.stats import merged
from rulecraft.model.tree import Tree
from rulecraft.review.edit.changes import (
    Change,
    Collapse,
    ForceSplit,
    SetLabel,
    rules_named,
    way_to,
)
from rulecraft.review.edit.forcing import force_split
from rulecraft.review.rows import read_labelled, refuse_without_data
from rulecraft.scoring.predict import leaf_index
from rulecraft.support.arrays import Array

_MOST_RULES_NAMED = 10


@frozen(eq=False)
class _Sample:
    table: Table
    truth: Target
    weights: Array | None


def refit(tree: Tree, data: object, target: object = None, *, weights: object = None) -> Tree:
    """The same rules and ids, with the counts and plain rates of this data.

    A rule that no row reaches keeps its answer, and a label set by hand stays.
    """
    tree = require_tree(tree, "refit")
    return _recount(tree, _read_sample(tree, data, target, weights), tree.rule_ids)


def edit(
    tree: Tree, data: object, *changes: Change, target: object = None, weights: object = None
) -> Tree:
    """The tree after some changes, with every count taken from `data`.

    The changes name rules by their ids in the tree as given. A rule whose conditions change gets a
    new id and the plain rates of the data. Every other rule keeps its id and its answer. `data` may
    be None if the changes only collapse subtrees and set labels.
    """
    tree = require_tree(tree, "edit")
    _check_changes(tree, changes)
    if data is None:
        refuse_without_data(target=target, weights=weights)
    sample = None if data is None else _read_sample(tree, data, target, weights)
    changed = tree
    for change in changes:
        changed = _apply(changed, change, sample)
    changed = _renumber(tree, changed)
    if sample is None:
        return changed
    return _recount(changed, sample, set(changed.rule_ids) - set(tree.rule_ids))


def _check_changes(tree: Tree, changes: Sequence[Change]) -> None:
    if not changes or not all(isinstance(change, Change) for change in changes):
        raise RulecraftError(
            "After the tree and the data, edit takes one or more changes: "
            "MoveThreshold, ForceSplit, Collapse or SetLabel."
        )
    for change in changes:
        for rule in rules_named(change):
            way_to(tree, rule)


def _apply(tree: Tree, change: Change, sample: _Sample | None) -> Tree:
    if gone := set(rules_named(change)) - set(tree.rule_ids):
        raise RulecraftError(
            f"Another change has collapsed or split rule {min(gone)}. "
            "Make that change first, then edit the result by its new ids."
        )
    if isinstance(change, Collapse | SetLabel):
        return change.applied_to(tree)
    if sample is None:
        raise RulecraftError("To move a threshold or force a split, pass data to count.")
    if isinstance(change, ForceSplit):
        return force_split(tree, change, sample.table, sample.truth, sample.weights)
    return change.applied_to(tree)


def _renumber(old: Tree, new: Tree) -> Tree:
    """The new tree, with an old id only on a rule that still means the same."""
    before = {rule.id: rule for rule in paths(old)}
    ids = []
    for rule in paths(new):
        was = before.get(rule.id)
        if _is_shut_off(rule, was):
            raise RulecraftError(
                f"No value could reach {'a new rule' if was is None else f'rule {rule.id}'}: "
                "the change contradicts another split on that column. "
                "Choose a value within that split's range, or collapse the subtree first."
            )
        ids.append(rule.id if was and was.conditions == rule.conditions else None)
    return old.with_rules(new.root, ids)


def _is_shut_off(rule: Rule, was: Rule | None) -> bool:
    """Whether a change has left a rule no rows, or emptied a range of all but missing values."""
    if was is None:
        return rule.conditions is None
    if was.conditions is None:
        return False
    return rule.conditions is None or any(
        isinstance(each, Missing) and each not in was.conditions for each in rule.conditions
    )


def _read_sample(tree: Tree, data: object, target: object, weights: object) -> _Sample:
    table, target, weights = read_labelled(data, tree.schema, target, weights)
    truth, n_known = known_target(table, tree.schema, target), len(tree.classes)
    if n_known and (strange := truth.values >= n_known).any():
        row = int(strange.argmax())
        raise RulecraftError(
            f"Row {row + 1} has the label {truth.classes[truth.values[row]]!r:.80}, which the tree "
            "does not know. Correct or drop such rows, or fit a new tree."
        )
    if weights is None and tree.root.stats.weight != tree.root.stats.rows:
        warn("The tree was fitted with weights and none were given, so each row counts as one.")
    return _Sample(table, evolve(truth, classes=tree.classes), read_weights(table, weights))


def _recount(tree: Tree, sample: _Sample, rerated: Collection[int]) -> Tree:
    """The tree with the sample's counts, and with its rates in the rules that are `rerated`."""
    reached = leaf_index(tree, sample.table)
    counted = group_stats(reached, tree.n_leaves, sample.truth, sample.weights)
    stats_of, rerated = dict(zip(tree.rule_ids, counted, strict=True)), set(rerated)

    def on_leaf(leaf: Leaf, rule: int) -> Node:
        stats = stats_of[rule]
        new = Leaf(
            stats, stats.estimate if rule in rerated and stats.weight else leaf.value, leaf.label
        )
        return leaf if new == leaf else new

    def on_split(split: Split, children: list[Node]) -> Node:
        if with_children(split, children) is split:
            return split
        stats = merged([child.stats for child in children])
        value = stats.estimate if stats.weight else split.value
        return Split(split.question, tuple(children), stats, value)

    if empty := [str(rule) for rule in sorted(rerated) if not stats_of[rule].weight]:
        more = ", ..." if len(empty) > _MOST_RULES_NAMED else ""
        warn(
            f"No row reaches rule{'s' * (len(empty) > 1)} {', '.join(empty[:_MOST_RULES_NAMED])}"
            f"{more}, so the old answer stays there, with no support."
        )
    return _within_constraints(evolve(tree, root=tree.fold_rules(on_leaf, on_split)))


def _within_constraints(tree: Tree) -> Tree:
    if not any(column.monotone for column in tree.schema.columns):
        return tree
    arrays = TreeArrays.of(tree)
    values = keep_monotone(arrays, np.array([node.value for node in arrays.nodes]))
    return arrays.rebuilt(arrays.branches > 0, values)
