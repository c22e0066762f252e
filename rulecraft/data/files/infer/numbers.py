"""Numbers as people spell them."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from rulecraft.support.arrays import Array

# In lower case, what stands for a missing value among numbers, dates and booleans.
_GAPS = frozenset(
    {"", "?", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}
    | {"na", "n/a", "#n/a", "<na>", "n.a.", "nan", "nat", "null", "none", r"\n"}
)
WHOLE = re.compile(r"[+-]?[0-9]{1,300}")
PADDED = re.compile(r"[+-]?0[0-9]")
CURRENCY = re.compile("[$€£¥₹]")
# What joins many cells into one text, which is checked and converted whole.
JOINT = "\0"

# A plain number is what `float` reads and has only these characters: not nan, nor 1_000.
_PLAIN = "0123456789+-.eEinftyINFTY"
_DIGITLESS_CELL = re.compile(f"{JOINT}([^{JOINT}0-9]+)(?={JOINT})")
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


def is_gap(text: str) -> bool:
    return text.strip().lower() in _GAPS


def is_plain(text: str) -> bool:
    if text.lstrip(_PLAIN):
        return False
    try:
        float(text)
    except ValueError:
        return False
    return True


def plain(text: str, decimal: str) -> str | None:
    """The number in Python's spelling, if it is one when written with this decimal mark.

    >>> plain("1.234,5", ","), plain("($1,200)", "."), plain("12%", "."), plain("1,5", ".")
    ('1234.5', '-1200', '12e-2', None)
    """
    if (decimal == "." or "." not in text) and is_plain(text):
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


def to_array(spelled: Sequence[str]) -> Array:
    """Numbers in Python's spelling: integers if all are written so, or correctly rounded floats."""
    if all_match(WHOLE, spelled):
        wholes = list(map(int, spelled))
        if max(map(abs, wholes), default=0) < 2**63:
            return np.array(wholes, dtype=np.int64)
    return np.fromiter(map(float, spelled), np.float64, len(spelled))


def plain_column(
    joined: Iterable[str], decimal: str | None, missing: Iterable[str], may_be_codes: bool
) -> tuple[Array, set[str]] | None:
    """`to_array` for joined cells, if all are plain numbers or gaps, and the texts of the gaps."""
    gaps, parts = set(missing), []
    for text in joined:
        first = text.partition(JOINT)[0]
        if not (first in gaps or is_gap(first) or is_number(first)):
            return None
        if (part := _plain_cells(text, decimal, gaps, may_be_codes)) is None:
            gaps |= set(filter(is_gap, set(_DIGITLESS_CELL.findall(JOINT + text + JOINT))))
            if (part := _plain_cells(text, decimal, gaps, may_be_codes)) is None:
                return None
        parts.append(part)
    return (np.concatenate(parts), gaps) if any((part == part).any() for part in parts) else None


def _plain_cells(
    text: str, decimal: str | None, gaps: set[str], may_be_codes: bool
) -> Array | None:
    """Gaps are blanked byte by byte, which leaves numbers between spaces for one library call."""
    data = np.frombuffer(bytearray(f"{JOINT}{text}{JOINT * 3}", "utf-8"), np.uint8)
    joints = np.flatnonzero(data[:-2] == 0)
    starts, lengths = joints[:-1] + 1, np.diff(joints) - 1
    for gap in map(str.encode, filter(None, gaps)):
        found = starts[lengths == len(gap)]
        for offset, byte in enumerate(gap):
            found = found[data[found + offset] == byte]
        data[found[:, None] + np.arange(len(gap))] = 0
    first, cells = data[starts], data.tobytes()
    zeros = starts + ((first == ord("-")) | (first == ord("+")))
    is_padded = may_be_codes and (data[zeros[data[zeros] == ord("0")] + 1] - ord("0") < 10).any()
    allowed = (JOINT + _PLAIN.replace(".", decimal or "")).encode()
    if is_padded or cells.translate(None, allowed):
        return None
    spelled = cells.translate(bytes.maketrans(b",\0", b". ")).decode()
    is_whole = not any(each in spelled for each in ".eEiI")
    if is_whole and lengths.max() > 18:  # It may not fit in 64 bits.
        return None
    try:
        values = np.loadtxt([spelled + "0"], np.int64 if is_whole else np.float64, ndmin=1)[:-1]
    except ValueError:
        return None
    if len(values) == len(starts):
        return values
    spread = np.full(len(starts), np.nan)
    spread[first != 0] = values
    return spread


def without_codes(values: Array, missing: Iterable[str]) -> Array:
    """NaN for the numbers that stand for a gap, however they were spelled: -9 is also -9.0."""
    coded = np.isin(values, [float(text) for text in missing if is_plain(text)])
    return np.where(coded, np.nan, values) if coded.any() else values
