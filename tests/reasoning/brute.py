"""Small models, and every row that they can tell apart, made without the reasoning package."""

import math
from itertools import product
from random import Random

from attrs import evolve
from hypothesis import settings
from hypothesis import strategies as st

from rulecraft.model.nodes import Split, walk
from rulecraft.model.questions import Threshold
from rulecraft.model.schema import CATEGORY_KINDS
from rulecraft.proof.edges import beside, ordinary, unseen
from tests.random_models import random_forest, random_scorecard, random_tree

MOST_ROWS = 6_000

seeds = st.integers(0, 10**6)


def quick(examples):
    """A smaller seed is no simpler a case, so nothing is shrunk."""
    return settings(
        max_examples=examples, derandomize=True, database=None, deadline=None, phases=["generate"]
    )


def small_model(seed, **options):
    """A tree, a forest or a scorecard, with some of the costs and cutoffs that move labels."""
    for attempt in range(100 * seed, 100 * seed + 100):
        random = Random(attempt)
        make, sizes = [
            (random_tree, {"n_leaves": random.randint(1, 9)}),
            (random_forest, {"n_trees": random.randint(1, 4), "n_leaves": 3}),
            (random_scorecard, {"n_rules": random.randint(0, 6)}),
        ][seed % 3]
        model = make(attempt, **sizes, **options)
        if len(model.classes) == 2 and not model.combination.adds and seed % 2:
            model = with_schema(model, positive=model.classes[0], cutoff=random.choice([0.5, 0.3]))
        if math.prod(map(len, values_of(model).values())) <= MOST_ROWS:
            return model
    raise AssertionError("No model was small enough.")


def with_schema(model, **changes):
    schema = evolve(model.schema, **changes)
    if model.trees[0] is model or model.combination.adds:
        return evolve(model, schema=schema)
    return evolve(model, schema=schema, trees=[evolve(t, schema=schema) for t in model.trees])


def values_of(*models):
    """For each tested column: its real values in rising order, then any unseen one, then None."""
    nodes = [node for model in models for tree in model.trees for node in walk(tree.root)]
    cuts = [n.question for n in nodes if isinstance(n, Split) and isinstance(n.question, Threshold)]
    found = {}
    for column in (column for model in models for column in model.tested_columns):
        own = sorted({cut.at_most for cut in cuts if cut.column == column.name})
        if column.kind in CATEGORY_KINDS:
            values = [*column.categories, unseen(column)]
        elif column.kind == "boolean":
            values = [False, True]
        else:
            values = [*own, *beside(own[-1], column, 1)] if own else [ordinary(column)]
        found[column.name] = [*values, None]
    return found


def every_row(values):
    return [dict(zip(values, row, strict=True)) for row in product(*values.values())]


def is_real(value, column):
    return value is not None and (column.kind not in CATEGORY_KINDS or value in column.codes)


def an_answer(model, answers, random):
    """An answer to ask about, often on the very edge of those given, and a test for it."""
    if model.classes:
        label = random.choice(model.classes)
        return label, lambda answer: answer == label
    low, high = sorted(random.choice(answers) for _ in range(2))
    low, high = random.choice(
        [(low, high), (None, low), (high, None), (math.nextafter(max(answers), math.inf), None)]
    )
    return (low, high), lambda x: (low is None or x >= low) and (high is None or x <= high)
