"""The `features` table: each transfer's graph features, and what the bank knows about its two accounts."""

from functools import partial

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.domains.laundering.evidence import account_features
from fraud_assets.domains.laundering.graph import READS, graph_features
from fraud_assets.domains.laundering.options import Options
from fraud_assets.domains.laundering.parts import Batch, DailyParts
from fraud_assets.domains.laundering.wording import wording
from fraud_assets.quality.checks import no_rows_where, reconciled
from fraud_assets.store.connection import quoted
from fraud_assets.tables.table import Build, Output, Table

_COUNTS_ADD_UP = no_rows_where(
    "NOT (0 <= sender_fan_out AND sender_fan_out <= sender_sent AND pair_transfers <= receiver_received)",
    "{} transfers have counts that contradict each other",
    column="sender_sent",
)


def features_table(options: Options) -> Table:
    return Table(
        "features",
        "One row a transfer: its own values, and the graph around it as it stood in the minute before.",
        partial(_features, options),
        ("evidence",),
        checks=(reconciled("rows", "count(*)", evidence="count(*)"), _COUNTS_ADD_UP),
        columns={name: words.own.replace("{}", "…") for name, words in wording(options).items()},
        remembers=("features",),
    )


def _features(options: Options, build: Build) -> Output:
    """The label is not among what they read, so a new label computes nothing."""
    if not len(build.connection.table("evidence")):
        raise UserError("No transfer touches the banks in laundering.banks.")
    of_accounts = list(account_features(options))

    def make(batch: Batch) -> pl.DataFrame:
        evidence = build.connection.sql(batch.query)
        copied = evidence.select(", ".join(['"at"::DATE AS day', *map(quoted, of_accounts)])).pl()
        return graph_features(evidence, options, batch.history).hstack(copied.slice(batch.history))

    return DailyParts("features", "evidence", "at", (*READS, *of_accounts), options.window_days).build(build, make)
