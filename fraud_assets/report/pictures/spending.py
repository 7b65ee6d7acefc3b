"""Ledgers: how much of the year they cover, and where the money goes."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fraud_assets.cases.results import Results, Row
from fraud_assets.models.wording import dollars
from fraud_assets.report.pictures.canvas import BLUE, GREY, NARROW, ORANGE, WIDE, Axis, Drawing, Picture, Plot, short
from fraud_assets.report.words import percent

_MOST_GROUPS, _ACROSS, _DAYS_A_BIN = 30, 6, 15
_COLOURS = (GREY, BLUE, ORANGE)
# Where each ledger stands in its year: 2 within the review budget, 1 within four times that, else 0.
_POINTS = """
    WITH standing AS (
        SELECT entity_id, period, ceil(? * count(*) OVER (PARTITION BY period)) AS edge,
               (rank <= edge)::INT + (rank <= 4 * edge)::INT AS band
        FROM ranked QUALIFY is_scored
    ),
    spent AS (
        SELECT entity_id, period, category_group, sum(dollars)::DOUBLE AS dollars, sum(transactions)::DOUBLE AS n
        FROM spending_by_group GROUP BY entity_id, period, ROLLUP (category_group) HAVING sum(dollars) >= 1
    )
    SELECT category_group AS name, list(greatest(n, 1)) AS payments, list(dollars) AS spent, list(band) AS bands
    FROM spent JOIN standing USING (entity_id, period)
    GROUP BY name ORDER BY name IS NOT NULL, round(sum(dollars)) DESC, name LIMIT ?"""


def spending_pictures(results: Results) -> Iterator[Picture]:
    if not (results.has("time_on_record", "days_observed") and results.has("spending_by_group", "transactions")):
        return
    days = results.frame("SELECT days_observed FROM time_on_record")["days_observed"].to_numpy()
    counts = np.bincount((days.clip(1, 366) - 1) // _DAYS_A_BIN, minlength=366 // _DAYS_A_BIN + 1).tolist()
    caption = "Days of each year that a ledger covers. A short one says little."
    yield Picture("time", "Time on record", caption, _time_on_record(counts))
    budget = results.about["review_budget"]
    if scatters := results.rows(_POINTS, budget, _MOST_GROUPS + 1):
        names = ("The rest", f"Top {percent(min(4 * budget, 1))}", f"Top {percent(budget)}")
        caption = "Each dot is one ledger's year, coloured by its rank in that year."
        yield Picture("overall", "Dollars against frequency", caption, _overall(scatters[0], names))
    groups = results.rows(
        """SELECT category_group AS name, sum(transactions)::BIGINT AS n, sum(dollars)::DOUBLE AS dollars
           FROM spending_by_group GROUP BY name ORDER BY dollars DESC, name LIMIT ?""",
        _MOST_GROUPS,
    )
    if groups:
        caption = f"Over all years, for the {len(groups)} groups with the most dollars."
        yield Picture("groups", "Count and dollars by group", caption, _totals(groups))
    if each := scatters[1:]:
        caption = (
            "Dollars a year (up) against payments a year (across), on the same logarithmic scales; colours as above."
        )
        yield Picture("each-group", "Dollars against frequency in each group", caption, _each(each))


def _time_on_record(counts: list[int]) -> Drawing:
    drawing, edges = Drawing(NARROW, 345), np.arange(len(counts) + 1) * _DAYS_A_BIN
    plot = Plot(drawing, 70, 15, 425, 280, Axis(0, edges[-1], "Days on record"), Axis(0, max(counts), "Ledgers"))
    plot.steps(edges, counts, "none", fill=BLUE)
    return plot.draw_axes().drawing


def _totals(groups: list[Row]) -> Drawing:
    drawing = Drawing(WIDE, 35 + 21 * len(groups))
    drawing.bars(250, 28, 380, [(short(group["name"], 38), group["n"], f"{group['n']:,}") for group in groups])
    drawing.bars(665, 28, 380, [("", max(group["dollars"], 0), dollars(group["dollars"])) for group in groups])
    drawing.text(250, 14, "Payments", "start")
    drawing.text(665, 14, "Dollars", "start")
    return drawing


def _axes(groups: list[Row], *titles: str) -> list[Axis]:
    """With room for the dots at their ends."""
    ends = [np.concatenate([group[name] for group in groups]) for name in ("payments", "spent")]
    return [
        Axis(values.min() / 1.3, values.max() * 1.3, title, written, is_log=True)
        for values, title, written in zip(ends, titles, ("{:,.0f}".format, dollars), strict=True)
    ]


def _dots(plot: Plot, group: Row, size: float) -> None:
    payments, spent, bands = (np.array(group[name]) for name in ("payments", "spent", "bands"))
    for band, colour in enumerate(_COLOURS):
        plot.dots(payments[bands == band], spent[bands == band], colour, size + 0.8 * band, opacity=(6 + band) / 8)


def _overall(total: Row, names: tuple[str, ...]) -> Drawing:
    drawing = Drawing(NARROW, 345)
    _dots(Plot(drawing, 70, 15, 425, 280, *_axes([total], "Payments a year", "Dollars a year")).draw_axes(), total, 4)
    drawing.legend(410, 245, dict(zip(names[::-1], _COLOURS[::-1], strict=True)))
    return drawing


def _each(groups: list[Row]) -> Drawing:
    """Only the outer panels have ticks."""
    drawing, (across, up) = Drawing(WIDE, 25 + 148 * -(-len(groups) // _ACROSS)), _axes(groups, "", "")
    for place, group in enumerate(groups):
        row, column = divmod(place, _ACROSS)
        own_across = across if place >= len(groups) - _ACROSS else replace(across, written=None)
        own_up = replace(up, written=None) if column else up
        plot = Plot(drawing, 55 + 166 * column, 32 + 148 * row, 150, 108, own_across, own_up)
        _dots(plot.draw_axes(short(group["name"], 25)), group, 2.4)
    return drawing
