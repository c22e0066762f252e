"""How far new data has moved from the rows that a model was trained on, or from a reference."""

from collections.abc import Iterator, Sequence
from math import fsum, log
from statistics import fmean

import numpy as np
from attrs import frozen

from rulecraft.data.conform import conform
from rulecraft.data.table import Series, Table
from rulecraft.errors import RulecraftError
from rulecraft.model.forest import Model, event_of
from rulecraft.model.schema import CATEGORY_KINDS, Column
from rulecraft.model.scorecard import Scorecard
from rulecraft.review.counting import Partitions
from rulecraft.scoring.predict import predict, predict_proba
from rulecraft.support.arrays import Array
from rulecraft.support.listings import Cell, Listing
from rulecraft.support.options import as_typed, check_number

_DECILES = np.linspace(0, 1, 11)
# Rarer categories share a bin, since each alone would add more noise than news.
_LEAST_SHARE = 0.01
_COLUMNS_NAMED = 5
_FORMATS = {"missing": ".2%", "unseen": ".2%", "reference_missing": ".2%", "psi": ".4f"}


@frozen(repr=False)
class Drift:
    """The population stability index over the rules, and the gaps in each tested column.

    `psi` is None for a model that knows no training counts. `columns` holds the share of rows that
    are `missing`, and of those whose category is `unseen`: not one that training had. Against a
    reference it also has each column's `psi`, `tested` or not, and `score_psi` is that of the
    answers.
    """

    psi: float | None
    columns: Listing
    score_psi: float | None = None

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
            if self.psi is None and self.score_psi is None:
                raise RulecraftError(
                    "The model knows no training counts, so it has no PSI to limit. "
                    f"Give a table to compare with, as {as_typed('reference')}."
                )
            indices = [("PSI", self.psi), ("The scores' PSI", self.score_psi)]
            indices += [(f"The PSI of {name!r}", psi) for name, psi in self._tested("psi")]
            found += [
                f"{what} is {psi:.4g}, over the limit of {max_psi:g}."
                for what, psi in indices
                if psi is not None and psi > max_psi
            ]
        for kind, limit in (("missing", max_missing), ("unseen", max_unseen)):
            check_number(f"max_{kind}, a share,", limit or 0, 0, 1)
            found += [
                f"{name!r} is {kind} in {share:.2%} of rows, over the limit of {limit:.2%}."
                for name, share in self._tested(kind)
                if limit is not None and share > limit
            ]
        return found

    @property
    def summary(self) -> tuple[str, ...]:
        """A line for the PSI, one for the columns that moved most, and one for each kind of gap."""
        psi = "unknown, as the model has no training counts"
        lines = [f"PSI: {psi if self.psi is None else format(self.psi, '.4f')}"]
        if self.score_psi is not None:
            lines[0] += f" over the rules, {self.score_psi:.4f} over the scores"
        if moved := sorted(self._tested("psi"), key=lambda pair: -pair[1])[:_COLUMNS_NAMED]:
            lines.append(f"Moved most: {', '.join(f'{name} {psi:.4f}' for name, psi in moved)}")
        for kind in ("missing", "unseen"):
            shares = [f"{name} {share:.2%}" for name, share in self._tested(kind) if share]
            lines.append(f"{kind.capitalize()} values: {', '.join(shares) or 'none'}")
        return tuple(lines)

    def _tested(self, figure: str) -> Iterator[tuple[str, float]]:
        """The figure of each tested column that has it."""
        for row in self.columns:
            if row.get("tested", True) and isinstance(value := row.get(figure), float):
                yield str(row["column"]), value

    def __repr__(self) -> str:
        return f"{self.summary[0]}\n\n{self.columns}"


