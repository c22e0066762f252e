"""A model as a sympy expression over a Symbol for each column."""

import math
from collections.abc import Mapping
from datetime import UTC, date
from typing import Any, assert_never

from sympy import And, Gt, Le, Not, Or, Symbol, Tuple, nan
from sympy.codegen.cfunctions import isnan

from rulecraft.errors import RulecraftError
from rulecraft.exporters import sympy_parts as parts
from rulecraft.exporters.lowering import Branches, Comparison, Membership, NullTest, Test, lower
from rulecraft.exporters.sympy.lambdify import Expression
from rulecraft.exporters.sympy_parts import constant
from rulecraft.model.arithmetic import Arithmetic
from rulecraft.model.cells import integer_name, reader_arguments, reader_for
from rulecraft.model.forest import Model, require_model, scores_of
from rulecraft.model.outputs import Computed, Output, OutputName, Probability, output_named
from rulecraft.model.schema import TEMPORAL_KINDS, Column, Label, microseconds
from rulecraft.model.simplify import simplified
from rulecraft.model.spellings import holds_text, missing_numbers
from rulecraft.model.tree import Tree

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


def to_sympy(
    model: Model, output: OutputName = "prediction", label: Label | None = None
) -> Expression:
    """The prediction, the probability of `label` or the rule id, for `subs` and `lambdify`.

    A tree is a Piecewise over `Symbol(column name)`; a forest is a function of its trees.
    """
    wanted = output_named(model, output, label)
    small = simplified(model, wanted)
    subjects = {column.name: _subject(column) for column in small.tested_columns}

    def piecewise(tree: Tree, giving: Output) -> Expression:
        return _piecewise(lower(tree, giving), subjects)

    if isinstance(small, Tree):
        return piecewise(small, wanted)
    if not isinstance(wanted, Computed):
        return parts.RuleIds(*(piecewise(tree, wanted) for tree in small.trees))
    scores = scores_of(small, lambda i, k: piecewise(small.trees[i], Probability(k)), _FLOAT64)
    return wanted.of_scores(small, scores, _FLOAT64)[0]


def sympy_row(model: Model, row: Mapping[Any, Any]) -> dict[Any, Any]:
    """The value of each tested column's Symbol, checked and ready to substitute."""
    require_model(model)
    return {Symbol(column.name): _value(column, row) for column in model.tested_columns}


def _value(column: Column, row: Mapping[Any, Any]) -> object:
    name, number = column.name, integer_name(column.name)
    if name not in row and (number is None or number not in row):
        raise RulecraftError(f"The model tests column {name!r}, which the row lacks.")
    value = parts.read(
        reader_for(column), name, row[name if name in row else number], *reader_arguments(column)
    )
    if value is None:
        return math.nan
    if column.kind == "zoned":
        return parts.Constant(value.replace(tzinfo=UTC))
    return parts.Constant(value) if isinstance(value, str | date) else value


def _piecewise(branches: Branches, subjects: Mapping[str, Expression]) -> Expression:
    last = constant(branches.answer)
    pairs = [
        (_piecewise(then, subjects), _test(test, subjects[test.column.name]))
        for test, then in branches.cases
    ]
    return parts.Piecewise(*pairs, (last, True)) if pairs else last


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
