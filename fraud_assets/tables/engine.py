"""A domain in a home: how each stage is built, and which are out of date.

A stage is current while its code version and its inputs' data versions stand. Dagster is given the same versions.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import duckdb
from filelock import FileLock, Timeout

from fraud_assets.core.errors import UserError
from fraud_assets.core.versions import digest
from fraud_assets.store.connection import connect_again
from fraud_assets.store.stages import Stage, Stages, StageStore
from fraud_assets.tables.build import build_stage
from fraud_assets.tables.domain import Domain
from fraud_assets.tables.table import PREVIOUS, TO_DATE, Build, Place, Table

log = logging.getLogger(__name__)

NEW_EXTRACTS = "was built from extracts that have changed since"
NEW_CODE = "was built with other settings or by another release"
NEW_INPUTS = "was built from rows that have been amended since"
NOT_BUILT = "is not built yet, or its stages are gone"
NEW_DECISIONS = "was built before the latest decisions"
_CAUSES = (NEW_EXTRACTS, NEW_CODE, NEW_INPUTS, NOT_BUILT, NEW_DECISIONS)  # the most telling first
Outdated = dict[tuple[str, int | None], str]  # the cause, by table and year
Stale = dict[int | None, str]  # and by year alone


@dataclass(frozen=True, eq=False)
class Engine:
    domain: Domain
    place: Place

    @property
    def store(self) -> StageStore:
        return StageStore(self.place.home, self.domain.name)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One run of a domain at a time. The system frees the lock when its holder dies."""
        lock = FileLock(self.place.home.folder("locks") / f"{self.domain.name}.lock", is_singleton=True)
        try:
            lock.acquire(timeout=0).lock.release()
        except Timeout:
            log.warning("%s: waiting for another run to finish", self.domain.name)
        with lock:
            yield

    def stages(self, name: str) -> list[Stage]:
        """Years before a raised `first_year` stay on disk, and count for nothing."""
        return [stage for stage in self.store.all(name) if stage.year is None or stage.year in self.domain.years]

    def inputs(self, table: Table, year: int | None, known: Stages | None = None) -> Stages:
        """The stages behind each view. An earlier year without rows is no input."""
        inputs = {}
        for view in table.views:
            name = view.removesuffix(TO_DATE)
            stages = known[name] if known else self.stages(name)
            own = [stage for stage in stages if stage.year in (None, year)]
            earlier = [stage for stage in stages if stage.year and year and stage.year < year and stage.row_count]
            inputs[view] = earlier + own if own and view.endswith(TO_DATE) else own
        return inputs

    def outside_versions(self, table: Table) -> Mapping[int | None, str | None]:
        """Of what it reads outside the graph: by year for a yearly source, else under None."""
        found = table.outside(self.place) if table.outside else ""
        if isinstance(found, Mapping):
            return {year: version for year, version in found.items() if year in self.domain.years}
        return {None: found}

    def years_with_rows(self) -> list[int]:
        """In the extracts as they are now."""
        return sorted({year for table in self.domain.yearly_sources for year in self.outside_versions(table) if year})

    def years_read(self) -> set[int]:
        """That had rows when they were last read."""
        return {s.year for t in self.domain.yearly_sources for s in self.stages(t.name) if s.year and s.row_count}

    def is_empty(self, year: int) -> bool:
        """Whether every yearly source was read for that year, and had no rows."""
        return all((stage := self.store.get(t.name, year)) and not stage.row_count for t in self.domain.yearly_sources)

    def years_to_build(self, table: Table, year: int | None) -> list[int | None]:
        """That year last, after the earlier ones that later tables read. Of an empty year, only sources are built."""
        if table.name not in self.domain.yearly or year is None:
            return [None]
        years = {*self.years_read(), *(self.years_with_rows() if table.yearly else ())}
        if year not in years and (table.yearly or self.is_empty(year)):
            return [year] * table.yearly
        return [*sorted(each for each in years if each < year and table.name in self.domain.history), year]

    @contextmanager
    def building(self, table: Table, year: int | None, force: bool = False, batch: str = "") -> Iterator[Stage]:
        """The stored stage if it is current, else a new one for the caller to commit while others wait.

        What is forced or read from a server is built again, but once in a batch.
        """
        with self.store.lock(table.name, year):
            inputs, stage = self.inputs(table, year), self.store.get(table.name, year)
            outside = _of_year(self.outside_versions(table), year)
            is_due = (force or outside is None) and not (stage and batch and stage.batch == batch)
            if not stage or is_due or _causes(stage, table, inputs, outside):
                previous = stage if stage and stage.code == table.code_version and not force else None
                stage = replace(self._build(table, year, inputs, previous), outside=outside, batch=batch)
            yield stage

    def _build(self, table: Table, year: int | None, inputs: Stages, last: Stage | None) -> Stage:
        log.debug("%s: building %s", self.domain.name, f"{table.name} {year or ''}")
        # Else a check would blame the data for a mix of old and new tables.
        old = {step[0] for step in self.outdated(lambda _: False) if _reads(table, year, *step)} if inputs else ()
        for view, stages in inputs.items():
            if not stages or view.removesuffix(TO_DATE) in old:
                state = "is older than its inputs" if stages else "is not built yet"
                raise UserError(f"{table.name} reads {view}, which {state}. Materialize its upstream assets too.")
        past = {PREVIOUS + name: [last.copy_of(name)] for name in table.remembers if last}
        views = {**inputs, **past}
        models = {view: self.store.path(each[-1], "model") for view, each in views.items() if "model" in each[-1].files}
        parts = {view: self.store.parts(*each) for view, each in views.items()}
        with self.reading(views) as connection:
            build = Build(self.place, connection, year, _versions(inputs), models, parts, bool(past))
            return build_stage(table, build, self.store, last)

    def commit(self, stage: Stage) -> None:
        """A year whose sources are read as empty loses its other stages first, so that no later year reads them."""
        sources = {table.name for table in self.domain.yearly_sources}
        others = (self.store.get(name, stage.year) for name in sources - {stage.table})
        if stage.table in sources and not any(each and each.row_count for each in (stage, *others)):
            for name in self.domain.yearly - sources:
                self.store.remove(name, stage.year)
        if stage is not self.store.get(stage.table, stage.year):
            self.store.commit(stage)

    def materialize(self, name: str, years: Sequence[int | None] = ()) -> None:
        """Builds and commits one table without Dagster."""
        table = self.domain.tables[name]
        for year in dict.fromkeys(each for one in years or [None] for each in self.years_to_build(table, one)):
            with self.building(table, year) as stage:
                self.commit(stage)

    @contextmanager
    def reading(self, views: Stages | Iterable[str]) -> Iterator[duckdb.DuckDBPyConnection]:
        with connect_again(self.place.home, self.domain.options.memory_limit) as connection:
            self.store.open(connection, views if isinstance(views, Mapping) else {n: self.stages(n) for n in views})
            yield connection

    def outdated(self, looks_outside: Callable[[Table], bool] = lambda table: table.kind == "source") -> Outdated:
        """Each table and year that a run would build, and why. What cannot be told of a server counts as unchanged."""
        stages = {name: self.stages(name) for name in self.domain.tables}
        outside = {name: self.outside_versions(t) for name, t in self.domain.tables.items() if looks_outside(t)}
        years = {*self.years_read(), *(year for versions in outside.values() for year in versions if year)}
        found: Outdated = {}
        for name, table in self.domain.tables.items():
            for year in years if name in self.domain.yearly else [None]:
                stage = next((stage for stage in stages[name] if stage.year == year), None)
                now = _of_year(outside[name], year) if name in outside else None
                own = _causes(stage, table, self.inputs(table, year, stages), now) if stage else [NOT_BUILT]
                if causes := own + [cause for step, cause in found.items() if _reads(table, year, *step)]:
                    found[name, year] = min(causes, key=_CAUSES.index)
        return found


def stale_years(outdated: Outdated) -> Stale:
    """Each year with a table that does not match its sources, and why. A domain without years has the year None."""
    return {year: cause for (_, year), cause in sorted(outdated.items(), key=lambda item: -_CAUSES.index(item[1]))}


def _reads(table: Table, year: int | None, parent: str, parents_year: int | None) -> bool:
    if parent + TO_DATE in table.views and year and parents_year:
        return parents_year <= year
    return parent in table.parents and parents_year in (None, year)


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
