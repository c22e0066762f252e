"""Every output of a model as one SELECT, view or dbt macro."""

import re
from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve
from toolz import concat, isdistinct

from rulecraft.errors import RulecraftError
from rulecraft.exporters.sql.cases import Cases
from rulecraft.exporters.sql.dialects import Dialect, dialect_named
from rulecraft.exporters.sql.expression import leaf_answer, tree_sql
from rulecraft.exporters.sql.layout import BREAK, finish, indented, listed
from rulecraft.exporters.sql.names import Namer, OutputNames, check_distinct, slug
from rulecraft.exporters.sql.spelling import (
    Subject,
    TableName,
    as_double,
    quote,
    quote_table,
    table_parts,
)
from rulecraft.exporters.sql.sums import arithmetic, linked, vote
from rulecraft.model.checks import require_model
from rulecraft.model.forest import Forest, Model, scores
from rulecraft.model.simplify import Output, simplify
from rulecraft.model.tree import Tree

# A query is a chain of steps. Each has a title, and adds some named expressions to the one before.
Step = tuple[str, Mapping[str, str]]

# No name or literal can hold a lone surrogate.
_RELATION = "\ud800"


def to_sql_query(
    model: Model,
    dialect: str,
    table: TableName,
    *,
    view: TableName | None = None,
    keep: Sequence[str] | None = None,
    prefix: str = "",
    check_size: bool = True,
) -> str:
    """A SELECT of the prediction, probabilities and rule ids of each row of a table.

    `view` makes it a CREATE VIEW. The table's columns follow the outputs: all of them, or those in
    `keep`. `prefix` goes before the name of each output.
    """
    spoken = dialect_named(dialect)
    text = _query(
        model, spoken, quote_table(table, spoken), table_parts(table)[-1], keep, prefix, check_size
    )
    if view is not None:
        text = f"CREATE VIEW {quote_table(view, spoken)} AS{BREAK}{text}"
    return finish(text, spoken, check_size)


def to_dbt(
    model: Model,
    dialect: str,
    *,
    name: str | None = None,
    keep: Sequence[str] | None = None,
    prefix: str = "",
    check_size: bool = True,
) -> str:
    """`to_sql_query` as a dbt macro, to call as in `{{ predict_status(ref('loans')) }}`."""
    spoken = dialect_named(dialect)
    text = finish(
        _query(model, spoken, _RELATION, "", keep, prefix, check_size), spoken, check_size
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
    check_size: bool,
) -> str:
    require_model(model)
    kept = None if keep is None else _kept(keep, dialect)
    namer = Namer(model, keep or (), prefix)
    names = OutputNames.of(model, namer)
    model = simplify(model, "rule_id")
    check_distinct(model, dialect)
    cases, cleaning = _cleaned(Cases.of(model, dialect), namer)
    if isinstance(model, Forest):
        steps = [*cleaning, *_forest_steps(model, cases, names, namer)]
    else:
        steps = [*cleaning, *_tree_steps(model, cases, names)]
    if check_size:
        _check_width(steps, len(model.schema.columns if kept is None else kept), dialect)
    titles, parts = Namer(model, [table]), []
    for i, (title, step) in enumerate(steps[:-1]):
        narrows = kept is not None and i == len(cleaning)
        carried = (kept or []) if narrows else [dialect.everything.format(source)]
        select = _select([*_aliased(step, dialect), *carried], source)
        source = titles.fresh(title)
        fence = BREAK + dialect.fence if dialect.fence else ""
        parts.append(f"{source} AS ({indented(select + fence)}{BREAK})")
    opening = f"WITH {f',{BREAK}'.join(parts)}{BREAK}" if parts else ""
    return opening + _select(_last_items(steps, names, kept, source, dialect), source)


def _kept(keep: Sequence[str], dialect: Dialect) -> list[str]:
    if isinstance(keep, str):
        raise RulecraftError(f"keep takes a list of columns, such as [{keep!r}].")
    quoted = [quote(name, dialect) for name in keep]
    if not isdistinct(quoted):
        raise RulecraftError("keep names a column twice. List each once.")
    return quoted


