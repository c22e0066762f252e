"""Scorecards on the twelve tables of the quality benchmark, beside FIGS, ruleboost and LightGBM.

Run `python -m benchmarks.scorecards [--chart FILE.svg]` for skill, or with `--speed` for time.
It needs imodels, six and ruleboost, which between them ask for scikit-learn below 1.10 and an
older numba.
"""

import sys
import warnings
from functools import partial

import lightgbm
import numpy as np
import pandas as pd
from imodels import FIGSRegressor
from ruleboost import RuleBoostingClassifier, RuleBoostingRegressor

import rulecraft as rc
from benchmarks.quality import folds, one_hot, ours, scores, timed
from benchmarks.tables import classification
from benchmarks.timing import best_time, compare, heading

SIZES = (3, 7, 15, 31, 63)


card = partial(ours, rc.scorecard)


def filled(fold):
    """One-hot columns with the median in each gap, for peers that take nothing else."""
    x, new_x = one_hot(fold)
    return (each.fillna(x.median()).to_numpy() for each in (x, new_x))


def figs(size):
    def contend(fold):
        x, new_x = filled(fold)
        y = (
            pd.get_dummies(fold.y)[fold.classes].to_numpy(float)
            if fold.classes
            else fold.y.to_numpy(float)
        )
        model, seconds = timed(lambda: FIGSRegressor(max_rules=size, random_state=0).fit(x, y))
        values = model.predict(new_x)
        return values.clip(0, 1) if fold.classes else values, size, seconds

    return contend


def ruleboost(size):
    def contend(fold):
        x, new_x = (np.ascontiguousarray(each) for each in filled(fold))
        y = (fold.y == fold.classes[1]).to_numpy(int) if fold.classes else fold.y.to_numpy(float)
        model = (RuleBoostingClassifier if fold.classes else RuleBoostingRegressor)(
            size, max_depth=3
        )
        model, seconds = timed(lambda: model.fit(x, y))
        return (model.predict_proba if fold.classes else model.predict)(new_x), size, seconds

    return contend


def boosted(fold):
    """Early stopping on a fifth of the rows, and the better of 4 and 31 leaves a tree."""
    text = fold.x.select_dtypes(exclude="number").columns
    types = {name: pd.CategoricalDtype(fold.x[name].dropna().unique()) for name in text}
    x, new_x = fold.x.astype(types), fold.new_x.astype(types)
    held = np.random.RandomState(0).permutation(len(x)) % 5 == 0
    y = pd.factorize(fold.y, sort=True)[0] if fold.classes else fold.y.to_numpy()

    def fitted(leaves):
        kind = lightgbm.LGBMClassifier if fold.classes else lightgbm.LGBMRegressor
        stop = [lightgbm.early_stopping(30, verbose=False)]
        model = kind(num_leaves=leaves, n_estimators=2_000, verbose=-1)
        return model.fit(x[~held], y[~held], eval_set=[(x[held], y[held])], callbacks=stop)

    def loss(model):
        return min(model.best_score_["valid_0"].values())

    model, seconds = timed(lambda: min(map(fitted, (4, 31)), key=loss))
    leaves = sum(tree["num_leaves"] for tree in model.booster_.dump_model()["tree_info"])
    return (model.predict_proba if fold.classes else model.predict)(new_x), leaves, seconds


def with_one_score(every):
    """ruleboost takes two classes at most."""
    return [fold for fold in every if len(fold.classes) <= 2]


def skill(every):
    nine = with_one_score(every)
    cards = [scores(card(max_rules=size), every).skill for size in SIZES]
    curves = {
        "rulecraft's scorecard": [each.mean() for each in cards],
        "rulecraft's tree": [scores(ours(max_leaves=k + 1), every).skill.mean() for k in SIZES],
        "FIGS": [scores(figs(size), every).skill.mean() for size in SIZES],
    }
    on_nine = {
        "scorecard, nine tables": [each[list({f.table for f in nine})].mean() for each in cards],
        "ruleboost, nine tables": [scores(ruleboost(size), nine).skill.mean() for size in SIZES],
    }
    print(f"{'Skill with at most':24}" + "".join(f"{size:8}" for size in SIZES) + " rules")
    for name, skills in (curves | on_nine).items():
        print(f"{name:24}" + "".join(f"{each:8.4f}" for each in skills))
    plain, booster = scores(card(), every), scores(boosted, every)
    print(f"With no options: {plain.skill.mean():.4f}, with {plain.leaves.mean():.0f} rules")
    print(f"LightGBM: {booster.skill.mean():.4f}, with {booster.leaves.median():,.0f} leaves")
    return curves, booster


def draw(curves, booster, path):
    from matplotlib import pyplot

    pyplot.rcParams |= {"svg.hashsalt": "rulecraft", "svg.fonttype": "none"}
    figure, axes = pyplot.subplots(figsize=(6.4, 3.6), layout="constrained")
    ceiling = f"LightGBM, {booster.leaves.median():,.0f} leaves"
    axes.axhline(booster.skill.mean(), color="0.4", linestyle="--", label=ceiling)
    for (name, skills), marker in zip(curves.items(), "os^", strict=True):
        axes.plot(SIZES, skills, marker=marker, label=name)
    axes.set(xscale="log", xlabel="Rules", ylabel="Held-out skill, mean of twelve tables")
    axes.set_xticks(SIZES, map(str, SIZES))
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def speed(every):
    firsts = every[::3]
    nine, given = with_one_score(firsts), card(max_rules=31, prune=None, shrinkage=15)

    def seconds(contend, some):
        scores(contend, [some[0], some[-1]])  # compile before timing
        return scores(contend, some).seconds.sum()

    heading("Scorecards")
    peers = {"FIGS": seconds(figs(31), nine), "ruleboost": seconds(ruleboost(31), nine)}
    compare("31 rules, size and ridge given", seconds(given, nine), peers)
    peers = {"LightGBM": seconds(boosted, firsts)}
    compare("31 rules, cross-validated", seconds(card(max_rules=31), firsts), peers, 1)
    x, y = classification(1_000_000)
    peers = {"LightGBM": best_time(lambda: lightgbm.LGBMClassifier(verbose=-1).fit(x, y))}
    compare("1,000,000 rows, against 100 rounds", best_time(lambda: rc.scorecard(x, y)), peers, 1)


def main():
    warnings.simplefilter("ignore")
    every = list(folds())
    if "--speed" in sys.argv:
        return speed(every)
    curves, booster = skill(every)
    if "--chart" in sys.argv:
        draw(curves, booster, sys.argv[sys.argv.index("--chart") + 1])
    return None


if __name__ == "__main__":
    main()
