"""How well the models do on rows that they never saw."""

from collections.abc import Iterator, Mapping
from itertools import chain, cycle

from fraud_assets.cases.results import Results, Row
from fraud_assets.report.pictures.canvas import (
    BLUE,
    DASHED,
    GREY,
    INK,
    NARROW,
    WIDE,
    Axis,
    Drawing,
    Picture,
    Plot,
    short,
)
from fraud_assets.report.samples import plain_feature
from fraud_assets.report.verdict import main_protocol, signal_audit
from fraud_assets.report.words import percent

_MOST_FEATURES = 12
_COLOURS = "#ff7f0e #2ca02c #d62728 #9467bd #8c564b #e377c2 #7f7f7f #bcbd22 #17becf #393b79 #637939 #ffbb78".split()  # noqa: SIM905
_CELLS = ("true_positives", "false_negatives", "false_positives", "true_negatives")


def model_pictures(results: Results) -> Iterator[Picture]:
    protocol = main_protocol(results)
    if not protocol or not results.has("curves"):
        return
    curves = results.rows(
        """SELECT model, list(reviewed ORDER BY rowid) AS reviewed, list(recall ORDER BY rowid) AS recall,
                  list(precision ORDER BY rowid) AS precision, list(false_positive_rate ORDER BY rowid) AS alarms
           FROM curves WHERE protocol = ? GROUP BY model ORDER BY model <> 'selected', model""",
        protocol,
    )
    metrics = {
        (r["model"], r["metric"]): r["value"] for r in results.rows("FROM evaluation WHERE protocol = ?", protocol)
    }
    budget, found = results.about["review_budget"], metrics["selected", "recall_at_budget"]
    yield Picture(
        "found",
        "Fraud found against cases reviewed",
        f"Reviewing the top {percent(budget)} finds {percent(found)} of the known positives.",
        _found([curve for curve in curves if curve["model"] in ("selected", "best_single_feature")], budget, found),
    )
    yield Picture(
        "confusion",
        "Confusion matrix",
        "At the threshold for best F2, which weighs a miss above a false alarm. The queue is cut by capacity instead.",
        _confusion([round(metrics["selected", name]) for name in _CELLS]),
    )
    yield Picture(
        "curves",
        "ROC and precision-recall curves of all models",
        "A useful model bows away from the dashed line of chance.",
        _curves(curves, metrics["chance", "average_precision"]),
    )
    query = "SELECT feature, importance FROM importance WHERE importance > 0 ORDER BY 2 DESC, 1 LIMIT ?"
    if shares := [
        row | {"feature": plain_feature(results, row["feature"])} for row in results.rows(query, _MOST_FEATURES)
    ]:
        caption = "Each feature's share in moving the score."
        if signal_audit(results).get("verdict") != "signal":
            caption += " This model is not shown to beat chance, so the shares may be noise."
        yield Picture("importance", "Feature importance", caption, _importance(shares))


def model_curves(points: Mapping[str, list[float]]) -> Drawing:
    """One model's ROC and precision-recall curves, on white so that they show on any page."""
    drawing = Drawing(640, 280)
    drawing.box(0, 0, drawing.width, drawing.height, "white")
    for left, across, up in ((70, "false_positive_rate", "recall"), (390, "recall", "precision")):
        _plot(drawing, left, 230, across.replace("_", " "), up).line(points[across], points[up], BLUE, stroke_width=2)
    return drawing


def _plot(drawing: Drawing, left: int, width: int, across: str, up: str, title: str = "") -> Plot:
    axes = Axis(0, 1, across, "{:.0%}".format), Axis(0, 1, up, "{:.0%}".format)
    return Plot(drawing, left, 25, width, drawing.height - 75, *axes).draw_axes(title)


def _lines(plot: Plot, curves: list[Row], x: str, y: str) -> dict[str, str]:
    """The selected model comes first, and is drawn on top. Gives each one's colour."""
    coloured = list(zip(curves, chain([BLUE], cycle(_COLOURS)), strict=False))
    for curve, colour in reversed(coloured):
        ys = [curve[y][0] if y == "precision" else 0, *curve[y]]
        plot.line([0, *curve[x]], ys, colour, stroke_width=3 if colour == BLUE else 1.2)
    return {short(curve["model"], 26): colour for curve, colour in coloured}


def _found(curves: list[Row], budget: float, found: float) -> Drawing:
    drawing = Drawing(NARROW, 345)
    plot = _plot(drawing, 70, 425, "Cases reviewed, from the top", "Known positives found")
    plot.line([0, 1], [0, 1], stroke_dasharray=DASHED)
    colours = _lines(plot, curves, "reviewed", "recall")
    plot.dots([budget], [found], INK, 9)
    drawing.legend(365, 225, colours | {"Chance": GREY, "Review capacity": INK})
    return drawing


def _curves(curves: list[Row], base_rate: float) -> Drawing:
    drawing = Drawing(WIDE, 345)
    roc = _plot(drawing, 70, 350, "Negatives flagged", "Positives found (recall)", "ROC")
    roc.line([0, 1], [0, 1], stroke_dasharray=DASHED)
    drawing.legend(885, 32, _lines(roc, curves, "alarms", "recall"))
    precision = _plot(
        drawing, 510, 350, "Positives found (recall)", "Flagged that are positive", "Precision and recall"
    )
    precision.line([0, 1], [base_rate, base_rate], stroke_dasharray=DASHED)
    _lines(precision, curves, "recall", "precision")
    return drawing


def _confusion(counts: list[int]) -> Drawing:
    drawing, width, height = Drawing(NARROW, 345), 195, 145
    for place, word in enumerate(("found", "missed", "false alarms", "rightly passed")):
        row, column = divmod(place, 2)
        x, y, share = 115 + width * column, 20 + height * row, counts[place] / max(sum(counts[2 * row :][:2]), 1)
        drawing.box(x, y, width - 4, height - 4, BLUE, opacity=f"{0.05 + 0.55 * share:.2f}")
        drawing.text(x + width / 2, y + 60, f"{counts[place]:,} {word}", font_size=14)
        drawing.text(x + width / 2, y + 80, f"{percent(share)} of the row", font_size=14)
    for place, (known, flagged) in enumerate((("Known positive", "Flagged"), ("Known negative", "Not flagged"))):
        drawing.text(107, 20 + height * (place + 0.5), known, "end")
        drawing.text(115 + width * (place + 0.5), 2 * height + 30, flagged)
    return drawing


def _importance(rows: list[Row]) -> Drawing:
    drawing = Drawing(WIDE, 20 + 21 * len(rows))
    bars = [(short(row["feature"], 50), row["importance"], percent(row["importance"])) for row in rows]
    drawing.bars(320, 10, 720, bars)
    return drawing
