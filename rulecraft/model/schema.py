"""What a model knows of its table: the columns, the target and the cost of a wrong label."""

from collections.abc import Container, Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from math import inf, isfinite
from types import MappingProxyType, NoneType
from typing import Any, Literal, get_args

from attrs import field, frozen
from toolz import concat, groupby, isdistinct

from rulecraft.errors import RulecraftError, unknown
from rulecraft.model.history import Operation
from rulecraft.model.limits import MAX_CATEGORIES, MAX_CLASSES

Kind = Literal["number", "category", "ordered", "boolean", "date", "timestamp", "zoned"]
Task = Literal["classification", "regression"]
Category = str | int | float | bool
type Label = Category
type Bound = float | date | datetime
# None stands for every spelling of a missing value, NaN included.
Value = Category | date | datetime | None

TEMPORAL_KINDS: tuple[Kind, ...] = ("date", "timestamp", "zoned")
CATEGORY_KINDS: tuple[Kind, ...] = ("category", "ordered")
KIND_IN_WORDS = {
    "number": "numbers",
    "category": "categories",
    "ordered": "ordered categories",
    "boolean": "booleans",
    "date": "dates",
    "timestamp": "timestamps",
    "zoned": "timestamps with a zone",
}

_KINDS = get_args(Kind)
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


def as_tuple(items: Iterable[Any]) -> tuple[Any, ...]:
    """A list would let a frozen value be changed."""
    return tuple(items)


@frozen
class Notation:
    """How a file wrote a column's values, where that was not Python's way. None is unknown."""

    decimal: Literal[".", ","] | None = None
    percent: bool = False
    currency: bool = False
    day_first: bool | None = None
    date_format: str | None = None


@frozen
class Column:
    """A feature as training saw it.

    `categories` are all of one type: sorted for kind "category", in their own order for "ordered".
    `monotone` is 1 if answers were constrained to rise with the column, and -1 if to fall.
    `open_ended` says that it lists only the categories that rules name, so no other is unseen.

    The rest says how the same cells may come from another loader. `spellings` pairs a text with the
    category that it stands for. `missing` lists the texts that stand for no value.
    """

    name: str
    kind: Kind
    categories: tuple[Category, ...] = field(default=(), converter=as_tuple)
    has_missing: bool = False
    monotone: int = 0
    open_ended: bool = False
    spellings: tuple[tuple[str, Category], ...] = field(default=(), converter=as_tuple)
    missing: tuple[str, ...] = field(default=(), converter=as_tuple)
    notation: Notation = Notation()

    @cached_property
    def codes(self) -> Mapping[Category, int]:
        """The position of each category."""
        return MappingProxyType({category: code for code, category in enumerate(self.categories)})

    @cached_property
    def aliases(self) -> Mapping[Category, tuple[Category, ...]]:
        """The other spellings of each category that has some, in the category's own type."""
        pairs = groupby(1, self.spellings).items()
        return MappingProxyType({c: tuple(type(c)(text) for text, _ in ps) for c, ps in pairs})

    @cached_property
    def alias_of(self) -> Mapping[Category, Category]:
        """The category that each of the `aliases` stands for."""
        return MappingProxyType({a: c for c, aliases in self.aliases.items() for a in aliases})

    def in_order(self, categories: Iterable[Category]) -> tuple[Category, ...]:
        """Some of this column's categories, or booleans, in the column's order."""
        return tuple(sorted(categories, key=self.codes.__getitem__ if self.categories else None))


@frozen
class Schema:
    """The columns that a model was offered, and what it predicts.

    `classes` is sorted, and empty for regression. `costs[i][j]` is the cost of answering class j
    when the truth is class i; without costs every mistake costs the same.

    `positive` is the class of interest, if the user named one. Of two classes it is the label where
    its probability is above `cutoff`, if there is one, whatever the costs. `weights` names the
    column that weighed the training rows, and `poisson` says that the target is a count or a rate.
    `target_missing` lists the texts that stood for no value of the target.
    `history` says how the model was made, and has no part in equality.
    """

    columns: tuple[Column, ...] = field(converter=as_tuple)
    target: str | None = None
    classes: tuple[Label, ...] = field(default=(), converter=as_tuple)
    costs: tuple[tuple[float, ...], ...] = ()
    positive: Label | None = None
    cutoff: float | None = None
    weights: str | None = None
    poisson: bool = False
    target_missing: tuple[str, ...] = field(default=(), converter=as_tuple)
    history: tuple[Operation, ...] = field(default=(), converter=as_tuple, eq=False)

    def __attrs_post_init__(self) -> None:
        if fault := next(filter(None, map(_column_fault, self.columns)), None) or _fault(self):
            raise RulecraftError(fault)

    @cached_property
    def by_name(self) -> Mapping[str, Column]:
        return MappingProxyType({column.name: column for column in self.columns})

    def column(self, name: str) -> Column:
        if name not in self.by_name:
            raise unknown("column", name, self.by_name)
        return self.by_name[name]


def microseconds(instant: date) -> int:
    """A date's midnight or a timestamp on the time line: microseconds since 1970, UTC if zoned."""
    if not isinstance(instant, datetime):
        return (instant - _EPOCH.date()) // _MICROSECOND
    return (instant - (_EPOCH.replace(tzinfo=UTC) if instant.tzinfo else _EPOCH)) // _MICROSECOND


