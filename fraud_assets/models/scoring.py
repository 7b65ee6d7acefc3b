"""Scores files with a stored model. Their features are built as a run would, in a scratch home that is then deleted."""

import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import tomlkit

from fraud_assets.core.errors import UserError
from fraud_assets.core.home import Home, replacing
from fraud_assets.core.settings import SETTINGS_FILE, load_settings
from fraud_assets.features.notes import NOTES, read_notes
from fraud_assets.models.dataset import read_cases
from fraud_assets.models.in_use import KEPT_SETTINGS
from fraud_assets.models.ranked import RankedTable
from fraud_assets.models.registry import CHOICES, Registry
from fraud_assets.models.spec import Scoring
from fraud_assets.models.stored import load_version, require_columns, seen_ids
from fraud_assets.store.connection import quoted
from fraud_assets.store.published import open_published
from fraud_assets.tables.deliveries import scratch_place
from fraud_assets.tables.domain import Casework, Domain
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.table import Place

log = logging.getLogger(__name__)

Loader = Callable[[Path, Sequence[str]], Mapping[str, Domain]]  # declares the named domains of a data folder


def score_files(home: Home, domain: str, files: Sequence[Path], load_domains: Loader) -> pl.DataFrame:
    """One row for each case that the files have rows of, the highest score first."""
    registry = Registry(home, domain)
    if not (version := registry.approved or registry.latest):
        raise UserError(
            f"{domain} has no model in {home.root}. A run stores one when the domain's labels show a signal."
        )
    if missing := [path for path in files if not path.is_file()]:
        raise UserError(f"{missing[0]} is no file.")
    if len({path.name for path in files}) < len(files):
        raise UserError("Two of the files have the same name. Rename one.")
    with tempfile.TemporaryDirectory(dir=home.folder("scratch"), prefix="score-") as scratch:
        place = scratch_place(home, domain, files, Path(scratch))
        _copy_settings(registry, version, place)
        engine = Engine(load_domains(place.data, [domain])[domain], place)
        ranked, casework = engine.domain.tables["ranked"], engine.domain.casework
        assert isinstance(ranked, RankedTable) and ranked.spec
        spec, with_sources = ranked.spec, [casework.evidence, "labels", *filter(None, [casework.details])]
        wanted = {"features", spec.inputs, *with_sources, *[NOTES] * spec.notes}
        _build(engine, wanted)
        _report_bad_rows(engine, files)
        with engine.reading(wanted) as connection:
            connection.register("wanted", _cases_in(connection, with_sources, files))
            scores = _scores(connection, spec, casework, registry, version)
    return scores.sort("score", "entity_id", descending=[True, False])


def write_scores(scores: pl.DataFrame, path: Path) -> None:
    """As Parquet where the name ends so, and else as CSV."""
    with replacing(path) as draft:
        if path.suffix.lower() == ".parquet":
            scores.write_parquet(draft)
        else:
            # An apostrophe keeps a spreadsheet from running a cell as a formula.
            as_text = pl.col(pl.String).str.replace(r"^([=+@\t\r]|-.*\D)", "'${1}")
            scores.with_columns(pl.col("reasons").list.join(" | ")).with_columns(as_text).write_csv(draft)


def _copy_settings(registry: Registry, version: str, place: Place) -> None:
    """Those of the last run, less any server: what it delivered is in the home."""

    def offline(section: Mapping[str, Any]) -> dict[str, Any]:
        kept = {key: value for key, value in section.items() if key not in ("sql_table", "sql_tables")}
        return {key: offline(value) if isinstance(value, dict) else value for key, value in kept.items()}

    with registry.lock():
        shutil.copytree(registry.root / KEPT_SETTINGS, place.data, dirs_exist_ok=True)
    settings = load_settings(place.data)
    (place.data / SETTINGS_FILE).write_text(tomlkit.dumps(settings.shared | offline(settings.sections)), "utf-8")
    # A domain that chooses its features makes those of the approved version.
    shutil.copy(registry.folder(version) / CHOICES, place.home.folder("models", place.domain, "versions", version))
    Registry(place.home, place.domain).add_approval(version, "score")


def _build(engine: Engine, wanted: set[str]) -> None:
    tables, needed = engine.domain.tables, set(wanted)
    for name in reversed(tables):
        if name in needed:
            needed.update(tables[name].parents)
    for name in filter(needed.__contains__, tables):
        engine.materialize(name)


