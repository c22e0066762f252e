"""The event: the class that rates, lifts, cutoffs and reasons speak of."""

from collections.abc import Sequence
from typing import NamedTuple

from rulecraft.model.schema import Schema
from rulecraft.model.stats import Counts, Stats


class EventFigures(NamedTuple):
    """The event's rate in some rows, that over its rate in all, and their share of all events."""

    rate: float | None
    lift: float | None
    share: float | None


def counts_of(stats: Stats, schema: Schema) -> Sequence[float]:
    """Each class's rows, or its weight if the model was fitted with a column of weights."""
    assert isinstance(stats, Counts)
    return stats.raw if schema.weights is None else stats.weighted


def event_among(schema: Schema, amounts: Sequence[float]) -> int | None:
    """The position of the positive class or else, of two, the rarer. A tie goes to the second."""
    if schema.positive is not None:
        return schema.classes.index(schema.positive)
    return int(amounts[1] <= amounts[0]) if len(schema.classes) == 2 else None


def event_figures(part: Sequence[float], whole: Sequence[float], k: int) -> EventFigures:
    """From each class's amount in some rows and in all. A figure is None where it means nothing."""
    rate = part[k] / sum(part) if any(part) else None
    lift = None if rate is None or not whole[k] else rate * sum(whole) / whole[k]
    return EventFigures(rate, lift, part[k] / whole[k] if whole[k] else None)
