"""Conditions and trees in words. Users' text never reaches the output as a control character."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, time
from math import isclose, ulp
from typing import assert_never

from rulecraft.model.conditions import Among, Condition, Interval, Missing, NotAmong, Present, holds
from rulecraft.model.events import counts_of, event_among, event_figures
from rulecraft.model.nodes import Leaf, Node, Split, walk
from rulecraft.model.questions import conditions
from rulecraft.model.schema import Bound, Category, Column, Schema, Value, position
from rulecraft.model.stats import Counts, Stats
from rulecraft.support.listings import Listing, pad, text_width

_PLAIN_WORDS = re.compile(r"[^\W\d][\w.\-/]*( [\w.\-/]+)*")
_WORDS_WITH_A_MEANING = {"and", "or", "missing", "unseen"}
# A longer line does not push every other line's figures out of sight.
_WIDEST_ALIGNED = 110


def plural(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def show_name(name: str) -> str:
    """A column's name, quoted only if it would not show as it is."""
    return name if name and name.isprintable() and name == name.strip() else repr(name)


def show_value(value: Value) -> str:
    """A threshold, category or label in full, quoted only if it could be misread.

    >>> [show_value(value) for value in (2.5, 30.0, "rent", "red, dark", None)]
    ['2.5', '30', 'rent', "'red, dark'", 'missing']
    """
    match value:
        case None:
            return "missing"
        case str():
            plain = _PLAIN_WORDS.fullmatch(value) and _WORDS_WITH_A_MEANING.isdisjoint(
                value.split()
            )
            return value if plain else repr(value)
        case datetime():
            day_alone = value.time() == time() and not value.tzinfo
            return str(value.date()) if day_alone else str(value).replace("+00:00", " UTC")
        case date():
            return str(value)
        case _:
            return repr(value).removesuffix(".0")


def show_estimate(number: float, spread: float = 0.0) -> str:
    """A mean to four digits, or to as many more as tell it from others within `spread` of it."""
    digits = 4
    while digits < 17 and abs(number) >= 10 ** (digits - 2) * (spread or 100.0):
        digits += 1
    return show_value(float(f"{number:.{digits}g}"))


def describe(condition: Condition, column: Column, *, missing: bool | None = None) -> str:
    """A condition in words.

    It mentions missing values if `missing` is true; by default, if training had any in the column.

    >>> describe(Interval("age", 30.0, 45.0, True), Column("age", "number", has_missing=True))
    '30 < age <= 45 or missing'
    """
    name = show_name(condition.column)
    match condition:
        case Missing():
            return f"{name} is missing"
        case Present():
            return f"{name} is not missing"
        case Interval():
            words = _describe_interval(name, condition)
        case Among() | NotAmong():
            words = _describe_categories(name, condition, column)
        case _:
            assert_never(condition)
    mention = column.has_missing if missing is None else missing
    return f"{words} or missing" if condition.missing and mention else words


def describe_all(
    conditions: Sequence[Condition], schema: Schema, *, missing: bool | None = None
) -> str:
    """Conditions that must all hold, in words. `missing` is as for `describe`."""
    parts = []
    for condition in conditions:
        column = schema.column(condition.column)
        words = describe(condition, column, missing=missing)
        is_either = words != describe(condition, column, missing=False)
        parts.append(f"({words})" if is_either and len(conditions) > 1 else words)
    return " and ".join(parts)


def _describe_interval(name: str, interval: Interval) -> str:
    above, at_most = interval.above, interval.at_most
    low, high = _for_reading(above), _for_reading(at_most)
    if low == high:
        low, high = above, at_most
    # A bound that was rounded up lies on the far side of the test.
    low_is_in, high_is_out = (
        a != b and position(a) > position(b) for a, b in [(low, above), (high, at_most)]
    )
    if at_most is None:
        return f"{name} {'>=' if low_is_in else '>'} {show_value(low)}"
    upper = f"{name} {'<' if high_is_out else '<='} {show_value(high)}"
    return upper if above is None else f"{show_value(low)} {'<=' if low_is_in else '<'} {upper}"


