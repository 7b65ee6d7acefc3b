"""Opens the study behind a build. Steps in one process share it, so that features are loaded once."""

import numpy as np

from fraud_assets.core.versions import digest
from fraud_assets.ingest.columns import plain_name
from fraud_assets.models.dataset import Dataset, load_dataset
from fraud_assets.models.spec import Scoring
from fraud_assets.models.study import Study
from fraud_assets.quality.leakage import find_leaks
from fraud_assets.tables.table import Build

_latest: dict[str, Study] = {}


def study_inputs(spec: Scoring) -> tuple[str, ...]:
    return spec.inputs, "training_labels"


def open_study(spec: Scoring, build: Build) -> Study:
    key = digest(build.place, spec.trusted, [build.versions[name] for name in study_inputs(spec)])
    if key not in _latest:
        _latest.clear()
        _latest[key] = load_study(spec, build)
    return _latest[key]


def load_study(spec: Scoring, build: Build) -> Study:
    data, folder = load_dataset(build.connection, spec.inputs), build.place.home.folder("models", build.place.domain)
    return Study(spec, data, leaks_of(spec, data.testable, _filing_order(build, data)), folder)


def leaks_of(spec: Scoring, data: Dataset, filed: np.ndarray | None = None) -> dict[str, str]:
    """From the labelled rows alone where models learn from them, so that new work retrains nothing."""
    untested = {*spec.context, *spec.barred, *trusted_columns(spec, data)}
    columns = [name for name in data.features if name not in untested]
    if not data.is_learnable:
        return find_leaks(data.features[columns], None, filed)
    known = len(data.labels)
    return find_leaks(data.labelled[columns], data.labels, None if filed is None else filed[:known].argsort().argsort())


def trusted_columns(spec: Scoring, data: Dataset) -> list[str]:
    trusted = {plain_name(name) or name for name in spec.trusted}
    return [name for name in data.features if (plain_name(name) or name) in trusted]


def _filing_order(build: Build, data: Dataset) -> np.ndarray | None:
    """Each row's place in the extracts, where the labels give their `source` and `line`."""
    if not {"source", "line"} <= set(build.connection.table("training_labels").columns):
        return None
    filed = build.connection.sql("SELECT entity_id FROM training_labels ORDER BY source, line").pl().with_row_index()
    return data.ids.to_frame().join(filed, "entity_id", "left", maintain_order="left")["index"].to_numpy()
