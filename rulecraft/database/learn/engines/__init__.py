"""The SQL that learning needs beyond an export's, for each engine that can be learned from."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from attrs import frozen

from rulecraft.database.connect.connection import Connection
from rulecraft.exporters.sql.dialects import Dialect

type Texts = Sequence[str]
type Starts = Sequence[Sequence[float]]


@frozen(eq=False)
class Engine:
    """One engine's spellings. In a template, {0} stands for a column or a list of values.

    - `types(connection, table)` gives each column's name and type, and `families` sorts the types
      by pattern.
    - `ticks` gives an instant's microseconds since 1970, by its type.
    - `stack` turns a row into one row for each of {values}: its number `j` and its value `x`.
    - `binned(carried, values, starts, width, rows)` stacks too, and gives each value's `place`:
      `j * width`, plus how many of its column's starts it reaches, or `width - 1` if missing.
    - `once` and the dialect's fence keep a filter from computing an expression a second time.
    - `counted(values, starts, width, rows)` is a quicker query for counts by base and place.
    - `apart` is a hint that has a subquery compiled by itself.
    - `tuned(native, n_rows)` holds settings for the length of one query.
    """

    dialect: Dialect
    types: Callable[[Connection, str], dict[str, str]]
    families: Mapping[str, str]
    ticks: Mapping[str, str]
    text: str
    hash: str
    doubles: Callable[[Sequence[float]], str]
    item: str
    stack: str
    binned: Callable[[str, Texts, Starts, int, str], str]
    once: str = "{0}"
    counted: Callable[[Texts, Starts, int, str], str] | None = None
    apart: str = ""
    tuned: Callable[[Any, int], AbstractContextManager[object]] = lambda *_: nullcontext()

    def stacked(self, carried: Texts, values: Texts, rows: str) -> str:
        places = ", ".join(map(str, range(len(values))))
        pairs = self.stack.format(places=places, values=", ".join(values))
        return f"SELECT {', '.join([*carried, pairs])} FROM {rows}"

    def pick(self, numbers: Sequence[float], place: str) -> str:
        """The double at a place, counted from 0."""
        return self.item.format(self.doubles(numbers), place)


def described(connection: Connection, table: str) -> dict[str, str]:
    return {row[0]: row[1] for row in connection.rows(f"DESCRIBE SELECT * FROM {table}")}


def spelt(numbers: Sequence[float]) -> str:
    return ",".join(map(repr, numbers)).replace("inf", "Infinity").replace("nan", "NaN")


def bin_then_stack(
    bin_of: Callable[[str, Sequence[float]], str], array: str
) -> Callable[[str, Texts, Starts, int, str], str]:
    def binned(carried: str, values: Texts, starts: Starts, width: int, rows: str) -> str:
        places = (
            f"{j * width} + CASE WHEN {x} IS NULL THEN {width - 1} "
            f"ELSE {bin_of(x, own) if own else 0} END"
            for j, (x, own) in enumerate(zip(values, starts, strict=True))
        )
        return f"SELECT {carried}, unnest({array.format(', '.join(places))}) AS place FROM {rows}"

    return binned
