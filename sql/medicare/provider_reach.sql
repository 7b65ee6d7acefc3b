-- One row a provider: how far its patients come from, and how long it has been billing.
-- key: entity_id
WITH by_state AS (
    SELECT provider_id, count(*) AS claims
    FROM comparable_claims
    GROUP BY provider_id, state
),
home_state AS (
    SELECT provider_id, 1 - max(claims) / sum(claims) AS pct_out_of_state
    FROM by_state
    GROUP BY provider_id
)
SELECT
    provider_id AS entity_id,
    count(DISTINCT state) AS states_served,
    count(DISTINCT state || '/' || county) AS counties_served,
    any_value(pct_out_of_state) AS pct_out_of_state,
    max(start_date) - min(start_date) + 1 AS days_billing,
    count(*) / count(DISTINCT date_trunc('month', start_date)) AS claims_per_active_month
FROM comparable_claims
JOIN home_state USING (provider_id)
GROUP BY provider_id
