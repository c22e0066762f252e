"""A model as a sympy expression over a Symbol for each column."""

import math
from collections.abc import Callable, Mapping
from datetime import UTC, date
from typing import Any, assert_never

from sympy import And, Gt, Le, Not, Or, Symbol, Tuple, nan
from sympy.codegen.cfunctions import isnan

from rulecraft.errors import RulecraftError
from rulecraft.exporters import sympy_parts as parts
from rulecraft.exporters.ladder import Ladder, Rung, ladder
from rulecraft.exporters.outputs import class_position
from rulecraft.exporters.python_helpers import reader_for
from rulecraft.exporters.python_rules import integer_name
from rulecraft.exporters.sympy_lambdify import Expression
from rulecraft.exporters.sympy_parts import constant
from rulecraft.model.arithmetic import Arithmetic
from rulecraft.model.checks import require_model
from rulecraft.model.conditions import Among, Interval, Missing, Present
from rulecraft.model.forest import Forest, Model, class_merits, scores, values
from rulecraft.model.schema import TEMPORAL_KINDS, Column, Label, Schema, microseconds
from rulecraft.model.simplify import Output, simplify
from rulecraft.model.tree import Tree

_FLOAT64 = Arithmetic[Expression](
    number=lambda number: constant(float(number)),
    add=lambda terms: parts.FloatSum(*terms),
    subtract=parts.FloatDifference,
    multiply=parts.FloatProduct,
    divide=parts.FloatQuotient,
    exp=parts.FloatExp,
    maximum=lambda terms: parts.FloatMax(*terms),
)


def to_sympy(model: Model, output: Output = "prediction", label: Label | None = None) -> Expression:
    """The prediction, the probability of `label` or the rule id, for `subs` and `lambdify`.

    A tree is a Piecewise over `Symbol(column name)`; a forest is a function of its trees.
    """
    position = class_position(model, output, label)
    small = simplify(model, output)
    if isinstance(small, Forest):
        return _forest(small, output, position)
    if output == "rule_id":
        return _tree(small, lambda end: end.rule)
    if output == "probability":
        return _tree(small, lambda end: end.leaf.value[position])
    return _tree(small, lambda end: small.prediction(end.leaf))


def sympy_row(model: Model, row: Mapping[Any, Any]) -> dict[Any, Any]:
    """The value of each tested column's Symbol, checked and ready to substitute."""
    require_model(model)
    return {Symbol(column.name): _value(column, row) for column in model.tested_columns}


def _value(column: Column, row: Mapping[Any, Any]) -> object:
    name, number = column.name, integer_name(column.name)
    if name not in row and (number is None or number not in row):
        raise RulecraftError(f"The model tests column {name!r}, which the row lacks.")
    value = parts.read(reader_for(column), name, row[name if name in row else number])
    if value is None:
        return math.nan
    if column.kind == "zoned":
        return parts.Constant(value.replace(tzinfo=UTC))
    return parts.Constant(value) if isinstance(value, str | date) else value


def _forest(forest: Forest, output: Output, position: int) -> Expression:
    if output == "rule_id":
        return parts.RuleIds(*(_tree(tree, lambda end: end.rule) for tree in forest.trees))
    scored = scores(
        forest, lambda i, k: _tree(forest.trees[i], lambda end: end.leaf.value[k]), _FLOAT64
    )
    if output == "prediction" and forest.classes:
        labels = Tuple(*map(constant, forest.classes))
        return parts.Vote(labels, *class_merits(forest, scored, _FLOAT64))
    return values(forest, scored, _FLOAT64)[position]


def _tree(tree: Tree, answer: Callable[[Ladder], Label]) -> Expression:
    def piecewise(steps: Ladder) -> Expression:
        last = constant(answer(steps))
        pairs = [(piecewise(rung.then), _test(rung, tree.schema)) for rung in steps.rungs]
        return parts.Piecewise(*pairs, (last, True)) if pairs else last

    return piecewise(ladder(tree))


def _test(rung: Rung, schema: Schema) -> Expression:
    condition = rung.condition
    column = schema.column(condition.column)
    subject = _subject(column)
    match condition:
        case Missing():
            return _is_missing(column)
        case Present():
            return Not(_is_missing(column))
        case Interval(_, above, at_most, missing):
            bound = above if at_most is None else at_most
            edge = parts.Moment(microseconds(bound)) if isinstance(bound, date) else constant(bound)
            test = (Gt if at_most is None else Le)(subject, edge, evaluate=False)
            if not rung.may_be_missing:
                return test
            # sympy refuses to compare NaN, so either side needs the guard.
            return Or(isnan(subject), test) if missing else And(Not(isnan(subject)), test)
        case Among(_, listed, missing, excluded):
            inside = excluded is None
            members = list(map(constant, column.in_order(listed if excluded is None else excluded)))
            members += [nan] * (rung.may_be_missing and missing == inside)
            test = parts.OneOf(subject, Tuple(*members))
            return test if inside else Not(test)
        case _:
            assert_never(condition)


def _subject(column: Column) -> Expression:
    symbol = Symbol(column.name)
    if column.kind == "zoned":
        return parts.UtcTime(symbol)
    return parts.Time(symbol) if column.kind in ("date", "timestamp") else symbol


def _is_missing(column: Column) -> Expression:
    if column.kind == "number" or column.kind in TEMPORAL_KINDS:
        return isnan(_subject(column))
    return parts.OneOf(_subject(column), Tuple(nan))
