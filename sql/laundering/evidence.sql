-- One row a transfer, in time order, with its amount in dollars. An account is its bank and its number.
SELECT
    source || ':' || line AS entity_id, -- The file and the line.
    source,
    line,
    "Timestamp" AS "at", -- When the transfer was made.
    "From Bank" || '/' || upper("From Account") AS from_account, -- The sender's bank and number.
    "To Bank" || '/' || upper("To Account") AS to_account, -- The receiver's bank and number.
    ("Amount Paid"::DOUBLE / per_usd)::DECIMAL(18, 2) AS amount_usd, -- The amount paid, at the rate in `rates`.
    "Payment Format" AS payment_format,
    "Amount Paid" AS amount_paid,
    "Payment Currency" AS payment_currency,
    "Amount Received" AS amount_received,
    "Receiving Currency" AS receiving_currency,
    "From Bank" AS from_bank,
    "To Bank" AS to_bank,
    "Is Laundering" AS label
FROM raw_transfers
JOIN rates ON rates.currency = raw_transfers."Payment Currency"
WHERE len(getvariable('banks')) = 0
    OR "From Bank" IN (SELECT unnest(getvariable('banks')::TEXT[]))
    OR "To Bank" IN (SELECT unnest(getvariable('banks')::TEXT[]))
ORDER BY "at", source, line
