"""Each column as a few cells, within which no rule can tell two values apart."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from math import inf
from typing import cast

import numpy as np
from attrs import evolve, field, frozen
from toolz import concat, groupby, unique, valmap

from rulecraft.errors import RulecraftError
from rulecraft.model.conditions import Among, Condition, Interval, Missing, NotAmong, Present, holds
from rulecraft.model.forest import Model
from rulecraft.model.nodes import Split, walk
from rulecraft.model.questions import Threshold
from rulecraft.model.schema import (
    CATEGORY_KINDS,
    KIND_IN_WORDS,
    Bound,
    Category,
    Column,
    Value,
    position,
)
from rulecraft.model.spellings import holds_text, missing_numbers
from rulecraft.proof.edges import unseen
from rulecraft.reasoning.values import decimals_between, value_in
from rulecraft.support.arrays import Floats

# A set of one axis's cells, with a bit for each.
type Cells = int
# The cells of some axes, by the axis's position in its grid. The other axes are free.
type Box = Mapping[int, Cells]
# A cell of each axis.
type Point = tuple[int, ...]


@frozen(eq=False)
class Examples:
    """A value for each cell of an axis."""

    values: tuple[Value, ...]

    @cached_property
    def positions(self) -> Floats:
        """Where numbers or times lie. A cell without a value is infinitely far."""
        return np.array([inf if each is None else position(each) for each in self.values], float)

    @cached_property
    def fractions(self) -> Cells:
        return as_cells(i for i, x in enumerate(self.values) if isinstance(x, float) and x % 1 > 0)


@frozen(eq=False)
class Axis:
    """The cells of a column: the intervals between its `cuts`, then one for each of `singles`.

    A column of categories or booleans has no intervals. Its singles begin with its categories, and
    then one that stands for every unseen value. The last single is always the missing value.
    """

    column: Column
    cuts: tuple[Bound, ...]
    singles: tuple[Value, ...]
    _examples: dict[tuple[int, bool], Examples] = field(factory=dict, init=False)
    _read: dict[int, Mapping[Value, Cells]] = field(factory=dict, init=False)

    @cached_property
    def intervals(self) -> tuple[Interval, ...]:
        if self.column.kind in (*CATEGORY_KINDS, "boolean"):
            return ()
        ends = pairwise([None, *self.cuts, None])
        return tuple(Interval(self.column.name, low, high, False) for low, high in ends)

    @cached_property
    def size(self) -> int:
        return len(self.intervals) + len(self.singles)

    @cached_property
    def n_real(self) -> int:
        """How many cells come before the unseen and missing ones."""
        flags = 2 * (self.column.kind == "boolean")
        return len(self.intervals) or len(self.column.categories) or flags

    @cached_property
    def every(self) -> Cells:
        """The cells that hold a value. No date is above the last day, for one."""
        values = self.examples().values[:-1]
        return as_cells(i for i, value in enumerate(values) if value is not None) | self.missing

    @property
    def real(self) -> Cells:
        return self.every & ((1 << self.n_real) - 1)

    @property
    def missing(self) -> Cells:
        return 1 << (self.size - 1)

    @cached_property
    def _cell_below(self) -> Mapping[Bound, int]:
        return {cut: cell for cell, cut in enumerate(self.cuts)}

    @cached_property
    def decimals(self) -> int:
        return decimals_between(self.cuts)

    def examples(self, decimals: int = 0, lowest: bool = False) -> Examples:
        """A value in each cell, as `value_in` picks it, with at least the column's own decimals."""
        decimals = max(decimals, self.decimals)
        if (decimals, lowest) not in self._examples:
            inside = (value_in(each, self.column, decimals, lowest) for each in self.intervals)
            self._examples[decimals, lowest] = Examples((*inside, *self.singles))
        return self._examples[decimals, lowest]

    def meeting(self, condition: Condition, column: Column) -> Cells:
        """The cells that meet one of a model's conditions. `column` is that model's."""
        count, readings = len(self.intervals), self._readings(column)
        if isinstance(condition, Among | NotAmong):
            listed = sum(readings.get(value, 0) for value in condition.values)
            others = (1 << self.size) - 1 - listed - readings[None]
            found = listed if isinstance(condition, Among) else others
            return found | readings[None] * condition.missing
        found = sum(cells for value, cells in readings.items() if holds(condition, value))
        if isinstance(condition, Interval):
            start = 0 if condition.above is None else self._cell_below[condition.above] + 1
            stop = count if condition.at_most is None else self._cell_below[condition.at_most] + 1
            return found | (1 << stop) - (1 << start)
        return found | (1 << count) - 1 if isinstance(condition, Present) else found

    def _readings(self, column: Column) -> Mapping[Value, Cells]:
        """The singles, by the value that a model with this column reads each as."""
        if id(column) not in self._read:
            cells = range(len(self.intervals), self.size)
            lots = groupby(lambda cell: _as_read(self.singles[cell - cells.start], column), cells)
            self._read[id(column)] = valmap(as_cells, lots)
        return self._read[id(column)]

    def cell_of(self, value: Value) -> int:
        """The cell of a value as the model reads it."""
        if value is None:
            return self.size - 1
        if self.intervals:
            return bisect_left(self.cuts, position(value), key=position)
        return self.singles.index(value) if value in self.singles else self.n_real

    def condition(self, cells: Cells) -> Condition:
        """The condition that these cells meet. Any intervals among them must be adjacent."""
        name, missing = self.column.name, bool(cells & self.missing)
        if cells in (self.missing, self.every & ~self.missing):
            return Missing(name) if missing else Present(name)
        if self.intervals:
            first, last = next(members(cells)), (cells & ~self.missing).bit_length() - 1
            return Interval(
                name, self.intervals[first].above, self.intervals[last].at_most, missing
            )
        has_unseen = bool(cells & ~self.real & ~self.missing)
        listed = members(self.real & (~cells if has_unseen else cells))
        values = frozenset(cast(Category, self.singles[cell]) for cell in listed)
        return (NotAmong if has_unseen else Among)(name, values, missing)


