import runpy
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import rulecraft as rc
from rulecraft.cli.app import build_app
from rulecraft.model.questions import Threshold
from rulecraft.model.schema import Column
from tests.exporters.models import stump

COLUMN, QUESTION = Column("x", "number"), Threshold("x", 0.1 + 0.2, 0)
TREE = stump(COLUMN, QUESTION)


@pytest.fixture
def export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(options, model=TREE):
        rc.save(model, "m.json")
        arguments = ["export", "m.json", *options.split()]
        result = CliRunner().invoke(build_app("export"), arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--to python", lambda: rc.to_python(TREE)),
        ("--to javascript --reasons 2", lambda: rc.to_javascript(TREE, reasons=2)),
        ("--to java --name a.B", lambda: rc.to_java(TREE, name="a.B")),
        (
            "--to c --answer rule_id --answer prediction",
            lambda: rc.to_c(TREE, outputs=["prediction", "rule_id"]),
        ),
        ("--to latex --answer rule_id", lambda: rc.to_latex(TREE, "rule_id")),
        ("--to dot", lambda: rc.to_dot(TREE)),
        ("--to svg", lambda: str(rc.to_svg(TREE))),
        ("--to dbt --dialect duckdb --keep id", lambda: rc.to_dbt(TREE, "duckdb", keep=["id"])),
        (
            "--to sql --dialect postgres --answer probability --label b",
            lambda: rc.to_sql(TREE, "postgres", "probability", label="b"),
        ),
        (
            "--to sql --dialect mysql --table t --view v --keep a --keep b --prefix p_",
            lambda: rc.to_sql_query(TREE, "mysql", "t", view="v", keep=["a", "b"], prefix="p_"),
        ),
    ],
)
def test_each_target_is_the_library_s_export(export, options, expected):
    assert export(options).rstrip("\n") == expected().rstrip("\n")


def test_a_java_class_is_named_after_its_file(export, tmp_path):
    export("--to java -o Credit.java")
    assert (tmp_path / "Credit.java").read_text() == rc.to_java(TREE, name="Credit")


def test_the_sympy_module_builds_the_exact_expression(export):
    assert export("--to sympy -o rule.py") == ""
    expression = runpy.run_path("rule.py")["expression"]
    assert expression == rc.to_sympy(TREE)
    assert [expression.subs("x", x) for x in (0.1 + 0.2, 0.3000000000000001)] == ["a", "b"]


@pytest.mark.parametrize(
    ("classes", "text"), [((10, 30), "30"), ((0.0, 1.0), "1"), ((False, True), "true")]
)
def test_a_label_is_read_as_the_classes_type(export, classes, text):
    tree = stump(COLUMN, QUESTION, classes)
    shown = export(f"--to latex --answer probability --label {text}", tree)
    assert shown == rc.to_latex(tree, "probability", classes[1]) + "\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--to pyton", "Did you mean 'python'"),
        ("--to python --dialect sqlite", "--dialect does not go with --to python"),
        ("--to sql", "Name the engine with --dialect: sqlite"),
        ("--to sql --dialect sqlite --view v", "It is for: sql with --table"),
        ("--to sql --dialect sqlite --table t --answer rule_id", "--answer does not go"),
        ("--to sympy --answer probabilty", "Unknown answer"),
        ("--to sympy --answer probability", "as in --label b"),
        ("--to sympy --answer probability --label c", "Unknown label 'c'"),
        ("--to sympy --label a", "only with --answer probability"),
        ("--to sympy --answer rule_id --answer prediction", "gives one --answer"),
        ("--to java -o credit-rules.java", "cannot name the Java class.* --name"),
        ("--to java --name a.B -o C.java", "in a file named B.java"),
        ("--to c --name 2nd", "cannot start a name in C"),
        ("--to python -o m.json", "also an input"),
    ],
)
def test_bad_options_are_named(export, options, message):
    with pytest.raises(rc.RulecraftError, match=message):
        export(options)


@pytest.mark.parametrize("options", ["python", "latex", "svg", "sql --dialect duckdb"])
def test_no_heavy_library_is_imported(tmp_path, options):
    rc.save(TREE, tmp_path / "m.json")
    command = [sys.executable, "-X", "importtime", "-m", "rulecraft", "export"]
    command += [tmp_path / "m.json", "--to", *options.split()]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "attrs" in imported
    assert not imported & {"numpy", "numba", "sympy", "duckdb"}