def instant_at(ticks: int, kind: Kind) -> date:
    """The inverse of `microseconds` for a column of this kind."""
    instant = _EPOCH + ticks * _MICROSECOND
    zone = UTC if kind == "zoned" else None
    return instant.date() if kind == "date" else instant.replace(tzinfo=zone)


def position(value: Value) -> float:
    """Where a number, date or timestamp lies on the line that thresholds cut."""
    assert value is not None
    return microseconds(value) if isinstance(value, date) else float(value)


def are_floats(numbers: Iterable[object], least: float = -inf, most: float = inf) -> bool:
    """Whether these are finite Python floats within the bounds."""
    return all(type(x) is float and isfinite(x) and least <= x <= most for x in numbers)


def _is_text(text: object) -> bool:
    # A lone surrogate cannot be written to any file or database.
    return type(text) is str and (text.isascii() or text == text.encode(errors="replace").decode())


def _categories_fault(values: Sequence[object]) -> str | None:
    types = set(map(type, values))
    if types == {str}:
        odd = [each for each in values if not _is_text(each)]
        if odd:
            return f"must be valid Unicode, which {odd[0]!r:.80} is not"
    elif types not in ({int}, {bool}) and not are_floats(values):
        return "must be all text, all whole numbers, all finite floats or all booleans"
    return None if isdistinct(values) else "must be distinct"


def _spells(text: Any, category: Any, known: Container[Category]) -> bool:
    if type(category) is not float:
        return type(category) is str and category in known
    try:
        return category in known and isfinite(float(text)) and float(text) not in known
    except TypeError, ValueError:
        return False


def _spellings_fault(column: Column) -> str | None:
    notation, pairs = column.notation, column.spellings
    if not (
        isinstance(notation, Notation)
        and notation.decimal in (None, ".", ",")
        and type(notation.percent) is type(notation.currency) is bool
        and type(notation.day_first) in (bool, NoneType)
        and (notation.date_format is None or _is_text(notation.date_format))
    ):
        return "has a notation that is not valid"
    if not (pairs or column.missing):
        return None
    known = {each for each in column.categories if type(each) in (str, float)}
    if not all(type(pair) is tuple and len(pair) == 2 and _spells(*pair, known) for pair in pairs):
        return "has a spelling that is not a pair of a text and one of its categories"
    texts = [*(text for text, _ in pairs), *column.missing]
    if not (all(map(_is_text, texts)) and isdistinct(texts) and known.isdisjoint(texts)):
        return "has a spelling that is not text, or that has two meanings"
    return None


def _column_fault(column: Column) -> str | None:
    if not isinstance(column, Column):
        return f"A schema's columns must be Column values, not {column!r:.80}."
    name, kind = column.name, column.kind
    if not _is_text(name):
        return f"A column's name must be valid text, not {name!r:.80}."
    if kind not in _KINDS:
        return f"Column {name!r} is of the kind {kind!r:.80}. Choose from: {', '.join(_KINDS)}."
    if {type(column.has_missing), type(column.open_ended)} != {bool}:
        return f"has_missing and open_ended of column {name!r} must be True or False."
    if type(column.monotone) is not int or abs(column.monotone) > 1:
        return f"The monotone direction of {name!r} must be 1, -1 or 0."
    if fault := _spellings_fault(column):
        return f"Column {name!r} {fault}."
    if not column.categories:
        return None
    if kind not in CATEGORY_KINDS:
        return f"Column {name!r} holds {KIND_IN_WORDS[kind]}, so it cannot list categories."
    if len(column.categories) > MAX_CATEGORIES:
        return f"Column {name!r} has more than {MAX_CATEGORIES:,} categories, which is the limit."
    fault = _categories_fault(column.categories)
    return fault and f"The categories of {name!r} {fault}."


def _fault(schema: Schema) -> str | None:
    classes, costs = schema.classes, schema.costs
    if len(schema.by_name) < len(schema.columns):
        return "Two columns have the same name."
    if schema.target is not None and not _is_text(schema.target):
        return f"The target's name must be valid text, not {schema.target!r:.80}."
    if len(classes) > MAX_CLASSES:
        return f"A model has at most {MAX_CLASSES:,} classes."
    if fault := _categories_fault(classes) or (
        list(classes) != sorted(classes) and "must be sorted"
    ):
        return f"The classes {fault}."
    square = type(costs) is tuple and all(
        type(row) is tuple and len(row) == len(costs) == len(classes) for row in costs
    )
    if not (square and are_floats(concat(costs), 0)):
        return "The costs must be a tuple of floats, zero or more, for each pair of classes."
    if schema.weights is not None and not _is_text(schema.weights):
        return f"The weights' name must be valid text, not {schema.weights!r:.80}."
    if type(schema.poisson) is not bool or (schema.poisson and classes):
        return "poisson must be True or False, and False for classes."
    if not all(map(_is_text, schema.target_missing)):
        return "The target's missing values must be texts."
    if not all(isinstance(each, Operation) and each.is_sound for each in schema.history):
        return "The history must list operations, each with its options as pairs of texts."
    return _event_fault(schema)


def _event_fault(schema: Schema) -> str | None:
    classes, positive = schema.classes, schema.positive
    if positive is not None and not (positive in classes and type(positive) is type(classes[0])):
        return f"The positive class {positive!r:.80} is not one of the classes {classes!r:.200}."
    if schema.cutoff is None:
        return None
    if positive is None or len(classes) != 2:
        return "A cutoff needs two classes, of which one is the positive class."
    return None if are_floats([schema.cutoff], 0, 1) else "A cutoff must be a float from 0 to 1."
