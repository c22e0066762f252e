"""Calibration curves: from a score to a probability."""

from attrs import frozen
from toolz import concat

from rulecraft.model.arithmetic import Arithmetic, total
from rulecraft.model.schema import are_floats


@frozen
class Sigmoid:
    """Platt's curve: the logistic function of `slope * score + intercept`.

    With a `limit`, the score is first kept within that far of zero.
    """

    slope: float
    intercept: float
    limit: float | None = None

    @property
    def is_valid(self) -> bool:
        return are_floats([self.slope, self.intercept, 0.0 if self.limit is None else self.limit])

    @property
    def steepest(self) -> float:
        return abs(self.slope) / 4

    def at[T](self, score: T, using: Arithmetic[T]) -> T:
        if self.limit is not None:
            zero, least = using.number(0.0), using.number(-self.limit)
            for _ in range(2):  # each round raises one end, and turns the score over
                score = using.subtract(zero, using.maximum([least, score]))
        scaled = using.multiply(using.number(-self.slope), score)
        return falling_logistic(using.add([scaled, using.number(-self.intercept)]), using)


@frozen
class Isotonic:
    """Level at `floor`, until each ramp (start, stop, level) climbs straight to its own level."""

    floor: float
    ramps: tuple[tuple[float, ...], ...]

    @property
    def is_valid(self) -> bool:
        shaped = type(self.ramps) is tuple and all(
            type(ramp) is tuple and len(ramp) == 3 for ramp in self.ramps
        )
        if not (shaped and are_floats([self.floor, *concat(self.ramps)])):
            return False
        levels = [0.0, self.floor, *(level for _, _, level in self.ramps), 1.0]
        rising = levels == sorted(levels) and all(start < stop for start, stop, _ in self.ramps)
        return rising and are_floats([self.steepest])

    @property
    def steepest(self) -> float:
        return max((slope for _, _, slope in self._climbs), default=0.0)

    @property
    def _climbs(self) -> list[tuple[float, float, float]]:
        """Where each ramp stops, its rise and its slope."""
        below = [self.floor, *(level for _, _, level in self.ramps)]
        return [
            (stop, level - low, (level - low) / (stop - start))
            for low, (start, stop, level) in zip(below, self.ramps, strict=False)
        ]

    def at[T](self, score: T, using: Arithmetic[T]) -> T:
        """A sum of how much of each ramp has been climbed, which needs no branches."""
        zero = using.number(0.0)

        def climbed(stop: float, rise: float, slope: float) -> T:
            ahead = using.maximum([zero, using.subtract(using.number(stop), score)])
            left = using.multiply(using.number(slope), ahead)
            return using.maximum([zero, using.subtract(using.number(rise), left)])

        return total([using.number(self.floor), *(climbed(*each) for each in self._climbs)], using)


Curve = Sigmoid | Isotonic


def falling_logistic[T](power: T, using: Arithmetic[T]) -> T:
    one = using.number(1.0)
    return using.divide(one, using.add([one, using.exp(power)]))
