"""Rows on which an export differs from its model, over random models. The target is none.

Run `python -m benchmarks.exactness`. PostgreSQL and MySQL need the servers of .ci/servers.
JavaScript, Java and C need node, a JDK and cc.
"""

import argparse
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from rulecraft.support.listings import Listing
from tests import engines
from tests.proof.exactness import in_process, in_table, measure

CODE = ("python", "javascript", "java", "c", "sympy")
TARGETS = (*CODE, *engines.ALL)
COUNTS = ("models", "rows", "witnesses", "skipped", "mismatches", "failures")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=TARGETS, help=", ".join(TARGETS))
    parser.add_argument("--models", type=int, default=200)
    parser.add_argument("--rows", type=int, default=5_000, help="random rows for each model")
    options = parser.parse_args()
    lines = []
    for target in options.targets:
        with ExitStack() as stack:
            if target in CODE:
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
