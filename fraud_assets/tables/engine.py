"""A domain in a home: its stages, how each is built, and which are out of date.

A stage is current while its code version and its inputs' data versions stand. Dagster is given the same versions.
"""

import logging
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf

import duckdb
from filelock import FileLock, Timeout

from fraud_assets.core.errors import UserError
from fraud_assets.core.versions import digest
from fraud_assets.store.connection import connect, quoted, scan
from fraud_assets.store.stages import Stage, StageStore
from fraud_assets.tables.build import build_stage
from fraud_assets.tables.domain import Domain
from fraud_assets.tables.table import PREVIOUS, TO_DATE, Build, Place, Table

log = logging.getLogger(__name__)

Stages = Mapping[str, Sequence[Stage]]  # by table or view, oldest year first

# Why a stage is out of date, the most telling first. Each completes "It was built ...".
NEW_EXTRACTS = "from extracts that have changed since"
NEW_CODE = "with other settings or by another release"
NEW_INPUTS = "from rows that have been amended since"
NOT_BUILT = "from stages that are gone"
NEW_DECISIONS = "before the latest decisions"
CAUSES = (NEW_EXTRACTS, NEW_CODE, NEW_INPUTS, NOT_BUILT, NEW_DECISIONS)


@dataclass(frozen=True)
class Engine:
    domain: Domain
    place: Place

    @property
    def store(self) -> StageStore:
        return StageStore(self.place.home, self.domain.name)

    @property
    def yearly_sources(self) -> list[Table]:
        return [table for table in self.domain.declared if table.yearly]

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One run of a domain at a time. The system frees the lock when its holder dies."""
        lock = FileLock(self.place.home.folder("locks") / f"{self.domain.name}.lock", is_singleton=True)
        try:
            held = lock.acquire(timeout=0)
        except Timeout:
            log.warning("%s: waiting for another run to finish", self.domain.name)
            held = lock.acquire()
        with held:
            yield

    def stages(self, name: str) -> list[Stage]:
        """Years before a raised `first_year` stay on disk, and count for nothing."""
        return [stage for stage in self.store.all(name) if stage.year is None or stage.year in self.domain.years]

    def outside_versions(self, table: Table) -> Mapping[int | None, str | None]:
        """Of what it reads outside the graph: by year for a yearly source, else under None."""
        found = table.outside(self.place) if table.outside else ""
        return (
            {y: v for y, v in found.items() if y in self.domain.years} if isinstance(found, Mapping) else {None: found}
        )

    def years_with_rows(self) -> list[int]:
        """In the extracts as they are now."""
        return sorted({year for table in self.yearly_sources for year in self.outside_versions(table) if year})

    def years_read(self) -> list[int]:
        """That had rows when they were last read."""
        stages = [stage for table in self.yearly_sources for stage in self.stages(table.name)]
        return sorted({stage.year for stage in stages if stage.year and stage.row_count})

    def years_to_build(self, table: Table, year: int | None) -> list[int | None]:
        """That year last, after the earlier ones that later tables read. None of a year that was read as empty."""
        if table.name not in self.domain.yearly or year is None:
            return [None]
        years = {*self.years_read(), *(self.years_with_rows() if table.yearly else ())}
        if year not in years and table.yearly:
            return [year]
        if year not in years and all(self.store.get(source.name, year) for source in self.yearly_sources):
            return []
        return [*sorted(each for each in years if each < year and table.name in self.domain.history), year]

    @contextmanager
    def building(
        self, table: Table, year: int | None, parents: Stages, force: bool = False, since: float = inf
    ) -> Iterator[Stage]:
        """The stored stage if it is current, else a new one for the caller to commit while others wait.

        What is forced or read from a server is built again, unless that was done after `since`.
        """
        with self.store.lock(table.name, year):
            inputs, stored = select_inputs(table, year, parents), self.store.get(table.name, year)
            outside = _of_year(self.outside_versions(table), year)
            is_due = force or outside is None
            if stored and not _causes(stored, table, inputs, outside) and (stored.built_at > since or not is_due):
                yield stored
                return
            self._require_current(table, year, inputs)
            log.debug("%s: building %s", self.domain.name, f"{table.name} {year or ''}")
            models = {v: self.store.path(each[-1], "model") for v, each in inputs.items() if "model" in each[-1].files}
            with connect(self.place.home, self.domain.options.memory_limit) as connection:
                self.open(connection, inputs)
                previous = stored if stored and stored.code == table.code_version and not force else None
                for name in table.remembers:
                    if previous:
                        rows = self.store.path(previous, "rows" if name == table.name else PREVIOUS + name)
                        connection.execute(f"CREATE VIEW {quoted(PREVIOUS + name)} AS FROM {scan([rows])}")
                    if previous and name == table.name and "model" in previous.files:
                        models[PREVIOUS + name] = self.store.path(previous, "model")
                build = Build(
                    self.place, connection, year, _versions(inputs), models, bool(previous and table.remembers)
                )
                stage = build_stage(table, build, self.store, outside)
            for name in set(table.remembers) - {table.name}:
                draft = self.store.draft(table.name, year, PREVIOUS + name)
                stage.files[PREVIOUS + name] = self.store.keep(
                    shutil.copyfile(self.store.path(inputs[name][-1]), draft)
                )
            yield stage

    def commit(self, stage: Stage) -> None:
        """A year whose sources are read as empty loses its other stages first, so that no later year reads them."""
        if self.domain.tables[stage.table].yearly and not stage.row_count:
            others = [
                self.store.get(table.name, stage.year) for table in self.yearly_sources if table.name != stage.table
            ]
            if not any(other and other.row_count for other in others):
                for name in self.domain.yearly - {table.name for table in self.yearly_sources}:
                    self.store.remove(name, stage.year)
        self.store.commit(stage)

    def materialize(self, name: str, years: Sequence[int] = ()) -> None:
        """Builds and commits one table without Dagster."""
        table = self.domain.tables[name]
        asked: Sequence[int | None] = years or (None,)
        for year in dict.fromkeys(each for one in asked for each in self.years_to_build(table, one)):
            with self.building(table, year, self.parents(table)) as stage:
                self.commit(stage)

    def parents(self, table: Table) -> Stages:
        return {name: self.stages(name) for name in table.parents}

    def open(self, connection: duckdb.DuckDBPyConnection, views: Stages) -> None:
        for name, stages in views.items():
            if stages[0].is_view:
                self.open(connection, self.parents(self.domain.tables[name]))
            query = stages[0].sql if stages[0].is_view else self.select(stages, with_period=False)
            connection.execute(f"CREATE VIEW IF NOT EXISTS {quoted(name)} AS {query}")

    def select(self, stages: Sequence[Stage], with_period: bool = True) -> str:
        """The rows of some years of a stored table."""
        if not with_period:
            return f"FROM {scan([self.store.path(stage) for stage in stages])}"
        return " UNION ALL BY NAME ".join(
            f"SELECT *{f', {stage.year} AS period' if stage.year and 'period' not in stage.columns else ''} "
            f"FROM {scan([self.store.path(stage)])}"
            for stage in [stage for stage in stages if stage.row_count] or stages[-1:]
        )

    @contextmanager
    def reading(self, names: Iterable[str]) -> Iterator[duckdb.DuckDBPyConnection]:
        with connect(self.place.home, self.domain.options.memory_limit) as connection:
            self.open(connection, {name: self.stages(name) for name in names})
            yield connection

    def outdated(self, looks_outside: Callable[[Table], bool] = lambda _: True) -> dict[tuple[str, int | None], str]:
        """Each table and year that a run would build, and why. What cannot be told of a server counts as unchanged."""
        stages = {name: self.stages(name) for name in self.domain.tables}
        outside = {name: self.outside_versions(t) for name, t in self.domain.tables.items() if looks_outside(t)}
        years = {*self.years_read(), *(year for versions in outside.values() for year in versions if year)}
        found: dict[tuple[str, int | None], str] = {}
        for name, table in self.domain.tables.items():
            for year in years if name in self.domain.yearly else [None]:
                causes = [cause for (parent, built), cause in found.items() if _reads(table, year, parent, built)]
                if stage := next((stage for stage in stages[name] if stage.year == year), None):
                    now = _of_year(outside[name], year) if name in outside else None
                    causes += _causes(stage, table, select_inputs(table, year, stages), now)
                else:
                    causes.append(NOT_BUILT)
                if causes:
                    found[name, year] = min(causes, key=CAUSES.index)
        return found

    def _require_current(self, table: Table, year: int | None, inputs: Stages) -> None:
        """Else a check would blame the data for a mix of old and new tables."""
        outdated = self.outdated(lambda _: False) if inputs else {}
        for view, stages in inputs.items():
            if not stages or any(
                each == view.removesuffix(TO_DATE) and _reads(table, year, each, y) for each, y in outdated
            ):
                state = "is older than its inputs" if stages else "is not built yet"
                raise UserError(f"{table.name} reads {view}, which {state}. Materialize its upstream assets too.")


def _reads(table: Table, year: int | None, parent: str, parents_year: int | None) -> bool:
    if parent + TO_DATE in table.views and year and parents_year:
        return parents_year <= year
    return parent in table.parents and parents_year in (None, year)


def select_inputs(table: Table, year: int | None, parents: Stages) -> Stages:
    """The stages behind each view. An earlier year without rows is no input."""
    inputs = {}
    for view in table.views:
        stages = parents[view.removesuffix(TO_DATE)]
        own = [stage for stage in stages if stage.year in (None, year)]
        earlier = [stage for stage in stages if stage.year and year and stage.year < year and stage.row_count]
        inputs[view] = earlier + own if own and view.endswith(TO_DATE) else own
    return inputs


def _versions(inputs: Stages) -> dict[str, str]:
    return {view: digest([stage.version for stage in stages]) for view, stages in inputs.items()}


def _of_year(versions: Mapping[int | None, str | None], year: int | None) -> str | None:
    return versions.get(year, versions.get(None, ""))


def _causes(stage: Stage, table: Table, inputs: Stages, outside: str | None) -> list[str]:
    changed = {view for view, version in _versions(inputs).items() if stage.inputs.get(view) != version}
    changes = [
        (NEW_EXTRACTS if table.kind == "source" else NEW_DECISIONS, outside not in (None, stage.outside)),
        (NEW_CODE, stage.code != table.code_version),
        (NEW_DECISIONS if changed == {"decisions"} else NEW_INPUTS, bool(changed)),
    ]
    return [cause for cause, has_changed in changes if has_changed]
