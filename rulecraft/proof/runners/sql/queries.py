"""An expression or SELECT, turned into a query over any rows that gives their features back too."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise, takewhile

from attrs import evolve, frozen

from rulecraft.errors import RulecraftError
from rulecraft.exporters.sql import output_names
from rulecraft.exporters.sql.dialects import Dialect
from rulecraft.exporters.sql.spelling import quote
from rulecraft.model.forest import Model
from rulecraft.model.outputs import Output, outputs_of
from rulecraft.model.reasons import MOST_REASONS, Reasons
from rulecraft.proof.runners.sql.text import Token, depths, joined, tokens_of

_SOURCE = "rulecraft_rows"
# No SQL that reaches here has one of these.
_RELATION = "\ud800"
_PREFIXED = re.compile(r"(\w{0,16})prediction(?:_\d+)?", re.ASCII)


@frozen
class Query:
    """Text with a gap for its rows.

    `passengers` are the columns that it passes on without testing them. `locate` finds each
    output among the names of the result. `stored` are the table's own columns of answers.
    """

    text: str
    passengers: tuple[str, ...]
    locate: Callable[[Sequence[str]], dict[Output, int]]
    stored: tuple[str, ...] = ()

    def over(self, items: Sequence[str], source: str) -> str:
        """The query, reading `SELECT items FROM source` in place of its table."""
        filled = ", ".join([*items, *(f"0 AS {name}" for name in self.passengers)])
        return self.text.replace(_RELATION, f"(SELECT {filled} FROM {source}) AS {_SOURCE}")


def carried_names(model: Model) -> list[str]:
    """The columns that go through a query untouched: a row's number, and then its features."""
    return [f"rulecraft_{i}" for i in range(len(model.tested_columns) + 1)]


def is_select(sql: str, dialect: Dialect) -> bool:
    return tokens_of(sql, dialect)[0].word in ("select", "with", "create")


def reasons_among(model: Model, names: Sequence[str]) -> int:
    """How many columns of reasons there are among these names, beside a prediction."""
    counts = [0]
    for prefix in _prefixes(names):
        wanted = output_names(model, None, prefix, MOST_REASONS).reasons
        counts.append(len(list(takewhile(names.__contains__, wanted))))
    return max(counts)


def aliases_in(sql: str, dialect: Dialect) -> list[str]:
    """The names that follow AS."""
    pairs = pairwise(tokens_of(sql, dialect))
    return [name.text.strip('"`[]') for before, name in pairs if before.word == "as"]


def from_expressions(model: Model, dialect: Dialect, expressions: Mapping[Output, str]) -> Query:
    items = [
        f"{joined(_one_item(tokens_of(sql, dialect)))} AS rulecraft_output_{i}"
        for i, sql in enumerate(expressions.values())
    ]
    text = f"SELECT {', '.join([*items, *carried_names(model)])} FROM {_RELATION}"
    return Query(text, (), lambda _: {output: i for i, output in enumerate(expressions)})


def from_columns(model: Model, columns: Mapping[Output, str]) -> Query:
    """A query that gives some of a table's own columns as the outputs."""
    text = f"SELECT {', '.join([*columns.values(), *carried_names(model)])} FROM {_RELATION}"
    places = {output: i for i, output in enumerate(columns)}
    return Query(text, (), lambda _: places, tuple(columns.values()))


def held_outputs(
    model: Model, outputs: Sequence[Output], names: Sequence[str]
) -> dict[Output, int]:
    """The position of each output that a table has, beside a prediction with the same prefix."""
    for prefix in sorted(_prefixes(names)):
        named = _named(model, prefix, outputs)
        held = {output: names.index(name) for output, name in named.items() if name in names}
        # A lone prediction with a prefix may well be another model's.
        if not prefix or len(held) == len(named):
            return {output: held[output] for output in outputs if output in held}
    return {}


def from_select(model: Model, dialect: Dialect, sql: str, outputs: Sequence[Output]) -> Query:
    """The SELECT of `to_sql_query`, also as a view, with `keep` or `prefix`, or edited by hand."""
    tokens = _without_view(tokens_of(sql, dialect))
    selects = list(_selects(tokens))
    edited = list(tokens)
    _replace_table(edited, [select.end + 1 for select in selects])
    for select in selects:
        if not any(item[-1].text == "*" or item[0].text == "*" for item in select.items):
            added = f", {', '.join(carried_names(model))} FROM"
            edited[select.end] = evolve(tokens[select.end], text=added)
    # Inside parentheses there is no room for a second statement, even where none needs a `;`.
    last = next(select.start for select in selects if select.is_outermost)
    text = f"{joined(edited[:last])} SELECT * FROM ({joined(edited[last:])}) AS rulecraft_result"
    tested = [quote(column.name, dialect) for column in model.tested_columns]
    passengers = _passengers(tokens, selects, tested)
    return Query(text, passengers, lambda names: _locate(model, outputs, names))


