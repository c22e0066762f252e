"""The functions that exported Python carries, each copied only into the modules that need it.

They may use only what IMPORTS lists, and must be formatted alike at 88 and at 100 columns.
"""

from math import exp

from rulecraft.model.arithmetic import EXP_LIMIT
from rulecraft.model.cells import READERS

IMPORTS = {
    "collections.abc": ("Mapping", "Sequence"),
    "datetime": ("date", "datetime", "timedelta"),
    "decimal": ("Decimal",),
    "math": ("exp", "isnan", "nan"),
    "numbers": ("Integral", "Real"),
    "operator": ("ne",),
    "typing": ("Any",),
}


def _add(*terms: float) -> float:
    """Add from left to right. How `sum` rounds depends on the version of Python."""
    total = terms[0]
    for term in terms[1:]:
        total += term
    return total


def _exp(power: float) -> float:
    return exp(min(max(power, -EXP_LIMIT), EXP_LIMIT))


HELPERS = (*READERS, _add, _exp)
