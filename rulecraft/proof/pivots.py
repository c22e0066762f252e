"""Rows on which one rule of a scorecard decides the label.

A wrong test always shows in a probability, but an export may give the label alone.
"""

from collections.abc import Iterator
from random import Random

import numpy as np
from attrs import evolve

from rulecraft.data.inputs import as_table
from rulecraft.model.combination import label_of
from rulecraft.model.schema import Value
from rulecraft.model.scorecard import Scorecard
from rulecraft.proof.edges import example, ordinary
from rulecraft.scoring.flat import ARRAYS
from rulecraft.scoring.reasons import rules_met

# Random rows to try for each rule, and for all the rules together.
_TRIES, _ALL_TRIES = 200, 20_000


def pivots(card: Scorecard) -> Iterator[dict[str, Value]]:
    """For each rule, a row that meets it and owes it its label; {} if none is found."""
    tries = min(_TRIES, _ALL_TRIES // (card.n_rules or 1))
    if not (card.classes and card.rules):
        yield from ({} for _ in card.rules)
        return
    columns = _candidates(card, tries)
    table = evolve(as_table(columns), vetted=True)
    points = np.array([rule.points for rule in card.rules])
    scores = rules_met(card, table) @ points + card.combination.base
    labels = (
        label_of(card.combination, card.schema, list(each.T), ARRAYS)
        for each in (scores, scores - points.repeat(tries, axis=0))
    )
    for i, decides in enumerate(np.not_equal(*labels).reshape(-1, tries)):
        row = i * tries + int(decides.argmax())
        yield {name: values[row] for name, values in columns.items() if decides.any()}


def _candidates(card: Scorecard, tries: int) -> dict[str, list[Value]]:
    """For each rule in turn, rows that meet it, with values from other rules in other columns."""
    random, schema = Random(0), card.schema
    inside = [
        {each.column: example(each, schema.by_name[each.column]) for each in rule.conditions}
        for rule in card.rules
    ]
    columns: dict[str, list[Value]] = {}
    for column in card.tested_columns:
        name = column.name
        values = [None, ordinary(column), *(row[name] for row in inside if name in row)]
        parts = (
            [r[name]] * tries if name in r else random.choices(values, k=tries) for r in inside
        )
        columns[name] = [value for part in parts for value in part]
    return columns
