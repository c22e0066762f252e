"""How right each rule is, and how much of the event it holds."""

from collections.abc import Iterable, Sequence

from attrs import frozen

from rulecraft.model.events import event_figures
from rulecraft.model.stats import Counts, Moments, Stats
from rulecraft.review.intervals import mean_interval, rate_interval
from rulecraft.support.listings import Cell

type Columns = dict[str, Sequence[Cell]]

FORMATS = {
    **dict.fromkeys(("share", "train_share", "precision", "low", "high"), ".1%"),
    **dict.fromkeys(("event_rate", "event_share", "probability"), ".1%"),
    **dict.fromkeys(("lift", "event_lift"), ".2f"),
    **{"rows": ",", "weight": ",.7g", "change": "+.1%", "psi": ".4f"},
}


@frozen
class Figures:
    """`event` is the position of a class, if one is the event.

    An interval takes its width from the raw rows, since a weight need not be a count.
    """

    event: int | None
    weighted: bool

    def of(self, parts: Sequence[Stats], whole: Stats, answers: Sequence[int] | None) -> Columns:
        """`answers` has the position of the class that each part is given, if parts give labels."""
        columns: Columns = {"weight": [part.weight for part in parts]} if self.weighted else {}
        if isinstance(whole, Moments):
            return columns | _named(("mean", "low", "high", "sd"), map(self._mean, parts))
        if answers is not None:
            rates = (self._rate(part, whole, k) for part, k in zip(parts, answers, strict=True))
            columns |= _named(("precision", "low", "high", "lift"), (each[:4] for each in rates))
        if self.event is None:
            return columns
        names = ("event_rate", "low", "high", "event_lift", "event_share")
        events = _named(names, (self._rate(part, whole, self.event) for part in parts))
        return columns | {name: cells for name, cells in events.items() if name not in columns}

    def _rate(self, part: Stats, whole: Stats, k: int) -> tuple[Cell, ...]:
        assert isinstance(part, Counts)
        assert isinstance(whole, Counts)
        own, total = (each.weighted if self.weighted else each.raw for each in (part, whole))
        rate, lift, share = event_figures(own, total, k)
        if rate is None or not part.rows:
            return (None,) * 5
        return rate, *rate_interval(rate * part.rows, part.rows), lift, share

    def _mean(self, part: Stats) -> tuple[Cell, ...]:
        assert isinstance(part, Moments)
        rows, mean, variance = part.rows, part.mean, part.variance
        if self.weighted:
            mean, variance = part.weighted_mean, part.weighted_variance
        if rows < 2:
            return mean if rows else None, None, None, None
        return mean, *mean_interval(mean, variance, rows), (variance * rows / (rows - 1)) ** 0.5


def _named(names: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Columns:
    listed = list(rows)
    return {name: [row[i] for row in listed] for i, name in enumerate(names)}
