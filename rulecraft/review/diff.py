"""What differs between two models: in their rules, and in their answers for some rows."""

from statistics import fmean

import numpy as np
from attrs import evolve, frozen

from rulecraft.data.conform import conform_series
from rulecraft.data.inputs import as_series
from rulecraft.data.table import Table
from rulecraft.data.targets import column_name, like_in
from rulecraft.errors import RulecraftError
from rulecraft.model.forest import Model, event_of, require_alike
from rulecraft.model.scorecard import Scorecard
from rulecraft.model.text import plural, show_value
from rulecraft.model.tree import Tree
from rulecraft.review.evaluate import predicted_codes
from rulecraft.review.rows import read_rows, refuse_without_data
from rulecraft.review.rule_changes import card_changes, tree_changes
from rulecraft.scoring.predict import predict, rule_id
from rulecraft.support.arrays import Array
from rulecraft.support.listings import Listing


@frozen(repr=False)
class Difference:
    """The rules that changed, and the rows whose prediction did. It is false if nothing differs.

    `rules` is None unless both models are single trees, or both scorecards. `moves` counts the
    changed rows in each direction, with their `event_rate` if the data has the target, and `rows`
    lists them by their position in the data; both are None without data.
    """

    rules: Listing | None
    moves: Listing | None
    rows: Listing | None

    def __bool__(self) -> bool:
        return bool(self.rules or self.rows)

    def __repr__(self) -> str:
        parts = (part for part in (self.rules, self.moves) if part is not None)
        return "\n\n".join(str(part) if part else "\n".join(part.notes) for part in parts)


def diff(old: Model, new: Model, data: object = None, target: object = None) -> Difference:
    """How `new` differs from `old`. Rules are matched by their conditions, not by their ids."""
    require_alike(old, new)
    rules = tree_changes(old, new) if isinstance(old, Tree) and isinstance(new, Tree) else None
    if isinstance(old, Scorecard) and isinstance(new, Scorecard):
        rules = card_changes(old, new)
    if data is not None:
        return Difference(rules, *_row_changes(old, new, read_rows(data), target))
    refuse_without_data(target=target)
    if rules is None:
        raise RulecraftError(
            "diff compares forests, and models of two kinds, by their answers alone. "
            "Pass data to score."
        )
    return Difference(rules, None, None)


def _row_changes(old: Model, new: Model, table: Table, target: object) -> tuple[Listing, Listing]:
    before, after, moves = (_label_moves if old.classes else _number_moves)(old, new, table)
    changed = np.flatnonzero(before != after)
    columns = {"row": changed, "old": before[changed], "new": after[changed]}
    for name, model in (("old_rule", old), ("new_rule", new)):
        if isinstance(model, Tree):
            columns[name] = rule_id(model, table)[changed]
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    note = f"The prediction changes for {len(changed):,} of {plural(table.n_rows, 'row')}."
    moves = _with_event_rates(evolve(moves, notes=(note,)), new, before, after, table, target)
    return moves, Listing(tuple(columns), tuple(rows))


def _with_event_rates(
    moves: Listing, model: Model, before: Array, after: Array, table: Table, target: object
) -> Listing:
    """The moves with the event's rate among their rows that have a true answer, if any do."""
    if not moves or (k := event_of(model)) is None:
        return moves
    name = column_name(model.schema.target if target is None else target)
    if target is None and (name is None or table.own_name(name) not in table.positions):
        return moves
    like = like_in(model.schema, name)
    given = (
        as_series("target", target, like)
        if name is None
        else table.series(table.own_name(name), like)
    )
    truth = conform_series(given, like).values
    if len(truth) != table.n_rows:
        raise RulecraftError(f"The data has {table.n_rows:,} rows, but {len(truth):,} targets.")
    if not (known := ~np.isnan(truth)).any():
        return moves

    def rate(rows: Array) -> float | None:
        return float((truth[rows & known] == k).mean()) if (rows & known).any() else None

    rows = tuple((*row, rate((before == row[0]) & (after == row[1]))) for row in moves.rows)
    note = f"The event, {show_value(model.classes[k])}, is in {rate(known):.1%} of all rows."
    formats = {**moves.formats, "event_rate": ".1%"}
    return Listing((*moves.names, "event_rate"), rows, formats, (*moves.notes, note))


def _label_moves(old: Model, new: Model, table: Table) -> tuple[Array, Array, Listing]:
    before, after = predicted_codes(old, table), predicted_codes(new, table)
    width = len(new.classes)
    counts = np.bincount(before * width + after)
    commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    pairs = (
        (old.classes[pair // width], new.classes[pair % width], int(counts[pair]))
        for pair in commonest
    )
    moves = [(was, now, count, count / table.n_rows) for was, now, count in pairs if was != now]
    listing = Listing(("old", "new", "rows", "share"), tuple(moves), {"rows": ",", "share": ".2%"})
    # As objects, labels of different types compare as they do in Python.
    old_labels, new_labels = (np.array(model.classes, dtype=object) for model in (old, new))
    return old_labels[before], new_labels[after], listing


def _number_moves(old: Model, new: Model, table: Table) -> tuple[Array, Array, Listing]:
    before, after = predict(old, table), predict(new, table)
    steps = after - before
    ways = ("up", steps[steps > 0].tolist()), ("down", steps[steps < 0].tolist())
    moves = tuple(
        (way, len(some), len(some) / len(steps), fmean(some), max(some, key=abs))
        for way, some in ways
        if some
    )
    formats = {"rows": ",", "share": ".2%", "mean": "+,.6g", "largest": "+,.6g"}
    return before, after, Listing(("direction", "rows", "share", "mean", "largest"), moves, formats)
