"""How quickly the workbench answers an office, beside a static file from the same server at the same time.

The table is a synthetic own table, run through the product. Each of its rows is made a case with ten events.
"""

import argparse
import random
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from fraud_assets.cases.case import load_cases
from fraud_assets.cases.db.connection import open_cases
from fraud_assets.cases.db.history import batches, summarise
from fraud_assets.cases.db.models import Case, Event, Snapshot
from fraud_assets.cases.db.refresh import describe
from fraud_assets.cases.results import open_results
from fraud_assets.core.home import Home
from harness.product import build, engine_for
from harness.workbench import Visitor, add_people, serving

DOMAIN, PEOPLE, OPEN_SHARE = "orders", [f"r{number}" for number in range(20)], 0.1
_SETTINGS = f'[custom.{DOMAIN}]\nid = "order"\ntime = "placed"\nentities = ["customer"]\n'
_LISTS = ("", "?view=mine", "?view=unassigned", "?view=overdue", "?view=decided&page=40", "?sort=-amount")


def publish(root: Path, cases: int) -> None:
    rng, numbers = np.random.default_rng(1), pl.int_range(cases, eager=True)
    (root / "data" / DOMAIN).mkdir(parents=True)
    (root / "data" / "fraud-assets.toml").write_text(_SETTINGS)
    pl.DataFrame(
        {
            "order": "o" + numbers.cast(pl.String),
            "placed": pl.from_epoch(1_700_000_000 + numbers * 300),
            "customer": [f"c{number}" for number in rng.integers(cases // 20, size=cases)],
            "amount": rng.lognormal(4, 1, cases).round(2),
            "items": rng.poisson(2, cases) + 1,
        }
    ).write_csv(root / "data" / DOMAIN / "orders.csv")
    build(engine_for(DOMAIN, root / "data", root))


def _history(row: Case, rng: random.Random, snapshot: Snapshot) -> list[Event]:
    author, day = rng.choice(PEOPLE), f"{row.opened_at + timedelta(60):%Y-%m-%d}"
    steps = [("assignee", author), ("due", day), *[("comment", "")] * 6, ("loss_found", "100.00")]
    steps.append(("comment", "") if rng.random() < OPEN_SHARE else ("outcome", rng.choice(("confirmed", "cleared"))))
    return [
        Event(
            case=row,
            number=number,
            seen=number - 1,
            at=row.opened_at + timedelta(number),
            author=author,
            channel="workbench",
            kind=kind,
            value=value,
            text="Rang the customer, who will send the receipts next week." * (kind in ("comment", "outcome")),
            evidence=row.evidence,
            snapshot=snapshot if kind == "outcome" else None,
        )
        for number, (kind, value) in enumerate(steps, start=1)
    ]


def store_work(home: Home, cases: int) -> None:
    """In bulk, since a million saves would take an hour."""
    rng = random.Random(1)
    add_people(home, {name: {DOMAIN: "supervisor" if name in PEOPLE[:2] else "reviewer"} for name in PEOPLE})
    with open_results(home, DOMAIN) as results, open_cases(home):
        for numbers in batches(range(cases), 2_000):
            live = load_cases(results, {(f"o{number}", None): "queue" for number in numbers}, {}).values()
            rows = [Case(domain=DOMAIN, entity_id=case.entity_id, lane="queue") for case in live]
            for row, case in zip(rows, live, strict=True):
                row.opened_at -= timedelta(rng.randrange(10, 700))
                describe(row, case, results)
            Case.objects.bulk_create(rows)
            snapshots = [Snapshot(rank=case.rank, reasons=case.reasons, signals=case.signals) for case in live]
            histories = [
                _history(row, rng, snapshot)
                for row, snapshot in zip(rows, Snapshot.objects.bulk_create(snapshots), strict=True)
            ]
            Event.objects.bulk_create(event for history in histories for event in history)
            for row, history in zip(rows, histories, strict=True):
                summarise(row, history)
            fields = [field.name for field in Case._meta.concrete_fields if not field.primary_key]
            Case.objects.bulk_create(rows, update_conflicts=True, unique_fields=["id"], update_fields=fields)


def work(visitor: Visitor, name: str, arguments: argparse.Namespace) -> list[tuple[str, float]]:
    """Goes from a list to two cases, and saves each. Now and then a search, and for a supervisor the figures."""
    rng, times, end = random.Random(name), [], time.monotonic() + arguments.seconds

    def timed(kind, act):
        time.sleep(rng.uniform(0, 2 * arguments.pause))
        started = time.perf_counter()
        result = act()
        times.append((kind, time.perf_counter() - started))
        return result

    def get(kind, page):
        timed(kind, lambda: visitor.get(page if page.startswith("/") else f"/d/{DOMAIN}/{page}")).raise_for_status()

    def save_and_show(save, action):
        response = save(action, outcome="cleared", note=f"Looked at it, {rng.random()}")
        visitor.get(response.headers["Location"]).raise_for_status()

    while time.monotonic() < end:
        get("list", rng.choice(_LISTS))
        for action in ("comment", "decide"):
            case = f"id=o{rng.randrange(arguments.cases)}"
            save = timed("case", lambda case=case: visitor.open_case(f"/d/{DOMAIN}/case?{case}"))
            timed("save, and the case again", lambda save=save, action=action: save_and_show(save, action))
        get("next case", f"next?{case}")
        if rng.random() < 0.5:
            get("search", f"?q=c{rng.randrange(arguments.cases // 20)}")
        if name in PEOPLE[:2]:
            get("management", "management")
        get("static file", "/static/workbench.css")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--people", type=int, default=len(PEOPLE), choices=range(1, len(PEOPLE) + 1), metavar="N")
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--pause", type=float, default=2, help="mean seconds between one person's pages")
    parser.add_argument("--home", type=Path, help="is kept, and used again if it exists")
    arguments, names = parser.parse_args(), PEOPLE
    with tempfile.TemporaryDirectory() as scratch:
        home = Home((arguments.home or Path(scratch)).resolve())
        if not home.published_domains():
            publish(home.root, arguments.cases)
            store_work(home, arguments.cases)
        with open_cases(home):
            print(f"{Case.objects.count():,} cases, {Event.objects.count():,} events, {arguments.people} people")
        with serving(home.root) as server, ThreadPoolExecutor(arguments.people) as pool:
            visitors, process = (
                [Visitor(server.address, name) for name in names[: arguments.people]],
                psutil.Process(server.process.pid),
            )
            before, times = sum(process.cpu_times()[:2]), defaultdict(list)
            for own in pool.map(lambda visitor, name: work(visitor, name, arguments), visitors, names):
                for kind, seconds in own:
                    times[kind].append(1_000 * seconds)
            cpu, memory = sum(process.cpu_times()[:2]) - before, process.memory_info().rss
    times["all pages"] = [each for kind, own in times.items() if kind != "static file" for each in own]
    print(f"{'':<26}{'count':>7}{'median ms':>11}{'95% ms':>9}{'under 300 ms':>14}")
    for kind, own in times.items():
        median, most = np.quantile(own, [0.5, 0.95])
        print(f"{kind:<26}{len(own):>7,}{median:>11.0f}{most:>9.0f}{np.mean(np.array(own) < 300):>14.1%}")
    print(f"The server took {1_000 * cpu / len(times['all pages']):.0f} ms of CPU a page, and {memory / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
