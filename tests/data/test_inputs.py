import math
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rulecraft as rc
from rulecraft.data.inputs import as_series, as_table
from rulecraft.model.schema import Column
from tests.random_models import random_model, random_rows, records

COLUMNS = {
    "number": [0.1, None, -math.inf, 5e-324],
    "whole": [3, None, -1, 2**40],
    "category": ["red ", None, "", "Red"],
    "boolean": [True, None, False, True],
    "date": [date(1969, 12, 31), None, date(1, 1, 1), date(9999, 12, 31)],
    "timestamp": [datetime(1969, 1, 1, 0, 0, 0, 1), None, datetime(2024, 2, 29), None],
    "zoned": [datetime(2024, 1, 1, 0, 0, 0, 999_999, UTC), None, None, None],
}
FORMS = {
    "dict": dict,
    "records": records,
    "object arrays": lambda data: {k: np.array(v, dtype=object) for k, v in data.items()},
    "pandas objects": lambda data: pd.DataFrame(data, dtype=object),
    "pandas on Arrow": lambda data: pa.table(data).to_pandas(types_mapper=pd.ArrowDtype),
    "Polars": pl.DataFrame,
    "lazy Polars": pl.LazyFrame,
    "Arrow": pa.table,
    "Arrow in chunks": lambda data: pa.concat_tables([pa.table(data)[:1], pa.table(data)[1:]]),
    "Arrow arrays": lambda data: {name: pa.array(values) for name, values in data.items()},
    "Arrow batch": pa.record_batch,
}
# These turn whole numbers with gaps into floats, which blurs the largest.
LOSSY_FORMS = {
    "pandas": pd.DataFrame,
    "nullable pandas": lambda data: pd.DataFrame(data).convert_dtypes(),
    "pandas with an index": lambda data: pd.DataFrame(data, index=[7, 7, 2, 0]),
}


@pytest.mark.parametrize("form", FORMS | LOSSY_FORMS)
def test_every_form_gives_the_same_columns(form):
    table = as_table((FORMS | LOSSY_FORMS)[form](COLUMNS))
    assert table.to_dict() == COLUMNS
    kinds = [table.series(name).column.kind for name in table.names]
    assert kinds == [name.replace("whole", "number") for name in COLUMNS]
    assert table.series("category").column.categories == ("", "Red", "red ")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_answers(form):
    for seed in range(25):
        model = random_model(seed)
        data = random_rows(model, 60, seed)
        assert rc.rule_id(model, FORMS[form](data)).tolist() == rc.rule_id(model, data).tolist()


@pytest.mark.parametrize("form", FORMS)
def test_a_column_of_gaps_alone_fits_any_kind(form):
    for seed in range(10):
        model = random_model(seed)
        gaps = {column.name: [None, None] for column in model.schema.columns}
        assert rc.rule_id(model, FORMS[form](gaps)).tolist() == rc.rule_id(model, gaps).tolist()


@pytest.mark.parametrize("gap", [None, math.nan, np.float32("nan"), pd.NA, pd.NaT, Decimal("NaN")])
@pytest.mark.parametrize("name", COLUMNS)
def test_every_spelling_of_missing(name, gap):
    value = COLUMNS[name][0]
    assert as_series("x", [gap, value]).to_list() == [None, value]


@pytest.mark.parametrize(
    "values",
    [
        pd.Categorical(["L", None, "S"], ["S", "M", "L"], ordered=True),
        pl.Series(["L", None, "S"], dtype=pl.Enum(["S", "M", "L"])),
        pa.DictionaryArray.from_arrays([2, None, 0], ["S", "M", "L"], ordered=True),
    ],
)
def test_ordered_categories_keep_their_order(values):
    series = as_series("size", values)
    assert series.column == Column("size", "ordered", ("S", "M", "L"))
    assert series.to_list() == ["L", None, "S"]


@pytest.mark.parametrize(
    "values",
    [
        pd.Series(["b", None, "a"], dtype=pd.CategoricalDtype(["b", "unused", "a"])),
        pl.Series(["b", None, "a"], dtype=pl.Categorical),
        pa.array(["b", None, "a"]).dictionary_encode(),
    ],
)
def test_plain_categories_are_values_and_not_codes(values):
    series = as_series("x", values)
    assert (series.column.kind, series.to_list()) == ("category", ["b", None, "a"])


