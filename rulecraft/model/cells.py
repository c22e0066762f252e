"""One cell, however it was loaded, as the value that rules compare.

`predict` and sympy call these readers, and exported Python carries their source. So they keep to
the standard library, and must be formatted alike at 88 and at 100 columns.
"""

import re
from collections.abc import Callable, Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from math import isnan, nan
from numbers import Integral, Real
from operator import ne
from typing import Any

from rulecraft.model.schema import CATEGORY_KINDS, Column
from rulecraft.model.spellings import ambiguous, holds_text, loaded_as, missing_numbers

Row = Mapping[Any, Any]
Reader = Callable[..., Any]

_BIN = re.compile(r"[(\[].+, .+[)\]]")
_WHOLE_BIN = re.compile(r"[(\[]-?\d+, -?\d+[)\]]")


def reader_for(column: Column) -> Reader:
    """The function that takes this column's value from a row, given its `reader_arguments`."""
    match column.kind, column.categories:
        case "number", _:
            return _comma_number if column.notation.decimal == "," else _number
        case "boolean", _:
            return _boolean
        case "date" | "timestamp", _:
            return _time
        case "zoned", _:
            return _utc_time
        case _, (str(first), *_) if _WHOLE_BIN.fullmatch(first):
            return _whole_bin
        case _, (str(first), *_) if _BIN.fullmatch(first):
            return _bin
        case _, (str(), *_) if _takes_other_types(column):
            return _yes_or_no if loaded_as(column) is bool else _digits
        case _:
            return _text if holds_text(column) or not column.categories else _code


def reader_arguments(column: Column) -> tuple[tuple[str | float, ...], ...]:
    """What else stands for a missing value. Among text, the tests themselves list that."""
    if holds_text(column) or (column.kind in CATEGORY_KINDS and not column.categories):
        return ()
    texts = dict.fromkeys(filter(None, map(str.strip, column.missing)))
    return ((*texts, *missing_numbers(column)),) if texts else ()


def _takes_other_types(column: Column) -> bool:
    """A model in format 1 knows no spellings, not even that empty text is a gap."""
    spelled = column.missing or "" in column.codes
    if not spelled or loaded_as(column) is str or ambiguous(column):
        return False
    return not column.open_ended or bool(column.spellings)


def truth(text: str) -> bool | None:
    """The boolean that a text spells, if any."""
    try:
        return _boolean({"": text}, "")
    except TypeError:
        return None


def integer_name(name: str) -> int | None:
    """The integer that a column with this name may have had as its name, in a frame."""
    digits = name.removeprefix("-")
    whole = digits.isascii() and digits.isdigit() and len(digits) < 20 and str(int(name)) == name
    return int(name) if whole else None


def _number(row: Row, column: str | int, gaps: tuple[object, ...] = ()) -> float:
    """A float, or NaN if missing: NaN fails both `<=` and `>`."""
    value = row[column]
    if type(value) is float or type(value) is int:
        return nan if value in gaps else float(value)
    if _is_missing(value, ("", *gaps)):
        return nan
    kind = type(value).__name__  # by name, so that numpy need not be imported
    numeric = isinstance(value, (Real, Decimal, str)) or kind in {"bool", "bool_"}
    try:
        number = float(value if numeric and kind != "timedelta64" else "")
    except ValueError:
        raise TypeError(f"Column {column!r} must be a number, not {value!r}.") from None
    return nan if number in gaps else number


def _comma_number(row: Row, column: str | int, gaps: tuple[object, ...] = ()) -> float:
    """A number that training read with a decimal comma, so `1.200` is in doubt."""
    value = row[column]
    if isinstance(value, str) and "." in value and value.strip() not in gaps:
        raise TypeError(f"Column {column!r} must be a number, not {value!r}.")
    return _number(row, column, gaps)


