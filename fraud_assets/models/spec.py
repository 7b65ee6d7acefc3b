"""What a labelled domain declares to be scored."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import pandas as pd

from fraud_assets.features.notes import Note
from fraud_assets.models.blend import Blend
from fraud_assets.models.candidates import STANDARD_CANDIDATES, Candidate
from fraud_assets.models.dataset import Dataset
from fraud_assets.models.trials import Trial, random_trials
from fraud_assets.models.wording import Departure, Wording
from fraud_assets.tables.domain import Casework


@dataclass(frozen=True)
class Scoring:
    """The domain supplies `features` and `labels` (entity_id, label and perhaps a sortable `time` and `known_at`)."""

    noun: str
    wording: Mapping[str, Wording] = field(default_factory=dict)
    candidates: tuple[Candidate, ...] = STANDARD_CANDIDATES
    trials: Callable[[Dataset], list[Trial]] = random_trials
    inputs: str = "features"  # the table that models read
    barred: Mapping[str, str] = field(default_factory=dict)  # columns kept from `selected`, and why
    trusted: tuple[str, ...] = ()  # columns that the user vouches for: the leakage audit does not bar them
    admitted: tuple[str, ...] = ()  # protected attributes that the settings admit
    notes: bool = False  # whether the table `feature_notes` describes the columns
    fixed_notes: tuple[Note, ...] = ()  # the same, for a domain whose columns are known beforehand
    context: tuple[str, ...] = ()  # keys, such as a user's id: no features, but some candidates group by them
    amounts: tuple[str, ...] = ()  # `table.column` of each amount for the uniformity audit
    # Where an id may come to mean another row: a decision is a label only while this evidence is unchanged.
    judged: Casework | None = None
    merges_copies: bool = True  # needless where rows of one moment always share a trial
    recall_targets: tuple[float, ...] = ()  # thresholds to report beside those for best F2 and F1
    # Given a blend and rows: reasons that set a value against its owner's habits.
    departures: Callable[[Blend, pd.DataFrame], list[Departure]] | None = None
    # For rows of `features` that are not in `inputs`, and labelled rows that no trial scores. They rank last.
    unscored_reason: str = (
        "Not scored: no model can judge this row fairly, since the labelled rows are unlike it or too few"
    )
