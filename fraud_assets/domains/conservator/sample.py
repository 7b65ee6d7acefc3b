"""The demo's extracts: a small court in all its tables."""

from pathlib import Path

import polars as pl

from fraud_assets.domains.conservator.simulator.court import Court, honest_court
from fraud_assets.domains.conservator.simulator.court_schemes import plant_in_court

PEOPLE, FIRST_YEAR, YEARS = 220, 2024, 1


def court(seed: int) -> tuple[Court, pl.DataFrame]:
    return plant_in_court(honest_court(seed, PEOPLE, FIRST_YEAR, YEARS), seed, share=0.05)


def write(folder: Path, seed: int) -> None:
    for name, rows in court(seed)[0].items():
        rows.write_csv(folder / f"{name}.csv")
