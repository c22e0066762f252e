"""How rulecraft behaves inside a process: threads, forks, interrupts and what it imports."""

import csv
import gc
import multiprocessing
import os
import pkgutil
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from importlib import import_module

import joblib
import numpy as np
import pytest
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher

import rulecraft as rc
from rulecraft.database.connect.connection import as_connection
from rulecraft.support import compiling
from rulecraft.support.threads import thread_pool
from tests.learn.split.test_finder import random_problem
from tests.tables import CREDIT, ROOT, TEXTBOOK

X = np.random.default_rng(0).normal(size=(40_000, 8))
Y = X[:, 0] * X[:, 1] + X[:, 2] > 0


def fit_and_score(_=None):
    tree = rc.fit(X, Y, max_depth=6, threads=2, **TEXTBOOK)
    return tree, rc.predict(tree, X, threads=2).sum(), rc.read_table(CREDIT)["Income"]


def python(program, cwd=ROOT, **environment):
    done = subprocess.run(
        [sys.executable, "-c", program],
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_several_threads_at_once():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fit_and_score, range(8))) == [fit_and_score()] * 8


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_after_a_fork():
    expected = fit_and_score()
    # A Pool ends its workers by a signal, which the handlers of other tests' engines can swallow.
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        assert list(pool.map(fit_and_score, range(2), timeout=120)) == [expected] * 2


def test_under_joblib():
    jobs = [joblib.delayed(rc.fit)(X, Y, max_depth=4, **TEXTBOOK)] * 2
    assert joblib.Parallel(n_jobs=2)(jobs) == [rc.fit(X, Y, max_depth=4, **TEXTBOOK)] * 2


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_is_respected_and_none_outlives_the_call(threads):
    before, seen = threading.active_count(), []
    rc.bag(
        X,
        Y,
        18,
        max_depth=4,
        threads=threads,
        progress=lambda *_: seen.append(threading.active_count()),
    )
    assert (max(seen) - before, threading.active_count()) == (threads - 1, before)


def test_an_interrupt_starts_no_further_work():
    started = []

    def work(item):
        started.append(item)
        if item == 3:
            raise KeyboardInterrupt
        threading.Event().wait(0.01)

    with pytest.raises(KeyboardInterrupt), thread_pool(2) as pool:
        pool.map(work, range(1000))
    assert len(started) < 500


def test_the_users_data_is_only_read():
    frozen = X[:500].copy()
    frozen.flags.writeable = False
    assert rc.fit(frozen, frozen[:, 0], weights=np.abs(frozen[:, 1])).n_leaves > 1


def test_loading_and_exporting_import_nothing_heavy(tmp_path):
    rc.save(rc.fit(CREDIT, "Status", max_depth=3, **TEXTBOOK), tmp_path / "m.json")
    program = (
        f"import sys, rulecraft as rc; m = rc.load({str(tmp_path / 'm.json')!r}); str(m); "
        "rc.to_python(m); rc.to_sql(m, 'duckdb'); rc.to_svg(m); "
        "print({'numpy', 'numba', 'sympy', 'duckdb'} & set(sys.modules))"
    )
    assert python(program) == "set()\n"


