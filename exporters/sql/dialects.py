"""What differs between engines, as data. In a template, {0} stands for a column or a value."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from attrs import Factory, evolve, frozen

from rulecraft.errors import check_choice
from rulecraft.exporters.sql import literals
from rulecraft.model.schema import Kind

_STANDARD_STRING = literals.spliced("chr({})")


@frozen
class NaN:
    """How an engine's NaN compares: never true, above everything, or either way by chance.

    `absent` must not be true of NULL.
    """

    order: Literal["unordered", "greatest", "unreliable"]
    found: str
    absent: str


@frozen
class Binding:
    """How an expression names some {values} once, as {name}, and uses them in a {body}."""

    form: str
    value: str = "{sql}"
    reference: str = "{name}[{place}]"


@frozen
class Conversion:
    """How a column of any type, text included, becomes one kind of value.

    `value` raises an error on other text, unless there is a `junk` test to find that first.
    `attempt` gives NULL for it. `suspect` is a junk test too slow for any column but one that
    training saw written as 12% or 1.200,50, where the cast's own error would not name the column.
    """

    value: str = ""
    junk: str = ""
    attempt: str = ""
    suspect: str = ""


def _casts(form: str, **types: str) -> dict[str, Conversion]:
    return {kind: Conversion(form.format("{0}", name)) for kind, name in types.items()}


@frozen(eq=False, repr=False)
class Dialect:
    """One engine's spellings and limits. The defaults are standard SQL."""

    name: str
    title: str

    # Names. `same_name` maps names that the engine cannot tell apart to one key.
    quotes: str = '""'
    name_escapes: Mapping[str, str] = Factory(lambda: {'"': '""'})
    unusable_name: str = r"^$|\0"
    same_name: Callable[[str], object] = str.lower

    # Values. `compares_plainly` holds for thresholds that are exact as bare decimals.
    double: Callable[[float], str] = literals.with_exponent
    compares_plainly: Callable[[float], bool] = literals.is_short
    reads_decimals: bool = True  # a short decimal beside a double becomes the nearest double
    big_integer: str = "{0}"
    string: Callable[[str], str] = _STANDARD_STRING
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    instants: Mapping[Kind, str] = Factory(dict)
    years: range = range(1, 10_000)

    # Columns.
    as_double: str = "CAST({0} AS DOUBLE)"
    as_text: str = "{0}"
    compared_text: str = "{0}"
    as_instant: Mapping[Kind, str] = Factory(dict)
    truth: tuple[str, str] = ("NOT {0}", "{0}")
    nan: NaN | None = None

    # Columns of another type than training had. `text_from_any` is what `as_text` needs first.
    conversions: Mapping[str, Conversion] = Factory(
        lambda: _casts("CAST({} AS {})", number="DOUBLE", boolean="BOOLEAN")
    )
    to_text: str = "CAST({0} AS VARCHAR)"
    text_from_any: str = "{0}"
    is_not_text: str = ""
    lacks_zone: str = ""
    refusal: str = ""
    is_untyped: bool = False
    booleans_are_digits: bool = False
    has_boolean_values: bool = True

    # Queries. A `fence` stops the engine from copying a subquery's expressions into each use.
    greatest: str = "GREATEST"
    least: str = "LEAST"
    pick: Callable[[Sequence[str], str], str] | None = None
    binding: Binding | None = None
    fence: str = ""
    everything: str = "*"
    all_except: str = ""
    replace_view: str = "CREATE OR REPLACE VIEW {0}"

    # Limits under default settings.
    most_picked: int = sys.maxsize
    most_nesting: int | None = None
    most_columns: int | None = None
    most_bytes: int | None = None
    most_view_columns: int | None = None
    most_view_bytes: int | None = None
    most_listed: int | None = None
    most_terms: int | None = None

    def __repr__(self) -> str:
        return f"<Dialect {self.name}>"


def _array(form: str) -> Callable[[Sequence[str], str], str]:
    return lambda items, place: form.format(",".join(items), place)


def _postgres_array(doubles: Sequence[str], place: str) -> str:
    bare = ",".join(each.removesuffix("::float8") for each in doubles)
    return f"(ARRAY[{bare}]::float8[])[{place}]"


def _subquery(fence: str = "") -> Binding:
    form = f"(SELECT {{body}} FROM (SELECT {{values}}{fence}) AS {{name}})"
    return Binding(form, "{sql} AS {name}_{place}", "{name}_{place}")


