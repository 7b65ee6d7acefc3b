"""Says in neutral words what a signal questions. The figures in a sentence add up, as an auditor will check them."""

from typing import Any

import polars as pl

ABSENT = ("missing_income", "stopped_bills")  # their dollars are in no row

_ABOVE = "totalling {total}, against about {usual} for {compared}"
_AT_THE_PACE = "from {first} to {last}, totalling {total}, against {usual} at the pace of the other months"
_SENTENCES = {
    "frequent_payments": "{payments} for {subject}, " + _ABOVE,
    "cash": "{payments} for {subject}, " + _ABOVE,
    "spread": "everyday spending is raised as a whole, with {payments} " + _ABOVE,
    "beyond_means": "{subject} is high for the person's means, with {payments} " + _ABOVE,
    "similar_amounts": "{counted}, " + _ABOVE,
    "fees": "fees, in {payments} " + _ABOVE,
    "gifts": "gifts and donations with no court order on record, in {payments} " + _ABOVE,
    "property": "{subject} with no court order on record, in {payments} " + _ABOVE,
    "residence": "{subject}, in {payments} " + _ABOVE,
    "large_purchases": "large purchases for {subject} with no court order on record, in {payments}",
    "double_billing": "{counted}, for the same amount and category as an earlier one, " + _ABOVE,
    "round_amounts": "{counted}, " + _ABOVE,
    "weekends": "{counted}, " + _ABOVE,
    "lost_transfers": "{subject}, in {payments}",
    "missing_income": "regular income, above all {subject}, comes to {total} where {usual} was to be expected",
    "stopped_bills": "regular bills, above all {subject}, went unpaid; {total} was paid where {usual} was due",
    "new_habit": "{payments} for {subject} " + _AT_THE_PACE,
    "surge": "everyday spending rose, with {payments} " + _AT_THE_PACE,
    "out_of_character": "{payments} out of keeping, in amount, day and category, with this ledger and with others",
}


def describe(signal: dict[str, Any], rows: pl.DataFrame) -> tuple[str, int]:
    """The sentence for a row of `signals`, and the whole dollars that it questions. `rows` are its entries."""
    template, total, days = _SENTENCES[signal["signal"]], float(rows["amount"].sum()), rows["day"].to_list()
    usual = signal["usual"] if "{usual}" in template else 0
    dollars = round(total) - round(usual)
    if signal["signal"] in ABSENT:
        dollars = -dollars
        if (made_up := round(dollars - signal["questioned"])) > 1:
            template += f", and ${made_up:,} that is new may stand in for part of it"
            dollars -= made_up
    payments = "payment" if rows.height == 1 else "payments"
    facts = template.format(
        subject=signal["subject"],
        counted=f"{rows.height:,} {signal['subject'].replace('payments', payments)}",
        payments=f"{rows.height:,} {payments}",
        total=f"${total:,.0f}",
        usual=f"${usual:,.0f}",
        compared="similar people with a similar past year" if signal["has_past"] else "similar people",
        first=days and f"{min(days):%B}",
        last=days and f"{max(days):%B}",
    )
    means = "income" if signal["has_income"] else "spending"
    return f"${dollars:,} questioned ({dollars / signal['means']:.0%} of a year's {means}): {facts}.", dollars
