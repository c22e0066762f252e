"""Training rows that stay in a database."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import repeat
from math import prod
from sys import float_info

import numpy as np
from attrs import evolve, frozen

from rulecraft.database.learn.bins import ordered_features
from rulecraft.database.learn.levels import DatabaseLevel
from rulecraft.database.learn.relations import Field, Relation, row_hash, table_changed
from rulecraft.database.learn.response import Scales, Totals
from rulecraft.database.learn.scans import Scanner
from rulecraft.exporters.sql.spelling import quote
from rulecraft.learn.cases import has_few_combinations, is_dense, later_spans, one_value
from rulecraft.learn.screening import FEW_ROWS
from rulecraft.learn.split.constraints import Constraints
from rulecraft.model.schema import Schema
from rulecraft.model.stats import Stats
from rulecraft.model.tree import Tree
from rulecraft.support.threads import Pool

_LEAST_DISTINCT_SHARE = 0.9


@frozen(eq=False)
class DatabaseSource:
    """For a numeric target, `bounds` are scales of one node that are wide enough for all rows."""

    schema: Schema
    scanner: Scanner
    bounds: Scales | None
    heaviest: float
    groups: Field | None = None
    time: Field | None = None

    # A connection answers one query at a time, and only sums come back from it.
    copies_rows = is_concurrent = weights_are_counts = False

    @cached_property
    def totals(self) -> Totals:
        totals = self.scanner.totals("0", 1, self.bounds)
        # Measured again from the mean, a variance keeps all its digits.
        return totals if totals.scales is None else self.scanner.totals("0", 1, totals.scales)

    @property
    def n_rows(self) -> int:
        return int(self.totals.summary.rows[0])

    @property
    def weight(self) -> float:
        return float(self.totals.summary.weights[0])

    def root(self, constraints: Constraints, pool: Pool) -> DatabaseLevel:
        if not self.n_rows:
            raise table_changed()
        return DatabaseLevel(self.scanner, self.schema, constraints, pool, self.totals)

    def leaf_stats(self, tree: Tree) -> Sequence[Stats]:
        scales = self.bounds and evolve(
            self.bounds.take(np.zeros(tree.n_leaves, dtype=np.intp)),
            centres=np.array([leaf.value[0] for leaf in tree.leaves]),
        )
        route = self.scanner.route(tree, range(tree.n_leaves))
        return self.scanner.totals(route, tree.n_leaves, scales).summary.stats()

    def folds(self, count: int, seed: int) -> Iterator[tuple["DatabaseSource", "DatabaseSource"]]:
        """A hash of a row's values picks its fold, so nothing is written or remembered."""
        if self.time is None:
            for kept, held_out in self._dealt(count, seed):
                yield self._over(kept), self._over(held_out)
            return
        rows, time = self.scanner.rows, self.time.number
        (binned,) = ordered_features(rows, [self.time], self.n_rows, 2 * count)
        if len(binned.highest) < 2:
            raise one_value("time", self.time.name)
        spans = later_spans([*binned.highest[:-1].tolist(), float_info.max], count)
        pairs = repeat((rows, rows)) if self.groups is None else self._dealt(count, seed)
        for span, (kept, held_out) in zip(spans, pairs, strict=False):
            start, end = map(rows.engine.dialect.double, span)
            later = held_out.where(f"{time} > {start} AND {time} <= {end}")
            yield self._over(kept.where(f"{time} <= {start}")), self._over(later)

    def _dealt(self, count: int, seed: int) -> Iterator[tuple[Relation, Relation]]:
        rows, salts = (self.scanner.rows, []) if self.groups else self._told_apart
        fields = [self.groups] if self.groups else [each.field for each in self.scanner.features]
        hashed = row_hash(fields, str(seed % 2**31), *salts)
        for fold in range(count):
            yield (
                rows.where_remainder(hashed, count, f"<> {fold}"),
                rows.where_remainder(hashed, count, f"= {fold}"),
            )

    @cached_property
    def _told_apart(self) -> tuple[Relation, list[str]]:
        """The rows and, where many are alike, a column that numbers those that are not copies.

        learn/cases.py says which those are.
        """
        rows, features, response = self.scanner.rows, self.scanner.features, self.scanner.response
        cell = row_hash([each.field for each in features])
        (n_cells,) = rows.count_distinct([cell], self.n_rows)
        if n_cells >= _LEAST_DISTINCT_SHARE * self.n_rows:
            return rows, []
        outcome = [each for each in (response.target, response.weights) if each]
        target, over = row_hash([response.target]), f"OVER (PARTITION BY {cell})"
        number = f"row_number() OVER (PARTITION BY {cell} ORDER BY {row_hash(outcome)})"
        combinations = prod(len(each.column.categories) or each.missing_bin for each in features)
        if not has_few_combinations(combinations):
            tests = [f"count(*) {over} >= {FEW_ROWS}"]
            if not is_dense(combinations, n_cells):
                tests.append(f"min({target}) {over} < max({target}) {over}")
            number = f"CASE WHEN {' AND '.join(tests)} THEN {number} ELSE 0 END"
        fields, case = [*(each.field for each in features), *outcome], "rulecraft_case"
        names = ", ".join(dict.fromkeys(quote(each.name, rows.engine.dialect) for each in fields))
        return evolve(rows, sql=f"(SELECT {names}, {number} AS {case} FROM {rows.sql}) AS cases"), [
            case
        ]

    def _over(self, rows: Relation) -> "DatabaseSource":
        return evolve(self, scanner=evolve(self.scanner, rows=rows))
