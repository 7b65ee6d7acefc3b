"""Whether the data looks real, and what could not be read."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from fraud_assets.cases.results import Results, Row
from fraud_assets.report.pictures.canvas import BLUE, GREY, NUMBER, ORANGE, Picture, bars, name_rows, panels, short
from fraud_assets.report.samples import plain_feature

_MOST_AMOUNTS, _MOST_COLUMNS, _MOST_CAUSES = 3, 12, 8
_REFERENCES = {"uniform": ("Against an even spread", ORANGE), "lognormal": ("Against log-normal", BLUE)}


def audit_pictures(results: Results) -> Iterator[Picture]:
    if amounts := _quantiles(results):
        caption = "Points on the diagonal fit that shape. Real amounts lie nearer log-normal than an even spread."
        is_wide = len(amounts) > 1
        yield Picture("quantiles", "Q-Q plot of amounts", caption, _qq, amounts, is_wide, 3.2 if is_wide else 4.4)
    if pairs := _latest(results, "audit_correlation", "abs(correlation) DESC, first, second"):
        names, values = _matrix(pairs)
        matrix = [plain_feature(results, name) for name in names], values
        caption = "The most related columns. In real data some move together; a blank map suggests generated data."
        yield Picture("correlation", "Correlation map", caption, _correlation, matrix, height=4.4)
    causes = results.rows(
        """SELECT regexp_replace(reason, '\\d+', 'N', 'g') AS cause, bad, count(*) AS n FROM rejected
           GROUP BY ALL ORDER BY n DESC, cause, bad LIMIT ?""",
        _MOST_CAUSES,
    )
    if causes:
        caption = "Orange rows could not be read; grey ones, such as repeats, lose nothing."
        height = 0.5 + 0.3 * len(causes)
        yield Picture("rejected", "Rejected rows", caption, _rejected, causes, True, height)


def _latest(results: Results, table: str, order: str) -> list[Row]:
    if not results.has(table):
        return []
    latest = f"WHERE period = (SELECT max(period) FROM {table})" if results.has(table, "period") else ""
    return results.rows(f"FROM {table} {latest} ORDER BY {order}")


def _quantiles(results: Results) -> list[tuple[str, dict[str, list]]]:
    amounts: dict[str, dict[str, list]] = {}
    for row in _latest(results, "audit_uniformity", "subject, reference, probability"):
        if row["reference"] in _REFERENCES:
            points = amounts.setdefault(row["subject"], {}).setdefault(row["reference"], [])
            points.append((row["expected"], row["observed"]))
    return list(amounts.items())[:_MOST_AMOUNTS]


def _qq(figure: Figure, amounts: list[tuple[str, dict[str, list]]]) -> None:
    for axes, (subject, references) in zip(panels(figure, len(amounts), len(amounts)), amounts, strict=True):
        for reference, points in references.items():
            label, colour = _REFERENCES[reference]
            axes.plot(*zip(*points, strict=True), ".", color=colour, markersize=4, label=label)
        axes.axline((0, 0), slope=1, color=GREY, linewidth=1, zorder=0)
        axes.set(xlabel="Expected", ylabel=short(subject.rpartition(".")[2]))
        axes.xaxis.set_major_formatter(NUMBER)
        axes.yaxis.set_major_formatter(NUMBER)
    figure.axes[0].legend(loc="best")


def _matrix(pairs: list[Row]) -> tuple[list[str], list[list[float]]]:
    """The label and the columns that go with it most; without one, the columns that go with others most."""
    weight: Counter[str] = Counter()
    with_label = [pair for pair in pairs if pair["second"] == "label"]
    for pair in with_label or pairs:
        for name in (pair["first"], pair["second"]):
            weight[name] += abs(pair["correlation"]) + 1e-9
    names = sorted(weight, key=lambda name: (name != "label", -weight[name]))[:_MOST_COLUMNS]
    values = {frozenset((pair["first"], pair["second"])): pair["correlation"] for pair in pairs}
    return names, [[values.get(frozenset((row, column)), float("nan")) for column in names] for row in names]


def _correlation(figure: Figure, data: tuple[list[str], list[list[float]]]) -> None:
    (names, values), (axes,) = data, panels(figure, left=2.2, bottom=1)
    places = np.arange(len(names))
    style: Row = {"cmap": "RdBu_r", "vmin": -1, "vmax": 1, "edgecolors": "white"}
    axes.pcolormesh(places, places, np.array(values), **style)
    name_rows(axes, [f"{short(name, 28)} ({n})" for n, name in enumerate(names, start=1)], size=8)
    axes.set(xlim=(-0.5, len(names) - 0.5), ylim=(len(names) - 0.5, -0.5))
    below: Row = {"transform": axes.get_xaxis_transform(), "ha": "center", "va": "top", "fontsize": 8}
    for column in range(len(names)):
        axes.text(column, -0.015, str(column + 1), **below)
    below["transform"], steps = axes.transAxes, np.linspace(-1, 1, 9)
    axes.pcolormesh(np.linspace(0, 1, 10), [-0.16, -0.12], [steps], transform=axes.transAxes, clip_on=False, **style)
    for place, step in ((1 / 18, "-1"), (0.5, "0"), (17 / 18, "1")):
        axes.text(place, -0.18, step, **below)


def _rejected(figure: Figure, causes: list[Row]) -> None:
    (axes,), counts = panels(figure, left=4.6, bottom=0.1), [cause["n"] for cause in causes]
    colours = [ORANGE if cause["bad"] else GREY for cause in causes]
    bars(axes, [short(cause["cause"], 70) for cause in causes], counts, [f"{count:,}" for count in counts], colours)
