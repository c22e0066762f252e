"""Choosing a tree's size and shrinkage by cross-validation.

The constants here were chosen on tables other than those of the benchmark.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from math import ceil

import numpy as np
from attrs import evolve, frozen
from toolz import concat

from rulecraft.learn.loss import Loss
from rulecraft.learn.prune.path import PruningPath, path_for
from rulecraft.learn.prune.shrinkage import shrunk_values
from rulecraft.learn.search.greedy import greedy_tree
from rulecraft.learn.summaries import Summary
from rulecraft.learn.training import SharesScans, Source, Training
from rulecraft.model.stats import Stats
from rulecraft.model.tree import Tree
from rulecraft.support.arrays import Floats, Ints
from rulecraft.support.threads import ALONE, Pool

FOLDS = 5
_FEW_ROWS = 300
_MANY_ROWS = 100_000
_SHRINKAGES = (0.0, 1.0, 2.0, 3.5, 5.0, 7.0, 10.0)
# Doubling the leaves must add the lesser of a share of the best skill and a share of the error
# left. Both vanish, so that a faint signal is kept and a tree that can be perfect is.
_SHARE_OF_SKILL, _SHARE_OF_ERROR = 0.04, 0.1
_MOST_SKILL_GIVEN_UP = 0.02
# By luck, a tree often predicts noise better than a constant: by a few rows' worth a doubling.
_LUCKY_ROWS, _MOST_LUCK = 4.0, 0.05
# Once the first fold has suggested a size, the other trees grow only this many times as large.
_HEADROOM = 4
_LEAST_GROWN = 48
# The best of many useless splits gains about this many times what a single one does.
_BEST_OF_MANY = 8.0


@frozen(eq=False)
class Size:
    """The chosen step on the pruning path of the `greedy` tree, which grew to `most_leaves`."""

    n_leaves: int
    alpha: float
    shrinkage: float
    greedy: PruningPath
    most_leaves: int


@frozen(eq=False)
class Fold:
    """A tree grown on some rows, and the tallies of the held-out rows at each of its nodes."""

    training: Training
    path: PruningPath
    truth: Summary

    @staticmethod
    def of(training: Training, tree: Tree, held_out: Sequence[Stats]) -> Fold:
        path = path_for(tree, training.constraints)
        return Fold(training, path, path.arrays.at_every_node(held_out))

    def values(self) -> Iterator[Floats]:
        """The nodes' values under each shrinkage."""
        return shrunk_values(self.path, self.training.constraints, _shrinkages(self.training))

    def losses(self, alphas: Floats, loss: Loss) -> Floats:
        """The held-out loss of the tree pruned at each alpha: [shrinkage, alpha]."""
        arrays = self.path.arrays

        def along_path(values: Floats) -> Floats:
            as_leaf = loss.held_out(values, self.truth)
            changes = np.where(arrays.branches > 0, arrays.over_children(as_leaf) - as_leaf, 0.0)
            return np.asarray(as_leaf[0] + self.path.sum_kept(changes, alphas))

        return np.array(list(map(along_path, self.values())))


