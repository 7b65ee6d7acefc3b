"""Runs the demo, the UI and the workbench as a newcomer would, on any system, in a folder outside the checkout."""

import argparse
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from html import unescape
from pathlib import Path

import duckdb
import requests

from fraud_assets.core.processes import end
from harness.product import COMMAND
from harness.workbench import PASSWORD, Visitor, free_port

_RUNS_AND_JOBS = """{ runsOrError { ... on Runs { results { jobName status } } }
                      repositoriesOrError { ... on RepositoryConnection { nodes { jobs { name } } } } }"""


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def _serving(command, **options):
    port = free_port()
    with subprocess.Popen([*command, "--port", str(port)], stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            wait_for(lambda: is_listening(port) or process.poll() is not None, 900)
            assert process.poll() is None, f"{command[-1]} stopped by itself"
            yield process, f"http://127.0.0.1:{port}"
        finally:
            end([process.pid])


def check_demo(command, domains, **options):
    """Gives the domains that were published."""
    subprocess.run([*command, "demo", *domains], check=True, **options)
    home = options["cwd"] / "fraud-assets-demo"
    published = sorted(path.stem for path in home.glob("warehouse/*.duckdb"))
    assert published and set(published) >= set(domains)
    for domain in published:
        with duckdb.connect(home / "warehouse" / f"{domain}.duckdb", read_only=True) as warehouse:
            assert len(warehouse.table("features")), domain
        assert all((home / "reports" / domain / name).exists() for name in ("index.html", "queue.xlsx")), domain
    return published


def check_ui(command, domains, **options):
    with _serving([*command, "ui"], **options) as (_, address), requests.Session() as browser:
        browser.trust_env = False
        assert browser.get(address).ok
        answer = browser.post(f"{address}/graphql", json={"query": _RUNS_AND_JOBS}).json()["data"]
    assert {run["jobName"] for run in answer["runsOrError"]["results"] if run["status"] == "SUCCESS"} >= set(domains)
    assert {job["name"] for job in answer["repositoriesOrError"]["nodes"][0]["jobs"]} >= set(domains)


def check_workbench(command, domains, **options):
    """Makes the first account, and decides the first case of each queue. Gives how many it decided."""
    decided = 0
    with _serving([*command, "serve"], **options) as (process, address), Visitor(address) as visitor:
        welcome = next(line.strip() for line in process.stdout if "/welcome/" in line)
        visitor.get(welcome)
        assert visitor.send_form(welcome, name="ada", password=PASSWORD, repeated=PASSWORD).status_code == 302
        assert visitor.get("/static/workbench.js").ok
        for domain in domains:
            queue = visitor.get(f"/d/{domain}/")
            assert queue.ok, domain
            if link := re.search(r'href="([^"]*/case\?[^"]*)"', queue.text):
                case = unescape(link[1])
                assert visitor.open_case(case)("decide", outcome="cleared", note="Café checked").status_code < 400
                assert "Café checked" in visitor.get(case).text
                decided += 1
    assert decided
    return decided


def smoke(command, domains=(), environment=None):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        options = {"cwd": Path(folder), "env": environment}
        published = check_demo(command, domains, **options)
        print(f"passed: the demo published {', '.join(published)}", flush=True)
        check_ui(command, published, **options)
        print("passed: the UI shows their jobs and runs", flush=True)
        decided = check_workbench(command, published, **options)
        print(f"passed: the workbench made an account, and saved an outcome in {decided} of them", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("domains", nargs="*", metavar="DOMAIN", help="default: all")
    print(f"Python {sys.version} on {sys.platform}", flush=True)
    smoke(COMMAND, parser.parse_args().domains)
