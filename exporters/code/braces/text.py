"""Lines of code with braces and semicolons."""

from collections.abc import Callable, Sequence

from rulecraft.exporters.code.writer import INDENT, Lines

# Lines stay within 100 columns after Java indents them in a class.
WIDTH = 96

_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def quoted(text: str, escape: Callable[[str], str]) -> str:
    """Text in double quotes. `escape` spells each character that the languages differ on."""
    plain = (_ESCAPES.get(c) or (c if " " <= c <= "~" else escape(c)) for c in text)
    return f'"{"".join(plain)}"'


def utf16_escape(character: str) -> str:
    r"""
    >>> print(utf16_escape("é"), utf16_escape("😀"))
    \u00e9 \ud83d\ude00
    """
    return "\\u" + character.encode("utf-16-be").hex(" ", 2).replace(" ", "\\u")


def filled(indent: str, opening: str, items: Sequence[str], joint: str, closing: str) -> Lines:
    """A statement around some items, with as many on each line as fit."""
    line = f"{indent}{opening}{f'{joint} '.join(items)}{closing}"
    if len(line) <= WIDTH or len(items) < 2:
        return [line]
    first, *others = (item + joint for item in items[:-1])
    return _packed(indent + opening + first, [*others, items[-1] + closing], indent + INDENT * 2)


def listed(indent: str, opening: str, items: Sequence[str], closing: str) -> Lines:
    """A statement around some items: on one line if they fit, otherwise in a block."""
    if len(line := f"{indent}{opening}{', '.join(items)}{closing}") <= WIDTH:
        return [line]
    first, *others = [*(item + "," for item in items[:-1]), items[-1]]
    inner = indent + INDENT
    return [indent + opening, *_packed(inner + first, others, inner), indent + closing]


def _packed(start: str, words: Sequence[str], indent: str) -> Lines:
    lines = [start]
    for word in words:
        if len(lines[-1]) + len(word) < WIDTH:
            lines[-1] += " " + word
        else:
            lines.append(indent + word)
    return lines


def commented(indent: str, lines: Lines, comment: str) -> Lines:
    """A statement with a comment: beside it where there is room, otherwise above."""
    if not comment:
        return lines
    beside = f"{lines[0]} // {comment}"
    fits = len(lines) == 1 and len(beside) <= WIDTH
    return [beside] if fits else [f"{indent}// {comment}", *lines]


def block_comment(lines: Sequence[str], opening: str = "/**") -> Lines:
    if len(lines) == 1:
        return [f"{opening} {lines[0]} */"]
    return [opening, *(f" * {line}".rstrip() for line in lines), " */"]


def indented(lines: Lines) -> Lines:
    return [line and INDENT + line for line in lines]


def paragraphs(blocks: Sequence[Lines]) -> Lines:
    """The blocks that have lines, with an empty line between each two."""
    return [line for block in blocks if block for line in ("", *block)][1:]
