"""Schemes planted in Birmingham's real card spending, each adding 25 to 60% to a card's year. Two ways of planting."""

import os
from pathlib import Path

import numpy as np
import polars as pl

PUBLIC = Path(os.environ.get("FRAUD_ASSETS_PUBLIC_DATA", "../shared/data"))
COLUMNS = ["CaseFileID", "Transaction Date", "Amount", "Transaction Category"]
YEARS = (2014, 2015, 2016, 2017)
_PLANTED, _FEWEST_ROWS = 0.04, 20
_SCHEMES = ("small skims", "spread skims", "round amounts", "duplicates", "new habit", "large purchases")


def read_cards(public=PUBLIC):
    cards = pl.read_csv(public / "ledgers" / "birmingham_purchase_cards.csv.gz", try_parse_dates=True)
    return cards.select("card_id", "txn_date", "amount", "category").filter(pl.col("txn_date").dt.year().is_in(YEARS))


def plant(cards, seed, disguised):
    """The four-column export and the truth. Schemes go into 4% of the card-years that have 20 rows or more."""
    rng, added, truth = np.random.default_rng(seed), [], []
    years = cards.with_columns(period=pl.col("txn_date").dt.year()).sort(pl.all())
    for (card, period), own in years.group_by("card_id", "period", maintain_order=True):
        spent, scheme = own["amount"].sum(), None
        if own.height >= _FEWEST_ROWS and spent > 0 and rng.random() < _PLANTED:
            scheme = str(rng.choice(_SCHEMES))
            market = years.filter(pl.col("period") == period, pl.col("amount") > 0).drop_nulls()
            make = _disguised if disguised else _invented
            rows = make(rng, scheme, own.filter(pl.col("amount") > 0), market, rng.uniform(0.25, 0.6) * spent)
            added.append(rows.with_columns(pl.col("amount").round(2), card_id=pl.lit(card)).select(cards.columns))
        truth.append((card, period, spent, scheme, own.height >= _FEWEST_ROWS))
    ledger = pl.concat([cards, *added]).sort(pl.all()).rename(dict(zip(cards.columns, COLUMNS, strict=True)))
    schema = ["entity_id", "period", "income", ("scheme", pl.String), "is_eligible"]
    return ledger, pl.DataFrame(truth, schema, orient="row")


def _within(amounts, dollars):
    """How many of the first amounts come closest to the dollars."""
    return max(int(np.sum(np.cumsum(amounts) - np.asarray(amounts) / 2 < dollars)), 1)


def _invented(rng, scheme, own, market, dollars):
    """A careless thief: made-up amounts, on any day."""
    first, last = own["txn_date"].min(), own["txn_date"].max()
    span, common = (
        (last - first).days + 1,
        market["category"].value_counts().sort("count", "category")["category"][-15:],
    )
    start, small = 0, rng.uniform(0.5, 1.5, 400) * max(40, dollars / 150)
    if scheme == "duplicates":
        twins = own[rng.integers(own.height, size=400)].filter(pl.col("amount") < dollars)
        twins = twins.head(_within(twins["amount"], dollars))
        return twins.with_columns(
            pl.col("txn_date").add(pl.duration(days=pl.Series(rng.integers(0, 3, twins.height)))).clip(upper_bound=last)
        )
    if scheme == "small skims":
        amounts, categories = small, [rng.choice(common)]
    elif scheme == "spread skims":
        amounts, categories = small, rng.choice(common, 6, replace=False)
    elif scheme == "round amounts":
        amounts, categories = (
            rng.choice([50.0, 100, 150, 200], 400) * (dollars // 8000 + 1),
            own["category"].drop_nulls(),
        )
    elif scheme == "new habit":
        unused = sorted(set(market["category"]) - set(own["category"]))
        amounts, categories, start = 2 * small, [rng.choice(unused)], int(span * rng.uniform(0.3, 0.7))
    else:
        amounts, categories = dollars * rng.dirichlet(np.full(rng.integers(1, 4), 8)), [rng.choice(common)]
    size = _within(amounts, dollars)
    days = np.datetime64(first) + rng.integers(start, span, size)
    return pl.DataFrame({"txn_date": days, "amount": amounts[:size], "category": rng.choice(categories, size)})


def _disguised(rng, scheme, own, market, dollars):
    """A careful one: real rows of other cards, with their real days, categories and amounts."""
    market = market.filter(pl.col("txn_date").is_between(own["txn_date"].min(), own["txn_date"].max()))
    amount, category = pl.col("amount"), pl.col("category")
    familiar = category.is_in(own["category"].drop_nulls().implode())
    favourite = own["category"].drop_nulls().mode().sort().first()
    new = market.filter(~familiar)["category"]
    pools = {
        "small skims": market.filter(category == favourite, amount < max(100, dollars / 40)),
        "spread skims": market.filter(familiar, amount < max(150, dollars / 30)),
        "round amounts": market.filter(amount % 10 == 0, amount.is_between(dollars / 200, max(dollars / 5, 20))),
        "duplicates": own.filter(amount < dollars / 2),
        "new habit": market.filter(category == new[int(rng.integers(len(new)))], amount < dollars / 4),
        "large purchases": market.filter(amount.is_between(dollars / 4, dollars)),
    }
    pool = pools[scheme] if pools[scheme].height else market.filter(amount < dollars)
    rows = pool[np.resize(rng.permutation(pool.height), 600)]
    return rows.head(_within(rows["amount"], dollars))
