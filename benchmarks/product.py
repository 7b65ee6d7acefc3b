"""Runs the product for a benchmark, and reads its figures."""

from pathlib import Path

import polars as pl

from fraud_assets.tables.engine import Engine
from harness.product import build, engine_for, stage

Figure = tuple[str, str, object, object, object]  # case, published, value, low, high


def run(domain: str, files: dict[str, pl.DataFrame], scratch: Path, upto: str | None = None) -> Engine:
    folder = scratch / "data" / domain
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in files.items():
        rows.write_csv(folder / name)
    return build(engine_for(domain, folder.parent, scratch / "home"), upto)


def own_table(rows: pl.DataFrame, id_column: str, label: str, scratch: Path, upto: str | None = None) -> Engine:
    (scratch / "data").mkdir(parents=True)
    (scratch / "data" / "fraud-assets.toml").write_text(f'[custom.own]\nid = "{id_column}"\nlabel = "{label}"\n')
    return run("own", {"rows.csv": rows}, scratch, upto)


def evaluated(engine: Engine, protocol: str, metric: str, model: str = "selected") -> tuple[float, float, float]:
    rows = stage(engine, "evaluation").filter(model=model, protocol=protocol, metric=metric)
    return rows.select("value", "low", "high").row(0)
