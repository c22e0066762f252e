"""Cross-validation: the held-out error of each size of tree and each amount of shrinkage."""

from collections.abc import Callable, Sequence
from itertools import islice

import numpy as np
from attrs import frozen

from rulecraft.data.table import Array
from rulecraft.learn.complexity import leaf_prices, sum_above
from rulecraft.learn.estimates import estimates
from rulecraft.learn.learner import Learner
from rulecraft.learn.outline import Outline, outline
from rulecraft.learn.sources import Source
from rulecraft.learn.summaries import Summary, summary_of


@frozen(eq=False)
class Curve:
    """A tree's pruning path, smallest first, and how each step did on held-out rows.

    Step i keeps the splits of `shape` whose price is above `bars[i]`. `errors[s, i]` is its mean
    squared error (the Brier score, for classes) with `shrinkages[s]`.
    """

    shape: Outline
    prices: Array
    bars: Array
    leaves: Array
    shrinkages: Sequence[float]
    errors: Array


def cross_validate(
    learner: Learner,
    source: Source,
    shrinkages: Sequence[float],
    folds: Sequence[tuple[int, int]],
    on_tree: Callable[[], None],
) -> Curve:
    """Grow a tree on all the rows and on each fold, and match their sizes by the price of a leaf."""
    shape = outline(learner.greedy(source))
    on_tree()
    prices = _prices(learner, shape)
    steps = np.unique(prices[prices > 0])[::-1]
    # Between two prices the tree does not change; their geometric mean stands for that range.
    bars = np.concatenate([[np.inf], np.sqrt(steps[:-1]) * np.sqrt(steps[1:]), [0.0][: len(steps)]])
    errors, weight = np.zeros((len(shrinkages), len(bars))), 0.0
    for repeat, (count, used) in enumerate(folds if len(steps) else []):
        for training, held_out in islice(source.folds(count, learner.settings.seed + repeat), used):
            if training.n_rows and held_out.n_rows:
                trial = outline(learner.greedy(training))
                truth = summary_of(held_out.leaf_stats(trial.tree))
                errors += _path_errors(trial, _prices(learner, trial), bars, shrinkages, truth)
                weight += truth.weights.sum()
            on_tree()
    leaves = 1 + sum_above(prices, np.maximum(shape.branches - 1, 0), bars)
    return Curve(shape, prices, bars, leaves, shrinkages, errors / (weight or 1.0))


def _prices(learner: Learner, shape: Outline) -> Array:
    return np.asarray(leaf_prices(shape, learner.gains(shape)) / shape.summary.weights[0])


def _path_errors(
    shape: Outline, prices: Array, bars: Array, shrinkages: Sequence[float], truth: Summary
) -> Array:
    """The summed squared error, on rows that `truth` sums leaf by leaf: [shrinkage, bar]."""
    centre = shape.summary.means[0] if truth.is_numeric else 0.0
    if truth.is_numeric:
        offsets = truth.means - centre
        firsts = (truth.weights * offsets)[:, None]
        squares = (truth.tallies[:, 2] + truth.weights * offsets**2).sum()
    else:
        firsts, squares = truth.tallies, truth.weights.sum()
    weights, sums = shape.summed_up(truth.weights), shape.summed_up(firsts)

    def along_path(shrinkage: float) -> Array:
        values = estimates(shape, shrinkage) - centre
        own = (values * (weights[:, None] * values - 2 * sums)).sum(axis=1)
        changes = np.where(shape.branches > 0, shape.over_children(own) - own, 0.0)
        return np.asarray(squares + own[0] + sum_above(prices, changes, bars))

    return np.array([along_path(shrinkage) for shrinkage in shrinkages])
