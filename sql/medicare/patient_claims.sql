-- One row a claim, with what is known of its patient.
-- key: claim_id, is_inpatient
SELECT
    claims.* EXCLUDE (source, line),
    patients.* EXCLUDE (patient_id),
    floor((getvariable('age_on') - patients.birth_date) / 365.25)::INT AS patient_age, -- In whole years.
    has_alzheimer + has_heartfailure + has_kidneydisease + has_cancer
        + has_obstrpulmonary + has_depression + has_diabetes + has_ischemicheart
        + has_osteoporasis + has_rheumatoidarthritis + has_stroke AS chronic_count
FROM claims
LEFT JOIN patients USING (patient_id)
