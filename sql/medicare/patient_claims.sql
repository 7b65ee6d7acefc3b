-- One row a claim, with what is known of its patient.
-- key: claim_id, is_inpatient
-- view
WITH dated AS (
    -- The published features take every age at the end of 2009, also for claims of the year before.
    SELECT *, coalesce(getvariable('age_on'), make_date(greatest(year(end_date), 2009), 12, 31)) AS age_on
    FROM claims
)
SELECT
    dated.* EXCLUDE (source, line, age_on),
    patients.* EXCLUDE (patient_id),
    floor((age_on - patients.birth_date) / 365.25)::INT AS patient_age, -- In whole years.
    has_alzheimer + has_heartfailure + has_kidneydisease + has_cancer
        + has_obstrpulmonary + has_depression + has_diabetes + has_ischemicheart
        + has_osteoporasis + has_rheumatoidarthritis + has_stroke AS chronic_count
FROM dated
LEFT JOIN patients USING (patient_id)