def _sqlite_time(seconds: str) -> Conversion:
    # Its date functions also take a bare number, as a Julian day.
    junk = f"(substr({{0}}, 5, 1) <> '-' OR {seconds} IS NULL)"
    return Conversion("trim({0})", junk.format("trim({0})"))


_TYPES = {"number": "DOUBLE", "boolean": "BOOLEAN", "date": "TIMESTAMP", "timestamp": "TIMESTAMP"}
_BACKTICKS = {"`": "``"}
_INSTANTS: dict[Kind, str] = {"date": "DATE '{0}'", "timestamp": "TIMESTAMP '{0}'"}

# SQLite keeps times as ISO text. Without trailing zeros and separators, text order is time order.
# Its date functions round to milliseconds, so the fraction goes around them.
_SQLITE_LOCAL = "rtrim(replace({0}, 'T', ' '), '0:. ')"
_SQLITE_ZONE = "ltrim(substr({0}, 20), '.0123456789')"
_SQLITE_WHOLE = f"substr({{0}}, 1, 19) || {_SQLITE_ZONE}"
# PostgreSQL writes +05:00 as +05, which SQLite does not read.
_SQLITE_SECONDS = f"coalesce(datetime({_SQLITE_WHOLE}), datetime({_SQLITE_WHOLE} || ':00'))"
_SQLITE_UTC = f"rtrim({_SQLITE_SECONDS} || replace(substr({{0}}, 20), {_SQLITE_ZONE}, ''), '0:. ')"
_SAYS_TRUE = "lower(substr(trim({0}), 1, 1)) IN ('1', 't', 'y')"
_NOT_BOOLEAN = (
    "lower(trim({0})) NOT IN "
    "('0', '1', '0.0', '1.0', 'false', 'true', 'f', 't', 'no', 'yes', 'n', 'y')"
)

_SQLITE = Dialect(
    "sqlite",
    "SQLite",
    # A misspelt name in double quotes would silently be a string.
    quotes="``",
    name_escapes=_BACKTICKS,
    same_name=lambda name: name.encode().lower(),
    double=literals.sqlite_double,
    compares_plainly=lambda number: number.is_integer() and literals.is_short(number),
    reads_decimals=False,
    string=literals.spliced("char({})"),
    booleans=("0", "1"),
    instants={"date": "'{0}'", "timestamp": "'{0}'", "zoned": "'{0}'"},
    as_double="CAST({0} AS REAL)",
    as_text="{0} COLLATE BINARY",
    as_instant={"date": _SQLITE_LOCAL, "timestamp": _SQLITE_LOCAL, "zoned": _SQLITE_UTC},
    conversions={
        # Beside a REAL, text converts if it can, and is otherwise above infinity.
        "number": Conversion("CAST({0} AS REAL)", "{0} > CAST(9e999 AS REAL)"),
        "boolean": Conversion(f"({_SAYS_TRUE})", _NOT_BOOLEAN),
        "date": _sqlite_time("datetime(substr({0}, 1, 19))"),
        "timestamp": _sqlite_time("datetime(substr({0}, 1, 19))"),
        "zoned": _sqlite_time(_SQLITE_SECONDS),
    },
    to_text="{0}",
    text_from_any="CAST({0} AS TEXT)",
    is_not_text="typeof({0}) NOT IN ('text', 'null')",
    # It has no function that raises an error, but quotes a JSON path that it cannot read.
    refusal="WHEN {test} THEN json_extract('0', {message})",
    is_untyped=True,
    booleans_are_digits=True,
    replace_view="DROP VIEW IF EXISTS {0};\0CREATE VIEW {0}",
    greatest="max",
    least="min",
    binding=_subquery(" LIMIT -1 OFFSET 0"),
    fence="LIMIT -1 OFFSET 0",
    most_columns=2_000,
)

