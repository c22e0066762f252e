"""Small tables that tree libraries get wrong, from `fit` through every export."""

import numpy as np
import pytest

import rulecraft as rc
from tests.tables import TEXTBOOK

AWKWARD_NAMES = [
    "class",
    "2nd pay",
    "a b",
    "a_b",
    "float",
    'x"y',
    "line\nbreak",
    "isnan",
    "ﬁ",
    "fi",
]
AWKWARD_VALUES = ["red, dark", "it's", "a\\b", "50%", "${x}", "été", "Red", "red", "red "]
ONE_HOT = {name: [float(name == row) for row in [*AWKWARD_NAMES, ""]] for name in AWKWARD_NAMES}

# The features, the target, the rows to score and their answers
CASES = {
    "float width": (
        {"x": [1.3, 1.5]},
        "ab",
        {"x": [1.4, np.nextafter(1.4, 0), np.nextafter(1.4, 2)]},
        "aab",
    ),
    "missing values": (
        {"x": [1, 2, 8, 9, np.nan, np.nan]},
        "aabbaa",
        {"x": [np.nan, None, 9]},
        "aab",
    ),
    "missing as the signal": ({"x": [1, 2, np.nan, np.nan]}, "aabb", {"x": [None, np.inf]}, "ba"),
    "label type": ({"x": [1, 2, 8, 9]}, [10, 10, 30, 30], {"x": [0, 10]}, [10, 30]),
    "a root alone": ({"x": range(5)}, ["keep"] * 5, {"x": [7]}, ["keep"]),
    "a number alone": ({"x": range(5)}, [3.5] * 5, {"x": [7]}, [3.5]),
    "awkward names": (ONE_HOT, "abcdefghijk", ONE_HOT, "abcdefghijk"),
    "awkward values": ({"c": AWKWARD_VALUES}, "abcdefghi", {"c": AWKWARD_VALUES}, "abcdefghi"),
    "column order": (
        {"width": [1, 2, 1, 2], "depth": [1, 1, 2, 2]},
        "abcd",
        {"depth": [1, 2], "width": [2, 1]},
        "bc",
    ),
    "depth": ({"x": range(130)}, "ab" * 65, {"x": range(130)}, "ab" * 65),
    "unseen category": ({"c": ["bus"] * 3 + ["tram"] * 2}, "aaabb", {"c": ["ferry", "tram"]}, "ab"),
    "feature scale": ({"x": [2e-9, 3e-9, 7e-9, 8e-9]}, "aabb", {"x": [3e-9, 7e-9]}, "ab"),
}


@pytest.mark.parametrize("multiway", [False, True])
@pytest.mark.parametrize("case", CASES)
def test_all_forms_give_the_right_answer(case, multiway):
    features, target, rows, answers = CASES[case]
    tree = rc.fit(features, list(target), multiway=multiway, **TEXTBOOK)
    assert rc.predict(tree, rows).tolist() == list(answers)
    verdict = rc.verify(tree, rows)
    assert verdict, str(verdict)


def test_a_redundant_split_is_dropped_from_labels_but_not_probabilities():
    tree = rc.fit({"x": [1] * 4 + [2] * 4}, list("aaaaaaab"), **TEXTBOOK)
    assert "CASE" not in rc.to_sql(tree, "sqlite")
    assert rc.predict_proba(tree, {"x": [1, 2]})[:, 0].tolist() == [1.0, 0.75]
    assert rc.verify(tree)


def test_yes_and_no_stay_text(tmp_path):
    (tmp_path / "t.csv").write_text("owns,y\nYes,No\nNo,Yes\n")
    tree = rc.fit(tmp_path / "t.csv", "y", **TEXTBOOK)
    assert tree.classes == tree.schema.column("owns").categories == ("No", "Yes")
