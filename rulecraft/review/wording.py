"""Rules and answers in words."""

from collections.abc import Sequence

from rulecraft.model.conditions import Missing, NotAmong
from rulecraft.model.paths import Rule
from rulecraft.model.schema import Label, Schema
from rulecraft.model.scorecard import CardRule
from rulecraft.model.text import describe_all, show_name, show_value
from rulecraft.model.tree import Tree


def describe_rule(rule: Rule | CardRule, schema: Schema) -> str:
    """A rule's merged conditions, worded as in the printed model."""
    if rule.conditions is None:
        return "no row"
    return describe_all(rule.conditions, schema) or "every row"


def describe_extras(rule: Rule | CardRule, schema: Schema) -> str:
    """The missing and unseen values that a rule takes, beyond what its conditions say."""
    conditions = rule.conditions or ()
    beside = (c.column for c in conditions if c.missing and not isinstance(c, Missing))
    missing = [name for name in beside if not schema.column(name).has_missing]
    others = (c.column for c in conditions if isinstance(c, NotAmong))
    unseen = [name for name in others if not schema.column(name).open_ended]
    kinds = ("missing", missing), ("unseen", unseen)
    return "; ".join(f"{kind} {', '.join(map(show_name, names))}" for kind, names in kinds if names)


def describe_set_labels(tree: Tree) -> str:
    """A sentence that names the rules whose label was set by hand, if there are any."""
    pairs = zip(tree.rule_ids, tree.leaves, strict=True)
    found = [f"rule {rule}" for rule, leaf in pairs if leaf.label is not None]
    return f"Labels set by hand: {', '.join(found)}." if found else ""


def describe_chance(schema: Schema, probabilities: Sequence[float], label: Label | None) -> str:
    """A class's probability, beside the cutoff if there is one."""
    chance = probabilities[schema.classes.index(label)]
    words = f"probability of {show_value(label)} {chance:.1%}"
    return words if schema.cutoff is None else f"{words}, cutoff {100 * schema.cutoff:.6g}%"


def number_format(size: float, spread: float) -> str:
    """A format for numbers up to this size that tells apart those a hundredth of `spread` apart."""
    scale = spread or size or 1.0
    decimals = 2 - int(f"{scale:e}".partition("e")[2])
    return f",.{max(decimals, 0)}f" if decimals <= 8 and size < 1e15 else ".6g"
