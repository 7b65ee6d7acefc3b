"""Synthetic extracts of any size, and the size that is usual for each domain."""

import subprocess
import sys
from pathlib import Path

_SEED = 7


def medicare(folder: Path, claims: int) -> None:
    from fraud_assets.domains.medicare.sample import write

    write(folder, _SEED, providers=claims // 103, claims=claims)


def conservator(folder: Path, rows: int) -> None:
    from fraud_assets.domains.conservator.simulator import REAL_SIZE, simulate

    simulation = simulate(_SEED, REAL_SIZE * rows // 785_000)
    simulation.transactions.write_csv(folder / "transactions.csv")
    simulation.categories.write_csv(folder / "categories.csv")


def vehicle(folder: Path, claims: int) -> None:
    from fraud_assets.domains.vehicle.sample import write

    write(folder, _SEED, claims_a_year=claims // 4)


def payments(folder: Path, rows: int) -> None:
    from fraud_assets.domains.payments.sample import write

    write(folder, _SEED, rows)


def insiders(folder: Path, people: int) -> None:
    from fraud_assets.domains.insiders.sample import insiders

    insiders(_SEED, people).to_csv(folder / "insiders.csv", na_rep="NaN")


def laundering(folder: Path, transfers: int) -> None:
    from fraud_assets_tests.support import PUBLIC

    generator = PUBLIC.parent / "tools" / "make_transfers.py"
    arguments = [folder / "transfers.csv", "--rows", str(transfers), "--seed", str(_SEED)]
    subprocess.run([sys.executable, generator, *arguments], check=True, stdout=subprocess.DEVNULL)


USUAL_SIZES = {
    "medicare": (medicare, 558_000),
    "conservator": (conservator, 785_000),
    "vehicle": (vehicle, 15_400),
    "payments": (payments, 7_500),
    "insiders": (insiders, 146),
    "laundering": (laundering, 500_000),
}
