"""A source's trees as a checked Tree or Forest."""

from collections.abc import Mapping, Sequence

from rulecraft.errors import RulecraftError
from rulecraft.importers import foreign
from rulecraft.importers.features import Inputs, columns_of
from rulecraft.importers.foreign import ForeignLeaf, ForeignModel, ForeignSplit, ForeignTree
from rulecraft.importers.translation import Routing, routings
from rulecraft.model.forest import Forest, Model
from rulecraft.model.limits import MAX_DEPTH
from rulecraft.model.nodes import Leaf, Node, Split
from rulecraft.model.schema import Schema
from rulecraft.model.tree import Tree, explicit_ids


def build(source: ForeignModel, inputs: Inputs, names: Sequence[str], target: str | None) -> Model:
    """The model that answers from the raw columns `names` as the source does from `inputs`."""
    tests = {test for tree in source.trees for test in _reachable_tests(tree)}
    features = source.prepare(inputs)
    by_name = columns_of(features)
    routes = routings(tests, features, by_name)
    columns = tuple(by_name[name] for name in names if name in by_name)
    schema = Schema(columns, target, source.classes)
    of_trees = source.combination.member_schema(schema)
    trees = tuple(_tree(tree, routes, of_trees) for tree in source.trees)
    return trees[0] if source.is_single_tree else Forest(trees, schema, source.combination)


def _reachable_tests(tree: ForeignTree) -> list[foreign.ForeignTest]:
    """The tests under the root, once it is sure that they form a tree within the depth limit."""
    tests: list[foreign.ForeignTest] = []
    level, unvisited = [0], set(range(len(tree)))
    for _ in range(MAX_DEPTH + 1):
        for index in level:
            if index not in unvisited:
                raise RulecraftError("It is damaged: its nodes form a cycle, or one is absent.")
            unvisited.remove(index)
        splits = [node for index in level if isinstance(node := tree[index], ForeignSplit)]
        if not splits:
            return tests
        tests += [split.test for split in splits]
        level = [child for split in splits for child in split.children]
    raise RulecraftError(f"A tree is more than {MAX_DEPTH} deep. Fit it again with a max_depth.")


def _tree(tree: ForeignTree, routes: Mapping[foreign.ForeignTest, Routing], schema: Schema) -> Tree:
    ids: list[int] = []

    def convert(index: int) -> tuple[Node, float]:
        node = tree[index]
        if isinstance(node, ForeignLeaf):
            ids.append(node.id)
            return Leaf(node.stats, node.value), max(node.cover, 0.0)
        route = routes[node.test]
        first, first_cover = convert(node.children[route.children[0]])
        if route.question is None:
            return first, first_cover
        second, second_cover = convert(node.children[route.children[1]])
        cover = first_cover + second_cover
        share = second_cover / cover if cover else 0.5
        value = node.value or (first.value[0] * (1 - share) + second.value[0] * share,)
        return Split(route.question, (first, second), node.stats, value), cover

    root, _ = convert(0)
    return Tree(root, schema, explicit_ids(ids))
