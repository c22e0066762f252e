"""Entropy and the measures built on it, for any labels. A missing value is a value of its own."""

from collections.abc import Mapping
from decimal import Decimal
from math import fsum, inf, log2
from numbers import Real
from typing import Any

import numpy as np

from rulecraft.data.encode import is_missing
from rulecraft.data.inputs import as_series, as_table
from rulecraft.data.targets import read_weights
from rulecraft.errors import RulecraftError
from rulecraft.model.schema import Column
from rulecraft.support.arrays import Array

# Probabilities that were rounded to two places may add up to this much more or less than 1.
_ROUNDED = 0.021


def entropy(
    labels: object = None, base: float = 2, weights: object = None, *, counts: object = None
) -> float:
    """How uncertain the labels are; in bits by default. No labels at all have none.

    In place of labels, `counts` gives each class's count or probability.

    >>> entropy(["yes", "no"]), entropy(counts=[0.5, 0.25, 0.25])
    (1.0, 1.5)
    """
    return _entropy(_class_sizes(labels, weights, counts)) / bits_per_unit(base)


def gini(labels: object = None, weights: object = None, *, counts: object = None) -> float:
    """The chance that two labels, drawn with replacement, differ. `counts` is as in `entropy`.

    >>> gini(["yes", "no"])
    0.5
    """
    sizes = _class_sizes(labels, weights, counts)
    shares = sizes / fsum(sizes)
    return fsum(shares * (1 - shares))


def conditional_entropy(
    values: object, labels: object, base: float = 2, weights: object = None
) -> float:
    """The entropy of the labels among rows of the same value, averaged over the rows.

    >>> conditional_entropy(["sun", "sun", "rain", "rain"], ["yes", "no", "no", "no"])
    0.5
    """
    cells, rows, _ = _cross_table(values, labels, weights)
    return _mean_bits(cells, -np.log2(cells / rows)) / bits_per_unit(base)


def information_gain(
    values: object, labels: object, base: float = 2, weights: object = None
) -> float:
    """How far the entropy of the labels falls when the rows are split by value.

    >>> information_gain(["sun", "sun", "rain", "rain"], ["yes", "yes", "no", "no"])
    1.0
    """
    return _gain(*_cross_table(values, labels, weights)) / bits_per_unit(base)


def gain_ratio(values: object, labels: object, weights: object = None) -> float:
    """The information gain over the entropy of the values; 0 if they are all the same.

    >>> gain_ratio([1, 2, 3, 4], ["yes", "yes", "no", "no"])
    0.5
    """
    cells, rows, columns = _cross_table(values, labels, weights)
    of_values = _mean_bits(cells, -np.log2(rows / fsum(cells)))
    return min(_gain(cells, rows, columns) / of_values, 1.0) if of_values else 0.0


def _entropy(sizes: Array) -> float:
    return _mean_bits(sizes, -np.log2(sizes / fsum(sizes)))


def _gain(cells: Array, rows: Array, columns: Array) -> float:
    # Cell by cell, not as a difference of two entropies, so that a useless split gains exactly 0.
    return _mean_bits(cells, np.log2(cells / rows) - np.log2(columns / fsum(cells)))


def _mean_bits(sizes: Array, bits: Array) -> float:
    # `max` keeps its first argument on a tie, which turns -0.0 into 0.0.
    return max(0.0, fsum(sizes / fsum(sizes) * bits))


def bits_per_unit(base: float) -> float:
    if not isinstance(base, Real) or not 1 < base < inf:
        raise RulecraftError(
            f"base must be a number above 1, such as 2 or math.e, not {base!r:.60}."
        )
    return log2(base)


def _class_sizes(labels: object, weights: object, counts: Any) -> Array:
    if (labels is None) == (counts is None) or not (counts is None or weights is None):
        raise RulecraftError("Give either labels, with any weights, or counts.")
    if counts is not None:
        weights = list(counts.values()) if isinstance(counts, Mapping) else counts
        labels = np.arange(len(_codes("counts", weights)))
    codes = _codes("labels", labels)
    if weights is None and _are_probabilities(labels):
        raise RulecraftError(
            "These labels look like probabilities, and each would count as a class of one row. "
            "Pass probabilities or counts as counts=[0.9, 0.1]. If they are labels, make them text."
        )
    sizes = np.bincount(codes, _weights(weights, len(codes)))
    return sizes[_is_felt(sizes)]


def _are_probabilities(labels: Any) -> bool:
    """Whether these are numbers from 0 to 1 that add up to 1, and not just zeros and a one."""
    total, has_fraction = 0.0, False
    for each in labels.to_pylist() if hasattr(labels, "to_pylist") else labels:
        if not (isinstance(each, Real | Decimal) and 0 <= float(each) <= 1 + _ROUNDED - total):
            return False
        total, has_fraction = total + float(each), has_fraction or 0 < float(each) < 1
    return has_fraction and total >= 1 - _ROUNDED


def _cross_table(values: object, labels: object, weights: object) -> tuple[Array, Array, Array]:
    """For each pair of a value and a label that occurs: its weight, its value's and its label's."""
    value_codes, label_codes = _codes("values", values), _codes("labels", labels)
    if len(value_codes) != len(label_codes):
        raise RulecraftError(
            f"There are {len(value_codes):,} values but {len(label_codes):,} labels. "
            "Give one of each for every row."
        )
    width = label_codes.max(initial=0) + 1
    pairs, codes = np.unique(value_codes * width + label_codes, return_inverse=True)
    cells = np.bincount(codes, _weights(weights, len(codes)))
    felt = _is_felt(cells)
    cells, (row, column) = cells[felt], np.divmod(pairs[felt], width)
    return cells, np.bincount(row, cells)[row], np.bincount(column, cells)[column]


def _is_felt(sizes: Array) -> Array:
    """Which sizes are a share above zero of the whole, and so have a logarithm."""
    felt: Array = sizes / fsum(sizes) > 0
    return felt


def _weights(weights: object, n_rows: int) -> Array | None:
    if isinstance(weights, str | Real):
        raise RulecraftError(f"weights must hold a number for each row, not be {weights!r:.60}.")
    return read_weights(as_table({"row": range(n_rows)}), weights)


def _codes(role: str, column: Any) -> Array:
    """A small whole number for each distinct value."""
    if isinstance(column, list | tuple):
        return _codes_of_objects(role, column)
    if getattr(column, "dtype", None) is np.dtype(object) and column.ndim == 1:
        return _codes_of_objects(role, column.tolist())
    # Reading a frame's integers as categories keeps large ones apart when some are missing.
    like = None if isinstance(column, np.ndarray) else Column(role, "category")
    return np.unique(as_series(role, column, like).values, return_inverse=True)[1]


def _codes_of_objects(role: str, objects: Any) -> Array:
    try:
        distinct = dict.fromkeys(objects)
    except TypeError as error:
        raise RulecraftError(
            f"The {role} must be plain values, one for each row, but there is an {error}."
        ) from error
    codes = {each: 0 if is_missing(each) else code for code, each in enumerate(distinct, 1)}
    return np.fromiter(map(codes.__getitem__, objects), np.intp, len(objects))