def _for_reading(bound: Bound | None) -> Bound | None:
    """The short number that an imported threshold misses only by its source's rounding.

    >>> [_for_reading(bound) for bound in (0.5000000298023224, 2.9999998807907104, 1e-35, 1 / 3)]
    [0.5, 3.0, 1e-35, 0.3333333333333333]
    """
    if not isinstance(bound, float) or abs(bound) > 2**24:
        return bound
    if float(f"{bound:.11g}") == bound and abs(bound) != ulp(0):
        return bound
    if abs(bound) < 1e-34:  # LightGBM's zero reaches this far
        return 0.0
    short = ((float(f"{bound:.{digits}g}"), 0.1 ** (digits + 1)) for digits in (4, 5, 6))
    return next((each for each, share in short if isclose(each, bound, rel_tol=share)), bound)


def _describe_categories(name: str, among: Among | NotAmong, column: Column) -> str:
    def listed(values: Iterable[Category], one: str, many: str) -> str:
        shown = [show_value(value) for value in column.in_order(values)]
        members = f"{many} {{{', '.join(shown)}}}" if shown[1:] else f"{one} {shown[0]}"
        return f"{name} {members}"

    if column.kind == "boolean":
        return f"{name} is {str(holds(among, True)).lower()}"
    if isinstance(among, NotAmong):
        # Listing what passes is the clearer form, but only true if it is all that is left.
        complete = len(among.seen) + len(among.values) == len(column.categories)
        if not complete or not among.seen or len(among.seen) > max(3, len(among.values)):
            return listed(among.values, "!=", "not in")
    return listed(among.seen, "=", "in")


def describe_support(stats: Stats, schema: Schema, label: object = None) -> str:
    """A node's raw training rows and how many have this label; nothing if it knows no rows."""
    rows = stats.rows
    if rows and label is not None and isinstance(stats, Counts):
        return f"{stats.raw[schema.classes.index(label)]:,} of {plural(rows, 'row')}"
    return plural(rows, "row") if rows else ""


def describe_cutoff(schema: Schema) -> str:
    """A sentence on the cutoff, if there is one."""
    if schema.cutoff is None:
        return ""
    label, cutoff = show_value(schema.positive), show_value(schema.cutoff)
    return f"The label is {label} where its probability is above {cutoff}."


def event_table(parts: Sequence[Stats], whole: Stats, schema: Schema) -> Listing | None:
    """The event's rate, lift and share in each part, unless no class stands out as the event."""
    if not (isinstance(whole, Counts) and whole.rows):
        return None
    totals = counts_of(whole, schema)
    k = event_among(schema, totals)
    if k is None or (schema.positive is None and totals[0] == totals[1]):
        return None
    label = show_value(schema.classes[k])
    formats = {f"{label} rate": ".1%", "lift": ".2f", f"of all {label}": ".1%"}
    rows = (event_figures(counts_of(part, schema), totals, k) for part in parts)
    return Listing(tuple(formats), tuple(rows), formats)


def target_spread(root: Node) -> float:
    """The standard deviation of a numeric target, which sets the digits worth showing."""
    return 0.0 if isinstance(root.stats, Counts) else float(root.stats.variance**0.5)


def draw(root: Node, schema: Schema, outcome: Callable[[Leaf], str]) -> str:
    """A tree as indented text, a line for each branch, with each rule's figures for the event."""

    def branches(split: Split, indent: str) -> Iterator[str]:
        column = schema.column(split.question.column)
        for i, condition in enumerate(conditions(split.question)):
            child, last = split.children[i], i == len(split.children) - 1
            line = f"{indent}{'└─' if last else '├─'} {describe(condition, column)}"
            if isinstance(child, Leaf):
                yield line + outcome(child)
            else:
                yield line
                yield from branches(child, indent + ("   " if last else "│  "))

    title = show_name(schema.target or "prediction")
    if isinstance(root, Leaf):
        return title + outcome(root)
    lines = [title, *branches(root, "")]
    ends = {i: node.stats for i, node in enumerate(walk(root)) if isinstance(node, Leaf)}
    if figures := event_table(list(ends.values()), root.stats, schema):
        width = min(max(text_width(lines[i]) for i in ends), _WIDEST_ALIGNED)
        for i, cells in zip([0, *ends], figures.lines(), strict=True):
            lines[i] = f"{pad(lines[i], width, False)}  {cells}".rstrip()
    return "\n".join(lines)
