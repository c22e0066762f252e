"""A tree or a scorecard's rule as a CASE expression, and an answer as a lookup by rule id."""

from collections.abc import Mapping, Sequence
from math import isqrt
from typing import Any

from attrs import evolve, frozen
from toolz import concat, frequencies, partition_all, partitionby

from rulecraft.errors import RulecraftError
from rulecraft.exporters.lowering import Branches, Membership, Test, lower, lower_rule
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
_MOST_WHENS = 256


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
    def of(model: Model, dialect: Dialect) -> Cases:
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
        # Lists nest a level deeper and repeat each category, which a limit might not allow.
        is_roomy = not (self.dialect.most_nesting or self.dialect.most_bytes)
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
                for test, then in (_in_lists(at.cases) if is_roomy else at.cases)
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


def _in_lists(cases: Sequence[tuple[Test, Branches]]) -> Sequence[tuple[Test, Branches]]:
    """A long run of categories in turn, as a few lists: an engine finds a value in one at once."""
    if len(cases) <= _MOST_WHENS:
        return cases

    def column_listed(case: tuple[Test, Branches]) -> str | None:
        is_list = isinstance(test := case[0], Membership) and not (test.negated or test.if_missing)
        return test.column.name if is_list else None

    def joined(part: Sequence[Any]) -> tuple[Test, Branches]:
        *others, (test, last) = part
        members = tuple(concat(each.members for each, _ in part))
        return evolve(test, members=members), last._replace(cases=[*others, *last.cases])

    found: list[tuple[Test, Branches]] = []
    for run in partitionby(column_listed, cases):
        is_long = column_listed(run[0]) is not None and len(run) > _LOOKUP_WIDTH
        found += map(joined, partition_all(isqrt(len(run)), run)) if is_long else run
    return found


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
