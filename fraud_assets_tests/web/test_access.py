"""Every role against every address, and the ways in."""

import os
import re
import shutil
from urllib.parse import urlencode

import psutil
import pytest
from django.db import DatabaseError

from fraud_assets.cases.db.connection import open_cases
from fraud_assets.cases.db.models import AuditEntry, Case, Person
from fraud_assets.cases.record import record
from fraud_assets.web import oidc, urls
from fraud_assets_tests.cases.desk import Desk, events
from harness.oidc import CLIENT_ID, CLIENT_SECRET, provider
from harness.product import command
from harness.workbench import PASSWORD, Visitor, add_people, serving

pytestmark = pytest.mark.slow

PEOPLE = {
    "outsider": {"ledger": "administrator"},
    "reviewer": {"health": "reviewer"},
    "supervisor": {"health": "supervisor", "ledger": "reviewer"},
    "administrator": {"health": "administrator"},
    "chief": {"": "administrator"},
    **{name: {"ledger": "reviewer"} for name in ("guessed", "leaver", "single")},
}
ORDER = [None, "outsider", "reviewer", "supervisor", "administrator", "chief"]
CASE, SECRET = "id=007&period=2024", "a diagnosis"
# The first in ORDER who may, for each address. Those with a form are sent one that changes nothing.
LEAST = {
    "": "outsider",
    "password": "outsider",
    "people": "chief",
    "trail": "chief",
    "d/health/?q=007": "reviewer",
    "d/health/next": "reviewer",
    "d/health/export": "reviewer",
    f"d/health/case?{CASE}": "reviewer",
    f"d/health/case/rows?{CASE}": "reviewer",
    f"d/health/case/attachment?{CASE}&number=1": "reviewer",
    f"d/health/case/judged?{CASE}&number=2": "reviewer",
    f"d/health/case/letter?{CASE}": "reviewer",
    f"d/health/case/report?{CASE}": "reviewer",
    f"d/health/case/save?{CASE}": "reviewer",
    "d/health/assign": "reviewer",
    "d/health/party?kind=guardian&id=g1&period=2024": "reviewer",
    "d/health/parties": "reviewer",
    "d/health/management": "supervisor",
    "d/health/approve": "supervisor",
    "d/health/team": "administrator",
    "d/health/team/grant": "administrator",
    "d/health/trail": "administrator",
}
FETCH = """async ([address, body]) => {
    const response = await fetch(address, body ? {method: "POST", body: new URLSearchParams(body)} : {});
    return [response.status, new URL(response.url).pathname, await response.text()];
}"""


@pytest.fixture(scope="module")
def office(fresh, tmp_path_factory):
    """Two domains with the same ids, and a sign-in provider on loopback."""
    desk = Desk(shutil.copytree(fresh.root, tmp_path_factory.mktemp("office") / "desk"))
    shutil.copy(desk.home.warehouse("ledger"), desk.home.warehouse("health"))
    add_people(desk.home, PEOPLE)
    with provider() as issuer:
        environment = os.environ | dict(zip(oidc.VARIABLES, (issuer, CLIENT_ID, CLIENT_SECRET), strict=True))
        with serving(desk.home.root, env=environment) as desk.server:
            desk.visitors = {name: Visitor(desk.server.address, name) for name in ORDER}
            save = desk.visitors["reviewer"].open_case(f"/d/health/case?{CASE}")
            assert save("attach", files={"file": ("scan.html", SECRET)}).status_code == 302
            assert save("decide", outcome="confirmed", note=SECRET).status_code == 302
            yield desk


def test_the_table_names_every_address():
    public = {"static/<name>", "sign-in", "welcome/<token>", "password/<int:person>/<token>", "oidc", "oidc/callback"}
    tried = {address.partition("?")[0].replace("health", "<domain>") for address in LEAST}
    assert {str(each.pattern) for each in urls.urlpatterns} == tried | public | {"sign-out"}


