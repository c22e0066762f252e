"""Counting the rows on which the exports of random models differ from them."""

import sys
from collections import Counter

import rulecraft as rc
from tests.random_models import random_model, random_rows, random_scorecard, records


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
        model = random_scorecard(seed // 5) if seed % 5 == 4 else random_model(seed)
        result, witnesses = run(model, n_rows, seed)
        checks = result.checks
        totals.update(
            models=1,
            rows=sum(check.rows for check in checks[:2]) - witnesses,
            witnesses=witnesses,
            skipped=checks[0].skipped,
            mismatches=sum(check.differing for check in checks),
            failures=sum(check.failure is not None for check in checks),
        )
        if any(check.differing or check.failure for check in checks):
            print(f"Seed {seed}:\n{result}\n", file=sys.stderr)
    return totals
