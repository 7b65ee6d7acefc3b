"""A synthetic web shop in four related tables, for the demo.

Fraud comes in three ways: a new customer tries one stolen card after another, an old account is taken over from
a new device, and a few dishonest customers dispute what they did receive.
"""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

NAME = "shop"
SETTINGS = f"""[custom.{NAME}]
id = "order_id"
label = "charged_back"
time = "ordered_at"
label_delay = "14 days"
amount = "amount"
noun = "order"
"""

_START, _DAYS, _NEW_DAYS = datetime(2024, 1, 1), 150, 14
_PRICES = {"books": 15, "clothes": 40, "garden": 30, "toys": 20, "electronics": 160, "gift cards": 60}
_USUAL, _RESALABLE = (0.3, 0.27, 0.15, 0.18, 0.06, 0.04), (0.1, 0.2, 0.05, 0.1, 0.3, 0.25)


def write(data: Path, seed: int, customers: int = 600) -> None:
    """Into `data/shop/`. The settings are the caller's to write."""
    random = np.random.default_rng(seed)
    products = pl.DataFrame({"sku": [f"P{n:03}" for n in range(60)], "department": [*_PRICES] * 10})
    products = products.with_columns(
        list_price=(pl.col("department").replace_strict(_PRICES) * pl.Series(random.lognormal(0, 0.4, 60))).round(2)
    )
    people, orders = [], list[tuple[Any, ...]]()
    for number in range(customers):
        joined, own = _orders_of(number, random)
        people.append(
            (f"C{number:04}", (_START + timedelta(joined)).date(), random.choice(["basic", "plus"], p=[0.8, 0.2]))
        )
        orders += [(day, f"C{number:04}", *rest) for day, *rest in own if 0 <= day < _DAYS]
    rows, items, prices = [], [], products["list_price"].to_numpy()
    for number, (day, customer, card, device, basket, is_fraud) in enumerate(sorted(orders)):
        lines = 1 + random.poisson(0.7)
        chosen = random.choice(6, lines, p=basket) + 6 * random.integers(10, size=lines)
        counts = 1 + random.poisson(0.8 if basket is _RESALABLE else 0.2, lines)
        order, at = f"O{number:06}", (_START + timedelta(day)).replace(microsecond=0)
        items += [(order, f"P{sku:03}", int(count)) for sku, count in zip(chosen, counts, strict=True)]
        label = None if day >= _DAYS - _NEW_DAYS else int(random.random() < (0.9 if is_fraud else 0.003))
        rows.append((order, at, customer, card, device, round(float(prices[chosen] @ counts), 2), label))
    folder = data / NAME
    folder.mkdir(parents=True, exist_ok=True)
    products.write_csv(folder / "products.csv")
    for name, header, table in (
        ("orders", "order_id ordered_at customer_id card_id device_id amount charged_back", rows),
        ("customers", "customer_id signed_up plan", people),
        ("items", "order_id sku quantity", items),
    ):
        pl.DataFrame(table, header.split(), orient="row").write_csv(folder / f"{name}.csv", datetime_format="%F %T")


def _orders_of(number: int, random: np.random.Generator) -> tuple[float, list[tuple]]:
    """The day of signing up; and each order's day, card, device, taste and whether it is fraud."""
    kind = random.choice(["honest", "tester", "taken over", "disputer"], p=[0.87, 0.04, 0.06, 0.03])
    card, device = f"K{number:04}-", f"D{number:04}-"
    if kind == "tester":
        days = random.uniform(0, _DAYS) + np.cumsum(random.exponential(0.1, random.integers(3, 12)))
        cards = np.cumsum(random.random(len(days)) < 0.7)
        burst = [(day, f"{card}{n}", f"{device}0", _RESALABLE, True) for day, n in zip(days, cards, strict=True)]
        return days[0] - random.exponential(2), burst
    joined = random.uniform(-700, _DAYS - 10)
    days = random.uniform(max(joined, 0), _DAYS, 1 + random.poisson(random.gamma(2, 4)))
    days = np.r_[days, days[random.random(len(days)) < 0.1] + 0.02]  # something was forgotten
    taste = _RESALABLE if random.random() < 0.1 else _USUAL
    orders = [
        (
            day,
            f"{card}{random.poisson(0.2)}",
            f"{device}{random.poisson(0.4)}",
            taste,
            kind == "disputer" and random.random() < 0.6,
        )
        for day in days
    ]
    if kind == "taken over":
        days = random.uniform(days.min(), _DAYS) + np.cumsum(random.exponential(0.3, random.integers(2, 6)))
        thief = f"D9{random.integers(12):03}-0"
        orders += [(day, f"{card}0", thief, _RESALABLE, True) for day in days]
    return joined, orders
