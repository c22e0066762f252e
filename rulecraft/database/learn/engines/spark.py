"""Learning in Spark."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from math import inf, nan
from typing import Any

import numpy as np

from rulecraft.database.connect.connection import one_line_errors
from rulecraft.database.learn.engines import Engine, Starts, Texts, described, spelt
from rulecraft.exporters.sql.dialects import DIALECTS
from rulecraft.model.limits import MAX_MAGNITUDE

_GRID_CELLS_PER_BIN = 8
_ROWS_PER_PARTITION = 1_000_000
# Of two fits at once, one might take the other's settings for the user's.
_SETTINGS = threading.Lock()


@contextmanager
def _tuned(session: Any, n_rows: int) -> Iterator[None]:
    def restore(key: str, before: str | None) -> None:
        with suppress(Exception):  # a stopped session has no settings left
            session.conf.unset(key) if before is None else session.conf.set(key, before)

    with _SETTINGS, ExitStack() as stack, one_line_errors("The spark query failed"):
        for key, value in _settings(session, n_rows).items():
            # No setting changes an answer, and Databricks serverless refuses even to read most.
            with suppress(Exception):
                if isinstance(value, str) or int(session.conf.get(key)) > value:
                    stack.callback(restore, key, session.conf.get(key, None))
                    session.conf.set(key, str(value))
        yield


def _settings(session: Any, n_rows: int) -> dict[str, str | float]:
    """Text is a value to set. A number is a ceiling, for a setting that is now a larger number."""
    return {
        # Each partition costs a file, however few rows it has.
        "spark.sql.shuffle.partitions": _partitions(session, n_rows),
        # Java compiles no longer method. Told so, Spark splits a long CASE into short ones.
        "spark.sql.codegen.hugeMethodLimit": 8_000,
        # The planner would copy a view's filter for each subset of the columns that it tests.
        "spark.sql.constraintPropagation.enabled": "false",
    }


def _partitions(session: Any, n_rows: int) -> float:
    """At least one for each core, since a view may hide a join far larger than its result."""
    try:
        cores: int = session.sparkContext.defaultParallelism
    except AttributeError, NotImplementedError:  # Spark Connect 4 and 3.5 do not tell
        return inf
    return max(cores, n_rows // _ROWS_PER_PARTITION) if n_rows else inf


def _binned(carried: str, values: Texts, starts: Starts, width: int, rows: str) -> str:
    """A grid says which starts a value may lie among, and a binary search settles it.

    All columns share these few steps. A CASE for each would be too long for Java to compile.
    """
    cells = _GRID_CELLS_PER_BIN * width
    origins, scales, firsts = zip(*(_grid(own, cells) for own in starts), strict=True)
    steps = int(np.diff(firsts).max()).bit_length()
    size = width + (1 << steps)
    # NaN is above every value, so no search enters the padding.
    table = SPARK.doubles([x for own in starts for x in (nan, *own, *[nan] * size)[:size]])
    listed = ",".join(str(j * size + first) for j, own in enumerate(firsts) for first in own[:-1])
    position = f"(x - {SPARK.pick(origins, 'j')}) * {SPARK.pick(scales, 'j')}"
    cell = f"j * {cells} + int(least(greatest({position}, 0D), {cells - 1}D))"
    sql = SPARK.stacked([carried], values, rows)
    for further in (
        f"CAST(split('{listed}', ',') AS ARRAY<INT>)[{cell}]",
        *(f"b + IF(x >= {table}[b + {1 << i}], {1 << i}, 0)" for i in reversed(range(steps))),
    ):
        sql = f"SELECT {carried}, j, x, {further} AS b FROM ({sql})"
    place = f"j * {width} + IF(x IS NULL OR isnan(x), {width - 1}, b - j * {size})"
    return f"SELECT {carried}, {place} AS place FROM ({sql})"


def _grid(starts: Sequence[float], cells: int) -> tuple[float, float, list[int]]:
    """The origin and scale of even cells, and how many starts come before each and after all."""
    finite = [start for start in starts if abs(start) < MAX_MAGNITUDE] or [0.0]
    scale = (cells - 2) / max(finite[-1] - finite[0], 1 / MAX_MAGNITUDE)
    origin = finite[0] - 1.5 / scale
    own = [int(min(max((start - origin) * scale, 0), cells - 1)) for start in starts]
    return origin, scale, np.searchsorted(own, np.arange(cells + 1)).tolist()


SPARK = Engine(
    DIALECTS["spark"],
    described,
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
        "timestamp_ntz": "timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01 00:00:00', {0})",
        "timestamp": "unix_micros({0})",
    },
    text="CAST({0} AS STRING)",
    hash="shiftrightunsigned(xxhash64({0}), 1)",
    doubles=lambda numbers: f"CAST(split('{spelt(numbers)}', ',') AS ARRAY<DOUBLE>)",
    item="{0}[{1}]",
    stack="posexplode(array({values})) AS (j, x)",
    binned=_binned,
    # Spark moves no filter past an expression that it takes to be random, and infers none from it.
    once="{0} + 0 * spark_partition_id()",
    # This merges no partitions. The code after it is the same at each level, so it stays compiled.
    apart="/*+ COALESCE(2147483647) */",
    tuned=_tuned,
)
