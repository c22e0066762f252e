"""An entropy function that passes the usual spot checks, and the laws that catch it.

Run it with `python examples/catch_wrong_entropy.py`. It needs `rulecraft[strategies]`.
"""

from collections import Counter
from math import log2

from rulecraft.strategies import BrokenLaw, check_laws


def guarded_entropy(labels: list[int]) -> float:
    """Adds a little inside the logarithm, for fear of log(0)."""
    shares = [count / len(labels) for count in Counter(labels).values()]
    return -sum(share * log2(share + 1e-6) for share in shares)


def entropy(labels: list[int]) -> float:
    """A class that was counted has a share above zero, so no guard is needed."""
    shares = [count / len(labels) for count in Counter(labels).values()]
    return -sum(share * log2(share) for share in shares)


if __name__ == "__main__":
    print(f"A fair coin has {guarded_entropy([0, 1]):.3f} bits, which looks right.\n")
    try:
        check_laws(entropy=guarded_entropy)
    except BrokenLaw as error:
        print(error)
    check_laws(entropy=entropy)
    print("\nWithout the guard, every law holds.")
