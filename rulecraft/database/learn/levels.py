"""A level of rows in a database, known by their cells and searched as weighted rows."""

from collections.abc import Sequence

import numpy as np
from attrs import Factory, evolve, frozen

from rulecraft.database.learn import response
from rulecraft.database.learn.histograms import Histogram, as_lists, joined, netted
from rulecraft.database.learn.relations import table_changed
from rulecraft.database.learn.response import FIRST, HIGH, LOW, ROWS, SECOND, WEIGHT
from rulecraft.database.learn.scans import Scanner
from rulecraft.errors import RulecraftError
from rulecraft.learn.grow import Lease, branched
from rulecraft.learn.split.binned import CellLists
from rulecraft.learn.split.constraints import Constraints
from rulecraft.learn.split.finder import SplitCandidates, Splits
from rulecraft.learn.split.questions import Boundaries
from rulecraft.learn.summaries import Summary
from rulecraft.model.nodes import Leaf, Node
from rulecraft.model.questions import Question
from rulecraft.model.schema import Schema
from rulecraft.model.stats import no_rows
from rulecraft.model.tree import Tree, trusted_tree
from rulecraft.support.arrays import NO_INTS, Array
from rulecraft.support.threads import Pool

# These bound the client's memory, and the length of a query.
CELLS_PER_ANSWER = 500_000
MOST_CELLS = 10_000_000
MOST_LEAVES = 20_000

_NO_STATS = no_rows(0)


@frozen(eq=False)
class Lineage:
    """For each level above: its number of nodes, those that were split, and their questions."""

    levels: tuple[tuple[int, Array, Sequence[Question]], ...] = ()

    @property
    def n_ended(self) -> int:
        return sum(size - len(questions) for size, _, questions in self.levels)

    def trees(self, slots: Array, schema: Schema) -> list[Tree]:
        """The trees so far. A leaf's value is its slot, which is -1 above the last level."""
        nodes: list[Node] = [Leaf(_NO_STATS, (slot,)) for slot in slots.tolist()]
        for size, places, questions in reversed(self.levels):
            nodes = branched([Leaf(_NO_STATS, (-1,))] * size, places, questions, nodes)
        return [trusted_tree(root, schema) for root in nodes]


