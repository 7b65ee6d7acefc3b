"""Whether the data looks real, and what could not be read."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from fraud_assets.cases.results import Results, Row
from fraud_assets.report.pictures.canvas import BLUE, GREY, NARROW, ORANGE, WIDE, Axis, Drawing, Picture, Plot, short
from fraud_assets.report.samples import plain_feature

_MOST_AMOUNTS, _MOST_COLUMNS, _MOST_CAUSES = 3, 12, 8
_REFERENCES = {"uniform": ("Against an even spread", ORANGE), "lognormal": ("Against log-normal", BLUE)}


def audit_pictures(results: Results) -> Iterator[Picture]:
    if amounts := _quantiles(results):
        caption = "Points on the diagonal fit that shape. Real amounts lie nearer log-normal than an even spread."
        yield Picture("quantiles", "Q-Q plot of amounts", caption, _qq(amounts))
    if pairs := _latest(results, "audit_correlation", "abs(correlation) DESC, first, second"):
        names, values = _matrix(pairs)
        drawing = _correlation([plain_feature(results, name) for name in names], values)
        caption = "The most related columns. In real data some move together; a blank map suggests generated data."
        yield Picture("correlation", "Correlation map", caption, drawing)
    causes = results.rows(
        """SELECT regexp_replace(reason, '\\d+', 'N', 'g') AS cause, bad, count(*) AS n FROM rejected
           GROUP BY ALL ORDER BY n DESC, cause, bad LIMIT ?""",
        _MOST_CAUSES,
    )
    if causes:
        caption = "Orange rows could not be read; grey ones, such as repeats, lose nothing."
        yield Picture("rejected", "Rejected rows", caption, _rejected(causes))


def _latest(results: Results, table: str, order: str) -> list[Row]:
    if not results.has(table):
        return []
    latest = f"WHERE period = (SELECT max(period) FROM {table})" if results.has(table, "period") else ""
    return results.rows(f"FROM {table} {latest} ORDER BY {order}")


def _quantiles(results: Results) -> list[tuple[str, dict[str, list]]]:
    amounts: dict[str, dict[str, list]] = {}
    for row in _latest(results, "audit_uniformity", "subject, reference, probability"):
        point = np.array([row["expected"], row["observed"]], float)
        if row["reference"] in _REFERENCES and np.isfinite(point).all():
            amounts.setdefault(row["subject"], {}).setdefault(row["reference"], []).append(point)
    return list(amounts.items())[:_MOST_AMOUNTS]


def _qq(amounts: list[tuple[str, dict[str, list]]]) -> Drawing:
    drawing = Drawing(WIDE, 310) if len(amounts) > 1 else Drawing(NARROW, 420)
    width = drawing.width / len(amounts)
    for place, (subject, references) in enumerate(amounts):
        every = np.concatenate(list(references.values()))
        low, high = every.min(axis=0), every.max(axis=0)
        axes = Axis(low[0], high[0], "Expected"), Axis(low[1], high[1], short(subject.rpartition(".")[2]))
        plot = Plot(drawing, place * width + 70, 15, width - 95, drawing.height - 65, *axes).draw_axes()
        if low.max() < high.min():
            plot.line([low.max(), high.min()], [low.max(), high.min()])
        for reference, points in references.items():
            expected, observed = np.transpose(points)
            plot.dots(expected, observed, _REFERENCES[reference][1], 4)
    drawing.legend(85, 22, dict(_REFERENCES.values()))
    return drawing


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


def _correlation(names: list[str], values: list[list[float]]) -> Drawing:
    drawing, left, side = Drawing(NARROW, 420), 210, 300
    cell = side / len(names)

    def shade(x: float, y: float, width: float, height: float, value: float) -> None:
        colour, opacity = ORANGE if value > 0 else BLUE, f"{abs(value):.2f}"
        drawing.box(x, y, width - 1, height - 1, "#f4f6f9")
        drawing.box(x, y, width - 1, height - 1, colour, opacity=opacity)

    for row, name in enumerate(names):
        drawing.text(left - 6, 20 + cell * (row + 0.5), f"{short(name, 30)} ({row + 1})", "end", font_size=11)
        drawing.text(left + cell * (row + 0.5), side + 32, str(row + 1), font_size=11)
        for column, value in enumerate(values[row]):
            if not np.isnan(value):
                shade(left + cell * column, 20 + cell * row, cell, cell, value)
    for step in range(9):
        shade(left + side * step / 9, side + 56, side / 9, 14, step / 4 - 1)
        drawing.text(left + side * (step + 0.5) / 9, side + 82, "" if step % 4 else str(step // 4 - 1), font_size=11)
    return drawing


def _rejected(causes: list[Row]) -> Drawing:
    drawing = Drawing(WIDE, 20 + 28 * len(causes))
    rows = [(short(cause["cause"], 70), cause["n"], f"{cause['n']:,}") for cause in causes]
    drawing.bars(440, 10, 600, rows, [ORANGE if cause["bad"] else GREY for cause in causes], pitch=28)
    return drawing
