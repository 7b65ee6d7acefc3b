-- One row a payment, as the models are given it. Each model adds z-score, rarities and ratios itself,
-- from the rows that it trains on.
-- key: entity_id
SELECT
    transaction_id AS entity_id,
    user_id, -- Finds the user's history. It is no feature.
    transaction_amount,
    avg_transaction_amount,
    transaction_type,
    payment_mode,
    device_type,
    device_location,
    account_age_days,
    transaction_hour % 24 AS transaction_hour,
    previous_failed_attempts,
    login_attempts_last_24h,
    is_international,
    ip_risk_score
FROM raw_payments
