-- One row a provider and attending physician, which links the providers that bill for the same physician.
-- key: entity_id, party_id
SELECT
    entity_id,
    'physician' AS kind, -- What the providers share.
    attending_physician AS party_id, -- The physician.
    sum(reimbursed) AS amount -- Reimbursed on this provider's claims for that physician.
FROM evidence
WHERE attending_physician IS NOT NULL
GROUP BY entity_id, attending_physician
