"""The ledger, its optional table of categories, and bank statements."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from fraud_assets.domains.conservator.court_sources import COURT_SOURCES
from fraud_assets.domains.conservator.meaning import ledger_meaning
from fraud_assets.domains.conservator.statements import case_of_file, read_ofx
from fraud_assets.ingest.columns import Column, Source

ROLES = {
    "ordinary": "Everyday spending.",
    "cash": "Cash and other spending that leaves few receipts.",
    "fee": "Paid to the conservator.",
    "gift": "Gifts and donations.",
    "purchase": "Personal property.",
    "home": "Running a home or a car; unexpected for a person in care.",
    "home_bill": "A regular bill of a home or a car.",
    "bill": "Any other regular bill.",
    "care_bill": "The care facility's bill.",
    "necessity": "Funerals, medical care, taxes: never questioned for their size.",
    "transfer": "Between the person's own accounts; not spending.",
    "trust": "Into the person's trust; not spending.",
    "adjustment": "Bookkeeping; not spending.",
    "regular_income": "Income that should arrive every month.",
    "other_income": "Income that comes and goes.",
}

_REPORT = ("CaseFileReportId", "IncomeExpenseReportId", "ReportId")
_CATEGORY_NAME = ("TransactionCategory", "TransactionCategoryName", "Category", "CategoryName")
_DIRECTION = Column(
    "Direction",
    "category",
    "Debit or credit, where the file says so.",
    required=False,
    choices=("debit", "credit"),
    direction_of="Amount",
)

# A column's aliases are tried in order, and a column of the file is taken once. So the id and the category
# take the best that a file has, and ReportId and CategoryName take what is left.
TRANSACTIONS = Source(
    "transactions",
    "One row a ledger entry. Identical rows within one export are all kept.",
    (
        Column("CaseFileId", "id", "The person; the report's id in an export that names no person.", _REPORT),
        Column("ReportId", "id", "The yearly account that the row was filed in.", _REPORT, required=False),
        Column("TransactionDate", "date", "Day of the payment.", ("Date",), nullable=False),
        Column("Amount", "money", "Negative for a refund.", ("TransactionAmount",), nullable=False),
        _DIRECTION,
        Column(
            "TransactionCategoryId",
            "id",
            "The category, by id or by name.",
            ("CategoryId", *_CATEGORY_NAME),
            required=False,
        ),
        Column("CategoryName", "text", "The category's name, beside its id.", _CATEGORY_NAME, required=False),
        Column("Description", "text", "The conservator's note; the payee where there is no `Payee`.", required=False),
        Column("Payee", "text", "Who was paid, or who paid.", ("PayeeName", "Vendor", "Merchant"), required=False),
        Column("InvoiceNumber", "text", "The payee's number for the bill.", ("Invoice",), required=False),
        Column("ConservatorId", "id", "Who filed it.", ("GuardianId",), required=False),
        Column("AccountId", "id", "The bank account.", required=False),
        Column("IsIncome", "flag", "Money came in.", required=False),
        Column("IsExpense", "flag", "Money went out.", required=False),
        Column("CourtOrderTransaction", "flag", "A court ordered it.", required=False),
        Column("ProtectedPersonLivesAtCareFacility", "flag", "The person lives in care.", required=False),
        Column("TransactionPaymentTypeId", "id", "How it was paid.", ("PaymentType",), required=False),
        Column("CheckNumber", "text", "The number of the check.", required=False),
        Column("Amended", "flag", "The row was corrected after filing.", required=False),
    ),
    subject=("CaseFileId",),
    meaning=ledger_meaning,
    looks_up=("categories",),
    year_column="TransactionDate",
    sql_table="IncomeExpenseTransactions",
)

CATEGORIES = Source(
    "categories",
    "One row a category that is added to the built-in ones, or replaces one.",
    (
        Column(
            "TransactionCategoryId",
            "id",
            "The category, by id or by name.",
            ("CategoryId", "Id", *_CATEGORY_NAME, "Name", "Description"),
            nullable=False,
        ),
        Column("Description", "text", "Its name, beside its id.", (*_CATEGORY_NAME, "Name"), required=False),
        Column("CategoryTypeId", "integer", "2 for an expense, 1 for income.", required=False),
        Column("Group", "category", "The group that it counts in.", ("seed_group", "CategoryGroup"), required=False),
        Column("Role", "category", "What it means to an auditor.", required=False, choices=tuple(ROLES)),
    ),
    key=("TransactionCategoryId",),
    required=False,
    sql_table="TransactionCategories",
)

STATEMENTS = Source(
    "statements",
    "One row an entry of a bank statement, from CSV or OFX. A file of payments that names no case is read as one.",
    (
        Column(
            "StatementCase",
            "id",
            "The case. Where a file lacks it, its folder or `statement_cases` gives it.",
            required=False,
            same_ids_as="CaseFileId",
        ),
        Column("TransactionDate", "date", "Day of the entry.", ("Date", "PostedDate", "PostingDate"), nullable=False),
        Column("Amount", "money", "Negative for money that left.", ("TransactionAmount",), nullable=False),
        _DIRECTION,
        Column("Description", "text", "The bank's text.", ("Payee", "Details", "Memo"), required=False),
        Column("Category", "text", "The bank's category.", required=False),
        Column("AccountId", "id", "The account.", ("AccountName", "AccountNumber", "CardNo"), required=False),
        Column("PaymentType", "text", "How it was paid.", ("Type",), required=False),
        Column("CheckNumber", "text", "The number of the check.", required=False),
    ),
    subject=("StatementCase",),
    required=False,
    year_column="TransactionDate",
    stands_in_for="transactions",
    parse=read_ofx,
)


def sources(statement_cases: Mapping[str, str]) -> tuple[Source, ...]:
    statements = replace(STATEMENTS, constants=partial(case_of_file, statement_cases))
    return TRANSACTIONS, CATEGORIES, statements, *COURT_SOURCES
