"""The learner bound to its settings: from a source of rows to an unpruned tree."""

import numpy as np
from attrs import evolve, frozen

from rulecraft.data.table import Array
from rulecraft.learn.budget import Budget, best_first
from rulecraft.learn.complexity import split_gains
from rulecraft.learn.greedy import Draw, Greedy
from rulecraft.learn.growing import Search, grow
from rulecraft.learn.impurity import costs_of
from rulecraft.learn.outline import Outline, outline
from rulecraft.learn.search import Rules, tolls
from rulecraft.learn.settings import Settings
from rulecraft.learn.sources import Source
from rulecraft.model.nodes import Split
from rulecraft.model.questions import Groups
from rulecraft.model.tree import Tree
from rulecraft.threads import Workers


@frozen(eq=False)
class Learner:
    settings: Settings
    rules: Rules
    team: Workers

    def limited_to(self, leaves: int) -> "Learner":
        return evolve(self, settings=evolve(self.settings, max_leaves=leaves))

    def grown(self, source: Source, search: Search) -> Tree:
        (root,) = grow(source.root(self.rules, self.team), search, self.settings)
        return Tree(root, source.schema)

    def greedy(self, source: Source, draw: Draw | None = None) -> Tree:
        """The textbook tree or, under a limit on leaves, the best-first one."""
        if self.settings.max_leaves is None:
            return self.grown(source, Greedy(self.settings, draw=draw))
        leaves = np.array([min(self.settings.max_leaves, source.n_rows)])
        shape = outline(self.grown(source, Greedy(self.settings, Budget(leaves), draw)))
        return renumbered(shape.rebuilt(best_first(shape.branches, self.gains(shape), leaves)))

    def gains(self, shape: Outline) -> Array:
        """What each split gains as the search saw it: less the toll on its categories."""
        gains = split_gains(shape, self.rules.criterion)
        if not self.rules.toll:
            return gains
        unordered = {c.name for c in shape.tree.schema.columns if c.kind == "category"}
        extra = [
            max(sum(map(len, node.question.groups)) - 2, 0)
            if isinstance(node, Split)
            and isinstance(node.question, Groups)
            and node.question.column in unordered
            else 0
            for node in shape.nodes
        ]
        costs = costs_of(shape.summary.tallies, self.rules.criterion)
        return np.asarray(gains - tolls(shape.summary, costs, self.rules) * extra)


def renumbered(tree: Tree) -> Tree:
    """The tree with its rules numbered from 1."""
    return Tree(tree.root, tree.schema)
