"""No mismatch over random models. The exactness benchmark is a longer run of this."""

from functools import partial

from tests.proof.exactness import in_process, in_table, measure


def assert_exact(run, n_models):
    totals = measure(run, range(n_models), n_rows=200)
    assert (totals["rows"], totals["mismatches"], totals["failures"]) == (n_models * 200, 0, 0)
    assert totals["witnesses"] > 10 * totals["skipped"]


def test_sql(engine):
    assert_exact(partial(in_table, engine), 6 if engine.dialect == "spark" else 21)


def test_python():
    assert_exact(partial(in_process, "python"), 21)
