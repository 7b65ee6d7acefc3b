"""Corrections without a key, among rows that are new or merely late."""

import random
from datetime import date, timedelta

import pytest

from fraud_assets.core.errors import UserError
from fraud_assets.domains.conservator.sources import CATEGORIES, TRANSACTIONS
from fraud_assets.domains.laundering.sources import TRANSFERS
from fraud_assets_tests.ingest.office import Office

pytestmark = pytest.mark.slow


def month(number):
    """Two people's rent, weekly allowance, two fares on one day, and shopping."""
    rows = [(1, 700, "Landlord"), (9, f"2.{number}1", "Bus"), (9, f"3.{number}1", "Bus"), (20, f"4.{number}1", "Bus")]
    rows += [(day, 25, "Home") for day in (2, 9, 16, 23)] + [(day, f"{day}.{number}5", "Shop") for day in (5, 12, 28)]
    return [f"{who},2023-{number:02}-{day:02},{amount},{payee},0" for who in "ab" for day, amount, payee in rows]


JAN, FEB, MAR = month(1), month(2), month(3)
RENT, SHOPPING = "a,2023-01-01,700,Landlord,0", "a,2023-01-12,12.15,Shop,0"
CORRECTIONS = {
    "amount": (SHOPPING, "a,2023-01-12,21.15,Shop,0"),
    "amount, marked as amended": (RENT, "a,2023-01-01,770,Landlord,1"),
    "payee": (SHOPPING, "a,2023-01-12,12.15,Chemist,0"),
    "date": (SHOPPING, "a,2023-01-21,12.15,Shop,0"),
    "date of the rent": (RENT, "a,2023-01-03,700,Landlord,0"),
    "date, to the year before": (RENT, "a,2022-12-30,700,Landlord,0"),
}


class Court(Office):
    def __init__(self, root):
        super().__init__(root, (TRANSACTIONS, CATEGORIES), "CaseFileId,TransactionDate,Amount,Payee,Amended")

    def run(self, publishes=True, **files):
        cells = [row.split(",") for row in super().run(publishes, **files)]
        return sorted(",".join(filter(None, row)) for row in cells)


@pytest.fixture
def court(tmp_path):
    return Court(tmp_path)


def but(rows, *gone):
    return [row for row in rows if row not in gone]


def assert_stops_then_amends(court, files, after):
    with pytest.raises(UserError, match=r"correction of 1 rows of jan\.csv.* its line \d+, which line \d+") as error:
        court.run(**files)
    assert not any(cell in str(error.value) for cell in ("2023", "Shop", "Landlord", "700"))
    court.settings = {"deliveries": {"transactions": "amend"}}
    assert court.run() == sorted(after)
    court.settings = {}
    assert court.run() == sorted(after)


@pytest.mark.parametrize("others", [[], FEB], ids=["alone", "in next month's file"])
@pytest.mark.parametrize("how", CORRECTIONS)
def test_a_corrected_payment_stops_and_one_run_with_the_setting_replaces_it(court, how, others):
    wrong, right = CORRECTIONS[how]
    court.run(jan=JAN)
    assert_stops_then_amends(court, {"feb": [*others, right]}, [*but(JAN, wrong), right, *others])


WRONG, RIGHT = CORRECTIONS["date"]
# The runs before, and the files of the run that brings the correction.
ARRIVALS = {
    "after the file was archived": ([{"jan": JAN}], {"jan": None, "feb": [*FEB, RIGHT], "mar": MAR}),
    "two months on": ([{"jan": JAN}, {"feb": FEB}], {"mar": [*MAR, RIGHT]}),
    "under the same name": ([{"jan": JAN}, {"jan": FEB}], {"jan": [*MAR, RIGHT]}),
    "in an overlapping export": ([{"jan": JAN, "feb": FEB}], {"q": [*FEB, *MAR, RIGHT]}),
    "in the first run": ([], {"jan": JAN, "feb": [*FEB, RIGHT], "mar": MAR}),
    "in the first run, alone": ([], {"jan": JAN + FEB + MAR, "corrections": [RIGHT]}),
}


@pytest.mark.parametrize("how", ARRIVALS)
def test_it_stops_however_the_files_come(court, how):
    before, files = ARRIVALS[how]
    for each in before:
        court.run(**each)
    assert_stops_then_amends(court, files, [*but(JAN, WRONG), RIGHT, *FEB, *MAR])


@pytest.mark.parametrize("others", [[], but(JAN, "a,2023-01-28,28.15,Shop,0"), but(JAN, SHOPPING) + FEB])
def test_a_payment_that_moves_past_the_last_day_stops_alone_or_where_its_old_day_is_repeated(court, others):
    wrong = SHOPPING if FEB[0] in others else "a,2023-01-28,28.15,Shop,0"
    right = wrong.replace(wrong[2:12], "2023-02-01")
    court.run(jan=JAN)
    assert_stops_then_amends(court, {"new": [*others, right]}, {*but(JAN, wrong), right, *others})


