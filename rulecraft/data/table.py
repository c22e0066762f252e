"""A table of any origin, read a column at a time."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np
from attrs import evolve, frozen
from toolz import frequencies

from rulecraft.errors import RulecraftError, unknown
from rulecraft.model.schema import CATEGORY_KINDS, TEMPORAL_KINDS, Column, Value, instant_at
from rulecraft.support.arrays import Array
from rulecraft.support.threads import thread_pool

_MANY_ROWS = 20_000


@frozen(eq=False)
class Series:
    """A column as numbers, with NaN for missing. The array may be the user's: never write to it.

    A category is its position in `column.categories`, a boolean 0 or 1, and a date or timestamp
    its microseconds since 1970.
    """

    column: Column
    values: Array

    def take(self, rows: slice | Array | list[int]) -> Series:
        return Series(self.column, self.values[rows])

    def only(self, rows: Array) -> Series:
        """As if the other rows, and any category that only they have, were not there."""
        column, values = self.column, self.values[rows]
        if column.kind != "category":
            return Series(column, values)
        used = np.unique(values[~np.isnan(values)]).astype(np.intp)
        categories = tuple(column.categories[code] for code in used)
        kept = set(categories)
        spellings = [pair for pair in column.spellings if pair[1] in kept]
        new_codes = np.searchsorted(used, np.arange(len(column.categories)))
        return Series(
            evolve(column, categories=categories, spellings=spellings), recode(values, new_codes)
        )

    def to_list(self) -> list[Value]:
        """The values as plain Python objects, with None for missing."""
        kind, categories = self.column.kind, self.column.categories

        def decode(number: float) -> Value:
            if number != number:
                return None
            if kind in CATEGORY_KINDS:
                return categories[int(number)]
            if kind in TEMPORAL_KINDS:
                return instant_at(int(number), kind)
            return bool(number) if kind == "boolean" else number

        return [decode(number) for number in self.values.tolist()]


@frozen(eq=False, repr=False)
class Table:
    """Named columns, encoded when asked for, so that an unused one costs nothing and cannot fail.

    `read(name, like)` may be given the column that the caller hopes for. Text files need it to
    settle a type; in-memory data heeds only a wish for categories. `matrix` is the array that the
    columns are views of, if there is one. `typed_names` says that a person typed the header.
    For a CSV file, `written(name)` is a column as it stands there, untrimmed: its distinct texts,
    and each row's position among them. `vetted` rows are scored without warnings. The columns
    of a `concurrent` table can be read by several threads at once.
    """

    names: tuple[str, ...]
    n_rows: int
    read: Callable[[str, Column | None], Series]
    matrix: Array | None = None
    typed_names: bool = False
    written: Callable[[str], tuple[list[str], Array]] | None = None
    vetted: bool = False
    concurrent: bool = False

    @staticmethod
    def of(columns: Iterable[Series], n_rows: int) -> Table:
        """A table of columns that are already encoded."""
        by_name = {each.column.name: each for each in columns}
        return Table(tuple(by_name), n_rows, lambda name, _: by_name[name])

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.names)}

    def own_name(self, name: str) -> str:
        """The name as this table has it: it may be padded and, if typed, differ in case."""
        if name in self.positions:
            return name
        key = loose_spelling if self.typed_names else str.strip
        alike = [own for own in self.names if key(own) == key(name)]
        return alike[0] if len(alike) == 1 else name

    def series(self, name: str, like: Column | None = None) -> Series:
        if name not in self.positions:
            raise unknown("column", name, self.names)
        return self.read(name, like)

    def each[T](
        self, read: Callable[[T], Series], wanted: Sequence[T], threads: int | None
    ) -> list[Series]:
        """Read several columns, side by side where that is quicker."""
        with thread_pool(threads if self.concurrent and self.n_rows > _MANY_ROWS else 1) as pool:
            return pool.map(read, wanted)

    def with_column(self, name: str, series: Series) -> Table:
        def read(wanted: str, like: Column | None) -> Series:
            return series if wanted == name else self.read(wanted, like)

        return evolve(self, names=(*self.names, name), read=read)

    def __getitem__(self, name: str) -> list[Value]:
        return self.series(name).to_list()

    def to_dict(self) -> dict[str, list[Value]]:
        """A list of plain values for each column, as any frame library accepts."""
        return {name: self[name] for name in self.names}

    def __len__(self) -> int:
        return self.n_rows

    def __repr__(self) -> str:
        return f"<Table of {self.n_rows:,} rows: {', '.join(map(repr, self.names))}>"


def distinct_names(names: Iterable[object]) -> tuple[str, ...]:
    """Column names as text, refusing any that is used twice."""
    texts = tuple(map(str, names))
    if len(set(texts)) < len(texts):
        twice = next(name for name, count in frequencies(texts).items() if count > 1)
        raise RulecraftError(f"Two columns are named {twice!r}. Rename or drop one.")
    return texts


def loose_spelling(text: str) -> str:
    """What two texts share if they differ only in case, spaces or how accents are encoded."""
    return unicodedata.normalize("NFC", " ".join(text.split()).casefold())


def recode(codes: Array, new_codes: Sequence[float] | Array) -> Array:
    """`new_codes[code]` for each code, as floats. A code of NaN or -1 is missing, and gives NaN."""
    whole = (
        np.where(np.isnan(codes), -1, codes).astype(np.intp) if codes.dtype.kind == "f" else codes
    )
    return np.append(np.asarray(new_codes, dtype=np.float64), np.nan).take(whole)
