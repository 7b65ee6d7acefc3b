"""What Dagster's UI shows of a stage. Counts, names and metrics only: never a cell."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import dagster as dg

from fraud_assets.defs.names import asset_key
from fraud_assets.store.stages import Stage
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.table import TO_DATE, Table

_MOST_ORIGINS = 6


def stage_metadata(engine: Engine, table: Table, stages: Sequence[Stage], built: bool) -> dict[str, Any]:
    if not stages:
        return {"dagster/row_count": 0}
    last = stages[-1]
    lineage = _column_lineage(engine, table, last)
    columns = [
        dg.TableColumn(name, kind, f"{table.columns.get(name, '')} {_origin(lineage.deps_by_column[name])}".strip())
        for name, kind in last.columns.items()
    ]
    metadata = {
        "dagster/row_count": sum(stage.row_count for stage in stages),
        "dagster/column_schema": dg.TableSchema(columns),
        "dagster/table_name": f"{engine.domain.name}.main.{table.name}",
        "rebuilt": built,
        **last.metadata,
    }
    if "curves" in metadata:
        metadata["curves"] = dg.MetadataValue.md(_curves_picture(last.metadata["curves"]))
    if table.parents:
        metadata["dagster/column_lineage"] = lineage
    return metadata


def warehouse_metadata(engine: Engine, replaced: bool) -> dict[str, Any]:
    path = engine.place.home.warehouse(engine.domain.name)
    return {
        "path": dg.MetadataValue.path(path),
        "replaced": replaced,
        "last_replaced": dg.MetadataValue.timestamp(path.stat().st_mtime),
        "dagster/row_count": sum(stage.row_count for stage in engine.stages("ranked")),
    }


def _origin(dependencies: Sequence[dg.TableColumnDep]) -> str:
    """In words, because the open-source UI stores column lineage and does not draw it."""
    names = [f"{each.asset_key.path[-1]}.{each.column_name}" for each in dependencies]
    if len(names) > _MOST_ORIGINS:
        names = sorted({each.asset_key.path[-1] for each in dependencies})
    return f"From {', '.join(names)}." if names else ""


def _column_lineage(engine: Engine, table: Table, stage: Stage) -> dg.TableColumnLineage:
    """From the SQL where there is some. Else a column comes from its namesakes, or from all that was read."""
    inputs = engine.inputs(table, stage.year)
    schemas = {view: inputs[view][-1].columns for view in table.inputs if inputs[view]}
    if table.lineage:
        traced = table.lineage(schemas)
        sources = {name: traced.get(name.lower(), []) for name in stage.columns}
    else:
        read = [(view, column) for view, columns in schemas.items() for column in columns]
        sources = {name: [pair for pair in read if pair[1] == name] or read for name in stage.columns}
    return dg.TableColumnLineage(
        {
            name: [
                dg.TableColumnDep(asset_key(engine, parent), column)
                for parent, column in sorted({(view.removesuffix(TO_DATE), column) for view, column in pairs})
            ]
            for name, pairs in sources.items()
        }
    )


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
