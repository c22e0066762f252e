"""Lines and indentation.

A quoted name may hold a real line break, which indenting would corrupt. So text under construction
marks its own breaks with NUL, which no name or literal contains.
"""

from collections.abc import Iterable

from rulecraft.errors import RulecraftError
from rulecraft.exporters.sql.dialects import Dialect

BREAK = "\0"
STEP = "  "


def indented(text: str) -> str:
    """The text on new lines, one step further in."""
    return (BREAK + text).replace(BREAK, BREAK + STEP)


def listed(items: Iterable[str]) -> str:
    """Items with commas, each on an indented line."""
    return indented(f",{BREAK}".join(items))


def finish(text: str, dialect: Dialect, check_size: bool) -> str:
    """The final text, unless it is longer than the engine takes."""
    limit = dialect.most_bytes
    if check_size and limit and (size := len(text.encode(errors="replace"))) > limit:
        raise RulecraftError(
            f"The SQL is {size:,} bytes, and by default {dialect.title} takes {limit:,}. "
            "Use a smaller model, or raise the engine's limit and pass check_size=False."
        )
    return text.replace(BREAK, "\n")
