"""Why a model put a row high: the values that lift its score most, each beside its peers'."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import polars as pl

from fraud_assets.features.notes import Note
from fraud_assets.models.blend import Blend
from fraud_assets.models.encoding import is_category, rank_correlations
from fraud_assets.models.spec import Scoring
from fraud_assets.models.threads import one_thread
from fraud_assets.models.training import Model
from fraud_assets.models.wording import Departure, Wording, spell

MOST_REASONS = 3
REASONS = {"reasons": pl.List(pl.String), "reason_features": pl.List(pl.String)}
_BATCH_CELLS, _EXPLAINED_AT_ONCE, _CORRELATION_ROWS, _SAME_STORY = 4_000_000, 50_000, 2_000, 0.95


@dataclass(frozen=True)
class Peers:
    """What a row is compared with."""

    typical: dict[str, float | str | None]  # the median of each number and the commonest level of each category
    alike: dict[str, set[str]]  # for each number, those that rank the rows almost as it does

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "Peers":
        typical = {str(name): _typical(column) for name, column in rows.items()}
        some = rows.iloc[:: len(rows) // _CORRELATION_ROWS + 1]
        alike = rank_correlations(some).abs() > _SAME_STORY
        return cls(typical, {str(name): {*alike.index[column], name} for name, column in alike.items()})

    def beside(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The rows, and the typical one, with the same types."""
        rows, typical = rows.copy(deep=False), {}
        for name, dtype in rows.dtypes.items():
            value = self.typical.get(str(name))
            if not isinstance(dtype, pd.CategoricalDtype):
                typical[name] = np.array([value], np.float32)
                continue
            if value is not None and value not in dtype.categories:
                rows[name] = rows[name].cat.add_categories([value])
            typical[name] = pd.Categorical([value], dtype=rows[name].dtype)
        return rows, pd.DataFrame(typical)


def _typical(column: pd.Series) -> float | str | None:
    if not column.notna().any():
        return None
    return str(column.mode().iloc[0]) if is_category(column) else float(np.float32(column.median()))


@one_thread()
def explain(
    blend: Blend, rows: pd.DataFrame, peers: Peers, spec: Scoring, notes: Mapping[str, Note], uses_labels: bool
) -> pl.DataFrame:
    """For each row, its reasons and the feature behind each."""
    told = [pl.DataFrame(schema=REASONS)]
    for start in range(0, len(rows), _EXPLAINED_AT_ONCE):
        own, typical = peers.beside(rows.iloc[start : start + _EXPLAINED_AT_ONCE])
        lifts = _effects(blend, own, typical).drop(columns=list(spec.context), errors="ignore")
        departures = spec.departures(blend, own) if uses_labels and spec.departures else []
        told.append(_sentences(_merge_alike(lifts, peers.alike), own, peers, spec, notes, departures))
    return pl.concat(told)


def _effects(blend: Blend, rows: pd.DataFrame, typical: pd.DataFrame) -> pd.DataFrame:
    """How far each value lifts each row's score. An estimator may know its own `effects`."""
    columns = pd.Index(blend.columns)
    total = np.zeros((len(rows), len(columns)))
    for name, model in blend.members.items():
        own = getattr(model.estimator, "effects", None)
        lift = own(rows[model.columns]) if own else _swap_effects(model, rows[model.columns], typical)
        total[:, columns.get_indexer(model.columns)] += blend.weights[name] * np.asarray(lift)
    return pd.DataFrame(total, columns=columns)


def _merge_alike(lifts: pd.DataFrame, alike: Mapping[str, set[str]]) -> pd.DataFrame:
    """Columns that tell one story make one reason: the strongest takes the lift of them all."""
    merged, free = lifts.to_numpy(copy=True), [name for name in lifts.columns if name in alike]
    while free:
        story = [name for name in free if name in alike[free[0]]]
        free = [name for name in free if name not in story]
        if len(story) == 1:
            continue
        places = [lifts.columns.get_loc(name) for name in story]
        values = merged[:, places]
        merged[:, places] = (np.arange(len(story)) == values.argmax(axis=1)[:, None]) * values.sum(axis=1)[:, None]
    return pd.DataFrame(merged, columns=lifts.columns)


def _swap_effects(model: Model, rows: pd.DataFrame, typical: pd.DataFrame) -> np.ndarray:
    """The mean of two swaps: the typical value into the row, and the row's value into the typical one.

    The first alone misses a value whose story another column also tells.
    """
    typical = typical[model.columns]
    typicals = typical.take(np.zeros(len(rows), int))
    lost, gained = -swap_moves(model, rows, typicals), swap_moves(model, typicals, rows)
    return np.where(lost < 0, lost, (lost + gained) / 2)


