"""The table `usual_spending`: what is usual in each slice for a person like this one."""

import numpy as np
import polars as pl

from fraud_assets.models.threads import one_thread
from fraud_assets.tables.table import Build, Output

# Added before logarithms are taken, so that a rise from nothing to a trifle is no surprise.
TRIFLING_SHARE, TRIFLING_COUNT = 0.06, 3.0
EXCUSED = 2.0  # standard deviations above the peers that a person's own past can account for
FEWEST_PEERS = 20
_FEWEST_USERS, _MOST_SLICES, _LARGEST_KEPT = 3, 400, 100
_LEAST_SPREAD, _SPREAD_IF_RARE, _RIDGE = 0.03, 0.17, 2.0

COLUMNS = {
    "share_slopes": "Times a person's `traits`, the logarithm of the usual share of means.",
    "rate_slopes": "The same for payments a year.",
    "share_spreads": "The standard deviation about that, at home and in care.",
    "share_persistence": "How much of a person's earlier share carries over, beside `past_share_slopes`.",
    "excesses": "The largest shares of means by which people exceed the usual.",
    "proportion": "The slice's usual part in a person's payments.",
    "weight": "How many payments that usual part is worth beside a person's own.",
    "peers": "The people that it was fitted on.",
}
INPUTS = ("circumstances", "spending_slices_to_date")
_LISTS = [
    f"{past}{what}_{part}" for past in ("", "past_") for what in ("share", "rate") for part in ("slopes", "spreads")
]
SCHEMA = (
    dict.fromkeys(["signal", "subject"], pl.String())
    | dict.fromkeys([*_LISTS, "excesses"], pl.List(pl.Float64))
    | dict.fromkeys(["share_persistence", "rate_persistence", "proportion", "weight"], pl.Float64())
    | {"peers": pl.Int64()}
)
_TOTALS = """
    SELECT entity_id, signal, subject, period < $year AS is_past, sum(counted::DECIMAL(28, 2))::DOUBLE AS counted,
        sum(payments)::DOUBLE AS payments
    FROM spending_slices_to_date WHERE period >= $year - 2 GROUP BY ALL"""


@one_thread()
def build_usual_spending(build: Build) -> Output:
    people = build.polars("circumstances").filter("is_scored").sort("entity_id").with_row_index("person")
    totals = build.connection.sql(_TOTALS, params={"year": build.year}).pl()
    totals = totals.join(people.select("entity_id", "person"), on="entity_id")
    slices = totals.filter(~pl.col("is_past")).group_by("signal", "subject").len()
    slices = slices.filter(pl.col("len") >= _FEWEST_USERS).sort("len", "signal", "subject").tail(_MOST_SLICES)
    if people.height < FEWEST_PEERS or slices.is_empty():
        return Output(pl.DataFrame(schema=SCHEMA))
    cells = totals.join(slices.with_row_index("slice"), on=["signal", "subject"])
    dollars, payments = np.zeros((2, 2, slices.height, people.height))
    place = cells["is_past"].cast(pl.Int8).to_numpy(), cells["slice"].to_numpy(), cells["person"].to_numpy()
    dollars[place], payments[place] = cells["counted"].to_numpy(), cells["payments"].to_numpy()
    norms = _norms(people, dollars, payments)
    rows = slices.select("signal", "subject").with_columns(
        *(pl.Series(name, values.round(8).tolist()) for name, values in norms.items()), peers=people.height
    )
    return Output(pl.concat([pl.DataFrame(schema=SCHEMA), rows], how="diagonal_relaxed").sort("signal", "subject"))


