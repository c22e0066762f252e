"""The parts that every SVG picture is made of."""

from collections.abc import Iterable, Sequence
from html import escape
from math import ceil
from textwrap import wrap
from unicodedata import east_asian_width

from rulecraft.support.display import in_order, joined

MARGIN = 20
TEXT, SMALL, LINE = 13, 11, 16
INK, FAINT, BORDER, TRACK = "#1f2933", "#616e7c", "#d5dae1", "#e9ecf0"
_LONGEST_NAME = 32


class Svg(str):
    """SVG text that a notebook shows as a picture."""

    __slots__ = ()

    def _repr_svg_(self) -> str:
        return str(self)


def sheet(label: str, width: float, height: float, parts: Iterable[str]) -> Svg:
    """A whole picture. `label` says what it is, to those who cannot see it."""
    width, height = ceil(width), ceil(height)
    # Styles are attributes, since a style sheet would leak into the page that holds the picture.
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" '
        f'aria-label="{escape(label)}" font-size="{TEXT}" fill="{INK}" '
        "font-family=\"Helvetica, Arial, 'Liberation Sans', sans-serif\">",
        f'<rect width="{width}" height="{height}" rx="8" fill="#fff"/>',
        *parts,
        "</svg>\n",
    ]
    return Svg("\n".join(lines))


def wrapped(words: str, length: int, most_lines: int) -> list[str]:
    return wrap(joined(words), length, max_lines=most_lines, placeholder=" …")


def heading_of(
    title: str, legend: Sequence[tuple[str, str]], right: float
) -> tuple[list[str], int, float]:
    """The title and the legend, their height, and the right edge that holds them too."""
    title = shorten(title, 3 * _LONGEST_NAME)
    y = MARGIN + 12
    parts = [text(MARGIN, y, title, ' font-size="16" font-weight="bold"')]
    x = MARGIN + 1.1 * width_of(title, 16) + 24
    right = max(right, x)
    for colour, meaning in legend:
        name = shorten(meaning)
        length = 15 + width_of(name)
        if x + length > right:
            x, y = MARGIN, y + LINE + 4
        parts += [box(x, y - 9.5, 10, 10, f'rx="2" fill="{colour}"'), text(x + 15, y, name)]
        right = max(right, x + length)
        x += length + 14
    return parts, y + LINE, right


def box(x: float, y: float, width: float, height: float, look: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" {look}/>'


def text(x: float, y: float, words: str, look: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}"{look}>{escape(in_order(words), quote=False)}</text>'


def note(x: float, y: float, words: str) -> str:
    return text(x, y, words, f' font-size="{SMALL}" fill="{FAINT}"') if words else ""


def shorten(words: str, length: int = _LONGEST_NAME) -> str:
    words = joined(words)
    return words if len(words) <= length else words[: length - 1] + "…"


def width_of(words: str, size: int = TEXT) -> float:
    """About how wide the text is in DejaVu Sans, the widest font that a viewer may fall back on."""
    return size * sum(map(_letter_width, words))


def _letter_width(letter: str) -> float:
    if letter in " .,:;!'|/\\ijlftrI()[]-":
        return 0.34
    if letter in "<=>+&#~^":
        return 0.84
    if letter in "mwMW@%…" or east_asian_width(letter) in "WF":
        return 1.0
    return 0.74 if letter.isupper() else 0.63 if letter.isascii() else 0.7
