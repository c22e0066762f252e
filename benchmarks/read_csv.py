"""Time reading a CSV file into typed columns, beside DuckDB, Polars and pandas.

Run `python -m benchmarks.read_csv [ROWS]`.
"""

import sys
import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl

import rulecraft as rc


def write_table(path, n_rows):
    """Twenty columns: twelve of floats, four of whole numbers and four of categories."""
    random = np.random.default_rng(0)
    words = np.array([f"kind {i}" for i in range(30)])
    columns = {f"float{i}": random.normal(size=n_rows) for i in range(12)}
    columns |= {f"whole{i}": random.integers(0, 10_000, n_rows) for i in range(4)}
    columns |= {f"text{i}": random.choice(words, n_rows) for i in range(4)}
    pl.DataFrame(columns).write_csv(path)


def read_with_rulecraft(path):
    table = rc.read_table(path)
    return [table.series(name) for name in table.names]


READERS = {
    "rulecraft": read_with_rulecraft,
    "DuckDB": lambda path: duckdb.read_csv(path).fetchnumpy(),
    "Polars": pl.read_csv,
    "pandas": pd.read_csv,
}


def seconds(read, path):
    """Elapsed time, and the processor time of all threads."""
    start = np.array([time.perf_counter(), time.process_time()])
    read(path)
    return [time.perf_counter(), time.process_time()] - start


def main(n_rows):
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "table.csv"))
        write_table(path, n_rows)
        print(f"{n_rows:,} rows of 20 columns, best of 3")
        for name, read in READERS.items():
            elapsed, processor = np.min([seconds(read, path) for _ in range(3)], axis=0)
            print(f"{name:10} {elapsed:7.3f} s {processor:7.3f} s of processor time")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
