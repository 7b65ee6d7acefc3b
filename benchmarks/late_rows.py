"""How often an honest delivery with late rows stops the run, and what becomes of one that also holds a correction.

Public and simulated files are cut into deliveries. Some rows, drawn at random, come one or two deliveries late.
Each delivery is tried as it is, and with one more row: an earlier one with another amount or date.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.conservator_cards import PUBLIC
from fraud_assets.core.home import Home
from fraud_assets.core.settings import DomainOptions
from fraud_assets.domains.conservator.simulator import simulate
from fraud_assets.domains.conservator.sources import CATEGORIES, TRANSACTIONS
from fraud_assets.domains.laundering.sources import TRANSFERS
from fraud_assets.ingest.columns import Source
from fraud_assets.ingest.deliveries import DeliveryStore, Record
from fraud_assets.ingest.extract import Extract, read_file
from fraud_assets.ingest.intake import Arrival, Intake

LEDGER = ["CaseFileId", "TransactionDate", "Amount", "Category", "Payee"]


def ledgers(public: Path, seed: int) -> dict[str, pl.DataFrame]:
    cards = pl.read_csv(public / "ledgers" / "birmingham_purchase_cards.csv.gz", new_columns=LEDGER)
    cards = cards.filter(pl.col("TransactionDate") >= "2015")
    bank = pl.read_csv(public / "ledgers" / "berka_first_15_months.asc.gz", separator=";", infer_schema=False)
    kind = pl.concat_str("type", "operation", "k_symbol", separator=" ", ignore_nulls=True)
    bank = bank.select("account_id", pl.col("date").str.to_date("%y%m%d"), "amount", kind, "account")
    return {
        "Birmingham": cards,
        "Birmingham, no payee": cards.drop("Payee"),
        "Berka": bank.rename(dict(zip(bank.columns, LEDGER, strict=True))),
        "court (synthetic)": pl.read_csv(public / "court" / "IncomeExpenseTransactions.csv.gz", infer_schema=False),
        "ledger (synthetic)": simulate(seed, 300).transactions,
    }


def read(path: Path, source: Source) -> Extract:
    (extract,) = read_file(path, path.name, (source,), DomainOptions())
    return replace(extract, rejected=extract.rejected.clear())


def cut(rows: pl.DataFrame, time: str, every: str, late: float, rng: np.random.Generator) -> list[pl.DataFrame]:
    due = rows[time].dt.truncate(every).rank("dense").to_numpy()
    due = due + (rng.random(len(due)) < late) * rng.integers(1, 3, len(due))
    return rows.with_columns(due=due).sort("due", maintain_order=True).partition_by("due", include_key=False)


def corrected(rows: pl.DataFrame, time: str, rng: np.random.Generator) -> pl.DataFrame:
    row = rows.slice(rng.integers(rows.height), 1)
    if rng.random() < 0.5:
        return row.with_columns(pl.col(pl.Decimal) + int(rng.integers(1, 100))).cast(rows.schema)
    return row.with_columns(pl.col(time) + timedelta(int(rng.integers(1, 11) * rng.choice([-1, 1]))))


def outcomes(
    source: Source, whole: Extract, parts: list[pl.DataFrame], time: str, seed: int, overwrite: bool
) -> Iterator[str]:
    def deliver(number: int, rows: pl.DataFrame, **rules: str) -> tuple[Record, str]:
        name, version = "ledger.csv" if overwrite else f"{number}.csv", str(number)
        rows = rows.with_columns(source=pl.lit(name), line=pl.int_range(2, pl.len() + 2))
        before = replace(record, folder=record.folder | {name: version})
        intake = Intake(store, before, (source, CATEGORIES), DomainOptions(deliveries=rules), 1990)
        intake.receive([Arrival(name, version, [replace(whole, name=name, rows=rows)])], number + 1, "")
        is_named = "doubtful" in intake.record.deliveries[-1].parts
        return intake.record, "stops" if intake.record.faults else "finding" if is_named else "passes"

    record, rng = Record(), np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as folder:
        store = DeliveryStore(Home(Path(folder)), "benchmark")
        with store.lock():
            for number, rows in enumerate(parts):
                after, outcome = deliver(number, rows)
                if number:
                    yield f"honest {outcome}"
                    row = corrected(parts[number - 1], time, rng)
                    yield f"corrected {deliver(number, pl.concat([rows, row]))[1]}"
                record = deliver(number, rows, **{source.name: "add"})[0] if after.faults else after


def show(title: str, counts: Counter[str]) -> None:
    kinds = [f"{file} {outcome}" for file in ("honest", "corrected") for outcome in ("stops", "finding")]
    print(f"{title:<48}{counts.total() // 2:>5}", *(f"{counts[kind]:>4} {kind}" for kind in kinds), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--late", type=float, default=0.03, help="the share of rows that come late")
    parser.add_argument("--deliveries", type=int, default=13, help="of each office")
    parser.add_argument("--offices", type=int, default=4, help="of 10 people each, cut from each ledger")
    parser.add_argument("--overwrite", action="store_true", help="each delivery has the same name")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    rng, day, total = np.random.default_rng(given.seed), "TransactionDate", Counter[str]()

    def tried(source: Source, whole: Extract, rows: pl.DataFrame, time: str, every: str) -> Counter[str]:
        parts = cut(rows, time, every, given.late, rng)[: given.deliveries]
        counts = Counter(outcomes(source, whole, parts, time, int(rng.integers(2**32)), given.overwrite))
        total.update(counts)
        return counts

    for name, written in ledgers(PUBLIC, given.seed).items():
        with tempfile.TemporaryDirectory() as folder:
            written.write_csv(path := Path(folder, "ledger.csv"))
            whole = read(path, TRANSACTIONS)
        rows = whole.rows.filter(pl.col(day).dt.year().is_between(1990, 2025))
        people = rng.permutation(rows["CaseFileId"].unique().sort().to_list())[: 10 * given.offices].reshape(-1, 10)
        small = [rows.filter(pl.col("CaseFileId").is_in(each.tolist())) for each in people]
        for every, pace in (("1mo", "monthly"), ("1d", "daily")):
            for size, offices in (("all people", [rows]), ("10 people", small)):
                counts = [tried(TRANSACTIONS, whole, office, day, every) for office in offices]
                show(f"{name}, {pace}, {size}", sum(counts, Counter()))
    whole = read(PUBLIC / "laundering" / "HI-Small_Trans.csv", TRANSFERS)
    # The public sample covers half an hour.
    show("IBM's transfers (synthetic), by the minute", tried(TRANSFERS, whole, whole.rows, "Timestamp", "1m"))
    show("all", total)


if __name__ == "__main__":
    main()
