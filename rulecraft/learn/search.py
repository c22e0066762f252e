"""Running the split search over sorted lists, and picking each node's best split."""

from functools import cached_property
from math import isqrt, log

import numpy as np
from attrs import frozen

from rulecraft.data.table import Array
from rulecraft.learn import search_kernels as kernels
from rulecraft.learn.impurity import Criterion, code_of, costs_of
from rulecraft.learn.search_buffers import (
    BLOCK,
    COLUMN_GROUP,
    CUT,
    RUN,
    Found,
    Nodes,
    Rows,
    Scoring,
    Scratch,
)
from rulecraft.learn.settings import Settings
from rulecraft.learn.summaries import NO_FLOATS, Summary
from rulecraft.learn.tiles import Tile, tiles
from rulecraft.model.schema import Schema
from rulecraft.threads import Workers

# Costs closer than this share of a node's size are a tie, so that rounding never picks a split.
_TIE = 1e-12
_ANY_COLUMN = np.empty((0, 0), dtype=np.bool_)
_ANY_RANK = np.empty((0, 0), dtype=np.int64)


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

    @cached_property
    def n_unordered(self) -> int:
        return int(self.slots.max()) + 1

    @cached_property
    def scoring(self) -> Scoring:
        code, by_ratio = code_of(self.criterion, searching=True), self.criterion == "gain_ratio"
        return Scoring(
            code, self.least_weight, self.most_branches, by_ratio, self.slots, self.directions, ()
        )

    @cached_property
    def for_pairs(self) -> Scoring:
        return self.scoring._replace(pair=(0, 1))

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

    Except under gain ratio, only a node's best gains are exact; others may be too low.
    """

    nodes: Array
    gains: Array
    tolerances: Array
    cuts: Array
    members: Array

    def best(self, scores: Array | None = None) -> Splits:
        """Each node's split with the highest gain or score. Ties go to the earlier column."""
        shape = len(self.nodes)
        rows, columns = np.empty(shape, dtype=np.int64), np.empty(shape, dtype=np.int64)
        if scores is None:
            count = kernels.pick(self.gains, self.tolerances, rows, columns)
        else:
            count = kernels.pick(scores, np.full(shape, _TIE * 1e3), rows, columns)
        rows, columns = rows[:count], columns[:count]
        gains = self.gains[rows, columns]
        gains *= np.abs(gains) > self.tolerances[rows]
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
    allowed: Array | None = None,
    windows: Array | None = None,
    steady: bool = False,
) -> Survey:
    """The best splits of these nodes. `windows` limits each to cuts after a range of ranks.

    The inexact gains of losing columns depend on how threads share the work, unless `steady`.
    """
    shape, width = (len(nodes), len(lists.entries)), summary.tallies.shape[1]
    costs = costs_of(summary.tallies, rules.criterion, searching=True)
    tolerances = _TIE * (summary.tallies[:, 2] if summary.is_numeric else summary.weights)
    charged = rules.toll and rules.n_unordered
    charges = tolls(summary, noise(summary, costs, rules), rules) if charged else NO_FLOATS
    lowest = np.empty(shape[0] * (shape[1] + 1))
    lowest.fill(np.inf)
    found = Found(
        costs=lowest[shape[0] :].reshape(shape),
        cuts=np.zeros(shape, CUT),
        members=np.empty((rules.n_unordered, lists.entries.shape[1]), np.int64),
        lowest=lowest[: shape[0]],
    )
    rows = Rows(lists.entries, lists.y, lists.weights)
    level = Nodes(
        open=nodes,
        starts=lists.starts,
        stops=lists.stops,
        totals=summary.tallies,
        centres=summary.means,
        tolerances=tolerances,
        tolls=charges,
        allowed=_ANY_COLUMN if allowed is None else allowed,
        windows=_ANY_RANK if windows is None else windows,
    )
    scoring = rules.for_pairs if width == 2 else rules.scoring

    def search_tile(tile: Tile) -> None:
        work = _scratch(tile, width, rules)
        if rules.n_unordered:
            kernels.search_categories(rows, level, scoring, found, work, tile)
        if rules.n_unordered < shape[1]:
            kernels.search_ordered(rows, level, scoring, found, work, tile)

    team.map(search_tile, tiles(lists.starts, lists.stops, nodes, shape[1], team, not steady))
    gains = costs[nodes, None] - found.costs
    return Survey(nodes, gains, tolerances[nodes], found.cuts, found.members)


def _scratch(tile: Tile, width: int, rules: Rules) -> Scratch:
    # A scan of n rows stacks under 4 * sqrt(n) + 8 blocks, and finer scans of one add less again.
    columns = min(tile.last_column - tile.first_column, COLUMN_GROUP)
    blocks = (columns + 2) * (4 * isqrt(tile.longest) + 8)
    runs = min(tile.longest, rules.most_categories)
    return Scratch(
        tallies=np.empty((max(blocks, 2 * runs), width)),
        blocks=np.empty(blocks, BLOCK),
        runs=np.empty(runs, RUN),
        missing=np.empty((COLUMN_GROUP, width)),
        left=np.empty(width),
        nothing=np.zeros(width),
    )
