"""Options, declared once as attrs fields. Help texts, flags and error messages follow from them."""

from collections.abc import Callable, Collection
from contextvars import ContextVar
from functools import cache, wraps
from inspect import cleandoc, signature
from math import inf
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin

from attrs import field, fields_dict
from toolz import concat

from rulecraft.errors import RulecraftError, check_choice

# Called with an option's name and its value. It raises a RulecraftError to refuse the value.
type Validator = Callable[[str, Any], None]

# The command sets this, so that messages name its flags and not Python's keywords.
on_command_line = ContextVar("on_command_line", default=False)


def option[T](default: T, group: str, about: str, valid: Validator | None = None, **more: Any) -> T:
    """A field with its help text. `group` is its heading in the command's help."""

    def validate(_: object, attribute: Any, value: object) -> None:
        if value is attribute.default:
            return
        if valid:
            valid(as_typed(attribute.name), value)
        elif choices := _choices(attribute.type):
            check_choice(as_typed(attribute.name), value, choices)

    metadata = {"group": group, "about": about}
    declared: T = field(default=default, validator=validate, metadata=metadata, **more)
    return declared


@cache
def _choices(kind: Any) -> tuple[object, ...]:
    """The values of a type that has only a few: booleans, Literals and None. Otherwise nothing."""
    if get_origin(kind) is UnionType:
        parts = list(map(_choices, get_args(kind)))
        return tuple(concat(parts)) if all(parts) else ()
    if get_origin(kind) is Literal:
        return get_args(kind)
    return {bool: (False, True), NoneType: (None,)}.get(kind, ())


def number(least: float, most: float = inf, *, whole: bool = False) -> Validator:
    return lambda name, value: check_number(name, value, least, most, whole=whole)


def check_number(
    name: str, value: Any, least: float, most: float = inf, *, whole: bool = False
) -> None:
    """Refuse an option that is not a finite number in its range."""
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and least <= value <= most and value < inf):
        span = f"{least:,} or more" if most == inf else f"from {least:,} to {most:,}"
        raise RulecraftError(f"{name} must be a {'whole ' * whole}number, {span}, not {value!r}.")


def by_name[T](
    function: Callable[..., T], declared: Any, without: Collection[str] = (), **defaults: Any
) -> Callable[..., T]:
    """The function with the options of a class, by name, in place of its last parameter.

    Its signature and its help list them. An unknown keyword is refused, with the nearest known one.
    """
    *inputs, last = (own := signature(function)).parameters.values()
    offered = {name: each for name, each in fields_dict(declared).items() if name not in without}

    @wraps(function)
    def call(*arguments: Any, **options: Any) -> T:
        named = {p.name: options.pop(p.name) for p in inputs if p.name in options}
        for name in options:
            if name in without:
                raise RulecraftError(f"{as_typed(name)} does not apply to a {function.__name__}.")
            check_choice("option", name, offered)
        named[last.name] = declared(*arguments[len(inputs) :], **(defaults | options))
        return function(*arguments[: len(inputs)], **named)

    shown = [
        p.replace(default=defaults.get(p.name, p.default))
        for p in signature(declared).parameters.values()
        if p.name in offered
    ]
    vars(call)["__signature__"] = own.replace(parameters=[*inputs, *shown])
    lines = (f"- {each.name}: {each.metadata['about']}" for each in offered.values())
    call.__doc__ = "\n".join([cleandoc(function.__doc__ or ""), "\nOptions:\n", *lines])
    return call


def as_typed(name: str, value: object = ..., *, of: str = "") -> str:
    """An option as the user would type it, for a message. `of` is the function that takes it.

    >>> print(as_typed("max_leaves"), "or", as_typed("missing", "NA", of="read_table"))
    max_leaves or read_table(..., missing='NA')
    """
    if on_command_line.get():
        from shlex import quote

        flag, word = name.replace("_", "-"), "none" if value is None else str(value)
        return f"--{flag}" if value is ... else f"--{flag} {quote(word[:80])}"
    keyword = f"{name}=..." if value is ... else f"{name}={value!r:.80}"
    return f"{of}(..., {keyword})" if of else keyword.removesuffix("=...")
