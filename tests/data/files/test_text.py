"""CSV and TSV as people save them."""

import csv
import io
import random
import subprocess
import sys
import warnings
from datetime import UTC, date, datetime
from functools import partial

import numpy as np
import pytest

import rulecraft as rc
from rulecraft.data.files import delimited
from rulecraft.data.files.infer import columns
from rulecraft.model.schema import Column
from tests.data.files.saving import column_of, read_text

pytestmark = pytest.mark.filterwarnings("error::rulecraft.errors.RulecraftWarning")

CLEAN = "city,pay,zip\nSt Ives,1200.5,00123\nNA,-3,04500\nBath,,99999\n"
VALUES = {
    "city": ["St Ives", "NA", "Bath"],
    "pay": [1200.5, -3.0, None],
    "zip": ["00123", "04500", "99999"],
}


@pytest.fixture(params=["whole columns", "text by text"])
def read(request, tmp_path, monkeypatch):
    """Read some text, with and without the short cut for columns of plain numbers."""
    if request.param == "text by text":
        monkeypatch.setattr(columns, "_plain_numbers", lambda _: None)

    return partial(read_text, tmp_path)


def typed(values):
    return [(type(value), value) for value in values]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n", 2),
        CLEAN.replace("\n", "\n\n"),
        "\n \n" + CLEAN + "  \n",
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace("1200.5", "1.200,5"),
        CLEAN.replace(",", ";").replace("1200.5", "1200,5"),
        CLEAN.replace("1200.5", '"1,200.5"'),
        CLEAN.replace("1200.5", ' "$1,200.50" ').replace("-3", "($3)"),
        CLEAN.replace("1200.5", "1 200.5").replace("-3", "\N{MINUS SIGN}3"),
        CLEAN.replace("-3", "3-"),
        *(CLEAN.replace(",,", f",{gap},") for gap in ("NA", "?", "n/a", "NULL", "-", "NaN", " ")),
    ],
)
def test_other_forms_give_the_clean_table(read, text):
    assert read(text).to_dict() == VALUES


@pytest.mark.parametrize("title", ["Pay\n", "Pay, by city\n\n", "Pay,,\nMarch,,\n,,\n", "sep=,\n"])
def test_a_title_is_passed_over_with_a_note(read, title):
    with pytest.warns(rc.RulecraftWarning, match="as the header"):
        assert read(title + CLEAN).to_dict() == VALUES


def test_options_name_the_header_and_separator(read):
    table = read('a:"b\nc:d\nx:y\n1:2\n', header_line=3, separator=":")
    assert table.to_dict() == {"x": [1], "y": [2]}


def test_rows_of_empty_cells_are_never_dropped_in_silence(read):
    text = "x,y\n1,a\n,\n2,b\n"
    with pytest.warns(rc.RulecraftWarning, match="skipped.*empty_rows='keep'"):
        table = read(text)
    assert table.to_dict() == {"x": [1, 2], "y": ["a", "b"]}
    assert table.series("x", Column("x", "category")).to_list() == [1, 2]
    with pytest.warns(rc.RulecraftWarning, match="missing values"):
        assert read(text, empty_rows="keep")["x"] == [1, None, 2]


def test_in_one_column_an_empty_line_is_a_missing_value(read):
    assert read('x\n\n1\n\n""\n2\n\n')["x"] == [None, 1, None, None, 2, None]