@pytest.mark.parametrize("name", ORDER)
def test_every_role_against_every_address(office, browser, name):
    page = browser.new_page(base_url=office.server.address)
    cookies = office.visitors[name].cookies
    page.context.add_cookies(
        [{"name": each.name, "value": each.value, "url": office.server.address} for each in cookies]
    )
    page.goto("/sign-in")
    token = page.locator("main [name=csrfmiddlewaretoken]").input_value()
    for address, least in LEAST.items():
        is_form = address.partition("?")[0].endswith(("save", "assign", "grant", "approve"))
        form = {"csrfmiddlewaretoken": token, "action": "comment", "person": "1", "role": "no such role"}
        status, path, text = page.evaluate(FETCH, [f"/{address}", form if is_form else None])
        if ORDER.index(name) >= ORDER.index(least):
            assert status == (422 if is_form else 200) and path != "/sign-in", address
        else:
            is_hidden = name == "outsider" and "health" in address
            assert path == "/sign-in" if name is None else status == (404 if is_hidden else 403), address
            assert SECRET not in text
    page.close()


def test_nothing_of_another_domain_is_reached_through_ones_own(office):
    outsider = office.visitors["outsider"]
    save = outsider.open_case(f"/d/ledger/case?{CASE}")
    for address in ("", "d/ledger/?q=007", f"d/ledger/case?{CASE}", "d/ledger/trail", "d/ledger/team"):
        assert not re.search(f"health|{SECRET}", outsider.get(f"/{address}").text, re.I)
    assert outsider.get(f"/d/ledger/case/attachment?{CASE}&number=1").status_code == 404
    foreign = events(office.home, case__domain="health")[0].case
    assert outsider.send_form("/d/ledger/assign", case=foreign.pk, assignee="outsider").status_code == 422
    assert save("set", assignee="reviewer").status_code == 422


def test_a_form_is_held_to_its_authors_role(office):
    reviewer, supervisor, chief = (office.visitors[name] for name in ("reviewer", "supervisor", "chief"))
    address = "/d/health/case?id=p5&period=2024"
    supervisor.open_case(address)("decide", outcome="cleared")
    save = reviewer.open_case(address)
    for action, fields in {
        "sign_off": {},
        "withdraw": {"number": 1},
        "settle": {"outcome": "cleared", "note": "x"},
        "set": {"due": "2040-01-01"},
    }.items():
        assert save(action, **fields).status_code == 403
    assert save("set", assignee="supervisor").status_code == 422
    assert "other than the author" in supervisor.open_case(address)("sign_off").text
    unread = chief.open_case(address)
    save("set", loss_found="5")
    assert "changed since you opened" in unread("sign_off").text
    assert chief.open_case(address)("sign_off").status_code == 302
    # A file can dispute a signed outcome, but neither replace it nor pass for a person who signed in.
    (office.root / "late.csv").write_text("entity_id,period,outcome,reviewer\np5,2024,confirmed,supervisor\n")
    for _ in range(2):
        assert office.command("decide", "health", office.root / "late.csv", "--settle") == 0
    text = chief.get(address).text
    assert "These outcomes differ" in text and "Confirmed by supervisor (in a file)" in text


@pytest.mark.parametrize(("case", "endorsement"), [("p6", "sign_off"), ("p7", "settle")])
def test_only_a_supervisor_takes_back_what_was_signed_or_settled(office, case, endorsement):
    reviewer, supervisor, chief = (office.visitors[name] for name in ("reviewer", "supervisor", "chief"))
    address = f"/d/health/case?id={case}&period=2024"
    reviewer.open_case(address)("decide", outcome="confirmed")
    if endorsement == "settle":
        chief.open_case(address)("decide", outcome="cleared")
    assert supervisor.open_case(address)(endorsement, outcome="confirmed", note="Seen").status_code == 302
    assert reviewer.open_case(address)("withdraw", number=1).status_code == 403
    reviewer.open_case(address)("decide", outcome="cleared")
    assert "These outcomes differ" in reviewer.get(address).text
    assert supervisor.open_case(address)("withdraw", number=1).status_code == 302
    assert events(office.home, case__domain="health", case__entity_id=case)[0].case.outcome == "cleared"


