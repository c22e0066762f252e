"""DuckDB, as a reader of local Parquet files and nothing more."""

from typing import Any

import numpy as np

from rulecraft.support.arrays import Array

# A DuckDB connection. Text files are read without importing DuckDB.
DuckDB = Any

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    # The default would put users' data in the working folder when memory runs short.
    "temp_directory": "",
}


def connect() -> DuckDB:
    import duckdb

    connection = duckdb.connect(config=_SETTINGS)
    connection.execute("SET enable_progress_bar = false")
    return connection


def literal(text: object) -> str:
    """Text in SQL. Binding it as a parameter would make DuckDB import pandas."""
    return "'" + str(text).replace("'", "''") + "'"


def fetch(connection: DuckDB, expression: str, relation: str) -> Array:
    """One value for each row, in order, masked where it is NULL."""
    with connection.cursor() as cursor:
        values: Array = cursor.execute(f"SELECT {expression} AS v FROM {relation}").fetchnumpy()[
            "v"
        ]
        return values


def fetch_texts(connection: DuckDB, text: str, relation: str) -> tuple[list[str], Array]:
    """The distinct texts in order, and each row's position among them, with -1 for NULL."""
    with connection.cursor() as cursor:
        distinct = f"SELECT DISTINCT {text} AS v FROM {relation} WHERE v IS NOT NULL ORDER BY v"
        cursor.execute(f"CREATE TEMP TABLE found AS {distinct}")
        texts = cursor.execute("FROM found").fetchnumpy()["v"].tolist()
        cursor.execute("CREATE TEMP TYPE texts AS ENUM (FROM found)")
        code = f"coalesce(enum_code(({text})::texts)::INTEGER, -1)" if texts else "-1"
        codes = cursor.execute(f"SELECT {code} AS v FROM {relation}").fetchnumpy()["v"]
        return texts, np.asarray(codes)
