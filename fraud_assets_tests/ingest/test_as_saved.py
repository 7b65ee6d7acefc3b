"""Files as banks, spreadsheets and people save them, kind by kind."""

import io
import random
import re
import tomllib
from dataclasses import replace
from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import DomainOptions
from fraud_assets.domains.conservator.sources import sources
from fraud_assets.ingest.columns import Column, Source
from fraud_assets.ingest.cures import cure
from fraud_assets.ingest.extract import read_file
from fraud_assets.ingest.files import data_files
from fraud_assets.ingest.infer import count_values, infer
from fraud_assets_tests.ingest.office import Office
from fraud_assets_tests.ingest.reading import read_files

LEDGER = Source(
    "ledger",
    "",
    (
        Column("Who", "id", ""),
        Column("Day", "date", "", nullable=False),
        Column("Amount", "money", "", nullable=False),
        Column("What", "text", "", required=False),
        Column("Direction", "category", "", required=False, choices=("debit", "credit"), direction_of="Amount"),
    ),
)
HEADER = "Who;Day;Amount;What"
DAY = date(2023, 1, 31)


@pytest.fixture
def read(tmp_path):
    def read_one(content, source=LEDGER, **settings):
        (extract,) = read_files(tmp_path, [content], source, **settings)
        return extract

    return read_one


@pytest.fixture
def column(read):
    def read_column(kind, cells, name="X", **format_):
        source = Source("one", "", (Column("N", "integer", ""), Column(name, kind, "")))
        text = f"N|{name}\n" + "".join(f"{n}|{cell}\n" for n, cell in enumerate(cells))
        extract = read(text, source, formats={name: format_})
        kept = dict(extract.rows.select("N", name).rows())
        return [kept.get(n, "bad") for n in range(len(cells))]

    return read_column


def lines(*rows, header=HEADER):
    return "\n".join([header, *rows, ""])


def book(*sheets, change=lambda sheets: None, **options):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yy", **options}) as workbook:
        for rows in sheets:
            sheet = workbook.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        change(workbook.worksheets())
    return content.getvalue()


SHEET = [HEADER.split(";"), ["a", DAY, 1, "Rent"], ["a", DAY, 2, "Rent"], ["b", DAY, 4, "Food"]]


def advised(error):
    """The first setting that a refusal spells out, as a user would paste it."""
    return tomllib.loads(re.search(r'(files|formats)\.\S+ = (true|"\w+")', str(error.value))[0])


@pytest.mark.parametrize(
    "cell",
    ["1234.50€", "1 234,50 zł", "kr. 1.234,50", "R$ 1.234,50", "Rs.1,234.50", "CHF 1'234.50", "SEK1234.5", "R1 234.50",
     "$1,234.50 USD", "1234,5 Kč", "+ £1,234.50", "1,234.50 Dr", '="1234.50"', "１２３４.５円", "1234.5 euros"],
)  # fmt: skip
def test_what_stands_beside_an_amount_is_not_part_of_it(column, cell):
    assert column("money", [cell]) == [Decimal("1234.5")]


def test_signs(column):
    cells = ["-$5", "$-5", "($5.00)", "$ (5)", "5-", "5.00 CR", "CR 5", "5Cr.", "5.-", "5 DR", "5 kg", "--5", "5 6"]
    assert column("money", cells) == [-5] * 8 + [5, 5] + ["bad"] * 3
    assert column("money", ["1", "2", "3 DR"]) == [1, 2, -3]


def test_where_a_ledger_marks_only_debits_the_rest_are_credits(read):
    assert read(lines(*(f"a;2023-01-31;{x};x" for x in ("1", "2", "3 DR")))).rows["Amount"].to_list() == [-1, -2, 3]


def test_a_type_that_says_more_than_the_side_still_says_it(read):
    rows = [f"a;2023-01-31;5;{kind}" for kind in ("Withdrawal", "Deposit", "Interest")]
    text = lines(*rows, header="Who;Day;Amount;Type")
    assert read(text).rows["Amount"].to_list() == [5, -5, 5]
    assert "formats.Direction.means" in read(text).doubt
    cured = read(text, formats={"Direction": {"means": {"Interest": "credit"}}})
    assert (cured.rows["Amount"].to_list(), cured.doubt) == ([5, -5, -5], None)
    assert read(text, formats={"Direction": {"verbatim": True}}).rows["Amount"].to_list() == [5, 5, 5]


