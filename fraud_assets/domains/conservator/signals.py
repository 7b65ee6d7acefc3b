"""Every signal: what it is about, and how much a plain case of it says."""

from dataclasses import dataclass

# The odds that a material finding gives where no other ward has one like it.
CONTRADICTION, INDICATION, UNUSUAL, HINT = 10.0, 3.0, 1.0, 0.1


@dataclass(frozen=True)
class Signal:
    topic: str
    odds: float
    is_absent: bool = False  # its dollars are in no row of the ledger
    is_general: bool = False  # a reason that names a category or a fact helps an auditor more


# Measured from the ledger alone, in standard deviations. These are also learned from planted schemes.
SPENDING = {
    "frequent_payments": Signal("spending in one category", UNUSUAL),
    "necessities": Signal("payments for necessities", UNUSUAL),
    "cash": Signal("cash", UNUSUAL),
    "spread": Signal("everyday spending", UNUSUAL, is_general=True),
    "fees": Signal("fees", UNUSUAL),
    "gifts": Signal("gifts", UNUSUAL),
    "residence": Signal("home and car costs in care", UNUSUAL),
    "large_purchases": Signal("large payments", UNUSUAL),
    "large_sums": Signal("very large payments", UNUSUAL, is_general=True),
    "double_billing": Signal("repeated payments", UNUSUAL),
    "round_amounts": Signal("round sums", UNUSUAL),
    "weekends": Signal("weekend payments", UNUSUAL, is_general=True),
    "lost_transfers": Signal("transfers that did not arrive", UNUSUAL),
    "missing_income": Signal("income that stopped", UNUSUAL, is_absent=True),
    "stopped_bills": Signal("bills that stopped", UNUSUAL, is_absent=True),
    "raised_bills": Signal("a regular bill that rose", UNUSUAL),
    "new_habit": Signal("a new habit", UNUSUAL),
    "out_of_character": Signal("payments that look made up", UNUSUAL, is_general=True),
}
# Measured against the court's other records. Nothing about these is learned.
RECORDS = {
    "opening_balance": Signal("an opening balance below the last closing", CONTRADICTION, is_absent=True),
    "bank_balance": Signal("a bank that holds less than reported", CONTRADICTION, is_absent=True),
    "arithmetic": Signal("balances that do not follow from the ledger", CONTRADICTION, is_absent=True),
    "not_in_accounting": Signal("bank entries that the accounting omits", CONTRADICTION, is_absent=True),
    "not_at_bank": Signal("filed rows that the bank does not show", CONTRADICTION, is_absent=True),
    "known_income": Signal("known income that does not arrive", CONTRADICTION, is_absent=True),
    "income_after_death": Signal("benefits after death", CONTRADICTION),
    "spending_after_death": Signal("spending after death", CONTRADICTION),
    "care_rate": Signal("care paid above its rate", INDICATION),
    "no_order": Signal("payments marked as court-ordered, with no order", CONTRADICTION),
    "unchecked_order": Signal("payments marked as court-ordered, still to be checked", HINT),
    "cheap_sale": Signal("an asset sold under its value", CONTRADICTION, is_absent=True),
    "no_proceeds": Signal("an asset gone without proceeds", CONTRADICTION, is_absent=True),
    "no_accounting": Signal("accountings that stopped", CONTRADICTION, is_absent=True),
    "related_payee": Signal("payments to the conservator or their kin", INDICATION),
    "gambling": Signal("gambling", INDICATION),
    "shared_invoice": Signal("one bill paid more than once", INDICATION),
    "sole_vendor": Signal("a vendor that only one conservator's wards pay", INDICATION),
    "unusual_payee": Signal("an unusual payee", UNUSUAL),
    "hours": Signal("more hours than a day holds", UNUSUAL),
    "fees_beyond_time": Signal("fees above the time entered", INDICATION),
    "caseload": Signal("spending that is high across the caseload", INDICATION),
}
SIGNALS = SPENDING | RECORDS

GAMBLING = (
    r"\b(casinos?|gambling|bingo|lottery|lotto|poker|slots|sportsbook|betting|racetrack|racino|card club|pull tabs?"
    r"|draftkings|fanduel|betmgm|mystic lake|treasure island|canterbury park|running aces|jackpot junction)\b"
)
