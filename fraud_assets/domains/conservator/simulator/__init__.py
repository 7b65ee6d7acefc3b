"""Synthetic ledgers in Minnesota's layout, with known schemes. The ranking shares no code with this package."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from fraud_assets.domains.conservator.categories import minnesota
from fraud_assets.domains.conservator.simulator.honest import INCOME_NAMES, Lives, draw_people, honest_rows
from fraud_assets.domains.conservator.simulator.schemes import plant_schemes

REAL_SIZE = 2980  # people, for about 9,000 person-years over four years


@dataclass(frozen=True)
class Simulation:
    transactions: pl.DataFrame
    categories: pl.DataFrame
    truth: pl.DataFrame  # entity_id, period, income, scheme (null if honest)


def simulate(seed: int, people: int = REAL_SIZE, first_year: int = 2012, years: int = 4) -> Simulation:
    rng = np.random.default_rng(seed)
    lives = draw_people(rng, people, years)
    return as_filed(lives, *plant_schemes(rng, lives, honest_rows(rng, lives)), first_year)


def as_filed(lives: Lives, rows: pl.DataFrame, schemes: list[str | None], first_year: int) -> Simulation:
    cases = pl.DataFrame(
        {
            "entity_id": (10_000 + lives.person).astype(str),
            "period": first_year + lives.year,
            "income": lives.income,
            "scheme": pl.Series(schemes, dtype=pl.String),
            "moved": lives.moved,
        }
    ).with_row_index("case")
    is_income = pl.col("category").is_in(list(INCOME_NAMES))
    day = pl.date("period", 1, 1) + pl.duration(days=pl.col("day").clip(0, 364))
    transactions = (
        rows.join(cases, on="case")
        .select(
            CaseFileId="entity_id",
            CaseFileReportId=pl.col("case") + 500_000,
            TransactionDate=day,
            Amount=pl.col("dollars").clip(0.5).round(2).cast(pl.Decimal(18, 2)),
            TransactionCategoryId="category",
            IsIncome=is_income.cast(pl.Int8),
            IsExpense=(~is_income).cast(pl.Int8),
            CourtOrderTransaction=pl.col("ordered").cast(pl.Int8),
            ProtectedPersonLivesAtCareFacility=(pl.col("day") >= pl.col("moved")).cast(pl.Int8),
        )
        .filter(pl.col("TransactionDate") <= date.today())
        .sort(pl.all())
    )
    names = [(int(key), category.name, 2) for key, category in minnesota().items() if key.isdecimal()]
    names += [(number, name, 1) for number, name in INCOME_NAMES.items()]
    categories = pl.DataFrame(names, ["TransactionCategoryId", "Description", "CategoryTypeId"], orient="row")
    return Simulation(transactions, categories, cases.drop("case", "moved"))
