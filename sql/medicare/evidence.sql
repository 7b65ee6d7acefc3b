-- One row a claim, with all that a feature reads about it and its patient.
-- key: entity_id, start_date, claim_id, kind
WITH described AS (
    SELECT
        *,
        concat_ws(
            ', ',
            CASE WHEN has_renal_disease = 1 THEN 'end-stage renal disease' END,
            CASE WHEN has_alzheimer = 1 THEN 'Alzheimer' END,
            CASE WHEN has_heartfailure = 1 THEN 'heart failure' END,
            CASE WHEN has_kidneydisease = 1 THEN 'kidney disease' END,
            CASE WHEN has_cancer = 1 THEN 'cancer' END,
            CASE WHEN has_obstrpulmonary = 1 THEN 'lung disease' END,
            CASE WHEN has_depression = 1 THEN 'depression' END,
            CASE WHEN has_diabetes = 1 THEN 'diabetes' END,
            CASE WHEN has_ischemicheart = 1 THEN 'ischaemic heart disease' END,
            CASE WHEN has_osteoporasis = 1 THEN 'osteoporosis' END,
            CASE WHEN has_rheumatoidarthritis = 1 THEN 'rheumatoid arthritis' END,
            CASE WHEN has_stroke = 1 THEN 'stroke' END
        ) AS conditions
    FROM patients
)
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
    operating_physician,
    stay_days,
    deductible,
    diagnosis_group,
    diagnosis_count,
    procedure_count,
    birth_date AS patient_birth_date,
    death_date AS patient_death_date,
    state AS patient_state,
    county AS patient_county,
    months_part_a,
    months_part_b,
    annual_inpatient_reimbursed,
    annual_outpatient_reimbursed,
    conditions,
    source,
    line
FROM claims
LEFT JOIN described USING (patient_id)
