-- One row a payment, as a reviewer sees it.
-- key: entity_id
SELECT transaction_id AS entity_id, * EXCLUDE (transaction_id, fraud_label)
FROM raw_payments
