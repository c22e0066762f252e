"""What differs between two models: in their rules, and in their answers for some rows."""

from collections.abc import Hashable, Iterator
from statistics import fmean

import numpy as np
from attrs import evolve, frozen

from rulecraft.data.table import Table
from rulecraft.errors import RulecraftError
from rulecraft.model.forest import Model, require_model
from rulecraft.model.paths import Rule, paths
from rulecraft.model.text import plural
from rulecraft.model.tree import Tree
from rulecraft.review.evaluate import predicted_codes
from rulecraft.review.rows import read_rows
from rulecraft.review.wording import describe_extras, describe_rule
from rulecraft.scoring.predict import predict, rule_id
from rulecraft.support.arrays import Array
from rulecraft.support.listings import Cell, Listing

_RULE_COLUMNS = ("change", "old_rule", "new_rule", "old", "new", "conditions", "also_takes")


@frozen(repr=False)
class Difference:
    """The rules that changed, and the rows whose prediction did. It is false if nothing differs.

    `rules` is None unless both models are single trees. `moves` counts the changed rows in each
    direction and `rows` lists them, by their position in the data; both are None without data.
    """

    rules: Listing | None
    moves: Listing | None
    rows: Listing | None

    def __bool__(self) -> bool:
        return bool(self.rules or self.rows)

    def __repr__(self) -> str:
        parts = (part for part in (self.rules, self.moves) if part is not None)
        return "\n\n".join(str(part) if part else "\n".join(part.notes) for part in parts)


def diff(old: Model, new: Model, data: object = None) -> Difference:
    """How `new` differs from `old`. Rules are matched by their conditions, not by their ids."""
    require_model(old)
    require_model(new)
    if bool(old.classes) != bool(new.classes):
        raise RulecraftError("One model predicts labels and the other numbers. Compare two alike.")
    rules = _rule_changes(old, new) if isinstance(old, Tree) and isinstance(new, Tree) else None
    if data is not None:
        return Difference(rules, *_row_changes(old, new, read_rows(data)))
    if rules is None:
        raise RulecraftError("diff compares a forest by its answers alone. Pass data to score.")
    return Difference(rules, None, None)


def _rule_changes(old: Tree, new: Tree) -> Listing:
    before, after = _by_meaning(old), _by_meaning(new)

    def changes() -> Iterator[tuple[Cell, ...]]:
        for meaning, was in before.items():
            if meaning not in after:
                yield "removed", was.id, None, _answer(old, was), None, *_words(old, was)
        for meaning, now in after.items():
            if (same := before.get(meaning)) is None:
                yield "added", None, now.id, None, _answer(new, now), *_words(new, now)
            elif kind := _kind_of_change(old, same, new, now):
                answers = _answer(old, same), _answer(new, now)
                yield kind, same.id, now.id, *answers, *_words(new, now)

    rows = tuple(changes())
    same = len(after) - sum(row[0] != "removed" for row in rows)
    note = f"Unchanged: {plural(same, 'rule')}." if rows else "The rules are the same."
    return Listing(_RULE_COLUMNS, rows, notes=(note,))


def _by_meaning(tree: Tree) -> dict[Hashable, Rule]:
    """The rules that some row can reach, keyed by the rows that do."""
    return {frozenset(rule.conditions): rule for rule in paths(tree) if rule.conditions is not None}


def _kind_of_change(old: Tree, was: Rule, new: Tree, now: Rule) -> str | None:
    if was.prediction != now.prediction:
        return "prediction"
    if (old.classes, was.leaf.value) != (new.classes, now.leaf.value):
        return "probability"
    return "id" if was.id != now.id else None


def _answer(tree: Tree, rule: Rule) -> str:
    label = rule.prediction
    words = tree.show_answer(rule.leaf)
    return f"{words} {rule.leaf.value[tree.classes.index(label)]:.1%}" if tree.classes else words


def _words(tree: Tree, rule: Rule) -> tuple[str, str]:
    return describe_rule(rule, tree.schema), describe_extras(rule, tree.schema)


def _row_changes(old: Model, new: Model, table: Table) -> tuple[Listing, Listing]:
    before, after, moves = (_label_moves if old.classes else _number_moves)(old, new, table)
    changed = np.flatnonzero(before != after)
    columns = {"row": changed, "old": before[changed], "new": after[changed]}
    for name, model in (("old_rule", old), ("new_rule", new)):
        if isinstance(model, Tree):
            columns[name] = rule_id(model, table)[changed]
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    note = f"The prediction changes for {len(changed):,} of {plural(table.n_rows, 'row')}."
    return evolve(moves, notes=(note,)), Listing(tuple(columns), tuple(rows))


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
