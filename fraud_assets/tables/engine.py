"""Builds a domain's tables: skips what is current, checks what is new, and commits only what passed."""

import logging
import pickle
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
from filelock import FileLock, Timeout

from fraud_assets.core.errors import UserError
from fraud_assets.core.versions import code_version, digest
from fraud_assets.quality.checks import CHECKED
from fraud_assets.quality.findings import Finding
from fraud_assets.quality.suites import validate
from fraud_assets.store.connection import connection_config, literal, quoted, scan
from fraud_assets.store.stages import Stage, StageStore
from fraud_assets.tables.domain import Domain
from fraud_assets.tables.table import TO_DATE, Build, Output, Place, Table

log = logging.getLogger(__name__)

Connector = Callable[[dict[str, Any]], AbstractContextManager[duckdb.DuckDBPyConnection]]


class CheckFailed(UserError):
    def __init__(self, table: str, findings: list[Finding], blockers: list[Finding]) -> None:
        causes = "; ".join(f"{finding.check_name}: {finding.detail}" for finding in blockers)
        super().__init__(f"{table} failed a blocking check and was not kept ({causes}).")
        self.findings = findings


@dataclass(frozen=True)
class Engine:
    domain: Domain
    place: Place
    connector: Connector = lambda config: duckdb.connect(config=config)

    @property
    def store(self) -> StageStore:
        return StageStore(self.place.home, self.domain.name)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """One run of a domain at a time. The system frees the lock when its holder dies."""
        lock = FileLock(self.place.home.folder("locks") / f"{self.domain.name}.lock", is_singleton=True)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            log.info("%s: waiting for another run to finish", self.domain.name)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def connect(self, purpose: str) -> Iterator[duckdb.DuckDBPyConnection]:
        spill = self.place.home.folder("scratch", self.domain.name) / purpose
        shutil.rmtree(spill, ignore_errors=True)
        with self.connector(connection_config(spill, self.domain.options.memory_limit)) as connection:
            connection.execute("SET enable_progress_bar = false")
            yield connection

    def partitions(self, name: str, years: Sequence[int]) -> list[int | None]:
        """What to build of a table when `years` are asked for: those, and the earlier ones that they need."""
        if name not in self.domain.yearly:
            return [None]
        if name in self.domain.history:
            return [year for year in self.domain.years if year <= max(years)]
        return list(sorted(years))  # noqa: C413

    def materialize(self, name: str, years: Sequence[int] = ()) -> dict[int | None, tuple[Stage, bool]]:
        """Each partition that has a stage, and whether it was built just now."""
        table, results = self.domain.tables[name], {}
        shared: dict[str, Any] = {}
        for year in self.partitions(name, years):
            with self.store.lock(name, year):
                if self._has_nothing_to_read(table, year):
                    self.store.drop(name, year)
                elif stage := self._current(table, year):
                    results[year] = stage, False
                else:
                    results[year] = self._build(table, year, shared), True
        return results

    def is_current(self, years: Sequence[int] = ()) -> bool:
        return all(
            year in self.store.dropped(name) if self._has_nothing_to_read(table, year) else self._current(table, year)
            for name, table in self.domain.tables.items()
            for year in self.partitions(name, years)
        )

    def stages(self, name: str) -> list[Stage]:
        """Oldest year first. Years before a raised `first_year` stay on disk, and count for nothing."""
        return [stage for stage in self.store.all(name) if stage.year is None or stage.year in self.domain.years]

    @property
    def settings_version(self) -> str:
        """Of the settings that can change a result."""
        return digest(self.domain.options.model_dump(exclude={"memory_limit", "schedule", "stale_after_days"}))

    def inputs(self, table: Table, year: int | None) -> dict[str, list[Stage]]:
        """The stages behind each view. An empty year of a source is no input, so it stales nothing."""
        stages = {}
        for view in table.views:
            parent = view.removesuffix(TO_DATE)
            if view.endswith(TO_DATE):
                earlier = [s for s in self.stages(parent) if s.year and year and s.year <= year]
                stages[view] = [stage for stage in earlier if stage.row_count or stage.year == year]
            else:
                stage = self.store.get(parent, year if parent in self.domain.yearly else None)
                stages[view] = [stage] if stage else []
        return stages

    def input_versions(self, table: Table, year: int | None) -> dict[str, str]:
        return _versions(self.inputs(table, year))

    def _has_nothing_to_read(self, table: Table, year: int | None) -> bool:
        if year is None or table.yearly:
            return False
        roots = [self.store.get(root.name, year) for root in self.domain.tables.values() if root.yearly]
        return all(stage and not stage.row_count for stage in roots)

    def _recipe(self, table: Table, year: int | None) -> str:
        outside = table.outside(self.place) if table.outside else ""
        outside = outside.get(year, "") if isinstance(outside, dict) else outside
        state = time.time_ns() if outside is None else outside
        return digest(code_version(), self.settings_version, self.input_versions(table, year), state)

    def _current(self, table: Table, year: int | None) -> Stage | None:
        stage = self.store.get(table.name, year)
        return stage if stage and stage.recipe == self._recipe(table, year) else None

    def open(self, connection: duckdb.DuckDBPyConnection, reader: str, inputs: dict[str, list[Stage]]) -> None:
        """Makes each input a view on the connection."""
        for name, stages in inputs.items():
            if not stages:
                raise UserError(f"{reader} reads {name}, which is not built yet. Materialize that first.")
            if query := stages[0].query:
                behind = self.inputs(self.domain.tables[name], None)
                if _versions(behind) != stages[0].inputs:  # it would show rows that its checks never saw
                    raise UserError(f"{reader} reads {name}, which is older than its inputs. Materialize that first.")
                self.open(connection, name, behind)
            else:
                query = f"FROM {scan([self.store.path(stage) for stage in stages])}"
            connection.execute(f"CREATE VIEW IF NOT EXISTS {quoted(name)} AS {query}")

    def _build(self, table: Table, year: int | None, shared: dict[str, Any]) -> Stage:
        log.info("%s: %s%s", self.domain.name, table.name, f" {year}" if year else "")
        recipe, inputs = self._recipe(table, year), self.inputs(table, year)
        drafts = {} if table.is_view else {"rows": self.store.draft(table.name, year, "rows")}
        with self.connect(f"{table.name}.{year}") as connection:
            self.open(connection, table.name, inputs)
            models = {v: self.store.path(each[-1], "model") for v, each in inputs.items() if "model" in each[-1].files}
            output = table.build(Build(self.place, connection, year, _versions(inputs), shared, models))
            query = str(output.rows) if table.is_view else None
            connection.execute(
                f"CREATE VIEW {CHECKED} AS {query or _written(connection, table, output, drafts['rows'])}"
            )
            checked = connection.table(CHECKED)
            row_count, columns = (len(checked), dict(zip(checked.columns, map(str, checked.types), strict=True)))
            is_empty_year = table.yearly and not row_count
            verdicts = [] if is_empty_year else validate(connection, table.name, table.all_checks, list(table.columns))
        findings = [finding for finding, _ in verdicts] + list(output.findings)
        if blockers := [finding for finding, blocking in verdicts if blocking and not finding.passed]:
            for draft in drafts.values():
                draft.unlink()
            raise CheckFailed(table.name, findings, blockers)
        if output.rejected is not None and output.rejected.height:
            drafts["rejected"] = self.store.draft(table.name, year, "rejected")
            output.rejected.write_parquet(drafts["rejected"])
        if output.model is not None:
            drafts["model"] = self.store.draft(table.name, year, "model")
            drafts["model"].write_bytes(pickle.dumps(output.model, pickle.HIGHEST_PROTOCOL))
        kept = {part: self.store.keep(draft) for part, draft in drafts.items()}
        stage = Stage(
            table=table.name,
            year=year,
            recipe=recipe,
            inputs=_versions(inputs),
            files=kept,
            row_count=row_count,
            columns=columns,
            built_at=time.time(),
            findings=findings,
            metadata=dict(output.metadata),
            query=query,
            code=code_version(),
            settings=self.settings_version,
        )
        self.store.commit(stage)
        return stage


def _versions(inputs: dict[str, list[Stage]]) -> dict[str, str]:
    return {view: digest([stage.version for stage in stages]) for view, stages in inputs.items()}


def _written(connection: duckdb.DuckDBPyConnection, table: Table, output: Output, draft: Path) -> str:
    """Writes the rows to the draft, and gives the query that reads them back."""
    options = "(FORMAT parquet, USE_TMP_FILE false)"
    if isinstance(output.rows, pl.DataFrame):
        output.rows.write_parquet(draft, compression="snappy", row_group_size=122_880)
    elif isinstance(output.rows, str):
        order = f"ORDER BY {', '.join(map(quoted, table.key))}" if table.key else ""
        connection.execute(f"COPY (FROM (\n{output.rows}\n) {order}) TO {literal(draft)} {options}")
    else:
        connection.register("output_rows", output.rows)
        connection.execute(f"COPY (FROM output_rows) TO {literal(draft)} {options}")
    return f"FROM {scan([draft])}"
