"""The default form: every row, with text, dates and missing values as they come."""

from datetime import date
from typing import Any, assert_never

from sympy import And, Gt, Le, Or, Symbol, Tuple, nan

from rulecraft.exporters import sympy_parts as parts
from rulecraft.exporters.lowering import Comparison, Membership, NullTest, Test
from rulecraft.exporters.sympy.form import Form
from rulecraft.exporters.sympy.lambdify import Expression
from rulecraft.exporters.sympy_parts import Not, constant, isnan
from rulecraft.model.arithmetic import Arithmetic
from rulecraft.model.forest import Model
from rulecraft.model.outputs import Answer, Output
from rulecraft.model.schema import TEMPORAL_KINDS, Column, microseconds
from rulecraft.model.spellings import holds_text, missing_numbers

_FLOAT64 = Arithmetic[Expression](
    number=lambda number: constant(float(number)),
    add=lambda terms: parts.FloatSum(*terms) if terms[1:] else terms[0],
    subtract=parts.FloatDifference,
    multiply=parts.FloatProduct,
    divide=parts.FloatQuotient,
    exp=parts.FloatExp,
    maximum=lambda terms: parts.FloatMax(*terms),
    vote=lambda labels, merits: parts.Vote(Tuple(*map(constant, labels)), *merits),
)


class FullForm(Form):
    """It takes what sympy lacks from `sympy_parts`."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.subjects = {column.name: _subject(column) for column in model.tested_columns}

    def constant(self, answer: Answer) -> Expression:
        return constant(answer)

    def test(self, test: Test) -> Expression:
        return _test(test, self.subjects[test.column.name])

    def equals(self, prediction: Expression, label: Answer) -> Expression:
        return parts.OneOf(prediction, Tuple(constant(label)))

    def piecewise(self, *pairs: tuple[Expression, Any]) -> Expression:
        return parts.Piecewise(*pairs)

    def rule_ids(self, *ids: Expression) -> Expression:
        return parts.RuleIds(*ids)

    def arithmetic(self, output: Output) -> Arithmetic[Expression]:
        return _FLOAT64


def _test(test: Test, subject: Expression) -> Expression:
    match test:
        case NullTest(column, negated):
            is_number = column.kind == "number" or column.kind in TEMPORAL_KINDS
            found = isnan(subject) if is_number else parts.OneOf(subject, Tuple(nan))
        case Membership(_, negated):
            members = (nan if each is None else constant(each) for each in test.listed)
            found = parts.OneOf(subject, Tuple(*members))
        case Comparison(_, above, bound, if_missing):
            edge = parts.Moment(microseconds(bound)) if isinstance(bound, date) else constant(bound)
            bare = (Gt if above else Le)(subject, edge, evaluate=False)
            if if_missing is None:
                return bare
            # sympy refuses to compare NaN, so either side needs the guard.
            return Or(isnan(subject), bare) if if_missing else And(Not(isnan(subject)), bare)
        case _:
            assert_never(test)
    return Not(found) if negated else found


def _subject(column: Column) -> Expression:
    symbol = Symbol(column.name)
    if holds_text(column):
        converting = (part for part in (parts.YesOrNo, parts.Digits) if part.reads(column))
        return next((part(symbol) for part in converting), symbol)
    if column.kind not in TEMPORAL_KINDS and (codes := missing_numbers(column)):
        return parts.NullIf(symbol, *map(constant, codes))
    if column.kind == "zoned":
        return parts.UtcTime(symbol)
    return parts.Time(symbol) if column.kind in ("date", "timestamp") else symbol
