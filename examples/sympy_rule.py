"""Turn the credit table into a sympy rule, and compute an expected loss with it."""

from pathlib import Path

import sympy

import rulecraft as rc

tree = rc.fit(Path(__file__).with_name("credit.csv"), "Status", max_leaves=6)
sympy.pprint(rc.to_sympy(tree), use_unicode=False)

loan = sympy.Symbol("loan")
expected_loss = loan * rc.to_sympy(tree, "probability", label="bad")

unknown = {column.name: None for column in tree.tested_columns}
applicant = unknown | {"Seniority": 1, "Records": "yes", "Job": "partime", "Income": 80}
print("expected loss:", expected_loss.subs(rc.sympy_row(tree, applicant)))