def drift_of(
    model: Model, table: Table, reference: Table | None, counts: tuple[Partitions, Partitions]
) -> Drift:
    """`counts` are the rules' rows before and now.

    A forest's PSI is the mean of its trees'. A scorecard's is its largest rule's, as rules overlap.
    """
    known = [fsum(psi_terms(old, new)) for old, new in zip(*counts, strict=True) if any(old)]
    psi = (max if isinstance(model, Scorecard) else fmean)(known) if known else None
    if reference is None:
        rows = tuple(
            map(_gaps, model.tested_columns, conform(table, model.tested_columns), strict=True)
        )
        return Drift(psi, Listing(("column", "missing", "unseen"), rows, _FORMATS))
    scores = zip(_scores(model, reference), _scores(model, table), strict=True)
    score_psi = max(_numbers_psi(old, new) for old, new in scores)
    return Drift(psi or 0.0, _columns_against(model, table, reference), score_psi)


def psi_terms(before: Sequence[int], after: Sequence[int]) -> list[float]:
    """Each rule's part of the PSI, from its rows in training and now."""
    old_total, new_total = sum(before), sum(after)

    def term(old: float, new: float) -> float:
        # An empty side counts as half a row, unless the other side's share is smaller still.
        old, new = old or min(0.5 / old_total, new), new or min(0.5 / new_total, old)
        return (new - old) * log(new / old) if old else 0.0

    return [term(b / old_total, a / new_total) for b, a in zip(before, after, strict=True)]


def _gaps(column: Column, series: Series) -> tuple[Cell, ...]:
    unseen = float((series.values >= len(column.categories)).mean())
    knows_all = column.kind in CATEGORY_KINDS and not column.open_ended
    return column.name, float(np.isnan(series.values).mean()), unseen if knows_all else None


def _columns_against(model: Model, table: Table, reference: Table) -> Listing:
    """The tested columns, then each other one that both tables hold as training did."""
    rows, tested = [], {column.name for column in model.tested_columns}
    for column in sorted(model.schema.columns, key=lambda column: column.name not in tested):
        try:
            (old,), (new,) = conform(reference, [column]), conform(table, [column])
        except RulecraftError:
            if column.name in tested:
                raise
            continue
        psi = (
            _categories_psi(old, new)
            if old.column.categories
            else _numbers_psi(old.values, new.values)
        )
        rows.append((*_gaps(column, new), _gaps(column, old)[1], psi, column.name in tested))
    names = ("column", "missing", "unseen", "reference_missing", "psi", "tested")
    return Listing(names, tuple(rows), _FORMATS)


def _scores(model: Model, table: Table) -> Sequence[Array]:
    """The number, the event's probability, or else each class's."""
    if not model.classes:
        return [predict(model, table)]
    probabilities, event = list(predict_proba(model, table).T), event_of(model)
    return probabilities if event is None else [probabilities[event]]


def _numbers_psi(old: Array, new: Array) -> float:
    """Over the reference's deciles. Missing values have a bin, and so has each decile's own value,
    which many rows may share.
    """
    known = old[~np.isnan(old)].astype(np.float64)
    edges = np.unique(np.quantile(known, _DECILES, method="lower")) if known.size else known

    def count(values: Array) -> list[int]:
        ordered = np.sort(values[~np.isnan(values)])
        cuts = np.column_stack([ordered.searchsorted(edges), ordered.searchsorted(edges, "right")])
        return list(np.diff([0, *cuts.ravel(), len(ordered), len(values)]).tolist())

    return fsum(psi_terms(count(old), count(new)))


def _categories_psi(old: Series, new: Series) -> float:
    """Over the reference's common categories, all the others together, and missing values."""

    def tally(series: Series) -> dict[object, int]:
        codes = series.values[~np.isnan(series.values)].astype(np.intp)
        return dict(zip(series.column.categories, np.bincount(codes).tolist(), strict=False))

    tallies, sizes = (tally(old), tally(new)), (len(old.values), len(new.values))
    common = [category for category, n in tallies[0].items() if n >= _LEAST_SHARE * sizes[0]]

    def count(rows: dict[object, int], size: int) -> list[int]:
        own, present = [rows.get(category, 0) for category in common], sum(rows.values())
        return [*own, present - sum(own), size - present]

    return fsum(psi_terms(*map(count, tallies, sizes, strict=True)))
