"""The one search behind every question, and its budget."""

from collections.abc import Callable, Iterator
from math import inf
from time import thread_time

import numpy as np
from attrs import define, field

from rulecraft.errors import Undecided
from rulecraft.reasoning import kernel
from rulecraft.reasoning.axes import Box, Grid, Point
from rulecraft.reasoning.goals import Goal
from rulecraft.reasoning.kernel import NEVER, State
from rulecraft.support.arrays import Floats, Ints
from rulecraft.support.options import as_typed, check_number

SECONDS = 30.0
_SECONDS_FOR_PLAINER = 0.25


@define
class Budget:
    """Seconds of this thread's processor time, so that a busy machine changes no answer.

    They count from the first `check`, which leaves out compiling.
    """

    seconds: float
    _end: float | None = field(default=None, init=False)

    def __attrs_post_init__(self) -> None:
        if self.seconds != inf:
            check_number(as_typed("seconds"), self.seconds, 0)

    def check(self) -> None:
        if self._end is None:
            self._end = thread_time() + self.seconds
        elif thread_time() > self._end:
            raise Undecided(
                f"The answer is unknown after {self.seconds:g} s of search. "
                f"Allow more, as in {as_typed('seconds', round(10 * self.seconds) or 1)}."
            )


class RowSearch:
    """A search of a box for the points that may meet a goal. Rounding may undo any of them.

    `costs` has a cost for each cell of each axis in turn. Only points that cost less than
    `cost_limit`, on at most `most_changes` axes, count. The limit may be lowered on the way.
    """

    def __init__(
        self,
        goal: Goal,
        box: Box,
        budget: Budget,
        costs: Floats | None = None,
        most_changes: int = NEVER,
        cost_limit: float = inf,
    ) -> None:
        self.goal, self.budget, self.layout = goal, budget, goal.scores.layout
        self.most_changes, self.cost_limit = most_changes, cost_limit
        axes = goal.scores.grid.axes
        allowed = [box.get(place, axis.every) for place, axis in enumerate(axes)]
        self.is_empty, self.starts = not all(allowed), self.layout.first_cell.tolist()
        every = sum(cells << start for cells, start in zip(allowed, self.starts, strict=False))
        costs = goal.scores.grid.oddities if costs is None else costs
        self.state = _fresh_state(goal, _as_flags(every, len(costs)), costs)

    def points(self) -> Iterator[Point]:
        """The cheapest point of each box that has one which may do. A point may come again."""
        return self._candidates(kernel.POINTS)

    def boxes(self) -> Iterator[tuple[Point, Box]]:
        """The boxes that may do and in which every term is constant, each with a point of it."""
        return ((point, self._box()) for point in self._candidates(kernel.BOXES))

    def parts(self) -> Iterator[tuple[Point, Box]]:
        """Boxes that make up the whole, each with a point that will do only if all of it does."""
        return ((point, self._box()) for point in self._candidates(kernel.PARTS))

    @property
    def is_clear(self) -> bool:
        """Whether the latest point meets the goal by more than rounding could undo."""
        return bool((self.state.sums[kernel.HERE] > self.goal.inequalities.enough).all())

    def _candidates(self, wanted: int) -> Iterator[Point]:
        status = kernel.EXHAUSTED if self.is_empty else kernel.PAUSED
        while status != kernel.EXHAUSTED:
            status = kernel.advance(
                self.layout,
                self.goal.inequalities,
                self.state,
                self.most_changes,
                self.cost_limit,
                wanted,
                status == kernel.CANDIDATE,
            )
            if status == kernel.CANDIDATE:
                yield tuple((self.state.point - self.layout.first_cell[:-1]).tolist())
            self.budget.check()

    def _box(self) -> Box:
        flags = np.packbits(self.state.banned_at == NEVER, bitorder="little")
        every, axes = int.from_bytes(flags.tobytes(), "little"), self.goal.scores.grid.axes
        allowed = (every >> at & axis.every for at, axis in zip(self.starts, axes, strict=False))
        return {place: cells for place, cells in enumerate(allowed) if cells != axes[place].every}


def plainest(
    attempt: Callable[[Box, Budget], Point | None], grid: Grid, box: Box, budget: Budget
) -> Point | None:
    """The point that an attempt finds in a box: if it can, one with no missing or unseen value."""
    found, axes = attempt(box, budget), grid.axes
    if found is None or all(cell < axis.n_real for cell, axis in zip(found, axes, strict=True)):
        return found
    allowed = (box.get(place, axis.every) for place, axis in enumerate(axes))
    real = {place: cells & axes[place].real or cells for place, cells in enumerate(allowed)}
    try:
        return attempt(real, Budget(min(budget.seconds, _SECONDS_FOR_PLAINER))) or found
    except Undecided:
        return found


def _as_flags(cells: int, size: int) -> Ints:
    packed = np.frombuffer(cells.to_bytes(size // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=size, bitorder="little").astype(np.int64)


def _fresh_state(goal: Goal, allowed: Ints, costs: Floats) -> State:
    layout = goal.scores.layout
    n_cells, n_axes, n_terms = len(costs), len(layout.first_cell) - 1, len(layout.first_leaf) - 1
    n_leaves, n_forms = goal.inequalities.weights.shape

    def integers(*shape: int) -> Ints:
        return np.zeros(shape, dtype=np.int64)

    return State(
        depth=integers(1),
        path=integers(n_cells + 1, 3),  # each step bans a cell
        costs=costs,
        banned_at=allowed * NEVER,
        following=integers(n_cells),
        preceding=integers(n_cells),
        point=integers(n_axes),
        leaves=np.arange(n_leaves, dtype=np.int64),
        live_end=layout.first_leaf[1:].copy(),
        died_at=integers(n_leaves),
        changes=integers(n_leaves),
        at_point=integers(n_terms),
        sums=np.zeros((kernel.N_SUMS, n_forms)),
        gains=np.zeros((n_axes, n_forms)),
        term_gains=np.zeros(n_axes),
    )
