from datetime import UTC, date, datetime, timedelta, timezone
from itertools import product
from math import inf, nextafter

import pytest

from rulecraft.model.conditions import Among, Interval, Missing, NotAmong, Present, holds, intersect
from rulecraft.model.questions import Flag, Groups, IsMissing, Threshold, branch_for, conditions

DAY = date(2024, 2, 29)
# For each kind of column: questions on it, and values on every side of them.
FAMILIES = {
    "number": (
        [Threshold("x", bound, missing) for bound in (-1.0, 0.0, 5e-324) for missing in (0, 1)],
        [-inf, -1.0, nextafter(-1.0, 0), -0.0, 0.0, 5e-324, 1e-323, inf],
    ),
    "date": (
        [Threshold("x", DAY + timedelta(days), days) for days in (0, 1)],
        [DAY + timedelta(days) for days in range(-1, 3)],
    ),
    "category": (
        [
            Groups("x", groups, missing, unseen)
            for groups in [(("a",), ("b", "c")), (("a", "b"), ("d",)), (("c",), ("a",), ("d",))]
            for missing, unseen in product(range(2), repeat=2)
        ]
        + [Groups("x", (("a",), ("b",), ()), *ends) for ends in [(2, 0), (0, 2), (2, 2)]],
        ["a", "b", "c", "d", "A", ""],
    ),
    "boolean": ([Flag("x", 0), Flag("x", 1)], [False, True]),
}


@pytest.fixture(params=FAMILIES)
def family(request):
    questions, values = FAMILIES[request.param]
    return [*questions, IsMissing("x")], [*values, None]


def members(condition, values):
    return {value for value in values if condition is not None and holds(condition, value)}


def all_conditions(questions):
    """Those of single branches, and of two branches in a row."""
    single = {condition for question in questions for condition in conditions(question)}
    return single | {intersect(*pair) for pair in product(single, repeat=2)} - {None}


def test_each_value_takes_exactly_one_branch(family):
    for question, value in product(*family):
        met = [i for i, condition in enumerate(conditions(question)) if holds(condition, value)]
        assert met == [branch_for(question, value)]


def test_intersect_holds_where_both_do_and_is_none_only_if_empty(family):
    questions, values = family
    for first, second in product(all_conditions(questions), repeat=2):
        both = intersect(first, second)
        expected = members(first, values) & members(second, values)
        assert members(both, values) == expected
        assert (both is None) == (not expected)


def test_intersect_is_commutative_and_idempotent(family):
    for first, second in product(all_conditions(family[0]), repeat=2):
        assert intersect(first, second) == intersect(second, first)
        assert intersect(first, first) == first


@pytest.mark.parametrize(
    ("condition", "inside", "outside"),
    [
        (Interval("x", 1.0, 2.0, False), [nextafter(1, 2), 2, 2.0], [1.0, nextafter(2, 3), None]),
        (Interval("x", None, 0.0, True), [-inf, -0.0, None], [5e-324, inf]),
        (Interval("x", None, 2.0**53, False), [2**53 + 1], [2**53 + 2]),
        (Among("x", frozenset(["red"]), False), ["red"], ["Red", "red ", None]),
        (NotAmong("x", frozenset(["b"]), False), ["a", "new", ""], ["b", None]),
        (Missing("x"), [None], [0, "", False, inf]),
        (Present("x"), [0, "", False, inf], [None]),
    ],
)
def test_meaning(condition, inside, outside):
    assert members(condition, inside + outside) == set(inside)


def test_zoned_times_compare_in_utc():
    morning = Interval("x", None, datetime(2024, 1, 1, 12, tzinfo=UTC), False)
    east = timezone(timedelta(hours=2))
    assert holds(morning, datetime(2024, 1, 1, 14, tzinfo=east))
    assert not holds(morning, datetime(2024, 1, 1, 14, 0, 0, 1, tzinfo=east))
