import json
import os
import shutil
import subprocess

import numpy as np
import pytest

import rulecraft as rc
from tests.exporters.code.javascript import to_javascript
from tests.exporters.models import chain, multiway
from tests.random_models import random_model, random_rows, records

RUN = """
import { readFileSync } from "node:fs";
const answers = [];
for (const [i, rows] of JSON.parse(readFileSync(0)).entries()) {
    const { predict, rule_id } = await import(`./${i}.mjs`);
    answers.push([rows.map(predict), rows.map(rule_id)]);
}
console.log(JSON.stringify(answers));
"""


@pytest.mark.skipif(not (shutil.which("node") or os.environ.get("CI")), reason="needs node")
def test_another_language_needs_only_a_spelling(tmp_path):
    kinds = {"kinds": ("number", "category", "boolean"), "awkward": False}
    models = [*(random_model(seed, **kinds) for seed in range(60)), chain(200), multiway(30)]
    tables = [random_rows(model, 100, 0, finite=True) for model in models]
    for i, model in enumerate(models):
        (tmp_path / f"{i}.mjs").write_text(to_javascript(model), encoding="utf-8")
    (tmp_path / "run.mjs").write_text(RUN)
    given = json.dumps(list(map(records, tables))).replace(": NaN", ": null")
    done = subprocess.run(
        ["node", "run.mjs"], cwd=tmp_path, input=given, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for model, table, (answers, ids) in zip(models, tables, json.loads(done.stdout), strict=True):
        wanted = rc.predict(model, table).tolist()
        assert answers == (wanted if model.classes else pytest.approx(wanted, rel=1e-12))
        assert np.array_equal(ids, rc.rule_id(model, table))
