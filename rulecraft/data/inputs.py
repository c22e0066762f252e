"""Whatever a user passes as data, as a Table."""

import os
from collections.abc import Callable, Mapping, Sequence, Sized
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from toolz import concat

from rulecraft.data.encode import MixedTypes, as_texts, from_array, from_values
from rulecraft.data.table import Series, Table, distinct_names
from rulecraft.errors import RulecraftError
from rulecraft.model.schema import CATEGORY_KINDS, Column
from rulecraft.model.spellings import holds_text
from rulecraft.support.arrays import Array


def as_table(data: object, empty_rows: Literal["skip", "keep"] = "skip") -> Table:
    """A frame, a dict of columns, a list of dicts, a 2-D array or a file's path, as a Table."""
    match data:
        case Table():
            return data
        case np.ndarray():
            return _from_array(data)
        case str() | os.PathLike():
            from rulecraft.data.files.reading import read_table

            return read_table(data, empty_rows=empty_rows)
        case Mapping():
            return _from_columns(data)
        case list() | tuple() if all(isinstance(row, Mapping) for row in data):
            names = list(dict.fromkeys(concat(data)))
            return _table(names, len(data), lambda name: [row.get(name) for row in data])
        case list() | tuple():
            return _from_array(np.array(data, dtype=object))
    from rulecraft.data.frames import native_columns

    if frame := native_columns(data):
        names, n_rows, native = frame
        return _table(names, n_rows, native.__getitem__)
    if reason := getattr(data, "why_not_in_memory", None):  # a database_table
        raise RulecraftError(reason)
    raise RulecraftError(
        f"Cannot read a {type(data).__name__} as a table. Pass a pandas, Polars or Arrow frame, "
        "a dict of columns, a list of dicts, a 2-D array or a file's path."
    )


def as_series(name: str, values: Any, like: Column | None = None) -> Series:
    """A list, an array or a frame's column, as a Series."""
    as_category = like is not None and like.kind in CATEGORY_KINDS
    if isinstance(values, list | tuple | range):
        return from_values(name, values, as_category)
    if isinstance(values, np.ndarray):
        if values.ndim != 1:
            raise RulecraftError(
                f"{name!r} must be one column, not an array of shape {values.shape}."
            )
        return from_array(name, values, as_category)
    from rulecraft.data.frames import from_series, is_series

    if is_series(values):
        return from_series(name, values, as_category)
    if hasattr(values, "to_pylist"):  # a bare Arrow array
        return as_series(name, __import__("pyarrow").chunked_array([values]), like)
    if hasattr(values, "isna") and getattr(values, "ndim", 0) == 1:  # a bare pandas array or index
        return as_series(name, __import__("pandas").Series(values), like)
    raise RulecraftError(
        f"{name!r} must be a list, an array or a series, not {type(values).__name__}."
    )


def _table(keys: Sequence[Any], n_rows: int, fetch: Callable[[Any], object]) -> Table:
    names = distinct_names(keys)
    key_of = dict(zip(names, keys, strict=True))

    def read(name: str, like: Column | None) -> Series:
        values: Any = fetch(key_of[name])
        try:
            return as_series(name, values, like)
        except MixedTypes:
            # SQLite leaves `NA` or an empty cell as text among the numbers of a column.
            if like is None or holds_text(like) or like == Column(name, "category"):
                raise
            return as_series(name, as_texts(values), like)

    return Table(names, n_rows, read, concurrent=True)


def _from_columns(columns: Mapping[Any, Any]) -> Table:
    for name, values in columns.items():
        if isinstance(values, str | bytes) or not isinstance(values, Sized):
            raise RulecraftError(
                f"Column {name!r} is a single value. A dict holds a list for each column; "
                "to pass one row, put it in a list: [row]."
            )
    name_by_length = {len(values): name for name, values in columns.items()}
    if len(name_by_length) > 1:
        lengths = ", ".join(f"{name!r} has {length:,}" for length, name in name_by_length.items())
        raise RulecraftError(f"The columns must have the same number of rows, but {lengths}.")
    return _table(list(columns), next(iter(name_by_length), 0), columns.__getitem__)


def _from_array(array: Array) -> Table:
    if array.dtype.names and array.ndim == 1:
        return _table(array.dtype.names, len(array), array.__getitem__)
    if array.ndim != 2:
        raise RulecraftError(
            f"An array needs rows and columns, all rows equally long, not the shape {array.shape}. "
            "Use reshape(-1, 1) for one column or reshape(1, -1) for one row."
        )
    masked = isinstance(array, np.ma.MaskedArray)
    plain = array if masked else np.asarray(array)
    names, matrix = array_column_names(array.shape[1]), plain.dtype.kind in "iuf" and not masked

    def read(name: str, like: Column | None) -> Series:
        return as_series(name, plain[:, int(name[1:])], like)

    return Table(names, len(array), read, plain if matrix else None)


@lru_cache(maxsize=8)
def array_column_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{i}" for i in range(count))
