"""A small table of results, and the forms it can take. Users' text stays text in each."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from html import escape
from importlib import import_module
from io import StringIO
from itertools import zip_longest
from typing import Any, Literal, get_args

from attrs import field, frozen

from rulecraft.errors import RulecraftError, check_choice
from rulecraft.support.display import in_order

type Cell = str | int | float | bool | None
Form = Literal["text", "markdown", "csv"]
Library = Literal["pandas", "polars", "pyarrow"]

_WRAP_AT = 60
_CLAUSE_BREAK = re.compile(r"(?<=[,;]) | (?=and )")
# Only what could start markup is escaped, so that `unit_price <= 5` stays readable as source.
_MARKDOWN = re.compile(
    r"[\\|*`\[\]~$@]|<(?!=? )|&(?=[\w#])|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\."
)
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_HARMLESS = re.compile(r" *[+-]((\d[\d.,]*|\.\d+)([eE][+-]?\d+)?%?|inf|Inf|Infinity)? *")


@frozen(repr=False)
class Listing:
    """Named columns and rows of plain values, with None for a blank.

    `formats` gives some columns a format specification, such as ".1%", for their numbers. It and
    the `notes` serve the forms that people read; CSV, dicts and frames hold the values in full.

    >>> print(Listing(("home", "share"), (("rent", 0.25), ("owner", 0.75)), {"share": ".0%"}))
    home   share
    rent     25%
    owner    75%
    """

    names: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    formats: Mapping[str, str] = field(factory=dict, eq=False)
    notes: tuple[str, ...] = ()

    @staticmethod
    def of(
        columns: Mapping[str, Iterable[Cell]], formats: Mapping[str, str], *notes: str
    ) -> Listing:
        return Listing(tuple(columns), tuple(zip(*columns.values(), strict=True)), formats, notes)

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[dict[str, Cell]]:
        return (dict(zip(self.names, row, strict=True)) for row in self.rows)

    def __getitem__(self, name: str) -> list[Any]:
        """The values of one column."""
        check_choice("column", name, self.names)
        place = self.names.index(name)
        return [row[place] for row in self.rows]

    def to_dicts(self) -> list[dict[str, Cell]]:
        return list(self)

    def to_frame(self, library: Library = "pandas") -> Any:
        """A pandas or Polars frame, or an Arrow table."""
        check_choice("library", library, get_args(Library))
        try:
            module = import_module(library)
        except ImportError as error:
            raise RulecraftError(
                f"{library} is not installed. Install it, or use to_dicts()."
            ) from error
        columns = {name: self[name] for name in self.names}
        return module.table(columns) if library == "pyarrow" else module.DataFrame(columns)

    def to_csv(self) -> str:
        """CSV in which no text can run as a spreadsheet's formula."""
        text = StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            [as_cell(cell) if isinstance(cell, str) else cell for cell in row]
            for row in (self.names, *self.rows)
        )
        return text.getvalue()

    def to_markdown(self) -> str:
        head, *body = ([_as_markdown(cell) for cell in row] for row in self.shown())
        rule = ["---:" if numeric else "---" for numeric in self.numeric()]
        table = "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *body))
        return "\n\n".join([table, *(_as_markdown(_printable(note)) for note in self.notes)])

    def to_html(self) -> str:
        """A table element and the notes. Numbers are in full in `data-value`, clauses in spans."""
        head, *body = self.shown()
        aligns = [f'style="text-align:{"right" if n else "left"}"' for n in self.numeric()]

        def cell(text: str, value: Cell, align: str) -> str:
            exact = f' data-value="{value}"' if _is_number(value) else ""
            texts = list(map(escape, clauses(in_order(text))))
            parts = [f"<span>{each}</span>" for each in texts] if texts[1:] else texts
            return f"<td {align}{exact}>{' '.join(parts)}</td>"

        heads = (
            f"<th {align}>{escape(in_order(name))}</th>"
            for name, align in zip(head, aligns, strict=True)
        )
        lines = (
            f"<tr>{''.join(map(cell, texts, values, aligns, strict=True))}</tr>\n"
            for texts, values in zip(body, self.rows, strict=True)
        )
        notes = (f"<p>{escape(in_order(_printable(note)))}</p>" for note in self.notes)
        # These classes keep a notebook from reading the text between two $ signs as mathematics.
        return (
            '<div class="listing tex2jax_ignore mathjax_ignore"><table>\n'
            f"<thead><tr>{''.join(heads)}</tr></thead>\n<tbody>\n{''.join(lines)}</tbody></table>"
            f"{''.join(notes)}</div>"
        )

    def render(self, form: Form) -> str:
        """The table in the form that a command's --format names."""
        check_choice("format", form, get_args(Form))
        return {"text": self.__str__, "markdown": self.to_markdown, "csv": self.to_csv}[form]()

    def lines(self, wrap: Callable[[str], Sequence[str]] = lambda text: [text]) -> list[str]:
        """The header and the rows, in aligned columns."""
        lines = [
            line for row in self.shown() for line in zip_longest(*map(wrap, row), fillvalue="")
        ]
        widths = [max(map(text_width, column)) for column in zip(*lines, strict=True)]
        numeric = self.numeric()
        return ["  ".join(map(pad, line, widths, numeric, strict=True)).rstrip() for line in lines]

    def __str__(self) -> str:
        table = "\n".join(self.lines(_wrap))
        return "\n\n".join(filter(None, [table, "\n".join(map(_printable, self.notes))]))

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self.to_html()

    def shown(self) -> list[list[str]]:
        """The header and the rows as people read them."""
        specs = [self.formats.get(name, "") for name in self.names]
        return [list(map(_show, row, specs, strict=True)) for row in (self.names, *self.rows)]

    def numeric(self) -> list[bool]:
        return [any(_is_number(row[i]) for row in self.rows) for i in range(len(self.names))]


def as_cell(text: str) -> str:
    """The text, after an apostrophe if a spreadsheet would run it as a formula.

    >>> [as_cell(text) for text in ("=1+1", "-2.5", "rent")]
    ["'=1+1", '-2.5', 'rent']
    """
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def clauses(text: str) -> list[str]:
    """The parts of a cell between which a line may break."""
    return _CLAUSE_BREAK.split(text)


def _is_number(cell: Cell) -> bool:
    return isinstance(cell, int | float) and not isinstance(cell, bool)


def _show(cell: Cell, spec: str) -> str:
    if _is_number(cell):
        return format(cell, spec)
    return "" if cell is None else _printable(str(cell))


def _printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def _as_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)


def _wrap(text: str) -> Sequence[str]:
    """A long cell as lines, broken between clauses so that no condition is cut in two."""
    if len(text) <= _WRAP_AT:
        return [text]
    first, *others = clauses(text)
    lines = [first]
    for clause in others:
        if len(lines[-1]) + len(clause) < _WRAP_AT:
            lines[-1] += f" {clause}"
        else:
            lines.append(f"  {clause}")
    return lines


def text_width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def pad(text: str, width: int, on_the_left: bool) -> str:
    gap = " " * (width - text_width(text))
    return gap + text if on_the_left else text + gap
