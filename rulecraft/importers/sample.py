"""Some rows of the source's input: the types that they show, and a check of the import on them."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import narwhals as nw
import numpy as np
from attrs import evolve, frozen

from rulecraft.data.frames import native_columns
from rulecraft.data.inputs import array_column_names, as_table
from rulecraft.data.table import Table
from rulecraft.errors import RulecraftError, unknown, warn
from rulecraft.importers.features import (
    FLOAT32,
    FLOAT64,
    Coded,
    Feature,
    Inputs,
    Measured,
    to_float32,
)
from rulecraft.importers.foreign import ForeignModel
from rulecraft.model.forest import Model
from rulecraft.model.schema import CATEGORY_KINDS
from rulecraft.model.text import plural, show_name, show_value
from rulecraft.scoring.predict import predict, predict_proba
from rulecraft.support.arrays import Array
from rulecraft.support.options import as_typed

_COLUMNS_SHOWN = 8


@frozen(eq=False)
class SourceRows:
    """`rows` holds the source's columns alone, in its order. `table` has them under `names`."""

    names: Sequence[str]
    rows: Any
    table: Table
    inputs: Inputs


def sample_of(data: Any, own: Sequence[str], given: Sequence[str] | None) -> SourceRows:
    """`own` are the source's names for its columns, and `given` the user's."""
    sparse = hasattr(data, "tocsr")
    whole = _of_sparse(data) if sparse else as_table(data)
    if not whole.n_rows:
        raise RulecraftError(f"The {as_typed('data')} has no rows.")
    is_array = whole.names == array_column_names(len(whole.names))
    found = _found(whole.names, own, given)
    names = given or (own if is_array else found)
    name_in_data = dict(zip(names, found, strict=True))
    table = Table(tuple(names), whole.n_rows, lambda n, like: whole.read(name_in_data[n], like))
    places = [whole.positions[name] for name in found]
    if frame := native_columns(data):
        rows = _selected(frame[2], places, own)
    else:
        rows = data.copy() if sparse or isinstance(data, np.ndarray) else _as_frame(table, own)
    features = [
        _feature(table, name, rows[key] if frame else None)
        for name, key in zip(names, own, strict=True)
    ]
    return SourceRows(
        names, rows, table, Inputs(features, sparse, sparse or isinstance(data, np.ndarray))
    )


def _of_sparse(matrix: Any) -> Table:
    columns, names = matrix.tocsc(), array_column_names(matrix.shape[1])

    def read(name: str, like: Any) -> Any:
        return as_table({name: columns[:, [int(name[1:])]].toarray().ravel()}).read(name, like)

    return Table(names, matrix.shape[0], read)


def _found(present: Sequence[str], own: Sequence[str], given: Sequence[str] | None) -> list[str]:
    """The data's name for each of the source's columns. LightGBM writes a space as `_`."""
    spelt = {name.replace(" ", "_"): name for name in present} | {name: name for name in present}
    for wanted in filter(None, [given, own]):
        if all(name in spelt for name in wanted):
            return [spelt[name] for name in wanted]
    if array_column_names(len(own)) in (tuple(own), tuple(present)):
        if len(present) == len(own):
            return list(present)
        raise RulecraftError(
            f"It takes {plural(len(own), 'column')}, by position, and the data has "
            f"{len(present):,}. Give just those, or name them as {as_typed('features')}."
        )
    absent = next(name for name in given or own if name not in spelt)
    raise RulecraftError(f"The data lacks one of its inputs. {unknown('column', absent, present)}")


def _selected(native: Any, places: Sequence[int], names: Sequence[str]) -> Any:
    """A copy, since a step with copy=False writes to its input."""
    frame = nw.from_native(native, eager_only=True)[:, list(places)]
    return frame.rename(dict(zip(frame.columns, names, strict=True))).clone().to_native()


def _as_frame(table: Table, names: Sequence[str]) -> Any:
    try:
        import pandas
    except ImportError:
        raise RulecraftError("Install pandas, or give the data as an array or a frame.") from None

    def column(name: str) -> Any:
        series = table.series(name)
        if series.column.kind == "number":
            return series.values
        values = [np.nan if value is None else value for value in series.to_list()]
        return pandas.Categorical(values) if series.column.kind in CATEGORY_KINDS else values

    return pandas.DataFrame(dict(zip(names, map(column, table.names), strict=True)), copy=True)