def test_an_unnamed_column_gets_a_name(read):
    assert read(",x\n0,5\n1,6\n").to_dict() == {"column 1": [0, 1], "x": [5, 6]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("x,y,x\n1,2,3\n", "Line 1 .*named 'x'"),
        ("x,y\n1,2\n3\n4,5\n", "Line 3 .* 1 cell"),
        ('x,y\n1,"a\nb"\n3,4,5\n6,7\n', "Line 4 .* 3 cells"),
        ("x,y\n1,2\n3", "Line 3 .*cut off"),
        ('x,y\n1,2\n3,"ab', "Line 3 .*quote"),
        ('x,y\n1,"a\n2,"b"\n', "Line 2 .*quote"),
        ("x,y\n1,2,3\n4,5,6\n1,8,9\n", "Line 2 .* 3 cells"),
        ("x\n1,5\n2,5\n", "Line 2 .* 2 cells"),
    ],
)
def test_broken_files_are_refused_by_line(read, text, message):
    with pytest.raises(rc.RulecraftError, match=message):
        read(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_must_be_named(read, encoding):
    content = "x,y\nété,1\n".encode(encoding)
    with pytest.raises(rc.RulecraftError, match="encoding="):
        read(content)
    assert read(content, encoding=encoding)["x"] == ["été"]


def test_a_late_byte_of_another_encoding_is_found(read):
    with pytest.raises(rc.RulecraftError, match="encoding="):
        read(b"x,y\n" + b"a,1\n" * 40_000 + b"\xe9,1\n")


@pytest.mark.parametrize(
    "options", [{"encoding": "utf-9"}, {"separator": "::"}, {"decimal": ";"}, {"header_line": 0}]
)
def test_bad_options_are_refused(read, options):
    with pytest.raises(rc.RulecraftError, match=str(*options.values())):
        read(CLEAN, **options)


@pytest.mark.parametrize("name", ["a*.csv", "a?.csv", "a[b].csv", "it's.csv", "a.csv.gz"])
def test_a_name_is_just_that_file(read, name):
    read("x,y\n9,9\n", "ab.csv")
    assert read("x,y\n1,2\n", name)["x"] == [1]


@pytest.mark.parametrize("path", ["absent.csv", ".", "nowhere://absent/a.parquet"])
def test_what_is_no_file_is_refused(path):
    with pytest.raises(rc.RulecraftError, match="Cannot read"):
        rc.read_table(path)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert rc.read_table("-").to_dict() == VALUES


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["10", "30", "-0"], [10, 30, 0]),
        (["10.0", "30"], [10.0, 30.0]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["inf", "-Infinity", "1e-3"], [np.inf, -np.inf, 0.001]),
        (["12%", "0.7%"], [0.12, 0.007]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["12,34,567", "1'000"], [1234567, 1000]),
        (["2,5", "1,234"], [2.5, 1.234]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["7", "007"], ["7", "007"]),
        (["Yes", "No"], ["Yes", "No"]),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["NA", "-", "?", "DE"], ["NA", "-", "?", "DE"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["2024-02-01", "NA"], [date(2024, 2, 1), None]),
        (["01/02/2024", "13/02/2024"], [date(2024, 2, 1), date(2024, 2, 13)]),
        (["1/2/2024", "1/13/2024"], [date(2024, 1, 2), date(2024, 1, 13)]),
        (["01.02.2024", "2024/2/1", "1 Feb 2024", "February 1st, 2024"], [date(2024, 2, 1)] * 4),
        (["2024-02-01T13:05:00.25"], [datetime(2024, 2, 1, 13, 5, 0, 250_000)]),
        (["2/13/2024 12:05 AM"], [datetime(2024, 2, 13, 0, 5)]),
        (
            ["2024-02-01 13:00+01:00", "2024-02-01T12:00Z"],
            [datetime(2024, 2, 1, 12, tzinfo=UTC)] * 2,
        ),
    ],
)
def test_types(read, cells, values):
    assert typed(read(column_of(cells))["x"]) == typed(values)


@pytest.mark.parametrize(
    ("cells", "separator", "flag", "options", "first"),
    [
        (["1,234", "950"], ",", "decimal=", {"decimal": "."}, 1234),
        (["1.234", "950"], ";", "decimal=", {"decimal": ","}, 1234),
        (["2,5", "1.234", "2.345"], ",", "decimal=", {"decimal": ","}, 2.5),
        (["01/02/2024"], ",", "day_first=True", {"day_first": True}, date(2024, 2, 1)),
        (["01/02/2024"], ",", "day_first=False", {"day_first": False}, date(2024, 1, 2)),
        (["13/02/24"], ",", "date_format=", {"date_format": "%d/%m/%y"}, date(2024, 2, 13)),
        (["oops", "1", "2"], ",", "missing='oops'", {"missing": "oops"}, None),
        (["soon", "2024-01-01", "2024-01-02"], ",", "missing=", {"missing": ["soon"]}, None),
    ],
)
def test_doubt_names_the_line_value_and_option(read, cells, separator, flag, options, first):
    with pytest.raises(rc.RulecraftError, match=f"Line 2 .*'{cells[0]}' in column 'x'.*{flag}"):
        read(column_of(cells, separator))["x"]
    assert read(column_of(cells, separator), **options)["x"][0] == first


@pytest.mark.parametrize(
    "cells", [["2024-02-28", "2024-02-30"], ["13/01/2024", "01/13/2024"], ["$1", "€2"]]
)
def test_cells_that_contradict_the_column(read, cells):
    with pytest.raises(rc.RulecraftError, match="Line 3 "):
        read(column_of(cells))["x"]


def test_other_columns_show_the_decimal_mark(read):
    assert read("x;y\n1.234;2,5\n950;3\n")["x"] == [1234, 950]
    assert read("x;y\n1.234;2.5\n950;3\n")["x"] == [1.234, 950]
    with pytest.raises(rc.RulecraftError, match="decimal="):
        read('x,y\n1.234,"2,5"\n950,3\n')["x"]


