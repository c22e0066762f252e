"""The values of one column at which a rule is most easily got wrong."""

import math
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime
from itertools import count, islice
from typing import assert_never

from rulecraft.model.conditions import Among, Condition, Interval, Missing, NotAmong, Present
from rulecraft.model.questions import Flag, Groups, IsMissing, Question, Threshold
from rulecraft.model.schema import (
    TEMPORAL_KINDS,
    Bound,
    Category,
    Column,
    Value,
    instant_at,
    microseconds,
)
from rulecraft.model.spellings import missing_numbers, missing_texts

# A value, the branch that it takes, and a branch that a faulty export might send it down.
type Probe = tuple[Value, int, int]

_DAY = 86_400_000_000
_ORDINARY_INSTANT = microseconds(date(2000, 1, 1))
_TIME_SPAN = range(microseconds(datetime.min), microseconds(datetime.max) + 1)
# A loose comparison is loose for all of a group's categories, so a few of them show it.
_LOOK_ALIKES = 3
# Trying each category against every other branch would be quadratic in a multiway split.
_RIVALS = 8
_ACCENTED = str.maketrans("aceinouyACEINOUY", "áçéíñóúýÁÇÉÍÑÓÚÝ")


def probes(question: Question, column: Column) -> Iterator[Probe]:
    """The values on each edge of a question. NaN is among them as well as None."""
    gaps: list[Value] = [None, math.nan] if column.kind == "number" else [None]
    gaps += missing_numbers(column) if column.kind == "number" else missing_texts(column)
    match question:
        case Threshold(_, at_most, missing):
            yield at_most, 0, 1
            for branch, direction in enumerate((-1, 1)):
                ends = [direction * math.inf] if column.kind == "number" else []
                for value in [*beside(at_most, column, direction), *ends]:
                    yield value, branch, 1 - branch
            yield from ((gap, missing, 1 - missing) for gap in gaps)
        case Groups():
            yield from _category_probes(question, column)
        case Flag(_, missing):
            yield from [(False, 0, 1), (True, 1, 0), (None, missing, 1 - missing)]
        case IsMissing():
            present = [ordinary(column), *_mistaken_for_missing(column)]
            yield from ((value, 0, 1) for value in present if value not in column.missing)
            yield from ((gap, 1, 0) for gap in gaps)
        case _:
            assert_never(question)


def example(condition: Condition, column: Column) -> Value:
    """A value that meets a condition: on its edge, and missing only if nothing else does."""
    match condition:
        case Missing():
            return None
        case Present():
            return ordinary(column)
        case Interval(_, above, at_most):
            if at_most is not None or above is None:
                return at_most
            return next(iter(beside(above, column, 1)), None)
        case Among() | NotAmong():
            return min(condition.seen) if condition.seen else unseen(column)
        case _:
            assert_never(condition)


def ordinary(column: Column) -> Value:
    """A value for a column that the rule at hand does not test."""
    if column.kind in TEMPORAL_KINDS:
        return instant_at(_ORDINARY_INSTANT, column.kind)
    if column.kind in ("number", "boolean"):
        return 0.0 if column.kind == "number" else False
    return column.categories[0] if column.categories else unseen(column)


def unseen(column: Column) -> Category:
    """A category of the column's type that training never saw."""
    kind = type(column.categories[0]) if column.categories else str
    candidates: Iterator[Category] = (f"unseen {i}" if kind is str else kind(i) for i in count(1))
    # Booleans run out.
    fresh = (c for c in islice(candidates, len(column.categories) + 1) if c not in column.codes)
    return next(fresh, False)


def beside(bound: Bound, column: Column, direction: int) -> list[Value]:
    """The next float, day or microsecond above (1) or below (-1), unless time ends there."""
    if not isinstance(bound, date):
        return [math.nextafter(bound, direction * math.inf)]
    ticks = microseconds(bound) + direction * (_DAY if column.kind == "date" else 1)
    return [instant_at(ticks, column.kind)] if ticks in _TIME_SPAN else []


def _category_probes(question: Groups, column: Column) -> Iterator[Probe]:
    branch_of = {value: i for i, group in enumerate(question.groups) for value in group}
    rivals = sorted({question.unseen, *range(min(len(question.groups), _RIVALS))})
    respelled = ((a, i) for c, i in branch_of.items() for a in column.aliases.get(c, ()))
    branch_of |= dict(respelled) | dict.fromkeys(missing_texts(column), question.missing)
    elsewhere = islice((each for each in column.categories if each not in branch_of), 1)
    others = [*elsewhere, unseen(column), *_mistaken_for_missing(column), None]
    for value in dict.fromkeys([*branch_of, *others]):
        own = question.missing if value is None else branch_of.get(value, question.unseen)
        yield from ((value, own, rival) for rival in rivals if rival != own)
    for branch, group in enumerate(question.groups):
        for value in _look_alikes(group):
            if (own := branch_of.get(value, question.unseen)) != branch:
                yield value, own, branch


def _mistaken_for_missing(column: Column) -> list[Category]:
    if column.kind == "number":
        return [-math.inf, math.inf]
    return [""] if isinstance(ordinary(column), str) else []


def _look_alikes(categories: Sequence[Category]) -> Iterator[Category]:
    """Values that a loose comparison would take for some of these categories."""
    if texts := [each for each in categories if isinstance(each, str)]:
        for distort in _DISTORTIONS:
            yield from islice((d for each in texts if (d := distort(each)) != each), _LOOK_ALIKES)
    for number in categories[:_LOOK_ALIKES]:
        if type(number) is int:
            yield from (number - 1, number + 1)
        elif type(number) is float:
            yield from (math.nextafter(number, end) for end in (-math.inf, math.inf))


def _without_accents(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c))


_DISTORTIONS: tuple[Callable[[str], str], ...] = (
    str.upper,
    str.lower,
    lambda text: text + " ",
    str.strip,
    lambda text: text.translate(_ACCENTED),
    _without_accents,
    lambda text: unicodedata.normalize("NFD", text),
    # Some collations take every character beyond U+FFFF for the same one.
    lambda text: "".join(chr(ord(c) ^ 1) if ord(c) > 0xFFFF else c for c in text),
)