def _code(row: Row, column: str | int, gaps: tuple[object, ...] = ()) -> float | None:
    """A number that stands for a category, or None if missing."""
    value = row[column]
    if isinstance(value, str) and value.strip().removeprefix("-").isdecimal():
        value = int(value)
    if isinstance(value, Integral) and type(value).__name__ != "timedelta64":
        return None if value in gaps else int(value)
    number = _number(row, column, gaps)
    return None if isnan(number) else number


def _boolean(row: Row, column: str | int, gaps: tuple[object, ...] = ()) -> bool | None:
    """True or False, also for 1 or 0 and for yes or no, or None if missing."""
    value = row[column]
    if type(value) is bool:
        return value
    if _is_missing(value, ("", *gaps)):
        return None
    word = value.strip().lower() if isinstance(value, str) else value
    if type(value).__name__ == "timedelta64":  # in numpy 2.0, one day hashes as 1
        word = None
    if word in {1, "1", "1.0", "true", "t", "yes", "y"}:
        return True
    if word in {0, "0", "0.0", "false", "f", "no", "n"}:
        return False
    raise TypeError(f"Column {column!r} must be true or false, not {value!r}.")


def _text(row: Row, column: str | int) -> str | None:
    """Text, or None if missing."""
    value = row[column]
    if isinstance(value, str):
        return value
    if _is_missing(value):
        return None
    raise TypeError(f"Column {column!r} must be text, not {value!r}.")


def _yes_or_no(row: Row, column: str | int) -> str | None:
    """Text, with "true" or "false" for a boolean, or None if missing."""
    if isinstance(row[column], str) or _is_missing(row[column]):
        return _text(row, column)
    return str(_boolean(row, column)).lower()


def _digits(row: Row, column: str | int) -> str | None:
    """Text, also for a code that was loaded as a number, or None if missing."""
    if isinstance(row[column], str) or _is_missing(row[column]):
        return _text(row, column)
    return str(_code(row, column)).removesuffix(".0")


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


def _time(
    row: Row,
    column: str | int,
    gaps: tuple[object, ...] = (),
) -> datetime | None:
    """A time floored to microseconds, a date's midnight, or None if missing."""
    if _is_missing(row[column], ("", *gaps)):
        return None
    value = _from_iso(row[column])
    if type(value).__name__ == "datetime64":
        value = value.astype("datetime64[us]").item()
    if not isinstance(value, date) or getattr(value, "tzinfo", None) is not None:
        raise TypeError(f"Column {column!r} must be a date with no zone: {value!r}.")
    if isinstance(value, datetime):
        return datetime.combine(value.date(), value.time())
    return datetime(value.year, value.month, value.day)


def _utc_time(
    row: Row,
    column: str | int,
    gaps: tuple[object, ...] = (),
) -> datetime | None:
    """The time in UTC, floored to microseconds, or None if missing."""
    if _is_missing(row[column], ("", *gaps)):
        return None
    value = _from_iso(row[column])
    if not isinstance(value, datetime) or value.tzinfo is None:
        raise TypeError(f"Column {column!r} must be a time with a zone: {value!r}.")
    offset = value.utcoffset() or timedelta()
    return datetime.combine(value.date(), value.time()) - offset


def _from_iso(value: Any) -> Any:
    """ISO 8601 text as a time. Anything else is left as it is."""
    if not (isinstance(value, str) and "-" in value):
        return value
    try:
        return datetime.fromisoformat(value.strip())
    except ValueError:
        return value


def _is_missing(value: Any, gaps: tuple[object, ...] = ()) -> bool:
    """True for None, pandas' NA, a masked value, NaN or NaT, and any of the gaps."""
    if isinstance(value, str):
        return value.strip() in gaps
    if value is None or type(value).__name__ in {"NAType", "MaskedConstant"}:
        return True
    return bool(ne(value, value)) or (isinstance(value, Real) and value in gaps)


READERS = (
    *(_number, _comma_number, _code, _boolean, _text, _yes_or_no, _digits, _bin, _whole_bin),
    *(_time, _utc_time, _from_iso, _is_missing),
)
is_missing = _is_missing
