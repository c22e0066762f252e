"""The learner: stop, choose, split, recurse. Each call handles all the nodes at one depth."""

from itertools import islice
from typing import Protocol

import numpy as np

from rulecraft.data.table import Array
from rulecraft.learn.search import Splits
from rulecraft.learn.settings import Settings
from rulecraft.learn.sources import Level
from rulecraft.learn.summaries import Summary, as_tuples
from rulecraft.model.nodes import Leaf, Node, Split
from rulecraft.model.questions import Question, branch_count


class Search(Protocol):
    def choose(self, level: Level, depth: int) -> tuple[Splits, "Search"]:
        """The splits to make among a level's open nodes, and the search for their children."""


def grow(level: Level, search: Search, settings: Settings, depth: int = 0) -> list[Node]:
    """A tree for each node of the level."""
    level = level.opening(splittable(level.summary, settings, depth))
    if not len(level.open):
        return _nodes(level.summary, {}, [])
    splits, deeper = search.choose(level, depth)
    questions = dict(zip(splits.nodes.tolist(), level.questions(splits), strict=True))
    children = grow(level.divide(splits), deeper, settings, depth + 1) if questions else []
    return _nodes(level.summary, questions, children)


def splittable(summary: Summary, settings: Settings, depth: int) -> Array:
    """The nodes that are impure, heavy enough, and above the depth limit."""
    least = max(settings.min_samples_split or 0, 2 * (settings.min_samples_leaf or 0))
    heavy = summary.weights >= least * (1 - 1e-9)
    return np.flatnonzero(summary.impure & heavy & (depth < settings.depth_limit))


def _nodes(summary: Summary, questions: dict[int, Question], children: list[Node]) -> list[Node]:
    """A split, with the next few children, for each node that has a question; else a leaf."""
    below = iter(children)
    return [
        Split(question, tuple(islice(below, branch_count(question))), stats, value)
        if (question := questions.get(i))
        else Leaf(stats, value)
        for i, (stats, value) in enumerate(
            zip(summary.stats(), as_tuples(summary.estimates), strict=True)
        )
    ]