NOON = datetime(2024, 6, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.array([0.1], dtype=np.float32), [float(np.float32(0.1))]),
        (pl.Series([0.1], dtype=pl.Float32), [float(np.float32(0.1))]),
        ([Decimal("0.3"), 1, np.float16(0.5)], [0.3, 1.0, 0.5]),
        (pa.array([Decimal("0.3"), None]), [0.3, None]),
        ([2**70], [2.0**70]),
        (np.array(["a", "b "]), ["a", "b "]),
        (np.array(["2024-01-02", "NaT"], dtype="datetime64[D]"), [date(2024, 1, 2), None]),
        (np.array([-1], dtype="datetime64[ns]"), [datetime(1969, 12, 31, 23, 59, 59, 999_999)]),
        ([NOON.astimezone(timezone(timedelta(hours=-7)))], [NOON]),
        (pd.Series([NOON]).dt.tz_convert("Asia/Tokyo"), [NOON]),
        (pl.Series([NOON]).dt.convert_time_zone("Asia/Tokyo"), [NOON]),
        (np.ma.masked_equal([1, 2], 2), [1, None]),
    ],
)
def test_values_are_read_exactly(values, expected):
    assert as_series("x", values).to_list() == expected


def test_arrays_have_numbered_or_their_own_names():
    expected = {"x0": [1, 3], "x1": [2, 4]}
    named = np.array([(1, 2), (3, 4)], dtype=[("x0", int), ("x1", float)])
    for data in (np.array([[1, 2], [3, 4]]), [[1, 2], [3, 4]], [(1, 2), (3, 4)], named):
        assert as_table(data).to_dict() == expected


def test_names_become_text_and_absent_keys_are_missing():
    assert as_table(pd.DataFrame({7: [1]})).to_dict() == {"7": [1]}
    assert as_table([{"a": 1}, {"b": "x"}]).to_dict() == {"a": [1, None], "b": [None, "x"]}


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (None, "Cannot read a NoneType"),
        (pd.Series([1]), "Cannot read a Series"),
        ({"a": 1}, r"'a' is a single value.*\[row\]"),
        ({"a": "text"}, "'a' is a single value"),
        ({"a": [1], "b": [1, 2]}, "'a' has 1, 'b' has 2"),
        ({"a": {1, 2}}, "'a' must be a list"),
        ({"a": np.zeros((2, 2))}, "'a' must be one column"),
        ({1: [0], "1": [0]}, "Two columns are named '1'"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "Two columns are named 'a'"),
        (np.zeros(3), "reshape"),
        ([[1, 2], [3]], "equally long"),
        ({"a": [1, None, "two"]}, r"'a' mixes types, such as 1 \(row 1\) and 'two' \(row 3\)"),
        ({"a": [True, 2]}, "'a' mixes types"),
        ({"a": [b"x"]}, "'a' holds values of type bytes"),
        ({"a": [[1], [2]]}, "'a' holds values of type list"),
        ({"a": np.array([1j])}, "type complex"),
        (pd.DataFrame({"a": pd.to_timedelta([1], "D")}), "type timedelta64"),
        (pl.DataFrame({"a": [[1], [2]]}), "type list"),
        ({"a": [10**400]}, "too large"),
        ({"a": [NOON, datetime(2024, 1, 1)]}, "Give a zone to all or to none"),
        ({"a": np.array(["12000-01-01"], dtype="datetime64[D]")}, "outside the years"),
    ],
)
def test_bad_input_is_refused_with_its_cause(data, words):
    with pytest.raises(rc.RulecraftError, match=words):
        as_table(data).to_dict()


def test_a_long_column_of_shared_objects_reads_as_a_list_does():
    texts = np.array(["b", "a", None, float("nan"), "".join(["a"] * 1), "c"], dtype=object)
    column = texts[np.random.default_rng(0).integers(len(texts), size=30_000)]
    assert as_table({"x": column[::2]})["x"] == as_table({"x": column[::2].tolist()})["x"]
    column[20_000] = 5
    with pytest.raises(rc.RulecraftError, match=r"5 \(row 20001\)"):
        as_table({"x": column})["x"]