@pytest.mark.parametrize(
    "files",
    [
        [("Amount (USD)", "5"), ("Amount (JPY)", "600")],
        [("Amount;Currency Name", "5;US Dollar", "600;Japanese Yen")],
        [("Amount", "$5", "C$6")],
    ],
)
def test_a_second_currency_is_seen_wherever_it_is_named(tmp_path, files):
    texts = [lines(*(f"a;2023-01-31;{row}" for row in rows), header=f"Who;Day;{header}") for header, *rows in files]
    with pytest.raises(UserError, match="more than one currency") as caught:
        read_files(tmp_path, texts, LEDGER)
    rates = dict.fromkeys(re.findall(r'"([^"]+)" = \.\.\.', str(caught.value)), 2)
    assert read_files(tmp_path, texts, LEDGER, formats={"Amount": {"units": rates}})[0].rows["Amount"][0] == 10


def test_two_currencies_stop_the_run_until_they_have_rates(read, tmp_path):
    dollars, yen = "a;2023-01-31;$5.00;x", "a;2023-01-31;¥1000;x"
    in_a_column = lines("a;2023-01-31;5;USD", "a;2023-01-31;1000;JPY", header="Who;Day;Amount;Currency")
    for files in ([lines(dollars, yen)], [lines(dollars), lines(yen)], [in_a_column]):
        with pytest.raises(UserError, match=r"more than one currency.*formats\.Amount\.units"):
            read_files(tmp_path, files, LEDGER)
        extracts = read_files(tmp_path, files, LEDGER, formats={"Amount": {"units": {"¥": 0.007, "JPY": 0.007}}})
        assert [amount for extract in extracts for amount in extract.rows["Amount"]] == [5, 7]
    assert read(lines(dollars, "a;2023-01-31;6 USD;x")).rows.height == 2


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Amount", ["5 DR", "6 DR", "2 CR"]),
        ("Amount", ["5", "6", "2 CR"]),
        ("Amount;", ["5;DR", "6;DR", "2;CR"]),
        ("Amount;Income/Expense", ["5;Expense", "6;Expense", "2;Income"]),
        ("Amount;Tran Type", ["5;Payment", "6;Payment", "2;Deposit"]),
        ("Amount;Type", ["5;Money out", "6;Money out", "2;Money in"]),
        ("Amount;Direction", ["5;W", "6;W", "2;D"]),
        ("Amount;Debit;Credit", ["5;5;", "6;6;0.00", "2;;2"]),
        ("Paid out (£);Paid in (£)", ["5;", "6;", ";2"]),
        ("Amount;Debit/Credit", ["5;Debit", "6;DEBIT", "2;Credit"]),
        ("Amount;Dr Cr Indicator", ["-5;D", "-6;D", "2;C"]),
        ("Amount;Transaction Type", ["5;withdrawal", "6;withdrawal", "2;deposit"]),
        ("Amount;Amount (USD)", ["5 DR;1", "6 DR;1", "2 CR;1"]),
        ("Amount (EUR)", ["5,00 S", "6,00 S", "2,00 H"]),
        ("Withdrawals (USD);Deposits (USD)", ["5;", "6;", ";2"]),
        ("Debit;Credit", ["5;0.00", "6;", "-;2"]),
        ("Money In;Money Out;Type", [";-5;ATM", ";-6;POS", "2;;ACH"]),
    ],
)
def test_a_debit_is_positive_however_the_bank_says_it(read, header, cells):
    extract = read(lines(*(f"a;2023-01-31;{each}" for each in cells), header=f"Who;Day;{header}"))
    assert extract.rows.select("Amount", "Direction").rows() == [(5, "debit"), (6, "debit"), (-2, "credit")]


@pytest.mark.parametrize(
    ("header", "kinds"),
    [("Card Type", "Debit Credit"), ("Initials", "CR CR"), ("Type", "Credit Cash"), ("Type", "C C")],
)
def test_other_columns_give_no_direction(read, header, kinds):
    extract = read(lines(*(f"a;2023-01-31;5;{kind}" for kind in kinds.split()), header=f"Who;Day;Amount;{header}"))
    assert extract.rows.select("Amount", "Direction").rows() == [(5, None)] * 2


