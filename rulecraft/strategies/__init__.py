"""Hypothesis strategies for labels, tables and trees, and the laws that entropy code must keep."""

from importlib.util import find_spec

if find_spec("hypothesis") is None:
    raise ModuleNotFoundError(
        "rulecraft.strategies needs Hypothesis. Run: pip install 'rulecraft[strategies]'",
        name="hypothesis",
    )

from rulecraft.strategies.checking import BrokenLaw, Law
from rulecraft.strategies.information import check_laws, laws
from rulecraft.strategies.labels import label_vectors, partitions
from rulecraft.strategies.models import rows_for, scorecards, trees
from rulecraft.strategies.tabular import tables

__all__ = [
    "BrokenLaw",
    "Law",
    "check_laws",
    "label_vectors",
    "laws",
    "partitions",
    "rows_for",
    "scorecards",
    "tables",
    "trees",
]
