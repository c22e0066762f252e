"""What to tell the user of a model that is not what they will have hoped for."""

import numpy as np
from attrs import evolve

from rulecraft.errors import warn
from rulecraft.learn.settings import CardSettings
from rulecraft.learn.training import Training
from rulecraft.model.nodes import Split, leaves
from rulecraft.model.scorecard import Scorecard
from rulecraft.model.text import show_value
from rulecraft.model.tree import Tree
from rulecraft.support.arrays import Floats
from rulecraft.support.options import as_typed

# A split the other way must gain this many times what chance gives one free choice.
_BEYOND_CHANCE = 10.0


def note_if_trivial(training: Training, tree: Tree) -> None:
    """Say why a tree has one rule, or one label for all its rules, and what to do next."""
    settings = training.settings
    if isinstance(tree.root, Split):
        _note_if_one_label(tree)
    elif not training.loss.cost(tree.root.stats) > 0:
        warn("The tree is one rule, since the target has only one value. Check the rows.")
    elif settings.max_leaves != 1 and settings.max_depth != 0:
        warn(f"The tree is one rule, since {_why_one_rule(training)}.")


def note_if_empty(card: Scorecard, settings: CardSettings) -> None:
    if not card.rules and settings.max_rules != 0 and settings.max_depth != 0:
        way_out = f" To see some anyway, use {as_typed('prune', None)}." if settings.prune else ""
        warn(f"The scorecard has no rules, since none predicts better than a constant.{way_out}")


def _why_one_rule(training: Training) -> str:
    settings = training.settings
    limits = ("min_samples_leaf", "min_samples_split", "min_gain", "monotone")
    given = [as_typed(name) for name in limits if getattr(settings, name)]
    within = f" within {' and '.join(given)}" if given else ""
    if settings.prune is None:
        return f"no column offers a split{within}. Check the columns and the limits"
    why = "predicted held-out rows better than none" if settings.prune == "cv" else "beat chance"
    return (
        f"no split{within} {why}. It needs more rows or other columns. To see the splits anyway, "
        f"use {as_typed('prune', None)} and {as_typed('max_leaves', 8)}"
    )


def _note_if_one_label(tree: Tree) -> None:
    labels = map(tree.prediction, leaves(tree.root))
    first = next(labels)
    if not tree.classes or any(label != first for label in labels):
        return
    others = (k for k, label in enumerate(tree.classes) if label != first)
    top, k = max((leaf.value[k], k) for k in others for leaf in tree.leaves)
    rival = show_value(tree.classes[k])
    cutoff = "set a cutoff, " * (len(tree.classes) == 2)
    warn(
        f"Every rule answers {show_value(first)}, since none makes another class likely enough: "
        f"{rival} reaches {top:.1%} at most. The rules still rank the rows. To act on that, use "
        f"the probabilities, {cutoff}or raise the cost of missing {rival} in {as_typed('costs')}."
    )


def note_contrary_columns(training: Training) -> None:
    """Say where the data runs against `monotone`, whose sign is easily meant of the other class."""
    schema, directions = training.source.schema, training.constraints.directions
    if not directions.any() or len(schema.classes) == 1:
        return
    subject, side, way_out = "the answer", 1, "Check the sign."
    if schema.classes:
        label = schema.classes[1] if schema.positive is None else schema.positive
        subject, side = f"the chance of {show_value(label)}", 2 * schema.classes.index(label) - 1
        way_out = f"Check the sign, or name the class that it is about in {as_typed('positive')}."
    contrary = _root_gains(training, -1) > 2 * _root_gains(training, 1) + _BEYOND_CHANCE
    for j in np.flatnonzero(directions)[contrary].tolist():
        warn(
            f"{as_typed('monotone')} has {subject} {'rise' if side == directions[j] else 'fall'} "
            f"with {schema.columns[j].name!r}, but the data runs the other way, so rules can make "
            f"little use of that column. {way_out}"
        )


def _root_gains(training: Training, sign: int) -> Floats:
    """What each constrained column gains as the first split, in multiples of what chance does."""
    directions = training.constraints.directions
    constraints = evolve(training.constraints, directions=sign * directions)
    level = training.source.root(constraints, training.pool).opening(np.array([0]))
    alone = (np.arange(len(directions)) == j for j in np.flatnonzero(directions))
    gains = np.array([level.candidates(allowed[None]).gains.max(initial=0) for allowed in alone])
    return np.asarray(gains / (constraints.noise(level.summary)[0] or np.inf))