def _one_item(tokens: Sequence[Token]) -> Sequence[Token]:
    brackets = 0
    for token, depth in zip(tokens, depths(tokens), strict=True):
        brackets += (token.text == "[") - (token.text == "]")
        if not depth and not brackets and token.word in (",", "select"):
            raise RulecraftError("The SQL is neither one expression nor a SELECT.")
    return tokens


def _without_view(tokens: list[Token]) -> list[Token]:
    words = [token.word for token in tokens]
    if words[0] != "create":
        return tokens
    start = next((i for i, word in enumerate(words) if word in ("select", "with")), None)
    if start is None or words[start - 1] != "as":
        raise RulecraftError("The SQL creates something other than a view of a SELECT.")
    return tokens[start:]


@frozen
class _Select:
    """From the position of a SELECT to that of its FROM."""

    start: int
    end: int
    items: list[list[Token]]
    is_outermost: bool


def _selects(tokens: Sequence[Token]) -> Iterator[_Select]:
    """Each SELECT that reads a name. There is at least an outermost one."""
    levels, outermost = depths(tokens), False
    for start in (i for i, token in enumerate(tokens) if token.word == "select"):
        items: list[list[Token]] = [[]]
        for i in range(start + 1, len(tokens) - 1):
            token, level = tokens[i], levels[i] - levels[start]
            if level < 0:
                break
            if not level and token.word == "from" and tokens[i - 1].word != "distinct":
                if tokens[i + 1].is_name and all(items):
                    outermost |= not levels[start]
                    yield _Select(start, i, items, not levels[start])
                break
            if not level and token.text == ",":
                items.append([])
            else:
                items[-1].append(token)
    if not outermost:
        raise RulecraftError("The query must end in a SELECT ... FROM a name.")


def _replace_table(tokens: list[Token], sources: Sequence[int]) -> None:
    """Put the gap where the query names its table."""
    words = [token.word for token in tokens]
    steps = {word for i, word in enumerate(words) if words[i + 1 : i + 3] == ["as", "("]}
    tables = [i for i in sources if words[i] not in steps]
    if len(tables) != 1:
        raise RulecraftError("The query must read one table, once.")
    start = end = tables[0]
    while words[end + 1 : end + 2] == ["."]:
        end += 2
    name = words[start : end + 1]
    for i in range(len(words)):
        # The table may also qualify a column, or a star.
        if i == start or (words[i] == name[0] and words[i : i + len(name) + 1] == [*name, "."]):
            tokens[i : i + len(name)] = [Token("", "", "", False)] * len(name)
            tokens[i] = Token(" ", _RELATION if i == start else _SOURCE, "", True)


def _passengers(
    tokens: Sequence[Token], selects: Sequence[_Select], tested: Sequence[str]
) -> tuple[str, ...]:
    """The columns that are named only as whole items of a SELECT."""
    alone = [item[0] for select in selects for item in select.items if len(item) == 1]
    places = set(map(id, alone))
    used = {_bare(token.text) for token in tokens if token.is_name and id(token) not in places}
    used |= set(map(_bare, tested))
    return tuple({t.text: None for t in alone if t.is_name and _bare(t.text) not in used})


def _bare(name: str) -> str:
    return name.strip('"`[]').lower()


def _prefixes(names: Sequence[str]) -> list[str]:
    return [match[1] for match in map(_PREFIXED.fullmatch, names) if match]


def _named(model: Model, prefix: str, outputs: Sequence[Output]) -> dict[Output, str]:
    """The name of every output, and of the reasons that are among `outputs`."""
    reasons = [each for each in outputs if isinstance(each, Reasons)]
    names = output_names(model, None, prefix, len(reasons)).all
    return dict(zip([*outputs_of(model), *reasons], names, strict=True))


def _locate(model: Model, outputs: Sequence[Output], names: Sequence[str]) -> dict[Output, int]:
    """The position of each output, under the prefix that the prediction's name has."""
    absent = []
    for prefix in [*_prefixes(names), ""]:
        wanted = _named(model, prefix, outputs)
        lacking = [wanted[output] for output in outputs if wanted[output] not in names]
        if not lacking:
            return {output: names.index(wanted[output]) for output in outputs}
        absent.append(lacking)
    raise RulecraftError(f"The query lacks the output column {min(absent, key=len)[0]!r}.")
