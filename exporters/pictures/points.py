"""A scorecard as an SVG picture: a line for each rule, with a bar for its points."""

import re
from collections.abc import Iterator, Sequence
from html import escape

from rulecraft.exporters.pictures.captions import briefly, class_colour, describe_event
from rulecraft.exporters.pictures.drawing import (
    BORDER,
    LINE,
    MARGIN,
    SMALL,
    Svg,
    box,
    heading_of,
    note,
    sheet,
    shorten,
    text,
    width_of,
    wrapped,
)
from rulecraft.model.points import describe_label, describe_score, points_format
from rulecraft.model.scorecard import CardRule, Scorecard
from rulecraft.model.text import describe_all, describe_support, show_value

_LINE_LENGTH, _MOST_LINES = 46, 3
_GAP, _BAR = 14, 12
_UP, _DOWN = class_colour(0), class_colour(1)


def card_svg(card: Scorecard) -> Svg:
    base, spec = card.combination.base, points_format(card)
    lines = [["start"], *(_lines(card, rule) for rule in card.rules)]
    points = [base, *(rule.points for rule in card.rules)]
    words_x = (
        MARGIN + width_of(f"rule {max((rule.id for rule in card.rules), default=1)}", SMALL) + _GAP
    )
    points_x = words_x + max(width_of(line) for each in lines for line in each) + _GAP
    number = 1.1 * max(width_of(format(x, spec)) for each in points for x in each)
    reach = 60 if len(base) == 1 else 24
    step = number + 2 * reach + 2 * _GAP
    notes_x = points_x + step * len(base)
    scale = reach / (max((abs(x) for each in points[1:] for x in each), default=0) or 1)
    notes = [_notes(card, rule) for rule in (None, *card.rules)]
    right = notes_x + max(width_of(words, SMALL) for each in notes for words in each)
    parts, top, right = heading_of(describe_score(card), (), right)
    parts.insert(0, f"<!-- rulecraft model {card.fingerprint} -->")
    if len(base) > 1:
        labels = (shorten(show_value(label), int(step // 8)) for label in card.classes)
        parts += [note(points_x + k * step, top + 10, label) for k, label in enumerate(labels)]
        top += LINE

    def bars(numbers: Sequence[float], y: float, drawn: bool) -> Iterator[str]:
        for k, value in enumerate(numbers):
            end = points_x + k * step + number
            yield text(end, y, format(value, spec), ' text-anchor="end" font-weight="bold"')
            zero, length = end + _GAP + reach, scale * value
            if drawn:
                look = f'fill="{_UP if value > 0 else _DOWN}"'
                yield box(zero + min(length, 0), y - 10.5, abs(length), _BAR, look)
                yield box(zero - 0.5, y - 13.5, 1, _BAR + 6, f'fill="{BORDER}"')

    for rule, words, numbers, facts in zip((None, *card.rules), lines, points, notes, strict=True):
        y = top + LINE + 2
        row = [
            box(MARGIN, top, right - MARGIN, 1, f'fill="{BORDER}"'),
            note(MARGIN, y, f"rule {rule.id}" if rule else ""),
            *(text(words_x, y + LINE * i, line) for i, line in enumerate(words)),
            *bars(numbers, y, rule is not None),
            *(note(notes_x, y + (LINE - 3) * i, fact) for i, fact in enumerate(facts)),
        ]
        tip = rule and escape(describe_all(rule.conditions, card.schema))
        opening = f'<g data-rule="{rule.id}"><title>{tip}</title>' if rule else "<g>"
        parts.append(f"{opening}{''.join(row)}</g>")
        top += 10 + LINE * max(len(words), sum(map(bool, facts)))
    footer = f"Add the points of every rule that a row meets. {describe_label(card)}"
    for line in wrapped(footer, int((right - MARGIN) / 5.5), 2 * _MOST_LINES):
        parts.append(note(MARGIN, top := top + LINE, line))
    return sheet(f"Scorecard for {describe_score(card)}", right + MARGIN, top + MARGIN, parts)


def _lines(card: Scorecard, rule: CardRule) -> list[str]:
    """A long rule has a line for each condition."""
    whole = briefly(rule.conditions, card.schema)
    parts = re.split(" (?=and )", whole) if len(whole) > _LINE_LENGTH else [whole]
    return [line for part in parts for line in wrapped(part, _LINE_LENGTH, _MOST_LINES)]


def _notes(card: Scorecard, rule: CardRule | None) -> list[str]:
    stats = (rule or card).stats
    event = describe_event(stats, card.stats, card.schema)
    return [describe_support(stats, card.schema), event if rule else event.partition(" · ")[0]]
