"""Users' text in a CSV file that a spreadsheet may open."""

import re

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_HARMLESS = re.compile(r" *[+-]((\d[\d.,]*|\.\d+)([eE][+-]?\d+)?%?|inf|Inf|Infinity)? *")


def as_cell(text: str) -> str:
    """The text, after an apostrophe if a spreadsheet would run it as a formula.

    >>> [as_cell(text) for text in ("=1+1", "-2.5", "rent")]
    ["'=1+1", '-2.5', 'rent']
    """
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text
