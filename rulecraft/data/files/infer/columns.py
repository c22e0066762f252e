"""A column of text as a typed Series."""

from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np
from attrs import evolve

from rulecraft.data.encode import from_array, from_codes, from_values
from rulecraft.data.files.infer import dates, numbers
from rulecraft.data.files.infer.categories import known_categories, text_categories, with_missing
from rulecraft.data.files.infer.numbers import all_match
from rulecraft.data.files.infer.text_column import TextColumn
from rulecraft.data.files.options import file_option
from rulecraft.data.table import Series
from rulecraft.errors import warn
from rulecraft.model.cells import truth
from rulecraft.model.schema import CATEGORY_KINDS, TEMPORAL_KINDS, Category, Column, Notation
from rulecraft.model.spellings import is_plain
from rulecraft.support.arrays import Array
from rulecraft.support.options import as_typed

_BOOLEANS = ("false", "true")
# Other text in a column of numbers or dates is a slip up to this share of the rows.
_SLIP_SHARE = 0.05
_GLANCE = 1_000


def read_column(column: TextColumn) -> Series:
    """The column as its `like` says or, without one, as its cells suggest."""
    return _plain_numbers(column) or _typed(column)


def _plain_numbers(column: TextColumn) -> Series | None:
    """The usual column of numbers, read whole with no look at each distinct text."""
    like, cells = column.like, column.batch.grid[column.name]
    may_be_other = like.kind != "number" if like else column.sheet.options.date_format
    if may_be_other or column.usual.percent:
        return None
    found = numbers.plain_column(cells, column.mark.decimal, column.declared, like is None)
    return found and _number_series(column, *found, symbols="")


def _typed(column: TextColumn) -> Series:
    if (like := column.like) is None:
        return _inferred(column)
    if like.kind in TEMPORAL_KINDS:
        return _instants(column)
    if like.kind == "boolean" or any(isinstance(each, bool) for each in like.categories[:1]):
        return _booleans(column)
    if like.kind not in CATEGORY_KINDS:
        return _numbers(column)
    if not like.categories:
        return _new_categories(column)
    if isinstance(like.categories[0], str):
        return known_categories(column, like)
    return _number_categories(column, _spelled(column))


def _inferred(column: TextColumn) -> Series:
    texts, options = column.filled, column.sheet.options
    if not texts:
        series = text_categories(column)
        return series if series.column.categories else _numbers(column)
    if all(text.lower() in _BOOLEANS for text in texts):
        return _booleans(column)

    def is_instant(text: str) -> bool:
        spelled = options.date_format and dates.parse_instant(text, None, options.date_format)
        return bool(spelled) or dates.has_date_shape(text)

    may_be_dates = options.date_format or not all(map(is_plain, texts))
    if may_be_dates and (all_match(dates.ISO, texts) or _holds(column, is_instant, "dates")):
        return _instants(column)
    if _holds_codes(column):
        return text_categories(column)
    if _holds(column, numbers.is_number, "numbers"):
        _check_one_currency(column)
        return _numbers(column)
    return text_categories(column)