def test_payments_without_their_credits_are_not_taken_for_the_amount(read):
    with pytest.raises(UserError, match="lacks the column Amount"):
        read(lines("a;2023-01-31;5;0", header="Who;Day;Purchases;Payments"))


def test_a_direction_in_another_language_is_cured_by_settings(read):
    text = lines("a;2023-01-31;5;VYDAJ", "a;2023-01-31;2;PRIJEM", header="Who;Day;Amount;Typ")
    mapped = {"columns": {"ledger.Direction": "Typ"}}
    assert "formats.Direction.means" in cure(read(text, **mapped).rejected["reason"][0])
    means = {"Direction": {"means": {"VYDAJ": "debit", "PRIJEM": "credit"}}}
    assert read(text, **mapped, formats=means).rows["Amount"].to_list() == [5, -2]


def test_totals_and_balances_are_no_payments(read):
    payments = ["a;2023-01-02;10;Rent", "a;2023-01-03;20;Total Wine", "b;2023-01-03;7;Food", "b;2023-01-04;8;Total"]
    rows = [
        "a;2023-01-01;900;Opening Balance",
        *payments[:2],
        "a;2023-01-31;30;Subtotal",
        "b;2023-01-01;;Balance b/f",
        *payments[2:],
        "b Total;;15;",
        "b;2023-01-31;5;Closing balance as of 31/01/2023",
        "x;2023-01-31;45;Grand total",
        "b;2023-01-31;14;Monthly total",
        "Total records: 4",
    ]
    extract = read(lines(*rows))
    assert extract.rows["Amount"].to_list() == [10, 20, 7, 8]
    assert extract.rejected["bad"].to_list() == [False] * 8


@pytest.mark.parametrize("label", ["Opening balance", "Monthly total", "Balance b/f"])
@pytest.mark.parametrize("name", ["What", "Teller's note"])
@pytest.mark.slow
def test_a_payment_cannot_hide_behind_a_label(read, label, name):
    def with_one_on(day):
        rows = [f"a;2023-03-{n:02};10;Rent" for n in range(2, 28, 2)]
        return read(lines(*rows[:6], f"a;2023-03-{day};900;{label}", *rows[6:], header=f"Who;Day;Amount;{name}"))

    assert with_one_on(15).rows["Amount"].sum() == 1030
    assert re.search("line 8.*count as payments", with_one_on(15).doubt)
    assert with_one_on(31).rows["Amount"].sum() == 130
    assert re.search("line 8.*were set aside", with_one_on(31).doubt)


def test_totals_and_balances_that_add_up_go_on_any_day_and_raise_no_doubt(read):
    rows = ["500;Opening Balance - Checking", "5;Rent", "6;Rent", "11;Monthly total", "489;Balance as of 14 Jan"]
    rows += ["489;OPENING BALANCE B/F", "7;Rent", "482;Statement closing balance"]
    extract = read(lines(*(f"a;2023-01-{n};{row}" for n, row in enumerate(rows, start=10))))
    assert (extract.rows["Amount"].to_list(), extract.doubt) == ([5, 6, 7], None)
    above = read(lines(*(f"a;2023-01-10;{row}" for row in ("11;Total Rent", "5;Rent", "6;Rent"))))
    unnamed = read(lines("a;2023-01-10;5;x", "a;2023-01-10;6;x", ";;11;", "Page 1 of 1"))
    for extract in (above, unnamed):
        assert (extract.rows["Amount"].to_list(), extract.rejected["bad"].to_list()) == ([5, 6], [False])


def test_a_total_of_one_side_is_no_payment(read):
    rows = ["5;Dr;a", "6;Cr;b", "7;Dr;c", "12;Dr;Total debits", "6;Cr;Total credits", "9;Dr;January 2023 total"]
    text = lines(*(f"a;2023-01-20;{row}" for row in rows), header="Who;Day;Amount;Dr/Cr;What")
    assert read(text).rows["Amount"].to_list() == [5, -6, 7]


