"""The export command."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import rulecraft as rc
from rulecraft.cli.common import ModelPath, OutputPath, emit, protect
from rulecraft.errors import RulecraftError, check_choice, unknown

if TYPE_CHECKING:
    from rulecraft.model.forest import Model
    from rulecraft.model.schema import Label

_QUERY = "sql with --table"
# The options that each form of export takes.
_OPTIONS = {
    "python": (),
    "sql": ("dialect", "answer", "label", "tree"),
    _QUERY: ("dialect", "table", "view", "keep", "prefix"),
    "sympy": ("answer", "label"),
    "latex": ("answer", "label"),
    "dot": ("tree",),
    "svg": ("tree",),
    "dbt": ("dialect", "keep", "prefix"),
}
_TARGETS = [form for form in _OPTIONS if form != _QUERY]


def export(
    model: ModelPath,
    to: Annotated[str, Option("--to", metavar="TARGET", help=f"One of {', '.join(_TARGETS)}.")],
    dialect: Annotated[
        str | None,
        Option(
            metavar="NAME", help="The engine that will run the SQL, such as postgres or sqlite."
        ),
    ] = None,
    table: Annotated[
        str | None,
        Option(metavar="NAME", help="Write a SELECT over this table, not a bare SQL expression."),
    ] = None,
    view: Annotated[
        str | None, Option(metavar="NAME", help="Make the SELECT a view of this name.")
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A column for the SELECT to keep, not all. Can be repeated."),
    ] = None,
    prefix: Annotated[
        str | None,
        Option(metavar="TEXT", help="Put this before the names of the SELECT's outputs."),
    ] = None,
    answer: Annotated[
        str | None,
        Option(
            metavar="KIND",
            help="What an expression gives: `prediction` (default), `probability` or `rule_id`.",
        ),
    ] = None,
    label: Annotated[
        str | None, Option(metavar="CLASS", help="The class, for `--answer probability`.")
    ] = None,
    tree: Annotated[
        int | None,
        Option(metavar="N", help="A forest's tree, from 0: to draw, or for its rule id in SQL."),
    ] = None,
    output: OutputPath = None,
) -> None:
    """Write a model as Python, SQL, a dbt macro, sympy, LaTeX or a picture.

    For example: `rulecraft export m.json --to sql --dialect postgres --table loans`
    """
    check_choice("target", to, _TARGETS)
    form = _QUERY if to == "sql" and table is not None else to
    options = {"dialect": dialect, "table": table, "view": view, "keep": keep, "prefix": prefix}
    given: dict[str, Any] = {
        name: value
        for name, value in {**options, "answer": answer, "label": label, "tree": tree}.items()
        if value is not None
    }
    _check_options(form, given)
    protect(output, model)
    loaded = rc.load(model)
    if answer is not None:
        given["output"] = given.pop("answer")
    if loaded.classes and answer == "probability":
        given["label"] = _class_named(loaded, label)
    emit(_exported(loaded, form, given), output)


def _check_options(form: str, given: dict[str, Any]) -> None:
    for name in given:
        if name not in _OPTIONS[form]:
            forms = ", ".join(each for each in _OPTIONS if name in _OPTIONS[each])
            raise RulecraftError(f"--{name} does not go with --to {form}. It is for: {forms}.")
    if "dialect" in _OPTIONS[form] and "dialect" not in given:
        from rulecraft.exporters.sql import DIALECTS

        # No default: SQL that is exact on one engine can run and be wrong on another.
        raise RulecraftError(f"Name the engine with --dialect: {', '.join(DIALECTS)}.")
    if "answer" in given:
        check_choice("answer", given["answer"], ("prediction", "probability", "rule_id"))
    if "label" in given and given.get("answer") != "probability":
        raise RulecraftError("--label goes only with --answer probability.")


def _class_named(model: "Model", text: str | None) -> "Label":
    names = {str(label): label for label in model.classes}
    if text is None:
        raise RulecraftError(f"Name the class with --label, such as {str(model.classes[-1])!r}.")
    if not isinstance(model.classes[0], str):
        # A user may well type 1 for 1.0, or true for True.
        names = {name.removesuffix(".0").lower(): label for name, label in names.items()}
        text = text.removesuffix(".0").lower()
    if text not in names:
        raise unknown("label", text, names)
    return names[text]


def _exported(model: "Model", form: str, options: dict[str, Any]) -> str:
    if form == "sympy":
        from rulecraft.exporters.sympy_source import sympy_source

        return sympy_source(rc.to_sympy(model, **options))
    exporter = rc.to_sql_query if form == _QUERY else getattr(rc, f"to_{form}")
    return str(exporter(model, **options))
