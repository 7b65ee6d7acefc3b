"""Each transfer's features: its own values, and the graph around it in the window that ends the minute before."""

from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa

from fraud_assets.domains.laundering.graph.activity import Activity
from fraud_assets.domains.laundering.graph.edges import AS_NUMBERS, Columns, Edges, divided
from fraud_assets.domains.laundering.graph.one_offs import OneOffs
from fraud_assets.domains.laundering.graph.pairs import Pairs
from fraud_assets.domains.laundering.graph.searches import Search
from fraud_assets.domains.laundering.options import Options

READS = (
    *("entity_id", "at", "from_account", "to_account", "from_bank", "to_bank"),
    *("amount_usd", "payment_format", "currency", "changes_currency"),
)
_OWN_VALUES = """entity_id, amount_usd::FLOAT AS amount_usd, payment_format, currency AS payment_currency,
    changes_currency, from_account = to_account AS same_account, from_bank = to_bank AS same_bank"""
_FRACTIONS = ("usd", "ratio", "share", "gap", "apart", "spread")  # a feature with none of these in its name is whole
_SEARCHED_AT_ONCE = 16_384  # bounds the memory of the searches


def graph_features(evidence: duckdb.DuckDBPyRelation, options: Options, history: int = 0) -> pl.DataFrame:
    """Of transfers in time order, but for the first `history` of them, which only fill the others' windows."""
    numbers = evidence.select(AS_NUMBERS).fetchnumpy()
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:  # NumPy and DuckDB let other threads run
        own = pool.submit(lambda: evidence.select(_OWN_VALUES).pl().slice(history))
        edges = Edges.of(numbers, options.window_minutes)
        listing = pool.submit(Activity, edges, options.hub_transfers)
        pairs, activity = Pairs(edges), listing.result()
        totalling = pool.submit(activity.totals, pairs, history)
        of_pairs = pairs.features(history)
        is_new = (of_pairs["pair_transfers"] == 0) & (edges.sender != edges.receiver)[history:]
        searched = _searched(edges, OneOffs(edges, pairs, activity), np.flatnonzero(is_new) + history, pool)
        totals, senders, receivers = totalling.result()
        forwarded = divided(own.result()["amount_usd"].to_numpy(), totals["usd_received_day"][senders])
        groups = [
            (of_pairs, None),
            ({f"sender_{name}": values for name, values in totals.items()}, senders),
            ({"forwarded_share": forwarded}, None),
            ({f"receiver_{name}": values for name, values in totals.items()}, receivers),
            (searched, np.cumsum(is_new) * is_new),
        ]
        columns = [(name, values, places) for group, places in groups for name, values in group.items()]
        cells = np.empty((len(columns), len(is_new)), np.int32)  # one allocation is far quicker than many
        return own.result().hstack(list(pool.map(_series, *zip(*columns, strict=True), cells)))


def _searched(edges: Edges, one_offs: OneOffs, transfers: np.ndarray, pool: ThreadPoolExecutor) -> Columns:
    """First what a transfer gets that starts no search, counts of 0 and no values; then what those transfers found."""

    def search(some: np.ndarray) -> Columns:
        found = Search(edges, one_offs, some).features()
        return {name: each.astype(np.int32 if each.dtype.kind == "i" else np.float32) for name, each in found.items()}

    found = list(pool.map(search, np.array_split(transfers, len(transfers) // _SEARCHED_AT_ONCE + 1)))
    nothing = {name: np.array([0 if v.dtype.kind == "i" else np.nan], v.dtype) for name, v in found[0].items()}
    return {name: np.concatenate([each[name] for each in (nothing, *found)]) for name in nothing}


def _series(name: str, values: np.ndarray, places: np.ndarray | None, cells: np.ndarray) -> pl.Series:
    """No feature is negative, so -1 can stand for an empty cell."""
    cells = cells.view(np.float32) if any(word in name for word in _FRACTIONS) else cells
    values = np.fmax(values, -1).astype(cells.dtype, copy=False)
    if places is None:
        cells[:] = values
    else:
        values.take(places, out=cells, mode="clip")
    buffers = [pa.py_buffer(np.packbits(cells >= 0, bitorder="little")), pa.py_buffer(cells)]
    return pl.Series(name, pa.Array.from_buffers(pa.from_numpy_dtype(cells.dtype), len(cells), buffers))
