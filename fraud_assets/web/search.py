"""Finds cases by any id, name or account in their rows, whether or not they are in the queue."""

from fraud_assets.cases.events import Key
from fraud_assets.cases.results import Results
from fraud_assets.report.case.parties import cases_naming
from fraud_assets.store.connection import quoted

MOST_FOUND = 300


def find_cases(results: Results, words: str) -> list[Key]:
    """Those with that very id come first, then those whose id holds it."""
    words, table = words.strip().lower(), results.casework.evidence
    everyone = "ranked" if results.has("ranked", "entity_id") else table
    found = _matching(results, everyone, ["entity_id"], words, "length(entity_id), period DESC, entity_id")
    if len(found) < MOST_FOUND:
        found += cases_naming(results, words, MOST_FOUND)
    if len(found) < MOST_FOUND and results.has(table, "entity_id"):
        found += _matching(results, table, results.once(_searched_columns), words, "period DESC, entity_id")
    return list(dict.fromkeys(found))[:MOST_FOUND]


def _matching(results: Results, table: str, columns: list[str], words: str, order: str) -> list[Key]:
    holds = " OR ".join(f"contains(lower({quoted(name)}::TEXT), $words)" for name in columns)
    query = f"SELECT DISTINCT entity_id, period FROM {results.keyed(table)} WHERE {holds} ORDER BY {order} LIMIT $most"
    return results.connection.execute(query, {"words": words, "most": MOST_FOUND}).fetchall()


def _searched_columns(results: Results) -> list[str]:
    """Text, and whole numbers, which an id may be."""
    rows = results.connection.sql(f"FROM {quoted(results.casework.evidence)}")
    kinds = dict(zip(rows.columns, map(str, rows.types), strict=True))
    searched = [name for name, kind in kinds.items() if kind in ("VARCHAR", "BIGINT") or name == "entity_id"]
    return [name for name in searched if name not in ("source", "line") and not name.endswith("_checksum")]
