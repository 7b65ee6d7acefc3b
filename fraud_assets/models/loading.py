"""Opens a build's inputs as the objects that models work with."""

from functools import lru_cache

import pandas as pd
import polars as pl

from fraud_assets.features.notes import NOTES, Note, read_notes
from fraud_assets.models.dataset import Dataset, load_dataset
from fraud_assets.models.plan import Plan, all_candidates
from fraud_assets.models.spec import Scoring
from fraud_assets.models.study import SELECTED, Study
from fraud_assets.tables.table import Build

ROW_HASHES, TRAINING_LABELS, TRAINING_SET, TRIALS = "row_hashes", "training_labels", "training_set", "trials"

# A stage's file is named by its content, so steps in one process can share what it holds.
_opened = lru_cache(3)(pd.read_pickle)


def model_table(name: str) -> str:
    return f"model_{name}"


def dataset_inputs(spec: Scoring) -> tuple[str, ...]:
    return spec.inputs, TRAINING_LABELS, *([NOTES] if spec.notes else [])


def open_dataset(spec: Scoring, build: Build) -> Dataset:
    """Every row, for a table that reads `dataset_inputs`."""
    return load_dataset(build.connection, spec.inputs, open_notes(spec, build))


def open_notes(spec: Scoring, build: Build) -> dict[str, Note]:
    return read_notes(build.connection) if spec.notes else {note.feature: note for note in spec.fixed_notes}


def open_row_hashes(build: Build) -> pl.DataFrame:
    """The `entity_id` and `row_hash` of every row that models may read."""
    return pl.DataFrame(pl.concat(build.model(ROW_HASHES).values()))


def open_training_set(build: Build) -> Dataset:
    data: Dataset = _opened(build.models[TRAINING_SET])
    return data


def open_plan(build: Build) -> Plan:
    plan: Plan = _opened(build.models[TRIALS])
    return plan


def open_study(spec: Scoring, build: Build) -> Study:
    """For a table that reads `trials`, with the fits of each model that it also reads."""
    names = [candidate.name for candidate in all_candidates(spec)]
    fits = {name: build.model(model_table(name)) for name in names if model_table(name) in build.models}
    if path := build.models.get(model_table(SELECTED)):
        fits = {SELECTED: _opened(path), **fits}
    return Study(spec, open_plan(build), fits)
