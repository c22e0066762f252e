"""What makes a tree well formed. Building a `Tree` runs these checks; a fit has no need to."""

from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime

from toolz import concat, frequencies, isdistinct

from rulecraft.errors import RulecraftError
from rulecraft.model.limits import MAX_DEPTH, MAX_LEAVES
from rulecraft.model.nodes import Leaf, Node, Split
from rulecraft.model.questions import Flag, Groups, IsMissing, Question, Threshold, branch_count
from rulecraft.model.schema import KIND_IN_WORDS, Column, Kind, Schema, are_floats, microseconds
from rulecraft.model.stats import Counts, Moments, Stats

_BOUNDS = {
    "number": "a finite float, such as 80.0",
    "date": "a date",
    "timestamp": "a datetime with no zone",
    "zoned": "a datetime in UTC",
}


def check_tree(root: Node, schema: Schema, kept_ids: Sequence[int]) -> None:
    """Raise a RulecraftError that names the first fault, if there is one."""
    if not isinstance(schema, Schema):
        raise RulecraftError(f"A tree's schema must be a Schema, not {type(schema).__name__}.")
    n_leaves = _checked_leaf_count(root, schema)
    if n_leaves > MAX_LEAVES:
        raise RulecraftError(f"A tree has at most {MAX_LEAVES:,} leaves, and this one has more.")
    are_ids = type(kept_ids) is tuple and _are_counts(kept_ids)
    if kept_ids != () and not (are_ids and len(set(kept_ids)) == len(kept_ids) == n_leaves):
        raise RulecraftError(
            f"Each of the {n_leaves:,} leaves needs a whole number of its own as its rule id. "
            "To number them from 1, set kept_ids=()."
        )


def _checked_leaf_count(root: Node, schema: Schema) -> int:
    """A subtree may stand in many places, so each level counts the ways to each distinct node."""
    nodes, ways, n_leaves = {id(root): root}, {id(root): 1}, 0
    for _ in range(MAX_DEPTH + 1):
        level, nodes, ways = list(zip(nodes.values(), ways.values(), strict=True)), {}, {}
        for node, count in level:
            if fault := _node_fault(node, schema):
                raise RulecraftError(fault)
            if isinstance(node, Leaf):
                n_leaves += count
                continue
            for child in node.children:
                nodes[id(child)], ways[id(child)] = child, ways.get(id(child), 0) + count
        if not nodes:
            return n_leaves
    raise RulecraftError(f"A tree is at most {MAX_DEPTH} deep, and this one is deeper.")


def _node_fault(node: Node, schema: Schema) -> str | None:
    classes = schema.classes
    if type(node) is not Leaf and type(node) is not Split:
        return f"A node must be a Leaf or a Split, not {node!r:.80}. To write a tree, use build."
    if not are_stats(node.stats, len(classes)):
        return f"A node's statistics do not fit the target: {node.stats!r:.120}."
    value = node.value
    sized = type(value) is tuple and len(value) == (len(classes) or 1)
    if not (sized and (are_floats(value, 0, 1) if classes else are_floats(value))):
        wanted = "a float from 0 to 1 for each class" if classes else "one finite float"
        return f"A node's value must be a tuple of {wanted}, not {value!r:.80}."
    if isinstance(node, Split):
        return _split_fault(node, schema)
    if node.label is None or (
        classes and type(node.label) is type(classes[0]) and node.label in classes
    ):
        return None
    return f"A leaf's label {node.label!r:.80} is not one of the classes {classes!r:.200}."


def _are_counts(numbers: Iterable[object]) -> bool:
    return all(type(x) is int and 0 <= x < 2**63 for x in numbers)


def are_stats(stats: Stats, n_classes: int) -> bool:
    if isinstance(stats, Counts):
        return (
            type(stats.raw) is type(stats.weighted) is tuple
            and 0 < n_classes == len(stats.raw) == len(stats.weighted)
            and _are_counts(stats.raw)
            and are_floats(stats.weighted, 0, 1e300)
        )
    return (
        isinstance(stats, Moments)
        and not n_classes
        and _are_counts([stats.rows])
        and are_floats([stats.mean, stats.weighted_mean], -1e150, 1e150)
        and are_floats([stats.variance, stats.weight, stats.weighted_variance], 0)
    )


def _split_fault(split: Split, schema: Schema) -> str | None:
    question, children = split.question, split.children
    if not isinstance(question, Question):
        return f"A split asks a Threshold, Groups, Flag or IsMissing, not {question!r:.80}."
    name = question.column
    if type(name) is not str or name not in schema.by_name:
        return f"A split tests column {name!r:.80}, which the schema lacks. Add a Column for it."
    if fault := _question_fault(question, schema.by_name[name]):
        return f"A split on {name!r} {fault}."
    if type(children) is not tuple:
        return f"A split on {name!r} must hold its children in a tuple."
    if len(children) != (count := branch_count(question)):
        return f"A split on {name!r} needs {count} children, one a branch, not {len(children)}."
    return None


def _question_fault(question: Question, column: Column) -> str | None:
    holding = KIND_IN_WORDS[column.kind]
    match question:
        case IsMissing():
            return None
        case Threshold() if column.kind not in _BOUNDS:
            return f"has a threshold, but the column holds {holding}"
        case Threshold() if not is_threshold_for(question.at_most, column.kind):
            return f"is at {question.at_most!r:.80}, which must be {_BOUNDS[column.kind]}"
        case Flag() if column.kind != "boolean":
            return f"asks for true or false, but the column holds {holding}"
        case Groups() if fault := _groups_fault(question, column):
            return fault
    if type(question.missing) is not int or question.missing not in range(branch_count(question)):
        return f"sends missing values to branch {question.missing!r:.80}, which it lacks"
    return None


def _groups_fault(question: Groups, column: Column) -> str | None:
    groups, unseen = question.groups, question.unseen
    if type(groups) is not tuple or len(groups) < 2 or set(map(type, groups)) != {tuple}:
        return "needs a tuple of two or more groups, each a tuple of categories"
    values, own_type = list(concat(groups)), set(map(type, column.categories[:1]))
    if strange := [
        each for each in values if type(each) not in own_type or each not in column.codes
    ]:
        return f"lists {strange[0]!r:.80}, which is not one of the column's categories"
    if not isdistinct(values):
        twice = next(value for value, count in frequencies(values).items() if count > 1)
        return f"lists {twice!r:.80} twice, but its groups must not overlap"
    if type(unseen) is not int or unseen not in range(len(groups)):
        return f"sends unseen categories to branch {unseen!r:.80}, which it lacks"
    if len(groups[unseen]) == len(values):
        return "sends every category down one branch"
    if not all(group or i in (question.missing, unseen) for i, group in enumerate(groups)):
        return "has an empty group that takes neither missing nor unseen values"
    return None


def is_threshold_for(bound: object, kind: Kind) -> bool:
    """Whether a column of this kind can be cut here: a finite float, or an instant like its own."""
    if type(bound) is datetime:
        # Scoring compares float64 microseconds, which skip some instants beyond the year 2255.
        exact = float(microseconds(bound)) == microseconds(bound)
        return exact and (kind, bound.tzinfo) in (("timestamp", None), ("zoned", UTC))
    return kind == "date" if type(bound) is date else kind == "number" and are_floats([bound])
