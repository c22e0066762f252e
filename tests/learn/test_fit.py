"""What `fit` does with each kind of table and option."""

import os
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeRegressor
from toolz import pipe

import rulecraft as rc
from rulecraft import curried
from rulecraft.learn.split.thresholds import numbers_between
from rulecraft.model.nodes import Split, walk
from rulecraft.model.questions import IsMissing
from rulecraft.model.storage import to_json
from tests.checking import rebuilt
from tests.tables import CREDIT, ROOT, TEXTBOOK, WEATHER

AABB = ["a", "a", "b", "b"]


@pytest.fixture(scope="module")
def credit():
    return pd.read_csv(CREDIT)


def questions(tree):
    return [node.question for node in walk(tree.root) if isinstance(node, Split)]


def test_every_form_of_a_table_gives_the_same_tree(credit, tmp_path):
    credit.to_parquet(tmp_path / "credit.parquet")
    forms = [
        pl.from_pandas(credit),
        pa.table(credit),
        credit.to_dict("list"),
        credit.to_dict("records"),
        CREDIT,
        str(tmp_path / "credit.parquet"),
    ]
    expected = rc.fit(credit, "Status")
    assert [rc.fit(form, "Status") for form in forms] == [expected] * len(forms)


@pytest.mark.parametrize(
    ("below", "above", "threshold"),
    [
        (2, 3, 2.5),
        (1.3, 1.5, 1.4),
        (2.4, 2.5000001, 2.45),
        (7, 12, 10),
        (-1, 4, 2),
        (-2, 3, 0),
        (3e-9, 7e-9, 5e-9),
        (1e9 + 1, 1e9 + 2, 1e9 + 1.5),
        (1.0, np.nextafter(1, 2), 1.0),
        (5, np.inf, 5),
        (3e-40, 7.2e-40, 5e-40),
        (1.1e60, 1.5e60, 1.3e60),
    ],
)
def test_thresholds_are_short(below, above, threshold):
    assert rc.fit({"x": [below, above]}, ["a", "b"]).root.question.at_most == threshold


@settings(derandomize=True, max_examples=500)
@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=2, unique=True).map(sorted))
def test_a_threshold_is_finite_and_parts_its_neighbours(pair):
    below, above = pair
    (threshold,) = numbers_between([below], [above])
    assert np.isfinite(threshold)
    assert below <= threshold < above or above == -sys.float_info.max


@pytest.mark.parametrize(
    ("below", "above", "threshold"),
    [
        (date(2023, 11, 5), date(2024, 3, 1), date(2024, 1, 1)),
        (date(2024, 5, 1), date(2024, 5, 2), date(2024, 5, 1)),
        (datetime(2024, 5, 1), datetime(2024, 5, 2), datetime(2024, 5, 1, 12)),
        (
            datetime(2024, 5, 1),
            datetime(2024, 5, 1) + timedelta(microseconds=1),
            datetime(2024, 5, 1),
        ),
        (
            datetime(2024, 5, 1, 9, tzinfo=UTC),
            datetime.fromisoformat("2024-05-01T13:00+02:00"),
            datetime(2024, 5, 1, 10, tzinfo=UTC),
        ),
        (datetime(2024, 1, 1), datetime.max, datetime(6012, 1, 1)),
    ],
)
def test_dates_are_cut_at_round_moments(below, above, threshold):
    table = {"when": [below, above]}
    tree = rebuilt(rc.fit(table, ["a", "b"]))
    assert tree.root.question.at_most == threshold
    assert list(rc.predict(tree, table)) == ["a", "b"]


def test_missing_as_the_signal_reads_so():
    tree = rc.fit({"x": [1, 2, np.nan, np.nan]}, AABB, **TEXTBOOK)
    assert tree.root.question == IsMissing("x")
    assert "x is missing" in str(tree)


@pytest.mark.parametrize(
    "labels", [[10, 10, 30, 30], [False, False, True, True], [1.0, 1.0, 2.0, 2.0], AABB]
)
@pytest.mark.parametrize("learn", [rc.fit, rc.id3, rc.cart, rc.c45])
def test_labels_keep_their_type(labels, learn):
    tree = learn({"x": [1, 2, 8, 9] * 3}, pd.Series(labels * 3))
    answers = rc.predict(tree, {"x": [1, 2, 8, 9]}).tolist()
    assert tree.classes == (labels[0], labels[-1])
    assert (answers, type(answers[0])) == (labels, type(labels[0]))


