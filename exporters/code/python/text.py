"""Literals, names and lines of Python, as `ruff format` would leave them."""

import keyword
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from math import isinf

from toolz import concat

from rulecraft.exporters.code.writer import INDENT, Code
from rulecraft.model.schema import Value

# Linters take a lone "l" for the digit.
KEYWORDS = (*keyword.kwlist, "l")

_WIDTH = 88
_HANDS_OFF = "  # fmt: skip"
_GUARDED = re.compile(r"(\w+ is not None) and (.+)")
_BRACKETED = re.compile(r"^ *\(|[)}]$")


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


def flat(value: Code) -> str:
    """An expression, or a tuple on one line."""
    if isinstance(value, str):
        return value
    return f"({', '.join(map(flat, value))}{',' * (len(value) == 1)})"


def with_value(indent: str, opening: str, value: Code) -> list[str]:
    """A statement that ends in an expression or a tuple."""
    line = indent + opening + flat(value)
    if fits(line):
        return [line]
    if isinstance(value, str) or len(value) == 1:
        return [line + _HANDS_OFF]
    return listed(indent, opening + "(", concat(_item(indent + INDENT, x) for x in value), ")")


def _item(indent: str, value: Code) -> list[str]:
    """The lines of one item in a tuple that takes several."""
    if isinstance(value, str) or len(value) < 2 or fits(f"{indent}{flat(value)},"):
        return [f"{flat(value)},"]
    return ["(", *(f"{INDENT}{flat(each)}," for each in value), "),"]


def condition(indent: str, tests: Sequence[str]) -> list[str]:
    """The head of an `if` that needs all of these tests to pass."""
    if len(tests) == 1:
        return [statement(indent, f"if {tests[0]}:")]
    first, *others = concat(map(_operands, tests))
    parts = [first, *(f"and {test}" for test in others)]
    opening, code = f"{indent}if (", " ".join(parts)
    if fits(line := f"{indent}if {code}:"):
        return [line]
    inner = indent + INDENT
    together = inner + code
    lines = [together] if fits(together) else [inner + part for part in parts]
    # Of two operands, a formatter would break inside the brackets of one.
    is_stable = not (len(parts) == 2 and _BRACKETED.search(together))
    is_stable &= together.isascii() and all(map(fits, lines))
    return [opening, *lines, f"{indent}):{'' if is_stable else _HANDS_OFF}"]


def _operands(test: str) -> Sequence[str]:
    """A test as operands of `and`."""
    if guarded := _GUARDED.fullmatch(test):
        return guarded.groups()
    return [f"({test})" if " or " in test else test]


def commented(indent: str, lines: list[str], comment: str) -> list[str]:
    """A statement with a comment: beside it where there is room, otherwise above."""
    if not comment:
        return lines
    beside = f"{lines[0]}  # {comment}"
    return [beside] if len(lines) == 1 and fits(beside) else [f"{indent}# {comment}", *lines]
