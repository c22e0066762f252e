"""A tree or a scorecard's rule as a CASE expression, and an answer as a lookup by rule id."""

from collections.abc import Mapping, Sequence

from attrs import frozen
from toolz import frequencies, partition_all

from rulecraft.errors import RulecraftError
from rulecraft.exporters.lowering import Branches, lower, lower_rule
from rulecraft.exporters.sql.dialects import Dialect
from rulecraft.exporters.sql.layout import BREAK, STEP
from rulecraft.exporters.sql.reading import reading
from rulecraft.exporters.sql.spelling import Subject, literal, quote
from rulecraft.model.conditions import Condition
from rulecraft.model.forest import Ensemble, Forest, Model
from rulecraft.model.outputs import Answer, Output
from rulecraft.model.schema import Schema
from rulecraft.model.scorecard import Scorecard
from rulecraft.model.tree import Tree

# Nesting up to here may be spent on saving guards. Every engine allows it, inside a query too.
_SPARE_NESTING = 8
# Nobody reads a larger forest, and indentation would be half of its text.
_MOST_LEAVES_LAID_OUT = 1_000
# A CASE tries its WHENs in turn, so a long lookup goes through ranges of this many.
_LOOKUP_WIDTH = 32


@frozen
class Cases:
    """Writes the trees of one model. `subjects` has each tested column, by name.

    `refusals` are the WHEN clauses that must come before any test.
    """

    dialect: Dialect
    subjects: Mapping[str, Subject]
    refusals: Sequence[str]
    in_forest: bool
    compact: bool

    @staticmethod
    def of(model: Model, dialect: Dialect) -> "Cases":
        readings = {column.name: reading(column, dialect) for column in model.tested_columns}
        subjects = {name: each.subject for name, each in readings.items()}
        refusals = [each.refusal for each in readings.values() if each.refusal]
        compact = isinstance(model, Forest) and model.n_leaves > _MOST_LEAVES_LAID_OUT
        return Cases(dialect, subjects, refusals, isinstance(model, Ensemble), compact)

    def route(self, tree: Tree, output: Output, first: Sequence[str] = ()) -> str:
        """One output of a tree, after any WHEN clauses that go `first`.

        Outside a forest, comments give the rows behind each answer.
        """
        branches = lower(tree, output, _SPARE_NESTING)
        self._check_nesting(branches.nesting + self.in_forest)

        def ending(end: Branches) -> str:
            note = "" if self.in_forest else end.support
            # Unlike --, this form of comment survives tools that join lines.
            return self.spelt(end.answer) + (note and f"  /* {note} */")

        def case(at: Branches, line: str, first: Sequence[str] = ()) -> str:
            if not at.cases:
                return ending(at)
            inner = line if self.compact else line + STEP
            whens = [inner + clause for clause in first] + [
                f"{inner}WHEN {self.subjects[test.column.name].test(test)} THEN {case(then, inner)}"
                for test, then in at.cases
            ]
            return f"CASE{''.join(whens)}{inner}ELSE {ending(at)}{line}END"

        if not branches.cases:
            return self.spelt(branches.answer)
        return case(branches, " " if self.compact else BREAK, first)

    def all_of(self, conditions: Sequence[Condition], schema: Schema) -> str:
        """SQL that is true for the rows that meet the conditions."""
        tests = [self.subjects[t.column.name].test(t) for t in lower_rule(conditions, schema)]
        return " AND ".join(f"({t})" if tests[1:] and " OR " in t else t for t in tests)

    def points(self, card: Scorecard, term: int) -> str:
        """What one of `card.trees` adds to its score."""
        place, k = divmod(term, len(card.combination.base))
        if not card.rules:
            return self.spelt(0.0)
        rule = card.rules[place]
        test, points = self.all_of(rule.conditions, card.schema), self.spelt(rule.points[k])
        return f"CASE WHEN {test} THEN {points} ELSE {self.spelt(0.0)} END  /* rule {rule.id} */"

    def spelt(self, answer: Answer) -> str:
        assert not isinstance(answer, tuple)
        return literal(answer, self.dialect)

    def _check_nesting(self, nesting: int) -> None:
        limit = self.dialect.most_nesting
        if not limit:
            return
        nesting += any(each.sql.startswith("CASE") for each in self.subjects.values())
        if nesting > limit:
            raise RulecraftError(
                f"{self.dialect.title} nests CASE {limit} deep at most, and this model needs "
                f"{nesting}. A tree of fewer than {2**limit:,} leaves always fits."
            )

    def look_up(self, tree: Tree, output: Output, column: str) -> str:
        """One output of a tree, given the column that holds its rule ids."""
        pairs, rule = zip(tree.leaves, tree.rule_ids, strict=True), quote(column, self.dialect)
        answers = {i: self.spelt(output.answer(tree, leaf, i)) for leaf, i in pairs}
        ids, first = sorted(answers), next(iter(answers.values()))
        if len(set(answers.values())) == 1:
            return first
        dense = ids[0] > 0 and 2 < ids[-1] <= min(2 * len(ids), self.dialect.most_picked)
        if self.dialect.pick and dense:
            return self.dialect.pick([answers.get(i, first) for i in range(1, ids[-1] + 1)], rule)
        return _search(rule, ids, answers)


def _search(rule: str, ids: Sequence[int], answers: Mapping[int, str]) -> str:
    counts = frequencies(answers[i] for i in ids)
    usual = str(max(counts, key=counts.__getitem__))
    if len(counts) == 1:
        return usual
    if len(ids) - counts[usual] <= _LOOKUP_WIDTH:
        whens = (f"WHEN {i} THEN {answers[i]}" for i in ids if answers[i] != usual)
        return f"CASE {rule} {' '.join(whens)} ELSE {usual} END"
    *ranges, last = partition_all(max(_LOOKUP_WIDTH, len(ids) // _LOOKUP_WIDTH + 1), ids)
    whens = (f"WHEN {rule} <= {part[-1]} THEN {_search(rule, part, answers)}" for part in ranges)
    return f"CASE {' '.join(whens)} ELSE {_search(rule, last, answers)} END"
