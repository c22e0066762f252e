"""A tree as an SVG picture, read from left to right, with a line for each rule."""

from collections.abc import Iterator, Sequence
from html import escape
from math import ceil
from textwrap import wrap
from unicodedata import east_asian_width

from attrs import frozen

from rulecraft.exporters.pictures.captions import Caption, Picture, blend, picture
from rulecraft.model.forest import Model

_MARGIN, _PADDING, _COLUMN_GAP, _ROW_GAP = 20, 9, 40, 8
_TEXT, _SMALL, _LINE = 13, 11, 16
_BAR, _WIDEST_FLOW = 6, 26
_LINE_LENGTH, _MOST_LINES, _LONGEST_NAME = 28, 3, 32
_INK, _FAINT, _BORDER, _TRACK = "#1f2933", "#616e7c", "#d5dae1", "#e9ecf0"


class Svg(str):
    """SVG text that a notebook shows as a picture."""

    __slots__ = ()

    def _repr_svg_(self) -> str:
        return str(self)


@frozen
class _Card:
    """A caption with its place: its depth in the tree, and the height of its middle."""

    caption: Caption
    lines: Sequence[str]
    depth: int
    middle: float
    children: Sequence["_Card"]

    @property
    def height(self) -> int:
        return _card_height(self.caption, self.lines)


def to_svg(model: Model, *, tree: int | None = None) -> Svg:
    """A picture of the tree. `tree` picks one of a forest's by its position.

    Each card gives a branch's condition, and a bar of its class mix or value. Lines are as thick
    as the rows that take them. Text too long for a card shows in full under the pointer.
    """
    drawn = picture(model, tree, "to_svg")
    root, body_height = _place(drawn.root, 0, 0.0)
    cards = list(_walk(root))
    columns = _columns(cards)
    leaves = [card for card in cards if not card.children]
    outcomes, right = _outcomes(leaves, columns)
    heading, heading_height, right = _heading(drawn, right)
    body = [
        *(flow for card in cards for flow in _flows(card, columns, root.caption.rows)),
        *(_card(card, *columns[card.depth]) for card in cards),
        *outcomes,
    ]
    width, height = ceil(right + _MARGIN), ceil(heading_height + body_height + _MARGIN)
    # Styles are attributes, since a style sheet would leak into the page that holds the picture.
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" '
        f'aria-label="Decision tree for {escape(drawn.title)}" font-size="{_TEXT}" fill="{_INK}" '
        "font-family=\"Helvetica, Arial, 'Liberation Sans', sans-serif\">",
        f'<rect width="{width}" height="{height}" rx="8" fill="#fff"/>',
        *heading,
        f'<g transform="translate(0 {heading_height})">',
        *body,
        "</g></svg>\n",
    ]
    return Svg("\n".join(lines))


def _place(caption: Caption, depth: int, top: float) -> tuple[_Card, float]:
    """The cards of a subtree in a band of their own below `top`, and where that band ends."""
    lines = wrap(caption.condition, _LINE_LENGTH, max_lines=_MOST_LINES, placeholder=" …")
    half = (_card_height(caption, lines) + _ROW_GAP) / 2
    children, bottom = [], top
    for child in caption.children:
        card, bottom = _place(child, depth + 1, bottom)
        children.append(card)
    between = (children[0].middle + children[-1].middle) / 2 if children else top
    middle = max(between, top + half)
    return _Card(caption, lines, depth, middle, children), max(bottom, middle + half)


def _card_height(caption: Caption, lines: Sequence[str]) -> int:
    support = _LINE - 2 if caption.children and caption.support else 0
    return 12 + _LINE * len(lines) + support + (_BAR + 4 if caption.mix else 0)


def _walk(card: _Card) -> Iterator[_Card]:
    pending = [card]
    while pending:
        yield (card := pending.pop())
        pending += card.children[::-1]


