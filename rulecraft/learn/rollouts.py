"""Trying candidate splits: growing the tree that each leads to, on a copy of its node's rows."""

from itertools import pairwise

import numpy as np
from attrs import frozen

from rulecraft.data.table import Array
from rulecraft.learn.budget import Budget, best_first
from rulecraft.learn.candidates import exactly, survey_of
from rulecraft.learn.greedy import best_splits
from rulecraft.learn.growing import Search, splittable
from rulecraft.learn.row_lists import RowLevel
from rulecraft.learn.search import Splits
from rulecraft.learn.settings import Settings

# Copies are made a few at a time, so that they stay in the cache and threads can share them.
_BATCH_CELLS = 2**19


@frozen(eq=False)
class Outcome:
    """What each candidate led to.

    `profits` is the gain of its whole tree less the price of its leaves, or minus infinity if it
    allows no split. `leaves` counts that tree's leaves under each of the candidate's branches.
    `splits` lists the tree's splits, top down, as exact candidates whose first number is the
    candidate that they belong to.
    """

    profits: Array
    leaves: list[Array]
    splits: Array


@frozen(eq=False)
class Trials:
    """Trials on the nodes of a level, each of which may end with so many `leaves`, at a `price`."""

    level: RowLevel
    depth: int
    leaves: Array
    price: float
    settings: Settings

    def roll_out(self, candidates: Array, search: Search) -> Outcome:
        """Make each candidate split, and let `search` finish the tree."""
        lists, nodes = self.level.lists, candidates[:, 0]
        cells = (lists.stops - lists.starts)[nodes].cumsum() * len(lists.entries)
        edges = np.flatnonzero(np.diff(cells // _BATCH_CELLS)) + 1

        def complete(batch: Array) -> Outcome:
            copies = self.level.copies(nodes[batch]).opening(np.arange(len(batch)))
            splits = best_splits(
                survey_of(copies, candidates[batch]), copies.summary, self.settings
            )
            budget = Budget(self.leaves[nodes[batch]])
            return self._outcome(
                *self._finish(copies, splits, search, budget, self.depth + 1), int(batch[0])
            )

        parts = self.level.space.team.map(complete, np.split(np.arange(len(nodes)), edges))
        return Outcome(
            np.concatenate([part.profits for part in parts]),
            [each for part in parts for each in part.leaves],
            np.concatenate([part.splits for part in parts]),
        )

    def _finish(
        self, level: RowLevel, splits: Splits, search: Search, budget: Budget, depth: int
    ) -> tuple[Array, Budget]:
        """`grow` without the nodes: the splits from here down, numbered as the budget has them."""
        first = len(budget.branches)
        splits, budget = budget.afford(splits, len(level.summary))
        own = exactly(level, splits)
        own[:, 0] += first
        spent = depth - self.depth + 1 >= budget.leaves.max()
        if not len(splits) or spent or depth >= self.settings.depth_limit:
            return own, budget
        level = level.divide(splits)
        level = level.opening(splittable(level.summary, self.settings, depth))
        if not len(level.open):
            return own, budget
        below, budget = self._finish(level, *search.choose(level, depth), budget, depth + 1)
        return np.concatenate([own, below]), budget

    def _outcome(self, made: Array, budget: Budget, first_candidate: int) -> Outcome:
        n_roots, branches = len(budget.leaves), budget.branches
        taken = best_first(branches, budget.gains, budget.leaves)
        parents = np.append(np.arange(n_roots), np.arange(len(branches)).repeat(branches))
        own = np.where(taken, budget.gains - self.price * (branches - 1), -np.inf)
        # Each step lifts `tops` toward the child of a root that each node lies under, and passes
        # up the profit of the splits that are worth keeping.
        tops, profits, deeper = np.arange(len(branches)), own, np.ones(1, dtype=np.bool_)
        while deeper.any():
            deeper = parents[tops] >= n_roots
            tops[deeper] = parents[tops[deeper]]
            kept = np.maximum(profits[n_roots:], 0)
            profits = own + np.bincount(parents[n_roots : len(own)], kept, minlength=len(own))
        ends = (n_roots + np.append(0, branches[:n_roots].cumsum())).tolist()
        leaves = 1 + np.bincount(tops, (branches - 1) * taken, minlength=ends[-1]).astype(np.int64)
        made = made[taken[made[:, 0]]]
        made[:, 0] = parents[tops[made[:, 0]]] + first_candidate
        return Outcome(profits[:n_roots], [leaves[a:b] for a, b in pairwise(ends)], made)
