"""Learning in PostgreSQL."""

from collections.abc import Sequence

from rulecraft.database.connect.connection import Connection
from rulecraft.database.learn.engines import Engine, bin_then_stack, spelt
from rulecraft.exporters.sql.dialects import DIALECTS
from rulecraft.exporters.sql.spelling import quote


def _types(connection: Connection, table: str) -> dict[str, str]:
    nothing = f"SELECT * FROM {table} LIMIT 0"
    names = connection.query(nothing).names
    # COALESCE turns a domain into its base type.
    types = (f"pg_typeof(COALESCE(t.{quote(n, DIALECTS['postgres'])}, NULL))::oid" for n in names)
    found = connection.rows(
        "SELECT CASE WHEN typcategory IN ('E', 'S') AND typname <> 'bpchar' THEN 'text' "
        "ELSE typname::text END "
        f"FROM (SELECT 1) AS one LEFT JOIN ({nothing}) AS t ON TRUE, "
        f"unnest(ARRAY[{', '.join(types)}]::oid[]) WITH ORDINALITY AS u(id, place) "
        "JOIN pg_catalog.pg_type ON pg_type.oid = u.id ORDER BY u.place"
    )
    return {name: type_name for name, (type_name,) in zip(names, found, strict=True)}


def _doubles(numbers: Sequence[float]) -> str:
    return f"('{{{spelt(numbers)}}}'::float8[])"


POSTGRES = Engine(
    DIALECTS["postgres"],
    _types,
    families={
        "whole": "int[248]",
        "real": "float[48]|numeric",
        "text": "text|bpchar|uuid",
        "boolean": "bool",
        "date": "date",
        "timestamp": "timestamp",
        "zoned": "timestamptz",
    },
    ticks=dict.fromkeys(("date", "timestamp", "timestamptz"), "extract(epoch FROM {0}) * 1000000"),
    text='CAST({0} AS text) COLLATE "C"',
    hash="(hashint8extended(hash_record_extended(ROW({0}), 0), 0) & 9223372036854775807)",
    doubles=_doubles,
    item="{0}[{1} + 1]",
    stack="unnest(ARRAY[{places}]) AS j, unnest(ARRAY[{values}]) AS x",
    binned=bin_then_stack(lambda x, starts: f"width_bucket({x}, {_doubles(starts)})", "ARRAY[{0}]"),
)
