"""Columns padded with spaces, as SQL Server Management Studio and sqlcmd write results unless told otherwise."""

import csv
import io
import re

from fraud_assets.ingest.remarks import DECORATION

_RULE = re.compile(r"^-+( -+)+ *$", re.MULTILINE)
_TOP_CHARACTERS = 2**16


def with_separators(text: str) -> str | None:
    """The same lines with commas, cut where the dashes under the header are. None without such dashes."""
    rule = _RULE.search(text, 0, _TOP_CHARACTERS)
    if rule is None:
        return None
    starts = [dashes.start() for dashes in re.finditer(r"-+", rule[0])]
    spans = list(zip(starts, [*starts[1:], None], strict=True))
    result = io.StringIO()
    writer = csv.writer(result, lineterminator="\n")
    for line in text.split("\n"):
        is_row = not re.match(DECORATION, line) and all(line[start - 1 : start] in " " for start in starts[1:])
        cells = [line[start:end].strip() for start, end in spans if start <= len(line) + 1]
        writer.writerow(cells if is_row else [line.strip("- ")])
    return result.getvalue()[:-1]
