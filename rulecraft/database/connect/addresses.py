"""Connections from addresses, as the command line takes them."""

import glob
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from attrs import evolve

from rulecraft.database.connect.connection import Connection, as_connection, one_line_errors
from rulecraft.errors import RulecraftError, warn
from rulecraft.exporters.sql.dialects import dialect_named

PARQUET_TABLE = "data"

_CONNECT_SECONDS = 10
_MYSQL_OPTIONS = ("unix_socket", "password", "read_default_file", "ssl_ca", "ssl_cert", "ssl_key")
_FORMS = "Give postgresql://..., mysql://..., a SQLite or DuckDB file, or Parquet files."


@contextmanager
def open_address(address: str) -> Iterator[Connection]:
    """A connection to a server's URL, a SQLite or DuckDB file, or a Parquet path or glob.

    Files are opened read-only and never created. Parquet files appear as one table.
    """
    with ExitStack() as stack:
        yield _open_server(address, stack) if "://" in address else _open_file(address, stack)


def _open_server(address: str, stack: ExitStack) -> Connection:
    scheme, _, rest = address.partition("://")
    openers = {"postgresql": _postgres, "postgres": _postgres, "mysql": _mysql, "mariadb": _mysql}
    if scheme not in openers:
        raise RulecraftError(f"Cannot open this kind of address. {_FORMS}")
    # Drivers would take part of such a password for the host, and show it in their errors.
    if "@" in rest and (rest.count("@") > 1 or re.search("[/?#]", rest.partition("@")[0])):
        raise _malformed()
    return as_connection(stack.enter_context(closing(openers[scheme](address))))


def _malformed() -> RulecraftError:
    return RulecraftError(
        "The address is malformed. Write scheme://user:password@host:port/database, and "
        "percent-encode any of @ / ? # % & in a name or password, such as %40 for @."
    )


def _driver(name: str, extra: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError:
        raise RulecraftError(
            f"This address needs {name}. Install it with: pip install 'rulecraft[{extra}]'"
        ) from None


def _postgres(address: str) -> Any:
    psycopg = _driver("psycopg", "postgres")
    try:
        options = psycopg.conninfo.conninfo_to_dict(address)
    except psycopg.Error, ValueError:
        raise _malformed() from None
    with one_line_errors("Cannot connect to PostgreSQL", options.get("password")):
        return psycopg.connect(**{"connect_timeout": _CONNECT_SECONDS, **options})


def _mysql(address: str) -> Any:
    pymysql = _driver("pymysql", "mysql")
    try:
        url = urlsplit(address)
        port = url.port
    except ValueError:
        raise _malformed() from None
    options = dict(parse_qsl(url.query))
    if not set(options) <= set(_MYSQL_OPTIONS):
        raise RulecraftError(f"A mysql:// address takes the options {', '.join(_MYSQL_OPTIONS)}.")
    password = options.pop("password", unquote(url.password or ""))
    with one_line_errors("Cannot connect to MySQL", password):
        return pymysql.connect(
            host=url.hostname,
            port=port,
            user=unquote(url.username or "") or None,
            password=password.encode(),
            database=unquote(url.path[1:]) or None,
            connect_timeout=_CONNECT_SECONDS,
            ssl_verify_cert="ssl_ca" in options,
            ssl_verify_identity="ssl_ca" in options,
            **options,
        )


def _open_file(address: str, stack: ExitStack) -> Connection:
    path = Path(address)
    files = [address] if path.is_file() else sorted(glob.glob(address, recursive=True))  # noqa: PTH207
    if not files or not Path(files[0]).is_file():
        # What is no file may be a mistyped URL with a password in it.
        shown = "that address" if re.search("@|password", address, re.I) else repr(address)
        raise RulecraftError(f"There is no file at {shown}. {_FORMS}")
    with one_line_errors(f"Cannot open {address!r}"):
        with Path(files[0]).open("rb") as file:
            header = file.read(16)
        if header.startswith(b"PAR1"):
            native = _duckdb(":memory:", stack)
            _join_parquet(native, list(map(glob.escape, files)))
            return evolve(as_connection(native), default_table=PARQUET_TABLE)
        if path.is_file() and header[8:12] == b"DUCK":
            return as_connection(_duckdb(str(path.resolve()), stack))
        if path.is_file() and header == b"SQLite format 3\0":
            uri = f"{path.resolve().as_uri()}?mode=ro"
            native = import_module("sqlite3").connect(uri, uri=True)
            return as_connection(stack.enter_context(closing(native)))
    raise RulecraftError(f"{address!r} is not a database. {_FORMS}")


def _join_parquet(native: Any, files: list[str]) -> None:
    # Otherwise DuckDB casts every file to the first one's types, so 0.4 may become 0.
    native.read_parquet(files, union_by_name=True).create_view(PARQUET_TABLE)
    listed = ", ".join(map(dialect_named("duckdb").string, files))
    partial = f"""SELECT name FROM parquet_schema([{listed}]) WHERE type IS NOT NULL
        GROUP BY name HAVING count(DISTINCT file_name) < {len(files)} ORDER BY name LIMIT 1"""
    for (name,) in native.execute(partial).fetchall():
        warn(f"Not every file has column {name!r}. It is missing in the rows of the others.")


def _duckdb(database: str, stack: ExitStack) -> Any:
    import duckdb

    # Left alone, DuckDB spills beside the user's files and downloads extensions.
    spill = stack.enter_context(TemporaryDirectory(prefix="rulecraft-"))
    config: Any = {"temp_directory": spill, "autoinstall_known_extensions": False}
    native = duckdb.connect(database, read_only=database != ":memory:", config=config)
    return stack.enter_context(closing(native))
