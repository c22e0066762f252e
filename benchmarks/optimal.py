"""At depth 3, how much of the gap in training errors from greedy to optimal does lookahead close?

Run `python -m benchmarks.optimal`. The optimum is pycontree's, and greedy is the best of our three
criteria. The tables are the numeric columns of the quality benchmark's, and scikit-learn's own.
"""

import time

import numpy as np
import pandas as pd
from pycontree import ConTree
from sklearn import datasets

import rulecraft as rc
from benchmarks.quality import folds
from benchmarks.timing import best_time

TIME_LIMIT = 60


def tables():
    for fold in list(folds())[::3]:
        x = fold.x.select_dtypes("number")
        y = fold.y if fold.classes else fold.y > fold.y.median()
        complete = x.notna().all(axis=1)
        yield fold.table, x[complete].to_numpy(float), pd.factorize(y[complete])[0]
    for name in ("breast_cancer", "digits"):
        yield name, *getattr(datasets, f"load_{name}")(return_X_y=True)


def measure(x, y):
    def errors(criterion, search):
        tree = rc.fit(x, y, criterion=criterion, search=search, max_depth=3, prune=None)
        return sum(leaf.stats.rows - max(leaf.stats.raw) for leaf in tree.leaves)

    start = time.perf_counter()
    solver = ConTree(max_depth=3, time_limit=TIME_LIMIT).fit(x, y)
    theirs = time.perf_counter() - start
    greedy = min(errors(criterion, "greedy") for criterion in ("entropy", "gini", "error"))
    ahead = errors("error", "lookahead")
    ours = best_time(lambda: errors("error", "lookahead"), patience=0.5)
    return greedy, ahead, int((solver.predict(x) != y).sum()), ours, theirs


def main():
    print(
        f"{'table':32}{'shape':>12}{'greedy':>8}{'ours':>7}{'best':>7}"
        f"{'closed':>8}{'ours, s':>9}{'theirs':>8}"
    )
    closed, shares = [], []
    for name, x, y in tables():
        greedy, ahead, best, ours, theirs = measure(x, y)
        proven = theirs < TIME_LIMIT
        share = (greedy - ahead) / (greedy - best) if greedy > best and proven else np.nan
        closed.append(share)
        shares += [ours / theirs] * (theirs > 1)
        print(
            f"{name:32}{x.shape!s:>12}{greedy:8}{ahead:7}{best:7}{share:8.0%}{ours:9.2f}{theirs:8.1f}"
            + ("" if proven else "  (stopped before its proof)"),
            flush=True,
        )
    print(
        f"Mean gap closed: {np.nanmean(closed):.0%}. Where pycontree needs over a second, our time"
    )
    print(f"is at most {max(shares):.1%} of its time, and {np.median(shares):.1%} at the median.")


if __name__ == "__main__":
    main()
