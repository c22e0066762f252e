"""Fitting the points of all rules together: Newton's method, with a ridge."""

from collections.abc import Sequence
from functools import cached_property
from math import sqrt
from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen

from rulecraft.data.targets import Target
from rulecraft.learn.scorecard.kernels import Ragged, add_points, sum_pairs, transpose
from rulecraft.model.combination import Link, Sum
from rulecraft.scoring.flat import ARRAYS
from rulecraft.support.arrays import Array, Floats, Ints

# Each class is stepped as if the others stood still, which can overshoot twofold.
_DAMPING = 1.5
# A Newton step that moves no log odds or log rate further than this cannot overshoot.
_SAFE_STEP = 1.0
# A ridge counts rows of average curvature, but of no less than this, so rare events shrink more.
_LEAST_CURVATURE = 0.3
# In log likelihood: far less than rounding the points will cost.
_CLOSE_ENOUGH = 0.003
# A Hessian serves one more step for each so many rules.
_RULES_PER_LAG = 8
_TINY = 1e-12


@frozen(eq=False)
class Objective:
    """What the scores aim at, as [score, row], with the scores of a card that has no rules.

    Weights are scaled so that an average observation has 1, and a rate's so that its variance is
    its mean. One ridge then suits any units.
    """

    start: Sum
    truth: Floats
    weights: Floats

    @staticmethod
    def of(target: Target, weights: Floats, link: Link, odds_of: int) -> Objective:
        labels = [[odds_of]] if link == "logistic" else np.arange(len(target.classes))[:, None]
        truth = (target.values == labels if target.classes else target.values[None]).astype(float)
        means = np.average(truth, axis=1, weights=weights)
        if link == "exp" and (spread := np.average((truth[0] - means) ** 2, weights=weights)):
            weights = weights * means / spread
        safe = means.clip(_TINY, 1 - _TINY if target.classes else None)
        logs = np.log(safe / (1 - safe) if link == "logistic" else safe)
        base = means if link == "identity" else logs - logs.mean() * (link == "softmax")
        return Objective(Sum(link, tuple(base.tolist()), odds_of), truth, weights)

    def values(self, scores: Floats) -> Floats:
        """The probability of each class or the number, for scores counted from the start."""
        whole = scores + np.array(self.start.base)[:, None]
        return np.array(self.start.values(list(whole), ARRAYS))

    def slopes(self, values: Floats) -> Floats:
        """A row for each row: the gradient and the curvature in each score, then its weight."""
        link = self.start.link
        means = values[self.start.odds_of, None] if link == "logistic" else values
        if link in ("logistic", "softmax"):
            spreads = means * (1 - means)
        else:
            spreads = means if link == "exp" else np.ones_like(means)
        curvatures = (spreads + _TINY * spreads.max()) * (_DAMPING if link == "softmax" else 1.0)
        slopes = np.empty((len(self.weights), 2 * len(means) + 1))
        np.multiply(self.truth - means, self.weights, out=slopes.T[: len(means)])
        np.multiply(curvatures, self.weights, out=slopes.T[len(means) : -1])
        slopes[:, -1] = self.weights
        return slopes

    def likelihood(self, values: Floats) -> float:
        """Its logarithm, for classes or counts."""
        if self.start.link == "logistic":
            own = self.start.odds_of
            terms = np.log(np.where(self.truth, values[own], values[1 - own]))
        else:
            terms = self.truth * np.log(values + _TINY**2) - values * (self.start.link == "exp")
        return float((terms * self.weights).sum())

    @cached_property
    def ridge_unit(self) -> float:
        """The curvature of one row."""
        if self.start.link == "identity":
            return 1.0
        if self.start.link != "exp":
            return _LEAST_CURVATURE
        scale = np.average(self.truth[0], weights=self.weights) * self.weights.mean()
        return max(float(scale), _LEAST_CURVATURE)


@frozen(eq=False)
class Quadratic:
    """For each score, the likelihood near some points, as `targets·x - x·hessian·x / 2`."""

    hessian: Floats  # [score, rule, rule]
    targets: Floats  # [score, rule]

    def among(self, rules: Ints) -> Quadratic:
        return Quadratic(self.hessian[:, rules[:, None], rules], self.targets[:, rules])

    def extended(self, overlaps: Floats, target: Floats) -> Quadratic:
        """With one more rule. Its overlap with the start, which has every row, is its curvature."""
        n_scores, size = self.targets.shape
        hessian = np.empty((n_scores, size + 1, size + 1))
        hessian[:, :size, :size], hessian[:, size, size] = self.hessian, overlaps[:, 0]
        hessian[:, size, :size] = hessian[:, :size, size] = overlaps
        return Quadratic(hessian, np.column_stack([self.targets, target]))

    def inverse(self, ridge: float) -> Floats:
        return np.asarray(np.linalg.inv(self._with_ridge(ridge)), dtype=np.float64)

    def peak(self, ridge: float, signs: Ints) -> Floats:
        """The best points. One that may have only one sign, and wants the other, is held at 0."""
        points = np.linalg.solve(self._with_ridge(ridge), self.targets[..., None])[..., 0]
        if (wrong := signs * points[0]).min() >= 0:
            return np.asarray(points, dtype=np.float64)
        free = np.delete(np.arange(len(signs)), wrong.argmin())
        return np.insert(self.among(free).peak(ridge, signs[free]), wrong.argmin(), 0.0, axis=1)

    def _with_ridge(self, ridge: float) -> Floats:
        """The start is not shrunk."""
        hessian, size = self.hessian.copy(), self.targets.shape[1]
        hessian.reshape(len(hessian), -1)[:, size + 1 :: size + 1] += ridge
        return hessian


