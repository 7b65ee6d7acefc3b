"""An outcome keeps what its author saw, though a run came between the page and the save."""

from dataclasses import replace

import pytest

from fraud_assets.cases.case import QUEUE, load_cases
from fraud_assets.cases.db.connection import open_cases
from fraud_assets.cases.db.saving import Author, judged_tables, save
from fraud_assets.cases.events import CLEARED, OUTCOME, WORKBENCH, Change
from fraud_assets.cases.results import open_results
from fraud_assets.cases.shown import Shown
from fraud_assets.report.case.changes import as_judged

pytestmark = pytest.mark.slow

KEY = ("007", 2024)


@pytest.mark.parametrize("earlier", [{"model_version": "v0"}, {"evidence": "other rows"}])
def test_an_earlier_reason_is_kept_and_never_given_the_rows_of_a_later_one(desk, earlier):
    with open_results(desk.home, "ledger") as results, open_cases(desk.home):
        case, tables = load_cases(results, {KEY: QUEUE}, {})[KEY], judged_tables(results, [KEY])[KEY]
        shown = replace(Shown.of(case), reasons=["An earlier reason"], **earlier)
        _, (event,) = save(results, case, Author("r1", WORKBENCH), shown, lambda _: [Change(OUTCOME, CLEARED)], tables)
        (reason,) = as_judged(results, case, event.snapshot).reasons
    assert (reason.sentence, reason.rows) == ("An earlier reason", [])
