import ast
import math
import subprocess
import sys
from datetime import date, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest
from attrs import evolve

import rulecraft as rc
from rulecraft.exporters.code.contents import FUNCTIONS
from rulecraft.model.forest import Forest
from rulecraft.model.questions import Groups, IsMissing, Threshold
from rulecraft.model.schema import Column, Schema
from rulecraft.model.scorecard import Scorecard
from rulecraft.model.tree import Tree
from tests.exporters.code.cases import NOON, STUMPS, hostile_tree, some_options, some_outputs
from tests.exporters.models import balanced, chain, leaf, multiway, split, stump
from tests.random_models import (
    random_forest,
    random_model,
    random_rows,
    random_scorecard,
    random_tree,
    records,
)
from tests.tables import CREDIT

NANOSECOND = pd.Timedelta(1, "ns")
VALUES = [
    *(None, math.nan, pd.NA, pd.NaT, np.float32("nan"), np.datetime64("NaT", "s"), Decimal("NaN")),
    *(0.1, np.float32(0.1), np.float64(0.1), Decimal("0.1"), Decimal("0.10000000000000001")),
    *(Fraction(1, 10), 0, 1, 1.0, 2, np.uint8(1), 2**53, 2**53 + 1, np.int64(2**53 + 1), 10**400),
    *(math.inf, -math.inf, True, False, np.True_, np.False_, 1j, b"p", object()),
    *("p", np.str_("p"), "P", "", "1", "0.05", "True", "nan", "2024-01-02"),
    *(NOON, NOON.date(), date(2024, 1, 3), NOON.replace(hour=0), NOON + timedelta(microseconds=1)),
    *(pd.Timestamp(NOON) + NANOSECOND * ticks for ticks in (999, 1000)),
    *(pd.Timestamp(NOON, tz="UTC").tz_convert("Asia/Tokyo") + NANOSECOND * t for t in (999, 1000)),
    *(NOON.replace(tzinfo=timezone(timedelta(hours=hours))) for hours in (-1, 0, 1)),
    *map(np.datetime64, ["2024-01-02", "2024-01-02T12:00:00.000000999", "2024-01-02T12:01"]),
    *(timedelta(1), np.timedelta64(1, "D"), pd.Timedelta(1)),
]


def load(model, **options):
    module = {}
    exec(compile(rc.to_python(model, **options), "rules.py", "exec"), module)
    return module


def assert_agrees(model, columns):
    module, rows = load(model), records(columns)
    found, expected = [module["predict"](row) for row in rows], rc.predict(model, columns).tolist()
    # Only exp may round otherwise than numpy's.
    exact = model.combination.link == "identity"
    if exact or model.classes:
        assert repr(found) == repr(expected)
    else:
        assert found == pytest.approx(expected, rel=1e-12)
    if not isinstance(model, Scorecard):
        ids = np.array([module["rule_id"](row) for row in rows])
        assert ids.tolist() == rc.rule_id(model, columns).tolist()
    assert ("predict_proba" in module) == bool(model.classes)
    if model.classes:
        assert module["CLASSES"] == model.classes
        shares = [module["predict_proba"](row) for row in rows]
        np.testing.assert_allclose(shares, rc.predict_proba(model, columns), 0 if exact else 1e-12)


def test_random_models_agree():
    for seed in range(200):
        model = random_model(seed)
        assert_agrees(model, random_rows(model, 200, seed))


def test_boolean_labels_agree():
    for seed in range(150):
        tree = random_tree(seed, task="classification")
        if len(tree.classes) == 2 and all(each.label is None for each in tree.leaves):
            tree = evolve(tree, schema=evolve(tree.schema, classes=(False, True)))
            assert_agrees(tree, random_rows(tree, 200, seed))


@pytest.mark.parametrize("kind", STUMPS)
def test_each_value_is_answered_or_refused_as_predict_does(kind):
    tree, answered = STUMPS[kind], 0
    predict = load(tree)["predict"]
    for value in VALUES:
        try:
            expected = rc.predict(tree, [{"x": value}])[0]
        except rc.RulecraftError:
            with pytest.raises((TypeError, OverflowError)):
                predict({"x": value})
        else:
            assert predict({"x": value}) == expected, value
            answered += 1
    assert 10 < answered < len(VALUES)


def test_a_wrong_type_is_named_even_where_it_cannot_change_the_answer():
    tree = evolve(STUMPS["number"], root=split(Threshold("x", 1.5, 0), leaf(4, 0), leaf(3, 1)))
    module = load(tree)
    assert [module["predict_proba"]({"x": x})[0] for x in (1, 2)] == [1.0, 0.75]
    assert module["predict"]({"x": 2}) == "a"
    with pytest.raises(TypeError, match="'x' must be a number, not 'two'"):
        module["predict"]({"x": "two"})


def test_outputs_keeps_what_is_asked_for_and_needs_only_its_columns():
    tree = evolve(STUMPS["number"], root=split(Threshold("x", 1.5, 0), leaf(4, 0), leaf(3, 1)))
    module = load(tree, outputs=["prediction"])
    assert module["predict"]({}) == "a"
    assert not {"predict_proba", "rule_id", "_number"} & module.keys()


def test_every_choice_of_outputs_gives_the_same_answers():
    for seed in range(40):
        model, names = random_model(seed), some_outputs(random_model(seed), seed)
        whole, part = load(model), load(model, outputs=names)
        assert part.keys() & FUNCTIONS.values() == {FUNCTIONS[name] for name in names}
        for row, name in product(records(random_rows(model, 50, seed)), names):
            assert repr(part[FUNCTIONS[name]](row)) == repr(whole[FUNCTIONS[name]](row))


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (chain(1), {"outputs": []}, "Name an output"),
        (chain(1), {"outputs": ["probabilities"]}, "Did you mean 'probability'"),
        (multiway(3), {"outputs": ["probability"]}, "no probabilities"),
        (random_scorecard(0), {"outputs": ["rule_id"]}, "no rule id"),
        (random_forest(0), {"reasons": 3}, "forest's reasons"),
    ],
    ids=range(5),
)
def test_an_output_that_the_model_lacks_is_refused(model, options, message):
    with pytest.raises(rc.RulecraftError, match=message):
        rc.to_python(model, **options)


