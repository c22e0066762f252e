"""Reading SQL that anyone may have edited, far enough to know that it can only compute.

Whatever is not understood is refused. Comments are dropped, so no engine can read one as code.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate

from attrs import frozen

from rulecraft.errors import RulecraftError
from rulecraft.exporters.sql.dialects import Dialect

# The words that may stand before an opening parenthesis: keywords, types, and pure functions.
_CALLABLE = frozenset(
    """
    and as between case else except exclude from in like not or ordinal select then when where
    binary char datetime datetime2 decimal double float numeric nvarchar timestamp varchar
    abs array arraymap cast ceil ceiling charset chr coalesce coercibility collate concat convert
    date date_trunc element_at error exp extract floor greatest if ifnull iif is_nan isfinite isinf
    isnan isnull json_extract julianday least length ln lower ltrim match max min nullif pg_typeof
    power raise_error replace round rtrim sqrt strftime string substr substring throwif todate
    todate32 todatetime64 tofloat64 tofloat64ornull toint64 tostring totypename transform trim
    try_cast typeof unix_timestamp upper
    """.split()  # noqa: SIM905
)
_OPERATORS = frozenset("-+*/%<>=|,([")
# NEXT advances a sequence.
_WRITING = frozenset(["insert", "update", "delete", "merge", "into", "next"])


@frozen
class Token:
    """`space` is what came before it. `word` is a bare name in lower case, or else the text."""

    space: str
    text: str
    word: str
    is_name: bool


def tokens_of(sql: str, dialect: Dialect) -> list[Token]:
    """The tokens of one expression or query, or an error that names the line which is neither."""
    found, lines, space, line = [], [], "", 1
    for match in _lexer(dialect).finditer(sql):
        kind, text = match.lastgroup, match[0]
        if kind == "other":
            raise _refusal(line, text)
        if kind == "space":
            space = text if text.isspace() else " "
        else:
            # A space keeps a word from becoming a string's prefix, which could change its escapes.
            space = space or " " * (kind == "string")
            found.append(Token(space, text, text.lower(), kind == "name"))
            lines.append(line)
            space = ""
        line += text.count("\n")
    if found and found[-1].text == ";":
        found.pop()
    if [token.word for token in found[:2]] == ["drop", "view"]:
        # This is how SQLite replaces a view. Only what follows is run.
        start = next((i + 1 for i, token in enumerate(found) if token.text == ";"), 0)
        found, lines = found[start:], lines[start:]
    if not found:
        raise RulecraftError("The file holds no SQL.")
    for i in _suspects(found):
        raise _refusal(lines[i], found[i].text)
    return found


def depths(tokens: Sequence[Token]) -> list[int]:
    """How many parentheses are open after each token."""
    return list(accumulate((token.text == "(") - (token.text == ")") for token in tokens))


def joined(tokens: Sequence[Token]) -> str:
    return "".join(token.space + token.text for token in tokens)


def _suspects(tokens: Sequence[Token]) -> Iterator[int]:
    for i, (token, depth) in enumerate(zip(tokens, depths(tokens), strict=True)):
        last = i == len(tokens) - 1
        calls = not last and tokens[i + 1].text == "(" and token.text not in _OPERATORS
        # After a dot, as in audit.lower, a word of the list is someone else's function.
        unknown_call = calls and (token.word not in _CALLABLE or tokens[i - 1].text == ".")
        unbalanced = depth < 0 or (last and depth > 0)
        if unknown_call or unbalanced or token.word in _WRITING or token.text == ";":
            yield i


def _refusal(line: int, text: str) -> RulecraftError:
    return RulecraftError(
        f"Not run, because of {text[:40]!r} on line {line}. The SQL must be one expression or "
        "SELECT, with its quotes and parentheses closed, that calls only common pure functions."
    )


@cache
def _lexer(dialect: Dialect) -> re.Pattern[str]:
    if dialect.name in ("postgres", "mysql"):
        # A setting decides whether \' ends a string, so it is not accepted.
        string = r"[enx]?'(?:[^'\\]|\\[^']|'')*+'"
    elif dialect.string("'") == r"'\''":
        string = r"x?'(?:[^'\\]|\\.|'')*+'"
    else:
        string = r"[nx]?'(?:[^']|'')*+'"
    opening, closing = map(re.escape, dialect.quotes)
    inner = rf"[^{closing}\\]|\\." if "\\" in dialect.name_escapes else f"[^{closing}]"
    quoted = rf'{opening}(?:{inner}|{closing}{closing})*+{closing}|"(?:[^"\\]|"")*+"'
    if dialect.name == "sqlite":
        quoted += r"|\[[^\]]*\]"
    parts = {
        "space": r"\s+|--[^\r\n]*|/\*.*?\*/",
        "string": string,
        "number": r"0x[0-9a-f]+|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?",
        "name": rf"{quoted}|\w+",
        "sign": r"(?!/\*)[-+*/%<>=!~|:,.;()\[\]]",
        "other": r".",
    }
    return re.compile("|".join(f"(?P<{k}>{v})" for k, v in parts.items()), re.I | re.S)
