"""Writes a model version, and reads it back as a model that gives the very same scores.

Beside the fitted objects, which an upgrade may fail to load, a version holds as plain data all that made them: rows,
settings and weights. It also holds some rows' scores, against which either way of reading it is checked.
So an estimator's default arguments never change: new settings go into its candidate.
"""

import logging
import pickle
import shutil
import warnings
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version as release_of
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import replacing
from fraud_assets.models.blend import Blend
from fraud_assets.models.card import model_card
from fraud_assets.models.dataset import Dataset, as_category
from fraud_assets.models.ranking import Scorer
from fraud_assets.models.reasons import Peers
from fraud_assets.models.registry import CARD, CHOICES, FORMAT_VERSION, RECORD, Registry, now, write_json
from fraud_assets.models.spec import Scoring
from fraud_assets.models.study import Study
from fraud_assets.models.threads import one_thread
from fraud_assets.models.training import Model, training_sample
from fraud_assets.quality.samples import sample_rows

log = logging.getLogger(__name__)

_FITTED, _ROWS, _LABELS, _SEEN = "model.pickle", "rows.parquet", "labels.parquet", "seen.parquet"
_CHECKED_ROWS, _TOLERANCE = 200, 1e-4


def store_version(
    registry: Registry, scorer: Scorer, study: Study, data: Dataset, about: Mapping[str, Any], choices: object
) -> None:
    """The caller holds the lock. The folder appears whole or not at all, and is never rewritten."""
    if scorer.version in registry.stored():
        return
    blend, candidates = scorer.blend, {candidate.name: candidate for candidate in study.spec.candidates}
    samples = {
        name: training_sample(study.plan.trials[-1].train, data.labels, candidates[name]) for name in blend.members
    }
    rows = np.unique(np.concatenate(list(samples.values())))
    features = data.features[blend.columns].take(rows)
    checked = sample_rows(len(rows), _CHECKED_ROWS)
    record = {
        "format_version": FORMAT_VERSION,
        "version": scorer.version,
        "fitted_at": now(),
        "release": release_of("fraud-assets"),
        **about,
        "members": {
            name: {
                "settings": dict(study.selected[-1].settings[name]),
                "columns": model.columns,
                "weight": blend.weights[name],
                "share": blend.shares[name],
            }
            for name, model in blend.members.items()
        },
        "intercept": blend.intercept,
        "categories": list(features.select_dtypes("category").columns),
        "typical": {name: scorer.peers.typical[name] for name in blend.columns},
        "relies_on": scorer.relies_on,
        "alike": {name: sorted(others) for name, others in scorer.peers.alike.items()},
        "checked": dict(zip(map(str, checked), scorer.score(features, checked).tolist(), strict=True)),
    }
    draft = registry.home.folder("models", registry.domain, "versions") / ".draft"
    for folder in (draft, registry.folder(scorer.version)):  # left by a run that was killed
        shutil.rmtree(folder, ignore_errors=True)
    draft.mkdir()
    used = {name: np.isin(rows, sample) for name, sample in samples.items()}
    parts = {
        _ROWS: _as_stored(features).write_parquet,
        _LABELS: pl.DataFrame({"label": data.labels[rows], **used}).write_parquet,
        _SEEN: data.ids.to_frame().write_parquet,
        _FITTED: lambda path: path.write_bytes(pickle.dumps(blend.members)),
        CHOICES: lambda path: path.write_bytes(pickle.dumps(choices)),
        CARD: lambda path: path.write_text(model_card(registry.domain, record), "utf-8"),
    }
    for name, write in parts.items():
        with replacing(draft / name) as path:
            write(path)
    write_json(draft / RECORD, record)
    draft.rename(registry.folder(scorer.version))


def seen_ids(registry: Registry, version: str) -> pl.Series:
    """The rows whose labels the version was given."""
    return pl.read_parquet(registry.folder(version) / _SEEN).to_series()


def load_version(registry: Registry, version: str, spec: Scoring) -> Scorer:
    record, folder = registry.record(version), registry.folder(version)
    features = _as_features(pl.read_parquet(folder / _ROWS))
    weights, shares = ({name: each[key] for name, each in record["members"].items()} for key in ("weight", "share"))
    peers = Peers(record["typical"], {name: set(others) for name, others in record["alike"].items()})
    checked, expected = np.array(list(record["checked"]), int), list(record["checked"].values())
    for read in (_unpickled, _refitted):
        # Objects of another release can fail in any way, and only the scores say whether they work.
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            members = read(folder, record, features, spec)
            scorer = Scorer(
                version, Blend(members, weights, shares, record["intercept"]), peers, True, record["relies_on"]
            )
            if np.allclose(scorer.score(features, checked), expected, rtol=0, atol=_TOLERANCE):
                return scorer
    raise UserError(
        f"This installation cannot reproduce the scores of {registry.domain}'s model version {version}, which "
        f"fraud-assets {record['release']} stored. Install that release again, or approve another version."
    )


def require_columns(registry: Registry, version: str, features: pd.DataFrame) -> None:
    """The version may score these features: it lacks none, and reads none that it must not."""
    record, protected = registry.record(version), registry.protected
    for name in record["typical"]:
        if name in protected:
            raise UserError(
                f"Model version {version} reads {name}, which {protected[name]}. Approve a version that "
                f"`fraud-assets models {registry.domain}` lists, or name it under `admit_protected` and run again."
            )
        if name not in features or (name in record["categories"]) != (features[name].dtype == "category"):
            raise UserError(
                f"Model version {version} reads the feature {name}, which these extracts and settings no longer give "
                f"in that form. Restore it, or approve a version that `fraud-assets models {registry.domain}` lists."
            )


def _unpickled(folder: Path, *_: object) -> dict[str, Model]:
    return dict(pickle.loads((folder / _FITTED).read_bytes()))


@one_thread()
def _refitted(folder: Path, record: Mapping[str, Any], features: pd.DataFrame, spec: Scoring) -> dict[str, Model]:
    log.warning("Model version %s does not load as it was stored, and is made again from its rows.", record["version"])
    labels, makers = pl.read_parquet(folder / _LABELS), {each.name: each.make for each in spec.candidates}
    members = {}
    for name, member in record["members"].items():
        rows = labels[name].arg_true().to_numpy()
        given = features[member["columns"]].take(rows), labels["label"].to_numpy()[rows]
        members[name] = Model(makers[name](**member["settings"]).fit(*given), member["columns"])
    return members


def _as_stored(features: pd.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(
        pl.Series(str(name), [*column.cat.categories, None], pl.String).gather(column.cat.codes.to_numpy(int))
        if column.dtype == "category"
        else pl.Series(str(name), column.to_numpy())
        for name, column in features.items()
    )


def _as_features(stored: pl.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {each.name: as_category(each) if each.dtype == pl.String else each.to_numpy() for each in stored}
    )
