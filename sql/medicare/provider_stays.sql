-- One row a provider: long stays, and how much it bills for single patients.
-- key: entity_id
WITH by_patient AS (
    SELECT
        provider_id,
        count(*) AS claims,
        count(*) FILTER (is_inpatient) AS stays,
        count(*) FILTER (stay_days >= 21) AS long_stays,
        coalesce(sum(stay_days), 0) AS days,
        sum(reimbursed) AS reimbursed,
        sum(reimbursed) FILTER (is_inpatient) > any_value(annual_inpatient_reimbursed) AS is_over_annual_total
    FROM comparable_claims
    GROUP BY provider_id, patient_id
)
SELECT
    provider_id AS entity_id,
    sum(long_stays)::BIGINT AS long_stays, -- Of three weeks or more.
    sum(days)::BIGINT AS total_stay_days,
    max(stays) AS most_stays_of_a_patient,
    max(claims) AS most_claims_of_a_patient,
    count(*) FILTER (stays >= 3) AS often_admitted_patients, -- With three stays or more.
    max(days)::BIGINT AS most_days_of_a_patient,
    max(reimbursed) AS most_billed_for_a_patient,
    avg(coalesce(is_over_annual_total, false)::INT) AS pct_over_annual_total
FROM by_patient
GROUP BY provider_id
