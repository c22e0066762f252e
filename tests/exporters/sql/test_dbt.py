"""The dbt macro, built by dbt itself on DuckDB.

dbt's pins clash with ours, so it has an environment of its own. RULECRAFT_DBT names the program.
"""

import json
import os
import subprocess
import sys

import pandas as pd
import pyarrow.parquet as pq
import pytest

import rulecraft as rc
from rulecraft.exporters.sql import output_names
from tests.engines import ROW
from tests.exporters.sql.checking import assert_same, expected
from tests.tables import CREDIT, ROOT, TEXTBOOK

DBT = os.environ.get("RULECRAFT_DBT")
pytestmark = pytest.mark.skipif(not DBT, reason="RULECRAFT_DBT does not name a dbt program")

PROJECT = {
    "name": "scoring",
    "profile": "scoring",
    "flags": {"send_anonymous_usage_stats": False},
    # Results leave as Parquet, since dbt's DuckDB may be of another version than ours.
    "models": {"+post-hook": "COPY {{ this }} TO '{{ this.name }}.parquet'"},
}
DUCKDB = {"type": "duckdb", "config_options": {"autoinstall_known_extensions": False}}
PROFILES = {"scoring": {"target": "test", "outputs": {"test": DUCKDB}}}


# For each kind of cell, the spellings in a seed's column. Their labels alternate.
CELLS = {
    "yes_and_no": ["yes", "no"],
    "yes_no_and_empty": ["yes", "no", ""],
    "true_and_false": ["true", "false", "TRUE", ""],
    "empty_text": ["rent", "", "own"],
    "empty_numbers": ["1.5", "", "3"],
    "numbers_with_na": ["1.5", "NA", "3", "10"],
    "text_with_na": ["rent", "NA", "own", ""],
    "text_with_null": ["rent", "null", "own", "NULL", ""],
    "padded_text": [" rent", "own ", " other"],
    "padded_numbers": [" 1", "2 ", " 10"],
    "leading_zeros": ["00501", "01234", "12345"],
    "leading_zeros_and_letters": ["007", "010", "A1"],
    "dates": ["2020-01-02", "2020-01-03", "2021-12-31", ""],
    "timestamps": ["2020-01-02 03:04:05", "2020-01-02 03:04:06", "2020-01-02 03:04:07"],
    "zoned_timestamps": [f"2020-01-02T0{hour}:00:00+09:00" for hour in range(4)],
    "jinja": ["{{ 1 / 0 }}", "{% raw %}", "{# x #}", "it's"],
}
# `dbt seed` drops a time's offset, so the macro can only refuse it.
LOSSY = {"zoned_timestamps"}


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, "utf-8")


def write_seed(folder, name, table):
    path = folder / "seeds" / f"{name}.csv"
    write(path, table.rename_axis(ROW).to_csv())
    return path


def write_model(folder, name, seed, materialized="view"):
    """A dbt model that calls the macro of the same name, after `predict_`."""
    config = f"{{{{ config(materialized='{materialized}') }}}}"
    write(folder / "models" / f"{name}.sql", f"{config} {{{{ predict_{name}(ref('{seed}')) }}}}")


def run(folder, *command):
    # dbt looks for a newer version only under `--version` and `debug`, which are not run.
    environment = os.environ | {"DO_NOT_TRACK": "1", "PYTHONPATH": str(ROOT)}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def build(folder):
    # JSON is YAML too.
    write(folder / "dbt_project.yml", json.dumps(PROJECT))
    write(folder / "profiles.yml", json.dumps(PROFILES))
    return run(folder, DBT, "build", "--profiles-dir", ".")


def check_built(folder, name, model, seed, prefix=""):
    """Every output of every row must be what the model says of the seed's file."""
    built = pq.read_table(folder / f"{name}.parquet").sort_by(ROW)
    found = [built[prefix + output].to_pylist() for output in output_names(model).all]
    assert_same(model, found, expected(model, rc.read_table(seed)))


def test_models_of_a_real_table(tmp_path):
    seed = write_seed(tmp_path, "loans", pd.read_csv(CREDIT, dtype=str, keep_default_na=False))
    tree = rc.fit(CREDIT, "Status", max_leaves=40, **TEXTBOOK)
    forest = rc.bag(CREDIT, "Price", n_trees=5, max_leaves=12)

    rc.save(tree, tmp_path / "tree.json")
    write(tmp_path / "macros" / "price.sql", rc.to_dbt(forest, "duckdb", keep=[ROW], prefix="new_"))
    export = "export tree.json --to dbt --dialect duckdb -o macros/status.sql"
    exported = run(tmp_path, sys.executable, "-m", "rulecraft", *export.split())
    assert exported.returncode == 0, exported.stderr
    write_model(tmp_path, "status", "loans")
    write_model(tmp_path, "price", "loans", materialized="table")

    built = build(tmp_path)
    assert built.returncode == 0, built.stdout
    check_built(tmp_path, "status", tree, seed)
    check_built(tmp_path, "price", forest, seed, prefix="new_")


@pytest.fixture(scope="module")
def kinds_project(tmp_path_factory):
    """A seed and a model for each kind of cell, all in one build because dbt is slow to start."""
    folder, fitted = tmp_path_factory.mktemp("dbt"), {}
    for kind, cells in CELLS.items():
        labels = [("good", "bad")[i % 2] for i in range(len(cells))]
        table = pd.DataFrame({"cell": cells * 20, "label": labels * 20})
        seed = write_seed(folder, f"{kind}_seed", table)
        tree = rc.fit(seed, "label", features=["cell"], **TEXTBOOK)
        macro = rc.to_dbt(tree, "duckdb", name=f"predict_{kind}")
        write(folder / "macros" / f"{kind}.sql", macro)
        write_model(folder, kind, seed.stem)
        fitted[kind] = tree, seed
    log, report = build(folder).stdout, folder / "target" / "run_results.json"
    assert report.exists(), log
    results = json.loads(report.read_text("utf-8"))["results"]
    return folder, fitted, {result["unique_id"]: result for result in results}


@pytest.mark.parametrize("kind", CELLS)
def test_cells_as_dbt_seed_loads_them(kinds_project, kind):
    folder, fitted, results = kinds_project
    (tree, seed), result = fitted[kind], results[f"model.scoring.{kind}"]
    assert tree.n_leaves > 1
    if kind in LOSSY and result["status"] == "error":
        assert "Column cell " in result["message"]
    else:
        assert result["status"] == "success", result["message"]
        check_built(folder, kind, tree, seed)
