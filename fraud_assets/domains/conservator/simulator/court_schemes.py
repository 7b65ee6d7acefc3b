"""Schemes for any court in the usual eleven tables. The thief keeps the books adding up, unless that is the scheme."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl

from fraud_assets.domains.conservator.simulator.court import FIRST_NAMES, LEDGER, SURNAMES, Court, net_by_report

_EVERYDAY = (187, 196, 197, 202, 203, 213, 214, 221, 229)
_TRADES = ("Home Services", "Consulting", "Senior Support", "Enterprises")


@dataclass
class Edits:
    """The court as the schemes leave it."""

    court: Court
    rng: np.random.Generator
    added: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    removed: list[int] = field(default_factory=list)  # rows of the ledger

    def add(self, table: str, **row: Any) -> None:
        self.added.setdefault(table, []).append(row)

    def change(self, table: str, where: pl.Expr, **values: Any) -> None:
        new = {name: value if isinstance(value, pl.Expr) else pl.lit(value) for name, value in values.items()}
        self.court[table] = self.court[table].with_columns(
            pl.when(where).then(value).otherwise(name).alias(name) for name, value in new.items()
        )

    def vendor(self) -> str:
        return f"{self.rng.choice(SURNAMES)} {self.rng.choice(_TRADES)} LLC"


@dataclass(frozen=True)
class Victim:
    """One accounting, with its case and conservator."""

    edits: Edits
    about: dict[str, Any]
    rows: pl.DataFrame
    dollars: float  # 8 to 30% of its income

    @property
    def rng(self) -> np.random.Generator:
        return self.edits.rng

    @property
    def is_case(self) -> pl.Expr:
        return pl.col("CaseFileId") == self.about["CaseFileId"]

    @property
    def is_report(self) -> pl.Expr:
        return pl.col("CaseFileReportId") == self.about["CaseFileReportId"]

    def day(self) -> date:
        return self.about["PeriodStart"] + (self.about["PeriodEnd"] - self.about["PeriodStart"]) * self.rng.random()

    def of(self, *categories: int) -> pl.DataFrame:
        return self.rows.filter(pl.col("TransactionCategoryId").is_in(categories))

    def pay(
        self, times: int, categories: tuple[int, ...], payee: str | None = None, part: float = 1, **more: Any
    ) -> bool:
        """Without a payee, each payment names one whom the court's wards really pay."""
        for share in self.rng.dirichlet(np.full(times, 6)):
            category = int(self.rng.choice(categories))
            usual = self.rows.filter(TransactionCategoryId=category)["Payee"]
            usual = (
                usual
                if len(usual)
                else self.edits.court[LEDGER].head(20_000).filter(TransactionCategoryId=category)["Payee"]
            )
            row = {"TransactionDate": self.day(), "Amount": round(part * share * self.dollars, 2)}
            row |= {"TransactionCategoryId": category, "Payee": payee or usual.first()}
            self.file(**row | more)
        return True

    def file(self, **row: Any) -> None:
        ids = {name: self.about[name] for name in ("CaseFileId", "CaseFileReportId")}
        self.edits.add(LEDGER, **ids | {"IsIncome": 0, "IsExpense": 1, "CourtOrderTransaction": 0} | row)

    def times(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high + 1))


def _opening_balance(victim: Victim) -> bool:
    victim.edits.change("AccountBalances", victim.is_report & pl.col("is_first"), skimmed=round(victim.dollars))
    return True


def _bank_balance(victim: Victim) -> bool:
    short = pl.col("Closing") - round(victim.dollars, 2)
    victim.edits.change("AccountBalances", victim.is_report & pl.col("is_first"), StatementClosing=short)
    return True


def _diverted_income(victim: Victim) -> bool:
    victim.edits.removed += victim.of(102)["row"].to_list()
    return victim.of(102).height > 0


def _after_death(victim: Victim) -> bool:
    """The ledger runs on for months."""
    if victim.about["is_latest"] and not victim.about["DateOfDeath"]:
        victim.edits.change(
            "Cases", victim.is_case, DateOfDeath=victim.about["PeriodEnd"] - timedelta(victim.times(70, 170))
        )
    return victim.about["is_latest"] and not victim.about["DateOfDeath"]