def _norms(people: pl.DataFrame, dollars: np.ndarray, payments: np.ndarray) -> dict[str, np.ndarray]:
    """`dollars` and `payments` are by now or earlier, slice and person."""
    years, means, past_years, past_means = people.select("years", "means", "past_years", "past_means").to_numpy().T
    in_care, known = people["care_share"].to_numpy() >= 0.5, people["has_past"].to_numpy()
    traits, exposure = np.array(people["traits"].to_list()), np.sqrt(np.minimum(years, 1))
    # Where few people spend at all, the residuals show no spread, though any one of them might start.
    floors = {"share": _LEAST_SPREAD + _SPREAD_IF_RARE * (payments[0] == 0).mean(1, keepdims=True), "rate": 0}
    norms = {}
    for name, amounts, unit, past_unit, trifle in (
        ("share", dollars, means, past_means, TRIFLING_SHARE),
        ("rate", payments, 1, 1, TRIFLING_COUNT),
    ):
        slopes, residuals = _regression(np.log(amounts[0] / years / unit + trifle), traits, None, exposure)
        norms[f"{name}_slopes"] = slopes
        norms[f"{name}_spreads"] = np.maximum(_spreads(residuals, in_care), floors[name])
        if known.sum() >= FEWEST_PEERS:
            now, before = (
                np.log(amounts[when] / span / past_unit + trifle)[:, known]
                for when, span in enumerate([years, past_years])
            )
            past_traits = np.array(people.filter("has_past")["past_traits"].to_list())
            slopes, residuals = _regression(now, past_traits, before, exposure[known])
            norms[f"past_{name}_slopes"], norms[f"{name}_persistence"] = slopes[:, :-1], slopes[:, -1]
            norms[f"past_{name}_spreads"] = np.maximum(_spreads(residuals, in_care[known]), floors[name])
    excesses = dollars[0] / years / means - np.maximum(np.exp(norms["share_slopes"] @ traits.T) - TRIFLING_SHARE, 0)
    norms["excesses"] = -np.sort(-excesses, axis=1)[:, :_LARGEST_KEPT]
    return norms | _proportions(payments[0], np.maximum(people["spendings"].to_numpy(), 1))


def _regression(
    values: np.ndarray, traits: np.ndarray, past: np.ndarray | None, exposure: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A robust ridge regression for each slice: its slopes, the past's last, and its residuals.

    It starts from what a handful of people leave standing: the median, or the person's own past.
    """
    centre, unit = traits.mean(0), np.maximum(traits.std(0), 0.25)
    centre[0], unit[0] = 0, 1  # the intercept
    base, design = np.median(values, axis=1, keepdims=True), ((traits - centre) / unit)[None]
    if past is not None:
        design = np.dstack([np.broadcast_to(design, (len(values), *traits.shape)), 2 * (past - base)])
    weighted = (design * exposure[:, None] ** 2).transpose(0, 2, 1)
    solver = np.linalg.solve(weighted @ design + _RIDGE * np.eye(design.shape[2]), weighted)
    target = values - (base if past is None else past)
    fitted = np.zeros_like(target)
    for _ in range(3):
        bound = 2 * np.quantile(np.abs(target - fitted), 0.8, axis=1, keepdims=True) + 0.05
        fit = solver @ (fitted + np.clip(target - fitted, -bound, bound))[..., None]
        fitted = (design @ fit)[..., 0]
    slopes = fit[:, : len(unit), 0] / unit
    slopes[:, 0] -= slopes @ centre
    if past is None:
        slopes[:, :1] += base
    else:
        slopes[:, :1] -= 2 * fit[:, -1] * base
        slopes = np.hstack([slopes, 1 + 2 * fit[:, -1]])
    return slopes, (target - fitted) * exposure


def _spreads(residuals: np.ndarray, in_care: np.ndarray) -> np.ndarray:
    """At home and in care, each drawn towards everybody's where its people are few."""
    pooled, spreads = _upper_spread(residuals), []
    for own in (residuals[:, ~in_care], residuals[:, in_care]):
        trust = own.shape[1] / (own.shape[1] + 2 * FEWEST_PEERS)
        spreads.append(trust * _upper_spread(own) + (1 - trust) * pooled if trust else pooled)
    return np.column_stack(spreads)


def _upper_spread(residuals: np.ndarray) -> np.ndarray:
    """The standard deviation of a normal curve with the same upper tail. Few people say little about a far tail."""
    near, middle, far = np.quantile(residuals, [0.8, 0.95, 0.98], axis=1) / np.array([[0.84], [1.645], [2.054]])
    people = residuals.shape[1]
    return np.max([near, middle * (people >= 60), far * (people >= 200)], axis=0)


def _proportions(within: np.ndarray, overall: np.ndarray) -> dict[str, np.ndarray]:
    """A beta distribution of the slice's part in a person's payments, by the method of moments."""
    parts = np.minimum(within / overall, 1)
    mean = parts.mean(1).clip(1e-4, 1 - 1e-4)
    beyond_chance = parts.var(1) / (mean * (1 - mean)) - np.mean(1 / overall)
    return {"proportion": mean, "weight": 1 / beyond_chance.clip(1 / 64, 1 / 2)}
