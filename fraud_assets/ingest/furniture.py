"""Lines that exports put around their rows. Cells are joined by " | " before they are matched."""

FURNITURE = r"(?i)^([-=\s|]*|\(\d[\d,.]* rows?(\(s\))? affected\)|completion time: .*|```\w*)$"
TOTAL = r"(?i)^(grand |sub-?)?(totals?|sum|summe):?( \||$)"
