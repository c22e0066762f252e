"""Files that are more, or less, than a header and its rows."""

import bz2
import gzip
import lzma

import pandas as pd
import pytest

import rulecraft as rc
from rulecraft.data.files import delimited
from tests.data.files.saving import read_text

pytestmark = pytest.mark.filterwarnings("error::rulecraft.errors.RulecraftWarning")

CLEAN = "size,kind,n\n4.5,a,1\n5.5,b,2\n6.5,a,3\n"
VALUES = {"size": [4.5, 5.5, 6.5], "kind": ["a", "b", "a"], "n": [1, 2, 3]}


@pytest.fixture(params=[1, 2**20], ids=["a row at a time", "in parts"])
def read(request, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "PART_BYTES", request.param)
    return lambda content, **options: read_text(tmp_path, content, **options)


@pytest.mark.parametrize(
    "text",
    [
        "4.5,1.2,a\n5.5,1.3,b\n",
        "1,1,a\n2,5,b\n",
        "1,2,a\n2,5,a\n",
        "39, State-gov, 77516\n50, Private, 83311\n",
        "?,7,a\n1,8,b\n",
        "2024-01-05,a\n2024-01-06,b\n",
        "1990,a\n1991,b\n",
        "yes,no\nyes,no\nno,no\n",
        "p,x,s\ne,x,s\np,b,y\n",
    ],
)
def test_a_first_line_of_data_needs_the_option(read, text):
    with pytest.raises(rc.RulecraftError, match=r"Line 1 .*header=False"):
        read(text)
    table = read(text, header=False)
    assert (table.names[:2], table.n_rows) == (("column 1", "column 2"), text.count("\n"))


@pytest.mark.parametrize(
    "header", ["k,2019,2020", "0,1,2", "k,1,2", "k,size,0.5", ",0,1", "k,2024-01-31,2024-02-29"]
)
def test_numbers_can_be_names(read, header):
    assert read(f"{header}\na,5,6\nb,7,8\n").n_rows == 2


def test_naming_the_header_line_ends_the_doubt(read):
    assert read("400.5,401.5\n1,2\n", header_line=1).names == ("400.5", "401.5")


def test_last_columns_with_no_name_count_if_any_line_fills_them(read):
    table = read("label,text,,,\n" + "ham,hello,,,\n" * 220 + "spam,a,b,c,\n")
    assert table.names == ("label", "text", "column 3", "column 4")
    assert table["column 4"][-2:] == [None, "c"]


@pytest.mark.parametrize("separator", [",", "\t", " "])
def test_the_row_names_of_r(read, separator):
    text = '"size" "kind" "n"\n"u" 4.5 "a" 1\n"v" 5.5 "b" 2\n"w" 6.5 "a" 3\n'
    with pytest.warns(rc.RulecraftWarning) as notes:
        table = read(text.replace(" ", separator))
    assert "row names" in str(notes[-1].message)
    assert table.to_dict() == {"column 1": ["u", "v", "w"], **VALUES}


@pytest.mark.parametrize("index", [False, True])
def test_columns_aligned_with_spaces(read, index):
    with pytest.warns(rc.RulecraftWarning) as notes:
        table = read(pd.DataFrame(VALUES).to_string(index=index))
    assert "spaces" in str(notes[0].message)
    assert table.to_dict() == VALUES | ({"column 1": [0, 1, 2]} if index else {})


def test_aligned_columns_whose_cells_hold_spaces_are_refused(read):
    with pytest.raises(rc.RulecraftError, match="aligned with spaces"):
        read("city      pay\nSt Ives    12\nBath        3\n")


def test_one_column_may_hold_spaces(read):
    assert read("full name\nAda King\nAl Turing\n")["full name"] == ["Ada King", "Al Turing"]
    assert read("weight\n5 kg\n6 kg\n")["weight"] == ["5 kg", "6 kg"]


def test_gzip(read):
    packed = gzip.compress(CLEAN.encode("utf-16"))
    assert read(packed, encoding="utf-16").to_dict() == VALUES
    for damaged in packed[:-9], packed[:12] + bytes(20) + packed[32:], packed + b"more":
        with pytest.raises(rc.RulecraftError, match="damaged or cut off"):
            read(damaged)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("% Weather\n@RELATION w\n@attribute x {a,b}\n@data\na\n", "ARFF"),
        (bz2.compress(CLEAN.encode()), "bzip2"),
        (lzma.compress(CLEAN.encode()), "xz"),
    ],
    ids=["arff", "bzip2", "xz"],
)
def test_other_formats_are_refused_by_name(read, content, name):
    with pytest.raises(rc.RulecraftError, match=f" {name}"):
        read(content)


@pytest.mark.parametrize("empty_rows", ["skip", "keep"])
@pytest.mark.parametrize(
    "footer",
    [
        "\n\nTotal funded: 600\nTotal declined: 1,200\n",
        "\n(3 rows)\n",
        ",,\n,,\n",
        ",,\nSource: the bank,,\n",
    ],
)
def test_a_footer_is_passed_over_with_a_note(read, footer, empty_rows):
    with pytest.warns(rc.RulecraftWarning, match="to end above line") as notes:
        assert read(CLEAN + footer, empty_rows=empty_rows).to_dict() == VALUES
    assert len(notes) == 1


def test_what_is_no_footer(read):
    assert read("k,x,y\na,1,2\n\nSt Ives,,\n")["k"] == ["a", "St Ives"]
    for text in CLEAN + "\nTotal: 6\n7.5,a,4\n", CLEAN + "\n7.5,a":
        with pytest.raises(rc.RulecraftError, match=r"Line 6 .*cell"):
            read(text)


@pytest.mark.parametrize("units", ["cm,,", "(cm),-,pieces", "cm,name,"])
def test_a_row_of_units_is_refused(read, units):
    with pytest.raises(rc.RulecraftError, match=r"Line 2 .*cm.*units"):
        read(CLEAN.replace("\n", f"\n{units}\n", 1))


def test_a_first_row_of_gaps_is_no_row_of_units(read):
    text = CLEAN.replace("\n", "\nunknown,c,NA\n", 1)
    assert read(text, missing="unknown")["size"][0] is None


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ('{"x": "a"}\n{"x": "\\ud800"}\n', {}, "Line 2 .*surrogate"),
        (CLEAN, {"date_format": "%d%d"}, "date_format must be"),
        (CLEAN, {"date_format": "%Q"}, "date_format must be"),
        (CLEAN, {"encoding": "undefined"}, "Unknown encoding"),
        (CLEAN, {"header_line": 10**30}, "header_line must be"),
        (CLEAN, {"missing": {"sise": "-9"}}, "Did you mean 'size'"),
        ("x\n1\n2\x003\n", {}, "'x' .*NUL"),
    ],
    ids=range(7),
)
def test_bad_input_is_refused(read, content, options, message):
    with pytest.raises(rc.RulecraftError, match=message):
        read(content, **options).to_dict()
