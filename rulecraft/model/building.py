"""Trees written by hand: `when` states each test, and `build` makes them a tree."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from math import fsum, isfinite
from numbers import Real
from sys import float_info
from typing import Any, get_args

from attrs import field, frozen
from toolz import concat, groupby, unique

from rulecraft.errors import RulecraftError, check_choice
from rulecraft.model.limits import MAX_DEPTH
from rulecraft.model.nodes import Leaf, Node, Split
from rulecraft.model.questions import Flag, Groups, IsMissing, Question, Threshold
from rulecraft.model.schema import (
    KIND_IN_WORDS,
    Bound,
    Category,
    Column,
    Kind,
    Label,
    Schema,
    Task,
    instant_at,
    microseconds,
)
from rulecraft.model.spellings import holds_text, with_spellings
from rulecraft.model.stats import no_rows
from rulecraft.model.tree import Tree


@frozen
class When:
    """A question and what follows in each branch. `kind` is that of the column, where it shows."""

    question: Question
    branches: tuple[When | Label, ...] = field(repr=False)
    kind: Kind | None = field(repr=False)
    depth: int = field(init=False, repr=False)

    @depth.default
    def _measure(self) -> int:
        depth = 1 + max(each.depth if isinstance(each, When) else 0 for each in self.branches)
        if depth > MAX_DEPTH:
            raise RulecraftError(f"A tree is at most {MAX_DEPTH} deep, and this one is deeper.")
        return depth


def when(
    column: str,
    *,
    at_most: float | date | None = None,
    among: Iterable[Category | None] | Category | None = None,
    then: When | Label,
    otherwise: When | Label,
    missing: When | Label | None = None,
) -> When:
    """A test of one column, for `build`. Each branch is an answer, or another `when`.

    The test is `at_most` a number, date or time; or `among` some categories, where None stands for
    a missing value; or, with neither, that a boolean column is true. Missing values go `otherwise`,
    unless `missing` gives them an answer or a `when`, or is the word "then".
    """
    if not isinstance(column, str):
        raise RulecraftError(f"when takes a column's name first, not {column!r:.80}.")
    if at_most is not None and among is not None:
        raise RulecraftError(f"The test of {column!r} has both at_most and among. Nest two whens.")
    passed, failed = _branch(column, "then", then), _branch(column, "otherwise", otherwise)
    values = [True] if among is None else _listed(column, among)
    if missing is None:
        gaps = passed if None in values else failed
    elif None in values:
        raise RulecraftError(f"The test of {column!r} has None in among and missing=. Drop one.")
    else:
        gaps = _branch(column, "missing", missing)
        if gaps in ("then", "otherwise") and gaps not in (passed, failed):
            gaps = passed if gaps == "then" else failed
    gaps_pass = _is_same(gaps, passed) and not _is_same(gaps, failed)
    if at_most is None:
        test = _among(
            column, [each for each in values if each is not None], passed, failed, gaps_pass
        )
    else:
        bound, kind = _bound(column, at_most)
        test = When(Threshold(column, bound, int(not gaps_pass)), (passed, failed), kind)
    if _is_same(gaps, passed) or _is_same(gaps, failed):
        return test
    return When(IsMissing(column), (test, gaps), None)


def build(
    root: When | Label,
    target: str | None = None,
    *,
    task: Task | None = None,
    columns: Iterable[Column] = (),
) -> Tree:
    """The tree that a `when` states. It has no training counts until `refit` gives it some.

    The answers are classes, or numbers if any is a float; `task` overrules that. Each column's kind
    and categories follow from its tests, unless it is among `columns`.

    >>> print(build(when("total", at_most=80, then="ship", otherwise="hold"), target="action"))
    action
    ├─ total <= 80 → ship  (rule 1)
    └─ total > 80 or missing → hold  (rule 2)
    """
    check_choice("task", task, (*get_args(Task), None))
    root = _branch(target or "the tree", "root", root)
    tests = list(_tests(root, set()))
    ends = concat(each.branches for each in tests) if tests else [root]
    classes = _classes([each for each in ends if not isinstance(each, When)], task)
    declared = Schema(columns)
    by_column = groupby(lambda each: each.question.column, tests)
    inferred = (
        _column(name, own) for name, own in by_column.items() if name not in declared.by_name
    )
    no_counts, made = no_rows(len(classes)), dict[int, Node]()

    def node(branch: When | Label) -> Node:
        if not isinstance(branch, When):
            return Leaf(no_counts, tuple(float(branch == c) for c in classes) or (float(branch),))
        if id(branch) not in made:
            children = tuple([node(each) for each in branch.branches])
            value = tuple(
                fsum(part / 2 for part in pair)
                for pair in zip(*(c.value for c in children), strict=True)
            )
            made[id(branch)] = Split(branch.question, children, no_counts, value)
        return made[id(branch)]

    return Tree(node(root), Schema([*declared.columns, *inferred], target, classes))


def _plain(value: Any) -> Any:
    """A numpy scalar, an enum's member or a Decimal as the Python value that it stands for."""
    value = value.value if isinstance(value, Enum) else value
    if type(value).__module__ == "numpy" and not getattr(value, "ndim", 0):
        is_instant = value.dtype.kind == "M" and value.dtype.name != "datetime64[D]"
        return (value.astype("datetime64[us]") if is_instant else value).item()
    return (
        float(value) if isinstance(value, Decimal | Real) and not isinstance(value, int) else value
    )


