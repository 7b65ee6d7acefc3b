"""How the leading features differ between the labels."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from fraud_assets.cases.results import Results, Row
from fraud_assets.models.wording import spell
from fraud_assets.report.pictures.canvas import DASHED, ORANGE, WIDE, Axis, Drawing, Picture, Plot, short
from fraud_assets.report.samples import important_features, plain_feature, sample_features
from fraud_assets.report.words import percent

_CONSIDERED, _PANELS, _BINS, _LEVELS, _FEWEST_ROWS = 10, 3, 24, 6, 10
_PALE_BLUE = "#b1c7e1"


def label_pictures(results: Results) -> Iterator[Picture]:
    if not (names := important_features(results)[:_CONSIDERED]):
        return
    negative, positive = (sample_features(results, names, [label]) for label in (0, 1))
    counts = results.rows("SELECT count_if(label = 0) AS no, count_if(label = 1) AS yes FROM training_labels")[0]
    # Each class was thinned on its own, and only where it is large.
    weights = [_thinning(counts[name], rows) for name, rows in (("no", negative), ("yes", positive))]
    known = [name for name in names if negative[name].count() and positive[name].count()]
    smooth = [name for name in known if negative[name].dtype.is_numeric() and negative[name].n_unique() > _LEVELS]
    titles = {name: {"name": plain_feature(results, name)} for name in known}
    if smooth:
        densities = [_density(negative[name], positive[name]) | titles[name] for name in smooth[:_PANELS]]
        caption = "Where the two shapes coincide, the feature says nothing by itself. The outer 1% is in the end bins."
        yield Picture("densities", "Densities by label", caption, _densities(densities))
    rates = [_rate(negative[name], positive[name], weights, name in smooth) | titles[name] for name in known[:_PANELS]]
    if rates := [rate for rate in rates if rate["levels"]]:
        caption = "The share of known positives at each level. The dashed line is the share among all."
        yield Picture("rates", "Rates by label", caption, _rates(rates))


def _thinning(count: int, sample: pl.DataFrame) -> float:
    return round(int(count) / max(sample.height, 1), 3) if sample.height > 20_000 else 1


def _density(*classes: pl.Series) -> Row:
    values = [each.drop_nulls().to_numpy() for each in classes]
    ends = np.array([np.quantile(each, [0.01, 0.5, 0.99]) for each in values])
    low, high = ends.min(), ends.max()
    is_skewed = bool(low > 0 and high > 30 * ends[0, 1])
    edges = (np.geomspace if is_skewed else np.linspace)(low, high if high > low else low + 1, _BINS + 1)
    shares = [(np.histogram(each.clip(edges[0], edges[-1]), edges)[0] / len(each)).tolist() for each in values]
    return {"edges": edges.tolist(), "shares": shares, "is_skewed": is_skewed}


def _densities(features: list[Row]) -> Drawing:
    drawing, width = Drawing(WIDE, 250), WIDE / _PANELS
    for place, feature in enumerate(features):
        (negative, positive), edges = feature["shares"], feature["edges"]
        across = Axis(edges[0], edges[-1], is_log=feature["is_skewed"])
        up = Axis(0, 1.3 * max(*negative, *positive), written=None)
        plot = Plot(drawing, place * width + 24, 28, width - 48, 195, across, up).draw_axes(short(feature["name"], 50))
        plot.steps(edges, negative, "none", fill=_PALE_BLUE)
        plot.steps(edges, positive, ORANGE, stroke_width=2)
    drawing.legend(width - 135, 40, {"Known negative": _PALE_BLUE, "Known positive": ORANGE})
    return drawing


def _rate(negative: pl.Series, positive: pl.Series, weights: list[float], is_smooth: bool) -> Row:
    rows = pl.concat(
        pl.DataFrame({"value": values}).with_columns(label=label, weight=pl.lit(weights[label], pl.Float64))
        for label, values in enumerate((negative, positive))
    ).drop_nulls()
    value, weight = pl.col("value"), pl.col("weight")
    level = (
        pl.Series(np.searchsorted(np.nanquantile(negative.to_numpy(), [0.2, 0.4, 0.6, 0.8]), rows["value"]))
        if is_smooth
        else rows["value"]
    )
    share = ((weight * pl.col("label")).sum() / weight.sum()).round(6)
    groups = (
        rows.with_columns(level=level).group_by("level").agg(low=value.min(), high=value.max(), share=share, n=pl.len())
    )
    common = (
        groups.filter(pl.col("n") >= _FEWEST_ROWS).sort(-pl.col("n").cast(pl.Int64), "low").head(_LEVELS).sort("low")
    )
    levels = [
        " to ".join(dict.fromkeys(end if isinstance(end, str) else spell(end) for end in ends))
        for ends in common.select("low", "high").rows()
    ]
    return {
        "levels": levels,
        "shares": common["share"].to_list(),
        "all": rows.select(share).item(),
    }


def _rates(features: list[Row]) -> Drawing:
    drawing, width = Drawing(WIDE, 40 + 30 * max(len(feature["levels"]) for feature in features)), WIDE / _PANELS
    for place, feature in enumerate(features):
        levels, left = zip(feature["levels"], feature["shares"], strict=True), place * width + 140
        rows = [(short(level, 20), share, percent(share)) for level, share in levels]
        unit = drawing.bars(left, 30, width - 160, rows, [ORANGE], pitch=30)
        overall = left + min(unit * feature["all"], width - 160)
        drawing.line([overall, overall], [30, 30 + 30 * len(rows)], stroke_dasharray=DASHED)
        drawing.text((place + 0.5) * width, 16, short(feature["name"], 50))
    return drawing
