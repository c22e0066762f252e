"""The values that a person would pick: whole numbers, short decimals and real dates."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from math import inf, isfinite, nextafter
from typing import cast

from attrs import evolve

from rulecraft.model.conditions import Interval, holds
from rulecraft.model.schema import Bound, Column, Value, instant_at, microseconds
from rulecraft.model.spellings import missing_numbers
from rulecraft.proof.edges import ordinary

_SECOND = 10**6
# The steps of time: a day, a minute, a second and so on. A time's "decimals" is a place in this.
_TICKS = (86_400 * _SECOND, 60 * _SECOND, _SECOND, 1_000, 1)
_TIME_SPAN = range(microseconds(datetime.min), microseconds(datetime.max) + 1)
# An imported threshold is off its decimal from the seventh digit on, as a float32 is.
_TRUSTED_DIGITS = 6
_DIGITS_SUGGESTED = 3


def value_in(interval: Interval, column: Column, decimals: int = 0, lowest: bool = False) -> Value:
    """The highest or the `lowest` value with so many decimals, or with as few more as it takes.

    A fraction gets no more than three digits unless it must. An open end gives way to the other
    end. None says that the interval holds no value.

    >>> income, between = Column("income", "number"), Interval("income", 88.5, 90.25, False)
    >>> value_in(between, income), value_in(between, income, 1, lowest=True)
    (90, 88.6)
    """
    if interval.above is None and interval.at_most is None:
        interval = evolve(interval, at_most=cast(Bound, ordinary(column)))
    rising = interval.at_most is None or (lowest and interval.above is not None)
    edge = interval.above if rising else interval.at_most
    assert edge is not None
    if isinstance(edge, date):
        near: Iterator[Value] = _instants_near(edge, column, decimals, rising)
    else:
        codes = missing_numbers(column)
        near = (each for each in _numbers_near(edge, decimals, rising) if each not in codes)
    return next((each for each in near if holds(interval, each)), None)


def _numbers_near(edge: float, decimals: int, rising: bool) -> Iterator[float]:
    """Ever finer numbers beside an edge. The third of each is for when a missing code is second."""
    sign, magnitude = 1 if rising else -1, _tidied(edge).adjusted()
    coarsest = max(0, min(decimals, _DIGITS_SUGGESTED - 1 - magnitude))
    for places in range(coarsest, coarsest + 18):
        for steps in range(3):
            number = round(round(edge, places) + sign * steps * 10.0**-places, places)
            yield int(number) if number.is_integer() and abs(number) < 2**53 else number
    yield from (edge, nextafter(edge, sign * inf))


def _instants_near(edge: date, column: Column, decimals: int, rising: bool) -> Iterator[date]:
    for step in _TICKS[:1] if column.kind == "date" else _TICKS[decimals:]:
        if (ticks := (microseconds(edge) // step + rising) * step) in _TIME_SPAN:
            yield instant_at(ticks, column.kind)


def decimals_between(cuts: Sequence[Bound]) -> int:
    """The decimals of a column, as its thresholds show them. One that ends in 5 is a midpoint.

    >>> decimals_between([2.5, 88.5, 100.0]), decimals_between([2.45])
    (0, 1)
    """
    numbers = (_tidied(cut) for cut in cuts if not isinstance(cut, date))
    return max([0, *(_places(each) - (each.as_tuple().digits[-1] == 5) for each in numbers)])


def decimals_of(value: Value) -> int:
    """The decimals of one value. Those of a time say whether it has minutes, or seconds."""
    if isinstance(value, date):
        return sum(microseconds(value) % step > 0 for step in _TICKS[:2])
    return max(0, _places(_tidied(value))) if isinstance(value, float) and isfinite(value) else 0


def _tidied(number: float) -> Decimal:
    # LightGBM's threshold for zero is 1e-35.
    return Decimal(f"{round(number, 30):.{_TRUSTED_DIGITS}g}")


def _places(number: Decimal) -> int:
    return -int(number.as_tuple().exponent)
