"""An exporter from public names alone: a tree as a Polars expression, with null for missing."""

from pathlib import Path

import polars as pl

import rulecraft as rc


def meets(condition):
    x = pl.col(condition.column)
    match condition:
        case rc.Interval(above=above, at_most=at_most):
            test = x > above if at_most is None else x <= at_most
        case rc.Among(values=values):
            test = x.is_in(list(values))
        case rc.NotAmong(values=values):
            test = ~x.is_in(list(values))
        case rc.Missing() | rc.Present():
            test = pl.lit(not condition.missing)
    return pl.when(x.is_null()).then(condition.missing).otherwise(test)


def to_polars(tree):
    def on_split(split, children):
        branches = zip(rc.conditions(split.question), children, strict=True)
        return pl.coalesce(pl.when(meets(condition)).then(child) for condition, child in branches)

    return rc.fold(tree, lambda leaf: pl.lit(tree.prediction(leaf)), on_split)


credit = pl.read_csv(Path(__file__).with_name("credit.csv"))
tree = rc.fit(credit, "Status", max_leaves=16)
labels = credit.select(prediction=to_polars(tree))["prediction"]
assert labels.to_list() == rc.predict(tree, credit).tolist()
print(labels.value_counts(sort=True))
