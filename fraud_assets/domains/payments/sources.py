"""The payments extract."""

from fraud_assets.ingest.columns import Column, Source

PAYMENTS = Source(
    "payments",
    "One row a payment.",
    (
        Column("transaction_id", "id", "The payment.", nullable=False),
        Column("user_id", "id", "Who paid. It finds the user's other payments, and is never a feature."),
        Column("transaction_amount", "money", "The amount.", nullable=False),
        Column("transaction_type", "category", "Such as payment, transfer or withdrawal."),
        Column("payment_mode", "category", "Such as card or wallet."),
        Column("device_type", "category", "The kind of device."),
        Column("device_location", "category", "Where the device was."),
        Column("account_age_days", "number", "Days since the account was opened.", minimum=0),
        Column("transaction_hour", "integer", "Hour of the day.", minimum=0, maximum=24),
        Column("previous_failed_attempts", "integer", "Earlier attempts that failed.", minimum=0),
        Column("avg_transaction_amount", "money", "The user's average amount.", minimum=0),
        Column("is_international", "flag", "Crosses a border."),
        Column("ip_risk_score", "number", "Risk of the IP address; higher is riskier.", minimum=0),
        Column("login_attempts_last_24h", "integer", "Logins tried in the day before.", minimum=0),
        Column("fraud_label", "flag", "Known fraud. Empty for new work.", required=False, is_label=True),
    ),
    key=("transaction_id",),
)
