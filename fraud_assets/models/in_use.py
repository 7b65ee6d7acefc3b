"""The table `model_in_use`: stores the new fit as a version, and holds the model that scores new work."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from fraud_assets.cases.tables import cited_versions
from fraud_assets.core.home import replacing
from fraud_assets.core.settings import SETTINGS_FILE, ModelOptions
from fraud_assets.features.notes import NOTES
from fraud_assets.models.dataset import Dataset
from fraud_assets.models.evaluation import estimates
from fraud_assets.models.loading import TRAINING_SET, TRIALS, model_table, open_study, open_training_set
from fraud_assets.models.metrics import Curve
from fraud_assets.models.plan import Plan
from fraud_assets.models.ranking import Scorer, trial_scores
from fraud_assets.models.reasons import Peers
from fraud_assets.models.registry import COMPARISON, Registry, approved_version, write_json
from fraud_assets.models.spec import Scoring
from fraud_assets.models.stored import load_version, require_columns, seen_ids, store_version
from fraud_assets.models.study import SELECTED, Study
from fraud_assets.quality.findings import Finding
from fraud_assets.quality.samples import has_both_classes, sample_rows
from fraud_assets.tables.table import Build, Output, Place, Table

IN_USE = model_table("in_use")
KEPT_SETTINGS = "settings"
_COLUMNS = {
    "model_version": (pl.String(), "A stored version."),
    "role": (pl.String(), "approved or latest, which scores new work; or challenger, which waits for approval."),
    "compared_rows": (pl.Int64(), "Labelled rows that neither the approved version nor the challenger saw."),
    "average_precision": (pl.Float64(), "On those rows."),
}
_FIGURES = ("roc_auc", "average_precision", "precision_at_budget", "recall_at_budget")
_FEWEST_COMPARED, _MOST_COMPARED, _RESAMPLES = 5, 100_000, 200


@dataclass(frozen=True)
class InUse:
    scorer: Scorer  # of new work
    latest: Scorer | None  # the last fit, if it beats chance


def in_use_table(spec: Scoring, options: ModelOptions) -> Table:
    return Table(
        IN_USE,
        "The model that scores new work: the approved version, or else the latest. A later fit is its challenger.",
        partial(_in_use, spec, options),
        (TRAINING_SET, TRIALS, model_table(SELECTED), "audit_signal", "importance", *[NOTES] * spec.notes),
        reports=("approval",),
        columns={name: meaning for name, (_, meaning) in _COLUMNS.items()},
        kind="model",
        outside=lambda place: approved_version(place.home, place.domain) or "",
    )


def _in_use(spec: Scoring, options: ModelOptions, build: Build) -> Output:
    registry = Registry(build.place.home, build.place.domain)
    study, data, latest = open_study(spec, build), open_training_set(build), None
    screening = study.plan.screening
    with registry.lock():
        if build.polars("audit_signal")["verdict"].item() == "signal":
            shares = dict(build.polars("importance").select("feature", "importance").rows())
            latest = _latest(study, data, shares)
            choices = getattr(build.model(NOTES), "choices", None) if NOTES in build.models else None
            about = _about(study, options.review_budget, shares)
            store_version(registry, latest, study, data, about, choices)
        registry.set_latest(latest.version if latest else None)
        registry.set_protected({name: why for name, why in screening.barred.items() if name in screening.protected})
        registry.prune(cited_versions(registry.home, registry.domain))
        _keep_settings(registry, build.place)
        approved = registry.approved
    if approved is None:
        detail = f"No version is approved, so {'the latest' if latest else 'no model of the labels'} scores new work."
        return _output([(latest.version, "latest", None, None)] if latest else [], detail, latest, latest)
    detail = f"The approved version {approved} scores new work."
    if latest and latest.version == approved:
        return _output([(approved, "approved", None, None)], detail, latest, latest)
    require_columns(registry, approved, data.features)
    scorer = load_version(registry, approved, spec)
    if leaks := [name for name in scorer.blend.columns if name in screening.leaks]:
        detail += f" It reads {', '.join(leaks)}, which the leakage audit now leaves out."
    if latest is None:
        detail += " The labels now give no other."
        return _output([(approved, "approved", None, None)], detail, scorer, None, not leaks)
    count, precisions, comparison, is_better = _compare(scorer, study, data, seen_ids(registry, approved))
    write_json(registry.folder(latest.version) / COMPARISON, {approved: comparison})
    rows = [(approved, "approved", count, precisions[0]), (latest.version, "challenger", count, precisions[1])]
    detail += f" The challenger is {latest.version}. {comparison}"
    return _output(rows, detail, scorer, latest, not (is_better or leaks))


def _latest(study: Study, data: Dataset, importance: Mapping[str, float]) -> Scorer:
    blend, version = study.blends[-1], study.version()
    filled = {name: importance.get(name, 0) for name in blend.columns if data.labelled[name].notna().all()}
    return Scorer(version, blend, Peers.of(data.labelled), relies_on=filled)


def _output(
    rows: list[tuple], detail: str, scorer: Scorer | None, latest: Scorer | None, passed: bool = True
) -> Output:
    table = pl.DataFrame(rows, {name: dtype for name, (dtype, _) in _COLUMNS.items()}, orient="row")
    metadata = {"model_version": scorer.version} if scorer else {}
    model = InUse(scorer, latest) if scorer else None
    return Output(table, [Finding("approval", IN_USE, passed, detail)], metadata=metadata, model=model)


def _about(study: Study, budget: float, importance: Mapping[str, float]) -> Mapping[str, Any]:
    plan, screening = study.plan, study.plan.screening
    own, chance = (estimates(study, name, plan.protocols[0], budget) for name in (SELECTED, "chance"))
    return {
        "labelled_rows": len(plan.labels),
        "positives": int(plan.labels.sum()),
        "protocol": plan.protocols[0],
        "held_out": plan.held_out,
        "budget": budget,
        "figures": {name: own[name][0] for name in _FIGURES},
        "intervals": {name: own[name][1:] for name in _FIGURES},
        "chance": {name: chance[name][0] for name in _FIGURES},
        "importance": importance,
        "barred": screening.barred,
        "admitted": {name: kind for name, kind in screening.protected.items() if name not in screening.barred},
    }


def known_to(seen: pl.Series, plan: Plan, data: Dataset) -> np.ndarray:
    """The labelled rows that a model of the ids `seen` could recall: those, their copies, and their entities' rows."""
    is_seen = data.ids.is_in(seen.implode()).to_numpy()
    groups = [plan.first_copies, *([pd.factorize(data.labelled[plan.held_out])[0]] if plan.held_out else [])]
    return np.asarray(np.any([(each >= 0) & np.isin(each, each[is_seen]) for each in groups], axis=0))


