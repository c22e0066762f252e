"""Lookahead: choosing each split by the tree that it leads to.

The greedy split is always tried, and whatever a rollout does at a lower node is tried there in its
turn. So the tree is never worse than the greedy one: this is the rollout algorithm of Bertsekas,
Tsitsiklis and Wu (1997).
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

import numpy as np
from attrs import evolve, frozen

from rulecraft.learn.grow import AsNodes, Level, Search, grow
from rulecraft.learn.memory.levels import RowLevel
from rulecraft.learn.memory.source import MemorySource
from rulecraft.learn.search import proposals as propose
from rulecraft.learn.search.budgets import SearchBudget, budget_for
from rulecraft.learn.search.greedy import Greedy, best_splits
from rulecraft.learn.search.proposals import NO_PROPOSALS, NODE, candidates_for, without_repeats
from rulecraft.learn.search.rollouts import Playout, Rollout
from rulecraft.learn.split.constraints import Constraints
from rulecraft.learn.split.finder import SplitCandidates, Splits
from rulecraft.learn.training import Training
from rulecraft.model.tree import Tree, trusted_tree
from rulecraft.support.arrays import Floats, Ints

# A rollout must beat the best so far by this share of its node's cost, so that greedy wins ties.
_TIE = 1e-9
# Past this many classes, the work on a cell grows with their number.
_FEW_CLASSES = 16


def lookahead_tree(training: Training, alpha: float = 0.0) -> Tree | None:
    """The tree that is best when a leaf costs `alpha`, for each unit of the table's weight.

    None if the source, the loss or the work allowed rules lookahead out.
    """
    source, constraints = training.source, training.constraints
    if not source.copies_rows or training.loss.by_ratio:
        return None
    limits = training.leaf_limits(np.array([source.n_rows]))
    size = source.n_rows, len(source.schema.columns), None if limits is None else int(limits[0])
    slowness = training.loss.slowness * max(1, len(source.schema.classes) / _FEW_CLASSES)
    budget = budget_for(training.settings.search, *size, constraints.max_depth, slowness)
    if budget is None:
        return None
    root = cast(MemorySource, source).sorted_root(constraints, training.pool)
    search = Lookahead(constraints, budget, limits, alpha * root.summary.weights[0])
    return trusted_tree(grow(root, search, constraints, AsNodes())[0], source.schema)


@frozen(eq=False)
class Lookahead:
    """`leaves` is the most that each node may end with; None if only depth limits it."""

    constraints: Constraints
    budget: SearchBudget
    leaves: Ints | None
    alpha: float

    def choose(self, level: Level, depth: int) -> tuple[Splits, Search]:
        leaves = level.summary.rows.astype(np.int64) if self.leaves is None else self.leaves
        level = cast(RowLevel, level.opening(level.open[leaves[level.open] > 1]))
        found = level.candidates(steady=True)
        greedy = best_splits(found, level.summary, self.constraints)
        if not len(greedy) or depth + 1 >= self.constraints.max_depth:
            return greedy, self
        playout = Playout(level, depth, leaves, self.alpha, self.constraints)
        proposals = np.concatenate(
            [propose.anywhere(greedy.nodes, greedy.columns), self._rivals(playout, found)]
        )
        best = self._best_rollouts(playout, proposals)
        chosen = _joined(each.proposal[None] for each in best)
        splits = candidates_for(level.opening(chosen[:, NODE]), chosen).best()
        if self.leaves is None or not best:
            return splits, self
        # Each child may have as many leaves as the best rollout gave it.
        return splits, evolve(self, leaves=np.concatenate([each.leaves for each in best]))

    def _rivals(self, playout: Playout, found: SplitCandidates) -> Ints:
        """The first proposals to try against the greedy split.

        They are the leading columns' best splits, and the quantiles that do best in a shallow
        rollout. A node with room for just one split needs none, since greedy is then the best.
        """
        budget, limit = self.budget, self.constraints.max_depth

        def leading(count: int) -> Ints:
            proposals = propose.leaders(found, count)
            return proposals[playout.leaves[proposals[:, NODE]] > 2]

        quantiles = without_repeats(
            propose.spread(playout.level, leading(budget.screened), budget.quantiles)
        )
        horizon = playout.depth + budget.screen_depth
        if len(quantiles) and (horizon < limit or budget.inner):
            shallow = evolve(self.constraints, max_depth=min(limit, horizon))
            screened = evolve(playout, constraints=shallow).roll_out(quantiles, Greedy(shallow))
            order = np.argsort([-each.penalised_gain for each in screened], kind="stable")
            quantiles = propose.first_of_each_node(quantiles[order], budget.shortlist)
        return np.concatenate([leading(budget.leaders), quantiles])

    def _best_rollouts(self, playout: Playout, proposals: Ints) -> list[Rollout]:
        """Each node's best rollout. Each round draws its proposals from the best of the last."""
        budget, level = self.budget, playout.level
        finisher: Search = (
            Greedy(self.constraints) if budget.inner is None else evolve(self, budget=budget.inner)
        )
        margins = _TIE * self.constraints.loss.costs(level.summary)
        best: dict[int, Rollout] = {}
        tried = NO_PROPOSALS
        for done in range(budget.rounds):
            if not len(proposals := without_repeats(proposals, tried)):
                break
            better = _improvements(playout.roll_out(proposals, finisher), best, margins)
            tried, best = np.concatenate([tried, proposals]), best | better
            # A split from lower in a good tree may do better still at its top.
            proposals = _joined(each.cuts[1 : 1 + budget.borrowed] for each in better.values())
            if budget.reach:
                tops = _joined(each.cuts[:1] for each in best.values() if len(each.cuts) > 1)
                proposals = _joined(
                    [proposals, propose.beside(level, tops, budget.reach / 3**done)]
                )
        return [best[node] for node in sorted(best)]


def _improvements(
    rollouts: Sequence[Rollout], best: Mapping[int, Rollout], margins: Floats
) -> dict[int, Rollout]:
    """The new best rollout of each node that has one."""
    better: dict[int, Rollout] = {}
    for rollout in rollouts:
        node = rollout.proposal.item(NODE)
        leader = better.get(node) or best.get(node)
        if rollout.penalised_gain > (leader.penalised_gain + margins[node] if leader else -np.inf):
            better[node] = rollout
    return better


def _joined(proposals: Iterable[Ints]) -> Ints:
    return np.concatenate([NO_PROPOSALS, *proposals])
