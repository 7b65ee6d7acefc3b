"""What cases have in common, such as a conservator, a payee or an account, and the page of each such party."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from fraud_assets.cases.events import Key
from fraud_assets.cases.results import Results, Row
from fraud_assets.report.case.source_rows import RowTable, row_table
from fraud_assets.report.words import spaced
from fraud_assets.store.connection import literal, quoted

MOST_CASES, _MOST_LINKS, _MOST_PARTNERS, _ROWS_EACH_WAY = 200, 12, 40, 10
_LONGEST_LIST = 100
_SAME_PARTY = "a.kind = b.kind AND a.party_id = b.party_id AND a.period IS NOT DISTINCT FROM b.period"
_SAME_CASE = "a.entity_id = b.entity_id AND a.period IS NOT DISTINCT FROM b.period"
_NOT_FACTS = ("kind", "party_id", "period", "name", "rank", "score", "reasons", "cases")


class Party(NamedTuple):
    kind: str
    party_id: str
    period: int | None


@dataclass(frozen=True)
class PartyFile:
    party: Party
    name: str
    rank: int | None
    reasons: Sequence[str]
    facts: Row
    count: int
    cases: list[Row]
    partners: list[Row]  # parties of other kinds that its cases are linked to

    @property
    def title(self) -> str:
        return f"{spaced(self.party.kind)} {self.name}" + f", {self.party.period}" * bool(self.party.period)


def party_of(row: Row) -> Party:
    return Party(row["kind"], row["party_id"], row["period"])


def _links(results: Results, rows: str | None = None) -> str:
    """A FROM item with every column that a table of links may have."""
    table = str(results.casework.links)
    optional = {"amount": "DOUBLE", "note": "TEXT", "is_main": "BOOLEAN"}
    columns = (f"{name if results.has(table, name) else 'NULL'}::{kind} AS {name}" for name, kind in optional.items())
    return f"""(SELECT entity_id, period, kind, party_id::TEXT AS party_id, {", ".join(columns)}
                FROM {rows or results.keyed(table)} WHERE party_id IS NOT NULL)"""


def _parties(results: Results) -> str:
    table = results.casework.parties
    if not table or not results.has(table):
        return """(SELECT '' AS kind, '' AS party_id, NULL::INT AS period, '' AS name, NULL::INT AS rank,
                          []::TEXT[] AS reasons WHERE false)"""
    period = "" if results.has(table, "period") else ", NULL::INTEGER AS period"
    return f"(SELECT * REPLACE (party_id::TEXT AS party_id){period} FROM {quoted(table)})"


def _among(results: Results, column: str, values: Iterable[str]) -> str:
    """DuckDB plans a short list far sooner than a join, which is most of the time that one case takes."""
    if len(values := sorted(set(values))) > _LONGEST_LIST:
        results.connection.register(view := f"wanted_{column.replace('.', '_')}", pl.DataFrame({"value": values}))
        return f"{column} IN (FROM {view})"
    texts = (literal(value).replace("\0", "' || chr(0) || '") for value in values)
    return f"{column} IN ({', '.join(texts)})"


def links_of(results: Results, keys: Sequence[Key]) -> dict[Key, list[Row]]:
    """Kinds with few links come first. Each link has the party's name, and the number of cases that share it."""
    if not results.has(table := results.casework.links):
        return {}
    if not (own := results.rows(f"SELECT DISTINCT * FROM {_links(results, results.of_cases(str(table), keys))}")):
        return {}
    wanted = _among(results, "party_id", (row["party_id"] for row in own))
    counts = results.rows(
        f"""SELECT kind, party_id, period, count(DISTINCT entity_id) AS cases FROM {_links(results)}
            WHERE {wanted} GROUP BY ALL"""
    )
    query = f"SELECT kind, party_id, period, name, rank, reasons FROM {_parties(results)} WHERE {wanted}"
    named = {party_of(row): row for row in results.rows(query)} if results.has(results.casework.parties) else {}
    cases, links = {party_of(row): row["cases"] for row in counts}, dict[Key, list[Row]]()
    for row in own:
        party = named.get(party_of(row), {"name": None, "rank": None, "reasons": None})
        row |= party | {"name": party["name"] or row["party_id"], "cases": cases[party_of(row)]}
        links.setdefault((row["entity_id"], row["period"]), []).append(row)
    return {key: _leading_links(rows) for key, rows in links.items()}


def _leading_links(rows: list[Row]) -> list[Row]:
    of_kind = Counter(row["kind"] for row in rows)

    def order(row: Row) -> tuple[object, ...]:
        size = math.inf if row["amount"] is None else -row["amount"]
        return of_kind[row["kind"]], row["kind"], row["note"] is None, size, -row["cases"], row["party_id"]

    ordered = enumerate(sorted(rows, key=order))
    return [row | {"links": len(rows)} for place, row in ordered if place < _MOST_LINKS or row["is_main"]]


