"""Leaves and splits, and the ways to visit them."""

from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from operator import is_

from attrs import frozen

from rulecraft.model.questions import Question, branch_count
from rulecraft.model.schema import Label
from rulecraft.model.stats import Stats


@frozen
class Leaf:
    """The end of a rule.

    `value` holds a probability for each class, or one number. It differs from `stats.estimate`
    when shrunk, constrained or imported. `label` overrules the class that `value` would pick.
    """

    stats: Stats
    value: tuple[float, ...]
    label: Label | None = None


@frozen(eq=False, repr=False)
class Split:
    """A question and a child for each branch. `value` is what the node would answer as a leaf."""

    question: Question
    children: tuple[Node, ...]
    stats: Stats
    value: tuple[float, ...]

    # The generated versions of these methods recurse several frames a level, too many for a
    # tree at the depth limit.
    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Split):
            return NotImplemented
        return self is other or all(a == b for a, b in zip_longest(_parts(self), _parts(other)))

    def __hash__(self) -> int:
        return hash(tuple(_parts(self)))

    def __reduce__(self) -> tuple[Callable[..., Node], tuple[object, ...]]:
        return assemble, (list(_parts(self)),)

    def __repr__(self) -> str:
        return f"Split({self.question!r}, {len(self.children)} children, {self.stats!r})"


Node = Leaf | Split
# A node without its children.
type Part = Leaf | tuple[Question, Stats, tuple[float, ...]]


def walk(root: Node) -> Iterator[Node]:
    """Every node, each before its children, branch 0 first."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, Split):
            pending += node.children[::-1]


def levels(roots: Sequence[Node]) -> Iterator[Sequence[Node]]:
    """The roots, then all their children, and so on down."""
    while roots:
        yield roots
        roots = [child for node in roots if type(node) is Split for child in node.children]


def leaves(root: Node) -> Iterator[Leaf]:
    """The leaves, in rule order."""
    return (node for node in walk(root) if isinstance(node, Leaf))


def count_leaves(root: Node) -> int:
    return sum(1 for _ in leaves(root))


def fold_node[T](
    node: Node, on_leaf: Callable[[Leaf], T], on_split: Callable[[Split, list[T]], T]
) -> T:
    """Reduce a tree from the leaves up. Leaves are met in rule order."""
    if isinstance(node, Leaf):
        return on_leaf(node)
    return on_split(node, [fold_node(child, on_leaf, on_split) for child in node.children])


def collapse(node: Node) -> Leaf:
    """The leaf that answers for all of a node's rows."""
    return node if isinstance(node, Leaf) else Leaf(node.stats, node.value)


def with_children(split: Split, children: Sequence[Node]) -> Split:
    """The split over these children: the very same object if none of them changed."""
    if len(children) == len(split.children) and all(
        map(is_, children, split.children, strict=True)
    ):
        return split
    return Split(split.question, tuple(children), split.stats, split.value)


def assemble(parts: Sequence[Part]) -> Node:
    """The tree whose nodes, in the order of `walk`, are these. A ValueError if there is none."""
    built: list[Node] = []
    for part in reversed(parts):
        if isinstance(part, Leaf):
            built.append(part)
            continue
        question, stats, value = part
        count = branch_count(question)
        if not 0 < count <= len(built):
            raise ValueError(f"a split on {question.column!r} lacks a branch")
        built[-count:] = [Split(question, tuple(built[: -count - 1 : -1]), stats, value)]
    if len(built) != 1:
        raise ValueError("the nodes do not form one tree")
    return built[0]


def _parts(root: Node) -> Iterator[Part]:
    for node in walk(root):
        yield node if isinstance(node, Leaf) else (node.question, node.stats, node.value)
