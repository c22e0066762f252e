"""The working of one step of the learner: what each column would gain at the root."""

from collections.abc import Iterator

import numpy as np
from attrs import evolve, frozen

from rulecraft.errors import RulecraftError, check_choice
from rulecraft.learn.grow import Level
from rulecraft.learn.loss import Entropy, Poisson
from rulecraft.learn.measures import bits_per_unit
from rulecraft.learn.settings import Settings, taking
from rulecraft.learn.training import Source, prepared
from rulecraft.model.nodes import Leaf, Split
from rulecraft.model.questions import Question, branch_count, conditions
from rulecraft.model.schema import Schema
from rulecraft.model.stats import Counts, Stats
from rulecraft.model.text import describe, plural, show_name, show_value
from rulecraft.model.tree import trusted_tree
from rulecraft.support.listings import Cell, Listing
from rulecraft.support.options import option


@frozen
class BranchGain:
    condition: str
    stats: Stats
    entropy: float


@frozen
class ColumnGain:
    """A column's best split. One that cannot split has no question and no branches."""

    column: str
    question: Question | None
    branches: tuple[BranchGain, ...]
    weighted_entropy: float
    gain: float


@frozen(repr=False)
class GainTable:
    """Each column's best split, the highest gain first.

    Under another criterion than entropy, such as variance for numbers, the entropies are that.
    """

    schema: Schema
    criterion: str
    entropy: float
    columns: tuple[ColumnGain, ...]

    def __len__(self) -> int:
        return len(self.columns)

    def __iter__(self) -> Iterator[ColumnGain]:
        return iter(self.columns)

    def __getitem__(self, name: str) -> ColumnGain:
        by_name = {each.column: each for each in self.columns}
        check_choice("column", name, by_name)
        return by_name[name]

    def listing(self) -> Listing:
        """A row for each branch, with its column's figures on the first."""
        measure, classes = self.criterion, self.schema.classes
        counted = [f"n({show_value(label)})" for label in classes] or ["rows", "mean"]
        figures = (measure, f"weighted {measure}", "gain")
        rows: list[tuple[Cell, ...]] = []
        for each in self.columns:
            lines = [(b.condition, *_counts(b.stats), b.entropy) for b in each.branches]
            first, *others = lines or [("(one value)", *[None] * len(counted), None)]
            rows.append((each.column, *first, each.weighted_entropy, each.gain))
            rows += [(None, *line, None, None) for line in others]
        style = ".5f" if classes else ".6g"
        target = show_name(self.schema.target or "the target")
        note = f"Before any split, the {measure} of {target} is {self.entropy:{style}}."
        formats = dict.fromkeys((*figures, "mean"), style)
        return Listing(("column", "branch", *counted, *figures), tuple(rows), formats, (note,))

    def __str__(self) -> str:
        return str(self.listing())

    def __repr__(self) -> str:
        return f"<GainTable of {plural(len(self), 'column')}, led by {self.columns[0].column!r}>"


@frozen(eq=False)
class GainSettings(Settings):
    base: float = option(2, "", "The base of the logarithm.")


@taking(GainSettings, multiway=True)
def gain_table(data: object, target: object, settings: GainSettings) -> GainTable:
    """What each column would gain as the first split, with the counts and entropies behind it.

    Each category is a branch, as in `id3`; with `multiway=False` categories form two groups, as in
    a plain greedy `fit`. The first column is the one that this `fit` splits on.
    """
    bits = bits_per_unit(settings.base)
    with prepared(data, target, evolve(settings, search="greedy", prune=None)) as training:
        loss, source, schema = training.loss, training.source, training.source.schema
        if loss.by_ratio:
            raise RulecraftError("gain_table ranks by gain. For a gain ratio, use gain_ratio.")
        if isinstance(loss, Poisson):
            raise RulecraftError("gain_table has no deviance to show. Use criterion='variance'.")
        unit = bits if isinstance(loss, Entropy) else 1.0
        level = training.root().opening(np.array([0]))
        (root,) = level.summary.stats()

        def measure(stats: Stats) -> float:
            return max(loss.cost(stats), 0.0) / stats.weight / unit

        def working(j: int) -> ColumnGain:
            column, question = schema.columns[j], _best_question(level, j, len(schema.columns))
            if question is None:
                return ColumnGain(column.name, None, (), measure(root), 0.0)
            parts = zip(conditions(question), _branch_stats(source, question, root), strict=True)
            branches = tuple(
                BranchGain(describe(c, column), stats, measure(stats)) for c, stats in parts
            )
            after = sum(each.entropy * each.stats.weight for each in branches) / root.weight
            return ColumnGain(
                column.name, question, branches, after, max(measure(root) - after, 0.0)
            )

        rows = [working(j) for j in range(len(schema.columns))]
        first = level.candidates().best().columns.tolist()
    whole = measure(root) or 1.0
    order = sorted(
        range(len(rows)), key=lambda j: (j not in first, -round(rows[j].gain / whole, 11))
    )
    return GainTable(schema, loss.name, measure(root), tuple(rows[j] for j in order))


def _best_question(level: Level, column: int, n_columns: int) -> Question | None:
    splits = level.candidates(np.arange(n_columns)[None] == column).best()
    return level.boundaries(splits).questions()[0] if len(splits) else None


def _branch_stats(source: Source, question: Question, root: Stats) -> list[Stats]:
    children = (Leaf(root, root.estimate),) * branch_count(question)
    stump = trusted_tree(Split(question, children, root, root.estimate), source.schema)
    return list(source.leaf_stats(stump))


def _counts(stats: Stats) -> tuple[Cell, ...]:
    return stats.raw if isinstance(stats, Counts) else (stats.rows, stats.mean)
