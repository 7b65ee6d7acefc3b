"""A small yearly domain with a known queue, and ways to act as its reviewer."""

import csv
from dataclasses import replace
from pathlib import Path

import openpyxl

from fraud_assets.cases.db.connection import open_cases
from fraud_assets.cases.db.models import Event
from fraud_assets.cases.tables import decisions_table
from fraud_assets.cli import main
from fraud_assets.core.home import Home
from fraud_assets.core.settings import DomainOptions
from fraud_assets.ingest.columns import Column, Source
from fraud_assets.tables.domain import Casework, Domain
from fraud_assets.tables.engine import Engine
from fraud_assets.tables.raw import raw_tables
from fraud_assets.tables.sql import sql_table
from fraud_assets.tables.table import Place
from harness.product import build

YEARS = (2023, 2024)
FORMULA, SCRIPT, PATH = "=1+1", "<script>document.title='run'</script>", "../../CON"
# In order of rank. A tenth of them, four a year, are queued.
PEOPLE = ["007", FORMULA, SCRIPT, PATH, *(f"p{number}" for number in range(5, 41))]
ROWS = [
    (person, f"{year}-0{month}-15", 1000 - 10 * place, f"{SCRIPT} {FORMULA}" if month == 1 else "rent")
    for year in YEARS
    for place, person in enumerate(PEOPLE)
    for month in (1, 2)
]

_SOURCE = Source(
    "ledger",
    "Payments.",
    (
        Column("entity_id", "id", "Who."),
        Column("day", "date", "When.", nullable=False),
        Column("amount", "money", "How much."),
        Column("description", "text", "For what."),
    ),
    year_column="day",
)
_RANKED = """-- By spending.
-- key: rank
SELECT entity_id, getvariable('year') AS period, row_number() OVER (ORDER BY sum(amount) DESC) AS rank,
       sum(amount)::DOUBLE AS score, ['Spent on ' || min(description)] AS reasons, ['spent'] AS reason_features,
       NULL::INT AS label, 'v1' AS model_version, entity_id <> 'p40' AS is_scored
FROM raw_ledger GROUP BY entity_id"""
_SHOWN = {
    "reason_rows": "SELECT entity_id, 1 AS position, day, description, amount, source, line FROM raw_ledger",
    "links": "SELECT entity_id, 'guardian' AS kind, 'g' || rank % 2 AS party_id FROM ranked",
    "parties": """SELECT kind, party_id, 'Firm ' || party_id AS name, 1 + (party_id = 'g0')::INT AS rank,
                  ['Has ' || count(*) || ' wards'] AS reasons FROM links GROUP BY kind, party_id""",
}


class Desk:
    def __init__(self, root):
        self.root, self.home = root, Home(root / "home")
        self.report = self.home.root / "reports" / "ledger"
        self.workbook = self.report / "queue.xlsx"

    def engine(self, source=_SOURCE):
        options = DomainOptions(review_budget=0.1)
        tables = [*raw_tables((source,), options, YEARS[0]), sql_table("ranked", _RANKED), decisions_table()]
        tables += [sql_table(name, f"-- Shown in cases.\n{query}") for name, query in _SHOWN.items()]
        shown = {name: name for name in _SHOWN}
        casework = Casework("person", "raw_ledger", "amount", "day", ("A gift.",), ("Receipts.",), **shown)
        domain = Domain("ledger", "Ledgers", options, (source,), tables, casework, YEARS[0])
        return Engine(domain, Place("ledger", self.root / "data", self.home))

    def run(self, rows=ROWS, name="ledger.csv", years=YEARS, more_columns=()):
        folder = self.root / "data" / "ledger"
        for old in folder.glob("*"):
            old.unlink()
        write_csv(folder / name, ["entity_id", "day", "amount", "description", *more_columns], rows)
        columns = (*_SOURCE.columns, *(Column(name, "text", "New.") for name in more_columns))
        build(self.engine(replace(_SOURCE, columns=columns)), years=years)
        assert self.command("report") == 0

    def command(self, *arguments):
        return main([*map(str, arguments), "--home", str(self.home.root)])

    def decide(self, path):
        return self.command("decide", "ledger", path)

    def decide_rows(self, *rows, name="decided.csv"):
        return self.decide(write_csv(self.root / name, ["entity_id", "period", "outcome", "note"], rows))

    def decisions(self):
        """Every outcome and request that was ever recorded."""
        judged = [each for each in events(self.home) if each.kind in ("outcome", "request")]
        return [(*each.case.key, each.value or "needs_documents", each.text) for each in judged]

    def row(self, key):
        """Of the current workbook."""
        return next(row for row in read_sheet(self.workbook) if (row["entity_id"], row["period"]) == key)

    def queued(self, year=2024, sheet="Queue"):
        rows = read_sheet(self.workbook, sheet)
        return [
            row["entity_id"] for row in rows if row["period"] == year and row["outcome"] in (None, "needs_documents")
        ]


def events(home, **filters):
    with open_cases(home):
        return list(Event.objects.filter(**filters).select_related("case", "snapshot").order_by("pk"))


def write_csv(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def read_sheet(path, sheet="Queue"):
    header, *rows = openpyxl.load_workbook(path)[sheet].values
    return [dict(zip(header, row, strict=True)) for row in rows]


def fill(source, target, entries, sheet="Queue"):
    """Saves `source` as `target`, with each (entity_id, period) given its {column: text}."""
    book = openpyxl.load_workbook(source)
    header, *rows = book[sheet].rows
    for row in rows:
        cells = {name.value: cell for name, cell in zip(header, row, strict=True)}
        for column, text in entries.get((cells["entity_id"].value, cells["period"].value), {}).items():
            cells[column].value, cells[column].data_type = text, "s"
    book.save(target)
    return Path(target)
