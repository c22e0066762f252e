"""A column of text as a typed Series. Every decision is taken on the distinct texts."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import compress

import numpy as np
from attrs import frozen
from toolz import groupby

from rulecraft.data.encode import from_codes, from_moments, from_values
from rulecraft.data.files import moments, numbers
from rulecraft.data.files.rows import Cells, Sheet, note
from rulecraft.data.table import Array, Series, loose_spelling
from rulecraft.errors import RulecraftError
from rulecraft.model.schema import CATEGORY_KINDS, TEMPORAL_KINDS, Category, Column, Kind

_BOOLEANS = {"false": False, "true": True}
# Other text in a column of numbers or dates is a slip up to this share of the rows.
_SLIP_SHARE = 0.05
_GLANCE = 1_000
_AS_CATEGORIES = "or name the column in --categorical"


@frozen(eq=False)
class TextColumn:
    """Row i holds `raw[codes[i]]`."""

    sheet: Sheet
    cells: Cells
    position: int
    raw: list[str]
    codes: Array

    @property
    def name(self) -> str:
        return self.sheet.header.names[self.position]

    @cached_property
    def trimmed(self) -> list[str]:
        """Each text without the spaces round it; empty if the user says that it means missing."""
        texts, missing = list(map(str.strip, self.raw)), self.sheet.options.missing
        return ["" if text in missing else text for text in texts] if missing else texts

    @cached_property
    def is_filled(self) -> Array:
        """For each text, whether it is more than a way to write "missing" among numbers."""
        gaps = map(numbers.GAPS.__contains__, map(str.lower, self.trimmed))
        return ~np.fromiter(gaps, np.bool_, len(self.raw))

    @cached_property
    def filled(self) -> list[str]:
        return list(compress(self.trimmed, self.is_filled.tolist()))

    @cached_property
    def filled_codes(self) -> Array:
        """Each row's position in `filled`, or -1."""
        return np.where(self.is_filled, self.is_filled.cumsum() - 1, -1)[self.codes]

    def spread(self, values: Array) -> Array:
        """A value for each row, from one for each filled text."""
        return (values if self.is_filled.all() else np.append(values, np.nan))[self.filled_codes]

    def rows_with(self, chosen: Sequence[bool]) -> Array:
        """The rows that hold one of the chosen filled texts."""
        return np.flatnonzero(np.array([*chosen, False])[self.filled_codes])

    def first_of(self, chosen: Sequence[bool]) -> tuple[str, str]:
        """The first cell that holds a chosen filled text, and a sentence that says where it is."""
        row = int(self.rows_with(chosen)[0])
        text, line = self.trimmed[self.codes[row]], self.cells.line(row)
        return text, f"Line {line} of {self.sheet.label} has {text!r:.80} in column {self.name!r}"

    def refuse(self, chosen: Sequence[bool], reason: Callable[[str], str]) -> None:
        if any(chosen):
            text, place = self.first_of(chosen)
            raise RulecraftError(f"{place}, {reason(text)}.")


def read_column(sheet: Sheet, cells: Cells, position: int, like: Column | None) -> Series:
    """The column as `like` says or, without it, as its cells suggest."""
    if (like is None or like.kind == "number") and (values := cells.numbers(position)) is not None:
        return Series(Column(sheet.header.names[position], "number"), values)
    column = TextColumn(sheet, cells, position, *cells.texts(position))
    if like is None:
        return _inferred(column)
    if like.kind in TEMPORAL_KINDS:
        return _moments(column, like)
    if like.kind == "boolean" or any(isinstance(each, bool) for each in like.categories[:1]):
        return _booleans(column)
    if like.kind not in CATEGORY_KINDS:
        return _numbers(column)
    if not like.categories:
        return _new_categories(column)
    if isinstance(like.categories[0], str):
        return _known_categories(column, like)
    return from_codes(column.name, column.filled_codes, list(map(_category, _spelled(column))))


