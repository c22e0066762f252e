"""What all the commands share: options, errors and ways to stop."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import typer

import rulecraft as rc
from rulecraft.cli.app import build_app

COMMAND = [sys.executable, "-m", "rulecraft"]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and pipes")


def run(*arguments, **options):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, encoding="utf-8", **options)


@pytest.fixture
def model(tmp_path):
    tree = rc.fit({"x": ["été", "hiver"], "y": ["a", "b"]}, "y", search="greedy", prune=None)
    rc.save(tree, tmp_path / "model.json")
    return tmp_path / "model.json"


def test_just_the_commands_that_read_data_have_the_file_options():
    commands = typer.main.get_command(build_app()).commands
    for name, command in commands.items():
        flags = [flag for each in command.params for flag in each.opts]
        reads_data = any("DATA" in (each.metavar or "") for each in command.params)
        assert ("--encoding" in flags) == reads_data, name
        assert len(flags) == len(set(flags)), name


def test_file_options_reach_the_reader(tmp_path):
    data = tmp_path / "data.csv"
    data.write_bytes("x,y\nété,a\nhiver,b\n".encode("cp1252"))
    fit = ["fit", data, "--target", "y", "--search", "greedy", "--prune", "none"]
    assert "--encoding" in run(*fit).stderr
    assert "été" in run(*fit, "--encoding", "cp1252").stdout


@pytest.mark.parametrize(
    "arguments",
    [["predcit"], ["predict"], ["predict", "a", "b", "--header-line", "x"], ["predict", "a", "b"]],
)
def test_an_error_is_one_line(arguments):
    result = run(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("Error: ")
    assert result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("arguments", "expected"), [([], "predict"), (["--version"], "rulecraft ")]
)
def test_help_and_version(arguments, expected):
    result = run(*arguments)
    assert (result.returncode, result.stderr) == (0, "")
    assert expected in result.stdout


@pytest.mark.parametrize("command", [[], ["export"], ["fit"]])
def test_help_shows_no_value_for_a_switch(command):
    shown = run(*command, "--help").stdout
    assert "--help" in shown
    assert "bool" not in shown.lower()


@posix_only
def test_a_closed_pipe_is_quiet(model):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(
        [*COMMAND, "predict", model, "-"],
        input=b"x\nhiver\n",
        stdout=writer,
        stderr=subprocess.PIPE,
    )
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_an_error(model):
    with Path("/dev/full").open("wb") as full:
        result = subprocess.run(
            [*COMMAND, "predict", model, "-"],
            input=b"x\nhiver\n",
            stdout=full,
            stderr=subprocess.PIPE,
        )
    assert (result.returncode, result.stderr.count(b"\n")) == (2, 1)


@posix_only
def test_ctrl_c_inside_a_query_is_quiet():
    script = """if True:
        import signal, sys, threading, os
        from rulecraft.cli import app, scoring
        from duckdb import connect

        def predict():
            connection = connect().execute("SET enable_progress_bar = false")
            signal.signal(signal.SIGINT, signal.default_int_handler)
            threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
            connection.execute("CREATE TABLE t AS SELECT sum(hash(i)) FROM range(1000000000) t(i)")

        scoring.predict, sys.argv[1:] = predict, ["predict"]
        app.main()"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (result.returncode, result.stderr) == (130, b"")


@posix_only
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stopping_is_quiet_and_leaves_no_files(model, tmp_path, stop):
    with subprocess.Popen(
        [*COMMAND, "predict", model, "-", "-o", tmp_path / "out.csv"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        # A test run in the background would pass on its own deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        while not list(tmp_path.glob("rulecraft-*/*")) and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(stop)
        assert (process.wait(30), process.stderr.read()) == (128 + stop, b"")
    assert list(tmp_path.iterdir()) == [model]
