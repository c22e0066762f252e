"""What exported expressions need and sympy lacks: text, dates, sets and float64 arithmetic.

Each part evaluates under `subs`, and prints for `lambdify` with math or numpy. A class's `_imp_` is
the function that `lambdify` calls in its place.
"""

# mypy: allow-subclassing-any

import math
from collections.abc import Callable, Mapping
from datetime import date
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, ClassVar, NoReturn

import sympy
from sympy.codegen import cfunctions
from sympy.core.expr import AtomicExpr
from sympy.logic.boolalg import BooleanAtom, BooleanFunction

from rulecraft.errors import RulecraftError
from rulecraft.exporters.latex import latex_value
from rulecraft.exporters.sympy.lambdify import Expression, Printer, condition_code, for_each_row
from rulecraft.model.arithmetic import FLOATS
from rulecraft.model.cells import Reader, is_missing, reader_for
from rulecraft.model.schema import Column, Kind, instant_at, microseconds


def _needs_plain(*_: object, **__: object) -> NoReturn:
    raise RulecraftError(
        "sympy cannot do this with missing values, text or a model's own arithmetic. "
        "Use the form that has only numbers: to_sympy(..., plain=True)."
    )


class _Opaque:
    """A part that sympy's algebra would fail on, or get wrong, with no word of the way out."""

    __slots__ = ()

    to_nnf = _eval_as_set = _eval_simplify = _javascript = _julia = _needs_plain


class isnan(_Opaque, cfunctions.isnan):
    """sympy's printers know a subclass only by this name."""


class Not(_Opaque, sympy.Not):
    """The negation of another part."""


class TakesPlainValues:
    """A `subs` that takes None, text and dates as values. sympy's own would run text as code."""

    __slots__ = ()

    def subs(self: Expression, *arguments: Any, **options: Any) -> Expression:
        pairs = [arguments] if len(arguments) == 2 else arguments[0]
        items = pairs.items() if isinstance(pairs, Mapping | sympy.Dict) else pairs
        exact = [(old, _substitute(self, old, new)) for old, new in items]
        # A plain integer names a column here. sympy would replace the answers that equal it.
        named = [(str(old) if isinstance(old, int) else old, new) for old, new in exact]
        # Values need no `simultaneous`, under which sympy would compare NaN despite its guard.
        symbolic = any(new.free_symbols for _, new in named)
        return sympy.Basic.subs(self, named, **(options if symbolic else {}))


class Constant(TakesPlainValues, AtomicExpr):
    """A piece of text, a date or a time. Text is equal to the same `str`."""

    __slots__ = ("value",)
    is_commutative = True
    # So that comparing it with a number is an error.
    is_extended_real = False

    value: object

    def __new__(cls, value: object) -> Constant:
        constant: Constant = AtomicExpr.__new__(cls)
        constant.value = value
        return constant

    def __getnewargs__(self) -> tuple[object]:
        return (self.value,)

    def _hashable_content(self) -> tuple[str]:
        return (repr(self.value),)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Constant):
            return repr(self.value) == repr(other.value)
        return isinstance(other, str) and isinstance(self.value, str) and self.value == other

    def __hash__(self) -> int:
        return hash(self.value)

    def __str__(self) -> str:
        return str(self.value)

    def _sympystr(self, printer: Printer) -> str:
        return repr(self.value)

    _pythoncode = _numpycode = _sympystr
    _ccode = _javascript = _julia = _needs_plain

    def _sympyrepr(self, printer: Printer) -> str:
        return f"Constant({self.value!r})"

    def _latex(self, printer: Printer) -> str:
        return latex_value(str(self.value))


class Double(TakesPlainValues, sympy.Float):
    """A float64 that prints as its shortest exact decimal. A `Float` prints 15 digits at most."""

    __slots__ = ()

    def _sympystr(self, printer: Printer) -> str:
        return repr(float(self))

    _pythoncode = _numpycode = _javascript = _julia = _sympystr

    def _latex(self, printer: Printer) -> str:
        return latex_value(float(self))


