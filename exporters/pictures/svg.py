"""A tree as an SVG picture, read from left to right, with a line for each rule."""

from collections.abc import Iterator, Sequence
from html import escape
from math import ceil

from attrs import frozen

from rulecraft.exporters.pictures.captions import Caption, blend, picture
from rulecraft.exporters.pictures.drawing import (
    BORDER,
    LINE,
    MARGIN,
    SMALL,
    TRACK,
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
from rulecraft.exporters.pictures.points import card_svg
from rulecraft.model.forest import Model, refuse_tree
from rulecraft.model.scorecard import Scorecard

_PADDING, _COLUMN_GAP, _ROW_GAP = 9, 40, 8
_BAR, _WIDEST_FLOW = 6, 26
_LINE_LENGTH, _MOST_LINES = 28, 3


@frozen
class _Card:
    """A caption with its place: its depth in the tree, and the height of its middle."""

    caption: Caption
    lines: Sequence[str]
    depth: int
    middle: float
    children: Sequence[_Card]

    @property
    def height(self) -> int:
        return _card_height(self.caption, self.lines)


def to_svg(model: Model, *, tree: int | None = None) -> Svg:
    """A picture of a tree or a scorecard. `tree` picks one of a forest's by its position.

    Each card gives a branch's condition, and a bar of its class mix or value. Lines are as thick
    as the rows that take them. Text too long for a card shows in full under the pointer.
    """
    if isinstance(model, Scorecard):
        refuse_tree(tree)
        return card_svg(model)
    drawn = picture(model, tree, "to_svg")
    root, body_height = _place(drawn.root, 0, 0.0)
    cards = list(_walk(root))
    columns = _columns(cards)
    leaves = [card for card in cards if not card.children]
    outcomes, right = _outcomes(leaves, columns)
    heading, heading_height, right = heading_of(drawn.title, drawn.legend, right)
    body = [
        *(flow for card in cards for flow in _flows(card, columns, root.caption.rows)),
        *(_card(card, *columns[card.depth]) for card in cards),
        *outcomes,
    ]
    parts = [
        f"<!-- rulecraft model {model.fingerprint} -->",
        *heading,
        f'<g transform="translate(0 {heading_height})">',
        *body,
        "</g>",
    ]
    height = heading_height + body_height + MARGIN
    return sheet(f"Decision tree for {drawn.title}", right + MARGIN, height, parts)


def _place(caption: Caption, depth: int, top: float) -> tuple[_Card, float]:
    """The cards of a subtree in a band of their own below `top`, and where that band ends."""
    lines = wrapped(caption.brief, _LINE_LENGTH, _MOST_LINES)
    half = (_card_height(caption, lines) + _ROW_GAP) / 2
    children, bottom = [], top
    for child in caption.children:
        card, bottom = _place(child, depth + 1, bottom)
        children.append(card)
    between = (children[0].middle + children[-1].middle) / 2 if children else top
    middle = max(between, top + half)
    return _Card(caption, lines, depth, middle, children), max(bottom, middle + half)


def _card_height(caption: Caption, lines: Sequence[str]) -> int:
    support = LINE - 2 if caption.footnote else 0
    return 12 + LINE * len(lines) + support + (_BAR + 4 if caption.mix else 0)


def _walk(card: _Card) -> Iterator[_Card]:
    pending = [card]
    while pending:
        yield (card := pending.pop())
        pending += card.children[::-1]


def _columns(cards: Sequence[_Card]) -> list[tuple[int, int]]:
    """The left edge and the width of the cards at each depth."""
    widths = [72.0] * (1 + max(card.depth for card in cards))
    for card in cards:
        support = width_of(card.caption.footnote, SMALL)
        widths[card.depth] = max(widths[card.depth], support, *map(width_of, card.lines))
    columns, left = [], MARGIN
    for width in widths:
        columns.append((left, ceil(width) + 2 * _PADDING))
        left += columns[-1][1] + _COLUMN_GAP
    return columns


def _flows(card: _Card, columns: Sequence[tuple[int, int]], all_rows: int) -> Iterator[str]:
    """Curves to the children, stacked where they leave the card."""
    rows = [child.caption.rows / all_rows if all_rows else 0 for child in card.children]
    start, y = sum(columns[card.depth]), card.middle - _WIDEST_FLOW * sum(rows) / 2
    end, turn = start + _COLUMN_GAP, start + _COLUMN_GAP // 2
    for child, share in zip(card.children, rows, strict=True):
        thickness = _WIDEST_FLOW * share
        leaving, y = y + thickness / 2, y + thickness
        curve = f"M{start} {leaving:.1f}C{turn} {leaving:.1f} {turn} {child.middle:.1f}"
        yield (
            f'<path d="{curve} {end} {child.middle:.1f}" fill="none" stroke-opacity=".45" '
            f'stroke="{child.caption.colour}" stroke-width="{max(1.5, thickness):.1f}"/>'
        )


def _card(card: _Card, left: int, width: int) -> str:
    caption, top, x = card.caption, card.middle - card.height / 2, left + _PADDING
    tints = blend(caption.colour, "#ffffff", 0.9), blend(caption.colour, "#ffffff", 0.45)
    fill, border = ("#fff", BORDER) if card.children else tints
    tip = "\n".join(filter(None, [caption.condition, caption.support, caption.detail]))
    parts = [
        f"<title>{escape(tip)}</title>",
        box(left, top, width, card.height, f'rx="6" fill="{fill}" stroke="{border}"'),
        *(text(x, top + 2 + LINE * i, line) for i, line in enumerate(card.lines, 1)),
    ]
    parts.append(note(x, top + LINE * (len(card.lines) + 1), caption.footnote))
    if caption.mix:
        parts += _bar(x, top + card.height - _BAR - 8, width - 2 * _PADDING, caption.mix)
    mark = "" if caption.rule is None else f' data-rule="{caption.rule}"'
    return f"<g{mark}>{''.join(parts)}</g>"


def _bar(x: float, y: float, length: float, mix: Sequence[tuple[str, float]]) -> Iterator[str]:
    yield box(x, y, length, _BAR, f'fill="{TRACK}"')
    for colour, share in mix:
        yield box(x, y, length * share, _BAR, f'fill="{colour}"')
        x += length * share


def _outcomes(
    leaves: Sequence[_Card], columns: Sequence[tuple[int, int]]
) -> tuple[list[str], float]:
    """Each rule's answer, support and figures, lined up on the right, and where they end."""
    answers = [shorten(leaf.caption.answer) for leaf in leaves]
    dot_x = sum(columns[-1]) + 24
    # Bold type is about a tenth wider.
    note_x = dot_x + 26 + 1.1 * max(map(width_of, answers))
    parts, right = [], note_x
    for leaf, answer in zip(leaves, answers, strict=True):
        caption = leaf.caption
        y = leaf.middle + (-2 if caption.event else 4.5)
        parts.append(
            f"<g><title>{escape(caption.answer)}</title>"
            f'<path d="M{sum(columns[leaf.depth]) + 4} {leaf.middle:.1f}H{dot_x - 9}" '
            f'stroke="{BORDER}" stroke-dasharray="2 3"/>'
            f'<circle cx="{dot_x}" cy="{leaf.middle:.1f}" r="5" fill="{caption.colour}"/>'
            + text(dot_x + 11, y, answer, ' font-weight="bold"')
            + note(note_x, y, caption.support)
            + note(dot_x + 11, y + LINE - 2, caption.event)
            + "</g>"
        )
        ends = (
            note_x + width_of(caption.support, SMALL),
            dot_x + 11 + width_of(caption.event, SMALL),
        )
        right = max(right, *ends)
    return parts, right
