"""The tables `signals` and `features`: the year's findings, and what the model makes of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from fraud_assets.domains.conservator import model
from fraud_assets.domains.conservator.planting import FAMILIES, plant
from fraud_assets.domains.conservator.signals import SIGNALS, SPENDING
from fraud_assets.models.threads import one_thread
from fraud_assets.quality.findings import Finding
from fraud_assets.tables.table import Build, Output, Table

MEASURES = ("spending_measures", "record_measures")
# From `payments` to the spending measures. The planted copies go through these very queries.
SPENDING_STEPS = ("circumstances", "spending_slices", "spending_measures")

SIGNAL_COLUMNS = {
    "topic": "What the signal is about, in words.",
    "subject": "The slice, category or payee that stands out most.",
    "strength": "For spending, about standard deviations above the usual. Otherwise 4.5 is a plainly material finding.",
    "weight": "The odds that the finding gives, by how grave, material and rare it is.",
    "questioned": "Dollars above the usual, or missing.",
    "usual": "Dollars that were to be expected.",
    "is_absent": "Whether the dollars are in no row of the ledger.",
    "facts": "What a reason says.",
    "entries": "The rows behind it in `payments`.",
    "records": "The rows behind it in other tables.",
}
PERSON_COLUMNS = {
    "is_scored": "False where the year holds too little data, and the court's records show nothing.",
    "days_observed": "Time on record.",
    "transactions": "Rows in the year, less refunded ones and adjustments.",
    "means": "A year's income; without recorded income, a year's spending.",
    "has_income": "Whether `means` is income.",
    "care_share": "The part of the year lived in care.",
    "has_past": "Whether earlier years hold enough to compare with.",
    "learned": "The odds of the schemes that the model learned from planted copies.",
    "suspicion": "The logarithm of all odds together, before reviewers' decisions.",
}
_FEWEST_TO_LEARN, _COPIES_A_PERSON, _MOST_COPIES = 100, 7, 6000
_MOST_COPIED_ROWS = 350_000
_FOR_REASONS = {"entries": "BIGINT[]", "facts": "TEXT", "records": "TEXT"}
BESIDE_LEARNED = 0.2  # the regression already counts the spending signals once
_NOTEWORTHY, _LEAST_ODDS = 0.05, 1e-6


def build_signals(build: Build) -> Output:
    found = _findings(build, MEASURES).join(_caseloads(build), on="entity_id", how="left")
    found = model.with_odds(found.with_columns(is_real=True), found, found["entity_id"].n_unique())
    about = pl.DataFrame([{"signal": name, **vars(signal)} for name, signal in SIGNALS.items()])
    rows = found.join(about.drop("odds"), on="signal").with_columns(weight=pl.col("odds").round(8))
    rows = rows.filter(pl.col("strength") > 0).select("entity_id", "signal", *SIGNAL_COLUMNS)
    return Output(rows.sort("entity_id", "signal"))


def _findings(build: Build, tables: Sequence[str]) -> pl.DataFrame:
    rows = build.connection.sql(" UNION ALL BY NAME ".join(f"FROM {table}" for table in tables)).pl()
    return model.with_degree_and_strength(rows)


def _caseloads(build: Build) -> pl.DataFrame:
    return build.connection.sql(
        "SELECT entity_id, coalesce(conservator_id, 'ward ' || entity_id) AS caseload FROM assignments"
    ).pl()


@one_thread()
def build_features(steps: Sequence[Table], budget: float, build: Build) -> Output:
    signals, ledgers = build.polars("signals"), build.polars("circumstances").sort("entity_id")
    weight, is_spending = pl.col("weight"), pl.col("signal").is_in(list(SPENDING))
    wide = signals.group_by("entity_id").agg(
        *(pl.col("strength").filter(pl.col("signal") == name).sum().alias(name) for name in SIGNALS),
        spending=weight.filter(is_spending).sum(),
        records=weight.filter(~is_spending).sum(),
    )
    has_record = pl.col("records") >= _NOTEWORTHY
    people = (
        ledgers.join(wide, on="entity_id", how="full", coalesce=True)
        .with_columns(pl.col(*wide.columns[1:], "days_observed", "transactions").fill_null(0))
        .filter(pl.col("is_scored").is_not_null() | has_record)
        .sort("entity_id")
    )
    scored = people.filter("is_scored")
    learned, finding = _learn(build, steps, scored, budget)
    spending = pl.col("spending") * pl.when(pl.col("learned").is_null()).then(1).otherwise(BESIDE_LEARNED)
    odds = spending + pl.col("records") + pl.col("learned").fill_null(0) + _LEAST_ODDS
    people = people.join(learned, on="entity_id", how="left", maintain_order="left").with_columns(
        pl.col("learned").fill_null(0).round(6),
        is_scored=pl.col("is_scored").fill_null(False) | has_record,
        suspicion=odds.log().round(4),
        period=pl.lit(build.year, pl.Int32),
    )
    return Output(people.select("entity_id", *PERSON_COLUMNS, *SIGNALS, "period"), [finding])


def _learn(build: Build, steps: Sequence[Table], people: pl.DataFrame, budget: float) -> tuple[pl.DataFrame, Finding]:
    """Each person's learned odds, and how well the model finds families of schemes that it was not taught."""
    detail = "There are no labels, so the ranking shows what is unusual in a harmful direction, not what is proven. "
    attempts = _attempts(people)
    copies, payments = plant(build.polars("payments"), people, attempts) if people.height >= _FEWEST_TO_LEARN else _NONE
    if copies.height < _FEWEST_TO_LEARN:
        detail += (
            f"There is enough data on only {people.height:,} of the people; below {_FEWEST_TO_LEARN}, peers say "
            "little, nothing is learned, and each signal is weighed by a fixed rule."
        )
        nobody = pl.DataFrame(schema={"entity_id": pl.String, "learned": pl.Float64})
        return nobody, Finding("signal", "ranked", False, detail)
    training, by_rule = _training(build, steps, people, copies, payments)
    fixed = BESIDE_LEARNED * people["spending"].to_numpy()
    # A first pass finds the wards that look exploited, so that they are not held up as honest.
    first = fixed + people["records"].to_numpy() + training.odds(people["spending"].to_numpy(), 2)
    learned = training.odds(first)
    # For each family in turn, half of the people teach the other families, and the other half are judged.
    families, half = copies["family"].to_numpy(), model.folds(people.height, 2)
    trials = {family: (half == number % 2, families != family) for number, family in enumerate(FAMILIES)}
    found = {}
    for family, (real, planted) in zip(trials, training.judge(first, list(trials.values())), strict=True):
        held_out, taught = trials[family]
        if (judged := held_out[training.origin] & ~taught).any():
            threshold = np.quantile((fixed + real)[held_out], 1 - budget)
            found[family] = (BESIDE_LEARNED * by_rule + planted)[judged] > threshold
    reached = np.concatenate(list(found.values()))
    share = reached.mean()
    detail += (
        f"Of {len(reached):,} synthetic schemes planted in copies of these ledgers, {share:.0%} would have reached "
        f"the top {100 * budget:g}% by spending, each judged by a model that was taught no scheme of its family ("
        + ", ".join(f"{family} {each.mean():.0%}" for family, each in found.items())
        + "). The signals were made for such schemes; those of other kinds are found far less often."
    )
    finding = Finding("signal", "ranked", bool(share >= min(3 * budget, (1 + budget) / 2)), detail)
    return people.select("entity_id", learned=learned), finding


