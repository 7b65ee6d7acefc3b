"""The table `payees`: who is behind each spelling, and what they are to the ward's conservator."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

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
    FROM evidence_to_date WHERE spelling IS NOT NULL GROUP BY 1
    UNION ALL SELECT Buyer, 0 FROM raw_assets WHERE Buyer IS NOT NULL
    ORDER BY 2 DESC, 1"""
_PAIRS = """
    SELECT entity_id, coalesce(payee, description) AS spelling FROM evidence WHERE spelling IS NOT NULL
    UNION SELECT entity_id, Buyer FROM raw_assets JOIN assignments ON entity_id = CaseFileId WHERE Buyer IS NOT NULL
    ORDER BY ALL"""


def build_payees(build: Build) -> Output:
    wards = build.polars("assignments").rows_by_key("entity_id", named=True, unique=True)
    addresses, caseloads = defaultdict(set), defaultdict(set)
    for payee, address in build.connection.sql("SELECT Payee, Address FROM raw_payees WHERE Address <> ''").fetchall():
        addresses[name_key(payee)].add(address_key(address))
    for ward in wards.values():
        if ward["conservator_id"]:
            caseloads[ward["conservator_id"]].add(name_key(ward["ward_name"]))
    people = {name_key(ward[name]) for ward in wards.values() for name in ("ward_name", "conservator", "business")}

    spellings, rows = build.connection.sql(_SPELLINGS).fetchall(), Counter[str]()
    for spelling, count in spellings:
        rows[name_key(spelling)] += count
    usual = usual_spellings(rows, people | set(addresses))
    payee_of = {spelling: usual[name_key(spelling)] for spelling, _ in spellings}
    shown = {payee_of[spelling]: spelling for spelling, _ in reversed(spellings)}

    found = []
    for entity_id, spelling in build.connection.sql(_PAIRS).fetchall():
        if key := payee_of[spelling]:
            ward = wards[entity_id]
            related = relation(key, ward, addresses.get(key, ()), caseloads.get(ward["conservator_id"], ()))
            found.append((entity_id, spelling, key, shown[key], related))
    return Output(pl.DataFrame(found, dict.fromkeys(["entity_id", *COLUMNS], pl.String), orient="row"))


def relation(key: str, ward: dict[str, Any], addresses: Collection[str], caseload: Collection[str]) -> str | None:
    """A name may stand inside a note, as in "Repaid Ann Berg". A shared surname counts only for a person."""
    name, business = name_key(ward["conservator"]), name_key(ward["business"])
    if _CASH.fullmatch(key):
        return "cash"
    if key == name_key(ward["ward_name"]):
        return "ward"
    if business and f" {business} " in f" {key} ":
        return "business"
    if " " in name and f" {name} " in f" {key} ":
        return "name"
    if addresses and address_key(ward["conservator_address"]) in addresses:
        return "address"
    if key in caseload:
        return "another ward"
    if " " in name and key.count(" ") == 1 and key.split()[1] == name.split()[-1]:
        return "surname"
    return None
