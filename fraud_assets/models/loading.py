"""Opens a build's inputs as the objects that models work with."""

from fraud_assets.core.versions import digest
from fraud_assets.features.notes import NOTES, Note, read_notes
from fraud_assets.models.dataset import Dataset, load_dataset
from fraud_assets.models.plan import all_candidates
from fraud_assets.models.spec import Scoring
from fraud_assets.models.study import SELECTED, Study
from fraud_assets.tables.table import Build

TRAINING_LABELS, TRAINING_SET, TRIALS = "training_labels", "training_set", "trials"

# The dataset that was last opened. Steps in one process share it, so that features are read once.
_latest: dict[str, Dataset] = {}


def model_table(name: str) -> str:
    return f"model_{name}"


def dataset_inputs(spec: Scoring) -> tuple[str, ...]:
    return spec.inputs, TRAINING_LABELS, *([NOTES] if spec.notes else [])


def open_dataset(spec: Scoring, build: Build) -> Dataset:
    """For a table that reads `dataset_inputs`."""
    key = digest(build.place, [build.versions[name] for name in dataset_inputs(spec)])
    if key not in _latest:
        _latest.clear()
        _latest[key] = load_dataset(build.connection, spec.inputs, open_notes(spec, build))
    return _latest[key]


def open_notes(spec: Scoring, build: Build) -> dict[str, Note]:
    return read_notes(build.connection) if spec.notes else {note.feature: note for note in spec.fixed_notes}


def open_training_set(build: Build) -> Dataset:
    """For a table that reads `training_set`. If those rows are in memory already, no second copy is made."""
    wanted = build.polars(TRAINING_SET)["digest"].item()
    loaded = (data.training_set for data in _latest.values())
    return next((each for each in loaded if each.digest == wanted), None) or build.model(TRAINING_SET)


def open_study(spec: Scoring, build: Build) -> Study:
    """For a table that reads `trials`, with the fits of each model that it also reads."""
    names = [SELECTED, *(candidate.name for candidate in all_candidates(spec))]
    fits = {name: build.model(model_table(name)) for name in names if model_table(name) in build.models}
    return Study(spec, build.model(TRIALS), fits)
