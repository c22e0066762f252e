"""The laws of any measure's inputs: it leaves them alone, and reads large and odd ones rightly."""

from math import isnan, nan
from time import process_time
from typing import Any

import numpy as np

from rulecraft.strategies.subject import Candidate, Codes, picked

# Names that collide if they are cut short, folded to one case, joined or read as numbers.
TEXTS = ("no", "not", "No", "n", "o", "ot", "1", "01", "t", "no ")
# The rows in all. Each list ends past what 16 bits hold, or 32, while a square still fits in 64.
_ROWS = (600, 2_400, 10_000, 40_000, 140_000)
_COUNTS = (600, 140_000, 3_000_000_000)
# Any rarer, and a ratio in float32 would have few digits left.
_RARITY = 2_400
# A function that is right may take quadratic time. Once it is this slow, it gets no more rows.
_SECONDS_FOR_A_CALL = 0.25


def unchanged_inputs(f: Candidate, **columns: Codes) -> str | None:
    given, before = (f.arguments(*columns.values()) for _ in range(2))
    f.function(*given)
    changed = (pair for pair in zip(before, given, strict=True) if not np.array_equal(*pair))
    return next((f"it changed its input from {old!r} to {new!r}" for old, new in changed), None)


def large_counts(f: Candidate, **columns: Codes) -> str | None:
    """Repeating every row changes nothing, and one row among very many still counts."""
    rows, small = list(columns.values()), f(*columns.values())
    for total in _ROWS if f.takes == "labels" else _COUNTS:
        start, times = process_time(), [total // len(rows[0])] * len(rows[0])
        got = f(*rows, times=times)
        is_slow = process_time() - start > _SECONDS_FOR_A_CALL
        if found := f.equal(got, small, f"as before each row came {times[0]:,} times"):
            return found
        if is_slow:
            break
    return _rare_class(f, rows) if f.definition and len(set(rows[-1])) > 1 else None


def _rare_class(f: Candidate, columns: list[Codes]) -> str | None:
    assert f.definition is not None
    labels = columns[-1]
    kept = [0, *(i for i, label in enumerate(labels) if label != labels[0])]
    rows = [picked(column, kept) for column in columns]
    times = [1, *[_RARITY // len(kept)] * (len(kept) - 1)]
    what = f"with one row of class {labels[0]}, and each row of the others {times[-1]:,} times"
    return f.equal(f(*rows, times=times), f.definition(*rows, weights=times), what)


def empty_classes(f: Candidate, **columns: Codes) -> str | None:
    (table,) = f.arguments(*columns.values())
    wider = np.pad(table, [(0, 0)] * (table.ndim - 1) + [(1, 0)])
    return f.equal(float(f.function(wider)), f(*columns.values()), "as without a class of no rows")


def text_labels(must_take: bool, f: Candidate, **columns: Codes) -> str | None:
    texts = [[TEXTS[code] for code in column] for column in columns.values()]
    return _same_for(must_take, f, texts, columns)


def missing_values(must_take: bool, f: Candidate, **columns: Codes) -> str | None:
    """Code 0 goes missing in one column at a time: as NaN among numbers, or None among text."""
    for name in columns:
        for names in [nan, *map(float, range(1, len(TEXTS)))], [None, *TEXTS[1:]]:
            own = columns | {name: [names[code] for code in columns[name]]}
            if found := _same_for(must_take, f, list(own.values()), columns):
                return found
    return None


def _same_for(
    must_take: bool, f: Candidate, renamed: list[list[Any]], columns: dict[str, Codes]
) -> str | None:
    """An error or a NaN misleads nobody, so it is a fault only if `f` `must_take` these."""
    try:
        got = f(*renamed)
    except Exception:
        if must_take:
            raise
        return None
    if isnan(got) and not must_take:
        return None
    shown = " and ".join(map(repr, renamed))
    return f.equal(got, f(*columns.values()), f"as before the codes became {shown}")
