"""Another library's tests on its features, as questions about raw columns."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from math import inf, isfinite, isnan

import numpy as np
from attrs import frozen
from toolz import groupby

from rulecraft.errors import RulecraftError
from rulecraft.importers.features import Coded, Feature, Measured
from rulecraft.importers.foreign import Cut, ForeignTest
from rulecraft.model.questions import Flag, Groups, IsMissing, Question, Threshold
from rulecraft.model.schema import Column
from rulecraft.support.arrays import Array

# Past this many categories, a split lists only those that part ways with unseen ones.
_MOST_CATEGORIES_LISTED = 256
# Floats are ranked by their bits, negated for negative numbers. This is the rank of infinity.
_LAST = 0x7FF0_0000_0000_0000


@frozen
class Routing:
    """A question, and the source's child for each branch. No question if all rows go one way."""

    question: Question | None
    children: tuple[int, ...]


def routings(
    tests: Collection[ForeignTest], features: Sequence[Feature], columns: Mapping[str, Column]
) -> dict[ForeignTest, Routing]:
    """What each test asks of its raw column."""
    found: dict[ForeignTest, Routing] = {}
    for index, alike in groupby(lambda test: test.feature, tests).items():
        if index not in range(len(features)):
            raise RulecraftError("It is damaged: a split tests a feature that does not exist.")
        feature = features[index]
        if isinstance(feature, Measured):
            found.update(zip(alike, _by_number(alike, feature), strict=True))
        else:
            found |= {test: _by_category(test, feature, columns[feature.name]) for test in alike}
    return found


def _child(test: ForeignTest, number: float) -> int:
    if isnan(number):
        return int(not test.missing_first)
    if isinstance(test, Cut):
        return int(not number <= test.at_most)
    return int(int(number) not in test.codes)


def _by_presence(name: str, present: int, missing: int) -> Routing:
    if present == missing:
        return Routing(None, (present,))
    return Routing(IsMissing(name), (present, missing))


def _by_number(tests: Sequence[ForeignTest], feature: Measured) -> Iterator[Routing]:
    cuts = [test for test in tests if isinstance(test, Cut)]
    if len(cuts) < len(tests):
        raise RulecraftError(f"It is damaged: {feature.name!r} is split as categories.")
    edges = last_at_most(feature.at, np.array([cut.at_most for cut in cuts]))
    for cut, edge in zip(cuts, edges.tolist(), strict=True):
        missing = _child(cut, feature.missing)
        if isfinite(edge):
            yield Routing(Threshold(feature.name, edge, missing), (0, 1))
        elif edge == -inf:
            raise RulecraftError(
                f"A split sets minus infinity apart in column {feature.name!r}, which no finite "
                "threshold can do. Replace the infinite values and fit again."
            )
        else:
            yield _by_presence(feature.name, int(isnan(edge)), missing)


def _by_category(test: ForeignTest, feature: Coded, column: Column) -> Routing:
    other, missing = _child(test, feature.other), _child(test, feature.missing)
    apart = {each for each, number in feature.table.items() if _child(test, number) != other}
    if column.kind == "boolean":
        if_false, if_true = (other ^ (value in apart) for value in (False, True))
        if if_false == if_true:
            return _by_presence(column.name, if_true, missing)
        return Routing(Flag(column.name, int(missing == if_true)), (if_false, if_true))
    if not apart:
        return _by_presence(column.name, other, missing)
    listed = tuple(column.categories[i] for i in sorted(column.codes[each] for each in apart))
    few = len(column.categories) <= _MOST_CATEGORIES_LISTED
    rest = tuple(each for each in column.categories if each not in apart) if few else ()
    question = Groups(column.name, (listed, rest), int(missing == other), unseen=1)
    return Routing(question, (1 - other, other))


def last_at_most(rising: Callable[[Array], Array], bounds: Array) -> Array:
    """For each bound, the largest float64 x with `rising(x) <= bound`, or NaN if there is none.

    Scaling and narrowing never put two numbers out of order, so bisecting over all floats finds
    the edge without any reasoning about how each step rounds.
    """
    passes, fails = np.full(len(bounds), -_LAST - 1), np.full(len(bounds), _LAST + 1)
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in range(64):
            middle = (passes & fails) + ((passes ^ fails) >> 1)  # a mean that cannot overflow
            within = rising(_float_at(middle)) <= bounds
            passes, fails = np.where(within, middle, passes), np.where(within, fails, middle)
    return np.where(passes < -_LAST, np.nan, _float_at(passes))


def _float_at(ranks: Array) -> Array:
    numbers: Array = np.copysign(np.abs(ranks).view(np.float64), ranks)
    return numbers
