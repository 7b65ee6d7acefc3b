"""Synthetic transfers for the demo: regular payments, innocent look-alikes, and laundering of eight shapes."""

from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np

_HEADER = (
    "Timestamp,From Bank,Account,To Bank,Account,Amount Received,Receiving Currency,"
    "Amount Paid,Payment Currency,Payment Format,Is Laundering"
)
_START, _DAY, _DAYS, _LABELLED_DAYS, _ACCOUNTS = datetime(2024, 3, 1), 1440, 20, 17, 1500
_FORMATS = ("Cheque", "Credit Card", "ACH", "Cash", "Wire")
_CURRENCIES = (("US Dollar", 1), ("US Dollar", 1), ("Euro", 0.8534), ("Yen", 105.4))
SHAPES = ("FAN-OUT", "FAN-IN", "CYCLE", "RANDOM", "SCATTER-GATHER", "GATHER-SCATTER", "STACK", "BIPARTITE")

Transfer = tuple[int, int, int, float, str]  # minute, sender, receiver, dollars, payment format


def write(folder: Path, seed: int) -> None:
    """The last days come in a file of their own, without labels: the new work."""
    random = np.random.default_rng(seed)
    attempts = [(shape, _attempt(shape, random)) for shape in SHAPES * 5]
    labelled = [(transfer, 0) for transfer in _ordinary(random)] + [(t, 1) for _, each in attempts for t in each]
    labelled = [labelled[place] for place in random.permutation(len(labelled))]
    known = [f"{_line(t)},{label}" for t, label in labelled if t[0] < _LABELLED_DAYS * _DAY]
    new = [_line(t) for t, _ in labelled if _LABELLED_DAYS * _DAY <= t[0] < _DAYS * _DAY]
    patterns = [
        line
        for shape, transfers in attempts
        for line in (
            f"BEGIN LAUNDERING ATTEMPT - {shape}",
            *(f"{_line(transfer)},1" for transfer in transfers),
            f"END LAUNDERING ATTEMPT - {shape}\n",
        )
    ]
    files = {
        "transfers.csv": [_HEADER, *known],
        "new_transfers.csv": [_HEADER.removesuffix(",Is Laundering"), *new],
        "patterns.txt": patterns,
    }
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n", "utf-8")


def links(shape: str, accounts: list[int]) -> list[tuple[int, int]]:
    """In the order in which the money moves."""
    first, *middle, last = accounts
    half = len(accounts) // 2
    layers = accounts[:2], accounts[2:4], accounts[4:6]
    return {
        "FAN-OUT": [(first, other) for other in accounts[1:]],
        "FAN-IN": [(other, last) for other in accounts[:-1]],
        "CYCLE": list(pairwise([*accounts, first])),
        "RANDOM": list(pairwise(accounts)),
        "SCATTER-GATHER": [(first, other) for other in middle] + [(other, last) for other in middle],
        "GATHER-SCATTER": [(a, last) for a in accounts[:half]] + [(last, b) for b in accounts[half:-1]],
        "STACK": [(a, b) for payers, payees in pairwise(layers) for a in payers for b in payees],
        "BIPARTITE": [(a, b) for a in accounts[:2] for b in accounts[2:6]],
    }[shape]


def _attempt(shape: str, random: np.random.Generator) -> list[Transfer]:
    steps = links(shape, random.choice(_ACCOUNTS, random.integers(6, 9), replace=False).tolist())
    minutes = random.integers((_DAYS - 2) * _DAY) + np.sort(random.choice(2 * _DAY, len(steps), replace=False))
    dollars = random.lognormal(9, 0.5) * random.uniform(0.8, 1, len(steps))
    way = str(random.choice(["ACH", "Wire"]))
    return [(int(minute), *step, float(usd), way) for minute, step, usd in zip(minutes, steps, dollars, strict=True)]


def _ordinary(random: np.random.Generator) -> list[Transfer]:
    def anyone() -> int:
        return int(random.integers(_ACCOUNTS))

    def some_minutes(count: int) -> list[int]:
        return list(map(int, random.integers(_DAYS * _DAY, size=count)))

    transfers: list[Transfer] = []
    for repeats in [12] * 550 + [1] * 1500:
        ends, usd, way = (anyone(), anyone()), random.lognormal(7, 1.6), _FORMATS[random.integers(len(_FORMATS))]
        transfers += [(minute, *ends, usd * random.lognormal(0, 0.2), way) for minute in some_minutes(repeats)]
    transfers += [(minute, 0, anyone(), random.lognormal(6, 1.5), "Cheque") for minute in some_minutes(700)]
    for payday in some_minutes(30):
        employer, wage = anyone(), random.lognormal(8, 0.5)
        transfers += [(payday + 5 * n, employer, anyone(), wage * random.lognormal(0, 0.3), "ACH") for n in range(8)]
    for minute in some_minutes(60):
        agent, usd = anyone(), random.lognormal(8.5, 1)
        transfers += [(minute, anyone(), agent, usd, "Wire"), (minute + 300, agent, anyone(), 0.97 * usd, "Wire")]
    return transfers


def _line(transfer: Transfer) -> str:
    minute, sender, receiver, dollars, way = transfer
    currency, rate = _CURRENCIES[sender % len(_CURRENCIES)]
    ends = ",".join(f"0{10 + account % 7},{0x800000000 + 4112 * account:X}" for account in (sender, receiver))
    money = f"{dollars * rate:.2f},{currency}"
    return f"{_START + timedelta(minutes=minute):%Y/%m/%d %H:%M},{ends},{money},{money},{way}"
