"""The command that scores a file, a batch at a time."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from attrs import evolve

from rulecraft.cli import common
from rulecraft.cli.common import DataPath, ModelPath, OutputPath, destination, file_options, flag
from rulecraft.errors import RulecraftError, check_choice
from rulecraft.support.listings import as_cell
from rulecraft.support.options import check_number

if TYPE_CHECKING:
    from rulecraft.data.table import Table
    from rulecraft.model.forest import Model
    from rulecraft.support.arrays import Array

# A spreadsheet may also part cells at a semicolon or a tab, and so start a formula mid-cell.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_CELLS_AT_ONCE = 2**20


def predict(
    model: ModelPath,
    data: DataPath,
    output: OutputPath = None,
    keep: list[str] | None = flag(
        "Copy this input column to the output. Can be repeated.", "COLUMN"
    ),
    keep_all: bool = flag("Copy every input column.", None, "--keep-all", default=False),
    probabilities: bool = flag(
        "Add each class's probability.", None, "--probabilities", "--proba", default=False
    ),
    rule_id: bool = flag("Add the id of the rule that decided.", None, "--rule-id", default=False),
    reasons: int = flag("Add each row's main reasons, up to this many.", "N", default=0),
) -> None:
    """Score a table of any size: CSV with a "prediction" for each row, in order."""
    from rulecraft.data.files.options import FileOptions
    from rulecraft.data.files.reading import read_batches
    from rulecraft.model.reasons import MOST_REASONS
    from rulecraft.model.storage import load

    common.check_table_ending(output)
    check_number("--reasons", reasons, 0, MOST_REASONS, whole=True)
    loaded = load(model)
    added = _added_names(loaded, probabilities, rule_id) + [
        f"reason_{i + 1}" for i in range(reasons)
    ]
    options = evolve(FileOptions(empty_rows="keep"), **file_options())
    batches = read_batches(data, options)
    with destination(output) as write:
        for number, batch in enumerate(batches):
            kept = batch.names if keep_all else _kept_names(batch, keep or [])
            header = "" if number else _header(kept, added)
            for text in _lines(loaded, batch, kept, probabilities, rule_id, reasons):
                write(header + text)
                header = ""


def _added_names(model: Model, probabilities: bool, rule_id: bool) -> list[str]:
    from rulecraft.model.outputs import (
        Prediction,
        Probability,
        RuleId,
        outputs_of,
        require_rule_ids,
    )

    if rule_id:
        require_rule_ids(model)
    if probabilities and not model.classes:
        raise RulecraftError("This model predicts numbers, so it has no --probabilities.")
    asked = {Prediction: True, Probability: probabilities, RuleId: rule_id}
    outputs = (each for each in outputs_of(model) if asked[type(each)])
    return [o.name if o.place is None else f"{o.name}_{o.subject(model)}" for o in outputs]


def _kept_names(table: Table, asked: Sequence[str]) -> list[str]:
    """The columns that --keep names, alone or in a list with commas."""
    parts = (
        [each] if table.own_name(each) in table.positions else each.split(",") for each in asked
    )
    names = [table.own_name(name) for part in parts for name in part]
    for name in names:
        check_choice("column", name, table.names)
    return list(dict.fromkeys(names))


def _header(kept: Sequence[str], added: Sequence[str]) -> str:
    if twice := [name for name in kept if name in added]:
        raise RulecraftError(
            f"The output has its own column {twice[0]!r}. Rename the input's, or do not keep it."
        )
    return ",".join(map(_field, [*kept, *added])) + "\n"


def _lines(
    model: Model,
    batch: Table,
    kept: Sequence[str],
    probabilities: bool,
    rule_id: bool,
    reasons: int,
) -> Iterator[str]:
    """The batch's output in one or more parts, each small however many columns are added."""
    import numpy as np

    from rulecraft.data.conform import conform
    from rulecraft.data.table import Table
    from rulecraft.scoring import predict as scoring
    from rulecraft.scoring.reasons import reason_texts

    tested = conform(batch, model.tested_columns)
    assert batch.written is not None
    copied = [_fields(*batch.written(name)) for name in kept]
    width = (
        len(kept) + 1 + reasons + probabilities * len(model.classes) + rule_id * len(model.trees)
    )
    size, n_rows = _CELLS_AT_ONCE // width + 1, batch.n_rows
    for start in range(0, n_rows or 1, size):
        rows = slice(start, min(start + size, n_rows))
        table = Table.of((each.take(rows) for each in tested), rows.stop - start)
        answers = [scoring.predict(model, table)]
        if probabilities:
            answers += list(scoring.predict_proba(model, table).T)
        if rule_id:
            answers += list(np.atleast_2d(scoring.rule_id(model, table).T))
        fields = [each[rows].tolist() for each in copied] + list(map(_answer_fields, answers))
        if reasons:
            fields += [_answer_fields(each, "") for each in reason_texts(model, table, reasons).T]
        yield "\n".join([*map(",".join, zip(*fields, strict=True)), ""])


def _fields(texts: Sequence[str], codes: Array) -> Array:
    import numpy as np

    return np.array(list(map(_field, texts)), dtype=object)[codes]


def _answer_fields(answers: Array, empty: str = '""') -> list[str]:
    """Each distinct answer is spelled once. A float gets the digits that give back its bits."""
    values = answers.tolist()
    spelled = {each: _field(str(each)) or empty for each in set(values)}
    return list(map(spelled.__getitem__, values))


def _field(text: str) -> str:
    cell = as_cell(text)
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell
