"""The commands that prove things of a model: find, region, counterfactual, equivalent, monotone."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Exit, Option

import rulecraft as rc
from rulecraft.cli.common import ModelPath, OptionalDataPath, OutputPath, emit, flag, one_row
from rulecraft.errors import Undecided

Answer = Annotated[
    str,
    Argument(metavar="ANSWER", help="A label or, for numbers, a range such as 100..200 or ..50."),
]
Seconds = Annotated[
    float | None,
    Option(metavar="N", help="Give up with status 3 after this much search. By default 30."),
]

_FINDING = 1


def find(
    model: ModelPath,
    answer: Answer,
    where: list[str] | None = flag(
        "A trait: `Records=yes`, or a range such as `Income=..50`. Repeat a column for either of "
        "two. Nothing after = means missing.",
        "COLUMN=VALUE",
    ),
    expect: Literal["none", "some"] = flag("Which result exits with status 0.", default="none"),
    seconds: Seconds = None,
) -> None:
    """Find a row that gets an answer, or prove that none does.

    Exits with status 1 if there is such a row, so that it can guard a rule such as "nobody with
    records is approved": `rulecraft find m.json good --where Records=yes`
    """
    from rulecraft.cli.traits import typed_answer, typed_traits
    from rulecraft.reasoning.verdict import show_row

    loaded = rc.load(model)
    wanted, traits = typed_answer(answer, loaded.schema), typed_traits(where or [], loaded.schema)
    row = _decided(rc.find, loaded, wanted, where=traits, seconds=seconds)
    scope = " with these traits" * bool(where)
    emit(
        f"No row{scope} gets {answer}."
        if row is None
        else f"This row gets {answer}:{show_row(row)}"
    )
    if (row is None) != (expect == "none"):
        raise Exit(_FINDING)


def region(
    model: ModelPath,
    answer: Answer,
    dialect: str | None = flag("Write a predicate in this engine's SQL, and not words.", "NAME"),
    seconds: Seconds = None,
    output: OutputPath = None,
) -> None:
    """Describe everyone who gets an answer. Exits with status 1 if nobody does."""
    from rulecraft.cli.traits import typed_answer

    loaded = rc.load(model)
    cover = _decided(rc.region, loaded, typed_answer(answer, loaded.schema), seconds=seconds)
    emit(str(cover) if dialect is None else cover.to_sql(dialect), output)
    if not cover:
        raise Exit(_FINDING)


def counterfactual(
    model: ModelPath,
    answer: Answer,
    data: OptionalDataPath = None,
    row: int | None = flag("The row of DATA, counted from 1."),
    values: list[str] | None = flag("A value, in place of DATA.", "COLUMN=VALUE", "--value", "-v"),
    fixed: list[str] | None = flag("A column that cannot change. Can be repeated.", "COLUMN"),
    seconds: Seconds = None,
) -> None:
    """Say the least that one row must change to get an answer. Exits with 1 if nothing will do."""
    from rulecraft.cli.traits import typed_answer
    from rulecraft.review.rows import read_row

    loaded = rc.load(model)
    wanted = typed_answer(answer, loaded.schema)
    own = read_row(loaded, *one_row(loaded, data, row, values))
    try:
        changes = _decided(
            rc.counterfactual, loaded, own, wanted, fixed=fixed or (), seconds=seconds
        )
    except Undecided as undecided:
        if undecided.best:
            emit(
                f"These changes give {answer}, but less may do:{_show_changes(own, undecided.best)}"
            )
        raise
    if changes is None:
        emit(f"No change{' to the other columns' * bool(fixed)} gives {answer}.")
        raise Exit(_FINDING)
    emit(
        f"To get {answer}:{_show_changes(own, changes)}"
        if changes
        else f"It gets {answer} already."
    )


def _show_changes(row: dict[str, Any], changes: Mapping[str, Any]) -> str:
    from rulecraft.model.text import show_name, show_value

    return "".join(
        f"\n  {show_name(name)}: {show_value(row[name])} → {show_value(value)}"
        for name, value in changes.items()
    )


def equivalent(
    old: Annotated[Path, Argument(metavar="FIRST", help="A saved model.")],
    new: Annotated[Path, Argument(metavar="SECOND", help="Another.")],
    answer: Literal["prediction", "probability"] = flag("What to compare.", default="prediction"),
    seconds: Seconds = None,
) -> None:
    """Prove that two models agree on every row. Exits with status 1, and a row, if they do not."""
    _report(_decided(rc.equivalent, rc.load(old), rc.load(new), answer, seconds=seconds))


def monotone(
    model: ModelPath,
    column: Annotated[str, Argument(metavar="COLUMN", help="The column that rises.")],
    rising: Annotated[
        bool, Option("--rising/--falling", help="Which way the answer should go.")
    ] = True,
    label: str | None = flag(
        "The class whose probability to follow. By default the positive one, or the second of two.",
        "CLASS",
    ),
    seconds: Seconds = None,
) -> None:
    """Prove that the answer moves only one way as a column rises. Exits with 1 if it does not."""
    from rulecraft.cli.typed import typed_class

    loaded = rc.load(model)
    own = None if label is None else typed_class(label, loaded.schema)
    direction = 1 if rising else -1
    _report(_decided(rc.is_monotone, loaded, column, direction, label=own, seconds=seconds))


def _decided[T](
    question: Callable[..., T], *arguments: Any, seconds: float | None, **more: Any
) -> T:
    return question(*arguments, **more, **({} if seconds is None else {"seconds": seconds}))


def _report(verdict: object) -> None:
    emit(str(verdict))
    if not verdict:
        raise Exit(_FINDING)
