-- One row a payment. Without a label it is new work.
-- key: entity_id
SELECT transaction_id AS entity_id, fraud_label AS label
FROM raw_payments
