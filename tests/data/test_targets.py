import math
from datetime import date

import pandas as pd
import pytest

import rulecraft as rc
from rulecraft.data.inputs import as_table
from rulecraft.data.targets import known_target, read_target, read_weights
from rulecraft.model.schema import Schema


def target(values, task=None):
    return read_target(as_table({"y": values}), "y", task)


@pytest.mark.parametrize(
    ("values", "task", "classes"),
    [
        (["b", "a", "b"], None, ("a", "b")),
        ([True, False], None, (False, True)),
        ([True, True], None, (True,)),
        ([30, 10], None, (10, 30)),
        ([1.0, 0.0], None, (0.0, 1.0)),
        ([2**53 + 1, 2**53], None, (2**53, 2**53 + 1)),
        (list(range(10)), None, tuple(range(10))),
        ([0.5, 0.25], "classification", (0.25, 0.5)),
        (pd.Categorical(["L", "S"], ["S", "M", "L"], ordered=True), None, ("L", "S")),
    ],
)
def test_classes_are_sorted_and_keep_their_type(values, task, classes):
    read = target(values, task)
    assert repr(read.classes) == repr(classes)
    assert [read.classes[code] for code in read.values] == list(values)


@pytest.mark.parametrize(
    ("values", "task"),
    [
        ([0.5, 1.0], None),
        (list(range(11)), None),
        ([0] * 2_000 + [0.5], None),
        ([0, 1], "regression"),
        ([True, False], "regression"),
    ],
)
def test_other_numbers_are_for_regression(values, task):
    read = target(values, task)
    assert (read.classes, read.values.tolist()) == ((), values)


@pytest.mark.parametrize(
    ("values", "task", "words"),
    [
        (["a", None, None], None, "no value in 2 of 3 rows, first in row 2"),
        ([0.5, math.inf], None, "inf in row 2"),
        ([0.5, math.inf], "classification", "infinite"),
        (["a"], "regression", "must hold numbers, but row 1 has 'a'"),
        ([date(2024, 1, 1)], None, "holds dates"),
        ([str(i) for i in range(1_001)], None, "more than 1,000 classes"),
    ],
)
def test_bad_targets(values, task, words):
    with pytest.raises(rc.RulecraftError, match=words):
        target(values, task)


def test_labels_that_the_model_does_not_know_follow_its_own():
    known = known_target(as_table({"y": ["a", "c", "b"]}), Schema((), "y", ("b", "c")))
    assert (known.classes, known.values.tolist()) == (("b", "c", "a"), [2, 1, 0])


def test_weights_are_a_column_or_values():
    table = as_table({"w": [0, 3]})
    assert read_weights(table, "w").tolist() == read_weights(table, [0, 3]).tolist() == [0, 3]


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        ([1, -2], "is -2 in row 2"),
        ([0, 0], "Every weight"),
        ([1], "2 rows, but there are 1 values"),
        ([1, None], "first in row 2"),
        ("wieght", "Did you mean 'weight'"),
    ],
)
def test_bad_weights(weights, words):
    with pytest.raises(rc.RulecraftError, match=words):
        read_weights(as_table({"weight": [1, 1]}), weights)
