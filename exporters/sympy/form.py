"""What the two forms of an expression share: the way from a model to its tests and sums."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import sympy
from attrs import evolve

from rulecraft.exporters.lowering import Branches, Comparison, Test, lower, lower_rule
from rulecraft.exporters.sympy.lambdify import Expression
from rulecraft.model.arithmetic import Arithmetic
from rulecraft.model.conditions import Condition
from rulecraft.model.forest import Model, scores_of
from rulecraft.model.outputs import Answer, Computed, Output, Probability
from rulecraft.model.scorecard import Scorecard
from rulecraft.model.tree import Tree


class Form(ABC):
    """Spells one model in sympy."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @abstractmethod
    def constant(self, answer: Answer) -> Expression: ...

    @abstractmethod
    def test(self, test: Test) -> Expression: ...

    @abstractmethod
    def equals(self, prediction: Expression, label: Answer) -> Expression: ...

    @abstractmethod
    def piecewise(self, *pairs: tuple[Expression, Any]) -> Expression: ...

    @abstractmethod
    def rule_ids(self, *ids: Expression) -> Expression: ...

    @abstractmethod
    def arithmetic(self, output: Output) -> Arithmetic[Expression]: ...

    def output(self, output: Output) -> Expression:
        model = self.model
        if isinstance(model, Tree):
            return self._branches(lower(model, output))
        if not isinstance(output, Computed):
            return self.rule_ids(*(self._branches(lower(tree, output)) for tree in model.trees))
        using = self.arithmetic(output)
        return output.of_scores(model, scores_of(model, self._term, using), using)[0]

    def all_of(self, conditions: Sequence[Condition]) -> Expression:
        # An And keeps no order, so no test may count on the guard of the one before it.
        tests = (
            evolve(test, if_missing=each.missing) if isinstance(test, Comparison) else test
            for each in conditions
            for test in lower_rule([each], self.model.schema)
        )
        return sympy.And(*map(self.test, tests))

    def _term(self, i: int, k: int) -> Expression:
        model = self.model
        if not (isinstance(model, Scorecard) and model.rules):
            return self._branches(lower(model.trees[i], Probability(k)))
        place, score = divmod(i, len(model.combination.base))
        rule, nothing = model.rules[place], self.constant(0.0)
        points = self.constant(rule.points[score])
        return self.piecewise((points, self.all_of(rule.conditions)), (nothing, True))

    def _branches(self, branches: Branches) -> Expression:
        last = self.constant(branches.answer)
        pairs = [(self._branches(then), self.test(test)) for test, then in branches.cases]
        return self.piecewise(*pairs, (last, True)) if pairs else last
