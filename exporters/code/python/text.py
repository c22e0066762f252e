"""Literals, names and lines of Python, as `ruff format` would leave them."""

import keyword
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from math import isinf

from rulecraft.exporters.code.writer import INDENT
from rulecraft.model.schema import Value

# Linters take a lone "l" for the digit.
KEYWORDS = (*keyword.kwlist, "l")

_WIDTH = 88
_HANDS_OFF = "  # fmt: skip"


def literal(value: Value) -> str:
    """A value as source. An instant becomes a `datetime` without a zone.

    >>> print(literal('say "hi"'), literal(1e22), literal(date(2024, 1, 2)))
    'say "hi"' 1e22 datetime(2024, 1, 2)
    """
    match value:
        case float() if isinf(value):
            return f'float("{value}")'
        case float() | int() | None:
            return repr(value).replace("e+", "e")
        case str():
            quote = "'" if value.count('"') > value.count("'") else '"'
            body = "".join(c if c in "'\"" else repr(c)[1:-1] for c in value)
            return quote + body.replace(quote, "\\" + quote) + quote
        case date():
            parts = [value.year, value.month, value.day]
            if isinstance(value, datetime):
                parts += [value.hour, value.minute, value.second, value.microsecond]
            while not parts[-1]:
                parts.pop()
            return f"datetime({', '.join(map(str, parts))})"


def fits(line: str) -> bool:
    # No character is wider on screen than it is long in UTF-8.
    return len(line.encode()) <= _WIDTH


def statement(indent: str, code: str) -> str:
    """One line. If it is too long, formatters are told to leave it be."""
    return indent + code if fits(indent + code) else indent + code + _HANDS_OFF


def bracketed(indent: str, opening: str, items: Sequence[str], closing: str) -> list[str]:
    """A statement around some items: on one line if they fit, otherwise an item a line."""
    line = f"{indent}{opening}{', '.join(items)}{closing}"
    return [line] if fits(line) else listed(indent, opening, [f"{x}," for x in items], closing)


def listed(indent: str, opening: str, entries: Iterable[str], closing: str) -> list[str]:
    """A statement around some lines, each of which ends in its own comma or comment."""
    lines = [indent + opening, *(indent + INDENT + entry for entry in entries)]
    return [*lines, indent + closing + ("" if all(map(fits, lines)) else _HANDS_OFF)]


def tuple_statement(indent: str, opening: str, items: Sequence[str]) -> list[str]:
    """A statement that ends in a tuple."""
    if len(items) == 1:
        return [statement(indent, f"{opening}({items[0]},)")]
    return bracketed(indent, opening + "(", items, ")")


def commented(indent: str, lines: list[str], comment: str) -> list[str]:
    """A statement with a comment: beside it where there is room, otherwise above."""
    if not comment:
        return lines
    beside = f"{lines[0]}  # {comment}"
    return [beside] if len(lines) == 1 and fits(beside) else [f"{indent}# {comment}", *lines]
