"""A row's reasons: what raised its chance of the event, or its number, most. Exports spell these.

A tree's are fixed for each rule. A scorecard's are the first few that apply, of one ranked list.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from math import fsum

from attrs import evolve, field, frozen
from toolz import unique

from rulecraft.errors import RulecraftError
from rulecraft.model.conditions import Among, Condition, Interval, Missing, NotAmong, Present
from rulecraft.model.forest import Forest, Model, event_of, require_model
from rulecraft.model.nodes import Leaf, Node
from rulecraft.model.outputs import Answer, Output
from rulecraft.model.paths import Region, narrow
from rulecraft.model.questions import conditions
from rulecraft.model.schema import Column, Label, Schema
from rulecraft.model.scorecard import CardRule, Scorecard
from rulecraft.model.text import describe_all
from rulecraft.model.tree import Tree
from rulecraft.support.options import as_typed, check_number

MOST_REASONS = 20
# A rise smaller than this share of the value is rounding.
ROUNDING = 1e-12


@frozen
class CardReason:
    """What `rule` has against the rows that meet the `conditions`.

    `topic` names the columns that the text speaks of. A row gets one reason on each topic.
    """

    rule: int
    conditions: tuple[Condition, ...]
    text: str
    topic: tuple[str, ...]


@frozen
class Reasons(Output):
    """Up to `top` texts, the strongest first. One `place` of them is "" where a row has fewer.

    `by_rule` holds a tree's by rule id, so it also serves that tree simplified for its rule ids.
    `ranked` holds a scorecard's: a row's are the first `top` that apply, each on a new topic.
    """

    top: int = field(default=0, eq=False)
    by_rule: Mapping[int, tuple[str, ...]] = field(factory=dict, eq=False, repr=False)
    ranked: Sequence[CardReason] = field(default=(), eq=False, repr=False)

    # No export takes it as its one `output`.
    name = "reason"  # type: ignore[assignment]

    @staticmethod
    def of(model: Model, top: int) -> Reasons:
        require_model(model)
        check_number("The number of reasons", top, 1, MOST_REASONS, whole=True)
        if isinstance(model, Forest):
            raise RulecraftError(
                "A forest's reasons cannot be exported. Get them from reasons or predict, "
                "or fit a scorecard to its answers and export that."
            )
        if isinstance(model, Scorecard):
            return Reasons(None, top, ranked=_ranked(model))
        texts = (each[:top] for each in _on_paths(model, event_of(model), model.root, {}, {}))
        return Reasons(None, top, dict(zip(model.rule_ids, texts, strict=True)))

    @property
    def parts(self) -> tuple[Reasons, ...]:
        """An output for each place."""
        return tuple(evolve(self, place=place) for place in range(self.top))

    def answer(self, tree: Tree, leaf: Leaf, rule: int) -> Answer:
        texts = self.by_rule[rule]
        return texts if self.place is None else "".join(texts[self.place : self.place + 1])

    def title(self, model: Model) -> str:
        return "the reasons" if self.place is None else f"reason {self.place + 1}"

    def subject(self, model: Model) -> Label | None:
        return None if self.place is None else self.place + 1


def reason_outputs(model: Model, top: int) -> tuple[Reasons, ...]:
    """An output for each of the first `top` reasons; none for 0."""
    return Reasons.of(model, top).parts if top else ()


def _on_paths(
    tree: Tree,
    event: int | None,
    node: Node,
    region: Region | None,
    steps: Mapping[str, list[float]],
) -> Iterator[tuple[str, ...]]:
    """Each leaf's merged conditions, by how much their splits raised the value.

    Without an event among the classes, that is the probability of the leaf's own label.
    """
    if isinstance(node, Leaf):
        k = event or 0
        if event is None and tree.classes:
            k = tree.classes.index(tree.prediction(node))
        raised = [name for name in region or () if steps[name][k] > ROUNDING * abs(node.value[k])]
        raised.sort(key=lambda name: -steps[name][k])
        yield tuple(_in_full([(region or {})[name]], tree.schema) for name in raised)
        return
    name = node.question.column
    before = steps.get(name, [0.0] * len(node.value))
    for child, condition in zip(node.children, conditions(node.question), strict=True):
        after = [
            s + (new - old) for s, new, old in zip(before, child.value, node.value, strict=True)
        ]
        yield from _on_paths(tree, event, child, narrow(region, condition), {**steps, name: after})


def _ranked(card: Scorecard) -> list[CardReason]:
    """A rule against a row costs it the points. One in its favour, if missed, costs what the
    average training row gains by it: otherwise a rare rule would lead everyone's reasons.
    """
    costs: list[tuple[float, CardReason]] = []
    for rule in card.rules:
        if (points := _toward_event(card, rule.points)) > 0:
            costs.append((points, _reason(card, rule, (), rule.conditions)))
        elif points < 0:
            share = rule.stats.rows / card.stats.rows if rule.stats.rows and card.stats.rows else 1
            costs += [(-points * share, reason) for reason in _ways_to_miss(card, rule)]
    ranked = (reason for _, reason in sorted(costs, key=lambda pair: -pair[0]))
    return list(unique(ranked, key=lambda reason: (reason.conditions, reason.topic)))


def _ways_to_miss(card: Scorecard, rule: CardRule) -> Iterator[CardReason]:
    """Each tells a row the first condition that its value fails, or that it has no known value."""
    for i, condition in enumerate(rule.conditions):
        column = card.schema.by_name[condition.column]
        for failing in _failing_values(condition, column):
            yield _reason(card, rule, rule.conditions[:i], [failing])
        if not condition.missing:
            yield _reason(card, rule, (), [Missing(column.name)])


def _failing_values(condition: Condition, column: Column) -> Iterator[Condition]:
    name = column.name
    match condition:
        case Missing():
            yield Present(name)
        case Interval(_, above, at_most):
            sides = Interval(name, None, above, False), Interval(name, at_most, None, False)
            yield from compress(sides, (above is not None, at_most is not None))
        case NotAmong(_, values):
            yield Among(name, values, False)
        case Among(_, values):
            # Naming the few other categories is plainer, but says nothing true of a new one.
            others = frozenset(() if column.open_ended else column.categories) - values
            if 0 < len(others) <= len(values):
                yield Among(name, others, False)
            yield NotAmong(name, values, False)


def _reason(
    card: Scorecard, rule: CardRule, untold: Sequence[Condition], told: Sequence[Condition]
) -> CardReason:
    topic = tuple(sorted(each.column for each in told))
    return CardReason(rule.id, (*untold, *told), _in_full(told, card.schema), topic)


def _in_full(told: Sequence[Condition], schema: Schema) -> str:
    """Words that are true of every row that gets them, even of a gap that training never had."""
    plain = [evolve(c, seen=frozenset()) if isinstance(c, NotAmong) else c for c in told]
    return describe_all(plain, schema, missing=True)


def _toward_event(card: Scorecard, points: Sequence[float]) -> float:
    if not card.classes:
        return points[0]
    if (k := event_of(card)) is None:
        raise RulecraftError(
            "A scorecard of many classes needs one to give reasons for. "
            f"Fit it with {as_typed('positive', card.classes[-1])}, or another class."
        )
    if card.combination.link == "logistic":
        return points[0] if k == card.combination.odds_of else -points[0]
    return points[k] - fsum([*points[:k], *points[k + 1 :]]) / (len(points) - 1)
