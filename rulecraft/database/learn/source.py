"""Training rows that stay in a database."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from attrs import evolve, frozen

from rulecraft.database.learn.levels import DatabaseLevel
from rulecraft.database.learn.relations import Field, Relation, row_hash, table_changed
from rulecraft.database.learn.response import Scales, Totals
from rulecraft.database.learn.scans import Scanner
from rulecraft.exporters.sql.spelling import quote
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
        rows, salts = self._told_apart
        hashed = row_hash(self._fields, str(seed % 2**31), *salts)
        for fold in range(count):
            yield (
                self._over(rows.where_remainder(hashed, count, f"<> {fold}")),
                self._over(rows.where_remainder(hashed, count, f"= {fold}")),
            )

    @cached_property
    def _told_apart(self) -> tuple[Relation, list[str]]:
        """The rows and, where many are alike, a column that numbers the copies of each.

        Copies would otherwise share a fold, and be held out only where training never saw them.
        """
        rows, hashed = self.scanner.rows, row_hash(self._fields)
        if rows.count_distinct([hashed], self.n_rows)[0] >= _LEAST_DISTINCT_SHARE * self.n_rows:
            return rows, []
        dialect, copy = rows.engine.dialect, "rulecraft_copy"
        names = ", ".join(dict.fromkeys(quote(field.name, dialect) for field in self._fields))
        number = f"row_number() OVER (PARTITION BY {hashed} ORDER BY {hashed}) AS {copy}"
        return evolve(rows, sql=f"(SELECT {names}, {number} FROM {rows.sql}) AS numbered"), [copy]

    @property
    def _fields(self) -> list[Field]:
        response = self.scanner.response
        weights = [response.weights] if response.weights else []
        return [*(each.field for each in self.scanner.features), response.target, *weights]

    def _over(self, rows: Relation) -> "DatabaseSource":
        return DatabaseSource(self.schema, evolve(self.scanner, rows=rows), self.bounds)
