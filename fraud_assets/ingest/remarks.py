"""Lines that exports put among their rows: rules, row counts, totals and balances."""

import polars as pl

# Matched against a row's filled cells, joined by " | ".
DECORATION = (
    r"(?i)^([-=_*\s|]*|\(\d[\d,.]* rows?(\(s\))?( affected)?\)|\d[\d,.]* rows? selected\.?|completion time: .*|```\w*"
    r"|page \d+( of \d+)?|[-*\s]*end of (report|statement|file)[-*\s]*|(generated|printed|exported) (on|by|at) [^|]*)$"
)

# Matched against one cell. Sum and Suma are names too, so they count only alone.
_TOTAL = r"(grand |sub[- ]?)?(totals?|totaal|totale|summe|zwischensumme|gesamt(summe|ergebnis)?|sous-total)"
_ALONE = rf"^[\s*]*({_TOTAL}|(grand )?suma?)[\s:*]*$"
PLAIN_TOTAL = rf"(?i){_ALONE}|^(average|mean|median|count|all):?$"
TOTAL = rf"(?i){_ALONE}|^[\s*]*({_TOTAL}|sum of)[\s:*(]|\s(sub-?)?(totals?|ergebnis)[\s:*]*$"
_MONTH = "january|february|march|april|may|june|july|august|september|october|november|december"
_PERIOD = rf"(({_MONTH}|q[1-4])( [0-9]{{4}})?|[0-9]{{4}})"
NO_FIRM = (
    r"(?i)^[\s*]*(sub[- ]?totals?|(grand|daily|weekly|monthly|quarterly|yearly|annual|month|year|period|page) totals?"
    r"|totals|total for .*|total (debits|credits|withdrawals|deposits|payments|receipts|disbursements|expenses|income)"
    rf"|total {_PERIOD}|{_PERIOD} total)[\s:*]*$"
)
_WHEN = r"\s+(as of|as at|at|on|for|from)\b.*"
BALANCE = (
    r"(?i)^[\s*]*(((statement |account )?(opening|closing|beginning|begin|starting|start|ending|end|final) "
    r"(ledger |account |statement |cash |book )?bal(ance)?( [bc]/?(f|d|fwd))?"
    r"|bal(ance|\.)? (((brought|carried) )?(forward|fwd|down)|[bc]/?(f|d|fwd))|(brought|carried) forward"
    r"|(anfangs|end|schluss|eröffnungs|begin|eind)(saldo|bestand)|saldovortrag|(alter|neuer) kontostand"
    r"|saldo (inicial|iniziale|anterior|finale?)|solde (initial|final|précédent)|(previous|prior|initial) balance)"
    rf"({_WHEN}|\s*[-–:(].*|[^\p{{L}}]*)|balance (as of|as at|at)\b.*)$"
)

# Every total and balance above holds one of these, which are much quicker to look for.
REMARK_STEMS = ("tota", "sum", "gesamt", "ergebnis", "bal", "forward", "saldo", "stand", "solde")
REMARK_STEM = f"(?i){'|'.join(REMARK_STEMS)}"


def remarks_in(values: pl.Series) -> pl.Series | None:
    """Which values speak of a total or a balance. None where none does."""
    if not values.str.contains(REMARK_STEM).any():
        return None
    says = values.str.contains(f"{TOTAL}|{BALANCE}").fill_null(False)
    return says if says.any() else None
