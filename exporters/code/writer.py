"""What a language must spell for a model to be written in it. functions.py does the writing."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from math import inf
from typing import ClassVar, Literal, NamedTuple

from attrs import frozen

from rulecraft.exporters.lowering import Test
from rulecraft.model.forest import Model
from rulecraft.model.schema import Category, Column, Label, Value

type Lines = list[str]
# An expression, or the items of an array or a record.
type Code = str | Sequence[Code]

INDENT = "    "
# The function that visits all of a forest's trees, and the field of a leaf that is added up.
LEAVES, VALUE = "_leaves_of", "value"


@frozen
class Array:
    """A fixed number of items of one kind, or up to that many texts. C needs the `name`."""

    name: str
    item: Kind
    length: int


@frozen
class Record:
    """Several answers that one walk down a tree gives."""

    name: str
    fields: Mapping[str, Kind]


# The type of a value in exported code.
type Kind = Literal["label", "number", "id", "text"] | Array | Record


def by_class(leaf: Kind) -> bool:
    """Whether a forest's leaves of this kind have a value for each class."""
    return isinstance(leaf.fields[VALUE] if isinstance(leaf, Record) else leaf, Array)


class Function(NamedTuple):
    """It takes a row or, if it is only a piece of the model, the values of some `columns`.

    The name is as Python writes it, so a private one starts with an underscore.
    """

    name: str
    summary: str
    gives: Kind
    body: Lines
    columns: Sequence[Column] | None = None

    @property
    def is_public(self) -> bool:
        return not self.name.startswith("_")


class Entry(NamedTuple):
    """One key of a lookup. None is the key of missing values."""

    key: Category | None
    answer: Code
    comment: str


class Run(NamedTuple):
    """Terms of a sum: value k of the leaf reached in the `trees` at some `places`."""

    trees: Sequence[Function]
    places: range
    k: int

    @property
    def leaf(self) -> Kind:
        return self.trees[0].gives


class Writer(ABC):
    """Spells statements, and keeps the `functions` that are defined, each before its callers.

    `variables` has the identifier of each tested column. `columns` has those that a row must hold.
    """

    # In tests and numbers. A tree that has more is written as several functions.
    longest_function: ClassVar[float] = inf

    # Whether a sum calls each tree itself, if it takes all of the tree's value. Otherwise the
    # trees are all visited first, which keeps the function of the sums short.
    calls_in_sums: ClassVar[bool] = False

    def __init__(self, model: Model, variables: Mapping[str, str]) -> None:
        self.model, self.variables = model, variables
        self.functions: list[Function] = []
        self.columns: Sequence[Column] = ()

    def define(self, function: Function) -> None:
        self.functions.append(function)

    def from_the_top(self) -> list[Function]:
        """The functions in the order for reading: callers first, and the trees last."""
        public = [each for each in self.functions if each.is_public]
        private = [each for each in self.functions if not each.is_public]
        steps = [each for each in private if each.columns is None]
        return [*public, *reversed(steps), *(each for each in private if each.columns is not None)]

    def identifier(self, name: str) -> str:
        """One of the export's own names, given as Python writes it."""
        return name

    @abstractmethod
    def literal(self, value: Value) -> str: ...

    def label(self, label: Label) -> str:
        return self.literal(label)

    @abstractmethod
    def test(self, test: Test, indent: str) -> str: ...

    @abstractmethod
    def call(self, function: str, columns: Sequence[Column] | None = None) -> str:
        """An expression that calls a function defined earlier."""

    @abstractmethod
    def item(self, array: str, index: int | str) -> str: ...

    @abstractmethod
    def field(self, code: str, record: Record, name: str) -> str: ...

    def product(self, left: str, right: str) -> str:
        return f"{left} * {right}"

    def read(self, column: Column) -> Lines:
        """Set a column's variable from the row, unless the row's own fields are tested."""
        return []

    @abstractmethod
    def if_then(self, indent: str, tests: Sequence[str], body: Lines) -> Lines:
        """Run the body if all the tests pass."""

    @abstractmethod
    def give(self, indent: str, kind: Kind, result: Code, comment: str = "") -> Lines: ...

    def look_up(self, indent: str, column: Column, entries: Sequence[Entry], kind: Kind) -> Lines:
        """Return the answer for the column's value, if it is a key. Nothing, to test each."""
        return []

    @abstractmethod
    def name(self, variable: str, kind: Kind, value: Code) -> Lines:
        """Give a name to a value."""

    def start_sum(self, variable: str, kind: Kind, value: Code) -> Lines:
        """Give a name to a number, or an array of them, that will be added to."""
        return self.name(variable, kind, value)

    @abstractmethod
    def statement(self, indent: str, code: str, comment: str = "") -> Lines: ...

    @abstractmethod
    def add(self, variable: str, terms: Sequence[str], run: Run | None) -> Lines:
        """Name the sum of the terms and then the run, added from left to right."""

    @abstractmethod
    def exp(self, variable: str, power: str) -> Lines: ...

    @abstractmethod
    def maximum(self, variable: str, terms: Sequence[str]) -> Lines: ...

    @abstractmethod
    def either(self, test: str, then: str, otherwise: str) -> str: ...

    @abstractmethod
    def vote(self, merits: Sequence[str]) -> tuple[Lines, str]:
        """Statements, and then an expression for the first class with the largest merit."""

    @abstractmethod
    def collect(self, reasons: Array) -> tuple[Lines, str, str]:
        """How to keep the first reason on each topic, up to a number.

        That is statements to start with, one with a {} for a topic and its reason, and the result.
        """

    @abstractmethod
    def give_leaves(self, leaves: Array, trees: Sequence[Function]) -> Lines:
        """Return what each of these functions gives."""

    @abstractmethod
    def fetch_leaves(self, leaves: Array) -> Lines:
        """Call `_leaves_of(row)`, for a Run to read."""

    @abstractmethod
    def give_rule_ids(self, ids: Array, leaves: Array) -> Lines:
        """Return the rule id in each of `_leaves_of(row)`."""
