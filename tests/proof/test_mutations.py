"""verify can fail: it catches the ways in which people and other exporters spoil an export."""

import math
import re

import pytest
from attrs import evolve

import rulecraft as rc
from rulecraft.exporters.sympy.source import sympy_source
from rulecraft.model.nodes import walk, with_children
from rulecraft.model.questions import Groups, IsMissing, Threshold
from rulecraft.model.tree import trusted_tree
from rulecraft.proof import verify as verification
from rulecraft.proof.witnesses import witnesses
from tests.proof.loans import TREE, written
from tests.random_models import random_forest, random_rows, random_tree

EVERYWHERE = {
    "< for <=": (r"<= (Double\(|CAST\()?2\.5", r"< \g<1>2.5"),
    ">= for >": (r"> (Double\(|CAST\()?80", r">= \g<1>80"),
    "a rounded threshold": (r"30\.125", "30.13"),
    "a threshold one float off": (r"30\.125", "30.124999999999996e0"),
    "a changed leaf": (r"""(['"])bad\1(?!,? ?['"])""", r"\1good\1"),
}
IN_PYTHON = {
    "a dropped guard": (r" or isnan\(income\)", ""),
    "a case-blind comparison": (r"home ==", "(home or '').lower() =="),
    "a comparison that trims": (r"home ==", "(home or '').rstrip() =="),
    "a changed probability": (r"0\.6875", "0.6875000000000001"),
    "a changed rule id": (r", 5\)", ", 4)"),
    "swapped classes": (r'\("bad", "good"\)', '("good", "bad")'),
}
IN_SYMPY = {"a dropped guard": (r"isnan\(income\)", "False")}
IN_SQL = {
    "a dropped NULL guard": (
        r" OR (?:\S+|try_cast\(\S+ AS DOUBLE\)) IS NULL|(?<=30\.125), (1|TRUE)(?=\))",
        lambda m: ", NULL" * bool(m[1]),
    ),
    "a case-blind comparison": (r"WHEN .*home.* = 'rent'", "WHEN lower(home) = 'rent'"),
}


def spoilt(text, mutation):
    changed = re.sub(*mutation, text, count=1)
    assert changed != text
    return changed


@pytest.mark.parametrize("name", EVERYWHERE | IN_PYTHON)
def test_python(name, tmp_path):
    source = rc.to_python(TREE)
    assert rc.verify(TREE, file=written(tmp_path / "rules.py", source))
    changed = spoilt(source, (EVERYWHERE | IN_PYTHON)[name])
    result = rc.verify(TREE, file=written(tmp_path / "rules.py", changed))
    assert not result
    assert result.differences or "CLASSES" in str(result)


@pytest.mark.parametrize("name", EVERYWHERE | IN_SYMPY)
def test_sympy(name, tmp_path):
    source = sympy_source(TREE)
    assert rc.verify(TREE, file=written(tmp_path / "rules.py", source))
    changed = spoilt(source, (EVERYWHERE | IN_SYMPY)[name])
    assert rc.verify(TREE, file=written(tmp_path / "rules.py", changed)).differences


@pytest.mark.parametrize("form", ["expression", "query"])
def test_sql(form, engine, tmp_path):
    def check(text):
        file = written(tmp_path / "rules.sql", text)
        return rc.verify(TREE, file=file, connection=engine.connection)

    export = rc.to_sql if form == "expression" else lambda *both: rc.to_sql_query(*both, "loans")
    sql = export(TREE, engine.dialect)
    assert check(sql)
    for name, mutation in (EVERYWHERE | IN_SQL).items():
        assert check(spoilt(sql, mutation)).differences, name


def test_a_dropped_nan_guard_shows_where_the_engine_has_nan(engine, tmp_path):
    sql = re.sub(r"IS NULL .*?THEN", "IS NULL THEN", rc.to_sql(TREE, engine.dialect))
    result = rc.verify(TREE, file=written(tmp_path / "r.sql", sql), connection=engine.connection)
    assert bool(result) == (engine.dialect in ("sqlite", "mysql"))
    assert all(math.isnan(each.row["income"]) for each in result.differences)


def test_witnesses_meet_the_default_collation(engine, tmp_path):
    sql = spoilt(rc.to_sql(TREE, engine.dialect), (r"WHEN .*home.* =", "WHEN home ="))
    result = rc.verify(TREE, file=written(tmp_path / "r.sql", sql), connection=engine.connection)
    assert bool(result) == (engine.dialect != "mysql")


@pytest.mark.parametrize(
    ("exporter", "failing"),
    [
        ("to_python", ["python"]),
        ("to_sql", ["sqlite expressions", "duckdb expressions"]),
        ("to_sql_query", ["sqlite query", "duckdb query"]),
    ],
)
def test_a_faulty_exporter_is_caught(exporter, failing, monkeypatch):
    def faulty(*arguments, **options):
        return getattr(rc, exporter)(*arguments, **options).replace("<=", "<")

    monkeypatch.setattr(verification, exporter, faulty)
    assert [check.target for check in rc.verify(TREE).checks if not check] == failing


@pytest.mark.parametrize(("error", "agrees"), [(1e-14, True), (1e-10, False)])
def test_sums_over_trees_agree_to_twelve_digits(error, agrees, tmp_path):
    forest = random_forest(0, style="exp")
    source = f"{rc.to_python(forest)}\nexact = predict\npredict = lambda r: exact(r) * {1 + error}"
    assert bool(rc.verify(forest, file=written(tmp_path / "rules.py", source))) == agrees


def wrong_questions(question):
    if isinstance(question, IsMissing):
        return
    yield evolve(question, missing=int(not question.missing))
    if isinstance(question, Threshold) and isinstance(question.at_most, float):
        yield evolve(question, at_most=math.nextafter(question.at_most, -math.inf))
        yield evolve(question, at_most=question.at_most + 0.5)
    if isinstance(question, Groups) and all(question.groups):
        first, second, *others = question.groups
        yield evolve(question, unseen=int(not question.unseen))
        yield evolve(question, groups=((*first, second[0]), second[1:], *others), missing=1)


def with_question(node, split, question):
    if node is split or isinstance(node, rc.Leaf):
        return evolve(node, question=question) if node is split else node
    return with_children(node, [with_question(c, split, question) for c in node.children])


@pytest.mark.parametrize("seed", range(25))
def test_witnesses_show_any_wrong_split_that_thousands_of_rows_show(seed):
    """By the label alone, which is all that a bare expression gives."""
    tree = random_tree(seed, n_leaves=16, task="classification")
    names = [column.name for column in tree.tested_columns]
    few = dict(zip(names, zip(*witnesses(tree), strict=True), strict=True))
    many = random_rows(tree, 2_000, seed)
    caught = 0
    for split in (node for node in walk(tree.root) if isinstance(node, rc.Split)):
        for question in wrong_questions(split.question):
            mutant = trusted_tree(with_question(tree.root, split, question), tree.schema)
            if (rc.predict(mutant, many) != rc.predict(tree, many)).any():
                assert (rc.predict(mutant, few) != rc.predict(tree, few)).any(), question
                caught += 1
    assert caught