_DUCKDB = Dialect(
    "duckdb",
    "DuckDB",
    same_name=lambda name: name.encode().lower(),
    compares_plainly=literals.is_short_float32,
    instants={**_INSTANTS, "zoned": "TIMESTAMPTZ '{0}+00:00'"},
    as_text='CAST({0} AS VARCHAR) COLLATE "binary"',
    # Parquet statistics leave NaN out, and DuckDB folds comparisons and isnan from them.
    nan=NaN("unreliable", "NOT (isfinite({0}) OR isinf({0}))", "(isfinite({0}) OR isinf({0}))"),
    conversions={
        kind: Conversion(f"{{0}}::{name}", attempt=f"TRY_CAST({{0}} AS {name})")
        for kind, name in (_TYPES | {"zoned": "TIMESTAMPTZ"}).items()
    },
    is_not_text="typeof({0}) IN ('BOOLEAN', 'BIGINT', 'DOUBLE')",
    lacks_zone="typeof({0}) IN ('TIMESTAMP', 'TIMESTAMP_NS', 'TIMESTAMP_MS', 'TIMESTAMP_S')",
    refusal="WHEN {test} THEN error({message})",
    pick=_array("[{0}][{1}]"),
    binding=Binding("[{body} FOR {name} IN [[{values}]]][1]"),
    all_except="* EXCLUDE ({0})",
)

# A cast would guess the order of 03/04/2021.
_POSTGRES_NOT_ISO = "pg_typeof({0})::text ~ 'text|char' AND {0}::text !~ '^ *[0-9]{{4}}-'"
_POSTGRES = Dialect(
    "postgres",
    "PostgreSQL",
    same_name=lambda name: name.encode()[:63].decode(errors="ignore"),
    double="{!r}::float8".format,
    string=literals.postgres_string,
    instants={**_INSTANTS, "zoned": "TIMESTAMPTZ '{0}+00:00'"},
    as_double="{0}::float8",
    as_text='{0}::text COLLATE "C"',
    nan=NaN("greatest", "{0} = 'NaN'::float8", "{0} <> 'NaN'::float8"),
    conversions={
        "number": Conversion("{0}::float8", suspect="{0}::text !~* '^[-+ .0-9einfity]*$|^nan$'"),
        "boolean": Conversion("{0}::text::boolean"),
        "date": Conversion("{0}::timestamp", _POSTGRES_NOT_ISO),
        "timestamp": Conversion("{0}::timestamp", _POSTGRES_NOT_ISO),
        "zoned": Conversion("{0}::timestamptz", _POSTGRES_NOT_ISO),
    },
    to_text="{0}::text",
    is_not_text="pg_typeof({0})::text ~ '^(bool|integer|bigint|smallint|numeric|double)'",
    lacks_zone="pg_typeof({0}) = 'timestamp'::regtype",
    # It has no function that raises an error, but quotes the text of a cast that fails.
    refusal="WHEN {test} AND ({message} || ': ' || {name})::int = 0 THEN NULL",
    pick=_postgres_array,
    binding=_subquery(" OFFSET 0"),
    fence="OFFSET 0",
    most_columns=1_600,
)

# Numbers have no character set, so they do not pay for these tests.
_MYSQL_TEXT = "CHARSET({0}) <> 'binary' AND "
_MYSQL_TIME = Conversion(
    "CAST({0} AS DATETIME(6))",
    _MYSQL_TEXT + "{0} NOT REGEXP '^ *[0-9]{{4}}-[0-9]{{2}}-[0-9: T.]+$'",
)
_MYSQL = Dialect(
    "mysql",
    "MySQL",
    quotes="``",
    name_escapes=_BACKTICKS,
    unusable_name=r"^$|[\0\U00010000-\U0010ffff]",
    string=literals.mysql_string,
    instants={**_INSTANTS, "zoned": "{seconds}"},
    as_text="CAST(CONVERT({0} USING utf8mb4) AS BINARY)",
    as_instant={"zoned": "UNIX_TIMESTAMP({0})"},
    conversions={
        "number": Conversion(
            "CAST({0} AS DOUBLE)",
            _MYSQL_TEXT
            + "{0} NOT REGEXP '^ *[-+]?([0-9]+[.]?|[.][0-9])[0-9]*([eE][-+]?[0-9]+)? *$'",
        ),
        "boolean": Conversion(
            f"IF(CHARSET({{0}}) = 'binary', {{0}} <> 0, {_SAYS_TRUE})", _MYSQL_TEXT + _NOT_BOOLEAN
        ),
        "date": _MYSQL_TIME,
        "timestamp": _MYSQL_TIME,
        # It would ignore the zone in any text. MySQL gives a TIMESTAMP a character set too.
        "zoned": Conversion("{0}", "COERCIBILITY({0}) < 5 AND {0} IS NOT NULL"),
    },
    to_text="CONCAT({0})",
    is_not_text="CHARSET({0}) = 'binary' AND {0} IS NOT NULL",
    # It has no function that raises an error, but quotes an expression that overflows.
    refusal="WHEN IF({test}, exp(1000 + length(CONCAT({message}, {name}))), 0) THEN NULL",
    booleans_are_digits=True,
    fence="LIMIT 18446744073709551615",
    everything="{0}.*",
    most_columns=4_096,
)

