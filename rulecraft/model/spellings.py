"""How loaders respell cells: `yes` becomes true, `0042` becomes 42, `NA` becomes NULL."""

import re
import struct
from collections.abc import Iterator
from math import isfinite

from attrs import evolve
from toolz import groupby

from rulecraft.model.questions import Groups
from rulecraft.model.schema import CATEGORY_KINDS, Category, Column

TRUTHS = {
    **dict.fromkeys(["true", "t", "yes", "y"], "true"),
    **dict.fromkeys(["false", "f", "no", "n"], "false"),
}
# The texts that pandas reads as missing by default.
READ_AS_NULL = frozenset(
    [
        *("", "NA", "N/A", "n/a", "<NA>", "#NA", "#N/A", "#N/A N/A", "None", "NULL", "null"),
        *("NaN", "-NaN", "nan", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"),
    ]
)

_PLAIN = re.compile(r"[-+]?((\d++\.?+\d*+|\.\d++)(e[-+]?\d++)?|inf|infinity)", re.ASCII | re.I)
# The plain numbers that may be codes, such as 042.0. Every engine loads and prints these alike.
_NUMERAL = re.compile(r"[-+]?\d{1,40}(\.\d{1,40})?", re.ASCII)
_CLOCK = re.compile(r"[012]?\d:[0-5]\d", re.ASCII)


def with_spellings(column: Column) -> Column:
    """The column with every other spelling that can mean only one of its categories.

    A frame no longer says how its file wrote the gaps, so R's `NA` is always among them.
    """
    if not (column.categories if column.kind in CATEGORY_KINDS else column.has_missing):
        return column
    guessed = ["NA"] * (column.has_missing and not column.open_ended)
    taken = {*column.categories, *dict(column.spellings), *column.missing}
    empty = [""] * (holds_text(column) or column.has_missing)
    gaps = [text for text in empty + guessed if text not in taken]
    added = [
        (text, category)
        for text, (category, *others) in _meanings(column).items()
        if not others and text not in taken and text not in gaps
        # Where the categories are not all listed, 42 may be one beside 0042, and F may be a sex.
        if not column.open_ended or str(category).lower() in ("yes", "no", "true", "false")
    ]
    return evolve(column, spellings=(*column.spellings, *added), missing=(*gaps, *column.missing))


def is_plain(text: str) -> bool:
    """Whether the text is a number as every loader reads it, such as 12, .5, 1e30 or -inf."""
    return _PLAIN.fullmatch(text) is not None


def holds_text(column: Column) -> bool:
    return bool(column.categories) and isinstance(column.categories[0], str)


def loaded_as(column: Column) -> type[bool | float | str]:
    """The type that a loader may give a column of text, since every category looks like one."""
    texts = (text for each in column.categories if (text := str(each).strip()) not in READ_AS_NULL)
    first = next(texts, "")
    if first.lower() in TRUTHS and all(text.lower() in TRUTHS for text in texts):
        return bool
    return float if _NUMERAL.fullmatch(first) and all(map(_NUMERAL.fullmatch, texts)) else str


def ambiguous(column: Column) -> tuple[str, ...]:
    """What a loader makes of two or more categories, as `true` of both `yes` and `Yes`."""
    if loaded_as(column) is str:
        return ()
    return tuple(text for text, meant in _meanings(column).items() if meant[1:])


def with_null_as_loaded(question: Groups, column: Column) -> Groups:
    """NULL goes with a lone category such as `NA`, unless training had gaps as well."""
    found = [] if column.has_missing else [text for text in READ_AS_NULL if text in column.codes]
    if len(found) != 1:
        return question
    holding = (i for i, group in enumerate(question.groups) if found[0] in group)
    return evolve(question, missing=next(holding, question.unseen))


def missing_texts(column: Column) -> tuple[str, ...]:
    """The gaps that a test of text must list. In other columns they never reach a test."""
    return column.missing if holds_text(column) else ()


def missing_numbers(column: Column) -> tuple[float, ...]:
    """The codes for a missing value, such as -999, that a loader reads as numbers."""
    numbers = (float(text) for text in column.missing if is_plain(text.strip()))
    return tuple(dict.fromkeys(numbers))


def _meanings(column: Column) -> dict[str, list[Category]]:
    """The categories that each respelled text may stand for."""
    pairs = groupby(0, dict.fromkeys(_respelled(column)))
    return {text: [category for _, category in group] for text, group in pairs.items()}


def _respelled(column: Column) -> Iterator[tuple[str, Category]]:
    kind = loaded_as(column) if holds_text(column) else None
    for category in column.categories:
        if isinstance(category, float):
            texts = _printed_float32(category)
            yield from ((text, category) for text in texts if float(text) not in column.codes)
        elif not isinstance(category, str):
            return
        elif (text := category.strip()) in READ_AS_NULL or kind is str:
            yield from [(text, category)] * (text != category)
            if _CLOCK.fullmatch(text):  # DuckDB loads it as a TIME, which has seconds
                yield f"{text:0>5}:00", category
        elif kind is bool:
            yield from [(text, category), (TRUTHS[text.lower()], category)]
        else:
            number = float(text) if "." in text else int(text)
            whole = isinstance(number, int) or number.is_integer()
            yield from [(text, category), (str(int(number) if whole else number), category)]
            if whole and (column.has_missing or "." in text):  # gaps turn integers into floats
                yield f"{int(number)}.0", category


def _printed_float32(number: float) -> Iterator[str]:
    """A float32 comes from some drivers as its shortest decimal, which is another float64."""
    if isfinite(number) and abs(number) < 1e38 and _narrowed(number) == number:
        decimals = (float(f"{number:.{digits}g}") for digits in range(1, 10))
        if (shortest := next(each for each in decimals if _narrowed(each) == number)) != number:
            yield repr(shortest)


def _narrowed(number: float) -> float:
    return float(struct.unpack("f", struct.pack("f", number))[0])
