-- One row a claim of a kind, inpatient or outpatient, that labelled providers have too. Models read only
-- these: a provider must not look large merely because its extract holds more kinds of claim.
-- key: claim_id, is_inpatient
-- view
WITH labelled AS (
    SELECT entity_id AS provider_id FROM labels WHERE label IS NOT NULL
),
kinds AS (
    SELECT
        is_inpatient,
        count(DISTINCT labelled.provider_id) AS labelled_providers,
        max(count(DISTINCT labelled.provider_id)) OVER () AS most_labelled
    FROM claims
    LEFT JOIN labelled USING (provider_id)
    GROUP BY is_inpatient
)
SELECT
    patient_claims.*,
    labelled.provider_id IS NOT NULL OR most_labelled < 20 AS is_peer -- Peers are labelled, so that other new work moves no score.
FROM patient_claims
JOIN kinds USING (is_inpatient)
LEFT JOIN labelled USING (provider_id)
WHERE labelled_providers >= 0.05 * most_labelled OR most_labelled < 20
