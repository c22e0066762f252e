"""The verify command."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

import rulecraft as rc
from rulecraft.cli.common import ModelPath, OptionalDataPath, emit, open_table


def verify(
    model: ModelPath,
    data: OptionalDataPath = None,
    to: Annotated[
        list[str] | None,
        Option(
            metavar="TARGET",
            help="Check only this one of python, sympy, sqlite and duckdb. Can be repeated.",
        ),
    ] = None,
    database: Annotated[
        str | None,
        Option(
            metavar="ADDRESS",
            help="Run the SQL here, read-only: `postgresql://...`, `mysql://...`, a SQLite or "
            "DuckDB file, or Parquet files.",
        ),
    ] = None,
    table: Annotated[
        str | None, Option(metavar="NAME", help="Check every row of this table in the database.")
    ] = None,
    file: Annotated[
        Path | None,
        Option(
            metavar="RULES",
            help="Check this .sql or .py file, not fresh exports. A .py file is run.",
        ),
    ] = None,
    dialect: Annotated[
        str | None,
        Option(metavar="NAME", help="For a .sql file without `--database`: sqlite or duckdb."),
    ] = None,
    answer: Annotated[
        str | None,
        Option(metavar="KIND", help="Check only `prediction`, `probability` or `rule_id`."),
    ] = None,
    label: Annotated[
        str | None, Option(metavar="CLASS", help="The class, for `--answer probability`.")
    ] = None,
    sample: Annotated[
        int | None,
        Option(metavar="N", help="Check at most this many of the edge rows: for large forests."),
    ] = None,
) -> None:
    """Run the exports at every edge of the rules, and on DATA, and compare them with the model.

    Exits with status 1 if any row differs, or an export does not run.
    """
    from rulecraft.database.connections_addresses import open_address
    from rulecraft.model.schema import Column
    from rulecraft.review.typed import typed_value

    loaded = rc.load(model)
    rows = None if data is None else open_table(data)
    options: dict[str, Any] = {"targets": to, "file": file, "dialect": dialect, "output": answer}
    if label is not None:
        options["label"] = typed_value(label, Column("label", "category", loaded.classes))
    with ExitStack() as stack:
        if database is not None:
            options["connection"] = connection = stack.enter_context(open_address(database))
            table = table or connection.default_table
        result = rc.verify(loaded, rows, table=table, sample=sample, **options)
    emit(str(result))
    if not result:
        raise Exit(1)
