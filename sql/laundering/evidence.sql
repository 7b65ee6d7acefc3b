-- One row a transfer, with its amount in dollars. An account is its bank and its number. The rows are stored in time
-- order, and further transfers that get the same id here end in -2, -3.
WITH transfers AS (
    SELECT
        "Transaction ID" AS own_id,
        source,
        line,
        "Timestamp" AS "at",
        "From Bank" || '/' || upper("From Account") AS from_account,
        "To Bank" || '/' || upper("To Account") AS to_account,
        ("Amount Paid"::DOUBLE / per_usd)::DECIMAL(18, 2) AS amount_usd,
        "Payment Format" AS payment_format,
        "Amount Paid" AS amount_paid,
        "Payment Currency" AS payment_currency,
        "Amount Received" AS amount_received,
        "Receiving Currency" AS receiving_currency,
        paid.currency AS currency,
        received.currency AS received_currency,
        "From Bank" AS from_bank,
        "To Bank" AS to_bank,
        "Is Laundering" AS label
    FROM raw_transfers
    JOIN rates ON rates.currency = raw_transfers."Payment Currency"
    JOIN currencies AS paid ON paid.spelling = raw_transfers."Payment Currency"
    LEFT JOIN currencies AS received ON received.spelling = raw_transfers."Receiving Currency"
    WHERE len(getvariable('banks')) = 0
        OR "From Bank" IN (SELECT unnest(getvariable('banks')::TEXT[]))
        OR "To Bank" IN (SELECT unnest(getvariable('banks')::TEXT[]))
)
SELECT
    coalesce(
        own_id, -- Decisions are stored under these ids, so this formula must never change.
        strftime("at", '%Y%m%dT%H%M-') || left(md5(concat_ws('|', epoch_us("at"), from_account, to_account, amount_paid)), 10)
    ) AS entity_id, -- The extract's own id, else one made from the transfer's content.
    source,
    line,
    "at", -- When the transfer was made.
    from_account, -- The sender's bank and number.
    to_account, -- The receiver's bank and number.
    amount_usd, -- The amount paid, at the rate in `rates`.
    payment_format,
    amount_paid,
    payment_currency,
    amount_received,
    receiving_currency,
    currency, -- The usual name of the payment currency.
    currency <> received_currency AS changes_currency,
    from_bank,
    to_bank,
    label
FROM transfers
