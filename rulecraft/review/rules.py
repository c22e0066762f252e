"""A row for each rule: its conditions, its answer and the rows behind it."""

from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist

import numpy as np
from attrs import frozen
from toolz import concat

from rulecraft.data.table import Table
from rulecraft.data.targets import Target
from rulecraft.learn.summaries import group_stats
from rulecraft.model.forest import Forest, Model, pick_tree, require_model
from rulecraft.model.paths import paths
from rulecraft.model.schema import Label
from rulecraft.model.stats import Counts, Stats, merged
from rulecraft.model.text import target_spread
from rulecraft.model.tree import Tree
from rulecraft.review import wording
from rulecraft.review.drift import Drift, drift_of, psi_terms
from rulecraft.review.rows import read_labelled, refuse_without_data, target_if_any
from rulecraft.scoring.predict import leaf_index
from rulecraft.support.listings import Cell, Listing

Columns = dict[str, Sequence[Cell]]

_Z = NormalDist().inv_cdf(0.975)
# Student's t for 1 to 4 degrees of freedom, where the series below is too rough.
_SMALL_T = (12.706205, 4.302653, 3.182446, 2.776445)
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
    trees = model.trees if tree is None else (pick_tree(model, tree, "rules"),)
    # A boosted tree corrects the trees before it, so it has no precision of its own.
    rated = not model.combination.adds
    if data is None:
        refuse_without_data(target=target)
        parts, drift = [_on_training(each, rated) for each in trees], None
    else:
        table, target, _ = read_labelled(data, model.schema, target)
        truth = target_if_any(table, model.schema, target) if rated else None
        parts = [_on_data(each, table, truth) for each in trees]
        drift = drift_of(model if tree is None else trees[0], table)
    parts = [_framed(each, part, rated) for each, part in zip(trees, parts, strict=True)]
    if isinstance(model, Forest) and tree is None:
        parts = [{"tree": [i] * len(part["rule"]), **part} for i, part in enumerate(parts)]
    rows = tuple(concat(zip(*part.values(), strict=True) for part in parts))
    notes = [
        wording.describe_set_labels(trees[0]) if len(trees) == 1 else "",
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
        "conditions": [wording.describe_rule(rule, tree.schema) for rule in found],
        "also_takes": [wording.describe_extras(rule, tree.schema) for rule in found],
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
    whole = merged(stats)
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
    spec = wording.number_format(max(map(abs, answers)), spread)
    return _FORMATS | dict.fromkeys(("prediction", "adds", "mean", "low", "high", "sd"), spec)


def rate_interval(hits: int, rows: int) -> tuple[float, float]:
    """Wilson's 95% interval, which stays sensible for few rows and for rates of 0 or 1."""
    centre = (hits + _Z**2 / 2) / (rows + _Z**2)
    reach = _Z * sqrt(hits * (rows - hits) / rows + _Z**2 / 4) / (rows + _Z**2)
    return (centre - reach if hits else 0.0), (centre + reach if hits < rows else 1.0)


def mean_interval(mean: float, variance: float, rows: int) -> tuple[float, float]:
    """Student's 95% interval, from the population variance of two rows or more."""
    reach = _student(rows - 1) * sqrt(variance / (rows - 1))
    return mean - reach, mean + reach


def _student(freedom: int) -> float:
    """Fisher's expansion of the t quantile, good to four digits."""
    if freedom <= len(_SMALL_T):
        return _SMALL_T[freedom - 1]
    terms = (
        _Z,
        (_Z**3 + _Z) / 4,
        (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96,
        (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384,
        (79 * _Z**9 + 776 * _Z**7 + 1482 * _Z**5 - 1920 * _Z**3 - 945 * _Z) / 92160,
    )
    return float(sum(term / freedom**power for power, term in enumerate(terms)))
