"""The pages in a real browser, opened from disk."""

import pytest
from playwright.sync_api import expect

from fraud_assets.domains import BUILT_IN
from fraud_assets_tests.browsing import check_accessible
from fraud_assets_tests.cases.desk import FORMULA, PEOPLE, SCRIPT

pytestmark = pytest.mark.slow

LABELLED = ["Fraud found against cases reviewed", "Confusion matrix", "Feature importance", "Rates by label"]
PICTURES = {"conservator": ["Time on record", "Count and dollars by group", "Q-Q plot of amounts"]}
DRAWINGS = {"conservator": "each month", "laundering": "Money flow"}


@pytest.fixture
def page(browser):
    """Fails its test on any console error, or any request but for a file that exists."""
    page, faults = browser.new_page(offline=True), []
    page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("requestfailed", lambda request: faults.append(request.url))
    page.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))
    yield page
    page.close()
    assert faults == []


def shown(page, lane="queue"):
    return page.locator(f"#{lane} tbody tr:not([hidden]) .id a").all_text_contents()


@pytest.mark.parametrize("domain", BUILT_IN)
def test_an_auditor_sorts_filters_and_reaches_a_case(page, demo, domain):
    page.goto((demo(domain) / "reports" / domain / "index.html").as_uri())
    expect(page.locator("#verdict")).to_contain_text("ranking")
    drawn = page.evaluate("[...document.images].filter(image => image.naturalWidth).map(image => image.alt)")
    assert {*PICTURES.get(domain, LABELLED), "Correlation map"} <= set(drawn)
    ids, lane = shown(page), max(("queue", "labelled"), key=lambda lane: len(shown(page, lane)))
    orders = []
    for _ in range(2):
        page.locator(f"#{lane} th button").nth(1).click()
        orders.append(shown(page, lane))
    assert orders[0] == orders[1][::-1] != orders[1]
    page.select_option("#status", "confirmed")
    assert shown(page) == []
    page.select_option("#status", "open")
    page.fill("#search", "no such words")
    assert shown(page) == []
    page.fill("#search", ids[0])
    page.locator("#queue").get_by_role("link", name=ids[0], exact=True).first.click()
    expect(page.locator("h1")).to_contain_text(ids[0])
    for heading in ("Why it is here", "Source row", "Innocent explanations", "Documents to request"):
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
    expect(page.get_by_role("img", name=DRAWINGS.get(domain, " of ")).first).to_be_visible()
    expect(page.locator("footer")).to_contain_text("Model version")


def test_years_statuses_and_numbers_sort_and_filter_rightly(page, desk):
    desk.decide_rows(("007", 2024, "confirmed", "receipts forged"), ("p12", 2024, "cleared", ""))
    page.goto((desk.report / "index.html").as_uri())
    page.select_option("#year", "2024")
    assert shown(page) == [*PEOPLE[1:5], "007", "p12"]
    page.get_by_role("button", name="Dollars involved").click()
    assert shown(page) == [*PEOPLE[:5], "p12"]
    for _ in range(2):
        page.get_by_role("button", name="Rank").click()
    assert shown(page) == ["p12", *PEOPLE[4::-1]]
    page.select_option("#status", "cleared")
    assert shown(page) == ["p12"]
    page.select_option("#status", "")
    page.fill("#search", "FORGED receipts")
    assert shown(page) == ["007"]
    expect(page.locator("#unjudged")).to_contain_text("p40")


def test_users_text_stays_text_on_pages(page, desk):
    desk.decide_rows((SCRIPT, 2023, "cleared", f"<img src=x> {FORMULA}"))
    page.goto((desk.report / "index.html").as_uri())
    assert page.locator("script").count() == 1
    page.get_by_role("link", name=SCRIPT).first.click()
    assert page.title() == f"Person {SCRIPT}, 2024"
    assert page.locator("script, img").count() == 0
    expect(page.locator("#rows table.rows")).to_contain_text(f"{SCRIPT} {FORMULA}")
    expect(page.locator(".note")).to_have_text(f"<img src=x> {FORMULA}")
    page.emulate_media(media="print")
    expect(page.locator("nav")).to_be_hidden()
    expect(page.get_by_text("Reviewer and date")).to_be_visible()


def test_the_pages_are_accessible_and_a_printout_holds_each_reasons_rows(page, desk):
    page.goto((desk.report / "index.html").as_uri())
    check_accessible(page)
    page.get_by_role("link", name="Firm g1").first.click()
    expect(page.locator("main")).to_contain_text("Has 20 wards")
    expect(page.locator("tr", has_text="In the random sample").first).not_to_contain_text("Rank")
    page.get_by_role("link", name="007").click()
    check_accessible(page)
    page.emulate_media(media="print")
    expect(page.locator(".reasons summary")).to_have_text("2 rows · subtotal 2,000.00")
    expect(page.locator(".reasons").get_by_text("2024-02-15")).to_be_visible()
