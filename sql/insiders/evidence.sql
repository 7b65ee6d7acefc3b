-- One row a person, as a reviewer sees it, with how far each stated total lies from the sum of its parts.
-- key: entity_id
SELECT name AS entity_id, * EXCLUDE (name, poi, email_address)
FROM people
