"""Losses. One value tells the search, pruning, shrinkage and cross-validation what is good.

A node's *cost* is its weight times its impurity, and a split's *gain* is the cost that it removes.
The compiled search knows a loss by its code: see `sides` in split/tallies.py.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from ctypes import CFUNCTYPE, c_double
from functools import lru_cache, partial
from itertools import repeat
from math import inf, log, nan
from numbers import Real
from typing import ClassVar

import numpy as np
from attrs import frozen

from rulecraft.errors import RulecraftError
from rulecraft.learn.settings import Criterion, Impurity
from rulecraft.learn.split.buffers import Callback, Code
from rulecraft.learn.summaries import Summary, summary_of
from rulecraft.model.schema import Schema, Task
from rulecraft.model.stats import Stats
from rulecraft.support.arrays import Floats

# Small nodes have few distinct tallies, which a user's function need see only once.
_TALLIES_REMEMBERED = 2**16
# As a share of the mean rate. A branch for each category can have no events.
_LEAST_RATE = 1e-6


@frozen(eq=False)
class Loss:
    """A loss for classes. `search_code` differs from `code` where the search breaks its ties."""

    name: str
    code: Code
    search_code: Code

    task: ClassVar[Task] = "classification"
    # Gain ratio scores one split and not a whole tree, so lookahead cannot use it.
    by_ratio: ClassVar[bool] = False
    # C4.5 also stops where no column pays for its threshold, and cuts no slivers off large nodes.
    as_c45: ClassVar[bool] = False
    # The time to score a cell, against the compiled losses. Above 1, it runs on one thread.
    slowness: ClassVar[float] = 1

    def costs(self, summary: Summary, *, searching: bool = False) -> Floats:
        """The cost of each node; for entropy, in bits."""
        from rulecraft.learn.split.tallies import measure

        costs, code = np.empty(len(summary)), self.search_code if searching else self.code
        nothing = np.zeros(summary.tallies.shape[1])
        measure(summary.tallies, summary.means, code.value, nothing, costs)
        return costs

    def cost(self, stats: Stats) -> float:
        return float(self.costs(summary_of([stats]))[0])

    def additive_costs(self, summary: Summary) -> Floats:
        """Costs whose fall from a node to its children is the split's gain."""
        return self.costs(summary)

    def noise(self, summary: Summary, costs: Floats, observations: Floats) -> Floats:
        """What a split of each node gains by chance alone, for each free choice that it makes.

        Fitting one more mean to pure noise removes about one observation's share of the cost.
        """
        return costs / observations

    def held_out(self, values: Floats, truth: Summary) -> Floats:
        """The loss when each node answers `values[node]` for its rows in `truth`: the Brier score.

        Log loss would be infinite wherever a pure leaf meets a row of another class.
        """
        squares = values * (truth.weights[:, None] * values - 2 * truth.tallies)
        return np.asarray(truth.weights + squares.sum(axis=1))

    def callback(self, width: int) -> AbstractContextManager[Callback | None]:
        """What compiled code calls for a tally's cost, where it cannot work that out itself."""
        return nullcontext()


class Entropy(Loss):
    def noise(self, summary: Summary, costs: Floats, observations: Floats) -> Floats:
        """On noise, 2 ln 2 times the gain is chi-squared, with a mean of classes - 1 (Wilks)."""
        return (summary.classes_present - 1) / (2 * log(2)) * summary.weights / observations


class GainRatio(Entropy):
    by_ratio = True


class _Quinlan(GainRatio):
    as_c45 = True


class SquaredError(Loss):
    task = "regression"

    def held_out(self, values: Floats, truth: Summary) -> Floats:
        """The sum of w(y - v)², expanded around the centre that the tallies are measured from."""
        (weight, first, second), offset = truth.tallies.T, values[:, 0] - truth.means
        return np.asarray(second + offset * (weight * offset - 2 * first))


class Poisson(SquaredError):
    """Deviance, for counts and rates. A node's own cost is twice Pearson's chi-squared."""

    def additive_costs(self, summary: Summary) -> Floats:
        """The part of the deviance that depends on the rate. The first node's is the unit."""
        events, rates = summary.weights * summary.means, summary.means / (summary.means[0] or 1.0)
        return np.asarray(-2 * events * np.log(np.where(rates > 0, rates, 1.0)))

    def noise(self, summary: Summary, costs: Floats, observations: Floats) -> Floats:
        """Pearson's estimate of the dispersion, which is 1 for true Poisson counts."""
        return costs / 2 / observations

    def held_out(self, values: Floats, truth: Summary) -> Floats:
        """The deviance, less that of the centre, plus the centre's chi-squared in its place."""
        (weight, first, second), centre = truth.tallies.T, truth.means[0] or 1.0
        ratio, events = np.maximum(values[:, 0] / centre, _LEAST_RATE), first + weight * truth.means
        return np.asarray(
            second / centre + 2 * (weight * centre * (ratio - 1) - events * np.log(ratio))
        )


@frozen(eq=False)
class UserImpurity(Loss):
    """Nothing is assumed of the function, so the search tries every cut and skips none."""

    function: Impurity

    slowness = 2_000

    def costs(self, summary: Summary, *, searching: bool = False) -> Floats:
        return np.array([self._cost(tally.tobytes()) for tally in summary.tallies])

    def _cost(self, tally: bytes) -> float:
        weights = np.frombuffer(tally)
        if not (total := float(weights.sum())) > 0:
            return 0.0
        impurity = self.function(weights.copy())
        if not (isinstance(impurity, Real) and -1e-9 < float(impurity) < inf):
            raise RulecraftError(
                f"The criterion gave {impurity!r:.80} for the class weights {weights.tolist()}. "
                "It must give one finite number, 0 or more, also where some weights are 0."
            )
        return total * max(float(impurity), 0.0)

    @contextmanager
    def callback(self, width: int) -> Iterator[Callback]:
        tally, errors = np.zeros(width), list[BaseException]()
        cost = lru_cache(_TALLIES_REMEMBERED)(self._cost)

        # An error cannot pass through compiled code, so it waits here. A generator resumes inside
        # its `try`, and so also catches a Ctrl-C that came between two calls.
        def costs() -> Iterator[float]:
            try:
                yield nan
                while True:
                    yield cost(tally.tobytes())
            except GeneratorExit:
                raise
            except BaseException as error:
                errors.append(error)
            yield from repeat(nan)

        next(running := costs())
        yield Callback(CFUNCTYPE(c_double)(partial(next, running)), tally)
        if errors:
            raise errors[0]


LOSSES = {
    each.name: each
    for each in (
        Entropy("entropy", Code.ENTROPY, Code.ENTROPY),
        Loss("gini", Code.GINI, Code.GINI),
        GainRatio("gain_ratio", Code.ENTROPY, Code.ENTROPY),
        # Most splits leave the errors as they are, so the search breaks their ties by Gini.
        Loss("error", Code.ERROR, Code.ERROR_THEN_GINI),
        SquaredError("variance", Code.VARIANCE, Code.VARIANCE),
        Poisson("poisson", Code.POISSON, Code.POISSON),
    )
}
C45 = _Quinlan("gain_ratio", Code.ENTROPY, Code.ENTROPY)


def loss_for(criterion: Criterion | Impurity) -> Loss:
    if callable(criterion):
        return UserImpurity("impurity", Code.CUSTOM, Code.CUSTOM, criterion)
    return LOSSES[criterion]


def default_loss(schema: Schema, for_classes: Criterion = "entropy") -> Loss:
    return LOSSES[for_classes if schema.classes else "poisson" if schema.poisson else "variance"]
