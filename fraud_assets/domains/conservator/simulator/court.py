"""An honest synthetic court in eleven tables, with the look-alikes that a real one has."""

from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl

from fraud_assets.domains.conservator.simulator import as_filed, honest
from fraud_assets.domains.conservator.simulator.honest import Lives

Court = dict[str, pl.DataFrame]  # by the table's usual name

LEDGER, PROCEEDS = "IncomeExpenseTransactions", 107
FIRST_NAMES = ["Alma", "Boyd", "Cora", "Dean", "Edna", "Floyd", "Gail", "Hugh", "Inez", "Joel", "Kay", "Lyle", "Nora"]
_STARTS = ["Alder", "Brack", "Cal", "Dun", "Eld", "Farn", "Gar", "Hol", "Ives", "Jor", "Kess", "Lom", "Mar", "Nor"]
SURNAMES = [start + end for start in _STARTS for end in ("by", "croft", "field", "holm", "mere", "stead", "worth")]
_TRADES = {185: "Care Home", 197: "Grocery", 196: "Diner", 240: "Pharmacy", 210: "Clinic", 239: "Apartments"}
_TRADES |= {191: "Law Office", 198: "Funeral Home", 202: "Repairs", 180: "Fuel", 232: "Power", 206: "Health Plan"}
_INVOICED, _REPAID = (191, 202, 209, 210, 221, 229), (187, 197, 203, 240)
_ALLOWS = {199: "gift", 202: "repair", 216: "purchase", 191: "legal costs"}
_ASSETS = {"House": (0.25, 210_000, 0.9), "Vehicle": (0.3, 9_000, 0.6), "Certificate of deposit": (0.15, 20_000, 1.0)}


def honest_court(seed: int, people: int, first_year: int, years: int) -> Court:
    rng = np.random.default_rng(seed)
    lives = honest.draw_people(rng, people, years)
    filed = as_filed(lives, honest.honest_rows(rng, lives), [None] * len(lives.person), first_year)
    span = date(first_year, 1, 1), date(first_year + years - 1, 12, 31)
    cases, conservators = _cases(rng, lives, first_year)
    ledger = filed.transactions.drop("CaseFileReportId").with_columns(pl.col("Amount").cast(pl.Float64))
    ledger = _with_payees(rng, ledger, cases, conservators)
    assets, proceeds = _assets(rng, cases, span)
    reports = _reports(rng, cases, span)
    ledger = in_reports(pl.concat([ledger, proceeds], how="diagonal_relaxed"), reports)
    rates = ledger.filter(TransactionCategoryId=honest.CARE).group_by("CaseFileId").first()
    rates = rates.select("CaseFileId", Facility="Payee", FacilityRate=pl.col("Amount").round())
    named = ledger["Payee"].drop_nulls().str.to_titlecase().unique().sort()
    addresses = pl.DataFrame({"Payee": named, "Address": _addresses(rng, len(named))})
    sale = pl.DataFrame([(PROCEEDS, "Sale Proceeds", 1)], filed.categories.schema, orient="row")
    return {
        LEDGER: ledger,
        "TransactionCategories": pl.concat([filed.categories, sale]),
        "Cases": cases.drop("until").join(rates, on="CaseFileId", how="left", maintain_order="left"),
        "Conservators": conservators,
        "Reports": reports,
        "AccountBalances": _balances(rng, ledger, reports),
        "Assets": assets,
        "IncomeSources": _income_sources(ledger),
        "FeeEntries": _fee_entries(rng, ledger, cases, conservators),
        "Orders": _orders(rng, ledger),
        "Payees": addresses,
    }


def in_reports(rows: pl.DataFrame, reports: pl.DataFrame) -> pl.DataFrame:
    """Gives each row its accounting, and drops those of one that was not filed."""
    periods = reports.select("CaseFileId", "CaseFileReportId", "PeriodEnd", "FiledOn").sort("PeriodEnd")
    return (
        rows.sort("TransactionDate", maintain_order=True)
        .join_asof(
            periods,
            left_on="TransactionDate",
            right_on="PeriodEnd",
            by="CaseFileId",
            strategy="forward",
            check_sortedness=False,
        )
        .drop_nulls("FiledOn")
        .drop("PeriodEnd", "FiledOn")
        .sort("CaseFileId", maintain_order=True)
    )


