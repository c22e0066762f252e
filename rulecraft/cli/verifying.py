"""The verify command."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from typer import Exit

import rulecraft as rc
from rulecraft.cli.common import ModelPath, OptionalDataPath, emit, flag, optional_table


def verify(
    model: ModelPath,
    data: OptionalDataPath = None,
    to: list[str] | None = flag(
        "Check only this one of python, sympy, sqlite and duckdb; or javascript, java or c, which "
        "need node, a JDK and cc. Can be repeated.",
        "TARGET",
    ),
    database: str | None = flag(
        "Run the SQL here, read-only: `postgresql://...`, `mysql://...`, a SQLite or "
        "DuckDB file, or Parquet files.",
        "ADDRESS",
    ),
    table: str | None = flag("Check every row of this table in the database.", "NAME"),
    file: Path | None = flag(
        "Check this .sql, .py, .mjs, .java or .c file, not fresh exports. Its code is run.", "RULES"
    ),
    dialect: str | None = flag("For a .sql file without `--database`: sqlite or duckdb.", "NAME"),
    answer: str | None = flag("Check only `prediction`, `probability` or `rule_id`.", "KIND"),
    label: str | None = flag("The class, for `--answer probability`.", "CLASS"),
    reasons: int = flag("Also check this many reasons in fresh exports.", "N", default=0),
    sample: int | None = flag("Check at most this many of the edge rows: for large forests.", "N"),
) -> None:
    """Run the exports at every edge of the rules, and on DATA, and compare them with the model.

    Exits with status 1 if any row differs, or an export does not run.
    """
    from rulecraft.cli.typed import typed_class
    from rulecraft.database.connect.addresses import open_address

    loaded = rc.load(model)
    rows = optional_table(data)
    options: dict[str, Any] = {"targets": to, "file": file, "dialect": dialect, "output": answer}
    if label is not None:
        options["label"] = typed_class(label, loaded.schema)
    with ExitStack() as stack:
        if database is not None:
            options["connection"] = connection = stack.enter_context(open_address(database))
            table = table or connection.default_table
        result = rc.verify(loaded, rows, table=table, reasons=reasons, sample=sample, **options)
    emit(str(result))
    if not result:
        raise Exit(1)