_CLICKHOUSE_WALL_CLOCK = "toDateTime64(toString({0}), 6, 'UTC')"
_CLICKHOUSE = Dialect(
    "clickhouse",
    "ClickHouse",
    name_escapes={'"': '""', "\\": "\\\\"},
    same_name=str,
    double=repr,
    # A large literal is unsigned, and would share no type with a negative one.
    big_integer="toInt64({0})",
    string=literals.escaped(literals.utf8_bytes),
    instants={
        "date": "toDate32('{0}')",
        "timestamp": "toDateTime64('{0}', 6, 'UTC')",
        "zoned": "toDateTime64('{0}', 6, 'UTC')",
    },
    years=range(1900, 2300),
    as_double="toFloat64({0})",
    as_text="toString({0})",
    as_instant={"timestamp": _CLICKHOUSE_WALL_CLOCK},
    nan=NaN("unordered", "isNaN({0})", "NOT isNaN({0})"),
    conversions={
        # In a nullable column, a cast gives NULL for junk.
        "number": Conversion(
            "toFloat64({0})",
            "match(toTypeName({0}), 'String') AND {0} IS NOT NULL"
            " AND toFloat64OrNull(toString({0})) IS NULL",
        ),
        "boolean": Conversion(
            f"({_SAYS_TRUE.format('toString({0})')})", _NOT_BOOLEAN.format("toString({0})")
        ),
    },
    to_text="toString({0})",
    is_not_text="match(toTypeName({0}), 'Bool|Int|Float')",
    refusal="WHEN throwIf({test}, {message}) THEN NULL",
    pick=_array("[{0}][{1}]"),
    binding=Binding("arrayMap({name} -> {body}, [[{values}]])[1]"),
    all_except="* EXCEPT ({0})",
    most_bytes=262_144,
)

_SPARK = Dialect(
    "spark",
    "Spark",
    quotes="``",
    name_escapes=_BACKTICKS,
    # Spark substitutes ${...} anywhere in a query's text.
    unusable_name=r"^$|\0|\$\{",
    compares_plainly=lambda number: (
        literals.is_short_float32(number) if number.is_integer() else literals.is_short(number)
    ),
    string=literals.escaped(literals.utf16_units, also="$"),
    instants={**_INSTANTS, "timestamp": "TIMESTAMP_NTZ '{0}'", "zoned": "TIMESTAMP '{0}+00:00'"},
    # This sheds a collation without COLLATE, which Spark 3 lacks.
    as_text="string(binary({0}))",
    nan=NaN("greatest", "isnan({0})", "{0} <> double('NaN')"),
    # A plain cast gives NULL for junk before Spark 4.
    conversions={
        kind: Conversion(attempt=f"try_cast({{0}} AS {name})")
        for kind, name in (
            _TYPES | {"date": "TIMESTAMP_NTZ", "timestamp": "TIMESTAMP_NTZ", "zoned": "TIMESTAMP"}
        ).items()
    },
    to_text="string({0})",
    text_from_any="string({0})",
    is_not_text="typeof({0}) IN ('boolean', 'int', 'bigint', 'double')",
    lacks_zone="typeof({0}) = 'timestamp_ntz'",
    refusal="WHEN {test} THEN raise_error({message})",
    pick=_array("element_at(array({0}), {1})"),
    binding=Binding(
        "transform(array(array({values})), {name} -> {body})[0]", reference="{name}[{offset}]"
    ),
    # Spark states no limit, but a query of 1,500 trees fails after minutes of planning.
    most_columns=512,
)

_SQLSERVER = Dialect(
    "sqlserver",
    "SQL Server",
    quotes="[]",
    name_escapes={"]": "]]"},
    same_name=lambda name: name.lower().rstrip(" "),
    double=literals.sqlserver_double,
    compares_plainly=literals.is_short_float32,
    string=literals.sqlserver_string,
    booleans=("CAST(0 AS bit)", "CAST(1 AS bit)"),
    instants={
        "date": "CAST('{0}' AS date)",
        "timestamp": "CAST('{0}' AS datetime2)",
        "zoned": "CAST('{0} +00:00' AS datetimeoffset)",
    },
    as_double="CAST({0} AS float)",
    # Every collation ignores trailing spaces, so both sides get a last character.
    as_text="(CAST({0} AS nvarchar(max)) + N'.') COLLATE Latin1_General_BIN2",
    compared_text="{0} + N'.'",
    truth=("{0} = 0", "{0} = 1"),
    binding=_subquery(),
    conversions=_casts("CAST({} AS {})", number="float", boolean="bit"),
    to_text="CAST({0} AS nvarchar(max))",
    booleans_are_digits=True,
    has_boolean_values=False,
    replace_view="CREATE OR ALTER VIEW {0}",
    most_nesting=10,
    most_columns=4_096,
    most_view_columns=1_024,
    most_terms=65_535,
)