def _attempts(people: pl.DataFrame) -> int:
    rows = people["transactions"].sum() / max(people.height, 1)
    return int(min(_COPIES_A_PERSON * people.height, _MOST_COPIES, _MOST_COPIED_ROWS / max(rows, 1)))


_NONE = pl.DataFrame(), pl.DataFrame()


def _training(
    build: Build, steps: Sequence[Table], people: pl.DataFrame, copies: pl.DataFrame, payments: pl.DataFrame
) -> tuple[model.Training, np.ndarray]:
    """Also each copy's odds by the fixed rule."""
    real = _findings(build, ["spending_measures"]).with_columns(caseload="entity_id")
    with build.connection.cursor() as cursor:
        apart = replace(build, connection=cursor)
        _measure_copies(apart, steps, copies, payments)
        planted, described = _findings(apart, ["spending_measures"]), apart.polars("circumstances").sort("entity_id")
    origin = copies["history_id"].replace_strict(people["entity_id"], range(people.height)).to_numpy()
    schemes = copies["scheme"].rank("dense").to_numpy().astype(int)
    training = model.Training.of(model.inputs(people, real), model.inputs(described, planted), origin, schemes)
    odds = model.with_odds(planted.with_columns(is_real=False), real, people.height).group_by("entity_id")
    by_rule = copies.join(odds.agg(pl.col("odds").sum()), on="entity_id", how="left", maintain_order="left")
    return training, by_rule["odds"].fill_null(0).to_numpy()


def _measure_copies(build: Build, steps: Sequence[Table], copies: pl.DataFrame, payments: pl.DataFrame) -> None:
    """On this connection, the copies hide the year's own tables. Earlier years and the norms stay real."""
    connection = build.connection
    connection.register("copies", copies)
    connection.register("copied_payments", payments)
    records = """SELECT copies.entity_id, record.* EXCLUDE (entity_id)
                 FROM copies JOIN time_on_record_to_date AS record USING (history_id)
                 WHERE year(ends_on) = $year"""
    connection.execute(f"CREATE TEMP TABLE time_on_record AS {records}", {"year": build.year})
    connection.execute("CREATE TEMP TABLE payments AS FROM copied_payments")
    for step in steps:
        # A copy needs no reasons, and listing its rows would take most of the time.
        blanks = ", ".join(f"NULL::{kind} AS {name}" for name, kind in _FOR_REASONS.items() if name in step.columns)
        columns = f"* REPLACE ({blanks})" if blanks else "*"
        connection.execute(f"CREATE TEMP TABLE {step.name} AS SELECT {columns} FROM ({step.build(build).rows}\n)")
