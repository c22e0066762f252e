"""Greedy trees: each node takes its own best split."""

from collections.abc import Sequence

import numpy as np
from attrs import frozen

from rulecraft.learn.grow import AsNodes, Level, Search, grow
from rulecraft.learn.search.best_first import BestFirst, best_first
from rulecraft.learn.split.constraints import Constraints
from rulecraft.learn.split.finder import SplitCandidates, Splits
from rulecraft.learn.summaries import Summary
from rulecraft.learn.training import Training
from rulecraft.learn.tree_arrays import TreeArrays
from rulecraft.model.nodes import Node
from rulecraft.model.tree import Tree, trusted_tree
from rulecraft.support.arrays import Floats, Ints, Mask

# In bits: how far below the average gain C4.5 lets a column compete.
_C45_LEEWAY = 1e-3


@frozen(eq=False)
class ColumnSample:
    """Each node sees only `count` of the columns, drawn at random."""

    count: int
    n_columns: int
    seed: int

    def columns(self, n_nodes: int, depth: int) -> Mask:
        keys = np.random.default_rng([self.seed, depth]).random((n_nodes, self.n_columns), "f")
        return np.asarray(keys <= np.sort(keys, axis=1)[:, self.count - 1, None])


def greedy_tree(training: Training) -> Tree:
    """The textbook tree or, under a limit on leaves, the best-first one."""
    return greedy_trees(training, training.root())[0]


def greedy_trees(training: Training, roots: Level) -> list[Tree]:
    search = greedy_search(training, roots)
    return within_limits(training, grow(roots, search, training.constraints, AsNodes()))


def greedy_search(training: Training, roots: Level, sample: ColumnSample | None = None) -> Search:
    greedy, limits = Greedy(training.constraints, sample), training.leaf_limits(roots.summary.rows)
    return greedy if limits is None else BestFirst(greedy, limits)


def within_limits(training: Training, roots: Sequence[Node]) -> list[Tree]:
    """The trees, less any splits that better ones, found deeper down, have put out of reach."""
    constraints = training.constraints
    limits = training.leaf_limits(np.array([root.stats.rows for root in roots]))
    trees = [trusted_tree(root, training.source.schema) for root in roots]

    def trimmed(tree: Tree, limit: Ints) -> Tree:
        arrays = TreeArrays.of(tree)
        taken = best_first(arrays.branches, constraints.net_gains(arrays), limit)
        return trusted_tree(arrays.rebuilt(taken).root, tree.schema)

    return trees if limits is None else list(map(trimmed, trees, limits[:, None], strict=True))


@frozen(eq=False)
class Greedy:
    constraints: Constraints
    sample: ColumnSample | None = None

    def choose(self, level: Level, depth: int) -> tuple[Splits, Search]:
        return best_splits(self._candidates(level, depth), level.summary, self.constraints), self

    def _candidates(self, level: Level, depth: int) -> SplitCandidates:
        if self.sample is None:
            return level.candidates()
        allowed = self.sample.columns(len(level.open), depth)
        found = level.candidates(allowed)
        # A node that drew only useless columns is not finished: it may see them all.
        unlucky = np.isinf(found.gains.max(axis=1))
        return level.candidates(allowed | unlucky[:, None]) if unlucky.any() else found


def best_splits(found: SplitCandidates, summary: Summary, constraints: Constraints) -> Splits:
    """The best split of each node that has one which gains enough."""
    loss = constraints.loss
    splits = found.best(_gain_ratios(found, summary, loss.as_c45) if loss.by_ratio else None)
    if not constraints.least_gain:
        return splits
    return splits.where(splits.gains >= constraints.least_gain * summary.weights[splits.nodes])


def _gain_ratios(found: SplitCandidates, summary: Summary, as_c45: bool) -> Floats:
    """C4.5's score for each column, with its two guards (Quinlan, 1993 and 1996).

    A threshold pays for the bits that pick it from all possible ones, and only columns with at
    least the average gain compete. Where no column pays its way, C4.5 stops. A tree that must
    reach pure leaves counts the gains in full there.
    """
    row_weight = np.minimum(summary.weights / summary.rows, 1.0)[found.nodes, None]
    net = found.gains - row_weight * np.log2(np.maximum(found.cuts["choices"], 1))
    slack = found.tolerances[:, None]
    some_pay = (net > slack).any(axis=1, keepdims=True)
    otherwise = -np.inf if as_c45 else found.gains
    gains = np.where(some_pay, np.where(net > -slack, net, -np.inf), otherwise)
    valid = np.isfinite(gains)
    average = gains.sum(axis=1, where=valid) / np.maximum(valid.sum(axis=1), 1)
    leeway = _C45_LEEWAY * summary.weights[found.nodes] if as_c45 else found.tolerances
    competing = valid & (gains >= (average - leeway)[:, None])
    information = np.maximum(found.cuts["information"], slack)
    return np.where(competing, gains / information, -np.inf)
