"""A scorecard in words: its points, what they add up to, and the label that follows."""

from collections.abc import Sequence
from decimal import Decimal

from toolz import concat

from rulecraft.model.combination import log_odds
from rulecraft.model.scorecard import Scorecard
from rulecraft.model.text import describe_all, describe_cutoff, event_table, show_name, show_value
from rulecraft.support.listings import Cell, Listing

_MOST_DECIMALS = 8


def describe_score(model: Scorecard) -> str:
    """What the points measure."""
    target, combination = show_name(model.schema.target or "prediction"), model.combination
    if combination.link == "logistic":
        label = model.classes[combination.odds_of]
        return f"{target} is {show_value(label)}: log odds"
    return target + {"exp": ": natural log", "softmax": ": log odds"}.get(combination.link, "")


def describe_label(card: Scorecard) -> str:
    """A sentence on how the total gives the answer."""
    schema, scores = card.schema, card.combination
    if not card.classes:
        return f"The prediction is {'exp(total)' if scores.link == 'exp' else 'the total'}."
    if schema.cutoff is not None and scores.link == "logistic":
        own = schema.positive == card.classes[scores.odds_of]
        edge = format(log_odds(schema.cutoff) * (1 if own else -1), "z.6g")
        return f"{describe_cutoff(schema)[:-1]}: a total {'above' if own else 'below'} {edge}."
    if schema.cutoff is not None or schema.costs:
        return describe_cutoff(schema) or "The label is the one of least expected cost."
    if scores.link == "softmax":
        return "The label is the class with the highest total."
    high, low = (show_value(card.classes[k]) for k in (scores.odds_of, 1 - scores.odds_of))
    return f"The label is {high} for a total above 0, and {low} below."


def points_names(card: Scorecard) -> list[str]:
    """A heading for each score's points."""
    many = card.combination.link == "softmax"
    return [f"points_{label}" for label in card.classes] if many else ["points"]


def points_format(card: Scorecard) -> str:
    """A format that shows every one of the points in full, and lines them up if they are short."""
    numbers = concat([card.combination.base, *(rule.points for rule in card.rules)])
    decimals = max(-int(Decimal(repr(x)).normalize().as_tuple().exponent) for x in numbers)
    return f"+z,.{max(decimals, 0)}f" if decimals <= _MOST_DECIMALS else "+z"


def points_columns(card: Scorecard, rows: Sequence[Sequence[float]]) -> dict[str, list[Cell]]:
    return {name: [row[k] for row in rows] for k, name in enumerate(points_names(card))}


def card_table(card: Scorecard) -> Listing:
    """The start and each rule, with its points and the training rows behind it."""
    schema, rules = card.schema, card.rules
    stats = [card.stats, *(rule.stats for rule in rules)]
    words = ["start", *(describe_all(rule.conditions, schema) for rule in rules)]
    points = points_columns(card, [card.combination.base, *(rule.points for rule in rules)])
    columns: list[tuple[str, Sequence[Cell]]] = [
        ("rule", [None, *(rule.id for rule in rules)]),
        (describe_score(card), words),
        *points.items(),
        *([("rows", [each.rows or None for each in stats])] if card.stats.rows else []),
    ]
    formats = dict.fromkeys(points, points_format(card)) | {"rows": ","}
    if figures := event_table(stats, card.stats, schema):
        columns += [(name, figures[name]) for name in figures.names]
        formats |= figures.formats
    names, cells = zip(*columns, strict=True)
    note = f"Add the points of every rule that a row meets. {describe_label(card)}"
    return Listing(names, tuple(zip(*cells, strict=True)), formats, (note,))
