-- One row a listed provider. Without a label it is new work.
-- key: entity_id
SELECT Provider AS entity_id, PotentialFraud AS label, source
FROM raw_providers
