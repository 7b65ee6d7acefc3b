import csv
import gzip
import io
import random
import zipfile
from datetime import date, datetime, timedelta
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter

from fraud_assets.core.errors import UserError
from fraud_assets.core.settings import DomainOptions
from fraud_assets.ingest import delimited, files, limits
from fraud_assets.ingest.columns import Column, Source
from fraud_assets.ingest.extract import read_file
from fraud_assets.ingest.merge import merge, refuse_many_bad_rows
from fraud_assets_tests.ingest.reading import read_files
from fraud_assets_tests.marks import needs_posix

COLUMNS = (
    Column("PaymentId", "id", "", nullable=False),
    Column("Day", "date", "", nullable=False),
    Column("Amount", "money", "", nullable=False),
    Column("Payee", "category", ""),
    Column("Flagged", "flag", "", required=False, is_label=True),
)
KEYED, KEYLESS = Source("payments", "", COLUMNS, key=("PaymentId",)), Source("payments", "", COLUMNS)
HEADER = "PaymentId,Day,Amount,Payee\n"
CLEAN = HEADER + "007,2024-01-31,1234.50,Café\n80152E780,2024-02-01,-12.00,none\n3,2024-03-04,0.10,Café\n"
EXPECTED = [
    ("007", date(2024, 1, 31), Decimal("1234.50"), "Café"),
    ("80152E780", date(2024, 2, 1), Decimal("-12.00"), "none"),
    ("3", date(2024, 3, 4), Decimal("0.10"), "Café"),
]


@pytest.fixture
def read(tmp_path):
    def read_all(*contents, source=KEYED, **settings):
        merged = merge(source, read_files(tmp_path, contents, source, **settings))
        assert sum(merged.read.values()) == merged.rows.height + merged.rejected.height
        return merged

    return read_all


def values(merged):
    return merged.rows.select("PaymentId", "Day", "Amount", "Payee").rows()


def respelt(days=None, amounts=None, separator=","):
    rows = [line.split(",") for line in CLEAN.splitlines()]
    for position, cells in ((1, days), (2, amounts)):
        for row, cell in zip(rows[1:], cells or (), strict=False):
            row[position] = cell
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def workbook(rows=EXPECTED):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet("Notes").write(0, 0, "Exported for the audit")
        book.add_worksheet("Dictionary").write_row(0, 0, ["Amount", "What was paid"])
        sheet = book.add_worksheet()
        sheet.write(1, 0, "Payments")
        for number, row in enumerate([HEADER.strip().split(","), *rows], start=3):
            sheet.write_row(number, 0, [3 if cell == "3" else cell for cell in row])
    return content.getvalue()


def parquet(**changes):
    content = io.BytesIO()
    pl.DataFrame(EXPECTED, HEADER.strip().split(","), orient="row").with_columns(**changes).write_parquet(content)
    return content.getvalue()


