"""Seconds that each review function takes on a 64-leaf tree. The target is under one each.

Run `python -m benchmarks.review`.
"""

import argparse
from timeit import repeat

import numpy as np
import pandas as pd

import rulecraft as rc
from rulecraft.model.conditions import Interval
from rulecraft.model.paths import paths


def make_rows(n_rows, seed):
    """Sixteen number columns with gaps, four text columns, and a noisy label."""
    random = np.random.default_rng(seed)
    numbers, codes = random.normal(size=(n_rows, 16)), random.integers(12, size=(n_rows, 4))
    score = numbers[:, :8].sum(axis=1) + (codes % 3 - 1).sum(axis=1) + random.normal(size=n_rows)
    numbers[random.random(numbers.shape) < 0.02] = np.nan
    return pd.DataFrame(
        {f"x{i}": column for i, column in enumerate(numbers.T)}
        | {f"c{i}": [f"level {code}" for code in column] for i, column in enumerate(codes.T)}
        | {"y": np.where(score > 0, "good", "bad")}
    )


def jobs(tree, data):
    rule, cut = next(
        (rule, each)
        for rule in paths(tree)
        for each in rule.conditions
        if isinstance(each, Interval) and each.at_most is not None
    )
    changes = (
        rc.MoveThreshold(rule.id, cut.column, cut.at_most - 1e-3, old=cut.at_most),
        rc.ForceSplit(tree.rule_ids[-1], "x15"),
    )
    edited = rc.edit(tree, data, *changes)
    return {
        "rules": lambda: str(rc.rules(tree, data)),
        "explain": lambda: str(rc.explain(tree, data, 0)),
        "evaluate": lambda: str(rc.evaluate(tree, data)),
        "importances": lambda: str(rc.importances(tree, data)),
        "to_svg": lambda: rc.to_svg(tree),
        "to_dot": lambda: rc.to_dot(tree),
        "report": lambda: rc.report(tree, data),
        "edit": lambda: rc.edit(tree, data, *changes),
        "refit": lambda: rc.refit(tree, data),
        "diff": lambda: str(rc.diff(tree, edited, data)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    n_rows = parser.parse_args().rows
    tree = rc.fit(make_rows(n_rows, 0), "y", max_leaves=64, search="greedy", prune=None)
    print(f"{tree.n_leaves} leaves, {n_rows:,} rows in a pandas frame, best of 3\n")
    print("| Function | Seconds |\n|---|---:|")
    for name, job in jobs(tree, make_rows(n_rows, 1)).items():
        print(f"| `{name}` | {min(repeat(job, number=1, repeat=3)):.3f} |")


if __name__ == "__main__":
    main()
