"""Ledgers: how much of the year they cover, and where the money goes."""

from collections.abc import Iterator
from math import log10

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fraud_assets.cases.results import Results, Row
from fraud_assets.models.wording import dollars
from fraud_assets.report.pictures.canvas import BLUE, GREY, ORANGE, Picture, bars, panels, short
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
    SELECT category_group AS name, list([n, dollars, band] ORDER BY band, n, dollars) AS points
    FROM spent JOIN standing USING (entity_id, period)
    GROUP BY name ORDER BY name IS NOT NULL, round(sum(dollars)) DESC, name LIMIT ?"""


def spending_pictures(results: Results) -> Iterator[Picture]:
    if not (results.has("time_on_record", "days_observed") and results.has("spending_by_group", "transactions")):
        return
    days = results.frame("SELECT days_observed FROM time_on_record")["days_observed"].to_numpy()
    counts = np.bincount((days.clip(1, 366) - 1) // _DAYS_A_BIN, minlength=366 // _DAYS_A_BIN + 1).tolist()
    caption = "Days of each year that a ledger covers. A short one says little."
    yield Picture("time", "Time on record", caption, _time_on_record, counts)
    budget = results.about["review_budget"]
    if scatters := results.rows(_POINTS, budget, _MOST_GROUPS + 1):
        names = ("The rest", f"Top {percent(min(4 * budget, 1))}", f"Top {percent(budget)}")
        caption = "Each dot is one ledger's year, coloured by its rank in that year."
        yield Picture("overall", "Dollars against frequency", caption, _overall, (scatters[0]["points"], names))
    groups = results.rows(
        """SELECT category_group AS name, sum(transactions)::BIGINT AS n, sum(dollars)::DOUBLE AS dollars
           FROM spending_by_group GROUP BY name ORDER BY dollars DESC, name LIMIT ?""",
        _MOST_GROUPS,
    )
    if groups:
        caption = f"Over all years, for the {len(groups)} groups with the most dollars."
        yield Picture("groups", "Count and dollars by group", caption, _totals, groups, True, 0.6 + 0.21 * len(groups))
    if each := scatters[1:]:
        caption = (
            "Dollars a year (up) against payments a year (across), on the same logarithmic scales; colours as above."
        )
        height = 0.3 + 1.55 * -(-len(each) // _ACROSS)
        yield Picture("each-group", "Dollars against frequency in each group", caption, _each, each, True, height)


def _time_on_record(figure: Figure, counts: list[int]) -> None:
    (axes,) = panels(figure)
    axes.bar(np.arange(len(counts)) * _DAYS_A_BIN, counts, _DAYS_A_BIN * 0.9, align="edge", color=BLUE)
    axes.set(xlabel="Days on record", ylabel="Ledgers", xticks=[0, 90, 180, 270, 365])


def _totals(figure: Figure, groups: list[Row]) -> None:
    count, money = figure.add_axes((0.24, 0.01, 0.36, 0.92)), figure.add_axes((0.63, 0.01, 0.36, 0.92))
    numbers, sums = [group["n"] for group in groups], [group["dollars"] for group in groups]
    bars(count, [short(group["name"], 36) for group in groups], numbers, [f"{n:,}" for n in numbers])
    bars(money, [], [max(total, 0) for total in sums], list(map(dollars, sums)))
    count.set_title("Payments", loc="left")
    money.set_title("Dollars", loc="left")


def _dots(axes: Axes, x: np.ndarray, y: np.ndarray, bands: np.ndarray, size: float) -> None:
    for band, colour in enumerate(_COLOURS):
        style = {"markersize": size + 0.6 * band, "alpha": 0.5 + 0.2 * band, "markeredgewidth": 0, "rasterized": True}
        axes.plot(x[bands == band], y[bands == band], "o", color=colour, **style)  # type: ignore[arg-type]


def _overall(figure: Figure, data: tuple[list[list[float]], tuple[str, ...]]) -> None:
    (axes,), (payments, spent, bands) = panels(figure, left=0.8), np.array(data[0]).T
    _dots(axes, payments, spent, bands, 3)
    axes.set(xscale="log", yscale="log", xlabel="Payments a year", ylabel="Dollars a year")
    for axis, values, written in ((axes.xaxis, payments, "{:,.0f}".format), (axes.yaxis, spent, dollars)):
        steps = [step * 10**power for power in range(13) for step in (1, 3)]
        ticks = [step for step in steps if values.min() <= step <= values.max()] or [values.max()]
        axis.set_ticks(ticks, list(map(written, ticks)))
    axes.minorticks_off()
    keys = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in _COLOURS]
    axes.legend(keys[::-1], data[1][::-1], loc="lower right")


def _each(figure: Figure, groups: list[Row]) -> None:
    """Panels are cells of one pair of axes: two dozen real ones would take seconds."""
    down, axes = (
        -(-len(groups) // _ACROSS),
        figure.add_axes((0.05, 0.3 / figure.get_figheight(), 0.95, 1 - 0.3 / figure.get_figheight())),
    )
    points = np.concatenate([np.array(group["points"]) for group in groups])
    panel = np.repeat(np.arange(len(groups)), [len(group["points"]) for group in groups])
    most_x, most_y = (max(log10(points[:, i].max()), 1) for i in (0, 1))

    def across(value: np.ndarray | float) -> np.ndarray:
        return 0.04 + 0.84 * np.log10(value) / most_x

    def up(value: np.ndarray | float) -> np.ndarray:
        return 0.03 + 0.72 * np.log10(value) / most_y

    _dots(axes, panel % _ACROSS + across(points[:, 0]), up(points[:, 1]) - panel // _ACROSS, points[:, 2], 1.8)
    corners = [(n % _ACROSS, -(n // _ACROSS)) for n in range(len(groups))]
    frames = [point for x, y in corners for point in ((x, y + 0.78), (x, y), (x + 0.92, y), (np.nan, np.nan))]
    axes.plot(*zip(*frames, strict=True), color=GREY, linewidth=0.8)
    for (x, y), group in zip(corners, groups, strict=True):
        axes.text(x, y + 0.82, short(group["name"], 27), fontsize=8)
    small = {"fontsize": 7, "color": "#52606d"}
    for row in range(down):
        for power in range(0, int(most_y) + 1, 2):
            axes.text(-0.03, up(10**power) - row, dollars(10**power), small, ha="right", va="center")
    for x, y in corners[-_ACROSS:]:
        for power in range(int(most_x) + 1):
            axes.text(x + across(10**power), y - 0.03, f"{10**power:,}", small, ha="center", va="top")
    axes.set(xlim=(0, _ACROSS), ylim=(0.99 - down, 1))
    axes.set_axis_off()