def neighbouring_rows(results: Results, links: Mapping[Key, Sequence[Row]]) -> dict[Key, RowTable]:
    """The rows of each case's main party, around its own."""
    if not (main := {key: party_of(row) for key, rows in links.items() for row in rows if row["is_main"]}):
        return {}
    casework = results.casework
    order = ", ".join(f"a.{quoted(name)}" for name in filter(None, [casework.time, "source", "line"]))
    found = results.connection.execute(
        f"""SELECT b.kind, b.party_id, b.period, a.*
            FROM {results.keyed(casework.evidence)} a JOIN {_links(results)} b ON {_SAME_CASE}
            WHERE {_among(results, "b.party_id", (party.party_id for party in main.values()))}
                AND {_among(results, "b.kind", (party.kind for party in main.values()))}
            QUALIFY max(({_among(results, "a.entity_id", (entity_id for entity_id, _ in main))})::INTEGER) OVER (
                PARTITION BY b.kind, b.party_id, b.period ORDER BY {order}
                ROWS BETWEEN {_ROWS_EACH_WAY} PRECEDING AND {_ROWS_EACH_WAY} FOLLOWING) = 1
            ORDER BY {order}"""
    )
    names, cells, tables = [column[0] for column in found.description[3:]], dict[tuple, list[Row]](), {}
    for row in found.fetchall():
        cells.setdefault(row[:3], []).append(dict(zip(names, row[3:], strict=True)))
    for key, party in main.items():
        ids = [row["entity_id"] for row in cells.get(party, ())]
        if key[0] in ids and len(ids) > 1:
            middle = ids.index(key[0])
            near = cells[party][max(middle - _ROWS_EACH_WAY, 0) : middle + _ROWS_EACH_WAY + 1]
            tables[key] = row_table(near, marked={n for n, row in enumerate(near) if row["entity_id"] == key[0]})
    return tables


def leading_parties(results: Results, most: int) -> dict[str, list[Row]]:
    """Those of each kind that have reasons, the latest year first."""
    kinds: dict[str, list[Row]] = {}
    for row in results.rows(
        f"""FROM {_parties(results)} WHERE len(reasons) > 0
            QUALIFY row_number() OVER (PARTITION BY kind, period ORDER BY rank, party_id) <= ?
            ORDER BY kind, period DESC, rank, party_id""",
        most,
    ):
        kinds.setdefault(row["kind"], []).append(row)
    return kinds


def party_files(results: Results, parties: Sequence[Party]) -> list[PartyFile]:
    if not parties or not results.has(results.casework.links):
        return []
    schema = {"kind": pl.String, "party_id": pl.String, "period": pl.Int32}
    results.connection.register("wanted_parties", pl.DataFrame(list(map(tuple, parties)), schema, orient="row"))
    members = f"(SELECT DISTINCT a.* FROM {_links(results)} a SEMI JOIN wanted_parties b ON {_SAME_PARTY})"
    scored = "is_scored" if results.has("ranked", "is_scored") else "true"
    cases = _by_party(
        results.rows(
            f"""SELECT a.*, if({scored}, b.rank, NULL) AS rank, b.reasons, count(*) OVER party AS count
                FROM {members} a LEFT JOIN {results.keyed("ranked")} b ON {_SAME_CASE}
                WINDOW party AS (PARTITION BY kind, party_id, a.period)
                QUALIFY row_number() OVER (party ORDER BY b.rank, a.entity_id) <= {MOST_CASES} ORDER BY a.entity_id"""
        )
    )
    partners = _by_party(
        results.rows(
            f"""WITH totals AS (
                    SELECT a.kind AS own_kind, a.party_id AS own_id, b.kind, b.party_id, b.period, max(b.note) AS note,
                           sum(b.amount) AS amount, count(DISTINCT b.entity_id) AS cases
                    FROM {members} a JOIN {_links(results)} b ON {_SAME_CASE} AND a.kind <> b.kind GROUP BY ALL)
                SELECT own_kind AS kind, own_id AS party_id, a.period, a.kind AS other_kind, a.party_id AS other_id,
                       coalesce(b.name, a.party_id) AS name, a.note, round(a.amount, 2) AS amount, a.cases,
                       row_number() OVER (PARTITION BY own_kind, own_id, a.period ORDER BY a.note IS NULL,
                                          round(a.amount, 2) DESC, a.cases DESC, a.kind, a.party_id) AS place
                FROM totals a LEFT JOIN {_parties(results)} b ON {_SAME_PARTY}
                QUALIFY place <= {_MOST_PARTNERS} ORDER BY place"""
        )
    )
    named = _by_party(results.rows(f"FROM {_parties(results)} a SEMI JOIN wanted_parties b ON {_SAME_PARTY}"))
    files = []
    for party in parties:
        if party in cases or party in named:
            (row, *_), own = named.get(party, [{}]), cases.get(party, [])
            facts = {name: value for name, value in row.items() if name not in _NOT_FACTS and value is not None}
            described = row.get("name") or party.party_id, row.get("rank"), row.get("reasons") or (), facts
            files.append(PartyFile(party, *described, own[0]["count"] if own else 0, own, partners.get(party, [])))
    return files


def _by_party(rows: list[Row]) -> dict[Party, list[Row]]:
    groups: dict[Party, list[Row]] = {}
    for row in rows:
        groups.setdefault(party_of(row), []).append(row)
    return groups


def cases_naming(results: Results, words: str, most: int) -> list[Key]:
    """Those linked to a party whose id or name holds the words, which are in lower case."""
    if not results.has(results.casework.links):
        return []
    return results.connection.execute(
        f"""SELECT DISTINCT entity_id, a.period
            FROM {_links(results)} a LEFT JOIN {_parties(results)} b ON {_SAME_PARTY}
            WHERE contains(lower(a.party_id), $words) OR contains(lower(b.name), $words)
            ORDER BY 2 DESC, 1 LIMIT $most""",
        {"words": words, "most": most},
    ).fetchall()
