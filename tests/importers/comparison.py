"""Tables to fit on, rows that are hard to match, and the comparison with the source library."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost

import rulecraft as rc
from rulecraft.model.nodes import Split, walk
from rulecraft.model.questions import Threshold

TEXT = ["Home", "Marital", "Records", "Job"]
NUMBERS = ["Seniority", "Time", "Age", "Expenses", "Income", "Assets", "Debt", "Amount", "Price"]

XGBOOST_KEEPS_CATEGORIES = tuple(map(int, xgboost.__version__.split(".")[:2])) >= (3, 1)


@cache
def _credit():
    table = pd.read_csv(Path(__file__).parents[2] / "examples" / "credit.csv").iloc[:1500]
    # Sevenths and negative values are not exact in float32, as whole numbers would be.
    return table.assign(**{name: (table[name] - 20) / 7 for name in NUMBERS})


def credit(task, text=None):
    """Features and a target. `text` is the dtype of the text columns; None leaves them out."""
    table = _credit()
    target = {
        "binary": table.Status,
        "multiclass": pd.qcut(table.Amount + table.Age, 3, labels=["c", "a", "b"]).astype(str),
        "regression": table.Price.abs()
        + 40 * (table.Status == "bad")
        + 30 * (table.Home == "rent"),
    }[task]
    if text is None:
        return table[NUMBERS], target
    order = [name for name in table if name != "Status"]
    return table[order].astype(dict.fromkeys(TEXT, text)), target


def hard_rows(model, table, *, gaps=True, unseen=False, most_edges=150, copies=30):
    """The real rows, then rows on and beside thresholds, with a gap, and with a new category."""
    random = np.random.default_rng(0)
    splits = (node for tree in model.trees for node in walk(tree.root) if isinstance(node, Split))
    edges = sorted(
        {(q.column, q.at_most) for s in splits if isinstance(q := s.question, Threshold)}
    )
    changes = [
        (name, value)
        for name, edge in (edges[i] for i in random.permutation(len(edges))[:most_edges])
        for value in (np.nextafter(edge, -np.inf), edge, np.nextafter(edge, np.inf))
        if abs(value) < 1e30
    ]
    changes += [(name, np.nan) for name in table if gaps and table[name].dtype != bool]
    changes += [(name, "never seen") for name in table if unseen and name in TEXT]
    picks = random.integers(len(table), size=len(changes) * copies)
    rows = table.iloc[[*picks, *range(len(table))]].reset_index(drop=True)
    columns = {name: rows[name].to_numpy(object, copy=True) for name in table}
    for i, (name, value) in enumerate(changes):
        columns[name][i * copies : (i + 1) * copies] = value
    kinds = {
        name: "category" if kind == "category" and unseen else kind
        for name, kind in table.dtypes.items()
    }
    return pd.DataFrame(columns).astype(kinds)


def assert_same_answers(model, estimator, rows, tolerance=1e-12):
    """Labels are equal, and scores agree to the tolerance."""
    if model.classes:
        assert rc.predict(model, rows).tolist() == estimator.predict(rows).tolist()
        ours, theirs = rc.predict_proba(model, rows), estimator.predict_proba(rows)
    else:
        ours, theirs = rc.predict(model, rows), estimator.predict(rows)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * np.abs(theirs).max())


def assert_same_leaves(model, rows, leaves):
    ids = rc.rule_id(model, rows)
    np.testing.assert_array_equal(ids, np.reshape(leaves, ids.shape))
