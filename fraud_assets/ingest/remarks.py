"""Lines that exports put among their rows: rules, row counts, totals and balances."""

# Matched against a row's filled cells, joined by " | ".
DECORATION = (
    r"(?i)^([-=_*\s|]*|\(\d[\d,.]* rows?(\(s\))?( affected)?\)|\d[\d,.]* rows? selected\.?|completion time: .*|```\w*)$"
)

# Matched against one cell.
_SUM = r"(grand |sub[- ]?)?(totals?|totaal|totale|sum|suma|summe|zwischensumme|gesamt(summe|ergebnis)?|sous-total)"
PLAIN_TOTAL = rf"(?i)^[\s*]*{_SUM}[\s:*]*$"
TOTAL = rf"(?i)^[\s*]*{_SUM}([\s:*(]|$)|\s(sub-?)?(totals?|ergebnis)[\s:*]*$"
NO_FIRM = r"(?i)^[\s*]*(sub[- ]?totals?|(grand|monthly|yearly|annual|page) totals?|totals|total for .*)[\s:*]*$"
_DATED = r"(\s+(as of|as at|at|on|for|from)\b.*|[^\p{L}]*)$"
BALANCE = (
    r"(?i)^[\s*]*((opening|closing|beginning|starting|start|ending|end) (ledger |account )?bal(ance)?"
    r"|bal(ance|\.)? (((brought|carried) )?(forward|fwd)|[bc]/?(f|d|fwd))|(brought|carried) forward"
    rf"|(anfangs|end|schluss)(saldo|bestand)|saldo (inicial|anterior|final)|(previous|prior|initial) balance){_DATED}"
)
