"""The report's scores: new rows beside training's, and how well the event is ranked."""

from collections.abc import Mapping

from rulecraft.model.forest import Forest, Model
from rulecraft.model.text import show_name, show_value
from rulecraft.model.tree import Tree
from rulecraft.review.evaluate import ClassScores, scores_on, training_figures
from rulecraft.review.report.charts import calibration_chart, gains_chart
from rulecraft.review.report.glossary import FIGURES
from rulecraft.review.report.markup import glossary, table, words
from rulecraft.review.rows import Sample


def scores_section(model: Model, sample: Sample | None, reference: Sample | None) -> str:
    scores = scores_on(model, sample) if sample and sample.truth else None
    columns = {"this data": scores.figures} if scores else {}
    if isinstance(model, Tree):
        columns["training"] = training_figures(model)
    if reference and reference.truth:
        figures = scores_on(model, reference).figures
        repeats = bool(columns.get("training")) and columns["training"].items() <= figures.items()
        columns["training" if repeats else "reference"] = figures
    columns = {name: figures for name, figures in columns.items() if figures}
    fair = "The scores on this data are fair only if the model never saw its rows."
    notes = [
        fair if scores else _why_none(model, sample),
        "Those in training flatter it." if "training" in columns else "",
        "To see training's beside them, give the training rows as the reference."
        if list(columns) == ["this data"]
        else "",
        f"Out of bag, its {'accuracy' if model.classes else 'R²'} is {model.oob_score:.4f}."
        if isinstance(model, Forest) and model.oob_score is not None
        else "",
    ]
    parts = [words(*notes), _side_by_side(columns) if columns else ""]
    if isinstance(scores, ClassScores):
        parts += ["<h3>Labels</h3>", table(scores.confusion, "confusion"), _of_event(scores)]
    return "\n".join(parts)


def _why_none(model: Model, sample: Sample | None) -> str:
    if sample is None:
        return "No data was given, so there are no held-out scores."
    if model.schema.target is None:
        return "The model does not know its target's name, so it has no scores. Name the target."
    return f"The data has no values of {show_name(model.schema.target)}, so it has no scores."


def _side_by_side(columns: Mapping[str, Mapping[str, str]]) -> str:
    shown = {
        name: each for name, each in FIGURES.items() if any(name in c for c in columns.values())
    }
    heads = "".join(f'<th class="number">{name}</th>' for name in columns)
    rows = (
        f'<tr><th scope="row">{name}</th>'
        + "".join(f'<td class="number">{each.get(name, "")}</td>' for each in columns.values())
        + "</tr>\n"
        for name in shown
    )
    head = f"<thead><tr><td></td>{heads}</tr></thead>"
    body = f"<tbody>\n{''.join(rows)}</tbody>"
    return f'<table class="scores">{head}{body}</table>{glossary(shown.items())}'


def _of_event(scores: ClassScores) -> str:
    if not (scores.ranking and scores.gains and scores.calibration):
        return ""
    event = show_value(scores.event)
    gains = (
        f"What flagging the rows likeliest to be {event} would catch. The dashed line is chance."
    )
    truth = f"Whether the probabilities of {event} come true. On the dashed line, they do."
    parts = (
        ("Gains", gains, gains_chart(scores.ranking), table(scores.gains, "gains")),
        (
            "Calibration",
            truth,
            calibration_chart(scores.calibration),
            table(scores.calibration, "calibration"),
        ),
    )
    return "\n".join(
        f'<div class="chart"><h3>{title}</h3>{words(note)}'
        f"<div>{chart}<div>{listed}</div></div></div>"
        for title, note, chart, listed in parts
    )
