"""Implementations as people write them: some right, and some with a mistake that is easy to make.

Each comes with the options that a user would pass to `laws`, its role first.
"""

import math
from collections import Counter
from itertools import groupby

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import mutual_info_score


def shares(labels):
    return [count / len(labels) for count in Counter(labels).values()]


def bits(p):
    return -sum(each * math.log2(each) for each in p if each)


def entropy(labels):
    return bits(shares(labels))


def gini(labels):
    return 1 - sum(each**2 for each in shares(labels))


def groups(values, labels):
    found = {}
    for value, label in zip(values, labels, strict=True):
        found.setdefault(value, []).append(label)
    return list(found.values())


def gain(values, labels, of=entropy):
    return of(labels) - sum(len(g) / len(labels) * of(g) for g in groups(values, labels))


def gini_gain(values, labels):
    return gain(values, labels, gini)


def ratio(values, labels, over=entropy):
    return gain(values, labels) / over(values) if over(values) else 0.0


def counts_of(labels, dtype):
    return np.unique(labels, return_counts=True)[1].astype(dtype)


def narrow_entropy(labels):
    p = counts_of(labels, np.float32) / np.float32(len(labels))
    return float(-(p * np.log2(p)).sum())


def narrow_gain(values, labels):
    return np.float32(gain(values, labels, narrow_entropy))


def two_class_entropy(labels):
    p = sum(labels) / len(labels)
    return bits([p, 1 - p])


def table_gain(table):
    rows = table.sum(axis=1)
    return (
        stats.entropy(table.sum(axis=0), base=2)
        - rows @ stats.entropy(table.T, base=2) / rows.sum()
    )


def sorting_entropy(labels):
    labels.sort()
    return bits(len(list(run)) / len(labels) for _, run in groupby(labels))


def normalising_in_place(p):
    p *= 2
    return bits(p / p.sum())


def squares_in(dtype):
    def measure(labels):
        counts = counts_of(labels, dtype)
        return 1 - (counts * counts).sum() / len(labels) ** 2

    return measure


def pandas_gain(values, labels, **options):
    by_value = pd.Series(labels).groupby(pd.Series(values), **options)
    return entropy(labels) - sum(len(g) * entropy(g.tolist()) for _, g in by_value) / len(labels)


def mean_gain(values, labels, of):
    parts = groups(values, labels)
    return of(labels) - sum(map(of, parts)) / len(parts)


COUNTS, PROBABILITIES = {"takes": "counts"}, {"takes": "probabilities"}

RIGHT = {
    "a counter": ("entropy", entropy, {"text": True, "missing": True}),
    "bincount": ("entropy", lambda y: bits(np.bincount(y) / len(y)), {}),
    "quadratic": ("gini", lambda y: 1 - sum(y.count(x) for x in y) / len(y) ** 2, {}),
    "float32": ("entropy", narrow_entropy, {}),
    "two classes": ("entropy", two_class_entropy, {"max_classes": 2}),
    "scipy on counts": ("entropy", stats.entropy, COUNTS | {"base": math.e}),
    "scipy on probabilities": ("entropy", lambda p: stats.entropy(p, base=2), PROBABILITIES),
    "gini of two counts": (
        "gini",
        lambda c: 2 * c.prod() / c.sum() ** 2,
        COUNTS | {"max_classes": 2},
    ),
    "misclassification": ("impurity", lambda y: 1 - max(shares(y)), {}),
    "gain": ("gain", gain, {}),
    "float32 gain": ("gain", narrow_gain, {}),
    "scikit-learn": ("gain", mutual_info_score, {"base": math.e}),
    "gain of a table": ("gain", table_gain, COUNTS),
    "gini gain": ("gini_gain", gini_gain, {}),
    "gain ratio": ("gain_ratio", ratio, {"max_classes": 2}),
}

# With each, a law that it must break.
WRONG = {
    "nats": ("entropy", lambda y: entropy(y) * math.log(2), {}, "maximum at uniform"),
    "no minus": ("entropy", lambda y: -entropy(y), {}, "bounds"),
    "a guard": (
        "entropy",
        lambda y: -sum(p * math.log2(p + 1e-6) for p in shares(y)),
        {},
        "bounds",
    ),
    "rounded": ("entropy", lambda y: round(entropy(y), 4), {}, "definition"),
    "normalised": (
        "entropy",
        lambda y: entropy(y) / math.log2(max(len(set(y)), 2)),
        {},
        "chain rule",
    ),
    "only two classes": ("entropy", two_class_entropy, {}, "definition"),
    "rare classes": (
        "entropy",
        lambda y: bits(p for p in shares(y) if p > 1e-3),
        {},
        "large counts",
    ),
    "sorts its input": ("entropy", sorting_entropy, {}, "inputs stay as they were"),
    "scales its input": (
        "entropy",
        normalising_in_place,
        PROBABILITIES,
        "inputs stay as they were",
    ),
    "bytes": ("entropy", lambda y: bits(counts_of(y, np.uint8) / len(y)), {}, "large counts"),
    "16 bits": ("entropy", lambda y: bits(counts_of(y, np.uint16) / len(y)), {}, "large counts"),
    "32-bit squares": ("gini", squares_in(np.int32), {}, "large counts"),
    "32-bit counts": ("entropy", lambda c: bits(c / c.sum(dtype=np.int32)), COUNTS, "large counts"),
    "one letter": ("entropy", lambda y: entropy(np.array(y, "U1").tolist()), {}, "text labels"),
    "one case": ("entropy", lambda y: entropy([str(x).lower() for x in y]), {}, "text labels"),
    "no text": ("entropy", lambda y: bits(np.bincount(y) / len(y)), {"text": True}, "text labels"),
    "value_counts": (
        "entropy",
        lambda y: bits(pd.Series(y).value_counts(True)),
        {},
        "missing values",
    ),
    "log of zero": ("entropy", lambda p: -(p * np.log2(p)).sum(), PROBABILITIES, "empty classes"),
    "not normalised": ("entropy", bits, COUNTS, "bounds"),
    "half of gini": ("gini", lambda y: gini(y) / 2, {}, "maximum at uniform"),
    "entropy for gini": ("gini", entropy, {}, "bounds"),
    "error for gini": ("gini", lambda y: 1 - max(shares(y)), {}, "definition"),
    "unbiased gini": ("gini", lambda y: gini(y) * len(y) / max(len(y) - 1, 1), {}, "definition"),
    "unweighted gain": ("gain", lambda x, y: mean_gain(x, y, entropy), {}, "chain rule"),
    "groupby drops gaps": ("gain", pandas_gain, {}, "missing values"),
    "two branches": ("gain", lambda x, y: gain([v == x[0] for v in x], y), {}, "definition"),
    "unweighted gini gain": ("gini_gain", lambda x, y: mean_gain(x, y, gini), {}, "definition"),
    "swapped gini gain": ("gini_gain", lambda x, y: gini_gain(y, x), {}, "definition"),
    "gain for gini gain": ("gini_gain", gain, {}, "a perfect split gains G"),
    "over the labels": ("gain_ratio", lambda x, y: ratio(y, x), {}, "definition"),
    "over nats": ("gain_ratio", lambda x, y: ratio(x, y) / math.log(2), {}, "between 0 and 1"),
    "over zero": ("gain_ratio", lambda x, y: gain(x, y) / entropy(x), {}, "zero without a split"),
    "over the branches": (
        "gain_ratio",
        lambda x, y: ratio(x, y, lambda values: math.log2(len(set(values)))),
        {},
        "definition",
    ),
}
