import math

import pytest

import rulecraft as rc
from tests.learn.split.test_finder import random_problem
from tests.tables import BALLOONS, TEXTBOOK, WEATHER


def test_the_balloons_in_natural_units():
    table = rc.gain_table(BALLOONS, "inflated", base=math.e)
    assert table.entropy == pytest.approx(0.69259, abs=5e-6)
    assert [each.column for each in table] == ["act", "age", "color", "size"]
    assert [each.gain for each in table] == pytest.approx(
        [0.131, 0.131, 0.01365, 0.01365], abs=5e-6
    )
    purple, yellow = table["color"].branches
    assert (purple.stats.raw, yellow.stats.raw) == ((16, 12), (13, 19))
    figures = yellow.entropy, purple.entropy, table["color"].weighted_entropy
    assert figures == pytest.approx((0.67546, 0.68291, 0.67894), abs=5e-6)
    assert rc.fit(BALLOONS, "inflated", **TEXTBOOK).root.question.column == "act"


def test_the_weather_in_bits():
    table = rc.gain_table(WEATHER, "play")
    gains = {"outlook": 0.247, "humidity": 0.152, "wind": 0.048, "temperature": 0.029}
    assert table.entropy == pytest.approx(0.940, abs=5e-4)
    assert [(each.column, round(each.gain, 3)) for each in table] == list(gains.items())
    assert "outlook = overcast" in str(table)


@pytest.mark.parametrize("seed", range(60))
def test_the_first_column_is_the_split_that_fit_takes(seed):
    columns, y, weights, criterion, multiway, _ = random_problem(seed)
    options = {"weights": weights, "criterion": criterion, "multiway": multiway}
    table, root = (
        rc.gain_table(columns, y, **options),
        rc.fit(columns, y, **options, **TEXTBOOK).root,
    )
    gains = [each.gain for each in table]
    assert gains == pytest.approx(sorted(gains, reverse=True), abs=1e-9)
    if isinstance(root, rc.Split):
        assert table.columns[0].question == root.question
        assert [branch.stats.rows for branch in table.columns[0].branches] == [
            c.stats.rows for c in root.children
        ]
