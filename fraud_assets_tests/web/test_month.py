"""An office's month in a real browser, from the first sign-in to a signed report."""

import shutil
from pathlib import Path

import docx
import openpyxl
import pytest
from playwright.sync_api import expect

from fraud_assets.core.home import Home
from fraud_assets.models.registry import Registry
from fraud_assets_tests.browsing import check_accessible
from fraud_assets_tests.cases.desk import FORMULA, ROWS, SCRIPT, events
from harness.product import query
from harness.workbench import PASSWORD, add_people, serving

pytestmark = pytest.mark.slow


@pytest.fixture
def server(desk):
    with serving(desk.home.root, is_new=True) as running:
        yield running


@pytest.fixture
def new_page(browser, server):
    """Fails its test on a script's error, a breach of the content policy, or a request that leaves the server."""
    faults = []

    def make():
        page = browser.new_page(base_url=server.address)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(server.address) or faults.append(request.url))
        return page

    yield make
    assert faults == []


def choose_password(page):
    for label in ("New password", "The same again"):
        page.get_by_label(label).fill(PASSWORD)
    page.get_by_role("button", name="Save and continue").click()
    expect(page.locator("h1")).to_have_text("All open")
    return page


def saved(page, button, happened):
    page.get_by_role("button", name=button, exact=True).click()
    expect(page.locator(".events li").first).to_contain_text(happened)


def decide(page, outcome, note):
    page.keyboard.press("d")
    page.get_by_label(outcome.title()).first.check()
    page.get_by_label("What you found").fill(note)
    saved(page, "Save outcome", note)


def downloaded(page, link):
    with page.expect_download() as download:
        page.get_by_role("link", name=link, exact=True).click()
    return Path(download.value.path()), download.value.suggested_filename


def words_of(path):
    paper = docx.Document(path)
    cells = [cell.text for table in paper.tables for row in table.rows for cell in row.cells]
    return "\n".join([*(paragraph.text for paragraph in paper.paragraphs), *cells])


