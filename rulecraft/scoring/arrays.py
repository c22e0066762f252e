"""The model's arithmetic, on arrays with an item for each row."""

import operator
from collections.abc import Sequence
from functools import reduce

import numpy as np

from rulecraft.data.table import Array
from rulecraft.model.arithmetic import EXP_LIMIT, Arithmetic

ARRAYS: Arithmetic[Array] = Arithmetic(
    number=np.asarray,
    add=lambda terms: reduce(operator.add, terms),
    subtract=operator.sub,
    multiply=operator.mul,
    divide=operator.truediv,
    exp=lambda power: np.exp(np.clip(power, -EXP_LIMIT, EXP_LIMIT)),
    maximum=lambda terms: reduce(np.maximum, terms),
)


def best_classes(merits: Sequence[Array], n_rows: int) -> Array:
    """For each row, the first class with the most merit. A merit may be one number for all."""
    stacked = np.empty((n_rows, len(merits)))
    for k, merit in enumerate(merits):
        stacked[:, k] = merit
    return np.asarray(stacked.argmax(axis=1))
