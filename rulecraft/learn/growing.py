"""The learner: stop, choose, split, recurse. Each call handles all the nodes at one depth."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from rulecraft.data.table import Array
from rulecraft.learn.search import Splits
from rulecraft.learn.settings import Settings
from rulecraft.learn.sources import Level
from rulecraft.learn.summaries import Summary
from rulecraft.model.nodes import Node, Split
from rulecraft.model.questions import Question, branch_count


class Search(Protocol):
    def choose(self, level: Level, depth: int) -> tuple[Splits, "Search"]:
        """The splits to make among a level's open nodes, and the search for their children."""


def grow(level: Level, search: Search, settings: Settings, depth: int = 0) -> Sequence[Node]:
    """A tree for each node of the level."""
    level = level.opening(splittable(level.summary, settings, depth))
    if not len(level.open):
        return level.summary.leaves()
    splits, deeper = search.choose(level, depth)
    if not len(splits):
        return level.summary.leaves()
    questions = dict(zip(splits.nodes.tolist(), level.questions(splits), strict=True))
    children = grow(level.divide(splits), deeper, settings, depth + 1)
    return branched(level.summary.leaves(), questions, children)


def splittable(summary: Summary, settings: Settings, depth: int) -> Array:
    """The nodes that are above the depth limit, impure, and heavy enough."""
    wanted = summary.impure & (depth < settings.depth_limit)
    if least := max(settings.min_samples_split or 0, 2 * (settings.min_samples_leaf or 0)):
        wanted &= summary.weights >= least * (1 - 1e-9)
    return wanted.nonzero()[0]


def branched(
    leaves: Sequence[Node], questions: Mapping[int, Question], children: Sequence[Node]
) -> list[Node]:
    """The leaves, with each one that has a question made a split over the next few children."""
    nodes, below, end = list(leaves), tuple(children), 0
    for i, question in questions.items():
        start, end = end, end + branch_count(question)
        nodes[i] = Split(question, below[start:end], nodes[i].stats, nodes[i].value)
    return nodes
