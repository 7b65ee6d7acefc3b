-- The transfers of some days and of their look-back, as numbers. `size` is the logarithm of the amount in
-- thousandths, so that sums of it are exact, and a difference of 693 means twice as much.
SELECT
    (row_number() OVER ())::INTEGER AS id,
    entity_id,
    amount_usd::FLOAT AS amount_usd,
    payment_format,
    currency AS payment_currency,
    changes_currency,
    from_bank = to_bank AS same_bank,
    "at"::DATE AS day,
    date_diff('minute', getvariable('first_day')::TIMESTAMP, date_trunc('minute', "at"))::INTEGER AS minute,
    "at" >= getvariable('first_day') AS is_wanted,
    hash(from_account) AS sender,
    hash(to_account) AS receiver,
    (hash(payment_format) >> 32)::UINTEGER AS format,
    round(amount_usd)::DOUBLE AS dollars,
    round(1000 * ln(1 + amount_usd::DOUBLE))::INTEGER AS size
FROM evidence
WHERE "at" >= getvariable('first_day') - to_minutes(getvariable('span')) AND "at" < getvariable('last_day') + 1
