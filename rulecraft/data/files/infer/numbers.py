"""Numbers as people spell them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from toolz import concat

from rulecraft.data.files.cells import Texts, to_arrow, to_numpy
from rulecraft.model.spellings import is_plain
from rulecraft.support.arrays import Array
from rulecraft.support.threads import thread_pool

# In lower case, what stands for a missing value among numbers, dates and booleans.
_GAPS = frozenset(
    {"", "?", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}
    | {"na", "n/a", "#n/a", "<na>", "n.a.", "nan", "nat", "null", "none", r"\n"}
)
_GAP_TEXTS = to_arrow([*_GAPS])
WHOLE = re.compile(r"[+-]?[0-9]{1,300}")
PADDED = re.compile(r"[+-]?0[0-9]")
CURRENCY = re.compile("[$€£¥₹]")
_CELLS_AT_ONCE = 2**15
_GLANCE = 64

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
    cells: Texts, decimal: str | None, missing: Iterable[str], may_be_codes: bool
) -> tuple[Array, set[str]] | None:
    """`to_array` for all cells, if they are plain numbers or gaps, and the texts of the gaps."""
    declared = to_arrow([*missing])

    def read(start: int) -> tuple[Array, list[str]]:
        texts = pa.concat_arrays(cells.slice(start, _CELLS_AT_ONCE).chunks)
        if not declared:
            with suppress(ValueError):
                return _cast(texts, decimal, may_be_codes), []
        trimmed = pc.utf8_trim_whitespace(texts)
        gaps = pc.or_(pc.is_in(pc.ascii_lower(trimmed), _GAP_TEXTS), pc.is_in(trimmed, declared))
        values = _cast(trimmed.filter(pc.invert(gaps)), decimal, may_be_codes)
        if len(values) == len(texts):
            return values, []
        spread = np.full(len(texts), np.nan)
        spread[to_numpy(gaps.cast(pa.uint8())) == 0] = values
        return spread, texts.filter(gaps).unique().to_pylist()

    with suppress(ValueError), thread_pool(None) as pool:
        parts, gaps = zip(*pool.map(read, range(0, len(cells), _CELLS_AT_ONCE)), strict=True)
        if not np.isnan(values := np.concatenate(parts)).all():
            return values, set(concat(gaps))
    return None


def _cast(texts: Texts, decimal: str | None, may_be_codes: bool) -> Array:
    """Raises unless all are plain. Arrow would also take nan and 0x1f."""
    offsets = np.frombuffer(texts.buffers()[1], np.int32, len(texts) + 1)
    data = texts.buffers()[2][: offsets[-1]].to_pybytes()
    strays = b"aAxX" if decimal == "." else b"aAxX."
    if any(each in data for each in strays) or (may_be_codes and _has_padding(data, offsets)):
        raise ValueError
    texts = pc.replace_substring(texts, ",", ".") if decimal == "," else texts
    kind = pa.float64() if any(each in data for each in b".,eEiI") else pa.int64()
    texts[:_GLANCE].cast(kind)  # Arrow is slow to fail on many cells.
    return to_numpy(texts.cast(kind))


def _has_padding(data: bytes, offsets: Array) -> bool:
    """Whether PADDED matches a cell. Arrow's regular expressions take longer than the cast."""
    codes, starts = np.frombuffer(data + b"  ", np.uint8), offsets[:-1].astype(np.intp)
    starts += (codes[starts] == ord("-")) | (codes[starts] == ord("+"))
    padded = (codes[starts] == ord("0")) & (codes[starts + 1] - ord("0") < 10)
    return bool((padded & (starts + 1 < offsets[1:])).any())
