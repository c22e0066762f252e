"""Choosing each node's best next split."""

import numpy as np
from attrs import evolve, frozen

from rulecraft.data.table import Array
from rulecraft.learn.budget import Budget
from rulecraft.learn.search import Splits, Survey
from rulecraft.learn.settings import Settings
from rulecraft.learn.sources import Level
from rulecraft.learn.summaries import Summary


@frozen(eq=False)
class Draw:
    """Each node sees only `count` of the columns, drawn at random."""

    count: int
    n_columns: int
    seed: int

    def columns(self, n_nodes: int, depth: int) -> Array:
        keys = np.random.default_rng([self.seed, depth]).random((n_nodes, self.n_columns))
        return np.asarray(keys <= np.sort(keys, axis=1)[:, self.count - 1, None])


@frozen(eq=False)
class Greedy:
    settings: Settings
    budget: Budget | None = None
    draw: Draw | None = None

    def choose(self, level: Level, depth: int) -> tuple[Splits, "Greedy"]:
        splits = best_splits(self._survey(level, depth), level.summary, self.settings)
        if self.budget is None:
            return splits, self
        splits, budget = self.budget.afford(splits, len(level.summary))
        return splits, evolve(self, budget=budget)

    def _survey(self, level: Level, depth: int) -> Survey:
        if self.draw is None:
            return level.search()
        allowed = self.draw.columns(len(level.open), depth)
        survey = level.search(allowed)
        # A node that drew only useless columns is not finished: it may see them all.
        unlucky = np.isinf(survey.gains.max(axis=1))
        return level.search(allowed | unlucky[:, None]) if unlucky.any() else survey


def best_splits(survey: Survey, summary: Summary, settings: Settings) -> Splits:
    """The best split of each node that has one which gains enough."""
    by_ratio = settings.scoring == "gain_ratio"
    splits = survey.best(gain_ratios(survey, summary) if by_ratio else None)
    if not settings.min_gain:
        return splits
    least = settings.min_gain * summary.weights[splits.nodes]
    return splits.where(splits.gains >= least * (1 - 1e-9))


def gain_ratios(survey: Survey, summary: Summary) -> Array:
    """C4.5's score for each column, with its two guards (Quinlan, 1993 and 1996).

    A threshold pays for the bits that pick it from all possible ones, and only columns with at
    least the average gain compete. Where no column pays its way, gains count in full.
    """
    row_weight = np.minimum(summary.weights / summary.rows, 1.0)[survey.nodes, None]
    net = survey.gains - row_weight * np.log2(np.maximum(survey.cuts["choices"], 1))
    slack = survey.tolerances[:, None]
    some_pay = (net > slack).any(axis=1, keepdims=True)
    gains = np.where(some_pay, np.where(net > -slack, net, -np.inf), survey.gains)
    valid = np.isfinite(gains)
    average = gains.sum(axis=1, where=valid) / np.maximum(valid.sum(axis=1), 1)
    competing = valid & (gains >= (average - survey.tolerances)[:, None])
    information = np.maximum(survey.cuts["information"], slack)
    return np.where(competing, gains / information, -np.inf)
