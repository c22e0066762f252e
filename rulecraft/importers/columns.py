"""The raw columns behind a source's features."""

from collections.abc import Iterator, Sequence
from numbers import Real

import numpy as np
from attrs import evolve
from toolz import concat, groupby, unique

from rulecraft.data.encode import from_codes
from rulecraft.errors import RulecraftError
from rulecraft.importers.features import Coded, Feature, Measured, to_float32
from rulecraft.model.schema import Column
from rulecraft.model.spellings import holds_text, with_spellings
from rulecraft.support.arrays import Array

# A column's missing codes are numerals of no more digits than this on either side of the point.
_MOST_DIGITS = 40


def columns_of(features: Sequence[Feature]) -> dict[str, Column]:
    """Each column by its name."""
    uses = groupby(lambda feature: feature.name, features)
    return {name: _column(name, alike) for name, alike in uses.items()}


def like_missing(feature: Measured) -> Array:
    """For each piece, whether its values become just what a missing value does."""
    ends = feature.at(np.array(feature.pieces))
    alike: Array = np.isclose(ends, feature.missing, rtol=0, atol=0, equal_nan=True).all(axis=0)
    return alike


def _column(name: str, uses: Sequence[Feature]) -> Column:
    # The features of a one-hot block share one tuple, which may be long.
    known = unique((use.categories for use in uses if isinstance(use, Coded)), key=id)
    categories = list(unique(concat(known)))
    # No source records whether training had gaps, so every rule says where they go.
    if not categories:
        codes = set.intersection(*(set(_missing_codes(use)) for use in uses))
        return Column(name, "number", has_missing=True, missing=sorted(codes))
    if any(isinstance(use, Measured) or use.breaks for use in uses):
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


def _missing_codes(feature: Feature) -> Iterator[str]:
    """The lone values, such as -999, that stand for a missing one: as typed, and as a float32."""
    if isinstance(feature, Coded) or not feature.breaks:
        return
    lows, highs = feature.pieces
    lone = like_missing(feature) & (to_float32(lows) == to_float32(highs))
    for low, high in zip(lows[lone].tolist(), highs[lone].tolist(), strict=True):
        middle = low / 2 + high / 2
        decimals = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
        shortest = next((each for each in decimals if low <= each <= high), low)
        for code in shortest, float(to_float32(shortest)):
            text = np.format_float_positional(code + 0.0, trim="-")
            if np.isfinite(code) and low <= code <= high and len(text) <= _MOST_DIGITS:
                yield text