def _columns(cards: Sequence[_Card]) -> list[tuple[int, int]]:
    """The left edge and the width of the cards at each depth."""
    widths = [72.0] * (1 + max(card.depth for card in cards))
    for card in cards:
        support = _width(card.caption.support, _SMALL) if card.children else 0
        widths[card.depth] = max(widths[card.depth], support, *map(_width, card.lines))
    columns, left = [], _MARGIN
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
    fill, border = ("#fff", _BORDER) if card.children else tints
    tip = "\n".join(filter(None, [caption.condition, caption.support, caption.detail]))
    parts = [
        f"<title>{escape(tip)}</title>",
        _box(left, top, width, card.height, f'rx="6" fill="{fill}" stroke="{border}"'),
        *(_text(x, top + 2 + _LINE * i, line) for i, line in enumerate(card.lines, 1)),
    ]
    if card.children and caption.support:
        parts.append(_note(x, top + _LINE * (len(card.lines) + 1), caption.support))
    if caption.mix:
        parts += _bar(x, top + card.height - _BAR - 8, width - 2 * _PADDING, caption.mix)
    return f"<g>{''.join(parts)}</g>"


def _bar(x: float, y: float, length: float, mix: Sequence[tuple[str, float]]) -> Iterator[str]:
    yield _box(x, y, length, _BAR, f'fill="{_TRACK}"')
    for colour, share in mix:
        yield _box(x, y, length * share, _BAR, f'fill="{colour}"')
        x += length * share


def _outcomes(
    leaves: Sequence[_Card], columns: Sequence[tuple[int, int]]
) -> tuple[list[str], float]:
    """Each rule's answer, support and id, lined up on the right, and where they end."""
    answers = [_shorten(leaf.caption.answer) for leaf in leaves]
    dot_x = sum(columns[-1]) + 24
    # Bold type is about a tenth wider.
    note_x = dot_x + 26 + 1.1 * max(map(_width, answers))
    rule_x = note_x + max(_width(f"{leaf.caption.support}    ", _SMALL) for leaf in leaves)
    parts = [
        f"<g><title>{escape(leaf.caption.answer)}</title>"
        f'<path d="M{sum(columns[leaf.depth]) + 4} {leaf.middle:.1f}H{dot_x - 9}" '
        f'stroke="{_BORDER}" stroke-dasharray="2 3"/>'
        f'<circle cx="{dot_x}" cy="{leaf.middle:.1f}" r="5" fill="{leaf.caption.colour}"/>'
        + _text(dot_x + 11, leaf.middle + 4.5, answer, ' font-weight="bold"')
        + _note(note_x, leaf.middle + 4.5, leaf.caption.support)
        + _note(rule_x, leaf.middle + 4.5, f"rule {leaf.caption.rule}")
        + "</g>"
        for leaf, answer in zip(leaves, answers, strict=True)
    ]
    return parts, rule_x + max(_width(f"rule {leaf.caption.rule}", _SMALL) for leaf in leaves)


def _heading(drawn: Picture, right: float) -> tuple[list[str], int, float]:
    """The title and the legend, their height, and the right edge that holds them too."""
    title = _shorten(drawn.title, 3 * _LONGEST_NAME)
    y = _MARGIN + 12
    parts = [_text(_MARGIN, y, title, ' font-size="16" font-weight="bold"')]
    x = _MARGIN + 1.1 * _width(title, 16) + 24
    right = max(right, x)
    for colour, meaning in drawn.legend:
        name = _shorten(meaning)
        length = 15 + _width(name)
        if x + length > right:
            x, y = _MARGIN, y + _LINE + 4
        parts += [_box(x, y - 9.5, 10, 10, f'rx="2" fill="{colour}"'), _text(x + 15, y, name)]
        right = max(right, x + length)
        x += length + 14
    return parts, y + _LINE, right


def _box(x: float, y: float, width: float, height: float, look: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" {look}/>'


def _text(x: float, y: float, words: str, look: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}"{look}>{escape(words, quote=False)}</text>'


def _note(x: float, y: float, words: str) -> str:
    return _text(x, y, words, f' font-size="{_SMALL}" fill="{_FAINT}"') if words else ""


def _shorten(text: str, length: int = _LONGEST_NAME) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _width(text: str, size: int = _TEXT) -> float:
    """About how wide the text is in DejaVu Sans, the widest font that a viewer may fall back on."""
    return size * sum(map(_letter_width, text))


def _letter_width(letter: str) -> float:
    if letter in " .,:;!'|/\\ijlftrI()[]-":
        return 0.34
    if letter in "<=>+&#~^":
        return 0.84
    if letter in "mwMW@%…" or east_asian_width(letter) in "WF":
        return 1.0
    return 0.74 if letter.isupper() else 0.63 if letter.isascii() else 0.7
