"""Rollouts: making a proposed split on a copy of its node's rows, and growing the rest."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, cast

import numpy as np
from attrs import evolve, frozen
from toolz import concat

from rulecraft.learn.grow import Level, Search, grow
from rulecraft.learn.memory.levels import RowLevel
from rulecraft.learn.search.best_first import BestFirst, best_first
from rulecraft.learn.search.greedy import best_splits
from rulecraft.learn.search.proposals import NO_PROPOSALS, NODE, candidates_for, exactly_these
from rulecraft.learn.split.constraints import Constraints
from rulecraft.learn.split.finder import Splits
from rulecraft.learn.tree_arrays import Shape
from rulecraft.support.arrays import Floats, Ints

# Copies are made a few at a time, so that they stay in the cache and threads can share them.
_BATCH_CELLS = 2**19


class Rollout(NamedTuple):
    """The tree that a proposal led to.

    `penalised_gain` is its gain less alpha for each leaf added, once pruned at that alpha; minus
    infinity if the proposal allows no split. `leaves` counts its leaves under each of the proposed
    split's branches. `cuts` lists its splits, top down, as proposals for the same node.
    """

    proposal: Ints
    penalised_gain: float
    leaves: Ints
    cuts: Ints


@frozen(eq=False)
class Playout:
    """Rollouts from the nodes of one level, each of which may end with so many `leaves`."""

    level: RowLevel
    depth: int
    leaves: Ints
    alpha: float
    constraints: Constraints

    def roll_out(self, proposals: Ints, search: Search) -> list[Rollout]:
        """Make each proposed split, and let `search` finish the tree."""
        lists = self.level.lists
        cells = (lists.stops - lists.starts)[proposals[:, NODE]].cumsum() * len(lists.entries)
        batches = np.split(proposals, np.flatnonzero(np.diff(cells // _BATCH_CELLS)) + 1)
        return list(
            concat(self.level.space.pool.map(lambda batch: self._grown(batch, search), batches))
        )

    def _grown(self, proposals: Ints, search: Search) -> list[Rollout]:
        leaves, constraints = self.leaves[proposals[:, NODE]], self.constraints
        # A tree of n leaves is less than n deep.
        if (deepest := self.depth + int(leaves.max()) - 1) < constraints.max_depth:
            constraints = evolve(constraints, max_depth=deepest)
        forced = BestFirst(_Forced(proposals, search, constraints), leaves)
        copies = self.level.copies(proposals[:, NODE])
        layers = grow(copies, forced, constraints, _AsLayers(), self.depth)
        return _rollouts(proposals, layers, leaves, self.alpha)


@frozen(eq=False)
class _Forced:
    """Each node makes its own proposed split, and then another search takes over."""

    proposals: Ints
    then: Search
    constraints: Constraints

    def choose(self, level: Level, depth: int) -> tuple[Splits, Search]:
        found = candidates_for(cast(RowLevel, level), self.proposals[level.open])
        return best_splits(found, level.summary, self.constraints), self.then


class _Layer(NamedTuple):
    """The nodes at one depth of some trees. `cuts` has a proposal for each node that is split."""

    branches: Ints
    gains: Floats
    cuts: Ints


class _AsLayers:
    """Builds trees as arrays. Nearly all rollouts are thrown away, so nodes would be wasted."""

    def leaves(self, level: Level) -> list[_Layer]:
        size = len(level.summary)
        return [_Layer(np.zeros(size, dtype=np.int64), np.zeros(size), NO_PROPOSALS)]

    def questions(self, level: Level, splits: Splits) -> Ints:
        return exactly_these(cast(RowLevel, level), splits)

    def branches(
        self, level: Level, splits: Splits, questions: Ints, children: list[_Layer]
    ) -> list[_Layer]:
        ((branches, gains, _),) = self.leaves(level)
        branches[splits.nodes], gains[splits.nodes] = splits.branches, splits.gains
        return [_Layer(branches, gains, questions), *children]


def _rollouts(
    proposals: Ints, layers: Sequence[_Layer], leaves: Ints, alpha: float
) -> list[Rollout]:
    """Keep the best splits within each tree's limit on leaves, and add up what they gain."""
    branches, gains, cuts = map(np.concatenate, zip(*layers, strict=True))
    shape = Shape(branches, [len(layer.branches) for layer in layers])
    taken = best_first(branches, gains, leaves)
    added = (branches - 1) * taken

    # From the bottom up, a subtree counts only if it gains more than its leaves cost.
    worth = np.where(taken, gains - alpha * added, -np.inf)
    for level in reversed(shape.levels):
        worth += np.bincount(shape.parents[level], np.maximum(worth[level], 0), len(worth))
    leaves_below = 1 + shape.over_subtrees(added)

    roots = np.arange(len(branches))
    for level in shape.levels:
        roots[level] = roots[shape.parents[level]]
    owners, cuts = roots[taken], cuts[taken[branches > 0]]
    cuts[:, NODE] = proposals[owners, NODE]
    cuts = cuts[np.argsort(owners, kind="stable")]

    count = len(proposals)
    cut_ends = pairwise(np.bincount(owners + 1, minlength=count + 1).cumsum().tolist())
    child_ends = pairwise(accumulate(branches[:count].tolist(), initial=count))
    own_cuts = (cuts[start:stop] for start, stop in cut_ends)
    own_leaves = (leaves_below[start:stop] for start, stop in child_ends)
    return list(map(Rollout, proposals, worth[:count].tolist(), own_leaves, own_cuts, strict=True))
