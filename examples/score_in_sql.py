"""Learn a tree, and use its predictions inside a SQL query."""

from pathlib import Path

import duckdb

import rulecraft as rc

CREDIT = Path(__file__).with_name("credit.csv")

tree = rc.fit(CREDIT, "Status", max_leaves=8)
risk = rc.to_sql(tree, "duckdb", output="probability", label="bad")

duckdb.read_csv(CREDIT).create_view("loans")
duckdb.sql(f"""
    SELECT Job, count(*) AS loans, round(sum(Amount * {risk})) AS amount_at_risk
    FROM loans
    GROUP BY Job
    ORDER BY amount_at_risk DESC
""").show()
