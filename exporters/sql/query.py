"""Every output of a model as one SELECT, view or dbt macro."""

import re
from collections.abc import Mapping, Sequence

from attrs import evolve
from toolz import concat, isdistinct

from rulecraft.errors import RulecraftError
from rulecraft.exporters.sql import spelling
from rulecraft.exporters.sql.cases import Cases
from rulecraft.exporters.sql.dialects import Dialect, dialect_named
from rulecraft.exporters.sql.layout import BREAK, check_terms, finish, indented, listed, signature
from rulecraft.exporters.sql.names import Namer, OutputNames, check_distinct, slug
from rulecraft.exporters.sql.reading import guarded
from rulecraft.exporters.sql.spelling import TableName, quote, quote_table
from rulecraft.exporters.sql.stages import Stage, cleaned, scoring_stages
from rulecraft.model.forest import Model, require_model
from rulecraft.model.outputs import RuleId
from rulecraft.model.reasons import reason_outputs
from rulecraft.model.simplify import simplified

# No name or literal can hold a lone surrogate.
_RELATION = "\ud800"


def to_sql_query(
    model: Model,
    dialect: str,
    table: TableName,
    *,
    view: TableName | None = None,
    replace: bool = False,
    keep: Sequence[str] | None = None,
    prefix: str = "",
    reasons: int = 0,
    check_size: bool = True,
) -> str:
    """A SELECT of the prediction, probabilities and rule ids of each row of a table.

    `view` makes it a CREATE VIEW, which with `replace` takes the place of one of that name. The
    table's columns follow the outputs: all of them, or those in `keep`. `prefix` goes before the
    name of each output. `reasons` adds that many columns of them, NULL where a row has fewer.
    """
    spoken = dialect_named(dialect)
    if replace and view is None:
        raise RulecraftError("replace goes with the name of a view. Give one, or leave it out.")
    if view is not None and spoken.most_view_columns:
        spoken = evolve(spoken, most_columns=spoken.most_view_columns)
    text = _query(
        model,
        spoken,
        quote_table(table, spoken),
        spelling.table_parts(table)[-1],
        keep,
        prefix,
        reasons,
        check_size,
    )
    if view is not None:
        create = spoken.replace_view if replace else "CREATE VIEW {0}"
        text = f"{create.format(quote_table(view, spoken))} AS{BREAK}{text}"
    return finish(text, spoken, check_size, is_view=view is not None)


def to_dbt(
    model: Model,
    dialect: str,
    *,
    name: str | None = None,
    keep: Sequence[str] | None = None,
    prefix: str = "",
    reasons: int = 0,
    check_size: bool = True,
) -> str:
    """`to_sql_query` as a dbt macro, to call as in `{{ predict_status(ref('loans')) }}`."""
    spoken = dialect_named(dialect)
    text = finish(
        _query(model, spoken, _RELATION, "", keep, prefix, reasons, check_size), spoken, check_size
    )
    if name is None:
        target = slug(model.schema.target or "").encode("ascii", "ignore").decode().lower()
        name = f"predict_{target}".rstrip("_")
    if not (isinstance(name, str) and name.isascii() and name.isidentifier()):
        raise RulecraftError(f"A macro's name is made of letters, digits and _, not {name!r}.")
    # Jinja would run what follows a brace, and turn a carriage return into a line feed.
    text = re.sub("[{\r]", lambda found: f"{{{{ '\\x{ord(found[0]):02x}' }}}}", text)
    body = text.replace(_RELATION, "{{ relation }}")
    return f"{{% macro {name}(relation) %}}\n{body}\n{{% endmacro %}}\n"


def _query(
    model: Model,
    dialect: Dialect,
    source: str,
    table: str,
    keep: Sequence[str] | None,
    prefix: str,
    reasons: int,
    check_size: bool,
) -> str:
    require_model(model)
    kept = None if keep is None else _kept(keep, dialect)
    namer = Namer(model, keep or (), prefix)
    # Simplifying would change the fingerprint, and the paths that reasons are read from.
    comment, texts = signature(model), reason_outputs(model, reasons)
    names = OutputNames.of(model, namer, len(texts))
    model = simplified(model, RuleId())
    check_distinct(model, dialect)
    cases, cleaning = cleaned(Cases.of(model, dialect), namer)
    stages = [*cleaning, *scoring_stages(model, cases, names, namer, texts)]
    if check_size:
        _check_width(stages, len(model.schema.columns if kept is None else kept), dialect)
        for sql in concat(stage.values() for _, stage in stages):
            check_terms(sql, dialect)
    # One filter serves every output, and no engine skips it as it may skip an unused column.
    where = (
        f"{BREAK}WHERE {guarded(dialect.booleans[True], cases.refusals)}" if cases.refusals else ""
    )
    titles, parts = Namer(model, [table]), []
    for i, (title, stage) in enumerate(stages[:-1]):
        narrows = kept is not None and i == len(cleaning)
        carried = (kept or []) if narrows else [dialect.everything.format(source)]
        select = _select([*_aliased(stage, dialect), *carried], source) + where
        source, where = titles.fresh(title), ""
        fence = BREAK + dialect.fence if dialect.fence else ""
        parts.append(f"{source} AS ({indented(select + fence)}{BREAK})")
    opening = comment + BREAK + (f"WITH {f',{BREAK}'.join(parts)}{BREAK}" if parts else "")
    return opening + _select(_last_items(stages, names, kept, source, dialect), source) + where


def _kept(keep: Sequence[str], dialect: Dialect) -> list[str]:
    if isinstance(keep, str):
        raise RulecraftError(f"keep takes a list of columns, such as [{keep!r}].")
    quoted = [quote(name, dialect) for name in keep]
    if not isdistinct(quoted):
        raise RulecraftError("keep names a column twice. List each once.")
    return quoted


def _check_width(stages: Sequence[Stage], carried: int, dialect: Dialect) -> None:
    width, limit = carried + sum(len(stage) for _, stage in stages), dialect.most_columns
    if limit and width > limit:
        raise RulecraftError(
            f"The query needs {width:,} columns, with one for each tree, and the limit for "
            f"{dialect.title} is {limit:,}. Use to_sql for a bare expression, which needs none."
        )


def _aliased(stage: Mapping[str, str], dialect: Dialect) -> list[str]:
    return [f"{sql} AS {quote(name, dialect)}" for name, sql in stage.items()]


def _last_items(
    stages: Sequence[Stage],
    names: OutputNames,
    kept: Sequence[str] | None,
    source: str,
    dialect: Dialect,
) -> list[str]:
    earlier = list(concat(stage for _, stage in stages[:-1]))
    items, outputs = _aliased(stages[-1][1], dialect), set(names.all)
    if kept is not None:
        made = dict(zip(stages[-1][1], items, strict=True))
        return [*(made.get(name) or quote(name, dialect) for name in names.all), *kept]
    working = [quote(name, dialect) for name in earlier if name not in outputs]
    if working and dialect.all_except:
        return [*items, dialect.all_except.format(", ".join(working))]
    return [*items, dialect.everything.format(source)]


def _select(items: Sequence[str], source: str) -> str:
    # New columns come first: if the table has one of the same name, some engines read the first.
    return f"SELECT{listed(items)}{BREAK}FROM {source}"