def test_the_task_follows_from_the_target_or_the_criterion():
    table = {"x": range(22)}
    assert rc.fit(table, [*range(10)] * 2 + [0, 0]).classes
    assert not rc.fit(table, [*range(11)] * 2).classes
    assert not rc.fit(table, [0.5, 1] * 11).classes
    assert rc.fit(table, [*range(11)] * 2, criterion="gini").classes
    assert not rc.fit(table, [0, 1] * 11, criterion="variance").classes


def test_a_constant_target_is_one_exact_leaf():
    tree = rc.fit({"x": range(50)}, [1234.567] * 50, **TEXTBOOK)
    assert (tree.n_leaves, tree.root.value) == (1, (1234.567,))


def test_no_hidden_binning():
    x = np.arange(1, 2001)
    assert [each.at_most for each in questions(rc.fit({"x": x}, x > 1337, **TEXTBOOK))] == [1337.5]


def test_xor_is_learned_through_a_split_that_gains_nothing():
    table = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}
    assert list(rc.predict(rc.fit(table, [0, 1, 1, 0], **TEXTBOOK), table)) == [0, 1, 1, 0]


def test_growth_stops_at_the_depth_limit():
    assert rebuilt(rc.fit({"x": range(400)}, [0, 1] * 200, **TEXTBOOK)).depth == 200


def test_ordered_categories_split_in_their_order():
    def sizes(*values):
        return {"size": pd.Categorical(values, ["XS", "S", "M", "L", "XL"], ordered=True)}

    tree = rc.fit(sizes("S", "M", "L", "XL"), AABB, **TEXTBOOK)
    assert list(rc.predict(tree, sizes("XS", "M", "L"))) == ["a", "a", "b"]
    assert rc.fit(sizes("S", "M", "L"), ["a", "b", "a"], **TEXTBOOK).n_leaves == 3