def test_an_outcome_stays_its_authors_when_a_file_gives_it_again(office):
    supervisor, address = office.visitors["supervisor"], "/d/health/case?id=p8&period=2024"
    supervisor.open_case(address)("decide", outcome="confirmed")
    (path := office.root / "again.csv").write_text("entity_id,period,outcome,note\np8,2024,confirmed,Reworded\n")
    assert record(office.home, "health", path, "someone", settles=True).recorded == {"confirmed": 1}
    assert "other than the author" in supervisor.open_case(address)("sign_off").text


def test_two_requests_that_read_alike_are_each_received_from_one_page(office):
    reviewer, address = office.visitors["reviewer"], "/d/health/case?id=p9&period=2024"
    assert "four digits" in reviewer.open_case(address)("request", note="Receipts", due="0031-01-01").text
    for due in ("2040-01-01", "2040-02-01"):
        reviewer.open_case(address)("request", note="Receipts", due=due)
    save = reviewer.open_case(address)
    for number in (1, 2, 2):
        save("receive", number=number)
    assert [each.replaces for each in events(office.home, case__entity_id="p9", kind="receipt")] == [[1], [2]]


def test_the_trail_tells_a_refused_save_and_names_the_case_however_long_the_address(office):
    reviewer = office.visitors["reviewer"]
    assert reviewer.open_case(f"/d/health/case?list={'x' * 1_000}&{CASE}")("sign_off").status_code == 403
    assert reviewer.get("/people").status_code == 403
    with open_cases(office.home):
        people, save = AuditEntry.objects.filter(username="reviewer").order_by("-pk")[:2]
    assert (people.action, save.action) == ("was refused: viewed the people", "was refused: asked to save a case")
    assert save.subject.startswith("sign_off") and save.subject.endswith(CASE)


def test_the_random_sample_is_blind_on_every_page(office):
    chief = office.visitors["chief"]
    with open_cases(office.home):
        drawn = Case.objects.filter(domain="ledger", lane="random", period=2024).first()
    case = urlencode({"id": drawn.entity_id, "period": 2024})
    assert "/party?" not in chief.get(f"/d/ledger/case?{case}").text
    chief.open_case(f"/d/ledger/case?{case}")("decide", outcome="cleared")
    assert "/party?" in chief.get(f"/d/ledger/case?{case}").text
    assert "Spent on" in chief.get("/d/ledger/?lane=queue").text
    for address in ("?lane=random&view=all&sort=rank", f"case/judged?{case}&number=1"):
        assert not re.search(r"Spent on|rank \d|Rank </span>", chief.get(f"/d/ledger/{address}").text)
    own, _, _ = chief.get(f"/d/ledger/case?{case}").text.partition("Other years")
    assert "Drawn by lot" in own and not re.search(r"Spent on|rank \d", own)
    pages = "".join(chief.get(f"/d/ledger/party?kind=guardian&id=g{n}&period=2024").text for n in (0, 1))
    (row,) = [row for row in pages.split("<tr>") if f">{drawn.entity_id}</a>" in row]
    assert "In the random sample" in row and "Rank" not in row


def test_uploads_are_limited_and_only_ever_downloaded(office):
    reviewer = office.visitors["reviewer"]
    headers = reviewer.get(f"/d/health/case/attachment?{CASE}&number=1").headers
    assert (headers["Content-Type"], headers["X-Content-Type-Options"]) == ("application/octet-stream", "nosniff")
    assert headers["Content-Disposition"].startswith("attachment")
    refused = reviewer.open_case(f"/d/health/case?{CASE}")("attach", files={"file": ("big", bytes(25 * 2**20 + 1))})
    assert "limit of 25 MB" in refused.text and not events(office.home, text="big")


