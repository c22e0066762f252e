import shlex
import sys
from pathlib import Path

import pytest

import rulecraft as rc
from rulecraft.cli.app import main
from tests.reasoning.models import LOANS, NUMBERS, PARITY, cut


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command beside some saved models, giving its status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    for name, model in {"m": LOANS, "n": NUMBERS, "p": PARITY, "a": cut(1), "b": cut(3)}.items():
        rc.save(model, f"{name}.json")
    Path("rows.csv").write_text("job,income\nnone,100\npart,\n")

    def run(line):
        monkeypatch.setattr(sys, "argv", ["rulecraft", *shlex.split(line)])
        monkeypatch.setattr("warnings.showwarning", None)
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("find m.json good --where job=none --where income=..200", 0, "No row with these traits"),
        ("find m.json good --where income= --where income=90..95", 1, "\n  income = 95"),
        ("find m.json good --expect some", 0, "This row gets good"),
        ("find n.json 12..18 --expect some", 1, "No row gets 12..18."),
        ("find n.json cheap", 2, "such as 100..200"),
        ("find m.json good --where job=non", 2, "Did you mean 'none'"),
        ("find p.json 2401 --seconds 0", 3, "--seconds 1"),
        ("region n.json 15..", 0, "x > 1"),
        ("region n.json 15.. --dialect duckdb", 0, '("x"::DOUBLE > 1 OR'),
        ("region n.json 15", 1, "no row"),
        ("counterfactual m.json good rows.csv --row 1 --fixed job", 0, "income: 100 → 201"),
        ("counterfactual m.json good rows.csv --row 2", 0, "income: missing → 200"),
        ("counterfactual m.json bad rows.csv --row 2", 0, "already"),
        ("counterfactual m.json good -v job=none -v income=3 --fixed income", 1, "No change"),
        ("counterfactual m.json good rows.csv", 2, "--row, from 1 to 2"),
        ("counterfactual m.json good", 2, "either DATA"),
        ("equivalent a.json a.json", 0, "the same prediction"),
        ("equivalent a.json b.json", 1, "gives high and the second low for\n  x = 3"),
        ("monotone m.json income", 0, "good never falls"),
        ("monotone m.json income --falling --label bad", 0, "bad never rises"),
        ("monotone m.json income --falling", 1, "income goes from 88 to 89"),
        ("export m.json --to sympy --plain", 0, 'Symbol("income", real=True)'),
    ],
)
def test_the_status_and_the_words(run, line, status, words):
    found, printed = run(line)
    assert (found, words in printed) == (status, True), printed
