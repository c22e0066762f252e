"""Our time, the fastest peer's and their ratio, in one run.

Run `python -m benchmarks.speed [WORD ...]`; with words, only the rows whose names hold one.
"""

import pickle
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import m2cgen
import polars as pl
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier, export_graphviz

import rulecraft as rc
from benchmarks import peers, workloads
from benchmarks.peers import BINNED, CORES, EXACT, Job, Unsuited
from benchmarks.timing import best_time, compare, heading
from benchmarks.workloads import as_frame, synthetic

ALL = EXACT | BINNED
ROWS = 100_000


def wanted(name):
    return not sys.argv[1:] or any(word in name for word in sys.argv[1:])


def fitting(name, make_job, rivals, target=2.0):
    if wanted(name):
        job = make_job()
        ours = best_time(lambda: peers.rulecraft(job))
        compare(name, ours, _each(rivals, lambda fit: best_time(lambda: fit(job))), target)


def predicting(name, make_job, make_rows, target=2.5):
    if wanted(name):
        job, rows = make_job(), make_rows()

        def time_of(fit):
            predict = fit(job)
            return best_time(lambda: predict(rows), patience=1.0)

        compare(name, time_of(peers.rulecraft), _each(ALL, time_of), target)


def _each(rivals, measure):
    times = {}
    for name, fit in rivals.items():
        with suppress(Unsuited):
            times[name] = measure(fit)
    return times


def against_all():
    def numbers(n_rows, depth=8, trees=1):
        return lambda: Job(*synthetic(n_rows), 2, depth, trees=trees)

    heading("Fitting, against all peers, binned ones too")
    fitting("fit 1,000 rows, depth 8", numbers(1_000), ALL)
    fitting("fit 100,000 rows, depth 8", numbers(ROWS), ALL, 6)
    fitting("fit 1,000,000 rows, depth 8", numbers(10**6), ALL, 3)
    fitting("fit 1,000,000 rows, full depth", numbers(10**6, None), ALL, 18)
    for name, make_job in workloads.REAL.items():
        fitting(f"fit {name}, depth 8", make_job, ALL, 3)
    fitting("fit a forest of 50, 100,000 rows", numbers(ROWS, None, 50), ALL, 3)


def other_shapes(folder):
    def from_csv():
        x, y = synthetic(ROWS)
        pl.from_pandas(as_frame(x).assign(y=y)).write_csv(folder / "table.csv")
        return Job(str(folder / "table.csv"), "y", 2)

    def framed(convert):
        x, y = synthetic(ROWS)
        return lambda: Job(convert(as_frame(x)), y, 2)

    heading("100,000 rows, depth 8, against exact peers")
    fitting("fit regression", lambda: workloads.regression(ROWS), EXACT)
    fitting("fit 10 classes", lambda: Job(*synthetic(ROWS, classes=10), 10), EXACT)
    fitting("fit 2,000 columns (10,000 rows)", lambda: Job(*synthetic(10_000, 2_000), 2), EXACT)
    fitting("fit 5,000 categories", lambda: workloads.many_categories(ROWS), EXACT)
    fitting("fit 30% missing", lambda: workloads.with_gaps(ROWS), EXACT)
    fitting("fit weights", lambda: workloads.weighted(ROWS), EXACT)
    fitting("fit heavy ties", lambda: workloads.heavy_ties(ROWS), EXACT)
    fitting("fit from pandas", framed(lambda frame: frame), EXACT)
    fitting("fit from Polars", framed(pl.from_pandas), EXACT)
    fitting("fit from CSV", from_csv, EXACT, 1.5)

    heading("Scoring, against all peers")
    predicting("predict one row", _plain, lambda: synthetic(ROWS)[0][:1], 2)
    predicting("predict 1,000,000 rows, depth 8", _plain, lambda: synthetic(10**6)[0])
    predicting(
        "predict 1,000,000 rows from pandas",
        framed(lambda frame: frame),
        lambda: as_frame(synthetic(10**6)[0]),
    )
    for name, make_job in workloads.REAL.items():
        predicting(f"predict {name}", make_job, lambda make_job=make_job: make_job().x)
    predicting("predict 100,000 rows, forest of 50", _forest, lambda: synthetic(ROWS)[0])
    predicting("predict one row, forest of 50", _forest, lambda: synthetic(ROWS)[0][:1], 2)


