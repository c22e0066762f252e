"""The SQL that learning needs beyond an export's, for each engine that can be learned from."""

from collections.abc import Callable, Mapping, Sequence
from math import inf, nan

from attrs import frozen

from rulecraft.database.connections import Connection
from rulecraft.errors import RulecraftError
from rulecraft.exporters.sql import DIALECTS, Dialect, quote

Texts = Sequence[str]
Starts = Sequence[Sequence[float]]


@frozen(eq=False)
class Engine:
    """One engine's spellings. In a template, {0} stands for a column or a list of values.

    - `types(connection, table)` gives each column's name and type, and `families` sorts the types
      by pattern.
    - `ticks` gives a moment's microseconds since 1970, by family or by type.
    - `stack` turns a row into one row for each of {values}: its number `j` and its value `x`.
    - `binned(carried, values, starts, width, rows)` stacks too, and gives each value's `place`:
      `j * width`, plus the number of its column's starts that it reaches, or `width - 1` if missing.
    - `once` and the dialect's fence keep a filter from computing an expression a second time.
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

    def stacked(self, carried: Texts, values: Texts, rows: str) -> str:
        places = ", ".join(map(str, range(len(values))))
        pairs = self.stack.format(places=places, values=", ".join(values))
        return f"SELECT {', '.join([*carried, pairs])} FROM {rows}"

    def pick(self, numbers: Sequence[float], place: str) -> str:
        """The double at a place, counted from 0."""
        return self.item.format(self.doubles(numbers), place)


def engine_for(connection: Connection) -> Engine:
    if connection.dialect not in _ENGINES:
        raise RulecraftError(
            f"Trees are learned inside DuckDB, PostgreSQL and Spark, not "
            f"{DIALECTS[connection.dialect].title}. Read the rows into a frame, or copy them to "
            "Parquet files."
        )
    return _ENGINES[connection.dialect]


def _described(connection: Connection, table: str) -> dict[str, str]:
    return {row[0]: row[1] for row in connection.rows(f"DESCRIBE SELECT * FROM {table}")}


def _postgres_types(connection: Connection, table: str) -> dict[str, str]:
    nothing = f"SELECT * FROM {table} LIMIT 0"
    names = connection.query(nothing).names
    # COALESCE turns a domain into its base type.
    types = (f"pg_typeof(COALESCE(t.{quote(n, DIALECTS['postgres'])}, NULL))::oid" for n in names)
    found = connection.rows(
        "SELECT CASE WHEN typcategory IN ('E', 'S') THEN 'text' ELSE typname::text END "
        f"FROM (SELECT 1) AS one LEFT JOIN ({nothing}) AS t ON TRUE, "
        f"unnest(ARRAY[{', '.join(types)}]::oid[]) WITH ORDINALITY AS u(id, place) "
        "JOIN pg_catalog.pg_type ON pg_type.oid = u.id ORDER BY u.place"
    )
    return {name: type_name for name, (type_name,) in zip(names, found, strict=True)}


def _spelt(numbers: Sequence[float]) -> str:
    return ",".join(map(repr, numbers)).replace("inf", "Infinity").replace("nan", "NaN")


def _bin_then_stack(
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


def _duckdb_bin(x: str, starts: Sequence[float], first: int = 0) -> str:
    if not starts:
        return str(first)
    half = len(starts) // 2
    start = "'inf'::DOUBLE" if starts[half] == inf else DIALECTS["duckdb"].double(starts[half])
    return (
        f"CASE WHEN {x} < {start} THEN {_duckdb_bin(x, starts[:half], first)} "
        f"ELSE {_duckdb_bin(x, starts[half + 1 :], first + half + 1)} END"
    )


def _spark_binned(carried: str, values: Texts, starts: Starts, width: int, rows: str) -> str:
    """One binary search in an array serves all columns.

    A CASE for each would pass the 8,000 bytes of code beyond which Java compiles no method.
    """
    steps = max(map(len, starts)).bit_length()
    size = 1 << steps
    # NaN is above every value, so no search enters the padding.
    table = _SPARK.doubles([x for own in starts for x in (nan, *own, *[nan] * size)[:size]])
    stacked = _SPARK.stacked([carried], values, rows)
    sql = f"SELECT {carried}, j, x, j * {size} AS b FROM ({stacked})"
    for step in (1 << power for power in reversed(range(steps))):
        further = f"b + IF(x >= {table}[b + {step}], {step}, 0)"
        sql = f"SELECT {carried}, j, x, {further} AS b FROM ({sql})"
    place = f"j * {width} + IF(x IS NULL, {width - 1}, b & {size - 1})"
    return f"SELECT {carried}, {place} AS place FROM ({sql})"


_DUCKDB_TICKS = "CASE WHEN isinf({0}) THEN 'inf'::DOUBLE ELSE epoch_us({0}) END"
_DUCKDB = Engine(
    DIALECTS["duckdb"],
    _described,
    families={
        "whole": r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER",
        "real": r'FLOAT|DOUBLE|DECIMAL\([\d, ]+\)|"NULL"',
        "text": r"VARCHAR( COLLATE .*)?|UUID|ENUM\(.*\)",
        "boolean": "BOOLEAN",
        "date": "DATE",
        "timestamp": r"TIMESTAMP(_[MN]?S)?",
        "zoned": "TIMESTAMP WITH TIME ZONE",
    },
    ticks={
        **dict.fromkeys(("date", "timestamp", "zoned"), _DUCKDB_TICKS),
        # Rounded up, a value stays on its side of every threshold.
        "TIMESTAMP_NS": "epoch_ns({0}) // 1000 + (epoch_ns({0}) % 1000 > 0)::INTEGER",
    },
    text="CAST({0} AS VARCHAR)",
    hash="(hash(hash({0})) >> 1)::BIGINT",
    doubles=lambda numbers: f"('[{_spelt(numbers)}]'::DOUBLE[])",
    item="{0}[{1} + 1]",
    stack="unnest([{places}]) AS j, unnest([{values}]) AS x",
    binned=_bin_then_stack(_duckdb_bin, "[{0}]"),
)


def _postgres_doubles(numbers: Sequence[float]) -> str:
    return f"('{{{_spelt(numbers)}}}'::float8[])"


_POSTGRES = Engine(
    DIALECTS["postgres"],
    _postgres_types,
    families={
        "whole": "int[248]",
        "real": "float[48]|numeric",
        "text": "text|uuid",
        "boolean": "bool",
        "date": "date",
        "timestamp": "timestamp",
        "zoned": "timestamptz",
    },
    ticks=dict.fromkeys(("date", "timestamp", "zoned"), "extract(epoch FROM {0}) * 1000000"),
    text='CAST({0} AS text) COLLATE "C"',
    hash="(hashint8extended(hash_record_extended(ROW({0}), 0), 0) & 9223372036854775807)",
    doubles=_postgres_doubles,
    item="{0}[{1} + 1]",
    stack="unnest(ARRAY[{places}]) AS j, unnest(ARRAY[{values}]) AS x",
    binned=_bin_then_stack(
        lambda x, starts: f"width_bucket({x}, {_postgres_doubles(starts)})", "ARRAY[{0}]"
    ),
)

_SPARK = Engine(
    DIALECTS["spark"],
    _described,
    families={
        "whole": "(tiny|small|big)?int",
        "real": r"float|double|decimal\([\d, ]+\)|void",
        "text": r"(string|(var)?char\(\d+\))( collate .*)?",
        "boolean": "boolean",
        "date": "date",
        "timestamp": "timestamp_ntz",
        "zoned": "timestamp",
    },
    ticks={
        "date": "unix_date({0}) * 86400000000",
        "timestamp": "timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01 00:00:00', {0})",
        "zoned": "unix_micros({0})",
    },
    text="CAST({0} AS STRING)",
    hash="shiftrightunsigned(xxhash64({0}), 1)",
    doubles=lambda numbers: f"CAST(split('{_spelt(numbers)}', ',') AS ARRAY<DOUBLE>)",
    item="{0}[{1}]",
    stack="posexplode(array({values})) AS (j, x)",
    binned=_spark_binned,
    # Spark moves no filter past an expression that it takes to be random.
    once="{0} + 0 * spark_partition_id()",
)

_ENGINES = {engine.dialect.name: engine for engine in (_DUCKDB, _POSTGRES, _SPARK)}