ALIGNED = """PaymentId  Day        Amount     Payee
---------- ---------- ---------- -----
007        2024-01-31    1234.50 Café
80152E780  2024-02-01     -12.00 none
3          2024-03-04        .10 Café

(3 rows affected)

Completion time: 2024-03-05T12:00:00.1234567+01:00
"""
SAME = {
    "aligned": ALIGNED.replace("\n", "\r\n").encode("utf-8-sig"),
    "gzip in zip": zipped(**{"x.csv.gz": gzip.compress(CLEAN.encode())}),
    "parquet with a duration": parquet(Wait=pl.lit(timedelta(1))),
    "parquet of categories": parquet(Amount=pl.Series(["1.234,5", "-12", "0,10"], dtype=pl.Categorical)),
    "short totals at the very end": CLEAN + "Total,,1222.60",
    "clean": CLEAN,
    "tabs": respelt(separator="\t"),
    "pipes": respelt(separator="|"),
    "bom and crlf": b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16": respelt(separator="\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped(**{"x.csv": CLEAN, "__MACOSX/._x.csv": "junk", "README.txt": "About"}),
    "xlsx": workbook(),
    "parquet": parquet(),
    "header words": CLEAN.replace(HEADER, "payment id , DAY,amount,PAYEE\n"),
    "column order": "\n".join(",".join(reversed(line.split(","))) for line in CLEAN.splitlines()),
    "title and blanks": "sep=,\nPayments, by day\n\n" + CLEAN.replace("\n3", "\n\n,,,\n3") + "\n \n",
    "sqlcmd": CLEAN.replace(HEADER, HEADER + "---,---,---,---\n") + "\n(3 rows affected)\n\nCompletion time: 12:00\n",
    "header again": CLEAN.replace("\n3", f"\n{HEADER}3"),
    "totals": CLEAN + "Total,,1222.60,\n",
    "space after separator": CLEAN.replace(",", ", ").replace("none", '"none"'),
    "category case": CLEAN.replace("0.10,Café", "0.10,café."),
    "id saved as a float": CLEAN.replace("\n3,", "\n3.0,"),
    "accounting": respelt(amounts=["$1,234.50", "($12.00)", "$ 0.10"]),
    "decimal comma": respelt(amounts=["1.234,50 €", "12,00-", "0,1"], separator=";"),
    "spaces and exponents": respelt(amounts=["1\u00a0234,5", "−12", "1E-01"]),
    "day first": respelt(["31/01/2024", "01/02/2024", "4/3/24"]),
    "month first": respelt(["1/31/2024 11:30 PM", "2/1/2024", "03-04-2024"]),
    "month names": respelt(["31 Jan 2024", "February 1, 2024", "04-MAR-24"]),
    "timestamps": respelt(["2024-01-31 00:00:00.000", "2024-02-01T23:00:00-06:00", "20240304"]),
    "serials": respelt(["45322", "45323", "45355"]),
}


@pytest.mark.parametrize("spelling", SAME)
def test_a_file_saved_another_way_gives_the_clean_result(read, spelling):
    merged = read(SAME[spelling])
    assert values(merged) == EXPECTED
    assert not merged.rejected["bad"].any()


REFUSED = {
    ALIGNED[: ALIGNED.index("   .10")][:-12]: "a.csv is truncated: line 5",
    ALIGNED.replace("PaymentId  Day        Amount     Payee", "A          B          C          D"): "not recognised",
    parquet(Payee=pl.lit(["x"])): "Payee holds lists",
    zipped(x=CLEAN, y=CLEAN).replace(b"\x00y", b"\x00x"): "two files of one name",
    zipped(x=CLEAN).replace(b"\x00\x00\x08\x00", b"\x00\x00\x09\x00"): "Deflate64",
    "": "a.csv is empty",
    HEADER: "header and no rows",
    "Name,Colour\nx,red\n": "a.csv is not recognised",
    CLEAN.replace("Amount", "Sum"): "a.csv lacks the column Amount",
    CLEAN[:-14]: "a.csv is truncated: line 4",
    CLEAN + '4,2024-01-01,1,"Caf': "a.csv is truncated: line 5",
    CLEAN.replace("Payee", "Payee,payee"): "Payee twice",
    gzip.compress(CLEAN.encode())[:-12]: "truncated or damaged",
    zipped(x=CLEAN)[:-30]: "truncated or damaged",
    parquet()[:-30]: "truncated or damaged",
    b"\xd0\xcf\x11\xe0 old": "Save it as plain xlsx",
    bytes(range(256)): "not recognised",
    respelt(["01/02/2024", "03/04/2024", "05/06/2024"]): "date_order",
    respelt(["13/02/2024", "03/14/2024", "05/06/2024"]): "day first and some the month",
    respelt(amounts=["1.234", "2.345", "3.456"]): "decimal_mark",
    HEADER + "x" * 2 * limits.MAX_LINE_BYTES: "line longer than the limit",
    HEADER.strip() + ",x" * limits.MAX_COLUMNS: "the limit is 2,000",
}


@pytest.mark.parametrize("case", range(len(REFUSED)))
def test_a_refusal_names_its_cause(read, case):
    content, cause = list(REFUSED.items())[case]
    with pytest.raises(UserError, match=cause):
        read(content)


def test_an_archive_that_unpacks_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(files, "refuse_size", lambda name, size: limits.refuse_size(name, size, 10_000))
    with pytest.raises(UserError, match="more than the limit"):
        read(gzip.compress(CLEAN.encode() * 200))


