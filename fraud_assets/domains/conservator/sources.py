"""The ledger and its optional table of categories."""

from fraud_assets.domains.conservator.meaning import ledger_meaning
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

# A column's aliases are tried in order, and a column of the file is taken once. So the required id and category
# take the best that a file has, and ReportId and CategoryName take what is left.
TRANSACTIONS = Source(
    "transactions",
    "One row a ledger entry. Identical rows within one export are all kept.",
    (
        Column("CaseFileId", "id", "The person; the report's id in an export that names no person.", _REPORT),
        Column("ReportId", "id", "The yearly account that the row was filed in.", _REPORT, required=False),
        Column("TransactionDate", "date", "Day of the payment.", ("Date",), nullable=False),
        Column("Amount", "money", "Negative for a refund.", ("TransactionAmount",), nullable=False),
        Column("TransactionCategoryId", "id", "The category, by id or by name.", ("CategoryId", *_CATEGORY_NAME)),
        Column("CategoryName", "text", "The category's name, beside its id.", _CATEGORY_NAME, required=False),
        Column("Description", "text", "The conservator's note.", required=False),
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

SOURCES = (TRANSACTIONS, CATEGORIES)
