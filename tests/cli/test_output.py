"""Where a result may go, and what reaches a terminal."""

import os
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import rulecraft as rc
from rulecraft.cli.app import build_app

COMMAND = [sys.executable, "-m", "rulecraft"]
GROWN = ["--target", "y", "--search", "greedy", "--prune", "none"]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs links and terminals")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text("x,y\n1,a\x1b[2J\n9,b\x9b\n", encoding="utf-8")
    rc.save(rc.fit("data.csv", "y", search="greedy", prune=None), "m.json")


def run(*arguments):
    return CliRunner().invoke(build_app(arguments[0]), arguments, catch_exceptions=False).stdout


@pytest.mark.parametrize(
    "line",
    [
        "predict m.json data.csv -o p.parquet",
        "predict m.json data.csv -o p.csv.gz",
        "predict m.json data.csv -o p.json",
        "rules m.json -o r.XLSX",
        "export m.json --to svg -o t.png",
        "diff m.json m.json data.csv --rows r.html",
    ],
)
def test_text_is_not_written_under_the_name_of_another_format(tmp_path, line):
    with pytest.raises(rc.RulecraftError, match="does not write"):
        run(*line.split())
    assert not (tmp_path / line.split()[-1]).exists()


@posix_only
def test_a_loop_of_links_is_refused(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(rc.RulecraftError, match="Cannot write 'loop'"):
        run("predict", "m.json", "data.csv", "-o", "loop")


def test_the_file_on_standard_input_is_not_overwritten(tmp_path):
    with (tmp_path / "data.csv").open("rb") as file:
        command = [*COMMAND, "predict", "m.json", "-", "-o", "data.csv"]
        result = subprocess.run(command, stdin=file, capture_output=True)
    assert b"also an input" in result.stderr
    assert (tmp_path / "data.csv").read_bytes().startswith(b"x,y")


@posix_only
@pytest.mark.parametrize(
    "line", ["predict m.json data.csv", "export m.json --to sql --dialect duckdb"]
)
def test_control_characters_do_not_reach_a_terminal(line):
    screen, terminal = os.openpty()
    subprocess.run([*COMMAND, *line.split()], stdout=terminal, check=True)
    shown = os.read(screen, 10_000).decode()
    os.close(screen)
    os.close(terminal)
    assert "[2J" in shown
    assert {"\x1b", "\x9b"}.isdisjoint(shown)


def test_no_header_is_a_flag(tmp_path):
    (tmp_path / "bare.csv").write_text("4.5,a\n9.5,b\n")
    fit = ["fit", "bare.csv", *GROWN, "--target", "column 2"]
    with pytest.raises(rc.RulecraftError, match="--no-header"):
        run(*fit)
    assert "<= 7" in run(*fit, "--no-header")


def test_parquet_parts_of_different_types_give_the_tree_of_their_rows():
    pq.write_table(pa.table({"rate": [0, 0], "y": ["a", "a"]}), "a.parquet")
    pq.write_table(pa.table({"rate": [0.1, 0.4], "y": ["a", "b"]}), "b.parquet")
    run("fit", "*.parquet", *GROWN, "-o", "parts.json")
    assert "".join(rc.predict(rc.load("parts.json"), {"rate": [0, 0.1, 0.4]})) == "aab"
    with pytest.raises(rc.RulecraftError, match="--missing is for one file"):
        run("fit", "*.parquet", *GROWN, "--missing", "-9")
    pq.write_table(pa.table({"y": ["a"]}), "c.parquet")
    with pytest.warns(rc.RulecraftWarning, match="Not every file has column 'rate'"):
        run("fit", "*.parquet", *GROWN)
