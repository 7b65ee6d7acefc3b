import random
from datetime import datetime, timedelta
from hashlib import md5

import polars as pl
import pytest

from fraud_assets.core.errors import UserError
from fraud_assets.tables.deliveries import accept_deliveries
from harness.product import build, engine_for, stage

pytestmark = pytest.mark.slow

HEADER = (
    "Timestamp,From Bank,Account,To Bank,Account,Amount Received,Receiving Currency,Amount Paid,Payment Currency,"
    "Payment Format"
)
_DRAW = random.Random(1)
TIMES = [datetime(2024, 3, 1) + timedelta(seconds=4001 * n + 7) for n in range(60)]
PARTIES = [
    f"1,A{_DRAW.randrange(9)},2,B{_DRAW.randrange(9)},{n + 5},US Dollar,{n + 5},US Dollar,Cheque" for n in range(60)
]


def lines(first=0, last=60, hours=0, pattern="%Y-%m-%d %H:%M:%S"):
    return [f"{at + timedelta(hours=hours):{pattern}},{rest}" for at, rest in zip(TIMES, PARTIES, strict=True)][
        first:last
    ]


def delivered(root, upto="evidence", header=HEADER, **files):
    folder = root / "data" / "laundering"
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in files.items():
        path = folder / f"{name}.csv"
        path.unlink() if rows is None else path.write_text("\n".join([header, *rows, ""]))
    engine = build(engine_for("laundering", root / "data", root / "home"), upto)
    accept_deliveries(engine.place)
    return stage(engine, upto)


def ids(evidence):
    return dict(evidence.select("entity_id", "amount_paid").rows())


def test_an_id_comes_from_the_content_whatever_the_files_name_or_order(tmp_path):
    rows = [*lines(0, 9), lines()[0]]
    first = delivered(tmp_path / "a", t=rows)
    # Decisions are stored under it, so its formula is fixed.
    _, sender, _, receiver = PARTIES[0].split(",")[:4]
    mark = md5(f"1709251207000000|1/{sender}|2/{receiver}|5.00000000".encode()).hexdigest()[:10]
    assert first["entity_id"][:2].to_list() == [f"20240301T0000-{mark}", f"20240301T0000-{mark}-2"]
    respelt = [row.replace("US Dollar", "USD").replace("Cheque", "CHEQUE") for row in reversed(rows)]
    other = delivered(tmp_path / "b", renamed=respelt)
    assert ids(other) == ids(first) and len(ids(first)) == 10
    assert other.filter(amount_paid=13).select("source", "line").row(0) == ("renamed.csv", 3)


def test_an_extracts_own_id_is_taken_and_amends(tmp_path):
    rows, header = [f"T{n},{row}" for n, row in enumerate([*lines(0, 3), lines()[0]])], f"transaction_id,{HEADER}"
    assert ids(delivered(tmp_path, header=header, t=rows)) == {"T0": 5, "T1": 6, "T2": 7, "T3": 5}
    later = [rows[1].replace(",6,", ",60,"), f"T4,{lines()[0]}"]
    assert ids(delivered(tmp_path, header=header, u=later)) == {"T0": 5, "T1": 60, "T2": 7, "T3": 5, "T4": 5}


AGAIN = {
    "in another zone": lines(20, hours=-5),
    "with an offset": lines(20, hours=2, pattern="%Y-%m-%dT%H:%M:%S+02:00"),
    "as summer time begins": lines(20, 35, hours=1) + lines(35, hours=2),
    "without seconds": lines(20, pattern="%Y-%m-%d %H:%M"),
    "without a time of day": lines(20, pattern="%Y-%m-%d"),
    "in other words": [row.replace("US Dollar", "USD").replace("Cheque", "Check") for row in lines(20)],
}


@pytest.mark.parametrize("name", ["t", "later"])
@pytest.mark.parametrize("how", AGAIN)
def test_transfers_that_are_sent_again_count_once_and_keep_their_ids(tmp_path, how, name):
    first = ids(delivered(tmp_path, t=lines(0, 50)))
    both = delivered(tmp_path, **{name: AGAIN[how]})
    assert sorted(both["amount_paid"]) == list(range(5, 65))
    assert first.items() <= ids(both).items()


def test_a_corrected_time_replaces_its_transfer_and_a_file_of_other_transfers_for_those_days_stops(tmp_path):
    delivered(tmp_path, t=lines(0, 20))
    assert sorted(delivered(tmp_path, t=[*lines(0, 19), *lines(19, 20, hours=-3)])["amount_paid"]) == list(range(5, 25))
    with pytest.raises(UserError, match="has others for their days"):
        delivered(tmp_path, t=[row.replace(",1,A", ",1,Z").replace(",Cheque", ",ACH") for row in lines(0, 15)])


def test_regular_payments_in_neighbouring_files_are_no_repeats(tmp_path):
    def half_day(hour):
        own = [f"2024-03-01 {hour + n:02}:{n}7,1,C{hour}{n},2,B,9,Euro,9,Euro,ACH" for n in range(6)]
        return [*own, *(f"2024-03-01 {hour + n:02}:00,1,A,2,B,9,Euro,9,Euro,ACH" for n in (0, 5))]

    assert delivered(tmp_path, a=half_day(0), b=half_day(6), c=half_day(12)).height == 24


def test_a_code_beside_a_name_is_no_change_of_currency(tmp_path):
    rows = [
        f"2024-03-01 0{n}:00,1,A,2,B,9,{got},9,{paid},ACH"
        for n, (got, paid) in enumerate([("USD", "US Dollar"), ("US Dollar", "USD"), ("EUR", "USD")])
    ]
    features = delivered(tmp_path, "features", t=rows).sort("entity_id")
    assert features["changes_currency"].cast(pl.Boolean).to_list() == [False, False, True]
    assert set(features["payment_currency"]) == {"US Dollar"}


def test_a_file_that_fails_a_later_table_is_gone_once_it_is_taken_away(tmp_path):
    delivered(tmp_path, t=lines(0, 5))
    with pytest.raises(UserError, match="no exchange rate"):
        delivered(tmp_path, bad=[row.replace("US Dollar", "Krona") for row in lines(5, 9)])
    assert delivered(tmp_path, bad=None).height == 5
