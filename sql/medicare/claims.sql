-- One row a claim, inpatient and outpatient together.
-- key: claim_id, is_inpatient
-- view
WITH both_kinds AS (
    SELECT
        -- One file may hold both kinds: a visit then leaves the columns of a stay empty.
        AdmissionDt IS NOT NULL OR DischargeDt IS NOT NULL OR DiagnosisGroupCode IS NOT NULL AS is_inpatient,
        DischargeDt - AdmissionDt AS stay_days, DiagnosisGroupCode AS diagnosis_group,
        * EXCLUDE (AdmissionDt, DischargeDt, DiagnosisGroupCode)
    FROM raw_inpatient_claims
    UNION ALL
    SELECT false AS is_inpatient, NULL AS stay_days, NULL AS diagnosis_group, *
    FROM raw_outpatient_claims
)
SELECT
    ClaimID AS claim_id,
    is_inpatient,
    Provider AS provider_id,
    BeneID AS patient_id,
    ClaimStartDt AS start_date,
    ClaimEndDt AS end_date,
    stay_days, -- Discharge minus admission; null for a visit.
    InscClaimAmtReimbursed AS reimbursed,
    DeductibleAmtPaid AS deductible,
    AttendingPhysician AS attending_physician,
    OperatingPhysician AS operating_physician,
    OtherPhysician AS other_physician,
    diagnosis_group,
    ClmDiagnosisCode_1 AS main_diagnosis,
    (ClmDiagnosisCode_1 IS NOT NULL)::INT + (ClmDiagnosisCode_2 IS NOT NULL)::INT
        + (ClmDiagnosisCode_3 IS NOT NULL)::INT + (ClmDiagnosisCode_4 IS NOT NULL)::INT
        + (ClmDiagnosisCode_5 IS NOT NULL)::INT + (ClmDiagnosisCode_6 IS NOT NULL)::INT
        + (ClmDiagnosisCode_7 IS NOT NULL)::INT + (ClmDiagnosisCode_8 IS NOT NULL)::INT
        + (ClmDiagnosisCode_9 IS NOT NULL)::INT + (ClmDiagnosisCode_10 IS NOT NULL)::INT AS diagnosis_count,
    (ClmProcedureCode_1 IS NOT NULL)::INT + (ClmProcedureCode_2 IS NOT NULL)::INT
        + (ClmProcedureCode_3 IS NOT NULL)::INT + (ClmProcedureCode_4 IS NOT NULL)::INT
        + (ClmProcedureCode_5 IS NOT NULL)::INT + (ClmProcedureCode_6 IS NOT NULL)::INT AS procedure_count,
    source,
    line
FROM both_kinds