def test_scorecards_add_up_to_the_bit():
    sizes = [*[None] * 30, 63, 64, 200]
    for seed, n_rules in enumerate(sizes):
        card = random_scorecard(seed, n_rules=n_rules, link=n_rules and "identity")
        assert_agrees(card, random_rows(card, 100, seed))


def test_reasons_are_the_model_s():
    for seed in range(20):
        for model in random_tree(seed), random_scorecard(seed, link="logistic"):
            rows, top = random_rows(model, 50, seed), 1 + seed % 4
            found = map(load(model, reasons=top)["reasons"], records(rows))
            assert list(found) == rc.reasons(model, rows, top=top)


@pytest.mark.parametrize("edges", [[0, 2, 10, 99], [0.5, 2, 10, 99]])
def test_rows_of_a_real_frame(edges):
    frame = pd.read_csv(CREDIT)
    frame["Band"] = pd.cut(frame.pop("Seniority"), edges)
    frame = frame.rename(columns={"Income": 7})
    tree = rc.fit(frame, "Status", max_leaves=40, search="greedy", prune=None)
    assert {"7", "Band"} <= {column.name for column in tree.tested_columns}
    predict, expected = load(tree)["predict"], rc.predict(tree, frame).tolist()
    for table in (frame, frame.convert_dtypes(), frame.rename(columns=str)):
        assert list(map(predict, table.to_dict("records"))) == expected
    assert [predict(row) for _, row in frame.head(50).iterrows()] == expected[:50]


def test_it_reads_as_written_by_hand():
    columns = Column("Age", "number"), Column("Home", "category", ("own", "rent"))
    home = split(Groups("Home", (("own",), ("rent",)), 0, 0), leaf(1, 9), leaf(3, 0))
    root = split(Threshold("Age", 25.5, 1), leaf(4, 1), home)
    source = rc.to_python(
        Tree(root, Schema(columns, "Status", ("bad", "good"))), outputs=["prediction"]
    )
    assert (
        '    age = _number(row, "Age")\n'
        '    home = _text(row, "Home")\n'
        "    if age <= 25.5:\n"
        '        return "bad"  # 4 of 5 rows\n'
        '    if home == "rent":\n'
        '        return "bad"  # 3 of 3 rows\n'
        '    return "good"  # 9 of 10 rows\n'
    ) in source
    assert "datetime" not in source
    assert "isnan" not in source


def big_models():
    return [
        chain(200),
        multiway(5_000),
        hostile_tree(),
        random_forest(0, style="costs", n_trees=1_500, n_leaves=2),
        random_forest(1, style="softmax", n_trees=700, n_leaves=2),
    ]


@pytest.mark.parametrize("model", big_models(), ids=repr)
def test_big_and_awkward_models_agree(model):
    assert_agrees(model, random_rows(model, 150, 0))


def test_nesting_is_logarithmic():
    indents = (len(line) - len(line.lstrip()) for line in rc.to_python(chain(200)).splitlines())
    assert max(indents) == 8


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    long = tuple(f"category number {i} " * (1 + i % 7) for i in range(40))
    wordy = Column("a rather long name for a column of categories", "category", long)
    wide = random_forest(1, style="mean", n_trees=1, n_leaves=3)
    models = [
        *map(random_model, range(90)),
        *map(random_scorecard, range(20)),
        *STUMPS.values(),
        *(evolve(t, schema=evolve(t.schema, classes=(False, True))) for t in STUMPS.values()),
        stump(wordy, Groups(wordy.name, (long[:25], long[25:]), 0, 1), classes=long[3:5]),
        *(stump(Column("x", "category", (c,)), IsMissing("x")) for c in ("(0, 1]", "(0.5, 1.0]")),
        Tree(leaf(5), Schema((), None, ("keep",))),
        Forest(wide.trees * 130, wide.schema),
        balanced(10, ("a long name for the first column", "b")),
        *(chain(200), multiway(30), hostile_tree()),
    ]
    folder = tmp_path_factory.mktemp("exports")
    for i, model in enumerate(models):
        source = rc.to_python(model, **some_options(model, i))
        (folder / f"rules_{i}.py").write_text(source, encoding="utf-8")
    return folder


@pytest.mark.parametrize(
    "command", ["ruff check --isolated .", "ruff format --isolated --diff .", "mypy --strict ."]
)
def test_tools_find_nothing(folder, command):
    pytest.importorskip(command.split()[0])
    run = subprocess.run(
        [sys.executable, "-m", *command.split()], cwd=folder, capture_output=True, text=True
    )
    assert run.returncode == 0, (run.stdout + run.stderr)[:4_000]


def test_modules_keep_to_the_syntax_of_python_3_10(folder):
    sources = [path.read_text(encoding="utf-8") for path in folder.glob("*.py")]
    assert sources
    for source in sources:
        ast.parse(source, feature_version=(3, 10))


def test_modules_need_only_the_standard_library(folder):
    script = "import glob, runpy; print(len([runpy.run_path(p) for p in glob.glob('*.py')]))"
    run = subprocess.run([sys.executable, "-IS", "-c", script], cwd=folder, capture_output=True)
    assert int(run.stdout) == len(list(folder.glob("*.py"))), run.stderr