@frozen(eq=False)
class Grid:
    """An axis for each column that some models test."""

    axes: tuple[Axis, ...]

    @cached_property
    def places(self) -> Mapping[str, int]:
        return {axis.column.name: place for place, axis in enumerate(self.axes)}

    @cached_property
    def oddities(self) -> Floats:
        """A cost above zero for each cell of each axis, which is least for ordinary values."""
        return np.concatenate([np.empty(0), *map(_oddities, self.axes)])

    def corner(self, box: Box) -> Point:
        return tuple(next(members(box.get(at, axis.every))) for at, axis in enumerate(self.axes))

    def row(self, point: Point) -> dict[str, Value]:
        """A row that lies in this cell of each axis."""
        pairs = zip(self.axes, point, strict=True)
        return {axis.column.name: axis.examples().values[cell] for axis, cell in pairs}


def _oddities(axis: Axis) -> Floats:
    """Least amid the thresholds, more for a needless fraction, and most for no real value."""
    cells = np.arange(axis.size)
    costs = 1.0 + abs(cells - len(axis.cuts) // 2) + 2 * axis.size * (cells >= axis.n_real)
    if axis.cuts and not axis.decimals:
        costs[list(members(axis.examples().fractions))] += axis.size
    return np.asarray(costs)


def grid_of(*models: Model) -> Grid:
    """The cells that these models can tell apart."""
    nodes = (node for model in models for tree in model.trees for node in walk(tree.root))
    asked = (node.question for node in nodes if isinstance(node, Split))
    thresholds = groupby(lambda q: q.column, (q for q in asked if isinstance(q, Threshold)))
    columns = groupby(lambda c: c.name, concat(model.tested_columns for model in models))
    return Grid(
        tuple(
            axis_of(each, {question.at_most for question in thresholds.get(name, ())})
            for name, each in columns.items()
        )
    )


def axis_of(columns: Sequence[Column], cuts: Iterable[Bound] = ()) -> Axis:
    """One column's axis. Where two models read a spelling differently, it has a cell of its own."""
    column = _joined(columns)
    spellings = unique(concat((*each.alias_of, *_gaps(each)) for each in columns))
    disputed = [
        value
        for value in spellings
        if value not in column.codes and len({_as_read(value, each) for each in columns}) > 1
    ]
    listed: list[Value] = [False, True] if column.kind == "boolean" else [*column.categories]
    if column.kind in CATEGORY_KINDS:
        taken = unique([*column.categories, *concat((*c.alias_of, *_gaps(c)) for c in columns)])
        if (fresh := unseen(evolve(column, categories=tuple(taken)))) not in column.codes:
            listed.append(fresh)
    return Axis(column, tuple(sorted(cuts, key=position)), (*listed, *disputed, None))


def _joined(columns: Sequence[Column]) -> Column:
    """A column that has the categories and missing codes of all these."""
    first, last = columns[0], columns[-1]
    kinds = {"category" if each.kind == "ordered" else each.kind for each in columns}
    if len(kinds) > 1 or len({holds_text(each) for each in columns if each.categories}) > 1:
        held = [
            KIND_IN_WORDS[c.kind] + "".join(f" such as {x!r:.40}" for x in c.categories[:1])
            for c in (first, last)
        ]
        raise RulecraftError(
            f"Column {first.name!r} holds {held[0]} in one model and {held[1]} in the other, "
            "so they do not take the same rows. Compare them on data with diff."
        )
    return evolve(
        first,
        categories=unique(concat(each.categories for each in columns)),
        missing=unique(concat(each.missing for each in columns)),
    )


def _gaps(column: Column) -> Sequence[Category]:
    """The values that `predict` takes for a missing one."""
    if holds_text(column):
        return column.missing
    return missing_numbers(column) if column.kind == "number" or column.categories else ()


def _as_read(value: Value, column: Column) -> Value:
    if value is None or value in column.codes:
        return value
    return None if value in _gaps(column) else column.alias_of.get(cast(Category, value), value)


def as_cells(numbers: Iterable[int]) -> Cells:
    return sum(1 << number for number in numbers)


def members(cells: Cells) -> Iterator[int]:
    """The numbers of these cells, from the lowest."""
    while cells:
        yield (lowest := cells & -cells).bit_length() - 1
        cells ^= lowest


def overlap(first: Box, second: Box) -> Box | None:
    """The cells that lie in both boxes, or None if there are none."""
    shared = {place: cells & first.get(place, cells) for place, cells in second.items()}
    return {**first, **shared} if all(shared.values()) else None
