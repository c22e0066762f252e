"""How hard to look ahead: the largest search budget that a fixed amount of work pays for.

Work counts the cells of the table that the search reads, so the choice never depends on a clock.
The constants here were chosen on tables other than those of the benchmark.
"""

from math import log2

from attrs import frozen

from rulecraft.learn.settings import SearchName


@frozen
class SearchBudget:
    """How many proposals each node tries."""

    leaders: int  # columns whose own best split is tried
    borrowed: int  # splits taken, each later round, from the top of the best tree so far
    rounds: int
    screened: int = 0  # columns whose quantiles are screened by a shallow trial
    quantiles: int = 1
    screen_depth: int = 2
    shortlist: int = 2  # screened proposals that get a full trial
    reach: float = 0.0  # how far the second round moves the best threshold; later ones, less
    inner: SearchBudget | None = None  # finish trials by lookahead instead of greedily


_LEAST = SearchBudget(leaders=2, borrowed=2, rounds=2)
_NARROW = SearchBudget(leaders=4, borrowed=6, rounds=2)
_SCREENING = SearchBudget(leaders=4, borrowed=6, rounds=2, screened=64)
_WIDE = SearchBudget(
    leaders=8, borrowed=6, rounds=3, screened=128, quantiles=3, shortlist=4, reach=0.1
)
_NESTED = SearchBudget(
    leaders=4,
    borrowed=6,
    rounds=4,
    screened=64,
    quantiles=9,
    screen_depth=3,
    shortlist=16,
    reach=0.08,
    inner=SearchBudget(leaders=4, borrowed=2, rounds=3, screened=4, quantiles=3, reach=0.12),
)

_AUTO_WORK = 1e8
_LOOKAHEAD_WORK = 4e9


def budget_for(
    search: SearchName, n_rows: int, n_columns: int, leaves: int | None, depth: int, slowness: float
) -> SearchBudget | None:
    """The budget for a tree within these limits, or None to stay greedy."""
    # A tree of real data is lopsided, so its rows go deeper than a balanced one's.
    levels = min(depth, 1.3 * log2(leaves or n_rows))
    if search == "greedy" or depth < 2 or (leaves or n_rows) < 3:
        return None
    if search == "auto":
        ladder, work, fallback = [_SCREENING, _NARROW, _LEAST], _AUTO_WORK, None
    else:
        ladder, work, fallback = [_WIDE, _SCREENING, _NARROW], _LOOKAHEAD_WORK, _LEAST
        ladder = [_NESTED, *ladder] if leaves is None and depth <= 4 else ladder
    cells = n_rows * n_columns * slowness
    return next(
        (each for each in ladder if _passes(each, n_columns, levels) * cells <= work), fallback
    )


def _passes(budget: SearchBudget | None, n_columns: int, levels: float) -> float:
    """About how many times a search of this many levels reads each cell.

    The top level reads it once for each level of each rollout, and then the search goes on below.
    """
    if budget is None or levels <= 1:
        return levels
    screened = min(budget.screened, n_columns) * budget.quantiles
    trials = (
        budget.leaders + min(budget.shortlist, screened) + budget.borrowed * (budget.rounds - 1) / 2
    )
    top = screened * budget.screen_depth + trials * (
        1 + _passes(budget.inner, n_columns, levels - 1)
    )
    return top + _passes(budget, n_columns, levels - 1)
