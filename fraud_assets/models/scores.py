"""Each case's score and reasons, by a model that never saw its label. Only new or changed cases are worked out."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import polars as pl

from fraud_assets.core.versions import digest
from fraud_assets.features.notes import NOTES
from fraud_assets.models.dataset import read_batches
from fraud_assets.models.in_use import IN_USE, InUse
from fraud_assets.models.loading import (
    TRAINING_LABELS,
    TRAINING_SET,
    TRIALS,
    model_table,
    open_notes,
    open_row_hashes,
    open_study,
    open_training_set,
)
from fraud_assets.models.ranking import Scorer, trial_scores
from fraud_assets.models.reasons import REASONS
from fraud_assets.models.spec import Scoring
from fraud_assets.models.study import SELECTED
from fraud_assets.tables.table import PREVIOUS, Build

OUTLIERS = model_table("outliers")

# A score and its reasons follow from these: the case, its features and the number of its scorer.
_KEY = {"entity_id": pl.String(), "row_hash": pl.UInt64(), "scorer": pl.Int32()}
_SCORES = _KEY | {"score": pl.Float64()}
_CASES = _SCORES | {"label": pl.Int8(), "is_new": pl.Boolean(), "training_row": pl.Int64()}
_MODELS = (TRAINING_SET, TRIALS, model_table(SELECTED), IN_USE, OUTLIERS, NOTES)
_OF_NEW_WORK = -1  # other scorers have the numbers of their trials


@dataclass(frozen=True)
class Memory:
    """What a build leaves for the next. It holds only while the models are the same."""

    models: str
    scores: pl.DataFrame
    reasons: pl.DataFrame


class Scores:
    """`cases` has each case that some model is to score; its score is null where that model cannot judge it."""

    def __init__(self, spec: Scoring, build: Build) -> None:
        self.spec, self.build, self.notes = spec, build, open_notes(spec, build)
        models = digest([build.versions.get(name) for name in _MODELS])
        self.memory = Memory(models, pl.DataFrame(schema=_SCORES), pl.DataFrame(schema=_KEY | REASONS))
        if build.has_previous and (earlier := build.model(PREVIOUS + "ranked")).models == models:
            self.memory = earlier
        self.work = {"cases scored": 0, "cases explained": 0}
        self.scorers: dict[int, Scorer] = {}
        hashes = open_row_hashes(build)
        build.connection.register("hashes", hashes)
        outside = build.connection.sql(
            f"""SELECT entity_id, row_hash, label::TINYINT AS label, label IS NULL AS is_new
                FROM hashes LEFT JOIN {TRAINING_LABELS} USING (entity_id)
                WHERE label IS NULL OR waits OR {OUTLIERS in build.models}"""
        ).pl()
        self.rows, self.new_rows = hashes.height, int(outside["is_new"].sum())
        learned, numbers = self._choose_scorers()
        outside = outside.with_columns(scorer=numbers.cast(pl.Int32)).drop_nulls("scorer")
        self.cases = pl.concat([pl.DataFrame(schema=_CASES), learned, self._scored(outside)], how="diagonal_relaxed")

    def _choose_scorers(self) -> tuple[pl.DataFrame, pl.Expr]:
        """The training rows with their trials' scores, and the number of any other row's scorer."""
        build, none = self.build, pl.DataFrame(schema=_CASES)
        if OUTLIERS in build.models:
            self.scorers[_OF_NEW_WORK] = build.model(OUTLIERS)
            return none, pl.lit(_OF_NEW_WORK)
        if IN_USE not in build.models:
            return none, pl.lit(None)
        in_use: InUse = build.model(IN_USE)
        self.scorers[_OF_NEW_WORK] = in_use.scorer
        if not in_use.latest:
            return none, pl.when("is_new").then(_OF_NEW_WORK)
        study = open_study(self.spec, build)
        self.scorers |= {number: replace(in_use.latest, blend=blend) for number, blend in enumerate(study.blends)}
        scores, trials = trial_scores(study)
        learned = open_training_set(build).ids.to_frame("entity_id")
        learned = learned.with_columns(
            row_hash=pl.lit(0, pl.UInt64),
            scorer=trials,
            score=scores,
            label=study.plan.labels,
            is_new=False,
            training_row=np.arange(len(scores)),
        )
        # An approved version may have seen a label that now waits. The latest fit has not.
        is_for_new_work = pl.col("is_new") & (in_use.scorer.version != in_use.latest.version)
        return learned.drop_nans("score"), pl.when(is_for_new_work).then(_OF_NEW_WORK).otherwise(len(study.blends) - 1)

    def _scored(self, cases: pl.DataFrame) -> pl.DataFrame:
        parts = [self.memory.scores.join(cases, list(_KEY), "semi")]
        for (number,), due in cases.join(self.memory.scores, list(_KEY), "anti").group_by("scorer"):
            self.work["cases scored"] += due.height
            for ids, features in self._features(due, is_learned=False):
                scorer = self.scorers[number]
                scores = np.where(scorer.can_judge(features), scorer.score(features), np.nan).astype(float)
                scored = ids.to_frame().with_columns(score=pl.Series(scores, nan_to_null=True))
                parts.append(due.join(scored, "entity_id").select(*_SCORES))
        self.memory = replace(self.memory, scores=pl.concat(parts))
        return cases.join(self.memory.scores, list(_KEY))

    def _features(self, cases: pl.DataFrame, is_learned: bool) -> Iterable[tuple[pl.Series, pd.DataFrame]]:
        if not is_learned:
            return read_batches(self.build.connection, self.spec.inputs, cases["entity_id"])
        return [(cases["entity_id"], open_training_set(self.build).features.take(cases["training_row"].to_numpy()))]

    def with_reasons(self, cases: pl.DataFrame) -> pl.DataFrame:
        """Those where `needs_reasons` get them, and all get their `model_version`."""
        wanted = cases.filter("needs_reasons").select(*_KEY, "training_row", "place")
        parts = [self.memory.reasons.join(wanted, list(_KEY), "semi")]
        missing = wanted.join(self.memory.reasons, list(_KEY), "anti")
        self.work["cases explained"] = missing.height
        for (number, is_learned), due in missing.group_by("scorer", pl.col("training_row").is_not_null()):
            for ids, features in self._features(due, is_learned):
                reasons = self.scorers[number].explain(features, self.spec, self.notes).with_columns(entity_id=ids)
                parts.append(due.join(reasons, "entity_id").select(*_KEY, *REASONS))
        self.memory = replace(self.memory, reasons=pl.concat(parts))
        reasons = wanted.join(self.memory.reasons, "entity_id").select("place", *REASONS)
        versions = {number: scorer.version for number, scorer in self.scorers.items()}
        return cases.join(reasons, "place", "left", maintain_order="left").with_columns(
            model_version=pl.col("scorer").replace_strict(versions, default=None, return_dtype=pl.String)
        )
