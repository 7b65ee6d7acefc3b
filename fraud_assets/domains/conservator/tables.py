"""The tables that are built in Python, with their checks."""

from functools import partial

import polars as pl

from fraud_assets.domains.conservator import evidence, groups, measures, ranking, reasons
from fraud_assets.domains.conservator.scoring.assessment import year_with_trusted_past
from fraud_assets.domains.conservator.scoring.years import read_entries
from fraud_assets.quality.checks import Check, in_range, reconciled
from fraud_assets.tables.table import Build, Output, Table


def _groups(build: Build) -> Output:
    spending = build.connection.sql("SELECT entity_id, category_group, amount FROM evidence WHERE flow = 'spending'")
    return Output(groups.spending_by_group(spending.pl(), build.polars("time_on_record")))


def _signals(budget: float, build: Build) -> Output:
    assert build.year is not None
    year = year_with_trusted_past(
        read_entries(build.connection, build.year), build.polars("time_on_record_to_date"), build.year
    )
    signals, verdict = measures.signals(year, budget)
    return Output(signals, [verdict])


def _features(build: Build) -> Output:
    return Output(measures.features(build.polars("signals")).with_columns(period=pl.lit(build.year, pl.Int32)))


def _reasons(budget: float, build: Build) -> Output:
    return Output(
        reasons.reasons(build.polars("signals"), build.connection.sql("SELECT day, amount FROM evidence").pl(), budget)
    )


def _reason_transactions(build: Build) -> Output:
    entries = build.connection.sql(f"SELECT entity_id, {', '.join(reasons.SHOWN)} FROM evidence").pl()
    return Output(reasons.reason_transactions(build.polars("reasons"), build.polars("signals"), entries))


def python_tables(budget: float, max_rejected_share: float) -> list[Table]:
    named = "FILTER (coalesce(CaseFileId, ReportId) IS NOT NULL)"
    nameless = Check(
        "ids",
        "SELECT round(greatest(count(*) - (SELECT count(*) FROM checked) - 1, 0) / count(*), 3) FROM raw_transactions",
        "a share of {} of the rows name neither a person nor a report; max_rejected_share sets the limit",
        high=max_rejected_share,
        column="entity_id",
        inputs=("raw_transactions",),
    )
    signs = Check(
        "ranges",
        "SELECT round(coalesce(avg((amount < 0)::INT), 0), 2) FROM checked WHERE flow = 'spending'",
        "a share of {} of the payments are read as refunds; if that is too many, give IsIncome and drop the signs",
        high=0.2,
        blocking=False,
        column="amount",
    )
    everyone = reconciled("people", "count(*)", time_on_record="count(*)")
    return [
        Table(
            "evidence",
            "One row a ledger entry, with its person, category and direction.",
            evidence.build_evidence,
            ("raw_transactions", "raw_categories"),
            checks=(
                nameless,
                signs,
                reconciled("rows", "count(*)", raw_transactions=f"count(*) {named}"),
                reconciled("dollars", "sum(abs(amount))", raw_transactions=f"sum(abs(Amount)) {named}"),
            ),
            columns=evidence.COLUMNS,
        ),
        Table(
            "spending_by_group",
            "One row a person and group: what was spent, and the published neighbour rank in that group.",
            _groups,
            ("evidence", "time_on_record"),
            key=("entity_id", "category_group"),
            checks=(
                reconciled("dollars", "sum(dollars)", evidence="sum(amount) FILTER (flow = 'spending')"),
                in_range("neighbour_rank", 0, 1),
            ),
            columns=groups.COLUMNS,
        ),
        Table(
            "signals",
            "One row a person and signal: how far they stand out from their peers and their own past.",
            partial(_signals, budget),
            ("evidence_to_date", "time_on_record_to_date"),
            key=("entity_id", "signal"),
            reports=("signal",),
            columns=measures.SIGNAL_COLUMNS,
            kind="model",
        ),
        Table(
            "features",
            "One row a person: their circumstances, and the strength of each signal.",
            _features,
            ("signals",),
            key=("entity_id",),
            checks=(everyone,),
            columns=measures.PERSON_COLUMNS,
        ),
        Table(
            "reasons",
            "One row a reason, for the cases near the top.",
            partial(_reasons, budget),
            ("signals", "evidence"),
            key=("entity_id", "position"),
            columns=reasons.REASON_COLUMNS,
        ),
        Table(
            "reason_transactions",
            "One row a reason and a transaction behind it.",
            _reason_transactions,
            ("reasons", "signals", "evidence"),
            checks=(reconciled("reasons", "count(DISTINCT (entity_id, position))", reasons="count(*)"),),
            columns={"questioned": "The transaction's part of the reason's dollars, in proportion to its amount."},
        ),
        Table(
            "ranked",
            "One row a person: the year's queue, with reasons.",
            ranking.build_ranked,
            ("features", "features_to_date", "reasons", "reason_transactions", "decisions"),
            key=("rank",),
            checks=(everyone, in_range("score", 0, 1)),
            reports=("feedback",),
            columns=ranking.COLUMNS,
            kind="model",
        ),
    ]