def test_kernels_compile_where_no_cache_can_be_written():
    program = (
        "import numpy as np; from rulecraft.support import distinct; "
        "print(distinct.numbered(np.arange(9000) // 3000, 5)[1], len(distinct._number.overloads))"
    )
    # With this locator alone, numba finds no folder for an ordinary file.
    found = python(program, NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator")
    assert found == "[   0 3000 6000] 1\n"


def test_a_first_fit_of_a_tiny_table_compiles_nothing(tmp_path):
    table = {"x": [1.5, 2, None, 8, 9, 7] * 3, "c": list("aabbcc") * 3, "y": list("pppqqp") * 3}
    program = (
        "import rulecraft as rc; from rulecraft.support.compiling import _Kernel; "
        f"_Kernel.seconds_left = 100; print(rc.fit({table}, 'y'))"
    )
    assert python(program, NUMBA_CACHE_DIR=str(tmp_path)) == f"{rc.fit(table, 'y')}\n"
    assert not list(tmp_path.glob("**/*.nbi"))


@pytest.mark.filterwarnings("ignore::rulecraft.RulecraftWarning")
@pytest.mark.parametrize("seed", range(60))
def test_plain_python_gives_what_compiled_code_does(seed, monkeypatch):
    columns, y, weights, criterion, multiway, _ = random_problem(seed)

    def results():
        options = {"weights": weights, "criterion": criterion, "multiway": multiway}
        tree = rc.fit(columns, y, max_leaves=6, **options, **TEXTBOOK)
        return tree, rc.predict(tree, columns).tolist()

    monkeypatch.setattr(compiling._Kernel, "seconds_left", 0)
    compiled = results()
    monkeypatch.setattr(compiling._Kernel, "__call__", compiling._Kernel._interpret)
    assert results() == compiled


def process_state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    return csv.field_size_limit(), gc.get_threshold(), gc.isenabled(), handlers


def test_the_process_is_left_alone_even_during_a_call(tmp_path):
    before, during = process_state(), []
    (tmp_path / "t.csv").write_text(f"x,y\n{'a' * (csv.field_size_limit() + 1)},1\nb,0\n")
    assert rc.fit(tmp_path / "t.csv", "y").n_leaves == 2
    rc.bag(X, Y, 2, max_depth=3, progress=lambda *_: during.append(process_state()))
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.create_function("look", 0, lambda: during.append(process_state()))
        as_connection(connection).rows("SELECT look()")
    assert len(during) > 1
    assert [*during, process_state()] == [before] * (len(during) + 1)


def test_errors_name_pythons_options_and_the_commands_flags(tmp_path):
    (tmp_path / "t.csv").write_text("day,y\n01/02/2024,a\n")
    with pytest.raises(rc.RulecraftError, match=r"read_table\(\.\.\., day_first=True\)"):
        rc.fit(tmp_path / "t.csv", "y")
    command = [sys.executable, "-m", "rulecraft", "fit", tmp_path / "t.csv", "-t", "y"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert "Use --day-first or --month-first." in done.stderr


def test_the_compile_cache_follows_imports_and_survives_damage(tmp_path):
    package = tmp_path / "rulecraft"
    shutil.copytree(ROOT / "rulecraft", package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "kernel.py").write_text(
        "from rulecraft.constant import N\nfrom rulecraft.support.compiling import kernel\n"
        "def n():\n    return N\nn = kernel(n, may_run_long=True)\n"
    )

    def run(constant):
        (package / "constant.py").write_text(f"N = {constant}\n")
        program = "from rulecraft.kernel import n; print(n(), len(n.stats.cache_hits))"
        return python(
            program, cwd=tmp_path, PYTHONDONTWRITEBYTECODE="1", NUMBA_CACHE_DIR=""
        ).split()

    assert [run(1), run(1), run(2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
    for file in package.glob("__pycache__/*.nb?"):
        file.write_bytes(b"")
    assert [run(2), run(2)] == [["2", "0"], ["2", "1"]]


def test_each_public_class_name_has_one_meaning():
    sources = [*ROOT.glob("rulecraft/**/*.py"), *ROOT.glob("exporters/**/*.py")]
    texts = [path.read_text("utf-8") for path in {each.resolve() for each in sources}]
    names = Counter(re.findall(r"^class ([A-Z]\w*)", "".join(texts), re.M))
    assert [name for name, count in names.items() if count > 1] == []


def test_every_kernel_is_cached():
    names = (each.name for each in pkgutil.walk_packages(rc.__path__, "rulecraft."))
    modules = [import_module(name) for name in names if "__main__" not in name]
    compiled = [f for m in modules for f in vars(m).values() if isinstance(f, Dispatcher)]
    kernels = [each for each in compiled if not each.targetoptions.get("forceinline")]
    assert len(kernels) > 15
    assert [each.__name__ for each in kernels if not isinstance(each._cache, FunctionCache)] == []
