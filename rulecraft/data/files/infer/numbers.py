"""Numbers as people spell them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
from attrs import frozen

from rulecraft.support.arrays import Array

# In lower case, what stands for a missing value among numbers, dates and booleans.
GAPS = frozenset(
    {"", "?", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}
    | {"na", "n/a", "#n/a", "<na>", "n.a.", "nan", "nat", "null", "none", r"\n"}
)
WHOLE = re.compile(r"[+-]?[0-9]{1,300}")
PLAIN = re.compile(r"[+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)", re.I)
PADDED = re.compile(r"[+-]?0[0-9]")
CURRENCY = re.compile("[$€£¥₹]")

_SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\u2019"
_DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[+-])?(?:{CURRENCY.pattern}\s?(?(sign)|(?P<late>-)?))?"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,{_SPACERS}]*[0-9])?)(?P<power>[eE][+-]?[0-9]+)?"
    rf"(?(power)|(?:\s?(?:{CURRENCY.pattern}|(?P<percent>%)))?)(?(open)\)|(?(sign)|(?P<last>-)?))"
)
_DIGITS = {
    mark: re.compile(
        rf"(?P<whole>[0-9]*|[1-9][0-9]{{0,2}}(?P<by>[{other}{_SPACERS}])"
        rf"(?:(?:[0-9]{{3}}(?P=by))*|(?:[0-9]{{2}},)+)[0-9]{{3}})(?:[{mark}](?P<part>[0-9]+))?"
    )
    for mark, other in (".,", ",.")
}
_LARGEST_EXACT = 2**53
_MOST_VOTES = 300


@frozen
class Mark:
    """A column's decimal mark, or None for either. Unless `sure`, 1,234 is refused as ambiguous."""

    decimal: str | None
    sure: bool = True


def plain(text: str, decimal: str) -> str | None:
    """The number in Python's spelling, if it is one when written with this decimal mark.

    >>> plain("1.234,5", ","), plain("($1,200)", "."), plain("12%", "."), plain("1,5", ".")
    ('1234.5', '-1200', '12e-2', None)
    """
    if PLAIN.fullmatch(text) and (decimal == "." or "." not in text):
        return text
    dressed = _DRESSED.fullmatch(text.replace("\N{MINUS SIGN}", "-"))
    if not dressed or not (digits := _DIGITS[decimal].fullmatch(dressed["digits"])):
        return None
    negative = dressed["open"] or dressed["late"] or dressed["last"] or dressed["sign"] == "-"
    whole = digits["whole"].replace(digits["by"] or " ", "").replace(",", "")
    part = f".{digits['part']}" if digits["part"] else ""
    power = "e-2" if dressed["percent"] else dressed["power"] or ""
    return f"{'-' if negative else ''}{whole}{part}{power}"


def all_match(pattern: re.Pattern[str], texts: Iterable[str]) -> bool:
    return all(map(pattern.fullmatch, texts))


def is_number(text: str) -> bool:
    return bool(plain(text, ".") or plain(text, ","))


def respell(text: str, mark: Mark) -> str | None:
    """`plain` for a column with this mark; None also for a number that the mark leaves in doubt."""
    if mark.decimal and (mark.sure or "," not in text):
        return plain(text, mark.decimal)
    with_point, with_comma = plain(text, "."), plain(text, ",")
    if with_point and with_comma and with_point != with_comma:
        return None
    return with_point if mark.decimal else with_point or with_comma


def settle_marks(columns: Sequence[Sequence[str]], separator: str) -> list[Mark]:
    """Each column's decimal mark: by its own cells, or else by the other columns of numbers."""
    # Semicolons separate cells chiefly where commas mark decimals.
    usually_point = separator != ";"
    filled = [[t for t in map(str.strip, texts) if t.lower() not in GAPS] for texts in columns]
    shown = [_marks_shown(texts) for texts in filled]
    in_file = {
        mark
        for marks, texts in zip(shown, filled, strict=True)
        if marks and (all_match(PLAIN, texts) or all(map(is_number, texts)))
        for mark in marks
    }
    if in_file == {"."} or (in_file == {","} and not usually_point):
        fallback = Mark(in_file.pop())
    else:
        fallback = Mark("." if usually_point and not in_file else None, sure=False)

    def settle(marks: Counter[str], texts: list[str]) -> Mark:
        if marks and usually_point:
            # One stray 2,5 must not make thousands of every 1.234.
            marks["."] = sum(bool(plain(text, ".")) for text in _marked(texts) if "." in text)
        return Mark(max(".,", key=marks.__getitem__)) if marks else fallback

    return list(map(settle, shown, filled))


def _marks_shown(texts: Iterable[str]) -> Counter[str]:
    """How many of the texts are a number with just one of the two marks."""
    fitting = ([mark for mark in ".," if plain(text, mark)] for text in _marked(texts))
    return Counter(marks[0] for marks in fitting if len(marks) == 1)


def _marked(texts: Iterable[str]) -> Iterable[str]:
    return islice((text for text in texts if "." in text or "," in text), _MOST_VOTES)


def to_array(spelled: Sequence[str]) -> Array:
    """Numbers in Python's spelling: integers if all are written so, or correctly rounded floats."""
    if all_match(WHOLE, spelled):
        wholes = list(map(int, spelled))
        if max(map(abs, wholes), default=0) < 2**63:
            return np.array(wholes, dtype=np.int64)
    return np.fromiter(map(float, spelled), np.float64, len(spelled))


def narrowed(numbers: Array) -> Array | None:
    """Floats as integers if all are whole. None if they may have lost a whole number's digits."""
    if (np.abs(numbers) >= _LARGEST_EXACT).any():
        return None
    return numbers.astype(np.int64) if (numbers == np.rint(numbers)).all() else numbers
