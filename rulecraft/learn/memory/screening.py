"""Looking over columns in memory for those that cannot generalise."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from attrs import evolve

from rulecraft.data.conform import conform_series
from rulecraft.data.table import Series, recode
from rulecraft.data.targets import Target, column_name
from rulecraft.errors import RulecraftError, warn
from rulecraft.learn.features import listed
from rulecraft.learn.screening import (
    FEW_ROWS,
    is_numeric_id,
    is_text_id,
    leave_out_target,
    may_be_id,
    may_be_target,
    note_if_mistyped,
    rare_categories,
)
from rulecraft.learn.settings import Settings
from rulecraft.model.schema import Column, Kind
from rulecraft.model.spellings import holds_text
from rulecraft.support.arrays import Array, Floats
from rulecraft.support.options import as_typed

_GLANCE = slice(100)
_DAY, _TIME = r"\d{4}-\d\d-\d\d", r"[T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?"
_ISO: dict[Kind, re.Pattern[str]] = {
    "date": re.compile(_DAY),
    "timestamp": re.compile(_DAY + _TIME),
    "zoned": re.compile(rf"{_DAY}{_TIME}(Z|[-+]\d\d:\d\d)"),
}


def without_roles(
    features: list[Series], roles: Mapping[str, Series], settings: Settings
) -> tuple[list[Series], Settings]:
    """Weights, groups or times that are a column's values, as `frame["w"]` is, just name it."""
    for role, given in roles.items():
        if column_name(getattr(settings, role)) is None and np.ptp(given.values):
            twins = [each.column.name for each in features if _are_same(each, given)]
            if twins and features[1:] and twins[0] not in listed(settings.features):
                features = [each for each in features if each.column.name != twins[0]]
                named: dict[str, Any] = {role: twins[0]}
                settings = evolve(settings, **named)
    return features, settings


def screened(
    features: list[Series], target: Target, by_value: bool, from_file: bool, settings: Settings
) -> list[Series]:
    """The features less those that cannot generalise. `by_value` says how the target came."""
    features = features if from_file else [_with_iso_dates(each, settings) for each in features]
    for each in () if from_file else features:
        note_if_mistyped(each.column.name, each.column.categories, settings)
    features = [each for each in features if not _is_id(each, settings)]
    leaks = [each for each in features if _is_target(each, target, by_value)]
    if len(leaks) == len(features):
        return features
    gone = [each for each in leaks if leave_out_target(each.column.name, settings)]
    return [each for each in features if each not in gone]


def _with_iso_dates(series: Series, settings: Settings) -> Series:
    """pandas leaves dates as text. ISO ones can mean nothing else, and every export reads them."""
    name, texts = series.column.name, series.column.categories
    if (
        series.column.kind != "category"
        or len(texts) <= FEW_ROWS
        or name in listed(settings.categorical)
    ):
        return series
    for kind, pattern in _ISO.items():
        if all(isinstance(text, str) and pattern.fullmatch(text) for text in texts):
            with suppress(RulecraftError):  # such as a 13th month
                return Series(column := Column(name, kind), conform_series(series, column).values)
    return series


def _is_id(series: Series, settings: Settings) -> bool:
    column, values, n_rows = series.column, series.values, len(series.values)
    if column.kind == "number" and may_be_id(column.name, settings):
        is_whole = np.array_equal(values, np.round(values))
        return is_whole and is_numeric_id(column.name, len(np.unique(values)), n_rows)
    if column.kind != "category" or not holds_text(column) or 3 * len(column.categories) < n_rows:
        return False
    present = int(np.count_nonzero(~np.isnan(values)))
    return is_text_id(column.name, len(column.categories), present, n_rows, settings)


def _is_target(series: Series, target: Target, by_value: bool) -> bool:
    """Whether a column has the target's values, or is what the target was converted from."""
    name, own = series.column.name, target.series
    if name == target.name:
        pairs = np.unique(np.column_stack([series.values, target.values]), axis=0)
        if all(len(np.unique(side)) == len(pairs) for side in pairs.T):
            return True
        warn(
            f"The target has the name of column {name!r}. If it was worked out from that column, "
            f"leave it out with {as_typed('exclude')}."
        )
    return may_be_target(target.classes, len(target.values), by_value) and _are_same(series, own)


def _are_same(one: Series, other: Series) -> bool:
    """Whether two columns hold the same values, however each is encoded."""

    def plain(series: Series, rows: slice) -> Array:
        categories, codes = series.column.categories, other.column.codes
        levels = [codes.get(each, np.nan) if isinstance(each, str) else each for each in categories]
        return recode(series.values[rows], levels) if levels else series.values[rows]

    return holds_text(one.column) == holds_text(other.column) and all(
        np.array_equal(plain(one, rows), plain(other, rows)) for rows in (_GLANCE, slice(None))
    )


def pooling_rare(series: Series, counts: Floats | None, settings: Settings) -> Array:
    column, values = series.column, series.values
    if column.kind != "category" or settings.prune != "cv":
        return values
    size = len(column.categories)
    cases = np.bincount(np.nan_to_num(values, nan=size).astype(np.intp), counts, size + 1)
    rare = rare_categories(column.name, cases[:size].astype(float), float(cases.sum()), settings)
    return recode(values, np.where(rare, size, np.arange(size))) if rare.any() else values