def test_other_peoples_files_hide_no_correction(court):
    own = [[row for row in rows if row[0] == "a"] for rows in (JAN, FEB)]
    others = [row for row in JAN + FEB + MAR if row[0] == "b"]
    court.run(jan=own[0], others=others)
    assert_stops_then_amends(court, {"feb": [*own[1], RIGHT]}, [*but(own[0], WRONG), RIGHT, *own[1], *others])


LATE = {
    "rent": "a,2023-02-01,700,Landlord,0",
    "a weekly payment": "a,2023-02-16,25,Home,0",
    "a second fare": "a,2023-02-09,3.21,Bus,0",
    "shopping": "a,2023-02-12,12.25,Shop,0",
    "another payee on a busy day": "a,2023-02-09,8,Chemist,0",
}


@pytest.mark.parametrize("name", ["mar", "feb"])
@pytest.mark.parametrize("how", LATE)
def test_an_ordinary_late_row_counts_without_a_word(court, how, name):
    court.run(jan=JAN, feb=but(FEB, LATE[how]))
    assert court.run(**{name: [*MAR, LATE[how]]}) == sorted({*JAN, *FEB, *MAR, LATE[how]})
    assert court.failed == []


def test_where_two_payments_a_day_are_common_another_amount_is_only_named(court):
    cards = [f"c,2023-01-{day:02},{amount},Shop {day},0" for day in range(1, 21) for amount in (1, 2)]
    late = "a,2023-01-12,21.15,Shop,0"
    court.run(jan=JAN + cards)
    assert len(court.run(feb=[late, *FEB, "c,2023-02-01,1,Bus,0"])) == len(JAN + cards + FEB) + 2
    assert "on lines 2." in court.failed[0]


def test_a_row_that_was_added_by_the_setting_never_stops_again(court):
    court.settings = {"deliveries": {"transactions": "add"}}
    court.run(jan=JAN, feb=[*FEB, RIGHT])
    court.settings = {}
    assert court.run() == sorted([*JAN, *FEB, RIGHT])
    assert court.run(feb=None, q=[*FEB, RIGHT, *MAR]) == sorted([*JAN, *FEB, RIGHT, *MAR])


def test_one_among_many_late_rows_is_named_and_correcting_the_earlier_file_mends_it(court):
    late = [f"b,2023-01-1{n},{n}.5,Chemist,0" for n in range(1, 5)]
    court.run(jan=JAN)
    assert court.run(feb=[RIGHT, *FEB, *late]) == sorted([*JAN, RIGHT, *FEB, *late])
    (finding,) = court.failed
    assert finding.startswith("feb.csv has 1 late rows") and "on lines 2." in finding
    assert court.run(jan=[*but(JAN, WRONG), RIGHT]) == sorted([*but(JAN, WRONG), RIGHT, *FEB, *late])
    assert court.failed == []


@pytest.mark.parametrize("right", ["2023-01-05 10:00,1,A5,2,B,8,Euro,8", "2023-01-06 11:30,1,A5,2,B,5,Euro,5"])
def test_a_corrected_transfer_stops_too(tmp_path, right):
    header = "Timestamp,From Bank,From Account,To Bank,To Account,Amount Received,Receiving Currency,Amount Paid"
    bank = Office(tmp_path, (TRANSFERS,), f"{header},Payment Currency,Payment Format")
    first, second = ([f"2023-0{m}-0{n} 10:00,1,A{n},2,B,{n},Euro,{n},Euro,ACH" for n in range(1, 9)] for m in (1, 2))
    bank.run(jan=first)
    with pytest.raises(UserError, match=r"jan\.csv, such as its line 6, which line 10"):
        bank.run(feb=[*second, f"{right},Euro,ACH"])
    bank.settings = {"deliveries": {"transfers": "amend"}}
    assert len(bank.run()) == 16


@pytest.mark.parametrize("months", [1, 2])
@pytest.mark.parametrize("names", ["kept", "archived", "overwritten"])
def test_exports_by_the_day_of_entry_add_up_to_the_ledger(court, names, months):
    draw, entered = random.Random(months), {}
    for number in range(300):
        day = date(2023, 1, 1) + timedelta(number // 2)
        row = f"{draw.choice('ab')},{day},{number + 1},Payee {number},0"
        entered[row] = day.month + (draw.random() < 0.05)
    for last in range(months, 6):
        files = {
            "f" if names == "overwritten" else f"f{last}": [r for r, m in entered.items() if 0 <= last - m < months]
        }
        files |= {f"f{last - 1}": None} if names == "archived" and last > months else {}
        assert court.run(**files) == sorted(row for row, number in entered.items() if number <= last)
