"""Why a model put a row high: the values that lift its score most, each beside its peers'."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import polars as pl

from fraud_assets.models.blend import Blend
from fraud_assets.models.encoding import is_category
from fraud_assets.models.threads import one_thread
from fraud_assets.models.training import Model
from fraud_assets.models.wording import Departure, Wording

MOST_REASONS = 3
REASONS = {"reasons": pl.List(pl.String), "reason_features": pl.List(pl.String)}
_BATCH_CELLS, _CORRELATION_ROWS, _ECHO = 4_000_000, 2_000, 0.95


def typical_row(features: pd.DataFrame) -> pd.DataFrame:
    """The median of each number and the commonest level of each category."""
    row = features.iloc[:1].copy()
    for name, column in features.items():
        if column.notna().any():
            row.loc[:, name] = column.mode().iloc[0] if is_category(column) else np.float32(column.median())
    return row


def effects(blend: Blend, rows: pd.DataFrame, typical: pd.DataFrame) -> pd.DataFrame:
    """How far each value lifts each row's score. An estimator may know its own `effects`."""
    columns = pd.Index(blend.columns)
    total = np.zeros((len(rows), len(columns)))
    for name, model in blend.members.items():
        own = getattr(model.estimator, "effects", None)
        lift = own(rows[model.columns]) if own else _swap_effects(model, rows[model.columns], typical)
        total[:, columns.get_indexer(model.columns)] += blend.weights[name] * np.asarray(lift)
    return pd.DataFrame(total, columns=columns)


def echoes(peers: pd.DataFrame) -> dict[str, set[str]]:
    """For each number, those that rank the rows almost as it does."""
    alike = peers.iloc[:: len(peers) // _CORRELATION_ROWS + 1].select_dtypes("number").rank().corr().abs() > _ECHO
    return {str(name): {*alike.index[column], name} for name, column in alike.items()}


def without_echoes(lifts: pd.DataFrame, alike: Mapping[str, set[str]]) -> pd.DataFrame:
    """Columns that tell one story make one reason: the strongest takes the lift of them all."""
    merged, free = lifts.to_numpy(copy=True), [name for name in lifts.columns if name in alike]
    while free:
        story = [name for name in free if name in alike[free[0]]]
        free = [name for name in free if name not in story]
        places = [lifts.columns.get_loc(name) for name in story]
        values = merged[:, places]
        merged[:, places] = (np.arange(len(story)) == values.argmax(axis=1)[:, None]) * values.sum(axis=1)[:, None]
    return pd.DataFrame(merged, columns=lifts.columns)


def _swap_effects(model: Model, rows: pd.DataFrame, typical: pd.DataFrame) -> np.ndarray:
    """The mean of two swaps: the typical value into the row, and the row's value into the typical one.

    The first alone misses a value whose story another column also tells.
    """
    typicals = typical[model.columns].take(np.zeros(len(rows), int))
    lost = model.score(rows)[:, None] - swapped_scores(model, rows, typicals)
    gained = swapped_scores(model, typicals, rows) - model.score(typical)
    return np.where(lost < 0, lost, (lost + gained) / 2)


def swapped_scores(model: Model | Blend, rows: pd.DataFrame, donors: pd.DataFrame) -> np.ndarray:
    """For each row and column, the score after that one value is taken from the row's donor."""
    width, results = rows.shape[1], []
    step = max(_BATCH_CELLS // width**2, 1)
    for start in range(0, len(rows), step):
        own, other = rows.iloc[start : start + step], donors.iloc[start : start + step]
        both, count = pd.concat([own, other]), len(own)
        row, swapped = np.repeat(np.arange(count), width), np.tile(np.arange(width), count)
        mixed = {name: both[name].array.take(row + count * (swapped == i)) for i, name in enumerate(rows.columns)}
        results.append(model.score(pd.DataFrame(mixed)).reshape(count, width))
    return np.concatenate(results)


def sentences(
    lifts: pd.DataFrame,
    rows: pd.DataFrame,
    typical: pd.DataFrame,
    wording: Mapping[str, Wording],
    noun: str,
    departures: Sequence[Departure] = (),
) -> pl.DataFrame:
    """For each row, its reasons and the feature behind each."""
    names = list(lifts.columns)
    words = [wording.get(name) or Wording.plain(name) for name in names]
    values = [rows[name].to_numpy() for name in names]
    peers = [_native(typical[name].iloc[0]) for name in names]
    differs = np.column_stack([own != peer for own, peer in zip(values, peers, strict=True)])
    lift = np.where(differs, lifts.to_numpy(), 0)
    told = {}
    for row, name, size, sentence in departures:
        cell = row, names.index(name)
        # A value that is odd for its owner says more than one that is odd among all, unless it matters much less.
        if size > lift[cell] / 2:
            lift[cell], told[cell] = max(size, lift[cell]), sentence
    strongest = np.argsort(-lift, axis=1, kind="stable")[:, :MOST_REASONS]
    chosen = [[i for i in top if own[i] > max(0.1 * own[top[0]], 0)] for own, top in zip(lift, strongest, strict=True)]
    texts = [
        [told.get((row, i)) or words[i].sentence(_native(values[i][row]), peers[i], noun) for i in columns]
        or [f"No single value stands out from the typical {noun}'s"]
        for row, columns in enumerate(chosen)
    ]
    return pl.DataFrame([texts, [[names[i] for i in columns] for columns in chosen]], REASONS, orient="col")


def _native(value: object) -> object:
    return value.item() if isinstance(value, np.generic) else value


@one_thread()
def importance(blend: Blend, rows: pd.DataFrame, features: list[str]) -> pd.Series:
    """Each feature's share of how far scores move when its values are shuffled among the rows."""
    given = rows[blend.columns]
    shuffled = given.take(np.random.default_rng(0).permutation(len(given)))
    moves = np.abs(swapped_scores(blend, given, shuffled) - blend.score(given)[:, None]).mean(axis=0)
    own = pd.Series(moves, index=blend.columns).filter(features)
    return (own / (own.sum() or 1)).sort_values(ascending=False, kind="stable")
