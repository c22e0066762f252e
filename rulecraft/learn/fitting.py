"""`fit` and its presets."""

from typing import Unpack

import numpy as np

from rulecraft.learn.estimates import estimates, with_estimates
from rulecraft.learn.learner import Learner, renumbered
from rulecraft.learn.memory import memory_source
from rulecraft.learn.pruning import pessimistic
from rulecraft.learn.search import rules_for
from rulecraft.learn.settings import Options, read_settings
from rulecraft.learn.validation import cross_validate
from rulecraft.model.tree import Tree
from rulecraft.threads import workers


def fit(data: object, target: object, **options: Unpack[Options]) -> Tree:
    """Learn a tree."""
    settings = read_settings(options)
    source = memory_source(data, target, settings)
    settings = settings.for_schema(source.schema)
    with workers(settings.threads) as team:
        learner = Learner(settings, rules_for(source.schema, settings), team)
        if settings.prune != "cv":
            tree = learner.greedy(source)
            return with_estimates(
                renumbered(pessimistic(tree)) if settings.prune else tree, settings.shrinkage or 0.0
            )
        learner = learner.limited_to(settings.max_leaves or max(64, min(4096, source.n_rows // 10)))
        curve = cross_validate(learner, source, [0, 2, 5, 12, 30, 80], [(5, 5)], lambda: None)
        s, i = np.unravel_index(curve.errors.argmin(), curve.errors.shape)
        values = estimates(curve.shape, curve.shrinkages[s])
        return renumbered(curve.shape.rebuilt(curve.prices > curve.bars[i], values))
