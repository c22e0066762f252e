"""Whether an answer moves only one way as a column rises."""

from collections.abc import Iterator
from functools import cache, reduce
from itertools import pairwise
from math import ulp
from operator import or_

import numpy as np
from attrs import frozen

from rulecraft.errors import RulecraftError, check_choice
from rulecraft.model.arithmetic import EXP_LIMIT
from rulecraft.model.forest import Model, require_model
from rulecraft.model.schema import Label
from rulecraft.model.text import show_name, show_value
from rulecraft.reasoning.additive import Addend, Additive, difference, scores_on_own_grid
from rulecraft.reasoning.axes import Box, Point, members
from rulecraft.reasoning.goals import ROUNDING, Goal, exponentials, log_odds_against
from rulecraft.reasoning.search import SECONDS, Budget, RowSearch, plainest
from rulecraft.reasoning.verdict import Row, Verdict, show_row
from rulecraft.scoring.predict import predict, predict_proba
from rulecraft.support.arrays import Floats
from rulecraft.support.options import as_typed


def is_monotone(
    model: Model,
    column: str,
    direction: int = 1,
    *,
    label: Label | None = None,
    seconds: float = SECONDS,
) -> Verdict[tuple[Row, Row]]:
    """Whether the answer never falls (1), or never rises (-1), as one column rises.

    For classes, the answer is the probability of `label`: by default the positive class, or the
    second of two. If false, `.counterexample` is two rows, of which the second is higher in the
    column and otherwise the same.
    """
    label = _class_of_interest(model, label)
    name = _ordered_column(model, column)
    check_choice("direction", direction, (1, -1))
    scores, budget = scores_on_own_grid(model), Budget(seconds)
    target = show_name(model.schema.target or "The prediction")
    subject = target if label is None else f"The probability of {show_value(label)}"
    wrong_way = "falls" if direction > 0 else "rises"
    proved: Verdict[tuple[Row, Row]] = Verdict(
        f"{subject} never {wrong_way} as {show_name(name)} rises."
    )
    if name not in scores.grid.places:
        return proved
    climb = _Climb(model, scores, scores.grid.places[name], direction, label)
    if (found := plainest(climb.misstep, scores.grid, {}, budget)) is None:
        return proved
    (low, high), (before, after) = climb.rows(found), climb.answers(found)
    step = f"{show_name(name)} goes from {show_value(low[name])} to {show_value(high[name])}"
    rest = show_row({key: value for key, value in low.items() if key != name})
    finding = f"{subject} {wrong_way} from {_shown(before, after)} as {step}"
    return Verdict(finding + (f", with{rest}" if rest else "."), (low, high))


def _class_of_interest(model: Model, label: Label | None) -> Label | None:
    require_model(model)
    if not model.classes:
        if label is not None:
            raise RulecraftError(
                f"This model predicts numbers, so it takes no {as_typed('label')}."
            )
        return None
    label = model.schema.positive if label is None else label
    if label is None and len(model.classes) > 2:
        example = as_typed("label", model.classes[-1])
        raise RulecraftError(f"Name the class whose probability to follow, as in {example}.")
    label = model.classes[-1] if label is None else label
    check_choice("label", label, model.classes)
    return label


def _ordered_column(model: Model, name: str) -> str:
    column = model.schema.column(str(name))
    if column.kind == "category":
        raise RulecraftError(
            f"The categories of {column.name!r} have no order, so nothing can rise with them."
        )
    return column.name


def _shown(before: float, after: float) -> str:
    """Two numbers, with enough digits to tell them apart."""
    pairs = ([f"{x:.{digits}g}" for x in (before, after)] for digits in range(4, 18))
    return " to ".join(next(pair for pair in pairs if pair[0] != pair[1]))


@frozen
class _Climb:
    """The steps up one axis, from each cell to the next. If no step goes wrong, no climb does."""

    model: Model
    scores: Additive
    place: int
    direction: int
    label: Label | None

    def rows(self, point: Point) -> tuple[Row, Row]:
        """The row at a point, and the one just past the next threshold."""
        axis, low = self.scores.grid.axes[self.place], self.scores.grid.row(point)
        above = next(cell for cell in members(axis.real) if cell > point[self.place])
        return low, low | {axis.column.name: axis.examples(lowest=True).values[above]}

    def answers(self, point: Point) -> list[float]:
        rows, model = list(self.rows(point)), self.model
        if self.label is None:
            return list(predict(model, rows).tolist())
        return list(predict_proba(model, rows)[:, model.classes.index(self.label)].tolist())

    def misstep(self, box: Box, budget: Budget) -> Point | None:
        """A point from which the next step goes the wrong way."""

        @cache
        def goes_wrong(point: Point) -> bool:
            before, after = self.answers(point)
            return before > after if self.direction > 0 else before < after

        for cell, step in self._steps():
            suspects = self._suspects(step, {**box, self.place: 1 << cell}, budget)
            if (found := next(filter(goes_wrong, suspects), None)) is not None:
                return found
        return None

    def _steps(self) -> Iterator[tuple[int, Additive]]:
        """Each cell, and how the scores change from it to the next. Few terms take part."""
        place, terms = self.place, self.scores.terms
        tests = ([box[place] for box in term.boxes if place in box] for term in terms)
        edges = [reduce(or_, (cells ^ cells >> 1 for cells in each), 0) for each in tests]
        for low, high in pairwise(members(self.scores.grid.axes[place].real)):
            moving = [
                t for t, at in zip(terms, edges, strict=True) if at & (1 << high) - (1 << low)
            ]
            changes = [difference(t.given(place, high), t.given(place, low)) for t in moving]
            if changes:
                yield low, Additive(self.scores.grid, changes)

    def _suspects(self, step: Additive, box: Box, budget: Budget) -> Iterator[Point]:
        """Points where a step may go wrong. An answer falls as the sum of exp(form) rises.

        Only a softmax has several forms. Which of them weighs most depends on the other terms.
        """
        forms = self._forms()
        # Changes that cancel but for their rounding are no change, so each has its size beside it.
        sized = [
            Addend(each.boxes, np.hstack([each.values, abs(each.values)])) for each in step.terms
        ]
        step = Additive(step.grid, sized)
        for form in self.direction * forms:
            beyond_rounding = np.append(form, -ROUNDING * abs(form))
            goal = Goal(step, beyond_rounding[None], np.array([ulp(0.0)]), rounding=0)
            for point, part in RowSearch(goal, box, budget).boxes():
                changes, sizes = np.split(step.at(point), 2)
                rises = forms @ changes
                rises[abs(rises) <= ROUNDING * (abs(forms) @ sizes)] = 0
                weights = self.direction * np.expm1(rises.clip(max=EXP_LIMIT / 2))
                worse = exponentials(self.scores, forms, weights[None])
                yield from RowSearch(worse, part, budget).points()

    def _forms(self) -> Floats:
        model = self.model
        if self.label is not None and model.combination.adds:
            against = log_odds_against(model, self.label)
            return np.delete(against, model.classes.index(self.label), axis=0)
        own = 0 if self.label is None else model.classes.index(self.label)
        return -np.eye(1, self.scores.width, own)