def test_columns_that_only_look_like_a_side_or_a_second_currency(read):
    content, lists = io.BytesIO(), [[1], [2]]
    rows = {"Who": ["a", "a"], "Day": [DAY, DAY], "Amount": ["$5", "$6"], "Currency": ["US Dollars", "usd"]}
    pq.write_table(pa.table(rows | {"In": lists, "Out": lists}), content)
    assert read(content.getvalue()).rows["Amount"].to_list() == [5, 6]


def test_a_firm_or_a_person_is_no_total(read):
    assert read(lines("7;2023-01-10;5;Total Wine", header="Who;Day;Amount;Vendor name")).rows.height == 1
    source = Source("own", "", (Column("Name", "id", "", nullable=False), *LEDGER.columns[2:4]))
    rows = ["Suma Rao;5;", "Sum Wai;7;", "Al Bo;8;x", "Total;20;", "Average;6.67;"]
    extract = read(lines(*rows, header="Name;Amount;What"), source)
    assert (extract.rows["Amount"].to_list(), extract.doubt) == ([5, 7, 8], None)


@pytest.mark.parametrize(
    "cell",
    ["Dienstag, 31. Januar 2023", "31 01 2023", "2023_01_31", "1/31'23", "20230131.0", "31/01/2023 (Tue)",
     "2023-01-31+01:00", "13:30 31/01/2023"],
)  # fmt: skip
def test_more_spellings_of_a_day(read, cell):
    assert read(lines(f"a;{cell};1;x", "a;2023-02-20;1;x")).rows["Day"][0] == DAY


def test_a_year_before_a_months_name_is_not_taken_for_the_day(read):
    text = lines("a;23-Jan-05;1;x", "a;23-Jan-31;1;x")
    with pytest.raises(UserError, match='"%y-%b-%d"'):
        read(text)
    assert read(text, formats={"Day": {"date": "%y-%b-%d"}}).rows["Day"][1] == DAY


def test_a_subtotal_with_its_label_for_an_id_is_no_case(read):
    source = Source("own", "", (Column("Id", "id", "", nullable=False), Column("Sum", "number", "")))
    rows = [*(f"T{n};{n}" for n in range(1, 9)), "Total AMER;36", "Total Wine;3", *(f"U{n};1" for n in range(9))]
    assert read(lines(*rows, header="Id;Sum"), source).rejected["cells"].to_list() == ["Total AMER | 36"]


@pytest.mark.parametrize(
    "cell",
    ["Jan 31, 2023 1:30:00 PM PST", "Tue, 31 Jan 2023 16:30:00 -0500", "Tue Jan 31 22:30:00 CET 2023", "1675200600",
     "31-JAN-23 09.30.00.000000 PM", "31JAN2023:21:30:00", "31/Jan/2023:21:30:00 +0000", "Jan 31 2023  9:30PM",
     "20230131T213000Z", "20230131213000", "2023年1月31日 21:30", "31. Januar 2023 21:30", "1675200600000",
     "31 de enero de 2023 21:30", "January 31st, 2023 at 9:30 p.m.", "2023-01-31 16:30 America/New_York",
     "1/31/2023 4:30 PM ET", "Tue Jan 31 2023 22:30:00 GMT+0100 (Central European Standard Time)",
     "2023-02-01 03:00:00 UTC+5:30", "2023-Jan-31 21:30", "2023-01-31T21:30:00.000", "2023-01-31 21:30:00 +0000 UTC"],
)  # fmt: skip
def test_a_time_is_the_same_in_any_spelling_and_zone(column, cell):
    assert column("timestamp", [cell]) == [datetime(2023, 1, 31, 21, 30)]


