-- One row a claim, as a reviewer sees it.
-- key: entity_id, start_date, claim_id, kind
SELECT
    provider_id AS entity_id,
    claim_id,
    CASE WHEN is_inpatient THEN 'inpatient' ELSE 'outpatient' END AS kind,
    patient_id,
    start_date,
    end_date,
    reimbursed,
    attending_physician,
    main_diagnosis,
    source,
    line
FROM claims
