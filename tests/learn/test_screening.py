"""Columns that cannot generalise stay out, and the user is told what was decided for them."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import rulecraft as rc
from rulecraft.sklearn import TreeClassifier
from tests.checking import rebuilt
from tests.tables import CREDIT, TEXTBOOK


def noted(text):
    return pytest.warns(rc.RulecraftWarning, match=text)


def columns_of(model):
    return {column.name for column in model.tested_columns}


@pytest.fixture(scope="module")
def credit():
    return pd.read_csv(CREDIT).head(1_000)


def test_a_saved_index_is_left_out(tmp_path):
    iris = load_iris(as_frame=True)
    iris.data.assign(species=iris.target_names[iris.target]).to_csv(path := tmp_path / "iris.csv")
    for data in path, pd.read_csv(path):
        with noted("a row's number"):
            assert len(rc.fit(data, "species").schema.columns) == 4


@pytest.mark.parametrize("name", ["Id", "PassengerId", "customer_id", "order no", "rownames"])
def test_a_counter_is_left_out_unless_it_is_asked_for(held, name):
    price = np.sort(np.random.default_rng(0).normal(size=200))
    table = held({name: np.arange(200) + 1, "size": price.round(), "price": price})
    with noted(f"Left out column '{name}'"):
        assert columns_of(rc.fit(table, "price")) == {"size"}
    assert name in columns_of(rc.fit(table, "price", features=[name, "size"]))


@pytest.mark.parametrize("name", ["week", "paid", "valid", "x", "heat_index"])
def test_other_whole_numbers_stay(held, name):
    table = held({name: np.arange(200) + 1, "y": np.arange(200) > 120})
    assert columns_of(rc.fit(table, "y")) == {name}


def test_rare_categories_go_unlisted_with_the_unseen_ones(held):
    random = np.random.default_rng(0)
    tickets = np.concatenate([random.integers(450, size=600), [-1] * 100, [-2] * 100])
    fate = np.append(random.random(450) < 0.5, [False, True])[tickets]
    table = {"ticket": [f"T{each}" for each in tickets], "age": random.random(800), "lived": fate}
    with noted("too rare to judge"):
        tree = rebuilt(rc.fit(held(table), "lived"))
    listed = {value for rule in rc.paths(tree) for each in rule.conditions for value in each.values}
    assert listed == {"T-1", "T-2"}
    rows = {"ticket": [table["ticket"][0], "new", "T-1", "T-2"]}
    rare, unseen, lucky, unlucky = rc.predict_proba(tree, rows)[:, 1]
    assert unlucky < 0.1 < rare == unseen < 0.9 < lucky
    reached = np.bincount(rc.rule_id(tree, table))[1:]
    assert reached.tolist() == [leaf.stats.rows for leaf in tree.leaves]
    textbook = rc.fit(held(table), "lived", max_depth=1, **TEXTBOOK)
    assert sum(map(len, textbook.root.question.groups)) == len(set(tickets))


@pytest.mark.parametrize(
    "target",
    [lambda t: t["Status"], lambda t: t["Status"].to_numpy(), lambda t: t["Status"] == "bad"],
)
def test_a_target_passed_by_value_is_not_a_feature(credit, target):
    with noted("'Status': it is the target itself"):
        assert "Status" not in rc.fit(credit, target(credit), max_leaves=3).schema.by_name


def test_a_copy_of_the_target_is_not_a_feature(held, credit):
    with noted("'again': it is the target itself"):
        tree = rc.fit(held(credit.assign(again=credit["Status"])), "Status", max_depth=1)
    assert "again" not in tree.schema.by_name


def test_a_target_worked_out_from_a_column_is_pointed_out(credit):
    with noted("has the name of column 'Age'"):
        assert columns_of(rc.fit(credit, credit["Age"] > 40)) == {"Age"}


def test_weights_passed_by_value_name_their_column(credit):
    tree = rc.fit(credit, "Status", weights=credit["Amount"].to_numpy(), max_leaves=4)
    assert tree == rc.fit(credit, "Status", weights="Amount", max_leaves=4)
    assert tree.schema.weights == "Amount"


def test_numbers_held_as_text_are_pointed_out(held, credit):
    with noted("'Age' holds numbers as text"):
        rc.fit(held(credit.astype({"Age": str})), "Status", max_depth=1)


@pytest.mark.parametrize("time", ["", " 08:30:00", "T23:30:00+05:00"])
def test_iso_dates_that_pandas_left_as_text_are_dates(tmp_path, time):
    days = pd.date_range("2021-01-01", periods=120).strftime("%Y-%m-%d") + time
    pd.DataFrame({"day": days, "late": np.arange(120) > 70}).to_csv(
        path := tmp_path / "t.csv", index=False
    )
    tree = rc.fit(frame := pd.read_csv(path), "late")
    assert tree.root == rc.fit(path, "late").root
    assert rc.verify(tree, frame, targets=["python", "sqlite", "duckdb"])


@pytest.mark.parametrize(("count", "reading"), [(10, "read as classes"), (11, "read as amounts")])
def test_a_few_whole_numbers_raise_a_doubt_that_task_settles(held, count, reading):
    table = held({"x": np.arange(220.0), "y": np.arange(220) * count // 220})
    with noted(f"{reading}.*task="):
        rc.fit(table, "y", max_depth=1)
    with warnings.catch_warnings(action="error"):
        rc.fit(table, "y", max_depth=1, task="regression")


def test_one_rule_and_one_label_are_explained(credit):
    noise = np.random.default_rng(0).random((200, 3))
    with noted("one rule, since no split predicted held-out rows.*prune=None"):
        assert rc.fit(noise[:, :2], noise[:, 2]).n_leaves == 1
    with noted("one rule, since the target has only one value"):
        rc.fit(noise, ["a"] * 200)
    with noted(r"Every rule answers good.*bad reaches 4\d\.\d%"):
        rc.fit(credit, "Status", features="Seniority", max_leaves=2)


def test_monotone_is_read_against_the_positive_class(held, credit):
    options = {"features": ["Seniority", "Amount"], "monotone": {"Seniority": -1}, "max_depth": 2}
    with noted("has the chance of good fall with 'Seniority', but the data runs the other way"):
        rc.fit(held(credit), "Status", **options)
    tree = rc.fit(held(credit), "Status", positive="bad", **options)
    assert tree.schema.positive == "bad"
    risks = rc.predict_proba(tree, {"Seniority": range(40), "Amount": [900] * 40})[:, 0]
    assert (np.diff(risks) <= 0).all()
    assert risks[0] > risks[-1]
    with pytest.raises(rc.RulecraftError, match="Did you mean 'bad'"):
        rc.fit(held(credit), "Status", positive="Bad")


def test_a_least_size_below_one_is_a_share(held, credit):
    tree = rc.fit(held(credit), "Status", min_samples_leaf=0.05, **TEXTBOOK)
    assert tree == rc.fit(held(credit), "Status", min_samples_leaf=50, **TEXTBOOK)


def test_the_estimators_take_class_weights_and_shares(credit):
    x, y = credit.drop(columns="Status"), credit["Status"]
    tree = TreeClassifier(class_weight="balanced", min_samples_leaf=0.05).fit(x, y).model_
    assert tree.root.stats.weighted == pytest.approx((500, 500))
    assert min(leaf.stats.weight for leaf in tree.leaves) >= 50


@pytest.mark.parametrize("weighted", [False, True])
def test_an_extreme_amount_gets_no_rule_of_its_own(weighted):
    random = np.random.default_rng(0)
    x = random.normal(size=(1_500, 3))
    weights = random.lognormal(size=1_500) if weighted else None
    tree = rc.fit(x, np.exp(1.5 * x[:, 0] + 0.3 * random.normal(size=1_500)), weights=weights)
    assert tree.n_leaves > 2
    assert min(leaf.stats.rows for leaf in tree.leaves) > 1


def test_c45_stops_where_no_column_pays_and_matches_j48_on_iris():
    random = np.random.default_rng(0)
    with noted("one rule"):
        assert rc.c45(random.random((500, 4)), random.choice(["a", "b"], 500)).n_leaves == 1
    iris = load_iris()
    tree = rc.c45(iris.data[:, ::-1], iris.target_names[iris.target])
    assert [leaf.stats.rows for leaf in tree.leaves] == [50, 48, 3, 3, 46]