def test_a_format_cures_what_no_rule_reads(column):
    assert column("timestamp", ["2023-02-01 03:00 IST"]) == ["bad"]
    cells, moment = ["2023-02-01 03:00 IST", "2023-02-01 03:00:00"], datetime(2023, 1, 31, 21, 30)
    assert column("timestamp", cells, time_zone="Asia/Kolkata") == [moment] * 2
    assert column("date", ["930131"], date="%y%m%d") == [date(1993, 1, 31)]
    assert column("number", ["5 pcs", "2k", "-999"], units={"pcs": 1, "k": 1000}, empty=["-999"]) == [5, 2000, None]
    assert column("flag", ["ja", "nein"], means={"ja": "yes", "nein": "no"}) == [1, 0]
    assert column("id", ["NA", "2E+11"], verbatim=True) == ["NA", "2E+11"]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_dates_are_read_rightly_or_not_at_all(read, seed):
    draw = random.Random(seed)
    days = [date(2021, 1, 1) + timedelta(draw.randrange(900)) for _ in range(draw.choice([8, 60]))]
    for pattern, order in (("%d/%m/%y", "dmy"), ("%m-%d-%Y", "mdy"), ("%y/%m/%d", "ymd"), ("%d.%m.%Y", "dmy")):
        text = lines(*(f"a;{day:{pattern}};1;x" for day in days))
        try:
            assert read(text).rows["Day"].to_list() == days
        except UserError as error:
            assert f'"{order}"' in str(error)
        assert read(text, date_order=order).rows["Day"].to_list() == days


def test_one_feed_has_one_order(tmp_path):
    def months(*days, **settings):
        files = [lines(f"a;{day}/2023;1;x") for day in days]
        return [extract.rows["Day"][0].month for extract in read_files(tmp_path, files, LEDGER, **settings)]

    assert months("05/03", "28/02") == [3, 2]
    assert months("05/03", earlier={"ledger": "mdy"}) == [5]
    with pytest.raises(UserError, match='day first, but date_order is "mdy"'):
        months("28/02", "05/03", date_order="mdy")
    with pytest.raises(UserError, match="unlike earlier files"):
        months("28/02", earlier={"ledger": "mdy"})
    with pytest.raises(UserError, match=r"b\.csv has dates with the month first, unlike a\.csv") as caught:
        months("28/02", "02/27", "05/03")
    assert months("28/02", "02/27", "05/03", **advised(caught)) == [2, 2, 3]


def test_a_single_day_does_not_show_where_its_year_stands(read):
    with pytest.raises(UserError, match="year comes first or last"):
        read(lines("a;23/01/05;1;x"))


def test_dates_that_a_spreadsheet_half_swapped(read):
    content = book([SHEET[0], ["a", date(2023, 9, 1), 1], ["a", "13/01/2023", 1]])
    with pytest.raises(UserError, match="swaps day and month") as caught:
        read(content)
    assert read(content, **advised(caught)).rows["Day"].to_list() == [date(2023, 1, 9), date(2023, 1, 13)]
    assert read(content, formats={"Day": {"swapped": False}}).rows["Day"][0] == date(2023, 9, 1)


def test_ids_that_a_spreadsheet_wrapped_or_damaged(column, read):
    assert column("id", ['="007"', '"=""008"""', "'009", "'t Hooft", "1.23E+15", "1.2E15"]) == [
        *("007", "008", "009", "'t Hooft", "bad", "bad")
    ]
    cut = [f"41112222333300{n}0" for n in range(3)]
    assert column("id", cut) == ["bad"] * 3
    assert column("id", [*cut, "4111222233330001"])[:3] == cut
    assert read(book([SHEET[0], [int(cut[0]), DAY, 1]])).rejected["bad"].to_list() == [True]
    assert read(book([SHEET[0], [cut[0], DAY, 1]])).rows["Who"].to_list() == cut[:1]


@pytest.mark.parametrize("exact_ids", [False, True])
def test_an_id_that_was_published_wrapped_or_garbled_stays_so(tmp_path, monkeypatch, exact_ids):
    ids = ['="007"', '="7"', "'008", "ZÃ¼rich"]
    office = Office(tmp_path, (replace(LEDGER, year_column="Day"),), HEADER, {"exact_ids": exact_ids})
    with monkeypatch.context() as release:
        release.setattr("fraud_assets.ingest.cells.tidied", lambda text: text)
        office.run(a=[f"{each};2023-01-31;1;x" for each in ids])
    rows = office.run(b=[f"{each};2023-02-28;2;x" for each in (*ids, "009")])
    assert sorted(row.split(",")[0] for row in rows) == sorted([*ids, *ids, "009"])


