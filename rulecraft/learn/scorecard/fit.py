"""`scorecard`, as a pipeline: choose the size and the ridge, find the rules, fit their points."""

from math import ceil

from attrs import frozen
from toolz import pipe

from rulecraft.errors import RulecraftError
from rulecraft.learn.notes import note_contrary_columns, note_if_empty
from rulecraft.learn.scorecard.cards import card_of
from rulecraft.learn.scorecard.problem import Problem, problem_for
from rulecraft.learn.scorecard.search import CardDraft, grown, pruned, revised
from rulecraft.learn.scorecard.sizing import PROGRESS_STEPS, CardSize, choose_size
from rulecraft.learn.settings import FOR_TREES, CardSettings, taking
from rulecraft.learn.training import prepared
from rulecraft.model.scorecard import Scorecard
from rulecraft.support.options import as_typed

# Each round adds more rules than are wanted, and drops those that others have replaced. A short
# card gains most from further rounds, and can best afford them.
_SLACK, _LEAST_SLACK = 0.5, 10
_RULES_OVER_ROUNDS, _MOST_ROUNDS = 24, 4
_BY_LIKELIHOOD = (None, "entropy", "variance", "poisson")


@taking(CardSettings, without=FOR_TREES)
def scorecard(data: object, target: object, settings: CardSettings) -> Scorecard:
    """Learn a few rules whose points add up to a prediction, or to its log odds.

    It takes what `fit` takes. `max_depth` is the most columns in a rule, by default 3. `shrinkage`
    is a ridge on the points, in rows. `prune=None` skips cross-validation, and takes `max_rules`.

    >>> table = {"x": [1, 2, 8, 9] * 9, "y": [10.5, 10.5, 30.5, 30.5] * 9}
    >>> [rule.points for rule in scorecard(table, "y", max_rules=1, shrinkage=0).rules]
    [(-20.0,)]
    """
    if hasattr(data, "why_not_in_memory"):
        raise RulecraftError(
            "A scorecard is learned in memory, not in a database. Read the rows into a frame or a "
            "file; a random sample of 100,000 does nearly as well as more."
        )
    if settings.prune == "pessimistic" or settings.criterion not in _BY_LIKELIHOOD:
        raise RulecraftError(
            f"A scorecard is fitted by likelihood, so {as_typed('criterion')} can only ask for "
            f"poisson, and {as_typed('prune')} is cv or none."
        )
    with prepared(data, target, settings) as training:
        card: Scorecard = pipe(problem_for(training, settings), plan, find_rules, fit_points)
        settings.report(PROGRESS_STEPS, PROGRESS_STEPS)
        note_contrary_columns(training)
        note_if_empty(card, settings)
        return card


@frozen(eq=False)
class CardPlan:
    problem: Problem
    size: CardSize


def plan(problem: Problem) -> CardPlan:
    return CardPlan(problem, choose_size(problem))


def find_rules(plan: CardPlan) -> tuple[CardPlan, CardDraft]:
    n_rules, problem = plan.size.n_rules, plan.problem
    most = n_rules + max(ceil(_SLACK * n_rules), _LEAST_SLACK)
    draft = problem.draft(problem.every_row, plan.size.shrinkage, problem.training.pool)
    for _ in range(min(ceil(_RULES_OVER_ROUNDS / n_rules), _MOST_ROUNDS) if n_rules else 0):
        draft = revised(pruned(grown(draft, most), n_rules))
    return plan, draft


def fit_points(found: tuple[CardPlan, CardDraft]) -> Scorecard:
    plan, draft = found
    rules = [draft.table.conditions(draft.table.plainest(rule)) for rule in draft.rules]
    return card_of(rules, plan.problem, plan.size.shrinkage)
