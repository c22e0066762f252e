"""Training rows that stay in a database."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise, starmap
from math import prod
from sys import float_info

import numpy as np
from attrs import evolve, frozen
from toolz import partition_all

from rulecraft.database.learn import levels
from rulecraft.database.learn.bins import ordered_features
from rulecraft.database.learn.levels import DatabaseLevel
from rulecraft.database.learn.relations import Field, Relation, row_hash, table_changed
from rulecraft.database.learn.response import Scales, Totals
from rulecraft.database.learn.scans import EVERY_ROW, Scanner
from rulecraft.exporters.sql.spelling import quote
from rulecraft.learn.cases import has_few_combinations, is_dense, later_spans, one_value
from rulecraft.learn.screening import FEW_ROWS
from rulecraft.learn.search.greedy import greedy_trees
from rulecraft.learn.split.constraints import Constraints
from rulecraft.learn.training import Training
from rulecraft.model.schema import Schema
from rulecraft.model.stats import Stats
from rulecraft.model.tree import Tree
from rulecraft.support.threads import Pool

_LEAST_DISTINCT_SHARE = 0.9
_CASE = "rulecraft_case"


@frozen(eq=False)
class DatabaseSource:
    """For a numeric target, `bounds` are scales of one node that are wide enough for all rows."""

    schema: Schema
    scanner: Scanner
    bounds: Scales | None
    heaviest: float
    groups: Field | None = None
    time: Field | None = None

    # Only sums come back from a database.
    copies_rows = weights_are_counts = False

    @cached_property
    def totals(self) -> Totals:
        """A node for each part of the rows."""
        count = len(self.scanner.parts)
        routes = list(map(str, range(count)))
        totals = self.scanner.totals(routes, count, self._bounds(count))
        # Measured again from the mean, a variance keeps all its digits.
        return self.scanner.totals(routes, count, totals.scales) if totals.scales else totals

    def _bounds(self, count: int) -> Scales | None:
        return self.bounds and self.bounds.take(np.zeros(count, dtype=np.intp))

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
        return self._leaf_stats([tree])[0]

    def _leaf_stats(self, trees: Sequence[Tree]) -> list[Sequence[Stats]]:
        """For a tree for each part of the rows."""
        ends = list(accumulate((tree.n_leaves for tree in trees), initial=0))
        centres = np.array([leaf.value[0] for tree in trees for leaf in tree.leaves])
        scales = (bounds := self._bounds(ends[-1])) and evolve(bounds, centres=centres)
        routes = list(map(self.scanner.route, trees, starmap(range, pairwise(ends)), strict=True))
        stats = self.scanner.totals(routes, ends[-1], scales).summary.stats()
        return [stats[start:stop] for start, stop in pairwise(ends)]

    def grow_together(
        self, training: Training, folds: Sequence[tuple[DatabaseSource, DatabaseSource]]
    ) -> tuple[Tree, list[tuple[Tree, Sequence[Stats]]]]:
        """The trees share each scan, as many at a time as the limit on sums is sure to allow."""
        rows = folds[0][0].scanner.rows if folds else self.scanner.rows
        kept = [EVERY_ROW, *(fold.scanner.parts[0] for fold, _ in folds)]
        totals = self._over(rows, *kept).totals
        filled = np.flatnonzero(totals.summary.rows).tolist()
        if filled[:1] != [0]:
            raise table_changed()
        most_cells = self.scanner.most_cells(np.array([self.n_rows]), training.max_leaves or 1)[0]
        trees: list[Tree] = []
        for group in partition_all(max(1, int(levels.MOST_CELLS // most_cells)), filled):
            scanner = self._over(rows, *(kept[i] for i in group)).scanner
            own = totals.take(np.array(group))
            roots = DatabaseLevel(scanner, self.schema, training.constraints, training.pool, own)
            trees += greedy_trees(training, roots)
        held_out = self._over(rows, *(folds[i - 1][1].scanner.parts[0] for i in filled[1:]))
        stats = held_out._leaf_stats(trees[1:]) if trees[1:] else []
        return trees[0], list(zip(trees[1:], stats, strict=True))

    def folds(self, count: int, seed: int) -> Iterator[tuple[DatabaseSource, DatabaseSource]]:
        """A hash of a row's values picks its fold, so nothing is written or remembered."""
        rows, pairs = self.scanner.rows, [(EVERY_ROW, EVERY_ROW)] * count
        if self.groups or not self.time:
            rows, salts = (rows, []) if self.groups else self._told_apart
            fields = [self.groups] if self.groups else [f.field for f in self.scanner.features]
            own = rows.remainder(row_hash(fields, str(seed % 2**31), *salts), count)
            pairs = [(f"{own} <> {fold}", f"{own} = {fold}") for fold in range(count)]
        if self.time:
            at, spans = self.time.number, self._spans(self.time, count)
            pairs = [
                (f"{kept} AND {at} <= {start}", f"{held} AND {at} > {start} AND {at} <= {end}")
                for (start, end), (kept, held) in zip(spans, pairs, strict=False)
            ]
        return ((self._over(rows, kept), self._over(rows, held)) for kept, held in pairs)

    def _spans(self, time: Field, count: int) -> Iterator[Iterator[str]]:
        rows = self.scanner.rows
        (binned,) = ordered_features(rows, [time], self.n_rows, 2 * count)
        if len(binned.highest) < 2:
            raise one_value("time", time.name)
        spans = later_spans([*binned.highest[:-1].tolist(), float_info.max], count)
        return (map(rows.engine.dialect.double, span) for span in spans)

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
        fields = [*(each.field for each in features), *outcome]
        names = ", ".join(dict.fromkeys(quote(each.name, rows.engine.dialect) for each in fields))
        numbered = f"(SELECT {names}, {number} AS {_CASE} FROM {rows.sql}) AS cases"
        return evolve(rows, sql=numbered), [_CASE]

    def _over(self, rows: Relation, *parts: str) -> DatabaseSource:
        return evolve(self, scanner=evolve(self.scanner, rows=rows, parts=parts))