def test_settings_settle_what_the_file_cannot(read):
    text = "Ref;Day;Amount;Payee\n1;01/02/2024;1.234;Суд\n".encode("cp1251")
    merged = read(text, date_order="mdy", decimal_mark=",", encoding="cp1251", columns={"PaymentId": "ref"})
    assert values(merged) == [("1", date(2024, 1, 2), 1234, "Суд")]


@pytest.mark.parametrize("mark", ",.")
def test_whole_amounts_with_thousands_marks(read, mark):
    assert read(respelt(amounts=[f"9{mark}000", f"1{mark}068", "60"])).rows["Amount"].to_list() == [9000, 1068, 60]


def test_the_decimal_mark_settles_a_sheet_of_true_and_typed_numbers(read):
    content = workbook([(*EXPECTED[0][:2], "1234,50", "Café"), *EXPECTED[1:]])
    assert values(read(content, decimal_mark=",")) == EXPECTED


def test_the_accounting_formats_dash_is_zero(read):
    assert read(respelt(amounts=[" $-   ", "- $", "-$1"])).rows["Amount"].to_list() == [0, 0, -1]


def test_a_failed_lookup_is_no_label(read):
    merged = read("PaymentId,Day,Amount,Payee,Flagged\n1,2024-01-31,1,None,#N/A\n2,2024-01-31,1,None,None\n")
    assert merged.rows.select("Payee", "Flagged").rows() == [("None", None)] * 2


@pytest.mark.parametrize("rounded", ["8,02E+11", "2E+11"])
def test_an_id_that_a_spreadsheet_rounded_is_bad(read, rounded):
    merged = read(respelt(separator=";").replace("007", rounded))
    assert merged.rejected.select("line", "bad").rows() == [(2, True)]


def test_an_id_stored_as_a_decimal_has_no_fraction(read):
    content = parquet(PaymentId=pl.Series([1, 20, 300]).cast(pl.Decimal(10, 2)))
    assert read(content).rows["PaymentId"].to_list() == ["1", "20", "300"]


def test_a_payee_called_total_is_no_row_of_totals(read):
    source = Source(
        "payments", "", (Column("Payee", "text", ""), Column("Day", "date", ""), COLUMNS[2], Column("Zip", "text", ""))
    )
    merged = read("Payee,Day,Amount,Zip\nAcme,2024-01-30,5,1\nTotal,2024-01-31,60,2\nTotal,,65,3\n", source=source)
    assert merged.rows["Amount"].to_list() == [5, 60]
    assert merged.rejected.select("line", "reason").rows() == [(4, "a row of totals")]


@pytest.mark.parametrize("step", [1, -1])
def test_a_row_of_totals_is_known_wherever_its_name_stands(read, step):
    source = Source("pay", "", (Column("Name", "id", ""), Column("Mail", "text", ""), COLUMNS[2]))
    rows = [("Name", "Mail", "Amount"), ("TOTAL", "", "99"), *((f"P{n}", "x", "5") for n in range(9))]
    merged = read("".join(",".join(row[::step]) + "\n" for row in rows), source=source)
    assert (merged.rejected["reason"].to_list(), merged.doubts) == (["a row of totals"], ())


