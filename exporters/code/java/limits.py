"""Keeping within a class file's limits: 64 KB of code in a method, and 65,535 constants."""

import re

from rulecraft.errors import RulecraftError
from rulecraft.exporters.code.braces import text
from rulecraft.exporters.code.helpers import bare_code
from rulecraft.exporters.code.writer import Lines
from rulecraft.support.options import as_typed

MOST_TEXT_BYTES = 65_535
# The calls in one method that the JIT will still compile, and the members of one set.
MOST_ITEMS, MOST_MEMBERS = 500, 2_000

_MOST_METHOD_BYTES = 65_535
# Leaves room in the outer class for the methods that are not moved out of it.
_MOST_CLASS_BYTES = 60_000
_BYTES_PER_TOKEN = 4
_TOKEN = re.compile(r"(?!double|return)\b[\w.]+|[-+*/<>,!]")


def size(lines: Lines) -> int:
    """No less than the bytes that these lines compile to, or twice the constants that they add."""
    return _BYTES_PER_TOKEN * len(_TOKEN.findall(bare_code("\n".join(lines))))


def check_method(name: str, lines: Lines) -> None:
    if size(lines) > _MOST_METHOD_BYTES:
        raise RulecraftError(
            f"With so many classes or columns, {name} could pass Java's limit of 64 KB for a "
            f"method. Ask for less, as in {as_typed('outputs', ['rule_id'])}, or fit fewer trees."
        )


class ClassMembers:
    """Private methods and constants: in the outer class until it is full, then in nested ones."""

    def __init__(self) -> None:
        self._classes: list[list[Lines]] = [[]]
        self._filled = 0

    def place(self, name: str, lines: Lines) -> str:
        """Add a member, and give the name by which any other can reach it."""
        added = size(lines)
        if self._filled + added > _MOST_CLASS_BYTES:
            self._classes.append([])
            self._filled = 0
        self._classes[-1].append(lines)
        self._filled += added
        return f"Part{len(self._classes)}.{name}" if self._classes[1:] else name

    def blocks(self) -> list[Lines]:
        outer, *nested = self._classes
        return outer + [
            [
                f"private static final class Part{number} {{",
                *text.indented(text.paragraphs(each)),
                "}",
            ]
            for number, each in enumerate(nested, 2)
        ]
