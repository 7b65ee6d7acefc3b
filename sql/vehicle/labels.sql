-- One row a claim. Without a label it is new work.
-- key: entity_id
SELECT
    entity_id,
    label,
    100 * accident_year + coalesce(accident_month, 0) AS time -- Year and month of the accident.
FROM claims
