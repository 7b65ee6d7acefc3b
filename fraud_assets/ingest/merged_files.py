"""A source's merged rows as one file a delivery. A delivery is merged again only when another has to do with it."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import polars as pl

from fraud_assets.core.home import discard, replacing
from fraud_assets.core.versions import code_version, digest
from fraud_assets.ingest.columns import ORIGIN, Source
from fraud_assets.ingest.deliveries import Delivery
from fraud_assets.ingest.extract import REJECTED
from fraud_assets.ingest.intake import Intake
from fraud_assets.ingest.merge import Merged, may_repeat_a_key
from fraud_assets.ingest.parts import is_whole, read_note, scan_part, write_part
from fraud_assets.ingest.spellings import Aliases, category_columns, usual_categories

_NOTE = "merged.json"


@dataclass(frozen=True)
class _Outcome:
    """What merging left of one delivery."""

    group: str  # deliveries that share rows or keys stand and fall together
    kept: int
    read: int
    doubts: list[str]
    files: dict[str, str]  # in the cache: "rows" if they are not those that were delivered, and any "rejected"


def merged_files(intake: Intake, source: Source, cache: Path) -> tuple[Merged, list[Path]]:
    """What `Intake.merged` gives for all the source's deliveries, with the rows in the files and not in the frame."""
    deliveries = intake.record.of(source.name)
    usual = usual_categories(source, [intake.written(each, category_columns(source)).rows for each in deliveries])
    looked_up = [vars(each) for name in source.looks_up for each in intake.record.of(name)]
    context = digest(code_version(__name__), intake.record.reading, intake.record.aliases, usual, looked_up)
    keys = {each.name: digest(context, vars(each)) for each in deliveries}
    note = read_note(cache / _NOTE) or {}
    outcomes = {key: _Outcome(**fields) for key, fields in note.items()}

    def stands(key: str) -> bool:
        return key in present and all(is_whole(cache / file) for file in outcomes[key].files.values())

    def outside(groups: set[str]) -> list[Delivery]:
        return [each for each in deliveries if (known := outcomes.get(keys[each.name])) and known.group not in groups]

    def besides(standing: Sequence[Delivery]) -> list[Delivery]:
        names = {each.name for each in standing}
        return [each for each in deliveries if each.name not in names]

    present = set(keys.values())
    fallen = {outcome.group for key, outcome in outcomes.items() if not stands(key)}
    standing = outside(fallen)
    fallen |= {outcomes[keys[each.name]].group for each in intake.met_by(besides(standing), standing)}
    if changed := besides(outside(fallen)):
        outcomes |= {keys[name]: outcome for name, outcome in _merge(intake, source, changed, usual, cache).items()}
    outcomes = {key: outcomes[key] for key in keys.values()}
    with replacing(cache / _NOTE) as draft:
        draft.write_text(json.dumps(outcomes, default=asdict), "utf-8")
    used = {_NOTE, *(file for outcome in outcomes.values() for file in outcome.files.values())}
    for path in [path for path in cache.iterdir() if path.name not in used]:
        discard(path)
    return _gathered(intake, deliveries, list(outcomes.values()), cache)


def _merge(
    intake: Intake, source: Source, deliveries: Sequence[Delivery], usual: Aliases, cache: Path
) -> dict[str, _Outcome]:
    is_raw = {each.name: intake.store.holds_raw_rows(each, source) for each in deliveries}
    key = [name for name in (*source.key, source.own_id) if name]
    if (source.key or len(deliveries) == 1) and all(is_raw.values()) and not any(usual.values()):
        # Here the keys alone show whether merging would change a row.
        extracts = [intake.written(each, key) for each in deliveries]
        if not may_repeat_a_key(pl.concat(each.rows for each in extracts), source) and not any(
            map(intake.aliases_in, deliveries)
        ):
            return {
                each.name: _outcome(each.name, each.rows, False, each.rejected, [each.doubt or ""], cache)
                for each in extracts
            }
    merged = intake.merged(source, deliveries, usual)
    rows, rejected = (frame.partition_by("source", as_dict=True) for frame in (merged.rows, merged.rejected))
    outcomes = {}
    for each in deliveries:
        own = rows.get((each.name,), merged.rows.clear())
        is_changed = not is_raw[each.name] or not own.equals(intake.written(each).rows)
        group = min(merged.overlapping) if each.name in merged.overlapping else each.name
        doubts = [doubt for name, doubt in merged.doubts if name == each.name]
        left_out = rejected.get((each.name,), merged.rejected.clear())
        outcomes[each.name] = _outcome(group, own, is_changed, left_out, doubts, cache)
    return outcomes


def _outcome(
    group: str, rows: pl.DataFrame, is_changed: bool, rejected: pl.DataFrame, doubts: list[str], cache: Path
) -> _Outcome:
    files = {"rows": write_part(cache, rows).name} if is_changed else {}
    files |= {"rejected": write_part(cache, rejected).name} if rejected.height else {}
    return _Outcome(group, rows.height, rows.height + rejected.height, list(filter(None, doubts)), files)


def _gathered(
    intake: Intake, deliveries: Sequence[Delivery], outcomes: Sequence[_Outcome], cache: Path
) -> tuple[Merged, list[Path]]:
    both = list(zip(deliveries, outcomes, strict=True))
    rejected = [scan_part(cache / each.files["rejected"]).collect() for each in outcomes if "rejected" in each.files]
    merged = Merged(
        pl.DataFrame(height=sum(each.kept for each in outcomes)),
        pl.concat([pl.DataFrame(schema=REJECTED), *rejected]).sort(list(ORIGIN)),
        {delivery.name: outcome.read for delivery, outcome in both},
        tuple((delivery.name, doubt) for delivery, outcome in both for doubt in outcome.doubts),
    )
    return merged, [cache / o.files["rows"] if "rows" in o.files else intake.store.rows_file(d) for d, o in both]
