"""Small tables, and slow answers from the model layer alone, to compare the review with."""

from functools import cache
from pathlib import Path
from random import Random

import rulecraft as rc
from rulecraft.model.conditions import holds
from rulecraft.model.paths import paths
from tests.random_models import plain_records, random_rows

CREDIT = Path(__file__).parents[2] / "examples" / "credit.csv"
TEXTBOOK = {"search": "greedy", "prune": None}


@cache
def credit():
    return rc.read_table(CREDIT).to_dict()


@cache
def credit_tree():
    """Its rules: 1-4 have Seniority <= 2.5; 1-3 and 5-7 have Records = no; 1 has a low Income."""
    return rc.fit(credit(), "Status", max_leaves=8, **TEXTBOOK)


def labelled_rows(model, n, seed):
    """Rows on the edges of the rules, with a random target."""
    random = Random(seed)
    answers = model.classes or [round(random.uniform(-5, 5), 2) for _ in range(20)]
    return random_rows(model, n, seed) | {"target": random.choices(answers, k=n)}


def rows_by_rule(tree, columns):
    """The rows that meet each rule's merged conditions, by rule id."""
    rows = plain_records(columns)
    return {
        rule.id: [
            row
            for row in rows
            if rule.conditions is not None and all(holds(c, row[c.column]) for c in rule.conditions)
        ]
        for rule in paths(tree)
    }
