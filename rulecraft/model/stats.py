"""What a node remembers of its training rows. An imported node may remember none: zero rows."""

from collections.abc import Sequence
from math import fsum

from attrs import frozen


@frozen
class Counts:
    """Rows of each class, raw and weighted."""

    raw: tuple[int, ...]
    weighted: tuple[float, ...]

    @property
    def rows(self) -> int:
        return sum(self.raw)

    @property
    def weight(self) -> float:
        return fsum(self.weighted)

    @property
    def estimate(self) -> tuple[float, ...]:
        """The plain class frequencies. The node must have some weight."""
        weight = self.weight
        return tuple([count / weight for count in self.weighted])


@frozen
class Moments:
    """The mean and population variance of a numeric target, raw and weighted."""

    rows: int
    mean: float
    variance: float
    weight: float
    weighted_mean: float
    weighted_variance: float

    @property
    def estimate(self) -> tuple[float, ...]:
        """The plain weighted mean."""
        return (self.weighted_mean,)


type Stats = Counts | Moments


def no_rows(n_classes: int) -> Stats:
    """The statistics of a node that no row reached; for regression if there are no classes."""
    if n_classes:
        return Counts((0,) * n_classes, (0.0,) * n_classes)
    return Moments(0, 0.0, 0.0, 0.0, 0.0, 0.0)


def merged(parts: Sequence[Stats]) -> Stats:
    """The statistics of several nodes' rows taken together."""
    if counts := [part for part in parts if isinstance(part, Counts)]:
        return Counts(
            tuple(map(sum, zip(*(part.raw for part in counts), strict=True))),
            tuple(map(fsum, zip(*(part.weighted for part in counts), strict=True))),
        )
    moments = [part for part in parts if isinstance(part, Moments)]
    rows, mean, variance = _merged_moments([(m.rows, m.mean, m.variance) for m in moments])
    weighted = _merged_moments([(m.weight, m.weighted_mean, m.weighted_variance) for m in moments])
    return Moments(int(rows), mean, variance, *weighted)


def _merged_moments(parts: Sequence[tuple[float, float, float]]) -> tuple[float, float, float]:
    total = fsum(size for size, _, _ in parts)
    if not total:
        return 0.0, 0.0, 0.0
    # Measured from one part's mean, so that equal means pool to exactly that mean.
    origin = max(parts)[1]
    mean = origin + fsum(size * (centre - origin) for size, centre, _ in parts) / total
    squares = fsum(size * (spread + (centre - mean) ** 2) for size, centre, spread in parts)
    return total, mean, squares / total
