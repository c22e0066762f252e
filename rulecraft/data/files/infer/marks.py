"""Which mark a column has for decimals: 1.234 and 1,234 may each be either of two numbers."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Literal

from attrs import frozen

from rulecraft.data.files.infer.numbers import CURRENCY, is_gap, is_number, plain

type Sign = Literal[".", ","]

_MARKS: tuple[Sign, ...] = (".", ",")
_MOST_VOTES = 300


@frozen
class Mark:
    """A column's decimal mark, or None for either. Unless `sure`, 1,234 is refused as ambiguous."""

    decimal: Sign | None
    sure: bool = True

    def respell(self, text: str) -> str | None:
        """The number in Python's spelling; None if it is none, or the mark leaves it in doubt."""
        if self.decimal and (self.sure or "," not in text):
            return plain(text, self.decimal)
        with_point, with_comma = plain(text, "."), plain(text, ",")
        if with_point and with_comma and with_point != with_comma:
            return None
        return with_point if self.decimal else with_point or with_comma


_EITHER = Mark(None, sure=False)


@frozen(eq=False)
class Marks:
    """The distinct texts that start each column of a file, and its separator if it has one."""

    columns: Mapping[str, Sequence[str]]
    separator: str | None

    def of(self, column: str, usual: Sign | None) -> Mark:
        """By the column's own cells, or else its `usual` mark, or else the other columns."""
        texts, shown, others = self.columns[column], self._shown[column], self._of_file
        if usual in shown:
            return Mark(usual)
        if shown and self.separator != ";":
            # One stray 2,5 must not make thousands of every 1.234.
            points = (bool(plain(text, ".")) for text in _marked(texts) if "." in text)
            return Mark("," if shown[","] and shown[","] > sum(points) else ".")
        if shown:
            return Mark(max(_MARKS, key=shown.__getitem__))
        if usual:
            # The numbers of JSON and workbooks have points, whatever their text has.
            is_opposed = others.decimal != usual and (others.sure or not self.separator)
            return _EITHER if is_opposed else Mark(usual)
        # Amounts of money seldom have three decimals, so €1.200 is in doubt in any file.
        joined = "".join(texts)
        is_money = CURRENCY.search(joined) and "," not in joined
        return _EITHER if is_money and others.decimal == "." else others

    @cached_property
    def _shown(self) -> dict[str, Counter[Sign]]:
        """For each column, how many texts are a number with just one of the two marks."""

        def shown(texts: Sequence[str]) -> Counter[Sign]:
            fitting = ([mark for mark in _MARKS if plain(text, mark)] for text in _marked(texts))
            votes = (marks[0] for marks in fitting if len(marks) == 1)
            # With no comma to outvote, one point is enough.
            return Counter(votes if "," in "".join(texts) else islice(votes, 1))

        return {name: shown(texts) for name, texts in self.columns.items()}

    @cached_property
    def _of_file(self) -> Mark:
        found: set[Sign] = set()
        for shown, texts in zip(self._shown.values(), self.columns.values(), strict=True):
            if shown.keys() - found and all(is_number(t.strip()) or is_gap(t) for t in texts):
                found |= shown.keys()
        # Semicolons separate cells chiefly where commas mark decimals.
        usually_point = self.separator != ";"
        if found == {"."} or (found == {","} and not usually_point):
            return Mark(found.pop())
        return Mark(".", sure=False) if usually_point and not found else _EITHER


def _marked(texts: Iterable[str]) -> Iterable[str]:
    marked = (text.strip() for text in texts if "." in text or "," in text)
    return islice(marked, _MOST_VOTES)
