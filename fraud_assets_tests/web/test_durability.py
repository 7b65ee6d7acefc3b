"""No confirmed save is lost, in either database."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest
import requests

from fraud_assets_tests.cases.desk import ROWS, events
from fraud_assets_tests.defs.cluster import wait_for
from harness.workbench import Visitor, add_people, serving

pytestmark = pytest.mark.slow

CASE = "/d/ledger/case?id=007&period=2024"


def test_saves_outlast_each_other_a_run_and_a_kill(desk, either_database):
    add_people(desk.home, {"a": {"": "administrator"}, "b": {"ledger": "reviewer"}})
    confirmed = []

    def keep_saving(visitor, name):
        with suppress(requests.RequestException):
            save = visitor.open_case(CASE)
            for number in count():
                assert save("comment", note=f"{name} {number}").status_code == 302
                confirmed.append(f"{name} {number}")

    with ThreadPoolExecutor(2) as pool, serving(desk.home.root) as server:
        a, b = (Visitor(server.address, name) for name in "ab")
        before_the_run = a.open_case("/d/ledger/case?id=p5&period=2024")
        # Each changes one field of the same form, and sends it twice.
        saves = [a.open_case(CASE), b.open_case(CASE)] * 2
        fields = [{"loss_found": "10", "referral": ""}, {"loss_found": "", "referral": "police"}] * 2
        list(pool.map(lambda save, typed: save("set", **typed), saves, fields))
        assert sorted(each.value for each in events(desk.home)) == ["10.00", "police"]
        assert a.open_case(CASE)("attach", files={"file": ("a.bin", b"\0\xff")}).status_code == 302

        saving = [pool.submit(keep_saving, visitor, name) for visitor, name in ((a, "a"), (b, "b"))]
        desk.run([*ROWS, ("p5", "2024-03-01", 5, "a late bill")])
        wait_for(lambda: "a late bill" in a.get("/d/ledger/case/rows?id=p5&period=2024").text)
        assert before_the_run("decide", outcome="cleared").status_code == 302
        so_far = len(confirmed)
        wait_for(lambda: len(confirmed) > so_far + 5 or any(each.done() for each in saving))
        server.process.kill()
        assert [each.result() for each in saving] == [None, None]

    kept = [each.text for each in events(desk.home, kind="comment")]
    assert len(confirmed) > 5 and set(confirmed) <= set(kept) and len(kept) == len(set(kept))
    (late,) = events(desk.home, kind="outcome")
    assert late.case.status == "reopened", "its author never saw the new row"
    with serving(desk.home.root, port=server.address.rpartition(":")[2]):
        assert confirmed[-1] in a.get(CASE).text
        assert a.get(CASE.replace("?", "/attachment?number=3&")).content == b"\0\xff"
        for page in ("", "management", "export", "?q=rent&sort=-amount", "next?id=007&period=2024", "trail?what=007"):
            assert a.get(f"/d/ledger/{page}").status_code == 200
