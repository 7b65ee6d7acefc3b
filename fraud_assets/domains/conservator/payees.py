"""The table `payees`: who is behind each spelling, and what they are to the ward's conservator."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import polars as pl

from fraud_assets.domains.conservator.names import address_key, name_key, usual_spellings
from fraud_assets.tables.table import Build, Output

COLUMNS = {
    "spelling": "As the ledger, or an asset's buyer, is written.",
    "payee_id": "The same for all spellings of one payee.",
    "payee": "The commonest spelling.",
    "relation": "cash, ward, or what it shares with the conservator: name, business, address, surname, another ward.",
}
INPUTS = ("evidence", "evidence_to_date", "assignments", "raw_payees", "raw_assets")

_CASH = re.compile(r"(atm |petty )?(cash|atm)( withdrawal| back)?|withdrawal|own account")
_SPELLINGS = """
    SELECT coalesce(payee, description) AS spelling, count(*)
    FROM evidence_to_date WHERE period >= $year - 2 AND spelling IS NOT NULL GROUP BY 1
    UNION ALL SELECT Buyer, 0 FROM raw_assets WHERE Buyer IS NOT NULL
    ORDER BY 2 DESC, 1"""
_PAIRS = """
    SELECT entity_id, coalesce(payee, description) AS spelling FROM evidence WHERE spelling IS NOT NULL
    UNION SELECT entity_id, Buyer FROM raw_assets JOIN assignments ON entity_id = CaseFileId WHERE Buyer IS NOT NULL"""
_WARDS = "SELECT entity_id, conservator_id, ward_name, conservator, business, conservator_address FROM assignments"


@dataclass(frozen=True)
class Ward:
    """The keys that a payee's may match."""

    name: str
    conservator: str
    business: str
    address: str
    caseload: Collection[str]


def build_payees(build: Build) -> Output:
    addresses, caseloads, wards = defaultdict(set), defaultdict(set), {}
    for payee, address in build.connection.sql("SELECT Payee, Address FROM raw_payees WHERE Address <> ''").fetchall():
        addresses[name_key(payee)].add(address_key(address))
    for entity_id, conservator_id, *names, address in build.connection.sql(_WARDS).fetchall():
        name, conservator, business = map(name_key, names)
        if conservator_id:
            caseloads[conservator_id].add(name)
        wards[entity_id] = Ward(name, conservator, business, address_key(address), caseloads[conservator_id])
    people = {key for ward in wards.values() for key in (ward.name, ward.conservator, ward.business)}

    spellings, rows = build.connection.execute(_SPELLINGS, {"year": build.year}).fetchall(), Counter[str]()
    for spelling, count in spellings:
        rows[name_key(spelling)] += count
    usual = usual_spellings(rows, people | set(addresses))
    payee_of = {spelling: usual[name_key(spelling)] for spelling, _ in spellings}
    shown = {payee_of[spelling]: spelling for spelling, _ in reversed(spellings)}

    schema = dict.fromkeys(["spelling", "payee_id", "payee"], pl.String)
    named = pl.DataFrame([(each, key, shown[key]) for each, key in payee_of.items() if key], schema, orient="row")
    found = build.connection.sql(_PAIRS).pl().join(named, on="spelling")
    pairs = found.select("entity_id", "payee_id").unique()
    relations = [relation(key, wards[entity_id], addresses.get(key, ())) for entity_id, key in pairs.iter_rows()]
    pairs = pairs.with_columns(relation=pl.Series(relations, dtype=pl.String))
    return Output(found.join(pairs, on=["entity_id", "payee_id"]).sort("entity_id", "spelling"))


def relation(key: str, ward: Ward, addresses: Collection[str]) -> str | None:
    """A name may stand inside a note, as in "Repaid Ann Berg". A shared surname counts only for a person."""
    name, words = ward.conservator, f" {key} "
    if _CASH.fullmatch(key):
        return "cash"
    if key == ward.name:
        return "ward"
    if ward.business and f" {ward.business} " in words:
        return "business"
    if " " in name and f" {name} " in words:
        return "name"
    if ward.address and ward.address in addresses:
        return "address"
    if key in ward.caseload:
        return "another ward"
    if " " in name and key.count(" ") == 1 and key.partition(" ")[2] == name.rpartition(" ")[2]:
        return "surname"
    return None
