"""One CSV file gets the model's answer, or an error that names the column, however it is loaded.

Each kind of column is a file whose target that column decides. The model is fitted from the file.
"""

import csv
import os
import warnings
from functools import cache
from typing import NamedTuple

import duckdb
import pandas as pd
import polars as pl
import pyarrow.csv
import pytest

import rulecraft as rc
from rulecraft.model.storage import from_json, to_json
from rulecraft.proof.runners.python import run_module
from tests.engines import ROW

NAME = "feature_x"


class Kind(NamedTuple):
    """`declared` is the type that a person would give the column. Some kinds `may_refuse`."""

    cells: list[str]
    declared: str = "text"
    options: dict = {}  # noqa: RUF012
    may_refuse: bool = False
    quoting: int = csv.QUOTE_MINIMAL


NUMBERS = ["-3", "2", "9.5", "10", "100", "1e3"]
DAYS = ["2020-12-31", "2021-03-04", "2021-04-03", "2021-11-25"]
KINDS = {
    "text": Kind(["own", "rent", "Other", "größe"]),
    "padded text": Kind([" own", " rent", " other"]),
    "text padded behind": Kind(["own  ", "rent ", "other"]),
    "padded text with ?": Kind([" own", " rent", " ?"]),
    "yes and no": Kind(["yes", "no"]),
    "Y and N": Kind(["Y", "N"]),
    "t and f": Kind(["t", "f"], "boolean"),
    "yes, no and empty": Kind(["Yes", "", "No"]),
    "yes, no and NA": Kind(["yes", "NA", "no"]),
    "yes in two cases": Kind(["yes", "Yes", "no"], may_refuse=True),
    "true and false": Kind(["true", "false"], "boolean"),
    "TRUE, FALSE and NA": Kind(["TRUE", "NA", "FALSE"]),
    "True, False and empty": Kind(["True", "", "False"], "boolean"),
    "NA among text": Kind(["DE", "NA", "FR", "US"]),
    "None among text": Kind(["Brick", "None", "Stone", "Wood"]),
    "NA and empty among text": Kind(["DE", "NA", "FR", "", "US"]),
    "empty among text": Kind(["own", "", "rent", "other"]),
    "quoted empty among text": Kind(["own", "", "rent", "other"], quoting=csv.QUOTE_ALL),
    "a declared gap among text": Kind(["own", "unknown", "rent"], options={"missing": ["unknown"]}),
    "leading zeros": Kind(["02134", "00501", "10001", "90210"], "integer"),
    "leading zeros and empty": Kind(["02134", "", "00501", "10001"], "integer"),
    "codes that differ in zeros": Kind(["007", "07", "010", "011"], may_refuse=True),
    "times of day": Kind(["8:30", "09:15", "17:45"], may_refuse=True),
    "months": Kind(["2021-03", "2021-04", "2022-11"], may_refuse=True),
    "decimal codes": Kind(["001.5", "042.0", "250.01"]),
    "numbers": Kind(NUMBERS, "double"),
    "whole numbers": Kind(["-3", "2", "9", "10", "100"], "integer"),
    "padded numbers": Kind([" 2", " 9", " 10", " 100"], "integer"),
    "quoted numbers": Kind(NUMBERS, "double", quoting=csv.QUOTE_ALL),
    "empty among numbers": Kind(["", "0", *NUMBERS], "double"),
    "quoted empty among numbers": Kind(["", "0", *NUMBERS], quoting=csv.QUOTE_ALL),
    "empty among huge numbers": Kind(["", "-1e18", "1e17", "1e18", "1e19"], "double"),
    "NA among numbers": Kind(["NA", "0", *NUMBERS]),
    "padded ? among numbers": Kind([" ?", " 0", " 9", " 10"]),
    "a declared -999": Kind(["-999", "-1000", "2", "9"], "integer", {"missing": ["-999"]}),
    "a declared 1e30": Kind(["1e30", "1e31", "2", "9"], "double", {"missing": ["1e30"]}),
    "a declared .5": Kind([".5", "0", "2", "9"], "double", {"missing": [".5"]}),
    "a declared inf": Kind(["inf", "1e300", "2", "9"], "text", {"missing": ["inf"]}),
    "a declared -Inf": Kind(["-Inf", "-1e300", "2", "9"], "text", {"missing": ["-Inf"]}),
    "percent": Kind(["2%", "9.5%", "12%", "100%"], may_refuse=True),
    "currency": Kind(["$2", "$950.50", "$1,200.00", "$12,000.25"], may_refuse=True),
    "small sums of money": Kind(["$2", "$9.50", "$12"], may_refuse=True),
    "decimal commas": Kind(["2,5", "950,25", "1.200,50", "3.000"], may_refuse=True),
    "dates": Kind(DAYS, "date"),
    "padded dates": Kind([f" {day}" for day in DAYS], "date"),
    "empty among dates": Kind(["", *DAYS], "date"),
    "day-first dates": Kind(["31/12/2020", "04/03/2021", "25/11/2021"], may_refuse=True),
    "times": Kind([f"2021-03-04 {h}:30:00" for h in ("08", "09", "10", "23")], "timestamp"),
    "times that end in +05": Kind([f"2021-03-04 {h}:30:00+05" for h in (10, 11, 12, 23)], "zoned"),
}