def test_a_word_among_numbers_is_an_empty_cell_and_is_reported(column, read):
    assert column("number", ["1", "MISSEDDATA", "#DIV/0!", "1x"]) == [1, None, None, "bad"]
    source = Source("own", "", (Column("Id", "id", ""), Column("Sum", "number", "")))
    text = lines(*["a;1"] * 9, "b;MISSEDDATA", "Id;Sum", *["c;1"] * 9, header="Id;Sum")
    extract = read(text, source)
    assert extract.rows.height == 19
    assert "1 cells of Sum hold a word, first on line 11" in extract.doubt
    assert read(text, source, formats={"sum": {"empty": ["MISSEDDATA"]}}).doubt is None


def test_na_is_a_place_among_places(column):
    assert column("category", ["EU", "NA", "APAC"]) == ["EU", "NA", "APAC"]
    assert column("category", ["Europe", "NA"], name="SalesRegion") == ["Europe", "NA"]
    assert column("category", ["web", "NA"]) == ["web", None]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([f"192.168.{n % 3 * 50 + 20}.{n + 100}" for n in range(30)], "code"),
        ([f"R{n}" for n in range(30)], "code"),
        ([f"{n},50 zł" for n in range(30)], "number"),
        ([f"4.1112{n}E+15" for n in range(30)], "text"),
        (["93/01/31", "94/02/01"], "date"),
    ],
)
def test_what_only_looks_like_a_number(cells, expected):
    assert infer("x", count_values([pa.chunked_array([cells])])).type == expected


def test_text_is_not_garbled(read):
    text, added = lines("a;2023-01-31;1;Zürich €5.00 ”"), "a;2023-01-31;1;Café\n"
    for content in (text + added, (text + added).encode("cp1252"), text.encode("utf-8-sig") + added.encode("cp1252")):
        assert read(content).rows["What"].to_list() == ["Zürich €5.00 ”", "Café"]
    assert read(lines("a;2023-01-31;1;CAFÉ’S é").encode("cp1252")).rows["What"][0] == "CAFÉ’S é"
    names = ["Łódź", "José", "voilà", "Иванов", "東京電力", "£5", "Ångström", "Đặng"]
    mixed = read(lines(*(f"a;2023-01-31;€1;{name}" for name in names)).encode() + added.encode("cp1252"))
    assert (mixed.rows["What"].to_list(), mixed.doubt) == ([*names, "Café"], None)
    assert read(lines("a;2023-01-31;1;ZÃ¼rich")).rows["What"][0] == "Zürich"


def test_another_encoding_is_pointed_out(read):
    content = lines("a;2023-01-31;1;東京、商店").encode("shift_jis")
    assert "name its `encoding`" in read(content).doubt
    assert read(content, encoding="shift_jis").rows["What"][0] == "東京、商店"


def test_a_merged_name_is_each_rows_and_a_merged_amount_counts_once(read):
    def merge(sheets):
        sheets[0].merge_range("D2:D4", "Care")
        sheets[0].merge_range("C3:C4", 6)

    extract = read(book(SHEET, change=merge))
    assert extract.rows.select("Amount", "What").rows() == [(1, "Care"), (6, "Care")]
    assert extract.rejected["reason"].to_list() == ["Amount is merged with the cell above"]


def test_sheets_that_continue_are_read_and_others_are_not(tmp_path):
    def hide(sheets):
        sheets[4].hide()

    notes, pivot = [["Made by", "accounts", "for the", "audit"]], [["What", "Amount"], ["Rent", 3]]
    content = book(SHEET, SHEET[1:], notes, pivot, SHEET, change=hide)
    first, second = read_files(tmp_path, [content], LEDGER)
    assert (first.rows["line"].to_list(), second.rows["line"].to_list()) == ([2, 3, 4], [1, 2, 3])
    assert re.search("hidden sheet Sheet5.*Sheet4 lacks", first.doubt)
    (chosen,) = read_files(tmp_path, [content], LEDGER, files={"*.csv": {"sheets": ["Sheet5"]}})
    assert (chosen.rows.height, chosen.doubt) == (3, None)


