import math
import subprocess
import sys
from collections import Counter
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rulecraft as rc
from rulecraft.strategies import laws, partitions

quick = settings(max_examples=30, derandomize=True, database=None, deadline=None)

WEATHER = {
    "outlook": "SSORRROSSRSOOR",
    "humidity": "HHHHNNNHNNNHNH",
    "wind": "WSWWWSSWWWSSWS",
    "temperature": "HHHMCCCMCMMMHM",
}
PLAY = list("nnyyynynyyyyyn")


def test_even_and_pure_labels():
    assert [rc.entropy(["a", "b"]), rc.entropy(["a", "a"]), rc.gini(["a", "b"])] == [1, 0, 0.5]
    assert rc.entropy(range(10), base=10) == pytest.approx(1)


def test_the_balloons_in_nats():
    table = pd.read_csv(Path(__file__).parents[2] / "examples" / "balloons.csv")
    inflated = table.inflated
    of_colors = [rc.entropy(inflated[table.color == c], math.e) for c in ("YELLOW", "PURPLE")]
    gains = [
        rc.information_gain(table[c], inflated, math.e) for c in ("color", "size", "act", "age")
    ]
    assert round(rc.entropy(inflated, math.e), 5) == 0.69259
    assert [round(each, 5) for each in of_colors] == [0.67546, 0.68291]
    assert round(rc.conditional_entropy(table.color, inflated, math.e), 5) == 0.67894
    assert [round(each, 5) for each in gains] == [0.01365, 0.01365, 0.131, 0.131]
    assert gains[2] == gains[3]


def test_quinlans_weather():
    gains = [round(rc.information_gain(list(values), PLAY), 3) for values in WEATHER.values()]
    assert (round(rc.entropy(PLAY), 3), gains) == (0.94, [0.247, 0.152, 0.048, 0.029])
    assert round(rc.gain_ratio(list(WEATHER["outlook"]), PLAY), 3) == 0.156


@pytest.mark.parametrize(
    "law", laws(entropy=rc.entropy, gain=rc.information_gain, impurity=rc.gini), ids=str
)
def test_the_laws_hold(law):
    law.check(examples=60)


def naive_entropy(labels):
    return -sum(n / len(labels) * math.log2(n / len(labels)) for n in Counter(labels).values())


@quick
@given(partitions())
def test_each_measure_equals_its_definition(partition):
    values, labels = partition
    left = naive_entropy(list(zip(values, labels, strict=True))) - naive_entropy(values)
    gain = naive_entropy(labels) - left
    assert rc.entropy(labels, 3) == pytest.approx(naive_entropy(labels) / math.log2(3))
    assert rc.gini(labels) == pytest.approx(np.not_equal.outer(labels, labels).mean())
    assert rc.conditional_entropy(values, labels) == pytest.approx(left)
    assert rc.information_gain(values, labels) == pytest.approx(gain)
    assert rc.gain_ratio(values, labels) * naive_entropy(values) == pytest.approx(gain)


def measures(values, labels, weights=None):
    return [
        *(measure(labels, weights=weights) for measure in (rc.entropy, rc.gini)),
        *(
            measure(values, labels, weights=weights)
            for measure in (rc.conditional_entropy, rc.information_gain, rc.gain_ratio)
        ),
    ]


@quick
@given(partitions(max_size=12), st.data(), st.sampled_from([1, 1e-200, 1e90]))
def test_weights_equal_repetition_at_any_scale(partition, data, scale):
    times = [1, *(data.draw(st.integers(0, 4)) for _ in partition[0][1:])]
    repeated = measures(*(np.repeat(column, times) for column in partition))
    assert measures(*partition, np.multiply(times, scale)) == pytest.approx(repeated, abs=1e-12)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("values", "labels", "weights"),
    [([], [], None), ([1], ["a"], None), ([1, 2], ["a", "b"], [1e100, 1e-300])],
)
def test_nothing_to_learn_is_plain_zero(values, labels, weights):
    assert [repr(each) for each in measures(values, labels, weights)] == ["0.0"] * 5


