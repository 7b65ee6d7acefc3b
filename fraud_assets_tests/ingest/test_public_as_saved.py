"""Each public case beside its clean twin, as far as the tables from which all else follows."""

import polars as pl
import pytest

from fraud_assets.core.errors import UserError
from fraud_assets_tests.marks import needs_public_data
from harness.product import PUBLIC, build, engine_for, stage

pytestmark = [needs_public_data, pytest.mark.slow]

CASES = PUBLIC / "as_saved"
STOPS = {
    "mixed-currency": "more than one currency",
    "xlsx-16-digit-ids": "a spreadsheet rounded it",
    "half-swapped-dates": "swaps day and month",
    "year-first-two-digits": "the year comes first or last",
    "no-header": "If it has no header",
}


def rows(data, home):
    if (data / "cards").is_dir():
        found = stage(build(engine_for("cards", data, home), "raw_rows"), "raw_rows")
    else:
        found = stage(build(engine_for("conservator", data, home), "evidence", [2023]), "evidence", 2023)
    names = sorted(set(found.columns) - {"source", "line"})
    return found.select(names).sort(names)


@pytest.mark.parametrize("case", sorted(path.name for path in CASES.glob("*/")))
def test_a_file_as_it_was_saved_gives_the_rows_of_its_twin_or_stops(tmp_path, case):
    if case in STOPS:
        with pytest.raises(UserError, match=STOPS[case]):
            rows(CASES / case / "data", tmp_path)
        return
    saved, clean = (rows(CASES / case / name, tmp_path / name) for name in ("data", "clean"))
    if case == "region-na":
        saved = saved.with_columns(saved["region"].replace("NA", "AMER"))
    if case == "zone-abbreviation":
        written = pl.read_csv(CASES / case / "data" / "cards" / "x.csv")["posted_at"]
        hours = clean["entity_id"].str.slice(1).cast(pl.Int64).map_elements(lambda n: 7 + ("PST" in written[n]))
        clean = clean.with_columns(pl.col("posted_at") + pl.duration(hours=hours))
    assert saved.height > 500
    assert saved.equals(clean)
