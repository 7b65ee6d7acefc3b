"""Synthetic transfers of any number: regular payments, innocent look-alikes, and laundering of eight shapes."""

from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

START, LABEL = datetime(2024, 3, 1), "Is Laundering"
SHAPES = ("FAN-OUT", "FAN-IN", "CYCLE", "RANDOM", "SCATTER-GATHER", "GATHER-SCATTER", "STACK", "BIPARTITE")

_DAY = 1440
_FORMATS = ("Cheque", "Credit Card", "ACH", "Cash", "Wire")
_CHEQUE, _ACH, _WIRE = 0, 2, 4
_PER_USD = {"US Dollar": 1.0, "Euro": 0.8534, "Yen": 105.4}
_CURRENCY_BY_ACCOUNT = ("US Dollar", "US Dollar", "Euro", "US Dollar", "Yen")


def simulate(rows: int, seed: int, days: int = 10, laundering_share: float = 0.003) -> pl.DataFrame:
    """In time order: the columns of a transfers file, then each laundering transfer's `attempt` and its `shape`.

    The number of accounts follows the transfers a day, so more days at the same pace are a longer history.
    """
    accounts = max(3 * rows // days, 200)
    bank = _Bank(np.random.default_rng(seed), accounts, days * _DAY)
    laundering = bank.laundering(round(laundering_share * rows))
    look_alikes = [bank.busy_accounts(rows // 12), bank.groups(rows // 30), bank.forwarded(rows // 60)]
    ordinary = pl.concat([*look_alikes, bank.occasional(rows // 7)])
    ordinary = pl.concat([ordinary, bank.regular(max(rows - ordinary.height - laundering.height, 0))])
    return _as_exported(pl.concat([ordinary, laundering], how="diagonal").sort("minute", maintain_order=True), accounts)


def write_transfers(transfers: pl.DataFrame, path: Path) -> None:
    """In IBM's layout, whose header has `Account` twice."""
    rows = transfers.drop("attempt", "shape", strict=False)
    header = ",".join("Account" if name.endswith(" Account") else name for name in rows.columns)
    with path.open("wb") as file:
        file.write(f"{header}\n".encode())
        rows.write_csv(file, include_header=False, datetime_format="%Y/%m/%d %H:%M", float_precision=2)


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


@dataclass(frozen=True)
class _Bank:
    """Each method draws about `count` transfers of one kind."""

    random: np.random.Generator
    accounts: int
    minutes: int

    def regular(self, count: int) -> pl.DataFrame:
        """Each pair has its format and usual amount, and pays about every other day."""
        pairs = count * 2 * _DAY // self.minutes + 1
        pair = self.random.integers(pairs, size=count)
        sender = self._anyone(pairs)
        receiver = np.where(self.random.random(pairs) < 0.1, sender, self._anyone(pairs))
        dollars = self.random.lognormal(7, 1.8, pairs)[pair] * self.random.lognormal(0, 0.2, count)
        return self._frame(self._any_time(count), sender[pair], receiver[pair], dollars, self._any_format(pairs)[pair])

    def occasional(self, count: int) -> pl.DataFrame:
        ends, dollars = (self._anyone(count), self._anyone(count)), self.random.lognormal(7, 1.8, count)
        return self._frame(self._any_time(count), *ends, dollars, self._any_format(count))

    def busy_accounts(self, count: int) -> pl.DataFrame:
        """Utilities and shops: a few accounts with thousands of counterparties."""
        hub, other = self.random.zipf(1.5, count) % (self.accounts // 500 + 1), self._anyone(count)
        pays = hub % 2 == 1
        ends = np.where(pays, hub, other), np.where(pays, other, hub)
        return self._frame(self._any_time(count), *ends, self.random.lognormal(6, 1.5, count), np.full(count, _CHEQUE))

    def groups(self, count: int) -> pl.DataFrame:
        """Payrolls look like a fan-out, and collections like a fan-in."""
        groups = count // 8 + 1
        group = self.random.integers(groups, size=count)
        centre, other, pays = self._anyone(groups)[group], self._anyone(count), group % 3 > 0
        spread = np.where(pays, 90, 3 * _DAY)
        minute = (self._any_time(groups)[group] + self.random.integers(spread)) % self.minutes
        dollars = self.random.lognormal(7.6, 0.8, groups)[group] * self.random.lognormal(0, 0.3, count)
        ends = np.where(pays, centre, other), np.where(pays, other, centre)
        return self._frame(minute, *ends, dollars, np.full(count, _ACH))

    def forwarded(self, count: int) -> pl.DataFrame:
        """An agent passes a payment on, less a fee."""
        count //= 2
        minute, agent, dollars = self._any_time(count), self._anyone(count), self.random.lognormal(8.2, 1.2, count)
        later, way = (minute + self.random.integers(10, _DAY, count)) % self.minutes, np.full(count, _WIRE)
        taken = self._frame(minute, self._anyone(count), agent, dollars, way)
        return pl.concat([taken, self._frame(later, agent, self._anyone(count), 0.97 * dollars, way)])

    def laundering(self, count: int) -> pl.DataFrame:
        """Attempts of each shape in turn, of 6 to 12 accounts and up to three days."""
        rows: list[tuple] = []
        attempt = 0
        while len(rows) < count:
            shape = SHAPES[attempt % len(SHAPES)]
            steps = links(shape, self.random.choice(self.accounts, self.random.integers(6, 13), replace=False).tolist())
            lasts = int(self.random.uniform(0.3, 1) * min(3 * _DAY, self.minutes))
            minutes = self.random.integers(self.minutes - lasts) + np.sort(self.random.integers(lasts, size=len(steps)))
            dollars = self.random.lognormal(9, 0.6) * self.random.uniform(0.8, 1, len(steps))
            way, attempt = self.random.choice([_ACH, _ACH, _WIRE]), attempt + 1
            rows += [(m, *step, usd, way, attempt, shape) for m, step, usd in zip(minutes, steps, dollars, strict=True)]
        return pl.DataFrame(rows, _DRAWN | {"attempt": pl.Int64, "shape": pl.String}, orient="row")

    def _anyone(self, count: int) -> np.ndarray:
        """Some accounts are used much more than others."""
        return (self.accounts * self.random.random(count) ** 1.5).astype(np.int64)

    def _any_time(self, count: int) -> np.ndarray:
        return self.random.integers(self.minutes, size=count)

    def _any_format(self, count: int) -> np.ndarray:
        return self.random.choice(len(_FORMATS), count, p=[0.35, 0.3, 0.15, 0.12, 0.08])

    @staticmethod
    def _frame(*columns: ArrayLike) -> pl.DataFrame:
        return pl.DataFrame(dict(zip(_DRAWN, columns, strict=True)), _DRAWN)


_DRAWN = {"minute": pl.Int64, "sender": pl.Int64, "receiver": pl.Int64, "dollars": pl.Float64, "format": pl.Int64}


def _as_exported(drawn: pl.DataFrame, accounts: int) -> pl.DataFrame:
    banks = accounts // 200 + 6
    currencies = [_CURRENCY_BY_ACCOUNT[number % len(_CURRENCY_BY_ACCOUNT)] for number in range(accounts)]
    known = pl.DataFrame(
        {
            "bank": [f"0{10 + number % banks}" for number in range(accounts)],
            "number": [f"{0x800000000 + 4112 * number:X}" for number in range(accounts)],
            "currency": currencies,
            "per_usd": [_PER_USD[currency] for currency in currencies],
        }
    )
    sender, receiver = known[drawn["sender"]], known[drawn["receiver"]]
    amount = (drawn["dollars"] * sender["per_usd"]).round(2)
    return pl.DataFrame(
        {
            "Timestamp": drawn.select(pl.lit(START) + pl.duration(minutes="minute")).to_series(),
            "From Bank": sender["bank"],
            "From Account": sender["number"],
            "To Bank": receiver["bank"],
            "To Account": receiver["number"],
            "Amount Received": amount,
            "Receiving Currency": sender["currency"],
            "Amount Paid": amount,
            "Payment Currency": sender["currency"],
            "Payment Format": pl.Series(_FORMATS).gather(drawn["format"]),
            LABEL: drawn["attempt"].is_not_null().cast(pl.Int8),
            "attempt": drawn["attempt"],
            "shape": drawn["shape"],
        }
    )
