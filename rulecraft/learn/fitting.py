"""`fit` and its presets."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Unpack

from attrs import evolve

from rulecraft.collector import full_collections_put_off
from rulecraft.learn.impurity import Criterion
from rulecraft.learn.learner import Learner, learner_for
from rulecraft.learn.preparing import memory_source
from rulecraft.learn.settings import Options, read_settings
from rulecraft.learn.sources import Remote, Source
from rulecraft.learn.validation import cross_validated
from rulecraft.model.tree import Tree
from rulecraft.threads import workers

_C45_LEAST_ROWS = 2

PRESETS: dict[str, Options] = {
    "id3": {"criterion": "entropy", "multiway": True, "search": "greedy", "prune": None},
    "c45": {
        "criterion": "gain_ratio",
        "multiway": True,
        "search": "greedy",
        "prune": "pessimistic",
        "min_samples_leaf": _C45_LEAST_ROWS,
    },
    "cart": {"search": "greedy", "prune": "cv", "shrinkage": 0.0},
}


def fit(data: object, target: object, **options: Unpack[Options]) -> Tree:
    """Learn a decision tree that predicts the target from the other columns.

    `data` is a pandas, Polars or Arrow frame, a dict of columns, a list of dicts, a 2-D array, a
    file's path or a `database_table`. `target` is a column's name, or a value for each row.

    Options (docs/learning.md has the details):

    - task: "classification" or "regression"; by default the target decides.
    - criterion: "entropy", "gini", "gain_ratio" or "error" for classes, "variance" for numbers.
    - multiway: give each category a branch of its own.
    - search: "auto", "greedy" or "lookahead".
    - prune: "cv", "pessimistic" or None.
    - shrinkage: how far rates are drawn toward their ancestors'; by default "cv" chooses.
    - max_depth, max_leaves, min_samples_split, min_samples_leaf, min_gain: caps on size.
    - features, exclude, categorical: lists of column names.
    - weights: a column's name, or a weight for each row.
    - costs: the cost of missing each class, or a matrix. They move labels, not probabilities.
    - monotone: 1 or -1 for each column with which the answer may only rise or fall.
    - seed, threads, and progress, a function of the steps done and the steps in all.

    >>> print(fit({"x": [1, 2, 8, 9], "y": ["a", "a", "b", "b"]}, "y"))
    y
    ├─ x <= 5 → a  (rule 1, 2 of 2 rows)
    └─ x > 5 → b  (rule 2, 2 of 2 rows)
    """
    with learning(data, target, options) as (learner, source):
        return learn(learner, source)


def id3(data: object, target: object, **options: Unpack[Options]) -> Tree:
    """Quinlan's ID3: information gain, a branch for each category, no pruning."""
    return fit(data, target, **(PRESETS["id3"] | options))


def c45(data: object, target: object, **options: Unpack[Options]) -> Tree:
    """Quinlan's C4.5: gain ratio, a branch for each category, pessimistic pruning."""
    with learning(data, target, PRESETS["c45"] | options) as (learner, source):
        if "min_samples_leaf" not in options and learner.settings.weights is not None:
            # The preset means two rows, even where the weights are fractions of a row.
            root = source.root(learner.rules, learner.team).summary
            least = _C45_LEAST_ROWS * min(1.0, root.weights[0] / root.rows[0])
            learner = learner_for(
                source, evolve(learner.settings, min_samples_leaf=least), learner.team
            )
        return learn(learner, source)


def cart(data: object, target: object, **options: Unpack[Options]) -> Tree:
    """Breiman's CART: binary splits by Gini or variance, and cost-complexity pruning."""
    with learning(data, target, PRESETS["cart"] | options, for_classes="gini") as (learner, source):
        return learn(learner, source)


@contextmanager
def learning(
    data: object, target: object, options: Mapping[str, Any], for_classes: Criterion = "entropy"
) -> Iterator[tuple[Learner, Source]]:
    """A learner with its threads, and the source of its rows."""
    settings = read_settings(options)
    with workers(settings.threads) as team:
        source = (
            data.source(target, settings)
            if isinstance(data, Remote)
            else memory_source(data, target, settings)
        )
        yield (
            learner_for(source, settings.for_schema(source.schema, for_classes), team),
            source,
        )


def learn(learner: Learner, source: Source) -> Tree:
    """Grow a tree by the chosen search, and prune it."""
    settings = learner.settings
    if settings.prune == "cv":
        return cross_validated(learner, source)
    # Every search fits the rows perfectly if nothing limits the tree, so "auto" saves the work.
    limited = settings.max_leaves or settings.max_depth or settings.search == "lookahead"
    with full_collections_put_off():
        ahead = learner.looking_ahead(source) if limited else None
        return learner.finished(ahead or learner.greedy(source))
