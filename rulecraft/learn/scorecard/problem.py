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
from rulecraft.model.events import event_among
from rulecraft.model.limits import MAX_CARD_CLASSES
from rulecraft.model.scorecard import USUAL_SHRINKAGE
from rulecraft.support.arrays import Array, Floats, Ints
from rulecraft.support.threads import Pool

# Rules are searched for among this many rows at most. Their points are fitted on all.
_MOST_ROWS = 100_000
_A_PAGE = 30
_MOST_COLUMNS = 3
# Five rows, whatever the rounding of their weights.
_LEAST_ROWS, _LEAST_SHARE = 4.99, 0.04


@frozen(eq=False)
class Problem:
    """`table` has a `sample` of the source's rows. `scales` makes each stand for those left out.

    The search scores the second of two classes, so that `odds_of` changes only the points' signs.
    """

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
        return 0 if self.settings.max_depth == 0 else _A_PAGE if given is None else given

    @property
    def every_row(self) -> Floats:
        """The weight of each of the source's rows, where an average observation has 1."""
        source = self.source
        unit = source.weight / self.training.n_observations
        return np.ones(source.n_rows) if source.weights is None else source.weights / unit

    def rows(self, weights: Floats) -> tuple[BinnedRows, Target, Floats]:
        """The sampled rows that have some of these weights, which are for all the source's rows."""
        places = np.flatnonzero(own := weights[self.sample] * self.scales)
        target = evolve(self.source.target, values=self.source.target.values[self.sample[places]])
        return self.table.take(places), target, own[places]

    def draft(self, weights: Floats, shrinkage: float, pool: Pool) -> CardDraft:
        """A scorecard of no rules, for the rows that have some of these weights."""
        table, target, own = self.rows(weights)
        objective = Objective.of(target, own, self.link, odds_of=1)
        share = self.training.constraints.least_leaf_weight / self.source.weight
        if self.settings.min_samples_leaf is None:
            share = min(_LEAST_ROWS / own.sum(), _LEAST_SHARE)
        # Less than the lightest row is rounding, and an empty side.
        least = max(share * objective.weights.sum(), objective.weights.min() / 2)
        most_tests = self.settings.max_depth or _MOST_COLUMNS
        # Under a stronger ridge, the search would spread one effect over several similar rules.
        fit = PointsFit.of(objective, min(shrinkage, USUAL_SHRINKAGE), [], [])
        return CardDraft(table, most_tests, least, pool, fit)


def problem_for(training: Training, settings: CardSettings) -> Problem:
    source = cast(MemorySource, training.source)
    schema, link, odds_of = source.schema, _link(source), 1
    if link == "logistic":
        amounts = np.bincount(source.target.values, source.weights).tolist()
        odds_of = event_among(schema, amounts) or 0
    sample, scales = _sample(source, settings.seed)

    def binned(j: int) -> tuple[Bins, Array]:
        bins = bins_for(schema.columns[j], values := source.searched[j][sample])
        return bins, bins.of(values)

    bins, codes = zip(*training.pool.map(binned, range(len(schema.columns))), strict=True)
    directions = [column.monotone for column in schema.columns]
    table = BinnedRows(bins, directions, np.column_stack(codes))
    return Problem(training, settings, link, odds_of, sample, scales, table)


def _link(source: MemorySource) -> Link:
    n_classes, is_rate = len(source.schema.classes), source.schema.poisson
    if n_classes == 1 or (is_rate and not source.target.values.any()):
        has = "is 0 in every row" if is_rate else "has only one class"
        raise RulecraftError(f"The target {has}, so there is nothing to score. Check the rows.")
    if n_classes > MAX_CARD_CLASSES:
        raise RulecraftError(
            f"A scorecard has points for each class, and takes {MAX_CARD_CLASSES} at most, not "
            f"{n_classes:,}. Group them, or fit a tree."
        )
    if n_classes:
        return "logistic" if n_classes == 2 else "softmax"
    return "exp" if is_rate else "identity"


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
