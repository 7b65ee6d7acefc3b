"""Opens the study behind a build. Steps in one process share it, so that features are loaded once."""

from fraud_assets.pipeline.table import Build
from fraud_assets.scoring.dataset import load_dataset
from fraud_assets.scoring.spec import Scoring
from fraud_assets.scoring.study import Study
from fraud_assets.versions import digest

_latest: dict[str, Study] = {}


def study_inputs(spec: Scoring) -> tuple[str, ...]:
    return spec.inputs, "training_labels"


def open_study(spec: Scoring, build: Build) -> Study:
    key = digest(build.place, [build.versions[name] for name in study_inputs(spec)])
    if key not in _latest:
        _latest.clear()
        folder = build.place.home.folder("models", build.place.domain)
        _latest[key] = Study(spec, load_dataset(build.connection, spec.inputs), folder=folder)
    return _latest[key]
