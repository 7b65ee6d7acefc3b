-- One row a transfer and an account at either of its ends.
-- view
SELECT entity_id, 'account' AS kind, from_account AS party_id FROM evidence
UNION ALL
SELECT entity_id, 'account' AS kind, to_account AS party_id FROM evidence WHERE to_account <> from_account
