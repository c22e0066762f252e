"""Whether any row gets an answer."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from rulecraft.model.forest import Model
from rulecraft.model.schema import Value
from rulecraft.reasoning.additive import scores_on_own_grid
from rulecraft.reasoning.asking import traits_of, wanted_of
from rulecraft.reasoning.axes import Box, Point, as_cells
from rulecraft.reasoning.goals import giving, is_wanted
from rulecraft.reasoning.search import SECONDS, Budget, RowSearch, plainest
from rulecraft.scoring.predict import predict


def find(
    model: Model,
    answer: object,
    *,
    where: Mapping[Any, Any] | None = None,
    seconds: float = SECONDS,
) -> dict[str, Value] | None:
    """A row that gets this answer, or None as a proof that no row does.

    The answer is a label or, for numbers, a range `(low, high)`. `where` gives some columns a
    value, a list of values or a range. A range includes its ends, and None leaves one open.

    >>> from rulecraft import build, when
    >>> tree = build(when("age", at_most=17, then="child", otherwise="adult"))
    >>> find(tree, "adult"), find(tree, "adult", where={"age": (None, 16)})
    ({'age': 18}, None)
    """
    wanted, budget = wanted_of(model, answer), Budget(seconds)
    scores = scores_on_own_grid(model)
    grid, goal = scores.grid, giving(model, scores, wanted)
    axes = {axis.column.name: axis for axis in grid.axes}
    traits = traits_of(where, model.schema)
    allowed = {each.column.name: each.values(axes.get(each.column.name)) for each in traits}
    if not all(allowed.values()):
        return None

    def row_at(point: Point) -> dict[str, Value]:
        cells = dict(zip(axes, point, strict=True))
        own = {name: values[cells.get(name, min(values))] for name, values in allowed.items()}
        return grid.row(point) | own

    @cache
    def gets_it(point: Point) -> bool:
        return is_wanted(predict(model, [row_at(point)])[0], wanted)

    def attempt(box: Box, budget: Budget) -> Point | None:
        return next(filter(gets_it, RowSearch(goal, box, budget).points()), None)

    box = {grid.places[name]: as_cells(allowed[name]) for name in allowed.keys() & axes}
    found = plainest(attempt, grid, box, budget)
    return None if found is None else row_at(found)