def _compare(
    approved: Scorer, study: Study, data: Dataset, seen: pl.Series
) -> tuple[int, list[float] | list[None], str, bool]:
    """On rows labelled since the approved version was fitted. The challenger's trials scored those unseen."""
    unseen = trial_scores(study)[0]
    rows = np.flatnonzero(~np.isnan(unseen) & ~known_to(seen, study.plan, data))
    rows = rows[sample_rows(len(rows), _MOST_COMPARED)]
    labels = data.labels[rows]
    where = f"{len(rows):,} labelled rows that neither saw, {labels.sum():,} of them fraud"
    if not has_both_classes(labels, _FEWEST_COMPARED):
        return len(rows), [None, None], f"There are too few to compare them on: {where}.", False
    both = approved.score(data.features, rows), unseen[rows]

    def precisions(drawn: np.ndarray) -> list[float]:
        return [Curve.of(labels[drawn], scores[drawn]).average_precision() for scores in both]

    random, measured = np.random.default_rng(0), precisions(np.arange(len(rows)))
    gains = np.diff([precisions(random.integers(0, len(rows), len(rows))) for _ in range(_RESAMPLES)])
    low, high = np.quantile(gains, [0.025, 0.975])
    verdict = "better" if low > 0 else "worse" if high < 0 else "not clearly different"
    sentence = (
        f"It is {verdict}: average precision {measured[1]:.3f} against the approved version's {measured[0]:.3f} "
        f"(a gain of {low:+.3f} to {high:+.3f}), on {where}."
    )
    return len(rows), measured, sentence, bool(low > 0)


def _keep_settings(registry: Registry, place: Place) -> None:
    """So that `score` needs nothing but the home."""
    kept, queries = registry.home.folder("models", place.domain, KEPT_SETTINGS), f"sql/{place.domain}"
    with replacing(kept / SETTINGS_FILE) as draft:
        draft.write_bytes(path.read_bytes() if (path := place.data / SETTINGS_FILE).exists() else b"")
    shutil.rmtree(kept / queries, ignore_errors=True)
    if (place.data / queries).is_dir():
        shutil.copytree(place.data / queries, kept / queries, copy_function=shutil.copyfile)
