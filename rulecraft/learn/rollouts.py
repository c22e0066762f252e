"""Trying candidate splits out: growing the tree that each leads to, on a copy of its node's rows."""

import numpy as np
from attrs import frozen

from rulecraft.data.table import Array
from rulecraft.learn.budget import Budget, best_first
from rulecraft.learn.candidates import NONE, exactly, survey_of
from rulecraft.learn.greedy import best_splits
from rulecraft.learn.growing import Search, splittable
from rulecraft.learn.row_lists import RowLevel
from rulecraft.learn.search import Splits
from rulecraft.learn.settings import Settings

# Copies are made a few at a time, to bound their memory.
_BATCH_CELLS = 2**21


@frozen(eq=False)
class Outcome:
    """What each candidate led to.

    `gains` is the gain of its whole tree, or minus infinity if it allows no split. `leaves` counts
    that tree's leaves under each of the candidate's branches. `splits` lists the tree's splits,
    top down, as exact candidates whose first number is the candidate that they belong to.
    """

    gains: Array
    leaves: list[Array]
    splits: Array


def roll_out(
    level: RowLevel,
    candidates: Array,
    leaves: Array,
    search: Search,
    settings: Settings,
    depth: int,
) -> Outcome:
    """Make each candidate split, and let `search` finish the tree within its node's `leaves`."""
    nodes = candidates[:, 0]
    cells = (level.lists.stops - level.lists.starts)[nodes].cumsum() * len(level.lists.entries)
    edges = np.flatnonzero(np.diff(cells // _BATCH_CELLS, prepend=-1))

    def complete(batch: Array) -> Outcome:
        trial = level.copies(nodes[batch]).opening(np.arange(len(batch)))
        splits = best_splits(survey_of(trial, candidates[batch]), trial.summary, settings)
        made, budget = _finish(trial, splits, search, Budget(leaves[nodes[batch]]), settings, depth)
        return _outcome(made, budget, int(batch[0]))

    parts = level.space.team.map(complete, np.split(np.arange(len(nodes)), edges[1:]))
    return Outcome(
        np.concatenate([part.gains for part in parts]),
        [each for part in parts for each in part.leaves],
        np.concatenate([part.splits for part in parts]),
    )


def _finish(
    level: RowLevel,
    splits: Splits,
    search: Search,
    budget: Budget,
    settings: Settings,
    depth: int,
    made: int = 1,
) -> tuple[Array, Budget]:
    """`grow` without the nodes: the splits from here down, numbered as the budget notes them."""
    first = len(budget.branches)
    splits, budget = budget.afford(splits, len(level.summary))
    own = exactly(level, splits) + np.array([first, 0, 0, 0])
    if not len(splits) or depth + 1 >= settings.depth_limit or made + 1 >= budget.leaves.max():
        return own, budget
    level = level.divide(splits)
    level = level.opening(splittable(level.summary, settings, depth + 1))
    if not len(level.open):
        return own, budget
    below, budget = _finish(
        level, *search.choose(level, depth + 1), budget, settings, depth + 1, made + 1
    )
    return np.concatenate([own, below]), budget


def _outcome(made: Array, budget: Budget, first_candidate: int) -> Outcome:
    n_roots, branches = len(budget.leaves), budget.branches
    taken = best_first(branches, budget.gains, budget.leaves)
    parents = np.append(np.arange(n_roots), np.arange(len(branches)).repeat(branches))
    # The child of a root that each node lies under; a root stands for itself.
    tops = np.arange(len(branches))
    while (deeper := parents[tops] >= n_roots).any():
        tops[deeper] = parents[tops[deeper]]
    roots = parents[tops]
    gains = np.bincount(roots, budget.gains * taken, minlength=n_roots)
    ends = (n_roots + np.append(0, branches[:n_roots].cumsum())).tolist()
    leaves = 1 + np.bincount(tops, (branches - 1) * taken, minlength=ends[-1]).astype(np.int64)
    made = made[taken[made[:, 0]]] if len(made) else NONE
    return Outcome(
        np.where(taken[:n_roots], gains, -np.inf),
        [leaves[ends[i] : ends[i + 1]] for i in range(n_roots)],
        np.column_stack([roots[made[:, 0]] + first_candidate, made[:, 1:]]),
    )
