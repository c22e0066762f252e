"""The search for a scorecard's rules: add the best, drop the weakest, and revise each in turn.

As in MARS (Friedman, 1991), a new rule is one test added to a *parent*, and is judged by what it
gains once the points of all the others have moved to make room for it.
"""

from collections.abc import Iterable, Mapping, Sequence
from heapq import nlargest
from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen
from toolz import concat

from rulecraft.learn.scorecard.bins import MOST_BINS
from rulecraft.learn.scorecard.kernels import LOW, Terms, best_cuts, sum_overlaps
from rulecraft.learn.scorecard.points import Curvature, PointsFit, Quadratic
from rulecraft.learn.scorecard.rules import BinnedRows, BinRule, narrowed, wider
from rulecraft.support.arrays import Array, Floats
from rulecraft.support.threads import Pool

# The constants here were chosen on tables other than those of the benchmark.
_PARENTS_REVISITED = 6
_CUTS_PER_PARENT = 4
_SHORTLIST = 10
# In multiples of what one free choice gains by chance.
_LENGTH_PENALTY = 5.0
_CATEGORY_PENALTY = 0.7
_SPAN = 1e-4


class Parting(NamedTuple):
    """A way to part a parent's rows, and what it gains if no other rule moves."""

    gain: float
    parent: BinRule
    column: int
    sides: Array


class Offer(NamedTuple):
    """A rule, its gain less its penalty, and the quadratic that has it as its last."""

    worth: float
    rule: BinRule
    quadratic: Quadratic
    curvature: Curvature | None


@frozen(eq=False)
class CardDraft:
    """`promise` has the gain of each parent's best cut, when it was last searched."""

    table: BinnedRows
    most_tests: int
    least_weight: float
    pool: Pool
    fit: PointsFit
    rules: tuple[BinRule, ...] = ()
    promise: Mapping[BinRule, float] = {}


def grown(draft: CardDraft, size: int) -> CardDraft:
    """With the best rule added, again and again, up to this size or until none gains anything."""
    while len(draft.rules) < size:
        parents = dict.fromkeys(filter(None, concat(map(draft.table.relatives, draft.rules))))
        # Gains mostly fall as rules are added, so a parent that promised little can wait.
        known = [each for each in parents if each in draft.promise]
        due = [(), *(each for each in parents if each not in draft.promise)]
        due += nlargest(_PARENTS_REVISITED, known, key=draft.promise.__getitem__)
        found = _cuts(draft, due, draft.fit.slopes)
        offer = _best_offer(draft, concat(found), np.arange(len(draft.rules) + 1))
        if offer is None:
            break
        best = {p: cuts[0].gain if cuts else -np.inf for p, cuts in zip(due, found, strict=True)}
        draft = _accepted(evolve(draft, promise={**draft.promise, **best}), offer)
    return draft


def pruned(draft: CardDraft, size: int) -> CardDraft:
    """Without the rules that are missed least, dropped one at a time."""
    while len(draft.rules) > size:
        others = np.delete(np.arange(len(draft.rules) + 1), 1 + _worths(draft).argmin())
        kept, quadratic = _among(draft, others), draft.fit.quadratic.among(others)
        draft = evolve(kept, fit=kept.fit.stepped(quadratic, draft.fit.handed_on(quadratic)))
    return draft


def revised(draft: CardDraft) -> CardDraft:
    """With each rule moved, shortened or given another test, where that fits the others better."""
    for rule in draft.rules:
        fit, place = draft.fit, 1 + draft.rules.index(rule)
        others = np.delete(np.arange(len(draft.rules) + 1), place)
        slopes, rows, n_scores = fit.slopes.copy(), fit.members[place], len(fit.points)
        slopes[rows, :n_scores] += slopes[rows, n_scores:-1] * fit.points[:, place]
        parents = [*wider(rule), rule]
        shorter = [
            Parting(np.inf, p, p[0][0], np.full(MOST_BINS, LOW, np.uint8))
            for p in parents[:-1]
            if p
        ]
        offer = _best_offer(draft, concat([shorter, *_cuts(draft, parents, slopes)]), others)
        if offer and offer.worth > _worths(draft)[place - 1] + 1e-6 * fit.noise:
            draft = _accepted(_among(draft, others), offer)
    return draft


def _cuts(draft: CardDraft, parents: Sequence[BinRule], slopes: Floats) -> list[list[Parting]]:
    """The best few cuts of each parent, each on its own column."""
    table, fit, width = draft.table, draft.fit, slopes.shape[1]
    starts, everyone, taken = table.layout.starts, np.einsum("ij->j", slopes), set(draft.rules)

    def of(parent: BinRule) -> list[Parting]:
        # Against a parent that has points of its own, only the difference of two sides counts.
        same_points = table.relatives(parent) if len(parent) == 1 else [parent]
        whole = everyone if taken.isdisjoint(same_points) else np.zeros(width)
        terms = Terms(whole, fit.ridge, draft.least_weight, _CATEGORY_PENALTY * fit.noise)
        gains, sides = np.empty(len(starts) - 1), np.zeros(starts[-1], dtype=np.uint8)
        tallies, work = np.zeros((starts[-1], width)), np.empty((3, max(width, MOST_BINS)))
        rows, order = table.rows(parent), np.empty(MOST_BINS, dtype=np.int64)
        best_cuts(
            table.codes, table.layout, slopes, rows, terms, tallies, work, order, gains, sides
        )
        net = _coarse(gains - _penalty(draft, parent), fit).tolist()
        columns = [j for j, _ in parent] if len(parent) >= draft.most_tests else range(len(net))
        best = sorted(columns, key=net.__getitem__, reverse=True)[:_CUTS_PER_PARENT]
        return [
            Parting(net[j], parent, j, sides[starts[j] : starts[j + 1]])
            for j in best
            if net[j] > -np.inf
        ]

    return draft.pool.map(of, parents)


