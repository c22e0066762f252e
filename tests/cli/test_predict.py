"""The predict command."""

import csv
import io
import json
import subprocess
import sys
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import rulecraft as rc
from rulecraft.cli import scoring
from rulecraft.cli.app import build_app
from rulecraft.data.files import delimited, parquet, reading, records
from tests.random_models import random_forest, random_rows, random_tree

STUMP = {"x": [1, 2, 8, 9, None], "y": list("aabbb")}


def grow(data, **options):
    return rc.fit(data, "y", search="greedy", prune=None, **options)


@pytest.fixture
def score(tmp_path):
    """Run the command on a model and on text or an Arrow table, and parse what it prints."""

    def score(model, data, *options):
        rc.save(model, tmp_path / "model.json")
        if isinstance(data, str):
            (tmp_path / "data").write_bytes(data.encode())
        else:
            pq.write_table(data, tmp_path / "data", row_group_size=11)
        arguments = ["predict", tmp_path / "model.json", tmp_path / "data", *options]
        app = build_app("predict")
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return list(csv.reader(io.StringIO(result.stdout_bytes.decode(), newline="")))

    return score


@pytest.fixture(params=["one batch", "small batches"])
def batching(request, monkeypatch):
    if request.param != "one batch":
        monkeypatch.setattr(reading, "BATCH_BYTES", 10)
        monkeypatch.setattr(delimited, "PART_BYTES", 8)
        monkeypatch.setattr(records, "PART_ROWS", 2)
        monkeypatch.setattr(parquet, "BATCH_ROWS", 7)
        monkeypatch.setattr(scoring, "_CELLS_AT_ONCE", 5)


def test_columns_are_kept_as_written(score, batching):
    text = 'id,X,note\n007, 1.50 ,"a\n""b"",\nc"\n8,NA,5" nail\n9,9,"d\r\ne"\n' + "1,1,z\n" * 9
    header, *body = csv.reader(io.StringIO(text, newline=""))
    assert score(grow(STUMP), text, "--keep-all") == [
        [*header, "prediction"],
        *([*row, label] for row, label in zip(body, "abb" + "a" * 9, strict=True)),
    ]
    assert score(grow(STUMP), text, "--keep", "x,id")[0] == ["X", "id", "prediction"]


def test_parquet_columns_are_kept_as_text(score, batching):
    data = pa.table({"x": [1.5, None] * 6, "on": [date(2024, 2, 1)] * 12, "tags": [[1, 2]] * 12})
    assert (
        score(grow(STUMP), data, "--keep-all")[1:]
        == [["1.5", "2024-02-01", "[1, 2]", "a"], ["", "2024-02-01", "[1, 2]", "b"]] * 6
    )


def test_the_whole_file_settles_the_order_of_dates(score, batching):
    tree = grow({"on": [date(2024, 1, 20), date(2024, 1, 30)], "y": ["early", "late"]})
    text = "on,k\n" + "01/02/2024,k\n" * 10
    assert score(tree, text + "13/01/2024,k\n")[1:] == [["late"]] * 10 + [["early"]]
    assert score(tree, text, "--month-first")[1:] == [["early"]] * 10
    with pytest.raises(rc.RulecraftError, match="--day-first"):
        score(tree, text)


def test_a_batch_never_changes_a_type(score, batching):
    tree = grow({"x": ["1", "01", "k"], "y": list("abc")})
    found = score(tree, "x,k\n" + "1,k\n" * 9 + "01,k\n" * 9 + "K,k\n")
    assert "".join(label for (label,) in found[1:]) == "a" * 9 + "b" * 9 + "c"


@pytest.mark.filterwarnings("ignore::rulecraft.errors.RulecraftWarning")
def test_each_row_gets_an_answer(score, batching):
    assert score(grow(STUMP), "x,k\n1,k\n,\n\n1,k\n")[1:] == [["a"], ["b"], ["a"]]
    assert score(grow(STUMP), "x,k\n1,k\n,\n", "--empty-rows", "skip")[1:] == [["a"]]
    assert score(grow(STUMP), "x\n1\n\n1\n")[1:] == [["a"], ["b"], ["a"]]
    assert score(grow(STUMP), '{"k": 1}\n{"k": 2}\n{"k": 3}\n{"k": 4}\n{"x": 1}')[4:] == [
        ["b"],
        ["a"],
    ]
    assert score(grow(STUMP), "x,k\n", "--rule-id") == [["prediction", "rule_id"]]
    assert score(grow({"x": [1], "y": ["only"]}), "k\n1\n2\n")[1:] == [["only"]] * 2


