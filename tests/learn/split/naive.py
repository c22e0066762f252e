"""A split search that tries everything, one row at a time: the reference for the fast one."""

import math
from collections import Counter
from itertools import combinations

from rulecraft.model.nodes import Split
from rulecraft.model.questions import branch_for


def cost(rows, criterion):
    """Weight times impurity of (label, weight) pairs."""
    total = math.fsum(weight for _, weight in rows)
    if criterion == "variance":
        mean = math.fsum(y * weight for y, weight in rows) / total
        return math.fsum(weight * (y - mean) ** 2 for y, weight in rows)
    counts = Counter()
    for label, weight in rows:
        counts[label] += weight
    shares = [count / total for count in counts.values()]
    if criterion == "entropy":
        return -total * sum(share * math.log2(share) for share in shares)
    gini = total * (1 - sum(share**2 for share in shares))
    # Gini breaks the ties between splits with equal errors.
    return gini if criterion == "gini" else total * (1 - max(shares)) + gini / 2**22


def divisions(values, multiway):
    """Each way to split on a column, as a branch number for each row, lowest threshold first."""
    present = sorted({value for value in values if value is not None})
    if not (present and isinstance(present[0], str)):
        for cut in present:
            for missing in (1, 0):
                yield [missing if value is None else int(value > cut) for value in values]
    elif multiway:
        yield [-1 if value is None else present.index(value) for value in values]
    else:
        levels = [*present, None]
        for size in range(1, len(levels)):
            for left in combinations(levels, size):
                yield [int(value in left) for value in values]


def best_split(columns, rows, criterion, multiway=False, least_weight=0):
    """The least cost of any split, its column and its branch for each row; or None."""
    best = None
    for name, values in columns.items():
        for branches in divisions(values, multiway):
            groups = [
                [row for row, branch in zip(rows, branches, strict=True) if branch == each]
                for each in set(branches)
            ]
            if len(groups) > 1 and all(
                sum(w for _, w in group) >= least_weight for group in groups
            ):
                total = sum(cost(group, criterion) for group in groups)
                if best is None or total < best[0] - 1e-12 * sum(weight for _, weight in rows):
                    best = total, name, branches
    return best


def nodes_with_rows(node, columns, indices):
    """Each node with the indices of the rows that reach it, and for a split, their branches."""
    if not isinstance(node, Split):
        yield node, indices, None
        return
    branches = [branch_for(node.question, columns[node.question.column][i]) for i in indices]
    yield node, indices, branches
    for branch, child in enumerate(node.children):
        inside = [i for i, each in zip(indices, branches, strict=True) if each == branch]
        yield from nodes_with_rows(child, columns, inside)
