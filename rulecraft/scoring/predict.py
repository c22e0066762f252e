"""Predictions, probabilities and rule ids."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from rulecraft.data.conform import conform, unrecognised
from rulecraft.data.inputs import as_table
from rulecraft.data.table import Table
from rulecraft.errors import RulecraftError, warn
from rulecraft.model.forest import Forest, Model, require_model, scores_of
from rulecraft.model.outputs import Computed, Prediction, Probability, require_rule_ids
from rulecraft.model.tree import Tree
from rulecraft.scoring.flat import ARRAYS, FlatModel, flat
from rulecraft.support.arrays import Array
from rulecraft.support.threads import thread_pool

# Rows are scored in chunks that fit the processor's cache and give threads work to share.
_CHUNK_ROWS = 16_384
_CHUNK_CELLS = 2**22

# For a range of rows: their cells, the step from row to row, and where each tested column starts.
type Gather = Callable[[int, int], tuple[Array, int, Array]]


def predict(model: Model, data: object, *, threads: int | None = None) -> Array:
    """The label or number that the model gives each row."""
    require_model(model)
    if not isinstance(model, Tree):
        return for_each_row(model, data, lambda at: _combined(model, Prediction(), at)[0], threads)
    answers = flat(model).predictions
    return for_each_row(model, data, lambda leaves: answers.take(leaves[0]), threads)


def predict_proba(model: Model, data: object, *, threads: int | None = None) -> Array:
    """The probability of each class, in the order of `model.classes`, for each row."""
    require_model(model)
    if not model.classes:
        raise RulecraftError(
            "This model predicts numbers, so it has no probabilities. Use predict."
        )
    if isinstance(model, Tree):
        values = flat(model).values
        return for_each_row(model, data, lambda leaves: values.T.take(leaves[0], axis=0), threads)
    shares = partial(_combined, model, Probability())
    return for_each_row(model, data, lambda leaves: np.stack(shares(leaves), axis=1), threads)


def rule_id(model: Model, data: object, *, threads: int | None = None) -> Array:
    """The id of the rule that decides each row; for a forest, a column for each tree."""
    require_model(model)
    require_rule_ids(model)
    ids, many = flat(model).rule_ids, isinstance(model, Forest)
    return for_each_row(
        model, data, lambda leaves: ids.take(leaves.T if many else leaves[0]), threads
    )


def leaf_index(model: Model, data: object, *, threads: int | None = None) -> Array:
    """For a single tree, the position in `tree.leaves` of the leaf that each row reaches."""
    return for_each_row(model, data, lambda leaves: leaves[0], threads)


def for_each_row(
    model: Model, data: object, answer: Callable[[Array], Array], threads: int | None
) -> Array:
    """Join the answers for chunks of rows. `answer` gets the leaves reached: [tree, row]."""
    from rulecraft.scoring.kernels import route

    table, form = as_table(data, empty_rows="keep"), flat(model)
    cells, n_trees = _gather(form, table, threads), len(form.ids_by_tree)

    def score(start: int, stop: int) -> Array:
        leaves = np.empty((n_trees, stop - start), dtype=np.int64)
        route(*cells(start, stop), form.nodes, form.codes, form.targets, leaves)
        return answer(leaves)

    size = max(1, min(_CHUNK_ROWS, _CHUNK_CELLS // max(n_trees, len(form.columns))))
    if table.n_rows <= size:
        return score(0, table.n_rows)
    sample = score(0, 0)
    result = np.empty((table.n_rows, *sample.shape[1:]), dtype=sample.dtype)

    def fill(start: int) -> None:
        result[start : start + size] = score(start, min(start + size, table.n_rows))

    with thread_pool(threads) as pool:
        pool.map(fill, range(0, table.n_rows, size))
    return result


def _gather(form: FlatModel, table: Table, threads: int | None) -> Gather:
    matrix, columns = table.matrix, form.columns
    if (
        matrix is not None
        and matrix.dtype == np.float64
        and matrix.flags.forc
        and form.tests_plain_numbers
        and None not in (places := [table.positions.get(column.name) for column in columns])
    ):
        row_step, column_step = (
            (matrix.shape[1], 1) if matrix.flags.c_contiguous else (1, len(matrix))
        )
        starts = np.array(places, dtype=np.int64) * column_step
        whole = _read_only(matrix.ravel("K"))
        return lambda start, stop: (whole[start * row_step :], row_step, starts)
    read = conform(table, columns, threads) if table.n_rows else []
    if read and not table.vetted:
        for doubt in filter(None, map(unrecognised, read, columns, strict=True)):
            warn(doubt)
    arrays = [series.values for series in read]

    def copy(start: int, stop: int) -> tuple[Array, int, Array]:
        block = np.concatenate([np.empty(0), *(a[start:stop] for a in arrays)], dtype=np.float64)
        return _read_only(block), 1, np.arange(len(arrays), dtype=np.int64) * (stop - start)

    return copy


def _read_only(view: Array) -> Array:
    # Users' arrays may be read-only, and numba would compile again for each variety.
    view.flags.writeable = False
    return view


def _combined(model: Model, output: Computed, leaves: Array) -> Sequence[Array]:
    """An output's parts, from the leaves reached."""
    values = flat(model).values
    scores = scores_of(model, lambda tree, k: values[k].take(leaves[tree]), ARRAYS)
    return output.of_scores(model, scores, ARRAYS)
