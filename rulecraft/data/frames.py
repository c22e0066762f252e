"""pandas, Polars and Arrow data, through narwhals."""

from typing import Any

import narwhals as nw
import numpy as np

from rulecraft.data.encode import from_array, from_codes, from_instants, from_values
from rulecraft.data.table import Series
from rulecraft.model.schema import Column


def is_series(values: object) -> bool:
    return bool(nw.dependencies.is_into_series(values))


def native_columns(data: object) -> tuple[list[object], int, Any] | None:
    """A frame's column names, row count and a native frame to index by name; None for no frame."""
    if nw.dependencies.is_pandas_dataframe(data):
        return list(data.columns), len(data), data
    if (arrow := nw.dependencies.get_pyarrow()) and isinstance(
        data, arrow.Table | arrow.RecordBatch
    ):
        return list(data.column_names), len(data), data
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return None
    return list(frame.columns), len(frame), frame.to_native()


def from_series(name: str, native: Any, as_category: bool) -> Series:
    """One column of a frame."""
    if isinstance(getattr(native, "dtype", None), np.dtype):
        return from_array(name, np.asarray(native), as_category)
    series = nw.from_native(native, series_only=True)
    dtype = series.dtype
    if isinstance(dtype, nw.String | nw.Categorical | nw.Enum):
        return _from_categories(name, series)
    if isinstance(dtype, nw.Datetime):
        zoned = dtype.time_zone is not None
        naive = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None) if zoned else series
        return from_instants(name, naive.to_numpy(), "zoned" if zoned else "timestamp")
    if isinstance(dtype, nw.Date):
        return from_instants(name, series.cast(nw.Datetime("us")).to_numpy(), "date")
    if isinstance(dtype, nw.Boolean):
        return Series(Column(name, "boolean"), series.cast(nw.Float64).to_numpy())
    # Integers with gaps become floats in numpy, which would blur large category codes.
    if dtype.is_float() or (dtype.is_integer() and not (as_category and series.null_count())):
        return from_array(name, series.to_numpy(), as_category)
    return from_values(name, series.to_list(), as_category)


def _from_categories(name: str, series: nw.Series[Any]) -> Series:
    """narwhals has no call that gives codes, and each library's own is many times the quickest."""
    native = series.to_native()
    if series.implementation.is_polars():
        ordered = isinstance(series.dtype, nw.Enum)
        if not ordered:
            text = series.cast(nw.String)
            native = text.cast(nw.Enum(text.unique().drop_nulls().to_list())).to_native()
        return from_codes(
            name, native.to_physical().to_numpy(), native.dtype.categories.to_list(), ordered
        )
    if series.implementation.is_pyarrow():
        coded = native.dictionary_encode().unify_dictionaries().combine_chunks()
        codes = coded.indices.to_numpy(zero_copy_only=False)
        return from_codes(name, codes, coded.dictionary.to_pylist(), coded.type.ordered)
    if getattr(native.dtype, "ordered", False):
        return from_codes(name, native.cat.codes.to_numpy(), list(native.cat.categories), True)
    codes, levels = native.factorize()
    return from_codes(name, codes, levels.tolist())
