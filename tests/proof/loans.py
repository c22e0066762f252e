"""A small tree for the tests to export and spoil."""

import rulecraft as rc
from rulecraft.model.questions import Groups, Threshold
from rulecraft.model.schema import Column, Schema
from rulecraft.model.stats import Counts, merged

COLUMNS = (
    Column("income", "number", has_missing=True),
    Column("home", "category", ("own", "parents", "rent")),
    Column("debt", "number", has_missing=True),
)


def _leaf(bad, good):
    stats = Counts((bad, good), (float(bad), float(good)))
    return rc.Leaf(stats, stats.estimate)


def _split(question, *children):
    stats = merged([child.stats for child in children])
    return rc.Split(question, children, stats, stats.estimate)


TREE = rc.Tree(
    _split(
        Threshold("income", 30.125, missing=0),
        _leaf(7, 1),
        _split(
            Groups("home", (("rent",), ("own", "parents")), missing=1, unseen=1),
            _split(Threshold("debt", 2.5, missing=1), _leaf(1, 3), _leaf(5, 3)),
            _split(Threshold("debt", 80.0, missing=0), _leaf(1, 15), _leaf(11, 5)),
        ),
    ),
    Schema(COLUMNS, "status", ("bad", "good")),
)
ROWS = [
    {"income": income, "home": home, "debt": debt}
    for income in (10.0, 30.125, 50.0, None)
    for home in ("rent", "boat", "own", None)
    for debt in (1.0, 90.0, None)
]


def written(path, text):
    path.write_text(text, encoding="utf-8")
    return path
