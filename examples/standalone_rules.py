"""Turn the credit table into if/else rules that run without rulecraft."""

import runpy
from pathlib import Path
from tempfile import TemporaryDirectory

import rulecraft as rc

tree = rc.fit(Path(__file__).with_name("credit.csv"), "Status", max_leaves=8)
source = rc.to_python(tree)
print(source)

with TemporaryDirectory() as folder:
    module = Path(folder, "credit_rules.py")
    module.write_text(source, encoding="utf-8")
    rules = runpy.run_path(str(module))  # in your own project: import credit_rules

unknown = {column.name: None for column in tree.tested_columns}
applicant = unknown | {"Seniority": 1, "Records": "yes", "Job": "partime", "Income": 80}
print("label:", rules["predict"](applicant))
print("probabilities:", dict(zip(rules["CLASSES"], rules["predict_proba"](applicant), strict=True)))
print("rule:", rules["rule_id"](applicant))