def _feature(table: Table, name: str, native: Any) -> Feature:
    levels = tuple(getattr(getattr(native, "dtype", None), "categories", ()))
    with suppress(RulecraftError):  # the source may drop a column that no rule could test
        series = table.series(name)
        if series.column.kind == "boolean" and not levels:
            flags = {False: 0.0, True: 1.0}
            return Coded(name, tuple(flags), flags, 0.0, np.nan, dtype=np.dtype(bool))
        if series.column.kind == "number":
            dtype = series.values.dtype
            steps = (to_float32,) if dtype == FLOAT32 else ()
            # scikit-learn widens the columns of Polars and Arrow, and pandas' nullable ones.
            is_numpy = native is None or isinstance(getattr(native, "dtype", None), np.dtype)
            return Measured(name, steps, dtype=dtype if is_numpy else FLOAT64)
    return Measured(name, dtype=np.dtype(object), levels=levels)


def check(model: Model, source: ForeignModel, estimator: Any, sample: SourceRows) -> None:
    """Refuse a model whose answers are not the source's. A file has no `estimator`."""
    table = evolve(sample.table, vetted=True)
    ours = predict_proba(model, table) if model.classes else predict(model, table)[:, None]
    try:
        labels, theirs = _answers(source, estimator, sample.rows)
    except ImportError as error:
        warn(f"The answers were not compared with the source's, as {error.name} is not installed.")
        return
    size = 1.0 if model.classes else np.maximum(np.abs(theirs), np.median(np.abs(theirs)))
    differs = ~(np.abs(ours - theirs) <= source.tolerance * size).all(axis=1)
    if differs.any():
        raise _refusal(model, table, differs, ours, theirs)
    if labels is None or not (differs := (own := predict(model, table)) != labels).any():
        return
    # The probabilities agree, so rounding may have decided a tie.
    if not _are_ties(model, ours[differs], source.tolerance):
        raise _refusal(model, table, differs, own[:, None], labels[:, None])
    warn(
        f"The label differs from the source's in {plural(int(differs.sum()), 'row')} of "
        f"{table.n_rows:,}, such as row {differs.argmax() + 1:,}, where the classes are tied "
        "but for rounding."
    )


def _answers(source: ForeignModel, estimator: Any, rows: Any) -> tuple[Array | None, Array]:
    """The source's labels, if it has classes, and its probabilities or values: [row, part]."""
    is_bare = source.scorer and (estimator is None or type(estimator).__name__ == "Booster")
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            if not is_bare and source.classes:
                spare = rows.copy() if hasattr(rows, "copy") else rows
                return np.asarray(estimator.predict(spare)), estimator.predict_proba(rows)
            scores = source.scorer(rows) if is_bare and source.scorer else estimator.predict(rows)
    except ImportError:
        raise
    except Exception as error:  # each library has errors of its own
        raise RulecraftError(f"It cannot score the data itself: {error!s:.300}") from error
    values = np.asarray(scores).reshape(len(scores), -1)
    if not source.classes:
        return None, values
    values = np.hstack([1 - values, values]) if values.shape[1] == 1 else values
    return values.argmax(axis=1), values


def _are_ties(model: Model, probabilities: Array, tolerance: float) -> bool:
    schema = model.schema
    if schema.cutoff is None or schema.positive is None:
        gaps = np.diff(np.sort(probabilities)[:, -2:])
    else:
        gaps = probabilities[:, schema.classes.index(schema.positive)] - schema.cutoff
    return bool((np.abs(gaps) <= 2 * tolerance).all())


def _refusal(
    model: Model, table: Table, differs: Array, ours: Array, theirs: Array
) -> RulecraftError:
    row, tested = int(differs.argmax()), [column.name for column in model.tested_columns]
    cells = [
        f"{show_name(name)} = {show_value(table.series(name).take([row]).to_list()[0]):.40}"
        for name in tested[:_COLUMNS_SHOWN]
    ]
    got, wanted = (", ".join(map(show_value, each[row].tolist())) for each in (ours, theirs))
    return RulecraftError(
        f"The rules would differ from it in {differs.sum():,} of {plural(table.n_rows, 'row')}. "
        f"For row {row + 1:,} ({', '.join(cells)}{', ...' * (len(tested) > len(cells))}) it "
        f"gives {wanted}, and the rules {got}. Check for None beside NaN, fractions among "
        "category codes, and integers that overflow; or import the last step alone."
    )