@needs_posix
def test_no_data_file_is_overlooked(tmp_path):
    for name in ("in/licensed_providers.csv", "in/LICENSE.txt", "in/.hidden.csv", "elsewhere/a.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "in/2024").symlink_to(tmp_path / "elsewhere")
    assert [path.name for path in files.data_files(tmp_path / "in")] == ["a.csv", "licensed_providers.csv"]


def test_a_time_with_an_offset_becomes_utc(read):
    source = Source("times", "", (Column("At", "timestamp", ""),))
    merged = read("At\n2024-01-31T23:30:00-06:00\n2024/01/31 12:05 AM\n", source=source)
    assert merged.rows["At"].to_list() == [datetime(2024, 2, 1, 5, 30), datetime(2024, 1, 31, 0, 5)]


def test_bad_rows_are_set_aside_with_their_lines(read):
    bad = '4,2024-02-30,1,"two\nlines"\n5,2024-01-01,lots,x\n6,2024-01-01\n7,2024-01-01,1,"stray\n'
    bad += "8.02E+11,2024-01-01,1,x\n"
    merged = read("Title\n" + CLEAN + bad + "9,2024-01-01,1,x\n")
    assert merged.rows["line"].to_list() == [3, 4, 5, 12]
    assert [(line, reason.split(":")[0]) for line, reason in merged.rejected.select("line", "reason").rows()] == [
        (6, "Day is not a date"),
        (8, "Amount is not an amount"),
        (9, "has 2 cells where the header has 4"),
        (10, "has an unclosed quote"),
        (11, "PaymentId is not an identifier"),
    ]
    refuse_many_bad_rows(merged, 0.6)
    with pytest.raises(UserError, match=r"a\.csv: 5 of 9 rows are bad"):
        refuse_many_bad_rows(merged, 0.05)


def test_a_key_counts_once_and_keeps_its_label(read):
    labelled = "PaymentId,Day,Amount,Payee,Flagged\n3,2024-03-04,0.10,Café,Yes\n007,2024-01-31,9,Café,\n"
    merged = read(CLEAN, labelled, CLEAN)
    assert dict(merged.rows.select("PaymentId", "Flagged").rows()) == {"007": None, "80152E780": None, "3": 1}
    assert merged.rejected.filter("bad").select("source", "line").rows() == [("b.csv", 3)]


def test_a_label_outweighs_a_fuller_row(read):
    merged = read("PaymentId,Day,Amount,Payee,Flagged\n3,2024-03-04,0.10,,Yes\n", CLEAN)
    assert merged.rows.filter(PaymentId="3")["Flagged"].to_list() == [1]


@pytest.mark.parametrize(("old", "new"), [("v9", "v10"), ("claims", "claims (1)"), ("claims", "Claims-amended")])
def test_the_later_name_wins_as_people_count(tmp_path, old, new):
    extracts = []
    for name, amount in ((f"{old}.csv", 1), (f"{new}.csv", 2)):
        (tmp_path / name).write_text(f"{HEADER}1,2024-01-31,{amount},x\n")
        extracts += read_file(tmp_path / name, name, (KEYED,), DomainOptions())
    assert merge(KEYED, extracts).rows["Amount"].to_list() == [2]


def test_an_overlap_that_contradicts_a_label_is_bad(read):
    row = "PaymentId,Day,Amount,Payee,Flagged\n1,2024-01-01,5,x,"
    merged = read(row + "\n", row + "Yes\n", row + "No\n", source=KEYLESS)
    assert merged.rejected.select("source", "bad").rows() == [("a.csv", False), ("c.csv", True)]


def test_twins_within_an_export_stay_and_overlaps_do_not(read):
    twin, other = "1,2024-01-01,5,x\n", "2,2024-01-02,5,x\n"
    merged = read(HEADER + twin * 2, HEADER + twin * 2 + other, HEADER + twin * 2, source=KEYLESS)
    assert merged.rows.select("PaymentId", "source").rows() == [("1", "a.csv"), ("1", "a.csv"), ("2", "b.csv")]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_cells_and_lines_equal_the_csv_modules(seed, monkeypatch):
    monkeypatch.setattr(delimited, "_TRAILER_CHARACTERS", 50)
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", (6_000, 150, 10)[seed % 3])
    draw = random.Random(seed)
    odd = ["a,b", 'say "hi"', "two\nlines", "x\nc1,c2,c3\n", "é\n" * 40, "5 inch", ""]
    rows = [[draw.choice(odd) if draw.random() < 0.005 * seed else f"c{n}" for _ in range(3)] for n in range(2_000)]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([["x", "y", "z"], *rows])
    content = text.getvalue().replace(" inch", '"')  # a quote that opens no cell
    rows = [[cell.replace(" inch", '"') for cell in row] for row in rows]
    cells, lines, ragged = delimited.parse_body("t", content, next(delimited.header_candidates(content)))
    starts = [2]
    for row in rows[:-1]:
        starts.append(starts[-1] + 1 + "".join(row).count("\n"))
    assert ([list(row.values()) for row in cells.to_pylist()], lines.tolist(), ragged) == (rows, starts, {})


def test_a_file_that_grows_while_it_is_watched_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "a.csv"
    path.write_text(HEADER)
    monkeypatch.setattr(files.time, "sleep", lambda seconds: path.write_text(CLEAN, "utf-8"))
    with pytest.raises(UserError, match=r"a\.csv is still being written"):
        files.settled_hash(path)