_BIGQUERY = Dialect(
    "bigquery",
    "BigQuery",
    quotes="``",
    name_escapes={"`": "\\`", "\\": "\\\\", "\n": "\\n", "\r": "\\r"},
    double=repr,
    string=literals.escaped(literals.code_point),
    instants={**_INSTANTS, "timestamp": "DATETIME '{0}'", "zoned": "TIMESTAMP '{0}+00:00'"},
    as_double="CAST({0} AS FLOAT64)",
    as_text="COLLATE({0}, '')",
    nan=NaN("unordered", "IS_NAN({0})", "NOT IS_NAN({0})"),
    conversions=_casts("CAST({} AS {})", number="FLOAT64", boolean="BOOL"),
    to_text="CAST({0} AS STRING)",
    text_from_any="CAST({0} AS STRING)",
    pick=_array("[{0}][ORDINAL({1})]"),
    binding=_subquery(),
    all_except="* EXCEPT ({0})",
    most_columns=10_000,
    most_bytes=1_024_000,
    most_view_bytes=256_000,
)

_SNOWFLAKE = Dialect(
    "snowflake",
    "Snowflake",
    same_name=str,
    double="'{!r}'::FLOAT".format,
    string=literals.escaped(literals.utf16_units),
    instants={
        "date": "'{0}'::DATE",
        "timestamp": "'{0}'::TIMESTAMP_NTZ",
        "zoned": "'{0} +00:00'::TIMESTAMP_TZ",
    },
    as_double="{0}::FLOAT",
    as_text="COLLATE({0}, 'utf8')",
    nan=NaN("greatest", "{0}::FLOAT = 'NaN'::FLOAT", "{0}::FLOAT <> 'NaN'::FLOAT"),
    conversions=_casts("{}::{}", number="FLOAT", boolean="BOOLEAN"),
    text_from_any="{0}::VARCHAR",
    all_except="* EXCLUDE ({0})",
    most_view_bytes=5_000_000,
    most_listed=16_384,
)

_TRINO = Dialect(
    "trino",
    "Trino",
    compares_plainly=literals.is_short_float32,
    instants={**_INSTANTS, "zoned": "TIMESTAMP '{0} UTC'"},
    nan=NaN("unordered", "is_nan({0})", "NOT is_nan({0})"),
    pick=_array("ARRAY[{0}][{1}]"),
    binding=Binding("transform(ARRAY[ARRAY[{values}]], {name} -> {body})[1]"),
    text_from_any="CAST({0} AS VARCHAR)",
    most_picked=254,
    most_bytes=1_000_000,
)

_ATHENA = evolve(_TRINO, name="athena", title="Athena", most_bytes=262_144)

# It has no arrays and no COLLATE "C", cannot cast a boolean to text, and ignores trailing spaces.
_REDSHIFT = Dialect(
    "redshift",
    "Redshift",
    same_name=lambda name: name.encode().lower()[:127],
    double="'{!r}'::float8".format,
    string=literals.redshift_string,
    instants=_POSTGRES.instants,
    as_double="{0}::float8",
    as_text="COLLATE({0}::varchar(max) || '.', 'case_sensitive')",
    compared_text="{0} || '.'",
    nan=_POSTGRES.nan,
    conversions=_casts("{}::{}", number="float8"),
    to_text="{0}::varchar",
    most_columns=1_600,
    most_bytes=16_000_000,
)

DIALECTS = {
    each.name: each
    for each in (
        *(_SQLITE, _DUCKDB, _POSTGRES, _MYSQL, _CLICKHOUSE, _SPARK),
        *(_SQLSERVER, _BIGQUERY, _SNOWFLAKE, _TRINO, _ATHENA, _REDSHIFT),
    )
}


def dialect_named(name: str) -> Dialect:
    check_choice("dialect", name, DIALECTS)
    return DIALECTS[name]