def cross_validate(training: Training) -> Size:
    """The size and shrinkage that do best on held-out rows. The folds grow greedy trees."""
    most = training.settings.max_leaves or int(np.clip(training.n_observations // 20, 64, 1024))
    training, source = evolve(training, max_leaves=most), training.source
    if isinstance(source, SharesScans):
        training.settings.report(0, progress_steps(training))
        whole, grown = source.grow_together(training, list(_all_folds(training)))
        folds = [Fold.of(training, tree, held_out) for tree, held_out in grown]
    else:
        folds, most = _greedy_folds(training, most)
        whole = greedy_tree(evolve(training, max_leaves=most))
    return _best_size(training, path_for(whole, training.constraints), folds, most)


def _greedy_folds(training: Training, most: int) -> tuple[list[Fold], int]:
    """The folds, and the limit on leaves that the first of them set for the others."""
    settings, steps = training.settings, progress_steps(training)

    def greedy_fold(pair: tuple[Source, Source], pool: Pool = ALONE) -> Fold:
        own = evolve(training, source=pair[0], max_leaves=most, pool=pool)
        return Fold.of(own, tree := greedy_tree(own), pair[1].leaf_stats(tree))

    pairs = deal_folds(training)
    folds = [greedy_fold(pair, training.pool) for pair in islice(pairs, 1)]
    settings.report(1, steps)
    if folds:
        suggested = _best_size(training, folds[0].path, folds, most).n_leaves
        most = min(most, max(_HEADROOM * suggested, _LEAST_GROWN))
    folds += training.pool.map(greedy_fold, list(pairs))
    settings.report(steps - 1, steps)
    return folds, most


def fold_count(training: Training) -> int:
    """A small table is dealt into folds three times; for a large one, a single fold is enough.

    Not so with groups or periods, which may be few however many rows they have.
    """
    settings, size = training.settings, training.n_observations
    if settings.time is not None or (settings.groups is not None and size >= _FEW_ROWS):
        return FOLDS
    return 3 * FOLDS if size < _FEW_ROWS else FOLDS if size < _MANY_ROWS else 1


def progress_steps(training: Training) -> int:
    """A step for each fold, and one for the final tree."""
    return fold_count(training) + 1


def dealt[T](deal: Callable[[int, int], Iterable[T]], seed: int, count: int) -> Iterator[T]:
    """So many folds, dealing the rows anew as often as that takes."""
    rounds = (deal(FOLDS, 3 * seed + repeat) for repeat in range(ceil(count / FOLDS)))
    return islice(concat(rounds), count)


def deal_folds(training: Training) -> Iterator[tuple[Source, Source]]:
    """The training rows and the held-out rows of each fold."""
    return (pair for pair in _all_folds(training) if pair[0].n_rows and pair[1].n_rows)


def _all_folds(training: Training) -> Iterator[tuple[Source, Source]]:
    return dealt(training.source.folds, training.settings.seed, fold_count(training))


def _shrinkages(training: Training) -> Sequence[float]:
    given = training.settings.shrinkage
    return _SHRINKAGES if given is None else [given]


def _best_size(training: Training, path: PruningPath, folds: Sequence[Fold], most: int) -> Size:
    """The best step of the path, and its best shrinkage."""
    # The tree is the same between two alphas, so their geometric mean stands for it, as in CART.
    roots = np.sqrt(np.unique(path.alphas[path.alphas > 0])[::-1])
    alphas = np.concatenate([[np.inf], roots[:-1] * roots[1:], [0.0][: len(roots)]])
    amounts, n_leaves = _shrinkages(training), path.n_leaves(alphas)
    losses = sum(
        (fold.losses(alphas, training.loss) for fold in folds),
        np.zeros((len(amounts), len(alphas))),
    )
    # As shares of a constant's loss, and rounded so that the order of the sums breaks no ties.
    shares = np.round(losses / (losses[0, 0] or 1.0), 9)
    held_out, is_capped = held_out_count(training, len(folds)), bool(training.settings.max_leaves)
    step = best_step(shares.min(axis=0), n_leaves, held_out, is_capped)
    alpha = float(alphas[step]) if step else _alpha_beyond_chance(training, path)
    return Size(int(n_leaves[step]), alpha, amounts[int(shares[:, step].argmin())], path, most)


def best_step(errors: Floats, n_leaves: Ints, n_held_out: float, is_capped: bool) -> int:
    """The size to take, given errors as shares of a constant's. Without a cap, size has a cost."""
    if is_capped:
        return int(errors.argmin())
    doublings, least = np.log2(n_leaves), max(float(errors.min()), 0.0)
    luck = np.minimum(_LUCKY_ROWS * doublings / max(n_held_out, 1), _MOST_LUCK)
    eligible = (errors <= errors.min() + _MOST_SKILL_GIVEN_UP) & (errors <= errors[0] - luck)
    per_doubling = min(_SHARE_OF_SKILL * (1 - least), _SHARE_OF_ERROR * least)
    return int(np.where(eligible, errors + per_doubling * doublings, np.inf).argmin())


def held_out_count(training: Training, n_folds: int) -> float:
    """About how many different observations so many folds hold out."""
    return training.n_observations * min(n_folds / FOLDS, 1)


def _alpha_beyond_chance(training: Training, path: PruningPath) -> float:
    """Where no greedy split held up, one from lookahead must gain twice what they or chance did."""
    summary = path.arrays.summary
    chance = _BEST_OF_MANY * training.constraints.noise(summary)[0] / summary.weights[0]
    return 2 * float(max(path.alphas[0], chance))
