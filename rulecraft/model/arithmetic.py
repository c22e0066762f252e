"""The arithmetic that turns leaf values into answers, for numbers, arrays or exported code.

Floating-point results depend on the order of operations, so the order is fixed here, once, and
each predictor and exporter supplies only its own spelling of the operations.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from attrs import frozen
from toolz import partition_all

from rulecraft.model.schema import Label

# SQL engines overflow their stacks on a chain of a few hundred additions.
SUM_GROUP = 64
# Several targets raise an error where exp overflows or underflows.
EXP_LIMIT = 700.0


@frozen
class Arithmetic[T]:
    """Float64 operations. `add` works left to right; `exp` clamps its argument to EXP_LIMIT.

    `vote` gives the first label with the largest merit. `share` is told of terms that are used
    more than once, so that exported code can name them.
    """

    number: Callable[[float], T]
    add: Callable[[Sequence[T]], T]
    subtract: Callable[[T, T], T]
    multiply: Callable[[T, T], T]
    divide: Callable[[T, T], T]
    exp: Callable[[T], T]
    maximum: Callable[[Sequence[T]], T]
    vote: Callable[[Sequence[Label], Sequence[T]], T]
    share: Callable[[str, Sequence[T]], Sequence[T]] = lambda name, terms: terms


FLOATS: Arithmetic[Any] = Arithmetic(
    number=float,
    add=lambda terms: reduce(operator.add, terms),
    subtract=operator.sub,
    multiply=operator.mul,
    divide=operator.truediv,
    exp=lambda power: math.exp(min(max(power, -EXP_LIMIT), EXP_LIMIT)),
    maximum=max,
    vote=lambda labels, merits: labels[merits.index(max(merits))],
)


def total[T](terms: Sequence[T], using: Arithmetic[T]) -> T:
    """The sum of the terms: left to right within groups of SUM_GROUP, then over the groups."""
    sums = [using.add(group) for group in partition_all(SUM_GROUP, terms)]
    return sums[0] if len(sums) == 1 else total(sums, using)