def _dispose(victim: Victim, kinds: list[str], part: float, is_deposited: bool) -> bool:
    held = victim.edits.court["Assets"].filter(
        victim.is_case, pl.col("Kind").is_in(kinds), pl.col("DisposedOn").is_null()
    )
    if held.is_empty():
        return False
    day, price = victim.day(), float(round(held["InventoryValue"][0] * part))
    buyer = f"{victim.rng.choice(FIRST_NAMES)} {victim.rng.choice(SURNAMES)}" if price else None
    sale = {"DisposedOn": day, "How": "sold" if price else "junked or given", "Price": price, "Buyer": buyer}
    victim.edits.change("Assets", pl.col("AssetId") == held["AssetId"][0], **sale)
    if is_deposited:
        victim.file(TransactionDate=day, Amount=0.93 * price, TransactionCategoryId=107, IsIncome=1, IsExpense=0)
        victim.edits.add("Orders", CaseFileId=victim.about["CaseFileId"], OrderedOn=day, Allows="sale of real estate")
    return True


def _accountings_stop(victim: Victim) -> bool:
    """Only where that leaves no later year to flag."""
    if victim.about["is_last_year"] and not victim.about["is_latest"] and not victim.about["DateOfDeath"]:
        victim.edits.change(
            "Reports", victim.is_case & (pl.col("PeriodEnd") >= victim.about["PeriodEnd"]), FiledOn=None
        )
        return True
    return False


def _raise(victim: Victim, category: int, factor: float) -> bool:
    if victim.of(category).height < 4:
        return False
    where = victim.is_report & (pl.col("TransactionCategoryId") == category)
    victim.edits.change(LEDGER, where, Amount=(pl.col("Amount") * factor).round(2))
    return True


def _shell_at_home(victim: Victim) -> bool:
    vendor = victim.edits.vendor()
    victim.edits.add("Payees", Payee=vendor, Address=victim.about["Address"].upper().replace(" ST", " Street"))
    return victim.pay(victim.times(3, 12), (202, 221), vendor)


def _double_billing(victim: Victim) -> bool:
    bills = victim.of(185, 239, 210, 221, 206).sample(fraction=1, shuffle=True, seed=victim.times(0, 999))
    twins = bills.filter(pl.col("Amount").cum_sum() - pl.col("Amount") / 2 < victim.dollars)
    if twins["Amount"].sum() < victim.dollars / 2:
        return False
    for row in twins.drop("row").to_dicts():
        later = min(row["TransactionDate"] + timedelta(victim.times(0, 6)), victim.about["PeriodEnd"])
        victim.file(**row | {"TransactionDate": later})
    return True


def _sole_vendor(wards: list[Victim]) -> list[Victim]:
    vendor = wards[0].edits.vendor()
    return [ward for ward in wards[:5] if ward.pay(ward.times(3, 10), (221,), vendor, 0.5)]


def _shared_invoice(wards: list[Victim]) -> list[Victim]:
    first = wards[0]
    bill: dict[str, Any] = {
        "InvoiceNumber": str(first.times(10_000, 99_999)),
        "Amount": round(first.rng.uniform(500, 2500), 2),
    }
    payee = first.edits.court[LEDGER].filter(TransactionCategoryId=202)["Payee"].drop_nulls().first()
    return [ward for ward in wards[:4] if ward.pay(1, (202,), str(payee), **bill)]


def _thin_skim(wards: list[Victim]) -> list[Victim]:
    """About 4% of each ward's income."""
    return [ward for ward in wards if ward.pay(ward.times(6, 14), (213, 214), part=0.22)]


def _padded_hours(wards: list[Victim]) -> list[Victim]:
    first = wards[0]
    for day in [first.day() for _ in range(8)]:
        present = [ward for ward in wards[:6] if ward.about["PeriodStart"] <= day <= ward.about["PeriodEnd"]]
        for ward in present:
            ids = {name: ward.about[name] for name in ("ConservatorId", "CaseFileId")}
            hours = round(first.rng.uniform(5, 8), 1)
            ward.edits.add("FeeEntries", **ids, WorkedOn=day, Hours=hours, Rate=75.0, Task="Visit")
            ward.file(
                TransactionDate=day, Amount=75 * hours, TransactionCategoryId=193, Payee=ward.about["BusinessName"]
            )
    return wards[:6]