def test_an_error_names_the_line_and_leaves_the_output_as_it_was(score, batching, tmp_path):
    output = tmp_path / "out.csv"
    output.write_text("old")
    text = 'x,k\n1,"a\nb"\n' + "1,k\n" * 20
    for last, message in [("abc,k\n", "Line 24 .*'abc'"), ("1", "Line 24 .*cut off")]:
        with pytest.raises(rc.RulecraftError, match=message):
            score(grow(STUMP), text + last, "-o", output)
    assert output.read_text() == "old"
    score(grow(STUMP), text, "-o", output)
    assert output.read_text() == "prediction\n" + "a\n" * 21


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("make", [random_tree, random_forest])
def test_parquet_in_batches_gives_the_librarys_answers(score, monkeypatch, make, seed):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 7)
    model = make(seed)
    data = pa.table(random_rows(model, 40, seed))
    header, *body = score(model, data, "--rule-id", *["--probabilities"] * bool(model.classes))
    labels = [str(each) for each in rc.predict(model, data).tolist()]
    assert [row[0].removeprefix("'") for row in body] == [x.removeprefix("'") for x in labels]
    numbers = np.array([row[1:] for row in body], dtype=float)
    expected = [rc.predict_proba(model, data)] if model.classes else []
    assert np.array_equal(numbers, np.column_stack([*expected, rc.rule_id(model, data)]))
    assert len(header) == len(body[0])


def test_text_stays_text_and_numbers_keep_their_bits(score):
    tree = grow({"x": [1, 9], "y": ["=1+1", ""]})
    assert score(tree, "x,@k\n1,-2.5\n9,-A1\n", "--keep", "@k") == [
        ["'@k", "prediction"],
        ["-2.5", "'=1+1"],
        ["'-A1", ""],
    ]
    assert score(tree, "x\n9\n") == [["prediction"], [""]]
    tree = grow({"x": [1, 9], "y": [-0.1 - 0.2, -1e-300]})
    assert [float(cell) for (cell,) in score(tree, "x\n1\n9\n")[1:]] == [-0.1 - 0.2, -1e-300]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("k\n1\n", [], "'x', which the data lacks"),
        ("k\n", [], "'x', which the data lacks"),
        ("x,id\n1,1\n", ["--keep", "idd"], "Did you mean 'id'"),
        ("x,prediction\n1,1\n", ["--keep-all"], "own column 'prediction'"),
        ("x\n1\n", ["--probabilities"], "predicts numbers"),
    ],
)
def test_refusals(score, text, options, message):
    with pytest.raises(rc.RulecraftError, match=message):
        score(grow({"x": [1, 9], "y": [0.5, 1.5]}), text, *options)


def test_the_input_is_never_overwritten(score, tmp_path):
    with pytest.raises(rc.RulecraftError, match="also an input"):
        score(grow(STUMP), "x\n1\n", "-o", tmp_path / "data")


# A child starts with its parent's peak, so a small process stands between the test and the command.
PEAK = """if True:
    import json, resource, subprocess, sys
    subprocess.run([sys.executable, "-m", "rulecraft", *json.loads(sys.argv[1])], check=True)
    print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs the resource module")
@pytest.mark.parametrize("form", ["csv", "stdin", "parquet"])
def test_memory_stays_flat_on_ten_times_the_rows(tmp_path, form):
    model, data, output = tmp_path / "model.json", tmp_path / "data", tmp_path / "out.csv"
    rc.save(grow(STUMP), model)
    rc.predict(rc.load(model), STUMP)  # compiling would add to the first peak
    notes = [f"{i:0100}" for i in range(150_000)]

    def peak(repeats):
        if form == "parquet":
            part = pa.table({"x": np.arange(len(notes)), "note": notes})
            pq.write_table(pa.concat_tables([part] * repeats), data, row_group_size=len(notes))
        else:
            data.write_text("x,note\n" + "".join(f"1,{note}\n" for note in notes) * repeats)
        source = "-" if form == "stdin" else str(data)
        arguments = json.dumps(["predict", str(model), source, "-o", str(output), "--keep-all"])
        with data.open("rb") as file:
            used = int(subprocess.check_output([sys.executable, "-c", PEAK, arguments], stdin=file))
        assert output.read_bytes().count(b"\n") == len(notes) * repeats + 1
        data.unlink()
        output.unlink()
        return used

    assert peak(10) < 1.35 * peak(1)


def test_a_row_of_totals_is_not_scored(score, batching):
    text = "k,x,n\n" + "a,1,2\n" * 9
    for totals in "Total,9,", "Sum,,18":
        with pytest.raises(rc.RulecraftError, match=r"Line 11 .*total"):
            score(grow(STUMP), text + totals)
    assert score(grow(STUMP), text + "Total Wines,8,2")[-1] == ["b"]
