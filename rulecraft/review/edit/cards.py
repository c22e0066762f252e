"""The changes that `edit` makes to a scorecard's rules."""

from collections.abc import Iterable, Sequence
from itertools import count
from math import nan
from numbers import Real
from typing import cast

from attrs import evolve, frozen

from rulecraft.errors import RulecraftError
from rulecraft.model.conditions import Condition, Interval
from rulecraft.model.paths import Region, narrow
from rulecraft.model.schema import are_floats
from rulecraft.model.scorecard import CardRule, Scorecard
from rulecraft.model.stats import no_rows
from rulecraft.model.text import plural
from rulecraft.review.edit.changes import MoveThreshold, read_threshold
from rulecraft.review.edit.written import written_conditions
from rulecraft.support.options import on_command_line


@frozen
class DropRule:
    """Take this rule out of a scorecard."""

    rule: int


@frozen
class AddRule:
    """Add a rule to a scorecard: its `conditions`, as values or in the words that `print` uses.

    Without data to fit them on, give its `points`: a number, or one for each of many classes.
    """

    conditions: str | Sequence[Condition]
    points: float | Sequence[float] | None = None


CardChange = DropRule | AddRule | MoveThreshold


def changed_card(card: Scorecard, changes: Sequence[object], has_data: bool) -> Scorecard:
    """A rule that is new, or whose conditions change, gets a new id and no counts."""
    if not changes or not all(isinstance(change, CardChange) for change in changes):
        ways = (
            "--drop, --add or --move"
            if on_command_line.get()
            else "DropRule, AddRule or MoveThreshold"
        )
        raise RulecraftError(f"A scorecard is changed by one or more of {ways}.")
    rules = {rule.id: rule for rule in card.rules}
    fresh = count(max(rules, default=0) + 1)
    for change in changes:
        if isinstance(change, AddRule):
            points, rule = _points(card, change.points, has_data), next(fresh)
            rules[rule] = CardRule(rule, _joined(card, change), points, no_rows(len(card.classes)))
        elif isinstance(change, DropRule):
            del rules[_rule(rules, change.rule).id]
        elif isinstance(change, MoveThreshold):
            if not has_data:
                raise RulecraftError("To move a threshold, pass data to fit the points on.")
            rules[change.rule] = _moved(card, _rule(rules, change.rule), change, next(fresh))
    return evolve(card, rules=rules.values())


def _rule(rules: dict[int, CardRule], rule: int) -> CardRule:
    if rule not in rules:
        raise RulecraftError(f"The scorecard has no rule {rule!r}. Print it to see the rules' ids.")
    return rules[rule]


def _points(card: Scorecard, given: object, has_data: bool) -> tuple[float, ...]:
    size = len(card.combination.base)
    if has_data == (given is not None):
        raise RulecraftError(
            "With data, all the points are fitted again. Give a new rule either points or data."
        )
    numbers = [0] * size if given is None else given if isinstance(given, Iterable) else [given]
    points = tuple(float(each) if isinstance(each, Real) else nan for each in numbers)
    if len(points) != size or not are_floats(points):
        raise RulecraftError(f"A rule's points are {plural(size, 'number')}, not {given!r:.80}.")
    return points


def _joined(card: Scorecard, change: AddRule) -> tuple[Condition, ...]:
    """One condition for each column."""
    given, region = change.conditions, cast(Region | None, {})
    for each in written_conditions(given, card.schema) if isinstance(given, str) else given:
        if not isinstance(each, Condition):
            raise RulecraftError(f"A rule is text or a list of conditions, not {given!r:.80}.")
        if isinstance(each, Interval):
            column = card.schema.column(each.column)
            low, high = (
                None if end is None else read_threshold(end, column)
                for end in (each.above, each.at_most)
            )
            each = Interval(each.column, low, high, each.missing)
        region = narrow(region, each)
    if region is None:
        raise RulecraftError(
            f"No row can meet {given!r:.200}: its conditions contradict each other."
        )
    return tuple(region.values())


def _moved(card: Scorecard, rule: CardRule, change: MoveThreshold, new_id: int) -> CardRule:
    column = card.schema.column(change.column)
    found = next((each for each in rule.conditions if each.column == column.name), None)
    if not isinstance(found, Interval):
        raise RulecraftError(f"Rule {rule.id} has no threshold on {column.name!r} to move.")
    ends = [found.above, found.at_most]
    place = change.picked({i: end for i, end in enumerate(ends) if end is not None}, column)
    ends[place] = read_threshold(change.to, column)
    moved = evolve(found, above=ends[0], at_most=ends[1])
    return evolve(rule, id=new_id, conditions=[moved if c is found else c for c in rule.conditions])
