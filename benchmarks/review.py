"""Seconds that each review function takes on each kind of model. The target is under one each.

Run `python -m benchmarks.review`.
"""

import argparse
import warnings
from collections import defaultdict
from time import perf_counter, process_time
from timeit import repeat

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier

import rulecraft as rc
from rulecraft.model.conditions import Interval
from rulecraft.model.paths import paths
from rulecraft.support.listings import Listing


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


def tree_changes(tree):
    rule, cut = next(
        (rule, each)
        for rule in paths(tree)
        for each in rule.conditions
        if isinstance(each, Interval) and each.at_most is not None
    )
    move = rc.MoveThreshold(rule.id, cut.column, cut.at_most - 1e-3, old=cut.at_most)
    return move, rc.ForceSplit(tree.rule_ids[-1], "x15")


def jobs(model, data, reference):
    other = rc.set_cutoff(model, probability=0.3)
    common = {
        "rules": lambda: str(rc.rules(model, data)),
        "rules, with a reference": lambda: str(rc.rules(model, data, reference=reference)),
        "explain": lambda: str(rc.explain(model, data, 0)),
        "evaluate": lambda: str(rc.evaluate(model, data)),
        "set_cutoff": lambda: rc.set_cutoff(model, data, share=0.05),
        "reasons": lambda: rc.reasons(model, data),
        "diff": lambda: str(rc.diff(model, other, data)),
        "importances": lambda: str(rc.importances(model, data)),
        "report": lambda: rc.report(model, data),
    }
    if isinstance(model, rc.Forest):
        return common
    changes = tree_changes(model) if isinstance(model, rc.Tree) else [rc.AddRule("x15 > 0")]
    return common | {
        "to_svg": lambda: rc.to_svg(model),
        "edit": lambda: rc.edit(model, data, *changes),
        "refit": lambda: rc.refit(model, data),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    options = parser.parse_args()
    warnings.simplefilter("ignore", rc.RulecraftWarning)
    old, new = make_rows(options.rows, 0), make_rows(options.rows, 1)
    texts = dict.fromkeys(old.filter(regex="^c"), "category")
    booster = LGBMClassifier(verbose=-1).fit(old.drop(columns="y").astype(texts), old.y)
    models = {
        "Tree of 64 leaves": rc.fit(old, "y", max_leaves=64, search="greedy", prune=None),
        "Scorecard of 31 rules": rc.scorecard(old, "y", max_rules=31, prune=None),
        "LightGBM, 100 trees": rc.from_model(booster, target="y"),
    }
    timer, seconds = process_time if options.cpu else perf_counter, defaultdict(dict)
    for title, model in models.items():
        for name, job in jobs(model, new, old).items():
            seconds[name][title] = min(repeat(job, timer=timer, number=1, repeat=3))
    print(f"{options.rows:,} rows in a pandas frame, best of 3\n")
    rows = tuple((name, *map(times.get, models)) for name, times in seconds.items())
    print(Listing(("Function", *models), rows, dict.fromkeys(models, ".3f")).to_markdown())


if __name__ == "__main__":
    main()
