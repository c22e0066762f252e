import re
import sqlite3
import sys
from contextlib import closing

import pandas as pd
import pytest

import rulecraft as rc
from rulecraft.cli.app import main
from tests.proof.loans import ROWS, TREE, written


@pytest.fixture
def verify(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder that holds the model, giving its status and its two streams."""
    monkeypatch.chdir(tmp_path)
    rc.save(TREE, "m.json")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["rulecraft", "verify", "m.json", *arguments])
        monkeypatch.setattr("warnings.showwarning", None)
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_agreement_exits_with_0(verify):
    pd.DataFrame(ROWS[:-1]).to_csv("loans.csv", index=False)
    status, out, errors = verify("loans.csv")
    assert (status, out.count("5 of 5         agrees"), errors) == (0, 8, "")


def test_a_difference_or_a_failure_exits_with_1(verify, tmp_path):
    sql = rc.to_sql(TREE, "duckdb", "probability", label="good")
    options = "--file r.sql --dialect duckdb --answer probability --label good".split()  # noqa: SIM905
    for text, expected in [(sql, 0), (sql.replace("<=", "<"), 1), (sql[:-3], 1)]:
        written(tmp_path / "r.sql", text)
        assert verify(*options)[0] == expected


def test_bad_input_exits_with_2(verify):
    status, out, errors = verify("--to", "cobol")
    assert (status, out, errors.count("\n")) == (2, "", 1)


def test_databases_are_left_as_they_were(verify, tmp_path):
    pd.DataFrame(ROWS).to_parquet("loans.parquet")
    with closing(sqlite3.connect("bank.db")) as database:
        pd.DataFrame(ROWS).to_sql("loans", database)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for place in (["bank.db", "--table", "loans"], ["loans.parquet"]):
        status, out, _ = verify("--database", *place)
        assert (status, re.findall(r"on the table +(\d+)", out)) == (0, [str(len(ROWS))] * 2)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
