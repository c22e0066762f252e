"""Holding an export's answers against the model's, a batch of rows at a time."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from decimal import Decimal
from itertools import islice
from numbers import Real
from types import NoneType
from typing import Any

import numpy as np
from attrs import evolve, frozen

from rulecraft.data.conform import conform, unrecognised
from rulecraft.data.inputs import as_table
from rulecraft.data.table import Table
from rulecraft.errors import RulecraftError
from rulecraft.model.forest import Ensemble, Model
from rulecraft.model.outputs import Output, Prediction, Probability, RuleId, outputs_of
from rulecraft.model.paths import paths
from rulecraft.model.reasons import Reasons
from rulecraft.model.schema import Label
from rulecraft.model.scorecard import Scorecard
from rulecraft.model.tree import Tree
from rulecraft.proof.results import Check, Mismatch
from rulecraft.proof.witnesses import Row
from rulecraft.scoring.predict import for_each_row, predict, predict_proba, rule_id
from rulecraft.scoring.reasons import reason_texts, rules_met
from rulecraft.support.arrays import Array

_DIFFERENCES_KEPT = 20
_BATCH_CELLS = 500_000
# For sums over trees, whose `exp` rounds differently on each platform.
_FOREST_TOLERANCE = 1e-12
_SCORERS = {Prediction: predict, Probability: predict_proba, RuleId: rule_id}


@frozen
class RowBatch:
    """Some rows, each with its number in a `source` such as "witness"."""

    source: str
    numbers: Sequence[int]
    rows: Sequence[Row]

    def at(self, places: Sequence[int]) -> RowBatch:
        return RowBatch(
            self.source, [self.numbers[i] for i in places], [self.rows[i] for i in places]
        )


@frozen
class Answers:
    """What an export gave for a batch, from which `skipped` rows had to be left out."""

    batch: RowBatch
    values: Mapping[Output, Sequence[object]]
    skipped: int = 0


# Runs an export. A RulecraftError says why it cannot go on.
type Run = Generator[Answers]
type RowBatches = Callable[[], Iterable[RowBatch]]


def batch_size(model: Model) -> int:
    """As many rows as keep a batch's memory small, however wide the model is."""
    return max(1, _BATCH_CELLS // (len(model.tested_columns) + len(outputs_of(model))))


def compare(model: Model, target: str, run: Run) -> Check:
    """Run an export to its end or its first failure, counting as it goes."""
    size = model.n_rules if isinstance(model, Scorecard) else model.n_leaves
    check, reached = Check(target), np.zeros(size, dtype=bool)
    doubt = None
    try:
        with closing(run):
            for answers in run:
                check = evolve(check, skipped=check.skipped + answers.skipped)
                if answers.batch.rows:
                    table = _as_table(model, answers.batch.rows)
                    check = _counted(check, model, table, answers)
                    doubt = doubt or _doubt(model, table, answers.batch)
                    reached[_rules_reached(model, table)] = True
    except RulecraftError as error:
        check = evolve(check, failure=str(error))
    failure = check.failure or (None if check.rows else "There were no rows to check.")
    return evolve(check, rules=int(reached.sum()), failure=failure, unrecognised=doubt)


def _rules_reached(model: Model, table: Table) -> Array:
    if isinstance(model, Scorecard):
        return np.flatnonzero(rules_met(model, table).any(axis=0))
    return for_each_row(model, table, np.transpose, threads=1)


def _doubt(model: Model, table: Table, batch: RowBatch) -> str | None:
    """An export can agree with the model on rows that neither of them understands."""
    if batch.source == "witness":
        return None
    columns = [column for column in model.tested_columns if column.categories]
    return next(
        filter(None, map(unrecognised, conform(table, columns), columns, strict=True)), None
    )


def _as_table(model: Model, rows: Sequence[Row]) -> Table:
    names = (column.name for column in model.tested_columns)
    columns = dict(zip(names, zip(*rows, strict=True), strict=True))
    # A model that tests no column still has rows.
    return evolve(as_table(columns), n_rows=len(rows), vetted=True)


def _counted(check: Check, model: Model, table: Table, answers: Answers) -> Check:
    first_wrong: dict[int, tuple[Output, object]] = {}
    for output, expected in _expected(model, table, answers.values):
        for i in _wrong_rows(model, output, expected, answers.values[output]):
            first_wrong.setdefault(i, (output, expected[i]))
    kept = islice(sorted(first_wrong), _DIFFERENCES_KEPT - len(check.differences))
    more = tuple(_difference(model, answers, i, *first_wrong[i]) for i in kept)
    rows, differing = check.rows + table.n_rows, check.differing + len(first_wrong)
    return evolve(check, rows=rows, differing=differing, differences=check.differences + more)


def _expected(
    model: Model, table: Table, outputs: Iterable[Output]
) -> Iterator[tuple[Output, list[Any]]]:
    known: dict[str, Array] = {}
    for output in outputs:
        if output.name not in known and isinstance(output, Reasons):
            texts = known[output.name] = reason_texts(model, table, output.top)
            texts[texts == ""] = None
        elif output.name not in known:
            known[output.name] = _SCORERS[type(output)](model, table).reshape(table.n_rows, -1)
        yield output, known[output.name][:, output.place or 0].tolist()


def _difference(
    model: Model, answers: Answers, i: int, output: Output, expected: object
) -> Mismatch:
    batch, names = answers.batch, tuple(column.name for column in model.tested_columns)
    row, rule = dict(zip(names, batch.rows[i], strict=True)), None
    if isinstance(model, Tree):
        rule = int(rule_id(model, _as_table(model, [batch.rows[i]]))[0])
        conditions = next(each.conditions for each in paths(model) if each.id == rule)
        names = tuple(condition.column for condition in conditions or ())
    source, found = f"{batch.source} {batch.numbers[i]:,}", answers.values[output][i]
    return Mismatch(source, row, rule, names, output.title(model), expected, found)


def _wrong_rows(
    model: Model, output: Output, expected: list[Any], found: Sequence[object]
) -> list[int]:
    """The positions at which an export's values are not the model's."""
    if set(map(type, found)) <= {str, int, float, bool, NoneType} and list(found) == expected:
        return []
    is_sum = isinstance(output, Probability if model.classes else Prediction)
    tolerance = _FOREST_TOLERANCE if is_sum and isinstance(model, Ensemble) else 0.0
    pairs = enumerate(zip(expected, found, strict=True))
    return [i for i, pair in pairs if not _same(*pair, tolerance)]


def _same(expected: Label | None, found: object, tolerance: float) -> bool:
    """Drivers give 1 for true and may give a Decimal, but never text for a number."""
    if expected is None:
        return found is None
    if isinstance(expected, str):
        return isinstance(found, str) and found == expected
    if not isinstance(found, Real | Decimal):
        return False
    if isinstance(expected, float):
        return math.isclose(float(found), expected, rel_tol=tolerance)
    return found == expected
