"""The `ranked` table, and the model without labels that fills in where labels say nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import SETTINGS_FILE, ModelOptions
from fraud_assets.core.versions import digest
from fraud_assets.models.dataset import Dataset, read_features
from fraud_assets.models.fitting import model_version
from fraud_assets.models.in_use import IN_USE
from fraud_assets.models.loading import TRIALS, dataset_inputs, model_table, open_dataset, open_study
from fraud_assets.models.ranking import SCORED, Batch, Scorer, labelled_batches, rank_rows
from fraud_assets.models.reasons import Peers
from fraud_assets.models.rules import RULE_HITS
from fraud_assets.models.spec import Scoring
from fraud_assets.models.study import SELECTED
from fraud_assets.quality.checks import no_rows_where
from fraud_assets.store.connection import literal, quoted
from fraud_assets.tables.domain import Casework
from fraud_assets.tables.table import Build, Output, Table

OUTLIERS = model_table("outliers")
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

_NO_HITS = "(SELECT '' AS entity_id, '' AS rule, '' AS action LIMIT 0)"
_ROWS = """
    WITH met AS (
        SELECT entity_id, min(action) AS queue_rule, list(rule ORDER BY action, rule) AS rules,
            list('Meets the rule “' || rule || '”, whose cases are ' || action || ' queued' ORDER BY action, rule)
                AS said
        FROM {hits}
        GROUP BY entity_id
    )
    SELECT
        entity_id,
        NULL::INTEGER AS period,
        row_number() OVER (
            ORDER BY CASE queue_rule WHEN 'always' THEN 0 WHEN 'never' THEN 2 ELSE 1 END, place, lane_rank, entity_id
        ) AS rank,
        coalesce(scored.score, 0) AS score,
        coalesce(said, []) || coalesce(scored.reasons, coalesce(unfamiliar.reasons, []) || [{unscored}]) AS reasons,
        label::TINYINT AS label,
        coalesce(scored.model_version, unfamiliar.model_version, 'unscored') AS model_version,
        place IS NOT NULL AS is_scored,
        coalesce(rules, []) || coalesce(scored.reason_features, unfamiliar.reason_features, []) AS reason_features,
        CASE WHEN lane_rank IS NOT NULL THEN 'unfamiliar' END AS lane,
        lane_rank::BIGINT AS lane_rank,
        queue_rule,
        expected_loss
    FROM (SELECT entity_id::TEXT AS entity_id FROM features)
    LEFT JOIN scored USING (entity_id)
    LEFT JOIN unfamiliar USING (entity_id)
    LEFT JOIN met USING (entity_id)
    LEFT JOIN training_labels USING (entity_id)
    WHERE EXISTS (FROM scored) OR queue_rule = 'always'"""


@dataclass(frozen=True)
class RankedTable(Table):
    """It carries the domain's declaration, for those who score outside a run."""

    spec: Scoring | None = None


def ranked_tables(spec: Scoring, options: ModelOptions, casework: Casework) -> list[Table]:
    by_loss, has_rules = options.order_by == "expected_loss", bool(options.always_queue or options.never_queue)
    if by_loss and not casework.amount:
        raise UserError(f'{SETTINGS_FILE}: order_by = "expected_loss" needs an `amount`, and these cases have none.')
    given = (*dataset_inputs(spec), "features", TRIALS, "audit_signal", IN_USE)
    optional = (*[casework.evidence] * by_loss, *[RULE_HITS] * has_rules)
    return [
        Table(
            OUTLIERS,
            "How unusual a row is, for rows that labels say nothing about. It uses no label.",
            partial(_outliers, spec),
            tuple(dict.fromkeys(given)),
            kind="model",
        ),
        RankedTable(
            "ranked",
            f"One row a {spec.noun}, in the order to review them. Empty when the data holds no signal.",
            partial(_ranked, spec, options, casework),
            tuple(dict.fromkeys((*given, model_table(SELECTED), OUTLIERS, *optional))),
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
            spec=spec,
        ),
    ]


def _verdict(build: Build) -> str:
    return str(build.polars("audit_signal")["verdict"].item())


