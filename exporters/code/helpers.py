"""The functions that an export carries: only those that it calls, and those that they call."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from toolz import concat

_COMMENTS_AND_TEXT = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"', re.S)
_DECLARED = re.compile(r"(\w+)(?:\(| =)")


class Helper(NamedTuple):
    source: str
    uses: frozenset[str]


def needed(names: Iterable[str], helpers: Mapping[str, Helper]) -> set[str]:
    """These names, and every name that the helpers among them use."""
    needs = set(names)
    more = needs.union(concat(helpers[name].uses for name in needs if name in helpers))
    return needs if more == needs else needed(more, helpers)


@cache
def helpers_in(package: str, file: str) -> dict[str, Helper]:
    """Each paragraph of a source file but the first, by the name that it declares."""
    _, *sources = files(package).joinpath(file).read_text("utf-8").rstrip().split("\n\n")
    codes = map(bare_code, sources)
    return {
        _DECLARED.findall(code)[0]: Helper(source, frozenset(re.findall(r"\w+", code)))
        for source, code in zip(sources, codes, strict=True)
    }


def bare_code(source: str) -> str:
    """Source in C's syntax, without its comments, and with a 0 for each text."""
    return _COMMENTS_AND_TEXT.sub(lambda found: "0" if found[0][0] == '"' else "", source)
