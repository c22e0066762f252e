import math
import subprocess
import sys

import pytest

import rulecraft as rc
from tests.tables import BALLOONS, CREDIT, ROOT


def run(*arguments):
    command = [sys.executable, "-m", "rulecraft", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")


def test_fit_prints_the_tree_and_says_what_it_inferred(tmp_path):
    done = run("fit", CREDIT, "--target", "status", "-o", tmp_path / "m.json")
    tree = rc.fit(CREDIT, "Status")
    assert (done.stdout, rc.load(tmp_path / "m.json")) == (f"{tree}\n", tree)
    assert "classification of Status (bad, good) from 4,454 rows" in done.stderr
    assert "Categories: Home, Marital, Records, Job." in done.stderr


@pytest.mark.parametrize(
    ("flags", "learn", "options"),
    [
        (
            "--algorithm id3 --max-depth 2 --features Job,home",
            rc.id3,
            {"max_depth": 2, "features": ["Job", "Home"]},
        ),
        (
            "--trees 3 --max-features 0.5 --seed 4",
            rc.bag,
            {"n_trees": 3, "max_features": 0.5, "seed": 4},
        ),
        (
            "--costs bad:good=5 --monotone Income=1",
            rc.fit,
            {"costs": {"bad": 5}, "monotone": {"Income": 1}},
        ),
        (
            "--prune none --max-leaves 5 --categorical Time --weights Amount",
            rc.fit,
            {"prune": None, "max_leaves": 5, "categorical": "Time", "weights": "Amount"},
        ),
    ],
)
def test_options_reach_the_learner(tmp_path, flags, learn, options):
    run("fit", CREDIT, "-t", "Status", "-o", tmp_path / "m.json", *flags.split())
    assert rc.load(tmp_path / "m.json") == learn(CREDIT, "Status", **options)


def test_gains_and_sizes():
    gains = run("gains", BALLOONS, "-t", "inflated", "--base", "e")
    assert gains.stdout == f"{rc.gain_table(BALLOONS, 'inflated', math.e)}\n"
    sizes = run("sizes", BALLOONS, "-t", "inflated", "--max-leaves", "5")
    curve = rc.size_curve(BALLOONS, "inflated", max_leaves=5)
    assert sizes.stdout == f"{curve}\n".replace("max_leaves", "--max-leaves")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-t", "inflatd"], "Did you mean 'inflated'?"),
        (["-t", "inflated", "--trees", "5", "--algorithm", "id3"], "conflicts with --trees"),
        (["-t", "inflated", "--costs", "true"], "as in --costs bad=5"),
        (["-t", "inflated", "--max-leaves", "0"], "--max-leaves must be"),
        (["-t", "inflated", "-o", BALLOONS], "is also an input"),
    ],
)
def test_bad_input_is_one_line(flags, message):
    done = run("fit", BALLOONS, *flags)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
