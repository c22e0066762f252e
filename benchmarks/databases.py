"""Time learning inside DuckDB and Spark beside MLlib, and measure memory on a large Parquet set.

Run `python -m benchmarks.databases [--rows N] [--large-rows N] [--postgres ADDRESS]`.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

import rulecraft as rc
from benchmarks.tables import classification
from rulecraft.database.connect.addresses import open_address
from rulecraft.database.learn.tables import open_remote

DEPTH, BINS, HELD_OUT, FILE_ROWS = 8, 32, 200_000, 250_000
NAMES = [f"x{i}" for i in range(20)]
OPTIONS = {"search": "greedy", "prune": None, "max_depth": DEPTH}


def synthetic(n_rows, seed):
    x, y = classification(n_rows, seed=seed)
    return pl.from_numpy(x, NAMES).with_columns(y=y)


def write_parts(frame, n_rows, folder):
    """Files of the frame's rows. If more are wanted, they repeat with a little noise."""
    folder.mkdir()
    random, parts = np.random.default_rng(0), list(frame.iter_slices(FILE_ROWS))
    written = number = 0
    while written < n_rows:
        part = parts[number % len(parts)].head(n_rows - written)
        if number >= len(parts):
            part = part.with_columns(pl.col(NAMES) + pl.Series(random.normal(0, 0.01, len(part))))
        part.write_parquet(folder / f"{number:04}.parquet", compression="snappy")
        written, number = written + len(part), number + 1


def report(name, fit, accuracy, repeats):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        model = fit()
        seconds.append(time.perf_counter() - start)
    times = f"first {seconds[0]:6.1f} s, best {min(seconds):6.1f} s"
    print(f"{name:24} {times}, held-out accuracy {accuracy(model):.4f}", flush=True)


def report_ours(name, table, held_out, repeats):
    def accuracy(tree):
        return np.mean(np.asarray(rc.predict(tree, held_out)) == held_out["y"].to_numpy())

    report(name, lambda: rc.fit(table, "y", **OPTIONS), accuracy, repeats)


def on_spark(folder, held_out, repeats):
    """Both learners start from the same Parquet files, with Spark's default SQL settings."""
    from pyspark.ml.classification import DecisionTreeClassifier
    from pyspark.ml.feature import VectorAssembler
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.master": "local[*]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.log.level": "ERROR",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    held_out.write_parquet(folder / "held_out.parquet")
    with SparkSession.builder.config(map=settings).getOrCreate() as spark:
        rows = spark.read.parquet(str(folder / "rows"))
        rows.createTempView("training")
        rows.selectExpr(*(f"sum({name})" for name in NAMES)).collect()  # neither pays for start-up
        vectors = VectorAssembler(inputCols=NAMES, outputCol="features").transform
        learner = DecisionTreeClassifier(
            labelCol="y", maxDepth=DEPTH, maxBins=BINS, impurity="entropy", seed=0
        )

        def accuracy(model):
            scored = model.transform(vectors(spark.read.parquet(str(folder / "held_out.parquet"))))
            return scored.where("prediction = y").count() / len(held_out)

        report("MLlib", lambda: learner.fit(vectors(rows)), accuracy, repeats)
        table = rc.database_table(spark, "training", BINS)
        report_ours("rulecraft on Spark", table, held_out, repeats)


def on_postgres(address, frame, held_out, repeats):
    """The rows go into a temporary table, which PostgreSQL reads with one process."""
    with open_address(address) as connection:
        native = connection.native
        native.execute(f"CREATE TEMP TABLE training ({' float8, '.join(NAMES)} float8, y int)")
        with native.cursor().copy("COPY training FROM STDIN (FORMAT csv)") as copy:
            for part in frame.iter_slices(FILE_ROWS):
                copy.write(part.write_csv(include_header=False))
        native.execute("ANALYZE training")
        table = rc.database_table(native, "training", BINS)
        report_ours("rulecraft on PostgreSQL", table, held_out, repeats)


def fit_large(files):
    """The seconds and peak bytes of a fit. Linux keeps this peak apart from the parent's."""
    start = time.perf_counter()
    with open_remote(files, bins=BINS) as table:
        rc.fit(table, "y", **OPTIONS)
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return time.perf_counter() - start, int(peak) * 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--large-rows", type=int, default=50_000_000, help="160 bytes of disk each")
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-spark", action="store_true")
    parser.add_argument("--postgres", metavar="ADDRESS")
    options = parser.parse_args()
    everything = synthetic(options.rows + HELD_OUT, options.seed)
    frame, held_out = everything.head(options.rows), everything.tail(HELD_OUT)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_parts(frame, options.rows, folder / "rows")
        print(f"{options.rows:,} rows of 20 columns, depth {DEPTH}, {BINS} bins")
        with open_remote(f"{folder}/rows/*.parquet", bins=BINS) as table:
            report_ours("rulecraft on DuckDB", table, held_out, options.repeats)
        if options.postgres:
            on_postgres(options.postgres, frame, held_out, options.repeats)
        if not options.no_spark:
            on_spark(folder, held_out, options.repeats)
        if options.large_rows:
            write_parts(frame, options.large_rows, folder / "large")
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                seconds, peak = fresh.submit(fit_large, f"{folder}/large/*.parquet").result()
            print(
                f"{options.large_rows:,} rows on DuckDB: {seconds:.0f} s, {peak / 1e9:.2f} GB peak"
            )


if __name__ == "__main__":
    main()
