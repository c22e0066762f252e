"""The inputs of another library's trees, each as a function of one raw column."""

from collections.abc import Callable, Collection, Mapping, Sequence
from math import nan
from numbers import Real
from typing import Any

import numpy as np
from attrs import evolve, frozen
from toolz import concat, groupby, unique, valmap

from rulecraft.data.encode import from_codes, is_missing
from rulecraft.errors import RulecraftError
from rulecraft.model.schema import Column
from rulecraft.model.spellings import holds_text, with_spellings
from rulecraft.support.arrays import Array

# Works on a number or an array, never decreases, and gives NaN for NaN alone.
Transform = Callable[[Any], Any]


@frozen(eq=False)
class Measured:
    """A column's number after some steps. A missing value has become `missing`."""

    name: str
    steps: tuple[Transform, ...] = ()
    missing: Any = nan

    def at(self, numbers: Array) -> Array:
        for step in self.steps:
            numbers = step(numbers)
        return numbers


@frozen(eq=False)
class Coded:
    """A number looked up by a column's category: `other` for any that `table` lacks."""

    name: str
    categories: tuple[Any, ...]
    table: Mapping[Any, float]
    other: float
    missing: float


Feature = Measured | Coded


@frozen(eq=False)
class Inputs:
    """What one step of a pipeline hands to the next. `narrow` is for floats under 64 bits."""

    features: Sequence[Feature]
    sparse: bool = False
    narrow: bool = False


def to_float32(numbers: Any) -> Any:
    with np.errstate(over="ignore"):
        return np.asarray(numbers, dtype=np.float32).astype(np.float64)


def stepped(feature: Feature, step: Transform) -> Feature:
    """The feature after a step such as scaling or narrowing."""
    if isinstance(feature, Coded):
        return relabelled(feature, lambda number: float(step(number)))
    return Measured(feature.name, (*feature.steps, step), float(step(feature.missing)))


def relabelled(feature: Coded, change: Callable[[float], float]) -> Coded:
    table, other, missing = valmap(change, feature.table), feature.other, feature.missing
    return evolve(feature, table=table, other=change(other), missing=change(missing))


def filled(feature: Feature, fill: Any) -> Feature:
    """The feature with `fill` in the place of NaN."""
    if isinstance(feature, Coded):
        return relabelled(feature, lambda number: fill if is_missing(number) else number)
    return evolve(feature, missing=fill) if is_missing(feature.missing) else feature


def absence(feature: Feature) -> Coded:
    """1 where the feature is NaN, and 0 elsewhere."""
    if isinstance(feature, Coded):
        return relabelled(feature, lambda number: float(is_missing(number)))
    return Coded(feature.name, (), {}, 0.0, float(is_missing(feature.missing)))


def encoded(feature: Feature, codes: Mapping[Any, float], unknown: float, missing: float) -> Coded:
    """The feature with a code for each of its values."""

    def code(value: Any) -> float:
        return missing if is_missing(value) else codes.get(value, unknown)

    if isinstance(feature, Coded):
        return relabelled(feature, code)
    if feature.steps:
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


def columns_of(features: Sequence[Feature]) -> dict[str, Column]:
    """The raw columns behind the features, by name."""
    return {name: _column(name, uses) for name, uses in groupby(_name, features).items()}


def _name(feature: Feature) -> str:
    return feature.name


def _column(name: str, uses: Sequence[Feature]) -> Column:
    # The features of a one-hot block share one tuple, which may be long.
    known = unique((use.categories for use in uses if isinstance(use, Coded)), key=id)
    categories = list(unique(concat(known)))
    # No source records whether training had gaps, so every rule says where they go.
    if not categories:
        return Column(name, "number", has_missing=True)
    if any(isinstance(use, Measured) for use in uses):
        raise RulecraftError(
            f"Column {name!r} is used both as a number and as categories. "
            "Give the model a copy of the column under another name for one of the two."
        )
    for category in categories:
        if not isinstance(category, str | Real | np.bool_):
            raise RulecraftError(
                f"Column {name!r} has categories of type {type(category).__name__}. "
                "Convert them to text or numbers and fit again."
            )
    column = from_codes(name, np.arange(0), categories).column
    return evolve(with_spellings(column) if holds_text(column) else column, has_missing=True)
