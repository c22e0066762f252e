"""Bagging and random forests."""

from collections.abc import Callable
from math import isqrt, log2
from numbers import Integral
from typing import cast

import numpy as np
from toolz import partition_all, pipe

from rulecraft.data.inputs import as_table
from rulecraft.errors import RulecraftError, check_choice
from rulecraft.learn.fit import Draft, Plan, prune_tree, shrink_tree
from rulecraft.learn.grow import AsNodesLater, Later, grow
from rulecraft.learn.memory.source import MemorySource
from rulecraft.learn.notes import note_contrary_columns
from rulecraft.learn.search.greedy import ColumnSample, greedy_search, within_limits
from rulecraft.learn.settings import ForestSettings, taking
from rulecraft.learn.training import Training, prepared
from rulecraft.model.combination import MEAN
from rulecraft.model.forest import Forest, after
from rulecraft.model.history import Operation
from rulecraft.model.tree import Tree
from rulecraft.scoring.flat import ARRAYS, flat
from rulecraft.scoring.predict import for_each_row
from rulecraft.support.arrays import Array, Floats, Ints, Mask
from rulecraft.support.options import as_typed, check_number
from rulecraft.support.threads import Pool

# On a small table, trees grow side by side and share the cost of each level.
_BATCH_CELLS = 2**23
_MOST_IN_BATCH = 32
# Batches that wait to be made into nodes, for each thread.
_ROUND = 4


@taking(ForestSettings, search="greedy", prune=None)
def bag(data: object, target: object, settings: ForestSettings) -> Forest:
    """A random forest: unpruned greedy trees, each on a bootstrap sample of the rows.

    By default a split sees the square root of the number of columns for classes, and a third for
    numbers. `max_features="all"` gives plain bagging.
    """
    if settings.search == "lookahead" or settings.prune == "cv":
        asked = (
            as_typed("prune", "cv") if settings.prune == "cv" else as_typed("search", "lookahead")
        )
        raise RulecraftError(
            f"{asked} is for a single tree, not a forest. "
            f"Cap the trees with {as_typed('max_leaves')}."
        )
    if settings.time is not None:
        raise RulecraftError(
            f"{as_typed('time')} is for cross-validation, which a forest does not use. "
            "Fit on the earlier rows, and evaluate on the later ones."
        )
    with prepared(as_table(data), target, settings) as training:
        note_contrary_columns(training)
        # Each tree knows only its own sample, so the count of all the rows is recorded here.
        return after(Operation("bag", rows=training.source.n_rows), _forest(training, settings))


def _forest(training: Training, settings: ForestSettings) -> Forest:
    source, n_trees = cast(MemorySource, training.source), settings.n_trees
    schema, n_columns = source.schema, len(source.schema.columns)
    drawn = _column_count(settings, n_columns, bool(schema.classes))
    size = int(np.clip(_BATCH_CELLS // (source.n_rows * n_columns), 1, _MOST_IN_BATCH))
    root, draw = source.sorted_root(training.constraints, training.pool), _bootstrap(source)

    def grow_batch(first: int) -> tuple[Later, Mask]:
        random = np.random.default_rng([settings.seed, first])
        weights = draw(random, min(size, n_trees - first))
        seed, roots = int(random.integers(2**63)), root.samples(weights)
        columns = ColumnSample(drawn, n_columns, seed) if drawn < n_columns else None
        search = greedy_search(training, roots, columns)
        return grow(roots, search, training.constraints, AsNodesLater()), weights == 0

    trees: list[Tree] = []
    sums = np.zeros((1 + MEAN.n_scores(schema), source.n_rows))
    for firsts in partition_all(_ROUND * training.pool.count, range(0, n_trees, size)):
        for make_nodes, unseen in training.pool.map(grow_batch, firsts):
            grown = within_limits(training, make_nodes())
            batch = [pipe(Draft(Plan(training), tree), prune_tree, shrink_tree) for tree in grown]
            sums += _out_of_bag(Forest(batch, schema), source, unseen, training.pool)
            trees += batch
            settings.report(len(trees), n_trees)
    return Forest(trees, schema, oob_score=_score(source, sums[1:], sums[0]))


def _bootstrap(source: MemorySource) -> Callable[[np.random.Generator, int], Floats]:
    """A function that draws some samples, and gives each row's weight in each: [sample, row].

    Heavier units are drawn more often. Weighing them instead would not move a pure leaf.
    """
    rows = source.observations
    units = np.arange(len(rows)) if source.units is None else source.units
    n_units, shares, chances = int(units.max()) + 1, np.ones(len(rows)), None
    if source.weights is not None and not source.weights_are_counts:
        means = np.bincount(units, source.weights[rows]) / np.bincount(units)
        shares, chances = source.weights[rows] / means[units] * means.mean(), means / means.sum()

    def weights(sample: Ints) -> Array:
        drawn = np.bincount(sample, minlength=n_units)
        return np.bincount(rows, drawn[units] * shares, source.n_rows)

    return lambda random, count: np.array(
        list(map(weights, random.choice(n_units, (count, n_units), p=chances)))
    )


def _column_count(settings: ForestSettings, n_columns: int, has_classes: bool) -> int:
    max_features = settings.max_features
    if max_features is None or isinstance(max_features, str):
        named = {"sqrt": isqrt(n_columns), "log2": int(log2(n_columns)), "all": n_columns}
        named["auto"] = named["sqrt"] if has_classes else n_columns // 3
        check_choice("max_features", max_features or "all", named)
        return max(1, named[max_features or "all"])
    if isinstance(max_features, Integral):
        check_number("max_features", max_features, 1, n_columns, whole=True)
        return int(max_features)
    check_number("max_features, as a share,", max_features, 1e-9, 1)
    return max(1, int(max_features * n_columns))


def _out_of_bag(forest: Forest, source: MemorySource, unseen: Mask, pool: Pool) -> Floats:
    """For each row, the number of trees that did not see it, then the sums of their values."""
    form = flat(forest)
    values, parts = form.values, list(source.tables(form.columns))
    reached = np.hstack(pool.map(lambda part: for_each_row(forest, part, np.transpose, 1).T, parts))
    return np.array(
        [unseen.sum(axis=0), *((each.take(reached) * unseen).sum(axis=0) for each in values)]
    )


def _score(source: MemorySource, sums: Floats, votes: Floats) -> float | None:
    """Accuracy or R² over the rows that some tree did not see; None if that says nothing."""
    seen = votes > 0
    if not seen.any():
        return None
    means, truth = sums[:, seen] / votes[seen], source.target.values[seen]
    weights = None if source.weights is None else source.weights[seen]
    if source.schema.classes:
        labels = ARRAYS.vote(range(len(means)), MEAN.merits(source.schema, list(means), ARRAYS))
        return float(np.average(labels == truth, weights=weights))
    spread = np.average((truth - np.average(truth, weights=weights)) ** 2, weights=weights)
    return (
        float(1 - np.average((truth - means[0]) ** 2, weights=weights) / spread) if spread else None
    )
