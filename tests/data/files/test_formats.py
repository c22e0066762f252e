"""Parquet, JSON Lines and workbooks."""

import io
import sys
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rulecraft as rc
from rulecraft.data.inputs import as_table
from rulecraft.model.schema import Column
from rulecraft.support.listings import as_cell

ARROW = pa.table(
    {
        "text": ["red ", "", None],
        "TEXT": ["1", "NA", "1"],
        "whole": [2**60 + 1, 2, 3],
        "gappy": [2**60 + 1, None, 3],
        "narrow": pa.array([0.1, None, float("nan")], pa.float32()),
        "decimal": [Decimal("0.1234567890123456789"), None, Decimal("-2.5")],
        "flag": [True, None, False],
        "day": [date(2024, 2, 1), None, date(1, 1, 1)],
        "instant": pa.array([-1, 1_999, None], pa.timestamp("ns")),
        "zoned": pa.array([datetime(2024, 1, 1, tzinfo=UTC)] * 3, pa.timestamp("us", "Asia/Tokyo")),
        "coded": pa.array(["b", "a", None]).dictionary_encode(),
        "nothing": [None] * 3,
        "no text": pa.array([None] * 3, pa.string()),
    }
)


@pytest.mark.parametrize("name", ARROW.column_names)
@pytest.mark.parametrize("like", [None, Column("", "category")])
def test_parquet_is_read_as_the_same_table_in_memory(tmp_path, name, like):
    pq.write_table(ARROW, tmp_path / "a[1]'.data")
    found = rc.read_table(tmp_path / "a[1]'.data").series(name, like)
    assert found.to_list() == as_table(ARROW).series(name, like).to_list()


def test_parquet_as_warehouses_write_it(tmp_path):
    path, key, far = tmp_path / "a.parquet", uuid.UUID(int=7), datetime(9999, 12, 31)
    pq.write_table(pa.table({"until": [far]}), path, use_deprecated_int96_timestamps=True)
    assert rc.read_table(path)["until"] == [far]
    duckdb.sql(f"SELECT '{key}'::UUID AS id").write_parquet(str(path))
    assert rc.read_table(path)["id"] == [str(key)]


def test_a_nested_parquet_column_fails_only_when_used(tmp_path):
    pq.write_table(pa.table({"deep": [{"a": [1], "b": 2}], "x": [5]}), tmp_path / "a.parquet")
    table = rc.read_table(tmp_path / "a.parquet")
    assert table["x"] == [5]
    with pytest.raises(rc.RulecraftError, match=r"'deep'.*cannot test"):
        table["deep"]


def test_parquet_on_standard_input_and_cut_off(tmp_path, monkeypatch):
    path = tmp_path / "a.parquet"
    pq.write_table(ARROW, path)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    assert rc.read_table("-").names == tuple(ARROW.column_names)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(rc.RulecraftError, match="cut off"):
        rc.read_table(path)


def test_json_lines(tmp_path):
    path = tmp_path / "a.json"
    path.write_text('{"x": 0.1, "zip": "007"}\n\n{}\n{"on": "2024-02-01", "x": 2, "ok": true}\n')
    assert rc.read_table(path).to_dict() == {
        "x": [0.1, None, 2],
        "zip": ["007", None, None],
        "on": [None, None, date(2024, 2, 1)],
        "ok": [None, None, True],
    }


@pytest.mark.parametrize("line", ['{"x": 2', "[2]", '{"x": 1, "x": 2}'])
def test_a_bad_json_line_is_named(tmp_path, line):
    (tmp_path / "a.jsonl").write_text('{"x": 1}\n' + line)
    with pytest.raises(rc.RulecraftError, match="Line 2 "):
        rc.read_table(tmp_path / "a.jsonl")


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    rows = [
        ["Loans"],
        [],
        ["n", "x", "zip", "on", "ok", "odd"],
        [10, 1.234, "007", date(2024, 2, 1), True, 1],
        [30, "n/a", "010", date(2024, 2, 2), False, "two"],
        [50, 3, "020", None, None, 3],
    ]
    for row in rows:
        book.active.append(row)
    book.active.move_range("A1:F6", rows=1, cols=2)
    book.create_sheet("Other").append(["only"])
    book.save(tmp_path / "a.xlsx")
    return tmp_path / "a.xlsx"


def test_a_workbook(workbook):
    with pytest.warns(rc.RulecraftWarning) as notes:
        table = rc.read_table(workbook)
    assert ["sheet=" in str(notes[0].message), "line 4" in str(notes[1].message)] == [True, True]
    assert table.series("n").values.dtype.kind == "i"
    assert [table[name] for name in ("x", "zip", "on", "ok")] == [
        [1.234, None, 3],
        ["007", "010", "020"],
        [date(2024, 2, 1), date(2024, 2, 2), None],
        [True, False, None],
    ]
    with pytest.raises(rc.RulecraftError, match=r"Line 6 .*'two'"):
        table["odd"]


def test_a_line_break_in_a_workbooks_header_loses_no_row(tmp_path):
    book = openpyxl.Workbook()
    for row in ["unit\nprice", "k"], [1, "a"], [2, "b"]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert rc.read_table(tmp_path / "a.xlsx")["unit\nprice"] == [1, 2]


def test_choosing_a_sheet(workbook):
    assert rc.read_table(workbook, sheet="Other").names == ("only",)
    with pytest.raises(rc.RulecraftError, match="Did you mean 'Other'"):
        rc.read_table(workbook, sheet="other")


def test_a_workbook_that_cannot_be_read(workbook, monkeypatch):
    workbook.write_bytes(workbook.read_bytes()[:200])
    with pytest.raises(rc.RulecraftError, match="damaged"):
        rc.read_table(workbook)
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(rc.RulecraftError, match=r"rulecraft\[excel\]"):
        rc.read_table(workbook)


def test_formulas_become_text_and_numbers_stay():
    formulas = ["=1+1", "+A1", "-1+2", "@SUM(A1)", " =A1", "\t1", "-e1"]
    assert list(map(as_cell, formulas)) == ["'" + each for each in formulas]
    harmless = ["-1", "-2.5e-07", "+3", "-1,5", "-", "a=b", ""]
    assert list(map(as_cell, harmless)) == harmless
