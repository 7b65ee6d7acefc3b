"""Extracts of any size, and the size that is usual for each domain."""

import re
import zipfile
from itertools import count, islice
from pathlib import Path

_SEED = 7
_ORDERS_A_CUSTOMER = 10


def medicare(folder: Path, claims: int) -> None:
    from fraud_assets.domains.medicare.sample import write

    write(folder, _SEED, providers=claims // 103, claims=claims)


def has_public_medicare() -> bool:
    from harness.product import PUBLIC

    return (PUBLIC / "medicare").is_dir()


def published_medicare(folder: Path, claims: int) -> None:
    """The public rows as they are spelt, repeated under new ids up to the published files' lengths."""
    from harness.product import PUBLIC

    files = {
        "beneficiaries": ("Train_Beneficiary", 138_556),
        "inpatient": ("Train_Inpatient", 40_474),
        "outpatient": ("Test_Outpatient", 517_737),
    }
    for name, (published, length) in files.items():
        with zipfile.ZipFile(next((PUBLIC / "medicare").glob(f"{published}*.zip"))) as archive:
            header, body = archive.read(archive.namelist()[0]).split(b"\n", 1)
        copies = (_under_new_ids(body, copy, copy * body.count(b"\n") // length) for copy in count())
        lines = (line for text in copies for line in text.splitlines(keepends=True))
        with (folder / f"{name}.csv").open("wb") as file:
            file.write(header + b"\n")
            file.writelines(islice(lines, length * round(claims / 558_000)))


def _under_new_ids(body: bytes, claims: int, people: int) -> bytes:
    return re.sub(rb'"(BENE|PRV|PHY)', rb'"\g<1>%d' % people, body.replace(b'"CLM', b'"CLM%d' % claims))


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
    from fraud_assets.domains.laundering.simulator import simulate, write_transfers

    write_transfers(simulate(transfers, _SEED), folder / "transfers.csv")


def shop(folder: Path, orders: int) -> None:
    """A user's own tables."""
    from fraud_assets.domains.custom.sample import SETTINGS, write

    write(folder.parent, _SEED, customers=orders // _ORDERS_A_CUSTOMER)
    (folder.parent / "fraud-assets.toml").write_text(SETTINGS, "utf-8")


USUAL_SIZES = {
    "medicare": (medicare, 558_000),
    "conservator": (conservator, 785_000),
    "vehicle": (vehicle, 15_400),
    "payments": (payments, 7_500),
    "insiders": (insiders, 146),
    "laundering": (laundering, 500_000),
}
