"""Values and changes as they are typed on a command line, read by the model's column types."""

import csv
from contextlib import suppress

from rulecraft.errors import RulecraftError
from rulecraft.model.schema import CATEGORY_KINDS, Column, Label, Schema, Value
from rulecraft.review.edit import changes
from rulecraft.review.edit.cards import AddRule
from rulecraft.review.edit.changes import Collapse, ForceSplit, MoveThreshold, SetLabel
from rulecraft.review.edit.written import known_category, typed_value


def typed_row(assignments: list[str], schema: Schema) -> dict[str, Value]:
    """From `COLUMN=VALUE` for each column."""
    pairs = (assignment(text, schema) for text in assignments)
    return {column.name: typed_value(value, column) for column, value in pairs}


def typed_move(text: str, schema: Schema) -> MoveThreshold:
    """From `RULE:COLUMN=NEW` or `RULE:COLUMN=OLD to NEW`."""
    rule, rest = _rule_and_rest(text, ":", "--move 3:Income=100")
    column, value = assignment(rest, schema)
    if column.kind in (*CATEGORY_KINDS, "boolean"):
        raise RulecraftError(
            f"{column.name!r} has no threshold to move. Collapse, then split again."
        )
    old, _, new = value.rpartition(" to ")
    was = changes.read_threshold(typed_value(old, column), column) if old else None
    return MoveThreshold(
        rule, column.name, changes.read_threshold(typed_value(new, column), column), old=was
    )


def typed_split(text: str, schema: Schema) -> ForceSplit:
    """From `RULE:COLUMN`, with `=THRESHOLD`, `=CATEGORY,...` or `=missing` if wanted."""
    rule, rest = _rule_and_rest(text, ":", "--split 3:Age=30")
    if rest in schema.by_name or "=" not in rest:
        return ForceSplit(rule, rest)
    column, value = assignment(rest, schema)
    if column.kind in CATEGORY_KINDS and value not in column.codes:
        (items,) = csv.reader([value.strip("{}")], quotechar="'", skipinitialspace=True)
    else:
        items = [value]
    values = [typed_value(item, column) for item in items] or [None]
    return ForceSplit(rule, column.name, values if values[1:] or values == [None] else values[0])


def typed_rule(text: str) -> AddRule:
    """From a rule's words, with `+0.5:` or `-1,0,1:` before them to give its points."""
    points, found, words = text.partition(": ")
    with suppress(ValueError):
        if found:
            return AddRule(words, [float(each) for each in points.split(",")])
    return AddRule(text)


def typed_collapse(text: str) -> Collapse:
    """From `RULE,RULE`."""
    try:
        return Collapse(*map(int, text.split(",")))
    except ValueError as error:
        raise _misspelled(text, "--collapse 3,5") from error


def typed_label(text: str, schema: Schema) -> SetLabel:
    """From `RULE=LABEL`, or `RULE=` to undo one."""
    rule, label = _rule_and_rest(text, "=", "--label 3=bad")
    return SetLabel(rule, typed_class(label, schema) if label or "" in schema.classes else None)


def typed_class(text: str, schema: Schema) -> Label:
    """The class that the text names or, for the library to refuse, the text itself."""
    known = known_category(text, Column("label", "category", schema.classes))
    return text if known is None else known


def assignment(text: str, schema: Schema) -> tuple[Column, str]:
    if "=" not in text:
        raise _misspelled(text, "Income=100")
    # A column's own name may hold an equals sign.
    named = (name for name in schema.by_name if text.startswith(f"{name}="))
    name = max(named, key=len, default=text.partition("=")[0])
    return schema.column(name), text[len(name) + 1 :]


def _rule_and_rest(text: str, mark: str, example: str) -> tuple[int, str]:
    rule, found, rest = text.partition(mark)
    if not found or not rule.strip().isdecimal():
        raise _misspelled(text, example)
    return int(rule), rest


def _misspelled(text: str, example: str) -> RulecraftError:
    return RulecraftError(f"Cannot read {text!r:.80}. Write it as in {example}.")
