"""How much a model leans on each column."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from math import sqrt
from statistics import pstdev
from typing import Literal

import numpy as np
from toolz import concat

from rulecraft.data.conform import conform
from rulecraft.data.table import Series, Table
from rulecraft.data.targets import known_target
from rulecraft.errors import check_choice
from rulecraft.learn.loss import Loss, default_loss
from rulecraft.learn.summaries import summary_of
from rulecraft.model.forest import Model, require_model
from rulecraft.model.nodes import Split, walk
from rulecraft.model.scorecard import Scorecard
from rulecraft.review.evaluate import squared_errors
from rulecraft.review.rows import read_sample, refuse_without_data
from rulecraft.review.wording import number_format
from rulecraft.support.listings import Cell, Listing

_NO_COUNTS = "The model has no training counts, so only shuffling data can measure importance."


def importances(
    model: Model,
    data: object = None,
    target: object = None,
    *,
    criterion: Literal["entropy", "gini"] = "entropy",
    seed: int = 0,
) -> Listing:
    """A row for each column, the most important first.

    `importance` is the column's share of the impurity that training removed: `criterion` for
    classes, variance for numbers. With data, `shuffled` is how much the Brier score or the mean
    squared error rises when that column's values are shuffled among the rows. In a scorecard,
    `importance` is the column's share of how much the rules' points vary from row to row.
    """
    require_model(model)
    check_choice("criterion", criterion, ("entropy", "gini"))
    if isinstance(model, Scorecard):
        uses = Counter(each.column for rule in model.rules for each in rule.conditions)
        gains, known = _swings(model), not model.rules or bool(model.stats.weight)
    else:
        nodes = concat(walk(tree.root) for tree in model.trees)
        splits = [node for node in nodes if isinstance(node, Split)]
        uses = Counter(split.question.column for split in splits)
        gains = _gains(splits, default_loss(model.trees[0].schema, criterion))
        known = not splits or any(split.stats.weight for split in splits)
    if data is None:
        refuse_without_data(target=target)
    rises = {} if data is None else _rises(model, data, target, seed)
    total = sum(gains.values())
    ranked = sorted(
        model.schema.by_name, key=lambda name: (-gains[name], -rises.get(name, 0), -uses[name])
    )
    tests = "rules" if isinstance(model, Scorecard) else "splits"
    columns: dict[str, Sequence[Cell]] = {
        "column": ranked,
        "importance": [gains[name] / (total or 1) if known else None for name in ranked],
        tests: [uses[name] for name in ranked],
        **({} if data is None else {"shuffled": [rises.get(name, 0.0) for name in ranked]}),
    }
    spec = ".4f" if model.classes else number_format(max(map(abs, [0.0, *rises.values()])), 0)
    formats = {"importance": ".1%", tests: ",", "shuffled": f"+{spec}"}
    return Listing.of(columns, formats, *([] if known else [_NO_COUNTS]))


def _gains(splits: list[Split], loss: Loss) -> Mapping[str, float]:
    gains: dict[str, float] = defaultdict(float)
    if not splits:
        return gains
    summary = summary_of([node.stats for split in splits for node in (split, *split.children)])
    costs = iter(loss.costs(summary).tolist())
    for split in splits:
        gain = next(costs) - sum(next(costs) for _ in split.children)
        gains[split.question.column] += max(gain, 0.0)
    return gains


def _swings(card: Scorecard) -> Mapping[str, float]:
    """The standard deviation of each rule's points over the rows, shared among its columns."""
    swings: dict[str, float] = defaultdict(float)
    for rule in card.rules if card.stats.weight else ():
        share = min(rule.stats.weight / card.stats.weight, 1.0)
        # Points that every class gets alike change no answer.
        size = pstdev(rule.points) if rule.points[1:] else abs(rule.points[0])
        for condition in rule.conditions:
            swings[condition.column] += size * sqrt(share * (1 - share)) / len(rule.conditions)
    return swings


def _rises(model: Model, data: object, target: object, seed: int) -> dict[str, float]:
    sample = read_sample(data, model.schema, target, None)
    table = sample.table
    truth = sample.truth or known_target(table, model.schema, target)
    columns = conform(table, model.tested_columns)
    order = np.random.default_rng(seed).permutation(table.n_rows)

    def error(*shuffled: Series) -> float:
        errors = squared_errors(model, Table.of([*columns, *shuffled], table.n_rows), truth)
        return float(np.average(errors, weights=sample.weights))

    before = error()
    return {each.column.name: error(each.take(order)) - before for each in columns}
