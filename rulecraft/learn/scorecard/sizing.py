"""Choosing a scorecard's size and ridge by cross-validation."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen

from rulecraft.data.targets import Target
from rulecraft.learn.loss import Loss
from rulecraft.learn.prune.validation import FOLDS, best_step, dealt, fold_count, held_out_count
from rulecraft.learn.scorecard.points import ragged, ridge_for, scores_of
from rulecraft.learn.scorecard.problem import Problem
from rulecraft.learn.scorecard.rules import BinnedRows
from rulecraft.learn.scorecard.search import CardDraft, grown, pruned
from rulecraft.learn.summaries import Summary
from rulecraft.learn.training import Training
from rulecraft.model.scorecard import USUAL_SHRINKAGE
from rulecraft.support.arrays import NO_FLOATS, Floats, Mask
from rulecraft.support.threads import ALONE

_SHRINKAGES = (0.5, 2.0, 5.0, 15.0, 40.0, 100.0)
_SIZES_TRIED = 16
# One for each size, and as many again for the final search.
PROGRESS_STEPS = 2 * _SIZES_TRIED
# Folds are tried until they have held out this many rows.
_ENOUGH_HELD_OUT = 1_000
# Even within a cap, doubling the rules must add this share of the skill, or of the error left.
_WORTH_DOUBLING = 0.005
# The search stops this far past the best size so far.
_PATIENCE, _LEAST_PATIENCE = 2.0, 8


class CardSize(NamedTuple):
    n_rules: int
    shrinkage: float


def choose_size(problem: Problem) -> CardSize:
    """Each fold adds rules under the usual ridge, and tries the other ridges on those rules."""
    training, settings, most = problem.training, problem.settings, problem.most_rules
    usual = USUAL_SHRINKAGE if settings.shrinkage is None else float(settings.shrinkage)
    if settings.prune is None or training.n_observations < FOLDS or not most:
        return CardSize(most, usual)
    if not (folds := [_Trial.of(problem, *masks, usual) for masks in _folds(problem)]):
        return CardSize(0, usual)
    amounts = _SHRINKAGES if settings.shrinkage is None else (usual,)
    sizes = np.unique(np.geomspace(1, most + 1, _SIZES_TRIED).round().astype(np.int64)) - 1
    losses = _losses(training, folds, sizes.tolist(), amounts)
    shares = np.round(losses / (losses[0, 0] or 1.0), 9)
    errors, terms = shares.min(axis=1), sizes[: len(shares)] + 1
    if is_capped := settings.max_rules is not None:
        errors += _WORTH_DOUBLING * min(errors.min(), 1 - errors.min()) * np.log2(terms)
    step = best_step(errors, terms, held_out_count(training, len(folds)), is_capped)
    return CardSize(int(sizes[step]), amounts[int(shares[step].argmin())] if step else usual)


def _losses(
    training: Training, folds: Sequence[_Trial], sizes: Sequence[int], amounts: Sequence[float]
) -> Floats:
    """The held-out loss, as [size, shrinkage], as far as larger sizes show any promise."""

    def at(size: int) -> Floats:
        nonlocal folds
        folds = training.pool.map(lambda fold: fold.resized(size), folds)
        return np.asarray(np.sum(training.pool.map(lambda fold: fold.losses(amounts), folds), 0))

    losses: list[Floats] = []
    for step, size in enumerate(sizes):
        losses.append(at(size))
        training.settings.report(step, PROGRESS_STEPS)
        best = sizes[int(np.min(losses, axis=1).argmin())]
        if size >= max(_PATIENCE * best, best + _LEAST_PATIENCE):
            break
    if best < sizes[-1]:
        # Early rules are often stand-ins for later ones, so small cards are judged on the way back.
        losses[:-1] = [at(size) for size in reversed(sizes[:step])][::-1]
    return np.array(losses)


def _folds(problem: Problem) -> list[tuple[Floats, Floats]]:
    """For each fold, the weight of each row in training, and then among those held out."""
    training, source, settings = problem.training, problem.source, problem.settings
    count = fold_count(training)
    if settings.groups is None and settings.time is None:
        count = min(count, ceil(_ENOUGH_HELD_OUT * FOLDS / training.n_observations))
    masks = dealt(source.fold_masks, settings.seed, count)
    rows, weights = source.observations, problem.every_row
    each = weights / np.bincount(rows, minlength=source.n_rows)

    def weighed(mask: Mask) -> Floats:
        return np.asarray(np.bincount(rows[mask], minlength=source.n_rows) * each)

    pairs = ((weighed(kept), weighed(held)) for kept, held in masks)
    return [pair for pair in pairs if all(side[problem.sample].any() for side in pair)]


@frozen(eq=False)
class _Trial:
    """A draft on one fold's training rows, and the rows that the fold holds out."""

    draft: CardDraft
    loss: Loss
    held_out: BinnedRows
    truth: Summary

    @staticmethod
    def of(problem: Problem, kept: Floats, held: Floats, shrinkage: float) -> _Trial:
        table, target, weights = problem.rows(held)
        draft = problem.draft(kept, shrinkage, ALONE)
        return _Trial(draft, problem.training.loss, table, _row_by_row(target, weights))

    def resized(self, size: int) -> _Trial:
        return evolve(self, draft=pruned(grown(self.draft, size), size))

    def losses(self, amounts: Sequence[float]) -> Floats:
        """The held-out loss under each amount of shrinkage."""
        fit, rules = self.draft.fit, ((), *self.draft.rules)
        by_rule = ragged(list(map(self.held_out.rows, rules)))
        points = (fit.quadratic.peak(ridge_for(fit.objective, each), fit.signs) for each in amounts)
        values = (fit.objective.values(scores_of(by_rule, each)).T for each in points)
        return np.array([self.loss.held_out(each, self.truth).sum() for each in values])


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
