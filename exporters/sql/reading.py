"""A table's column as the value that rules compare, whatever type a loader gave it.

Text is converted where it converts. Where an engine would go on in silence with text that does not,
a refusal raises an error that names the column.
"""

from collections.abc import Iterable, Sequence
from math import isfinite

from attrs import evolve, frozen
from toolz import unique

from rulecraft.exporters.sql.dialects import Conversion, Dialect, NaN
from rulecraft.exporters.sql.layout import BREAK, indented
from rulecraft.exporters.sql.spelling import DENSE, Subject, literal, quote
from rulecraft.model.schema import TEMPORAL_KINDS, Column, Kind, Notation
from rulecraft.model.spellings import ambiguous, holds_text, loaded_as, missing_numbers

_EXPECTED = {"number": "a number", "boolean": "true or false", "zoned": "a time with a zone"}


@frozen
class Reading:
    """What tests ask about, and the WHEN clause that refuses other text, if one is needed."""

    subject: Subject
    refusal: str = ""


def reading(column: Column, dialect: Dialect) -> Reading:
    as_is = Subject.of(column, dialect)
    if holds_text(column):
        return _of_text(as_is)
    kind = _stored_kind(column)
    if kind is None or kind not in dialect.conversions:
        return Reading(as_is)
    name, conversion = as_is.sql, dialect.conversions[kind]
    subject, junk = _converted(as_is, conversion)
    if kind == "number" and not subject.casts_bounds:
        codes = filter(None, (_code(each, dialect) for each in missing_numbers(column)))
        subject = evolve(subject, sql=_null_if(subject.sql, codes), is_double=True)
    if subject.sql == conversion.value.format(name):
        subject = evolve(subject, null_with=name)
    if kind == "zoned" and dialect.lacks_zone:
        # The cast would read it in the connection's zone. `dbt seed` drops offsets so.
        naive = f"{dialect.lacks_zone.format(name)} AND {name} IS NOT NULL"
        junk = f"({naive} OR {junk})" if junk else naive
    expected = _EXPECTED.get(kind, "an ISO 8601 date")
    return Reading(subject, junk and _refusal(junk, column, f"is not {expected}", dialect))


def guarded(sql: str, refusals: Sequence[str]) -> str:
    """An expression that is reached only by rows which no refusal stops."""
    if not refusals:
        return sql
    return f"CASE{indented(BREAK.join([*refusals, f'ELSE {sql}']))}{BREAK}END"


def _stored_kind(column: Column) -> Kind | None:
    if column.kind in ("number", "boolean", *TEMPORAL_KINDS):
        return column.kind
    # A double would confuse large codes.
    small = all(not isinstance(each, str) and abs(each) < DENSE for each in column.categories)
    return "number" if column.categories and small else None


def _converted(as_is: Subject, conversion: Conversion) -> tuple[Subject, str]:
    """The column with its gaps as missing values, and any test that finds other text."""
    column, dialect, name = as_is.column, as_is.dialect, as_is.sql
    gaps, is_plain = list(unique(["", *column.missing])), column.notation == Notation()
    text = dialect.to_text.format(name)
    filled = _outside(text, gaps, dialect)
    if conversion.attempt and (column.missing or not (is_plain and conversion.value)):
        value = conversion.attempt.format(name)
        return evolve(as_is, sql=value), f"{value} IS NULL AND {filled}"
    value = conversion.value.format(name)
    junk = (conversion.junk or ("" if is_plain else conversion.suspect)).format(name)
    if not (column.missing or dialect.is_untyped):
        return evolve(as_is, sql=value), junk
    junk = junk and f"{junk} AND {filled}"
    if dialect.is_untyped and column.kind == "number" and not missing_numbers(column):
        return _by_affinity(as_is, gaps), junk
    if dialect.is_untyped:
        blanked = _null_if(name, [literal(gap, dialect) for gap in gaps])
        return evolve(as_is, sql=conversion.value.format(blanked)), junk
    nan = as_is.nan
    if nan and nan.order == "greatest":  # as one more gap, NaN needs no guard of its own
        lower = list(unique([*map(str.lower, gaps), "nan"]))
        filled, nan = _outside(f"lower({text})", lower, dialect), None
    return evolve(as_is, sql=f"CASE WHEN {filled} THEN {value} END", nan=nan), junk


def _by_affinity(as_is: Subject, gaps: Sequence[str]) -> Subject:
    """A cast of each bound makes SQLite convert text, in half the time of a cast of the column.

    A gap stays text, and compares above every number as some engines' NaN does.
    """
    dialect = as_is.dialect
    items = ", ".join(literal(gap, dialect) for gap in gaps).replace("{", "{{").replace("}", "}}")
    found, absent = (f"IN ({items})", f"NOT IN ({items})") if gaps[1:] else ("= ''", "<> ''")
    return evolve(
        as_is, nan=NaN("greatest", f"{{0}} {found}", f"{{0}} {absent}"), casts_bounds=True
    )


def _of_text(as_is: Subject) -> Reading:
    column, dialect = as_is.column, as_is.dialect
    if not (column.missing or column.spellings) or loaded_as(column) is str:
        return Reading(as_is)
    text = dialect.text_from_any.format(as_is.sql)
    subject, doubtful = evolve(as_is, sql=text, null_with=as_is.sql), ambiguous(column)
    if not (doubtful and dialect.is_not_text):
        return Reading(subject)
    lost = f"must be loaded as text: {doubtful[0]} may stand for several categories"
    return Reading(subject, _refusal(dialect.is_not_text.format(as_is.sql), column, lost, dialect))


def _refusal(test: str, column: Column, fault: str, dialect: Dialect) -> str:
    message = literal(f"Column {column.name} {fault}", dialect)
    return dialect.refusal.format(test=test, message=message, name=quote(column.name, dialect))


def _outside(text: str, gaps: Sequence[str], dialect: Dialect) -> str:
    items = [literal(gap, dialect) for gap in gaps]
    return f"{text} NOT IN ({', '.join(items)})" if items[1:] else f"{text} <> {items[0]}"


def _code(number: float, dialect: Dialect) -> str:
    """A number that stands for a gap, or nothing if the engine cannot hold it."""
    if isfinite(number):
        return dialect.double(number)
    sign = "-" * (number < 0)
    if dialect.is_untyped:
        return f"{sign}9e999"
    return dialect.as_double.format(f"'{sign}Infinity'") if dialect.nan else ""


def _null_if(sql: str, literals: Iterable[str]) -> str:
    for each in literals:
        sql = f"NULLIF({sql}, {each})"
    return sql
