"""A short name for all that decides a model's answers, to tie deployed code to a signed page."""

import json
from collections.abc import Iterator
from hashlib import sha256
from typing import TYPE_CHECKING

from attrs import astuple

from rulecraft.model.nodes import Leaf, Node, walk

if TYPE_CHECKING:
    from rulecraft.model.forest import Model

_DIGITS = 12
_encode = json.JSONEncoder(default=str, check_circular=False).encode


def fingerprint(model: Model, *more: object) -> str:
    """The start of a SHA-256. Every release must give a saved model the same one."""
    digest = sha256()
    for part in (*_parts(model), more):
        digest.update(_encode(part).encode())
    return digest.hexdigest()[:_DIGITS]


def _parts(model: Model) -> Iterator[object]:
    schema = model.schema
    yield schema.target, schema.classes, schema.costs, schema.positive, schema.cutoff
    yield astuple(model.combination)
    yield [(c.name, c.kind, sorted(c.spellings), c.missing) for c in model.tested_columns]
    for tree in model.trees:
        yield tree.kept_ids, list(map(_node_part, walk(tree.root)))


def _node_part(node: Node) -> object:
    if isinstance(node, Leaf):
        return node.value, node.label
    return node.value, [getattr(node.question, name) for name in node.question.__match_args__]
