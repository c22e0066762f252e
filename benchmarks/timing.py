"""Timing, and the line that compares us with the fastest peer."""

import gc
import time


def best_time(work, patience=2.0):
    """The best of several runs: at least two, and as many as fit in `patience` seconds."""
    times = []
    while sum(times) < patience or (len(times) < 2 and times[0] < 3 * patience):
        if not times or times[-1] > 0.02:
            gc.collect()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def heading(title):
    print(f"\n{title:44}{'ours, s':>10}  {'fastest peer':16}{'s':>10}{'ratio':>8}{'target':>8}")


def compare(name, ours, peers, target=2.0):
    """Print how many times faster we are than the fastest of the peers, whose times are by name."""
    peer = min(peers, key=peers.get)
    ratio = peers[peer] / ours
    verdict = "" if ratio >= target else "  missed"
    print(
        f"{name:44}{ours:10.3g}  {peer:16}{peers[peer]:10.3g}{ratio:8.1f}{target:8g}{verdict}",
        flush=True,
    )
