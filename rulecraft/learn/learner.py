"""The learner bound to its settings: growing a tree from a source, and weighing its splits."""

import numpy as np
from attrs import evolve, frozen
from toolz import pipe

from rulecraft.data.table import Array
from rulecraft.learn.budget import Budget, best_first
from rulecraft.learn.complexity import leaf_prices, split_gains
from rulecraft.learn.efforts import effort_for
from rulecraft.learn.estimates import estimates, with_values
from rulecraft.learn.greedy import Draw, Greedy
from rulecraft.learn.growing import grow
from rulecraft.learn.impurity import costs_of
from rulecraft.learn.lookahead import Lookahead
from rulecraft.learn.memory import MemorySource
from rulecraft.learn.outline import Outline, outline
from rulecraft.learn.pruning import pessimistic
from rulecraft.learn.search import Rules, noise, rules_for, tolls
from rulecraft.learn.settings import Settings
from rulecraft.learn.sources import Level, Source
from rulecraft.model.nodes import Node, Split
from rulecraft.model.questions import Groups
from rulecraft.model.schema import Schema
from rulecraft.model.tree import Tree
from rulecraft.threads import Workers

# Guards against chance gains in a tree that is to be cross-validated, in units of `noise`.
_CATEGORY_TOLL = 1.0
_BEST_OF_MANY = 8.0


@frozen(eq=False)
class Weighed:
    """A tree with what each split is worth, for each unit of the tree's weight.

    `prices` are those of `leaf_prices`, and `doubts` those of `estimates`.
    """

    shape: Outline
    gains: Array
    prices: Array
    doubts: Array
    observations: Array
    chance: float  # what the best of many splits of the root gains by chance

    def values(self, shrinkage: float) -> Array:
        return estimates(self.shape, self.doubts, self.observations, shrinkage)

    def profit(self, price: float) -> float:
        """The gain of the tree pruned at this price of a leaf, less the price of its leaves."""
        return float((self.gains - price * (self.shape.branches - 1))[self.prices > price].sum())

    def finished(self, shrinkage: float, price: float = -np.inf) -> Tree:
        """The tree pruned at this price, with its final values."""
        return with_values(self.shape, self.prices > price, self.values(shrinkage))


@frozen(eq=False)
class Learner:
    settings: Settings
    rules: Rules
    team: Workers

    def limited_to(self, leaves: int) -> "Learner":
        return evolve(self, settings=evolve(self.settings, max_leaves=leaves))

    def greedy(self, source: Source) -> Tree:
        """The textbook tree or, under a limit on leaves, the best-first one."""
        return self.greedy_trees(source.root(self.rules, self.team), source.schema)[0]

    def greedy_trees(self, roots: Level, schema: Schema, draw: Draw | None = None) -> list[Tree]:
        """`greedy` for each of several roots at once."""
        leaves = self._leaves(roots.summary.rows)
        search = Greedy(self.settings, None if leaves is None else Budget(leaves), draw)
        trees = [Tree(root, schema) for root in grow(roots, search, self.settings)]
        return trees if leaves is None else list(map(self._best_first, trees, leaves[:, None]))

    def _best_first(self, tree: Tree, leaves: Array) -> Tree:
        shape = outline(tree)
        return renumbered(shape.rebuilt(best_first(shape.branches, self._gains(shape), leaves)))

    def looking_ahead(self, source: Source, price: float = 0.0) -> Tree | None:
        """The lookahead tree; None if the settings, or the work that they allow, rule it out."""
        settings, leaves = self.settings, self._leaves(np.array([source.n_rows]))
        if not isinstance(source, MemorySource) or settings.scoring == "gain_ratio":
            return None
        size = source.n_rows, len(source.features), None if leaves is None else int(leaves[0])
        if (effort := effort_for(settings.search, *size, settings.depth_limit)) is None:
            return None
        search = Lookahead(settings, effort, leaves, price)
        return Tree(grow(source.root(self.rules, self.team), search, settings)[0], source.schema)

    def weigh(self, tree: Tree) -> Weighed:
        shape = outline(tree)
        gains, noises, weight = self._gains(shape), self._noise(shape), shape.summary.weights[0]
        prices = leaf_prices(shape, gains)
        return Weighed(
            shape=shape,
            gains=gains / weight,
            prices=prices / weight,
            doubts=np.divide(noises, prices, out=np.full_like(prices, 1e9), where=prices > 0),
            observations=self.rules.observations(shape.summary),
            chance=_BEST_OF_MANY * noises[0] / weight,
        )

    def finished(self, tree: Tree) -> Tree:
        """A grown tree pruned pessimistically, shrunk and constrained, as far as is asked for."""
        pruning = [pessimistic, renumbered] if self.settings.prune == "pessimistic" else []
        result: Tree = pipe(tree, *pruning, self._estimated)
        return result

    def _estimated(self, tree: Tree) -> Tree:
        if self.settings.shrinkage or self.rules.directions.any():
            return self.weigh(tree).finished(self.settings.shrinkage or 0.0)
        return tree

    def _leaves(self, rows: Array) -> Array | None:
        """The limit on leaves for roots with so many rows, unless depth is the tighter limit."""
        most = self.settings.max_leaves
        if most is None or (self.rules.most_branches == 2 and most >= 2**self.settings.depth_limit):
            return None
        return np.minimum(rows, float(most)).astype(np.int64)

    def _gains(self, shape: Outline) -> Array:
        """What each split gains as the search saw it: less the toll on its categories."""
        gains = split_gains(shape, self.rules.criterion)
        if not self.rules.toll:
            return gains
        extra = [_extra_categories(node, shape.tree.schema) for node in shape.nodes]
        return np.asarray(gains - tolls(shape.summary, self._noise(shape), self.rules) * extra)

    def _noise(self, shape: Outline) -> Array:
        costs = costs_of(shape.summary.tallies, self.rules.criterion)
        return noise(shape.summary, costs, self.rules)


def learner_for(source: Source, settings: Settings, team: Workers) -> Learner:
    toll = _CATEGORY_TOLL if settings.prune == "cv" else 0.0
    counted = isinstance(source, MemorySource) and source.counted
    return Learner(
        settings, evolve(rules_for(source.schema, settings, toll), counted=counted), team
    )


def renumbered(tree: Tree) -> Tree:
    """The tree with its rules numbered from 1."""
    return Tree(tree.root, tree.schema)


def _extra_categories(node: Node, schema: Schema) -> int:
    if isinstance(node, Split) and isinstance(question := node.question, Groups):
        unordered = schema.column(question.column).kind == "category"
        return max(sum(map(len, question.groups)) - 2, 0) * unordered
    return 0