def _outliers(spec: Scoring, build: Build) -> Output:
    """Of all rows where labels are too few and no version is approved; else of any unfamiliar ones."""
    is_for_all = _verdict(build) == "too_few_labels" and IN_USE not in build.models
    allowed = build.model(TRIALS).screening.allowed
    data = open_dataset(spec, build) if is_for_all else _unfamiliar(spec, build)
    schema = {"rows": pl.Int64(), "of": pl.String(), "model_version": pl.String()}
    if data is None or not allowed:
        return Output(pl.DataFrame(schema=schema), metadata={"trained": "no: no row needs it"})
    scorer = Scorer.of_outliers(data.features[allowed])
    scorer = replace(scorer, version=f"unlabelled-{digest(data.digest, allowed)[:12]}")
    row = (len(data.features), "all" if is_for_all else "unfamiliar", scorer.version)
    return Output(pl.DataFrame([row], schema, orient="row"), metadata={"trained": "yes"}, model=scorer)


def _unfamiliar(spec: Scoring, build: Build) -> Dataset | None:
    """The rows that no labelled row is like: the domain keeps them from the models, or they lack what those rely on."""
    if IN_USE not in build.models:
        return None
    data = open_dataset(spec, build)
    is_judged = build.model(IN_USE).can_judge(data.features) | (np.arange(len(data.ids)) < len(data.labels))
    if is_judged.all() and spec.inputs == "features":
        return None
    build.connection.register("judged", data.ids.filter(is_judged).to_frame())
    rows = build.connection.sql("FROM features ANTI JOIN judged USING (entity_id) ORDER BY entity_id")
    ids = rows.select("entity_id::TEXT AS entity_id").pl().to_series()
    if len(ids) < _FEWEST_UNFAMILIAR:
        return None
    return Dataset(ids, read_features(rows, np.arange(len(ids))), np.empty(0, np.int8), notes=data.notes)


def _ranked(spec: Scoring, options: ModelOptions, casework: Casework, build: Build) -> Output:
    def reviewed(rows: int) -> float:
        return max(options.review_budget * rows, options.review_cases or 0)

    data, has_rules = open_dataset(spec, build), RULE_HITS in build.versions
    batches = _batches(spec, build, data)
    by_loss = options.order_by == "expected_loss" and all(batch.scorer.uses_labels for batch in batches)
    cases = data.ids.to_frame().with_columns(
        amount=_amounts(build, casework, data) if by_loss else pl.lit(None, pl.Float64)
    )
    worth = cases["amount"].fill_null(1).to_numpy()
    if has_rules:
        # Cases that are never queued must not use up the reasons.
        never = build.polars(RULE_HITS).filter(action="never")["entity_id"]
        worth = np.where(data.ids.is_in(never.implode()), -1, worth)
    scored = rank_rows(spec, data, batches, reviewed, worth).with_row_index("place").join(cases, "entity_id")
    lane = pl.DataFrame(schema=SCORED)
    if "unfamiliar" in build.polars(OUTLIERS)["of"] and (others := _unfamiliar(spec, build)):
        everyone = Batch.of(build.model(OUTLIERS), others, np.arange(len(others.ids)))
        lane = rank_rows(spec, others, [everyone], reviewed)
    build.connection.register("scored", scored.with_columns(expected_loss=pl.col("score") * pl.col("amount")))
    build.connection.register("unfamiliar", lane.with_row_index("lane_rank", 1))
    return Output(_ROWS.format(hits=RULE_HITS if has_rules else _NO_HITS, unscored=literal(spec.unscored_reason)))


def _batches(spec: Scoring, build: Build, data: Dataset) -> Sequence[Batch]:
    rows, in_use = np.arange(len(data.features)), build.model(IN_USE) if IN_USE in build.models else None
    if in_use is None:
        return [Batch.of(build.model(OUTLIERS), data, rows)] if "all" in build.polars(OUTLIERS)["of"] else []
    batches = [Batch.of(in_use, data, rows[(rows >= len(data.labels)) & in_use.can_judge(data.features)])]
    if _verdict(build) == "signal":
        study = open_study(spec, build)
        version = model_version(study.plan, study.fits[SELECTED])
        batches += labelled_batches(
            study, version, in_use.peers if version == in_use.version else Peers.of(data.labelled)
        )
    return batches


def _amounts(build: Build, casework: Casework, data: Dataset) -> pl.Series:
    totals = build.connection.sql(
        f"""SELECT entity_id::TEXT AS entity_id, abs(sum({quoted(casework.amount or "")}))::DOUBLE AS amount
            FROM {quoted(casework.evidence)} GROUP BY ALL"""
    ).pl()
    return data.ids.to_frame().join(totals, "entity_id", "left", maintain_order="left")["amount"].fill_null(0)