def test_forged_and_malformed_requests_are_refused(office):
    chief = office.visitors["chief"]
    assert chief.post("/people", {"action": "add", "name": "x", "domain": "", "role": "reviewer"}).status_code == 403
    assert chief.get("/", headers={"Host": "elsewhere.example"}).status_code == 400
    for address in ("case?id=%00", "case?id=007&period=x", "case?id=nobody", "?page=-1", "?year=" + "9" * 30):
        assert chief.get(f"/d/ledger/{address}").status_code in (400, 404), address
    assert chief.get("/d/ledger/?q=%27%22%25&sort=nothing&view=none&page=99").status_code == 200
    assert chief.get("/welcome/None").status_code == 404
    listening = [
        each.laddr.ip for each in psutil.Process(office.server.process.pid).net_connections() if each.status == "LISTEN"
    ]
    assert listening == ["127.0.0.1"]


def test_guessing_is_throttled_and_no_password_reaches_the_trail(office):
    visitor = Visitor(office.server.address)
    assert "is wrong" in visitor.sign_in(PASSWORD, "typed in the wrong box").text
    for _ in range(5):
        assert "is wrong" in visitor.sign_in("Guessed", "a guess").text
    assert "Too many" in visitor.sign_in("guessed").text
    assert PASSWORD not in office.visitors["chief"].get("/trail").text
    with open_cases(office.home), pytest.raises(DatabaseError, match="cannot be changed"):
        AuditEntry.objects.all().delete()


def test_a_closed_account_is_out_at_once_and_the_last_administrator_stays(office, capsys):
    leaver, chief = Visitor(office.server.address, "leaver"), office.visitors["chief"]
    with open_cases(office.home):
        ids = dict(Person.objects.values_list("username", "pk"))
    assert chief.send_form("/people", action="close", person=ids["leaver"]).status_code == 200
    assert "/sign-in" in leaver.get("/d/ledger/").url
    assert "must stay" in chief.send_form("/people", action="close", person=ids["chief"]).text
    port = office.server.address.rpartition(":")[2]
    link = command("serve", "--home", office.home.root, "--port", port, "--reset", "chief").stdout.strip()
    assert "Choose a password" in Visitor(office.server.address).get(link).text
    assert "made a link to set a password" in chief.get("/trail?what=chief").text


def test_openid_connect_opens_only_the_account_that_was_made_for_that_person(office):
    def sign_in(subject, **claims):
        visitor = Visitor(office.server.address)
        return visitor.post(
            visitor.get("/oidc", allow_redirects=False).headers["Location"], json={"sub": subject, **claims}
        )

    assert "no account" in sign_in("stranger", email="stranger@example.org").text
    assert "no account" in sign_in("unverified", email="single@example.org", email_verified=False).text
    assert sign_in("real", email="Single@example.org", email_verified=True).url.endswith("/d/ledger/")
    assert "no account" in sign_in("namesake", email="single@example.org", email_verified=True).text
    for fault in ({"is_forged": True}, {"nonce": "x"}, {"aud": "another"}, {"iss": "another"}, {"exp": 1}):
        assert "did not confirm" in sign_in("real", **fault).text, fault
    assert "did not confirm" in Visitor(office.server.address).get("/oidc/callback?code=x&state=y").text


def test_behind_tls_cookies_are_secure_and_a_second_server_is_refused(desk):
    add_people(desk.home, {"chief": {"": "administrator"}})
    with serving(desk.home.root, "--url", "https://cases.example.org") as server:
        proxied = {"Host": "cases.example.org", "X-Forwarded-For": "192.0.2.7"}
        page = Visitor(server.address).get("/sign-in", headers=proxied)
        assert "Secure" in page.headers["Set-Cookie"] and "Strict-Transport-Security" in page.headers
        (cookie,) = page.cookies
        form = {"csrfmiddlewaretoken": cookie.value, "name": "chief", "password": PASSWORD}
        proxied |= {"Origin": "https://cases.example.org", "Cookie": f"{cookie.name}={cookie.value}"}
        assert Visitor(server.address).post("/sign-in", form, headers=proxied, allow_redirects=False).status_code == 302
        assert "already serving" in command("serve", "--home", desk.home.root).stderr
    with open_cases(desk.home):
        assert AuditEntry.objects.get(action="signed in").address == "192.0.2.7"
