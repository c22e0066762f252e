"""A row for each rule: its conditions, its answer and the rows behind it."""

from collections.abc import Sequence

import numpy as np
from attrs import frozen
from toolz import concat

from rulecraft.data.table import Table
from rulecraft.data.targets import Target
from rulecraft.learn.summaries import group_stats
from rulecraft.model.checks import pick_tree, require_model
from rulecraft.model.forest import Forest, Model, trees_of
from rulecraft.model.paths import paths
from rulecraft.model.schema import Label
from rulecraft.model.stats import Counts, Stats, pool
from rulecraft.model.text import target_spread
from rulecraft.model.tree import Tree
from rulecraft.review.drift import Drift, drift_of, psi_terms
from rulecraft.review.intervals import mean_interval, rate_interval
from rulecraft.review.rows import read_rows, refuse_without_data, target_if_any
from rulecraft.review.wording import (
    describe_extras,
    describe_rule,
    describe_set_labels,
    number_format,
)
from rulecraft.scoring.predict import leaf_index
from rulecraft.tabular import Cell, Listing

Columns = dict[str, Sequence[Cell]]

_NO_COUNTS = "The model has no training counts. Pass data to count its rules on."
_FORMATS = {"rows": ",", "share": ".1%", "train_share": ".1%", "change": "+.1%", "psi": ".4f"}
_RATE_FORMATS = {"precision": ".1%", "low": ".1%", "high": ".1%", "lift": ".2f"}


@frozen(repr=False)
class RuleTable(Listing):
    """The rules, and their `drift` if they were counted on data."""

    drift: Drift | None = None


def rules(
    model: Model, data: object = None, target: object = None, *, tree: int | None = None
) -> RuleTable:
    """A row for each rule, with raw counts from training or, if given, from `data`.

    `low` and `high` bound a 95% interval of the precision or the mean. Data without the target
    gives coverage and drift alone. A forest gets a `tree` column, unless `tree` picks one.
    """
    require_model(model)
    trees = trees_of(model) if tree is None else (pick_tree(model, tree, "rules"),)
    # A boosted tree corrects the trees before it, so it has no precision of its own.
    rated = not (isinstance(model, Forest) and model.boosting)
    if data is None:
        refuse_without_data(target=target)
        parts, drift = [_on_training(each, rated) for each in trees], None
    else:
        table = read_rows(data)
        truth = target_if_any(table, model.schema, target) if rated else None
        parts = [_on_data(each, table, truth) for each in trees]
        drift = drift_of(model if tree is None else trees[0], table)
    parts = [_framed(each, part, rated) for each, part in zip(trees, parts, strict=True)]
    if isinstance(model, Forest) and tree is None:
        parts = [{"tree": [i] * len(part["rule"]), **part} for i, part in enumerate(parts)]
    rows = tuple(concat(zip(*part.values(), strict=True) for part in parts))
    notes = [
        describe_set_labels(trees[0]) if len(trees) == 1 else "",
        _NO_COUNTS if parts[0]["rows"][0] is None else "",
        *(drift.summary if drift else ()),
    ]
    return RuleTable(tuple(parts[0]), rows, _formats(trees), tuple(filter(None, notes)), drift)


def _framed(tree: Tree, figures: Columns, rated: bool) -> Columns:
    """The figures, between each rule's answer and its conditions."""
    found = list(paths(tree))
    return {
        "rule": tree.rule_ids,
        "prediction" if rated else "adds": [tree.prediction(leaf) for leaf in tree.leaves],
        **figures,
        "conditions": [describe_rule(rule, tree.schema) for rule in found],
        "also_takes": [describe_extras(rule, tree.schema) for rule in found],
    }


def _on_training(tree: Tree, rated: bool) -> Columns:
    stats = [leaf.stats for leaf in tree.leaves]
    return _coverage([each.rows for each in stats]) | (_quality(tree, stats) if rated else {})


def _on_data(tree: Tree, table: Table, truth: Target | None) -> Columns:
    reached = leaf_index(tree, table)
    counts = np.bincount(reached, minlength=tree.n_leaves).tolist()
    quality = _quality(tree, group_stats(reached, tree.n_leaves, truth, None)) if truth else {}
    return _coverage(counts) | quality | _shift([leaf.stats.rows for leaf in tree.leaves], counts)


def _coverage(counts: Sequence[int]) -> Columns:
    if not (total := sum(counts)):
        return dict.fromkeys(("rows", "share"), [None] * len(counts))
    return {"rows": counts, "share": [count / total for count in counts]}


def _shift(before: Sequence[int], after: Sequence[int]) -> Columns:
    old_total, new_total = sum(before), sum(after)
    if not old_total:
        return dict.fromkeys(("train_share", "change", "psi"), [None] * len(before))
    return {
        "train_share": [count / old_total for count in before],
        "change": [a / new_total - b / old_total for b, a in zip(before, after, strict=True)],
        "psi": psi_terms(before, after),
    }


def _quality(tree: Tree, stats: Sequence[Stats]) -> Columns:
    whole = pool(stats)
    code = {label: i for i, label in enumerate(tree.classes)}

    def figures(label: Label, part: Stats) -> tuple[Cell, Cell, Cell, Cell]:
        if not (rows := part.rows):
            return None, None, None, None
        if isinstance(part, Counts):
            assert isinstance(whole, Counts)
            hits, everywhere = part.raw[code[label]], whole.raw[code[label]]
            lift = hits * whole.rows / (rows * everywhere) if everywhere else None
            return hits / rows, *rate_interval(hits, rows), lift
        if rows == 1:
            return part.mean, None, None, None
        deviation = (part.variance * rows / (rows - 1)) ** 0.5
        return part.mean, *mean_interval(part.mean, part.variance, rows), deviation

    names = ("precision", "low", "high", "lift") if tree.classes else ("mean", "low", "high", "sd")
    per_rule = map(figures, map(tree.prediction, tree.leaves), stats)
    return dict(zip(names, zip(*per_rule, strict=True), strict=True))


def _formats(trees: Sequence[Tree]) -> dict[str, str]:
    if trees[0].classes:
        return _FORMATS | _RATE_FORMATS
    answers = [leaf.value[0] for tree in trees for leaf in tree.leaves]
    spread = target_spread(trees[0].root) or max(answers) / 2 - min(answers) / 2
    spec = number_format(max(map(abs, answers)), spread)
    return _FORMATS | dict.fromkeys(("prediction", "adds", "mean", "low", "high", "sd"), spec)
