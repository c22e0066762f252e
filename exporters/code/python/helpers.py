"""The functions that exported Python carries, each copied only into the modules that need it.

They may use only what IMPORTS lists, and must be formatted alike at 88 and at 100 columns.
"""

import re
from collections.abc import Callable, Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from math import exp, isnan, nan
from numbers import Integral, Real
from operator import ne
from typing import Any

from rulecraft.model.arithmetic import EXP_LIMIT
from rulecraft.model.schema import Column

IMPORTS = {
    "collections.abc": ("Mapping",),
    "datetime": ("date", "datetime", "timedelta"),
    "decimal": ("Decimal",),
    "math": ("exp", "isnan", "nan"),
    "numbers": ("Integral", "Real"),
    "operator": ("ne",),
    "typing": ("Any",),
}

Row = Mapping[Any, Any]
Reader = Callable[[Row, str | int], Any]

_BIN = re.compile(r"[(\[].+, .+[)\]]")
_WHOLE_BIN = re.compile(r"[(\[]-?\d+, -?\d+[)\]]")


def reader_for(column: Column) -> Reader:
    """The function that takes this column's value from a row, as rules compare it."""
    match column.kind, column.categories:
        case "number", _:
            return _number
        case "boolean", _:
            return _boolean
        case "date" | "timestamp", _:
            return _time
        case "zoned", _:
            return _utc_time
        case _, (str(first), *_) if _WHOLE_BIN.fullmatch(first):
            return _whole_bin
        case _, (str(first), *_):
            return _bin if _BIN.fullmatch(first) else _text
        case _:
            return _code if column.categories else _text


def integer_name(name: str) -> int | None:
    """The integer that a column with this name may have had as its name, in a frame."""
    digits = name.removeprefix("-")
    whole = digits.isascii() and digits.isdigit() and len(digits) < 20 and str(int(name)) == name
    return int(name) if whole else None


def _number(row: Row, column: str | int) -> float:
    """A float, or NaN if missing: NaN fails both `<=` and `>`."""
    value = row[column]
    if type(value) is float:
        return value
    if type(value) is int or isinstance(value, float):
        return float(value)
    if _is_missing(value):
        return nan
    kind = type(value).__name__  # by name, so that numpy need not be imported
    numeric = isinstance(value, (Real, Decimal)) or kind in {"bool", "bool_"}
    if numeric and kind != "timedelta64":
        return float(value)
    raise TypeError(f"Column {column!r} must be a number, not {value!r}.")


def _code(row: Row, column: str | int) -> float | None:
    """A number that stands for a category, or None if missing."""
    value = row[column]
    if isinstance(value, Integral) and type(value).__name__ != "timedelta64":
        return int(value)
    number = _number(row, column)
    return None if isnan(number) else number


def _boolean(row: Row, column: str | int) -> bool | None:
    """True or False, also for 1 or 0, or None if missing."""
    value = row[column]
    if type(value) is bool:
        return value
    if _is_missing(value):
        return None
    if value in {0, 1}:
        return bool(_number(row, column))
    raise TypeError(f"Column {column!r} must be true or false, not {value!r}.")


def _text(row: Row, column: str | int) -> str | None:
    """Text, or None if missing."""
    value = row[column]
    if isinstance(value, str):
        return value
    if _is_missing(value):
        return None
    raise TypeError(f"Column {column!r} must be text, not {value!r}.")


def _bin(row: Row, column: str | int) -> str | None:
    """Text, also for an interval from `pandas.cut`, or None if missing."""
    if type(row[column]).__name__ == "Interval":
        return str(row[column])
    return _text(row, column)


def _whole_bin(row: Row, column: str | int) -> str | None:
    """Text, also for an interval from `pandas.cut`, or None if missing."""
    if type(row[column]).__name__ == "Interval":
        # pandas turns the ends into floats if the column has a missing value.
        text = str(row[column]).replace(".0,", ",")
        return text[:-1].removesuffix(".0") + text[-1]
    return _text(row, column)


def _time(row: Row, column: str | int) -> datetime | None:
    """A time floored to microseconds, a date's midnight, or None if missing."""
    value = row[column]
    if _is_missing(value):
        return None
    if type(value).__name__ == "datetime64":
        value = value.astype("datetime64[us]").item()
    if not isinstance(value, date) or getattr(value, "tzinfo", None) is not None:
        raise TypeError(f"Column {column!r} must be a date with no zone: {value!r}.")
    if isinstance(value, datetime):
        return datetime.combine(value.date(), value.time())
    return datetime(value.year, value.month, value.day)


def _utc_time(row: Row, column: str | int) -> datetime | None:
    """The time in UTC, floored to microseconds, or None if missing."""
    value = row[column]
    if _is_missing(value):
        return None
    if not isinstance(value, datetime) or value.tzinfo is None:
        raise TypeError(f"Column {column!r} must be a time with a zone: {value!r}.")
    offset = value.utcoffset() or timedelta()
    return datetime.combine(value.date(), value.time()) - offset


def _is_missing(value: Any) -> bool:
    """True for None, pandas' NA, a masked value, and NaN or NaT of any library."""
    if value is None or type(value).__name__ in {"NAType", "MaskedConstant"}:
        return True
    return bool(ne(value, value))


def _add(*terms: float) -> float:
    """Add from left to right. How `sum` rounds depends on the version of Python."""
    total = terms[0]
    for term in terms[1:]:
        total += term
    return total


def _exp(power: float) -> float:
    return exp(min(max(power, -EXP_LIMIT), EXP_LIMIT))


HELPERS = (
    _number,
    _code,
    _boolean,
    _text,
    _bin,
    _whole_bin,
    _time,
    _utc_time,
    _is_missing,
    _add,
    _exp,
)
is_missing = _is_missing
