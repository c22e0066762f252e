"""Names, values and conditions in a dialect."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import lru_cache
from math import isfinite
from typing import assert_never

from attrs import frozen
from toolz import partition_all

from rulecraft.errors import RulecraftError
from rulecraft.exporters.lowering import Comparison, Membership, NullTest, Test, lower_condition
from rulecraft.exporters.sql.dialects import Dialect, NaN
from rulecraft.exporters.sql.literals import is_short
from rulecraft.model.conditions import Condition
from rulecraft.model.schema import Bound, Category, Column, Kind, microseconds
from rulecraft.model.spellings import loaded_as

type TableName = str | Sequence[str]

# From here on doubles skip integers, and engines disagree on how the two compare.
DENSE = 2.0**53


def quote(name: str, dialect: Dialect) -> str:
    """A column's name, or one part of a table's, as an identifier."""
    if not isinstance(name, str) or re.search(rf"{dialect.unusable_name}|[\ud800-\udfff]", name):
        raise RulecraftError(f"{name!r} cannot be a name in {dialect.title}. Rename it.")
    opening, closing = dialect.quotes[0], dialect.quotes[1]
    return opening + "".join(dialect.name_escapes.get(c, c) for c in name) + closing


def table_parts(table: TableName) -> Sequence[str]:
    """The parts of "schema.table". A list of parts allows dots within them."""
    parts = table.split(".") if isinstance(table, str) else table
    if not isinstance(parts, Sequence) or not parts or not all(parts):
        raise RulecraftError(f"{table!r} is not a table's name. Write 'loans' or 'sales.loans'.")
    return parts


def quote_table(table: TableName, dialect: Dialect) -> str:
    return ".".join(quote(part, dialect) for part in table_parts(table))


def literal(value: Category | date, dialect: Dialect) -> str:
    """A value with its own type: a float is a double, and an instant fits `as_instant`."""
    match value:
        case bool():
            return dialect.booleans[value]
        case str():
            return dialect.string(value)
        case float() if isfinite(value):
            return dialect.double(float(value))
        case int() if abs(value) < 2**63:
            return str(value) if abs(value) < 2**32 else dialect.big_integer.format(value)
        case date():
            return _instant(value, dialect)
    raise RulecraftError(f"SQL has no exact literal for {value!r}. Store such values as text.")


def _instant(instant: date, dialect: Dialect) -> str:
    if instant.year not in dialect.years:
        first, last = dialect.years[0], dialect.years[-1]
        raise RulecraftError(f"{dialect.title} holds the years {first} to {last}, not {instant}.")
    kind: Kind = "timestamp" if isinstance(instant, datetime) else "date"
    if isinstance(instant, datetime) and instant.tzinfo:
        kind, instant = "zoned", instant.astimezone(UTC).replace(tzinfo=None)
    seconds = Decimal(f"{microseconds(instant)}e-6")
    return dialect.instants[kind].format(str(instant), seconds=f"{seconds:f}")


def as_double(name: str, dialect: Dialect) -> str:
    """A numeric column as the float64 that rules compare, with NULL for NaN."""
    column = quote(name, dialect)
    double = dialect.as_double.format(column)
    present = dialect.nan and dialect.nan.absent.format(column)
    return f"CASE WHEN {present} THEN {double} END" if present else double


def as_text(name: str, dialect: Dialect) -> str:
    """A text column that compares and groups exactly, whatever its collation. MySQL gives bytes."""
    return dialect.as_text.format(quote(name, dialect))


def condition_sql(condition: Condition, column: Column, dialect: Dialect) -> str:
    """SQL that is true where the condition holds, and false or NULL elsewhere."""
    subject = Subject.of(column, dialect)
    return " AND ".join(f"({subject.test(test)})" for test in lower_condition(condition, column))


def _category_type(column: Column) -> type | None:
    return type(column.categories[0]) if column.categories else None


@lru_cache(maxsize=4096)
def _threshold(number: float, dialect: Dialect) -> str:
    plain = dialect.compares_plainly(number)
    return repr(number).removesuffix(".0") if plain else dialect.double(number)


@frozen
class Subject:
    """A column as the subject of tests: its name, or `sql` that converts it.

    `null_with` is a shorter name for the same NULLs, if there is one.
    """

    column: Column
    dialect: Dialect
    sql: str
    nan: NaN | None = None
    is_double: bool = False
    null_with: str = ""
    casts_bounds: bool = False

    @staticmethod
    def of(column: Column, dialect: Dialect) -> Subject:
        numeric = column.kind == "number" or _category_type(column) in (int, float)
        return Subject(
            column, dialect, quote(column.name, dialect), dialect.nan if numeric else None
        )

    def test(self, test: Test) -> str:
        """The test, with no more guards than the engine needs."""
        match test:
            case NullTest(negated=False):
                return self._is_missing(self.nan)
            case NullTest():
                return self.nan.absent.format(self.sql) if self.nan else f"{self.sql} IS NOT NULL"
            case Comparison(_, above, bound):
                bare = self._compare(">" if above else "<=", bound)
                passes_nan = above and self.nan is not None and self.nan.order == "greatest"
            case Membership(_, negated, members):
                bare, passes_nan = self._among(members, negated), negated
            case _:
                assert_never(test)
        if test.if_missing is None:
            return bare
        # NaN needs no guard where the bare test already sends it the way of missing values.
        reliable = self.nan is not None and self.nan.order != "unreliable"
        nan = None if reliable and passes_nan == test.if_missing else self.nan
        is_long = self.sql.endswith((")", "END")) and not self.null_with
        if test.if_missing and is_long and not nan and self.dialect.has_boolean_values:
            return f"COALESCE({bare}, {self.dialect.booleans[True]})"
        if test.if_missing:
            return f"{bare} OR {self._is_missing(nan)}"
        return f"{bare} AND {nan.absent.format(self.sql)}" if nan else bare

    def _is_missing(self, nan: NaN | None) -> str:
        null = f"{self.null_with or self.sql} IS NULL"
        return f"{null} OR {nan.found.format(self.sql)}" if nan else null

    def _compare(self, sign: str, bound: Bound) -> str:
        dialect = self.dialect
        if isinstance(bound, date):
            side = dialect.as_instant.get(self.column.kind, "{0}").format(self.sql)
            return f"{side} {sign} {literal(bound, dialect)}"
        if self.is_double and is_short(bound) and dialect.reads_decimals:
            return f"{self.sql} {sign} {repr(bound).removesuffix('.0')}"
        as_is = self.is_double or abs(bound) < DENSE
        side = self.sql if as_is else dialect.as_double.format(self.sql)
        if not (self.casts_bounds and self.nan):
            return f"{side} {sign} {_threshold(bound, dialect)}"
        if not as_is:  # the cast would make a gap 0
            side = f"CASE WHEN {self.nan.absent.format(self.sql)} THEN {side} ELSE {self.sql} END"
        return f"{side} {sign} {dialect.as_double.format(_threshold(bound, dialect))}"

    def _among(self, values: Sequence[Category], negated: bool) -> str:
        dialect = self.dialect
        if isinstance(values[0], bool):
            if len(values) == 2:
                return "1 = 0" if negated else f"{self.sql} IS NOT NULL"
            return dialect.truth[values[0] != negated].format(self.sql)
        side, items = self.sql, [literal(value, dialect) for value in values]
        if isinstance(values[0], str):
            side = dialect.as_text.format(side)
            items += self._as_digit(values)
            items = list(map(dialect.compared_text.format, items))
        elif isinstance(values[0], float):
            side = side if self.is_double else dialect.as_double.format(side)
            # Some engines look a value up by its bits, which differ between the two zeros.
            zeros = [v for v in values if isinstance(v, float) and v == 0 and len(values) > 1]
            items += [literal(-zero, dialect) for zero in zeros]
        if len(items) == 1:
            return f"{side} {'<>' if negated else '='} {items[0]}"
        parts = partition_all(dialect.most_listed or len(items), items)
        lists = [f"{side} {'NOT IN' if negated else 'IN'} ({', '.join(part)})" for part in parts]
        return f"({(' AND ' if negated else ' OR ').join(lists)})" if lists[1:] else lists[0]

    def _as_digit(self, texts: Sequence[Category]) -> list[str]:
        """Where booleans are 0 and 1, those are two more spellings of no and yes."""
        column, dialect = self.column, self.dialect
        digits = [digit for word, digit in (("false", "0"), ("true", "1")) if word in texts]
        # `loaded_as` may read every category, so it is asked last.
        wanted = digits and dialect.booleans_are_digits and column.missing
        return [literal(d, dialect) for d in digits] if wanted and loaded_as(column) is bool else []
