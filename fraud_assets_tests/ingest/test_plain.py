"""The quick route gives what the tolerant one does."""

import csv
import io
import random
from dataclasses import replace

import pytest

from fraud_assets.core.errors import UserError
from fraud_assets.ingest import cells, delimited, ledger, plain, remarks, set_aside
from fraud_assets.ingest.columns import Column, Source
from fraud_assets_tests.ingest.reading import read_files

DAYS = ["2024-01-31", "1969-12-31", "2024-02-29", "1943-01-01"]
# Each column, the plain ways in which a file may fill it, and cells that are nearly plain.
EMPTY = ["", "NA", "N/A", "NULL", "nan", "None", "#N/A", " NA", "-", "?"]
WORDS = [" a", "a ", '="007"', "'007", "Zürich", "ZÃ¼rich", "a\tb", "Total", "SUM", "Opening balance", "Total Wine"]
WORDS += ["Brought forward", "Gesamt", "x Ergebnis", "Endbestand", "Solde final", "Saldo inicial", "Average", "---"]
IDS = ["7.0", "1.2E+11", "1,5", "000", "0.5", "4111111111111110", "4111111111111120", "4111111111111130"]
NUMBERS = ["1.234", "1,234", "1,5", "12-", ".", "5.", ".5", "-0", "+5", "1e3", "$5", "5 CR", "1/2", "1.2.3", "9" * 400]
NUMBERS += ["1.00005", "9" * 19, "-1", "101", "100.0001", "lots", "007"]
TIMES = ["2024-02-30", "0000-01-01", "0000/01/01", "2024-1-5", "31/01/2024", "01/02/2024", "2024-01-31 24:00", "45322"]
TIMES += ["2024-01-31 13", "2024-01-31T13:30Z", "2024-01-31 13+01", "2024-01-31 13:30+01", "2024-01-31 23:59:60"]
TIMES += ["2024-01-31T01:02:03.5", "2024/01-31", "2024-01-31 1330", "2024-01-31 13:30:00.1234567", "2024-13-01"]
MOMENTS = [DAYS, [f"{day} 13:30".replace("-", "/") for day in DAYS], [f"{day}T23:59:59.25" for day in DAYS] + DAYS]
AMOUNTS = [["5", "60", "0"], ["12.50", "-0.1", "7"], ["1.234", "2.500"], ["1.234", "0.125"]]
FILLINGS = {
    Column("Id", "id", "", nullable=False): (
        [["A1", "B2", "007"], ["4111111111111111", "4111111111111110"]],
        IDS + WORDS,
    ),
    Column("Bank", "id", "", unpadded=True): ([["010", "0", "00A", "7"], ["NA"]], IDS),
    Column("Note", "text", "", nulls=("?",)): ([["a b", "it's", "x=1", "a,b"], ["V58", "NA"], [""]], WORDS),
    Column("Day", "date", "", nullable=False): (MOMENTS, TIMES),
    Column("At", "timestamp", ""): ([*MOMENTS, [*DAYS, "NA"]], TIMES),
    Column("Amount", "money", "", nullable=False): (AMOUNTS, NUMBERS),
    Column("Rate", "number", "", nulls=("0",)): ([*AMOUNTS, ["0.5", "", "NULL"]], NUMBERS),
    Column("Count", "integer", "", minimum=0, maximum=100): ([["0", "100", "07"], ["1", "NA"]], NUMBERS),
    Column("Flag", "flag", ""): ([["0", "1"], ["1", ""]], ["01", "2", "Y", "1.0", "10"]),
}
UNREAD = [["memo", "x"], ["Debit", "Credit"]], WORDS
TABLE = Source("table", "", tuple(FILLINGS))
DIRECTION = Column("Direction", "category", "", required=False, choices=("debit", "credit"), direction_of="Amount")
LEDGER = replace(TABLE, columns=(*FILLINGS, DIRECTION), subject=("Id",))


def drawn_file(draw):
    header, height, columns = [*(column.name for column in FILLINGS), "Other"], draw.choice([3, 14]), []
    for usual, odd in [*FILLINGS.values(), UNREAD]:
        columns.append(draw.choices(draw.choice(usual), k=height))
        for _ in range(draw.choice([0, 0, 0, 0, 0, 1, 1, 3])):
            columns[-1][draw.randrange(height)] = draw.choice(draw.choice([odd, odd, EMPTY]))
    rows = [list(row) for row in zip(*columns, strict=True)]
    if draw.random() < 0.2:
        rows.insert(draw.choice([0, 2, height]), draw.choice([header, [""] * len(header), ["(3 rows affected)"], []]))
    text = io.StringIO()
    csv.writer(text, quoting=draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])).writerows([header, *rows])
    return text.getvalue()


def outcome(folder, text, source):
    try:
        (extract,) = read_files(folder, [text], source)
    except UserError as error:
        return str(error)
    frames = {name: (frame.schema, frame.rows()) for name, frame in vars(extract).items() if hasattr(frame, "schema")}
    return vars(extract) | frames


def without_shortcuts(patch):
    patch.setattr(plain.Text, "of", lambda stored: None)
    patch.setattr(delimited, "_parse_regular", lambda *_: None)
    patch.setattr(set_aside, "_has_ordinary_edges", lambda grid: False)
    patch.setattr(remarks, "REMARK_STEM", "")
    patch.setattr(ledger, "_FIRST_ROWS", 0)


@pytest.mark.slow
def test_both_routes_give_the_same_rows_lines_and_remarks(tmp_path, seeds=range(80)):
    for seed in seeds:
        text, source = drawn_file(random.Random(seed)), (TABLE, LEDGER)[seed % 2]
        quick = outcome(tmp_path, text, source)
        with pytest.MonkeyPatch.context() as patch:
            without_shortcuts(patch)
            assert quick == outcome(tmp_path, text, source), text


def test_only_the_column_that_is_not_plain_takes_the_tolerant_route(tmp_path, monkeypatch):
    tolerant, column_cells = [], cells._column_cells
    monkeypatch.setattr(cells, "_column_cells", lambda *given: tolerant.append(given[1].name) or column_cells(*given))
    text = "Id,Bank,Note,Day,At,Amount,Rate,Count,Flag\nA1,010,a b,2024-01-31,2024/01/31 13:30,12.50,NA,7,1\n"
    text += "A2,7,NA,2024-02-01,,-3,0.5,8,0\n"
    read_files(tmp_path, [text], TABLE)
    assert tolerant == []
    read_files(tmp_path, [text.replace("12.50", "$12.50")], TABLE)
    assert tolerant == ["Amount"]
