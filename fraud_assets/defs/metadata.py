"""What Dagster's UI shows of a table. Queries, counts, names and metrics only: never a cell."""

import base64
import inspect
from collections.abc import Mapping
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import dagster as dg

from fraud_assets.defs.steps import asset_key
from fraud_assets.store.stages import Stage
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.lineage import column_lineage, raw_origins
from fraud_assets.tables.table import Table


def table_metadata(table: Table) -> dict[str, Any]:
    """Its file is the one with its query, or else with its function."""
    function = table.build
    while isinstance(function := inspect.unwrap(function), partial):
        function = function.func
    file = table.file or Path(inspect.getfile(function))
    code = dg.CodeReferencesMetadataValue(code_references=[dg.LocalFileCodeReference(file_path=str(file))])
    return {"file": file, "dagster/code_references": code}


def stage_metadata(engine: Engine, stage: Stage) -> dict[str, Any]:
    table = engine.domain.tables[stage.table]
    origins = raw_origins(engine, stage) if table.inputs else {}
    columns = [
        dg.TableColumn(name, kind, f"{table.columns.get(name, '')} {_in_words(origins.get(name, set()))}".strip())
        for name, kind in stage.columns.items()
    ]
    metadata = {"dagster/row_count": stage.row_count, "dagster/column_schema": dg.TableSchema(columns)}
    metadata |= {"dagster/table_name": f"{engine.domain.name}.main.{table.name}", **stage.metadata}
    if stage.sql and not table.sql:  # written as the table was built
        metadata["sql"] = dg.MetadataValue.md(f"```sql\n{stage.sql}\n```")
    if "curves" in metadata:
        metadata["curves"] = dg.MetadataValue.md(_curves_picture(stage.metadata["curves"]))
    if table.inputs:
        lineage = column_lineage(engine, stage).items()
        deps = {name: [dg.TableColumnDep(asset_key(engine, t), c) for t, c in sources] for name, sources in lineage}
        metadata["dagster/column_lineage"] = dg.TableColumnLineage(deps)
    return metadata


def _in_words(origins: set[tuple[str, str]]) -> str:
    """The open-source UI stores column lineage and does not draw it."""
    tables = groupby(sorted(origins), lambda origin: origin[0])
    words = "; ".join(f"{table} ({', '.join(column for _, column in columns)})" for table, columns in tables)
    return f"From {words}." if words else ""


def _curves_picture(points: Mapping[str, list[float]]) -> str:
    from fraud_assets.report.pictures.models import model_curves  # which a run without models need not load

    picture = base64.b64encode(model_curves(points).svg.encode()).decode()
    return f"![ROC and precision-recall curves](data:image/svg+xml;base64,{picture})"