def _best_offer(draft: CardDraft, cuts: Iterable[Parting], among: Array) -> Offer | None:
    """The best rule from either side of the leading cuts, to join the rules at these places."""
    table, fit = draft.table, draft.fit
    if not (shortlist := nlargest(_SHORTLIST, cuts, key=lambda cut: cut.gain)):
        return None

    def sums_of(cut: Parting) -> Floats:
        sums = np.zeros((3, len(fit.members) + 1, len(fit.points)))
        rows, codes = table.rows(cut.parent), table.by_column[cut.column]
        sum_overlaps(fit.by_row, fit.slopes, rows, codes, cut.sides, sums)
        return sums[LOW:]

    by_offer = np.concatenate(draft.pool.map(sums_of, shortlist))
    sums = np.ascontiguousarray(by_offer.transpose(2, 0, 1))  # [score, offer, rule]
    targets = sums[..., -1] + (sums[..., :-1] @ fit.points[..., None])[..., 0]
    quadratic, overlaps = fit.quadratic.among(among), sums[..., among]
    # Project the other rules out of each: the Schur complement of the enlarged Hessian.
    shares = overlaps @ quadratic.inverse(fit.ridge)
    slopes = targets - (shares @ quadratic.targets[..., None])[..., 0]
    curvatures = overlaps[..., 0] + fit.ridge - (shares * overlaps).sum(axis=2)
    gains = (slopes**2 / np.maximum(curvatures, fit.ridge)).sum(axis=0)
    # A rule that the others already add up to would gain only by sharing their ridge.
    (inverse,) = Quadratic(quadratic.hessian[:1], quadratic.targets).inverse(_SPAN**2 * fit.ridge)
    spanned = ((overlaps[0] @ inverse) * overlaps[0]).sum(axis=1)
    is_new = spanned < (1 - _SPAN) * overlaps[0, :, 0]
    gains = _coarse(np.where(is_new, gains, 0.0), fit).tolist()
    best: tuple[float, int, BinRule] | None = None
    for i in sorted(range(len(gains)), key=gains.__getitem__, reverse=True):
        if not gains[i] > 0 or (best and gains[i] - _LENGTH_PENALTY * fit.noise <= best[0]):
            break
        _, parent, column, sides = shortlist[i // 2]
        rule = narrowed(parent, column, sides[: table.bins[column].size] == LOW + i % 2)
        worth, sign = gains[i] - _penalty(draft, rule), table.sign(rule)
        allowed = rule not in draft.rules and sign is not None and sign * slopes[0, i] >= 0
        if allowed and (not best or worth > best[0]):
            best = worth, i, rule
    if best is None:
        return None
    worth, i, rule = best
    extended = quadratic.extended(overlaps[:, i], targets[:, i])
    return Offer(worth, rule, extended, fit.handed_on(extended))


def _coarse(gains: Floats, fit: PointsFit) -> Floats:
    """Gains that differ only by rounding tie, so that the order of the rows picks no rule."""
    unit = fit.noise or 1.0
    return np.asarray(np.round(gains / unit, 6) * unit)


def _penalty(draft: CardDraft, rule: BinRule) -> float:
    return _LENGTH_PENALTY * draft.fit.noise * draft.table.length(rule)


def _worths(draft: CardDraft) -> Floats:
    """What dropping each rule would lose once the others had moved, less its penalty."""
    quadratic, ridge = draft.fit.quadratic, draft.fit.ridge
    points = quadratic.peak(ridge, draft.fit.signs)
    spreads = quadratic.inverse(ridge).diagonal(0, 1, 2)
    losses = (points**2 / spreads).sum(axis=0)[1:]
    return _coarse(losses - [_penalty(draft, rule) for rule in draft.rules], draft.fit)


def _accepted(draft: CardDraft, offer: Offer) -> CardDraft:
    rule, table = offer.rule, draft.table
    fit = draft.fit.with_rule(table.rows(rule), table.sign(rule) or 0)
    return evolve(
        draft, fit=fit.stepped(offer.quadratic, offer.curvature), rules=(*draft.rules, rule)
    )


def _among(draft: CardDraft, places: Array) -> CardDraft:
    rules = tuple(draft.rules[i - 1] for i in places[1:].tolist())
    return evolve(draft, fit=draft.fit.among(places), rules=rules)
