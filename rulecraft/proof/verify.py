"""`verify`: which exports run on which rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from attrs import evolve, frozen

from rulecraft.data.conform import conform
from rulecraft.data.inputs import as_table
from rulecraft.data.table import Table
from rulecraft.database.connect.connection import Connection, as_connection
from rulecraft.errors import RulecraftError, check_choice
from rulecraft.exporters.code.contents import stated_outputs
from rulecraft.exporters.code.python.module import to_python
from rulecraft.exporters.sql.dialects import dialect_named
from rulecraft.exporters.sql.expression import to_sql
from rulecraft.exporters.sql.query import to_sql_query
from rulecraft.exporters.sql.spelling import TableName, quote, quote_table
from rulecraft.model import outputs as kinds
from rulecraft.model.forest import Forest, Model, require_model
from rulecraft.model.outputs import Output, OutputName, Probability, RuleId, outputs_of
from rulecraft.model.reasons import reason_outputs
from rulecraft.model.schema import Label
from rulecraft.model.storage import read_model_file
from rulecraft.proof.comparison import RowBatch, RowBatches, Run, batch_size, compare
from rulecraft.proof.results import Check, Verification
from rulecraft.proof.runners.programs.languages import LANGUAGES
from rulecraft.proof.runners.programs.running import Language, in_language
from rulecraft.proof.runners.python import in_python, run_module
from rulecraft.proof.runners.sql.loading import on_file
from rulecraft.proof.runners.sql.queries import (
    Query,
    aliases_in,
    from_expressions,
    from_select,
    is_select,
    reasons_among,
)
from rulecraft.proof.runners.sql.running import (
    EMBEDDED,
    embedded,
    on_rows,
    on_table,
    stored_answers,
)
from rulecraft.proof.witnesses import Row, chosen_witnesses, reachable_rules
from rulecraft.support.atomic import FilePath

# The others need a compiler or node.
_DEFAULT_TARGETS = ("python", "sympy", *EMBEDDED)
TARGETS = (*_DEFAULT_TARGETS, *LANGUAGES)
_BY_ENDING = {ending: language for language in LANGUAGES.values() for ending in language.endings}

# A query gives every output. Bare expressions each repeat the model, so only some are run.
_MOST_EXPRESSIONS = 12


def verify(
    model: Model,
    data: object = None,
    *,
    targets: Sequence[str] | None = None,
    connection: object = None,
    dialect: str | None = None,
    table: TableName | None = None,
    file: FilePath | None = None,
    output: OutputName | None = None,
    label: Label | None = None,
    reasons: int = 0,
    sample: int | None = None,
) -> Verification:
    """Run a model's exports on rows at every edge of its rules, and on `data`, and compare.

    The `targets` are by default "python", "sympy", "sqlite" and "duckdb", but none if there is a
    `connection` or a `file`. "javascript", "java" and "c" need node, a JDK and cc (or $CC).
    On a connection the SQL runs read-only, and also over `table` if one is named. `file` is a
    file of SQL or of one of those languages to check in place of fresh exports; its code
    is run. `output`, with `label` for one class, narrows the check to one kind of output, and
    `sample` to that many of the edge rows. `reasons` also checks that many in fresh code and SQL;
    those that a file or a table gives are checked unasked.

    A CSV file is also loaded as SQLite and DuckDB would load it, and a table's own columns of
    answers are compared too. Rows whose values the model does not recognise do not pass.
    """
    require_model(model)
    outputs = _outputs(model, output, label)
    chosen = _targets(targets, connection is None and file is None)
    if file is not None and chosen:
        raise RulecraftError("A file is checked by itself. Leave out the targets.")
    if table is not None and connection is None:
        raise RulecraftError("A table needs the connection to its database.")
    if dialect is not None and connection is None and file is None:
        raise RulecraftError("A dialect goes with a connection or a SQL file. Use targets instead.")
    theirs = None if connection is None else as_connection(connection, dialect)
    source = None if theirs is None or table is None else _readable(model, theirs, table)
    made, left_out = chosen_witnesses(model, sample)
    rows = as_table([] if data is None else data)
    finds_reasons = not (reasons or output or label is not None or isinstance(model, Forest))
    job = _Job(
        model,
        outputs,
        reason_outputs(model, reasons),
        finds_reasons,
        _batches(model, made, rows),
        rows,
    )
    if file is not None:
        checks = job.file(Path(file), theirs, dialect, source)
    else:
        checks = [check for target in chosen for check in job.export(target)]
        checks += job.sql_exports(theirs, source) if theirs else []
    if theirs and source and (stored := stored_answers(model, theirs, source, job.with_reasons)):
        checks.append(
            compare(model, "the table's answers", on_table(model, theirs, stored, source))
        )
    if not checks:
        raise RulecraftError(f"Name at least one target: {', '.join(TARGETS)}.")
    return Verification(tuple(checks), reachable_rules(model), left_out)


def _outputs(model: Model, name: OutputName | None, label: Label | None) -> tuple[Output, ...]:
    """Every output, or those of one kind, or one class's probability."""
    if name == RuleId.name:
        kinds.require_rule_ids(model)
    if label is not None or (name is not None and not model.classes and name != RuleId.name):
        return (kinds.output_named(model, name or kinds.Prediction.name, label),)
    check_choice("output", name or kinds.Prediction.name, kinds.OUTPUTS)
    return tuple(each for each in outputs_of(model) if name in (None, each.name))