@pytest.mark.parametrize("counts", [[0.9, 0.1], np.array([9, 0, 1]), Counter("aaaaaaaaab")])
def test_counts_and_probabilities_stand_for_labels(counts):
    assert rc.entropy(counts=counts) == pytest.approx(naive_entropy("aaaaaaaaab"))
    assert rc.gini(counts=counts) == pytest.approx(0.18)


def test_fractions_that_are_no_distribution_are_labels():
    assert [rc.entropy(each) for each in ([0.0, 1.0], [0.5, 1.5], [0.1, 0.2])] == [1, 1, 1]


def test_a_useless_split_gains_exactly_zero():
    assert repr(rc.information_gain([0] * 3 + [1] * 21, list("abb") * 8)) == "0.0"


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "a", None, math.nan],
        [(1, 2), (1, 2), "1", "1"],
        [float("nan"), pd.NaT, date(2020, 1, 1), date(2020, 1, 1)],
        (2**70, 2**70, 2**70 + 1, 2**70 + 1),
        np.array([0.0, -0.0, np.nan, np.nan]),
        np.array(["a", "a", "A", "A"]),
        np.array([1, 1, "a", "a"], dtype=object),
        np.ma.array([1, 1, 2, 3], mask=[0, 0, 1, 1]),
        pd.Series([1, 1, pd.NA, None], dtype=object),
        pd.Series([True, True, None, None], dtype="boolean"),
        pd.Series(["a", "a", None, None], dtype="category"),
        pd.Series(pd.to_datetime(["2020", "2020", None, None])),
        pl.Series([2**60, 2**60, None, None]),
        pa.array(["a", "a", None, None]),
    ],
    ids=lambda labels: type(labels).__name__,
)
def test_any_column_is_read_and_missing_is_one_value(labels):
    assert rc.entropy(labels) == rc.information_gain(labels, [0, 0, 1, 1]) == 1


def test_many_distinct_values_need_no_square_table():
    rows = np.arange(2**17)
    assert rc.information_gain(rows, rows[::-1]) == 17


@pytest.mark.parametrize(
    ("call", "fault"),
    [
        *((lambda b=b: rc.entropy([1], b), "base must") for b in (1, 0.5, math.nan, math.inf, "2")),
        (lambda: rc.entropy([0.9, 0.1]), r"look like probabilities.* counts=\["),
        (lambda: rc.gini(np.array([0.33, 0.33, 0, 0.33])), "look like probabilities"),
        (lambda: rc.entropy(pd.Series(PLAY).value_counts(normalize=True)), "probabilities"),
        (lambda: rc.entropy(pa.array([0.5, 0.5])), "look like probabilities"),
        (lambda: rc.entropy(), "either labels"),
        (lambda: rc.entropy([1, 2], counts=[1, 2]), "either labels"),
        (lambda: rc.entropy(counts=[1, -1]), "negative"),
        (lambda: rc.entropy("aab"), "must be a list"),
        (lambda: rc.entropy({"a": 3}), "must be a list"),
        (lambda: rc.entropy([[1], [2]]), "unhashable"),
        (lambda: rc.gini(np.eye(2)), "one column"),
        (lambda: rc.gain_ratio([1], [1, 2]), "1 values but 2 labels"),
        (lambda: rc.gini([1, 2], [1]), "2 rows, but there are 1"),
        (lambda: rc.gini([1, 2], [1, -1]), "negative"),
        (lambda: rc.gini([1, 2], [0, 0]), "zero"),
        (lambda: rc.gini([1, 2], [1, None]), "no value"),
        (lambda: rc.gini([1, 2], 2), "a number for each row"),
    ],
)
def test_bad_input_is_named(call, fault):
    with pytest.raises(rc.RulecraftError, match=fault):
        call()


def test_nothing_is_compiled():
    code = "import sys, rulecraft; rulecraft.gain_ratio([1], [2]); print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
