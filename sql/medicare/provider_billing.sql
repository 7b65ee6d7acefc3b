-- One row a provider: repeated and overlapping claims, and prices beside its peers' for the same diagnosis.
-- key: entity_id
WITH priced AS (
    SELECT *, coalesce(diagnosis_group, main_diagnosis, '') AS diagnosis
    FROM comparable_claims
),
usual_prices AS (
    SELECT is_inpatient, diagnosis, median(reimbursed) AS usual_price
    FROM priced
    WHERE is_peer
    GROUP BY is_inpatient, diagnosis
    HAVING count(*) >= 5
),
sequenced AS (
    SELECT
        priced.*,
        usual_price,
        (reimbursed / greatest(end_date - start_date, 1))::DECIMAL(18, 2) AS billed_per_day,
        start_date - max(end_date) OVER earlier AS days_since_last,
        count(*) OVER (PARTITION BY provider_id, patient_id, diagnosis, reimbursed) > 1 AS is_repeated
    FROM priced
    LEFT JOIN usual_prices USING (is_inpatient, diagnosis)
    WINDOW earlier AS (
        PARTITION BY provider_id, patient_id ORDER BY start_date, claim_id, is_inpatient
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
)
SELECT
    provider_id AS entity_id,
    avg(is_repeated::INT) AS pct_repeated_claims,
    avg(coalesce(days_since_last < 0, false)::INT) AS pct_overlapping_claims,
    avg(coalesce(days_since_last <= 30, false)::INT) AS pct_back_within_30_days,
    sum(reimbursed) FILTER (usual_price > 0) / sum(usual_price) FILTER (usual_price > 0) AS price_against_peers,
    avg(coalesce(reimbursed > 2 * usual_price, false)::INT) AS pct_double_usual_price,
    avg(billed_per_day) AS avg_billed_per_day,
    max(billed_per_day) AS max_billed_per_day,
    count(*) FILTER (end_date - start_date > stay_days) AS claims_longer_than_stay,
    count(*) FILTER (start_date > death_date + 31) AS claims_after_death
FROM sequenced
GROUP BY provider_id