def test_no_sheet_of_rows_is_lost_unseen(tmp_path):
    extracts = read_files(
        tmp_path, [book(SHEET, [["continued"], *SHEET[1:]], [["a", DAY, 1, "401k"], *SHEET[1:]])], LEDGER
    )
    assert [extract.rows.height for extract in extracts] == [3, 3, 4]
    (extract,) = read_files(tmp_path, [book(SHEET[1:], SHEET)], LEDGER)
    codes = Source("codes", "", (Column("Id", "id", ""), Column("Label", "flag", "")))
    assert len(read_files(tmp_path, [book([["Id", "Label"], ["P1", "No"]], [["P2", "Yes"]])], codes)) == 2
    assert "Sheet1 has rows like another sheet's" in extract.doubt


@pytest.mark.parametrize(
    "summary",
    [[["CaseFileId", "Sum of Amount"], [1, 5]], [["CaseFileId", "Amount"], [1, 5]],
     [["Category", "Total"], ["Rent", 5]], [["Date", "Amount"], [DAY, 5]]],
)  # fmt: skip
def test_a_summary_sheet_is_not_taken_for_another_of_the_courts_tables(tmp_path, summary):
    path = tmp_path / "a.xlsx"
    path.write_bytes(book([["CaseFileId", "Date", "Amount", "Category"], [1, DAY, 5, "Rent"]], summary))
    (extract,) = read_file(path, path.name, sources({}), DomainOptions())
    assert "Sheet2 lacks" in extract.doubt


def test_a_far_stray_cell_costs_nothing(read):
    assert read(book(SHEET, change=lambda sheets: sheets[0].write("XFD100001", "x"))).rows.height == 3
    wide = [[*row, *range(100)] for row in SHEET]
    with pytest.raises(UserError, match="down to row 1,000,000"):
        read(book(wide, change=lambda sheets: sheets[0].write("A1000000", "x")))


def test_a_workbooks_numbers_keep_their_digits_and_its_days_their_epoch(read):
    source = Source("own", "", (Column("Day", "date", ""), Column("Ratio", "number", "")))
    content = book([["Day", "Ratio"], [43495, 7.951e-11], [DAY, 0.1 + 0.2]], date_1904=True)
    assert read(content, source).rows.select("Day", "Ratio").rows() == [(DAY, 7.951e-11), (DAY, 0.3)]


def test_a_file_without_a_header_is_cured_by_naming_its_columns(read):
    text = "a;2023-01-31;5;Rent\nb;2023-01-31;6;Food\n"
    with pytest.raises(UserError, match=r'files\."a\.csv"\.header'):
        read(text)
    extract = read(text, files={"a.csv": {"header": HEADER.split(";")}})
    assert extract.rows.select("Amount", "line").rows() == [(5, 1), (6, 2)]


def test_a_stray_file_can_be_skipped_and_a_month_without_rows_is_reported(tmp_path):
    files = [lines("a;2023-01-31;5;x"), lines(), "Call the bank\n"]
    with pytest.raises(UserError, match="not recognised") as caught:
        read_files(tmp_path, files, LEDGER)
    doubts = [extract.doubt for extract in read_files(tmp_path, files, LEDGER, **advised(caught))]
    assert doubts == [None, "b.csv has a header and no rows"]


def test_a_folder_that_spark_wrote(tmp_path):
    (tmp_path / "What=Care%20home").mkdir()
    for name in ("_SUCCESS", "_committed_12", "part.csv.md5", "part.csv~", "_2023.csv", "What=Care%20home/part.csv"):
        (tmp_path / name).write_text("Who;Day;Amount\na;2023-01-31;5\n")
    names = [path.relative_to(tmp_path).as_posix() for path in data_files(tmp_path)]
    assert names == ["What=Care%20home/part.csv", "_2023.csv"]
    (extract,) = read_file(tmp_path / names[0], names[0], (LEDGER,), DomainOptions())
    assert extract.rows["What"].to_list() == ["Care home"]


def test_a_files_name_may_fill_a_column(read):
    source = Source("statements", "", LEDGER.columns[1:], constants=lambda name: {"What": name})
    for header, cells in (("Day;Amount", ""), ("Day;Amount;What", ";")):
        assert read(lines(f"2023-01-31;5{cells}", header=header), source).rows["What"].to_list() == ["a.csv"]


def test_a_format_for_no_column_is_refused(read):
    with pytest.raises(UserError, match="`formats` names Amuont"):
        read(lines("a;2023-01-31;5;x"), formats={"Amuont": {"empty": ["-"]}})