@pytest.mark.parametrize("odd", ["1O", "1_000", "+-1", "2,5", "0x10", "nan(1)"])
def test_one_late_odd_cell_is_named_but_only_if_the_column_is_used(read, odd):
    table = read("x,y\n" + "1.5,a\n" * 30_000 + f'"{odd}",b\n')
    assert table["y"][-1] == "b"
    with pytest.raises(rc.RulecraftError, match="Line 30002 "):
        table["x"]
    assert table.series("x", Column("x", "category")).to_list()[-1] == odd


def test_late_cells_still_settle_the_type(read):
    table = read("x,y,z\n" + "100,1,1/2/2024\n" * 20_000 + "007,1.5,13/2/2024\n")
    with pytest.warns(rc.RulecraftWarning, match="Line 20002 .*codes"):
        assert typed(table[name][0] for name in "xyz") == typed(["100", 1.0, date(2024, 2, 1)])


def test_much_text_among_numbers_gives_categories_and_a_note(read):
    with pytest.warns(rc.RulecraftWarning, match=r"Line 4 .*'3\+'.*categories"):
        assert read(column_of(["1", "2", "3+"] * 5))["x"][:3] == ["1", "2", "3+"]


def test_one_leading_zero_never_makes_codes_of_quantities_in_silence(read):
    assert read(column_of(["1.5", "20.25", "05"]))["x"] == [1.5, 20.25, 5]
    with pytest.warns(rc.RulecraftWarning, match=r"Line 4 .*'05'.*codes"):
        assert read(column_of(["1", "200", "05"]))["x"] == ["1", "200", "05"]


def test_scoring_tells_of_text_that_may_mean_missing(read):
    like = Column("x", "category", ("DE", "FR"), has_missing=True)
    with pytest.warns(rc.RulecraftWarning, match="missing='NA'"):
        assert read(column_of(["NA"])).series("x", like).to_list() == ["NA"]
    assert read(column_of(["NA"]), missing="NA").series("x", like).to_list() == [None]


def test_a_line_of_totals_is_refused(read):
    with pytest.raises(rc.RulecraftError, match=r"Line 5 .*total"):
        read("k,x\na,1\nb,2\nc,4\nTotal,7\n")["x"]
    assert read("k,x\na,1\nb,2\nc,4\nTotal,8\n")["x"] == [1, 2, 4, 8]


def test_floats_are_correctly_rounded(read):
    rng = random.Random(0)
    cells = [f"{rng.getrandbits(80)}e{rng.randint(-340, 280)}" for _ in range(2_000)]
    cells += [repr(rng.random()) for _ in range(2_000)] + ["5e-324", "9007199254740993.0001"]
    assert read(column_of(cells))["x"] == list(map(float, cells))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["10", "30", "NA"], [10, 30, None]),
        (["007", "10"], ["007", "10"]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["0.5", "2"], [0.5, 2.0]),
        (["2024-01-01"], ["2024-01-01"]),
    ],
)
def test_asking_for_categories_loses_nothing(read, cells, values):
    series = read(column_of(cells)).series("x", Column("x", "category"))
    assert typed(series.to_list()) == typed(values)


def test_the_models_column_settles_the_type(read):
    table = read(column_of(["1", "0"]))
    assert table.series("x", Column("x", "category", ("1", "a"))).to_list() == ["1", "0"]
    assert typed(table.series("x", Column("x", "boolean")).to_list()) == typed([True, False])
    assert read(column_of(["007"])).series("x", Column("x", "number")).to_list() == [7]
    with pytest.raises(rc.RulecraftError, match=r"Line 2 .*'abc'.*must be a number"):
        read(column_of(["abc"])).series("x", Column("x", "number"))


def test_scoring_forgives_case_and_spaces_unless_two_categories_are_that_close(read):
    like = Column("x", "category", ("New York", "Red", "red", "red "))
    table = read(column_of([" new  YORK", "red ", " red", "RED", "blue"]))
    assert table.series("x", like).to_list() == ["New York", "red ", "red", "RED", "blue"]


def test_awkward_values_stay_learnable(read):
    values = ["red, dark", "it's", "a\\b", "50%", "${x}", "été", "Red", "red", "red "]
    table = read("x,y\n" + "".join(f'"{value}",c{i}\n' for i, value in enumerate(values)))
    with pytest.warns(rc.RulecraftWarning, match="'Red' and 'red' and 'red '"):
        tree = rc.fit(table, "y", search="greedy", prune=None)
    labels = [f"c{i}" for i in range(len(values))]
    assert list(rc.predict(tree, table)) == list(rc.predict(tree, {"x": values})) == labels


