"""Small models built by hand, for the exporters' tests."""

from rulecraft.model.nodes import Leaf, Split
from rulecraft.model.questions import Groups, Threshold
from rulecraft.model.schema import Column, Schema
from rulecraft.model.stats import Counts, Moments, merged
from rulecraft.model.tree import Tree


def leaf(*counts):
    stats = Counts(counts, tuple(map(float, counts)))
    return Leaf(stats, stats.estimate)


def number(value):
    return Leaf(Moments(1, value, 0.0, 1.0, value, 0.0), (value,))


def split(question, *children):
    return Split(question, children, merged([each.stats for each in children]), children[0].value)


def stump(column, question, classes=("a", "b")):
    """The first class in branch 0 and the second in branch 1."""
    return Tree(split(question, leaf(3, 1), leaf(0, 2)), Schema((column,), "y", classes))


def chain(depth, names=("x", "y")):
    """A tree as deep as it has splits, whose branches alternate in side and in missing values."""
    node = leaf(1, 0)
    for i in range(depth):
        name = names[i % len(names)]
        if i % 4 < 2:
            node = split(Threshold(name, -float(i) - 1, 1), leaf(i % 3, 1), node)
        else:
            node = split(Threshold(name, float(i), int(i < 2 * len(names))), node, leaf(i % 3, 1))
    return Tree(node, Schema(tuple(Column(n, "number") for n in names), "y", ("a", "b")))


def balanced(depth, names, first=0):
    """A full regression tree whose every leaf can be reached and has its own value."""

    def grow(low, high, level):
        if high - low == 1:
            return number(float(low))
        middle = (low + high) // 2
        question = Threshold(names[level % len(names)], middle - 0.4999999999, level % 2)
        return split(question, grow(low, middle, level + 1), grow(middle, high, level + 1))

    columns = tuple(Column(name, "number") for name in names)
    return Tree(grow(first, first + 2**depth, 0), Schema(columns))


def multiway(count):
    """A regression tree with a leaf for each of this many categories."""
    names = tuple(f"v{i:05}" for i in range(count))
    question = Groups("c", tuple((name,) for name in names), 1, 2)
    root = split(question, *(number(float(i)) for i in range(count)))
    return Tree(root, Schema((Column("c", "category", names),)))