def _branch(column: str, role: str, given: object) -> When | Label:
    branch = _plain(given)
    if isinstance(branch, When | str | int) or (isinstance(branch, float) and isfinite(branch)):
        return branch
    raise RulecraftError(
        f"For {column!r}, {role} is {given!r:.80}. "
        "It must be text, a finite number, a boolean or a `when`."
    )


def _is_same(first: When | Label, second: When | Label) -> bool:
    return first is second or (
        isinstance(first, bool) == isinstance(second, bool) and first == second
    )


def _bound(column: str, given: object) -> tuple[Bound, Kind]:
    match _plain(given):
        case datetime() as instant:
            kind: Kind = "zoned" if instant.tzinfo else "timestamp"
            return instant_at(microseconds(instant), kind), kind
        case date() as day:
            return day, "date"
        case int() | float() as number if (
            not isinstance(number, bool) and abs(number) <= float_info.max
        ):
            return float(number), "number"
    raise RulecraftError(
        f"The test of {column!r} has at_most={given!r:.80}. "
        "Give a finite number, a datetime.date or a datetime.datetime."
    )


def _listed(column: str, among: object) -> list[Any]:
    several = isinstance(among, Iterable) and not isinstance(among, str | bytes)
    values = list(map(_plain, among if several else [among]))  # type: ignore[call-overload]
    kinds = {type(each) for each in values if each is not None}
    if not values or not (kinds <= {int, float} or kinds in ({str}, {bool})):
        raise RulecraftError(
            f"The test of {column!r} has among={among!r:.80}. "
            "List one or more categories: all text, all numbers or all booleans."
        )
    return [float(each) if each is not None and len(kinds) > 1 else each for each in values]


def _among(
    column: str,
    values: Sequence[Category],
    passed: When | Label,
    failed: When | Label,
    gaps_pass: bool,
) -> When:
    if not values:
        return When(IsMissing(column), (failed, passed), None)
    if not isinstance(values[0], bool):
        groups = tuple(sorted(set(values))), ()
        return When(Groups(column, groups, int(not gaps_pass), 1), (passed, failed), "category")
    if len(set(values)) > 1:
        raise RulecraftError(f"The test of {column!r} lists both True and False. Keep one.")
    branches = (failed, passed) if values[0] else (passed, failed)
    return When(Flag(column, int(gaps_pass == values[0])), branches, "boolean")


def _tests(branch: When | Label, met: set[int]) -> Iterator[When]:
    """Each test once, though it may stand in many places."""
    if isinstance(branch, When) and id(branch) not in met:
        met.add(id(branch))
        yield branch
        for each in branch.branches:
            yield from _tests(each, met)


def _classes(answers: Sequence[Label], task: Task | None) -> tuple[Label, ...]:
    examples = {type(each): each for each in answers}
    are_numbers = examples.keys() <= {int, float}
    if task == "regression" and not are_numbers:
        odd = next(each for each in answers if type(each) not in (int, float))
        raise RulecraftError(f"With task='regression' each answer is a number, not {odd!r:.80}.")
    if len(examples) > 1 and not are_numbers:
        shown = " and ".join(f"{each!r:.40}" for each in examples.values())
        raise RulecraftError(f"The answers mix types, as in {shown}. Make them all of one.")
    if task == "regression" or (task is None and float in examples):
        return ()
    return tuple(sorted({float(each) if float in examples else each for each in answers}))


def _column(name: str, tests: Sequence[When]) -> Column:
    """No training says whether the column has gaps, so every rule says where they go."""
    if not (kinds := list(unique(each.kind for each in tests if each.kind))):
        raise RulecraftError(
            f"Column {name!r} is tested only for missing values, so its kind is unknown. Give it, "
            f"as in columns=[Column({name!r}, 'number')] or, for text, 'category'."
        )
    questions = (each.question for each in tests)
    listed = list(concat(each.groups[0] for each in questions if isinstance(each, Groups)))
    if kinds[1:] or len(set(map(type, listed))) > 1:
        ways = " and as ".join(KIND_IN_WORDS[kind] for kind in kinds)
        what = ways if kinds[1:] else "categories of two types"
        raise RulecraftError(f"Column {name!r} is tested as {what}. Test it in one way.")
    column = Column(name, kinds[0], sorted(set(listed)), has_missing=True, open_ended=bool(listed))
    return with_spellings(column) if holds_text(column) else column
