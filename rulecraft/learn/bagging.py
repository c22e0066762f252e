"""Bagging and random forests."""

from itertools import count
from math import isqrt, log2
from numbers import Integral
from typing import Literal, Unpack

import numpy as np
from toolz import partition_all

from rulecraft.collector import full_collections_put_off
from rulecraft.data.table import Array
from rulecraft.errors import RulecraftError, check_choice
from rulecraft.learn.greedy import Draw
from rulecraft.learn.learner import learner_for
from rulecraft.learn.memory import MemorySource
from rulecraft.learn.preparing import memory_source
from rulecraft.learn.settings import Options, Settings, check_number, read_settings
from rulecraft.learn.sources import Remote
from rulecraft.model.arithmetic import merits
from rulecraft.model.forest import Forest
from rulecraft.model.limits import MAX_TREES
from rulecraft.model.tree import Tree
from rulecraft.scoring.arrays import ARRAYS, best_classes
from rulecraft.scoring.flat import flat
from rulecraft.scoring.predict import for_each_row
from rulecraft.threads import ALONE, workers

MaxFeatures = int | float | Literal["auto", "sqrt", "log2", "all"] | None

# On a small table, trees grow side by side and share the cost of each level.
_BATCH_CELLS = 2**21
_MOST_IN_BATCH = 32
# Batches whose out-of-bag sums wait to be added in order, for each thread.
_ROUND = 4


def bag(
    data: object,
    target: object,
    n_trees: int = 100,
    max_features: MaxFeatures = "auto",
    **options: Unpack[Options],
) -> Forest:
    """A random forest: unpruned greedy trees, each on a bootstrap sample of the rows.

    Each split sees `max_features` columns: a count, a share, "sqrt", "log2", or "all" (or None) for
    plain bagging. "auto" is the square root for classes and a third for numbers. The other options
    are those of `fit`.
    """
    check_number("n_trees", n_trees, 1, MAX_TREES, whole=True)
    settings = _forest_settings(data, read_settings({"search": "greedy", "prune": None, **options}))
    source = memory_source(data, target, settings)
    schema, settings = source.schema, settings.for_schema(source.schema)
    n_columns = len(schema.columns)
    drawn = _column_count(max_features, n_columns, bool(schema.classes))
    size = int(np.clip(_BATCH_CELLS // (source.n_rows * n_columns), 1, _MOST_IN_BATCH))
    learner, pool = learner_for(source, settings, ALONE), source.observations()
    root, finished = source.root(learner.rules, ALONE), count(1)
    scale = 1.0 if source.weights is None or source.counted else source.weights

    def grow_batch(first: int) -> tuple[list[Tree], Array]:
        random = np.random.default_rng([settings.seed, first])
        samples = random.choice(pool, (min(size, n_trees - first), len(pool)))
        repeats = np.array([np.bincount(each, minlength=source.n_rows) for each in samples])
        draw = Draw(drawn, n_columns, int(random.integers(2**63))) if drawn < n_columns else None
        grown = learner.greedy_trees(root.samples(repeats * scale), schema, draw)
        batch = list(map(learner.finished, grown))
        settings.report(min(size * next(finished), n_trees), n_trees)
        return batch, _out_of_bag(Forest(tuple(batch), schema), source, repeats == 0)

    trees: list[Tree] = []
    sums = np.zeros((1 + (len(schema.classes) or 1), source.n_rows))
    with workers(settings.threads) as team, full_collections_put_off():
        for firsts in partition_all(_ROUND * team.count, range(0, n_trees, size)):
            for batch, out_of_bag in team.map(grow_batch, firsts):
                trees, sums = trees + batch, sums + out_of_bag
    return Forest(tuple(trees), schema, oob_score=_score(source, sums[1:], sums[0]))


def _forest_settings(data: object, settings: Settings) -> Settings:
    if isinstance(data, Remote):
        raise RulecraftError("bag needs the rows in memory, not in a database_table. Use fit.")
    if settings.search == "lookahead" or settings.prune == "cv":
        option = "prune='cv'" if settings.prune == "cv" else "search='lookahead'"
        raise RulecraftError(
            f"{option} is for a single tree, not a forest. Cap the trees with max_leaves."
        )
    return settings


def _column_count(max_features: MaxFeatures, n_columns: int, has_classes: bool) -> int:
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


def _out_of_bag(forest: Forest, source: MemorySource, unseen: Array) -> Array:
    """For each row, the number of trees that did not see it, then the sums of their values."""
    values = flat(forest).values
    reached = np.hstack([for_each_row(forest, part, np.transpose, 1).T for part in source.tables()])
    return np.array(
        [unseen.sum(axis=0), *((each.take(reached) * unseen).sum(axis=0) for each in values)]
    )


def _score(source: MemorySource, sums: Array, votes: Array) -> float | None:
    """Accuracy or R² over the rows that some tree did not see; None if that says nothing."""
    seen = votes > 0
    if not seen.any():
        return None
    means, truth = sums[:, seen] / votes[seen], source.target.values[seen]
    weights = None if source.weights is None else source.weights[seen]
    if source.schema.classes:
        labels = best_classes(merits(source.schema, list(means), ARRAYS), len(truth))
        return float(np.average(labels == truth, weights=weights))
    spread = np.average((truth - np.average(truth, weights=weights)) ** 2, weights=weights)
    return (
        float(1 - np.average((truth - means[0]) ** 2, weights=weights) / spread) if spread else None
    )
