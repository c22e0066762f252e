"""The target and weights of a table: the sums that a query takes of them, and what those mean.

Every sum is of integers, so it is the same in whatever order an engine adds the rows.
"""

from collections.abc import Sequence

import numpy as np
from attrs import frozen

from rulecraft.database.learn.relations import Field, table_changed
from rulecraft.exporters.sql.spelling import condition_sql
from rulecraft.learn.summaries import Summary
from rulecraft.model.conditions import Among
from rulecraft.model.schema import Column, Label
from rulecraft.support.arrays import NO_FLOATS, Array

# The measures of a group of rows. Classes have the first two. For numbers, the rest are the least
# and greatest target, then the sums of its offsets from a centre and of their squares.
ROWS, WEIGHT, LOW, HIGH, FIRST, SECOND, RAW_FIRST, RAW_SECOND = range(8)
# One bit short of a BIGINT's, which leaves room for rounding each term.
_SUM_BITS = 62


@frozen(eq=False)
class Scales:
    """For each node with a numeric target, a centre and bounds on what is summed."""

    centres: Array
    lows: Array
    highs: Array
    rows: Array
    weights: Array

    def take(self, nodes: Array) -> Scales:
        parts = self.centres, self.lows, self.highs, self.rows, self.weights
        return Scales(*(each[nodes] for each in parts))

    @property
    def per_span(self) -> Array:
        return np.asarray(np.ldexp(1.0, -np.maximum(np.frexp(self.highs - self.lows)[1], -1000)))


def _headroom(counts: Array) -> Array:
    """The power of two that scales a sum of this many terms, each within 1, to fill a BIGINT."""
    return np.asarray(np.ldexp(1.0, _SUM_BITS - np.frexp(counts)[1]))


@frozen(eq=False)
class Response:
    """`classes` is empty for numbers. Weights are rounded up to multiples of `spacing`."""

    target: Field
    classes: tuple[Label, ...]
    weights: Field | None
    spacing: float

    @property
    def n_labels(self) -> int:
        return len(self.classes) or 1

    def inputs(self) -> dict[str, str]:
        """What `terms` needs of a row, by name."""
        inputs = {"label": self._label()}
        if not self.classes:
            inputs["y"] = self.target.number
        if self.weights:
            spacing = self.target.engine.dialect.double(self.spacing)
            inputs["units"] = f"ceil({self.weights.number} / {spacing})"
        return inputs

    def _label(self) -> str:
        column = Column(self.target.name, "category", self.classes)
        among = (Among(column.name, frozenset([c]), False) for c in self.classes[1:])
        tests = (condition_sql(each, column, self.target.engine.dialect) for each in among)
        whens = " ".join(f"WHEN {test} THEN {code}" for code, test in enumerate(tests, start=1))
        return f"CASE {whens} ELSE 0 END" if whens else "0"

    def terms(self, scales: Scales | None) -> dict[str, str]:
        """What each row adds to the sums, by name, given its `inputs` and its node's `slot`."""
        whole = {"units": "units"} if self.weights else {}
        if scales is not None:

            def own(numbers: Array) -> str:
                return self.target.engine.pick(numbers.tolist(), "slot")

            offset = f"((y - {own(scales.centres)}) * {own(scales.per_span)})"
            # Only a changed table is clipped. It is then reported as one, not as an overflow.
            offset = f"least(greatest({offset}, -1), 1)"
            shares = {"raw": own(_headroom(scales.rows))}
            if self.weights:
                shares["weighted"] = f"units * {own(_headroom(scales.weights / self.spacing))}"
            for name, share in shares.items():
                whole[f"{name}_first"] = f"{share} * {offset}"
                whole[f"{name}_second"] = f"{share} * {offset} * {offset}"
        terms = {name: f"CAST({term} AS BIGINT)" for name, term in whole.items()}
        return terms if self.classes else {"y": "y", **terms}

    def aggregates(self) -> list[str]:
        """The measures, in order, without those that lack of weights would make a repeat."""
        sums = ["raw_first", "raw_second"]
        sums = ["weighted_first", "weighted_second", *sums] if self.weights else sums
        numeric = ["min(y)", "max(y)", *(f"sum({name})" for name in sums)]
        weight = ["sum(units)"] if self.weights else []
        return ["count(*)", *weight, *([] if self.classes else numeric)]

    def measures(self, answers: Array, slots: Array, scales: Scales | None) -> Array:
        """The `aggregates` of some groups in their true units: [group, measure]."""
        if self.weights:
            found = answers.copy()
            found[:, WEIGHT] *= self.spacing
        else:
            found = answers[:, [0, 0] if self.classes else [0, 0, 1, 2, 3, 4, 3, 4]]
        if scales is not None:
            own = scales.take(slots)
            if (found[:, LOW] < own.lows).any() or (found[:, HIGH] > own.highs).any():
                raise table_changed()
            unit, per_span = self.spacing if self.weights else 1.0, own.per_span[:, None]
            found[:, FIRST:RAW_FIRST] /= _headroom(own.weights / unit)[:, None]
            found[:, FIRST:RAW_FIRST] *= unit
            found[:, RAW_FIRST:] /= _headroom(own.rows)[:, None]
            found[:, FIRST:] /= per_span
            found[:, [SECOND, RAW_SECOND]] /= per_span
        return found


@frozen(eq=False)
class Totals:
    """The summary of some nodes and, for a numeric target, the scales for measuring them."""

    summary: Summary
    scales: Scales | None

    def take(self, nodes: Array) -> Totals:
        return Totals(self.summary.take(nodes), self.scales and self.scales.take(nodes))


def class_totals(nodes: Array, labels: Array, measures: Array, shape: Sequence[int]) -> Totals:
    """The totals of groups that each have a node and a class. `shape` counts both."""
    cells, size = nodes * shape[1] + labels, shape[0] * shape[1]
    sums = np.array([np.bincount(cells, each, size) for each in measures.T], dtype=np.float64)
    raw, weighted = sums.reshape(2, *shape)
    return Totals(Summary(weighted, NO_FLOATS, raw), None)


def pooled(nodes: Array, measures: Array, n_nodes: int) -> Array:
    """The measures of each node's groups taken together, for a numeric target."""
    sums = np.column_stack([np.bincount(nodes, each, n_nodes) for each in measures.T]).astype(float)
    sums[:, LOW], sums[:, HIGH] = np.inf, -np.inf
    np.minimum.at(sums[:, LOW], nodes, measures[:, LOW])
    np.maximum.at(sums[:, HIGH], nodes, measures[:, HIGH])
    sums[sums[:, ROWS] == 0] = 0.0
    return sums


def numeric_totals(sums: Array, centres: Array) -> Totals:
    """The totals of nodes whose `pooled` measures were taken from these centres."""
    rows, weights, lows, highs = sums[:, :FIRST].T

    def moments(size: Array, first: int) -> tuple[Array, Array]:
        offset, square = sums[:, first : first + 2].T / np.where(size > 0, size, 1.0)
        # Rounding must neither make a constant target vary, nor the reverse.
        variance = np.where(lows < highs, np.maximum(square - offset**2, 1e-16 * square), 0.0)
        return np.clip(centres + offset, lows, highs), variance

    means, variances = moments(weights, FIRST)
    tallies = np.column_stack([weights, np.zeros(len(sums)), weights * variances])
    raw = np.column_stack([rows, *moments(rows, RAW_FIRST)])
    return Totals(Summary(tallies, means, raw), Scales(means, lows, highs, rows, weights))
