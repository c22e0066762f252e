"""The function under test: how it is called, and how its results are judged."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from attrs import frozen
from toolz import groupby

type Codes = list[int]
Takes = Literal["labels", "counts", "probabilities"]

FLOAT64_TOLERANCE, FLOAT32_TOLERANCE = 1e-9, 1e-5


@frozen
class Candidate:
    """Laws state their cases as columns of codes. Its comparisons are written so that NaN fails.

    `definition` is the measure that the function claims to be, if it names one, and `impurity` is
    the measure of labels alone that goes with it. Both take columns and `weights`.
    """

    function: Callable[..., float]
    definition: Callable[..., float] | None
    impurity: Callable[..., float]
    takes: Takes
    max_classes: int | None
    tolerance: float

    def __call__(self, *columns: Sequence[Any], times: Sequence[int] | None = None) -> float:
        return float(self.function(*self.arguments(*columns, times=times)))

    def arguments(self, *columns: Sequence[Any], times: Sequence[int] | None = None) -> list[Any]:
        """Fresh inputs for these rows, each repeated some `times`. The labels come last."""
        if self.takes == "labels":
            rows = range(len(columns[0]))
            return [picked(each, np.repeat(rows, times or 1).tolist()) for each in columns]
        places = [np.unique(each, return_inverse=True)[1] for each in columns]
        shape = [each.max() + 1 for each in places]
        counts = np.zeros([*shape[:-1], self.max_classes or shape[-1]], dtype=np.int64)
        np.add.at(counts, tuple(places), times or 1)
        return [counts if self.takes == "counts" else counts / counts.sum()]

    def at_least(self, got: float, least: float, what: str) -> str | None:
        return None if got >= least - self.tolerance else fault(got, "at least ", least, what)

    def at_most(self, got: float, most: float, what: str) -> str | None:
        return None if got <= most + self.tolerance else fault(got, "at most ", most, what)

    def equal(self, got: float, wanted: float, what: str) -> str | None:
        return None if abs(got - wanted) <= self.tolerance else fault(got, "", wanted, what)

    def within_groups(self, groups: Codes, *columns: Codes) -> float:
        """The mean, over the rows, of the function on each group's rows alone."""
        parts = groupby(groups.__getitem__, range(len(groups))).values()
        terms = (len(rows) * self(*(picked(each, rows) for each in columns)) for rows in parts)
        return sum(terms) / len(groups)

    def suited_tolerance(self, n_columns: int) -> float:
        """A wider one if the function gives a float32 for a case whose answer is no such number."""
        columns = [[0, 0, 0, 1, 1, 1, 1], [0, 0, 1, 0, 1, 1, 1]][-n_columns:]
        try:
            got = self(*columns)
        except Exception:  # the laws will report it
            return FLOAT64_TOLERANCE
        with np.errstate(over="ignore"):
            is_narrow = float(np.float32(got)) == got != float(np.float16(got))
        return FLOAT32_TOLERANCE if is_narrow else FLOAT64_TOLERANCE


def fault(got: float, relation: str, wanted: float, what: str) -> str:
    return f"got {got!r}, but it must be {relation}{wanted!r} ({what})"


def picked(column: Sequence[Any], places: Sequence[int]) -> list[Any]:
    return [column[place] for place in places]
