"""Running the split search over sorted lists, and picking each node's best split."""

from collections.abc import Sequence
from itertools import pairwise, product
from math import isqrt, log

import numpy as np
from attrs import frozen

from rulecraft.data.table import Array
from rulecraft.learn.entries import MISSING_RANK
from rulecraft.learn.impurity import Criterion, code_of, costs_of
from rulecraft.learn.settings import Settings
from rulecraft.learn.summaries import Summary
from rulecraft.model.schema import Schema
from rulecraft.threads import Workers

# Costs closer than this share of a node's size are a tie, so that rounding never picks a split.
_TIE = 1e-12
# Sharing less work than this between threads costs more than it saves.
_LEAST_SHARED_CELLS = 40_000
# Ctrl-C is noticed between tiles.
_MOST_TILE_CELLS = 2**25


@frozen(eq=False)
class Rules:
    """What makes a split good, and what makes it allowed."""

    criterion: Criterion
    least_weight: float
    most_branches: int
    toll: float  # the noise charged for each category after the second
    slots: Array  # each unordered column's number among such columns; -1 for the others
    directions: Array
    most_categories: int
    counted: bool = False  # whether a weight is a number of observations

    def observations(self, summary: Summary) -> Array:
        return np.maximum(summary.weights if self.counted else summary.rows, 1)


def rules_for(schema: Schema, settings: Settings, toll: float = 0.0) -> Rules:
    unordered = np.array([column.kind == "category" for column in schema.columns])
    most_categories = max(len(column.categories) for column in schema.columns) + 1
    return Rules(
        criterion=settings.scoring,
        least_weight=(settings.min_samples_leaf or 0.0) * (1 - 1e-9),
        most_branches=int(min(settings.max_leaves or most_categories, most_categories))
        if settings.multiway
        else 2,
        toll=toll,
        slots=np.where(unordered, unordered.cumsum() - 1, -1),
        directions=np.array([column.monotone for column in schema.columns]),
        most_categories=most_categories,
    )


@frozen(eq=False)
class Lists:
    """Sorted entries, [column, place], and the range of places that each node holds."""

    entries: Array
    starts: Array
    stops: Array
    y: Array
    weights: Array


@frozen(eq=False)
class Splits:
    """A split for some of a level's nodes. `cuts` and `members` are as the kernels left them."""

    nodes: Array
    columns: Array
    gains: Array
    cuts: Array
    members: Array

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def branches(self) -> Array:
        return self.cuts["branches"]

    def where(self, keep: Array) -> "Splits":
        return Splits(
            self.nodes[keep], self.columns[keep], self.gains[keep], self.cuts[keep], self.members
        )


@frozen(eq=False)
class Survey:
    """The gain in cost of each node's best split on each column: minus infinity if it has none.

    Unless every column was asked for, only a node's best gains are exact; others may be too low.
    """

    nodes: Array
    gains: Array
    tolerances: Array
    cuts: Array
    members: Array

    def best(self, scores: Array | None = None) -> Splits:
        """Each node's split with the highest gain, or other score. Ties go to the earlier column."""
        slack = self.tolerances if scores is None else _TIE * 1e3
        scores = self.gains if scores is None else scores
        top = scores.max(axis=1)
        columns = (scores >= (top - slack)[:, None]).argmax(axis=1)
        rows = np.flatnonzero(top > -np.inf)
        columns = columns[rows]
        gains = self.gains[rows, columns]
        gains[np.abs(gains) <= self.tolerances[rows]] = 0.0
        return Splits(self.nodes[rows], columns, gains, self.cuts[rows, columns], self.members)


def noise(summary: Summary, costs: Array, rules: Rules) -> Array:
    """What a split of each node gains by chance alone, for each free choice that it makes."""
    rows = rules.observations(summary)
    if rules.criterion in ("entropy", "gain_ratio"):
        return np.asarray((summary.classes_present - 1) / (2 * log(2)) * summary.weights / rows)
    return np.asarray(costs / rows)


def tolls(summary: Summary, noises: Array, rules: Rules) -> Array:
    """The charge for each category after the second, so that no column wins by their number.

    Two groups can follow the noise in only one direction among many classes.
    """
    if summary.is_numeric or rules.most_branches > 2:
        return rules.toll * noises
    return np.asarray(rules.toll * noises / np.sqrt(np.maximum(summary.classes_present - 1, 1)))


