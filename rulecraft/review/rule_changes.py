"""The rules that differ between two trees or two scorecards."""

from collections.abc import Hashable, Iterator, Sequence

from toolz import groupby

from rulecraft.model.forest import Model
from rulecraft.model.paths import Rule, paths
from rulecraft.model.points import describe_score, points_format
from rulecraft.model.scorecard import CardRule, Scorecard
from rulecraft.model.text import plural, show_value
from rulecraft.model.tree import Tree
from rulecraft.review.wording import describe_extras, describe_rule
from rulecraft.support.listings import Cell, Listing

_RULE_COLUMNS = ("change", "old_rule", "new_rule", "old", "new", "conditions", "also_takes")


def tree_changes(old: Tree, new: Tree) -> Listing:
    before, after = _by_meaning(old), _by_meaning(new)

    def changes() -> Iterator[tuple[Cell, ...]]:
        for meaning, was in before.items():
            if meaning not in after:
                yield "removed", was.id, None, _answer(old, was), None, *_words(old, was)
        for meaning, now in after.items():
            if (same := before.get(meaning)) is None:
                yield "added", None, now.id, None, _answer(new, now), *_words(new, now)
            elif kind := _kind_of_change(old, same, new, now):
                answers = _answer(old, same), _answer(new, now)
                yield kind, same.id, now.id, *answers, *_words(new, now)

    return _listed(old, new, tuple(changes()), len(after))


def card_changes(old: Scorecard, new: Scorecard) -> Listing:
    def by_meaning(card: Scorecard) -> dict[Hashable, CardRule]:
        """Two rules with the same conditions are told apart by their order."""
        alike = groupby(lambda rule: frozenset(rule.conditions), card.rules).items()
        return {(meaning, i): rule for meaning, rules in alike for i, rule in enumerate(rules)}

    def points(card: Scorecard, numbers: Sequence[float]) -> str:
        shown = ", ".join(format(number, points_format(card)) for number in numbers)
        return (
            shown
            if describe_score(old) == describe_score(new)
            else f"{shown} ({describe_score(card)})"
        )

    def changes() -> Iterator[tuple[Cell, ...]]:
        alike = (describe_score(old), old.classes) == (describe_score(new), new.classes)
        if not alike or old.combination.base != new.combination.base:
            yield "start", None, None, *(points(c, c.combination.base) for c in (old, new)), "", ""
        for meaning, was in before.items():
            if meaning not in after:
                yield "removed", was.id, None, points(old, was.points), None, *_words(old, was)
        for meaning, now in after.items():
            if (same := before.get(meaning)) is None:
                yield "added", None, now.id, None, points(new, now.points), *_words(new, now)
            elif (moved := not alike or same.points != now.points) or same.id != now.id:
                both = points(old, same.points), points(new, now.points)
                yield "points" if moved else "id", same.id, now.id, *both, *_words(new, now)

    before, after = by_meaning(old), by_meaning(new)
    return _listed(old, new, tuple(changes()), len(after))


def _listed(old: Model, new: Model, rows: tuple[tuple[Cell, ...], ...], n_rules: int) -> Listing:
    """The changed rules, after any change in how the label is chosen."""
    same = n_rules - sum(row[2] is not None for row in rows)
    settings = {
        "cutoff": [
            None if s.cutoff is None else f"{show_value(s.positive)} > {show_value(s.cutoff)}"
            for s in (old.schema, new.schema)
        ],
        # A tree's costs show in its rules' labels.
        "costs": [str(m.schema.costs) if isinstance(m, Scorecard) else None for m in (old, new)],
    }
    changed = (
        (name, None, None, *both, "", "") for name, both in settings.items() if both[0] != both[1]
    )
    rows = (*changed, *rows)
    note = f"Unchanged: {plural(same, 'rule')}." if rows else "The rules are the same."
    return Listing(_RULE_COLUMNS, rows, notes=(note,))


def _by_meaning(tree: Tree) -> dict[Hashable, Rule]:
    """The rules that some row can reach, keyed by the rows that do."""
    return {frozenset(rule.conditions): rule for rule in paths(tree) if rule.conditions is not None}


def _kind_of_change(old: Tree, was: Rule, new: Tree, now: Rule) -> str | None:
    if was.prediction != now.prediction:
        return "prediction"
    if (old.classes, was.leaf.value) != (new.classes, now.leaf.value):
        return "probability"
    return "id" if was.id != now.id else None


def _answer(tree: Tree, rule: Rule) -> str:
    label = rule.prediction
    words = tree.show_answer(rule.leaf)
    return f"{words} {rule.leaf.value[tree.classes.index(label)]:.1%}" if tree.classes else words


def _words(model: Model, rule: Rule | CardRule) -> tuple[str, str]:
    return describe_rule(rule, model.schema), describe_extras(rule, model.schema)