@pytest.mark.parametrize(("scale", "offset"), [(2.0**-30, 0), (1, 1e9), (2.0**100, 0)])
@pytest.mark.parametrize("options", [TEXTBOOK, {}])
def test_scale_and_offset_change_nothing(scale, offset, options):
    rng = np.random.default_rng(0)
    x = rng.integers(40, size=(600, 3)).astype(float)
    y = (x[:, 0] // 8 + rng.integers(4, size=600)) * 1.0
    plain = rc.fit(x, y, task="regression", **options)
    moved = rc.fit(x * scale + offset, y * scale + offset, task="regression", **options)
    assert [leaf.stats.rows for leaf in moved.leaves] == [leaf.stats.rows for leaf in plain.leaves]


@pytest.mark.parametrize("target", ["Status", "Price"])
def test_row_order_and_threads_change_nothing(credit, target):
    table = pd.concat([credit] * 3).assign(twin=lambda t: t.Seniority)
    table["w"] = np.random.default_rng(0).random(len(table))
    one = rc.fit(table, target, weights="w", threads=1, **TEXTBOOK)
    assert one == rc.fit(
        table.sample(frac=1, random_state=0), target, weights="w", threads=3, **TEXTBOOK
    )
    assert "twin" not in {column.name for column in one.tested_columns}


def test_the_default_fit_repeats_under_any_hash_seed_and_thread_count():
    program = (
        "import rulecraft as rc; from rulecraft.model.storage import to_json; "
        f"print(end=to_json(rc.fit({str(CREDIT)!r}, 'Price', threads=4)))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program],
        env=os.environ | {"PYTHONHASHSEED": "7"},
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout == to_json(rc.fit(CREDIT, "Price", threads=1))


@pytest.mark.parametrize("leaves", [2, 7, 40])
def test_max_leaves_grows_best_first(leaves):
    rng = np.random.default_rng(leaves)
    x = rng.normal(size=(500, 4)).astype(np.float32)
    y = x[:, 0] * x[:, 1] + rng.normal(size=500)
    theirs = DecisionTreeRegressor(max_leaf_nodes=leaves).fit(x, y).predict(x)
    assert rc.predict(rc.fit(x, y, max_leaves=leaves, **TEXTBOOK), x) == pytest.approx(theirs)


@pytest.mark.parametrize("search", ["greedy", "auto"])
@pytest.mark.parametrize("prune", [None, "cv", "pessimistic"])
@pytest.mark.parametrize("multiway", [False, True])
def test_caps_hold_whatever_the_search_and_pruning(credit, search, prune, multiway):
    caps = {"max_leaves": 9, "max_depth": 3, "min_samples_leaf": 150, "min_samples_split": 700}
    tree = rebuilt(
        rc.fit(
            credit, "Status", search=search, prune=prune, multiway=multiway, min_gain=0.02, **caps
        )
    )
    splits = [node for node in walk(tree.root) if isinstance(node, Split)]
    assert 2 < tree.n_leaves <= 9
    assert tree.depth <= 3
    assert min(leaf.stats.rows for leaf in tree.leaves) >= 150
    assert min(split.stats.rows for split in splits) >= 700
    for split in splits:
        cells = [
            (b, k, n)
            for b, child in enumerate(split.children)
            for k, n in enumerate(child.stats.raw)
        ]
        branches, labels, counts = zip(*cells, strict=True)
        assert rc.information_gain(branches, labels, weights=counts) >= 0.02


def test_weights_count_in_size_limits_and_may_sum_to_one():
    table = {"x": [1, 2, 8, 9]}
    assert rc.fit(table, AABB, weights=[0.25] * 4, **TEXTBOOK).n_leaves == 2
    assert rc.fit(table, AABB, min_samples_leaf=3, **TEXTBOOK).n_leaves == 1
    assert rc.fit(table, AABB, min_samples_leaf=3, weights=[3, 1, 1, 2], **TEXTBOOK).n_leaves == 2


@pytest.mark.parametrize("learn", [rc.fit, rc.id3, rc.c45, rc.cart])
def test_equal_weights_that_sum_to_one_change_no_question(credit, learn):
    weights = np.full(len(credit), 1 / len(credit))
    assert questions(learn(credit, "Status", weights=weights, max_depth=3)) == questions(
        learn(credit, "Status", max_depth=3)
    )


def test_rows_of_no_weight_are_not_there():
    weighted = rc.fit({"c": list("xyzw")}, list("abcb"), weights=[1, 1, 0, 1], **TEXTBOOK)
    assert weighted == rc.fit({"c": list("xyw")}, list("abb"), **TEXTBOOK)


def test_a_summary_table_learns_as_its_cases_would(credit):
    cases = credit[["Records", "Job", "Status"]].dropna()
    summary = cases.value_counts().reset_index()
    assert questions(rc.fit(summary, "Status", weights="count")) == questions(
        rc.fit(cases, "Status")
    )


def test_heavy_rows_are_not_memorised(credit):
    assert rc.fit(credit, "Status", weights=np.where(credit.Status == "bad", 20, 7)).n_leaves < 50


def test_an_id_is_left_out_unless_named():
    table = {"id": [f"c{i}" for i in range(100)], "x": range(100), "y": [0, 1] * 50}
    with pytest.warns(rc.RulecraftWarning, match="Left out column 'id'") as notes:
        assert [column.name for column in rc.fit(table, "y").schema.columns] == ["x"]
    assert notes[0].filename == __file__
    assert rc.fit(table, "y", features=["id"], **TEXTBOOK).root.question.column == "id"


def test_a_masked_value_among_text_is_missing():
    tree = rc.fit({"c": ["u", np.ma.masked]}, ["a", "b"])
    assert tree.root.question == IsMissing("c")


def test_numbers_can_be_categories():
    tree = rc.fit(
        {"zip": [10.0, 20.0, 30.0, np.nan]}, list("abab"), categorical=["zip"], **TEXTBOOK
    )
    assert repr(tree.root.question.groups) == "((10, 30), (20,))"


def test_costs_move_labels_and_nothing_else(credit):
    plain, wary = (rc.fit(credit, "Status", **costs) for costs in ({}, {"costs": {"bad": 5}}))
    assert wary.root == plain.root
    assert wary == rc.fit(credit, "Status", costs=[[0, 5], [1, 0]])
    assert wary == rc.fit(credit, "Status", costs={"bad": {"good": 5}})
    bad, good = rc.predict_proba(wary, credit).T
    assert ((rc.predict(wary, credit) == "bad") == (5 * bad >= good)).all()
    assert (rc.predict(wary, credit) == "bad").sum() > (rc.predict(plain, credit) == "bad").sum()


@pytest.mark.parametrize("seed", range(24))
def test_monotone_constraints_hold_for_every_input(seed):
    rng = np.random.default_rng(seed)
    x = np.where(rng.random((400, 3)) < 0.1, np.nan, rng.normal(size=(400, 3)))
    y = np.nan_to_num(x[:, 0] + 2 * np.sin(3 * x[:, 0]) - x[:, 1] * x[:, 2]) + rng.normal(size=400)
    learn, options = [
        (rc.fit, TEXTBOOK),
        (rc.fit, {}),
        (rc.fit, {"max_leaves": 20, "prune": None}),
        (rc.bag, {"n_trees": 3}),
    ][seed % 4]
    numeric = seed % 8 < 4
    model = rebuilt(learn(x, y if numeric else y > 0, monotone={"x0": 1, "x1": -1}, **options))
    score = (
        (lambda rows: rc.predict(model, rows))
        if numeric
        else (lambda rows: rc.predict_proba(model, rows)[:, 1])
    )
    probes = np.where(rng.random((3000, 3)) < 0.1, np.nan, rng.normal(size=(3000, 3)))
    changes = score(probes + rng.exponential(0.3, size=(3000, 3)) * [1, -1, 0]) - score(probes)
    assert changes.min() >= 0 < changes.max()


def test_id3_on_the_weather():
    tree = rc.id3(WEATHER, "play")
    assert tree.n_leaves == 5
    assert [each.column for each in questions(tree)] == ["outlook", "wind", "humidity"]
    assert questions(rc.c45(WEATHER, "play")) == questions(tree)


def test_gain_ratio_is_not_drawn_to_many_values():
    table = {
        "pair": [f"p{i // 2}" for i in range(40)],
        "half": ["l"] * 20 + ["r"] * 20,
        "dull": ["u", "v"] * 20,
    }
    y = ["a"] * 22 + ["b"] * 18
    assert rc.id3(table, y).root.question.column == "pair"
    assert rc.c45(table, y).root.question.column == "half"


def test_curried_functions_pipe():
    tree = rc.id3(WEATHER, "play")
    assert pipe(WEATHER, curried.id3("play"), curried.to_sql("sqlite")) == rc.to_sql(tree, "sqlite")
    assert pipe(tree, curried.prune("cost_complexity", max_leaves=1)).n_leaves == 1
    assert pipe(tree, curried.to_python) == curried.to_python(tree) == rc.to_python(tree)
    assert pipe(WEATHER["play"], curried.entropy(base=4)) == rc.entropy(WEATHER["play"], 4)


TABLE = {"x": [1, 2, 8, 9], "c": list("ppqq"), "y": AABB}


@pytest.mark.parametrize(
    ("data", "target", "options", "message"),
    [
        ({"x": [], "y": []}, "y", {}, "no rows"),
        (TABLE, "Y", {}, "Did you mean 'y'"),
        (TABLE, [None] * 4, {}, "no value in 4 of 4 rows"),
        (TABLE, [1.5, 2, np.inf, 3], {}, "inf in row 3"),
        (TABLE, ["a", "b"], {}, "4 rows.*2 values"),
        (pd.DataFrame([[1, 2, 3]], columns=["x", "x", "y"]), "y", {}, "Two columns are named 'x'"),
        ({"y": AABB}, "y", {}, "No column is left"),
        ({"x": range(1001)}, [f"k{i}" for i in range(1001)], {}, "more than 1,000 classes"),
        ({"x": range(100_001)}, [0] * 100_001, {"categorical": "x"}, "'x' has more than 100,000"),
        (TABLE, "y", {"weights": [1, -2, 1, 1]}, "negative.*-2 in row 2"),
        (TABLE, "y", {"weights": [0] * 4}, "Every weight"),
        (TABLE, "y", {"task": "regression"}, "'y' must hold numbers"),
        (
            TABLE,
            "y",
            {"task": "regression", "criterion": "gini"},
            "criterion='gini'.*task='regression'",
        ),
        (TABLE, "y", {"search": "lookahead", "criterion": "gain_ratio"}, "conflicts"),
        (TABLE, "y", {"max_leafs": 3}, "Did you mean 'max_leaves'"),
        (TABLE, "y", {"max_leaves": 0}, "max_leaves must be a whole number, 1 or more"),
        (TABLE, "y", {"max_depth": 201}, "max_depth .* 0 to 200"),
        (TABLE, "y", {"min_gain": np.nan}, "min_gain"),
        (TABLE, "y", {"threads": 0}, "threads"),
        (TABLE, "y", {"features": ["x", "y"]}, "'y' is in features"),
        (TABLE, "y", {"exclude": ["z"]}, "Unknown column 'z'"),
        (TABLE, "y", {"costs": {"c": 2}}, "class in costs: 'c'"),
        (TABLE, "y", {"costs": {"a": -1}}, "costs"),
        (TABLE, "y", {"costs": [1, 2]}, "square"),
        (TABLE, "y", {"monotone": {"c": 1}}, "categories of 'c' have none"),
        (TABLE, list("abcc"), {"monotone": {"x": 1}}, "two classes"),
    ],
)
def test_bad_input_is_named(data, target, options, message):
    with pytest.raises(rc.RulecraftError, match=message):
        rc.fit(data, target, **options)
