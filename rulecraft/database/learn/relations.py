"""Some rows of a database table, and its columns as SQL values."""

import re
from collections.abc import Sequence

from attrs import evolve, frozen

from rulecraft.database.connect.connection import Connection
from rulecraft.database.connect.drivers import Record
from rulecraft.database.learn.engines import Engine
from rulecraft.errors import RulecraftError
from rulecraft.exporters.sql.spelling import as_double, as_text, quote
from rulecraft.model.schema import Category

SAMPLE_ROWS = 10_000


@frozen(eq=False)
class Field:
    """A column of the table. Its family is "whole", "real", "text", or its kind in a schema."""

    name: str
    family: str
    type_name: str
    engine: Engine
    has_missing: bool = True

    @property
    def is_numeric(self) -> bool:
        return self.family in ("whole", "real")

    @property
    def number(self) -> str:
        """The double that a `Series` would hold, with NULL for missing."""
        dialect, ticks = self.engine.dialect, self.engine.ticks
        sql = quote(self.name, dialect)
        if self.family == "real" and self.has_missing:
            return as_double(self.name, dialect)
        if self.family == "boolean":
            sql = f"CAST({sql} AS INTEGER)"
        elif self.type_name in ticks:
            sql = f"({ticks[self.type_name].format(sql)})"
        return dialect.as_double.format(sql)

    @property
    def text(self) -> str:
        """The value as text that groups exactly, with NULL for missing. `parse` reads it back."""
        if self.family == "text":
            return as_text(self.name, self.engine.dialect)
        whole = self.family == "whole"
        return self.engine.text.format(
            quote(self.name, self.engine.dialect) if whole else self.number
        )

    @property
    def value(self) -> str:
        return self.text if self.family == "text" else self.number

    def parse(self, text: str) -> Category:
        if self.family == "text":
            return text
        if self.family == "whole":
            return int(text)
        return bool(float(text)) if self.family == "boolean" else float(text) + 0.0


def field_of(name: str, type_name: str, engine: Engine) -> Field:
    for family, pattern in engine.families.items():
        if re.fullmatch(pattern, type_name, re.S):
            return Field(name, family, type_name, engine)
    raise RulecraftError(
        f"Column {name!r} holds values of type {type_name:.60}, which rules cannot test. "
        "Convert it to numbers, text, booleans or dates in a view, or leave it out."
    )


@frozen(eq=False)
class Relation:
    """`sql` can follow FROM, and has the table's own column names.

    `size` is the number of rows in the whole table, once they have been counted.
    """

    connection: Connection
    engine: Engine
    sql: str
    size: int = 0

    def ask(self, query: str) -> list[Record]:
        """The answer to a query over these rows."""
        with self.engine.tuned(self.connection.native, self.size):
            return self.connection.rows(query)

    def select(self, values: Sequence[str]) -> Record:
        """The one row of these aggregates."""
        return self.ask(f"SELECT {', '.join(values)} FROM {self.sql}")[0]

    @property
    def glance(self) -> str:
        """The first rows, which can follow FROM."""
        return f"(SELECT * FROM {self.sql} LIMIT {SAMPLE_ROWS}) AS glance"

    def where(self, test: str) -> Relation:
        return evolve(self, sql=f"(SELECT * FROM {self.sql} WHERE {test}) AS kept")

    def remainder(self, hashed: str, divisor: int) -> str:
        # Spark would restate a plain filter for each subset of its columns, and run out of memory.
        return self.engine.once.format(f"{hashed} % {divisor}")

    def stacked(self, values: Sequence[str]) -> str:
        """A relation with a row for each of each row's values that is not missing: `j` and `x`."""
        pairs = self.engine.stacked([], values, self.sql)
        return f"(SELECT j, x FROM ({pairs}) AS pairs WHERE x IS NOT NULL) AS present"

    def count_distinct(self, values: Sequence[str], n_rows: int) -> list[int]:
        """For each of some values of one type, how many distinct ones the rows have.

        On a large table only the values with certain hashes are counted, and the count scaled up.
        """
        step, hashed = sample_step(n_rows), self.engine.hash.format("x")
        sample = f"SELECT DISTINCT j, x FROM {self.stacked(values)} WHERE {hashed} % {step} = 0"
        found = self.ask(f"SELECT j, count(*) FROM ({sample}) AS sampled GROUP BY j")
        counts: dict[int, int] = dict(found)
        return [counts.get(j, 0) * step for j in range(len(values))]


def row_hash(fields: Sequence[Field], *more: str) -> str:
    """A number, 0 or more, that depends on these values of a row and not on where it is stored."""
    # Spark's hash skips a NULL, and so would not tell which column had it.
    gaps = [f"({field.value}) IS NULL" for field in fields if field.has_missing]
    values = [*more, *(field.value for field in fields), *gaps]
    return fields[0].engine.hash.format(", ".join(values))


def sample_step(n_rows: int) -> int:
    """A sample takes one row in this many."""
    return max(1, n_rows // SAMPLE_ROWS)


def table_changed() -> RulecraftError:
    return RulecraftError(
        "The table gave different rows to two queries, so it changed during the fit or is a view "
        "with random results. Fit on a copy or, in PostgreSQL, in a REPEATABLE READ transaction."
    )