def _kin(victim: Victim) -> str:
    return f"{victim.rng.choice(FIRST_NAMES)} {victim.about['Name'].split()[-1]}"


# By family.
OF_A_WARD: dict[str, dict[str, Callable[[Victim], bool]]] = {
    "facts": {
        "opening balance": lambda v: v.about["has_earlier"] and _opening_balance(v),
        "bank holds less": _bank_balance,
        "income diverted": _diverted_income,
        "ledger after death": _after_death,
        "house sold cheaply": lambda v: _dispose(v, ["House"], v.rng.uniform(0.35, 0.7), True),
        "asset gone": lambda v: _dispose(v, ["Vehicle", "Certificate of deposit"], v.times(0, 1), False),
        "accountings stop": _accountings_stop,
        "care overpaid": lambda v: _raise(v, 185, v.rng.uniform(1.2, 1.6)),
        "false tick": lambda v: v.pay(v.times(1, 3), (199, 202, 216), CourtOrderTransaction=1),
    },
    "payees": {
        "pays self": lambda v: v.pay(v.times(5, 30), _EVERYDAY, v.about["Name"].upper()),
        "pays kin": lambda v: v.pay(v.times(4, 20), _EVERYDAY, _kin(v)),
        "vendor at home": _shell_at_home,
        "loans to a friend": lambda v: v.pay(v.times(1, 4), (213,), f"Zed {v.rng.choice(SURNAMES)}"),
        "casino": lambda v: v.pay(v.times(5, 25), (214, 189), "ATM Northern Star Casino"),
    },
    "spending": {
        "cash skim": lambda v: v.pay(v.times(15, 60), (213, 214)),
        "spread skim": lambda v: v.pay(v.times(25, 70), _EVERYDAY),
        "gifts": lambda v: v.pay(v.times(2, 10), (199,)),
        "padded fees": lambda v: _raise(v, 193, 1 + v.dollars / max(float(v.of(193)["Amount"].sum()), 1)),
        "double billing": _double_billing,
        "lost transfers": lambda v: v.pay(v.times(2, 6), (228,)),
        "false medical bills": lambda v: v.pay(v.times(6, 18), (209, 210, 240)),
        "lawyer's churning": lambda v: v.pay(v.times(6, 12), (191,)),
        "rent marked up": lambda v: _raise(v, 239, v.rng.uniform(1.5, 2)),
    },
}
OF_A_CASELOAD: dict[str, dict[str, Callable[[list[Victim]], list[Victim]]]] = {
    "payees": {"sole vendor": _sole_vendor, "shared invoice": _shared_invoice},
    "caseload": {"thin skim": _thin_skim, "padded hours": _padded_hours},
}
_IN_CASELOADS = 0.25  # of the planted cases


def plant_in_court(court: Court, seed: int, share: float = 0.03) -> tuple[Court, pl.DataFrame]:
    """The court with schemes in about that share of each year's wards, and the truth about them."""
    edits = Edits(dict(court), np.random.default_rng(seed))
    edits.court[LEDGER] = court[LEDGER].with_row_index("row")
    is_first = pl.col("CaseFileReportId").is_first_distinct()
    edits.court["AccountBalances"] = court["AccountBalances"].with_columns(is_first=is_first, skimmed=0.0)
    of_wards = [(family, *scheme) for family, members in OF_A_WARD.items() for scheme in members.items()]
    of_caseloads = [(family, *scheme) for family, members in OF_A_CASELOAD.items() for scheme in members.items()]
    truth: list[tuple] = []
    ward_turn, firm_turn = (int(turn) for turn in edits.rng.integers(100, size=2))
    for (period,), year in _accountings(court).group_by("period", maintain_order=True):
        wanted = (
            len(truth)
            + share * court["Reports"].filter(pl.col("PeriodEnd").dt.year() == period)["CaseFileId"].n_unique()
        )
        year = year.filter(~pl.col("CaseFileId").cast(pl.String).is_in([row[0] for row in truth]))
        year = year.sample(fraction=1, shuffle=True, seed=seed).unique("CaseFileId", keep="first", maintain_order=True)
        firms = [rows for rows in year.partition_by("ConservatorId") if 4 <= rows.height <= (wanted - len(truth)) * 0.8]
        until, taken = len(truth) + _IN_CASELOADS * (wanted - len(truth)), set()
        while firms and len(truth) < until:
            family, name, plant_all = of_caseloads[(firm_turn := firm_turn + 1) % len(of_caseloads)]
            for victim in plant_all([_victim(edits, about) for about in firms.pop().to_dicts()]):
                truth.append(_truth(victim, family, name))
                taken.add(victim.about["CaseFileId"])
        waiting = [about for about in year.to_dicts() if about["CaseFileId"] not in taken]
        while waiting and len(truth) < wanted:
            family, name, plant = of_wards[(ward_turn := ward_turn + 1) % len(of_wards)]
            for _ in range(min(len(waiting), 20)):
                if plant(victim := _victim(edits, waiting.pop())):
                    truth.append(_truth(victim, family, name))
                    break
                waiting.insert(0, victim.about)
    names = ["entity_id", "period", "conservator_id", "family", "scheme"]
    return _applied(edits, court), pl.DataFrame(truth, names, orient="row")


