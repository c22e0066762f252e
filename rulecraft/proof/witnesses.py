"""Rows, made from a model alone, that reach every rule and sit on every edge between rules."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, repeat
from random import Random

from attrs import frozen
from toolz import unique

from rulecraft.errors import RulecraftError
from rulecraft.model.conditions import Condition, holds
from rulecraft.model.forest import Model
from rulecraft.model.nodes import Leaf, Node, Split, walk
from rulecraft.model.paths import Region, narrow, regions
from rulecraft.model.questions import conditions
from rulecraft.model.schema import Label, Value
from rulecraft.model.scorecard import Scorecard
from rulecraft.model.tree import Tree
from rulecraft.proof.edges import example, ordinary, probes
from rulecraft.proof.pivots import pivots
from rulecraft.support.options import as_typed, check_number

# A value for each of a model's tested columns, in their order.
type Row = tuple[Value, ...]

# Witnesses times trees. The work of checking a forest grows as this product.
MAX_TREE_VISITS = 10_000_000
# These two bound the work for each edge, which keeps the whole linear in the model.
_LEAF_PAIRS_TRIED = 200
_SEARCHES_PER_BRANCH = 32


def witnesses(model: Model) -> Iterator[Row]:
    """Distinct rows: one for each reachable leaf, and one for each edge value of each split."""
    plain = {column.name: ordinary(column) for column in model.tested_columns}
    others: Iterable[dict[str, Value]] = repeat({})
    if isinstance(model, Scorecard) and model.rules:
        others = (row for row in pivots(model) for _ in model.combination.base)
    pairs = zip(model.trees, others, strict=False)
    parts = (rest | part for tree, rest in pairs for part in _Explorer.of(tree).parts())
    rows: Iterator[Row] = unique(tuple((plain | part).values()) for part in parts)
    return rows


def chosen_witnesses(model: Model, sample: int | None) -> tuple[list[Row], int]:
    """Every witness, or at most `sample` of them, and the number left out."""
    if sample is None:
        most = MAX_TREE_VISITS // len(model.trees)
        rows = list(islice(witnesses(model), most + 1))
        if len(rows) > most:
            raise RulecraftError(
                f"This model has over {most:,} witness rows, and each must go through every tree. "
                f"Choose how many to check, as in {as_typed('sample', 2000)}."
            )
        return rows, 0
    check_number("sample", sample, 1, whole=True)
    rows = list(witnesses(model))
    places = sorted(Random(0).sample(range(len(rows)), min(sample, len(rows))))
    return [rows[i] for i in places], len(rows) - len(places)


def reachable_rules(model: Model) -> int:
    """How many leaves some row can reach; of a scorecard, its rules."""
    if isinstance(model, Scorecard):
        return model.n_rules
    places = (place for tree in model.trees for place in regions(tree.root))
    return sum(isinstance(node, Leaf) and region is not None for node, region in places)


@frozen
class _Explorer:
    """A tree with what the search asks of its nodes again and again, by each node's `id`."""

    tree: Tree
    branches: dict[int, tuple[Condition, ...]]
    answers: dict[int, Label]

    @classmethod
    def of(cls, tree: Tree) -> _Explorer:
        splits = (node for node in walk(tree.root) if isinstance(node, Split))
        branches = {id(split): conditions(split.question) for split in splits}
        return cls(tree, branches, {id(leaf): tree.prediction(leaf) for leaf in tree.leaves})

    def parts(self) -> Iterator[dict[str, Value]]:
        """Each witness, without the columns that do not matter to it."""
        for node, region in regions(self.tree.root):
            if region is not None and isinstance(node, Split):
                yield from self._on_edges(node, region)
            elif region is not None:
                yield self._inside(region)

    def _inside(self, region: Region) -> dict[str, Value]:
        columns = self.tree.schema.by_name
        return {name: example(condition, columns[name]) for name, condition in region.items()}

    def _on_edges(self, split: Split, region: Region) -> Iterator[dict[str, Value]]:
        name = split.question.column
        others = {column: known for column, known in region.items() if column != name}
        searches: Counter[tuple[int, int]] = Counter()
        found: dict[tuple[int, int], dict[str, Value]] = {}
        for value, own, rival in probes(split.question, self.tree.schema.by_name[name]):
            plain = value if value == value else None
            if name in region and not holds(region[name], plain):
                continue
            searches[own, rival] += 1
            if searches[own, rival] <= _SEARCHES_PER_BRANCH:
                pair = split.children[own], split.children[rival]
                found[own, rival] = self._inside(self._contrast(*pair, others, name, plain))
            yield found[own, rival] | {name: value}

    def _contrast(self, own: Node, rival: Node, region: Region, name: str, value: Value) -> Region:
        """Where two subtrees disagree about rows with this value, so that a wrong turn shows.

        A rule id always shows it, but an export may give only a label or a probability.
        """
        pairs = (
            (first, second, both)
            for first, part in self._leaves(own, region, name, value)
            for second, both in self._leaves(rival, part, name, value)
        )
        best = region
        for first, second, both in islice(pairs, _LEAF_PAIRS_TRIED):
            if self.answers[id(first)] != self.answers[id(second)]:
                return both
            if first.value != second.value:
                best = both
        return best

    def _leaves(
        self, node: Node, region: Region, name: str, value: Value
    ) -> Iterator[tuple[Leaf, Region]]:
        """The leaves that rows of a region can reach, given their value in one column."""
        if isinstance(node, Leaf):
            yield node, region
            return
        for child, condition in zip(node.children, self.branches[id(node)], strict=True):
            if condition.column != name:
                if (part := narrow(region, condition)) is not None:
                    yield from self._leaves(child, part, name, value)
            elif holds(condition, value):
                yield from self._leaves(child, region, name, value)
