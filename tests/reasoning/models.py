"""Models small enough to reason about by hand."""

import rulecraft as rc
from rulecraft.model.combination import Sum
from rulecraft.model.stats import no_rows

JOB = rc.Column("job", "category", ("fixed", "none", "part"))
GRADE = rc.Column("grade", "ordered", ("low", "mid", "high"))
LOANS = rc.build(
    rc.when(
        "job",
        among={"none"},
        then=rc.when("income", at_most=200, then="bad", otherwise="good", missing="then"),
        otherwise=rc.when("income", at_most=88.5, then="bad", otherwise="good", missing="then"),
    ),
    columns=[JOB, GRADE, rc.Column("age", "number")],
)
NUMBERS = rc.build(rc.when("x", at_most=1, then=10.0, otherwise=20.0))


def even_sums(count):
    columns = [rc.Column(f"x{i}", "number") for i in range(count)]
    tests = (rc.when(f"x{i}", at_most=0, then=0.0, otherwise=2.0 * (i + 40)) for i in range(count))
    trees = [rc.build(test, columns=columns) for test in tests]
    return rc.Forest(trees, trees[0].schema, Sum("identity", (0.0,)))


PARITY = even_sums(40)


def cut(at_most, **options):
    return rc.build(rc.when("x", at_most=at_most, then="low", otherwise="high"), **options)


def card(*rules, start=0.0):
    """A scorecard of one-condition rules, each given as a column, a threshold and points."""
    schema = rc.Schema([rc.Column(name, "number") for name in "xyz"], "t", ("bad", "good"))
    made = [
        rc.CardRule(i, [rc.Interval(name, above, None, False)], (points,), no_rows(2))
        for i, (name, above, points) in enumerate(rules, 1)
    ]
    return rc.Scorecard(made, schema, Sum("logistic", (start,)), no_rows(2))
