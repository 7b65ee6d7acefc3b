"""How well the models do on rows that they never saw."""

from collections.abc import Iterator

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fraud_assets.cases.results import Results, Row
from fraud_assets.report.pictures.canvas import BLUE, GREY, PERCENT, Picture, bars, panels, short
from fraud_assets.report.samples import plain_feature
from fraud_assets.report.verdict import main_protocol, signal_audit
from fraud_assets.report.words import percent

_MOST_FEATURES = 12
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
        _found,
        ([curve for curve in curves if curve["model"] in ("selected", "best_single_feature")], budget, found),
    )
    yield Picture(
        "confusion",
        "Confusion matrix",
        "At the threshold for best F2, which weighs a miss above a false alarm. The queue is cut by capacity instead.",
        _confusion,
        [round(metrics["selected", name]) for name in _CELLS],
    )
    yield Picture(
        "curves",
        "ROC and precision-recall curves of all models",
        "A useful model bows away from the dashed line of chance.",
        _curves,
        (curves, metrics["chance", "average_precision"]),
        wide=True,
    )
    query = "SELECT feature, importance FROM importance WHERE importance > 0 ORDER BY 2 DESC, 1 LIMIT ?"
    if shares := [
        row | {"feature": plain_feature(results, row["feature"])} for row in results.rows(query, _MOST_FEATURES)
    ]:
        caption = "Each feature's share in moving the score."
        if signal_audit(results).get("verdict") != "signal":
            caption += " This model is not shown to beat chance, so the shares may be noise."
        yield Picture("importance", "Feature importance", caption, _importance, shares, True, 0.3 + 0.22 * len(shares))


def _lines(axes: Axes, curves: list[Row], x: str, y: str) -> None:
    for number, curve in enumerate(curves):
        is_selected = curve["model"] == "selected"
        colour = BLUE if is_selected else colormaps["tab10"](number % 9 or 9)
        xs, ys = [0, *curve[x]], [curve[y][0] if y == "precision" else 0, *curve[y]]
        label, width = short(curve["model"], 26), 2.4 if is_selected else 1
        axes.plot(
            xs,
            ys,
            color=colour,
            linewidth=width,
            linestyle="-" if number < 10 else ":",
            zorder=2 + is_selected,
            label=label,
        )
    axes.set(xlim=(0, 1), ylim=(0, 1.02))
    axes.xaxis.set_major_formatter(PERCENT)
    axes.yaxis.set_major_formatter(PERCENT)


def _found(figure: Figure, data: tuple[list[Row], float, float]) -> None:
    (curves, budget, found), (axes,) = data, panels(figure)
    _lines(axes, curves, "reviewed", "recall")
    axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1, label="Chance")
    axes.plot([budget], [found], "o", color="black", zorder=4, label="Review capacity")
    axes.set(xlabel="Cases reviewed, from the top", ylabel="Known positives found")
    axes.legend(loc="lower right")


def _curves(figure: Figure, data: tuple[list[Row], float]) -> None:
    (curves, base_rate), (roc, precision) = data, [figure.add_axes((x, 0.15, 0.335, 0.77)) for x in (0.06, 0.475)]
    _lines(roc, curves, "alarms", "recall")
    roc.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    roc.set(title="ROC", xlabel="Negatives flagged", ylabel="Positives found (recall)")
    figure.legend(loc="center left", bbox_to_anchor=(0.825, 0.54))
    _lines(precision, curves, "recall", "precision")
    precision.axhline(base_rate, linestyle="--", color=GREY, linewidth=1)
    precision.set(title="Precision and recall", xlabel="Positives found (recall)", ylabel="Flagged that are positive")


def _confusion(figure: Figure, counts: list[int]) -> None:
    (axes,), cells = panels(figure, left=1.2, bottom=0.35), np.reshape(counts, (2, 2))
    shares = cells / cells.sum(axis=1, keepdims=True).clip(min=1)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1.2, edgecolors="white", linewidth=3)
    for (row, column), word in np.ndenumerate([["found", "missed"], ["false alarms", "rightly passed"]]):
        text = f"{cells[row, column]:,} {word}\n{percent(shares[row, column])} of the row"
        colour = "white" if shares[row, column] > 0.65 else "black"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, fontsize=10)
    axes.set_xticks([0.5, 1.5], ["Flagged", "Not flagged"])
    axes.set_yticks([0.5, 1.5], ["Known positive", "Known negative"])
    axes.set_ylim(2, 0)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)


def _importance(figure: Figure, rows: list[Row]) -> None:
    (axes,), shares = panels(figure, left=3.2, bottom=0.1), [row["importance"] for row in rows]
    bars(axes, [short(row["feature"], 46) for row in rows], shares, list(map(percent, shares)))
