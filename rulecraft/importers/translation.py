"""Another library's tests on its features, as questions about raw columns."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby as runs_of
from math import inf, isfinite, isnan
from typing import NamedTuple

import numpy as np
from attrs import frozen
from toolz import groupby

from rulecraft.errors import RulecraftError
from rulecraft.importers.columns import like_missing
from rulecraft.importers.features import Coded, Feature, Measured
from rulecraft.importers.foreign import Cut, ForeignTest
from rulecraft.model.questions import Flag, Groups, IsMissing, Question, Threshold
from rulecraft.model.schema import Column
from rulecraft.model.spellings import missing_numbers

# Past this many categories, a split lists only those that part ways with unseen ones.
_MOST_CATEGORIES_LISTED = 256


@frozen
class Exit:
    """On to the source's child. A `stray` one is a second way there, for values taken as gaps."""

    child: int
    stray: bool = False


@frozen
class Fork:
    question: Question
    branches: tuple[Routing, Routing]


# Most tests become one question. One that picks out the middle of a column's range takes several.
type Routing = Exit | Fork
_EXITS = Exit(0), Exit(1)


class _Span(NamedTuple):
    """The raw values from the end of the span before up to `last`, which all go to one child."""

    last: float
    child: int
    like_missing: bool = False


def routings(
    tests: Collection[ForeignTest], features: Sequence[Feature], columns: Mapping[str, Column]
) -> dict[ForeignTest, Routing]:
    """What each test asks of its raw column."""
    found: dict[ForeignTest, Routing] = {}
    for index, alike in groupby(lambda test: test.feature, tests).items():
        if index not in range(len(features)):
            raise RulecraftError("It is damaged: a split tests a feature that does not exist.")
        feature = features[index]
        column = columns[feature.name]
        if isinstance(feature, Measured):
            found.update(zip(alike, _by_number(alike, feature, column), strict=True))
        elif feature.breaks:
            found |= {test: _by_bin(test, feature) for test in alike}
        else:
            found |= {test: _by_category(test, feature, column) for test in alike}
    return found


def _child(test: ForeignTest, number: float) -> int:
    if isnan(number):
        return int(not test.missing_first)
    if isinstance(test, Cut):
        return int(not number <= test.at_most)
    return int(int(number) not in test.codes)


def _fork(question: Question, first: int, second: int) -> Fork:
    return Fork(question, (_EXITS[first], _EXITS[second]))


def _by_presence(name: str, present: int, missing: int) -> Routing:
    return Exit(present) if present == missing else _fork(IsMissing(name), present, missing)


def _by_number(
    tests: Sequence[ForeignTest], feature: Measured, column: Column
) -> Iterator[Routing]:
    cuts = [test for test in tests if isinstance(test, Cut)]
    if len(cuts) < len(tests):
        raise RulecraftError(f"It is damaged: {feature.name!r} is split as categories.")
    lows, highs = feature.pieces
    is_gap, codes = like_missing(feature), np.array(missing_numbers(column))[:, None]
    # A piece that the column itself reads as missing never reaches a threshold.
    kept = ~(is_gap & ((lows <= codes) & (codes <= highs)).any(axis=0))
    facts = highs, feature.at(lows), feature.at(highs), is_gap
    pieces = list(zip(*(each[kept].tolist() for each in facts), strict=True))
    crossings = feature.crossings(np.array([cut.at_most for cut in cuts]))[:, kept].tolist()
    for cut, edges in zip(cuts, crossings, strict=True):
        missing = _child(cut, feature.missing)
        if len(edges) == 1 and isfinite(edges[0]):  # by far the most usual, so it is kept quick
            first = _child(cut, pieces[0][1])
            yield _fork(Threshold(feature.name, edges[0], int(missing != first)), first, 1 - first)
            continue
        spans = []
        for edge, (high, at_low, at_high, gap) in zip(edges, pieces, strict=True):
            if not isnan(edge):
                spans.append(_Span(edge, _child(cut, at_low)))
            spans.append(_Span(high, _child(cut, at_high), gap))
        yield _by_spans(feature.name, spans, missing)


def _by_bin(test: ForeignTest, feature: Coded) -> Routing:
    spans = [
        _Span(last, _child(test, feature.table.get(i, feature.other)))
        for i, last in enumerate([*feature.breaks, inf])
    ]
    return _by_spans(feature.name, spans, _child(test, feature.missing))


def _by_spans(name: str, spans: Sequence[_Span], missing: int) -> Routing:
    """A chain of thresholds, with one wherever the child changes."""
    runs = [list(run) for _, run in runs_of(spans, lambda span: span.child)]
    if len(runs) == 1:
        return _by_presence(name, spans[0].child, missing)
    if runs[0][-1].last == -inf:
        raise RulecraftError(
            f"A split sets minus infinity apart in column {name!r}, which no finite "
            "threshold can do. Replace the infinite values and fit again."
        )
    reached = {span.child for span in spans if not span.like_missing}
    exits = [
        Exit(run[0].child, run[0].child in reached and all(span.like_missing for span in run))
        for run in runs
    ]
    for_missing = max(i for i, each in enumerate(exits) if each == Exit(missing))
    routing: Routing = exits[-1]
    for i in reversed(range(len(runs) - 1)):
        routing = Fork(
            Threshold(name, runs[i][-1].last, int(i != for_missing)), (exits[i], routing)
        )
    return routing


def _by_category(test: ForeignTest, feature: Coded, column: Column) -> Routing:
    other, missing = _child(test, feature.other), _child(test, feature.missing)
    apart = {each for each, number in feature.table.items() if _child(test, number) != other}
    if column.kind == "boolean":
        if_false, if_true = (other ^ (value in apart) for value in (False, True))
        if if_false == if_true:
            return _by_presence(column.name, if_true, missing)
        return _fork(Flag(column.name, int(missing == if_true)), if_false, if_true)
    if not apart:
        return _by_presence(column.name, other, missing)
    listed = tuple(column.categories[i] for i in sorted(column.codes[each] for each in apart))
    few = len(column.categories) <= _MOST_CATEGORIES_LISTED
    rest = tuple(each for each in column.categories if each not in apart) if few else ()
    question = Groups(column.name, (listed, rest), int(missing == other), unseen=1)
    return _fork(question, 1 - other, other)
