"""Learning in DuckDB."""

from collections.abc import Sequence
from math import inf, nextafter

from rulecraft.database.learn.engines import Engine, Starts, Texts, bin_then_stack, described, spelt
from rulecraft.exporters.sql.dialects import DIALECTS


def _bin(x: str, starts: Sequence[float], first: int = 0) -> str:
    if not starts:
        return str(first)
    half = len(starts) // 2
    start = "'inf'::DOUBLE" if starts[half] == inf else DIALECTS["duckdb"].double(starts[half])
    return (
        f"CASE WHEN {x} < {start} THEN {_bin(x, starts[:half], first)} "
        f"ELSE {_bin(x, starts[half + 1 :], first + half + 1)} END"
    )


def _counted(values: Texts, starts: Starts, width: int, rows: str) -> str:
    def counts(x: str, own: Sequence[float]) -> str:
        ends = DUCKDB.doubles([*(nextafter(start, -inf) for start in own), inf])
        present = f"coalesce(map_values(histogram({x}, {ends})), [])"
        return f"list_resize({present}, {width - 1}, 0) || [count(*) - count({x})]"

    lists, size = ", ".join(map(counts, values, starts, strict=True)), len(values) * width
    by_base = f"SELECT base, flatten([{lists}]) AS counts FROM {rows} GROUP BY base"
    cells = f"SELECT base * {size} + unnest(range({size})), unnest(counts) AS n FROM ({by_base})"
    return f"SELECT * FROM ({cells}) WHERE n > 0"


_TICKS = "CASE WHEN isinf({0}) THEN 'inf'::DOUBLE ELSE epoch_us({0}) END"
DUCKDB = Engine(
    DIALECTS["duckdb"],
    described,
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
        **dict.fromkeys(("DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS"), _TICKS),
        "TIMESTAMP WITH TIME ZONE": _TICKS,
        # Rounded up, a value stays on its side of every threshold.
        "TIMESTAMP_NS": "epoch_ns({0}) // 1000 + (epoch_ns({0}) % 1000 > 0)::INTEGER",
    },
    text="CAST({0} AS VARCHAR)",
    hash="(hash(hash({0})) >> 1)::BIGINT",
    doubles=lambda numbers: f"('[{spelt(numbers)}]'::DOUBLE[])",
    item="{0}[{1} + 1]",
    stack="unnest([{places}]) AS j, unnest([{values}]) AS x",
    binned=bin_then_stack(_bin, "[{0}]"),
    counted=_counted,
)
