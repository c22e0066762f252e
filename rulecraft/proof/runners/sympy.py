"""Running sympy expressions, through `lambdify`. `subs` would take a second for a few rows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sympy

from rulecraft.errors import RulecraftError
from rulecraft.exporters.sympy.expression import sympy_row, to_sympy
from rulecraft.exporters.sympy.plain import symbol
from rulecraft.model.forest import Model
from rulecraft.model.outputs import Output, Prediction, RuleId
from rulecraft.proof.comparison import Answers, RowBatches, Run
from rulecraft.proof.runners.python import NamedRow, Raised, attempt, records, values_of

# By what each gives. The rule ids of a forest are all in one.
type Expressions = Mapping[Output, Any]


def exported(model: Model, outputs: Sequence[Output]) -> Expressions:
    ids = to_sympy(model, RuleId.name) if RuleId in map(type, outputs) else None
    return {
        each: ids if isinstance(each, RuleId) else to_sympy(model, each.name, each.subject(model))
        for each in outputs
    }


def in_sympy(model: Model, expressions: Expressions, batches: RowBatches) -> Run:
    """Run expressions of either form. The plain one skips the rows that have a missing value."""
    plain = all(map(_is_plain, expressions.values()))
    symbols = [symbol(c) if plain else sympy.Symbol(c.name) for c in model.tested_columns]
    distinct = {id(expression): expression for expression in expressions.values()}
    functions = {key: _as_function(symbols, expression) for key, expression in distinct.items()}
    for batch in batches():
        read = [_arguments(model, row, plain) for row in records(model, batch.rows)]
        rows = {i: row for i, row in enumerate(read) if row is not None}
        results = {key: [attempt(f, *row) for row in rows.values()] for key, f in functions.items()}
        found = {o: _decoded(model, o, results[id(e)], e) for o, e in expressions.items()}
        yield Answers(batch.at(list(rows)), found, len(read) - len(rows))


def _is_plain(expression: Any) -> bool:
    symbols = getattr(expression, "free_symbols", ())
    return bool(symbols) and all(each.is_real for each in symbols)


def _arguments(model: Model, row: NamedRow, plain: bool) -> list[Any] | None:
    values = list(sympy_row(model, row).values())
    if not plain:
        return values
    try:
        numbers = sympy_row(model, row, plain=True).values()
    except RulecraftError:  # the row was read above, so a value is missing
        return None
    return [int(each) if each.is_Integer else float(each) for each in numbers]


def _decoded(model: Model, output: Output, results: list[Any], expression: Any) -> list[Any]:
    if isinstance(output, RuleId):
        return values_of(model, output, results)
    is_coded = _is_plain(expression) or isinstance(expression, sympy.Integer)
    if not (is_coded and isinstance(output, Prediction)):
        return results
    texts: dict[float, str] = {
        i: label for i, label in enumerate(model.classes) if isinstance(label, str)
    }
    return [texts.get(each, each) if isinstance(each, int | float) else each for each in results]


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
