"""Held-out score against the number of leaves, for choosing a size."""

from collections.abc import Iterable, Sequence

import numpy as np
from attrs import evolve, frozen

from rulecraft.errors import RulecraftError
from rulecraft.learn.loss import LOSSES
from rulecraft.learn.prune.validation import FOLDS, Fold, deal_folds, fold_count
from rulecraft.learn.search.greedy import greedy_tree
from rulecraft.learn.search.lookahead import lookahead_tree
from rulecraft.learn.settings import Settings, taking
from rulecraft.learn.training import Source, Training, prepared
from rulecraft.model.combination import MEAN
from rulecraft.model.text import plural
from rulecraft.scoring.flat import ARRAYS
from rulecraft.support.arrays import Floats
from rulecraft.support.listings import Listing
from rulecraft.support.options import as_typed, check_number, option

_SIZES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128)


@frozen(eq=False)
class CurveSettings(Settings):
    sizes: Iterable[int] | None = option(None, "", "The numbers of leaves to try.")


@taking(CurveSettings)
def size_curve(data: object, target: object, settings: CurveSettings) -> Listing:
    """How trees of each size score on held-out rows, by cross-validation.

    `skill` is 1 minus the squared error over that of a constant: R² for numbers, Brier skill for
    classes. `error` is its standard error over the folds.
    """
    with prepared(data, target, settings) as training:
        source = training.source
        if source.n_rows < FOLDS:
            raise RulecraftError(f"Cross-validation needs at least {FOLDS} rows.")
        wanted = _sizes(settings.sizes, settings.max_leaves, source.n_rows)
        folds = []
        for done, (kept, held_out) in enumerate(deal_folds(training), start=1):
            sized = (evolve(training, source=kept, max_leaves=size) for size in wanted)
            folds.append([_figures(each, held_out) for each in sized])
            settings.report(done, fold_count(training))
    if not folds:
        raise RulecraftError("No rows can be held out. Check groups and time.")
    figures = np.array(folds)  # [fold, size, shrinkage, figure]
    best = figures[..., 0].sum(axis=0).argmin(axis=1)
    # Each is [size, fold], under the shrinkage that suits the size best.
    errors, constant, hits, weight = figures[:, np.arange(len(wanted)), best].T
    skill = 1 - errors.sum(axis=1) / np.maximum(constant.sum(axis=1), np.finfo(float).tiny)
    spread = (errors / np.where(constant > 0, constant, 1.0)).std(axis=1) / (
        min(len(folds), FOLDS) - 1 or np.nan
    ) ** 0.5
    has_classes = bool(source.schema.classes)
    plain = (hits if has_classes else errors).sum(axis=1) / weight.sum(axis=1)
    columns = {"leaves": wanted, "skill": skill.tolist()}
    columns["error"] = [None if np.isnan(each) else each for each in spread.tolist()]
    columns |= {"accuracy": plain.tolist()} if has_classes else {"rmse": np.sqrt(plain).tolist()}
    formats = {"skill": ".3f", "error": ".3f", "accuracy": ".1%", "rmse": ".4g"}
    peak = plural(wanted[int(skill.argmax())], "leaf", "leaves")
    note = f"Skill is highest at {peak}. Fit a size with {as_typed('max_leaves')}."
    return Listing.of(columns, formats, note)


def _sizes(sizes: Iterable[int] | None, most: int | None, n_rows: int) -> Sequence[int]:
    if sizes is None:
        limit = most or min(_SIZES[-1], max(n_rows // 4, 2))
        return sorted({*(size for size in _SIZES if size < limit), limit})
    listed = list(sizes)
    for size in listed or [0]:
        check_number("each of the sizes", size, 1, whole=True)
    return sorted(set(map(int, listed)))


def _figures(training: Training, held_out: Source) -> Floats:
    """For each shrinkage: the loss, that of a constant, the right labels and the weight."""
    tree = lookahead_tree(training) or greedy_tree(training)
    fold = Fold.of(training, tree, held_out.leaf_stats(tree))
    arrays, schema = fold.path.arrays, training.source.schema
    squared = LOSSES["entropy" if schema.classes else "variance"]
    losses = fold.losses(np.array([-np.inf, np.inf]), squared)

    def hits(values: Floats) -> float:
        merits = MEAN.merits(schema, list(values[arrays.leaves].T), ARRAYS)
        labels = ARRAYS.vote(range(len(schema.classes)), merits)
        return float(fold.truth.tallies[arrays.leaves, labels].sum())

    right = list(map(hits, fold.values())) if schema.classes else np.zeros(len(losses))
    return np.column_stack([losses, right, np.full(len(losses), fold.truth.weights[0])])
