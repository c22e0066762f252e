"""A column keeps how its cells were written, and a later file is read the same way."""

import re
from datetime import date

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rulecraft as rc
from rulecraft.model.schema import Column, Notation, Schema
from tests.data.files.saving import column_of, read_text
from tests.tables import TEXTBOOK

pytestmark = pytest.mark.filterwarnings("error::rulecraft.errors.RulecraftWarning")


@pytest.fixture
def read(tmp_path):
    """Column x of a file of these cells."""

    def read(cells, like=None, by=",", **options):
        series = read_text(tmp_path, column_of(cells, by), **options).series("x", like)
        Schema([series.column])  # It refuses a text with two meanings.
        return series

    return read


def test_trimmed_spellings_are_kept(read):
    column = read([" own", "rent ", "free", " ", ""]).column
    assert column.spellings == ((" own", "own"), ("rent ", "rent"))
    assert column.missing == (" ",)


@pytest.mark.parametrize(
    ("cells", "declared", "missing"),
    [
        (["1", "NA", "", "?"], [], ("?", "NA")),
        ([" 1", " ?"], [], (" ?", "?")),
        (["1", "2"], ["-999", "unknown"], ("-999", "unknown")),
        (["a", " ?"], ["?", "-999"], (" ?", "-999", "?")),
        (["true", "NA"], ["-999"], ("NA",)),
        (["true", "-999"], ["-999"], ("-999",)),
        (["2024-01-01", "n/a"], ["-999", "9999-12-31"], ("9999-12-31", "n/a")),
    ],
)
def test_the_texts_for_a_gap_are_kept(read, cells, declared, missing):
    fitted = read(cells, missing=declared)
    assert fitted.column.missing == missing
    assert read(cells, fitted.column).to_list() == fitted.to_list()


def test_a_code_is_missing_however_its_number_is_spelled(read):
    assert read(["-9.0", "-9", "1"], missing=-9).to_list() == [None, None, 1]
    as_category = read(["-9", "NA", "1"], Column("x", "category"), missing=-9)
    assert (as_category.to_list(), as_category.column.missing) == ([None, None, 1], ("-9", "NA"))


def test_missing_for_one_column(tmp_path):
    pq.write_table(pa.table({"age": [-9, 30], "gain": [-9, 5], "k": ["?", "a"]}), tmp_path / "p")
    missing = {"age": ["-9"], "k": "?"}
    for table in (
        read_text(tmp_path, "age,gain,k\n-9,-9,?\n30,5,a\n", missing=missing),
        rc.read_table(tmp_path / "p", missing=missing),
    ):
        assert table.to_dict() == {"age": [None, 30], "gain": [-9, 5], "k": [None, "a"]}
        assert [table.series(name).column.missing for name in table.names] == [("-9",), (), ("?",)]


def test_a_model_scores_its_file_without_the_option(tmp_path):
    text = "x,y\n1,a\n2,a\n8,b\n9,b\n-999,b\n"
    tree = rc.fit(read_text(tmp_path, text, missing=["-999"]), "y", search="greedy", prune=None)
    rc.save(tree, tmp_path / "model.json")
    assert "".join(rc.predict(rc.load(tmp_path / "model.json"), tmp_path / "data.csv")) == "aabbb"


@pytest.mark.parametrize("other", ["", "None"])
def test_texts_that_pandas_cannot_tell_apart_are_all_missing(read, other):
    cells = ["DE", "NA", other]
    with pytest.warns(rc.RulecraftWarning, match="pandas.*missing=''"):
        fitted = read(cells, missing="-999")
    assert fitted.to_list() == read(cells, fitted.column).to_list() == ["DE", None, None]
    for missing in "", {"x": []}:
        kept = read(cells, missing=missing)
        assert kept.to_list() == read(cells, kept.column).to_list() == ["DE", "NA", other or None]


