"""The user's own queries, `<data>/sql/<domain>/*.sql`. Each runs in a locked database that holds only its inputs."""

import re
import tempfile
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import sqlglot
from sqlglot import TokenType, exp

from fraud_assets.core.errors import UserError
from fraud_assets.core.versions import digest
from fraud_assets.features.notes import NOTES, Note, notes_frame
from fraud_assets.features.own_origins import columns_behind
from fraud_assets.features.query import free_name
from fraud_assets.features.relations import CASES, JOINED, RELATED
from fraud_assets.store.connection import connection_config, literal, lock_down, quoted
from fraud_assets.tables.domain import Domain
from fraud_assets.tables.sql import sql_table
from fraud_assets.tables.table import PREVIOUS, TO_DATE, Build, Output, Table

OWN_FEATURES = "own_features"
_RESERVED = ("warehouse", "report", "findings", "rejected", "inputs", "periods", "about", "checked", "evaluation")
_NAME = re.compile(r"[a-z][a-z0-9_]{0,59}")
_FEATURE_TYPE = re.compile(r"\w*int|u?integer|float|double|decimal|boolean|varchar|enum")
# Their messages speak of the query alone. Others may quote a cell.
_TELLABLE = (duckdb.BinderException, duckdb.CatalogException, duckdb.ParserException, duckdb.OutOfMemoryException)


def with_own_sql(domain: Domain, data: Path) -> Domain:
    folder = data / "sql" / domain.name
    paths = [path for path in sorted(folder.glob("*")) if path.suffix.lower() == ".sql" and path.name[0] != "."]
    if not paths:
        return domain
    taken, names = _taken_names(domain), list[str]()
    for path in paths:
        name = path.stem.lower()
        if not _NAME.fullmatch(name) or name.endswith(TO_DATE) or name in (*taken, *names):
            fault = (
                "a table or an asset has that name"
                if name in (*taken, *names)
                else f"use letters, digits and _, and do not end in {TO_DATE}"
            )
            raise UserError(f"Rename {_shown(path)}: {fault}.")
        names.append(name)
    own = [_table(path, domain, names) for path in paths]
    declared = list(domain.declared)
    if OWN_FEATURES in names and NOTES in domain.tables:
        query = own[names.index(OWN_FEATURES)]
        declared = [_with_own_features(table) if table.name == "features" else table for table in declared]
        declared = [_with_own_notes(table, query) if table.name == NOTES else table for table in declared]
    try:
        TopologicalSorter({table.name: table.parents for table in own}).prepare()
    except CycleError as error:
        raise UserError(
            f"The queries in sql/{domain.name} read each other in a circle: {', '.join(error.args[1])}."
        ) from None
    return replace(domain, declared=[*declared, *own])


def _taken_names(domain: Domain) -> list[str]:
    """Also those of the extracts' assets, and of the views in which a table sees its last build."""
    extracts = [f"extract_{table.name.removeprefix('raw_')}" for table in domain.declared if table.kind == "source"]
    previous = [PREVIOUS + name for table in domain.declared for name in table.remembers]
    return [*_RESERVED, *domain.tables, *extracts, *previous]


def _shown(path: Path) -> str:
    return "/".join(path.parts[-3:])


def _table(path: Path, domain: Domain, own: Collection[str]) -> Table:
    name = path.stem.lower()
    try:
        text = path.read_text("utf-8-sig")
        statements = [each for each in sqlglot.parse(text, "duckdb") if each and not isinstance(each, exp.Semicolon)]
    except UnicodeDecodeError:
        raise UserError(f"{_shown(path)} is not in UTF-8. Save it as that.") from None
    except sqlglot.errors.SqlglotError as error:
        raise UserError(f"{_shown(path)} is not valid SQL: {str(error).splitlines()[0]}") from None
    if len(statements) != 1 or not isinstance(statements[0], exp.Query):
        raise UserError(f"{_shown(path)} must be one SELECT, and nothing else.")
    last = [token for token in sqlglot.tokenize(text, "duckdb") if token.token_type != TokenType.SEMICOLON][-1]
    text = text[: last.end + 1]  # a comment after the semicolon would count as a second statement
    table = sql_table(name, text)
    readable, hidden, key = [*domain.tables, *own], tuple[str, ...](), table.key
    if name == OWN_FEATURES and NOTES in domain.tables:  # a feature must not see a label
        readable, hidden, key = [CASES, RELATED, JOINED], domain.casework.derived, ("entity_id",)
    allowed = {*readable, *(each + TO_DATE for each in readable if each in domain.yearly)}
    elsewhere = [each.sql("duckdb") for each in statements[0].find_all(exp.Table) if each.db]
    if unknown := [*elsewhere, *(each for each in table.inputs if each.lower() not in allowed)]:
        raise UserError(f"{_shown(path)} reads {unknown[0]}. It may read only: {', '.join(sorted(readable))}.")
    table = replace(
        table,
        description=table.description or f"Your query {_shown(path)}.",
        inputs=tuple(sorted({each.lower() for each in table.inputs})),
        key=key,
        file=path,
        is_view=False,  # a view would run outside the locked database
    )
    return replace(table, build=partial(_run, table, path, text, hidden, domain.options.memory_limit))


