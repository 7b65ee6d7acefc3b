"""The `ranked` table, and the model without labels that fills in where labels say nothing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE, ModelOptions
from fraud_assets.core.versions import digest
from fraud_assets.models.dataset import Dataset, read_cases
from fraud_assets.models.in_use import IN_USE
from fraud_assets.models.loading import (
    ROW_HASHES,
    TRAINING_SET,
    TRIALS,
    dataset_inputs,
    model_table,
    open_dataset,
    open_plan,
)
from fraud_assets.models.ranking import Scorer, in_order
from fraud_assets.models.reasons import REASONS
from fraud_assets.models.rules import RULE_HITS
from fraud_assets.models.scores import OUTLIERS, Scores
from fraud_assets.models.spec import Scoring
from fraud_assets.models.study import SELECTED
from fraud_assets.quality.checks import no_rows_where
from fraud_assets.store.connection import quoted
from fraud_assets.tables.domain import Casework
from fraud_assets.tables.table import Build, Output, Table

RANKED = {
    "entity_id": "The case's id.",
    "period": "The year, in a yearly domain.",
    "rank": "1 is looked at first, within the period.",
    "score": "Higher is more suspicious.",
    "reasons": "Sentences that say why, for rows near the top.",
    "label": "1 for known fraud, 0 for known honest, null for new work.",
    "model_version": "The model that scored the row.",
    "is_scored": "False where no model of the labels could judge the row, which is not the same as low risk.",
    "lane": "`unfamiliar` for a row unlike any labelled one. Those are ranked among themselves, without labels.",
    "lane_rank": "1 is the most unusual of that lane.",
    "queue_rule": "`always` or `never`, where one of your rules meets the case.",
    "expected_loss": "The score times the case's amount, where the settings order by that.",
}
_FEWEST_UNFAMILIAR = 20  # fewer have no peers to be unusual among
_LANE = {"entity_id": pl.String(), "lane_rank": pl.Int64(), **REASONS, "model_version": pl.String()}

_COLUMNS = {
    "entity_id": pl.String(),
    "period": pl.Int32(),
    "rank": pl.Int64(),
    "score": pl.Float64(),
    "reasons": REASONS["reasons"],
    "label": pl.Int8(),
    "model_version": pl.String(),
    "is_scored": pl.Boolean(),
    "reason_features": REASONS["reason_features"],
    "lane": pl.String(),
    "lane_rank": pl.Int64(),
    "queue_rule": pl.String(),
    "expected_loss": pl.Float64(),
}
_RULES_MET = f"""
    SELECT entity_id, min(action) AS queue_rule, list(rule ORDER BY action, rule) AS rules,
        list('Meets the rule “' || rule || '”, whose cases are ' || action || ' queued' ORDER BY action, rule) AS said
    FROM {RULE_HITS}
    GROUP BY entity_id"""
_UNSCORED = """
    SELECT entity_id, label FROM (SELECT entity_id::TEXT AS entity_id FROM features)
    ANTI JOIN scored USING (entity_id)
    LEFT JOIN training_labels USING (entity_id)"""


@dataclass(frozen=True)
class RankedTable(Table):
    """It carries the domain's declaration, for those who score outside a run."""

    spec: Scoring | None = None


def ranked_tables(spec: Scoring, options: ModelOptions, casework: Casework) -> list[Table]:
    by_loss, has_rules = options.order_by == "expected_loss", bool(options.always_queue or options.never_queue)
    if by_loss and not casework.amount:
        raise UserError(f'{SETTINGS_FILE}: order_by = "expected_loss" needs an `amount`, and these cases have none.')
    given = (*dataset_inputs(spec), TRIALS, "audit_signal", IN_USE)
    optional = (*[casework.evidence] * by_loss, *[RULE_HITS] * has_rules)
    return [
        Table(
            OUTLIERS,
            "How unusual a row is, where labels are too few to learn from.",
            partial(_outliers, spec),
            given,
            kind="model",
        ),
        RankedTable(
            "ranked",
            f"One row a {spec.noun}, in the order to review them. Empty when the data holds no signal.",
            partial(_ranked, spec, options, casework),
            tuple(
                dict.fromkeys(
                    (*given, "features", ROW_HASHES, TRAINING_SET, model_table(SELECTED), OUTLIERS, *optional)
                )
            ),
            checks=(
                no_rows_where("NOT isfinite(score) OR score IS NULL", "{} rows have no score", column="score"),
                no_rows_where(
                    f"rank <= {options.review_budget} * (SELECT count(*) FROM checked) AND len(reasons) = 0",
                    "{} rows in the review budget have no reason",
                    column="reasons",
                ),
            ),
            key=("rank",),
            columns=RANKED,
            remembers=("ranked",),
            spec=spec,
        ),
    ]


def _outliers(spec: Scoring, build: Build) -> Output:
    is_needed = build.polars("audit_signal")["verdict"].item() == "too_few_labels" and IN_USE not in build.models
    schema = {"rows": pl.Int64(), "model_version": pl.String()}
    if not is_needed or not (allowed := open_plan(build).screening.allowed):
        return Output(pl.DataFrame(schema=schema), metadata={"trained": "no: it is not needed"})
    data = open_dataset(spec, build)
    scorer = _outlier_scorer(data, allowed)
    row = pl.DataFrame([(len(data.features), scorer.version)], schema, orient="row")
    return Output(row, metadata={"trained": "yes"}, model=scorer)


