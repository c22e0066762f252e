"""Holding an export's answers against the model's, a batch of rows at a time."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import islice
from typing import Any

import numpy as np
from attrs import evolve, frozen

from rulecraft.data.inputs import as_table
from rulecraft.data.table import Array, Table
from rulecraft.errors import RulecraftError
from rulecraft.model.forest import Forest, Model
from rulecraft.model.paths import paths
from rulecraft.proof.outputs import Output, outputs_of, wrong_rows
from rulecraft.proof.results import Check, Difference
from rulecraft.proof.witnesses import Row
from rulecraft.scoring.predict import for_each_row, predict, predict_proba, rule_id

_DIFFERENCES_KEPT = 20
_BATCH_CELLS = 500_000


@frozen
class Batch:
    """Some rows, each with its number in a `source` such as "witness"."""

    source: str
    numbers: Sequence[int]
    rows: Sequence[Row]

    def at(self, places: Sequence[int]) -> "Batch":
        return Batch(self.source, [self.numbers[i] for i in places], [self.rows[i] for i in places])


@frozen
class Answers:
    """What an export gave for a batch, from which `skipped` rows had to be left out."""

    batch: Batch
    values: Mapping[Output, Sequence[object]]
    skipped: int = 0


# Runs an export. A RulecraftError says why it cannot go on.
Run = Generator[Answers, None, None]
Batches = Callable[[], Iterable[Batch]]


def batch_size(model: Model) -> int:
    """As many rows as keep a batch's memory small, however wide the model is."""
    return max(1, _BATCH_CELLS // (len(model.tested_columns) + len(outputs_of(model))))


def compare(model: Model, target: str, run: Run) -> Check:
    """Run an export to its end or its first failure, counting as it goes."""
    check, reached = Check(target), np.zeros(model.n_leaves, dtype=bool)
    try:
        with closing(run):
            for answers in run:
                check = evolve(check, skipped=check.skipped + answers.skipped)
                if answers.batch.rows:
                    table = _as_table(model, answers.batch.rows)
                    check = _counted(check, model, table, answers)
                    reached[for_each_row(model, table, np.transpose, threads=1)] = True
    except RulecraftError as error:
        check = evolve(check, failure=str(error))
    failure = check.failure or (None if check.rows else "There were no rows to check.")
    return evolve(check, rules=int(reached.sum()), failure=failure)


def _as_table(model: Model, rows: Sequence[Row]) -> Table:
    names = (column.name for column in model.tested_columns)
    columns = dict(zip(names, zip(*rows, strict=True), strict=True))
    # A model that tests no column still has rows.
    return evolve(as_table(columns), n_rows=len(rows))


def _counted(check: Check, model: Model, table: Table, answers: Answers) -> Check:
    first_wrong: dict[int, tuple[Output, object]] = {}
    for output, expected in _expected(model, table, answers.values):
        for i in wrong_rows(model, output, expected, answers.values[output]):
            first_wrong.setdefault(i, (output, expected[i]))
    kept = islice(sorted(first_wrong), _DIFFERENCES_KEPT - len(check.differences))
    return evolve(
        check,
        rows=check.rows + table.n_rows,
        differing=check.differing + len(first_wrong),
        differences=(
            *check.differences,
            *(_difference(model, answers, i, *first_wrong[i]) for i in kept),
        ),
    )


def _expected(
    model: Model, table: Table, outputs: Iterable[Output]
) -> Iterator[tuple[Output, list[Any]]]:
    scorers = {"prediction": predict, "probability": predict_proba, "rule_id": rule_id}
    known: dict[str, Array] = {}
    for output in outputs:
        if output.kind not in known:
            known[output.kind] = scorers[output.kind](model, table).reshape(table.n_rows, -1)
        yield output, known[output.kind][:, output.place].tolist()


def _difference(
    model: Model, answers: Answers, i: int, output: Output, expected: object
) -> Difference:
    batch, names = answers.batch, tuple(column.name for column in model.tested_columns)
    row, rule = dict(zip(names, batch.rows[i], strict=True)), None
    if not isinstance(model, Forest):
        rule = int(rule_id(model, [row])[0])
        conditions = next(each.conditions for each in paths(model) if each.id == rule)
        names = tuple(condition.column for condition in conditions or ())
    source, found = f"{batch.source} {batch.numbers[i]:,}", answers.values[output][i]
    return Difference(source, row, rule, names, output.title(model), expected, found)
