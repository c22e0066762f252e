"""Start-up time, peak memory, growth with the rows, and the wait after Ctrl-C. For Linux.

Run `python -m benchmarks.footprint`.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import rulecraft as rc
from benchmarks.timing import best_time
from benchmarks.workloads import synthetic

EXAMPLES = Path(__file__).parents[1] / "examples"
TEXTBOOK = {"search": "greedy", "prune": None}
LOAD = """
import numpy as np, rulecraft as rc
x, y = np.load("x.npy"), np.load("y.npy")
rc.fit(x[:2000], y[:2000])
"""
PEAK = """
def kilobytes(name):
    return int(next(line for line in open("/proc/self/status") if name in line).split()[1])
before = kilobytes("VmRSS")
rc.fit(x, y, **{options})
print((kilobytes("VmHWM") - before) * 1024 / x.nbytes)
"""


def python(*arguments, **environment):
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | environment, capture_output=True, check=True
    )
    return done.stdout


def show(name, figure, unit="s"):
    print(f"{name:52}{figure:8.2f} {unit}", flush=True)


def start_up():
    def fit(table, target):
        return ["-m", "rulecraft", "fit", EXAMPLES / table, "--target", target, "-o", "m.json"]

    start = time.perf_counter()
    for name, arguments in {
        "with no cache, fit balloons.csv": fit("balloons.csv", "inflated"),
        "that, then credit.csv for classes": fit("credit.csv", "Status"),
        "those, then credit.csv for numbers": fit("credit.csv", "Amount"),
    }.items():
        python(*arguments, NUMBA_CACHE_DIR="empty")
        show(name, time.perf_counter() - start)
    for name, arguments in {
        "a later rulecraft fit of credit.csv": fit("credit.csv", "Status"),
        "import sklearn.tree": ["-c", "import sklearn.tree"],
        "import rulecraft": ["-c", "import rulecraft"],
        "rulecraft export": ["-m", "rulecraft", "export", "m.json", "--to", "python"],
    }.items():
        show(name, best_time(lambda each=arguments: python(*each, NUMBA_CACHE_DIR="empty"), 3))


def large_table():
    x, y = synthetic(10**6)
    np.save("x.npy", x), np.save("y.npy", y)
    for name, options in {
        "depth 8": TEXTBOOK | {"max_depth": 8},
        "full depth": TEXTBOOK,
        "default": {},
    }.items():
        show(
            f"peak above the input, {name}",
            float(python("-c", LOAD + PEAK.format(options=options))),
            "x input",
        )
        small, large = (
            best_time(lambda n=n, each=options: rc.fit(x[:n], y[:n], **each))
            for n in (10**5, 10**6)
        )
        show(f"time for ten times the rows, {name}", large / small, "x")


def interrupt():
    program = LOAD + "print(flush=True); rc.bag(x, y)"
    with subprocess.Popen(
        [sys.executable, "-c", program], stdout=-1, stderr=subprocess.DEVNULL
    ) as fit:
        fit.stdout.readline()
        time.sleep(2)
        start = time.perf_counter()
        fit.send_signal(signal.SIGINT)
        fit.wait()
    show("Ctrl-C during a forest on 1,000,000 rows", time.perf_counter() - start)


if __name__ == "__main__":
    os.environ["PYTHONPATH"] = str(Path(rc.__file__).parents[1])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        start_up()
        large_table()
        interrupt()
