"""Identifiers for columns, as near to their names as a language allows."""

import re
import unicodedata
from collections.abc import Callable, Iterable

_LONGEST_NAME = 30


def variable_names(
    names: Iterable[str], reserved: Iterable[str], style: Callable[[str], str] = str
) -> dict[str, str]:
    """A distinct identifier for each name, in a `style`, that matches no `reserved` pattern.

    >>> list(variable_names(["SalePrice", "class", "2nd pay", "a b", "a_b"], ["class"]).values())
    ['sale_price', 'class_', 'column_2nd_pay', 'a_b', 'a_b_2']
    """
    is_reserved = re.compile("|".join(reserved)).fullmatch
    variables: dict[str, str] = {}
    taken: set[str] = set()
    for name in names:
        stem = style(_stem(name))
        variable, count = stem + "_" * bool(is_reserved(stem)), 1
        while variable in taken:
            count += 1
            variable = f"{stem}_{count}"
        taken.add(variable)
        variables[name] = variable
    return variables


def camel_case(name: str) -> str:
    """
    >>> camel_case("sale_price"), camel_case("_tree_1")
    ('salePrice', 'tree1')
    """
    first, *others = name.strip("_").split("_")
    return first + "".join(map(str.capitalize, others))


def in_ascii(name: str) -> str:
    """An identifier without its accents, or the letters of other scripts.

    >>> in_ascii("größe_été"), in_ascii("年齢")
    ('grosse_ete', 'column')
    """
    return _stem(unicodedata.normalize("NFKD", name.casefold()).encode("ascii", "ignore").decode())


def _stem(name: str) -> str:
    # Python folds identifiers to NFKC, so two that differ only before folding would be one.
    words = unicodedata.normalize("NFKC", re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower())
    letters = "".join(c if c.isalnum() and f"_{c}".isidentifier() else " " for c in words)
    stem = "_".join(letters.split())[:_LONGEST_NAME]
    return (stem if stem.isidentifier() else f"column_{stem}").rstrip("_")