def net_by_report(ledger: pl.DataFrame) -> pl.DataFrame:
    cents = (pl.col("Amount") * 100).round().cast(pl.Int64) * (2 * pl.col("IsIncome").cast(pl.Int64) - 1)
    return ledger.group_by("CaseFileReportId").agg(net=cents.sum() / 100)


def _days(counts: np.ndarray) -> pl.Expr:
    return pl.duration(days=pl.lit(counts))


def _names(rng: np.random.Generator, size: int) -> list[str]:
    return [f"{a} {b}" for a, b in zip(rng.choice(FIRST_NAMES, size), rng.choice(SURNAMES, size), strict=True)]


def _addresses(rng: np.random.Generator, size: int) -> list[str]:
    return [f"{a} {b} St" for a, b in zip(rng.integers(100, 9999, size), rng.choice(SURNAMES, size), strict=True)]


def _cases(rng: np.random.Generator, lives: Lives, first_year: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    def on(day: np.ndarray) -> pl.Expr:
        return pl.date(pl.lit(first_year + lives.year), 1, 1) + _days(day)

    years = pl.select(
        CaseFileId=pl.Series((10_000 + lives.person).astype(str)),
        began=on(np.where(lives.first > 0, lives.first, -rng.integers(30, 3000, len(lives.first)))),
        until=on(lives.last),
        dies=pl.Series(lives.dies),
        moved=pl.when(pl.Series(lives.moved < honest.NEVER)).then(on(lives.moved)),
    )
    cases = years.group_by("CaseFileId", maintain_order=True).agg(
        AppointedOn=pl.col("began").first(),
        # A death in a year's first days leaves that year without rows.
        DateOfDeath=pl.col("until")
        .last()
        .filter(pl.col("dies").last() | (pl.col("until").last() < years["until"].max()))
        .first(),
        InCareSince=pl.col("moved").min(),
        until=pl.col("until").last(),
    )
    size, firms = cases.height, max(cases.height // 30, 1)
    pull = rng.lognormal(0, 0.5, firms)
    number = np.where(rng.random(size) < 0.4, rng.choice(firms, size, p=pull / pull.sum()), firms + np.arange(size))
    used = np.unique(number)
    names = _names(rng, len(used))
    conservators = pl.DataFrame(
        {
            "ConservatorId": [f"K{each:04}" for each in used],
            "Name": names,
            "BusinessName": [
                f"{SURNAMES[each % len(SURNAMES)]} Fiduciary {each + 1} LLC" if each < firms else None for each in used
            ],
            "Kind": np.where(used < firms, "professional", "family"),
            "Address": _addresses(rng, len(used)),
        }
    )
    ids = pl.Series([f"K{each:04}" for each in number])
    return cases.with_columns(WardName=pl.Series(_names(rng, size)), ConservatorId=ids), conservators


def _with_payees(
    rng: np.random.Generator, ledger: pl.DataFrame, cases: pl.DataFrame, conservators: pl.DataFrame
) -> pl.DataFrame:
    """Wards keep to a few vendors. Some family conservators are paid back, and some firms favour one care home."""
    category, case = pl.col("TransactionCategoryId"), pl.col("CaseFileId").cast(pl.Int64)
    luck = pl.Series(rng.random(ledger.height))
    firm = pl.col("ConservatorId").str.slice(1).cast(pl.Int64)
    choice = (
        pl.when((category == honest.CARE) & (firm % 4 == 0))
        .then(firm + 40)
        .otherwise((case * category // 7 + (luck < 0.2)) % 30)
    )
    vendor = (choice + category).mod(len(SURNAMES)).replace_strict(dict(enumerate(SURNAMES))) + " "
    vendor += category.replace_strict(_TRADES, default=pl.lit("Shop ") + (category - 170).cast(pl.String))
    is_repaid = (pl.col("Kind") == "family") & (case % 9 == 0) & category.is_in(_REPAID) & (luck < 0.3)
    payee = (
        pl.when(is_repaid).then("Name")
        .when(category == honest.FEE).then(pl.coalesce("BusinessName", "Name"))
        .when(category == honest.PERSONAL).then(pl.when(luck < 0.6).then(pl.lit("Cash")).otherwise("WardName"))
        .when(category == 199).then(pl.lit("Nora ") + pl.col("WardName").str.split(" ").list.last())
        .when(category.is_in([honest.TRANSFER_TO, honest.TRANSFER_FROM])).then(pl.lit("Own account"))
        .when(pl.col("IsIncome") == 1).then(category.replace_strict(honest.INCOME_NAMES, default=None) + " Office")
        .otherwise(vendor)
    )  # fmt: skip
    spelling = pl.Series(rng.random(ledger.height))
    payee = pl.when(spelling < 0.1).then(payee.str.to_uppercase()).when(spelling < 0.97).then(payee)
    invoice = pl.when(category.is_in(_INVOICED)).then(
        pl.Series(rng.integers(1000, 999_999, ledger.height)).cast(pl.String)
    )
    known = cases.select("CaseFileId", "WardName", "ConservatorId").join(conservators, on="ConservatorId")
    rows = ledger.join(known, on="CaseFileId", maintain_order="left")
    return rows.with_columns(Payee=payee, InvoiceNumber=invoice).select(*ledger.columns, "Payee", "InvoiceNumber")


def _assets(
    rng: np.random.Generator, cases: pl.DataFrame, span: tuple[date, date]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    rows: list[dict[str, Any]] = []
    for case, began, until in cases.select("CaseFileId", "AppointedOn", "until").rows():
        for kind, (chance, worth, least) in _ASSETS.items():
            if rng.random() < chance:
                value, first = round(worth * rng.lognormal(0, 0.4), -2), max(began, span[0])
                rows.append({"AssetId": f"{case}-{kind[0]}", "CaseFileId": case, "Kind": kind, "InventoryValue": value})
                if rng.random() < 0.2:
                    day = first + (until - first) * rng.random()
                    price = float(round(value * rng.uniform(least, 1)))
                    rows[-1] |= {"DisposedOn": day, "How": "sold", "Price": price, "Buyer": _names(rng, 1)[0]}
    texts = dict.fromkeys(["AssetId", "CaseFileId", "Kind", "How", "Buyer"], pl.String())
    assets = pl.DataFrame(
        rows, texts | {"InventoryValue": pl.Float64(), "DisposedOn": pl.Date(), "Price": pl.Float64()}
    )
    proceeds = assets.drop_nulls("Price").select(
        "CaseFileId",
        TransactionDate="DisposedOn",
        Amount=(pl.col("Price") * pl.when(Kind="House").then(0.93).otherwise(1)).round(2),
        TransactionCategoryId=PROCEEDS,
        IsIncome=1,
        IsExpense=0,
        CourtOrderTransaction=0,
        Payee="Buyer",
    )
    return assets, proceeds


def _reports(rng: np.random.Generator, cases: pl.DataFrame, span: tuple[date, date]) -> pl.DataFrame:
    """From anniversary to anniversary, cut at the extract's ends. One in seven is late, and a few are not in yet."""
    rows: list[tuple] = []
    for case, conservator, began, died in cases.select(
        "CaseFileId", "ConservatorId", "AppointedOn", "DateOfDeath"
    ).rows():
        start, last = max(began, span[0]), min(died + timedelta(70), span[1]) if died else span[1]
        days = [date(year, began.month, min(began.day, 28)) - timedelta(1) for year in range(start.year, last.year + 1)]
        for end in [*(day for day in days if start < day < last), last]:
            due = end + timedelta(60)
            filed = due + timedelta(int(rng.integers(1, 150) if rng.random() < 0.14 else -rng.integers(45)))
            kind = "final" if died and end == last else "annual"
            is_in = end < span[1] or rng.random() > 0.03
            rows.append((str(500_000 + len(rows)), case, conservator, kind, start, end, due, filed if is_in else None))
            start = end + timedelta(1)
    names = ["CaseFileReportId", "CaseFileId", "ConservatorId", "Kind", "PeriodStart", "PeriodEnd", "DueOn", "FiledOn"]
    return pl.DataFrame(rows, names, orient="row")


def _balances(rng: np.random.Generator, ledger: pl.DataFrame, reports: pl.DataFrame) -> pl.DataFrame:
    """A few openings are miscopied, and uncleared checks leave more at the bank."""
    rows = reports.drop_nulls("FiledOn").join(
        net_by_report(ledger), on="CaseFileReportId", how="left", maintain_order="left"
    )
    size, net = rows.height, pl.col("net").fill_null(0)
    slip = pl.Series(
        rng.choice([-1, 1], size) * rng.choice([9, 18, 27, 90, 270, 900], size) * (rng.random(size) < 0.02)
    )
    uncleared = pl.Series(rng.lognormal(5, 1, size) * (rng.random(size) < 0.15))
    return (
        rows.with_columns(slip=slip)
        .with_columns(so_far=(net + pl.col("slip")).cum_sum().over("CaseFileId"))
        .with_columns(Closing=pl.col("so_far") + 20_000 - pl.col("so_far").min().over("CaseFileId").clip(upper_bound=0))
        .select(
            "CaseFileReportId",
            "CaseFileId",
            AccountId=pl.col("CaseFileId") + "C",
            Opening=(pl.col("Closing") - net).round(2),
            Closing=pl.col("Closing").round(2),
            StatementClosing=pl.when(pl.Series(rng.random(size) < 0.85)).then((pl.col("Closing") + uncleared).round(2)),
        )
    )


def _income_sources(ledger: pl.DataFrame) -> pl.DataFrame:
    category = pl.col("TransactionCategoryId")
    return (
        ledger.filter(category <= honest.VETERANS)
        .group_by("CaseFileId", Kind=category.replace_strict(honest.INCOME_NAMES), maintain_order=True)
        .agg(MonthlyAmount=pl.col("Amount").first())
        .with_columns(Payer=pl.col("Kind") + " Office", PaidTo=pl.lit("conservator"))
    )


def _fee_entries(
    rng: np.random.Generator, ledger: pl.DataFrame, cases: pl.DataFrame, conservators: pl.DataFrame
) -> pl.DataFrame:
    """Each fee of a firm is its hours of the month before. One firm in three enters them all on the 28th."""
    firms = conservators.filter(Kind="professional").select("ConservatorId")
    fees = ledger.filter(TransactionCategoryId=honest.FEE).join(cases.join(firms, on="ConservatorId"), on="CaseFileId")
    fees = fees.sort("CaseFileId", "TransactionDate", "Amount").with_columns(parts=(pl.col("Amount") / 150).ceil())
    fees = fees.with_columns(part=pl.int_ranges(pl.col("parts").cast(pl.Int64))).explode("part")
    day = pl.col("TransactionDate") - _days(rng.integers(30, size=fees.height))
    is_batched = pl.col("ConservatorId").str.slice(1).cast(pl.Int64) % 3 == 0
    return fees.select(
        "ConservatorId",
        "CaseFileId",
        WorkedOn=pl.when(is_batched).then(day.dt.replace(day=28)).otherwise(day),
        Hours=(pl.col("Amount") / pl.col("parts") / 75).round(2),
        Rate=75.0,
        Task=pl.Series(rng.choice(["Visit", "Bills", "Phone call"], fees.height), dtype=pl.String),
    )


def _orders(rng: np.random.Generator, ledger: pl.DataFrame) -> pl.DataFrame:
    """One in twenty is missing from the docket."""
    ordered = ledger.filter(CourtOrderTransaction=1)
    return ordered.select(
        "CaseFileId",
        OrderedOn=pl.col("TransactionDate") - _days(rng.integers(3, 60, ordered.height)),
        Allows=pl.col("TransactionCategoryId").replace_strict(_ALLOWS, default="expense"),
        ApprovedAmount=pl.col("Amount").ceil(),
    ).filter(rng.random(ordered.height) > 0.05)
