"""A plain sentence on each column of the report's tables, and on each of its figures."""

_INTERVAL = "A 95% interval around the rate or mean just before it."

FIGURES = {
    "rows": "How many rows were scored.",
    "weight": "Their total weight. The other figures are weighted.",
    "accuracy": "The share of rows that get the right label.",
    "baseline": "The accuracy of always answering the commonest label.",
    "log loss": "How surprised the model is by the truth. Lower is better.",
    "Brier": "The mean squared error of the probabilities. Lower is better.",
    "AUC": "The chance that a row with the event outranks one without. A coin gets 0.5.",
    "average precision": "The precision averaged over all cutoffs. A coin gets the event's rate.",
    "KS": "The widest gap between the shares of events and of other rows that a cutoff flags.",
    "mean cost": "What the model's mistakes cost, for each row.",
    "RMSE": "The root of the mean squared error, in the target's units.",
    "MAE": "The mean size of an error, in the target's units.",
    "R²": "The share of the target's variance that the model explains.",
    "deviance": "The mean Poisson deviance: the error for counts and rates. Lower is better.",
    "deviance explained": "The share of the deviance saved, against always answering the mean.",
}

_COLUMNS = {
    "rules": {
        "rule": "The rule's number, as in the picture and the code.",
        "conditions": "What a row must meet.",
        "also_takes": "Missing and unseen values that meet the rule too, though training had none.",
        "prediction": "What the rule answers.",
        "adds": "What the rule adds to the forest's score.",
        "points": "What the rule adds to the total, or to a class's, of each row that meets it.",
        "rows": "How many rows meet the rule.",
        "share": "Those rows as a share of all.",
        "weight": "Their total weight. Rates and means are weighted.",
        "precision": "The share of them that have the predicted label.",
        "low, high": _INTERVAL,
        "lift": "The precision over that label's share of all rows.",
        "mean": "The mean of the target in those rows.",
        "sd": "Its standard deviation there.",
        "event_rate": "The share of the rule's rows that have the event.",
        "event_lift": "That rate over the event's rate in all rows.",
        "event_share": "The share of all events that the rule holds.",
        "probability": "The model's own probability of the event, which sets the label.",
        "train_share": "The rule's share of the training rows, or of the reference.",
        "change": "How far its share has moved since.",
        "psi": "Its part of the population stability index.",
    },
    "confusion": {
        "actual": "The true label.",
        "predicted": "How many of its rows the model gave each label.",
        "recall": "The share of its rows that the model labels rightly.",
        "precision": "The share of the rows given this label that truly have it.",
    },
    "gains": {
        "top": "A share of the rows, from the likeliest down. Rows that tie stay together.",
        "rows": "How many rows that is.",
        "probability": "The lowest probability among them.",
        "precision": "The share of them that have the event.",
        "recall": "The share of all events that they hold.",
        "lift": "Their precision over the event's rate in all rows.",
    },
    "calibration": {
        "band": "A group of rows with like probabilities, from the likeliest down.",
        "rows": "How many rows it has.",
        "predicted": "Their mean probability of the event.",
        "observed": "The share of them that had it.",
        "low, high": _INTERVAL,
    },
    "drift": {
        "column": "A column of the table.",
        "missing": "The share of rows that lack a value.",
        "unseen": "The share whose category training never had.",
        "reference_missing": "The share of the reference's rows that lack a value.",
        "psi": "How far its values have moved from the reference's.",
        "tested": "Whether any rule looks at the column.",
    },
    "importance": {
        "column": "A column that the model tests.",
        "importance": "Its share of the impurity removed in training, or of how much points vary.",
        "splits": "How many splits test it.",
        "rules": "How many rules test it.",
        "shuffled": "The rise in the Brier score or mean squared error if it is shuffled.",
    },
}


def meaning_of(topic: str, column: str) -> tuple[str, str]:
    """The heading under which a column is explained, and its sentence."""
    known = _COLUMNS[topic]
    if column in ("low", "high"):
        column = "low, high"
    elif column not in known:  # one of a family, with a column for each class
        column = next(family for family in ("points", "predicted") if column.startswith(family))
    return column.replace("_", " "), known[column]
