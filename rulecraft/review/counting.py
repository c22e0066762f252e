"""The rows behind each rule of any model, in training or in some data."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from rulecraft.data.table import Table
from rulecraft.learn.summaries import stats_of_rows
from rulecraft.model.forest import Model
from rulecraft.model.scorecard import Scorecard
from rulecraft.model.stats import Stats
from rulecraft.review.rows import Sample
from rulecraft.scoring.predict import for_each_row
from rulecraft.scoring.reasons import rules_met
from rulecraft.support.arrays import Array

# A *partition* puts each row in one part: a tree's leaves, or a scorecard's rule and its opposite.
type Partitions = Sequence[Sequence[int]]


def training_counts(model: Model) -> Partitions:
    if isinstance(model, Scorecard):
        # A rule that was written by hand has not been counted.
        rows, whole = [rule.stats.rows for rule in model.rules], model.stats.rows
        return [(met, max(whole - met, 0)) if met else (0, 0) for met in rows]
    return [[leaf.stats.rows for leaf in tree.leaves] for tree in model.trees]


def counts_on(model: Model, table: Table) -> Partitions:
    if isinstance(model, Scorecard):
        return [(met, table.n_rows - met) for met in rules_met(model, table).sum(axis=0).tolist()]
    ends = np.cumsum([tree.n_leaves for tree in model.trees])

    def count(leaves: Array) -> Array:
        """Chunks are scored in threads, and each leaves its own counts."""
        chunks.append(np.bincount(leaves.ravel(), minlength=ends[-1]))
        return np.empty((leaves.shape[1], 0))

    chunks: list[Array] = []
    for_each_row(model, table, count, None)
    return [part.tolist() for part in np.split(np.sum(chunks, axis=0), ends[:-1])]


def card_stats(card: Scorecard, sample: Sample) -> tuple[list[Stats], Stats]:
    """The statistics of the labelled rows that meet each rule, and of them all."""
    assert sample.truth is not None
    stats = partial(stats_of_rows, target=sample.truth, weights=sample.weights)
    return list(map(stats, rules_met(card, sample.table).T)), stats(slice(None))