def swap_moves(model: Model, rows: pd.DataFrame, donors: pd.DataFrame) -> np.ndarray:
    """For each row and column, how far the score moves when that one value is taken from the row's donor."""
    moves, used = np.zeros(rows.shape), set(model.used)
    numbers = [name for name, dtype in rows.dtypes.items() if not isinstance(dtype, pd.CategoricalDtype)]
    step = max(_BATCH_CELLS // (rows.shape[1] * (len(used) + 1)), 1)
    for start in range(0, len(rows), step):
        both = pd.concat([rows.iloc[start : start + step], donors.iloc[start : start + step]])
        count, values = len(both) // 2, both[numbers].to_numpy(np.float32)
        levels = {name: both[name].array for name in both.columns.difference(numbers)}
        cells = {name: column.codes for name, column in levels.items()} | dict(zip(numbers, values.T, strict=True))
        differs = np.zeros((count, rows.shape[1]), bool)
        for name in used:
            own, other = np.split(cells[name], 2)
            differs[:, rows.columns.get_loc(name)] = (own != other) & ((own == own) | (other == other))
        # One copy of a row for each cell that a swap would change, after the rows as they are.
        row, column = np.nonzero(differs)
        taken, swapped = np.r_[np.arange(count), row], np.r_[np.full(count, -1), column]
        source = {name: taken + count * (swapped == place) for place, name in enumerate(rows.columns)}
        mixed = {name: levels.get(name, cells[name]).take(places) for name, places in source.items()}
        scores = model.score(pd.DataFrame(mixed))
        moves[start + row, column] = scores[count:] - scores[row]
    return moves


def _sentences(
    lifts: pd.DataFrame,
    rows: pd.DataFrame,
    peers: Peers,
    spec: Scoring,
    notes: Mapping[str, Note],
    departures: Sequence[Departure],
) -> pl.DataFrame:
    names = list(lifts.columns)
    differs = np.column_stack([_differs(rows[name], peers.typical[name]) for name in names])
    lift = np.where(differs, lifts.to_numpy(), 0)
    told = {}
    for row, name, size, sentence in departures:
        cell = row, names.index(name)
        # A value that is odd for its owner says more than one that is odd among all, unless it matters much less.
        if size > lift[cell] / 2:
            lift[cell], told[cell] = max(size, lift[cell]), sentence
    writer = cache(lambda name: _writer(name, rows, peers.typical[name], spec, notes.get(name)))
    cells = cache(lambda name: rows[name].to_numpy())
    origins = [notes[name].origins if name in notes else () for name in names]
    strongest = np.argsort(-lift, axis=1, kind="stable")[:, : 2 * MOST_REASONS].tolist()
    texts, features = [], []
    for row, (own, top) in enumerate(zip(lift, strongest, strict=True)):
        said: dict[str, str] = {}
        facts = set()
        for i in top:
            if len(said) == MOST_REASONS or own[i] <= max(0.1 * own[top[0]], 0):
                break
            # One sum that fills both a day's window and a month's is one fact.
            if (fact := (origins[i], cells(names[i])[row]) if origins[i] else i) not in facts:
                facts.add(fact)
                said.setdefault(told.get((row, i)) or writer(names[i])(row), names[i])
        texts.append(list(said) or [f"No single value stands out from the typical {spec.noun}'s"])
        features.append(list(said.values()))
    return pl.DataFrame([texts, features], REASONS, orient="col")


def _differs(column: pd.Series, typical: float | str | None) -> np.ndarray:
    return np.asarray(column.notna() if typical is None else column.array != typical)


def _writer(name: str, rows: pd.DataFrame, peer: object, spec: Scoring, note: Note | None) -> Callable[[int], str]:
    """Words one feature's value, for the row at a position."""
    if note and note.sentence:
        cited = [rows[each].to_numpy() for each in note.cites]
        return lambda row: note.reason([_native(values[row]) for values in cited], spell)
    wording, values, is_empty = (
        spec.wording.get(name) or Wording.plain(name),
        rows[name].to_numpy(),
        rows[name].isna().to_numpy(),
    )
    words = wording.own.removesuffix(": {}") if wording.own.endswith(": {}") else name.replace("_", " ")
    empty = f"{words}: no value is given"
    return lambda row: empty if is_empty[row] else wording.sentence(_native(values[row]), peer, spec.noun)


def _native(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else value
