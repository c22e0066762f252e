"""One output of a model as a bare expression."""

from collections.abc import Callable, Sequence

from rulecraft.errors import RulecraftError
from rulecraft.exporters.outputs import class_position
from rulecraft.exporters.sql.cases import Cases
from rulecraft.exporters.sql.dialects import Binding, Dialect, dialect_named
from rulecraft.exporters.sql.layout import BREAK, finish, listed
from rulecraft.exporters.sql.names import Namer, check_distinct
from rulecraft.exporters.sql.spelling import literal
from rulecraft.exporters.sql.sums import Share, arithmetic, linked, vote
from rulecraft.model.checks import pick_tree
from rulecraft.model.forest import Forest, Model, scores
from rulecraft.model.nodes import Leaf, Node, leaves
from rulecraft.model.schema import Label
from rulecraft.model.simplify import Output, simplify
from rulecraft.model.text import describe_support, plural
from rulecraft.model.tree import Tree

# Where an expression cannot name a value, costs and softmax repeat each tree for each class.
_MOST_CLASSES_REPEATED = 8


def to_sql(
    model: Model,
    dialect: str,
    output: Output = "prediction",
    *,
    label: Label | None = None,
    tree: int | None = None,
    check_size: bool = True,
) -> str:
    """A SQL expression over the model's columns that gives the model's answer on every row.

    A probability needs the `label` of its class, and a forest's rule id the index of a `tree`.
    Text longer than the engine takes by default is refused, unless `check_size` is false.
    """
    position, spoken = class_position(model, output, label), dialect_named(dialect)
    place = position if output == "probability" else None
    model = simplify(_chosen(model, output, tree), output)
    check_distinct(model, spoken)
    cases = Cases.of(model, spoken)
    if isinstance(model, Forest):
        return finish(_forest_sql(model, cases, place), spoken, check_size)
    return finish(tree_sql(model, cases, output, place), spoken, check_size)


def _chosen(model: Model, output: Output, index: int | None) -> Model:
    if output == "rule_id":
        return pick_tree(model, index, "A rule id")
    if index is not None:
        raise RulecraftError("A tree's index goes only with output='rule_id'.")
    return model


def leaf_answer(
    tree: Tree, dialect: Dialect, output: Output, place: int | None
) -> Callable[[Leaf, int], str]:
    """Spells an output of a leaf, given its rule id. With a `place`, that part of its value."""
    if output == "rule_id":
        return lambda leaf, rule: literal(rule, dialect)
    if place is None:
        return lambda leaf, rule: literal(tree.prediction(leaf), dialect)
    return lambda leaf, rule: dialect.double(leaf.value[place])


def tree_sql(tree: Tree, cases: Cases, output: Output, place: int | None = None) -> str:
    """One tree's output; outside a forest, with the training rows behind each answer."""

    def support(node: Node) -> str:
        if cases.in_forest or not node.stats.rows:
            return ""
        if output == "rule_id":
            return plural(node.stats.rows, "row")
        label = tree.prediction(next(leaves(node))) if place is None else tree.classes[place]
        return describe_support(node, tree.schema, label)

    return cases.route(tree, leaf_answer(tree, cases.dialect, output, place), support)


def _forest_sql(forest: Forest, cases: Cases, place: int | None) -> str:
    dialect, voting = cases.dialect, bool(forest.classes) and place is None

    def leaf_value(i: int, k: int) -> str:
        # The probability of one class of a mean forest needs no other class.
        needed = forest.boosting or place in (None, k)
        return tree_sql(forest.trees[i], cases, "probability", k) if needed else ""

    def answer(scored: Sequence[str], share: Share) -> str:
        if voting:
            return vote(forest, scored, dialect)
        return linked(forest, scored, dialect, share)[place or 0]

    scored = scores(forest, leaf_value, arithmetic(dialect))
    repeats = bool(forest.schema.costs) if voting else bool(forest.boosting) and len(scored) > 1
    if repeats and dialect.binding:
        return _bound(dialect.binding, Namer(forest), scored, answer)
    if repeats and len(scored) > _MOST_CLASSES_REPEATED:
        raise RulecraftError(
            f"In {dialect.title} one expression would repeat every tree for each of "
            f"{len(scored):,} classes; the limit is {_MOST_CLASSES_REPEATED}. Use to_sql_query."
        )
    return answer(scored, lambda _, terms: terms)


def _bound(
    binding: Binding,
    namer: Namer,
    scored: Sequence[str],
    answer: Callable[[Sequence[str], Share], str],
) -> str:
    """The answer, inside a binding for the scores and one for each term that it shares."""
    scopes: list[tuple[str, str]] = []

    def share(what: str, terms: Sequence[str]) -> list[str]:
        name = namer.fresh(f"forest_{what}")
        slots = [{"name": name, "place": i + 1, "offset": i} for i in range(len(terms))]
        spelt = (binding.value.format(sql=t, **slot) for t, slot in zip(terms, slots, strict=True))
        scopes.append((name, listed(spelt) + BREAK))
        return [binding.reference.format(**slot) for slot in slots]

    body = answer(share("score", scored), share)
    for name, values in reversed(scopes):
        body = binding.form.format(name=name, values=values, body=body)
    return body
