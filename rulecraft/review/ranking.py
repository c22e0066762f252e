"""Rows in order of their probability of the event, and what that order is worth."""

from collections.abc import Sequence

import numpy as np
from attrs import frozen

from rulecraft.review.intervals import rate_interval
from rulecraft.support.arrays import Array
from rulecraft.support.listings import Listing

_GAINS_AT = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 1.0)
_DECILES = np.arange(1, 11) / 10


@frozen(eq=False)
class Ranking:
    """A *step* for each distinct score, from the highest down. Rows that tie are never parted.

    `rows`, `weights` and `events` are running totals, up to and with each step.
    """

    scores: Array
    rows: Array
    weights: Array
    events: Array

    @staticmethod
    def of(scores: Array, is_event: Array, weights: Array, rows: Array | None = None) -> Ranking:
        """An item stands for one row, or for as many as `rows` says."""
        counted = weights > 0
        distinct, steps = np.unique(-scores[counted], return_inverse=True)
        amounts = (np.ones(len(scores)) if rows is None else rows, weights, weights * is_event)
        return Ranking(-distinct, *(np.bincount(steps, each[counted]).cumsum() for each in amounts))

    @property
    def shares(self) -> Array:
        return np.asarray(self.weights / self.weights[-1])

    @property
    def precisions(self) -> Array:
        return np.asarray(self.events / self.weights)

    @property
    def recalls(self) -> Array:
        return np.asarray(self.events / self.events[-1])

    @property
    def has_both(self) -> bool:
        """Whether there are events and other rows. The figures need both."""
        return bool(0 < self.events[-1] < self.weights[-1])

    @property
    def false_alarms(self) -> Array:
        others = self.weights - self.events
        return np.asarray(others / others[-1])

    @property
    def auc(self) -> float:
        """The chance that an event outscores another row. Ties count half."""
        gained = np.diff(self.recalls, prepend=0)
        return float(np.diff(self.false_alarms, prepend=0) @ (self.recalls - gained / 2))

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.recalls, prepend=0) @ self.precisions)

    @property
    def ks(self) -> float:
        """The Kolmogorov-Smirnov distance between the scores of events and of other rows."""
        return float(np.abs(self.recalls - self.false_alarms).max())

    def gains(self) -> Listing:
        """What flagging the top rows would catch, at the steps nearest to some round shares."""
        at = self._nearest(_GAINS_AT)
        columns = {
            "top": self.shares[at],
            "rows": self.rows[at].astype(np.int64),
            "probability": self.scores[at],
            "precision": self.precisions[at],
            "recall": self.recalls[at],
            "lift": self.precisions[at] / self.precisions[-1],
        }
        formats = dict.fromkeys(columns, ".1%") | {"rows": ",", "lift": ".2f"}
        return Listing.of({name: each.tolist() for name, each in columns.items()}, formats)

    def calibration(self) -> Listing:
        """The mean probability beside the event's rate, in up to ten bands of about equal size."""
        few = len(self.scores) <= len(_DECILES)
        at = np.arange(len(self.scores)) if few else self._nearest(_DECILES)
        expected = (np.diff(self.weights, prepend=0) * self.scores).cumsum()
        totals = (self.rows, self.weights, self.events, expected)
        bands = zip(*(np.diff(each[at], prepend=0).tolist() for each in totals), strict=True)
        rates = (
            (int(n), due / size, min(hits / size, 1.0)) for n, size, hits, due in bands if size
        )
        rows = tuple(
            (band, n, predicted, rate, *rate_interval(rate * n, n))
            for band, (n, predicted, rate) in enumerate(rates, 1)
        )
        names = ("band", "rows", "predicted", "observed", "low", "high")
        return Listing(names, rows, dict.fromkeys(names[2:], ".1%") | {"rows": ","})

    def _nearest(self, shares: Sequence[float] | Array) -> Array:
        own = self.shares
        return np.unique([np.abs(own - share).argmin() for share in shares])
