"""The learner: stop, choose, split, recurse. Each call handles all the nodes at one depth."""

from collections import deque
from collections.abc import Callable, Sequence
from itertools import islice
from operator import attrgetter
from typing import Protocol

from attrs import define

from rulecraft.learn.split.constraints import Constraints
from rulecraft.learn.split.finder import SplitCandidates, Splits
from rulecraft.learn.split.questions import Boundaries
from rulecraft.learn.summaries import Summary, many, untrack
from rulecraft.model.nodes import Node, Split
from rulecraft.model.questions import Question, branch_count
from rulecraft.support.arrays import Ints, Mask

type Later = Callable[[], Sequence[Node]]


def grow[T, Q](
    level: Level,
    search: Search,
    constraints: Constraints,
    build: Builder[T, Q],
    depth: int = 0,
) -> T:
    """A tree for each node of the level, in the form that `build` gives trees."""
    level = level.opening(constraints.splittable(level.summary, depth))
    if not len(level.open):
        return build.leaves(level)
    splits, deeper = search.choose(level, depth)
    if not len(splits):
        return build.leaves(level)
    questions, below = build.questions(level, splits), level.divide(splits)
    splits = splits.without_members()
    children = grow(below, deeper, constraints, build, depth + 1)
    return build.branches(level, splits, questions, children)


class Level(Protocol):
    """The nodes at one depth, with their rows."""

    @property
    def summary(self) -> Summary: ...

    @property
    def open(self) -> Ints:
        """The nodes that `candidates` looks at."""

    def opening(self, nodes: Ints) -> Level:
        """This level, ready to search these nodes."""

    def candidates(self, allowed: Mask | None = None) -> SplitCandidates:
        """Each open node's best split on each column, or on those allowed: [node, column]."""

    def boundaries(self, splits: Splits) -> Boundaries: ...

    def divide(self, splits: Splits) -> Level:
        """The next level: the children of these splits, in order. It takes over the `Lease`."""


class Search(Protocol):
    def choose(self, level: Level, depth: int) -> tuple[Splits, Search]:
        """The splits to make among a level's open nodes, and the search for their children."""


class Builder[T, Q](Protocol):
    """Makes a level's trees: as frozen nodes for a model, or as arrays for a trial."""

    def leaves(self, level: Level) -> T: ...

    def questions(self, level: Level, splits: Splits) -> Q:
        """What `branches` will need to know of the splits, taken before the rows move."""

    def branches(self, level: Level, splits: Splits, questions: Q, children: T) -> T: ...


class AsNodes:
    def leaves(self, level: Level) -> Sequence[Node]:
        return level.summary.leaves()

    def questions(self, level: Level, splits: Splits) -> Boundaries:
        return level.boundaries(splits)

    def branches(
        self, level: Level, splits: Splits, questions: Boundaries, children: Sequence[Node]
    ) -> Sequence[Node]:
        return branched(level.summary.leaves(), splits.nodes, questions.questions(), children)


class AsNodesLater:
    """Gives a function that makes the nodes, since making them would keep other threads waiting."""

    def questions(self, level: Level, splits: Splits) -> Boundaries:
        return level.boundaries(splits)

    def leaves(self, level: Level) -> Later:
        return level.summary.leaves

    def branches(self, level: Level, splits: Splits, questions: Boundaries, below: Later) -> Later:
        leaves, nodes = self.leaves(level), splits.nodes
        return lambda: branched(leaves(), nodes, questions.questions(), below())


def branched(
    leaves: Sequence[Node], places: Ints, questions: Sequence[Question], children: Sequence[Node]
) -> list[Node]:
    """The leaves, with the one at each place made a split over the next few children."""
    nodes, below, own = list(leaves), iter(children), places.tolist()
    if len(children) == 2 * len(questions):
        families: list[tuple[Node, ...]] = list(zip(below, below, strict=True))
    else:
        families = [tuple(islice(below, branch_count(each))) for each in questions]
    deque(map(untrack, families), 0)
    parents = list(map(nodes.__getitem__, own))
    stats, values = (map(attrgetter(name), parents) for name in ("stats", "value"))
    for i, split in zip(own, many(Split, questions, families, stats, values), strict=True):
        nodes[i] = split
    return nodes


@define
class Lease:
    """The right to a tree's working memory, which each level reorders and passes to the next."""

    held: bool = True

    def check(self) -> None:
        if not self.held:
            raise RuntimeError("This level has been grown already. Ask the source for a new root.")

    def pass_on(self) -> Lease:
        self.check()
        self.held = False
        return Lease()