class Moment(sympy.Integer):
    """Microseconds since 1970, shown as a date and time."""

    __slots__ = ()

    def _sympystr(self, printer: Printer) -> str:
        return repr(str(instant_at(self.p, "timestamp")).removesuffix(" 00:00:00"))

    def _latex(self, printer: Printer) -> str:
        return latex_value(instant_at(self.p, "timestamp"))


class Piecewise(TakesPlainValues, sympy.Piecewise):
    """A Piecewise that is left as written. sympy's printers know a subclass only by this name."""

    @classmethod
    def eval(cls, *pairs: Expression) -> Expression:
        # sympy would join the conditions of equal answers, which can take exponential time.
        return pairs[0].expr if pairs[0].cond is sympy.true else None

    def _pythoncode(self, printer: Printer) -> str:
        # Python compiles a chain of `or` of any length, but not a chain of conditionals.
        *tested, last = [(printer._print(expr), test) for expr, test in self.args]
        choices = [f"{condition_code(test, printer)} and ({expr},)" for expr, test in tested]
        return f"({' or '.join([*choices, f'({last[0]},)'])})[0]"

    def _numpycode(self, printer: Printer) -> str:
        # With the last answer as its default, `select` keeps the type of the answers.
        *answers, last = [printer._print(pair.expr) for pair in self.args]
        tests = [condition_code(pair.cond, printer) for pair in self.args[:-1]]
        select = printer._module_format("numpy.select")
        return f"{select}([{', '.join(tests)}], [{', '.join(answers)}], {last})"


class RuleIds(TakesPlainValues, sympy.Tuple):
    """The rule id in each tree of a forest."""


class _Implemented(_Opaque):
    """A function that `_imp_` computes, under `subs` as soon as its arguments are values."""

    _imp_: ClassVar[Callable[..., Any]]
    _ccode = _needs_plain

    @classmethod
    def eval(cls, *arguments: Expression) -> Expression:
        if all(map(_is_value, arguments)):
            return constant(cls._imp_(*map(_plain, arguments)))
        return None

    def _pythoncode(self: Expression, printer: Printer) -> str:
        return f"{type(self).__name__}({', '.join(map(printer._print, self.args))})"

    _numpycode = _pythoncode


class OneOf(_Implemented, BooleanFunction):
    """`OneOf(x, (a, b))` holds if x is a or b. The member `nan` stands for a missing value."""

    @staticmethod
    def _imp_(values: Any, members: tuple[Any, ...]) -> Any:
        listed = {member for member in members if not is_missing(member)}
        takes_missing = len(listed) < len(members)
        if not listed:
            return for_each_row(lambda value: is_missing(_plain(value)), values)
        example = next(iter(listed))
        kind: Kind = "boolean" if isinstance(example, bool) else "category"
        reader = reader_for(Column("", kind, (example,)))

        def test(value: Any) -> bool:
            category = read(reader, "value", value)
            return takes_missing if category is None else category in listed

        return for_each_row(test, values)

    def _pythoncode(self, printer: Printer) -> str:
        members = tuple(None if is_missing(member) else member for member in _plain(self.args[1]))
        return f"OneOf({printer._print(self.args[0])}, {members!r})"

    _numpycode = _pythoncode

    def _latex(self, printer: Printer) -> str:
        members = ", ".join(latex_value(None if m != m else m) for m in _plain(self.args[1]))
        return rf"{printer._print(self.args[0])} \in \{{{members}\}}"


class Time(_Implemented, sympy.Function):
    """A date or a time with no zone, as microseconds since 1970."""

    kind: ClassVar[Kind] = "timestamp"

    @classmethod
    def _imp_(cls, values: Any) -> Any:
        reader = reader_for(Column("", cls.kind))
        return for_each_row(lambda value: _ticks(read(reader, "value", value)), values)


class UtcTime(Time):
    """A time with a zone, as microseconds since 1970 in UTC."""

    kind = "zoned"


class _Respelled(_Implemented, sympy.Function):
    """Text, for a column like the `example`, which a loader may have given another type."""

    example: ClassVar[Column]

    @classmethod
    def reads(cls, column: Column) -> bool:
        return reader_for(column) is reader_for(cls.example)

    @classmethod
    def _imp_(cls, values: Any) -> Any:
        reader = reader_for(cls.example)
        # Every such column takes empty text for a gap, and an array of text cannot hold None.
        return for_each_row(lambda value: read(reader, "value", value) or "", values)