@frozen(eq=False)
class DatabaseLevel:
    """`cells` has each feature's cells, for the nodes numbered by their place in `open`.

    Until the level is opened they are those of the level above, numbered as in `parents`. The
    levels of a tree share the list, so that only the last one's cells stay in memory.
    """

    scanner: Scanner
    schema: Schema
    constraints: Constraints
    pool: Pool
    totals: response.Totals
    lineage: Lineage = Lineage()
    parents: Array = NO_INTS
    cells: list[Histogram] = Factory(list)
    open: Array = NO_INTS
    lease: Lease = Factory(Lease)

    @property
    def summary(self) -> Summary:
        return self.totals.summary

    def opening(self, nodes: Array) -> DatabaseLevel:
        if not len(nodes):
            return evolve(self, open=nodes)
        if self.lineage.n_ended + len(self.summary) > MOST_LEAVES * len(self.scanner.parts):
            raise too_large(f"The tree has passed {MOST_LEAVES:,} leaves")
        places, lease = _places(nodes, len(self.summary)), self.lease.pass_on()
        if self.schema.classes and self.cells:
            cells = self._by_subtraction(places)
        else:
            cells = [joined([each.moved(places)]) for each in self._scan(nodes)]
        self.cells[:] = cells
        level = evolve(self, open=nodes, lease=lease)
        if not all(map(level._adds_up, cells)):
            raise table_changed()
        return level

    def _by_subtraction(self, places: Array) -> list[Histogram]:
        """The largest child's cells are its parent's less its siblings', so it needs no scan."""
        by_size = np.lexsort((self.summary.rows, self.parents))
        largest = by_size[np.diff(self.parents[by_size], append=-1) != 0]
        heirs = np.full(self.cells[0].nodes[-1] + 1, -1)
        heirs[self.parents[largest]] = places[largest]
        heir_of = heirs[self.parents]
        needed = (places >= 0) | (heir_of >= 0)
        needed[largest] = False
        return [
            netted(joined([above.moved(heirs), own.moved(heir_of, -1), own.moved(places)]))
            for above, own in zip(self.cells, self._scan(np.flatnonzero(needed)), strict=True)
        ]

    def _scan(self, nodes: Array) -> list[Histogram]:
        """Each feature's cells for these nodes, which keep their numbers in the level."""
        answers, scales, held = [], self.totals.scales, 0
        for batch in self._batches(nodes):
            trees = self.lineage.trees(_places(batch, len(self.summary)), self.schema)
            slots = ([int(leaf.value[0]) for leaf in tree.leaves] for tree in trees)
            routes = list(map(self.scanner.route, trees, slots, strict=True))
            found = self.scanner.cells(routes, scales and scales.take(batch))
            answers.append([each.moved(batch) for each in found])
            _check_cells(held := held + sum(map(len, found)))
        return list(map(joined, zip(*answers, strict=True)))

    def _batches(self, nodes: Array) -> list[Array]:
        """Runs of nodes whose cells fit in one answer."""
        sizes = self.scanner.most_cells(self.summary.rows[nodes])
        _check_cells(sizes.max())
        answers = (sizes.cumsum() - 1) // CELLS_PER_ANSWER
        return np.split(nodes, np.flatnonzero(np.diff(answers)) + 1)

    def _adds_up(self, cells: Histogram) -> bool:
        """Whether a column's cells hold the rows that the level above said these nodes have."""
        known, scales = self.summary.take(self.open), self.totals.scales
        if scales is None:
            found = response.class_totals(
                cells.nodes, cells.labels, cells.measures, known.raw.shape
            ).summary
            return np.array_equal([found.raw, found.tallies], [known.raw, known.tallies])
        sums = response.pooled(cells.nodes, cells.measures, len(known))[
            :, [ROWS, WEIGHT, LOW, HIGH]
        ]
        bounds = scales.lows[self.open], scales.highs[self.open]
        return np.array_equal(sums.T, [known.rows, known.weights, *bounds])

    def candidates(self, allowed: Array | None = None) -> SplitCandidates:
        return self._listed().candidates(self._as_searched(), self.constraints, self.pool, allowed)

    def _listed(self) -> CellLists:
        def bounds(columns: Array, bins: Array, highest: bool) -> Array:
            found = np.empty(len(bins))
            for j in set(columns.tolist()):
                found[columns == j] = self.scanner.features[j].bounds(bins[columns == j], highest)
            return found

        centres = self.summary.means[self.open] if self.schema.poisson else 0.0 * self.open
        return CellLists(as_lists(self.cells, centres), self.open, bounds)

    def _as_searched(self) -> Summary:
        """The open nodes. A numeric target is measured from each node's centre, as in its cells."""
        summary, cells = self.summary.take(self.open), self.cells[0]
        if not summary.is_numeric:
            return summary
        sums = response.pooled(cells.nodes, cells.measures, len(summary))
        # Only a rate's cost depends on where the centre is. Elsewhere, adding it would cost digits.
        centres = summary.means * self.schema.poisson
        return Summary(sums[:, [WEIGHT, FIRST, SECOND]].copy(), centres, summary.raw)

    def boundaries(self, splits: Splits) -> Boundaries:
        return self._listed().boundaries(splits, self.schema.columns, self.constraints.slots)

    def divide(self, splits: Splits) -> DatabaseLevel:
        taken, owners, branches = self._listed().branches(splits, self.constraints.slots)
        children = (splits.branches.cumsum() - splits.branches)[owners] + branches
        measures = np.concatenate([each.measures for each in self.cells])[taken]
        parents, scales = splits.nodes.repeat(splits.branches), self.totals.scales
        if scales is None:
            labels = np.concatenate([each.labels for each in self.cells])[taken]
            shape = len(parents), len(self.schema.classes)
            totals = response.class_totals(children, labels, measures, shape)
        else:
            sums = response.pooled(children, measures, len(parents))
            totals = response.numeric_totals(sums, scales.centres[parents])
        split = len(self.summary), splits.nodes, self.boundaries(splits).questions()
        lineage = Lineage((*self.lineage.levels, split))
        parents, lease = np.searchsorted(self.open, parents), self.lease.pass_on()
        return evolve(
            self, totals=totals, lineage=lineage, parents=parents, open=NO_INTS, lease=lease
        )


def too_large(what: str) -> RulecraftError:
    return RulecraftError(
        f"{what}, which is the limit in a database. "
        "Set max_leaves or max_depth lower, or use fewer bins, columns or categories."
    )


def _check_cells(count: float) -> None:
    if count > MOST_CELLS:
        raise too_large(f"One level of the tree needs more than {MOST_CELLS:,} sums")


def _places(nodes: Array, n_nodes: int) -> Array:
    """Each node's place among these nodes, or -1."""
    places = np.full(n_nodes, -1)
    places[nodes] = np.arange(len(nodes))
    return places