def _accountings(court: Court) -> pl.DataFrame:
    """Those that were filed, and are long enough to hold a scheme."""
    end, ledger = pl.col("PeriodEnd"), court[LEDGER]
    income = ledger.filter(pl.col("TransactionCategoryId") <= 103).group_by("CaseFileReportId")
    return (
        court["Reports"]
        .with_columns(
            period=end.dt.year(),
            has_earlier=end > end.min().over("CaseFileId"),
            is_latest=end == end.max().over("CaseFileId"),
            is_last_year=end.dt.year() == end.max().dt.year(),
        )
        .filter((end - pl.col("PeriodStart")).dt.total_days() >= 180)
        .join(income.agg(income=pl.col("Amount").sum().round()), on="CaseFileReportId")
        .join(court["Cases"].select("CaseFileId", "DateOfDeath"), on="CaseFileId")
        .join(court["Conservators"].drop("Kind"), on="ConservatorId")
        .sort("period", "CaseFileReportId")
    )


def _victim(edits: Edits, about: dict[str, Any]) -> Victim:
    rows = edits.court[LEDGER].filter(CaseFileReportId=about["CaseFileReportId"])
    return Victim(edits, about, rows, edits.rng.uniform(0.08, 0.3) * about["income"])


def _truth(victim: Victim, family: str, name: str) -> tuple:
    return str(victim.about["CaseFileId"]), victim.about["period"], victim.about["ConservatorId"], family, name


def _applied(edits: Edits, honest: Court) -> Court:
    court = edits.court
    court[LEDGER] = court[LEDGER].filter(~pl.col("row").is_in(edits.removed)).drop("row")
    for table, rows in edits.added.items():
        court[table] = pl.concat([court[table], pl.DataFrame(rows, court[table].schema, strict=False)])
    filed = court["Reports"].drop_nulls("FiledOn").select("CaseFileReportId")
    court[LEDGER] = court[LEDGER].join(filed, on="CaseFileReportId", how="semi", maintain_order="left")
    court[LEDGER] = (
        court[LEDGER].with_columns(pl.col("Amount").round(2)).sort("CaseFileId", "TransactionDate", maintain_order=True)
    )
    nets = net_by_report(court[LEDGER]).join(net_by_report(honest[LEDGER]), on="CaseFileReportId", suffix="_before")
    change = (pl.col("net") - pl.col("net_before")).fill_null(0) * pl.col("is_first")
    drift = (change - pl.col("skimmed")).cum_sum().over("AccountId")
    court["AccountBalances"] = (
        court["AccountBalances"]
        .join(filed, on="CaseFileReportId", how="semi", maintain_order="left")
        .join(nets, on="CaseFileReportId", how="left", maintain_order="left")
        .with_columns(
            Opening=(pl.col("Opening") + drift - change).round(2),
            Closing=(pl.col("Closing") + drift).round(2),
            StatementClosing=(pl.col("StatementClosing") + drift).round(2),
        )
        .select(honest["AccountBalances"].columns)
    )
    return court
