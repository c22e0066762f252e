"""The arithmetic that turns leaf values into answers, for numbers, arrays or exported code.

Floating-point results depend on the order of operations, so the order is fixed here, once, and
each predictor and exporter supplies only its own spelling of the operations.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Generic, TypeVar

from attrs import frozen
from toolz import partition_all

from rulecraft.model.schema import Schema

T = TypeVar("T")

# SQL engines overflow their stacks on a chain of a few hundred additions.
SUM_GROUP = 64
# Several targets raise an error where exp overflows or underflows.
EXP_LIMIT = 700.0


@frozen
class Arithmetic(Generic[T]):
    """Float64 operations. `add` works left to right; `exp` clamps its argument to EXP_LIMIT."""

    number: Callable[[float], T]
    add: Callable[[Sequence[T]], T]
    subtract: Callable[[T, T], T]
    multiply: Callable[[T, T], T]
    divide: Callable[[T, T], T]
    exp: Callable[[T], T]
    maximum: Callable[[Sequence[T]], T]


FLOATS: Arithmetic[float] = Arithmetic(
    number=float,
    add=lambda terms: reduce(operator.add, terms),
    subtract=operator.sub,
    multiply=operator.mul,
    divide=operator.truediv,
    exp=lambda power: math.exp(min(max(power, -EXP_LIMIT), EXP_LIMIT)),
    maximum=max,
)


def total(terms: Sequence[T], using: Arithmetic[T]) -> T:
    """The sum of the terms: left to right within groups of SUM_GROUP, then over the groups."""
    if len(terms) == 1:
        return terms[0]
    return total([using.add(group) for group in partition_all(SUM_GROUP, terms)], using)


def merits(schema: Schema, probabilities: Sequence[T], using: Arithmetic[T]) -> Sequence[T]:
    """The expected saving of answering each class. The label is the first class with the most."""
    if not schema.costs:
        return probabilities
    savings = [[max(row) - cost for cost in row] for row in schema.costs]

    def merit(answer: int) -> T:
        terms = [
            using.multiply(using.number(row[answer]), probability)
            for row, probability in zip(savings, probabilities, strict=True)
            if row[answer]
        ]
        return total(terms or [using.number(0.0)], using)

    return [merit(answer) for answer in range(len(savings))]


def first_largest(values: Sequence[float]) -> int:
    return values.index(max(values))