class Case(NamedTuple):
    kind: Kind
    path: str
    model: rc.Tree
    expected: list[str]

    def check(self, answers, may_refuse=False):
        """`answers` gives the labels, or raises. `pytest -rP` lists the refusals."""
        try:
            found = list(answers())
        except Exception as error:
            found = error
        if isinstance(found, Exception) and (may_refuse or self.kind.may_refuse):
            assert NAME in str(found)
            print("refused")
        else:
            assert found == self.expected


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    @cache
    def case(name):
        kind, path = KINDS[name], tmp_path_factory.mktemp("loaded") / "rows.csv"
        cells = kind.cells * 4
        with path.open("w", encoding="utf-8", newline="") as file:
            rows = [(i, cell, f"class {kind.cells.index(cell)}") for i, cell in enumerate(cells)]
            writer = csv.writer(file, quoting=kind.quoting, lineterminator="\n")
            writer.writerows([(ROW, NAME, "y"), *rows])
        with warnings.catch_warnings(action="ignore"):
            table = rc.read_table(path, **kind.options)
            model = rc.fit(table, "y", features=[NAME], prune=None, search="greedy")
            expected = rc.predict(model, table).tolist()
        assert len(set(expected)) >= max(2, len(kind.cells) - 1)
        return Case(kind, str(path), model, expected)

    return case


@pytest.fixture(params=KINDS)
def case(request, cases):
    return cases(request.param)


def dict_reader(path):
    with open(path, encoding="utf-8", newline="") as file:  # noqa: PTH123
        return list(csv.DictReader(file))


FRAMES = {
    "pandas": (pd.read_csv, lambda frame: frame.to_dict("records")),
    "Polars": (pl.read_csv, pl.DataFrame.to_dicts),
    "Arrow": (pyarrow.csv.read_csv, pyarrow.Table.to_pylist),
    "DuckDB": (lambda path: duckdb.connect().read_csv(path).pl(), pl.DataFrame.to_dicts),
    "csv": (dict_reader, list),
}


def test_the_file_itself_needs_no_options(case):
    assert rc.predict(case.model, case.path).tolist() == case.expected
    assert from_json(to_json(case.model)) == case.model


