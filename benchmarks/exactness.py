"""Rows on which an export differs from its model, over random models. The target is none.

Run `python -m benchmarks.exactness`. PostgreSQL and MySQL need the servers of .ci/servers.
"""

import argparse
import sys
from collections import Counter
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import rulecraft as rc
from rulecraft.tabular import Listing
from tests import engines
from tests.random_models import random_model, random_rows, records

TARGETS = ("python", "sympy", *engines.ALL)
COUNTS = ("models", "rows", "witnesses", "skipped", "mismatches", "failures")


def in_process(target, model, n_rows, seed):
    """The verification, and the number of witnesses in it."""
    result = rc.verify(model, random_rows(model, n_rows, seed), targets=[target])
    return result, result.checks[0].rows - n_rows


def in_table(engine, model, n_rows, seed):
    """The rows go into a real table, by a way that shares no code with the exports."""
    finite = not engine.can_store(float("inf"))
    rows = records(random_rows(model, n_rows, seed, finite=finite))
    table = engine.load(model.schema.columns, rows, case_blind=seed % 2 == 1)
    result = rc.verify(model, connection=engine.connection, table=table)
    engine.drop_tables()
    return result, result.checks[0].rows


def measure(run, seeds, n_rows):
    """Totals over the models. A row counts once, though SQL runs it in two forms."""
    totals = Counter()
    for seed in seeds:
        result, witnesses = run(random_model(seed), n_rows, seed)
        checks = result.checks
        totals.update(
            models=1,
            rows=sum(check.rows for check in checks[:2]) - witnesses,
            witnesses=witnesses,
            skipped=checks[0].skipped,
            mismatches=sum(check.differing for check in checks),
            failures=sum(check.failure is not None for check in checks),
        )
        if not result:
            print(f"Seed {seed}:\n{result}\n", file=sys.stderr)
    return totals


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=TARGETS, help=", ".join(TARGETS))
    parser.add_argument("--models", type=int, default=200)
    parser.add_argument("--rows", type=int, default=5_000, help="random rows for each model")
    options = parser.parse_args()
    lines = []
    for target in options.targets:
        with ExitStack() as stack:
            if target in ("python", "sympy"):
                run = partial(in_process, target)
            else:
                folder = Path(stack.enter_context(TemporaryDirectory()))
                run = partial(in_table, stack.enter_context(engines.start(target, folder)))
            totals = measure(run, range(options.models), options.rows)
        lines.append((target, *(totals[name] for name in COUNTS)))
    table = Listing(("target", *COUNTS), tuple(lines), dict.fromkeys(COUNTS, ","))
    print(table)
    return int(any(table["mismatches"] + table["failures"]))


if __name__ == "__main__":
    sys.exit(main())