def _outlier_scorer(data: Dataset, allowed: list[str]) -> Scorer:
    return replace(
        Scorer.of_outliers(data.features[allowed]), version=f"unlabelled-{digest(data.digest, allowed)[:12]}"
    )


def _ranked(spec: Scoring, options: ModelOptions, casework: Casework, build: Build) -> Output:
    def reviewed(rows: int) -> float:
        return max(options.review_budget * rows, options.review_cases or 0)

    scores, has_rules = Scores(spec, build), RULE_HITS in build.versions
    cases = scores.cases.drop_nulls("score").with_columns(amount=pl.lit(None, pl.Float64))
    if options.order_by == "expected_loss" and IN_USE in build.models:
        cases = cases.with_columns(amount=_amounts(build, casework, cases["entity_id"]))
    worth = pl.col("amount").fill_null(1)
    if has_rules:
        # Cases that are never queued must not use up the reasons.
        never = build.polars(RULE_HITS).filter(action="never")["entity_id"]
        worth = pl.when(pl.col("entity_id").is_in(never.implode())).then(-1).otherwise(worth)
    # The budget is a share of all rows, however few of them could be scored.
    cases = in_order(cases.with_columns(worth=worth), reviewed(scores.rows), reviewed(scores.new_rows))
    scored = scores.with_reasons(cases).with_columns(expected_loss=pl.col("score") * pl.col("amount"))
    parts = [pl.DataFrame(schema=_COLUMNS), scored.with_columns(is_scored=True)]
    if scored.height < len(build.connection.table("features")):
        parts.append(_unscored(spec, build, scored, _unfamiliar(spec, build, scores, reviewed)))
    rows = pl.concat(parts, how="diagonal_relaxed").with_columns(pl.col(*REASONS).fill_null([]))
    if has_rules:
        rows = _with_rules(rows, build.connection.sql(_RULES_MET).pl())
    if scored.is_empty():
        rows = rows.filter(queue_rule="always")
    rows = rows.with_columns(rank=pl.int_range(1, pl.len() + 1)).select(pl.col(n).cast(t) for n, t in _COLUMNS.items())
    return Output(rows, metadata=scores.work, model=scores.memory)


def _unscored(spec: Scoring, build: Build, scored: pl.DataFrame, lane: pl.DataFrame) -> pl.DataFrame:
    build.connection.register("scored", scored.select("entity_id"))
    rows = build.connection.sql(_UNSCORED).pl().join(lane, "entity_id", "left")
    return rows.sort("lane_rank", "entity_id", nulls_last=True).with_columns(
        pl.col("model_version").fill_null("unscored"),
        reasons=pl.concat_list(pl.col("reasons").fill_null([]), pl.lit(spec.unscored_reason)),
        score=0.0,
        is_scored=False,
        lane=pl.when(pl.col("lane_rank").is_not_null()).then(pl.lit("unfamiliar")),
    )


def _with_rules(rows: pl.DataFrame, met: pl.DataFrame) -> pl.DataFrame:
    rows = rows.drop("queue_rule").join(met, "entity_id", "left", maintain_order="left")
    return rows.with_columns(
        reasons=pl.concat_list(pl.col("said").fill_null([]), "reasons"),
        reason_features=pl.concat_list(pl.col("rules").fill_null([]), "reason_features"),
    ).sort(pl.col("queue_rule").replace_strict({"always": 0, "never": 2}, default=1), maintain_order=True)


def _unfamiliar(spec: Scoring, build: Build, scores: Scores, reviewed: Callable[[int], float]) -> pl.DataFrame:
    """The rows that no labelled row is like: the domain keeps them from the models, or they lack what those rely on."""
    ids, allowed = scores.cases.filter(pl.col("score").is_null())["entity_id"], open_plan(build).screening.allowed
    if spec.inputs != "features":
        query = f"SELECT entity_id::TEXT FROM features ANTI JOIN {quoted(spec.inputs)} USING (entity_id)"
        ids = pl.concat([ids, build.connection.sql(query).pl().to_series()])
    if IN_USE not in build.models or len(ids) < _FEWEST_UNFAMILIAR or not allowed:
        return pl.DataFrame(schema=_LANE)
    features = read_cases(build.connection, "features", ids := ids.sort())
    scorer = _outlier_scorer(Dataset(ids, features, np.empty(0, np.int8), notes=scores.notes), allowed)
    cases = ids.to_frame().with_columns(score=scorer.score(features), worth=1, is_new=False).with_row_index("row")
    cases = in_order(cases, reviewed(len(ids)), 0)
    reasons = scorer.explain(features.take(cases.filter("needs_reasons")["row"].to_numpy()), spec, scores.notes)
    lane = cases.join(reasons.with_row_index("place"), "place", "left")
    return lane.with_columns(lane_rank=pl.col("place") + 1, model_version=pl.lit(scorer.version)).select(*_LANE)


def _amounts(build: Build, casework: Casework, ids: pl.Series) -> pl.Series:
    totals = build.connection.sql(
        f"""SELECT entity_id::TEXT AS entity_id, abs(sum({quoted(casework.amount or "")}))::DOUBLE AS amount
            FROM {quoted(casework.evidence)} GROUP BY ALL"""
    ).pl()
    return ids.to_frame().join(totals, "entity_id", "left", maintain_order="left")["amount"].fill_null(0)
