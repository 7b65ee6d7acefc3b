"""Which way each row's money went."""

import polars as pl

_SIGNED_SHARE, _FEWEST_SIGNED = 0.8, 10
_COMES_IN = {"spending": "income", "transfer_out": "transfer_in"}


def money_out() -> pl.Expr:
    """A statement's amount, positive where money left. A statement without any sign lists payments."""
    amount = pl.col("Amount")
    return pl.when(pl.col("Direction").is_null() & has_minus_signs()).then(-amount).otherwise(amount)


def has_minus_signs() -> pl.Expr:
    return (pl.col("Direction").is_null() & (pl.col("Amount") < 0)).any().over("source")


def with_flow(rows: pl.DataFrame) -> pl.DataFrame:
    """Adds `flow`, and leaves `Amount` negative only where money went against it, as a refund does."""
    is_stated = pl.col("Direction").is_not_null()
    rows = rows.with_columns(flow=_flow(), Amount=pl.when(is_stated).then(-pl.col("Amount")).otherwise("Amount"))
    amount, goes_out = pl.col("Amount"), pl.col("flow").is_in(list(_COMES_IN))
    rows = rows.with_columns(is_signed=is_stated | _has_a_banks_signs(rows, goes_out & ~is_stated))
    if not rows["is_signed"].any():
        return rows
    is_signed, is_transfer = pl.col("is_signed"), pl.col("role") == "transfer"
    is_unflagged = pl.col("IsIncome").fill_null(0) == pl.col("IsExpense").fill_null(0)
    gains = amount.filter(is_signed & goes_out).sum() > 0
    brings_more = pl.col("is_guessed") & gains.over("category") & gains.over("entity_id", "category")
    arrives = is_signed & goes_out & is_unflagged & (amount > 0)
    arrives &= is_transfer | brings_more | pl.col("is_uncategorised")
    leaves = is_signed & ~goes_out & is_unflagged & (amount < 0) & (is_transfer | pl.col("is_uncategorised"))
    return rows.with_columns(
        Amount=pl.when(is_signed & goes_out & ~arrives | leaves).then(-amount).otherwise(amount),
        role=pl.when(arrives & ~is_transfer)
        .then(pl.lit("other_income"))
        .when(leaves & ~is_transfer)
        .then(pl.lit("ordinary"))
        .otherwise("role"),
        flow=pl.when(arrives)
        .then(pl.col("flow").replace(_COMES_IN))
        .when(leaves)
        .then(pl.col("flow").replace({arriving: leaving for leaving, arriving in _COMES_IN.items()}))
        .otherwise("flow"),
    )


def _flow() -> pl.Expr:
    """The row's own flags decide; where they are absent or contradict each other, its category does."""
    said_in, said_out, role = pl.col("IsIncome"), pl.col("IsExpense"), pl.col("role")
    comes_in = (
        pl.when(said_in.fill_null(0) != said_out.fill_null(0)).then(said_in.eq_missing(1)).otherwise("usually_income")
    )
    is_transfer = role.is_in(["transfer", "trust"])
    return (
        pl.when(role == "adjustment")
        .then(pl.lit("adjustment"))
        .when(is_transfer & comes_in)
        .then(pl.lit("transfer_in"))
        .when(is_transfer)
        .then(pl.lit("transfer_out"))
        .when(comes_in)
        .then(pl.lit("income"))
        .otherwise(pl.lit("spending"))
    )


def _has_a_banks_signs(rows: pl.DataFrame, goes_out: pl.Expr) -> pl.Expr:
    """A bank's export writes money going out as negative; nobody's spending is nearly all refunds."""
    is_negative = goes_out & (pl.col("Amount") < 0)
    if rows.select(is_negative.sum()).item() < _FEWEST_SIGNED:
        return pl.lit(False)
    signed = (is_negative.sum() >= _FEWEST_SIGNED) & (is_negative.sum() > _SIGNED_SHARE * goes_out.sum())
    # A month's file is too short to tell, so it follows its person's other rows, or everyone's.
    may_follow = (2 * is_negative.sum() >= goes_out.sum()).over("source")
    has_few_unsigned = (goes_out & ~is_negative).sum().over("entity_id") < _FEWEST_SIGNED
    return signed.over("source") | may_follow & (signed.over("entity_id") | signed & has_few_unsigned)
