"""A model's outputs. Each says what a leaf answers, and how a forest works its answer out."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import ClassVar, Literal

from attrs import frozen

from rulecraft.errors import RulecraftError, check_choice
from rulecraft.model.arithmetic import Arithmetic
from rulecraft.model.combination import label_of
from rulecraft.model.forest import Forest, Model, require_model
from rulecraft.model.nodes import Leaf
from rulecraft.model.schema import Label, Schema
from rulecraft.model.scorecard import Scorecard
from rulecraft.model.stats import Stats
from rulecraft.model.text import describe_support, show_value
from rulecraft.model.tree import Tree
from rulecraft.support.options import as_typed, on_command_line

type OutputName = Literal["prediction", "probability", "rule_id"]
type Answer = Label | tuple[Label, ...]


@frozen
class Output(ABC):
    """Some outputs have a part for each class or each tree. `place` picks one; None is them all."""

    place: int | None = None

    name: ClassVar[OutputName]

    @abstractmethod
    def answer(self, tree: Tree, leaf: Leaf, rule: int) -> Answer:
        """What a tree answers for the rows of this leaf."""

    @abstractmethod
    def title(self, model: Model) -> str: ...

    def subject(self, model: Model) -> Label | None:
        """What tells this part from the output's others, as in a column's name."""
        return self.place

    def support(self, stats: Stats, schema: Schema, answer: Answer) -> str:
        """The training rows behind an answer, in words."""
        return describe_support(stats, schema)


@frozen
class Computed(Output):
    """An output that a forest computes from its scores, and so from every part of its leaves."""

    @abstractmethod
    def of_scores[T](self, model: Model, scores: Sequence[T], using: Arithmetic[T]) -> Sequence[T]:
        """The parts of the answer that `place` asks for."""


@frozen
class Prediction(Computed):
    """The label or the number."""

    name = "prediction"

    def answer(self, tree: Tree, leaf: Leaf, rule: int) -> Answer:
        return tree.prediction(leaf)

    def of_scores[T](self, model: Model, scores: Sequence[T], using: Arithmetic[T]) -> Sequence[T]:
        if not model.classes:
            return model.combination.values(scores, using)
        return [label_of(model.combination, model.schema, scores, using)]

    def title(self, model: Model) -> str:
        return "the prediction"

    def support(self, stats: Stats, schema: Schema, answer: Answer) -> str:
        return describe_support(stats, schema, answer)


@frozen
class Probability(Computed):
    """A leaf's `value`. In one of a forest's regression trees, that is a number to add up."""

    name = "probability"

    def answer(self, tree: Tree, leaf: Leaf, rule: int) -> Answer:
        return leaf.value if self.place is None else leaf.value[self.place]

    def of_scores[T](self, model: Model, scores: Sequence[T], using: Arithmetic[T]) -> Sequence[T]:
        values = model.combination.values(scores, using)
        return values if self.place is None else [values[self.place]]

    def title(self, model: Model) -> str:
        return f"the probability of {show_value(self.subject(model))}"

    def subject(self, model: Model) -> Label | None:
        return None if self.place is None else model.classes[self.place]

    def support(self, stats: Stats, schema: Schema, answer: Answer) -> str:
        label = schema.classes[self.place] if schema.classes and self.place is not None else None
        return describe_support(stats, schema, label)


@frozen
class RuleId(Output):
    """The id of the rule that decides. A forest has one in each tree."""

    name = "rule_id"

    def answer(self, tree: Tree, leaf: Leaf, rule: int) -> Answer:
        return rule

    def title(self, model: Model) -> str:
        return "the rule id" if self.place is None else f"the rule id in tree {self.place}"


OUTPUTS: dict[str, Output] = {each.name: each for each in (Prediction(), Probability(), RuleId())}


def outputs_of(model: Model) -> tuple[Output, ...]:
    """Each single value that the model gives a row, in the order of a scored table's columns."""
    trees = range(len(model.trees)) if isinstance(model, Forest) else [None]
    ids = () if isinstance(model, Scorecard) else map(RuleId, trees)
    return Prediction(), *map(Probability, range(len(model.classes))), *ids


def require_rule_ids(model: Model) -> None:
    if isinstance(model, Scorecard):
        raise RulecraftError(
            "A row can meet many of a scorecard's rules, so it has no rule id. "
            "Use reasons for each row's main rules, or explain for all that one row meets."
        )


def output_named(model: Model, name: str, label: Label | None) -> Output:
    """The output that a user asks an exporter for. A probability needs the label of its class."""
    require_model(model)
    option = "answer" if on_command_line.get() else "output"
    check_choice(option, name, OUTPUTS)
    if name == RuleId.name:
        require_rule_ids(model)
    if name != Probability.name:
        if label is not None:
            wanted = as_typed(option, Probability.name)
            raise RulecraftError(f"{as_typed('label')} goes only with {wanted}.")
        return OUTPUTS[name]
    if not model.classes:
        raise RulecraftError("This model predicts numbers, so it has no probabilities.")
    if label is None:
        example = as_typed("label", model.classes[-1])
        raise RulecraftError(f"Name the probability's class, as in {example}.")
    check_choice("label", label, model.classes)
    return Probability(model.classes.index(label))


def exactly(answer: Answer) -> Hashable:
    """A key that tells answers apart. Zero and minus zero are equal, but not the same answer."""
    return answer if (all(answer) if isinstance(answer, tuple) else answer) else (repr(answer),)
