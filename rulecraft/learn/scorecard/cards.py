"""From rules to a scorecard: points fitted on every row, and rounded for reading."""

from collections.abc import Sequence
from functools import partial
from math import floor, log10

import numpy as np
from attrs import evolve

from rulecraft.data.targets import Target
from rulecraft.errors import RulecraftError
from rulecraft.learn.scorecard.points import Objective, PointsFit, converged
from rulecraft.learn.scorecard.problem import Problem
from rulecraft.learn.summaries import stats_of_rows
from rulecraft.model.combination import Sum
from rulecraft.model.conditions import Among, Condition, Interval, NotAmong, holds
from rulecraft.model.schema import Column
from rulecraft.model.scorecard import CardRule, Scorecard
from rulecraft.model.stats import no_rows
from rulecraft.scoring.reasons import rules_met
from rulecraft.support.arrays import Floats, Mask

# Points are rounded to this share of the noise in a row's score. That costs under 0.001 of skill.
_PRECISION = 0.03
_MOST_DIGITS = 6


def card_of(rules: Sequence[Sequence[Condition]], problem: Problem, shrinkage: float) -> Scorecard:
    """The scorecard of these rules, the largest effect first, without any that get no points."""
    source, schema = problem.source, problem.source.schema
    zeros = (0.0,) * (len(schema.classes) if problem.link == "softmax" else 1)
    empty = no_rows(len(schema.classes))
    listed = [CardRule(i, conditions, zeros, empty) for i, conditions in enumerate(rules, start=1)]
    blank = Scorecard(listed, schema, Sum(problem.link, zeros, problem.odds_of), empty, shrinkage)
    met = np.concatenate([rules_met(blank, part) for part in source.tables(blank.tested_columns)])
    card = with_points(blank, met, source.target, source.weights, problem.training.n_observations)

    def effect(rule: CardRule) -> float:
        share = rule.stats.weight / card.stats.weight
        return share * (1 - share) * sum(each**2 for each in rule.points)

    kept = sorted((rule for rule in card.rules if any(rule.points)), key=effect, reverse=True)
    return evolve(card, rules=[evolve(rule, id=i) for i, rule in enumerate(kept, start=1)])


def with_points(
    card: Scorecard, met: Mask, target: Target, weights: Floats | None, n_observations: int
) -> Scorecard:
    """The same rules, with the points and counts of the rows that meet them: `met[row, rule]`."""
    start, own = card.combination, np.ones(len(met)) if weights is None else weights
    if start.link == "exp" and (target.values.min() < 0 or not target.values.any()):
        raise RulecraftError(
            "This scorecard is of a rate, so the target must be 0 or more, and not all 0."
        )
    objective = Objective.of(target, own * (n_observations / own.sum()), start.link, start.odds_of)
    members = [np.flatnonzero(rows).astype(np.int32) for rows in np.ascontiguousarray(met.T)]
    signs = [_sign(rule, card) for rule in card.rules]
    fit = converged(PointsFit.of(objective, card.shrinkage, members, signs))
    points = fit.points + np.outer(objective.start.base, np.arange(1 + card.n_rules) == 0)
    if start.link == "softmax":  # adding the same to every class changes nothing
        points -= points.mean(axis=0)
    digits = _digits(fit)
    rounded = np.array([[round(each, digits) + 0.0 for each in row] for row in points.T.tolist()])
    # The start takes up what rounding the others has lost on average.
    shares = np.array([1.0, *(own[rows].sum() / own.sum() for rows in members)])
    base = rounded[0] + shares @ (points.T - rounded)

    stats = partial(stats_of_rows, target=target, weights=weights)
    rules = (
        evolve(rule, points=tuple(amounts), stats=stats(rows))
        for rule, amounts, rows in zip(card.rules, rounded[1:].tolist(), members, strict=True)
    )
    combination = evolve(start, base=tuple(round(each, digits) + 0.0 for each in base.tolist()))
    return evolve(card, rules=rules, combination=combination, stats=stats(slice(None)))


def _digits(fit: PointsFit) -> int:
    """The decimal places worth keeping; negative for tens and so on."""
    objective = fit.objective
    if objective.start.link in ("logistic", "softmax"):
        return 2
    noise = (fit.noise / fit.slopes[:, 1].mean()) ** 0.5
    step = max(_PRECISION * noise, np.abs(fit.points).max() / 10**_MOST_DIGITS)
    digits = -floor(log10(step)) if step else 17
    return max(digits, 2) if objective.start.link == "exp" else digits


def _sign(rule: CardRule, card: Scorecard) -> int:
    """The sign that monotone columns ask of a rule's points, or 0."""
    tests = [(each, card.schema.column(each.column)) for each in rule.conditions]
    signs = {column.monotone * _slope(each, column) for each, column in tests if column.monotone}
    if {-1, 1} <= signs or signs - {-1, 0, 1}:
        raise RulecraftError(
            f"Rule {rule.id} would make the score both rise and fall with the columns that are "
            "monotone. Give it one bound on each, all pointing the same way."
        )
    return int(sum(signs)) * (2 * card.combination.odds_of - 1)


def _slope(condition: Condition, column: Column) -> float:
    """1 if the higher values pass, -1 if the lower, 0 if neither, and infinite for a range."""
    if isinstance(condition, Interval):
        passes = [condition.above is None, True, condition.at_most is None]
    elif isinstance(condition, Among | NotAmong):
        passes = [holds(condition, value) for value in column.categories or (False, True)]
    else:
        return 0
    steps = set(np.diff(np.array(passes, dtype=int)).tolist()) - {0}
    return np.inf if len(steps) > 1 else sum(steps)