class YesOrNo(_Respelled):
    """Text as it is, and a boolean as "true" or "false"."""

    example = Column("", "category", ("no", "yes"), missing=("",))


class Digits(_Respelled):
    """Text as it is, and a number as its digits."""

    example = Column("", "category", ("0",), missing=("",))


class NullIf(_Implemented, sympy.Function):
    """`NullIf(x, -999)` is x, but NaN where x is one of the codes for a missing value."""

    @staticmethod
    def _imp_(values: Any, *codes: float) -> Any:
        reader = reader_for(Column("", "number"))
        return for_each_row(lambda value: read(reader, "value", value, codes), values)


class Vote(TakesPlainValues, _Implemented, sympy.Function):
    """`Vote(labels, *merits)` is the first label with the largest merit.

    A Piecewise cannot say this: sympy rewrites a Piecewise inside a condition wrongly.
    """

    @staticmethod
    def _imp_(labels: tuple[Any, ...], *merits: Any) -> Any:
        return for_each_row(lambda *row: FLOATS.vote(labels, row), *merits)


class _Float64(TakesPlainValues, _Implemented, sympy.Function):
    """Arithmetic as the model does it. sympy's own reorders terms, which can tip a tie."""


class FloatSum(_Float64):
    _imp_ = staticmethod(lambda *terms: FLOATS.add(terms))


class FloatDifference(_Float64):
    _imp_ = staticmethod(FLOATS.subtract)


class FloatProduct(_Float64):
    _imp_ = staticmethod(FLOATS.multiply)


class FloatQuotient(_Float64):
    _imp_ = staticmethod(FLOATS.divide)


class FloatExp(_Float64):
    _imp_ = staticmethod(lambda power: for_each_row(FLOATS.exp, power))


class FloatMax(_Float64):
    _imp_ = staticmethod(lambda *terms: for_each_row(lambda *row: FLOATS.maximum(row), *terms))


def constant(value: object) -> Expression:
    """A plain value as a sympy one."""
    if isinstance(value, float):
        return Double(value) if math.isfinite(value) else sympy.Float(value)
    return sympy.sympify(value) if isinstance(value, int) else Constant(value)


def read(reader: Reader, name: str, value: object, *arguments: object) -> Any:
    """A value as rules compare it, or an error if it has the wrong type."""
    try:
        return reader({name: _plain(value)}, name, *arguments)
    except (TypeError, OverflowError) as error:
        raise RulecraftError(str(error)) from None


def _substitute(expression: Expression, old: object, new: Any) -> Expression:
    if isinstance(new, sympy.Basic):
        return new
    if is_missing(new):
        return sympy.nan
    if type(new).__name__ in ("bool", "bool_"):
        return sympy.Integer(bool(new))
    if not isinstance(new, Real | Decimal) or type(new).__name__ == "timedelta64":
        return Constant(new)
    # Numbers are compared as float64, but the integer of a category is exact.
    if isinstance(new, Integral) and (
        int(float(new)) == int(new)
        or any(str(each.args[0]) == str(old) for each in expression.atoms(OneOf))
    ):
        return sympy.Integer(int(new))
    return constant(float(new))


def _is_value(expression: Expression) -> bool:
    return bool(
        expression.is_Number or isinstance(expression, Constant | BooleanAtom | sympy.Tuple)
    )


def _plain(value: Any) -> Any:
    """A sympy value as a plain one. Anything else is left as it is."""
    match value:
        case Constant():
            return value.value
        case sympy.Tuple():
            return tuple(map(_plain, value))
        case BooleanAtom():
            return bool(value)
        case sympy.Number():
            return int(value) if value.is_Integer else float(value)
    return value


def _ticks(instant: date | None) -> float:
    if instant is None:
        return math.nan
    # Far from 1970 a float skips some microseconds. Rounding up keeps each side of any threshold.
    ticks = microseconds(instant)
    return float(ticks) if float(ticks) >= ticks else math.nextafter(ticks, math.inf)