def _plain():
    return Job(*synthetic(ROWS), 2)


def _forest():
    return Job(*synthetic(20_000), 2, None, trees=50)


def default_fit():
    heading("The default fit, which looks ahead and prunes")
    if wanted(name := "default fit, 10,000 rows"):
        x, y = synthetic(10_000)
        sizes = {"max_leaf_nodes": [2**power for power in range(2, 11)]}
        grid = GridSearchCV(DecisionTreeClassifier(min_samples_leaf=5), sizes, cv=3, n_jobs=CORES)
        compare(
            name,
            best_time(lambda: rc.fit(x, y)),
            {"grid search": best_time(lambda: grid.fit(x, y))},
        )
    if wanted(name := "default fit, 1,000,000 rows"):
        x, y = synthetic(10**6)
        full = best_time(lambda: peers.scikit_learn(Job(x, y, 2, None)))
        compare(name, best_time(lambda: rc.fit(x, y)), {"one sklearn fit": full}, 4)
    for n_classes in 300, 1_000:
        if wanted(name := f"default fit, {n_classes:,} classes"):
            job = workloads.many_classes(20_000, n_classes)
            full = best_time(lambda job=job: peers.scikit_learn(job))
            ours = best_time(lambda job=job: rc.fit(job.x, job.y, task="classification"))
            compare(name, ours, {"one sklearn fit": full}, 1)


def writing(folder):
    """Peers of the SQL export are in sql_export.py. None writes sympy, LaTeX or SVG."""
    heading("A forest of 50 trees and 7,000 leaves, or one tree of 1,000")
    x, y = synthetic(20_000)
    theirs = RandomForestClassifier(50, max_leaf_nodes=140, random_state=0, n_jobs=CORES).fit(x, y)
    their_tree = DecisionTreeClassifier(max_leaf_nodes=1_000, random_state=0).fit(x, y)
    forest, tree = rc.from_model(theirs), rc.from_model(their_tree)
    saved, pickled = folder / "model.json", folder / "model.pickle"
    rc.save(forest, saved)
    pickled.write_bytes(pickle.dumps(theirs))
    rows = {
        "export Python, forest": (
            lambda: rc.to_python(forest),
            "m2cgen",
            lambda: m2cgen.export_to_python(theirs),
        ),
        "export Python, tree": (
            lambda: rc.to_python(tree),
            "m2cgen",
            lambda: m2cgen.export_to_python(their_tree),
        ),
        "export dot, tree": (
            lambda: rc.to_dot(tree),
            "scikit-learn",
            lambda: export_graphviz(their_tree, filled=True),
        ),
        "save, forest": (
            lambda: rc.save(forest, saved),
            "pickle",
            lambda: pickled.write_bytes(pickle.dumps(theirs)),
        ),
        "load, forest": (
            lambda: rc.load(saved),
            "pickle",
            lambda: pickle.loads(pickled.read_bytes()),
        ),
    }
    for name, (ours, peer, other) in rows.items():
        if wanted(name):
            compare(name, best_time(ours), {peer: best_time(other)})
    small = rc.prune(tree, max_leaves=100)
    for name, ours in {
        "export SQL, forest": lambda: rc.to_sql_query(forest, "duckdb", table="t"),
        "export sympy, tree": lambda: rc.to_sympy(tree),
        "export SVG, tree": lambda: rc.to_svg(tree),
        "export LaTeX, 100 leaves": lambda: rc.to_latex(small),
    }.items():
        if wanted(name):
            print(f"{name:44}{best_time(ours):10.3g}")


def main():
    warnings.simplefilter("ignore")
    peers.rulecraft(Job(*synthetic(1_000), 2))(synthetic(1_000)[0])  # compile before timing
    print(f"{CORES} cores. Fits are search='greedy', prune=None, but for the default fit.")
    with tempfile.TemporaryDirectory() as folder:
        against_all()
        other_shapes(Path(folder))
        default_fit()
        writing(Path(folder))


if __name__ == "__main__":
    main()
