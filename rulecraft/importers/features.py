"""The inputs of another library's trees, each as a function of one raw column."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from math import inf, nan, nextafter
from typing import Any

import numpy as np
from attrs import evolve, frozen
from toolz import valmap

from rulecraft.data.encode import is_missing
from rulecraft.errors import RulecraftError
from rulecraft.importers.bisection import last_where
from rulecraft.support.arrays import Array

# From float64 numbers to float64 numbers, each by itself.
type Transform = Callable[[Array], Array]
type DType = np.dtype[Any]

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


@frozen(eq=False)
class Measured:
    """A column's number after some steps. A missing value has become `missing`.

    `breaks` end the pieces of the raw line. On each piece the number rises, falls or is NaN.
    `dtype` is the type that the source holds it in, and `levels` lists a pandas column's
    categories. Only a sample tells those two of a raw column.
    """

    name: str
    steps: tuple[Transform, ...] = ()
    missing: Any = nan
    breaks: tuple[float, ...] = ()
    dtype: DType | None = None
    levels: tuple[Any, ...] = ()

    @property
    def pieces(self) -> tuple[Array, Array]:
        """The first and the last raw value of each piece."""
        lows = [-inf, *(nextafter(each, inf) for each in self.breaks)]
        return np.array(lows), np.array([*self.breaks, inf])

    def at(self, numbers: Array) -> Array:
        return _through(self.steps, numbers.ravel()).reshape(numbers.shape)

    def crossings(self, bounds: Array) -> Array:
        """[bound, piece]: the last raw value before `number <= bound` changes, or NaN if none."""
        lows, highs = self.pieces
        first, last = (self.at(ends) <= bounds[:, None] for ends in (lows, highs))
        bound, piece = np.nonzero(first != last)
        limits, starts = bounds[bound, None], first[bound, piece, None]
        edges = np.full(first.shape, nan)
        edges[bound, piece] = last_where(
            lambda probes: (self.at(probes) <= limits) == starts, lows[piece], highs[piece]
        )
        return edges


@frozen(eq=False)
class Coded:
    """A number looked up by a column's category: `other` for any that `table` lacks.

    With `breaks` the column holds numbers, and the keys count the bins that those end.
    """

    name: str
    categories: tuple[Any, ...]
    table: Mapping[Any, float]
    other: float
    missing: float
    breaks: tuple[float, ...] = ()
    dtype: DType | None = None


type Feature = Measured | Coded


@frozen(eq=False)
class Inputs:
    """What one step of a pipeline hands to the next. `is_array` says that it is surely no frame."""

    features: Sequence[Feature]
    sparse: bool = False
    is_array: bool = False


def rounded(dtype: DType, numbers: Any) -> Any:
    with np.errstate(over="ignore"):
        return np.asarray(numbers, dtype=dtype).astype(np.float64)


to_float32 = partial(rounded, FLOAT32)


def common_type(features: Sequence[Feature], unknown: DType = FLOAT64) -> DType:
    """The type of one array that holds these features."""
    return np.result_type(*{unknown if each.dtype is None else each.dtype for each in features})


def float_type(dtype: DType) -> DType:
    """The type in which a step computes with numbers of this type."""
    return dtype if dtype.kind == "f" else FLOAT64


def typed(features: Sequence[Feature], dtype: Any) -> list[Feature]:
    return [evolve(feature, dtype=np.dtype(dtype)) for feature in features]


def stepped(feature: Feature, step: Transform, turns: Sequence[float] = ()) -> Feature:
    """The feature after a step that is monotone or NaN up to each turn, and after the last."""
    if isinstance(feature, Coded):
        before = np.array([feature.other, feature.missing, *feature.table.values()], dtype=float)
        other, missing, *numbers = _through([step], before).tolist()
        table = dict(zip(feature.table, numbers, strict=True))
        return evolve(feature, table=table, other=other, missing=missing)
    (missing,) = _through([step], np.array([feature.missing], dtype=float)).tolist()
    breaks = _breaks_at(feature, turns) if turns else feature.breaks
    return evolve(feature, steps=(*feature.steps, step), missing=missing, breaks=breaks)


def _through(steps: Sequence[Transform], numbers: Array) -> Array:
    with np.errstate(all="ignore"):
        for step in steps:
            numbers = step(numbers)
    return numbers


def _breaks_at(feature: Measured, turns: Sequence[float]) -> tuple[float, ...]:
    edges = feature.crossings(np.array(turns))
    return tuple(sorted({*feature.breaks, *edges[~np.isnan(edges)].tolist()}))


def binned(feature: Feature, n_bins: int) -> Coded:
    """A feature whose numbers count bins from 0, as a table of those bins."""
    if isinstance(feature, Coded):
        return feature
    breaks = _breaks_at(feature, [k + 0.5 for k in range(n_bins - 1)])
    table = dict(enumerate(feature.at(np.array([*breaks, inf])).tolist()))
    return Coded(feature.name, (), table, table[0], feature.missing, breaks, feature.dtype)


def blanked(feature: Feature, code: float) -> Feature:
    """The feature with NaN in the place of one number."""
    turns = nextafter(code, -inf), code
    return stepped(feature, lambda numbers: np.where(numbers == code, nan, numbers), turns)


def gapless(numbers: Array) -> Array:
    """For a step that raises an error on NaN, where any answer will do. This one adds no rules."""
    return np.where(np.isnan(numbers), -inf, numbers)


def relabelled(feature: Coded, change: Callable[[float], float]) -> Coded:
    table, other, missing = valmap(change, feature.table), feature.other, feature.missing
    return evolve(feature, table=table, other=change(other), missing=change(missing))


def filled(feature: Feature, fill: Any) -> Feature:
    """The feature with `fill` in the place of NaN."""
    if isinstance(feature, Coded) or feature.breaks:
        return stepped(feature, lambda numbers: np.where(np.isnan(numbers), fill, numbers))
    return evolve(feature, missing=fill) if is_missing(feature.missing) else feature


def absence(feature: Feature) -> Feature:
    """1 where the feature is NaN, and 0 elsewhere."""
    if isinstance(feature, Coded) or feature.breaks:
        return stepped(feature, lambda numbers: np.isnan(numbers).astype(float))
    return Coded(feature.name, (), {}, 0.0, float(is_missing(feature.missing)))


def encoded(feature: Feature, codes: Mapping[Any, float], unknown: float, missing: float) -> Coded:
    """The feature with a code for each of its values."""

    def code(value: Any) -> float:
        return missing if is_missing(value) else codes.get(value, unknown)

    if isinstance(feature, Coded):
        return relabelled(feature, code)
    if any(step is not to_float32 for step in feature.steps):
        raise RulecraftError(
            f"Column {feature.name!r} is scaled and then read as categories. Leave it unscaled."
        )
    return Coded(feature.name, tuple(codes), codes, unknown, code(feature.missing))


def numbered(feature: Feature, categories: Sequence[Any], unknown: float) -> Coded:
    """The feature with each category's position as its code. A missing value stays missing."""
    return encoded(feature, {each: code for code, each in enumerate(categories)}, unknown, nan)


def self_coded(feature: Feature, codes: Collection[int]) -> Coded:
    """A feature whose values are category codes already."""
    if isinstance(feature, Coded):
        return feature
    return encoded(feature, {code: code for code in codes}, -1, nan)
