-- One row a person. The label marks a person of interest, and is no conviction. Without one it is new work.
-- key: entity_id
SELECT name AS entity_id, poi AS label
FROM people