def _expression(model: Model, dialect: str, output: Output) -> str:
    if isinstance(output, RuleId):
        return to_sql(model, dialect, output.name, tree=output.place)
    return to_sql(model, dialect, output.name, label=output.subject(model))


def _targets(targets: Sequence[str] | None, all_by_default: bool) -> Sequence[str]:
    if targets is None:
        return _DEFAULT_TARGETS if all_by_default else ()
    chosen = [targets] if isinstance(targets, str) else list(dict.fromkeys(targets))
    for target in chosen:
        check_choice("target", target, TARGETS)
    return chosen


def _readable(model: Model, connection: Connection, table: TableName) -> str:
    """The table's name in SQL. An absent table or column is bad input, and not a finding."""
    dialect = dialect_named(connection.dialect)
    items = ["1", *(quote(column.name, dialect) for column in model.tested_columns)]
    name = quote_table(table, dialect)
    connection.query(f"SELECT {', '.join(items)} FROM {name} WHERE 1 = 0")
    return name


def _batches(model: Model, made: Sequence[Row], table: Table) -> RowBatches:
    """The witnesses and then the user's rows, as often as they are asked for."""
    size = batch_size(model)
    series = conform(table, model.tested_columns) if table.n_rows else []

    def batches() -> Iterator[RowBatch]:
        for start in range(0, len(made), size):
            rows = made[start : start + size]
            yield RowBatch("witness", range(start + 1, start + 1 + len(rows)), rows)
        for start in range(0, table.n_rows, size):
            numbers = range(start + 1, min(start + size, table.n_rows) + 1)
            parts = (each.take(slice(start, start + size)).to_list() for each in series)
            yield RowBatch("row", numbers, [row[1:] for row in zip(numbers, *parts, strict=True)])

    return batches


