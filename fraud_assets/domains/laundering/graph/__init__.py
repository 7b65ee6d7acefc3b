"""Each transfer's features: its own values, and the graph around it in the window that ends the minute before."""

from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import polars as pl

from fraud_assets.domains.laundering.graph.activity import Activity
from fraud_assets.domains.laundering.graph.edges import Columns, Edges, divided
from fraud_assets.domains.laundering.graph.one_offs import OneOffs
from fraud_assets.domains.laundering.graph.pairs import Pairs
from fraud_assets.domains.laundering.graph.searches import Search
from fraud_assets.domains.laundering.options import Options

READS = (
    *("entity_id", "at", "from_account", "to_account", "from_bank", "to_bank"),
    *("amount_usd", "payment_format", "currency", "changes_currency"),
)
_OWN = (
    "entity_id",
    "amount_usd",
    "payment_format",
    "payment_currency",
    "changes_currency",
    "same_account",
    "same_bank",
)
_AS_NUMBERS = """
    entity_id, amount_usd::FLOAT AS amount_usd, payment_format, currency AS payment_currency, changes_currency,
    from_account = to_account AS same_account, from_bank = to_bank AS same_bank,
    epoch_us(date_trunc('minute', "at")) // 60000000 AS minute, hash(from_account) AS sender,
    hash(to_account) AS receiver, hash(payment_format) AS format, round(amount_usd)::BIGINT AS dollars,
    round(1000 * ln(1 + amount_usd::DOUBLE))::BIGINT AS size"""
_FRACTIONS = ("usd", "ratio", "share", "gap", "apart", "spread")  # a feature with none of these in its name is whole
_SEARCHED_AT_ONCE = 16_384  # bounds the memory of the searches


def graph_features(evidence: duckdb.DuckDBPyRelation, options: Options, history: int = 0) -> pl.DataFrame:
    """Of transfers in time order, but for the first `history` of them, which only fill the others' windows."""
    rows = evidence.select(_AS_NUMBERS).pl()
    if not rows["minute"].is_sorted():
        raise ValueError("The transfers are not in time order.")
    edges = Edges.of(rows, options.window_minutes)
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:  # NumPy lets other threads run
        listing = pool.submit(Activity, edges, options.hub_transfers)
        pairs, activity = Pairs(edges), listing.result()
        totals = pool.submit(activity.features, pairs, history)
        of_pairs = pairs.features(history)
        is_new = (of_pairs["pair_transfers"] == 0) & (edges.sender != edges.receiver)[history:]
        searched = _searched(edges, OneOffs(edges, pairs, activity), is_new, pool)
        columns = of_pairs.copy()
        for name, values in totals.result().items():
            columns[name] = values
            if name == "sender_amount_ratio":
                amounts = rows["amount_usd"].to_numpy()[history:]
                columns["forwarded_share"] = divided(amounts, columns["sender_usd_received_day"])
        columns |= searched
        return rows.select(_OWN).slice(history).hstack(list(pool.map(_series, columns, columns.values())))


def _searched(edges: Edges, one_offs: OneOffs, is_new: np.ndarray, pool: ThreadPoolExecutor) -> Columns:
    """Searches start only from transfers between a new pair. The others find nothing: counts of 0, and no values."""
    new, history = np.flatnonzero(is_new), len(edges) - len(is_new)
    columns = {
        name: np.zeros(len(is_new), np.int32) if empty.dtype.kind == "i" else np.full(len(is_new), np.nan, np.float32)
        for name, empty in Search(edges, one_offs, new[:0]).features().items()
    }

    def search(places: np.ndarray) -> None:
        for name, values in Search(edges, one_offs, places + history).features().items():
            columns[name][places] = values

    list(pool.map(search, np.array_split(new, len(new) // _SEARCHED_AT_ONCE + 1)))
    return columns


def _series(name: str, values: np.ndarray) -> pl.Series:
    dtype = pl.Float32 if any(word in name for word in _FRACTIONS) else pl.Int32
    return pl.Series(name, values, nan_to_null=True).cast(dtype)
