"""The bins of ordered columns: one for each value where there are few, else quantiles."""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np
from attrs import frozen
from toolz import groupby

from rulecraft.database.learn.relations import Field, Relation, row_hash, sample_step
from rulecraft.errors import RulecraftError
from rulecraft.learn.split.thresholds import instant_between, numbers_between
from rulecraft.model.schema import TEMPORAL_KINDS, Category, Column, Kind, microseconds, position
from rulecraft.support.arrays import Array

# A bin is measured in this many slices, so that its edge can move by one to a round number.
_SLICES = 4
# More bins than this get a larger sample.
_BINS_PER_SAMPLE = 32
_TIME_SPAN = float(microseconds(datetime.min)), float(microseconds(datetime.max))


@frozen(eq=False)
class BinnedColumn:
    """A column with the least and greatest encoded value of each bin. A category is one bin.

    The `rare` categories share one more, after the last.
    """

    field: Field
    column: Column
    lowest: Array
    highest: Array
    rare: frozenset[Category] = frozenset()

    def bin_of(self, text: str) -> int | None:
        category = self.field.parse(text)
        return self.missing_bin - 1 if category in self.rare else self.column.codes.get(category)

    @property
    def missing_bin(self) -> int:
        return len(self.lowest)

    def bounds(self, bins: Array, highest: bool) -> Array:
        ends = np.append(self.highest if highest else self.lowest, np.nan)
        return ends.take(bins, mode="clip")


class _Slice(NamedTuple):
    """Neighbouring values of column `j`. `bin` is -1 if the column has few, and this is one."""

    j: int
    bin: int
    low: float
    high: float


def ordered_features(
    rows: Relation, fields: Sequence[Field], n_rows: int, bins: int
) -> list[BinnedColumn]:
    """Bins from a sample, drawn by a hash of each row's values so that it never varies.

    A column that shows few values in the sample is then read in full, to miss none of them.
    """
    if not fields:
        return []
    step = sample_step(n_rows // ceil(bins / _BINS_PER_SAMPLE))
    sample = rows if step == 1 else rows.where(f"{rows.remainder(row_hash(fields), step)} = 0")
    slices = _slices(sample, fields, bins)
    if step > 1:
        slices |= _slices(rows, [each for each in fields if _are_few(slices[each])], bins)
    return [_feature(field, slices[field]) for field in fields]


def _slices(rows: Relation, fields: Sequence[Field], bins: int) -> dict[Field, list[_Slice]]:
    """A value that would fill several bins counts as one bin's worth, and is a slice by itself."""
    if not fields:
        return {}
    column = "OVER (PARTITION BY j)"
    so_far = "OVER (PARTITION BY j ORDER BY x ROWS UNBOUNDED PRECEDING)"
    values = rows.stacked([field.number for field in fields])
    found = rows.ask(
        f"""SELECT j, CASE WHEN few THEN -1 ELSE floor(slice / {_SLICES}.0) END, min(x), max(x)
        FROM (
          SELECT j, x, few, n = most AS heavy, CASE WHEN few THEN row_number() {so_far} ELSE floor(
            (sum(n) {so_far} - n) * {bins * _SLICES}
            / sum(n) {column}) END AS slice
          FROM (
            SELECT j, x, least(n, ceil(sum(n) {column} / {bins})) AS n,
              ceil(sum(n) {column} / {bins}) AS most, count(*) {column} <= {bins} AS few
            FROM (SELECT j, x, count(*) AS n FROM {values} GROUP BY j, x) AS counted
          ) AS capped
        ) AS sliced GROUP BY j, few, slice, heavy"""
    )
    by_column = groupby(0, sorted(_Slice(j, int(b), low, high) for j, b, low, high in found))
    return {field: by_column.get(j, []) for j, field in enumerate(fields)}


def _are_few(slices: Sequence[_Slice]) -> bool:
    return not slices or slices[0].bin < 0


def _feature(field: Field, slices: Sequence[_Slice]) -> BinnedColumn:
    kinds: tuple[Kind, ...] = ("boolean", *TEMPORAL_KINDS)
    kind: Kind = next((each for each in kinds if each == field.family), "number")
    column = Column(field.name, kind, has_missing=field.has_missing)
    if _are_few(slices):
        values = np.unique([each.low + 0.0 for each in slices])
        return BinnedColumn(field, column, values, values)
    edges = np.unique([_edge(a, b, kind) for a, b in pairwise(slices) if a.bin != b.bin])
    lowest = np.append(slices[0].low, np.nextafter(edges, np.inf))
    return BinnedColumn(field, column, lowest, np.append(edges, slices[-1].high))


def _edge(before: _Slice, after: _Slice, kind: Kind) -> float:
    """A round number near where two slices meet; beside a slice of one value, right there."""
    exact = before.low == before.high or after.low == after.high
    below, above = (before.high, after.low) if exact else (before.low, after.high)
    if kind == "number":
        return numbers_between([below], [above])[0]
    return float(position(instant_between(int(below), int(above), kind)))


def check_instants(name: str, least: float | None, most: float | None) -> None:
    if least is not None and most is not None and (least < _TIME_SPAN[0] or most > _TIME_SPAN[1]):
        raise RulecraftError(
            f"Column {name!r} has a date outside the years 1 to 9999. Correct it in a view."
        )
