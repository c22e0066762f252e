"""A question's answer and traits, as they are typed on a command line."""

from typing import Any

from rulecraft.cli.typed import assignment, typed_class
from rulecraft.errors import RulecraftError
from rulecraft.model.schema import Column, Schema
from rulecraft.review.edit.written import typed_value

_RANGE = ".."


def typed_answer(text: str, schema: Schema) -> object:
    """A label, a number or `LOW..HIGH`."""
    if schema.classes:
        return typed_class(text, schema)
    try:
        return _value_or_range(text, Column("", "number"))
    except RulecraftError:
        raise RulecraftError(
            f"This model predicts numbers, so the answer is a number or a range such as 100..200, "
            f"not {text!r:.80}."
        ) from None


def typed_traits(assignments: list[str], schema: Schema) -> dict[str, list[Any]]:
    """From `COLUMN=VALUE` or `COLUMN=LOW..HIGH`, of which a column may have several."""
    traits: dict[str, list[Any]] = {}
    for column, text in (assignment(each, schema) for each in assignments):
        traits.setdefault(column.name, []).append(_value_or_range(text, column))
    return traits


def _value_or_range(text: str, column: Column) -> object:
    low, is_range, high = text.partition(_RANGE)
    if not is_range or column.kind in ("category", "boolean") or text in column.codes:
        return typed_value(text, column)
    return typed_value(low, column), typed_value(high, column)
