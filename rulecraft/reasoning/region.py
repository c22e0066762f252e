"""Everyone who gets an answer."""

from itertools import islice
from math import isfinite
from typing import Any

from attrs import evolve, frozen

from rulecraft.errors import Undecided
from rulecraft.exporters.sql.cases import Cases
from rulecraft.exporters.sql.dialects import dialect_named
from rulecraft.exporters.sql.expression import to_sql
from rulecraft.exporters.sql.layout import BREAK, finish
from rulecraft.exporters.sql.names import check_distinct
from rulecraft.exporters.sql.reading import guarded
from rulecraft.model.conditions import Condition
from rulecraft.model.forest import Forest, Model
from rulecraft.model.outputs import Prediction
from rulecraft.model.text import describe_all, show_value
from rulecraft.model.tree import Tree
from rulecraft.reasoning.additive import Additive, scores_on_own_grid
from rulecraft.reasoning.asking import wanted_of
from rulecraft.reasoning.axes import Box
from rulecraft.reasoning.cover import irredundant, widened
from rulecraft.reasoning.goals import Span, Wanted, giving, is_wanted
from rulecraft.reasoning.search import SECONDS, Budget, RowSearch
from rulecraft.scoring.predict import predict

# A sum's region can take a number of rules that is exponential in its terms. The search may cut
# the grid into this many boxes, and they may widen into this many rules.
MOST_BOXES, MOST_RULES = 5_000, 200


@frozen(repr=False)
class Cover:
    """The rows that get an answer: those that meet all the conditions of any of the `rules`.

    Rules may overlap. They are None for a scorecard whose own sum is shorter than any list.
    """

    model: Model
    answer: Wanted
    rules: tuple[tuple[Condition, ...], ...] | None

    def __bool__(self) -> bool:
        return self.rules != ()

    def __repr__(self) -> str:
        if self.rules is None:
            opening = f"The rows that get {_show(self.answer)} take too many rules to list."
            return f"{opening} The sum says it more briefly.\n\n{self.model}"
        # To be exact, the words must say where missing values go even if training had none.
        columns = [evolve(column, has_missing=True) for column in self.model.schema.columns]
        schema = evolve(self.model.schema, columns=columns)
        lines = (describe_all(rule, schema) or "every row" for rule in self.rules)
        return "\nor ".join(lines) or "no row"

    def to_sql(self, dialect: str) -> str:
        """A predicate for a WHERE clause. It is true for these rows, and else false or NULL."""
        spoken = dialect_named(dialect)
        check_distinct(self.model, spoken)
        cases = Cases.of(self.model, spoken)
        if self.rules is None:
            return self._sql_of_sum(cases, to_sql(self.model, dialect))
        tests = (cases.all_of(rule, self.model.schema) or "1 = 1" for rule in self.rules)
        either = f"{BREAK}OR ".join(tests)
        if cases.refusals and any(self.rules):
            either = f"{guarded(f'CASE WHEN {either} THEN 1 ELSE 0 END', cases.refusals)} = 1"
        return finish(f"({either or '1 = 0'})", spoken, True)

    def _sql_of_sum(self, cases: Cases, prediction: str) -> str:
        if isinstance(self.answer, Span):
            ends = zip((">=", "<="), (self.answer.low, self.answer.high), strict=True)
            tests = [f"{sign} {cases.spelt(end)}" for sign, end in ends if isfinite(end)]
        elif isinstance(self.answer, str):  # a collation could take two labels for one
            prediction = cases.dialect.as_text.format(f"({prediction})")
            tests = [f"= {cases.dialect.compared_text.format(cases.spelt(self.answer))}"]
        else:
            tests = [f"= {cases.spelt(self.answer)}"]
        return f"({' AND '.join(f'({prediction}) {test}' for test in tests)})"

    def to_sympy(self, *, plain: bool = False) -> Any:
        """A sympy boolean, in either form of `rulecraft.to_sympy`."""
        import sympy

        from rulecraft.exporters.sympy.expression import form_of

        form = form_of(self.model, plain)
        if self.rules is not None:
            return sympy.Or(*map(form.all_of, self.rules))
        prediction = form.output(Prediction())
        if not isinstance(self.answer, Span):
            return form.equals(prediction, self.answer)
        ends = (sympy.Ge, self.answer.low), (sympy.Le, self.answer.high)
        return sympy.And(
            *(is_(prediction, form.constant(x), evaluate=False) for is_, x in ends if isfinite(x))
        )


def region(model: Model, answer: object, *, seconds: float = SECONDS) -> Cover:
    """Everyone who gets this answer, in few conditions: to print, or with `to_sql` or `to_sympy`.

    No rule can lose a condition or be widened, and none is covered by the others.

    >>> from rulecraft import build, when
    >>> poor = when("owner", among={True}, then="lend", otherwise="refuse")
    >>> print(region(build(when("income", at_most=80, then=poor, otherwise="lend")), "lend"))
    income > 80 or missing
    or owner is true
    """
    wanted, budget = wanted_of(model, answer), Budget(seconds)
    scores = scores_on_own_grid(model)
    boxes = _cover(model, scores, wanted, budget)
    if boxes is None and isinstance(model, Forest):
        raise Undecided(
            f"The region is unknown: listing it takes over {MOST_RULES} rules or {MOST_BOXES:,} "
            "boxes. Ask about some rows with find, or select them by the model's exported SQL."
        )
    if boxes is None:
        return Cover(model, wanted, None)
    axes = scores.grid.axes
    rules = (tuple(axes[place].condition(box[place]) for place in sorted(box)) for box in boxes)
    return Cover(model, wanted, tuple(rules))


def _cover(model: Model, scores: Additive, wanted: Wanted, budget: Budget) -> list[Box] | None:
    if (parts := _parts(model, scores, wanted, budget)) is None:
        return None
    inside, outside = ([box for box, gets_it in parts if gets_it == side] for side in (True, False))
    boxes: list[Box] = []
    for count, ways in enumerate(widened(inside, outside, scores.grid)):
        if count == MOST_RULES and not isinstance(model, Tree):
            return None
        boxes += ways
        budget.check()
    return irredundant(boxes, scores.grid, budget)


def _parts(
    model: Model, scores: Additive, wanted: Wanted, budget: Budget
) -> list[tuple[Box, bool]] | None:
    """Boxes that make up the grid, each with whether its rows get the answer."""
    if isinstance(model, Tree):
        found = [(scores.grid.corner(box), box) for box in scores.terms[0].boxes]
    else:
        search = RowSearch(giving(model, scores, wanted), {}, budget)
        found = list(islice(search.parts(), MOST_BOXES + 1))
        if len(found) > MOST_BOXES:
            return None
    answers = predict(model, [scores.grid.row(point) for point, _ in found])
    return [
        (box, is_wanted(answer, wanted)) for (_, box), answer in zip(found, answers, strict=True)
    ]


def _show(answer: Wanted) -> str:
    if isinstance(answer, Span):
        return f"from {show_value(answer.low)} to {show_value(answer.high)}"
    return show_value(answer)