def test_yes_and_no_stay_text_and_labels_keep_their_type(read):
    table = read("x,y,z\nYes,No,10\nNo,Yes,30\n")
    tree = rc.fit(table, "y", exclude="z", search="greedy", prune=None)
    assert tree.classes == tree.schema.column("x").categories == ("No", "Yes")
    assert typed(rc.fit(table, "z", search="greedy", prune=None).classes) == typed([10, 30])


def test_scoring_finds_a_header_in_another_case_and_keeps_every_row(read, tmp_path):
    rows = {"unit price": [1, 2, 8, 9, None], "y": list("aabbb")}
    tree = rc.fit(rows, "y", search="greedy", prune=None)
    with pytest.warns(rc.RulecraftWarning):
        read("k, UNIT PRICE\nk,1\n,\nk,2\n")
    with pytest.warns(rc.RulecraftWarning, match="missing values"):
        assert list(rc.predict(tree, tmp_path / "data.csv")) == ["a", "b", "a"]
    with pytest.raises(rc.RulecraftError, match="lacks"):
        rc.predict(tree, {"UNIT PRICE": [1]})


def test_a_file_that_changes_is_not_mixed_with_its_old_self(read, tmp_path):
    table = read("x,y\n1,2\n")
    (tmp_path / "data.csv").write_text("x,y\n10,20\n")
    with pytest.raises(rc.RulecraftError, match="has changed"):
        table["x"]


def test_the_short_cut_for_plain_numbers_changes_nothing(tmp_path, monkeypatch):
    rng, path = random.Random(0), tmp_path / "data.csv"
    usual = ["1", "-2", "30", "", "NA", "-", ".", "-9", "1.5", "1e3", ".5", "7.", "inf", "+1"]
    odd = [" 4", "007", "nan", "1_0", "1e", "fit", "2,5", "1.234", " ", "1\0", "٣", "9" * 17, "#"]
    odd += ["0x1f", "-007", "-nan", "1d3", "Infinity", "infinit", "9" * 19, "1e999", "+.5", "1e+"]

    def outcome(**options):
        try:
            with warnings.catch_warnings(action="ignore"):
                series = rc.read_table(path, header_line=1, **options).series("x")
            return series.column, typed(series.to_list())
        except rc.RulecraftError as error:
            return str(error)

    n_numbers = 0
    for _ in range(500):
        pool = rng.sample(usual, 3) + rng.sample(odd, rng.randint(0, 1))
        cells = ["1"] * 60 + rng.choices(pool, k=8)
        path.write_text(column_of(cells, rng.choice(",;")), encoding="utf-8")
        options = rng.choice([{}, {}, {"missing": "-9"}, {"decimal": ","}])
        quick = outcome(**options)
        with monkeypatch.context() as patch:
            patch.setattr(columns, "_plain_numbers", lambda _: None)
            assert quick == outcome(**options)
        n_numbers += not isinstance(quick, str)
    assert n_numbers > 250


@pytest.mark.parametrize("separator", ",§")
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_cells_and_lines_are_those_of_the_csv_module(tmp_path, monkeypatch, separator, ending):
    rng, pieces = random.Random(0), ["a", "é", '"', ",", "§", "\r\n", "\n", "b c"]
    rows = [["k", *("".join(rng.choices(pieces, k=3)) for _ in "xy")] for _ in range(60)]
    out = io.StringIO()
    writer = csv.writer(out, delimiter=separator, lineterminator=ending, quoting=csv.QUOTE_ALL)
    writer.writerows([["k", "x", "y"], *rows])
    text, options = out.getvalue(), {"separator": separator, "header_line": 1}
    for size in 7, 100, 2**20:
        monkeypatch.setattr(delimited, "PART_BYTES", size)
        texts, codes = read_text(tmp_path, text, **options).written("y")
        assert [texts[code] for code in codes] == [row[2] for row in rows]
        with pytest.raises(rc.RulecraftError, match=f"Line {len(text.splitlines()) + 1} .*1 cell"):
            read_text(tmp_path, text + "cut", **options)


def test_text_is_read_with_no_slow_import(tmp_path):
    (tmp_path / "data.csv").write_text("x,y\n" + "1.5,some text\nNA,more\n" * 50_000 + ",\n")
    script = """if True:
        import sys, rulecraft as rc
        rc.read_table(sys.argv[1]).to_dict()
        print(sorted({"duckdb", "numba", "pandas", "polars"} & set(sys.modules)))"""
    command = [sys.executable, "-c", script, tmp_path / "data.csv"]
    assert subprocess.check_output(command, text=True) == "[]\n"