def _holds(column: TextColumn, fits: Callable[[str], bool], what: str) -> bool:
    """Whether every filled cell fits. If most do, the rest never pass in silence."""
    texts = column.filled
    if not any(map(fits, texts[:: len(texts) // _GLANCE + 1])):
        return False
    odd = [not fits(text) for text in texts]
    rows = column.rows_with(odd)
    if _is_slip(rows, column):
        column.refuse(odd, lambda text: f"among {what}. {_mend(text)}, {_as_categories()}")
    if 0 < len(rows) < column.n_filled / 2:
        warn(
            f"{column.describe(rows[0])}, so the column is read as categories, although most of "
            f"it is {what}. If such text means that a value is missing, give it to "
            f"{file_option('missing')}."
        )
    return not len(rows)


def _holds_codes(column: TextColumn) -> bool:
    """Whether leading zeros mark the column as codes, rather than a cell or two as oddly typed."""
    rows = column.rows_with(map(numbers.PADDED.match, column.filled))
    if not _is_slip(rows, column):
        return len(rows) > 0
    if all_digits := all(map(str.isdigit, column.filled)):
        warn(
            f"{column.describe(rows[0])}, so the column is read as codes. "
            "If it holds quantities, remove the leading zeros."
        )
    return all_digits


def _is_slip(rows: Array, column: TextColumn) -> bool:
    return (
        0 < len(rows) <= max(1, _SLIP_SHARE * column.n_filled) and len(rows) < column.n_filled / 2
    )


def _mend(text: str) -> str:
    return (
        f"Correct it or, if it means that the value is missing, use {file_option('missing', text)}"
    )


def _as_categories() -> str:
    task = as_typed("task", "classification")
    return f"or name the column in {as_typed('categorical')} (for a target, use {task})"


def _booleans(column: TextColumn) -> Series:
    flags = list(map(truth, column.filled))
    odd = [flag is None for flag in flags]
    column.refuse(odd, lambda text: f"which must be true or false. {_mend(text)}")
    return _spread(column, Series(Column(column.name, "boolean"), np.array(flags, np.float64)))


def _spread(column: TextColumn, filled: Series) -> Series:
    """Booleans or instants for each row, from one for each filled text."""
    # A code such as -999 was meant for other columns, unless this one holds it.
    declared = (text for text in column.declared if not is_plain(text))
    series = Series(filled.column, column.spread(filled.values))
    return with_missing(series, [*column.gaps, *declared])


def _numbers(column: TextColumn) -> Series:
    values, symbols = numbers.to_array(_spelled(column)), "".join(column.filled)
    if "%" in symbols or column.usual.percent:
        # Zero is the same either way.
        bare = (n and "%" not in text for n, text in zip(values, column.filled, strict=True))
        others = "the model was fitted on" if column.usual.percent else "other cells are"
        column.refuse(bare, lambda _: f"but {others} percentages. Write each with its % sign")
    return _number_series(column, column.spread(values), column.gaps, symbols)


def _number_series(column: TextColumn, values: Array, gaps: Iterable[str], symbols: str) -> Series:
    """`symbols` holds the characters that the numbers were written with."""
    mark, sheet = column.mark, column.sheet
    # A point in an ordinary file is no news, and must not decide a later file that is in doubt.
    is_news = sheet.options.decimal or "," in f"{mark.decimal}{symbols}" or sheet.separator == ";"
    decimal = mark.decimal if mark.sure and is_news else None
    notation = Notation(decimal, "%" in symbols, currency=bool(numbers.CURRENCY.search(symbols)))
    series = Series(Column(column.name, "number", notation=notation), values)
    return with_missing(series, [*gaps, *column.declared])


def _spelled(column: TextColumn) -> list[str]:
    """The filled texts as numbers in Python's spelling."""
    mark, flags = column.mark, {"false": "0", "true": "1"}
    spelled = [mark.respell(text) or flags.get(text.lower(), "") for text in column.filled]

    def reason(text: str) -> str:
        if not numbers.is_number(text):
            return f"which must be a number. {_mend(text)}"
        if numbers.plain(text, ".") and numbers.plain(text, ","):
            either = " or ".join(file_option("decimal", each) for each in ".,")
            return f"where the mark may be for decimals or thousands. Use {either}"
        way_out = file_option("decimal")
        return f"where decimals are marked by {mark.decimal!r}. Correct it or use {way_out}"

    column.refuse([not each for each in spelled], reason)
    return spelled


def _check_one_currency(column: TextColumn) -> None:
    signs = ["".join(numbers.CURRENCY.findall(text)) for text in column.filled]
    usual = next(filter(None, signs), "")
    others = [sign not in ("", usual) for sign in signs]
    column.refuse(others, lambda _: f"beside amounts in {usual}. Convert it, {_as_categories()}")


def _instants(column: TextColumn) -> Series:
    texts, options, like = column.filled, column.sheet.options, column.like
    day_first, usual = options.day_first, column.usual
    spelling = options.date_format or (usual.date_format if day_first is None else None)
    if not (spelling or (like and like.kind == "zoned")) and all_match(dates.ISO, texts):
        with suppress(ValueError):  # such as 30 February, which is named below
            return _spread(column, from_array(column.name, np.array(texts, "datetime64"), False))
    if day_first is None and spelling:
        # The file's own order, beside a format, could read some dates one way and some the other.
        day_first = usual.day_first
    elif day_first is None and any(map(dates.EITHER_ORDER.fullmatch, texts)):
        day_first = column.day_first
    parsed = [dates.parse_instant(text, day_first, spelling) for text in texts]
    column.refuse([each is None for each in parsed], lambda text: _date_trouble(column, text))
    zoned = [getattr(each, "tzinfo", None) is not None for each in parsed]
    wanted = like.kind == "zoned" if like else sum(zoned) > len(zoned) / 2
    trouble = f"which needs times {'with' if wanted else 'without'} a zone. Correct it"
    column.refuse([each != wanted for each in zoned], lambda _: trouble)
    series = from_values(column.name, parsed, as_category=False)
    notation = Notation(day_first=day_first, date_format=spelling)
    return _spread(column, Series(evolve(series.column, notation=notation), series.values))


def _date_trouble(column: TextColumn, text: str) -> str:
    day_first = column.day_first
    if day_first is None and dates.parse_instant(text, True, None):
        either = " or ".join(file_option("day_first", order) for order in (True, False))
        return f"where either the day or the month may come first. Use {either}"
    way_out = file_option("date_format", dates.likely_format(text, day_first))
    return (
        "which is not a valid date with a four-digit year, in the column's order. "
        f"Correct it, or give its spelling, as in {way_out}"
    )


def _new_categories(column: TextColumn) -> Series:
    """Booleans or numbers if that keeps every difference between the texts; otherwise text."""
    texts = column.filled
    if texts and all(text.lower() in _BOOLEANS for text in texts):
        return _booleans(column)
    are_plain = texts and all(map(is_plain, texts)) and not any(map(numbers.PADDED.match, texts))
    keeps_all = are_plain and len(set(map(_category, texts))) == len(set(texts))
    if keeps_all and (all_match(numbers.WHOLE, texts) or column.mark.decimal == "."):
        return _number_categories(column, texts)
    return text_categories(column)


def _number_categories(column: TextColumn, spelled: list[str]) -> Series:
    series = from_codes(column.name, column.filled_codes, list(map(_category, spelled)))
    return with_missing(series, [*column.gaps, *column.declared])


def _category(spelled: str) -> Category:
    return int(spelled) if numbers.WHOLE.fullmatch(spelled) else float(spelled)
