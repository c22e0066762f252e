"""What every stage of a fit reads: the rows, the options, the loss and the threads."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, singledispatch
from typing import Any, Protocol, runtime_checkable

import numpy as np
from attrs import evolve, frozen

from rulecraft.errors import RulecraftError
from rulecraft.learn.grow import Level
from rulecraft.learn.loss import Loss, default_loss, loss_for
from rulecraft.learn.memory.reading import memory_source
from rulecraft.learn.settings import Criterion, Settings
from rulecraft.learn.split.constraints import Constraints, constraints_for
from rulecraft.model.schema import Schema, Task
from rulecraft.model.stats import Stats
from rulecraft.model.tree import Tree
from rulecraft.support.arrays import Floats, Ints
from rulecraft.support.options import as_typed
from rulecraft.support.threads import ALONE, Pool, thread_pool

_LEAST_LEAF_ROWS = 5
_LEAST_LEAF_SHARE = 0.04


class Source(Protocol):
    """Training rows, wherever they are: in memory or in a database."""

    @property
    def schema(self) -> Schema: ...

    @property
    def n_rows(self) -> int: ...

    @property
    def weight(self) -> float: ...

    @property
    def heaviest(self) -> float:
        """The weight of the heaviest observation."""

    @property
    def weights_are_counts(self) -> bool:
        """Whether a row stands for as many observations as its weight, and not for one."""

    @property
    def copies_rows(self) -> bool:
        """Whether its levels can be copied to try splits on, as lookahead needs."""

    def root(self, constraints: Constraints, pool: Pool) -> Level:
        """A fresh level of one node, which holds every row."""

    def folds(self, count: int, seed: int) -> Iterator[tuple[Source, Source]]:
        """The training rows and the held-out rows of each fold."""

    def leaf_stats(self, tree: Tree) -> Sequence[Stats]:
        """The statistics of the rows that reach each leaf."""


@runtime_checkable
class SharesScans(Protocol):
    """A source that reads all its rows for each level, so that trees are cheaper side by side."""

    def grow_together(
        self, training: Training, folds: Sequence[Any]
    ) -> tuple[Tree, list[tuple[Tree, Sequence[Stats]]]]:
        """The greedy tree of all the rows, and each fold's with its held-out rows' statistics."""


@singledispatch
def open_source(data: object, target: object, settings: Settings) -> Source:
    """The data as a source. A table that stays in its database registers its own."""
    return memory_source(data, target, settings)


@frozen(eq=False)
class Training:
    """`max_leaves` starts as the user's limit. Cross-validation sets others for its trials."""

    source: Source
    settings: Settings
    loss: Loss
    pool: Pool
    max_leaves: int | None

    @cached_property
    def constraints(self) -> Constraints:
        source, settings = self.source, self.settings
        least_leaf = self._weight(settings.min_samples_leaf, self._usual_least_leaf)
        sizes = least_leaf, self._weight(settings.min_samples_split, lambda: 0.0)
        return constraints_for(
            source.schema, settings, self.loss, source.weights_are_counts, *sizes
        )

    def _weight(self, given: float | None, usual: Callable[[], float]) -> float:
        return usual() if given is None else given * self.source.weight if given < 1 else given

    def _usual_least_leaf(self) -> float:
        """One extreme amount can win a leaf of its own, so by default a leaf needs a few rows."""
        source, size = self.source, self.n_observations
        if source.schema.classes or self.settings.prune != "cv":
            return 0.0
        most = source.weight * _LEAST_LEAF_SHARE
        wanted = max(_LEAST_LEAF_ROWS * source.weight / size, 1.01 * source.heaviest)
        return min(wanted, most)

    @property
    def n_observations(self) -> int:
        return round(self.source.weight) if self.source.weights_are_counts else self.source.n_rows

    def root(self) -> Level:
        return self.source.root(self.constraints, self.pool)

    def leaf_limits(self, rows: Floats) -> Ints | None:
        """The most leaves under roots with so many rows; None if only depth limits them."""
        most, constraints = self.max_leaves, self.constraints
        if most is None or (constraints.most_branches == 2 and most >= 2**constraints.max_depth):
            return None
        return np.minimum(rows, float(most)).astype(np.int64)


@contextmanager
def prepared(
    data: object, target: object, settings: Settings, for_classes: Criterion = "entropy"
) -> Iterator[Training]:
    """The training for a call, whose threads last as long as the block."""
    chosen = None if settings.criterion is None else loss_for(settings.criterion)
    if (task := _implied_task(settings, chosen)) != settings.task:
        settings = evolve(settings, task=task)
    if chosen and chosen.by_ratio and settings.search == "lookahead":
        raise RulecraftError(
            f"{as_typed('search', 'lookahead')} conflicts with "
            f"{as_typed('criterion', chosen.name)}, which scores one split and not a whole tree. "
            f"Use {as_typed('search', 'greedy')}."
        )
    with thread_pool(settings.threads) as pool:
        source = open_source(data, target, settings)
        loss = chosen or default_loss(source.schema, for_classes)
        yield Training(
            source, settings, loss, pool if loss.slowness == 1 else ALONE, settings.max_leaves
        )


def _implied_task(settings: Settings, loss: Loss | None) -> Task | None:
    claims: dict[Task, str] = {}
    if settings.costs is not None:
        claims["classification"] = as_typed("costs")
    if settings.positive is not None:
        claims["classification"] = as_typed("positive")
    if settings.prune == "pessimistic":
        claims["classification"] = as_typed("prune", settings.prune)
    if loss is not None:
        named = isinstance(settings.criterion, str)
        claims[loss.task] = as_typed("criterion", loss.name) if named else "A function as criterion"
    if settings.task is not None:
        claims[settings.task] = as_typed("task", settings.task)
    if len(claims) > 1:
        raise RulecraftError(
            f"{claims['classification']} is for classes, which conflicts with "
            f"{claims['regression']}. Drop one of them."
        )
    return next(iter(claims), None)
