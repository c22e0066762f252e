"""Each row's reasons, the rules that it meets, and what each column adds to a forest's answer."""

from collections.abc import Callable, Sequence

import numpy as np

from rulecraft.model.combination import Sum
from rulecraft.model.forest import Forest, Model, event_of, require_model, scores_of
from rulecraft.model.nodes import levels
from rulecraft.model.reasons import MOST_REASONS, ROUNDING, Reasons
from rulecraft.model.schema import Schema
from rulecraft.model.scorecard import CardRule, Scorecard
from rulecraft.model.stats import no_rows
from rulecraft.model.tree import Tree
from rulecraft.scoring.flat import ARRAYS, flat
from rulecraft.scoring.predict import for_each_row
from rulecraft.support.arrays import Array
from rulecraft.support.options import check_number


def reasons(
    model: Model, data: object, *, top: int = 3, threads: int | None = None
) -> list[list[str]]:
    """For each row, up to `top` texts that say what raised its chance of the event, or its number.

    They are a scorecard's rules, the conditions on a tree's path, or a forest's columns.

    >>> from rulecraft import fit
    >>> tree = fit({"debt": [1, 2, 3, 9], "y": ["ok", "ok", "ok", "late"]}, "y")
    >>> reasons(tree, {"debt": [0, 20]})
    [[], ['debt > 6']]
    """
    rows = reason_texts(model, data, top, threads).tolist()
    return [row if row[-1] else row[: row.index("")] for row in rows]


def reason_texts(model: Model, data: object, top: int, threads: int | None = None) -> Array:
    """[row, place], with "" where a row has fewer reasons."""
    require_model(model)
    check_number("The number of reasons", top, 1, MOST_REASONS, whole=True)
    if isinstance(model, Tree):
        by_rule = Reasons.of(model, top).by_rule
        padded = [(*texts, *[""] * (top - len(texts))) for texts in by_rule.values()]
        table = np.array(padded, dtype=object)
        return table[for_each_row(model, data, lambda leaves: leaves[0], threads)]
    if isinstance(model, Forest):
        return _of_forest(model, data, top, threads)
    return _of_card(model, data, top, threads)


def rules_met(card: Scorecard, data: object) -> Array:
    """[row, rule]: whether the row meets the rule."""
    return for_each_row(card, data, lambda leaves: _met(card, leaves).T, None)


def path_contributions(forest: Forest) -> Callable[[Array], tuple[Array, Array]]:
    """From the leaves reached: the class that each row is explained for, and [row, tested column].

    A column gets the change in value at each split on it, along the row's path in every tree
    (Saabas's method). The class is the event or, where there is none, the row's likeliest.
    """
    from rulecraft.scoring.kernels import contribute

    form, n_trees, event = flat(forest), len(forest.trees), event_of(forest)
    every = [node for level in levels([tree.root for tree in forest.trees]) for node in level]
    values, nodes = np.array([node.value for node in every]), form.nodes
    # Children stand together, in the order of their parents.
    branches = [len(getattr(node, "children", ())) for node in every]
    parents = np.append(np.full(n_trees, -1), np.arange(len(every)).repeat(branches))
    steps = values - values[parents]
    columns = nodes["column"][parents].astype(np.int64)
    ends = np.argsort(nodes["leaf"], kind="stable")[-len(form.leaves) :]
    parts, scales = _influence(forest)

    def contributions(leaves: Array) -> tuple[Array, Array]:
        classes = np.full(leaves.shape[1], event or 0)
        if event is None and forest.classes:
            scores = scores_of(forest, lambda i, k: form.values[k].take(leaves[i]), ARRAYS)
            classes = np.argmax(scores, axis=0)
        sums = np.zeros((leaves.shape[1], len(form.columns)))
        contribute(leaves, ends, parents, columns, steps, classes, parts, scales, sums)
        return classes, sums

    return contributions


def _influence(forest: Forest) -> tuple[Array, Array]:
    """For each class, the part of a node's value to read; and [class, tree], its multiplier."""
    n_classes, n_trees, scores = len(forest.classes) or 1, len(forest.trees), forest.boosting
    if scores is None:
        return np.arange(n_classes), np.full((n_classes, n_trees), 1 / n_trees)
    if scores.link == "calibrated":  # the mean of its folds' scores speaks for the second class
        return np.zeros(2, np.int64), np.outer([-1, 1], np.full(n_trees, 1 / len(scores.base)))
    own = np.arange(n_classes)[:, None] == np.arange(n_trees) % n_classes
    if scores.link == "logistic":
        own = np.arange(n_classes)[:, None].repeat(n_trees, axis=1) == scores.odds_of
    # A class's score counts against the mean of the others'.
    return np.zeros(n_classes, dtype=np.int64), np.where(own, 1.0, -1 / max(n_classes - 1, 1))


def _of_forest(forest: Forest, data: object, top: int, threads: int | None) -> Array:
    contributions = path_contributions(forest)

    def pick(leaves: Array) -> Array:
        sums = np.pad(contributions(leaves)[1], ((0, 0), (0, top)))
        order = np.argsort(-sums, axis=1, kind="stable")[:, :top]
        least = ROUNDING * np.abs(sums).max(axis=1, keepdims=True)
        return np.where(np.take_along_axis(sums, order, axis=1) > least, order, -1)

    names = [column.name or "''" for column in forest.tested_columns]
    return _texts(names, for_each_row(forest, data, pick, threads))


def _of_card(card: Scorecard, data: object, top: int, threads: int | None) -> Array:
    ranked, none = Reasons.of(card, top).ranked, no_rows(0)
    # As the rules of a scorecard of their own, the reasons are tested as any rules are.
    tests = [CardRule(i, each.conditions, (0.0,), none) for i, each in enumerate(ranked, 1)]
    tester = Scorecard(tests, Schema(card.schema.columns), Sum("identity", (0.0,)), none)

    def pick(leaves: Array) -> Array:
        n_rows = leaves.shape[1]
        picked, found = np.full((n_rows, top), -1), np.zeros(n_rows, dtype=np.int64)
        untold = {each.topic: np.ones(n_rows, dtype=bool) for each in ranked}
        for i, (reason, applies) in enumerate(zip(ranked, _met(tester, leaves), strict=True)):
            rows = np.flatnonzero(applies & untold[reason.topic] & (found < top))
            picked[rows, found[rows]], untold[reason.topic][rows] = i, False
            found[rows] += 1
        return picked

    return _texts([each.text for each in ranked], for_each_row(tester, data, pick, threads))


def _texts(texts: Sequence[str], positions: Array) -> Array:
    """Position -1 stands for no reason."""
    return np.asarray(np.array([*texts, ""], dtype=object)[positions])


def _met(card: Scorecard, leaves: Array) -> Array:
    """[rule, row]"""
    firsts = leaves[:: len(card.combination.base)][: card.n_rules]
    return np.asarray((flat(card).rule_ids == 1).take(firsts))
