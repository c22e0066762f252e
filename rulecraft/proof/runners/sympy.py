"""Running sympy expressions, through `lambdify`. `subs` would take a second for a few rows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sympy

from rulecraft.errors import RulecraftError
from rulecraft.exporters.sympy.expression import sympy_row, to_sympy
from rulecraft.model.forest import Model
from rulecraft.model.outputs import Output, RuleId
from rulecraft.proof.comparison import Answers, RowBatches, Run
from rulecraft.proof.runners.python import Raised, attempt, records, values_of

# By what each gives. The rule ids of a forest are all in one.
Expressions = Mapping[Output, Any]


def exported(model: Model, outputs: Sequence[Output]) -> Expressions:
    ids = to_sympy(model, RuleId.name) if RuleId in map(type, outputs) else None
    return {
        each: ids if isinstance(each, RuleId) else to_sympy(model, each.name, each.subject(model))
        for each in outputs
    }


def in_sympy(model: Model, expressions: Expressions, batches: RowBatches) -> Run:
    symbols = [sympy.Symbol(column.name) for column in model.tested_columns]
    distinct = {id(expression): expression for expression in expressions.values()}
    functions = {key: _as_function(symbols, expression) for key, expression in distinct.items()}
    for batch in batches():
        rows = [list(sympy_row(model, row).values()) for row in records(model, batch.rows)]
        results = {key: [attempt(f, *row) for row in rows] for key, f in functions.items()}
        found = {output: results[id(expression)] for output, expression in expressions.items()}
        yield Answers(
            batch,
            {o: values_of(model, o, v) if isinstance(o, RuleId) else v for o, v in found.items()},
        )


def _as_function(symbols: Sequence[Any], expression: Any) -> Callable[..., object]:
    if not isinstance(expression, sympy.Basic):
        raise RulecraftError(f"`expression` is a {type(expression).__name__}, not a sympy one.")
    # A column's name could clash with another's, or with a function's, in the generated code.
    stand_ins = {symbol: sympy.Dummy() for symbol in symbols}
    arguments, renamed = list(stand_ins.values()), expression.xreplace(stand_ins)
    function = attempt(lambda: sympy.lambdify(arguments, renamed, "math", docstring_limit=0))
    if isinstance(function, Raised):
        raise RulecraftError(f"sympy cannot compile the expression: {function.reason}.")
    return function  # type: ignore[no-any-return]
