"""Models as SQL: one generator, and each dialect as data."""

from rulecraft.exporters.sql.dialects import DIALECTS, Dialect, dialect_named
from rulecraft.exporters.sql.expression import to_sql
from rulecraft.exporters.sql.names import OutputNames, output_names
from rulecraft.exporters.sql.query import to_dbt, to_sql_query
from rulecraft.exporters.sql.spelling import (
    as_double,
    as_text,
    condition_sql,
    literal,
    operand,
    quote,
    quote_table,
)

__all__ = [
    "DIALECTS",
    "Dialect",
    "OutputNames",
    "as_double",
    "as_text",
    "condition_sql",
    "dialect_named",
    "literal",
    "operand",
    "output_names",
    "quote",
    "quote_table",
    "to_dbt",
    "to_sql",
    "to_sql_query",
]
