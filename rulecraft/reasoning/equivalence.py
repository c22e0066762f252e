"""Whether two models give every row the same answer."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache
from itertools import zip_longest
from math import ulp
from typing import Any, Literal

import numpy as np

from rulecraft.errors import RulecraftError, check_choice
from rulecraft.model.arithmetic import SUM_GROUP
from rulecraft.model.forest import Model, require_alike
from rulecraft.model.text import show_value
from rulecraft.model.tree import Tree
from rulecraft.reasoning.additive import Addend, Additive, difference, scores_on, side_by_side
from rulecraft.reasoning.axes import Box, Point, grid_of
from rulecraft.reasoning.goals import (
    Goal,
    anything,
    giving,
    jointly,
    outranking,
    with_form,
    withholding,
)
from rulecraft.reasoning.search import SECONDS, Budget, RowSearch, plainest
from rulecraft.reasoning.verdict import Row, Verdict, show_row
from rulecraft.scoring.predict import predict, predict_proba
from rulecraft.support.options import as_typed, on_command_line

_SCORERS = {"prediction": predict, "probability": predict_proba}


def equivalent(
    model: Model,
    other: Model,
    output: Literal["prediction", "probability"] = "prediction",
    *,
    seconds: float = SECONDS,
) -> Verdict[Row]:
    """Whether two models agree on every row. If not, `.counterexample` is a row where they differ.

    >>> from rulecraft import build, when
    >>> old, new = (build(when("age", at_most=x, then="no", otherwise="yes")) for x in (17, 20))
    >>> equivalent(old, new).counterexample
    {'age': 20}
    """
    _check_alike(model, other, output)
    grid, budget = grid_of(model, other), Budget(seconds)
    pair = _Pair(model, other, scores_on(grid, model), scores_on(grid, other))
    on_labels = output == "prediction" and bool(model.classes)

    @cache
    def answers(point: Point) -> list[Any]:
        return [_SCORERS[output](each, [grid.row(point)]).tolist()[0] for each in (model, other)]

    def attempt(box: Box, budget: Budget) -> Point | None:
        goals = pair.other_labels() if on_labels else pair.other_numbers()
        points = (point for goal in goals for point in RowSearch(goal, box, budget).points())
        return next((point for point in points if answers(point)[0] != answers(point)[1]), None)

    if (found := plainest(attempt, grid, {}, budget)) is None:
        return Verdict(f"The models give every row the same {output}.")
    first, second = (x if isinstance(x, list) else show_value(x) for x in answers(found))
    row = grid.row(found)
    return Verdict(f"The first model gives {first} and the second {second} for{show_row(row)}", row)


def _check_alike(model: Model, other: Model, output: str) -> None:
    require_alike(model, other)
    option = "answer" if on_command_line.get() else "output"
    check_choice(option, output, _SCORERS)
    if output == "probability" and not (model.classes and model.classes == other.classes):
        raise RulecraftError(f"{as_typed(option, output)} needs two models of the same classes.")


class _Pair:
    """Two models on one grid, and goals that between them hold every row where they differ."""

    def __init__(self, first: Model, second: Model, own: Additive, others: Additive) -> None:
        self.first, self.second, self.own, self.others = first, second, own, others

    def other_labels(self) -> Iterator[Goal]:
        first, second = self.first, self.second
        decisions = [
            (s.classes, s.costs, s.cutoff, s.positive) for s in (first.schema, second.schema)
        ]
        unlike = self._unlike_terms(decisions[0] == decisions[1])
        scores = side_by_side(self.own, self.others, unlike.scores)
        for label in first.classes:
            for lead, against in self._ways_to_lose(label):
                goal = jointly(scores, [giving(first, self.own, label), against, unlike])
                if lead is not None and lead.curves is against.curves is None:
                    # The two leads add up. In that sum, the terms that the models share cancel.
                    form = np.concatenate([lead.forms[0], against.forms[0], [0.0]])
                    goal = with_form(goal, form, lead.least[0] + against.least[0])
                yield goal

    def _ways_to_lose(self, label: Any) -> Iterator[tuple[Goal | None, Goal]]:
        """How the second model may withhold a label, each with the first's lead in that contest."""
        first, second = self.first, self.second
        if label not in second.classes:
            yield None, anything(self.others)
        elif isinstance(second, Tree):
            lead = giving(first, self.own, label) if isinstance(first, Tree) else None
            yield lead, withholding(second, self.others, label)
        else:
            for rival in (each for each in second.classes if each != label):
                contests = rival in first.classes and not isinstance(first, Tree)
                lead = outranking(first, self.own, label, [rival]) if contests else None
                yield lead, outranking(second, self.others, rival, [label])

    def other_numbers(self) -> Iterator[Goal]:
        if isinstance(self.first, Tree) and isinstance(self.second, Tree):
            scores = side_by_side(self.own, self.others)
            for k in range(len(self.first.classes) or 1):
                form = np.eye(1, scores.width, k) - np.eye(1, scores.width, self.own.width + k)
                for sign in (1, -1):
                    yield Goal(scores, sign * form, np.array([ulp(0.0)]), rounding=0)
        else:
            unlike = self._unlike_terms(True)
            scores = side_by_side(self.own, self.others, unlike.scores)
            yield jointly(scores, [anything(self.own), anything(self.others), unlike])

    def _unlike_terms(self, decide_alike: bool) -> Goal:
        """That the models add up different numbers, where the same ones would give one answer."""
        first, second, grid = self.first, self.second, self.own.grid
        ensembles = not isinstance(first, Tree) and not isinstance(second, Tree)
        sized = first.combination.adds or len(first.trees) == len(second.trees)
        alike = decide_alike and ensembles and sized and first.combination == second.combination
        terms = [Addend([{}], np.array([[float(not alike)]]))]
        nothing = Addend([{}], np.zeros((1, self.own.width)))
        for own, others in self._aligned() if alike else ():
            gap = difference(own or nothing, others or nothing)
            if gap.values.any():
                terms.append(
                    Addend(gap.boxes, np.array(gap.values.any(axis=1, keepdims=True), float))
                )
        return Goal(Additive(grid, terms), np.ones((1, 1)), np.array([0.5]))

    def _aligned(self) -> Iterator[tuple[Addend | None, Addend | None]]:
        """The trees in pairs. A term of zero changes no sum, unless it regroups the others."""
        own = self.own.terms[: len(self.first.trees)]
        others = self.others.terms[: len(self.second.trees)]
        if not self.first.combination.adds or max(len(own), len(others)) >= self._most_in_a_group:
            yield from zip_longest(own, others)
            return
        matcher = SequenceMatcher(None, _keys(own), _keys(others), autojunk=False)
        for _, start, stop, other_start, other_stop in matcher.get_opcodes():
            yield from zip_longest(own[start:stop], others[other_start:other_stop])

    @property
    def _most_in_a_group(self) -> int:
        return (SUM_GROUP - 1) * self.own.width


def _keys(terms: Sequence[Addend]) -> list[object]:
    return [(term.shape, term.values.tobytes()) for term in terms]