@frozen
class _Job:
    """The outputs to compare, and the rows to compare them on."""

    model: Model
    outputs: tuple[Output, ...]
    reasons: tuple[Output, ...]
    finds_reasons: bool
    batches: RowBatches
    data: Table

    def with_reasons(self, found: int = 0) -> tuple[Output, ...]:
        """The outputs, and the reasons asked for or else those `found` in what is checked."""
        return self.outputs + (
            self.reasons or reason_outputs(self.model, found * self.finds_reasons)
        )

    def export(self, target: str) -> list[Check]:
        if target in EMBEDDED:
            with embedded(target) as connection:
                checks = self.sql_exports(connection, None)
            return checks + self._on_file(target, partial(self._query, target))
        run = self._sympy() if target == "sympy" else self._code(target)
        return [compare(self.model, target, run)]

    def sql_exports(self, connection: Connection, table: str | None) -> list[Check]:
        model, name, dialect = self.model, connection.dialect, dialect_named(connection.dialect)

        def expressions(outputs: Sequence[Output]) -> Query:
            texts = {output: _expression(model, name, output) for output in outputs}
            return from_expressions(model, dialect, texts)

        bare = self._as_expressions
        # Where the length of a query is limited, expressions that fit alone may not fit together.
        parts = [[output] for output in bare] if dialect.most_bytes else [bare]
        checks = self._sql(f"{name} query", connection, [partial(self._query, name)], table)
        queries = [partial(expressions, part) for part in parts]
        return checks + self._sql(f"{name} expressions", connection, queries, table)

    def file(
        self, path: Path, connection: Connection | None, dialect: str | None, table: str | None
    ) -> list[Check]:
        kind = path.suffix.lower()
        if kind not in (".py", ".sql", *_BY_ENDING):
            endings = f".py or .sql, or else {', '.join(_BY_ENDING)}"
            raise RulecraftError(f"A rule file ends in {endings}, which {path.name!r} does not.")
        if kind != ".sql":
            if connection or dialect:
                raise RulecraftError(f"A {kind} file takes no connection or dialect.")
            return [compare(self.model, path.name, self._written_code(_read(path), path))]
        with ExitStack() as stack:
            connection = connection or stack.enter_context(embedded(_embedded_dialect(dialect)))
            query = partial(self._written_query, _read(path), connection.dialect)
            checks = self._sql(path.name, connection, [query], table)
            return checks + self._on_file(connection.dialect, query)

    def _query(self, name: str) -> Query:
        sql = to_sql_query(self.model, name, "t", reasons=len(self.reasons))
        return from_select(self.model, dialect_named(name), sql, self.with_reasons())

    def _on_file(self, name: str, query: Callable[[], Query]) -> list[Check]:
        if not (self.data.written and self.data.n_rows and name in EMBEDDED):
            return []
        run = on_file(self.model, name, query, self.data, self.batches)
        return [compare(self.model, f"{name} loading the file", run)]

    def _written_query(self, sql: str, name: str) -> Query:
        dialect = dialect_named(name)
        if is_select(sql, dialect):
            found = reasons_among(self.model, aliases_in(sql, dialect))
            return from_select(self.model, dialect, sql, self.with_reasons(found))
        return from_expressions(self.model, dialect, {self._only_output(): sql})

    def _sql(
        self,
        title: str,
        connection: Connection,
        queries: Sequence[Callable[[], Query]],
        table: str | None,
    ) -> list[Check]:
        model = self.model
        runs = {title: [on_rows(model, connection, query, self.batches) for query in queries]}
        if table is not None:
            runs[f"{title} on the table"] = [on_table(model, connection, q, table) for q in queries]
        return [_worst(model, name, each) for name, each in runs.items()]

    def _code(self, target: str) -> Run:
        model, top = self.model, len(self.reasons)
        if language := LANGUAGES.get(target):
            yield from self._program(language, language.export(model, reasons=top))
        else:
            module = run_module(to_python(model, reasons=top), "<export>")
            yield from in_python(model, module, self.with_reasons(), self.batches)

    def _sympy(self) -> Run:
        from rulecraft.proof.runners.sympy import exported, in_sympy

        some = [o for o in self.outputs if isinstance(o, RuleId) or o in self._as_expressions]
        yield from in_sympy(self.model, exported(self.model, some), self.batches)

    def _program(self, language: Language, source: str) -> Run:
        return in_language(language, self.model, source, self.with_reasons(), self.batches)

    def _written_code(self, source: str, path: Path) -> Run:
        """A file must give the outputs that its heading lists, and without one them all."""
        names, top = stated_outputs(source)
        kept = tuple(each for each in self.outputs if each.name in names) or self.outputs
        job = evolve(self, outputs=kept, reasons=self.with_reasons(top)[len(self.outputs) :])
        language = _BY_ENDING.get(path.suffix.lower())
        yield from job._program(language, source) if language else job._written_module(source, path)

    def _written_module(self, source: str, path: Path) -> Run:
        module = run_module(source, str(path))
        if "expression" in module and "predict" not in module:
            from rulecraft.proof.runners.sympy import in_sympy

            first = self.outputs[0]
            given = self.outputs if isinstance(first, RuleId) else [self._only_output()]
            yield from in_sympy(
                self.model, dict.fromkeys(given, module["expression"]), self.batches
            )
        else:
            yield from in_python(self.model, module, self.with_reasons(), self.batches)

    @property
    def _as_expressions(self) -> tuple[Output, ...]:
        return self.outputs[:_MOST_EXPRESSIONS]

    def _only_output(self) -> Output:
        """What a file with just one expression is meant to give."""
        first, *others = self.outputs
        if others and isinstance(first, Probability):
            raise RulecraftError("An expression gives one class's probability. Name its label.")
        if others and isinstance(first, RuleId):
            raise RulecraftError("An expression gives one tree's rule id. Check it with that tree.")
        return first


def _worst(model: Model, target: str, runs: Sequence[Run]) -> Check:
    """The first of several runs over the same rows that does not agree, or else the last."""
    for run in runs:
        if not (check := compare(model, target, run)):
            break
    return check


def _embedded_dialect(dialect: str | None) -> str:
    if dialect is not None:
        dialect_named(dialect)
    if dialect is None or dialect not in EMBEDDED:
        raise RulecraftError(
            "A SQL file needs an engine. Give a connection, or the dialect sqlite or duckdb."
        )
    return dialect


def _read(path: Path) -> str:
    try:
        return read_model_file(path).decode("utf-8-sig")
    except (RulecraftError, UnicodeDecodeError) as error:
        reason = error if isinstance(error, RulecraftError) else "Save it as UTF-8."
        raise RulecraftError(f"Cannot read {str(path)!r}. {reason}") from error
