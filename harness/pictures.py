"""Takes the manual's pictures again, from the synthetic demo.

fraud-assets demo conservator medicare shop
python -m harness.pictures fraud-assets-demo
"""

import argparse
import io
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from datetime import date, timedelta
from pathlib import Path

import requests
from PIL import Image
from playwright.sync_api import sync_playwright

from harness.product import COMMAND, ROOT
from harness.workbench import PASSWORD, free_port, serving

IMAGES = ROOT / "docs" / "images"
WIDTH, HEIGHT = 1280, 800
SETTLE_MS = 30_000  # Dagster colours its assets some time after it draws them


def save(page, name, height=None):
    """With 256 colours, which makes the file much smaller."""
    for folder in (ROOT, tempfile.gettempdir()):
        for path in page.get_by_text(str(folder)).all():
            assert not (box := path.bounding_box()) or box["y"] > page.viewport_size["height"], f"{name} shows a path"
    page.mouse.move(0, 0)
    picture = Image.open(io.BytesIO(page.screenshot(animations="disabled"))).convert("RGB")
    picture = picture.crop((0, 0, picture.width, height or picture.height))
    picture = picture.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    picture.save(IMAGES / f"{name}.png", optimize=True)


def reports(page, home):
    page.goto((home / "reports" / "conservator" / "index.html").as_uri())
    save(page, "report")
    page.goto((home / "reports" / "shop" / "index.html").as_uri())
    save(page, "shop-report")
    page.locator("a[href^='cases/']").first.click()
    save(page, "shop-case")


def workbench(page, home):
    """Follows the auditor's tutorial."""
    with serving(home, is_new=True) as server:
        page.goto(server.welcome)
        page.get_by_label("Name").fill("auditor")
        page.get_by_label("New password").fill(PASSWORD)
        page.get_by_label("The same again").fill(PASSWORD)
        page.get_by_role("button", name="Save and continue").click()
        page.goto(f"{server.address}/d/conservator/")
        save(page, "queue", 640)
        page.get_by_role("link", name="Next case").click()
        page.get_by_text("Why it is here").wait_for()
        save(page, "workbench")
        page.get_by_text("Request documents").first.click()
        page.get_by_label("Documents, one a line").fill("Bank statements for the year")
        page.get_by_label("Wanted by").fill(str(date.today() + timedelta(14)))
        page.get_by_role("button", name="Save request").click()
        page.get_by_text("Awaited documents").wait_for()
        with page.expect_download():
            page.get_by_role("link", name="Request letter").click()
        page.get_by_label("Confirmed").check()
        page.get_by_label("What you found").fill("The bank's statements do not support these payments.")
        page.locator("#decide").get_by_label("Loss found").fill("3000")
        page.get_by_role("button", name="Save outcome").click()
        page.locator("#standing").wait_for()
        page.reload()
        page.evaluate("scrollTo(0, 0)")
        save(page, "decided")
        page.get_by_role("link", name="Leads").click()
        save(page, "leads", 520)


@contextmanager
def dagster_ui(home):
    port = free_port()
    with subprocess.Popen([*COMMAND, "ui", "--home", str(home), "--port", str(port)], cwd=ROOT) as process:
        try:
            while process.poll() is None:
                with suppress(requests.ConnectionError):
                    requests.get(f"http://127.0.0.1:{port}/server_info")
                    break
                time.sleep(1)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def assets(page, home):
    with dagster_ui(home) as address:
        page.goto(f"{address}/assets/medicare/provider_reach")
        page.get_by_text("Row count").wait_for()
        page.get_by_text("Hide navigation").click()
        page.wait_for_timeout(SETTLE_MS)
        save(page, "asset")
        page.set_viewport_size({"width": 1520, "height": 950})
        page.goto(f"{address}/assets/medicare/features?view=lineage&lineageScope=upstream&lineageDepth=3")
        page.get_by_text("provider_reach").first.wait_for()
        page.wait_for_timeout(SETTLE_MS)
        save(page, "lineage")


def main():
    parts = {part.__name__: part for part in (reports, workbench, assets)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path, help="where the demo has run; a copy of it is used")
    parser.add_argument("--only", choices=parts, action="append")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        home = shutil.copytree(arguments.home, Path(folder, "fraud-assets-demo"))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        page.set_default_timeout(120_000)
        for name in arguments.only or parts:
            parts[name](page, home)


if __name__ == "__main__":
    main()
