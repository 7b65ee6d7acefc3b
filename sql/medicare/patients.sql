-- One row a patient, with each chronic condition as 1 or 0.
-- key: patient_id
-- view
SELECT
    BeneID AS patient_id,
    DOB AS birth_date,
    DOD AS death_date,
    State AS state,
    County AS county,
    RenalDiseaseIndicator AS has_renal_disease,
    NoOfMonths_PartACov AS months_part_a,
    NoOfMonths_PartBCov AS months_part_b,
    IPAnnualReimbursementAmt AS annual_inpatient_reimbursed,
    OPAnnualReimbursementAmt AS annual_outpatient_reimbursed,
    (ChronicCond_Alzheimer = 1)::TINYINT AS has_alzheimer,
    (ChronicCond_Heartfailure = 1)::TINYINT AS has_heartfailure,
    (ChronicCond_KidneyDisease = 1)::TINYINT AS has_kidneydisease,
    (ChronicCond_Cancer = 1)::TINYINT AS has_cancer,
    (ChronicCond_ObstrPulmonary = 1)::TINYINT AS has_obstrpulmonary,
    (ChronicCond_Depression = 1)::TINYINT AS has_depression,
    (ChronicCond_Diabetes = 1)::TINYINT AS has_diabetes,
    (ChronicCond_IschemicHeart = 1)::TINYINT AS has_ischemicheart,
    (ChronicCond_Osteoporasis = 1)::TINYINT AS has_osteoporasis,
    (ChronicCond_rheumatoidarthritis = 1)::TINYINT AS has_rheumatoidarthritis,
    (ChronicCond_stroke = 1)::TINYINT AS has_stroke
FROM raw_beneficiaries
