"""Choosing a scorecard's size and ridge by cross-validation."""

from collections.abc import Iterator, Sequence
from itertools import islice
from math import ceil
from typing import NamedTuple

import numpy as np
from toolz import concat, last

from rulecraft.data.targets import Target
from rulecraft.learn.prune.validation import FOLDS, best_step, fold_count
from rulecraft.learn.scorecard.points import as_lists, ridge_for, scores_of
from rulecraft.learn.scorecard.problem import Problem
from rulecraft.learn.scorecard.search import growing
from rulecraft.learn.summaries import Summary
from rulecraft.model.scorecard import USUAL_SHRINKAGE
from rulecraft.support.arrays import NO_FLOATS, Floats, Ints, Mask
from rulecraft.support.threads import ALONE

_SHRINKAGES = (0.5, 2.0, 5.0, 15.0, 40.0, 100.0)
_SIZES_TRIED = 16
# One for each size, and as many again for the final search.
PROGRESS_STEPS = 2 * _SIZES_TRIED
# Folds are tried until they have held out this many rows.
_ENOUGH_HELD_OUT = 2_000
# Even within a cap, doubling the rules must add this share of the skill, or of the error left.
_WORTH_DOUBLING = 0.005
# The search stops this far past the best size so far.
_PATIENCE, _LEAST_PATIENCE = 2.0, 8


class Size(NamedTuple):
    n_rules: int
    shrinkage: float


def choose_size(problem: Problem) -> Size:
    """Each fold adds rules under the usual ridge. The other ridges are tried on those same rules."""
    training, settings, most = problem.training, problem.settings, problem.most_rules
    given = settings.shrinkage
    usual = USUAL_SHRINKAGE if given is None else float(given)
    if (
        settings.prune is None
        or training.n_observations < FOLDS
        or not most
        or settings.max_depth == 0
    ):
        return Size(most * (settings.max_depth != 0), usual)
    amounts = _SHRINKAGES if given is None else (usual,)
    sizes = np.unique(np.geomspace(1, most + 1, _SIZES_TRIED).round().astype(np.int64)) - 1
    folds = [_losses(problem, *masks, usual, amounts, sizes) for masks in _folds(problem)]
    losses: list[Floats] = []
    for step, size in enumerate(sizes.tolist() if folds else ()):
        losses.append(np.sum(training.pool.map(next, folds), axis=0))
        settings.report(step, PROGRESS_STEPS)
        best = sizes[np.min(losses, axis=1).argmin()]
        if size >= max(_PATIENCE * best, best + _LEAST_PATIENCE):
            break
    if not losses:
        return Size(0, usual)
    shares = np.round(np.array(losses) / (losses[0][0] or 1.0), 9)
    is_capped = settings.max_rules is not None
    terms = sizes[: len(shares)] + 1
    errors = shares.min(axis=1)
    errors += _WORTH_DOUBLING * min(errors.min(), 1 - errors.min()) * np.log2(terms) * is_capped
    step = best_step(errors, terms, training, is_capped)
    return Size(int(sizes[step]), amounts[int(shares[step].argmin())] if step else usual)


def _folds(problem: Problem) -> list[tuple[Floats, Floats]]:
    """For each fold, the weight of each row in training, and then among those held out."""
    training, source, settings = problem.training, problem.source, problem.settings
    count = fold_count(training)
    if settings.groups is None and settings.time is None:
        count = min(count, ceil(_ENOUGH_HELD_OUT * FOLDS / training.n_observations))
    rounds = range(ceil(count / FOLDS))
    masks = concat(source.fold_masks(FOLDS, 3 * settings.seed + each) for each in rounds)
    rows, weights = source.observations, problem.every_row
    each = weights / np.bincount(rows, minlength=source.n_rows)

    def weighed(mask: Mask) -> Floats:
        return np.asarray(np.bincount(rows[mask], minlength=source.n_rows) * each)

    pairs = ((weighed(kept), weighed(held)) for kept, held in islice(masks, count))
    return [pair for pair in pairs if all(side[problem.sample].any() for side in pair)]


def _losses(
    problem: Problem,
    kept: Floats,
    held: Floats,
    usual: float,
    amounts: Sequence[float],
    sizes: Ints,
) -> Iterator[Floats]:
    """For each size in turn, the held-out loss under each amount of shrinkage."""
    table, target, weights = problem.rows(held)
    drafts, truth = growing(problem.draft(kept, usual, ALONE)), _row_by_row(target, weights)
    draft = next(drafts)
    for size in sizes.tolist():
        draft = last([draft, *islice(drafts, max(size - len(draft.rules), 0))])
        fit, by_rule = draft.fit, as_lists([table.rows(rule) for rule in ((), *draft.rules)])
        points = (fit.quadratic.peak(ridge_for(fit.response, each), fit.signs) for each in amounts)
        values = (fit.response.values(scores_of(by_rule, each)).T for each in points)
        yield np.array([problem.training.loss.held_out(each, truth).sum() for each in values])


def _row_by_row(target: Target, weights: Floats) -> Summary:
    """Each row as a node of its own, which is what a loss scores."""
    if target.classes:
        return Summary(
            np.eye(len(target.classes))[target.values] * weights[:, None], NO_FLOATS, NO_FLOATS
        )
    centres = np.full(len(weights), np.average(target.values, weights=weights))
    return Summary(
        weights[:, None] * (target.values - centres)[:, None] ** np.arange(3), centres, NO_FLOATS
    )
