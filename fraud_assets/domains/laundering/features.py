"""The `features` table: each day's graph features, and what the bank knows about the two accounts."""

from functools import partial

from fraud_assets.core.errors import UserError
from fraud_assets.domains.laundering.accounts import account_features
from fraud_assets.domains.laundering.graph import daily_features
from fraud_assets.domains.laundering.options import Options
from fraud_assets.domains.laundering.wording import wording
from fraud_assets.quality.checks import no_rows_where, reconciled, unique_key
from fraud_assets.store.connection import quoted, scan
from fraud_assets.tables.table import Build, Output, Table

# Running sums that met their events out of order would break this.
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
        checks=(unique_key("entity_id"), reconciled("rows", "count(*)", evidence="count(*)"), _COUNTS_ADD_UP),
        columns={name: words.own.replace("{}", "…") for name, words in wording(options).items()},
    )


def _features(options: Options, build: Build) -> Output:
    days, computed = daily_features(build.connection, options, build.place.cache("days"))
    if not days:
        raise UserError("No transfer touches the banks in laundering.banks.")
    metadata = {"days": len(days), "days_computed": len(computed), "rows_computed": sum(day.rows for day in computed)}
    graph = scan([day.file for day in days])
    if not options.account_columns:
        return Output(f"FROM {graph}", metadata=metadata)
    columns = ", ".join(map(quoted, account_features(options)))
    query = f"SELECT graph.*, {columns} FROM {graph} AS graph JOIN evidence USING (entity_id) ORDER BY graph.entity_id"
    return Output(query, metadata=metadata)
