"""Works new and changed files into the record of a domain's deliveries."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import polars as pl

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import DomainOptions
from fraud_assets.ingest.amendments import Amendment, Effect, refuse_restatement, refuse_reused_keys
from fraud_assets.ingest.columns import Source
from fraud_assets.ingest.deliveries import FROM_WAREHOUSE, Delivery, DeliveryStore, Record
from fraud_assets.ingest.differences import Difference
from fraud_assets.ingest.extract import Extract
from fraud_assets.ingest.merge import History, Merged, merge, name_order
from fraud_assets.ingest.nearby import could_meet, meets
from fraud_assets.ingest.overlap import Compared, Neighbours, compared, label_columns, without
from fraud_assets.ingest.restatements import Restatements
from fraud_assets.ingest.spellings import (
    Aliases,
    exact_aliases,
    id_columns,
    respelt,
    with_new_aliases,
    with_usual_categories,
)


@dataclass(frozen=True)
class Arrival:
    """A file, or a part of a server's table, as it was read just now."""

    file: str
    sha256: str
    extracts: Sequence[Extract]


class Intake:
    """A record, and the rows behind it. The caller holds the store's lock."""

    def __init__(
        self,
        store: DeliveryStore,
        record: Record,
        sources: Sequence[Source],
        options: DomainOptions,
        first_year: int | None = None,
    ) -> None:
        self.store, self.record, self.options, self.first_year = store, record, options, first_year
        self.sources = {source.name: source for source in sources}
        self._written: dict[tuple[str, str], Extract] = {}

    def written(
        self, delivery: Delivery, columns: Collection[str] | None = None, where: pl.Expr | None = None
    ) -> Extract:
        """`columns` and `where` narrow what is loaded."""
        source, known = self.sources[delivery.source], self._written.get(_key(delivery))
        if columns is None and where is None:
            return known or self._written.setdefault(_key(delivery), self.store.extract(delivery, source))
        if columns is not None:
            source = replace(source, columns=tuple(column for column in source.columns if column.name in columns))
        if not known:
            return self.store.extract(delivery, source, where)
        return replace(
            known, rows=(known.rows if where is None else known.rows.filter(where)).select(list(source.schema))
        )

    def extract(self, delivery: Delivery, where: pl.Expr | None = None) -> Extract:
        """With each id as it was first delivered."""
        return respelt(self.written(delivery, where=where), self.sources[delivery.source], self._aliases)

    def merged(self, source: Source, deliveries: Sequence[Delivery], categories: Aliases | None = None) -> Merged:
        history = History(
            {each.name: each.batch for each in deliveries},
            {each.name: each.since for each in deliveries},
            self._lookups(source) if len(deliveries) > 1 else {},
            self.options.deliveries.get(source.name),
            categories,
        )
        return merge(source, [self.extract(each) for each in deliveries], history)

    def met_by(self, new: Sequence[Delivery], others: Sequence[Delivery]) -> list[Delivery]:
        """Those of `others` that may hold a key, a row, or a subject and time that one of `new` holds."""
        if not new or not others:
            return []
        source, frames = self.sources[new[0].source], [self.extract(each).rows for each in new]
        where, lookups = could_meet(source, frames, self._aliases), self._lookups(source)
        return [each for each in others if meets(source, self.extract(each, where).rows, frames, lookups)]

    def aliases_in(self, delivery: Delivery) -> dict[str, int]:
        """For each column, how many of its ids are later spellings."""
        kinds = id_columns(self.sources[delivery.source])
        later = {name: list(self._aliases[kind]) for name, kind in kinds.items() if kind in self._aliases}
        rows = self.written(delivery, later).rows if later else pl.DataFrame()
        counts = {name: int(rows[name].unique().is_in(ids).sum()) for name, ids in later.items()}
        return {name: count for name, count in counts.items() if count}

    def receive(self, arrivals: Sequence[Arrival], batch: int, reading: str) -> None:
        """A source whose files cannot be worked in gets a fault."""
        new = [extract for arrival in arrivals for extract in arrival.extracts]
        if new:
            kinds = {kind for extract in new for kind in id_columns(self.sources[extract.source]).values()}
            related = [name for name, source in self.sources.items() if kinds & set(id_columns(source).values())]
            earlier = [
                self.written(each, id_columns(self.sources[each.source]))
                for each in self.record.deliveries
                if each.source in related
            ]
            aliases = with_new_aliases(self.record.aliases, self.sources, earlier, new, self.options.exact_ids)
            self.record = replace(self.record, aliases=aliases)
        fresh = [name for each in _by_name(arrivals) for name in self._enter(each, batch, reading)]
        for source in sorted(self.sources.values(), key=lambda source: bool(source.looks_up)):
            try:
                self._amend_earlier(source, {name for kind, name in fresh if kind == source.name}, batch)
            except UserError as error:
                self.record = replace(self.record, faults=self.record.faults | {source.name: str(error)})
        lasting = [
            each for each in self.record.deliveries if self._has_rows(each) or not self._has_left(each, arrivals)
        ]
        self.record = replace(self.record, deliveries=lasting)

    def withdraw(self, delivery: Delivery, effect: Effect) -> Delivery:
        """Withdrawn lines are remembered, so that reading the same file again does not bring them back."""
        extract, lines = self.written(delivery), pl.concat([effect.moved, effect.withdrawn])
        if len(effect.withdrawn):
            withdrawn = pl.concat([self.store.withdrawn(delivery), effect.withdrawn]).unique().sort()
            delivery = replace(delivery, parts=delivery.parts | {"withdrawn": self.store.keep(withdrawn.to_frame())})
        delivery = replace(delivery, is_left_over=delivery.is_left_over or effect.is_successor)
        if not len(lines):
            return delivery
        rejected = extract.rejected.clear() if effect.is_successor else extract.rejected
        return self.with_rows(delivery, replace(extract, rows=without(extract.rows, lines), rejected=rejected))

    def with_rows(self, delivery: Delivery, extract: Extract, part: Path | None = None) -> Delivery:
        return self.remember(self.store.with_rows(delivery, extract, self.sources[extract.source], part), extract)

    def remember(self, delivery: Delivery, extract: Extract) -> Delivery:
        """For a caller that holds its stored rows already, so that they are not loaded again."""
        self._written[_key(delivery)] = extract
        return delivery

    @property
    def _aliases(self) -> Aliases:
        return exact_aliases(self.record.aliases) if self.options.exact_ids else self.record.aliases

    def _lookups(self, source: Source) -> dict[str, pl.DataFrame]:
        return {name: self.merged(self.sources[name], self.record.of(name)).rows for name in source.looks_up}

    def _has_rows(self, delivery: Delivery) -> bool:
        """Impossible dates that a file no longer holds were slips, and have been corrected."""
        if delivery.is_superseded and self.first_year and self.sources[delivery.source].year_column:
            return any(self.first_year <= year <= date.today().year for year in delivery.years)
        return bool(delivery.row_count)

    def _has_left(self, delivery: Delivery, arrivals: Sequence[Arrival]) -> bool:
        is_arriving = any((each.file, each.sha256) == (delivery.file, delivery.sha256) for each in arrivals)
        return delivery.is_superseded or not (is_arriving or self.record.holds(delivery))

    def _enter(self, arrival: Arrival, batch: int, reading: str) -> list[tuple[str, str]]:
        """Gives the source and name of each delivery that is new. A file that is only read again keeps its place."""
        current = [each for each in self.record.deliveries if each.file == arrival.file and not each.is_superseded]
        again = {(each.source, each.name): each for each in current if each.sha256 == arrival.sha256}
        entered = []
        for extract in arrival.extracts:
            before = again.get((extract.source, extract.name))
            delivery = Delivery(
                extract.name,
                extract.source,
                arrival.file,
                arrival.sha256,
                before.batch if before else batch,
                before.since if before else batch,
                reading,
                extract.present,
                row_count=0,
                years=[],
                parts={part: file for part, file in before.parts.items() if part == "withdrawn"} if before else {},
                doubt=extract.doubt,
                date_order=extract.date_order,
            )
            rows = without(extract.rows, self.store.withdrawn(delivery))
            part = extract.part if rows.height == extract.rows.height else None
            entered.append(self.with_rows(delivery, replace(extract, rows=rows), part))
        others = [
            each.superseded() if each in current else each
            for each in self.record.deliveries
            if each not in again.values()
        ]
        ordered = sorted([*others, *entered], key=lambda each: (each.batch, name_order(each.name)))
        self.record = replace(self.record, deliveries=ordered)
        # An earlier release counted both rows where two files disagreed, so its files are compared once.
        compared_before = {name for name, each in again.items() if each.reading != FROM_WAREHOUSE}
        return [(each.source, each.name) for each in entered if (each.source, each.name) not in compared_before]

    def _amend_earlier(self, source: Source, fresh: Collection[str], batch: int) -> None:
        deliveries, rule = self.record.of(source.name), self.options.deliveries.get(source.name)
        if not fresh or len(deliveries) < 2 or (source.key and len(fresh) == len(deliveries)):
            return
        deliveries = deliveries if rule == "replace" else self._concerned(deliveries, fresh)
        if len(deliveries) < 2:
            return
        frames = with_usual_categories(source, [self.extract(each).rows for each in deliveries])
        files = compared(source, frames, self._lookups(source))
        neighbours = None if source.key or rule == "replace" else Neighbours(source, files)
        for number, new in [(n, each) for n, each in enumerate(deliveries) if each.name in fresh and each.row_count]:
            near = neighbours.earlier(number) if neighbours else list(range(number))
            held = [n for n in near if self.record.holds(deliveries[n])]
            beside, before = neighbours.latest(number, held) if neighbours else [], {n: files[n] for n in near}
            for place, old in enumerate(deliveries[:number]):
                is_same_file = old.file == new.file
                if not old.row_count or (is_same_file and not old.is_superseded):
                    continue
                if not rule and old.name not in fresh:
                    share = self.options.max_rejected_share
                    refuse_reused_keys(files[place], files[number], old.name, new.name, share, is_same_file)
                others = [file for n, file in before.items() if n != place]
                rows = Difference(files[place], files[number], others, self.first_year)
                amendment = self._amendment(old, new, rows, batch)
                if rule == "replace":
                    effect = Effect() if old.name in fresh else amendment.replacement()
                elif is_same_file or (amendment.has_left and place in near) or place in beside:
                    effect = amendment.effect()
                else:
                    continue
                if len(lines := pl.concat([effect.moved, effect.withdrawn])) or effect.is_successor:
                    deliveries[place] = self.withdraw(old, effect)
                if len(lines):
                    files[place] = replace(files[place], rows=without(files[place].rows, lines))
                    deliveries[number] = replace(deliveries[number], since=min(deliveries[number].since, old.since))
        if rule in (None, "amend") and len({each.file for each in deliveries}) > 1:
            self._withdraw_restated(deliveries, files, fresh, is_allowed=bool(rule))
        changed = {(each.source, each.name): each for each in deliveries}
        every = [changed.get((each.source, each.name), each) for each in self.record.deliveries]
        self.record = replace(self.record, deliveries=every)

    def _withdraw_restated(
        self, deliveries: list[Delivery], files: list[Compared], fresh: Collection[str], is_allowed: bool
    ) -> None:
        restatements = Restatements(files)
        for number, new in [(n, each) for n, each in enumerate(deliveries) if each.name in fresh]:
            left = {n: files[n].rows["line"] for n in range(number) if deliveries[n].file != new.file}
            for place, lines in restatements.by(number, left).items():
                if not is_allowed:
                    refuse_restatement(new.source, deliveries[place].name, new.name, lines)
                deliveries[place] = self.withdraw(deliveries[place], Effect(withdrawn=lines))
                files[place] = replace(files[place], rows=without(files[place].rows, lines))

    def _concerned(self, deliveries: Sequence[Delivery], fresh: Collection[str]) -> list[Delivery]:
        """The new ones, the versions of their files that they follow, and whatever else they meet."""
        new, earlier = ([each for each in deliveries if (each.name in fresh) == is_new] for is_new in (True, False))
        last = {each.file: each.batch for each in earlier if each.file in {one.file for one in new}}
        others = [each for each in earlier if each.batch != last.get(each.file)]
        apart = {each.name for each in others} - {each.name for each in self.met_by(new, others)}
        return [each for each in deliveries if each.name not in apart]

    def _amendment(self, old: Delivery, new: Delivery, rows: Difference, batch: int) -> Amendment:
        has_left, source = not self.record.holds(old), self.sources[new.source]
        # By its version, since the file's name alone would take out all that it ever brought.
        steps = [f'run `fraud-assets remove {self.store.domain} "{old.superseded().name}"`'] * (old.batch < batch)
        steps += [f"take {old.file} out of the folder"] * (not has_left)
        return Amendment(
            rows,
            old.name,
            new.name,
            is_same_file=old.file == new.file,
            has_left=has_left,
            lost_labels=[name for name in label_columns(source) if name not in new.present],
            rule=self.options.deliveries.get(source.name),
            removal=" and ".join(steps),
        )


def _key(delivery: Delivery) -> tuple[str, str]:
    return delivery.name, str(sorted(delivery.parts.items()))


def _by_name(arrivals: Sequence[Arrival]) -> list[Arrival]:
    return sorted(arrivals, key=lambda arrival: name_order(arrival.file))