def _cleaned(cases: Cases, namer: Namer) -> tuple[Cases, list[Step]]:
    """Where every test of a number would need a guard against NaN, make it NULL once instead."""
    dialect, subjects, step = cases.dialect, dict(cases.subjects), {}
    for name, subject in cases.subjects.items():
        if subject.column.kind == "number" and subject.nan and subject.nan.order == "unreliable":
            alias = namer.fresh("", name)
            step[alias] = as_double(name, dialect)
            # With its leading underscore the name is no keyword.
            sql = alias if re.fullmatch(r"_\w+", alias, re.ASCII) else quote(alias, dialect)
            subjects[name] = Subject(subject.column, dialect, sql, clean=True)
    return evolve(cases, subjects=subjects), [("nan_as_null", step)] if step else []


def _tree_steps(tree: Tree, cases: Cases, names: OutputNames) -> Iterator[Step]:
    [rule] = names.rule_ids
    routed = {rule: tree_sql(tree, cases, "rule_id")}
    outputs: dict[str, tuple[Output, int | None]] = {names.prediction: ("prediction", None)}
    outputs |= {name: ("probability", k) for k, name in enumerate(names.probabilities)}
    if cases.dialect.fence:
        # A fence would keep a filter on the view from using the table's indexes.
        simplest = {output: simplify(tree, output) for output in set(dict(outputs.values()))}
        answers = {n: tree_sql(simplest[out], cases, out, k) for n, (out, k) in outputs.items()}
        yield "answers", answers | routed
    else:
        yield "routed", routed
        yield "answers", {n: _by_rule(tree, cases, rule, *how) for n, how in outputs.items()}


def _by_rule(tree: Tree, cases: Cases, rule: str, output: Output, place: int | None) -> str:
    answers = map(leaf_answer(tree, cases.dialect, output, place), tree.leaves, tree.rule_ids)
    return cases.look_up(quote(rule, cases.dialect), dict(zip(tree.rule_ids, answers, strict=True)))


def _forest_steps(forest: Forest, cases: Cases, names: OutputNames, namer: Namer) -> list[Step]:
    dialect, trees, rules = cases.dialect, forest.trees, names.rule_ids
    routed = {rule: tree_sql(t, cases, "rule_id") for rule, t in zip(rules, trees, strict=True)}
    steps: list[Step] = [("routed", routed)]

    def add(title: str, aliases: Sequence[str], terms: Sequence[str]) -> list[str]:
        steps.append((title, dict(zip(aliases, terms, strict=True))))
        return [quote(alias, dialect) for alias in aliases]

    def share(what: str, terms: Sequence[str]) -> list[str]:
        about = forest.classes if len(terms) > 1 else [None]
        return add(f"{what}s", [namer.fresh(what, each) for each in about], terms)

    def leaf_value(i: int, k: int) -> str:
        return _by_rule(trees[i], cases, rules[i], "probability", k)

    sums = scores(forest, leaf_value, arithmetic(dialect))
    value_names = names.probabilities or (names.prediction,)
    answers = {}
    if forest.boosting and forest.boosting.link != "identity":
        scored = share("score", sums)
        answers = dict(zip(value_names, linked(forest, scored, dialect, share), strict=True))
    else:
        scored = add("scores", value_names, sums)
    if forest.classes:
        answers = {names.prediction: vote(forest, scored, dialect)} | answers
    return [*steps, ("answers", answers)] if answers else steps


def _check_width(steps: Sequence[Step], carried: int, dialect: Dialect) -> None:
    width, limit = carried + sum(len(step) for _, step in steps), dialect.most_columns
    if limit and width > limit:
        raise RulecraftError(
            f"The query needs {width:,} columns, with one for each tree, and the limit for "
            f"{dialect.title} is {limit:,}. Use to_sql for a bare expression, which needs none."
        )


def _aliased(step: Mapping[str, str], dialect: Dialect) -> list[str]:
    return [f"{sql} AS {quote(name, dialect)}" for name, sql in step.items()]


def _last_items(
    steps: Sequence[Step],
    names: OutputNames,
    kept: Sequence[str] | None,
    source: str,
    dialect: Dialect,
) -> list[str]:
    earlier = list(concat(step for _, step in steps[:-1]))
    items, outputs = _aliased(steps[-1][1], dialect), set(names.all)
    if kept is not None:
        return [*items, *(quote(n, dialect) for n in names.all if n not in steps[-1][1]), *kept]
    working = [quote(name, dialect) for name in earlier if name not in outputs]
    if working and dialect.all_except:
        return [*items, dialect.all_except.format(", ".join(working))]
    return [*items, dialect.everything.format(source)]


def _select(items: Sequence[str], source: str) -> str:
    # New columns come first: if the table has one of the same name, some engines read the first.
    return f"SELECT{listed(items)}{BREAK}FROM {source}"
