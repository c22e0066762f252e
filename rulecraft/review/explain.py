"""Why one row gets its answer: its way through a tree, or the parts of its sum."""

from typing import Literal

from attrs import frozen

from rulecraft.data.conform import conform
from rulecraft.data.table import Table
from rulecraft.model.forest import Ensemble, Forest, Model, pick_tree, refuse_tree, require_model
from rulecraft.model.nodes import Split
from rulecraft.model.paths import descend, leaves_before
from rulecraft.model.questions import Groups, conditions
from rulecraft.model.schema import Label, Schema, Value
from rulecraft.model.scorecard import Scorecard
from rulecraft.model.text import describe, show_name, show_value
from rulecraft.review.breakdown import Breakdown, breakdown
from rulecraft.review.rows import locate
from rulecraft.review.wording import describe_chance


@frozen
class Step:
    """One split on the way: the row's value, the branch it took, and what sent it there."""

    column: str
    value: Value
    condition: str
    decided_by: Literal["value", "missing", "unseen"]

    def __str__(self) -> str:
        fact = f"{show_name(self.column)} is {show_value(self.value)}"
        if fact == self.condition:
            return fact
        if self.decided_by == "missing":
            return f"{fact}, and missing values go with {self.condition}"
        if self.decided_by == "unseen":
            return f"{fact}, unseen here in training, and unseen values go with {self.condition}"
        return f"{fact}, so {self.condition}"


@frozen(repr=False)
class Explanation:
    """The rule that decides a row, and the steps that lead to it."""

    prediction: Label
    rule: int
    probabilities: tuple[float, ...]
    steps: tuple[Step, ...]
    verdict: str

    def __repr__(self) -> str:
        return "\n".join([self.verdict, *(f"  {step}" for step in self.steps)])


def explain(
    model: Model, data: object, row: int | None = None, *, tree: int | None = None
) -> Explanation | Breakdown:
    """Why a row gets its answer.

    `data` is one row, as a dict or a pandas Series, or a table whose position `row` is the one to
    explain. Of a tree, only the columns on the row's way are needed. A scorecard gives the rules
    that the row meets, and a forest what each column adds, unless `tree` picks one of its trees.
    """
    require_model(model)
    if isinstance(model, Scorecard):
        refuse_tree(tree)
    if tree is None and isinstance(model, Ensemble):
        table, position = locate(data, row)
        return breakdown(
            model, [each.take([position]) for each in conform(table, model.tested_columns)]
        )
    chosen = pick_tree(model, tree, "explain")
    values = _Row(*locate(data, row), chosen.schema)
    way, leaf = descend(chosen.root, values)
    rule = chosen.rule_ids[leaves_before(way)]
    prediction, schema = chosen.prediction(leaf), chosen.schema
    answer = chosen.show_answer(leaf)
    if not isinstance(model, Forest):
        claim = f"{show_name(schema.target or 'The prediction')} is {answer}"
    else:
        claim = f"Tree {tree} {'adds' if model.combination.adds else 'says'} {answer}"
    notes = [
        chosen.show_support(leaf),
        _against_cutoff(schema, leaf.value) if leaf.label is None else "set by hand",
    ]
    support = f" ({'; '.join(filter(None, notes))})" if any(notes) else ""
    steps = tuple(_step(split, i, values[split.question.column], schema) for split, i in way)
    shares = leaf.value if schema.classes else ()
    return Explanation(prediction, rule, shares, steps, f"{claim} by rule {rule}{support}")


def _against_cutoff(schema: Schema, value: tuple[float, ...]) -> str:
    return "" if schema.cutoff is None else describe_chance(schema, value, schema.positive)


class _Row(dict[str, Value]):
    """A row whose values are read when a split asks for them."""

    def __init__(self, table: Table, position: int, schema: Schema) -> None:
        self.table, self.rows, self.schema = table, [position], schema

    def __missing__(self, name: str) -> Value:
        (series,) = conform(self.table, [self.schema.column(name)])
        self[name] = series.take(self.rows).to_list()[0]
        return self[name]


def _step(split: Split, branch: int, value: Value, schema: Schema) -> Step:
    question, column = split.question, schema.column(split.question.column)
    words = describe(conditions(question)[branch], column, missing=False)
    if value is None:
        return Step(question.column, value, words, "missing")
    if (
        isinstance(question, Groups)
        and not column.open_ended
        and value not in question.groups[branch]
    ):
        return Step(question.column, value, words, "unseen")
    return Step(question.column, value, words, "value")
