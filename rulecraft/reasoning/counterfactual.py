"""The least that a row must change to get another answer."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import cache
from math import inf, isfinite

import numpy as np
from attrs import define, frozen

from rulecraft.errors import Undecided
from rulecraft.model.forest import Model
from rulecraft.model.schema import Value, position
from rulecraft.reasoning.additive import scores_on_own_grid
from rulecraft.reasoning.asking import wanted_of
from rulecraft.reasoning.axes import Axis, Box, Cells, Point
from rulecraft.reasoning.goals import Goal, Wanted, giving, is_wanted
from rulecraft.reasoning.search import SECONDS, Budget, RowSearch
from rulecraft.reasoning.values import decimals_of
from rulecraft.review.rows import read_row
from rulecraft.scoring.predict import predict
from rulecraft.support.arrays import Floats

_YEAR = position(date(1971, 1, 1))
# A change costs something however small it is, and a sum of changes stays finite.
_LEAST_COST, _MOST_COST = 1e-12, 1e100


def counterfactual(
    model: Model,
    row: object,
    answer: object,
    *,
    fixed: Iterable[str] = (),
    seconds: float = SECONDS,
) -> dict[str, Value] | None:
    """New values for the fewest columns, and then the nearest, with which a row gets this answer.

    The `fixed` columns stay as they are. None proves that no change will do, and an empty dict
    says that the row has the answer already. No new value is missing or unseen.

    >>> from rulecraft import build, when
    >>> tree = build(when("income", at_most=88.5, then="refuse", otherwise="lend"))
    >>> counterfactual(tree, {"income": 60}, "lend")
    {'income': 89}
    """
    wanted, budget = wanted_of(model, answer), Budget(seconds)
    names = [fixed] if isinstance(fixed, str) else fixed
    kept = {model.schema.column(str(name)).name for name in names}
    scores, own = scores_on_own_grid(model), read_row(model, row)
    levers = [_lever(axis, own[axis.column.name], kept) for axis in scores.grid.axes]
    hunt = _Hunt(model, own, wanted, giving(model, scores, wanted), levers, budget)
    likely = {place: lever.likely for place, lever in enumerate(levers)}
    possible = {place: lever.possible for place, lever in enumerate(levers)}
    try:
        hunt.minimise(likely)
        if hunt.best is None and likely != possible:
            hunt.minimise(possible)
    except Undecided as undecided:
        undecided.best = hunt.confirmed_changes()
        raise
    return hunt.confirmed_changes()


@frozen
class _Lever:
    """One column of the row: for each cell, the value to suggest and the cost of moving there.

    `likely` leaves out of `possible` the fractions of a column that seems to hold whole numbers.
    """

    name: str
    home: int
    values: Sequence[Value]
    costs: Floats
    likely: Cells
    possible: Cells


def _lever(axis: Axis, value: Value, fixed: set[str]) -> _Lever:
    name, home, decimals = axis.column.name, axis.cell_of(value), decimals_of(value)
    below, above = axis.examples(decimals), axis.examples(decimals, lowest=True)
    values = (*below.values[:home], value, *above.values[home + 1 :])
    if home < axis.n_real and axis.column.kind == "ordered":
        costs = abs(np.arange(axis.size) - home) / max(axis.n_real - 1, 1)
    elif home < axis.n_real and axis.cuts and isfinite(own := position(value)):
        places = np.concatenate([below.positions[:home], above.positions[home:]])
        with np.errstate(over="ignore"):
            costs = np.minimum(abs(places - own) / scale(axis) + _LEAST_COST, _MOST_COST)
    else:
        costs = np.ones(axis.size)
    costs[home] = 0
    possible = likely = 1 << home | (0 if name in fixed else axis.real)
    if axis.column.kind == "number" and not (decimals or axis.decimals):
        likely = possible & ~below.fractions | 1 << home
    return _Lever(name, home, values, costs, likely, possible)


def scale(axis: Axis) -> float:
    """The change that costs as much as a new category: the span of the thresholds and zero.

    Time has no zero, so its span is at least a year.
    """
    low, high = position(axis.cuts[0]), position(axis.cuts[-1])
    if axis.column.kind != "number":
        return max(high - low, _YEAR)
    return min(round(max(high, 0) - min(low, 0), 30), _MOST_COST) or 1.0


@define
class _Hunt:
    """The search for the best changes. `best` is the best point yet that gets the answer."""

    model: Model
    row: dict[str, Value]
    wanted: Wanted
    goal: Goal
    levers: Sequence[_Lever]
    budget: Budget
    best: Point | None = None

    def minimise(self, box: Box) -> None:
        """Find any changes that work, then the cheapest on one column, on two, and so on."""
        costs = np.concatenate([np.empty(0), *(lever.costs for lever in self.levers)])
        self.best = next(self._working(RowSearch(self.goal, box, self.budget, costs)), None)
        count = 1
        while self.best is not None and count <= (most := len(self._changes(self.best))):
            limit = self._cost(self.best) if count == most else inf
            search = RowSearch(self.goal, box, self.budget, costs, count, limit)
            for point in self._working(search):
                self.best, search.cost_limit = point, self._cost(point)
            count += 1

    def confirmed_changes(self) -> dict[str, Value] | None:
        if self.best is None:
            return None
        if not self._works(self.best):
            raise AssertionError(f"predict does not confirm {self._changes(self.best)}.")
        return self._changes(self.best)

    def _working(self, search: RowSearch) -> Iterator[Point]:
        """On the way, `predict` is asked only about the points that rounding could undo."""
        works = cache(self._works)
        return (point for point in search.points() if search.is_clear or works(point))

    def _works(self, point: Point) -> bool:
        return is_wanted(predict(self.model, [self.row | self._changes(point)])[0], self.wanted)

    def _changes(self, point: Point) -> dict[str, Value]:
        pairs = zip(self.levers, point, strict=True)
        return {lever.name: lever.values[cell] for lever, cell in pairs if cell != lever.home}

    def _cost(self, point: Point) -> float:
        return float(sum(x.costs[cell] for x, cell in zip(self.levers, point, strict=True)))
