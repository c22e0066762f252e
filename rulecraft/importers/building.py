"""A source's trees as a checked Tree or Forest."""

from collections.abc import Container, Mapping, Sequence
from itertools import count

from attrs import Factory, define
from toolz import isdistinct

from rulecraft.errors import RulecraftError
from rulecraft.importers import foreign
from rulecraft.importers.columns import columns_of
from rulecraft.importers.features import Inputs
from rulecraft.importers.foreign import ForeignLeaf, ForeignModel, ForeignSplit, ForeignTree
from rulecraft.importers.translation import Exit, Fork, Routing, routings
from rulecraft.model.conditions import Condition, intersect
from rulecraft.model.forest import Forest, Model
from rulecraft.model.limits import MAX_DEPTH
from rulecraft.model.nodes import Leaf, Node, Split
from rulecraft.model.questions import Question, conditions
from rulecraft.model.schema import Schema
from rulecraft.model.stats import merged, no_rows
from rulecraft.model.tree import Tree, explicit_ids

# How many times its own size a tree may grow to, as branches are copied.
_MOST_GROWTH = 100

# What the path so far says of each column that is tested in pieces.
type Known = Mapping[str, Condition]


def build(source: ForeignModel, inputs: Inputs, names: Sequence[str], target: str | None) -> Model:
    """The model that answers from the raw columns `names` as the source does from `inputs`."""
    tests = {test for tree in source.trees for test in _reachable_tests(tree)}
    features = source.prepare(inputs)
    by_name = columns_of(features)
    routes = routings(tests, features, by_name)
    in_pieces = {
        route.question.column
        for route in routes.values()
        if isinstance(route, Fork) and isinstance(route.branches[1], Fork)
    }
    columns = tuple(by_name[name] for name in names if name in by_name)
    schema = Schema(columns, target, source.classes, positive=source.positive, cutoff=source.cutoff)
    of_trees = source.combination.member_schema(schema)
    trees = tuple(_tree(tree, routes, in_pieces, of_trees) for tree in source.trees)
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


def _tree(
    tree: ForeignTree,
    routes: Mapping[foreign.ForeignTest, Routing],
    in_pieces: Container[str],
    schema: Schema,
) -> Tree:
    builder = _Builder(tree, routes, in_pieces, len(schema.classes))
    root, _ = builder.node(0, {}, counted=True)
    reached = builder.reached
    if not isdistinct(rule for rule, counted in reached if counted):
        # The source's counts cannot be shared out among the copies of a leaf.
        root, _ = _Builder(tree, routes, in_pieces, len(schema.classes)).node(0, {}, counted=False)
    return Tree(root, schema, explicit_ids(_rule_ids(reached)))


def _rule_ids(reached: Sequence[tuple[int, bool]]) -> list[int]:
    """Of a leaf's copies, the last that is no stray keeps its id. The others get new ones."""
    places = sorted(range(len(reached)), key=lambda place: reached[place][1])
    keeper = {reached[place][0]: place for place in places}
    fresh = count(max(keeper) + 1)
    return [rule if keeper[rule] == i else next(fresh) for i, (rule, _) in enumerate(reached)]


@define
class _Builder:
    """Each method gives a node and its cover. `reached` lists each leaf's id and `counted`."""

    tree: ForeignTree
    routes: Mapping[foreign.ForeignTest, Routing]
    in_pieces: Container[str]
    n_classes: int
    reached: list[tuple[int, bool]] = Factory(list)

    def node(self, index: int, known: Known, counted: bool) -> tuple[Node, float]:
        own = self.tree[index]
        if isinstance(own, ForeignSplit):
            return self.split(own, self.routes[own.test], known, counted)
        assert isinstance(own, ForeignLeaf)
        self.reached.append((own.id, counted))
        if not counted:
            return Leaf(no_rows(self.n_classes), own.value), 0.0
        return Leaf(own.stats, own.value), max(own.cover, 0.0)

    def split(
        self, own: ForeignSplit, route: Routing, known: Known, counted: bool
    ) -> tuple[Node, float]:
        if isinstance(route, Exit):
            return self.node(own.children[route.child], known, counted and not route.stray)
        if len(self.reached) > _MOST_GROWTH * (len(self.tree) + 1) // 2:
            raise _too_many_copies(route.question.column)
        parts = []  # a comprehension would take one more frame a level
        for way, rest in zip(route.branches, self.narrowed(known, route.question), strict=True):
            if rest is not None:
                parts.append(self.split(own, way, rest, counted))
        if len(parts) == 1:
            return parts[0]
        (first, first_cover), (second, second_cover) = parts
        cover = first_cover + second_cover
        share = second_cover / cover if cover else 0.5
        value = own.value or (first.value[0] * (1 - share) + second.value[0] * share,)
        stats = own.stats if counted else no_rows(self.n_classes)
        if not own.value and (first.stats.rows or second.stats.rows):
            stats = merged([first.stats, second.stats])
        return Split(route.question, (first, second), stats, value), cover

    def narrowed(self, known: Known, question: Question) -> Sequence[Known | None]:
        """What is known down each branch, or None where no row can go."""
        name = question.column
        if name not in self.in_pieces:
            return known, known
        met = (intersect(known.get(name, each), each) for each in conditions(question))
        return [{**known, name: each} if each else None for each in met]


def _too_many_copies(name: str) -> RulecraftError:
    return RulecraftError(
        f"A tree would grow over {_MOST_GROWTH} times as large, since its splits send separate "
        f"ranges of a column, such as {name!r}, the same way. Give KBinsDiscretizer "
        "encode='ordinal'; clip a log's input, as in np.log1p(x.clip(0)); or hand XGBoost a dense "
        "matrix, with ColumnTransformer(sparse_threshold=0)."
    )
