"""How far new data has moved from the rows that a model was trained on."""

from collections.abc import Sequence
from math import fsum, log
from statistics import fmean

import numpy as np
from attrs import frozen

from rulecraft.data.conform import conform
from rulecraft.data.table import Series, Table
from rulecraft.errors import RulecraftError
from rulecraft.model.forest import Model
from rulecraft.model.schema import CATEGORY_KINDS, Column
from rulecraft.model.tree import Tree
from rulecraft.scoring.predict import leaf_index
from rulecraft.support.listings import Cell, Listing
from rulecraft.support.options import check_number


@frozen(repr=False)
class Drift:
    """The population stability index over the rules, and the gaps in each tested column.

    `psi` is None for a model that knows no training counts. `columns` holds the share of rows that
    are `missing`, and of those whose category is `unseen`: not one that training had.
    """

    psi: float | None
    columns: Listing

    def breaches(
        self,
        max_psi: float | None = None,
        max_missing: float | None = None,
        max_unseen: float | None = None,
    ) -> list[str]:
        """A sentence for each limit that the data exceeds. Shares run from 0 to 1."""
        check_number("max_psi", max_psi or 0, 0)
        found = []
        if max_psi is not None:
            if self.psi is None:
                raise RulecraftError(
                    "The model knows no training counts, so it has no PSI to limit. "
                    "Limit the missing or unseen values instead."
                )
            if self.psi > max_psi:
                found.append(f"PSI is {self.psi:.4g}, over the limit of {max_psi:g}.")
        for kind, limit in (("missing", max_missing), ("unseen", max_unseen)):
            check_number(f"max_{kind}, a share,", limit or 0, 0, 1)
            found += [
                f"{name!r} is {kind} in {share:.2%} of rows, over the limit of {limit:.2%}."
                for name, share in zip(self.columns["column"], self.columns[kind], strict=True)
                if limit is not None and share is not None and share > limit
            ]
        return found

    @property
    def summary(self) -> tuple[str, ...]:
        """A line for the PSI, and one for each kind of gap."""
        psi = "unknown, as the model has no training counts"
        lines = [f"PSI: {psi if self.psi is None else format(self.psi, '.4f')}"]
        for kind in ("missing", "unseen"):
            shares = [f"{row['column']} {row[kind]:.2%}" for row in self.columns if row[kind]]
            lines.append(f"{kind.capitalize()} values: {', '.join(shares) or 'none'}")
        return tuple(lines)

    def __repr__(self) -> str:
        return f"{self.summary[0]}\n\n{self.columns}"


def drift_of(model: Model, table: Table) -> Drift:
    """A forest's PSI is the mean of its trees'."""

    def psi(tree: Tree) -> float:
        after = np.bincount(leaf_index(tree, table), minlength=tree.n_leaves).tolist()
        return fsum(psi_terms([leaf.stats.rows for leaf in tree.leaves], after))

    known = [psi(tree) for tree in model.trees if any(x.stats.rows for x in tree.leaves)]
    return Drift(fmean(known) if known else None, _column_gaps(model, table))


def psi_terms(before: Sequence[int], after: Sequence[int]) -> list[float]:
    """Each rule's part of the PSI, from its rows in training and now."""
    old_total, new_total = sum(before), sum(after)

    def term(old: float, new: float) -> float:
        # An empty side counts as half a row, unless the other side's share is smaller still.
        old, new = old or min(0.5 / old_total, new), new or min(0.5 / new_total, old)
        return (new - old) * log(new / old) if old else 0.0

    return [term(b / old_total, a / new_total) for b, a in zip(before, after, strict=True)]


def _column_gaps(model: Model, table: Table) -> Listing:
    def gaps(column: Column, series: Series) -> tuple[Cell, ...]:
        unseen = float((series.values >= len(column.categories)).mean())
        knows_all = column.kind in CATEGORY_KINDS and not column.open_ended
        missing = float(np.isnan(series.values).mean())
        return column.name, missing, unseen if knows_all else None

    rows = tuple(map(gaps, model.tested_columns, conform(table, model.tested_columns)))
    return Listing(("column", "missing", "unseen"), rows, {"missing": ".2%", "unseen": ".2%"})
