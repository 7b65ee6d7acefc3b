-- One row a person and their conservator, or a payee whom they paid.
-- key: entity_id, kind, party_id
SELECT
    entity_id,
    'payee' AS kind,
    payee_id AS party_id,
    (sum(cents) / 100)::DECIMAL(28, 2) AS amount, -- Paid to the payee; for a conservator, in fees.
    count(*) AS rows,
    CASE
        WHEN relation = 'another ward' THEN 'has the name of another of the conservator''s wards'
        WHEN relation NOT IN ('cash', 'ward') THEN 'has the conservator''s ' || relation
    END AS note
FROM payments JOIN (SELECT DISTINCT entity_id, payee_id, relation FROM payees) AS named USING (entity_id, payee_id)
WHERE flow = 'spending'
GROUP BY entity_id, payee_id, relation
UNION ALL
SELECT entity_id, 'conservator', conservator_id, (coalesce(sum(cents), 0) / 100)::DECIMAL(28, 2), count(cents), NULL
FROM features
JOIN assignments USING (entity_id)
LEFT JOIN (FROM payments WHERE role = 'fee' AND flow = 'spending') AS fees USING (entity_id)
WHERE conservator_id IS NOT NULL
GROUP BY entity_id, conservator_id
