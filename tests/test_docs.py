"""The examples in the docs, the docstrings and examples/ run, and print what the docs say."""

import doctest
import io
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from importlib import import_module

import pytest

import rulecraft
from tests.tables import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"(?P<skip><!-- not run -->\s*)?^```(?P<language>python|sh)\n(?P<code>.*?)^```\n"
    r"(?:\s*^```(?:text|sql)\n(?P<output>.*?)^```)?",
    re.S | re.M,
)
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONIOENCODING": "utf-8"}


def run_shell(code):
    define = f'rulecraft() {{ "{sys.executable}" -m rulecraft "$@"; }}\n'
    done = subprocess.run(
        ["bash", "-ec", define + code], env=ENVIRONMENT, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_python(code, namespace):
    with redirect_stdout(io.StringIO()) as output:
        exec(code, namespace)
    return output.getvalue()


@pytest.mark.skipif(not shutil.which("bash"), reason="the examples are for bash")
@pytest.mark.filterwarnings("ignore::rulecraft.RulecraftWarning")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_a_page_prints_what_it_shows(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    namespace = {}
    for block in BLOCK.finditer(page.read_text("utf-8")):
        if not block["skip"]:
            code = block["code"]
            output = run_shell(code) if block["language"] == "sh" else run_python(code, namespace)
            assert block["output"] is None or output.splitlines() == block["output"].splitlines()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(
        r"\]\((?!http|#)([^)#\s]+)", re.sub("```.*?```", "", page.read_text("utf-8"), flags=re.S)
    )
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_reference_lists_every_public_name():
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in rulecraft.__all__ if not re.search(rf"`{name}[`(]", reference)] == []
    assert all(getattr(rulecraft, name).__doc__ for name in rulecraft.__all__)


def test_docstrings():
    names = [each.name for each in pkgutil.walk_packages(rulecraft.__path__, "rulecraft.")]
    results = [doctest.testmod(import_module(name)) for name in names if "__main__" not in name]
    assert sum(result.attempted for result in results) > 10
    assert sum(result.failed for result in results) == 0


@pytest.mark.parametrize(
    "script", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name
)
def test_an_example_runs(script, tmp_path):
    done = subprocess.run(
        [sys.executable, script], cwd=tmp_path, env=ENVIRONMENT, capture_output=True, check=True
    )
    printed = done.stdout.decode()
    assert printed
    if script.name == "catch_wrong_entropy.py":
        assert "broken: 6 of 12.\n\nentropy: bounds\n  with labels = [0]\n  got -1.44" in printed
        assert printed.endswith("every law holds.\n")
