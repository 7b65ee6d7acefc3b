-- One row a transfer, in time order, with its amount in dollars. An account is its bank and its number.
WITH named AS (
    SELECT
        *,
        regexp_replace("From Bank", '^0+(.)', '\1') AS from_bank,
        regexp_replace("To Bank", '^0+(.)', '\1') AS to_bank
    FROM raw_transfers
)
SELECT
    source || ':' || line AS entity_id, -- The file and the line.
    source,
    line,
    "Timestamp" AS "at", -- When the transfer was made.
    from_bank || '/' || upper("From Account") AS from_account, -- The sender's bank and number.
    to_bank || '/' || upper("To Account") AS to_account, -- The receiver's bank and number.
    ("Amount Paid"::DOUBLE / per_usd)::DECIMAL(18, 2) AS amount_usd, -- The amount paid, at the rate in `rates`.
    "Payment Format" AS payment_format,
    "Amount Paid" AS amount_paid,
    "Payment Currency" AS payment_currency,
    "Amount Received" AS amount_received,
    "Receiving Currency" AS receiving_currency,
    from_bank,
    to_bank,
    "Is Laundering" AS label
FROM named
JOIN rates ON rates.currency = named."Payment Currency"
WHERE len(getvariable('banks')) = 0
    OR list_contains(getvariable('banks'), from_bank)
    OR list_contains(getvariable('banks'), to_bank)
ORDER BY "at", source, line
