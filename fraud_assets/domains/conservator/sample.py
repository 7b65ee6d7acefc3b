"""The demo's extracts: a small court over three years."""

from pathlib import Path

from fraud_assets.domains.conservator.simulator import simulate

PEOPLE, FIRST_YEAR, YEARS = 300, 2022, 3


def write(folder: Path, seed: int) -> None:
    simulation = simulate(seed, PEOPLE, FIRST_YEAR, YEARS)
    simulation.transactions.write_csv(folder / "IncomeExpenseTransactions.csv")
    simulation.categories.write_csv(folder / "TransactionCategories.csv")
