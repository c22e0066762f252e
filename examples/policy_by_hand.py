"""Write a lending policy by hand, measure it on the credit table, and export it."""

from pathlib import Path

import rulecraft as rc

credit = Path(__file__).with_name("credit.csv")

by_income = rc.when("Income", at_most=100, then="bad", otherwise="good", missing="bad")
newcomer = rc.when("Job", among={"fixed"}, then=by_income, otherwise="bad")
policy = rc.build(rc.when("Seniority", at_most=2, then=newcomer, otherwise="good"), "Status")

print(policy, rc.rules(policy, credit), rc.to_sql(policy, "postgres"), sep="\n\n")
assert rc.verify(policy, credit)
