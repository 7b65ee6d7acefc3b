"""The insiders extract: a pickle of plain dicts, or a table with the name in its first column."""

from fraud_assets.domains.insiders.pickled import read_pickle
from fraud_assets.ingest.columns import Column, Source

# Each stated total, and the parts that should add up to it.
PARTS = {
    "total_payments": {
        "salary": "Salary.",
        "bonus": "Bonus.",
        "long_term_incentive": "Long-term incentive pay.",
        "deferred_income": "Pay put off until later, as a negative amount.",
        "deferral_payments": "Payments of income deferred earlier.",
        "loan_advances": "Loans from the company.",
        "other": "Other payments, such as severance or consulting.",
        "expenses": "Expenses repaid.",
        "director_fees": "Fees as a director.",
    },
    "total_stock_value": {
        "exercised_stock_options": "Value of the options exercised.",
        "restricted_stock": "Value of restricted stock.",
        "restricted_stock_deferred": "Restricted stock put off until later, as a negative amount.",
    },
}
AMOUNTS = PARTS["total_payments"] | PARTS["total_stock_value"]
AMOUNTS |= {"total_payments": "All payments, as stated.", "total_stock_value": "All stock, as stated."}
COUNTS = {
    "to_messages": "E-mails received.",
    "from_messages": "E-mails sent.",
    "from_poi_to_this_person": "E-mails received from persons of interest. Label-derived.",
    "from_this_person_to_poi": "E-mails sent to persons of interest. Label-derived.",
    "shared_receipt_with_poi": "E-mails received together with a person of interest. Label-derived.",
}
# The last three are how pandas saves an index without a name.
_NAMES = ("person", "full_name", "employee", "insider", "entity_id", "index", "Unnamed: 0", "")

INSIDERS = Source(
    "insiders",
    "One row a name, with its pay, stock and counts of e-mails.",
    (
        Column("name", "id", "The person.", _NAMES, nullable=False, beside="salary"),
        *(Column(name, "money", meaning, nulls=("-",)) for name, meaning in AMOUNTS.items()),
        *(Column(name, "integer", meaning, required=False, minimum=0) for name, meaning in COUNTS.items()),
        Column("email_address", "text", "Shows that the row is a person's. It is no feature.", required=False),
        Column("poi", "flag", "Labelled a person of interest, which is no conviction.", required=False, is_label=True),
    ),
    key=("name",),
    parse=read_pickle,
)
