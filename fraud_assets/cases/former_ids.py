"""Finds a case again after its domain has changed how ids are made."""

from collections.abc import Collection

import duckdb

from fraud_assets.cases.events import Key
from fraud_assets.cases.fingerprints import Evidence, Layouts, fingerprint_sql, layout_of, measure_evidence
from fraud_assets.store.connection import quoted
from fraud_assets.tables.domain import Casework

Former = tuple[str, str]  # the id of the time, and the fingerprint of the rows that it then had


def find_by_content(
    connection: duckdb.DuckDBPyConnection, casework: Casework, layouts: Layouts, wanted: Collection[Former]
) -> dict[Former, str]:
    """The id of the case that has those rows now. The former id only tells identical cases apart."""
    table = quoted(casework.evidence)
    current = layout_of(connection.sql(f"FROM {table}").columns, casework)
    fingerprints = {fingerprint for _, fingerprint in wanted}
    loose = {each: kept.loose for judged in layouts.values() for each, kept in judged.items() if each in fingerprints}
    sums = [
        fingerprint_sql(layout, is_loose=is_loose)
        for layout in {current, *layouts}
        for is_loose in (False, True)
        if set(layout) <= set(current)
    ]
    holders: dict[str, dict[str, str]] = {}  # by fingerprint: each id, and its former one
    for fingerprint, entity_id, former in connection.execute(
        f"""FROM (SELECT unnest([{", ".join(sums)}]) AS fingerprint, entity_id::TEXT, min({casework.former_id})
                  FROM {table} GROUP BY entity_id)
            WHERE fingerprint IN (SELECT unnest(?::TEXT[])) ORDER BY ALL""",
        [[*fingerprints, *loose.values()]],
    ).fetchall():
        holders.setdefault(fingerprint, {})[entity_id] = former
    candidates = {each: holders.get(each[1]) or holders.get(loose.get(each[1], ""), {}) for each in sorted(wanted)}
    found = {each: new for each, ids in candidates.items() for new, former in ids.items() if former == each[0]}
    taken = set(found.values())
    for each, ids in candidates.items():
        if ids and each not in found:
            found[each] = min(ids, key=lambda new: new in taken)
            taken.add(found[each])
    return found


def find_by_former_key(
    connection: duckdb.DuckDBPyConnection, casework: Casework, keys: Collection[Key]
) -> dict[Key, tuple[Key, bool]]:
    """For each key whose rows have another id now: their case, and whether the key still names a case."""
    rows = connection.execute(
        f"""SELECT entity_id, period, min((new_id, new_period)),
                (entity_id, period) IN (SELECT (entity_id::TEXT, period) FROM {quoted(casework.evidence)})
            FROM {_regrouped_rows(casework)} WHERE entity_id IN (SELECT unnest(?::TEXT[]))
            GROUP BY entity_id, period""",
        [[entity_id for entity_id, _ in keys]],
    ).fetchall()
    found = {(entity_id, period): (successor, is_reused) for entity_id, period, successor, is_reused in rows}
    return {key: found[key] for key in keys if key in found}


def measure_former_rows(
    connection: duckdb.DuckDBPyConnection, casework: Casework, layouts: Layouts
) -> dict[Key, Evidence]:
    """By their former keys."""
    layout = layout_of(connection.sql(f"FROM {quoted(casework.evidence)}").columns, casework)
    return measure_evidence(connection, _regrouped_rows(casework), layout, layouts)


def _regrouped_rows(casework: Casework) -> str:
    assert casework.former_key
    former_id, former_period = casework.former_key
    return f"""(SELECT * REPLACE ({former_id} AS entity_id, ({former_period})::INTEGER AS period),
                    now.entity_id::TEXT AS new_id, now.period AS new_period
                FROM {quoted(casework.evidence)} AS now WHERE {former_id} <> now.entity_id)"""
