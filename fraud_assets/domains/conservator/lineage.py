"""Where the columns of the tables that Python builds come from. A column that is not here comes from its namesakes."""

from fraud_assets.domains.conservator import coverage, norms
from fraud_assets.domains.conservator.signals import SIGNALS
from fraud_assets.tables.table import Lineage, Schemas

_LEDGER = "raw_transactions"
_CATEGORY = f"{_LEDGER}.TransactionCategoryId {_LEDGER}.CategoryName raw_statements.Category raw_categories.Description"
_ROLE = f"{_CATEGORY} raw_categories.Role {_LEDGER}.Payee {_LEDGER}.Description raw_statements.Description"
_DIRECTION = f"{_LEDGER}.Amount {_LEDGER}.Direction raw_statements.Amount raw_statements.Direction"
_IDS = f"{_LEDGER}.CaseFileId {_LEDGER}.ReportId raw_statements.StatementCase"
_DAY = f"{_LEDGER}.TransactionDate raw_statements.TransactionDate"
_ACCOUNTING = f"{_IDS} {_DAY} accountings.report_id accountings.starts_on accountings.ends_on"
_SPELLING = "evidence.payee evidence.description raw_assets.Buyer"
_SIZE = "spending_measures.strength record_measures.degree"
_LEARNED = "spending_measures.strength circumstances.traits payments.day payments.cents payments.category payments.role"
_SLICES = "spending_slices.counted spending_slices.payments circumstances.traits circumstances.past_traits"
_SPENT = "evidence.amount evidence.flow evidence.category_group"
_ORDER = "features.suspicion features.is_scored decisions.label"

_SOURCES = {
    "evidence": {
        "entity_id": f"{_IDS} accountings.entity_id",
        "filed_id": _IDS,
        "day": _DAY,
        "amount": _DIRECTION,
        "category": _CATEGORY,
        "category_group": f"{_CATEGORY} raw_categories.Group",
        "role": _ROLE,
        "flow": f"{_ROLE} {_DIRECTION} {_LEDGER}.IsIncome {_LEDGER}.IsExpense raw_categories.CategoryTypeId",
        "accounting_id": _ACCOUNTING,
        "period": _ACCOUNTING,
        "payee": f"{_LEDGER}.Payee",
        "description": f"{_LEDGER}.Description raw_statements.Description",
        "court_ordered": f"{_LEDGER}.CourtOrderTransaction",
        "lives_in_care": f"{_LEDGER}.ProtectedPersonLivesAtCareFacility",
        "amended": f"{_LEDGER}.Amended",
        "payment_type": f"{_LEDGER}.TransactionPaymentTypeId raw_statements.PaymentType",
        "check_number": f"{_LEDGER}.CheckNumber raw_statements.CheckNumber",
        "invoice_number": f"{_LEDGER}.InvoiceNumber",
        "account_id": f"{_LEDGER}.AccountId raw_statements.AccountId",
        "report_id": f"{_LEDGER}.ReportId",
        "conservator_id": f"{_LEDGER}.ConservatorId",
    },
    "payees": {
        **dict.fromkeys(["spelling", "payee_id", "payee"], _SPELLING),
        "relation": f"{_SPELLING} raw_payees.Address assignments.ward_name assignments.conservator "
        "assignments.business assignments.conservator_address",
    },
    "coverage": dict.fromkeys(coverage.COLUMNS, ""),
    "spending_by_group": {
        **dict.fromkeys(["transactions", "dollars", "share_of_spending"], _SPENT),
        **dict.fromkeys(["per_month", "neighbours", "neighbour_rank"], f"{_SPENT} time_on_record.days_observed"),
    },
    "usual_spending": dict.fromkeys(list(norms.SCHEMA)[2:], _SLICES),
    "signals": {
        **dict.fromkeys(["topic", "is_absent"], "spending_measures.signal record_measures.signal"),
        "strength": _SIZE,
        "weight": f"{_SIZE} assignments.conservator_id",
    },
    "features": {
        **dict.fromkeys(SIGNALS, "signals.strength"),
        "learned": _LEARNED,
        "suspicion": f"{_LEARNED} signals.weight",
    },
    "reasons": {
        "position": "signals.weight signals.strength features.learned",
        "sentence": "signals.facts signals.questioned evidence.amount",
        "dollars": "signals.questioned",
        "subtotal": "signals.entries signals.records payments.cents",
    },
    "ranked": {
        **dict.fromkeys(["rank", "score"], _ORDER),
        "reasons": "reasons.sentence",
        "model_version": "decisions.label",
        "dollars_questioned": "reasons.dollars reason_transactions.questioned",
    },
}


def declared_lineage(table: str, _: Schemas) -> Lineage:
    return {
        column.lower(): [source.partition(".")[::2] for source in sources.split()]
        for column, sources in _SOURCES.get(table, {}).items()
    }
