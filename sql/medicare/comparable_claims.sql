-- One row a claim of a kind, inpatient or outpatient, that labelled providers have too. Models read only
-- these: a provider must not look large merely because its extract holds more kinds of claim.
-- key: claim_id, is_inpatient
WITH marked AS (
    SELECT patient_claims.*, labels.label IS NOT NULL AS is_labelled
    FROM patient_claims
    LEFT JOIN labels ON labels.entity_id = patient_claims.provider_id
),
kinds AS (
    SELECT
        is_inpatient,
        count(DISTINCT provider_id) FILTER (is_labelled) AS labelled_providers,
        max(count(DISTINCT provider_id) FILTER (is_labelled)) OVER () AS most_labelled
    FROM marked
    GROUP BY is_inpatient
)
SELECT
    marked.* EXCLUDE (is_labelled),
    is_labelled OR most_labelled < 20 AS is_peer -- Peers are labelled, so that other new work moves no score.
FROM marked
JOIN kinds USING (is_inpatient)
WHERE labelled_providers >= 0.05 * most_labelled OR most_labelled < 20
