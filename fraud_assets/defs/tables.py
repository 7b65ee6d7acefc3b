"""Each table as an asset, with its checks."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import dagster as dg

from fraud_assets.core.versions import code_version, digest
from fraud_assets.defs.cluster import COMPUTE_QUEUE, QUEUE_TAG, WAREHOUSE_QUEUE, on_cluster
from fraud_assets.defs.failures import guarded
from fraud_assets.defs.metadata import stage_metadata
from fraud_assets.defs.names import asset_key, identifier, resource_key
from fraud_assets.quality.findings import Finding
from fraud_assets.tables.domain import Domain
from fraud_assets.tables.engine import CheckFailed, Engine
from fraud_assets.tables.table import TO_DATE, Table

_KINDS = {"sql": {"duckdb", "sql"}, "model": {"scikitlearn"}, "source": {"polars", "duckdb"}}
_MOST_DETAILS = 20


def year_partitions(domain: Domain) -> dg.TimeWindowPartitionsDefinition | None:
    if not domain.first_year:
        return None
    return dg.TimeWindowPartitionsDefinition(
        start=str(domain.first_year), fmt="%Y", cron_schedule="0 0 1 1 *", end_offset=1
    )


def domain_asset(
    engine: Engine, name: str, yearly: bool, **details: Any
) -> Callable[[Callable[..., Any]], dg.AssetsDefinition]:
    """A backfill is one run, whose years share one reading of the files. On a cluster they run side by side."""
    is_table = name in engine.domain.tables
    backfill = dg.BackfillPolicy.multi_run(1) if is_table and on_cluster() else dg.BackfillPolicy.single_run()
    return dg.asset(
        key=asset_key(engine, name),
        group_name=identifier(engine),
        partitions_def=year_partitions(engine.domain) if yearly else None,
        backfill_policy=backfill if yearly else None,
        op_tags={QUEUE_TAG: COMPUTE_QUEUE if is_table else WAREHOUSE_QUEUE},
        required_resource_keys={resource_key(engine)},
        code_version=code_version(),
        **details,
    )


def table_asset(engine: Engine, table: Table) -> dg.AssetsDefinition:
    key, yearly = asset_key(engine, table.name), table.name in engine.domain.yearly
    names = dict.fromkeys(["schema"] * bool(table.columns) + [c.name for c in table.all_checks] + [*table.reports])
    blocking = {"schema"} | {check.name for check in table.all_checks if check.blocking}

    @domain_asset(
        engine,
        table.name,
        yearly,
        description=table.description,
        deps=[_dependency(engine, table, parent) for parent in table.parents],
        check_specs=[dg.AssetCheckSpec(name, asset=key, blocking=name in blocking) for name in names],
        kinds=_KINDS.get(table.kind, {"python"}),
        output_required=False,
    )
    def materialize(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
        running: Engine = getattr(context.resources, resource_key(engine))
        years = [int(year) for year in context.partition_keys] if yearly else []

        def work() -> dict | CheckFailed:
            try:
                return running.materialize(table.name, years)
            except CheckFailed as failure:
                return failure

        results = guarded(work, context, engine.place.home)
        if isinstance(results, CheckFailed):
            yield from _check_results(key, list(names), results.findings, dg.AssetCheckSeverity.ERROR)
            raise dg.Failure(str(results), allow_retries=False)
        for year, (stage, built) in results.items():
            if built and year and year not in years and stage.row_count:
                rows = {"dagster/row_count": stage.row_count}
                context.log_event(dg.AssetMaterialization(key, "Loaded for a later year.", rows, str(year)))
        asked = [result for year, result in results.items() if year is None or year in years]
        stages = [stage for stage, _ in asked]
        findings = [finding for stage in stages for finding in stage.findings]
        yield dg.MaterializeResult(
            asset_key=key,
            metadata=stage_metadata(running, table, stages, any(built for _, built in asked)),
            data_version=dg.DataVersion(digest([stage.version for stage in stages])),
            check_results=_check_results(key, list(names), findings, dg.AssetCheckSeverity.WARN, complete=True),
        )

    return materialize


def _dependency(engine: Engine, table: Table, parent: str) -> dg.AssetDep:
    """Reading earlier years is declared, so that Dagster marks later years stale when one is amended."""
    if parent + TO_DATE not in table.views:
        return dg.AssetDep(asset_key(engine, parent))
    earlier = dg.TimeWindowPartitionMapping(-len(engine.domain.years), allow_nonexistent_upstream_partitions=True)
    return dg.AssetDep(asset_key(engine, parent), partition_mapping=earlier)


def _check_results(
    key: dg.AssetKey,
    names: Sequence[str],
    findings: Sequence[Finding],
    severity: dg.AssetCheckSeverity,
    complete: bool = False,
) -> list[dg.AssetCheckResult]:
    results = []
    for name in names:
        own = sorted((finding for finding in findings if finding.check_name == name), key=lambda f: f.passed)
        if own or complete:
            details = [f"{finding.subject}: {finding.detail}" for finding in own[:_MOST_DETAILS]]
            results.append(
                dg.AssetCheckResult(
                    asset_key=key,
                    check_name=name,
                    passed=all(finding.passed for finding in own),
                    severity=severity,
                    description="\n\n".join(dict.fromkeys(details)) or "No rows to check.",
                )
            )
    return results
