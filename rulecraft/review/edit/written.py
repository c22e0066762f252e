"""Values and conditions as people write them, read by the model's column types."""

import re
from ast import literal_eval
from collections.abc import Iterator, Sequence
from contextlib import suppress

from rulecraft.data.files.infer.dates import parse_instant
from rulecraft.data.table import loose_spelling
from rulecraft.errors import RulecraftError, unknown
from rulecraft.model.conditions import Among, Condition, Interval, Missing, NotAmong, Present
from rulecraft.model.schema import (
    CATEGORY_KINDS,
    TEMPORAL_KINDS,
    Bound,
    Category,
    Column,
    Schema,
    Value,
)
from rulecraft.model.text import show_name, show_value
from rulecraft.review.edit.changes import read_threshold

_EXAMPLES = {
    "boolean": "true or false",
    "date": "a date such as 2024-03-31",
    "timestamp": "a time such as 2024-03-31 14:00",
    "zoned": "a time with a zone, such as 2024-03-31 14:00 UTC",
}
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_TEST = re.compile(r"\s*(<=|>=|!=|==|=|<|>|(?:not in|in|is not|is)\b)\s*(.+)", re.S)


def written_conditions(text: str, schema: Schema) -> Iterator[Condition]:
    """Conditions in the words that a model prints, joined by `and`."""
    # A name may itself hold " and ", so a part that tests nothing is joined to the next.
    pending = ""
    for part in _split(text, " and "):
        if condition := _condition((pending + part).strip(), schema):
            yield condition
        pending = "" if condition else f"{pending}{part} and "
    if pending:
        name = re.split(r"\s*[<>=!]| is | in | not in ", pending.lstrip("( "))[0]
        hint = "" if name in schema.by_name else f"{unknown('column', name, schema.by_name)} "
        raise RulecraftError(
            f"Cannot read {pending.removesuffix(' and ')!r:.80}. {hint}"
            "Write a rule as in: 20 < Age <= 30 and Home in {rent, other} and (Debt > 0 or missing)"
        )


def _split(text: str, mark: str) -> list[str]:
    """The parts between the marks that are outside quotes."""
    found = re.finditer(f"{_QUOTED}|({mark})", text)
    cuts = [0, *(end for each in found if each[1] for end in each.span()), len(text)]
    return [text[start:stop] for start, stop in zip(cuts[::2], cuts[1::2], strict=True)]


def _condition(text: str, schema: Schema) -> Condition | None:
    if text.startswith("(") and text.endswith(")"):
        text = text[1:-1].strip()
    missing, text = text.endswith(" or missing"), text.removesuffix(" or missing")
    lower, ranged, rest = text.partition("<")
    for column in sorted(schema.columns, key=lambda column: -len(column.name)):
        name = show_name(column.name)
        if text.startswith(name) and (test := _TEST.fullmatch(text, len(name))):
            return _tested(column, test[1], test[2].strip(), missing)
        upper = re.fullmatch(rf"\s*{re.escape(name)}\s*<=(.+)", rest) if ranged else None
        if upper:
            return Interval(column.name, _bound(lower, column), _bound(upper[1], column), missing)
    return None


def _tested(column: Column, sign: str, value: str, missing: bool) -> Condition:
    name, negated = column.name, sign in ("!=", "not in", "is not")
    if sign in ("is", "is not") and value == "missing":
        return Present(name) if negated else Missing(name)
    is_ordered = column.kind not in (*CATEGORY_KINDS, "boolean")
    if is_ordered and sign in ("<=", ">"):
        above, at_most = (_bound(value, column) if sign == each else None for each in (">", "<="))
        return Interval(name, above, at_most, missing)
    if is_ordered or sign[0] in "<>":
        signs = "<= or >" if is_ordered else "=, !=, in or not in"
        raise RulecraftError(f"A rule tests {name!r} with {signs}, not with {sign}.")
    items = _split(value.removeprefix("{").removesuffix("}"), ",") if "in" in sign else [value]
    values = frozenset(_category(item.strip(), column) for item in items)
    if column.kind == "boolean" and negated:
        return Among(name, frozenset([False, True]) - values, missing)
    return (NotAmong if negated else Among)(name, values, missing)


def _bound(text: str, column: Column) -> Bound:
    return read_threshold(typed_value(text.strip(), column), column)


def _category(text: str, column: Column) -> Category:
    if re.fullmatch(_QUOTED, text):
        with suppress(SyntaxError, ValueError):
            text = literal_eval(text)
    value = typed_value(text, column)
    known: Sequence[Category] = column.categories or (False, True)
    if value not in known:
        raise unknown(f"category of {column.name!r}", text, known)
    return known[known.index(value)]


def typed_value(text: str, column: Column) -> Value:
    """A value of this column. Nothing, or the word `missing`, is the missing value."""
    if (known := known_category(text, column)) is not None:
        return known
    word = loose_spelling(text)
    if word in ("", "missing"):
        return None
    if any(isinstance(each, str) for each in column.categories[:1]):
        return text
    value: Value = None
    if column.kind == "boolean":
        value = {"false": False, "0": False, "true": True, "1": True}.get(word)
    elif column.kind in TEMPORAL_KINDS:
        value = parse_instant(text.strip(), None, None)
    else:
        with suppress(ValueError):
            value = int(text) if column.categories and word.isdigit() else float(text)
    if value is None or (column.kind == "zoned") != bool(getattr(value, "tzinfo", None)):
        wanted = _EXAMPLES.get(column.kind, "a number")
        raise RulecraftError(f"Column {column.name!r} takes {wanted}, not {text!r:.80}.")
    return value


def known_category(text: str, column: Column) -> Category | None:
    """The category that is this text or, but for case, spaces or printed quotes, the only one."""
    if text in column.codes:
        return text
    word = loose_spelling(text)
    spelled = ((each, (str(each), show_value(each))) for each in column.categories)
    close = [each for each, forms in spelled if word in map(loose_spelling, forms)]
    return close[0] if len(close) == 1 else None
