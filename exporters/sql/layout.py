"""Lines and indentation.

A quoted name may hold a real line break, which indenting would corrupt. So text under construction
marks its own breaks with NUL, which no name or literal contains.
"""

import re
from collections.abc import Iterable

from rulecraft.errors import RulecraftError
from rulecraft.exporters.sql.dialects import Dialect
from rulecraft.model.forest import Model

BREAK = "\0"
STEP = "  "

_TERM = re.compile(
    r"(?P<comment>/\*.*?\*/)|\[(?:[^]]|]])*]|'(?:[^']|'')*'|\b\d[\d.]*(?:e[-+]?\d+)?"
)


def indented(text: str) -> str:
    """The text on new lines, one step further in."""
    return (BREAK + text).replace(BREAK, BREAK + STEP)


def listed(items: Iterable[str]) -> str:
    """Items with commas, each on an indented line."""
    return indented(f",{BREAK}".join(items))


def signature(model: Model) -> str:
    return f"/* rulecraft model {model.fingerprint} */"


def check_terms(expression: str, dialect: Dialect) -> None:
    """Refuse an expression with more names and constants than SQL Server takes."""
    limit = dialect.most_terms
    if limit and (count := sum(not each["comment"] for each in _TERM.finditer(expression))) > limit:
        raise RulecraftError(
            f"One expression would hold {count:,} names and constants, and {dialect.title} takes "
            f"{limit:,}. Use a smaller model or, for a forest, to_sql_query."
        )


def finish(text: str, dialect: Dialect, check_size: bool, *, is_view: bool = False) -> str:
    """The final text, unless it is longer than the engine takes."""
    limit = (is_view and dialect.most_view_bytes) or dialect.most_bytes
    if check_size and limit and (size := len(text.encode(errors="replace"))) > limit:
        raise RulecraftError(
            f"The SQL is {size:,} bytes, and by default {dialect.title} takes {limit:,}"
            f"{' in a view' * is_view}. "
            "Use a smaller model, or raise the engine's limit and pass check_size=False."
        )
    return text.replace(BREAK, "\n")
