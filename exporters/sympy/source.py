"""A Python module that builds a model's sympy expression. Printing one with `str` loses it."""

from collections.abc import Mapping

import sympy

from rulecraft.exporters import sympy_parts as parts
from rulecraft.exporters.code.names import variable_names
from rulecraft.exporters.code.python.text import KEYWORDS, fits, literal
from rulecraft.exporters.code.writer import INDENT
from rulecraft.exporters.sympy.lambdify import Expression

_PARTS, _ISNAN = parts.__name__, "sympy.codegen.cfunctions"


def sympy_source(expression: Expression) -> str:
    """A module that sets `expression`, and a variable for each of its symbols."""
    names = sorted(symbol.name for symbol in expression.free_symbols)
    variables = variable_names(names, (*KEYWORDS, "expression", "isnan", "nan", "true", "false"))
    imports: dict[str, set[str]] = {"sympy": {"Symbol"} if names else set()}
    body = _Speller(variables, imports).spell(expression, "")
    sections = [
        ['"""A sympy expression, exported by rulecraft."""'],
        [
            f"from {home} import {', '.join(sorted(used))}"
            for home, used in sorted(imports.items())
            if used
        ],
        [f"{variables[name]} = Symbol({literal(name)})" for name in names],
        [f"expression = {body}"],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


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
            case sympy.Float():
                return f"{self.name('Double', _PARTS)}({literal(float(expression))})"
            case sympy.Integer():
                return f"{self.name('Integer', 'sympy')}({expression.p})"
            case sympy.Rel():
                left, right = (self.spell(side, indent) for side in expression.args)
                return f"{left} {expression.rel_op} {right}"
            case _ if expression.is_Atom:  # nan, true or false
                return self.name(str(expression).lower(), "sympy")
        arguments = [self.spell(each, indent + INDENT) for each in expression.args]
        line = f"{self.callee(expression)}({', '.join(arguments)})"
        if fits(indent + line) and "\n" not in line:
            return line
        lines = "".join(f"{indent}{INDENT}{argument},\n" for argument in arguments)
        return f"{self.callee(expression)}(\n{lines}{indent})"

    def callee(self, expression: Expression) -> str:
        kind = type(expression)
        if kind.__name__ == "ExprCondPair":
            return ""
        return self.name(
            kind.__name__, kind.__module__ if kind.__module__ in (_PARTS, _ISNAN) else "sympy"
        )

    def name(self, name: str, home: str) -> str:
        self.imports.setdefault(home, set()).add(name)
        return name
