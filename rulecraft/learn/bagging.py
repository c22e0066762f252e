"""Bagging and random forests."""

from itertools import count
from math import isqrt, log2
from numbers import Integral
from typing import Literal, Unpack

import numpy as np
from attrs import evolve

from rulecraft.data.table import Array
from rulecraft.errors import RulecraftError, check_choice
from rulecraft.learn.greedy import Draw
from rulecraft.learn.learner import learner_for, renumbered
from rulecraft.learn.memory import MemorySource
from rulecraft.learn.preparing import memory_source
from rulecraft.learn.pruning import pessimistic
from rulecraft.learn.settings import Options, Settings, check_number, read_settings
from rulecraft.learn.sources import Remote
from rulecraft.model.arithmetic import merits
from rulecraft.model.forest import Forest
from rulecraft.model.limits import MAX_TREES
from rulecraft.model.tree import Tree
from rulecraft.scoring.arrays import ARRAYS, best_classes
from rulecraft.scoring.flat import flat
from rulecraft.scoring.predict import leaf_index
from rulecraft.threads import ALONE, workers

MaxFeatures = int | float | Literal["auto", "sqrt", "log2", "all"] | None

# Trees whose out-of-bag answers wait to be added up, for each thread.
_BATCH = 8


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
    learner = learner_for(source, settings, ALONE)
    n_columns, finished = len(schema.columns), count(1)
    drawn = _column_count(max_features, n_columns, bool(schema.classes))

    pool = source.observations()

    def grow_one(index: int) -> tuple[Tree, Array, Array]:
        random = np.random.default_rng([settings.seed, index])
        repeats = np.bincount(random.choice(pool, len(pool)), minlength=source.n_rows)
        inside, outside = np.flatnonzero(repeats), np.flatnonzero(repeats == 0)
        draw = Draw(drawn, n_columns, int(random.integers(2**63))) if drawn < n_columns else None
        tree = learner.greedy(source.subset(inside, repeats[inside]), draw)
        tree = learner.estimated(renumbered(pessimistic(tree)) if settings.prune else tree)
        settings.report(next(finished), n_trees)
        return tree, outside, _values(tree, source.subset(outside))

    trees, sums = [], np.zeros((len(schema.classes) or 1, source.n_rows))
    votes = np.zeros(source.n_rows)
    with workers(settings.threads) as team:
        for first in range(0, n_trees, _BATCH * team.count):
            batch = range(first, min(first + _BATCH * team.count, n_trees))
            for tree, outside, values in team.map(grow_one, batch):
                trees.append(tree)
                sums[:, outside] += values
                votes[outside] += 1
    return Forest(tuple(trees), schema, oob_score=_score(source, sums, votes))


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


def _values(tree: Tree, rows: MemorySource) -> Array:
    """What the tree answers for these rows: [component, row]."""
    passing = evolve(tree)  # so that its flat form is not kept for as long as the forest
    reached = np.concatenate([leaf_index(passing, part, threads=1) for part in rows.tables()])
    return flat(passing).values[:, reached]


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
