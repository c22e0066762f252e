"""Running the search kernels over sorted lists, and picking each node's best split."""

import numpy as np
from attrs import frozen

from rulecraft.learn.split.buffers import CUT, Found, Lists, Nodes, Scratch
from rulecraft.learn.split.categories import search_categories
from rulecraft.learn.split.chunks import Chunk, chunks
from rulecraft.learn.split.constraints import Constraints
from rulecraft.learn.split.ordered import search_ordered
from rulecraft.learn.summaries import Summary
from rulecraft.support.arrays import NO_FLOATS, NO_INTS, Array, Floats, Ints, Mask
from rulecraft.support.compiling import brief
from rulecraft.support.threads import Pool

# Costs closer than this share of a node's size are a tie, so that rounding never picks a split.
_TIE = 1e-12
_ANY_COLUMN = np.empty((0, 0), dtype=np.bool_)
_ANY_RANK = np.empty((0, 0), dtype=np.int64)


@frozen(eq=False)
class Splits:
    """A split for some of a level's nodes. `cuts` and `members` are as the kernels left them."""

    nodes: Ints
    columns: Ints
    gains: Floats
    cuts: Array
    members: Array

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def branches(self) -> Ints:
        return self.cuts["branches"]

    def where(self, keep: Mask) -> Splits:
        return Splits(
            self.nodes[keep], self.columns[keep], self.gains[keep], self.cuts[keep], self.members
        )

    def without_members(self) -> Splits:
        """They take as much room as the rows do, which a deep tree must not keep at each level."""
        return Splits(self.nodes, self.columns, self.gains, self.cuts, NO_INTS)


@frozen(eq=False)
class SplitCandidates:
    """The gain in cost of each node's best split on each column: minus infinity if it has none.

    Except under gain ratio, only a node's best gains are exact; others may be too low.
    """

    nodes: Ints
    gains: Floats
    tolerances: Floats
    cuts: Array
    members: Array

    def best(self, scores: Floats | None = None) -> Splits:
        """Each node's split with the highest gain or score. Ties go to the earlier column."""
        shape = len(self.nodes)
        rows, columns = np.empty(shape, dtype=np.int64), np.empty(shape, dtype=np.int64)
        slack = self.tolerances if scores is None else np.full(shape, _TIE * 1e3)
        count = _pick(self.gains if scores is None else scores, slack, rows, columns)
        rows, columns = rows[:count], columns[:count]
        gains = self.gains[rows, columns]
        gains *= np.abs(gains) > self.tolerances[rows]
        return Splits(self.nodes[rows], columns, gains, self.cuts[rows, columns], self.members)


def find_splits(
    lists: Lists,
    summary: Summary,
    nodes: Ints,
    constraints: Constraints,
    pool: Pool,
    allowed: Mask | None = None,
    windows: Ints | None = None,
    steady: bool = False,
) -> SplitCandidates:
    """The best splits of these nodes. `windows` limits each to cuts after a range of ranks.

    A column that cannot win is searched only far enough to show that, so its gain depends on what
    other threads have found by then. `steady` keeps each node on one thread, so that it repeats.
    """
    shape, width = (len(nodes), len(lists.entries)), summary.tallies.shape[1]
    costs = constraints.loss.costs(summary, searching=True)
    tolerances = _TIE * (costs if summary.is_numeric else summary.weights)
    charged = constraints.penalises_categories and constraints.n_unordered
    penalties = constraints.category_penalties(summary, costs) if charged else NO_FLOATS
    members = np.empty((constraints.n_unordered, lists.entries.shape[1]), np.int64)
    found = Found(np.empty(shape), np.zeros(shape, CUT), members, np.empty(len(nodes)))
    found.costs[:] = found.lowest[:] = np.inf
    limits = _ANY_COLUMN if allowed is None else allowed, _ANY_RANK if windows is None else windows
    level = Nodes(nodes, summary.tallies, tolerances, summary.means, penalties, *limits)
    scoring = constraints.scoring

    def search_chunk(chunk: Chunk) -> None:
        with constraints.loss.callback(width) as callback:
            n_columns = chunk.last_column - chunk.first_column
            work = Scratch.of(
                chunk.longest, n_columns, constraints.most_categories, width, callback
            )
            if constraints.n_unordered:
                search_categories(lists, level, scoring, found, work, chunk)
            if constraints.n_unordered < shape[1]:
                search_ordered(lists, level, scoring, found, work, chunk)

    pool.map(search_chunk, chunks(lists.starts, lists.stops, nodes, shape[1], pool, not steady))
    gains = costs[nodes, None] - found.costs
    return SplitCandidates(nodes, gains, tolerances[nodes], found.cuts, found.members)


@brief
def _pick(scores: Floats, slack: Floats, rows: Ints, columns: Ints) -> int:
    """List each row that has a score, with its first column within slack of the highest."""
    count = 0
    for row in range(len(scores)):
        top, column = -np.inf, 0
        for score in scores[row]:
            top = max(top, score)
        while scores[row, column] < top - slack[row]:
            column += 1
        rows[count], columns[count] = row, column
        count += top > -np.inf
    return count
