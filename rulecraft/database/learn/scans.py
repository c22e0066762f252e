"""The aggregate queries of learning. The SQL export of the tree so far sends each row to a node."""

from collections.abc import Mapping, Sequence

import numpy as np
from attrs import evolve, frozen

from rulecraft.database.connect.drivers import Record
from rulecraft.database.learn import response as sums
from rulecraft.database.learn.bins import BinnedColumn
from rulecraft.database.learn.engines import Texts
from rulecraft.database.learn.histograms import Histogram
from rulecraft.database.learn.relations import Relation, table_changed
from rulecraft.database.learn.response import Response, Scales, Totals
from rulecraft.exporters.sql.cases import Cases
from rulecraft.exporters.sql.layout import finish
from rulecraft.exporters.sql.spelling import Subject
from rulecraft.model.nodes import Leaf
from rulecraft.model.outputs import RuleId
from rulecraft.model.tree import Tree
from rulecraft.support.arrays import Array

EVERY_ROW = "TRUE"


@frozen(kw_only=True)
class _Slot(RuleId):
    slots: Mapping[int, int]

    def answer(self, tree: Tree, leaf: Leaf, rule: int) -> int:
        return self.slots[rule]


@frozen(eq=False)
class Scanner:
    """Sums some `parts` of the rows in one scan. Each part is a test, and they may overlap.

    Each has a *route*: the SQL for a row's slot, which is its node's number or -1 to skip it.
    """

    rows: Relation
    features: tuple[BinnedColumn, ...]
    response: Response
    parts: tuple[str, ...] = (EVERY_ROW,)

    def route(self, tree: Tree, slots: Sequence[int]) -> str:
        """The SQL for the slot of the leaf that a row reaches."""
        dialect, slot_of = self.rows.engine.dialect, dict(zip(tree.rule_ids, slots, strict=True))
        subjects = {column.name: Subject.of(column, dialect) for column in tree.tested_columns}
        lean = {
            name: subject if subject.column.has_missing else evolve(subject, nan=None)
            for name, subject in subjects.items()
        }
        cases = Cases(dialect, lean, refusals=(), in_forest=True, compact=True)
        return finish(cases.route(tree, _Slot(slots=slot_of)), dialect, False)

    def most_cells(self, rows: Array, n_nodes: int = 1) -> Array:
        """The most cells that each count of rows can fill, when divided among so many nodes."""
        widths = np.array([each.missing_bin + 1 for each in self.features])
        sums = n_nodes * self.response.n_labels * widths
        return np.asarray(np.minimum(rows[:, None], sums).sum(axis=1))

    def totals(self, routes: Texts, n_slots: int, scales: Scales | None) -> Totals:
        """The totals of the rows in each slot."""
        _, rows = self._routed(routes, scales, [])
        keys, measures = self._measured(self._grouped("base", rows), 1, scales)
        slots, labels = np.divmod(keys, self.response.n_labels)
        if scales is None:
            return sums.class_totals(slots, labels, measures, (n_slots, self.response.n_labels))
        return sums.numeric_totals(sums.pooled(slots, measures, n_slots), scales.centres)

    def cells(self, routes: Texts, scales: Scales | None) -> list[Histogram]:
        """Each feature's cells, unsorted: a query for ordered columns, and one for categories."""
        ordered = [each for each in self.features if each.column.kind != "category"]
        others = [each for each in self.features if each.column.kind == "category"]
        found: dict[BinnedColumn, Histogram] = {}
        for features, scan in (ordered, self._bins), (others, self._categories):
            if features:
                width = max(each.missing_bin for each in features) + 1
                answer = scan(features, width, routes, scales)
                found |= self._by_feature(answer, features, width, scales)
        return [found[feature] for feature in self.features]

    def _bins(
        self, features: Sequence[BinnedColumn], width: int, routes: Texts, scales: Scales | None
    ) -> list[Record]:
        carried, rows = self._routed(routes, scales, [each.field.number for each in features])
        values = [f"v{j}" for j in range(len(features))]
        starts = [each.lowest[1:].tolist() for each in features]
        if (counted := self.rows.engine.counted) and self.response.aggregates() == ["count(*)"]:
            return self.rows.ask(counted(values, starts, width, rows))
        binned = self.rows.engine.binned(carried, values, starts, width, rows)
        return self._grouped(f"base * {len(features) * width} + place", f"({binned}) AS binned")

    def _categories(
        self, features: Sequence[BinnedColumn], width: int, routes: Texts, scales: Scales | None
    ) -> list[Record]:
        carried, rows = self._routed(routes, scales, [each.field.text for each in features])
        pairs = self.rows.engine.stacked([carried], [f"v{j}" for j in range(len(features))], rows)

        def keyed(key: int, text: str | None, *aggregates: object) -> Record:
            feature = features[key % len(features)]
            code = width - 1 if text is None else feature.bin_of(text)
            if code is None:
                raise table_changed()
            return key * width + code, *aggregates

        answer = self._grouped(f"base * {len(features)} + j, x", f"({pairs}) AS pairs")
        # Rare categories share a key. Sorted, their sums are always added in the same order.
        return sorted(keyed(*row) for row in answer)

    def _routed(
        self, routes: Texts, scales: Scales | None, values: Sequence[str]
    ) -> tuple[str, str]:
        """Some names, and a relation of the routed rows that has them and the values, as v0 and on.

        The names are `base`, which numbers a slot and a class, and the response's terms.
        """
        engine, names = self.rows.engine, [f"v{j}" for j in range(len(values))]
        slots = [
            route if test == EVERY_ROW else f"CASE WHEN {test} THEN {route} ELSE -1 END"
            for test, route in zip(self.parts, routes, strict=True)
        ]
        slot_names = [f"slot{i or ''}" for i in range(len(slots))]
        inputs = self.response.inputs() | dict(zip(names, values, strict=True))
        selected = inputs | dict(zip(slot_names, map(engine.once.format, slots), strict=True))
        listed = ", ".join(f"{sql} AS {name}" for name, sql in selected.items())
        routed = f"SELECT {listed} FROM {self.rows.sql} {engine.dialect.fence}"
        if len(slots) > 1:
            stacked = engine.stacked(list(inputs), slot_names, f"({routed}) AS parts")
            routed = f"SELECT x AS slot, {', '.join(inputs)} FROM ({stacked}) AS each_part"
        terms = {"base": f"CAST(slot AS BIGINT) * {self.response.n_labels} + label"}
        terms |= self.response.terms(scales)
        outputs = ", ".join([*(f"{term} AS {name}" for name, term in terms.items()), *names])
        wanted = f"SELECT {engine.apart} {outputs} FROM ({routed}) AS routed WHERE slot >= 0"
        return ", ".join(terms), f"({wanted}) AS wanted"

    def _grouped(self, key: str, rows: str) -> list[Record]:
        aggregates = ", ".join(self.response.aggregates())
        return self.rows.ask(f"SELECT {key}, {aggregates} FROM {rows} GROUP BY {key}")

    def _measured(
        self, answer: list[Record], stride: int, scales: Scales | None
    ) -> tuple[Array, Array]:
        """The keys, in order, and their measures. Each `base` has `stride` keys."""
        numbers = np.array(answer, np.float64).reshape(-1, 1 + len(self.response.aggregates()))
        if not np.isfinite(numbers).all():
            raise table_changed()
        numbers = numbers[np.argsort(numbers[:, 0], kind="stable")]
        keys = numbers[:, 0].astype(np.int64)
        return keys, self.response.measures(numbers[:, 1:], keys // stride, scales)

    def _by_feature(
        self,
        answer: list[Record],
        features: Sequence[BinnedColumn],
        width: int,
        scales: Scales | None,
    ) -> dict[BinnedColumn, Histogram]:
        keys, measures = self._measured(answer, len(features) * width, scales)
        n_labels = self.response.n_labels
        slots, labels, columns, bins = np.unravel_index(
            keys, (keys.max(initial=0) + 1, n_labels, len(features), width)
        )
        order = np.argsort(columns, kind="stable")
        ends = np.searchsorted(columns[order], np.arange(1, len(features)))

        def cells(feature: BinnedColumn, own: Array) -> Histogram:
            last = feature.missing_bin
            places = slots[own] * (last + 1) + np.minimum(bins[own], last)
            return Histogram(places * n_labels + labels[own], measures[own], last + 1, n_labels)

        owned = zip(features, np.split(order, ends), strict=True)
        return {feature: cells(feature, own) for feature, own in owned}
