"""Scorecards: a starting score, and rules that each add points to the rows that meet them."""

from collections.abc import Sequence
from functools import cached_property
from typing import assert_never

from attrs import field, frozen
from toolz import isdistinct

from rulecraft.errors import RulecraftError
from rulecraft.model.checks import are_stats
from rulecraft.model.combination import Sum
from rulecraft.model.conditions import (
    Among,
    Condition,
    Interval,
    Missing,
    NotAmong,
    Present,
    intersect,
)
from rulecraft.model.fingerprint import fingerprint
from rulecraft.model.limits import MAX_TREES
from rulecraft.model.nodes import Leaf, Node, Split
from rulecraft.model.questions import Flag, Groups, IsMissing, Question, Threshold
from rulecraft.model.schema import Column, Label, Schema, are_floats, as_tuple
from rulecraft.model.stats import Stats, no_rows
from rulecraft.model.text import plural
from rulecraft.model.tree import MOST_RULES_PICTURED, Tree

USUAL_SHRINKAGE = 15.0


@frozen
class CardRule:
    """Rows that meet all the `conditions`, one for each column, get `points` added to each score.

    `stats` describes the training rows that met them.
    """

    id: int
    conditions: tuple[Condition, ...] = field(converter=as_tuple)
    points: tuple[float, ...]
    stats: Stats


@frozen(repr=False)
class Scorecard:
    """`combination` has the starting scores and their link. `stats` describes all training rows.

    `shrinkage` is the ridge that the points were fitted with, and will be fitted with again.
    """

    rules: tuple[CardRule, ...] = field(converter=as_tuple)
    schema: Schema
    combination: Sum
    stats: Stats
    shrinkage: float = USUAL_SHRINKAGE

    def __attrs_post_init__(self) -> None:
        if fault := _fault(self):
            raise RulecraftError(fault)
        self.trees  # noqa: B018  (each tree checks its rule's conditions against the schema)
        for rule in self.rules:
            if any(isinstance(c, Interval) and intersect(c, c) != c for c in rule.conditions):
                raise RulecraftError(f"Rule {rule.id} has a range that holds no value.")

    @property
    def classes(self) -> tuple[Label, ...]:
        """The sorted labels; empty for regression."""
        return self.schema.classes

    @property
    def n_rules(self) -> int:
        return len(self.rules)

    @cached_property
    def trees(self) -> tuple[Tree, ...]:
        """The same sum as a boosted forest has it: a tree for each rule and score, in turn.

        A tree's rule 1 is the one that gives the points.
        """
        schema, scores = self.combination.member_schema(self.schema), self.combination.base
        trees = (_tree(r.conditions, points, schema) for r in self.rules for points in r.points)
        return tuple(trees) or (_tree((), 0.0, schema),) * len(scores)

    @cached_property
    def tested_columns(self) -> tuple[Column, ...]:
        """The columns that scoring needs, in the schema's order."""
        names = {condition.column for rule in self.rules for condition in rule.conditions}
        return tuple(column for column in self.schema.columns if column.name in names)

    @cached_property
    def fingerprint(self) -> str:
        """Twelve digits that change with anything that decides an answer."""
        return fingerprint(self, self.stats.rows, [(r.id, r.stats.rows) for r in self.rules])

    def __repr__(self) -> str:
        target = self.schema.target or "the target"
        return f"<Scorecard for {target!r}: {plural(self.n_rules, 'rule')}>"

    def __str__(self) -> str:
        from rulecraft.model.points import card_table

        return str(card_table(self))

    def _repr_svg_(self) -> str | None:
        from rulecraft.exporters.pictures.svg import to_svg

        return str(to_svg(self)) if self.n_rules <= MOST_RULES_PICTURED else None


def _fault(card: Scorecard) -> str | None:
    if not isinstance(card.schema, Schema) or not isinstance(card.combination, Sum):
        return "A scorecard needs a Schema, and a Sum with its link and starting scores."
    if card.combination.link == "expm1":
        return "A scorecard cannot have the expm1 link. Use exp."
    card.combination.member_schema(card.schema)  # refuses a link that does not fit
    if not are_floats([card.shrinkage], 0):
        return "A scorecard's shrinkage must be a float, 0 or more."
    n_scores = len(card.combination.base)
    if card.n_rules * n_scores > MAX_TREES:
        return f"A scorecard has at most {MAX_TREES:,} points, over all its rules and classes."
    for rule in card.rules:
        if not isinstance(rule, CardRule) or type(rule.id) is not int or rule.id < 1:
            return f"A scorecard's rule must be a CardRule with an id above 0, not {rule!r:.80}."
        points, conditions = rule.points, rule.conditions
        if not (type(points) is tuple and len(points) == n_scores and are_floats(points)):
            return f"The points of rule {rule.id} must be a tuple of {plural(n_scores, 'float')}."
        if not conditions or not all(isinstance(each, Condition) for each in conditions):
            return f"Rule {rule.id} needs one or more conditions."
        if not isdistinct(each.column for each in conditions):
            return f"Rule {rule.id} has two conditions on one column. Join them into one."
        if odd := [each for each in conditions if not _is_sound(each)]:
            return f"Rule {rule.id} has a condition that is empty or malformed: {odd[0]!r:.120}."
    every = [card.stats, *(rule.stats for rule in card.rules)]
    if not all(are_stats(stats, len(card.classes)) for stats in every):
        return "The statistics of a scorecard, or of one of its rules, do not fit the target."
    return None if isdistinct(rule.id for rule in card.rules) else "Two rules have the same id."


def _is_sound(condition: Condition) -> bool:
    """What the checks of a tree cannot see, once the condition has become questions."""
    if type(condition.missing) is not bool or type(condition.column) is not str:
        return False
    if isinstance(condition, Interval):
        return condition.above is not None or condition.at_most is not None
    if isinstance(condition, Among | NotAmong):
        return type(condition.values) is type(condition.seen) is frozenset
    return True


def _tree(conditions: Sequence[Condition], points: float, schema: Schema) -> Tree:
    """A chain of tests. A row that fails any of them gets nothing."""
    empty = no_rows(0)
    steps = [step for each in conditions for step in _steps(each, schema.column(each.column))]
    nothing = Leaf(empty, (0.0,))
    node: Node = Leaf(empty, (points,))
    ids = [1]
    for count, (question, passing) in enumerate(reversed(steps), start=2):
        node = Split(question, (nothing, node) if passing else (node, nothing), empty, (0.0,))
        ids = [count, *ids] if passing else [*ids, count]
    return Tree(node, schema, tuple(ids))


def _steps(condition: Condition, column: Column) -> list[tuple[Question, int]]:
    """The questions that test a condition, each with the branch that passes."""
    name, missing = column.name, condition.missing
    match condition:
        case Missing() | Present():
            return [(IsMissing(name), int(missing))]
        case Interval(_, above, at_most):
            sides = [(b, side) for b, side in ((above, 1), (at_most, 0)) if b is not None]
            return [(Threshold(name, b, side if missing else 1 - side), side) for b, side in sides]
        case Among(_, values) | NotAmong(_, values):
            side = int(isinstance(condition, NotAmong))
            if column.kind == "boolean" and values in ({True}, {False}):
                side ^= True in values
                return [(Flag(name, side if missing else 1 - side), side)]
            if strange := (values | condition.seen) - column.codes.keys():
                raise RulecraftError(f"{next(iter(strange))!r:.80} is not a category of {name!r}.")
            groups = column.in_order(values), ()
            return [(Groups(name, groups, side if missing else 1 - side, unseen=1), side)]
        case _:
            assert_never(condition)