def search(
    lists: Lists,
    summary: Summary,
    nodes: Array,
    rules: Rules,
    team: Workers,
    *,
    allowed: Array | None = None,
    windows: Array | None = None,
    every_column: bool = False,
    steady: bool = False,
) -> Survey:
    """The best splits of these nodes. `windows` limits each to cuts after a range of ranks.

    The inexact gains of losing columns depend on how threads share the work, unless `steady`.
    """
    from rulecraft.learn import search_kernels as kernels

    shape, width = (len(nodes), len(lists.entries)), summary.tallies.shape[1]
    starts, stops, totals = lists.starts[nodes], lists.stops[nodes], summary.tallies[nodes]
    costs = costs_of(summary.tallies, rules.criterion, searching=True)
    tolerances = _TIE * (totals[:, 2] if summary.is_numeric else summary.weights[nodes])
    charges = (
        tolls(summary, noise(summary, costs, rules), rules)[nodes] if rules.toll else 0 * tolerances
    )
    n_unordered = int(rules.slots.max()) + 1
    found = kernels.Found(
        costs=np.full(shape, np.inf),
        cuts=np.zeros(shape, kernels.CUT),
        members=np.empty((n_unordered, lists.entries.shape[1]), np.int64),
        lowest=np.full(len(nodes), np.inf),
    )
    arguments = (
        kernels.Rows(lists.entries, lists.y, lists.weights),
        kernels.Nodes(
            starts,
            stops,
            totals,
            summary.means[nodes] if summary.is_numeric else np.zeros(len(nodes)),
            tolerances,
            charges,
            np.ones(shape, np.bool_) if allowed is None else allowed,
            np.array([[0, MISSING_RANK]]).repeat(len(nodes), 0) if windows is None else windows,
        ),
        kernels.Rules(
            code_of(rules.criterion, searching=True),
            rules.least_weight,
            rules.most_branches,
            every_column or rules.criterion == "gain_ratio",
            rules.slots,
            rules.directions,
        ),
        found,
    )
    sizes = stops - starts
    longest = int(sizes.max(initial=0))
    blocks = (min(shape[1], kernels.COLUMN_GROUP) + 2) * (4 * isqrt(longest) + 8)
    runs = min(longest, rules.most_categories)

    def search_tile(tile: Array) -> None:
        work = kernels.Scratch(
            tallies=np.empty((max(blocks, 2 * runs), width)),
            blocks=np.empty(blocks, kernels.BLOCK),
            runs=np.empty(runs, kernels.RUN),
            missing=np.empty((kernels.COLUMN_GROUP, width)),
            left=np.empty(width),
            nothing=np.zeros(width),
        )
        if n_unordered:
            kernels.search_categories(*arguments, work, tile)
        if n_unordered < shape[1]:
            kernels.search_ordered(*arguments, work, tile)

    team.map(search_tile, tiles(sizes, shape[1], team, by_columns=not steady))
    return Survey(nodes, costs[nodes, None] - found.costs, tolerances, found.cuts, found.members)


def tiles(
    sizes: Array, n_columns: int, team: Workers, *, by_columns: bool = True
) -> Sequence[Array]:
    """Ranges of nodes and of columns that share out the work evenly: by nodes where they can."""
    cells = int(sizes.sum()) * n_columns
    shares = max(min(team.count, cells // _LEAST_SHARED_CELLS), -(-cells // _MOST_TILE_CELLS))
    if shares <= 1:
        return [np.array([0, len(sizes), 0, n_columns])]
    if int(sizes.max()) * n_columns * shares * 4 > cells and n_columns > 1 and by_columns:
        node_edges = [0, len(sizes)]
        column_edges = sorted({n_columns * i // shares for i in range(shares + 1)})
    else:
        marks = np.arange(1, shares * 4) * (cells / n_columns / (shares * 4))
        node_edges = sorted({0, *np.searchsorted(sizes.cumsum(), marks).tolist(), len(sizes)})
        column_edges = [0, n_columns]
    return [np.array([*a, *b]) for a, b in product(pairwise(node_edges), pairwise(column_edges))]