def _is_from(files: Sequence[Path]) -> pl.Expr:
    """A sheet, or a member of an archive, is named after its file."""
    names = "|".join(pl.escape_regex(path.name) for path in files)
    return pl.col("source").str.contains(rf"^({names})($|/)")


def _report_bad_rows(engine: Engine, files: Sequence[Path]) -> None:
    for stage in (stage for name in engine.domain.tables for stage in engine.stages(name) if "rejected" in stage.files):
        rejected = pl.read_parquet(engine.store.path(stage, "rejected")).filter(_is_from(files))
        if (bad := rejected.filter("bad") if "bad" in rejected.columns else rejected).height:
            source, line, reason = bad.select("source", "line", "reason").row(0)
            log.warning(
                "%d rows could not be read and have no score. The first is %s:%s: %s", len(bad), source, line, reason
            )


def _cases_in(connection: duckdb.DuckDBPyConnection, tables: Sequence[str], files: Sequence[Path]) -> pl.DataFrame:
    relations = [connection.table(quoted(name)) for name in tables]
    origins = [
        each.select("entity_id::TEXT AS entity_id, source").pl() for each in relations if "source" in each.columns
    ]
    cases = pl.concat(origins).filter(_is_from(files)).select("entity_id").unique()
    if cases.is_empty():
        raise UserError(f"No case has a row in {', '.join(os.fspath(path) for path in files)}.")
    return cases


def _scores(
    connection: duckdb.DuckDBPyConnection, spec: Scoring, casework: Casework, registry: Registry, version: str
) -> pl.DataFrame:
    rows = connection.sql(f"FROM wanted SEMI JOIN {quoted(spec.inputs)} USING (entity_id) ORDER BY entity_id").pl()
    features = read_cases(connection, spec.inputs, rows["entity_id"])
    require_columns(registry, version, features)
    scorer = load_version(registry, version, spec)
    notes = read_notes(connection) if spec.notes else {note.feature: note for note in spec.fixed_notes}
    reasons = scorer.explain(features, spec, notes)["reasons"]
    scored = rows.select("entity_id", score=scorer.score(features), reasons=reasons, model_version=pl.lit(version))
    scored = scored.filter(scorer.can_judge(features))
    seen = rows.select("entity_id").filter(pl.col("entity_id").is_in(seen_ids(registry, version).implode()))
    if seen.height:
        connection.register("seen", seen)
        scored = scored.update(_published_scores(connection, registry, spec, casework), "entity_id")
    others = connection.sql("SELECT entity_id FROM wanted SEMI JOIN features USING (entity_id)").pl()
    others = others.join(scored, "entity_id", "anti")
    return pl.concat(
        [
            scored,
            others.with_columns(score=0.0, reasons=pl.lit([spec.unscored_reason]), model_version=pl.lit("unscored")),
        ]
    )


def _published_scores(
    connection: duckdb.DuckDBPyConnection, registry: Registry, spec: Scoring, casework: Casework
) -> pl.DataFrame:
    """The model has seen the labels of the cases in `seen`. While their own rows or their features are unchanged,
    they keep the scores of one that had not. Features also move with other cases' rows.
    """
    with open_published(registry.home, registry.domain) as warehouse:
        warehouse.register("seen", connection.table("seen").pl())
        changed = []
        for number, table in enumerate(map(quoted, (spec.inputs, casework.evidence))):
            now = connection.sql(f"FROM {table} SEMI JOIN seen USING (entity_id)")
            warehouse.register(f"now_{number}", now.to_arrow_table())
            compared = set(now.columns) - {"source", "line", *casework.derived}
            columns = ", ".join(quoted(name) for name in warehouse.table(table).columns if name in compared)
            new, old = (
                f"SELECT {columns} FROM {each} SEMI JOIN seen USING (entity_id)" for each in (f"now_{number}", table)
            )
            changed.append(f"SELECT entity_id FROM (({new} EXCEPT ALL {old}) UNION ALL ({old} EXCEPT ALL {new}))")
        return warehouse.sql(
            f"""SELECT entity_id, score, nullif(reasons, []) AS reasons, model_version FROM ranked
                SEMI JOIN seen USING (entity_id)
                ANTI JOIN ({" INTERSECT ".join(changed)}) USING (entity_id)"""
        ).pl()