def test_an_offices_month(desk, server, new_page):
    chief = new_page()
    chief.goto(server.welcome)
    check_accessible(chief)
    chief.get_by_label("Name").fill("chief")
    choose_password(chief)
    assert new_page().goto(server.welcome).status == 404

    chief.goto("/people")
    reviewers = []
    for name in ("first", "second"):
        chief.locator("#add").get_by_label("Name").fill(name)
        chief.get_by_role("button", name="Add", exact=True).click()
        (page := new_page()).goto(link := chief.get_by_label(f"Give this link to {name}").input_value())
        reviewers.append(choose_password(page))
    first, second = reviewers
    assert new_page().goto(link).status == 404
    check_accessible(chief)

    # The supervisor hands out the two top cases, late already.
    chief.goto("/")
    for key in "jx":
        chief.keyboard.press(key)
    chief.get_by_label(f"Tick {FORMULA} 2024").check()
    chief.get_by_label("Assign to").select_option("first")
    chief.get_by_label("Due").fill("2020-01-31")
    chief.get_by_role("button", name="Assign").click()
    expect(chief.get_by_role("link", name="Overdue 2")).to_be_visible()
    check_accessible(chief)

    first.reload()
    first.get_by_role("link", name="My cases 2").click()
    first.get_by_role("link", name="Rank").click()
    first.wait_for_url("**/?view=mine&sort=rank")
    first.keyboard.press("j")
    first.keyboard.press("Enter")
    expect(first.locator("h1")).to_contain_text("Person 007, 2024")
    expect(first.locator(".reasons summary")).to_have_text("2 rows · subtotal 2,000.00")

    # What is half typed in one form outlasts saving another.
    first.get_by_label("What you found").fill("so far")
    first.locator("summary", has_text="Request documents").click()
    first.get_by_label("Documents, one a line").fill("The lease\nBank statements")
    first.get_by_label("Wanted by").fill("2040-02-01")
    saved(first, "Save request", "Documents requested (due 2040-02-01)")
    expect(first.get_by_label("What you found")).to_have_value("so far")
    expect(first.locator("h1")).to_contain_text("Needs documents")
    letter = words_of(downloaded(first, "Request letter")[0])
    assert all(part in letter for part in ("The lease", "01 February 2040", "2024-01-15", "2024-02-15", "2,000.00"))
    assert "Spent on" not in letter
    check_accessible(first)

    saved(first, "Received", "Documents received")
    first.get_by_text("Attach a file").click()
    first.get_by_label("A file of up to").set_input_files(
        {"name": "é.html", "mimeType": "text/html", "buffer": SCRIPT.encode()}
    )
    saved(first, "Attach", "é.html")
    path, name = downloaded(first, "é.html")
    assert (path.read_text(), name) == (SCRIPT, "é.html")

    # Two people decide the same page at once, differently.
    second.goto(first.url)
    first.locator("#decide").get_by_label("Loss found").fill("1200.5")
    first.get_by_label("Confirmed").check()
    first.get_by_label("What you found").fill(f"No lease {SCRIPT}")
    saved(first, "Save outcome", "Loss found set to 1,200.50")
    decide(second, "cleared", "The lease is on paper")
    expect(second.get_by_role("status")).to_contain_text("A colleague also saved")
    expect(second.locator("#standing")).to_contain_text(f"No lease {SCRIPT}")
    expect(second.locator("h1")).to_contain_text("Disputed")

    chief.goto("/d/ledger/?view=disputed")
    chief.get_by_role("link", name="007").click()
    chief.locator("#settle").get_by_label("Confirmed").check()
    chief.get_by_label("Why that outcome stands").fill("The paper is forged")
    saved(chief, "Settle", "Settled as confirmed")
    chief.get_by_text("Loss and referral").first.click()
    chief.get_by_label("Loss recovered").fill("200")
    chief.get_by_label("Referred to").fill("the judge")
    saved(chief, "Save loss and referral", "Referred to the judge")
    assert "Draft" in words_of(downloaded(chief, "Report")[0])
    saved(chief, "Sign off as confirmed", "Signed off")
    report = words_of(downloaded(chief, "Report")[0])
    expected = ("Signed off by chief", "Confirmed by first", "The lease is on paper", "1,200.50", "2024-02-15", SCRIPT)
    assert [part for part in expected if part not in report] == [] and "Draft" not in report

    # The decided case has left the reviewer's list, and the next one there follows it.
    first.keyboard.press("n")
    expect(first.locator("h1")).to_contain_text(f"Person {FORMULA}, 2024")
    decide(first, "cleared", "Rent as agreed")

    # A judge refers someone who is in no queue.
    second.keyboard.press("/")
    second.keyboard.type("p39\n")
    second.locator("#unlisted").get_by_role("link").first.click()
    second.get_by_label("Why open it?").fill("Referred by the judge")
    saved(second, "Open the case", "Referred by the judge")
    second.get_by_role("link", name="Firm g1").click()
    expect(second.locator("tr", has_text="007")).to_contain_text("Confirmed")

    # Next month's run brings one more row of the cleared case.
    desk.run([*ROWS, (FORMULA, "2024-03-01", 5, "a late bill")])
    expect_soon(first, "#changes", "Rows added: 1")
    expect(first.locator("#changes")).to_contain_text("a late bill")
    expect(first.locator("h1")).to_contain_text("Reopened")
    first.get_by_role("link", name="As it was judged").click()
    expect(first.locator("main")).not_to_contain_text("a late bill")

    chief.goto("/d/ledger/")
    expect(chief.locator("tr", has_text="Reopened")).to_contain_text(FORMULA)
    with downloaded(chief, "Export")[0].open("rb") as file:
        cells = [cell for row in openpyxl.load_workbook(file).active.rows for cell in row]
    assert {cell.data_type for cell in cells if cell.value == FORMULA} == {"s"}
    chief.get_by_role("link", name="Management").click()
    expect(chief.locator("#losses")).to_contain_text("$1,200")
    expect(chief.locator("#rates tr", has_text="Queue")).to_contain_text("1 of 2")
    expect(chief.locator("#workload tr", has_text="first").locator("td")).to_have_text(
        ["first", "1", "1", "<1 day", "1"]
    )
    check_accessible(chief)
    chief.goto("/d/ledger/trail?who=first")
    for action in ("viewed a case", "exported a request letter", "downloaded an attachment"):
        expect(chief.locator("tr", has_text=action).first).to_be_visible()
    decided = "SELECT entity_id, label, decided_by, loss_found::DOUBLE, signed_off_by FROM decisions WHERE label = 1"
    assert query(desk.home.root, "ledger", decided) == [("007", 1, "first", 1200.5, "chief")]

    # A save that cannot reach the server leaves the text on the page.
    first.go_back()
    first.get_by_label("Comment", exact=True).fill("not lost")
    server.process.kill()
    first.keyboard.press("Control+Enter")
    expect(first.get_by_role("alert")).to_contain_text("did not answer")
    expect(first.get_by_label("Comment", exact=True)).to_have_value("not lost")
    assert not events(desk.home, text="not lost")


def test_a_supervisor_approves_a_model_and_reads_reasons_in_plain_words(demo, tmp_path, browser):
    home = Home(shutil.copytree(demo("medicare"), tmp_path / "home"))
    add_people(home, {"chief": {"medicare": "supervisor"}})
    with serving(home.root) as server:
        page = browser.new_page(base_url=server.address)
        page.goto("/d/medicare/next")
        page.get_by_label("Name").fill("chief")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        page.locator("#rows summary").click()
        expect(page.get_by_role("group", name="All source rows")).to_be_visible()
        claims = page.get_by_role("group", name="All source rows").locator("td:first-child").all_text_contents()
        decide(page, "confirmed", "Upcoded")
        report = words_of(downloaded(page, "Report")[0])
        assert len(claims) > 10 and all(claim in report for claim in claims)
        page.get_by_role("link", name="Management").click()
        expect(page.locator("#rates")).to_contain_text("…")
        page.get_by_role("button", name="Approve").click()
        expect(page.locator("#models .chip")).to_have_text("Approved")
    assert [each["by"] for each in Registry(home, "medicare").approvals()] == ["chief"]


def expect_soon(page, selector, text):
    for _ in range(120):
        if text in "".join(page.locator(selector).all_text_contents()):
            return
        page.wait_for_timeout(500)
        page.reload()
    pytest.fail(f"{selector} never said {text}")