def _run(table: Table, path: Path, text: str, hidden: Collection[str], memory: str | None, build: Build) -> Output:
    with tempfile.TemporaryDirectory(dir=build.place.home.folder("scratch", build.place.domain)) as scratch:
        database = Path(scratch) / "inputs.duckdb"
        build.connection.execute(f"ATTACH {literal(database)} AS own_inputs")
        for name in table.inputs:
            columns = ", ".join(quoted(each) for each in build.connection.table(name).columns if each not in hidden)
            build.connection.execute(f"CREATE TABLE own_inputs.{quoted(name)} AS SELECT {columns} FROM {quoted(name)}")
        build.connection.execute("DETACH own_inputs")
        config = connection_config(Path(scratch) / "spill", memory)
        with duckdb.connect(database, read_only=True, config=config) as locked:
            locked.execute("SET VARIABLE year = ?", [build.year])
            lock_down(locked)
            return Output(_select(locked, table, _shown(path), text))


def _select(locked: duckdb.DuckDBPyConnection, table: Table, file: str, text: str) -> pa.Table:
    try:
        statements = locked.extract_statements(text)
        if [each.type for each in statements] != [duckdb.StatementType.SELECT]:
            raise UserError(f"{file} must be one SELECT, and nothing else.")
        rows = locked.sql(statements[0])
        if lacking := [name for name in table.key if name.lower() not in map(str.lower, rows.columns)]:
            raise UserError(f"{file} gives no column {lacking[0]}, which is its key.")
        return (rows.order(", ".join(map(quoted, table.key))) if table.key else rows).to_arrow_table()
    except duckdb.PermissionException:
        raise UserError(f"{file} tries to reach a file or a setting. It may read only its domain's tables.") from None
    except _TELLABLE as error:
        raise UserError(f"{file}: {' '.join(str(error).splitlines()[:2])}") from None
    except duckdb.Error as error:
        kind = str(error).partition(":")[0]
        raise UserError(f"{file} failed with: {kind}. Run it on the warehouse to see the details.") from None


def _with_own_features(features: Table) -> Table:
    def build(build: Build) -> Output:
        output, joined = features.build(build), f"SELECT * FROM (\n{{}}\n) LEFT JOIN {OWN_FEATURES} USING (entity_id)"
        shortcut = output.shortcut and joined.format(output.shortcut)
        return replace(output, rows=joined.format(output.rows), shortcut=shortcut)

    return replace(features, build=build, inputs=(*features.inputs, OWN_FEATURES))


def _new_columns(rows: duckdb.DuckDBPyRelation, taken: Collection[str]) -> list[str]:
    """`SELECT *` would show models each row's file, line and date, which tell when fraud was found."""
    kinds = {name: kind.id for name, kind in zip(rows.columns, rows.types, strict=True) if name.lower() != "entity_id"}
    for name, kind in kinds.items():
        if free_name(name, taken) != name:
            raise UserError(f"{OWN_FEATURES}.sql gives {name}, a name that is taken. Give entity_id and new columns.")
        if not _FEATURE_TYPE.fullmatch(kind):
            raise UserError(f"{OWN_FEATURES}.sql gives {name} as {kind}. A feature is a number, a flag or text.")
    return list(kinds)


def _with_own_notes(notes: Table, query: Table) -> Table:
    """So that a feature which is made from a leak or a protected attribute is left out with it."""

    def build(build: Build) -> Output:
        output, sql = notes.build(build), query.sql or ""
        assert isinstance(output.rows, pl.DataFrame)
        read = [(name, column) for name in query.inputs for column in build.connection.table(name).columns]
        taken = [*build.connection.table(JOINED).columns, *output.rows["feature"]]
        added = _new_columns(build.connection.table(OWN_FEATURES), taken)
        own = notes_frame(
            Note(name, reads=tuple(sorted({column for _, column in origins} - {"entity_id"})))
            for name, origins in columns_behind(sql, read, added).items()
        )
        return replace(output, rows=pl.concat([output.rows, own.with_columns(version=pl.lit(digest(sql)))]))

    return replace(notes, build=build, inputs=tuple(dict.fromkeys((*notes.inputs, OWN_FEATURES, *query.inputs))))
