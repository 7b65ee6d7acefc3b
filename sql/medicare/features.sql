-- One row a provider with claims: the 40 published features over all of them, then those that compare it
-- with its peers.
-- key: entity_id
SELECT *
FROM provider_totals
LEFT JOIN provider_links USING (entity_id)
LEFT JOIN provider_billing USING (entity_id)
LEFT JOIN provider_reach USING (entity_id)
LEFT JOIN provider_stays USING (entity_id)