@pytest.mark.parametrize(
    ("cells", "options", "later", "values"),
    [
        (["1.200,50"], {}, ["3.000", "950"], [3000, 950]),
        (["1.200,50"], {}, ["1200.5", "3.125"], [1200.5, 3.125]),
        (["1,200.50"], {}, ["3,000"], [3000]),
        (["2,5", "3.000", "4.000"], {"decimal": ","}, ["2,5", "3.000", "4.000"], [2.5, 3000, 4000]),
        (["5%"], {}, ["0", "7%"], [0, 0.07]),
        (["13/02/2024"], {}, ["01/02/2024"], [date(2024, 2, 1)]),
        (["13/02/2024"], {}, ["01/02/2024", "01/13/2024"], [date(2024, 1, 2), date(2024, 1, 13)]),
        (["01.02.2024"], {"day_first": False}, ["01.02.2024"], [date(2024, 1, 2)]),
        (["1/2/24"], {"date_format": "%d/%m/%y"}, ["1/2/24", "2024-02-01"], [date(2024, 2, 1)] * 2),
        (["03-Mar"], {"date_format": "%d-%b"}, ["28-Feb"], [date(1900, 2, 28)]),
    ],
)
def test_the_notation_is_the_default_for_a_later_file(read, cells, options, later, values):
    assert read(later, read(cells, **options).column).to_list() == values


def test_a_notation_does_not_overrule_the_later_file(read, tmp_path):
    assert read(["1.5"]).column.notation == Notation()
    commas = read(["1,5"], by=";").column
    assert read(["3.000"], commas, decimal=".").to_list() == [3]
    for text in "x,y\n3.125,0.5\n", '{"x": 3.125}':
        with pytest.raises(rc.RulecraftError, match="decimal="):
            read_text(tmp_path, text).series("x", commas)


def test_percentages_do_not_mix_with_bare_numbers(read):
    with pytest.raises(rc.RulecraftError, match=r"Line 3 .*'15' in column 'x'.*percentages"):
        read(["12%", "15"])
    with pytest.raises(rc.RulecraftError, match=r"'5' in column 'x'.*fitted on percentages"):
        read(["5"], read(["5%"]).column)


@pytest.mark.parametrize("other", ["k", "0.5"])
def test_money_with_three_digits_after_a_point_is_in_doubt(tmp_path, other):
    text = "k,x\n" + "".join(f"{other},{cell}\n" for cell in ("€1.200", "€950", "€12.000"))
    with pytest.raises(rc.RulecraftError, match=r"'€1.200'.*decimal="):
        read_text(tmp_path, text)["x"]
    assert read_text(tmp_path, text, decimal=",")["x"] == [1200, 950, 12000]
    assert read_text(tmp_path, text.replace("950", "9.50"))["x"] == [1.2, 9.5, 12]


@pytest.mark.parametrize(
    "cell", ["3/25/19 8:05", "25.03.19", "25-Mar-19", "Mar 25, 19", "3/25/19 8:05:09 PM"]
)
def test_the_suggested_date_format_works(read, cell):
    with pytest.raises(rc.RulecraftError) as refusal:
        read([cell])
    suggested = re.search("date_format='(.*)'", str(refusal.value))[1]
    assert str(read([cell], date_format=suggested).to_list()[0]).startswith("2019-03-25")


def test_a_csv_column_is_at_hand_as_written(tmp_path):
    texts, codes = read_text(tmp_path, column_of([" 1", "NA", "", " 1"])).written("x")
    assert [texts[code] for code in codes] == [" 1", "NA", "", " 1"]
    assert read_text(tmp_path, '{"x": 1}').written is None


@pytest.mark.parametrize("answers", [(1.5, 7.5), (0, 1), ("a", "b")], ids=str)
def test_a_model_remembers_the_code_for_a_missing_target(tmp_path, answers):
    text = "x,y\n" + f"1,{answers[0]}\n9,{answers[1]}\n5,-999\n" * 2
    path, model = tmp_path / "data.csv", tmp_path / "model.json"
    with pytest.warns(rc.RulecraftWarning, match="Left out 2 rows"):
        rc.save(rc.fit(read_text(tmp_path, text, missing="-999"), "y", **TEXTBOOK), model)
    expected = rc.evaluate(rc.load(model), read_text(tmp_path, text.replace("5,-999\n", ""), "b"))
    for data in path, pd.read_csv(path):
        with pytest.warns(rc.RulecraftWarning, match="Left out 2 rows"):
            assert str(rc.evaluate(rc.load(model), data)) == str(expected)


def test_a_boolean_column_takes_yes_and_no(read):
    assert read(["Yes", "n", "T", "0"], Column("x", "boolean")).to_list() == [True, False] * 2
