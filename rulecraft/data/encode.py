"""One column of numpy or Python values as a Series."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from rulecraft.data.table import Series, recode
from rulecraft.errors import RulecraftError
from rulecraft.model.schema import Category, Column, Kind, microseconds
from rulecraft.support.arrays import Array

# Known by name, so that pandas need not be imported.
_MISSING_TYPES = {"NoneType", "NAType", "NaTType", "MaskedConstant"}
_SMALL_SPAN = 100
_MANY_ROWS = 10_000
_TIME_SPAN = microseconds(datetime.min), microseconds(datetime.max)


def from_array(name: str, array: Array, as_category: bool) -> Series:
    """A one-dimensional array. Numbers are not copied."""
    if isinstance(array, np.ma.MaskedArray):
        return from_values(name, array.tolist(), as_category)
    if array.dtype.kind == "M":
        whole_days = np.datetime_data(array.dtype)[0] in ("Y", "M", "W", "D")
        return from_instants(name, array, "date" if whole_days else "timestamp")
    if array.dtype.kind == "b":
        return Series(Column(name, "boolean"), array.view(np.uint8))
    if array.dtype.kind == "O" and (shared := _from_shared_objects(name, array, as_category)):
        return shared
    if array.dtype.kind not in "iuf":
        return from_values(
            name, list(array) if array.dtype.kind == "m" else array.tolist(), as_category
        )
    are_codes = as_category and array.dtype.kind != "f" and len(array)
    if are_codes and (span := int(array.max()) - (low := int(array.min()))) < _SMALL_SPAN:
        # Counting is many times quicker than sorting.
        offsets = (array - low).astype(np.intp, copy=False)
        used = np.bincount(offsets, minlength=span + 1).tolist()
        return from_codes(name, offsets, [low + i if n else None for i, n in enumerate(used)])
    if as_category:
        distinct, codes = np.unique(array, return_inverse=True)
        return from_codes(name, codes, distinct.tolist())
    return Series(Column(name, "number"), array)


def _from_shared_objects(name: str, array: Array, as_category: bool) -> Series | None:
    """Loaders give equal cells the same object, so a long column is read by its few addresses."""
    if len(array) < _MANY_ROWS:
        return None
    from rulecraft.support.distinct import numbered

    addresses = np.frombuffer(array.tobytes(), np.intp).astype(np.int64, copy=False)
    with suppress(RulecraftError):  # reading every row gives the error its row numbers
        if found := numbered(addresses, len(array) // 8):
            numbers, firsts = found
            return from_values(name, array[firsts].tolist(), as_category).take(numbers)
    return None


def from_instants(name: str, instants: Array, kind: Kind) -> Series:
    """A datetime64 array, floored to microseconds."""
    ticks = instants.astype("datetime64[us]").view(np.int64)
    present = ~np.isnat(instants)
    if (present & ((ticks < _TIME_SPAN[0]) | (ticks > _TIME_SPAN[1]))).any():
        raise RulecraftError(f"Column {name!r} has a date outside the years 1 to 9999. Correct it.")
    values = ticks.astype(np.float64)
    # Far from 1970 a float skips some microseconds. Rounding up keeps each side of any threshold.
    np.nextafter(values, np.inf, out=values, where=present & (values.astype(np.int64) < ticks))
    values[~present] = np.nan
    return Series(Column(name, kind), values)


def from_codes(name: str, codes: Array, levels: Sequence[Any], ordered: bool = False) -> Series:
    """Positions in a list of levels, with NaN or -1 for missing. A level may be missing too."""
    plain = [_plain_category(level) for level in levels]
    categories = [level for level in dict.fromkeys(plain) if level is not None]
    types = set(map(type, plain)) - {type(None)}
    if types == {bool}:
        return Series(Column(name, "boolean"), recode(codes, np.array(plain, dtype=np.float64)))
    if types == {int, float}:
        categories = [float(category) for category in categories]
    elif len(types) > 1:
        raise _mixture(name, levels)
    listed = categories if ordered else sorted(categories)
    column = Column(name, "ordered" if ordered else "category", listed)
    new_codes = [np.nan if level is None else column.codes[level] for level in plain]
    return Series(column, recode(codes, new_codes))


def from_values(name: str, values: Sequence[Any], as_category: bool) -> Series:
    """Python objects: all text, booleans, numbers or instants, apart from the missing ones."""
    types = set(map(type, values))
    families = {_family(each) for each in types} - {"missing"}
    if len(families) > 1 or type(np.ma.masked) in types:
        # NaN is the usual gap in a column of any type, and a masked value cannot be hashed.
        values = [None if is_missing(value) else value for value in values]
        types = set(map(type, values))
        families = {_family(each) for each in types} - {"missing"}
    if len(families) > 1 or "other" in families:
        raise _mixture(name, values)
    if families == {"instant"}:
        return _from_python_instants(name, values)
    if families - {"number"} or as_category:
        codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
        array = np.fromiter(map(codes.__getitem__, values), np.intp, len(values))
        return from_codes(name, array, list(codes))
    try:
        if types <= {int, np.int64}:
            return Series(Column(name, "number"), np.array(values, dtype=np.int64))
    except OverflowError:
        pass  # then they are read as the floats that every rule compares
    if not types <= {int, float, type(None)}:
        values = [None if is_missing(value) else value for value in values]
    try:
        return Series(Column(name, "number"), np.array(values, dtype=np.float64))
    except OverflowError as error:
        raise RulecraftError(f"Column {name!r} has a number too large for a float.") from error


def _from_python_instants(name: str, values: Sequence[Any]) -> Series:
    if all(isinstance(value, np.datetime64) or is_missing(value) for value in values):
        instants = [value if isinstance(value, np.datetime64) else None for value in values]
        return from_array(name, np.array(instants, dtype="datetime64"), as_category=False)
    plain = [
        v.astype("datetime64[us]").item() if isinstance(v, np.datetime64) else v for v in values
    ]
    present = [value for value in plain if not is_missing(value)]
    zones = {getattr(value, "tzinfo", None) is not None for value in present}
    if len(zones) > 1:
        raise RulecraftError(
            f"Column {name!r} mixes times that have a zone with times that have none. "
            "Give a zone to all or to none."
        )
    timed = any(isinstance(value, datetime) for value in present)
    kind: Kind = "zoned" if True in zones else "timestamp" if timed else "date"
    ticks = ["NaT" if is_missing(value) else microseconds(value) for value in plain]
    return from_instants(name, np.array(ticks, dtype="datetime64[us]"), kind)


def _family(kind: type) -> str:
    if kind.__name__ in _MISSING_TYPES:
        return "missing"
    if issubclass(kind, str):
        return "text"
    if issubclass(kind, bool | np.bool_):
        return "boolean"
    if issubclass(kind, date | np.datetime64):
        return "instant"
    is_number = issubclass(kind, Real | Decimal) and not issubclass(kind, np.timedelta64)
    return "number" if is_number else "other"


def is_missing(value: Any) -> bool:
    family = _family(type(value))
    return family == "missing" or (family != "other" and bool(value != value))


def _plain_category(level: Any) -> Category | None:
    if type(level) is str:
        return level
    if is_missing(level):
        return None
    match _family(type(level)):
        case "boolean":
            return bool(level)
        case "number":
            return int(level) if isinstance(level, Integral) else float(level)
        case "text":
            return str.__str__(level)
        case _:  # such as the intervals of pandas.cut
            return str(level)


class MixedTypes(RulecraftError):
    """A column holds text among numbers, or the like."""


def as_texts(values: Iterable[Any]) -> list[str | None]:
    """Each value in Python's spelling, which loses nothing."""
    plain = (_plain_category(int(v) if isinstance(v, bool) else v) for v in values)
    return [None if value is None else str(value) for value in plain]


def _mixture(name: str, values: Sequence[Any]) -> RulecraftError:
    first_of: dict[str, tuple[int, Any]] = {}
    for row, value in enumerate(values):
        if not is_missing(value):
            first_of.setdefault(_family(type(value)), (row, value))
    if "other" in first_of:
        kind = type(first_of["other"][1]).__name__
        return RulecraftError(
            f"Column {name!r} holds values of type {kind}, which rules cannot test. "
            "Convert it to numbers, text, booleans or dates, or leave it out."
        )
    examples = " and ".join(f"{value!r:.60} (row {row + 1})" for row, value in first_of.values())
    return MixedTypes(f"Column {name!r} mixes types, such as {examples}. Convert it to one type.")
