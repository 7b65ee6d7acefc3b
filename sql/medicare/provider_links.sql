-- One row a provider: the physicians and patients that it shares with its peers, and how its work is spread.
-- key: entity_id
WITH physician_work AS (
    SELECT provider_id, attending_physician, any_value(is_peer) AS is_peer, count(*) AS claims
    FROM comparable_claims
    WHERE attending_physician IS NOT NULL
    GROUP BY provider_id, attending_physician
),
physician_reach AS (
    SELECT *, count(*) FILTER (is_peer) OVER (PARTITION BY attending_physician) - is_peer::INT AS elsewhere
    FROM physician_work
),
physicians AS (
    SELECT
        provider_id,
        avg((elsewhere > 0)::INT) AS pct_shared_physicians,
        sum(claims * (elsewhere > 0)::INT) / sum(claims) AS pct_claims_by_shared_physicians,
        max(claims) AS busiest_physician_claims,
        max(claims) / sum(claims) AS busiest_physician_share,
        avg(claims) AS claims_per_physician
    FROM physician_reach
    GROUP BY provider_id
),
patient_care AS (
    SELECT provider_id, patient_id, any_value(is_peer) AS is_peer
    FROM comparable_claims
    GROUP BY provider_id, patient_id
),
patient_reach AS (
    SELECT *, count(*) FILTER (is_peer) OVER (PARTITION BY patient_id) - is_peer::INT AS elsewhere
    FROM patient_care
),
shared_patients AS (
    SELECT provider_id, avg((elsewhere > 0)::INT) AS pct_shared_patients, avg(elsewhere) AS other_providers_per_patient
    FROM patient_reach
    GROUP BY provider_id
)
SELECT
    shared_patients.provider_id AS entity_id,
    pct_shared_physicians,
    pct_claims_by_shared_physicians,
    busiest_physician_claims,
    busiest_physician_share,
    claims_per_physician,
    pct_shared_patients,
    other_providers_per_patient
FROM shared_patients
LEFT JOIN physicians USING (provider_id)
