"""A home that commit d7ee31c stored opens whole: deliveries 1, case database 2 and model version 1.

`home_d7ee31c.tar.xz` holds synthetic extracts of four domains and the home that the release made of them. Each has
three decisions and, but for the court, an approved model. `new/` holds files that were never delivered, and `expected/`
the release's scores for them and the decisions as they were typed. Only the folder of the imported files was renamed.
Never write it again: a new format gets an archive of its own.
"""

import csv
from pathlib import Path

import polars as pl
import pytest

from fraud_assets.cases.db.connection import open_cases
from fraud_assets.cases.db.models import Person
from fraud_assets.cli import main
from fraud_assets.core.home import Home
from fraud_assets_tests.cases.desk import events
from fraud_assets_tests.ingest.office import unpack_home
from harness.product import build, engine_for, query
from harness.workbench import PASSWORD

pytestmark = pytest.mark.slow

APPROVED = {"vehicle": "06a4075f5a5a", "shop": "1266d66599cb", "laundering": "868714bd2d26"}
DOMAINS = [*APPROVED, "conservator"]


@pytest.fixture
def home(tmp_path):
    unpack_home(Path(__file__).with_name("home_d7ee31c.tar.xz"), tmp_path)
    return tmp_path / "home"


def typed_decisions(home, domain):
    with (home.parent / "expected" / f"{domain}.csv").open(encoding="utf-8") as file:
        return {(row["entity_id"], row["outcome"], row["note"]) for row in csv.DictReader(file)}


def test_decisions_and_accounts_are_as_they_were_stored(home):
    for domain in DOMAINS:
        judged = [each for each in events(Home(home), case__domain=domain) if each.kind in ("outcome", "request")]
        found = {(each.case.entity_id, each.value or "needs_documents", each.text) for each in judged}
        assert found == typed_decisions(home, domain) and len(found) == 3
    with open_cases(Home(home)):
        assert Person.objects.get(username="reviewer").check_password(PASSWORD)


@pytest.mark.parametrize("domain", APPROVED)
def test_the_approved_model_gives_the_scores_that_it_gave(home, domain):
    files, output = sorted(home.parent.glob(f"new/{domain}*")), home.parent / "scores.parquet"
    assert main(["score", domain, *map(str, files), "--output", str(output), "--home", str(home)]) == 0
    found, expected = (
        pl.read_parquet(path).sort("entity_id") for path in (output, home.parent / "expected" / f"{domain}.parquet")
    )
    assert found["entity_id"].to_list() == expected["entity_id"].to_list()
    assert set(found["model_version"]) == {APPROVED[domain]}
    assert found["score"].to_list() == pytest.approx(expected["score"].to_list(), abs=1e-4)


@pytest.mark.parametrize("domain", DOMAINS)
def test_a_run_without_the_files_keeps_every_case_decision_and_approval(home, domain):
    cases, data = "SELECT entity_id, period FROM ranked ORDER BY ALL", home.parent / "data"
    before = query(home, domain, cases)
    for path in (data / domain).iterdir():
        path.unlink()

    build(engine_for(domain, data, home), years=[2023, 2024] if domain == "conservator" else ())

    assert query(home, domain, cases) == before
    outcomes = {(entity, outcome) for entity, outcome, _ in typed_decisions(home, domain)}
    assert set(query(home, domain, "SELECT entity_id, outcome FROM decisions")) == outcomes
    if domain in APPROVED:
        of_new_work = "SELECT DISTINCT model_version FROM ranked WHERE label IS NULL AND is_scored"
        assert query(home, domain, of_new_work) == [(APPROVED[domain],)]
        labels = dict(query(home, domain, "SELECT entity_id, label FROM ranked"))
        assert {outcome: labels[entity] for entity, outcome in outcomes} == {
            "confirmed": 1,
            "cleared": 0,
            "needs_documents": None,
        }
