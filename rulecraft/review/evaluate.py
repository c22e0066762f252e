"""How well a model answers rows whose truth is known."""

import numpy as np
from attrs import astuple, evolve, field, frozen

from rulecraft.data.table import Table
from rulecraft.data.targets import Target, check_classes, known_target
from rulecraft.errors import warn
from rulecraft.model.forest import Model, event_of, require_model
from rulecraft.model.schema import Label
from rulecraft.model.stats import Counts, Moments
from rulecraft.model.text import show_estimate, show_value
from rulecraft.model.tree import Tree
from rulecraft.review.ranking import Ranking
from rulecraft.review.rows import Sample, read_labelled, weights_for
from rulecraft.scoring.flat import label_array
from rulecraft.scoring.predict import predict, predict_proba
from rulecraft.support.arrays import Array
from rulecraft.support.listings import Listing

# One confident mistake would otherwise make the log loss infinite.
_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)


@frozen(repr=False)
class ClassScores:
    """A classifier's figures. `confusion` counts raw rows, by actual and predicted label.

    `baseline` is the accuracy of always answering the data's commonest label. `cost` is the mean
    cost of a row, for a model with costs, and `weight` the total of any weights. The rest are about
    the `event`, and are None unless the model has one and the data has rows with and without it.
    """

    rows: int
    accuracy: float
    baseline: float
    log_loss: float
    brier: float
    auc: float | None
    cost: float | None
    confusion: Listing
    weight: float | None = None
    event: Label | None = None
    average_precision: float | None = None
    ks: float | None = None
    gains: Listing | None = None
    calibration: Listing | None = None
    ranking: Ranking | None = field(default=None, eq=False)

    @property
    def figures(self) -> dict[str, str]:
        """Each figure as it is shown, by its name in words."""
        losses = {"log loss": self.log_loss, "Brier": self.brier, "AUC": self.auc}
        losses |= {"average precision": self.average_precision, "KS": self.ks}
        return {
            **_size(self),
            "accuracy": f"{self.accuracy:.2%}",
            "baseline": f"{self.baseline:.2%}",
            **{name: f"{value:.4f}" for name, value in losses.items() if value is not None},
            **({} if self.cost is None else {"mean cost": show_estimate(self.cost)}),
        }

    def __repr__(self) -> str:
        tables = {"Gains": self.gains, "Calibration": self.calibration}
        more = (
            f"{name} for {show_value(self.event)}\n{each}" for name, each in tables.items() if each
        )
        return "\n\n".join([_show_figures(self.figures), str(self.confusion), *more])


@frozen(repr=False)
class NumberScores:
    """A regressor's figures. `r2` is None where the target does not vary.

    For counts and rates, `deviance` is the mean Poisson deviance, and `deviance_explained` the
    share of it that the model saves over answering the data's mean.
    """

    rows: int
    rmse: float
    mae: float
    r2: float | None
    weight: float | None = None
    deviance: float | None = None
    deviance_explained: float | None = None

    @property
    def figures(self) -> dict[str, str]:
        """Each figure as it is shown, by its name in words."""
        shares = {"R²": self.r2, "deviance explained": self.deviance_explained}
        return {
            **_size(self),
            "RMSE": show_estimate(self.rmse),
            "MAE": show_estimate(self.mae),
            **({} if self.deviance is None else {"deviance": show_estimate(self.deviance)}),
            **{name: f"{value:.4f}" for name, value in shares.items() if value is not None},
        }

    def __repr__(self) -> str:
        return _show_figures(self.figures)


def evaluate(
    model: Model, data: object, target: object = None, *, weights: object = None
) -> ClassScores | NumberScores:
    """The model's figures on this data. `target` and `weights` default to those of its fit."""
    require_model(model)
    table, target, weights = read_labelled(data, model.schema, target, weights)
    truth = known_target(table, model.schema, target)
    return scores_on(model, Sample(table, truth, weights_for(table, model.schema, weights)))


def scores_on(model: Model, sample: Sample) -> ClassScores | NumberScores:
    table, truth, sizes = sample.table, sample.truth, sample.weights
    assert truth is not None
    weights = np.full(table.n_rows, 1.0) if sizes is None else sizes / sizes.max()
    scores: ClassScores | NumberScores
    if model.classes:
        answers = predicted_codes(model, table), predict_proba(model, table)
        scores = _class_scores(model, *answers, truth, weights, np.ones(table.n_rows))
    else:
        scores = _number_scores(model, predict(model, table), truth.values, weights)
    return scores if sizes is None else evolve(scores, weight=float(sizes.sum()))


def training_figures(tree: Tree) -> dict[str, str]:
    """The figures that a tree's leaves imply for its training rows."""
    leaves = [leaf for leaf in tree.leaves if leaf.stats.rows and leaf.stats.weight]
    weighted, stats = tree.schema.weights is not None, [leaf.stats for leaf in leaves]
    if counts := [each for each in stats if isinstance(each, Counts)]:
        # An item for each leaf and class stands for all the rows of both.
        rows = np.ravel([each.raw for each in counts]).astype(np.float64)
        weights = np.ravel([each.weighted for each in counts]) if weighted else rows
        places, actual = np.divmod(np.arange(len(rows)), len(tree.classes))
        codes = np.array([tree.classes.index(tree.prediction(leaf)) for leaf in leaves])[places]
        values = np.array([leaf.value for leaf in leaves])[places]
        truth = Target(None, tree.classes, actual)
        return _class_scores(tree, codes, values, truth, weights, rows).figures
    if not (moments := [astuple(each) for each in stats if isinstance(each, Moments)]):
        return {}
    # Two points, a deviation either side of a leaf's mean, have its rows' squared error.
    weights, means, variances = (
        np.array(moments)[:, 3:].T if weighted else np.array(moments)[:, :3].T
    )
    actual = np.append(means - variances**0.5, means + variances**0.5)
    answers = np.tile([leaf.value[0] for leaf in leaves], 2)
    figures = _number_scores(tree, answers, actual, np.tile(weights, 2)).figures
    known = {name: figures[name] for name in ("RMSE", "R²") if name in figures}
    return {"rows": f"{sum(each.rows for each in stats):,}"} | known