@pytest.mark.parametrize("export", ["predict", "python", "sympy", "sql"])
@pytest.mark.parametrize("loader", FRAMES)
def test_a_frame(case, loader, export):
    load, records = FRAMES[loader]
    model, frame = case.model, load(case.path)

    def answers():
        if export == "predict":
            return rc.predict(model, frame)
        if export == "python":
            return map(run_module(rc.to_python(model), "rules")["predict"], records(frame))
        if export == "sympy":
            expression = rc.to_sympy(model)
            return (str(expression.subs(rc.sympy_row(model, row))) for row in records(frame))
        with duckdb.connect() as connection:
            connection.register("t", pl.DataFrame(frame) if loader == "csv" else frame)
            found = connection.sql(f"SELECT {rc.to_sql(model, 'duckdb')} FROM t").fetchall()
        return [label for (label,) in found]

    case.check(answers)


_DECLARED = {
    "sqlite": {"double": "REAL", "integer": "INTEGER", "boolean": "BOOLEAN", "date": "DATE"},
    "postgres": {"double": "float8", "zoned": "timestamptz"},
    # LOAD DATA turns true, an empty cell and a zone into other values, so those stay text.
    "mysql": {"boolean": "text", "zoned": "text", "timestamp": "datetime"},
}


def load_csv(engine, case, typed):
    """The file as a table, by the engine's own loader: with types, or with every cell as text."""
    table, path, declared = f"t_{os.urandom(6).hex()}", case.path, case.kind.declared
    if engine.dialect == "mysql" and "" in case.kind.cells:
        declared = "text"
    declared = _DECLARED.get(engine.dialect, {}).get(declared, declared) if typed else "text"
    create = f"CREATE TABLE {table} ({ROW} integer, {NAME} {declared}, y text)"
    match engine.dialect:
        case "sqlite":  # .import inserts each cell as text
            engine.execute(create)
            rows = [tuple(row.values()) for row in dict_reader(path)]
            engine.native.executemany(f"INSERT INTO {table} VALUES (?, ?, ?)", rows)
        case "duckdb":
            reader = f"read_csv('{path}', all_varchar = {not typed})"
            engine.execute(f"CREATE TABLE {table} AS FROM {reader}")
        case "postgres":
            engine.execute(create)
            command = f"COPY {table} FROM STDIN (FORMAT csv, HEADER)"
            with engine.native.cursor().copy(command) as copy, open(path, "rb") as file:  # noqa: PTH123
                copy.write(file.read())
        case "mysql":
            engine.execute(f"{create} CHARACTER SET utf8mb4")
            engine.execute(
                f"LOAD DATA INFILE '{path}' INTO TABLE {table} CHARACTER SET utf8mb4 "
                "FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"' IGNORE 1 LINES"
            )
        case "clickhouse":
            texts = "" if typed else f", '{ROW} Int64, {NAME} String, y String'"
            reader = f"file('{path}', CSVWithNames{texts})"
            engine.execute(f"CREATE TABLE {table} ENGINE = Memory AS SELECT * FROM {reader}")
        case "spark":
            engine.native.read.csv(path, header=True, inferSchema=typed).createTempView(table)
        case _:
            pytest.skip("It has no loader of its own.")
    engine.tables.append(table)
    return table


@pytest.mark.parametrize("export", ["expression", "query"])
@pytest.mark.parametrize("typed", [True, False], ids=["typed", "text"])
def test_a_table(engine, case, typed, export):
    table, model, dialect = load_csv(engine, case, typed), case.model, engine.dialect
    if export == "query":
        scored = f"({rc.to_sql_query(model, dialect, table)}) AS scored"
        sql = f"SELECT {ROW}, prediction FROM {scored}"
    else:
        sql = f"SELECT {ROW}, {rc.to_sql(model, dialect)} FROM {table}"
    # These two engines have no exact way to read such text.
    unread = {"mysql": ["zoned"], "clickhouse": ["date", "timestamp", "zoned"] * (not typed)}
    case.check(
        lambda: [label for _, label in sorted(engine.rows(sql), key=lambda row: int(row[0]))],
        may_refuse=case.kind.declared in unread.get(dialect, ()),
    )
