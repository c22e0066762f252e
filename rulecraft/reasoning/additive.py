"""A model's scores as a sum of terms, each of which is constant on some boxes of cells."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import accumulate, compress, count, pairwise

import numpy as np
from attrs import frozen
from toolz import concat, dissoc, groupby

from rulecraft.errors import RulecraftError
from rulecraft.model.combination import Calibrated, Sum
from rulecraft.model.forest import Model
from rulecraft.model.nodes import Leaf, Node
from rulecraft.model.questions import Question, conditions
from rulecraft.model.tree import Tree
from rulecraft.reasoning.axes import Box, Cells, Grid, grid_of, members, overlap
from rulecraft.reasoning.kernel import Layout
from rulecraft.support.arrays import Floats, Ints
from rulecraft.support.caching import while_it_lives


@frozen(eq=False)
class Addend:
    """Boxes that share out the grid, and what each adds to the scores."""

    boxes: Sequence[Box]
    values: Floats  # [box, score]

    @cached_property
    def shape(self) -> tuple[frozenset[tuple[int, Cells]], ...]:
        return tuple(frozenset(box.items()) for box in self.boxes)

    def times(self, matrix: Floats) -> Addend:
        return Addend(self.boxes, self.values @ matrix)

    def holding(self, point: Sequence[int]) -> int:
        """The position of the box that a point lies in."""
        inside = (all(cells >> point[at] & 1 for at, cells in box.items()) for box in self.boxes)
        return next(compress(count(), inside))

    def given(self, place: int, cell: int) -> Addend:
        """The term on the other axes, in one cell of this one."""
        kept = [i for i, box in enumerate(self.boxes) if box.get(place, -1) >> cell & 1]
        return Addend([dissoc(self.boxes[i], place) for i in kept], self.values[kept])


@frozen(eq=False)
class Additive:
    """A sum of terms."""

    grid: Grid
    terms: Sequence[Addend]

    @property
    def width(self) -> int:
        return int(self.terms[0].values.shape[1])

    def at(self, point: Sequence[int]) -> Floats:
        """The scores in this cell of each axis."""
        return np.asarray(sum(term.values[term.holding(point)] for term in self.terms))

    @cached_property
    def sizes(self) -> Floats:
        """The most that the terms can add up to, in size. Rounding errors are a share of it."""
        return np.asarray(sum(np.abs(term.values).max(axis=0) for term in self.terms))

    @cached_property
    def _merged(self) -> Sequence[Addend]:
        """Terms on the same boxes become one, so that bounds see them cancel."""
        alike = groupby(lambda term: term.shape, self.terms).values()
        return [
            Addend(lot[0].boxes, np.sum([term.values for term in lot], axis=0)) for lot in alike
        ]

    @cached_property
    def values(self) -> Floats:
        """[leaf, score], for the leaves of `layout`."""
        return np.concatenate([term.values for term in self._merged])

    @cached_property
    def layout(self) -> Layout:
        boxes = list(concat(term.boxes for term in self._merged))
        numbers: dict[tuple[int, Cells], int] = {}
        tests = [numbers.setdefault(test, len(numbers)) for box in boxes for test in box.items()]
        first_cell = _starts(axis.size for axis in self.grid.axes)
        starts = first_cell.tolist()
        # A run begins or ends wherever a cell differs from the one before it.
        edges = [[starts[at] + e for e in members(cells ^ cells << 1)] for at, cells in numbers]
        return Layout(
            first_cell,
            _starts(len(term.boxes) for term in self._merged),
            _starts(map(len, boxes)),
            np.array(tests, dtype=np.int64),
            np.array([place for place, _ in numbers], dtype=np.int64),
            _starts(len(each) // 2 for each in edges),
            np.fromiter(concat(edges), np.int64).reshape(-1, 2) - np.array([0, 1]),
        )


@while_it_lives
def scores_on_own_grid(model: Model) -> Additive:
    return scores_on(grid_of(model), model)


def scores_on(grid: Grid, model: Model) -> Additive:
    """A term for each tree, and then one for the starting scores. A mean is left as a sum.

    A single tree's labels may be set by hand, so it has a second score for each class: 1 or 0.
    """
    if isinstance(model.combination, Calibrated):
        raise RulecraftError(
            "Questions cannot follow a calibration curve over several trees. Import the model "
            "that was calibrated, and ask about that."
        )

    @cache
    def branches(question: Question) -> Sequence[Box]:
        place, column = grid.places[question.column], model.schema.column(question.column)
        axis = grid.axes[place]
        return [{place: axis.meeting(each, column) & axis.every} for each in conditions(question)]

    def term(tree: Tree) -> Addend:
        boxes, leaves = zip(*_leaves(tree, branches), strict=True)
        values = np.array([leaf.value for leaf in leaves])
        if tree is model and tree.classes:
            labels = [tree.classes.index(tree.prediction(leaf)) for leaf in leaves]
            values = np.hstack([values, np.eye(len(tree.classes))[labels]])
        return Addend(boxes, values)

    terms = list(map(term, model.trees))
    if not isinstance(model.combination, Sum):
        return Additive(grid, terms)
    units = np.eye(len(base := model.combination.base))
    placed = (each.times(units[[i % len(base)]]) for i, each in enumerate(terms))
    return Additive(grid, [*placed, Addend([{}], np.array([base]))])


def side_by_side(*parts: Additive) -> Additive:
    """One sum that has the scores of each part in turn."""
    ends = _starts(part.width for part in parts)
    units = np.eye(ends[-1])
    spans = zip(parts, pairwise(ends), strict=True)
    terms = [term.times(units[start:stop]) for part, (start, stop) in spans for term in part.terms]
    return Additive(parts[0].grid, terms)


def _leaves(
    tree: Tree, branches: Callable[[Question], Sequence[Box]]
) -> Iterator[tuple[Box, Leaf]]:
    pending: list[tuple[Box | None, Node]] = [({}, tree.root)]
    while pending:
        box, node = pending.pop()
        if box is None:
            continue
        if isinstance(node, Leaf):
            yield box, node
        else:
            inside = [overlap(box, branch) for branch in branches(node.question)]
            pending += zip(inside, node.children, strict=True)


def difference(first: Addend, second: Addend) -> Addend:
    """One term less another, on the boxes where both are constant."""
    if first.shape == second.shape:
        return Addend(first.boxes, first.values - second.values)
    twins = dict(zip(second.shape, count()))
    others = sorted(dissoc(twins, *first.shape).values())
    pairs = [
        (both, i, j)
        for i, (box, shape) in enumerate(zip(first.boxes, first.shape, strict=True))
        for j in ([twins[shape]] if shape in twins else others)
        if (both := overlap(box, second.boxes[j])) is not None
    ]
    boxes, firsts, seconds = map(list, zip(*pairs, strict=True))
    return Addend(boxes, first.values[firsts] - second.values[seconds])


def _starts(sizes: Iterable[int]) -> Ints:
    return np.fromiter(accumulate(sizes, initial=0), np.int64)
