"""Rows on which an exported scikit-learn tree gives another label than the tree itself.

Run `python -m benchmarks.export_trial`. It needs the `bench` extra, and fails if any of
rulecraft's exports differs on any row.
"""

import sys
from pathlib import Path

import duckdb
import m2cgen
import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import rulecraft as rc

CREDIT = Path(__file__).parents[1] / "examples" / "credit.csv"
ROWS_PER_GAP = 200


def credit():
    """The credit table with its text as ordinal codes, since m2cgen takes no pipeline."""
    table = pd.read_csv(CREDIT)
    labels = (table.pop("Status") == "bad").astype(int)
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].astype("category").cat.codes.replace(-1, np.nan)
    return table.astype(float), labels


def with_a_gap(table):
    """Complete rows, with each column missing in turn."""
    sample = table.dropna().sample(ROWS_PER_GAP, random_state=0)
    return pd.concat(sample.assign(**{name: np.nan}) for name in table)


def near_thresholds(estimator, table):
    """For each split, complete rows that reach it, set to its threshold and each next float."""
    complete, tree = table.dropna(), estimator.tree_
    reached = estimator.decision_path(complete).toarray().astype(bool)
    return pd.concat(
        complete[reached[:, node]].head(5).assign(**{table.columns[tree.feature[node]]: value})
        for node, cut in enumerate(tree.threshold)
        if tree.feature[node] >= 0 and np.isfinite(cut)
        for value in (np.nextafter(cut, -np.inf), cut, np.nextafter(cut, np.inf))
    )


def run_python(source, name):
    namespace = {}
    exec(source, namespace)
    return namespace[name]


def run_sql(query, column, rows):
    with duckdb.connect() as connection:
        connection.register("credit", rows)  # which reads NaN as NULL
        return connection.execute(query).df()[column].to_numpy()


def exporters(estimator, columns):
    """For each exporter, a function from rows to labels that runs its export."""
    model = rc.from_model(estimator)
    our_query = f"SELECT {rc.to_sql(model, 'duckdb')} AS label FROM credit"
    predict = run_python(rc.to_python(model), "predict")
    score = run_python(m2cgen.export_to_python(estimator), "score")
    exports = {
        "rulecraft, SQL": lambda rows: run_sql(our_query, "label", rows),
        "rulecraft, Python": lambda rows: [predict(row) for row in rows.to_dict("records")],
        "m2cgen, Python": lambda rows: [np.argmax(score(row)) for row in rows.to_numpy()],
    }
    try:
        import orbital
    except ImportError as error:
        print(f"orbital is left out. It needs scikit-learn below 1.10: {error}", file=sys.stderr)
        return exports
    types = {name: orbital.types.DoubleColumnType() for name in columns}
    query = orbital.export_sql("credit", orbital.parse_pipeline(make_pipeline(estimator), types))
    return exports | {"orbital, SQL": lambda rows: run_sql(query, "output_label", rows)}


def main():
    table, labels = credit()
    estimator = DecisionTreeClassifier(max_leaf_nodes=16, random_state=0).fit(table, labels)
    trials = {
        "real rows": table,
        "rows with a NULL": with_a_gap(table),
        "rows at a threshold": near_thresholds(estimator, table),
    }
    exports = exporters(estimator, table.columns)
    differing = pd.DataFrame(
        {
            f"{len(rows):,} {trial}": {
                name: int((estimator.predict(rows) != label(rows)).sum())
                for name, label in exports.items()
            }
            for trial, rows in trials.items()
        }
    )
    print("Labels that differ from those of a 16-leaf scikit-learn tree")
    print(differing.to_string())
    return int(differing.filter(like="rulecraft", axis=0).any(axis=None))


if __name__ == "__main__":
    sys.exit(main())