class Curvature(NamedTuple):
    """Each row's curvature so many `steps` ago, and the Hessian that those add up to."""

    by_row: Floats
    hessian: Floats
    steps: int


@frozen(eq=False)
class PointsFit:
    """Some rules' rows, the sign that each one's points may have (0 for any), and the points.

    The first rule is the start, which has every row. Summing the Hessian is a search's dearest
    step, and one more rule barely moves it, so a fit may take it `lagging` from an earlier one.
    """

    objective: Objective
    ridge: float
    members: Sequence[Array]
    signs: Ints
    points: Floats  # [score, rule]
    lagging: Curvature | None = None

    @staticmethod
    def of(
        objective: Objective, shrinkage: float, members: Sequence[Array], signs: Sequence[int]
    ) -> PointsFit:
        """No points yet."""
        everyone = np.arange(len(objective.weights), dtype=np.int32)
        points = np.zeros((len(objective.truth), 1 + len(members)))
        ridge = ridge_for(objective, shrinkage)
        return PointsFit(objective, ridge, (everyone, *members), np.array([0, *signs]), points)

    @cached_property
    def by_rule(self) -> Ragged:
        return ragged(self.members)

    @cached_property
    def by_row(self) -> Ragged:
        ends = np.zeros(len(self.objective.weights) + 2, dtype=np.int64)
        transpose(self.by_rule, lists := Ragged(np.empty_like(self.by_rule.items), ends))
        return lists

    @cached_property
    def values(self) -> Floats:
        return self.objective.values(scores_of(self.by_rule, self.points))

    @cached_property
    def slopes(self) -> Floats:
        slopes = self.objective.slopes(self.values)
        if self.lagging:
            slopes[:, len(self.points) : -1] = self.lagging.by_row
        return slopes

    @cached_property
    def merit(self) -> float:
        """What the points maximise."""
        squares = float((self.points[:, 1:] ** 2).sum())
        return self.objective.likelihood(self.values) - self.ridge * squares / 2

    @cached_property
    def quadratic(self) -> Quadratic:
        n_scores, size = self.points.shape
        sums = np.zeros((size, n_scores))
        pairs = np.zeros((0 if self.lagging else size, size, n_scores))
        sum_pairs(self.by_row, self.slopes, sums, pairs)
        if self.lagging:
            hessian = self.lagging.hessian
        else:
            lower = pairs.transpose(2, 0, 1)
            hessian = np.ascontiguousarray(lower + np.tril(lower, -1).transpose(0, 2, 1))
        return Quadratic(hessian, sums.T + (hessian @ self.points[..., None])[..., 0])

    def handed_on(self, quadratic: Quadratic) -> Curvature | None:
        """What a fit whose rules give this quadratic may keep of this one's curvature."""
        steps = 1 + (self.lagging.steps if self.lagging else 0)
        if self.objective.start.link != "identity" and steps * _RULES_PER_LAG > len(self.members):
            return None
        return Curvature(self.slopes[:, len(self.points) : -1], quadratic.hessian, steps)

    @cached_property
    def noise(self) -> float:
        """What one free choice gains by chance: 1 for classes, and otherwise the dispersion.

        Among k classes the noise has k - 1 directions, of which a rule follows only some.
        """
        if self.objective.start.link == "softmax":
            return sqrt(len(self.points) - 1) / _DAMPING
        if self.objective.start.link == "logistic":
            return 1.0
        slope, curvature, _ = self.slopes.T
        return float((slope**2 / curvature).mean())

    def stepped(self, quadratic: Quadratic, lagging: Curvature | None = None) -> PointsFit:
        """After one Newton step, halved for as long as it overshoots."""
        step = quadratic.peak(self.ridge, self.signs) - self.points
        while True:
            moved = evolve(self, points=self.points + step, lagging=lagging)
            is_safe = not np.abs(step).sum(axis=1).max() > _SAFE_STEP
            if self.objective.start.link == "identity" or is_safe or moved.merit >= self.merit:
                return moved
            step = step / 2

    def among(self, rules: Ints) -> PointsFit:
        members = [self.members[i] for i in rules.tolist()]
        return PointsFit(
            self.objective, self.ridge, members, self.signs[rules], self.points[:, rules]
        )

    def with_rule(self, rows: Array, sign: int) -> PointsFit:
        points = np.column_stack([self.points, np.zeros(len(self.points))])
        return PointsFit(
            self.objective, self.ridge, [*self.members, rows], np.append(self.signs, sign), points
        )


def converged(fit: PointsFit, steps: int = 60) -> PointsFit:
    better = fit.stepped(fit.quadratic)
    is_exact = fit.objective.start.link == "identity"
    done = is_exact or steps <= 1 or better.merit - fit.merit < _CLOSE_ENOUGH
    return better if done else converged(better, steps - 1)


def ridge_for(objective: Objective, shrinkage: float) -> float:
    """Never quite 0, so that two rules with the same rows can share their points."""
    return max(shrinkage, 1e-6) * objective.ridge_unit


def ragged(members: Sequence[Array]) -> Ragged:
    return Ragged(np.concatenate(members), np.cumsum([0, *map(len, members)]))


def scores_of(by_rule: Ragged, points: Floats) -> Floats:
    """[score, row]. The first rule has every row."""
    scores = np.zeros((len(points), by_rule.ends[1]))
    add_points(by_rule, np.ascontiguousarray(points), scores)
    return scores
