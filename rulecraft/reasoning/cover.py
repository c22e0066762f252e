"""Few and wide boxes for a set of cells, in the manner of two-level logic minimisation."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import product
from operator import and_, or_

from toolz import concat, unique

from rulecraft.reasoning.axes import Axis, Box, Cells, Grid, overlap
from rulecraft.reasoning.search import Budget


def widened(inside: Iterable[Box], outside: Sequence[Box], grid: Grid) -> Iterator[list[Box]]:
    """For each box that earlier ones do not hold, some ways to widen it up to the `outside`."""
    obstacles = _Obstacles(outside, grid)
    found: list[Box] = []
    for box in concat(_unbroken(each, grid) for each in sorted(inside, key=len)):
        if not any(_contains(each, box) for each in found):
            ways = [obstacles.widen(box, order) for order in (list(box), list(box)[::-1])]
            found += ways
            yield ways


def irredundant(boxes: Iterable[Box], grid: Grid, budget: Budget) -> list[Box]:
    """The boxes without those that the others cover. The ones with most conditions go first."""
    kept = sorted(unique(boxes, key=lambda box: frozenset(box.items())), key=len)
    for i in reversed(range(len(kept))):
        if _is_covered(kept[i], kept[:i] + kept[i + 1 :], grid, budget):
            del kept[i]
    return kept


class _Obstacles:
    """Boxes to keep clear of. A set of them is a number, with a bit for each."""

    def __init__(self, boxes: Sequence[Box], grid: Grid) -> None:
        self.axes, self.all = grid.axes, (1 << len(boxes)) - 1
        self.by_cells: list[dict[Cells, int]] = [defaultdict(int) for _ in grid.axes]
        for i, box in enumerate(boxes):
            for place, cells in box.items():
                self.by_cells[place][cells] |= 1 << i
        for axis, own in zip(self.axes, self.by_cells, strict=True):
            own[axis.every] |= self.all & ~reduce(or_, own.values(), 0)

    def widen(self, box: Box, order: Sequence[int]) -> Box:
        """Drop each condition that is not needed, and then stretch the others."""
        wide = dict(box)
        met = {place: self._meeting(place, cells) for place, cells in box.items()}

        def in_the_way(place: int) -> int:
            return reduce(and_, (each for at, each in met.items() if at != place), self.all)

        for place in order:
            if not in_the_way(place):
                del wide[place], met[place]
        for place in [each for each in order if each in wide]:
            blocking = in_the_way(place)
            taken = (cells for cells, boxes in self.by_cells[place].items() if boxes & blocking)
            wide[place] = _stretched(self.axes[place], wide[place], ~reduce(or_, taken, 0))
            met[place] = self._meeting(place, wide[place])
        return wide

    def _meeting(self, place: int, cells: Cells) -> int:
        return reduce(or_, (boxes for own, boxes in self.by_cells[place].items() if own & cells), 0)


def _unbroken(box: Box, grid: Grid) -> Iterator[Box]:
    """The box in parts whose intervals are adjacent, as a condition's are."""

    def runs(axis: Axis, cells: Cells) -> list[Cells]:
        line = cells & ~axis.missing if axis.intervals else 0
        # Adding a run's lowest bit carries through the run, and so clears it.
        rest = line & line + (line & -line)
        return [cells & ~rest, *(runs(axis, rest) if rest else ())]

    choices = product(*(runs(grid.axes[place], cells) for place, cells in box.items()))
    return (dict(zip(box, each, strict=True)) for each in choices)


def _stretched(axis: Axis, cells: Cells, free: Cells) -> Cells:
    """The cells with as many free ones as still make one condition."""
    if not axis.intervals:
        return free & axis.every
    run, line = cells & ~axis.missing, free & (axis.missing - 1)
    while (longer := (run | run << 1 | run >> 1) & line) != run:
        run = longer
    return (run | free & axis.missing) & axis.every


def _contains(outer: Box, inner: Box) -> bool:
    return all(place in inner and not inner[place] & ~cells for place, cells in outer.items())


def _is_covered(box: Box, others: Sequence[Box], grid: Grid, budget: Budget) -> bool:
    pending = [(box, others)]
    while pending:
        budget.check()
        part, near = pending.pop()
        near = [each for each in near if overlap(part, each) is not None]
        if not near:
            return False
        if not any(_contains(each, part) for each in near):
            pending += ((rest, near[1:]) for rest in _without(part, near[0], grid))
    return True


def _without(box: Box, other: Box, grid: Grid) -> Iterator[Box]:
    """What is left of a box outside another that it overlaps, in boxes."""
    for place, cells in other.items():
        own = box.get(place, grid.axes[place].every)
        if own & ~cells:
            yield {**box, place: own & ~cells}
            box = {**box, place: own & cells}
