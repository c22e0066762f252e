"""How well a model answers rows whose truth is known."""

import numpy as np
from attrs import frozen

from rulecraft.data.table import Table
from rulecraft.data.targets import Target, check_classes, known_target, read_weights
from rulecraft.errors import warn
from rulecraft.model.forest import Model, require_model
from rulecraft.model.text import show_estimate, show_value
from rulecraft.review.rows import read_labelled
from rulecraft.scoring.flat import label_array
from rulecraft.scoring.predict import predict, predict_proba
from rulecraft.support.arrays import Array
from rulecraft.support.listings import Listing

# One confident mistake would otherwise make the log loss infinite.
_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)


@frozen(repr=False)
class ClassScores:
    """A classifier's figures. `confusion` counts raw rows, by actual and predicted label.

    `baseline` is the accuracy of always answering the data's commonest label. `auc` is given for
    two classes, and `cost`, the mean cost of a row, for a model with costs.
    """

    rows: int
    accuracy: float
    baseline: float
    log_loss: float
    brier: float
    auc: float | None
    cost: float | None
    confusion: Listing

    @property
    def figures(self) -> dict[str, str]:
        """Each figure as it is shown, by its name in words."""
        losses = {"log loss": self.log_loss, "Brier": self.brier, "AUC": self.auc}
        return {
            "rows": f"{self.rows:,}",
            "accuracy": f"{self.accuracy:.2%}",
            "baseline": f"{self.baseline:.2%}",
            **{name: f"{value:.4f}" for name, value in losses.items() if value is not None},
            **({} if self.cost is None else {"mean cost": show_estimate(self.cost)}),
        }

    def __repr__(self) -> str:
        return f"{_show_figures(self.figures)}\n\n{self.confusion}"


@frozen(repr=False)
class NumberScores:
    """A regressor's figures. `r2` is None where the target does not vary."""

    rows: int
    rmse: float
    mae: float
    r2: float | None

    @property
    def figures(self) -> dict[str, str]:
        """Each figure as it is shown, by its name in words."""
        return {
            "rows": f"{self.rows:,}",
            "RMSE": show_estimate(self.rmse),
            "MAE": show_estimate(self.mae),
            **({} if self.r2 is None else {"R²": f"{self.r2:.4f}"}),
        }

    def __repr__(self) -> str:
        return _show_figures(self.figures)


def evaluate(
    model: Model, data: object, target: object = None, *, weights: object = None
) -> ClassScores | NumberScores:
    """The model's figures on this data. `target` defaults to the column it was fitted on."""
    require_model(model)
    table, target, weights = read_labelled(data, model.schema, target, weights)
    truth, sizes = known_target(table, model.schema, target), read_weights(table, weights)
    shares = np.full(table.n_rows, 1.0) if sizes is None else sizes / sizes.max()
    return (_class_scores if model.classes else _number_scores)(model, table, truth, shares)


def squared_errors(model: Model, table: Table, truth: Target) -> Array:
    """Each row's squared error; for classes, its part of the Brier score."""
    if not model.classes:
        return np.asarray((predict(model, table) - truth.values) ** 2)
    return _brier(*_probabilities(model, table, truth))


def predicted_codes(model: Model, table: Table) -> Array:
    """The position in `model.classes` of each row's predicted label."""
    return np.searchsorted(label_array(model.classes), predict(model, table))


def _number_scores(model: Model, table: Table, truth: Target, weights: Array) -> NumberScores:
    squares, y = squared_errors(model, table, truth), truth.values
    mse = _mean(squares, weights)
    # Measured from one of its values, a constant target has a variance of exactly zero.
    offsets = y - y[weights.argmax()]
    variance = _mean((offsets - _mean(offsets, weights)) ** 2, weights)
    r2 = 1 - mse / variance if variance else None
    return NumberScores(table.n_rows, mse**0.5, _mean(np.sqrt(squares), weights), r2)


def _class_scores(model: Model, table: Table, truth: Target, weights: Array) -> ClassScores:
    check_classes(truth.name or "target", list(truth.classes))
    actual, n_known = truth.values, len(model.classes)
    if strange := actual.max() >= n_known:
        warn(
            f"The model never answers {truth.classes[actual.max()]!r}, which is a label in the "
            "data. Rows with labels that it does not know count as wrong."
        )
    answers, costs = predicted_codes(model, table), np.array(model.schema.costs)
    probabilities, of_truth = _probabilities(model, table, truth)
    return ClassScores(
        rows=table.n_rows,
        accuracy=_mean(answers == actual, weights),
        baseline=float(np.bincount(actual, weights).max() / weights.sum()),
        log_loss=_mean(-np.log(np.maximum(of_truth, _LEAST_PROBABILITY)), weights),
        brier=_mean(_brier(probabilities, of_truth), weights),
        auc=_auc(probabilities[:, 1], actual, weights) if n_known == 2 and not strange else None,
        cost=_mean(costs[actual, answers], weights) if costs.size and not strange else None,
        confusion=_confusion(truth, answers, n_known),
    )


def _probabilities(model: Model, table: Table, truth: Target) -> tuple[Array, Array]:
    """Each row's probabilities, and the one that its true label gets."""
    probabilities, known = predict_proba(model, table), truth.values < len(model.classes)
    return probabilities, probabilities[np.arange(table.n_rows), truth.values * known] * known


def _brier(probabilities: Array, of_truth: Array) -> Array:
    of_others = np.einsum("ij,ij->i", probabilities, probabilities) - of_truth**2
    # With two classes the custom is to count one of the two equal errors.
    return np.asarray((of_others + (1 - of_truth) ** 2) / (1 + (probabilities.shape[1] == 2)))


def _auc(scores: Array, actual: Array, weights: Array) -> float | None:
    """The chance that a row of the second class outscores one of the first. Ties count half."""
    _, ranks = np.unique(scores, return_inverse=True)
    first, second = (np.bincount(ranks, weights * (actual == label)) for label in (0, 1))
    pairs = first.sum() * second.sum()
    return float(second @ (np.cumsum(first) - first / 2) / pairs) if pairs else None


def _confusion(truth: Target, answers: Array, n_known: int) -> Listing:
    cells = np.bincount(truth.values * n_known + answers, minlength=len(truth.classes) * n_known)
    counts = cells.reshape(-1, n_known)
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


def _show_figures(figures: dict[str, str]) -> str:
    width = max(map(len, figures))
    return "\n".join(f"{name:{width}}  {value}" for name, value in figures.items())