def squared_errors(model: Model, table: Table, truth: Target) -> Array:
    """Each row's squared error; for classes, its part of the Brier score."""
    if not model.classes:
        return np.asarray((predict(model, table) - truth.values) ** 2)
    probabilities = predict_proba(model, table)
    return _brier(probabilities, _of_truth(probabilities, truth))


def predicted_codes(model: Model, table: Table) -> Array:
    """The position in `model.classes` of each row's predicted label."""
    return np.searchsorted(label_array(model.classes), predict(model, table))


def _number_scores(model: Model, answers: Array, y: Array, weights: Array) -> NumberScores:
    mse, mae = _mean((answers - y) ** 2, weights), _mean(np.abs(answers - y), weights)
    # Measured from one of its values, a constant target has a variance of exactly zero.
    offsets = y - y[weights.argmax()]
    variance = _mean((offsets - _mean(offsets, weights)) ** 2, weights)
    scores = NumberScores(len(y), mse**0.5, mae, 1 - mse / variance if variance else None)
    if not (model.schema.poisson or model.combination.link == "exp") or y.min() < 0:
        return scores
    own, plain = (_mean(_deviances(y, each), weights) for each in (answers, _mean(y, weights)))
    explained = 1 - own / plain if variance and plain > 0 else None
    return evolve(scores, deviance=own, deviance_explained=explained)


def _deviances(y: Array, rates: Array | float) -> Array:
    rates = np.maximum(rates, _LEAST_PROBABILITY)
    return np.asarray(2 * (y * np.log(np.where(y > 0, y, rates) / rates) - y + rates))


def _class_scores(
    model: Model, answers: Array, probabilities: Array, truth: Target, weights: Array, rows: Array
) -> ClassScores:
    """Each item stands for as many raw rows as `rows` says."""
    check_classes(truth.name or "target", list(truth.classes))
    actual, n_known = truth.values, len(model.classes)
    if strange := actual.max() >= n_known:
        warn(
            f"The model never answers {truth.classes[actual.max()]!r}, which is a label in the "
            "data. Rows with labels that it does not know count as wrong."
        )
    costs, of_truth = np.array(model.schema.costs), _of_truth(probabilities, truth)
    scores = ClassScores(
        rows=int(rows.sum()),
        accuracy=_mean(answers == actual, weights),
        baseline=float(np.bincount(actual, weights).max() / weights.sum()),
        log_loss=_mean(-np.log(np.maximum(of_truth, _LEAST_PROBABILITY)), weights),
        brier=_mean(_brier(probabilities, of_truth), weights),
        auc=None,
        cost=_mean(costs[actual, answers], weights) if costs.size and not strange else None,
        confusion=_confusion(truth, answers, n_known, rows),
    )
    if (k := event_of(model)) is None or strange:
        return scores
    ranking = Ranking.of(probabilities[:, k], actual == k, weights, rows)
    if not ranking.has_both:
        return scores
    return evolve(
        scores,
        event=model.classes[k],
        auc=ranking.auc,
        average_precision=ranking.average_precision,
        ks=ranking.ks,
        gains=ranking.gains(),
        calibration=ranking.calibration(),
        ranking=ranking,
    )


def _of_truth(probabilities: Array, truth: Target) -> Array:
    """The probability that each row's true label gets."""
    known = truth.values < probabilities.shape[1]
    return np.asarray(probabilities[np.arange(len(known)), truth.values * known] * known)


def _brier(probabilities: Array, of_truth: Array) -> Array:
    of_others = np.einsum("ij,ij->i", probabilities, probabilities) - of_truth**2
    # With two classes the custom is to count one of the two equal errors.
    return np.asarray((of_others + (1 - of_truth) ** 2) / (1 + (probabilities.shape[1] == 2)))


def _confusion(truth: Target, answers: Array, n_known: int, sizes: Array) -> Listing:
    cells = np.bincount(truth.values * n_known + answers, sizes, len(truth.classes) * n_known)
    counts = cells.astype(np.int64).reshape(-1, n_known)
    given = counts.sum(axis=0).tolist()
    rows = []
    for code, (label, row) in enumerate(zip(truth.classes, counts.tolist(), strict=True)):
        hits, answered = (row[code], given[code]) if code < n_known else (0, 0)
        recall = hits / sum(row) if any(row) else None
        if code < n_known or any(row):
            rows.append((label, *row, recall, hits / answered if answered else None))
    names = [f"predicted {show_value(label)}" for label in truth.classes[:n_known]]
    formats = dict.fromkeys(names, ",") | {"recall": ".1%", "precision": ".1%"}
    return Listing(("actual", *names, "recall", "precision"), tuple(rows), formats)


def _mean(values: Array, weights: Array) -> float:
    return float(np.average(values, weights=weights)) + 0.0


def _size(scores: ClassScores | NumberScores) -> dict[str, str]:
    weight = {} if scores.weight is None else {"weight": f"{scores.weight:,.7g}"}
    return {"rows": f"{scores.rows:,}"} | weight


def _show_figures(figures: dict[str, str]) -> str:
    width = max(map(len, figures))
    return "\n".join(f"{name:{width}}  {value}" for name, value in figures.items())
