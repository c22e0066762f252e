"""`fit`, as a pipeline of four pure stages, and the classic learners as its presets."""

from attrs import evolve, frozen
from toolz import pipe

from rulecraft.learn.loss import C45
from rulecraft.learn.notes import note_contrary_columns, note_if_trivial
from rulecraft.learn.prune.methods import pessimistic
from rulecraft.learn.prune.path import path_for
from rulecraft.learn.prune.shrinkage import shrunk
from rulecraft.learn.prune.validation import FOLDS, Size, cross_validate, progress_steps
from rulecraft.learn.search.greedy import greedy_tree
from rulecraft.learn.search.lookahead import lookahead_tree
from rulecraft.learn.settings import Settings, taking
from rulecraft.learn.summaries import summary_of
from rulecraft.learn.training import Training, prepared
from rulecraft.model.tree import Tree, trusted_tree

# Lookahead also tries a small tree, since it can find structure where greedy trees found none.
_SMALL_TREE = 8
_C45_LEAST_ROWS = 2


@taking(Settings)
def fit(data: object, target: object, settings: Settings) -> Tree:
    """Learn a decision tree that predicts the target from the other columns.

    `data` is a pandas, Polars or Arrow frame, a dict of columns, a list of dicts, a 2-D array, a
    file's path or a `database_table`. `target` is a column's name, or a value for each row, and so
    are `weights`, `groups` and `time`.
    `criterion` may be a function of one node's class weights.

    >>> print(fit({"x": [1, 2, 8, 9], "y": ["a", "a", "b", "b"]}, "y"))
    y
    ├─ x <= 5 → a  (rule 1, 2 of 2 rows)
    └─ x > 5 → b  (rule 2, 2 of 2 rows)
    """
    with prepared(data, target, settings) as training:
        return learn(training)


def learn(training: Training) -> Tree:
    tree: Tree = pipe(training, choose_size, grow_tree, prune_tree, shrink_tree)
    note_contrary_columns(training)
    note_if_trivial(training, tree)
    return tree


@frozen(eq=False)
class Plan:
    """`size` is what cross-validation chose, or None if the options alone set the size."""

    training: Training
    size: Size | None = None


@frozen(eq=False)
class Draft:
    plan: Plan
    tree: Tree


def choose_size(training: Training) -> Plan:
    """Cross-validate the number of leaves and the shrinkage, if asked and if there are rows."""
    wanted = training.settings.prune == "cv" and training.n_observations >= FOLDS
    return Plan(training, cross_validate(training) if wanted else None)


def grow_tree(plan: Plan) -> Draft:
    """Grow greedily or by lookahead. Given a size, keep the tree that is best at its alpha."""
    training, settings, size = plan.training, plan.training.settings, plan.size
    if size is None:
        # Every search fits the rows perfectly if nothing limits the tree, so "auto" saves the work.
        limited = settings.max_leaves or settings.max_depth or settings.search == "lookahead"
        return Draft(plan, (lookahead_tree(training) if limited else None) or greedy_tree(training))
    limits = sorted(
        {min(max(size.n_leaves, least), size.most_leaves) for least in (1, _SMALL_TREE)}
    )
    ahead = (lookahead_tree(evolve(training, max_leaves=most), size.alpha) for most in limits)
    rivals = [size.greedy, *(path_for(tree, training.constraints) for tree in ahead if tree)]
    best = max(rivals, key=lambda path: path.penalised_gain(size.alpha))
    settings.report(progress_steps(training), progress_steps(training))
    return Draft(plan, best.arrays.tree)


def prune_tree(draft: Draft) -> Draft:
    """Prune at the cross-validated alpha, or pessimistically, and number the rules from 1."""
    training, size, tree = draft.plan.training, draft.plan.size, draft.tree
    if size is not None:
        tree = path_for(tree, training.constraints).pruned(size.alpha)
    elif training.settings.prune == "pessimistic":
        tree = pessimistic(tree)
    return Draft(draft.plan, trusted_tree(tree.root, tree.schema))


def shrink_tree(draft: Draft) -> Tree:
    """Draw the leaves' rates toward their ancestors', and keep them monotone where asked."""
    training, size, tree = draft.plan.training, draft.plan.size, draft.tree
    amount = training.settings.shrinkage or 0.0
    if size is None and not amount and not training.constraints.directions.any():
        return tree
    # Shrinkage hedges against the rows that a rule gets wrong. A tree with none needs none.
    if size is not None and summary_of([leaf.stats for leaf in tree.leaves]).impure.any():
        amount = size.shrinkage
    return shrunk(tree, training.constraints, amount)


@taking(Settings, criterion="entropy", multiway=True, search="greedy", prune=None)
def id3(data: object, target: object, settings: Settings) -> Tree:
    """Quinlan's ID3: information gain, a branch for each category, no pruning."""
    with prepared(data, target, settings) as training:
        return learn(training)


@taking(Settings, criterion="gain_ratio", multiway=True, search="greedy", prune="pessimistic")
def c45(data: object, target: object, settings: Settings) -> Tree:
    """Quinlan's C4.5: gain ratio, a branch for each category, pessimistic pruning."""
    with prepared(data, target, settings) as training:
        loss = C45 if training.loss.by_ratio else training.loss
        if settings.min_samples_leaf is not None:
            return learn(evolve(training, loss=loss))
        # C4.5 asks for two rows in a leaf, even where the weights are fractions of a row.
        source = training.source
        least = _C45_LEAST_ROWS / max(source.weight, source.n_rows, _C45_LEAST_ROWS + 1)
        sized = evolve(training.settings, min_samples_leaf=least)
        return learn(evolve(training, loss=loss, settings=sized))


@taking(Settings, search="greedy", shrinkage=0.0)
def cart(data: object, target: object, settings: Settings) -> Tree:
    """Breiman's CART: binary splits by Gini or variance, and cost-complexity pruning."""
    with prepared(data, target, settings, for_classes="gini") as training:
        return learn(training)