def _inferred(column: TextColumn) -> Series:
    texts, options = column.filled, column.sheet.options
    if not texts:
        return _text_categories(column) if any(column.trimmed) else _numbers(column)
    if all(text.lower() in _BOOLEANS for text in texts):
        return _booleans(column)

    def is_moment(text: str) -> bool:
        spelled = options.date_format and moments.parse_moment(text, None, options.date_format)
        return bool(spelled) or moments.has_date_shape(text)

    if (options.date_format or not _all(numbers.PLAIN, texts)) and (
        _iso_kind(texts) or _holds(column, is_moment, "dates")
    ):
        return _moments(column, None)
    if any(map(numbers.LEADING_ZERO.match, texts)):
        return _text_categories(column)
    if _all(numbers.PLAIN, texts):
        return _numbers(column)
    if _holds(column, numbers.is_number, "numbers"):
        _check_one_currency(column)
        return _numbers(column)
    return _text_categories(column)


def _holds(column: TextColumn, fits: Callable[[str], bool], what: str) -> bool:
    """Whether every filled cell fits. If most do, the rest never pass in silence."""
    texts = column.filled
    if not any(map(fits, texts[:: len(texts) // _GLANCE + 1])):
        return False
    odd = [not fits(text) for text in texts]
    n_odd, n_filled = len(column.rows_with(odd)), int((column.filled_codes >= 0).sum())
    if 0 < n_odd < n_filled / 2:
        if n_odd <= max(1, _SLIP_SHARE * n_filled):
            column.refuse(odd, lambda text: f"among {what}. {_mend(text)}, {_AS_CATEGORIES}")
        note(
            f"{column.first_of(odd)[1]}, so the column is read as categories, although most of "
            f"it is {what}. If such text means that a value is missing, give it to --missing."
        )
    return n_odd == 0


def _mend(text: str) -> str:
    return f"Correct it or, if it means that the value is missing, give --missing {text!r:.80}"


def _all(pattern: re.Pattern[str], texts: Sequence[str]) -> bool:
    return all(map(pattern.fullmatch, texts))


def _booleans(column: TextColumn) -> Series:
    spellings = _BOOLEANS | {"0": False, "1": True, "0.0": False, "1.0": True}
    flags = [spellings.get(text.lower()) for text in column.filled]
    odd = [flag is None for flag in flags]
    column.refuse(odd, lambda text: f"which must be true or false. {_mend(text)}")
    return Series(Column(column.name, "boolean"), column.spread(np.array(flags, np.float64)))


def _numbers(column: TextColumn) -> Series:
    return Series(Column(column.name, "number"), column.spread(numbers.to_array(_spelled(column))))


def _spelled(column: TextColumn) -> list[str]:
    """The filled texts as numbers in Python's spelling."""
    texts = column.filled
    if _all(numbers.WHOLE, texts):
        return texts
    mark = column.sheet.decimal_marks[column.position]
    if mark.decimal == "." and _all(numbers.PLAIN, texts):
        return texts
    flags = {"false": "0", "true": "1"}
    spelled = [numbers.respell(text, mark) or flags.get(text.lower(), "") for text in texts]

    def reason(text: str) -> str:
        if not numbers.is_number(text):
            return f"which must be a number. {_mend(text)}"
        if numbers.plain(text, ".") and numbers.plain(text, ","):
            return (
                "where the mark may be for decimals or thousands. Give --decimal . or --decimal ,"
            )
        return f"where decimals are marked by {mark.decimal!r}. Correct it or give --decimal"

    column.refuse([not each for each in spelled], reason)
    return spelled


def _check_one_currency(column: TextColumn) -> None:
    signs = ["".join(numbers.CURRENCY.findall(text)) for text in column.filled]
    usual = next(filter(None, signs), "")
    others = [sign not in ("", usual) for sign in signs]
    column.refuse(others, lambda _: f"beside amounts in {usual}. Convert it, {_AS_CATEGORIES}")


def _iso_kind(texts: Sequence[str]) -> Kind | None:
    if _all(moments.ISO_DATE, texts):
        return "date"
    return "timestamp" if _all(moments.ISO_TIMESTAMP, texts) else None


def _moments(column: TextColumn, like: Column | None) -> Series:
    texts, options = column.filled, column.sheet.options
    kind = None if options.date_format or (like and like.kind == "zoned") else _iso_kind(texts)
    if kind:
        with suppress(ValueError):  # such as 30 February, which is named below
            series = from_moments(column.name, np.array(texts, "datetime64[us]"), kind)
            return Series(series.column, column.spread(series.values))
    day_first = options.day_first
    if day_first is None and not options.date_format and any(map(moments.has_either_order, texts)):
        day_first = column.sheet.day_first(column.position)
    parsed = [moments.parse_moment(text, day_first, options.date_format) for text in texts]
    column.refuse([each is None for each in parsed], lambda text: _date_trouble(text, day_first))
    zoned = [getattr(each, "tzinfo", None) is not None for each in parsed]
    wanted = like.kind == "zoned" if like else sum(zoned) > len(zoned) / 2
    column.refuse(
        [each != wanted for each in zoned],
        lambda _: f"which needs times {'with' if wanted else 'without'} a zone. Correct it",
    )
    series = from_values(column.name, parsed, as_category=False)
    return Series(series.column, column.spread(series.values))


def _date_trouble(text: str, day_first: bool | None) -> str:
    if day_first is None and moments.parse_moment(text, True, None):
        return "where either the day or the month may come first. Give --day-first or --month-first"
    return (
        "which is not a valid date with a four-digit year, in the column's order. "
        "Correct it, or give its spelling, such as --date-format %d/%m/%y"
    )


def _new_categories(column: TextColumn) -> Series:
    """Booleans or numbers if that keeps every difference between the texts; otherwise text."""
    texts = column.filled
    if texts and all(text.lower() in _BOOLEANS for text in texts):
        return _booleans(column)
    if texts and _all(numbers.PLAIN, texts) and not any(map(numbers.LEADING_ZERO.match, texts)):
        levels = list(map(_category, texts))
        if len(set(levels)) == len(set(texts)) and (
            _all(numbers.WHOLE, texts) or column.sheet.decimal_marks[column.position].decimal == "."
        ):
            return from_codes(column.name, column.filled_codes, levels)
    return _text_categories(column)


def _category(spelled: str) -> Category:
    return int(spelled) if numbers.WHOLE.fullmatch(spelled) else float(spelled)


def _text_categories(column: TextColumn) -> Series:
    """Trimmed text, but as it stands where trimming would join two spellings."""
    levels: list[str | None] = [text or None for text in column.trimmed]
    loose = list(map(loose_spelling, column.trimmed))
    if len(set(loose)) < len(loose):
        groups = groupby(loose.__getitem__, (i for i, text in enumerate(loose) if text)).values()
        twins = sorted(
            sorted(group, key=column.raw.__getitem__) for group in groups if len(group) > 1
        )
        for group in twins:
            if len({column.trimmed[i] for i in group}) < len(group):
                for i in group:
                    levels[i] = column.raw[i]
        if twins:
            shown = "; ".join(" and ".join(f"{levels[i]!r:.40}" for i in g[:4]) for g in twins[:3])
            note(
                f"Column {column.name!r} has values that differ only in case or spaces: {shown}"
                f"{'; ...' if len(twins) > 3 else ''}. They stay distinct. "
                "If they mean the same, correct the file."
            )
    return from_codes(column.name, column.codes, levels)


def _known_categories(column: TextColumn, like: Column) -> Series:
    """Each text as the category that it is, or else the only one that it is but for its case."""
    alike = groupby(loose_spelling, like.categories) if set(column.raw) - {"", *like.codes} else {}

    def category(raw: str, trimmed: str) -> Category | None:
        if not trimmed:
            return raw if raw and raw.isspace() and raw in like.codes else None
        if raw in like.codes:
            return raw
        close = alike.get(loose_spelling(trimmed), ())
        return close[0] if len(close) == 1 else trimmed

    return from_codes(column.name, column.codes, list(map(category, column.raw, column.trimmed)))
