"""Choosing a tree's size and shrinkage by cross-validation."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from attrs import evolve, frozen

from rulecraft.data.table import Array
from rulecraft.learn.complexity import sum_above
from rulecraft.learn.learner import Learner, Weighed
from rulecraft.learn.memory import MemorySource
from rulecraft.learn.sources import Source
from rulecraft.learn.summaries import Summary, summary_of
from rulecraft.model.tree import Tree
from rulecraft.threads import ALONE

# The constants here were chosen on tables other than those of the benchmark.
FOLDS = 5
_SHRINKAGES = (0.0, 1.0, 2.0, 3.5, 5.0, 7.0, 10.0)
# The skill that doubling the leaves must add, at a skill of one half. It falls to nothing at
# both ends, so that a faint signal is kept and a tree that can be perfect is.
_SKILL_PER_DOUBLING = 0.028
_FEW_ROWS = 300
_MANY_ROWS = 100_000
# Lookahead gets more leaves than were chosen, and the price decides which stay. It gets some even
# where greedy trees show nothing worth a split.
_SLACK = 1.5
_LEAST_ROOM = 8
# Once the first fold has suggested a size, the other trees grow only this far beyond it.
_HEADROOM = 4
_LEAST_GROWN = 48


@frozen(eq=False)
class Trial:
    """A tree grown on some rows, and the sums of the held-out rows that reach each leaf."""

    weighed: Weighed
    truth: Summary


@frozen
class Choice:
    leaves: int
    price: float
    shrinkage: float


def cross_validated(learner: Learner, source: Source) -> Tree:
    """The tree whose size and shrinkage do best on held-out rows.

    The folds grow greedy trees, which are cheap. They settle the price of a leaf, and the tree
    that is most profitable at that price wins: the greedy one, or one found by lookahead.
    """
    settings, steps = learner.settings, fold_count(source) + 1
    if _size(source) < FOLDS:
        return learner.finished(learner.greedy(source))
    most = settings.max_leaves or int(np.clip(_size(source) // 20, 64, 1024))
    pairs = folds(source, settings.seed)
    trials = [_trial(learner.limited_to(most), *pair) for pair in islice(pairs, 1)]
    settings.report(1, steps)
    suggested = _choose(learner, trials[0].weighed, trials).leaves if trials else most
    most = min(most, max(_HEADROOM * suggested, _LEAST_GROWN))
    trials += _trials(learner.limited_to(most), source, list(pairs))
    settings.report(steps - 1, steps)
    greedy = learner.weigh(learner.limited_to(most).greedy(source))
    choice = _choose(learner, greedy, trials)
    best = _most_profitable(learner, source, greedy, choice, most)
    settings.report(steps, steps)
    # Shrinkage hedges against rows that a rule gets wrong. A tree without any needs none.
    flawless = not (best.shape.summary.impure & (best.prices <= choice.price)).any()
    return best.finished(shrinkages(learner)[0] if flawless else choice.shrinkage, choice.price)


def _most_profitable(
    learner: Learner, source: Source, greedy: Weighed, choice: Choice, most: int
) -> Weighed:
    rooms = {min(max(int(_SLACK * choice.leaves), least), most) for least in (1, _LEAST_ROOM)}
    price = choice.price * greedy.shape.summary.weights[0]
    ahead = [learner.limited_to(room).looking_ahead(source, price) for room in sorted(rooms)]
    rivals = [greedy, *(learner.weigh(tree) for tree in ahead if tree)]
    return max(rivals, key=lambda each: each.profit(choice.price))


def _trial(learner: Learner, training: Source, held_out: Source) -> Trial:
    return held_out_trial(learner, learner.greedy(training), held_out)


def held_out_trial(learner: Learner, tree: Tree, held_out: Source) -> Trial:
    return Trial(learner.weigh(tree), summary_of(held_out.leaf_stats(tree)))


def _trials(
    learner: Learner, source: Source, pairs: Sequence[tuple[Source, Source]]
) -> list[Trial]:
    """In memory each thread takes a fold. A database answers one query at a time."""
    team = learner.team if isinstance(source, MemorySource) else ALONE
    return team.map(lambda pair: _trial(evolve(learner, team=ALONE), *pair), pairs)


def fold_count(source: Source) -> int:
    """A small table is dealt into folds three times; for a large one, a single fold is enough."""
    return 3 * FOLDS if _size(source) < _FEW_ROWS else FOLDS if _size(source) < _MANY_ROWS else 1


def folds(source: Source, seed: int) -> Iterator[tuple[Source, Source]]:
    """The training rows and the held-out rows of each fold."""
    dealt = (pair for repeat in range(3) for pair in source.folds(FOLDS, 3 * seed + repeat))
    return (pair for pair in islice(dealt, fold_count(source)) if pair[0].n_rows and pair[1].n_rows)


def shrinkages(learner: Learner) -> Sequence[float]:
    given = learner.settings.shrinkage
    return _SHRINKAGES if given is None else [given]


def squared_errors(trial: Trial, bars: Array, amounts: Sequence[float]) -> Array:
    """The held-out squared error of the tree pruned at each price: [shrinkage, price]."""
    weighed, shape, truth = trial.weighed, trial.weighed.shape, trial.truth
    centre = shape.summary.means[0] if truth.is_numeric else 0.0
    if truth.is_numeric:
        offsets = truth.means - centre
        firsts = (truth.weights * offsets)[:, None]
        squares = (truth.tallies[:, 2] + truth.weights * offsets**2).sum()
    else:
        firsts, squares = truth.tallies, truth.weights.sum()
    weights, sums = shape.summed_up(truth.weights), shape.summed_up(firsts)

    def along_path(shrinkage: float) -> Array:
        values = weighed.values(shrinkage) - centre
        own = (values * (weights[:, None] * values - 2 * sums)).sum(axis=1)
        changes = np.where(shape.branches > 0, shape.over_children(own) - own, 0.0)
        return np.asarray(squares + own[0] + sum_above(weighed.prices, changes, bars))

    return np.array([along_path(amount) for amount in amounts])


def _size(source: Source) -> int:
    return source.size if isinstance(source, MemorySource) else source.n_rows


def _bars(prices: Array) -> Array:
    """A price for each tree on the pruning path, from the root alone to the whole tree."""
    roots = np.sqrt(np.unique(prices[prices > 0])[::-1])
    # Between two prices the tree does not change; their geometric mean stands for that range.
    return np.concatenate([[np.inf], roots[:-1] * roots[1:], [0.0][: len(roots)]])


def _choose(learner: Learner, whole: Weighed, trials: Sequence[Trial]) -> Choice:
    """The best step of the path. Unless the user has set a size, leaves must earn their keep."""
    bars, amounts = _bars(whole.prices), shrinkages(learner)
    errors = sum(
        (squared_errors(each, bars, amounts) for each in trials),
        np.zeros((len(amounts), len(bars))),
    )
    leaves = 1 + sum_above(whole.prices, np.maximum(whole.shape.branches - 1, 0), bars)
    # Rounded, so that the order of the sums does not break ties.
    shares = np.round(errors / (errors[0, 0] or 1.0), 9)
    least = shares.min(axis=0)
    skill = np.clip(1 - least.min(), 0, 1)
    keep = _SKILL_PER_DOUBLING * (4 * skill * (1 - skill)) ** 0.25
    step = int(np.argmin(least + (0 if learner.settings.max_leaves else keep * np.log2(leaves))))
    # No split found greedily holds up; one found by lookahead must be far better than any of them.
    price = float(bars[step]) if step else 2 * float(max(whole.prices[0], whole.chance))
    return Choice(int(leaves[step]), price, amounts[int(shares[:, step].argmin())])
