-- One row a claim. Counts are taken over earlier months and use no label, so no later claim changes a row.
-- key: entity_id
WITH dated AS (
    SELECT
        *,
        12 * accident_year + accident_month AS month_number,
        cover = 'Liability' AS is_liability,
        -- The extract has no dates. A claim's month that comes before the accident's is in the next year.
        30.44 * ((claim_month - accident_month + 12) % 12) + 7 * (claim_week - accident_week) AS rough_days,
        (claim_weekday - accident_weekday + 7) % 7 AS odd_days
    FROM claims
),

originals AS (
    -- A copy under a new id counts once, or the counts of an oversampled file would tell its labels.
    SELECT DISTINCT * EXCLUDE (entity_id, label) FROM dated WHERE month_number IS NOT NULL
),

workloads AS (
    SELECT
        month_number + 1 AS month_number,
        representative,
        count(*) / avg(count(*)) OVER (PARTITION BY originals.month_number) AS workload
    FROM originals
    WHERE representative IS NOT NULL
    GROUP BY originals.month_number, representative
),

volumes AS (
    SELECT month_number AS counted_month, fault, is_liability, count(*) AS claims
    FROM originals
    GROUP BY month_number, fault, is_liability
),

surges AS (
    SELECT
        counted_month + 1 AS month_number,
        fault,
        is_liability,
        claims / avg(claims) OVER (
            PARTITION BY fault, is_liability ORDER BY counted_month RANGE BETWEEN 11 PRECEDING AND CURRENT ROW
        ) AS surge
    FROM volumes
),

timed AS (
    SELECT *, odd_days + 7 * round((rough_days - odd_days) / 7) AS nearest_days
    FROM dated
    LEFT JOIN workloads USING (month_number, representative)
    LEFT JOIN surges USING (month_number, fault, is_liability)
)

SELECT
    entity_id,
    fault,
    cover,
    policy_type,
    vehicle_category,
    make,
    accident_area,
    agent_type,
    address_change,
    deductible,
    driver_rating,
    driver_age,
    holder_age,
    vehicle_age,
    vehicle_price,
    days_policy_to_accident,
    days_policy_to_claim,
    past_claims,
    supplements,
    cars,
    police_report,
    witness,
    driver_age - vehicle_age AS driver_minus_vehicle_age,
    holder_age - driver_age AS holder_minus_driver_age,
    CASE WHEN rough_days >= 0 AND nearest_days < 0 THEN odd_days ELSE nearest_days END::INTEGER
        AS days_accident_to_claim, -- The number nearest to the months and weeks that fits both weekdays.
    (rough_days < 0)::TINYINT AS claim_before_accident,
    (past_claims > 0)::TINYINT AS has_past_claims,
    (vehicle_age <= 2)::TINYINT AS new_vehicle, -- Two years old at most.
    (driver_age < 25)::TINYINT AS young_driver, -- Under 25.
    (vehicle_price >= 60000)::TINYINT AS high_value, -- Priced at 60,000 or more.
    (accident_weekday >= 6)::TINYINT AS weekend_accident,
    (claim_weekday >= 6)::TINYINT AS weekend_claim,
    round(coalesce(workload, 1), 4)
        AS claims_per_representative, -- In the month before, as a multiple of the average representative's; 1 if unknown.
    round(coalesce(surge, 1), 4)
        AS similar_claims_surge, -- Claims of like fault and cover in the month before, over the last twelve months' average.
    round(sin(2 * pi() * accident_month / 12), 6) AS accident_month_sin,
    round(cos(2 * pi() * accident_month / 12), 6) AS accident_month_cos,
    round(sin(2 * pi() * claim_month / 12), 6) AS claim_month_sin,
    round(cos(2 * pi() * claim_month / 12), 6) AS claim_month_cos,
    round(sin(2 * pi() * accident_weekday / 7), 6) AS accident_weekday_sin,
    round(cos(2 * pi() * accident_weekday / 7), 6) AS accident_weekday_cos,
    round(sin(2 * pi() * claim_weekday / 7), 6) AS claim_weekday_sin,
    round(cos(2 * pi() * claim_weekday / 7), 6) AS claim_weekday_cos,
    accident_week,
    claim_week,
    accident_year,
    getvariable('month_names')[accident_month] AS accident_month_name, -- For reasons, like the three after it.
    getvariable('month_names')[claim_month] AS claim_month_name,
    getvariable('weekday_names')[accident_weekday] AS accident_weekday_name,
    getvariable('weekday_names')[claim_weekday] AS claim_weekday_name
FROM timed
