"""What the parts of an expression share to run under `lambdify`, on single values or on arrays."""

from collections.abc import Callable
from typing import Any

import sympy
from sympy.codegen.cfunctions import isnan

type Expression = Any
type Printer = Any


def for_each_row(function: Callable[..., Any], *columns: Any) -> Any:
    """The function of some single values, or an array of it for each row of some columns."""
    sizes = [len(each) for each in columns if _is_column(each)]
    if not sizes:
        return function(*columns)
    import numpy as np

    full = (each if _is_column(each) else [each] * sizes[0] for each in columns)
    return np.array([function(*row) for row in zip(*full, strict=True)])


def _is_column(values: object) -> bool:
    return isinstance(values, list | tuple) or bool(getattr(values, "shape", ()))


def condition_code(test: Expression, printer: Printer) -> str:
    """A condition for `lambdify` that compares float64s, whatever type of number comes in."""
    arrays = printer.printmethod == "_numpycode"

    def number(operand: Expression) -> str:
        code: str = printer._print(operand)
        if operand.is_Number:
            return code
        if arrays:
            return f"{printer._module_format('numpy.asarray')}({code}, 'd')"
        return f"{code}.__float__()"

    match test:
        case sympy.And() | sympy.Or():
            both, either = (" & ", " | ") if arrays else (" and ", " or ")
            joint = both if isinstance(test, sympy.And) else either
            return f"({joint.join(condition_code(each, printer) for each in test.args)})"
        case sympy.Not():
            inner = condition_code(test.args[0], printer)
            negate = printer._module_format("numpy.logical_not") if arrays else "not "
            return f"({negate}({inner}))"
        case sympy.Rel():
            return f"({number(test.lhs)} {test.rel_op} {number(test.rhs)})"
        case isnan():
            name = printer._module_format("numpy.isnan" if arrays else "math.isnan")
            return f"{name}({number(test.args[0])})"
    return str(printer._print(test))
