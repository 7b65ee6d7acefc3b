"""What a court holds beside the ledger. Every table is optional."""

from functools import partial

from fraud_assets.ingest.columns import Column, Source

_optional = partial(Column, required=False)
_table = partial(Source, required=False)

_CASE = Column("CaseFileId", "id", "The case.", ("CaseId", "CaseNumber"), nullable=False)
_REPORT = Column("ReportId", "id", "The accounting.", ("CaseFileReportId",), nullable=False)
_CONSERVATOR = _optional("ConservatorId", "id", "The conservator.", ("GuardianId",))

CASES = _table(
    "cases",
    "One row a ward.",
    (
        _CASE,
        _optional("WardName", "text", "Tells payments to the ward from those to a namesake."),
        _CONSERVATOR,
        _optional("AppointedOn", "date", "When the conservatorship began."),
        _optional("DateOfDeath", "date", "When the ward died.", ("DiedOn",)),
        _optional("ClosedOn", "date", "When the case ended for another reason."),
        _optional("InCareSince", "date", "When the ward moved into care."),
        _optional("Facility", "text", "The care facility."),
        _optional("FacilityRate", "money", "What it charges a month.", minimum=0),
    ),
    key=("CaseFileId",),
    sql_table="Cases",
)

CONSERVATORS = _table(
    "conservators",
    "One row a conservator.",
    (
        Column("ConservatorId", "id", "The conservator.", ("GuardianId",), nullable=False),
        _optional("Name", "text", "Their name.", ("ConservatorName",)),
        _optional("BusinessName", "text", "Their firm."),
        _optional("Kind", "text", "`professional`, or anything else for family and friends.", ("ConservatorType",)),
        _optional("Address", "text", "Their street address."),
    ),
    key=("ConservatorId",),
    sql_table="Conservators",
)

REPORTS = _table(
    "reports",
    "One row an accounting, filed or due.",
    (
        _REPORT,
        _CASE,
        _CONSERVATOR,
        _optional("Kind", "text", "`final` for a case's last accounting.", ("ReportType",)),
        Column("PeriodStart", "date", "Its first day.", nullable=False),
        Column("PeriodEnd", "date", "Its last day.", nullable=False),
        _optional("DueOn", "date", "When it is due; 60 days after its end if empty.", ("DueDate",)),
        _optional("FiledOn", "date", "When it was filed.", ("FiledDate",)),
    ),
    key=("ReportId",),
    sql_table="Reports",
)

BALANCES = _table(
    "balances",
    "One row an accounting and bank account.",
    (
        _REPORT,
        _optional("CaseFileId", "id", "The case."),
        _optional("AccountId", "id", "The account."),
        _optional("Kind", "text", "Such as checking or savings.", ("AccountType",)),
        Column("Opening", "money", "As reported.", ("OpeningBalance",)),
        Column("Closing", "money", "As reported.", ("ClosingBalance",)),
        _optional("StatementClosing", "money", "What the bank says was there at the end.", ("BankBalance",)),
    ),
    subject=("ReportId",),
    sql_table="AccountBalances",
)

ASSETS = _table(
    "assets",
    "One row a house, vehicle or other thing on a ward's inventory.",
    (
        _optional("AssetId", "id", "The asset."),
        _CASE,
        _optional("Kind", "text", "Such as house, vehicle or certificate of deposit.", ("AssetType",)),
        Column("InventoryValue", "money", "Its value on the inventory.", minimum=0),
        _optional("DisposedOn", "date", "When it left the estate."),
        _optional("How", "text", "Such as sold or junked."),
        _optional("Price", "money", "What it was sold for.", ("SalePrice",), minimum=0),
        _optional("Buyer", "text", "Who got it."),
    ),
    own_id="AssetId",
    subject=("CaseFileId",),
    sql_table="Assets",
)

INCOME_SOURCES = _table(
    "income_sources",
    "One row a benefit or pension that the court knows of.",
    (
        _CASE,
        _optional("Kind", "text", "Its category in the ledger.", ("IncomeType",)),
        _optional("Payer", "text", "Who pays it."),
        Column("MonthlyAmount", "money", "What it pays a month.", minimum=0),
        _optional("PaidTo", "text", "`conservator` or empty, or else who receives it, such as `facility`."),
        _optional("StartsOn", "date", "When it began."),
        _optional("EndsOn", "date", "When it ended."),
    ),
    subject=("CaseFileId",),
    sql_table="IncomeSources",
)

FEE_ENTRIES = _table(
    "fee_entries",
    "One row an entry on a conservator's time sheet.",
    (
        _CONSERVATOR,
        _optional("WorkerId", "id", "Who did the work; the conservator if empty."),
        _CASE,
        Column("WorkedOn", "date", "The day of the work.", nullable=False),
        Column("Hours", "number", "Hours billed.", nullable=False),
        _optional("Rate", "money", "Dollars an hour.", ("HourlyRate",), minimum=0),
        _optional("Task", "text", "What was done."),
    ),
    subject=("CaseFileId",),
    sql_table="FeeEntries",
)

ORDERS = _table(
    "orders",
    "One row a court order that allows a payment or a sale.",
    (
        _CASE,
        Column("OrderedOn", "date", "The day of the order.", ("OrderDate",), nullable=False),
        _optional("Allows", "text", "What it allows, such as `gift` or `pay to family caregiver`."),
        _optional("ApprovedAmount", "money", "The sum; a month's, for a caregiver or an allowance.", minimum=0),
    ),
    subject=("CaseFileId",),
    sql_table="Orders",
)

PAYEES = _table(
    "payees",
    "One row a payee and address.",
    (
        Column("Payee", "text", "As in the ledger, in any spelling.", ("PayeeName", "Vendor"), nullable=False),
        Column("Address", "text", "Their street address."),
    ),
    subject=("Payee",),
    sql_table="Payees",
)

COURT_SOURCES = (CASES, CONSERVATORS, REPORTS, BALANCES, ASSETS, INCOME_SOURCES, FEE_ENTRIES, ORDERS, PAYEES)
