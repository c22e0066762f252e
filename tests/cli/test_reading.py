import csv
import io
import shutil
import sys
from datetime import UTC, date, datetime

import pytest

import rulecraft as rc
from rulecraft.cli.app import main
from rulecraft.cli.typed import typed_label, typed_row, typed_split, typed_value
from rulecraft.model.schema import Column, Schema
from rulecraft.model.text import show_value
from tests.random_models import random_forest
from tests.review.naive import CREDIT, credit, credit_tree


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command beside m.json, forest.json and credit.csv: its status, output and messages."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.showwarning", None)
    rc.save(credit_tree(), "m.json")
    rc.save(random_forest(0, n_trees=3), "forest.json")
    shutil.copy(CREDIT, "credit.csv")

    def command(line, *more):
        monkeypatch.setattr(sys, "argv", ["rulecraft", *line.split(), *more])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return command


@pytest.mark.parametrize(
    ("line", "call"),
    [
        ("show m.json", lambda tree: tree),
        ("rules m.json", rc.rules),
        ("rules m.json --format markdown", lambda tree: rc.rules(tree).to_markdown()),
        ("rules m.json credit.csv --max-psi 0", lambda tree: rc.rules(tree, credit())),
        ("explain m.json credit.csv --row 30", lambda tree: rc.explain(tree, credit(), 29)),
        (
            "explain m.json -v Seniority=0 -v Records=NO -v Income=",
            lambda tree: rc.explain(tree, credit(), 29),
        ),
        ("evaluate m.json credit.csv", lambda tree: rc.evaluate(tree, credit())),
        ("importances m.json credit.csv", lambda tree: rc.importances(tree, credit())),
        ("report m.json credit.csv", lambda tree: rc.report(tree, credit()).rstrip()),
        ("refit m.json credit.csv", lambda tree: tree),
        ("diff m.json m.json", lambda tree: "The rules are the same."),
    ],
)
def test_a_command_prints_what_its_function_gives(run, line, call):
    assert run(line) == (0, f"{call(credit_tree())}\n", "")


def test_drift_past_a_limit_sets_the_status_and_still_gives_the_table(run, tmp_path):
    status, _, messages = run("rules m.json credit.csv --max-missing 0.05 -o rules.csv")
    assert status == 1
    assert "Drift: 'Income' is missing in 8.55% of rows" in messages
    rows = list(csv.DictReader(io.StringIO((tmp_path / "rules.csv").read_text())))
    assert [int(row["rows"]) for row in rows] == rc.rules(credit_tree())["rows"]


def test_edit_then_diff(run, tmp_path):
    status, shown, _ = run(
        "edit m.json credit.csv --move 1:Income=100 --collapse 6,7 --split 8:Home=rent,priv "
        "--label 5=bad -o new.json"
    )
    expected = rc.edit(
        credit_tree(),
        credit(),
        rc.MoveThreshold(1, "Income", 100),
        rc.Collapse(6, 7),
        rc.ForceSplit(8, "Home", ["rent", "priv"]),
        rc.SetLabel(5, "bad"),
    )
    assert (status, shown, rc.load("new.json")) == (0, f"{expected}\n", expected)
    assert run("diff m.json new.json credit.csv --rows moved.csv")[0] == 1
    moved = csv.DictReader(io.StringIO((tmp_path / "moved.csv").read_text()))
    positions = rc.diff(credit_tree(), expected, credit()).rows["row"]
    assert [int(row["row"]) - 1 for row in moved] == positions


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rules m.json --max-psi 1", "needs new data"),
        ("rules m.json credit.csv -o credit.csv", "also an input"),
        ("explain m.json", "either DATA"),
        ("explain m.json credit.csv --row 0", "from 1 to 4454"),
        ("explain m.json -v Seniority=long", "takes a number"),
        ("explain m.json -v seniority=1", "Did you mean 'Seniority'"),
        ("show forest.json --tree 3", "from 0 to 2"),
        ("edit m.json credit.csv", "Say what to change"),
        ("edit m.json --move 1:Income=5", "pass data"),
        ("edit m.json credit.csv --move Income=5", "as in --move 3:Income=100"),
        ("edit m.json credit.csv --move 1:Records=no", "no threshold"),
        ("edit m.json --collapse 1-3", "as in --collapse 3,5"),
        ("edit m.json --label 1=bad -o m.json", "also an input"),
        ("refit forest.json credit.csv", "single tree"),
        ("diff m.json m.json --rows moved.csv", "Give DATA"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(run, line, message):
    status, shown, messages = run(line)
    assert (status, shown, messages.count("\n")) == (2, "", 1)
    assert message in messages


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("number", (2.5, -1e-9, None)),
        ("boolean", (False, True)),
        ("date", (date(2024, 3, 31),)),
        ("timestamp", (datetime(2024, 3, 31, 14, 0, 1, 5),)),
        ("zoned", (datetime(2024, 3, 31, 14, tzinfo=UTC),)),
        ("category", ("Red", "red", "red, dark", "missing", "007", "")),
        ("category", (1, 2**53 + 1)),
        ("category", (0.5, 1.0)),
    ],
)
def test_a_value_can_be_typed_as_it_is_printed(kind, values):
    column = Column("x", kind, values if kind == "category" else ())
    typed = [typed_value(show_value(value), column) for value in values]
    assert [(type(each), each) for each in typed] == [(type(each), each) for each in values]


def test_names_and_categories_may_hold_the_separators():
    home = Column("a=b", "category", ("own", "red, dark", "x=y"))
    schema = Schema((Column("a", "number"), home), "y", (False, True))
    assert typed_row(["a=1", "a=b=x=y"], schema) == {"a": 1.0, "a=b": "x=y"}
    assert typed_split("1:a=b={own, 'red, dark'}", schema).at == ["own", "red, dark"]
    assert [typed_split(f"1:a{at}", schema).at for at in ("", "=2", "=missing")] == [
        None,
        2,
        [None],
    ]
    assert [typed_label(f"1={text}", schema).label for text in ("false", "")] == [False, None]


def test_a_cutoff_reasons_and_a_reference(run):
    status, said, _ = run("cutoff m.json credit.csv --recall 0.8 -o cut.json")
    assert (status, said.startswith("The label is bad where")) == (0, True)
    cut = rc.load("cut.json")
    assert rc.evaluate(cut, credit()).confusion["recall"][0] >= 0.8
    _, *rows = csv.reader(io.StringIO(run("predict cut.json credit.csv --reasons 2")[1]))
    assert [list(filter(None, row[1:])) for row in rows] == rc.reasons(cut, credit(), top=2)
    assert run("rules cut.json credit.csv --reference credit.csv --max-psi 0.001")[0] == 0
    shutil.copy(CREDIT, "old.csv")
    assert "also an input" in run("rules cut.json credit.csv --reference old.csv -o old.csv")[2]


def test_a_scorecard_is_shown_and_edited(run):
    rc.save(card := rc.scorecard(credit(), "Status", max_rules=3, prune=None), "card.json")
    assert run("show card.json")[1] == f"{card}\n"
    assert run("edit card.json --drop 1 -o new.json --add", "-0.5: Home in {owner, priv}")[0] == 0
    added = rc.AddRule("Home in {owner, priv}", -0.5)
    assert rc.load("new.json") == rc.edit(card, None, rc.DropRule(1), added)
    assert run("refit new.json credit.csv")[1] == f"{rc.refit(rc.load('new.json'), credit())}\n"
    assert "no rule id" in run("predict card.json credit.csv --rule-id")[2]
    assert "in a tree with --move" in run("edit m.json --drop 1")[2]
