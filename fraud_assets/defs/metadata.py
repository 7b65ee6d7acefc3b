"""What Dagster's UI shows of a table. Queries, counts, names and metrics only: never a cell."""

import base64
import io
from collections.abc import Mapping
from textwrap import shorten
from typing import Any

import dagster as dg

from fraud_assets.defs.names import asset_key
from fraud_assets.store.stages import Stage
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.lineage import column_lineage, raw_origins
from fraud_assets.tables.table import Table

_LONGEST_ORIGIN = 1000


def description(table: Table) -> str:
    return table.description + (f"\n\n```sql\n{table.sql}\n```" if table.sql else "")


def table_metadata(table: Table) -> dict[str, Any]:
    if not table.file:
        return {}
    reference = dg.LocalFileCodeReference(file_path=str(table.file))
    return {
        "file": dg.MetadataValue.path(table.file),
        "dagster/code_references": dg.CodeReferencesMetadataValue(code_references=[reference]),
    }


def stage_metadata(engine: Engine, table: Table, stage: Stage) -> dict[str, Any]:
    origins = raw_origins(engine, stage) if table.parents else {}
    columns = [
        dg.TableColumn(name, kind, f"{table.columns.get(name, '')} {_in_words(origins.get(name, set()))}".strip())
        for name, kind in stage.columns.items()
    ]
    metadata = {
        "dagster/row_count": stage.row_count,
        "dagster/column_schema": dg.TableSchema(columns),
        "dagster/table_name": f"{engine.domain.name}.main.{table.name}",
        "rebuilt": stage != engine.store.get(table.name, stage.year),
        **stage.metadata,
    }
    if stage.sql and not table.sql:  # written as the table was built
        metadata["sql"] = dg.MetadataValue.md(f"```sql\n{stage.sql}\n```")
    if "curves" in metadata:
        metadata["curves"] = dg.MetadataValue.md(_curves_picture(stage.metadata["curves"]))
    if table.parents:
        metadata["dagster/column_lineage"] = dg.TableColumnLineage(
            {
                name: [dg.TableColumnDep(asset_key(engine, parent), column) for parent, column in sources]
                for name, sources in column_lineage(engine, stage).items()
            }
        )
    return metadata


def empty_year_metadata(engine: Engine, table: Table) -> dict[str, Any]:
    """With another year's columns, since the UI shows those of the latest event."""
    other = [stage_metadata(engine, table, stage) for stage in engine.stages(table.name)[-1:]]
    return {name: value for each in other for name, value in each.items() if "/column_" in name} | {
        "dagster/row_count": 0
    }


def _in_words(origins: set[tuple[str, str]]) -> str:
    """The open-source UI stores column lineage and does not draw it."""
    tables: dict[str, list[str]] = {}
    for table, column in sorted(origins):
        tables.setdefault(table, []).append(column)
    words = "; ".join(f"{table} ({', '.join(columns)})" for table, columns in tables.items())
    return shorten(f"From {words}.", _LONGEST_ORIGIN) if words else ""


def _curves_picture(points: Mapping[str, list[float]]) -> str:
    from matplotlib.figure import Figure  # slow to import, and only models need it

    figure = Figure(figsize=(6.4, 2.9), dpi=80)
    figure.subplots_adjust(0.09, 0.17, 0.98, 0.96, wspace=0.3)
    pairs = (("false_positive_rate", "recall"), ("recall", "precision"))
    for axes, (across, up) in zip(figure.subplots(1, 2), pairs, strict=True):
        axes.plot(points[across], points[up])
        ticks = (0, 0.5, 1)
        axes.set(xlabel=across.replace("_", " "), ylabel=up, xlim=(0, 1), ylim=(0, 1.02), xticks=ticks, yticks=ticks)
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return f"![ROC and precision-recall curves](data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()})"
