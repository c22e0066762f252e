"""Held-out score against the number of leaves, for choosing a size."""

from collections.abc import Iterable, Sequence
from typing import Unpack

import numpy as np

from rulecraft.data.table import Array
from rulecraft.errors import RulecraftError
from rulecraft.learn.fitting import learning
from rulecraft.learn.learner import Learner
from rulecraft.learn.settings import Options, check_number
from rulecraft.learn.sources import Source
from rulecraft.learn.validation import (
    FOLDS,
    fold_count,
    folds,
    held_out_trial,
    shrinkages,
    squared_errors,
)
from rulecraft.model.text import plural
from rulecraft.tabular import Listing

_SIZES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128)


def size_curve(
    data: object, target: object, sizes: Iterable[int] | None = None, **options: Unpack[Options]
) -> Listing:
    """How trees of each size score on held-out rows, by cross-validation.

    `skill` is 1 minus the squared error over that of a constant: R² for numbers, Brier skill for
    classes. `error` is its standard error over the folds. The other options are those of `fit`.
    """
    with learning(data, target, options) as (learner, source):
        if source.n_rows < FOLDS:
            raise RulecraftError(f"Cross-validation needs at least {FOLDS} rows.")
        wanted = _sizes(sizes, learner.settings.max_leaves, source.n_rows)
        trials = []
        for done, fold in enumerate(folds(source, learner.settings.seed), start=1):
            trials.append([_trial(learner.limited_to(size), *fold) for size in wanted])
            learner.settings.report(done, fold_count(source))
    # [figure, size, fold], for the shrinkage that suits each size best
    figures: Array = np.array(trials)
    best = figures[..., 0].sum(axis=0).argmin(axis=1)
    errors, constant, hits, weight = figures[:, np.arange(len(wanted)), best].T
    skill = 1 - errors.sum(axis=1) / np.maximum(constant.sum(axis=1), np.finfo(float).tiny)
    spread = (errors / np.where(constant > 0, constant, 1.0)).std(axis=1) / (
        min(len(trials), FOLDS) - 1 or np.nan
    ) ** 0.5
    has_classes = bool(source.schema.classes)
    plain = (hits if has_classes else errors).sum(axis=1) / weight.sum(axis=1)
    columns = (
        wanted,
        skill.tolist(),
        [None if np.isnan(each) else each for each in spread.tolist()],
        (plain if has_classes else np.sqrt(plain)).tolist(),
    )
    return Listing(
        ("leaves", "skill", "error", "accuracy" if has_classes else "rmse"),
        tuple(zip(*columns, strict=True)),
        {"skill": ".3f", "error": ".3f", "accuracy": ".1%", "rmse": ".4g"},
        (
            f"Skill is highest at {plural(wanted[int(skill.argmax())], 'leaf', 'leaves')}. "
            "Fit a size with max_leaves.",
        ),
    )


def _sizes(sizes: Iterable[int] | None, most: int | None, n_rows: int) -> Sequence[int]:
    if sizes is None:
        limit = most or min(_SIZES[-1], max(n_rows // 4, 2))
        return sorted({*(size for size in _SIZES if size < limit), limit})
    listed = list(sizes)
    for size in listed or [0]:
        check_number("each of the sizes", size, 1, whole=True)
    return sorted(set(map(int, listed)))


def _trial(learner: Learner, training: Source, held_out: Source) -> Array:
    """For each shrinkage: the squared error, that of a constant, the right labels, the weight."""
    tree = learner.looking_ahead(training) or learner.greedy(training)
    trial, amounts = held_out_trial(learner, tree, held_out), shrinkages(learner)
    shape, truth = trial.weighed.shape, trial.truth
    errors = squared_errors(trial, np.array([-np.inf, np.inf]), amounts)

    def hits(amount: float) -> float:
        if not tree.classes:
            return 0.0
        shrunk = shape.rebuilt(shape.branches > 0, trial.weighed.values(amount))
        labels = [tree.classes.index(shrunk.prediction(leaf)) for leaf in shrunk.leaves]
        return float(truth.tallies[np.arange(len(labels)), labels].sum())

    return np.column_stack(
        [errors, list(map(hits, amounts)), np.full(len(amounts), truth.weights.sum())]
    )
