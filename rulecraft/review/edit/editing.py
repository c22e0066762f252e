"""A tree or a scorecard changed by hand, or counted again on new rows."""

from collections.abc import Collection, Sequence

import numpy as np
from attrs import evolve, frozen

from rulecraft.data.conform import conform
from rulecraft.data.table import Table
from rulecraft.data.targets import Target, column_name, known_target
from rulecraft.errors import RulecraftError, warn
from rulecraft.learn.cases import are_counts
from rulecraft.learn.prune.shrinkage import keep_monotone
from rulecraft.learn.scorecard.cards import with_points
from rulecraft.learn.summaries import group_stats
from rulecraft.learn.tree_arrays import TreeArrays
from rulecraft.model.conditions import Missing
from rulecraft.model.forest import Forest, Model, after, require_model
from rulecraft.model.history import Operation
from rulecraft.model.nodes import Leaf, Node, Split, with_children
from rulecraft.model.paths import Rule, paths
from rulecraft.model.scorecard import Scorecard
from rulecraft.model.stats import merged
from rulecraft.model.text import show_name
from rulecraft.model.tree import Tree
from rulecraft.review.edit.cards import CardChange, changed_card
from rulecraft.review.edit.changes import (
    Change,
    Collapse,
    ForceSplit,
    SetLabel,
    rules_named,
    way_to,
)
from rulecraft.review.edit.forcing import force_split
from rulecraft.review.rows import read_labelled, refuse_without_data, weights_for
from rulecraft.scoring.predict import leaf_index
from rulecraft.scoring.reasons import rules_met
from rulecraft.support.arrays import Array

_MOST_RULES_NAMED = 10


@frozen(eq=False)
class _Sample:
    table: Table
    truth: Target
    weights: Array | None
    weights_name: str | None


def refit[Editable: (Tree, Scorecard)](
    tree: Editable, data: object, target: object = None, *, weights: object = None
) -> Editable:
    """The same rules and ids, with the counts and plain rates of this data, or points fitted on it.

    In a tree, a rule that no row reaches keeps its answer, and a label set by hand stays.
    """
    _require_editable(tree, "refit")
    sample = _read_sample(tree, data, target, weights)
    new = (
        _refit_points(tree, sample)
        if isinstance(tree, Scorecard)
        else _recount(tree, sample, tree.rule_ids)
    )
    return _recorded("refit", new, sample)


def edit[Editable: (Tree, Scorecard)](
    tree: Editable,
    data: object,
    *changes: Change | CardChange,
    target: object = None,
    weights: object = None,
) -> Editable:
    """The tree or scorecard after some changes, with every count taken from `data`.

    The changes name rules by their ids in the model as given. A rule whose conditions change gets a
    new id. In a tree it gets the plain rates of the data, and every other rule keeps its answer. In
    a scorecard all the points are fitted again. `data` may be None to collapse subtrees, set
    labels, drop rules, or add rules with their points.
    """
    _require_editable(tree, "edit")
    if data is None:
        refuse_without_data(target=target, weights=weights)
    sample = None if data is None else _read_sample(tree, data, target, weights)
    if isinstance(tree, Scorecard):
        card = changed_card(tree, changes, sample is not None)
        return _recorded("edit", _refit_points(card, sample) if sample else card, sample, changes)
    return _recorded("edit", _edited(tree, _checked(tree, changes), sample), sample, changes)


def _require_editable(model: object, action: str) -> None:
    require_model(model)
    if isinstance(model, Forest):
        raise RulecraftError(f"{action} takes a single tree or a scorecard, not a forest.")


def _recorded[M: Model](
    function: str, model: M, sample: _Sample | None, changes: Sequence[object] = ()
) -> M:
    """The model with this step in its history. Its counts now go by the sample's weights."""
    options = tuple(("change", show_name(repr(change))) for change in changes)
    if sample is None:
        return after(Operation(function, options), model)
    return after(
        Operation(function, options, sample.table.n_rows), model, weights=sample.weights_name
    )


def _refit_points(card: Scorecard, sample: _Sample) -> Scorecard:
    table, truth, weights = sample.table, sample.truth, sample.weights
    met, n_observations = rules_met(card, table), table.n_rows
    if weights is not None:
        there = [c for c in card.schema.columns if table.own_name(c.name) in table.positions]
        counted = are_counts(weights, [each.values for each in conform(table, there)], truth)
        n_observations = round(weights.sum()) if counted else int(np.count_nonzero(weights))
    fitted = with_points(card, met, truth, weights, n_observations)
    _note_unreached([rule.id for rule in fitted.rules if not rule.stats.rows], "no points go there")
    return fitted


def _note_unreached(rules: Sequence[int], outcome: str) -> None:
    if rules:
        named = ", ".join(map(str, rules[:_MOST_RULES_NAMED]))
        more = ", ..." if len(rules) > _MOST_RULES_NAMED else ""
        warn(f"No row reaches rule{'s' * (len(rules) > 1)} {named}{more}, so {outcome}.")


def _edited(tree: Tree, changes: Sequence[Change], sample: _Sample | None) -> Tree:
    changed = tree
    for change in changes:
        changed = _apply(changed, change, sample)
    changed = _renumber(tree, changed)
    if sample is None:
        return changed
    return _recount(changed, sample, set(changed.rule_ids) - set(tree.rule_ids))


def _checked(tree: Tree, given: Sequence[object]) -> list[Change]:
    changes = [change for change in given if isinstance(change, Change)]
    if not changes or len(changes) < len(given):
        raise RulecraftError(
            "After the tree and the data, edit takes one or more changes: "
            "MoveThreshold, ForceSplit, Collapse or SetLabel."
        )
    for change in changes:
        for rule in rules_named(change):
            way_to(tree, rule)
    return changes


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


def _read_sample(tree: Tree | Scorecard, data: object, target: object, weights: object) -> _Sample:
    table, target, weights = read_labelled(data, tree.schema, target, weights)
    truth, n_known = known_target(table, tree.schema, target), len(tree.classes)
    if n_known and (strange := truth.values >= n_known).any():
        row = int(strange.argmax())
        raise RulecraftError(
            f"Row {row + 1} has the label {truth.classes[truth.values[row]]!r:.80}, which the "
            "model does not know. Correct or drop such rows, or fit a new model."
        )
    whole, own = (tree if isinstance(tree, Scorecard) else tree.root).stats, tree.schema.weights
    if weights is None and own is None and whole.weight != whole.rows:
        warn("The model was fitted with weights and none were given, so each row counts as one.")
    sizes = weights_for(table, tree.schema, weights)
    name = None if sizes is None else own if weights is None else column_name(weights)
    return _Sample(table, evolve(truth, classes=tree.classes), sizes, name)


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

    empty = [rule for rule in sorted(rerated) if not stats_of[rule].weight]
    _note_unreached(empty, "the old answer stays there, with no support")
    return _within_constraints(evolve(tree, root=tree.fold_rules(on_leaf, on_split)))


def _within_constraints(tree: Tree) -> Tree:
    if not any(column.monotone for column in tree.schema.columns):
        return tree
    arrays = TreeArrays.of(tree)
    values = keep_monotone(arrays, np.array([node.value for node in arrays.nodes]))
    return arrays.rebuilt(arrays.branches > 0, values)
