"""A Python module that builds a model's sympy expression. Printing one with `str` loses it."""

from collections.abc import Mapping, Sequence

import sympy
from toolz import concat

from rulecraft.exporters import sympy_parts as parts
from rulecraft.exporters.code.names import variable_names
from rulecraft.exporters.code.python.text import KEYWORDS, fits, literal
from rulecraft.exporters.code.writer import INDENT
from rulecraft.exporters.sympy.expression import to_sympy
from rulecraft.exporters.sympy.lambdify import Expression
from rulecraft.exporters.sympy.plain import ALL_DIGITS
from rulecraft.model.forest import Model
from rulecraft.model.outputs import OutputName
from rulecraft.model.schema import Category, Column, Label

_PARTS = parts.__name__
# Names that a module may import, and that no column's variable may take.
_TAKEN = (*KEYWORDS, "expression", "ceiling", "exp", "false", "isnan", "nan", "sign", "true")
_UNITS = {"date": "days", "timestamp": "microseconds", "zoned": "microseconds"}


def sympy_source(
    model: Model, output: OutputName = "prediction", label: Label | None = None, plain: bool = False
) -> str:
    """A module that sets `expression`, and a variable for each of its symbols."""
    expression = to_sympy(model, output, label, plain=plain)
    names = sorted(symbol.name for symbol in expression.free_symbols)
    variables = variable_names(names, _TAKEN)
    imports: dict[str, set[str]] = {"sympy": {"Symbol"} if names else set()}
    body = _Speller(variables, imports).spell(expression, "")

    def declared(name: str) -> list[str]:
        line = f"{variables[name]} = Symbol({literal(name)}{', real=True' * plain})"
        return [*(_legend(model.schema.column(name)) if plain else ()), line]

    coded = plain and output == "prediction"
    scope = " It covers the rows without missing values." * plain
    sections = [
        [f'"""A sympy expression, exported by rulecraft.{scope}"""'],
        [f"# rulecraft model {model.fingerprint}"],
        [
            f"from {home} import {', '.join(sorted(used))}"
            for home, used in sorted(imports.items())
            if used
        ],
        list(concat(map(declared, names))),
        [*(_positions(model.classes) if coded else ()), f"expression = {body}"],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def _legend(column: Column) -> list[str]:
    """Comments that say what the numbers of a plain symbol stand for."""
    if column.kind in _UNITS:
        return [f"# In {_UNITS[column.kind]} since 1970{' in UTC' * (column.kind == 'zoned')}"]
    return _positions(column.categories)


def _positions(values: Sequence[Category]) -> list[str]:
    texts = [f"{i} = {literal(each)}" for i, each in enumerate(values) if isinstance(each, str)]
    line = f"# {', '.join(texts)}"
    return [line] if texts and fits(line) else [f"# {text}" for text in texts]


class _Speller:
    """Writes expressions as calls, and collects the names to import."""

    def __init__(self, variables: Mapping[str, str], imports: dict[str, set[str]]) -> None:
        self.variables, self.imports = variables, imports

    def spell(self, expression: Expression, indent: str) -> str:
        match expression:
            case sympy.Symbol():
                return self.variables[expression.name]
            case parts.Constant(value=str(text)):
                return f"{self.name('Constant', _PARTS)}({literal(text)})"
            case parts.Moment():
                return f"{self.name('Moment', _PARTS)}({expression.p})"
            case parts.Double():
                return f"{self.name('Double', _PARTS)}({literal(float(expression))})"
            case sympy.Float():
                digits = "" if expression == sympy.Float(float(expression)) else f", {ALL_DIGITS}"
                return f"{self.name('Float', 'sympy')}({literal(float(expression))}{digits})"
            case sympy.Integer():
                return f"{self.name('Integer', 'sympy')}({expression.p})"
            case sympy.Rational():
                return f"{self.name('Rational', 'sympy')}({expression.p}, {expression.q})"
            case sympy.Le() | sympy.Gt():
                left, right = (self.spell(side, indent) for side in expression.args)
                return f"{left} {expression.rel_op} {right}"
            case _ if expression.is_Atom:  # nan, true or false
                return self.name(str(expression).lower(), "sympy")
        arguments = [self.spell(each, indent + INDENT) for each in expression.args]
        if isinstance(expression, sympy.sign | sympy.ceiling | sympy.exp | sympy.Pow):
            arguments.append("evaluate=False")  # which would take long, and change nothing
        line = f"{self.callee(expression)}({', '.join(arguments)})"
        if fits(indent + line) and "\n" not in line:
            return line
        lines = "".join(f"{indent}{INDENT}{argument},\n" for argument in arguments)
        return f"{self.callee(expression)}(\n{lines}{indent})"

    def callee(self, expression: Expression) -> str:
        kind = type(expression)
        if kind.__name__ == "ExprCondPair":
            return ""
        short = {sympy.Eq: "Eq", sympy.Ne: "Ne"}.get(kind, kind.__name__)
        return self.name(short, _PARTS if kind.__module__ == _PARTS else "sympy")

    def name(self, name: str, home: str) -> str:
        self.imports.setdefault(home, set()).add(name)
        return name
