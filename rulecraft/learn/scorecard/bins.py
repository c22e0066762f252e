"""Columns as a byte for each row, and sets of those bins as conditions."""

from collections.abc import Sequence
from datetime import date

import numpy as np
from attrs import frozen

from rulecraft.learn.split.thresholds import instant_between, numbers_between
from rulecraft.model.conditions import Among, Condition, Interval, Missing, Present
from rulecraft.model.questions import Groups, conditions
from rulecraft.model.schema import TEMPORAL_KINDS, Bound, Column, position
from rulecraft.model.spellings import with_null_as_loaded
from rulecraft.support.arrays import Array, Floats, Ints, Mask

MOST_BINS = 256
_QUANTILES = 64
# A cut may move this share of a quantile either way, to fall on a round number.
_LEEWAY = 0.4
_FEW_LISTED = 3


@frozen(eq=False)
class Bins:
    """A column's bins. The last is for missing values.

    In an ordered column, bin i ends at `ends[i]`, and the next takes the values above it. In an
    unordered one, bin i has the category whose code is `ends[i]`, and the next has all the others.
    """

    column: Column
    ends: Floats
    bounds: Sequence[Bound] = ()

    @property
    def size(self) -> int:
        return len(self.ends) + 2

    @property
    def is_ordered(self) -> bool:
        return self.column.kind != "category"

    def of(self, values: Array) -> Array:
        bins = self.ends.searchsorted(values)
        if not self.is_ordered:
            bins[np.append(self.ends, np.nan)[bins] != values] = len(self.ends)
        bins[values != values] = self.size - 1
        return bins.astype(np.uint8)

    def condition(self, wanted: Mask) -> Condition:
        """The values in these bins. Those of an ordered column must be neighbours."""
        column, chosen, missing = self.column, np.flatnonzero(wanted[:-1]), bool(wanted[-1])
        if not len(chosen) or wanted[:-1].all():
            return Missing(column.name) if missing else Present(column.name)
        if column.kind == "boolean":
            return Among(column.name, frozenset([bool(chosen[0])]), missing)
        if column.kind == "category":
            listed = wanted[:-2]
            return self._among(self.ends[listed], self.ends[~listed], bool(wanted[-2]), missing)
        if column.kind == "ordered":
            codes = np.arange(len(column.categories), dtype=np.float64)
            inside = wanted[self.of(codes)]
            return self._among(codes[inside], codes[~inside], False, missing)
        bounds = [None, *self.bounds, None]
        return Interval(column.name, bounds[chosen[0]], bounds[chosen[-1] + 1], missing)

    def _among(self, inside: Floats, outside: Floats, unseen: bool, missing: bool) -> Condition:
        column = self.column
        if column.kind == "category" and len(self.ends) == len(column.categories):
            # No row is in the last bin. Unseen categories go with the side that is long to list.
            unseen = len(inside) > max(len(outside), _FEW_LISTED) and len(outside) > 0
        groups = (tuple(column.categories[int(code)] for code in c) for c in (inside, outside))
        question = Groups(column.name, tuple(groups), int(not missing), int(not unseen))
        return conditions(with_null_as_loaded(question, column))[0]


def bins_for(column: Column, values: Array) -> Bins:
    """A bin for each of a few values, and otherwise for each quantile or common category."""
    present = np.sort(values[values == values].astype(np.float64))
    if column.kind == "category":
        sizes = np.bincount(present.astype(np.intp), minlength=len(column.categories))
        common = np.argsort(-sizes[: len(column.categories)], kind="stable")[: MOST_BINS - 2]
        return Bins(column, np.sort(common[sizes[common] > 0]).astype(np.float64))
    below, above = _gaps(present)
    if column.kind in ("boolean", "ordered"):
        return Bins(column, np.unique(below))
    bounds: Sequence[Bound] = sorted(set(_round_bounds(column, below, above)))
    return Bins(column, np.array(list(map(position, bounds)), dtype=np.float64), bounds)


def _gaps(values: Floats) -> tuple[Floats, Floats]:
    """For each cut of some sorted values, the two values that it must lie between."""
    steps: Ints = np.flatnonzero(values[1:] > values[:-1])
    if len(steps) < _QUANTILES:
        return values[steps], values[steps + 1]
    size = len(values) / _QUANTILES
    # Extra cuts near both ends, where a few rows can matter most.
    tails = np.array([1 / 8, 1 / 4, 1 / 2])
    middles = size * np.concatenate([tails, np.arange(1, _QUANTILES), _QUANTILES - tails])
    reach = _LEEWAY * np.minimum(size, np.minimum(middles, len(values) - middles) / 2)
    # A run of equal values that spans a quantile gets a cut on each side.
    lows = steps.searchsorted(middles - reach).clip(max=len(steps) - 1)
    highs = (steps.searchsorted(middles + reach) - 1).clip(min=0)
    spanned = highs < lows
    firsts = np.append(lows, highs[spanned])
    lasts = np.append(np.maximum(lows, highs), highs[spanned])
    return values[steps[firsts]], values[steps[lasts] + 1]


def _round_bounds(column: Column, below: Floats, above: Floats) -> list[date] | list[float]:
    if column.kind in TEMPORAL_KINDS:
        return [
            instant_between(int(a), int(b), column.kind) for a, b in zip(below, above, strict=True)
        ]
    return numbers_between(below, above)
