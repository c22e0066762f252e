"""Choosing each split by the tree that it leads to.

The greedy split is always tried, and the search that finishes each trial is one that this search
can match at every later step. So the tree is never worse than the greedy one.
"""

import numpy as np
from attrs import evolve, frozen

from rulecraft.data.table import Array
from rulecraft.learn.candidates import NONE, anywhere, beside, leaders, spread, survey_of
from rulecraft.learn.efforts import Effort
from rulecraft.learn.greedy import Greedy, best_splits
from rulecraft.learn.growing import Search
from rulecraft.learn.impurity import costs_of
from rulecraft.learn.rollouts import Outcome, Trials
from rulecraft.learn.row_lists import RowLevel
from rulecraft.learn.search import Splits, Survey
from rulecraft.learn.settings import Settings
from rulecraft.learn.sources import Level

_TIE = 1e-9


@frozen(eq=False)
class Best:
    """A node's best candidate so far: what another must gain to replace it, and its tree."""

    candidate: Array
    to_beat: float
    leaves: Array
    splits: Array


@frozen(eq=False)
class Lookahead:
    """`leaves` is the most that each node of the level may end with; None if only depth limits it.

    Each leaf costs `price`.
    """

    settings: Settings
    effort: Effort
    leaves: Array | None
    price: float = 0.0

    def choose(self, level: Level, depth: int) -> tuple[Splits, Search]:
        assert isinstance(level, RowLevel)
        leaves = level.summary.rows.astype(np.int64) if self.leaves is None else self.leaves
        level = level.opening(level.open[leaves[level.open] > 1])
        survey = level.search(steady=True)
        greedy = best_splits(survey, level.summary, self.settings)
        if not len(greedy) or depth + 1 >= self.settings.depth_limit:
            return greedy, self
        trials = Trials(level, depth, leaves, self.price, self.settings)
        rivals = self._rivals(trials, survey)
        candidates, tried = np.concatenate([anywhere(greedy.nodes, greedy.columns), rivals]), NONE
        best: dict[int, Best] = {}
        for done in range(self.effort.rounds):
            if not len(candidates := _new(candidates, tried)):
                break
            outcome = trials.roll_out(candidates, self._finisher())
            improved = self._improvements(level, candidates, outcome, best)
            tried, best = np.concatenate([tried, candidates]), best | improved
            candidates = self._follow_ups(level, best, improved, done)
        return self._commit(level, [best[node] for node in sorted(best)])

    def _finisher(self) -> Search:
        inner = self.effort.inner
        return Greedy(self.settings) if inner is None else evolve(self, effort=inner)

    def _rivals(self, trials: Trials, survey: Survey) -> Array:
        """The first candidates to try against the greedy split, where it is not surely the best."""
        effort, horizon = self.effort, trials.depth + self.effort.screen_depth

        def unsettled(candidates: Array) -> Array:
            return candidates[trials.leaves[candidates[:, 0]] > 2]

        rivals = unsettled(leaders(survey, effort.leaders))
        wide = _new(
            spread(trials.level, unsettled(leaders(survey, effort.screened)), effort.quantiles),
            NONE,
        )
        if len(wide) and (horizon < self.settings.depth_limit or effort.inner):
            shallow = evolve(self.settings, max_depth=min(self.settings.depth_limit, horizon))
            profits = evolve(trials, settings=shallow).roll_out(wide, Greedy(shallow)).profits
            wide = _first_of_each_node(wide[np.argsort(-profits, kind="stable")], effort.shortlist)
        return np.concatenate([rivals, wide])

    def _improvements(
        self, level: RowLevel, candidates: Array, outcome: Outcome, best: dict[int, Best]
    ) -> dict[int, Best]:
        """The new best of each node that has one. A node's first candidate is its greedy split."""
        costs = costs_of(level.summary.tallies, self.settings.scoring)
        to_beat, winners = {node: each.to_beat for node, each in best.items()}, {}
        nodes, profits = candidates[:, 0].tolist(), outcome.profits.tolist()
        for i, node in enumerate(nodes):
            if profits[i] > to_beat.get(node, -np.inf):
                winners[node], to_beat[node] = i, profits[i] + _TIE * costs[node]
        splits = outcome.splits[np.argsort(outcome.splits[:, 0], kind="stable")]
        ends = splits[:, 0].searchsorted(np.arange(len(candidates) + 1)).tolist()
        splits[:, 0] = candidates[splits[:, 0], 0]
        return {
            node: Best(
                candidates[i], to_beat[node], outcome.leaves[i], splits[ends[i] : ends[i + 1]]
            )
            for node, i in winners.items()
        }

    def _follow_ups(
        self, level: RowLevel, best: dict[int, Best], improved: dict[int, Best], done: int
    ) -> Array:
        """Splits from lower in each new best tree, and thresholds near each best one."""
        borrowed = [each.splits[1 : 1 + self.effort.borrowed] for each in improved.values()]
        tops = np.concatenate(
            [NONE, *(each.splits[:1] for each in best.values() if len(each.splits) > 1)]
        )
        near = beside(level, tops, self.effort.reach / 3**done) if self.effort.reach else NONE
        return np.concatenate([*borrowed, near])

    def _commit(self, level: RowLevel, chosen: list[Best]) -> tuple[Splits, Search]:
        candidates = np.concatenate([NONE, *(each.candidate[None] for each in chosen)])
        splits = survey_of(level.opening(candidates[:, 0]), candidates).best()
        if self.leaves is None or not chosen:
            return splits, self
        return splits, evolve(self, leaves=np.concatenate([each.leaves for each in chosen]))


def _new(candidates: Array, tried: Array) -> Array:
    """The candidates, in order, without repeats and without those already tried."""
    known = set(map(tuple, tried.tolist()))
    fresh = [each for each in dict.fromkeys(map(tuple, candidates.tolist())) if each not in known]
    return np.array(fresh, dtype=np.int64).reshape(-1, 4)


def _first_of_each_node(candidates: Array, count: int) -> Array:
    grouped = candidates[np.argsort(candidates[:, 0], kind="stable")]
    places = np.arange(len(grouped)) - grouped[:, 0].searchsorted(grouped[:, 0])
    return grouped[places < count]
