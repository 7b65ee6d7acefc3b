-- One row a claim. Counts are taken within the claim's year and use no label, so a new year changes no earlier row.
-- key: entity_id
WITH marked AS (
    -- A copy under a new id counts once, or the counts of an oversampled file would tell its labels.
    SELECT
        *,
        row_number() OVER (
            PARTITION BY accident_year, accident_month, accident_week, accident_weekday, claim_month, claim_week,
                claim_weekday, fault, cover, policy_type, vehicle_category, make, accident_area, agent_type,
                address_change, representative, deductible, driver_rating, driver_age, holder_age, vehicle_age,
                vehicle_price, days_policy_to_accident, days_policy_to_claim, past_claims, supplements, cars,
                police_report, witness
        ) = 1 AS is_first
    FROM claims
),

counted AS (
    SELECT
        *,
        -- The extract has no dates. A claim's month that comes before the accident's is in the next year.
        30.44 * ((claim_month - accident_month + 12) % 12) + 7 * (claim_week - accident_week) AS rough_days,
        (claim_weekday - accident_weekday + 7) % 7 AS odd_days,
        count(*) FILTER (is_first) OVER (PARTITION BY accident_year, accident_month, representative)
            AS representative_claims,
        count(representative) FILTER (is_first) OVER this_month / count(DISTINCT representative) OVER this_month
            AS usual_claims,
        count(accident_month) FILTER (is_first) OVER (PARTITION BY accident_year, fault, cover = 'Liability', accident_month)
            * count(DISTINCT accident_month) OVER alike / count(accident_month) FILTER (is_first) OVER alike AS accident_surge,
        count(claim_month) FILTER (is_first) OVER (PARTITION BY accident_year, fault, cover = 'Liability', claim_month)
            * count(DISTINCT claim_month) OVER alike / count(claim_month) FILTER (is_first) OVER alike AS filing_surge
    FROM marked
    WINDOW
        this_month AS (PARTITION BY accident_year, accident_month),
        alike AS (PARTITION BY accident_year, fault, cover = 'Liability')
),

timed AS (
    SELECT *, odd_days + 7 * round((rough_days - odd_days) / 7) AS nearest_days
    FROM counted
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
    CASE WHEN representative IS NOT NULL THEN round(representative_claims / usual_claims, 4) END
        AS claims_per_representative, -- In that month, as a multiple of the average representative's.
    CASE WHEN accident_month + claim_month IS NOT NULL THEN round((accident_surge + filing_surge) / 2, 4) END
        AS similar_claims_surge, -- Claims of like fault and cover in its months, over the year's monthly average.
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
    accident_year
FROM timed
