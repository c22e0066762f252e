"""What every stage of a scorecard's fit reads: the rows in bins, and what the scores mean."""

from typing import cast

import numpy as np
from attrs import evolve, frozen

from rulecraft.data.targets import Target
from rulecraft.errors import RulecraftError
from rulecraft.learn.memory.source import MemorySource
from rulecraft.learn.scorecard.bins import Bins, bins_for
from rulecraft.learn.scorecard.points import Objective, PointsFit
from rulecraft.learn.scorecard.rules import BinnedRows
from rulecraft.learn.scorecard.search import CardDraft
from rulecraft.learn.settings import CardSettings
from rulecraft.learn.training import Training
from rulecraft.model.combination import Link
from rulecraft.model.limits import MAX_TREES
from rulecraft.support.arrays import Array, Floats, Ints
from rulecraft.support.threads import Pool

# Rules are searched for among this many rows at most. Their points are fitted on all.
_MOST_ROWS = 100_000
_A_PAGE = 30
_MOST_COLUMNS = 3
_LEAST_ROWS, _LEAST_SHARE = 5, 0.04


@frozen(eq=False)
class Problem:
    """`table` has a `sample` of the source's rows. `scales` makes each stand for those left out."""

    training: Training
    settings: CardSettings
    link: Link
    odds_of: int
    sample: Ints
    scales: Floats
    table: BinnedRows

    @property
    def source(self) -> MemorySource:
        return cast(MemorySource, self.training.source)

    @property
    def most_rules(self) -> int:
        given = self.settings.max_rules
        return min(
            _A_PAGE if given is None else given,
            MAX_TREES // max(len(self.source.schema.classes), 1),
        )

    @property
    def every_row(self) -> Floats:
        """The weight of each of the source's rows, where an average observation has 1."""
        source = self.source
        return np.ones(source.n_rows) if source.weights is None else source.weights / self._unit

    @property
    def _unit(self) -> float:
        return self.source.weight / self.training.n_observations

    def rows(self, weights: Floats) -> tuple[BinnedRows, Target, Floats]:
        """The sampled rows that have some of these weights, which are for all the source's rows."""
        places = np.flatnonzero(own := weights[self.sample] * self.scales)
        target = evolve(self.source.target, values=self.source.target.values[self.sample[places]])
        return self.table.take(places), target, own[places]

    def draft(self, weights: Floats, shrinkage: float, pool: Pool) -> CardDraft:
        """A scorecard of no rules, for the rows that have some of these weights."""
        table, target, own = self.rows(weights)
        objective = Objective.of(target, own, self.link, self.odds_of)
        least = (
            self.training.constraints.least_leaf_weight
            / self.source.weight
            * objective.weights.sum()
        )
        if self.settings.min_samples_leaf is None:
            least = (
                min(_LEAST_ROWS / own.sum(), _LEAST_SHARE) * objective.weights.sum() * (1 - 1e-9)
            )
        least = max(least, objective.weights.min() / 2)
        most_tests = self.settings.max_depth or _MOST_COLUMNS
        return CardDraft(table, most_tests, least, pool, PointsFit.of(objective, shrinkage, [], []))


def problem_for(training: Training, settings: CardSettings) -> Problem:
    source = cast(MemorySource, training.source)
    schema, classes = source.schema, source.schema.classes
    if len(classes) == 1 or (schema.poisson and not source.target.values.any()):
        raise RulecraftError(
            "The target has only one value, so it has no odds or rate to score. Check the rows."
        )
    link: Link = (
        "softmax"
        if classes[2:]
        else "logistic"
        if classes
        else "exp"
        if schema.poisson
        else "identity"
    )
    odds_of = 1
    if link == "logistic":
        rarer = int(np.bincount(source.target.values, source.weights)[::-1].argmin() == 0)
        odds_of = rarer if schema.positive is None else classes.index(schema.positive)
    sample, scales = _sample(source, settings.seed)

    def binned(j: int) -> tuple[Bins, Array]:
        bins = bins_for(schema.columns[j], values := source.searched[j][sample])
        return bins, bins.of(values)

    bins, codes = zip(*training.pool.map(binned, range(len(schema.columns))), strict=True)
    directions = [column.monotone * (2 * odds_of - 1) for column in schema.columns]
    table = BinnedRows(bins, directions, np.column_stack(codes))
    return Problem(training, settings, link, odds_of, sample, scales, table)


def _sample(source: MemorySource, seed: int) -> tuple[Ints, Floats]:
    """Some rows, and the weight that each stands for. Rare classes and events are thinned least."""
    if source.n_rows <= _MOST_ROWS:
        return np.arange(source.n_rows), np.ones(source.n_rows)
    values = source.target.values
    strata = values if source.schema.classes else (values != 0).astype(np.int8)
    sizes = np.bincount(strata)
    chances = np.minimum(_MOST_ROWS / np.sqrt(sizes.clip(1)) / np.sqrt(sizes).sum(), 1.0)[strata]
    rows = np.flatnonzero(np.random.default_rng(seed).random(source.n_rows) < chances)
    return rows, (1 / chances[rows]) * (len(rows) / source.n_rows)
