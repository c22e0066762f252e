"""The commands that turn a model into other forms and back: export and convert."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from toolz import concat, unique
from typer import Argument, Option

import rulecraft as rc
from rulecraft.cli.common import (
    ModelPath,
    OutputPath,
    emit,
    file_options,
    flag,
    optional_table,
    say,
)
from rulecraft.errors import RulecraftError, check_choice

if TYPE_CHECKING:
    from rulecraft.model.forest import Model

_QUERY = "sql with --table"
# The options that each form of export takes.
_OPTIONS = {
    "python": ("answer", "reasons"),
    "javascript": ("answer", "reasons"),
    "java": ("answer", "reasons", "name"),
    "c": ("answer", "reasons", "name"),
    "sql": ("dialect", "answer", "label", "tree"),
    _QUERY: ("dialect", "table", "view", "replace", "keep", "prefix", "reasons"),
    "sympy": ("answer", "label", "plain"),
    "latex": ("answer", "label"),
    "dot": ("tree",),
    "svg": ("tree",),
    "dbt": ("dialect", "keep", "prefix", "reasons"),
}
_LANGUAGES = ("python", "javascript", "java", "c")
_ALL_OPTIONS = tuple(unique(concat(_OPTIONS.values())))
_TARGETS = [form for form in _OPTIONS if form != _QUERY]


def export(
    model: ModelPath,
    to: Annotated[str, Option("--to", metavar="TARGET", help=f"One of {', '.join(_TARGETS)}.")],
    dialect: str | None = flag(
        "The engine that will run the SQL, such as postgres or sqlite.", "NAME"
    ),
    table: str | None = flag("Write a SELECT over this table, not a bare SQL expression.", "NAME"),
    view: str | None = flag("Make the SELECT a view of this name.", "NAME"),
    replace: Annotated[
        bool | None, Option("--replace", help="Replace a view of that name.")
    ] = None,
    keep: list[str] | None = flag(
        "A column for the SELECT to keep, not all. Can be repeated.", "COLUMN"
    ),
    prefix: str | None = flag("Put this before the names of the SELECT's outputs.", "TEXT"),
    reasons: int | None = flag("Also give each row's main reasons, up to this many.", "N"),
    answer: list[str] | None = flag(
        "`prediction`, `probability` or `rule_id`. An expression gives one, by default the first. "
        "Code gives all, or only those named: repeat the flag for several.",
        "KIND",
    ),
    name: str | None = flag(
        "The Java class, with any package: by default the output file's name. "
        "In C, the prefix of its names: by default `rules`.",
        "NAME",
    ),
    label: str | None = flag("The class, for `--answer probability`.", "CLASS"),
    plain: Annotated[
        bool | None, Option("--plain", help="Only sympy's own classes, and no missing values.")
    ] = None,
    tree: int | None = flag("A forest's tree, from 0: to draw, or for its rule id in SQL.", "N"),
    output: OutputPath = None,
) -> None:
    """Write a model as Python, JavaScript, Java, C, SQL, a dbt macro, sympy, LaTeX or a picture.

    For example: `rulecraft export m.json --to sql --dialect postgres --table loans`
    """
    own = locals()
    check_choice("target", to, _TARGETS)
    form = _QUERY if to == "sql" and table is not None else to
    given: dict[str, Any] = {key: own[key] for key in _ALL_OPTIONS if own[key] is not None}
    _check_options(form, given)
    loaded = rc.load(model)
    if answer is not None and form in _LANGUAGES:
        given["outputs"] = given.pop("answer")
    elif answer is not None:
        given["output"], *others = given.pop("answer")
        if others:
            raise RulecraftError(f"--to {form} gives one --answer. Export again for another.")
    if form == "java" and output is not None and output.suffix == ".java":
        given["name"] = _class_name(name, output)
    if loaded.classes and label is not None:
        from rulecraft.cli.typed import typed_class

        given["label"] = typed_class(label, loaded.schema)
    emit(_exported(loaded, form, given), output)


def _class_name(name: str | None, file: Path) -> str:
    """javac takes a public class only from a file of the same name."""
    if name is not None and (own := name.rpartition(".")[2]) != file.stem:
        raise RulecraftError(f"Java needs the class {name!r} in a file named {own}.java.")
    return name or file.stem


def _check_options(form: str, given: dict[str, Any]) -> None:
    for name in given:
        if name not in _OPTIONS[form]:
            forms = ", ".join(each for each in _OPTIONS if name in _OPTIONS[each])
            raise RulecraftError(f"--{name} does not go with --to {form}. It is for: {forms}.")
    if "dialect" in _OPTIONS[form] and "dialect" not in given:
        from rulecraft.exporters.sql.dialects import DIALECTS

        # No default: SQL that is exact on one engine can run and be wrong on another.
        raise RulecraftError(f"Name the engine with --dialect: {', '.join(DIALECTS)}.")


def _exported(model: Model, form: str, options: dict[str, Any]) -> str:
    if form == "sympy":
        from rulecraft.exporters.sympy.source import sympy_source

        return sympy_source(model, **options)
    exporter = rc.to_sql_query if form == _QUERY else getattr(rc, f"to_{form}")
    return str(exporter(model, **options))


def convert(
    file: Annotated[
        Path,
        Argument(metavar="FILE", help="A LightGBM text model, or an XGBoost JSON or UBJSON model."),
    ],
    output: OutputPath = None,
    feature: list[str] | None = flag(
        "An input column's name, in place of the saved one. Give one for each, in order.", "NAME"
    ),
    target: str | None = flag("The name of the column that it predicts.", "NAME"),
    data: str | None = flag("A sample of its input, to take types from and to check on.", "DATA"),
) -> None:
    """Turn a LightGBM or XGBoost model file into a rulecraft model that gives the same answers.

    Neither library is needed, and pickles are never opened. Without -o, the model is printed.
    A number given as --missing is the one that XGBoost was told to take for a gap.
    """
    from rulecraft.model.schema import Column
    from rulecraft.model.spellings import missing_numbers
    from rulecraft.model.storage import save, to_json

    texts = file_options().get("missing", ())
    codes = missing_numbers(Column("", "number", missing=texts))
    if len(codes) > 1 or (data is None and len(codes) < len(texts)):
        raise RulecraftError("XGBoost takes one number for a gap. Give it as in --missing -999.")
    model = rc.from_model(
        file,
        data=optional_table(data),
        missing=codes[0] if codes else None,
        features=feature or None,
        target=target,
    )
    if output is None:
        emit(to_json(model))
    else:
        save(model, output)
        say(f"Saved {model!r} to {output}")
