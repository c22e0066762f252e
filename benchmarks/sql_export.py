"""rulecraft's SQL beside orbital's: the cost of exporting a forest, and of scoring with a tree.

Run `python -m benchmarks.sql_export`. orbital 0.6 needs scikit-learn below 1.10.
The targets: a twentieth of orbital's export time, no more bytes, and scoring within 1.2x.
"""

import argparse
import sqlite3
from functools import partial
from timeit import repeat

import duckdb
import orbital
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import rulecraft as rc
from benchmarks.tables import classification

DIALECTS = ("duckdb", "sqlite")


def make_rows(n_rows):
    numbers, labels = classification(n_rows)
    return pd.DataFrame(numbers).add_prefix("x"), labels


def orbital_query(estimator, dialect):
    types = {name: orbital.types.DoubleColumnType() for name in estimator.feature_names_in_}
    return orbital.export_sql("t", orbital.parse_pipeline(make_pipeline(estimator), types), dialect)


def our_query(estimator, dialect):
    """Like orbital's, the work starts from the fitted estimator and keeps no input column."""
    return rc.to_sql_query(rc.from_model(estimator), dialect, "t", keep=[])


def best(job, times):
    return min(repeat(job, number=1, repeat=times))


def compare_exports(forest, dialect, sizes_only):
    exports = [partial(export, forest, dialect) for export in (our_query, orbital_query)]
    ours, theirs = (len(export().encode()) for export in exports)
    leaves = sum(tree.get_n_leaves() for tree in forest)
    print(f"{type(forest).__name__}, {leaves:,} leaves, {dialect}")
    print(f"  bytes: {ours:,} against {theirs:,} ({ours / theirs:.2f}x)")
    if not sizes_only:
        model = rc.from_model(forest)
        alone = best(partial(rc.to_sql_query, model, dialect, "t", keep=[]), 3)
        ours, theirs = best(exports[0], 3), best(exports[1], 1)
        print(f"  seconds: {alone:.3f}, or {ours:.3f} with the import, against {theirs:.3f}")


def compare_scoring(tree, dialect, database):
    """Sums, on both sides, the outputs that orbital has: the prediction and any probabilities."""

    def seconds(query):
        names = [column[0] for column in database.execute(f"{query} LIMIT 0").description]
        sums = ", ".join(f'sum("{name}")' for name in names if name != "rule_id")
        return best(lambda: database.execute(f"SELECT {sums} FROM ({query})").fetchall(), 5)

    ours, theirs = (seconds(export(tree, dialect)) for export in (our_query, orbital_query))
    print(f"{type(tree).__name__}, {tree.get_n_leaves()} leaves, scored on {dialect}")
    print(f"  seconds: {ours:.3f} against {theirs:.3f} ({ours / theirs:.2f}x)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500_000, help="rows to score")
    parser.add_argument("--trees", type=int, default=50)
    parser.add_argument("--sizes-only", action="store_true", help="count bytes and time nothing")
    options = parser.parse_args()
    table, labels = make_rows(options.rows)
    training = table[:5_000], labels[:5_000]
    for kind in (RandomForestClassifier, RandomForestRegressor):
        forest = kind(options.trees, max_leaf_nodes=147, max_features="sqrt", random_state=0)
        forest.fit(*training)
        for dialect in DIALECTS:
            compare_exports(forest, dialect, options.sizes_only)
    if options.sizes_only:
        return
    databases = {"duckdb": duckdb.connect(), "sqlite": sqlite3.connect(":memory:")}
    databases["duckdb"].from_df(table).create("t")
    table.to_sql("t", databases["sqlite"], index=False)
    for kind in (DecisionTreeClassifier, DecisionTreeRegressor):
        tree = kind(max_depth=8, random_state=0).fit(*training)
        for dialect, database in databases.items():
            compare_scoring(tree, dialect, database)


if __name__ == "__main__":
    main()
