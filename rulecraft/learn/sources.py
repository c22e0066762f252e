"""What the learner asks of its data. Rows in memory are one source, a database table another."""

from collections.abc import Iterator, Sequence
from typing import Protocol, runtime_checkable

from rulecraft.data.table import Array
from rulecraft.learn.search import Rules, Splits, Survey
from rulecraft.learn.settings import Settings
from rulecraft.learn.summaries import Summary
from rulecraft.model.questions import Question
from rulecraft.model.schema import Schema
from rulecraft.model.stats import Stats
from rulecraft.model.tree import Tree
from rulecraft.threads import Workers


class Level(Protocol):
    """The nodes at one depth. Once divided, a level hands its working memory on to the next."""

    @property
    def summary(self) -> Summary: ...

    @property
    def open(self) -> Array:
        """The nodes that `search` looks at."""

    def opening(self, nodes: Array) -> "Level":
        """This level, ready to search these nodes."""

    def search(self, allowed: Array | None = None) -> Survey:
        """Score the splits of the open nodes, on all columns or those allowed: [node, column]."""

    def questions(self, splits: Splits) -> list[Question]: ...

    def divide(self, splits: Splits) -> "Level":
        """The next level: the children of these splits, in order."""


class Source(Protocol):
    @property
    def schema(self) -> Schema: ...

    @property
    def n_rows(self) -> int: ...

    def root(self, rules: Rules, team: Workers) -> Level:
        """A fresh level of one node, which holds every row."""

    def folds(self, count: int, seed: int) -> Iterator[tuple["Source", "Source"]]:
        """The training rows and the held-out rows of each fold."""

    def leaf_stats(self, tree: Tree) -> Sequence[Stats]:
        """The statistics of the rows that reach each leaf."""


@runtime_checkable
class Remote(Protocol):
    """A table that stays where it is while a tree is learned from it."""

    def source(self, target: object, settings: Settings) -> Source: ...
