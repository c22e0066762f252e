"""Columns and categories that could only be memorised, wherever the rows are. The user is told.

Naming a column in `features` exempts it.
"""

import re
from collections.abc import Sequence

import numpy as np

from rulecraft.errors import warn
from rulecraft.learn.features import listed
from rulecraft.learn.settings import Settings
from rulecraft.model.schema import Category, Label
from rulecraft.support.arrays import Array, Floats, Mask
from rulecraft.support.options import as_typed

# Fewer rows than this are too few to judge a category by, or to tell a copy from a coincidence.
FEW_ROWS = 10
# More whole numbers than this in a target are surely amounts.
MOST_CODES = 30

_LEAST_ROWS = 20
_LEAST_TEXT_IDS = 100
_MANY_IDS = 100
_DISTINCT_SHARE = 0.9
# In a small table every category has few rows, so one with this share of them is never rare.
_RARE_SHARE = 0.02
_NOTED_SHARE = 0.2
_ID = re.compile(
    r"(?i:(.*[\W_])?(id|key|nr)|id[\W_].*|(row|idx|obs|case|record|user)id)|.*[a-z]I[dD]"
)
# The names of counters, and those that pandas, R, DuckDB and files give a saved index.
_COUNTER = re.compile(
    r"(?i:(.*[\W_])?(no|num|number|idx)\.?|index|row|rowname?s|row.names|obs|case|serial|#)"
    r"|Unnamed: \d+(\.\d+)?|column ?0*[01]|level_0|_c0|__index_level_0__|\.\.\.1|X|"
)
_NUMERAL = re.compile(r"\s*[-+]?(0|[1-9][\d,]*)(\.\d+)?\s*")
_DATE = re.compile(r"\s*(\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4}).*")


def may_be_id(name: str, settings: Settings) -> bool:
    """Whether a column of numbers is worth a look. Only its name tells an id from a `week`."""
    return bool(_ID.fullmatch(name) or _COUNTER.fullmatch(name)) and not _is_wanted(name, settings)


def is_numeric_id(name: str, distinct: int, n_rows: int) -> bool:
    """Whether to leave out a column of whole numbers that `may_be_id`."""
    is_counter = distinct >= _DISTINCT_SHARE * n_rows and n_rows >= _LEAST_ROWS
    if is_counter or (distinct >= _MANY_IDS and _ID.fullmatch(name)):
        return _left_out(name, "by its name and its values, it is an id or a row's number")
    return False


def is_text_id(name: str, distinct: int, present: int, n_rows: int, settings: Settings) -> bool:
    """Whether to leave out a text column that is nearly unique per row."""
    if n_rows < _LEAST_TEXT_IDS or distinct < _DISTINCT_SHARE * max(present, n_rows / 2):
        return False
    return not _is_wanted(name, settings) and _left_out(
        name, f"with {distinct:,} distinct values in {n_rows:,} rows, it looks like an id"
    )


def may_be_target(classes: Sequence[Label], n_rows: int, by_value: bool) -> bool:
    """Whether a column with the target's values would be a copy. A flag may well equal another."""
    return n_rows >= _LEAST_ROWS and (by_value or tuple(classes) != (0, 1))


def leave_out_target(name: str, settings: Settings) -> bool:
    """Whether to leave out a column that has the target's own values."""
    return name not in listed(settings.features) and _left_out(name, "it is the target itself")


def rare_categories(name: str, cases: Floats, n_cases: float, settings: Settings) -> Mask:
    """Which categories, with so many cases each, are to be learned as one, with the unseen ones.

    The textbook tree judges every category, so this goes only with cross-validation.
    """
    rare = np.asarray(cases < (least := min(FEW_ROWS, _RARE_SHARE * n_cases)))
    if settings.prune != "cv" or name in listed(settings.features) or not rare.any():
        return np.zeros_like(rare)
    if cases[rare].sum() >= _NOTED_SHARE * cases.sum():
        warn(
            f"Column {name!r} has {rare.sum():,} of its {len(rare):,} categories in fewer than "
            f"{np.ceil(least):.0f} rows each. They are too rare to judge, so rules treat them as "
            f"unseen. Name it in {as_typed('features')} to judge each one."
        )
    return rare


def note_if_mistyped(name: str, categories: Sequence[Category], settings: Settings) -> None:
    """Typed data is believed, but numbers and dates held as text lose their order."""
    texts = categories[:: len(categories) // 1_000 + 1]
    if len(texts) <= FEW_ROWS or not isinstance(texts[0], str) or _is_wanted(name, settings):
        return
    for pattern, kind in (_NUMERAL, "numbers"), (_DATE, "dates"):
        alike = [text for text in texts if pattern.fullmatch(str(text))]
        if len(alike) >= _DISTINCT_SHARE * len(texts):
            warn(
                f"Column {name!r} holds {kind} as text, such as {alike[0]!r:.40}, so it is read "
                f"as categories, which have no order. Convert it to {kind} or, if they are "
                f"codes, name it in {as_typed('categorical')}."
            )


def note_doubtful_task(
    name: str | None, classes: Sequence[Label], values: Array, n_rows: int, settings: Settings
) -> None:
    """A few whole numbers may be the codes of classes, or counts. `values` may be a sample."""
    target = f"The target {name!r}" if name else "The target"
    if settings.task is not None or n_rows < _LEAST_ROWS:
        return
    if len(classes) > 2 and not isinstance(classes[0], str):
        warn(
            f"{target} has {len(classes)} whole numbers, which are read as classes. If they are "
            f"amounts, use {as_typed('task', 'regression')} or, for counts, "
            f"{as_typed('criterion', 'poisson')}; if not, {as_typed('task', 'classification')}."
        )
    distinct = np.unique(values[:: len(values) // 10_000 + 1])
    if not classes and len(distinct) <= min(MOST_CODES, n_rows / 5) and not (distinct % 1).any():
        warn(
            f"{target} has only {len(distinct)} whole numbers, which are read as amounts. If they "
            f"are codes, use {as_typed('task', 'classification')}; if not, "
            f"{as_typed('task', 'regression')}."
        )


def _is_wanted(name: str, settings: Settings) -> bool:
    return name in (*listed(settings.features), *listed(settings.categorical))


def _left_out(name: str, reason: str) -> bool:
    warn(f"Left out column {name!r}: {reason}. Name it in {as_typed('features')} to keep it.")
    return True
